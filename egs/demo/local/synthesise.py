"""Make a small corpus of synthetic voices: a pulse train and breath, through the resonances of a vocal tract."""

import argparse
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile

from local.sets import Utterance, write_set
from uoclust.arrays import Array
from uoclust.cli import guarded

RATE = 16000
VOWEL_FORMANTS = np.array(
    [(280, 2250, 2900), (420, 2000, 2600), (650, 1700, 2450), (720, 1100, 2450), (520, 880, 2450), (320, 850, 2250)]
)


class Voice(NamedTuple):
    pitch: float  # Hz
    tract: float  # scales every formant
    timbre: Array  # decibels at even steps of frequency

    @classmethod
    def nth(cls, index: int, count: int, rng: np.random.Generator) -> "Voice":
        position = index / max(1, count - 1)
        return cls(90 * 2.8**position, 0.85 + 0.4 * position, rng.normal(0, 7, 14))

    def syllable(self, formants: Array, rng: np.random.Generator) -> Array:
        length = int(rng.uniform(0.16, 0.26) * RATE)
        pitch = self.pitch * np.linspace(rng.uniform(0.9, 1.1), rng.uniform(0.9, 1.1), length)
        source = np.diff(np.floor(np.cumsum(pitch) / RATE), prepend=0) + rng.normal(0, 0.01, length)
        hertz = np.fft.rfftfreq(length, 1 / RATE)
        response = 10 ** (np.interp(hertz, np.linspace(0, RATE / 2, len(self.timbre)), self.timbre) / 20) + 0j
        for formant in np.append(formants * rng.uniform(0.96, 1.04, 3), [3400, 4500, 5500, 6500, 7500]) * self.tract:
            response /= 1 - (hertz / formant) ** 2 + 1j * hertz * (60 + formant / 15) / formant**2
        response /= 1 + 1j * hertz / 300
        sound = np.fft.irfft(np.fft.rfft(source) * response, length) * np.hanning(length) ** 0.4
        return np.concatenate([sound / sound.std(), np.zeros(int(rng.uniform(0.01, 0.05) * RATE))])

    def utterance(self, rng: np.random.Generator) -> Array:
        vowels = rng.permutation(np.tile(VOWEL_FORMANTS, (3, 1)))[: rng.integers(13, 19)]
        sound = np.concatenate([self.syllable(formants, rng) for formants in vowels])
        return (0.05 * sound + rng.normal(0, 3e-4, len(sound))).clip(-1, 1)


def synthesise(directory: Path, speakers: int, each: int) -> None:
    rng, utterances = np.random.default_rng(0), []
    (directory / "wav").mkdir(parents=True, exist_ok=True)
    for index in range(speakers):
        voice, speaker = Voice.nth(index, speakers, rng), f"voice{index + 1:02d}"
        for take in range(each):
            path = directory / "wav" / f"{speaker}-{take:02d}.wav"
            soundfile.write(path, voice.utterance(rng), RATE, "PCM_16")
            utterances.append(Utterance(speaker, f"{take:02d}", path))
    write_set(utterances, directory)
    print(f"{speakers} synthetic voices, {each} utterances each. They show that the stages work, not how accurately.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--speakers", type=int, default=6)
    parser.add_argument("--each", type=int, default=10)
    arguments = parser.parse_args()
    sys.exit(guarded("synthesise", lambda: synthesise(arguments.directory, arguments.speakers, arguments.each)))
