"""The default method's fitted numbers. egs/calibration makes calibration.json; docs/default-method.md has the terms."""

import json
from functools import cache
from pathlib import Path
from typing import NamedTuple

SHIPPED = Path(__file__).with_name("calibration.json")
FOR_VOICES = Path(__file__).with_name("voices.json")


class Calibration(NamedTuple):
    # The noise of an utterance (Eq. 7 and 8).
    vector_snr: float  # of a vector from 3 s of speech, or from an unknown amount
    duration_power: float
    supervector_share: float  # of what a supervector's halves have in common, the part that is the speaker
    prior_weight: float  # in utterances, of those priors
    reliability_weight: float  # the same of a network's own reliability
    poor_cost: float  # nats against an utterance being noisier than that (Eq. 4)
    # One person's sessions and styles (Eq. 3).
    session_share: float
    noise_correlation: float
    # What speakers share (Eq. 6).
    least_contrast: float
    whitening: float
    whitening_weight: float  # in speakers, of the prior that no direction needs it
    half_speaker: float  # the utterances at which a cluster counts as half a speaker
    # The worth of a cosine (Eq. 9).
    dimensions: float
    supervector_dimensions: float
    dimensions_weight: float  # in clusters
    supervector_weight: float
    concentration_factor: float
    # The first round, which has no clusters to learn from.
    first_power: float
    # Doubt (Eq. 10 and 11).
    lead_slope: float
    merge_slope: float
    merge_bias: float
    merge_snr_slope: float
    count_spread: float
    naming_margin: float  # nats

    @property
    def is_usable(self) -> bool:
        return min(self[: self._fields.index("lead_slope")]) > 0 and self.session_share < 1


@cache
def _file() -> dict[str, dict]:
    return json.loads(SHIPPED.read_bytes())


def shipped() -> Calibration:
    return Calibration(**_file()["numbers"])


class ForVoices(NamedTuple):
    """For linking, whose items are all that a voice said in a recording."""

    calibration: Calibration
    overwhelming: float  # the log odds at which two voices of one recording are one speaker after all

    @classmethod
    def of(cls, values: dict[str, float], base: Calibration) -> ForVoices:
        others = {name: value for name, value in values.items() if name != "overwhelming"}
        return cls(base._replace(**others), values["overwhelming"])


@cache
def shipped_for_voices() -> ForVoices:
    return ForVoices.of(json.loads(FOR_VOICES.read_bytes()), shipped())


def seen(quantity: str) -> tuple[float, float]:
    """The range that an inferred quantity had in the fit."""
    low, high = _file()["seen"][quantity]
    return low, high
