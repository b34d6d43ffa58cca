"""Conversations spliced from read speech. The references come from the splicing and an energy rule."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import soundfile

from uoclust.core.arrays import Array
from uoclust.io.rttm import Turn

RATE, FRAME = 16000, 160
LONGEST_PAUSE = 20  # frames that may pass within speech


def _speech_frames(samples: Array) -> Array:
    """Within 35 dB of the file's loud frames, and at least 8 dB over its quiet ones."""
    frames = np.diff(samples, prepend=0)[: len(samples) // FRAME * FRAME].reshape(-1, FRAME)
    level = 10 * np.log10(np.convolve(frames.var(axis=1), np.ones(3) / 3, "same") + 1e-10)
    quiet, loud = np.percentile(level, [10, 95])
    return level > max(loud - 35, min(quiet + 8, loud - 12))


def _stream(paths: Sequence[Path], rng: np.random.Generator) -> tuple[Array, Array]:
    """A speaker's files end to end, as frames of samples, and which frames are speech."""
    sounds = [soundfile.read(paths[index], dtype="float32")[0] for index in rng.permutation(len(paths))]
    frames = np.concatenate([sound[: len(sound) // FRAME * FRAME] for sound in sounds]).reshape(-1, FRAME)
    return frames, np.concatenate([_speech_frames(sound) for sound in sounds])


def _spans(speech: Array) -> Iterator[tuple[int, int]]:
    frames = np.flatnonzero(speech)
    for run in np.split(frames, np.flatnonzero(np.diff(frames) > LONGEST_PAUSE + 1) + 1):
        if len(run) >= 10:
            yield int(run[0]), int(run[-1]) + 1


def _perturbed(frames: Array, rng: np.random.Generator) -> Array:
    """Another gain, a slight tilt and a little noise, so that repeated material is never identical."""
    flat = frames.ravel()
    tilted = (flat + rng.uniform(-0.1, 0.1) * np.roll(flat, 1)) * rng.uniform(0.8, 1.2)
    return (tilted + rng.standard_normal(len(flat), np.float32) * flat.std() * 0.003).reshape(frames.shape)


def splice(
    name: str, files: Mapping[str, Sequence[Path]], minutes: float, rng: np.random.Generator, repeat: bool = False
) -> tuple[Array, list[Turn]]:
    """Turns of 1 to 15 s, half of them after a pause. Unless it may `repeat`, it ends when the material does."""
    streams = {speaker: _stream(paths, rng) for speaker, paths in files.items()}
    used, shares = dict.fromkeys(files, 0), dict(zip(files, rng.uniform(1, 3, len(files)), strict=True))
    pieces, turns, now, speaker = [], [], 0, None
    while now < minutes * 6000:
        able = [who for who in files if repeat or used[who] + 100 < len(streams[who][0])]
        able = [who for who in able if who != speaker or len(files) == 1]
        if not able:
            break
        weights = np.array([shares[who] * (1 if used[who] else 100) for who in able])  # everyone gets a turn
        speaker = able[rng.choice(len(able), p=weights / weights.sum())]
        frames, speech = streams[speaker]
        taken = used[speaker] + np.arange(rng.integers(100, 1501))
        taken = taken % len(frames) if repeat else taken[taken < len(frames)]
        turns += [Turn(name, (now + a) / 100, (now + b) / 100, speaker) for a, b in _spans(speech[taken])]
        pause = rng.normal(0, 1e-4, (rng.integers(2) * rng.integers(10, 100), FRAME)).astype(np.float32)
        pieces += [_perturbed(frames[taken], rng) if repeat else frames[taken], pause]
        used[speaker], now = used[speaker] + len(taken), now + len(taken) + len(pause)
    return np.concatenate(pieces).ravel().clip(-1, 1), turns


def conversations(
    corpus: str, files: Mapping[str, Sequence[Path]], count: int, seed: int, longest: float = 20, fewest: int = 2
) -> Iterator[tuple[str, Array, list[Turn]]]:
    """Conversations of `fewest` to 8 speakers, from 1 to `longest` minutes long."""
    rng = np.random.default_rng(seed)
    for index in range(count):
        speakers = rng.choice(sorted(files), min(fewest + index % (9 - fewest), len(files)), replace=False)
        name, minutes = f"{corpus}-{seed}-{index:02d}", max(longest ** rng.random(), 0.3 * len(speakers))
        yield name, *splice(name, {str(who): files[who] for who in speakers}, minutes, rng)
