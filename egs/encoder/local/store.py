"""The training speech as flat arrays on disk: samples, speech labels and pitch marks."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from egs.encoder.local.voicing import pitch_marks, speech_frames
from uoclust.core.arrays import Array
from uoclust.core.errors import InputError
from uoclust.data.corpus import read_corpus
from uoclust.data.speech import CorpusSpeech
from uoclust.data.wav_scp import bypass_pipes
from uoclust.features.mel import FRAME_RATE, RATE, SHIFT
from uoclust.io.audio import resample
from uoclust.io.tables import read_utt2spk
from uoclust.runtime.runner import Runner

_FEWEST_FRAMES = FRAME_RATE // 4
_STREAMS = {"samples": np.int16, "speech": np.bool_, "marks": np.int64}


class Excerpt(NamedTuple):
    samples: Array
    speech: Array  # for each frame
    marks: Array


def write_store(data: Path, out: Path) -> None:
    """From a data directory whose utt2spk holds the true speakers."""
    corpus, truth = bypass_pipes(read_corpus(data, "audio")), read_utt2spk(data / "utt2spk")
    if not corpus.audio:
        raise InputError(f"{data} has no wav.scp; the networks are trained on audio")
    source, numbers, rows = CorpusSpeech(corpus, Runner(1)), dict[str, int](), []
    with (
        (out / "samples").open("wb") as audio,
        (out / "speech").open("wb") as labels,
        (out / "marks").open("wb") as cuts,
    ):
        for clip in source.clips(range(len(source.keys))):
            samples = resample(*clip.audio(), RATE)
            samples = samples[: len(samples) // SHIFT * SHIFT]
            if len(samples) < _FEWEST_FRAMES * SHIFT:
                continue
            speech, periods, snr = speech_frames(samples)
            if speech.sum() < _FEWEST_FRAMES:
                continue
            marks = pitch_marks(samples, periods)
            samples.clip(-32768, 32767).astype(np.int16).tofile(audio)
            speech.tofile(labels)
            marks.tofile(cuts)
            rows.append((numbers.setdefault(truth[clip.key], len(numbers)), len(speech), len(marks), speech.sum(), snr))
    if len(numbers) < 2:
        raise InputError(f"{data}: training needs speech of two speakers or more, named in utt2spk")
    np.save(out / "utterances.npy", np.array(rows, np.int64))
    print(f"{len(numbers)} speakers, {len(rows)} of {len(source.keys)} utterances; the rest have too little speech")


class Store:
    def __init__(self, directory: Path) -> None:
        self.speakers, frames, marks, self.speech_frames, self.snr = np.load(directory / "utterances.npy").T
        self._first_frame, self._first_mark = np.cumsum([0, *frames]), np.cumsum([0, *marks])
        self._samples, self._speech, self._marks = (
            np.asarray(np.memmap(directory / name, kind, "r")) for name, kind in _STREAMS.items()
        )

    def excerpt(self, utterance: int, frames: int, rng: np.random.Generator) -> Excerpt:
        """At most `frames` frames, around a random one that is speech."""
        first, end = self._first_frame[utterance : utterance + 2]
        spoken = np.flatnonzero(self._speech[first:end])
        start = max(0, min(spoken[rng.integers(len(spoken))] - frames // 2, end - first - frames))
        stop = min(start + frames, end - first)
        marks = self._marks[self._first_mark[utterance] : self._first_mark[utterance + 1]]
        marks = marks[(np.abs(marks) > start * SHIFT) & (np.abs(marks) < stop * SHIFT)]
        return Excerpt(
            self._samples[(first + start) * SHIFT : (first + stop) * SHIFT].astype(np.float32),
            self._speech[first + start : first + stop],
            marks - np.sign(marks) * start * SHIFT,
        )
