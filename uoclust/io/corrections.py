"""The corrections file that a report saves. docs/archives.md describes it."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from uoclust.core.errors import InputError, some

KIND, FORMAT = "uoclust corrections", 1


class Corrections(NamedTuple):
    """The state that is wanted, so order does not matter. Speakers are known by their ids before any of it."""

    result: str  # the digest of the labelling that it corrects
    names: dict[str, str]
    joins: dict[str, str]  # the speaker whom each becomes a part of
    moves: dict[str, str]  # by utterance: a speaker
    new_speakers: dict[str, str]  # by utterance: a name
    exclusions: list[str]

    @property
    def utterances(self) -> list[str]:
        return [*self.moves, *self.new_speakers, *self.exclusions]


def digest_of_labelling(speakers: Mapping[str, str], names: Mapping[str, str]) -> str:
    """From each utterance's speaker, and each speaker's name."""
    return hashlib.sha256(json.dumps([speakers, names], sort_keys=True).encode()).hexdigest()


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(table := dict(pairs)) < len(pairs):
        raise ValueError("a key is given twice")
    return table


def _part(document: dict[str, Any], name: str, path: Path) -> Any:
    kind, form = (list, "a list of ids") if name == "exclusions" else (dict, "an object whose values are text")
    part = document.get(name, kind())
    values = part.values() if isinstance(part, dict) else part
    if not (isinstance(part, kind) and all(isinstance(value, str) for value in values)):
        raise InputError(f"{path}: '{name}' must be {form}; save it from the report again")
    return part


def read_corrections(path: Path) -> Corrections:
    try:
        document = json.loads(path.read_bytes(), object_pairs_hook=_without_repeats)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; check where the browser saved it") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON ({error}); save it from the report again") from None
    if not (isinstance(document, dict) and document.get("kind") == KIND and isinstance(document.get("result"), str)):
        raise InputError(f"{path} is not a corrections file; save one from the page of `uoclust report`")
    if (version := document.get("format")) != FORMAT:
        raise InputError(f"{path} has format {version}, and this release reads {FORMAT}; upgrade uoclust")
    if unknown := document.keys() - {"kind", "format", *Corrections._fields}:
        raise InputError(f"{path}: there is no field {some(unknown)}; check the spelling")
    return Corrections(document["result"], *(_part(document, name, path) for name in Corrections._fields[1:]))
