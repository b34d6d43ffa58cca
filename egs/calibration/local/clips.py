"""Planting second voices and copies among a set's clips, to fit and to measure the flags."""

from pathlib import Path

import numpy as np
import soundfile
import soxr

from local.experiment import markdown_table
from uoclust.core.arrays import Array, ArrayDict
from uoclust.data.speech import ArraySpeech
from uoclust.encoders.change import WithChange
from uoclust.encoders.flags import Levels, distance_to_earlier
from uoclust.encoders.network import Network
from uoclust.encoders.streams import Stream, read_stream
from uoclust.features.detector import find_speech
from uoclust.features.mel import RATE, SHIFT, mel_energies
from uoclust.io.audio import FULL_SCALE, resample
from uoclust.io.tables import read_table, read_utt2spk
from uoclust.runtime.runner import Runner

FALSE_ALARMS = 0.015  # of the clips that are long enough to be searched for a second voice
_CLIPS, _COPIES = 300, 50
_SECOND_VOICE = 1.5, 3.0  # seconds


def _heard(signals: list[Array]) -> tuple[Stream, Array]:
    rows = read_stream(ArraySpeech(signals, (), RATE, Runner(1)), WithChange(Network())).rows
    return Stream(rows[:, :-1]), rows[:, -1]


def _spoken(samples: Array) -> Array:
    frames = samples[: len(samples) // SHIFT * SHIFT].reshape(-1, SHIFT)
    return frames[find_speech(mel_energies(samples * FULL_SCALE))[: len(frames)]].ravel()


def _with_second_voices(signals: list[Array], speakers: list[str], rng: np.random.Generator) -> list[Array]:
    """Someone else of the set speaks, as loudly, before a clip, after it or within it."""
    spoken, mixed = [_spoken(each) for each in signals], []
    able = [index for index, own in enumerate(spoken) if len(own) >= _SECOND_VOICE[0] * RATE]
    for first, second in zip(able, rng.permutation(able), strict=True):
        if speakers[first] != speakers[second]:
            other = spoken[second][: int(rng.uniform(*_SECOND_VOICE) * RATE)] * (
                spoken[first].std() / spoken[second].std()
            )
            place = rng.choice([0, len(signals[first]), int(rng.integers(len(signals[first])))])
            mixed.append(np.insert(signals[first], place, other))
    return mixed


def measure(directory: Path) -> ArrayDict:
    """The change within clips of one voice and of two; the distance of clips, and of copies, to those before them."""
    rng, paths, truth = (
        np.random.default_rng(0),
        read_table(directory / "wav.scp"),
        read_utt2spk(directory / "ref_utt2spk"),
    )
    keys = rng.permutation(list(paths))[:_CLIPS].tolist()
    signals = [resample(x, rate, RATE) for x, rate in (soundfile.read(paths[key], dtype="float32") for key in keys)]
    copies = [
        0.3 * soxr.resample(soxr.resample(x, RATE, 44100), 44100, RATE)[rng.integers(1500) :] for x in signals[:_COPIES]
    ]
    (stream, change), mixed = _heard(signals + copies), _with_second_voices(signals, [truth[key] for key in keys], rng)
    distances = np.where(stream.seconds > 0, distance_to_earlier(stream.rows), np.inf)
    found = {"one": change[: len(keys)], "two": _heard(mixed)[1] if mixed else np.zeros(0)}
    return found | {"distinct": distances[: len(keys)], "copies": distances[len(keys) :]}


def fit(measured: list[ArrayDict]) -> Levels:
    """A copy is under half as far as the nearest distinct clips were."""
    one, distinct = (np.concatenate([own[name] for own in measured]).astype(float) for name in ("one", "distinct"))
    return Levels(round(float(np.quantile(one[one > 0], 1 - FALSE_ALARMS)), 3), round(float(distinct.min() / 2), 3))


def table(measured: dict[str, tuple[ArrayDict, Levels]]) -> str:
    def shares(own: ArrayDict, levels: Levels) -> list[Array]:
        return [
            own["two"] > levels.change,
            own["one"] > levels.change,
            own["copies"] < levels.copy,
            own["distinct"] < levels.copy,
        ]

    found = {name: shares(*own) for name, own in measured.items()}
    found["all"] = [np.concatenate(column) for column in zip(*found.values(), strict=True)]
    rows = [[name, *(f"{each.mean():.1%}" if len(each) else "" for each in own)] for name, own in found.items()]
    return markdown_table(["Flags", "Second voices found", "False alarms", "Copies found", "False alarms"], rows)
