"""Make a small corpus of synthetic voices."""

import argparse
import sys
from pathlib import Path

import numpy as np
import soundfile

from local.sets import Utterance, write_set
from uoclust.cli import guarded
from uoclust.pipelines.synthesis import RATE, Voice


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
    parser.add_argument("--speakers", type=int, default=4)
    parser.add_argument("--each", type=int, default=10)
    arguments = parser.parse_args()
    sys.exit(guarded("synthesise", lambda: synthesise(arguments.directory, arguments.speakers, arguments.each)))
