"""A labelled set's embeddings of each kind, for tasks to be drawn from."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks import degradations
from uoclust.core.arrays import Array, ArrayDict, first_seen_order, unit
from uoclust.core.errors import InputError
from uoclust.core.options import AutoOptions
from uoclust.core.text import read_lines
from uoclust.data.corpus import read_corpus
from uoclust.data.flags import Flag
from uoclust.data.speech import ArraySpeech, CorpusSpeech, Speech
from uoclust.encoders.encoding import choose_encoding, read_embeddings
from uoclust.encoders.streams import Stream
from uoclust.features.mel import RATE, sound_of
from uoclust.io.audio import FULL_SCALE
from uoclust.io.tables import read_utt2spk
from uoclust.runtime.runner import Runner

NETWORK, BOTH, SUPERVECTOR = "network", "network and supervector", "supervector"
_GROUPS = ("field", "read", "heard")
_JOINED = 4  # utterances in a long clip


class Listed(NamedTuple):
    """A line of conf/sets. The shipped network has heard a set's speakers if its group is "heard"."""

    name: str
    fold: str
    group: str


def read_sets(path: Path) -> list[Listed]:
    sets = []
    for number, line in read_lines(path):
        if len(fields := line.split()) != 3 or fields[2] not in _GROUPS:
            raise InputError(f"{path}:{number}: expected 'SET FOLD GROUP', with a group of {' or '.join(_GROUPS)}")
        sets.append(Listed(*fields))
    return sets


class Pool(NamedTuple):
    """Labelled embeddings. A task is one too."""

    source: Listed
    kind: str  # the encoder
    condition: str  # "" for the audio as it is
    rows: Array
    width: int  # the supervector's columns
    truth: Array

    def at(self, indices: Array) -> Pool:
        return self._replace(rows=self.rows[indices], truth=first_seen_order(self.truth[indices]))


def _conditions(signals: list[Array], truth: Array) -> Iterator[tuple[str, list[Array], Array]]:
    rng = np.random.default_rng(0)
    lengths = np.exp(rng.uniform(np.log(0.5), np.log(10), len(signals)))
    yield "cut", [degradations.middle(t)(each, rng) for t, each in zip(lengths, signals, strict=True)], truth
    yield "telephone", [degradations.narrow(degradations.one_site(each, rng), rng) for each in signals], truth
    own = [np.flatnonzero(truth == speaker) for speaker in range(truth.max() + 1)]
    groups = [each[first : first + _JOINED] for each in own for first in range(0, len(each), _JOINED)]
    yield "long", [np.concatenate([signals[i] for i in each]) for each in groups], truth[[each[0] for each in groups]]


def embed(directory: Path, listed: Listed) -> ArrayDict:
    """Arrays named KIND/CONDITION/FIELD of `Pool`. Any other scp in the directory holds someone's vectors."""
    speech, arrays = CorpusSpeech(read_corpus(directory, "audio"), Runner(1)), {}
    speakers = read_utt2spk(directory / "ref_utt2spk")
    truth = first_seen_order(np.array([speakers[key] for key in speech.keys]))

    def read(speech: Speech, background: str | None = None) -> tuple[Array, int, Array]:
        encoding, network = choose_encoding(speech, AutoOptions(background=background), None)
        embeddings, flags = read_embeddings(speech, encoding, network)
        return embeddings.rows[:], encoding.width, flags != Flag.NOSPEECH

    def keep(name: str, truth: Array, rows: Array, width: int, kept: Array) -> None:
        arrays.update({f"{name}/rows": rows[kept], f"{name}/width": np.array(width), f"{name}/truth": truth[kept]})

    rows, _, has_speech = read(speech)
    for path in sorted(set(directory.glob("*.scp")) - {directory / "wav.scp", directory / "feats.scp"}):
        given = read(CorpusSpeech(read_corpus(directory, "vectors", vectors=str(path)), Runner(1)))[0]
        vectors, seconds = Stream(given).embeddings.astype(np.float32), Stream(rows).seconds
        offset = unit(np.random.default_rng(0).standard_normal(int(vectors.shape[1])))
        keep(f"{path.stem}/", truth, Stream.of(vectors).rows, 0, np.ones(len(truth), bool))
        keep(f"{path.stem}/timed", truth, Stream.of(vectors, seconds=seconds).rows, 0, has_speech)
        keep(f"{path.stem}/offset", truth, Stream.of(unit(vectors + 1.5 * offset)).rows, 0, has_speech)
    if listed.group != "heard":
        signals = [sound_of(*clip.audio()) / FULL_SCALE for clip in speech.clips(range(len(truth)))]
        for condition, some, whose in [("", signals, truth), *_conditions(signals, truth)]:
            # The shipped background has heard the read speech.
            background = "shipped" if listed.group == "field" and condition in ("", "long") else None
            rows, width, has_speech = read(ArraySpeech(some, (), RATE, Runner(1)), background)
            keep(f"{NETWORK}/{condition}", whose, rows[:, width:], 0, has_speech)
            if width:
                keep(f"{SUPERVECTOR}/{condition}", whose, rows[:, :width], width, has_speech)
                keep(f"{BOTH}/{condition}", whose, rows, width, has_speech)
    return arrays


def load(path: Path, listed: Listed) -> list[Pool]:
    with np.load(path, allow_pickle=False) as arrays:
        names = [name.removesuffix("/rows") for name in arrays if name.endswith("/rows")]
        return [
            Pool(listed, kind, condition, arrays[f"{name}/rows"], int(arrays[f"{name}/width"]), arrays[f"{name}/truth"])
            for name in names
            for kind, condition in [name.split("/")]
        ]
