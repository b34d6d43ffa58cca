"""The utterances as methods see them: something to reduce one at a time, from files or from memory."""

import copy
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Protocol, Self

import numpy as np

from uoclust.core.arrays import Array, ArrayDict, Ragged, blocks, mark_of
from uoclust.core.errors import InputError
from uoclust.core.text import batches
from uoclust.core.texts import Texts
from uoclust.data.corpus import Corpus
from uoclust.data.memory import Arrays
from uoclust.io.archives import ArchiveIndex
from uoclust.io.audio import Recording, resample
from uoclust.io.tables import Segment
from uoclust.runtime.runner import Kind, Runner
from uoclust.runtime.shards import Rows

LARGEST_VALUE = 1e15  # squares of anything smaller stay finite in float32
_CONTENT_STEP = 16  # every so many samples or frames are enough to tell recordings apart
HELD_IN_MEMORY = 50_000  # utterances, past which embeddings stay on disk
_VECTORS_IN_SHARD, _FEW_VECTORS = 16384, 250_000  # so few are read sooner than jobs would start
_WORTH_FORKING = 4096  # utterances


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


def _length_mark(length: int) -> bytes:
    return length.to_bytes(8)


def _content_of(pieces: Iterable[Array], length: int) -> int:
    return mark_of(itertools.chain((each.astype("<f4").tobytes() for each in pieces), [_length_mark(length)]))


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

    def __init__(self, keys: Texts, runner: Runner, skip_bad: bool = False) -> None:
        self.listed, self.runner, self.skip_bad = keys, runner, skip_bad
        self.keys = keys
        self.seconds: Array = np.broadcast_to(np.nan, len(keys))
        self.contents: Array = np.broadcast_to(np.uint64(0), len(keys))
        self.skipped: dict[str, str] = {}

    def clips(self, indices: Iterable[int]) -> Iterator[Clip]:
        raise NotImplementedError

    def vectors(self, keys: Texts) -> Array | None:
        """As rows, if there is a quicker way to them than clip by clip."""
        return None

    def stated_seconds(self, keys: Texts | None = None) -> Array:
        """The lengths of some or all utterances by the tables; NaN where they do not say."""
        raise NotImplementedError

    def among(self, positions: Array) -> Self:
        """Some of `keys`. Those that then cannot be read are an error."""
        some = copy.copy(self)
        Speech.__init__(some, self.keys[positions], self.runner)
        return some

    def part(self, rows: slice | Array) -> Speech:
        """Some of `listed`, with tables of their own."""
        raise NotImplementedError

    def reduce(self, name: str, reducer: Reducer, depends_on: object = None, finish: Finisher | None = None) -> Ragged:
        """The rows that `reducer` makes of each utterance. `finish` then maps a whole shard's rows at once."""

        def compute(shard: Shard) -> ArrayDict:
            return shard.reduce([(reducer, finish)])[0]._asdict()

        rows, parts = self.rows(name, compute, depends_on)
        return Ragged.of(rows[:], np.concatenate([np.diff(part["offsets"]) for part in parts]))

    def rows(
        self, name: str, compute: Callable[[Shard], ArrayDict], depends_on: object, may_stay_on_disk: bool = False
    ) -> tuple[Rows, list[ArrayDict]]:
        """The matrices named "rows" that `compute` makes of the shards, end to end; and the rest of each part."""

        def measured(shard: Shard, _index: int) -> ArrayDict:
            part = compute(shard)
            return part | {"width": np.array(part["rows"].shape[1])}

        parts, done = self.map_shards(name, measured, depends_on, may_stay_on_disk), 0
        filled = [part for part in parts if part["read"]]
        for part in filled:
            if part["width"] != filled[0]["width"]:
                raise self._mixed_sizes(self.keys[0], self.keys[done])
            done += int(part["read"])
        return self.runner.rows_of(filled), filled

    def sample(self, most: int, reducer: Reducer) -> Ragged:
        """`reduce` on a random few, here and now."""
        shard = Shard(self.part(np.sort(np.random.default_rng(0).permutation(len(self.listed))[:most])))
        if not (results := dict(shard.apply(reducer))):
            raise self._unreadable(*shard.skipped[0])
        return self.stack(results)

    def map_shards(
        self,
        name: str,
        compute: Callable[[Shard, int], ArrayDict],
        depends_on: object = None,
        may_stay_on_disk: bool = False,
    ) -> list[ArrayDict]:
        """Run `compute` on each shard, and note which utterances were skipped. Shards depend on the data alone."""
        total, is_slow = len(self.listed), self.has_audio or self.has_features
        size = int(np.clip(-(-total // 16), 16, 512)) if is_slow else _VECTORS_IN_SHARD
        shards = blocks(total, size)
        kind = Kind.LARGE if may_stay_on_disk and total > HELD_IN_MEMORY else Kind.USUAL
        if is_slow and total >= _WORTH_FORKING:
            kind |= Kind.INTERPRETED
        elif not is_slow and total <= _FEW_VECTORS:
            kind |= Kind.BRIEF

        def run(index: int) -> ArrayDict:
            shard = Shard(self.part(shards[index]))
            part = compute(shard, index)
            part |= {"contents": np.array(shard.contents, np.uint64), "read": np.array(len(shard.contents))}
            return part | {"seconds": np.array(shard.seconds), "skipped": np.array(shard.skipped, str).reshape(-1, 2)}

        parts = self.runner.phase(name, len(shards), run, (depends_on, self.skip_bad), kind)
        self.skipped = {str(key): str(why) for part in parts for key, why in part["skipped"]}
        self.keys = self.listed.without(self.skipped) if self.skipped else self.listed
        self.seconds, self.contents = (
            np.concatenate([part.pop(fact) for part in parts]) for fact in ("seconds", "contents")
        )
        if not self.keys:
            raise self._unreadable(*next(iter(self.skipped.items())))
        return parts

    def stack(self, results: dict[str, Array], finish: Finisher | None = None) -> Ragged:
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

    def __init__(self, speech: Speech) -> None:
        self._speech = speech
        self.seconds: list[float] = []
        self.contents: list[int] = []
        self.skipped: list[tuple[str, str]] = []

    def apply[Result](self, reducer: Callable[[Clip], Result]) -> Iterator[tuple[str, Result]]:
        for clip in self._speech.clips(range(len(self._speech.listed))):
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

    @property
    def keys(self) -> Texts:
        """Those that have not been skipped."""
        return self._speech.listed.without(key for key, _ in self.skipped)

    def stated_seconds(self) -> Array:
        return self._speech.stated_seconds(self.keys)

    def reduce(self, reducers: Sequence[tuple[Reducer, Finisher | None]]) -> list[Ragged]:
        """Several reductions in one pass."""
        results = dict(self.apply(lambda clip: [reducer(clip) for reducer, _ in reducers]))
        return [
            self._speech.stack({key: each[index] for key, each in results.items()}, finish)
            for index, (_, finish) in enumerate(reducers)
        ]

    def vectors(self) -> Array | None:
        """All at once, if they can be and all are sound. Otherwise `apply` finds what is wrong."""
        if (rows := self._speech.vectors(self.keys)) is None or not rows.size:
            return None
        if not (np.abs(rows).max() < LARGEST_VALUE and rows.any(axis=1).all()):
            return None
        self.seconds, size = [np.nan] * len(rows), _length_mark(rows.shape[1])
        self.contents = [mark_of(row.tobytes() + size) for row in rows.astype("<f4")]
        return rows


class _FileClip(Clip):
    """A cursor over a corpus. It keeps the current recording open, since its segments come together."""

    segment: Segment

    def __init__(self, corpus: Corpus) -> None:
        self._corpus, self.entries = corpus, dict[ArchiveIndex, dict[str, str]]()
        self._readers = {table: table.reader() for table in corpus.archives().values()}
        self._open: tuple[str, Recording | InputError] | None = None

    def close(self) -> None:
        if self._open and isinstance(self._open[1], Recording):
            self._open[1].close()
        self._open = None

    def recording(self) -> Recording:
        name = self.segment.recording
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
        segment, recording = self.segment, self.recording()
        samples = recording.read(*recording.span(segment.start, segment.end), segment.channel)
        self.seconds = len(samples) / recording.rate
        self.content = self.content or _content_of([samples[::_CONTENT_STEP]], len(samples))
        return samples, recording.rate

    def skim(self) -> Array:
        if self._corpus.audio:
            segment, recording = self.segment, self.recording()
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
        if self.key not in self.entries[vad]:
            raise InputError("it is missing from vad.scp; compute the VAD again, or delete vad.scp")
        voiced = self._entry(vad, 1) > 0.5
        if len(voiced) != len(frames):
            raise InputError(f"vad.scp has {len(voiced)} frames and the features {len(frames)}; compute the VAD again")
        return frames[voiced] if voiced.any() else frames

    def vector(self) -> Array:
        assert self._corpus.vectors
        return self._entry(self._corpus.vectors, 1)

    def _entry(self, table: ArchiveIndex, ndim: int) -> Array:
        entry = self.entries[table][self.key]
        values, name = self._readers[table].read(entry), table.name if table.spooled else entry
        values = checked_vector(values, name) if table is self._corpus.vectors else checked(values, ndim, name)
        self.content = self.content or _content_of([values[::_CONTENT_STEP] if ndim == 2 else values], len(values))
        return values


class CorpusSpeech(Speech):
    def __init__(self, corpus: Corpus, runner: Runner, skip_bad: bool = False) -> None:
        super().__init__(corpus.segments.ids, runner, skip_bad)
        self.corpus, self.origin = corpus, str(corpus)
        self.has_audio, self.has_features = bool(corpus.audio), bool(corpus.feats)
        self.has_vectors = bool(corpus.vectors)

    def part(self, rows: slice | Array) -> CorpusSpeech:
        return CorpusSpeech(self.corpus.part(self.listed, rows), self.runner, self.skip_bad)

    def vectors(self, keys: Texts) -> Array | None:
        return table.matrix(table.entries.among(keys)) if (table := self.corpus.vectors) else None

    def stated_seconds(self, keys: Texts | None = None) -> Array:
        segments = self.corpus.segments.among(self.keys if keys is None else keys)
        lengths = segments.ends - segments.starts
        return np.where(np.isnan(lengths), self.corpus.durations.of(segments.ids), lengths)

    def clips(self, indices: Iterable[int]) -> Iterator[Clip]:
        clip, corpus = _FileClip(self.corpus), self.corpus
        try:
            for keys in (self.listed[np.array(batch)] for batch in batches(indices)):
                clip.entries = {table: dict(table.entries.among(keys).items()) for table in corpus.archives().values()}
                for clip.key, clip.segment in corpus.segments.among(keys).items():
                    clip.seconds, clip.content = np.nan, 0
                    yield clip
        finally:
            clip.close()


class ArraySpeech(CorpusSpeech):
    """Utterances in memory: matrices of frames or, given a rate, signals; and vectors."""

    def __init__(
        self, utterances: Sequence[Array], vectors: Sequence[Array], rate: float | None, runner: Runner
    ) -> None:
        super().__init__(Arrays(utterances, vectors, rate).corpus(), runner)
