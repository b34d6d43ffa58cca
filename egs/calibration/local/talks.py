"""Simulated conversations of the fitting half, heard once so that a search can diarize them many times."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks import conversations
from benchmarks.conversations import FRAME, Conversation
from uoclust.activity import timeline
from uoclust.activity.protocol import FRAME_RATE, Activity
from uoclust.activity.speech_only import SpeechOnly
from uoclust.core.arrays import Array, ArrayDict, blocks
from uoclust.diarization.hearing import BLOCK, Hearing
from uoclust.diarization.units import Units, units_of_vectors
from uoclust.encoders.network import Network
from uoclust.features.mel import RATE, mel_energies
from uoclust.io.audio import FULL_SCALE
from uoclust.io.rttm import Turn
from uoclust.runtime.runner import Runner

HALF = 0
_MEETING_EVERY, _SHORT_EVERY, _LOOPED_EVERY, _MOVING_EVERY = 6, 4, 16, 5  # conversations
_LOOP, _MUSIC = 15 * FRAME_RATE, 15 * RATE
_WINDOW, _HOPS = 150, (24, 75)  # frames, as in Kaldi's and VBx's recipes


class Talk(NamedTuple):
    turns: list[Turn]
    units: Units


def simulate(corpus: Path, index: int) -> Conversation:
    lengths = conversations.LONG if (index + 1) % _SHORT_EVERY else conversations.SHORT
    lengths = lengths if index % _MEETING_EVERY else conversations.MEETING
    loop = _LOOP if index % _LOOPED_EVERY == 2 else None
    return conversations.simulate(corpus, HALF, index, lengths, loop, moving=index % _MOVING_EVERY < 2)


def with_music(talk: Conversation, music: list[Array], index: int) -> Conversation:
    """Followed by a piece of recorded music, as loud as the talk."""
    rng = np.random.default_rng(index)
    piece = np.resize((chosen := music[index % len(music)])[rng.integers(len(chosen) // 2) :], _MUSIC)
    return talk._replace(samples=np.append(talk.samples, piece * (talk.samples.std() / (piece.std() + 1e-9))))


def spans_of(turns: list[Turn]) -> Array:
    return np.round(FRAME_RATE * np.array([(turn.start, turn.end) for turn in turns])).astype(int)


def heard(talk: Conversation, activity: Activity, network: Network) -> Units | None:
    samples = np.pad(talk.samples * FULL_SCALE, (0, FRAME))
    hearing = Hearing(lambda first, last: samples[first * FRAME : last * FRAME], len(talk.samples) // FRAME, Runner(1))
    return hearing.units(activity, network)


def _as_vectors(talk: Conversation, hop: int, network: Network) -> Units:
    """The shipped network on overlapping windows of the true speech stands in for someone else's extractor."""
    starts = [
        (min(start, max(first, last - _WINDOW)), last)
        for first, last in timeline.joined(spans_of(talk.turns), 0).tolist()
        for start in range(first, max(first + 1, last - _WINDOW + hop), hop)
    ]
    windows = np.array([(start, min(start + _WINDOW, last)) for start, last in starts])
    energies = mel_energies(talk.samples * FULL_SCALE)
    vectors = [
        network.embed(energies[a // 2 : -(-b // 2)], np.array([[0, _WINDOW]]))[0][0] for a, b in windows.tolist()
    ]
    return units_of_vectors(windows, np.array(vectors))


def in_blocks(talk: Conversation) -> Iterator[Array]:
    """The samples, as diarization reads them."""
    samples = talk.samples[: len(talk.samples) // (2 * FRAME) * 2 * FRAME] * FULL_SCALE
    return (samples[block] for block in blocks(len(samples), BLOCK * FRAME))


def packed(prefix: str, turns: list[Turn], units: Units | None) -> ArrayDict:
    arrays = {"times": spans_of(turns) / FRAME_RATE, "speakers": np.array([turn.speaker for turn in turns])}
    return {f"{prefix}/{name}": values for name, values in (arrays | units._asdict()).items()} if units else {}


def hear(corpus: Path, index: int, segmentation: Activity) -> ArrayDict:
    """Arrays named SOURCE/INDEX/FIELD, for one conversation; at times with voices/INDEX-EPISODE for a series."""
    talk, network = simulate(corpus, index), Network()
    arrays = packed(f"vectors/{index}", talk.turns, _as_vectors(talk, _HOPS[index % 3 > 0], network))
    for activity in (segmentation, SpeechOnly()):
        arrays |= packed(f"{activity.name}/{index}", talk.turns, heard(talk, activity, network))
    for number, episode in enumerate(conversations.series(corpus, HALF, index) if index % 2 == 0 else ()):
        arrays |= packed(f"voices/{index}-{number}", episode.turns, heard(episode, segmentation, network))
    return arrays


def load(paths: list[Path], source: str) -> dict[str, Talk]:
    talks = {}
    for path in paths:
        with np.load(path, allow_pickle=False) as arrays:
            for prefix in (
                name.removesuffix("/rows") for name in arrays if name.startswith(source) and "/rows" in name
            ):
                rows = zip(arrays[f"{prefix}/times"].tolist(), arrays[f"{prefix}/speakers"].tolist(), strict=True)
                units = Units(*(arrays[f"{prefix}/{field}"] for field in Units._fields))
                talks[prefix.partition("/")[2]] = Talk(
                    [Turn("talk", start, end, who) for (start, end), who in rows], units
                )
    return talks
