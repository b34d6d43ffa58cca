"""The tables that have a line for each utterance, read into arrays."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from uoclust.core.arrays import Array, first_seen_order
from uoclust.core.errors import InputError
from uoclust.core.grouping import members_by_label
from uoclust.core.text import batches
from uoclust.core.texts import Keyed, Texts
from uoclust.io.tables import SEGMENTS_FORM, Segment, duplicates_in, entries_of, parse_number, parse_segment

Columns = Sequence[Array | Texts]
Parser = Callable[[Sequence[str], Sequence[str]], Columns]  # of some keys, and the rests of their lines


def gathered(parts: Iterable[Columns]) -> list:
    """Each column of the parts, end to end."""
    columns = zip(*parts, strict=True)
    return [Texts.joined(each) if isinstance(each[0], Texts) else np.concatenate(each) for each in columns]


def read_columns(path: Path, form: str, parse: Parser = lambda *_: ()) -> tuple[Texts, Columns]:
    """The keys, and what `parse` makes of the rest. It is as strict as `read_table`."""

    def parts() -> Iterator[Columns]:
        yield Texts.of(()), np.zeros(0, np.int32), *parse((), ())
        for batch in batches(entries_of(path, form)):
            numbers, keys, values = zip(*batch, strict=True)
            yield Texts.of(keys), np.array(numbers, np.int32), *parse(keys, values)

    keys, numbers, *columns = gathered(parts())
    if len(repeats := keys.repeats()):
        raise InputError(duplicates_in(path, dict(zip(keys[repeats], numbers[repeats].tolist(), strict=True))))
    return keys, columns


def _segment(recording: str, start: float, end: float, channel: float) -> Segment:
    return Segment(recording, start, None if math.isnan(end) else end, None if math.isnan(channel) else int(channel))


def _columns_of(segments: Sequence[Segment]) -> Columns:
    return Texts.of(each.recording for each in segments), *np.array([each[1:] for each in segments], float).reshape(
        -1, 3
    ).T


class Segments(Keyed[Segment]):
    """In the arrays, NaN stands for None."""

    @classmethod
    def of(cls, segments: Mapping[str, Segment]) -> Segments:
        return cls(Texts.of(segments), _columns_of(list(segments.values())), _segment)

    @classmethod
    def whole(cls, keys: Iterable[str]) -> Segments:
        """Each is all of a recording of its own name."""
        ids = Texts.of(keys)
        return cls(ids, [ids, *(np.broadcast_to(value, len(ids)) for value in (0.0, np.nan, np.nan))], _segment)

    @classmethod
    def read(cls, path: Path) -> Segments:
        def parse(keys: Sequence[str], values: Sequence[str]) -> Columns:
            return _columns_of([parse_segment(text, f"{path}: {key}") for key, text in zip(keys, values, strict=True)])

        return cls(*read_columns(path, SEGMENTS_FORM, parse), _segment)

    @property
    def recordings(self) -> Texts:
        return Texts.of(self.columns[0])

    @property
    def starts(self) -> Array:
        return np.asarray(self.columns[1])

    @property
    def ends(self) -> Array:
        return np.asarray(self.columns[2])

    def on_channel(self, channel: int) -> Segments:
        """For those that name none."""
        named = np.asarray(self.columns[3])
        return self.with_columns(self.ids, [*self.columns[:3], np.where(np.isnan(named), channel, named)])

    def by_track(self) -> dict[tuple[str, int | None], Array]:
        """The positions of those in each recording and channel, in order."""
        if not self:
            return {}
        recordings, channels = (
            np.unique(each, return_inverse=True)[1] for each in (self.recordings.array, self.columns[3])
        )
        members = members_by_label(first_seen_order(recordings * (channels.max() + 1) + channels))
        firsts = self.at(np.array([own[0] for own in members])).values()
        return {(first.recording, first.channel): own for first, own in zip(firsts, members, strict=True)}

    def in_recording_order(self) -> Segments:
        if self.recordings is self.ids:
            return self if self.ids.order is None else self.at(self.ids.order)
        return self.at(np.lexsort((self.ids.array, self.starts, self.recordings.array)))


class Durations(Keyed[float]):
    @classmethod
    def none(cls) -> Durations:
        return cls(Texts.of(()), [np.zeros(0)], float)

    @classmethod
    def read(cls, path: Path) -> Durations:
        def parse(keys: Sequence[str], values: Sequence[str]) -> Columns:
            return [np.array([parse_number(text, f"{path}: {key}") for key, text in zip(keys, values, strict=True)])]

        return cls(*read_columns(path, "UTTERANCE SECONDS", parse), float)

    def of(self, keys: Texts) -> Array:
        """NaN where it has none."""
        if not self:
            return np.broadcast_to(np.nan, len(keys))
        return np.append(np.asarray(self.columns[0]), np.nan)[self.ids.find(keys)]
