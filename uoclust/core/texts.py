"""Ids and tables by the million, as arrays: a Python string in a dictionary takes ten times the memory."""

from collections.abc import Callable, ItemsView, Iterable, Iterator, Mapping, Sequence, ValuesView
from functools import cached_property
from typing import Any, Self, overload

import numpy as np

from uoclust.core.arrays import Array, blocks
from uoclust.core.text import BLOCK, batches


def _encoded(texts: Iterable[str]) -> Array:
    return np.array("\0".join(texts).encode("utf-8", "surrogateescape").split(b"\0"), bytes)


class Texts(Sequence[str]):
    """Strings without NULs, as UTF-8 padded to the longest. They sort as `LC_ALL=C sort` does."""

    def __init__(self, array: Array) -> None:
        self.array = array

    @classmethod
    def of(cls, texts: Iterable[str]) -> Texts:
        if isinstance(texts, Texts):
            return texts
        return cls(np.concatenate([np.zeros(0, "S1"), *map(_encoded, batches(texts))]))

    @classmethod
    def joined(cls, parts: Iterable[Texts]) -> Texts:
        return cls(np.concatenate([np.zeros(0, "S1"), *(part.array for part in parts)]))

    def __len__(self) -> int:
        return len(self.array)

    @overload
    def __getitem__(self, index: int | np.integer) -> str: ...
    @overload
    def __getitem__(self, index: slice | Array) -> Texts: ...
    def __getitem__(self, index: Any) -> Any:
        found = self.array[index]
        return found.decode("utf-8", "surrogateescape") if isinstance(found, bytes) else Texts(found)

    def __iter__(self) -> Iterator[str]:
        for block in blocks(len(self), BLOCK):
            yield from b"\0".join(self.array[block].tolist()).decode("utf-8", "surrogateescape").split("\0")

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Texts):
            return self is other or np.array_equal(self.array, other.array)
        return list(self) == other

    def __repr__(self) -> str:
        return repr(list(self))

    def __contains__(self, text: object) -> bool:
        return isinstance(text, str) and self.position(text) >= 0

    @cached_property
    def order(self) -> Array | None:
        """The positions from first to last, or None if it is sorted already."""
        return None if (self.array[:-1] <= self.array[1:]).all() else np.argsort(self.array, kind="stable")

    def find(self, others: Iterable[str]) -> Array:
        """The first position of each of `others`, or -1."""
        wanted, width = Texts.of(others).array, self.array.dtype
        if not len(self):
            return np.full(len(wanted), -1)
        # Searching for wider texts would copy all of these.
        places = self.array.searchsorted(wanted.astype(width, copy=False), sorter=self.order).clip(max=len(self) - 1)
        places = places if self.order is None else self.order[places]
        return np.where(self.array[places] == wanted, places, -1)

    def is_in(self, others: Iterable[str]) -> Array:
        others = Texts.of(others)
        return np.concatenate([np.zeros(0, bool), *(others.find(self[at]) >= 0 for at in blocks(len(self), 2**16))])

    def without(self, others: Iterable[str]) -> Texts:
        """Those that are not among `others`."""
        return self[:0] if (others := Texts.of(others)) == self else self[~self.is_in(others)]

    def position(self, text: str) -> int:
        return -1 if "\0" in text else int(self.find(Texts(_encoded([text])))[0])

    def repeats(self) -> Array:
        """The positions of those that an earlier one equals."""
        ordered = self.array if self.order is None else self.array[self.order]
        later = 1 + np.flatnonzero(ordered[:-1] == ordered[1:])
        return later if self.order is None else np.sort(self.order[later])


class _Values[Value](ValuesView[Value]):
    _mapping: Keyed[Value]

    def __iter__(self) -> Iterator[Value]:
        return self._mapping.in_order()


class _Items[Value](ItemsView[str, Value]):
    _mapping: Keyed[Value]

    def __iter__(self) -> Iterator[tuple[str, Value]]:
        return zip(self._mapping, self._mapping.in_order(), strict=True)


def _taken(column: Any, at: Array | slice) -> Any:
    """A column that is one value broadcast stays so, and takes no memory."""
    if isinstance(column, np.ndarray) and column.strides == (0,) and len(column) and not isinstance(at, slice):
        return np.broadcast_to(column[0], int(np.count_nonzero(at)) if at.dtype == bool else len(at))
    return column[at]


class Keyed[Value](Mapping[str, Value]):
    """A table that never changes. `value` makes an entry from one element of each column.

    Looking up one key is slow beside a dictionary's way; for many, iterate over `among`.
    """

    def __init__(self, ids: Texts, columns: Sequence[Array | Texts], value: Callable[..., Value]) -> None:
        self.ids, self.columns, self._value = ids, columns, value

    def with_columns(self, ids: Texts, columns: Sequence[Array | Texts]) -> Self:
        other = object.__new__(type(self))
        other.__dict__ = self.__dict__ | {"ids": ids, "columns": columns}
        return other

    def at(self, positions: Array | slice) -> Self:
        ids = self.ids[positions]
        return self.with_columns(ids, [ids if each is self.ids else _taken(each, positions) for each in self.columns])

    def among(self, keys: Iterable[str]) -> Self:
        """Those of the keys that it has, in their order."""
        if (keys := Texts.of(keys)) == self.ids:
            return self
        positions = self.ids.find(keys)
        return self.at(positions[positions >= 0])

    def renamed(self, keys: Iterable[str]) -> Self:
        return self.with_columns(Texts.of(keys), self.columns)

    def in_order(self) -> Iterator[Value]:
        for block in blocks(len(self), BLOCK):
            columns = (each[block] if isinstance(each, Texts) else each[block].tolist() for each in self.columns)
            yield from map(self._value, *columns, strict=True)

    def __len__(self) -> int:
        return len(self.ids)

    def __iter__(self) -> Iterator[str]:
        return iter(self.ids)

    def __contains__(self, key: object) -> bool:
        return key in self.ids

    def __getitem__(self, key: str) -> Value:
        if (row := self.ids.position(key)) < 0:
            raise KeyError(key)
        return self._value(*(each[row] if isinstance(each, Texts) else each[row].item() for each in self.columns))

    def values(self) -> ValuesView[Value]:
        return _Values(self)

    def items(self) -> ItemsView[str, Value]:
        return _Items(self)
