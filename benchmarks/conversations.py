"""Simulated conversations: real turn-taking, filled with other people's speech, in rooms and noise."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile
import soxr
from scipy import ndimage, signal

from benchmarks import degradations
from egs.encoder.local import sounds
from uoclust.core.arrays import Array
from uoclust.features.mel import RATE, mel_energies
from uoclust.io.rttm import Turn, read_rttm
from uoclust.io.tables import read_table, read_utt2spk

FRAME = RATE // 100
# Each set's share of the conversations. Everyone in a conversation is of one set, or its channel would give them away.
CASTS = {
    "home-35xall": 7, "studio-12x30": 3, "crowd-tail": 3, "libri-10x20": 3, "emotion-10xall": 1, "ocean-24x8": 2,
    "an4-24x8": 1,
}  # fmt: skip
LEAST_SECONDS = 2.0  # whoever says less in an excerpt of the timings is left out of it
_LONGEST_PAUSE = 25  # frames that may pass within a turn
MEETING, LONG, SHORT = (1400, 20), (420, 20), (20, 3)  # bounds on the seconds of a conversation
_MEETING_REUSE = 8  # times that a meeting may use each person's speech, since nobody here has said enough for one
_EPISODES = 3


class Conversation(NamedTuple):
    name: str
    samples: Array
    turns: list[Turn]


def _without_pauses(samples: Array) -> Array:
    """Frames of samples. Speech is within 30 dB of the loud frames, and at least 8 dB over the quiet ones."""
    frames = samples[: len(samples) // FRAME * FRAME].reshape(-1, FRAME)
    level = 10 * np.log10(ndimage.uniform_filter1d(np.diff(frames).var(axis=1), 3).clip(0) + 1e-10)
    quiet, loud = np.percentile(level, [10, 95])
    speech = ndimage.binary_opening(level > max(loud - 30, min(quiet + 8, loud - 12)), np.ones(5))
    spoken = np.flatnonzero(speech) if speech.any() else np.arange(len(frames))
    kept = ndimage.binary_dilation(speech, np.ones(_LONGEST_PAUSE)) | ~speech.any()
    kept[: max(0, spoken[0] - 4)] = kept[spoken[-1] + 5 :] = False
    return frames[kept] / (frames[spoken].std() + 1e-9)


def material(paths: Sequence[Path]) -> Array:
    """One person's speech as frames. Each file is followed by the likest in spectrum, so a session stays together."""
    signals = [soundfile.read(path, dtype="float32")[0] for path in paths]
    spectra = np.array([np.log(mel_energies(each) + 1e-9).mean(axis=0) for each in signals])
    spectra -= spectra.mean(axis=1, keepdims=True)
    order = [int(np.square(spectra - spectra.mean(axis=0)).sum(axis=1).argmax())]
    while len(order) < len(signals):
        distances = np.square(spectra - spectra[order[-3:]].mean(axis=0)).sum(axis=1)
        distances[order] = np.inf
        order.append(int(distances.argmin()))
    return np.concatenate([_without_pauses(signals[index]) for index in order])


@cache
def cast_of(directory: Path, half: int) -> dict[str, Array]:
    """The material of every other speaker of a set."""
    paths, speakers = read_table(directory / "wav.scp"), read_utt2spk(directory / "ref_utt2spk")
    return {
        who: material([Path(paths[key]) for key in paths if speakers[key] == who])
        for who in sorted(set(speakers.values()))[half::2]
    }


def _frames_of(turn: Turn) -> slice:
    return slice(round(100 * turn.start), round(100 * turn.end))


def _needs(turns: list[Turn]) -> dict[str, int]:
    """Each speaker's frames, the most first."""
    needs = dict.fromkeys((turn.speaker for turn in turns), 0)
    for turn in turns:
        needs[turn.speaker] += _frames_of(turn).stop - _frames_of(turn).start
    return dict(sorted(needs.items(), key=lambda entry: -entry[1]))


def excerpt(timings: list[Turn], start: float, seconds: float) -> list[Turn]:
    inside = [
        turn._replace(start=round(max(turn.start - start, 0), 2), end=round(min(turn.end - start, seconds), 2))
        for turn in timings
        if min(turn.end - start, seconds) - max(turn.start - start, 0) > 0.1
    ]
    needs = _needs(inside)
    return [turn for turn in inside if needs[turn.speaker] >= 100 * LEAST_SECONDS]


def recast(
    timings: list[Turn], cast: Mapping[str, Array], lengths: tuple[float, float], rng: np.random.Generator
) -> list[Turn]:
    """The longest excerpt from a random time that the cast can fill, or nothing. Only a meeting repeats itself."""
    length, uses = max(turn.end for turn in timings), _MEETING_REUSE if lengths == MEETING else 1
    start, seconds = rng.uniform(0, max(0, length - 120)), lengths[0]
    while (seconds := 0.9 * seconds) > lengths[1]:
        turns, parts = excerpt(timings, start, seconds), dict[str, str]()
        for role, frames in _needs(turns).items():
            if able := [who for who, own in cast.items() if uses * len(own) >= frames and who not in parts.values()]:
                parts[role] = able[rng.integers(len(able))]
        if turns and len(parts) == len(_needs(turns)):
            return [turn._replace(speaker=parts[turn.speaker]) for turn in turns]
    return []


def voice_tracks(
    turns: list[Turn], cast: Mapping[str, Array], rng: np.random.Generator, mixes_sessions: bool = False
) -> Iterator[Array]:
    """Each speaker's samples. Material that runs out starts again."""
    for who, need in _needs(turns).items():
        track, own = np.zeros((max(_frames_of(turn).stop for turn in turns), FRAME), np.float32), cast[who]
        theirs = [_frames_of(turn) for turn in turns if turn.speaker == who]
        used = 0 if mixes_sessions else rng.integers(max(1, len(own) - need))
        for index in rng.permutation(len(theirs)) if mixes_sessions else range(len(theirs)):
            length = theirs[index].stop - theirs[index].start
            piece = own[(used + np.arange(length)) % len(own)].ravel() * 10 ** rng.normal(0, 0.1)
            ramp = np.minimum(np.arange(len(piece)), np.arange(len(piece))[::-1]).clip(max=FRAME) / FRAME
            track[theirs[index]] = (piece * ramp).reshape(-1, FRAME)
            used += length * (max(1, len(own) / need) if mixes_sessions else 1)
            used = int(used)
        yield track.ravel() * np.float32(10 ** rng.uniform(-0.25, 0.25))


@cache
def _sounds_in(*folders: Path) -> list[Array]:
    read = (
        soundfile.read(path, dtype="float32", always_2d=True) for each in folders for path in sorted(each.iterdir())
    )
    return [soxr.resample(samples[:, 0], rate, RATE) for samples, rate in read]


def _response(seconds: float, rng: np.random.Generator) -> Array:
    """A direct sound, and a tail of noise that falls by 60 dB in this time."""
    tail = rng.standard_normal(int(seconds * RATE)) * np.logspace(0, -3, int(seconds * RATE))
    return np.concatenate([[1], np.zeros(40), tail / np.linalg.norm(tail) * rng.uniform(0.3, 1)]).astype(np.float32)


def _through(samples: Array, response: Array) -> Array:
    return signal.oaconvolve(samples, response / np.linalg.norm(response))[np.abs(response).argmax() :][: len(samples)]


def _moving(track: Array, turns: list[Turn], rng: np.random.Generator) -> Array:
    """Half of the speakers have a second microphone or seat, which they take for some of their turns."""
    is_away = np.zeros(len(track), bool)
    for turn in turns if rng.random() < 0.5 else ():
        is_away[round(turn.start * RATE) : round(turn.end * RATE)] = rng.random() < 0.4
    away = _through(degradations.channel(degradations.channel(track * is_away, rng), rng), _response(0.3, rng))
    return track * ~is_away + away


def noise(corpus: Path, length: int, rng: np.random.Generator) -> Array:
    """Of unit power."""
    noises = _sounds_in(corpus / "noise/ambient", corpus / "noise/appliances")
    chosen = noises[rng.integers(len(noises))]
    samples = np.resize(np.roll(chosen, rng.integers(len(chosen))), length)
    return samples / samples.std()


def _interrupted(samples: Array, turns: list[Turn], rng: np.random.Generator) -> tuple[Array, list[Turn]]:
    """With music or beeps before the talk and once in it, or with hum under it."""
    make = (sounds.music, sounds.beeps, sounds.hum)[rng.integers(3)]
    if make is sounds.hum:
        return samples + 0.2 * np.resize((hum := make(rng)) / hum.std(), len(samples)), turns
    opening, later = (each / each.std() for each in (np.tile(make(rng), 3 if make is sounds.music else 1), make(rng)))
    start = rng.integers(max(1, len(samples) - len(later)))
    samples[start : start + len(later)] += 0.3 * later[: len(samples) - start]
    shift = len(opening) / RATE
    return np.append(opening, samples), [
        turn._replace(start=turn.start + shift, end=turn.end + shift) for turn in turns
    ]


def perform(
    name: str,
    turns: list[Turn],
    cast: Mapping[str, Array],
    corpus: Path,
    rng: np.random.Generator,
    moving: bool = False,
) -> Conversation:
    """A third are dry, a third have one real room's response, and a third a simulated one for each seat."""
    room, decay, tracks = rng.integers(3), rng.uniform(0.2, 0.6), voice_tracks(turns, cast, rng, rng.random() < 0.2)
    if moving:
        own = ([turn for turn in turns if turn.speaker == who] for who in _needs(turns))
        tracks = (_moving(track, theirs, rng) for track, theirs in zip(tracks, own, strict=True))
    samples = sum(
        (_through(each, _response(decay, rng)) if room == 2 else each for each in tracks), np.zeros(1, np.float32)
    )
    if room == 1:
        samples = _through(samples, (responses := _sounds_in(corpus / "responses/room"))[rng.integers(len(responses))])
    turns = [turn._replace(recording=name) for turn in turns]
    if rng.random() < 0.3:
        samples, turns = _interrupted(samples, turns, rng)
    samples = samples + noise(corpus, len(samples), rng) * 10 ** (-rng.uniform(10, 30) / 20)
    samples = (0.9 * samples / np.abs(samples).max()).astype(np.float32)
    return Conversation(name, degradations.narrow(samples, rng) if rng.random() < 0.2 else samples, turns)


def timings_of(corpus: Path, half: int) -> list[list[Path]]:
    """AMI's and VoxConverse's. Meetings of the same people are in the same half."""
    meetings, shows = (sorted((corpus / "timings" / name).glob("*.rttm")) for name in ("ami", "voxconverse"))
    groups = sorted({path.stem[:5] for path in meetings})[half::2]
    return [[path for path in meetings if path.stem[:5] in groups], shows[half::2]]


def _cast_turns(
    paths: list[Path], cast: Mapping[str, Array], lengths: tuple[float, float], rng: np.random.Generator
) -> list[Turn]:
    turns: list[Turn] = []
    while not turns:
        turns = recast(read_rttm(paths[rng.integers(len(paths))]), cast, lengths, rng)
    return turns


def _source(corpus: Path, rng: np.random.Generator) -> str:
    shares = np.array([share * (corpus / name).exists() for name, share in CASTS.items()])
    return str(rng.choice(list(CASTS), p=shares / shares.sum()))


def simulate(
    corpus: Path,
    half: int,
    index: int,
    lengths: tuple[float, float] = LONG,
    loop: int | None = None,
    moving: bool = False,
) -> Conversation:
    """`corpus` holds the sets, `timings`, `noise` and `responses`. The halves share no speaker and no timings.

    With `loop`, everyone says the same frames over and over, as an announcement does. For `moving`, see `_moving`.
    """
    source = _source(corpus, rng := np.random.default_rng([half, index]))
    cast, name = cast_of(corpus / source, half), f"{source.partition('-')[0]}-{half}-{index:03d}"
    turns = _cast_turns(timings_of(corpus, half)[index % 3 > 0], cast, lengths, rng)
    return perform(name, turns, {who: own[:loop] for who, own in cast.items()}, corpus, rng, moving)


def series(corpus: Path, half: int, index: int) -> Iterator[Conversation]:
    """Conversations, each in its own room, among those eight people of a set who have most to say. None repeats."""
    source = _source(corpus, rng := np.random.default_rng([half, index, 1]))
    everyone, paths = cast_of(corpus / source, half), timings_of(corpus, half)[1]
    people = sorted(everyone, key=lambda who: -len(everyone[who]))[:8]
    for episode in range(_EPISODES):
        cast = {who: np.array_split(everyone[who], _EPISODES)[episode] for who in people}
        name = f"{source.partition('-')[0]}-{half}-{index:03d}-{episode}"
        yield perform(name, _cast_turns(paths, cast, (120, 10), rng), cast, corpus, rng)
