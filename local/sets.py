"""Evaluation sets: drawing them from a corpus, and writing them as data directories."""

import argparse
import random
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from uoclust.cli import guarded
from uoclust.errors import InputError
from uoclust.io.atomic import publishing
from uoclust.io.datadir import DataDirectory, wav_scp_path
from uoclust.io.tables import Segment, format_segment


class Utterance(NamedTuple):
    speaker: str
    name: str
    audio: Path
    span: tuple[float, float] | None = None  # seconds, if it is only a part of the file


Sets = dict[str, list[Utterance]]


def by_speaker(utterances: Iterable[Utterance]) -> Sets:
    groups: Sets = {}
    for utterance in sorted(utterances):
        groups.setdefault(utterance.speaker, []).append(utterance)
    return groups


def draw(pool: Sets, speakers: int, each: int | None, rng: random.Random) -> list[Utterance]:
    """`each` utterances (None: all) from each of `speakers` random speakers."""
    eligible = [speaker for speaker, utterances in pool.items() if len(utterances) >= (each or 1)]
    if len(eligible) < speakers:
        raise InputError(
            f"the protocol needs {speakers} speakers with {each or 1} or more utterances, and this copy has "
            f"{len(eligible)}; check that it is complete"
        )
    chosen = [pool[speaker] for speaker in rng.sample(eligible, speakers)]
    return [utterance for group in chosen for utterance in (rng.sample(group, each) if each else group)]


def write_set(utterances: list[Utterance], directory: Path) -> None:
    """Its utt2spk holds the true speakers, which only scoring reads."""
    tables: dict[str, dict[str, str]] = {"utt2spk": {}, "wav.scp": {}}
    for speaker, name, audio, span in utterances:
        key = f"{speaker}-{name}"
        tables["utt2spk"][key] = speaker
        tables["wav.scp"][audio.stem if span else key] = wav_scp_path(str(audio.absolute()))
        if span:
            tables.setdefault("segments", {})[key] = format_segment(Segment(audio.stem, *span))
    with publishing(directory, DataDirectory.table_names(directory)) as scratch:
        DataDirectory(tables).write(scratch)


def prepare(make_sets: Callable[[Path], Sets]) -> None:
    """The body of a recipe's local/prepare.py."""
    parser = argparse.ArgumentParser(description=sys.modules["__main__"].__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("data", type=Path, help="gets a data directory for each set")
    arguments = parser.parse_args()

    def run() -> None:
        if not arguments.corpus.is_dir():
            raise InputError(f"{arguments.corpus} is not a directory; give the root of the corpus")
        for name, utterances in make_sets(arguments.corpus).items():
            write_set(utterances, arguments.data / name)
            print(f"{name}: {len(by_speaker(utterances))} speakers, {len(utterances)} utterances")

    sys.exit(guarded("prepare", run))
