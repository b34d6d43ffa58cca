"""Which of a result's speakers a sample sounds like."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from uoclust.core.arrays import by_utterance
from uoclust.core.errors import InputError
from uoclust.pipelines.continuation import Continuation
from uoclust.pipelines.job import Input
from uoclust.pipelines.stored import Stored

TOP = 5


class Place(NamedTuple):
    recording: str
    path: str | None  # if the input was audio files
    start: float
    end: float


class Match(NamedTuple):
    speaker: str  # the name
    probability: float  # each speaker's by itself, since a result may have one person as several
    places: list[Place]


def find(result: Path, sample: Input, *, top: int = TOP, onnx: Path | str | None = None) -> list[Match]:
    """`uoclust find`. All of `sample` is taken to be one person."""
    if not isinstance(top, int) or top < 1:
        raise InputError(f"--top must be a whole number from 1, not {top!r}")
    registry, files, _ = stored = Stored.load(result)
    chances = Continuation(stored, sample, {"onnx": onnx}, adding=False).likeness()
    labels, roster, matches = by_utterance(registry.labels, registry.item_of, -1), registry.roster, []
    for label in np.argsort(-chances, kind="stable")[:top].tolist():
        own = [(roster.recordings[index], roster.times[index].tolist()) for index in np.flatnonzero(labels == label)]
        places = [Place(name, files.get(name), start, end) for name, (start, end) in sorted(own)]
        matches.append(Match(registry.name_of(registry.names[label]), float(chances[label]), places))
    return matches
