"""The utterances as methods see them: something to reduce one at a time, from files or from memory."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Protocol

import numpy as np

from uoclust.arrays import Array, Part, Ragged
from uoclust.errors import InputError
from uoclust.io.archives import ArchiveReader, Table
from uoclust.io.audio import Recording, resample
from uoclust.io.corpus import Corpus
from uoclust.runner import Runner

LARGEST_VALUE = 1e15  # squares of anything smaller stay finite in float32


class FrontEnd(Protocol):
    rate: float
    frame_shift: float

    def __call__(self, samples: Array) -> Array: ...


def checked(values: Array, ndim: int, name: str) -> Array:
    if not values.size:
        raise InputError(f"{name}: the entry is empty; remove it or compute it again")
    if ndim == 1 and values.shape[:-1] == (1,):
        values = values[0]
    if values.ndim != ndim:
        wanted = "a vector" if ndim == 1 else "a matrix of frames (vectors go with --vectors)"
        raise InputError(f"{name}: expected {wanted} but found size {values.shape}")
    if not np.abs(values).max() < LARGEST_VALUE:
        raise InputError(f"{name}: the entry holds NaN or infinite values; compute it again")
    return values


class Clip:
    """One utterance. Each of its sources is read only when asked for."""

    key: str
    seconds: float = np.nan  # known once the audio or the features have been read

    def audio(self) -> tuple[Array, float]:
        raise NotImplementedError

    def stored_frames(self) -> Array | None:
        raise NotImplementedError

    def vector(self) -> Array:
        raise NotImplementedError

    def frames(self, front_end: FrontEnd) -> Array:
        """The features that came with the input or, if none did, `front_end`'s."""
        frames = self.stored_frames()
        return self.computed_frames(front_end) if frames is None else frames

    def computed_frames(self, front_end: FrontEnd, audio: tuple[Array, float] | None = None) -> Array:
        samples, rate = audio or self.audio()
        frames = front_end(resample(samples, rate, front_end.rate))
        if not len(frames):
            raise InputError(f"{len(samples) / rate:.3f} s of audio is shorter than one frame; remove the utterance")
        return frames


Reducer = Callable[[Clip], Array]
Finisher = Callable[[Array], Array]


class Speech:
    """A set of utterances. `keys` and `seconds` describe those that the last `reduce` could read."""

    has_audio = has_features = has_vectors = False
    origin = "the input"

    def __init__(self, keys: list[str], runner: Runner, skip_bad: bool = False) -> None:
        self.listed, self.runner, self.skip_bad = keys, runner, skip_bad
        self.keys = keys
        self.seconds = np.full(len(keys), np.nan)
        self.skipped: dict[str, str] = {}

    def clips(self, indices: Iterable[int]) -> Iterator[Clip]:
        raise NotImplementedError

    def reduce(self, name: str, reducer: Reducer, depends_on: object = None, finish: Finisher | None = None) -> Ragged:
        """The rows that `reducer` makes of each utterance. `finish` then maps a whole shard's rows at once."""
        parts = self.map_shards(name, lambda clips, _: self._stack(clips, reducer, finish), depends_on)
        lengths = [part["lengths"] for part in parts]
        first = next(part for part in parts if len(part["lengths"]))
        rows = np.empty((sum(len(part["rows"]) for part in parts), first["rows"].shape[1]), first["rows"].dtype)
        filled = done = 0
        for part, counts in zip(parts, lengths, strict=True):
            block = part.pop("rows")  # frees each shard as it is copied
            if len(block):
                if block.shape[1] != rows.shape[1]:
                    raise self._mixed_sizes(self.keys[0], self.keys[done])
                rows[filled : filled + len(block)] = block
            filled, done = filled + len(block), done + len(counts)
        return Ragged.of(rows, np.concatenate(lengths))

    def sample(self, most: int, reducer: Reducer) -> Ragged:
        """`reduce` on a random few, here and now."""
        indices = np.sort(np.random.default_rng(0).permutation(len(self.listed))[:most]).tolist()
        shard = Shard(self, indices)
        part = self._stack(shard, reducer)
        if not len(part["lengths"]):
            raise self._unreadable(*shard.skipped[0])
        return Ragged.of(part["rows"], part["lengths"])

    def map_shards(self, name: str, compute: Callable[["Shard", int], Part], depends_on: object = None) -> list[Part]:
        """Run `compute` on each shard, and note which utterances were skipped. Shards depend on the data alone."""
        total = len(self.listed)
        size = int(np.clip(-(-total // 16), 16, 512)) if self.has_audio or self.has_features else 16384
        shards = [range(start, min(start + size, total)) for start in range(0, total, size)]

        def run(index: int) -> Part:
            shard = Shard(self, shards[index])
            part = compute(shard, index)
            return part | {"seconds": np.array(shard.seconds), "skipped": np.array(shard.skipped, str).reshape(-1, 2)}

        parts = self.runner.phase(name, len(shards), run, (depends_on, self.skip_bad))
        self.skipped = {str(key): str(why) for part in parts for key, why in part["skipped"]}
        self.keys = [key for key in self.listed if key not in self.skipped]
        self.seconds = np.concatenate([part["seconds"] for part in parts])
        if not self.keys:
            raise self._unreadable(*next(iter(self.skipped.items())))
        return parts

    def _stack(self, shard: "Shard", reducer: Reducer, finish: Finisher | None = None) -> Part:
        keys, results = [], []
        for key, result in shard.apply(reducer):
            keys.append(key)
            results.append(result if result.ndim == 2 else result[None])
            if results[-1].shape[1] != results[0].shape[1]:
                raise self._mixed_sizes(keys[0], key)
        rows = np.concatenate(results) if results else np.zeros((0, 0))
        rows = finish(rows) if finish and results else rows
        return {"rows": rows, "lengths": np.array([len(result) for result in results], np.int64)}

    def _unreadable(self, key: str, why: str) -> InputError:
        return InputError(f"{self.origin}: no utterance could be read; the first, {key}: {why}")

    def _mixed_sizes(self, first: str, second: str) -> InputError:
        return InputError(f"{self.origin}: {first} and {second} differ in dimension; compute all entries the same way")


class Shard:
    """A run of utterances, with the record of what happened to them."""

    def __init__(self, speech: Speech, indices: Iterable[int]) -> None:
        self._speech, self._indices = speech, indices
        self.seconds: list[float] = []
        self.skipped: list[tuple[str, str]] = []

    def apply(self, reducer: Reducer) -> Iterator[tuple[str, Array]]:
        for clip in self._speech.clips(self._indices):
            try:
                result = reducer(clip)
            except InputError as error:
                if not self._speech.skip_bad:
                    raise InputError(f"{self._speech.origin}: utterance {clip.key}: {error}") from None
                self.skipped.append((clip.key, str(error)))
            else:
                self.seconds.append(clip.seconds)
                yield clip.key, result


class _FileClip(Clip):
    """A cursor over a corpus. It keeps the current recording open, since its segments come together."""

    def __init__(self, corpus: Corpus) -> None:
        self._corpus = corpus
        self._readers = {table: ArchiveReader() for table in (corpus.feats, corpus.vad, corpus.vectors)}
        self._open: tuple[str, Recording | InputError] | None = None

    def close(self) -> None:
        if self._open and isinstance(self._open[1], Recording):
            self._open[1].close()
        self._open = None

    def recording(self) -> Recording:
        name = self._corpus.segments[self.key].recording
        if self._open is None or self._open[0] != name:
            self.close()
            try:
                self._open = name, Recording(self._corpus.audio[name])
            except InputError as error:
                self._open = name, error
        if isinstance(self._open[1], InputError):
            raise self._open[1]
        return self._open[1]

    def audio(self) -> tuple[Array, float]:
        segment, recording = self._corpus.segments[self.key], self.recording()
        samples = recording.read(*recording.span(segment.start, segment.end), segment.channel)
        self.seconds = len(samples) / recording.rate
        return samples, recording.rate

    def stored_frames(self) -> Array | None:
        feats, vad = self._corpus.feats, self._corpus.vad
        if not feats:
            return None
        frames = self._entry(feats, 2)
        self.seconds = len(frames) * self._corpus.frame_shift
        if not vad:
            return frames
        if self.key not in vad.entries:
            raise InputError("it is missing from vad.scp; compute the VAD again, or delete vad.scp")
        voiced = self._entry(vad, 1) > 0.5
        if len(voiced) != len(frames):
            raise InputError(f"vad.scp has {len(voiced)} frames and the features {len(frames)}; compute the VAD again")
        return frames[voiced] if voiced.any() else frames

    def vector(self) -> Array:
        assert self._corpus.vectors
        return self._entry(self._corpus.vectors, 1)

    def _entry(self, table: Table, ndim: int) -> Array:
        entry = table.entries[self.key]
        return checked(self._readers[table].read(entry), ndim, table.name if table.spooled else entry)


class CorpusSpeech(Speech):
    def __init__(self, corpus: Corpus, runner: Runner, skip_bad: bool = False) -> None:
        super().__init__(list(corpus.segments), runner, skip_bad)
        self.corpus, self.origin = corpus, str(corpus.directory)
        self.has_audio, self.has_features = bool(corpus.audio), bool(corpus.feats)
        self.has_vectors = bool(corpus.vectors)

    def clips(self, indices: Iterable[int]) -> Iterator[Clip]:
        clip = _FileClip(self.corpus)
        try:
            for index in indices:
                clip.key, clip.seconds = self.listed[index], np.nan
                yield clip
        finally:
            clip.close()


class _ArrayClip(Clip):
    def __init__(self, speech: "ArraySpeech", index: int) -> None:
        self._speech, self._index, self.key = speech, index, str(index)

    def audio(self) -> tuple[Array, float]:
        samples = checked(np.asarray(self._speech.utterances[self._index]), 1, "samples")
        self.seconds = len(samples) / self._speech.rate
        scale = 32768 / (np.iinfo(samples.dtype).max + 1) if samples.dtype.kind == "i" else 32768
        return samples.astype(np.float32) * np.float32(scale), self._speech.rate

    def stored_frames(self) -> Array | None:
        if not self._speech.has_features:
            return None
        return checked(np.asarray(self._speech.utterances[self._index]), 2, "frames")

    def vector(self) -> Array:
        return checked(np.asarray(self._speech.vectors[self._index]), 1, "vectors")


class ArraySpeech(Speech):
    """Utterances in memory: matrices of frames or, given a rate, mono samples; and vectors."""

    origin = "utterances"

    def __init__(
        self, utterances: Sequence[Array], vectors: Sequence[Array], rate: float | None, runner: Runner
    ) -> None:
        count = max(len(utterances), len(vectors))
        if not count or {len(utterances), len(vectors)} - {0, count}:
            raise InputError("give at least one utterance, and as many vectors as utterances if there are both")
        if len(utterances) and rate is None and np.ndim(utterances[0]) == 1:
            raise InputError("utterances: 1-D arrays are audio, which needs sample_rate=; or pass them as vectors=")
        super().__init__([str(index) for index in range(count)], runner)
        self.utterances, self.vectors, self.rate = utterances, vectors, rate or 0.0
        self.has_audio, self.has_features = bool(len(utterances) and rate), bool(len(utterances) and not rate)
        self.has_vectors = bool(len(vectors))

    def clips(self, indices: Iterable[int]) -> Iterator[Clip]:
        return (_ArrayClip(self, index) for index in indices)
