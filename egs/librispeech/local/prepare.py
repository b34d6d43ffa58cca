"""Draw sets shaped like the paper's CSJ-1 to CSJ-5 from a part of LibriSpeech."""

import math
import re
from collections.abc import Iterator
from pathlib import Path

from local.sets import LONGEST, SHORTEST, Sets, Utterance, csj_shaped_sets, files_below, prepare, seconds_of
from uoclust.core.errors import InputError


def pieces(path: Path) -> Iterator[Utterance]:
    """The corpus marks no pauses, so a file over 10 s is cut evenly."""
    (speaker, _, name), seconds = path.stem.partition("-"), seconds_of(path)
    count = math.ceil(seconds / LONGEST) if seconds >= SHORTEST else 0
    for index in range(count):
        yield Utterance(speaker, f"{name}-{index}", path, (index * seconds / count, (index + 1) * seconds / count))


def make_sets(root: Path) -> Sets:
    paths = {path.stem: path for path in files_below(root) if re.fullmatch(r"\d+-\d+-\d+\.(flac|wav)", path.name)}
    if not paths:
        raise InputError(f"no SPEAKER-CHAPTER-NUMBER.flac below {root}; give a part such as LibriSpeech/dev-clean")
    return csj_shaped_sets(piece for path in paths.values() for piece in pieces(path))


if __name__ == "__main__":
    prepare(make_sets)
