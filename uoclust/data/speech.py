"""The utterances as methods see them: something to reduce one at a time, from files or from memory."""

import copy
import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Protocol, Self

import numpy as np

from uoclust.core.arrays import Array, ArrayDict, Ragged, blocks, mark_of
from uoclust.core.errors import InputError
from uoclust.data.corpus import Corpus
from uoclust.data.memory import Arrays
from uoclust.io.archives import ArchiveIndex
from uoclust.io.audio import Recording, resample
from uoclust.runtime.runner import Result, Runner

LARGEST_VALUE = 1e15  # squares of anything smaller stay finite in float32
_CONTENT_STEP = 16  # every so many samples or frames are enough to tell recordings apart


class NothingReadable(InputError):
    """Every utterance was skipped."""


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


def checked_vector(values: Array, name: str) -> Array:
    if not (vector := checked(values, 1, name)).any():
        raise InputError(f"{name}: the vector is all zeros, as a failed extraction leaves it; compute it again")
    return vector


def _content_of(pieces: Iterable[Array], length: int) -> int:
    return mark_of(itertools.chain((each.astype("<f4").tobytes() for each in pieces), [length.to_bytes(8)]))


class Clip:
    """One utterance. Each of its sources is read only when asked for."""

    key: str
    seconds: float = np.nan  # known once the audio or the features have been read
    content = 0  # a hash of the first source that was read
    _audio: tuple[str, tuple[Array, float]] | None = None

    def audio(self) -> tuple[Array, float]:
        """Samples on the 16-bit scale, and their rate. They are read once, however many encoders ask."""
        if self._audio is None or self._audio[0] != self.key:
            self._audio = self.key, self._read_audio()
        return self._audio[1]

    def _read_audio(self) -> tuple[Array, float]:
        raise NotImplementedError

    def stored_frames(self) -> Array | None:
        raise NotImplementedError

    def vector(self) -> Array:
        raise NotImplementedError

    def skim(self) -> Array:
        """Read only enough to know `content` and `seconds`."""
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
    """A set of utterances. `keys`, `seconds` and `contents` describe those that the last `reduce` could read."""

    has_audio = has_features = has_vectors = False
    origin = "the input"

    def __init__(self, keys: list[str], runner: Runner, skip_bad: bool = False) -> None:
        self.listed, self.runner, self.skip_bad = keys, runner, skip_bad
        self.keys = keys
        self.seconds = np.full(len(keys), np.nan)
        self.contents = np.zeros(len(keys), np.uint64)
        self.skipped: dict[str, str] = {}

    def clips(self, indices: Iterable[int]) -> Iterator[Clip]:
        raise NotImplementedError

    def among(self, keys: list[str]) -> Self:
        """Some of the utterances that could be read. Those that then cannot are an error."""
        some = copy.copy(self)
        Speech.__init__(some, keys, self.runner)
        return some

    def reduce(self, name: str, reducer: Reducer, depends_on: object = None, finish: Finisher | None = None) -> Ragged:
        """The rows that `reducer` makes of each utterance. `finish` then maps a whole shard's rows at once."""
        return self.reduce_each(name, {name: (reducer, finish)}, depends_on)[name]

    def reduce_each(
        self, name: str, reducers: Mapping[str, tuple[Reducer, Finisher | None]], depends_on: object
    ) -> dict[str, Ragged]:
        """Several reductions in one pass."""

        def compute(shard: Shard, _index: int) -> ArrayDict:
            results = dict(shard.apply(lambda clip: [reducer(clip) for reducer, _ in reducers.values()]))
            part = {}
            for index, (kind, (_, finish)) in enumerate(reducers.items()):
                stacked = self._stack({key: each[index] for key, each in results.items()}, finish)
                part[f"{kind}.rows"], part[f"{kind}.lengths"] = stacked.rows, stacked.lengths
            return part

        parts = self.map_shards(name, compute, depends_on)
        return {kind: self._joined(parts, kind) for kind in reducers}

    def _joined(self, parts: list[ArrayDict], kind: str) -> Ragged:
        lengths, name = [part[f"{kind}.lengths"] for part in parts], f"{kind}.rows"
        first = next(part[name] for part in parts if len(part[name]))
        rows = np.empty((sum(len(part[name]) for part in parts), first.shape[1]), first.dtype)
        filled = done = 0
        for part, counts in zip(parts, lengths, strict=True):
            block = part.pop(name)  # frees each shard as it is copied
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
        if not (results := dict(shard.apply(reducer))):
            raise self._unreadable(*shard.skipped[0])
        return self._stack(results)

    def map_shards(
        self, name: str, compute: Callable[["Shard", int], ArrayDict], depends_on: object = None
    ) -> list[ArrayDict]:
        """Run `compute` on each shard, and note which utterances were skipped. Shards depend on the data alone."""
        total = len(self.listed)
        size = int(np.clip(-(-total // 16), 16, 512)) if self.has_audio or self.has_features else 16384
        shards = [range(start, min(start + size, total)) for start in range(0, total, size)]

        def run(index: int) -> ArrayDict:
            shard = Shard(self, shards[index])
            part = compute(shard, index)
            part["contents"] = np.array(shard.contents, np.uint64)
            return part | {"seconds": np.array(shard.seconds), "skipped": np.array(shard.skipped, str).reshape(-1, 2)}

        parts = self.runner.phase(name, len(shards), run, (depends_on, self.skip_bad))
        self.skipped = {str(key): str(why) for part in parts for key, why in part["skipped"]}
        self.keys = [key for key in self.listed if key not in self.skipped]
        self.seconds, self.contents = (
            np.concatenate([part[kind] for part in parts]) for kind in ("seconds", "contents")
        )
        if not self.keys:
            raise self._unreadable(*next(iter(self.skipped.items())))
        return parts

    def _stack(self, results: dict[str, Array], finish: Finisher | None = None) -> Ragged:
        matrices = [result if result.ndim == 2 else result[None] for result in results.values()]
        for key, matrix in zip(results, matrices, strict=True):
            if matrix.shape[1] != matrices[0].shape[1]:
                raise self._mixed_sizes(next(iter(results)), key)
        rows = np.concatenate(matrices) if matrices else np.zeros((0, 0))
        return Ragged.of(finish(rows) if finish and matrices else rows, [len(matrix) for matrix in matrices])

    def _unreadable(self, key: str, why: str) -> InputError:
        return NothingReadable(f"{self.origin}: no utterance could be read; the first, {key}: {why}")

    def _mixed_sizes(self, first: str, second: str) -> InputError:
        return InputError(f"{self.origin}: {first} and {second} differ in dimension; compute all entries the same way")


class Shard:
    """A run of utterances, with the record of what happened to them."""

    def __init__(self, speech: Speech, indices: Iterable[int]) -> None:
        self._speech, self._indices = speech, indices
        self.seconds: list[float] = []
        self.contents: list[int] = []
        self.skipped: list[tuple[str, str]] = []

    def apply(self, reducer: Callable[[Clip], Result]) -> Iterator[tuple[str, Result]]:
        for clip in self._speech.clips(self._indices):
            try:
                result = reducer(clip)
            except InputError as error:
                if not self._speech.skip_bad:
                    raise InputError(f"{self._speech.origin}: utterance {clip.key}: {error}") from None
                self.skipped.append((clip.key, str(error)))
            else:
                self.seconds.append(clip.seconds)
                self.contents.append(clip.content)
                yield clip.key, result


class _FileClip(Clip):
    """A cursor over a corpus. It keeps the current recording open, since its segments come together."""

    def __init__(self, corpus: Corpus) -> None:
        self._corpus = corpus
        self._readers = {table: table.reader() for table in (corpus.feats, corpus.vad, corpus.vectors) if table}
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

    def _read_audio(self) -> tuple[Array, float]:
        segment, recording = self._corpus.segments[self.key], self.recording()
        samples = recording.read(*recording.span(segment.start, segment.end), segment.channel)
        self.seconds = len(samples) / recording.rate
        self.content = self.content or _content_of([samples[::_CONTENT_STEP]], len(samples))
        return samples, recording.rate

    def skim(self) -> Array:
        if self._corpus.audio:
            segment, recording = self._corpus.segments[self.key], self.recording()
            first, last = recording.span(segment.start, segment.end)
            spans = blocks(last - first, _CONTENT_STEP << 18)  # a recording may last for days
            some = (recording.read(first + s.start, first + s.stop, segment.channel)[::_CONTENT_STEP] for s in spans)
            self.seconds = (last - first) / recording.rate
            self.content = _content_of(some, last - first)
        elif self._corpus.vectors:
            self.vector()
        else:
            self.stored_frames()
        return np.zeros(1, bool)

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

    def _entry(self, table: ArchiveIndex, ndim: int) -> Array:
        entry = table.entries[self.key]
        values, name = self._readers[table].read(entry), table.name if table.spooled else entry
        values = checked_vector(values, name) if table is self._corpus.vectors else checked(values, ndim, name)
        self.content = self.content or _content_of([values[::_CONTENT_STEP] if ndim == 2 else values], len(values))
        return values


class CorpusSpeech(Speech):
    def __init__(self, corpus: Corpus, runner: Runner, skip_bad: bool = False) -> None:
        super().__init__(list(corpus.segments), runner, skip_bad)
        self.corpus, self.origin = corpus, str(corpus)
        self.has_audio, self.has_features = bool(corpus.audio), bool(corpus.feats)
        self.has_vectors = bool(corpus.vectors)

    def stated_seconds(self) -> Array:
        """The lengths of `keys` by segments or utt2dur; NaN where neither says."""
        segments, noted = [self.corpus.segments[key] for key in self.keys], self.corpus.durations
        lengths = np.array([each.end for each in segments], float) - [each.start for each in segments]
        return (
            np.where(np.isnan(lengths), np.array(list(map(noted.get, self.keys)), float), lengths) if noted else lengths
        )

    def clips(self, indices: Iterable[int]) -> Iterator[Clip]:
        clip = _FileClip(self.corpus)
        try:
            for index in indices:
                clip.key, clip.seconds, clip.content = self.listed[index], np.nan, 0
                yield clip
        finally:
            clip.close()


class ArraySpeech(CorpusSpeech):
    """Utterances in memory: matrices of frames or, given a rate, signals; and vectors."""

    def __init__(
        self, utterances: Sequence[Array], vectors: Sequence[Array], rate: float | None, runner: Runner
    ) -> None:
        super().__init__(Arrays(utterances, vectors, rate).corpus(), runner)
