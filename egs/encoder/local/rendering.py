"""Training speech as it might have been said and recorded elsewhere."""

from pathlib import Path

import numpy as np
import soxr

from egs.encoder.local import channels, sounds
from egs.encoder.local.settings import Settings
from egs.encoder.local.store import Store
from egs.encoder.local.voicing import repitched
from local.sets import files_below
from uoclust.core.arrays import Array
from uoclust.core.errors import InputError
from uoclust.features.mel import FRAME_RATE, HERTZ, RATE, mel_energies
from uoclust.io.audio import Recording, Source, resample
from uoclust.runtime.checkpoints import digest

EXCERPT_FRAMES = 3 * FRAME_RATE
_ROOMS = 1500
_SIMULATED = {sounds.noise: 300, sounds.music: 300, sounds.beeps: 100, sounds.hum: 50}


def read_sounds(folder: Path | None) -> list[Array]:
    signals = []
    for path in files_below(folder) if folder else ():
        if path.suffix.lower() in (".wav", ".flac", ".ogg"):
            with Recording(Source(str(path))) as recording:
                signals.append(resample(recording.read(0, recording.length, 0), recording.rate, RATE))
    if folder and not signals:
        raise InputError(f"there is no WAV, FLAC or Ogg file below {folder}; name a folder of sounds, or none")
    return signals


def faster(samples: Array, speed: float) -> Array:
    # Rates in a simple ratio get soxr's quickest filter.
    return samples if speed == 1 else soxr.resample(samples, round(speed * 100), 100, "MQ")


class Renderer:
    def __init__(self, store: Store, noises: list[Array], responses: list[Array], settings: Settings) -> None:
        self.store, self.settings, rng = store, settings, np.random.default_rng(settings.seed)
        self._rooms = [channels.room(rng) for _ in range(_ROOMS)]
        self._loudspeakers = [(each / np.linalg.norm(each))[: RATE // 8] for each in responses]
        signals = [make(rng) for make, count in _SIMULATED.items() for _ in range(count)]
        recorded = [faster(each, speed) for each in noises for speed in (0.7, 0.85, 1, 1.2)]
        signals += [np.resize(np.roll(each, rng.integers(len(each))), sounds.LENGTH) for each in recorded]
        self._sounds = self.sound_bank(signals, rng)
        self.identity = digest(store.speakers, store.speech_frames, [len(each) for each in noises + responses])

    def sound_bank(self, signals: list[Array], rng: np.random.Generator) -> Array:
        """Their mel energies, each with a mean of 1."""
        energies = np.array([mel_energies(self._in_room(each.astype(np.float32), rng)) for each in signals])
        return energies / (energies.mean(axis=(1, 2), keepdims=True) + 1e-20) + 1e-9

    def _in_room(self, samples: Array, rng: np.random.Generator) -> Array:
        if rng.random() < self.settings.room_share:
            samples = channels.convolved(samples, self._rooms[rng.integers(_ROOMS)])
        if self._loudspeakers and rng.random() < self.settings.room_share / 5:
            samples = channels.convolved(samples, self._loudspeakers[rng.integers(len(self._loudspeakers))])
        return samples

    def speech(self, utterance: int, speed: float, rng: np.random.Generator) -> tuple[Array, Array]:
        """The mel energies of an excerpt, with a mean of 1 over its speech, and which frames are speech."""
        samples, speech, marks = self.store.excerpt(utterance, EXCERPT_FRAMES, rng)
        octaves = 0.0
        if rng.random() < self.settings.pitch_share and len(marks) > 3:
            # People raise their voices much further than they lower them.
            octaves = rng.uniform(-0.35, 0.25) if rng.random() < 0.5 else rng.uniform(0, 1)
            samples = repitched(samples, marks, *(octaves + rng.normal(0, 0.15, 2)))
        samples = self._in_room(faster(samples, speed), rng)
        if rng.random() < self.settings.codec_share:
            samples = channels.coded(samples, rng)
        energies = mel_energies(samples)
        # Effort that raises the pitch also weakens the lowest harmonics.
        energies *= np.exp(-octaves * rng.uniform(0, 3) / (1 + (HERTZ / 600) ** 2)).astype(np.float32)
        speech = speech[np.minimum(((np.arange(len(energies)) + 0.5) * speed).astype(int), len(speech) - 1)]
        return energies / (energies[speech].mean() + 1e-9), speech

    def background(self, count: int, frames: int, rng: np.random.Generator, bank: Array | None = None) -> Array:
        """Filtered stretches of a bank's sounds; by default, of the noises and music."""
        bank = self._sounds if bank is None else bank
        times = (rng.integers(bank.shape[1], size=(count, 1)) + np.arange(frames)) % bank.shape[1]
        colours = channels.colours(count, 1, rng)
        return bank[rng.integers(len(bank), size=(count, 1)), times] * (colours / colours.mean(1)[:, None])[:, None]
