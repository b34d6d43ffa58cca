"""The shipped speech detector beside Silero VAD, on field speech in noise with other sounds between.

UOCLUST_SILERO names the data folder of the silero-vad package, and UOCLUST_MUSIC a folder of instrumental music.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
import onnxruntime
from scipy import ndimage

from benchmarks import harness
from benchmarks.harness import FIELD_SETS, named_path, timed, unpacked
from egs.encoder.local.rendering import read_sounds
from uoclust.core.arrays import Array
from uoclust.features.detector import find_speech
from uoclust.features.mel import RATE, SHIFT, mel_energies

KINDS = ("Speech", "Noise alone", "Louder noise", "Music", "Beeps", "Hum")
UNSCORED, UTTERANCES, SNR = -1, 40, 10
_SILERO_STEP, _SILERO_CONTEXT = 512, 64


def _cut(sounds: list[Array], length: int, rng: np.random.Generator) -> Array:
    sound = sounds[rng.integers(len(sounds))]
    piece = np.take(sound, rng.integers(len(sound)) + np.arange(length), mode="wrap")
    return piece / (piece.std() + 1e-9)


def _recording(utterance: Array, kind: int, noises: list[Array], music: list[Array], seed: int) -> tuple[Array, Array]:
    """Another sound as loud as the speech, noise alone, and the utterance; all in noise. With each frame's kind.

    Detectors differ over edges and pauses, so only an utterance's frames within 15 dB of its loud ones are scored.
    """
    rng, times = np.random.default_rng(seed), np.arange(2 * RATE) / RATE
    utterance = utterance[: len(utterance) // SHIFT * SHIFT]
    power = utterance.reshape(-1, SHIFT).var(axis=1)
    is_loud = ndimage.binary_opening(power > np.quantile(power, 0.95) / 10**1.5, np.ones(3))
    other = {
        "Louder noise": _cut(noises, len(times), rng),
        "Music": _cut(music, len(times), rng),
        "Beeps": np.sin(2 * np.pi * rng.uniform(300, 3000) * times) * (times % 0.5 < 0.25) * 2,
        "Hum": np.sin(2 * np.pi * rng.choice([50, 60]) * np.arange(1, 9) * times[:, None]).sum(axis=1) / 2,
    }[KINDS[kind]]
    samples = np.concatenate([other, np.zeros(RATE), utterance / np.sqrt(power[is_loud].mean()), np.zeros(RATE // 2)])
    samples += _cut(noises, len(samples), rng) * 10 ** (-SNR / 20)
    kinds = np.concatenate([[kind] * 100, [1] * 40, [UNSCORED] * 10, np.where(is_loud, 0, UNSCORED), [UNSCORED] * 25])
    return (0.05 * samples).astype(np.float32), kinds


def _tape(name: str) -> tuple[Array, Array]:
    noises = read_sounds(unpacked("noise") / "ambient") + read_sounds(unpacked("noise") / "appliances")
    music = read_sounds(named_path("UOCLUST_MUSIC", "a folder of music"))
    signals = harness.signals_of(name)
    chosen = np.random.default_rng(0).permutation(len(signals))[:UTTERANCES]
    pieces = [_recording(signals[index], 2 + n % 4, noises, music, index) for n, index in enumerate(chosen)]
    return np.concatenate([piece[0] for piece in pieces]), np.concatenate([piece[1] for piece in pieces])


@cache
def _session(name: str) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    return onnxruntime.InferenceSession(named_path("UOCLUST_SILERO", "Silero VAD's data folder") / name, options)


def _silero(samples: Array, in_blocks: bool) -> Array:
    """At its default threshold. Its default model takes a chunk at a time, and its sequence model many."""
    padded = np.pad(samples, (_SILERO_CONTEXT, _SILERO_STEP))
    chunks = np.lib.stride_tricks.sliding_window_view(padded, _SILERO_STEP + _SILERO_CONTEXT)[::_SILERO_STEP].copy()
    state, chances = np.zeros((2, 1, 128), np.float32), []
    for block in np.array_split(chunks, len(chunks) // 512 + 1 if in_blocks else len(chunks)):
        if in_blocks:
            given = {"input": block, "h": state[:1], "c": state[1:]}
            chance, *halves = _session("silero_vad_16k_sequence.onnx").run(None, given)
            state = np.concatenate(halves)
        else:
            chance, state = _session("silero_vad.onnx").run(
                None, {"input": block, "state": state, "sr": np.array(RATE)}
            )
        chances.append(chance.ravel())
    return np.concatenate(chances)[(np.arange(len(samples) // SHIFT) * SHIFT + SHIFT // 2) // _SILERO_STEP] > 0.5


def errors() -> None:
    """In percent of the frames. rooms-24x10 has these noises in it already, and is left out."""
    tapes = [_tape(name) for name in FIELD_SETS if name != "rooms-24x10"]
    samples, kinds = (np.concatenate(each) for each in zip(*tapes, strict=True))
    detectors: dict[str, Callable[[], Array]] = {
        "uoclust": lambda: find_speech(mel_energies(samples * np.float32(32768))),
        "Silero VAD": lambda: _silero(samples, False),
        "Silero VAD, sequence model": lambda: _silero(samples, True),
    }
    rows = []
    for name, detect in detectors.items():
        seconds, found = timed(detect, 2)
        wrong = 100 * (found != (kinds == 0))
        shares = [wrong[kinds != UNSCORED].mean(), *(wrong[kinds == kind].mean() for kind in range(len(KINDS)))]
        rows.append([name, *(f"{share:.1f}" for share in shares), f"{len(samples) / RATE / seconds:,.0f}×"])
    harness.show(["Detector", "All", *KINDS, "Real time"], rows)


if __name__ == "__main__":
    harness.main(errors)
