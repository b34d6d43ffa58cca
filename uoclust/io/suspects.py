"""suspects.tsv: what an audit doubts, the likeliest fault first."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from uoclust.core.errors import InputError
from uoclust.core.text import read_lines
from uoclust.io.naming import tab_cell
from uoclust.io.tables import parse_number, write_lines


class Suspect(NamedTuple):
    probability: float
    kind: str  # mislabelled, same_person, two_people or leak
    speaker: str
    other_speaker: str  # empty if it sounds like nobody listed
    utterances: tuple[str, ...]  # those in question or, of a pair of speakers, some examples
    other_utterances: tuple[str, ...]


def write_suspects(path: Path, suspects: Iterable[Suspect]) -> None:
    def line(each: Suspect) -> str:
        texts = each.kind, each.speaker, each.other_speaker, " ".join(each.utterances), " ".join(each.other_utterances)
        return "\t".join([f"{each.probability:.4f}", *map(tab_cell, texts)])

    write_lines(path, ["\t".join(Suspect._fields), *map(line, suspects)])


def read_suspects(path: Path) -> list[Suspect]:
    suspects = []
    for number, line in list(read_lines(path))[1:]:
        probability, *cells = line.split("\t")
        if not 4 <= len(cells) < len(Suspect._fields):
            raise InputError(f"{path}:{number}: expected {', '.join(Suspect._fields)}, with tabs between; audit again")
        kind, speaker, other, own, others = [*(text.removeprefix("'") for text in cells), ""][:5]
        chance = parse_number(probability, f"{path}:{number}")
        suspects.append(Suspect(chance, kind, speaker, other, tuple(own.split()), tuple(others.split())))
    return suspects
