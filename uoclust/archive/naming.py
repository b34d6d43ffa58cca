"""Names for clusters."""

import re
from collections.abc import Collection, Iterable, Mapping

import numpy as np

from uoclust.core.arrays import Array


def fill_names(count: int, given: Mapping[int, str], retired: Collection[str] = (), first: int = 1) -> list[str]:
    """The `given` names by label, and for the others spk0001 and so on, from the number `first`."""
    taken = {*given.values(), *retired}
    fresh = (name for number in range(first, 2**62) if (name := f"spk{number:04d}") not in taken)
    return [given.get(label) or next(fresh) for label in range(count)]


def known_names(labels: Array, keys: list[str], known: Mapping[str, str]) -> list[str]:
    given = (
        {label: known[key] for key, label in zip(keys, labels.tolist(), strict=True) if key in known} if known else {}
    )
    return fill_names(int(labels.max()) + 1, given)


def next_number(names: Iterable[str]) -> int:
    return 1 + max((int(match[1]) for name in names if (match := re.fullmatch(r"spk(\d{1,12})", name))), default=0)


def match_labels(before: Array, after: Array, pinned: Array) -> dict[int, int]:
    """For new labels, the old one whose name each takes: pinned ones first, then by the most items in common."""
    base = int(after.max()) + 1
    pairs, inverse = np.unique(before * base + after, return_inverse=True)
    claims = np.bincount(inverse, 1 + pinned * float(len(before)))
    result: dict[int, int] = {}
    passed_on = set()
    for pair in pairs[np.argsort(-claims, kind="stable")].tolist():
        old, new = divmod(pair, base)
        if new not in result and old not in passed_on:
            result[new] = old
            passed_on.add(old)
    return result
