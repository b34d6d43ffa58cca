"""Evaluation sets: drawing them from a corpus, and writing them as data directories."""

import argparse
import os
import random
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from uoclust.cli import guarded
from uoclust.core.errors import InputError, warn
from uoclust.data.audio_tables import for_kaldi
from uoclust.data.datadir import DataDirectory
from uoclust.data.wav_scp import path_entry
from uoclust.io.audio import Recording, Source
from uoclust.io.destination import DATA_DIRECTORY, Destination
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


# Table 1 of the MoGMM paper: speakers, and utterances of each (None: all).
CSJ_SHAPES = {"csj1": (10, 5), "csj2": (10, 10), "csj3": (10, 20), "csj4": (10, None), "csj5": (20, None)}
COMBINATIONS = 5
SHORTEST, LONGEST = 5.0, 10.0
UBM_SPEAKERS, UBM_UTTERANCES = 144, 1152  # the size of the paper's UBM set


def csj_shaped_sets(utterances: Iterable[Utterance]) -> Sets:
    """Every shape in each combination of speakers, `all` for their union, and `ubm` from other speakers."""
    rng, pool = random.Random(0), by_speaker(utterances)
    aside = rng.sample(list(pool), min(UBM_SPEAKERS, len(pool) // 4))
    background = [utterance for speaker in aside for utterance in pool.pop(speaker)]
    sets: Sets = {}
    for name, (speakers, each) in CSJ_SHAPES.items():
        # The sets of all utterances are meant to be the large ones, so they take speakers with 20 or more too.
        able = pool if each else {speaker: own for speaker, own in pool.items() if len(own) >= 20}
        try:
            sets |= {f"sets/{name}-{n + 1}": draw(able, speakers, each, rng) for n in range(COMBINATIONS)}
        except InputError as error:
            if not sets:
                raise
            warn(f"{name} is left out: {error}")
    union = sorted({utterance for drawn in sets.values() for utterance in drawn})
    return sets | {"all": union, "ubm": rng.sample(background, min(UBM_UTTERANCES, len(background)))}


def write_set(utterances: list[Utterance], directory: Path) -> None:
    """Its utt2spk holds the true speakers, which only scoring reads."""
    tables: dict[str, dict[str, str]] = {"utt2spk": {}, "wav.scp": {}}
    for speaker, name, audio, span in utterances:
        key = f"{speaker}-{name}"
        tables["utt2spk"][key] = speaker
        tables["wav.scp"][audio.stem if span else key] = path_entry(str(audio.absolute()))
        if span:
            tables.setdefault("segments", {})[key] = format_segment(Segment(audio.stem, *span))
    with Destination(directory, DATA_DIRECTORY).publishing() as scratch:
        for_kaldi(DataDirectory(tables)).write(scratch)


def files_below(root: Path) -> list[Path]:
    walk = os.walk(root.absolute(), followlinks=True)
    return sorted(Path(folder, name) for folder, _, names in walk for name in names if not name.startswith("._"))


def seconds_of(path: Path) -> float:
    with Recording(Source(str(path))) as recording:
        return recording.length / recording.rate


def prepare(make_sets: Callable[[Path], Sets]) -> None:
    """The body of a recipe's local/prepare.py."""
    parser = argparse.ArgumentParser(description=sys.modules["__main__"].__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("data", type=Path, help="gets a data directory for each set")
    arguments = parser.parse_args()

    def run() -> None:
        if not arguments.corpus.is_dir():
            raise InputError(f"{arguments.corpus} is not a directory; give the root of the corpus")
        sets = make_sets(arguments.corpus)
        for earlier in arguments.data.glob("sets/csj[1-5]-[1-5]"):
            Destination(earlier, DATA_DIRECTORY).remove()
        for name, utterances in sets.items():
            write_set(utterances, arguments.data / name)
            print(f"{name}: {len(by_speaker(utterances))} speakers, {len(utterances)} utterances")

    sys.exit(guarded("prepare", run))
