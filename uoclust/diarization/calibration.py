"""Diarization's fitted numbers. egs/calibration makes calibration.json; docs/diarization.md has the terms."""

import json
from functools import cache
from pathlib import Path
from typing import NamedTuple

from uoclust.evidence.embedding import calibration
from uoclust.evidence.embedding.calibration import Calibration

SHIPPED = Path(__file__).with_name("calibration.json")
SOURCES = ("segmentation", "detector", "vectors")  # of the units; each has its own numbers


class Numbers(NamedTuple):
    speaker_model: Calibration  # the default method's, with some numbers fitted for speech within one recording
    stretch_seconds: float  # of what the first round clusters
    least_seconds: float  # a shorter stretch is only labelled
    neighbour_quantile: float
    neighbour_factor: float
    tempering: float  # of a unit's log likelihood ratios, since units are far from independent
    change_in_speech: float  # nats, like the next
    change_at_pause: float
    change_across_windows: float  # a factor on those
    longest_pause: float = 0  # seconds, within a turn
    apart_cost: float = 0  # nats against one speaker for two local speakers of a window

    @classmethod
    def of(cls, values: dict[str, float], base: Calibration) -> Numbers:
        own = {name: value for name, value in values.items() if name in cls._fields}
        return cls(base._replace(**{name: values[name] for name in values.keys() - own.keys()}), **own)


@cache
def shipped(source: str) -> Numbers:
    return Numbers.of(json.loads(SHIPPED.read_bytes())[source], calibration.shipped())
