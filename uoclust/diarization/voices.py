"""One recording's turns, and an embedding for each of its voices."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from uoclust.activity.protocol import FRAME_RATE, Activity
from uoclust.core.arrays import Array, evenly_spaced
from uoclust.core.grouping import members_by_label
from uoclust.data.speech import ArraySpeech
from uoclust.diarization.calibration import shipped
from uoclust.diarization.hearing import Hearing
from uoclust.diarization.speakers import find_speakers
from uoclust.diarization.turns import one_at_a_time, turns_of
from uoclust.diarization.units import UNIT, Units
from uoclust.encoders.background import Background
from uoclust.encoders.encoding import Encoding
from uoclust.encoders.network import Network
from uoclust.encoders.pretrained import Pretrained
from uoclust.encoders.streams import read_stream
from uoclust.encoders.supervector import Supervector, adapt_background
from uoclust.features.mel import RATE
from uoclust.io.audio import FULL_SCALE
from uoclust.runtime.runner import Runner

_SUPERVECTOR_UNITS = 40 * FRAME_RATE // UNIT  # of a voice's speech


class Voices(NamedTuple):
    turns: Array  # rows of (first frame, one past the last, voice)
    embeddings: Array  # by voice, like the next
    confidence: Array


def voices_of_vectors(units: Units, bounds: tuple[int, float]) -> Voices:
    speakers = find_speakers(units, shipped("vectors"), bounds)
    return Voices(turns_of(units, speakers.labels, 0), units.pooled(speakers.labels, 1), speakers.confidence)


def _supervectors(hearing: Hearing, units: Units, labels: Array, background: Background) -> Array:
    """Under the background as adapted to this recording."""
    own = (evenly_spaced(units.spans_alone(members), _SUPERVECTOR_UNITS) for members in members_by_label(labels))
    speech = ArraySpeech([hearing.speech_in(spans) / FULL_SCALE for spans in own], (), RATE, Runner(1))
    return read_stream(speech, Supervector(adapt_background(background, speech), True)).rows


@dataclass(frozen=True)
class Listener:
    """The networks that diarize audio. `encoding` is that of the voices' embeddings."""

    activity: Activity
    network: Network
    large: Pretrained | None
    encoding: Encoding
    exclusive: bool

    def voices(self, hearing: Hearing, bounds: tuple[int, float], segments: Array | None = None) -> Voices | None:
        if (units := hearing.units(self.activity, self.network, segments)) is None:
            return None
        numbers = shipped(self.activity.name)
        speakers = find_speakers(units, numbers, bounds, partial(hearing.excerpts, self.large) if self.large else None)
        streams = []
        if self.encoding.background:
            streams.append(_supervectors(hearing, units, speakers.labels, self.encoding.background))
        if speakers.heard is not None:
            streams.append(speakers.heard)
        elif self.encoding.vectors:
            streams.append(units.pooled(speakers.labels, numbers.speaker_model.duration_power))
        turns = turns_of(units, speakers.labels, numbers.longest_pause * FRAME_RATE if segments is None else 0)
        turns = one_at_a_time(turns, units, speakers.labels, bounds[0]) if self.exclusive else turns
        kept, turns[:, 2] = np.unique(turns[:, 2], return_inverse=True)
        return Voices(turns, np.hstack(streams)[kept], speakers.confidence[kept])
