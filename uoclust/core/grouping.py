"""Sums of rows by label."""

from collections.abc import Callable
from functools import cache

import numpy as np

from uoclust.core.arrays import Array, first_seen_order, stable_order
from uoclust.core.compiled import kernel


def _add_rows(sums: Array, rows: Array, labels: Array) -> None:
    for index in range(len(rows)):
        total, row = sums[labels[index]], rows[index]
        for column in range(len(row)):
            total[column] += row[column]


@cache
def _compiled(dtype: str) -> Callable[..., None]:
    return kernel(_add_rows, dtype)


def add_by_label(sums: Array, rows: Array, labels: Array) -> None:
    """Add each row to the row of the float64 `sums` that its label names."""
    if len(rows) != len(labels) or (len(rows) and not 0 <= labels.min() <= labels.max() < len(sums)):
        raise IndexError("labels do not fit the rows or the sums")
    width = int(np.prod(rows.shape[1:]))
    flat = np.require(rows, requirements=["C", "W"]).reshape(len(rows), width)
    _compiled(flat.dtype.name)(sums.reshape(len(sums), width), flat, np.require(labels, np.int64, ["C", "W"]))


def sum_by_label(rows: Array, labels: Array, count: int | None = None) -> Array:
    sums = np.zeros((labels.max() + 1 if count is None else count, *rows.shape[1:]))
    add_by_label(sums, rows, labels)
    return sums


def members_by_label(labels: Array) -> list[Array]:
    """For each label from 0, its positions in order."""
    return np.split(stable_order(labels), np.cumsum(np.bincount(labels))[:-1])


def rank_by_label(values: Array, labels: Array) -> Array:
    """Each value's place among its label's, from 0 for the least. Ties go by position."""
    order, sizes, ranks = np.lexsort((values, labels)), np.bincount(labels), np.empty(len(labels), np.int64)
    ranks[order] = np.arange(len(labels)) - (np.cumsum(sizes) - sizes)[labels[order]]
    return ranks


def in_first_seen_order(table: Array, labels: Array) -> tuple[Array, Array]:
    """Also drops the rows that no label names."""
    ordered = first_seen_order(labels)
    rows = np.empty(ordered.max() + 1, np.int64)
    rows[ordered] = labels
    return table[rows], ordered
