"""Items that are taken to be different speakers, such as the voices of one recording."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from uoclust.core.arrays import Array, first_seen_order
from uoclust.core.grouping import add_by_label, members_by_label
from uoclust.engine.odds import SpeakerTable, log_odds

FORBIDDEN = 1e6  # nats


class CannotLink(NamedTuple):
    groups: Array  # by item, like the next
    costs: Array  # nats against its having the speaker of another of its group

    def at(self, indices: Array | slice) -> CannotLink:
        return CannotLink(self.groups[indices], self.costs[indices])

    def matrix(self) -> Array:
        apart = (self.groups[:, None] == self.groups) * self.costs.astype(np.float32)
        np.fill_diagonal(apart, 0)
        return apart

    def leavers(
        self,
        model: Any,
        items_at: Callable[[Array], Array],
        table: Array,
        labels: Array,
        is_vouched: Array | None = None,
    ) -> Array:
        """Items that share a speaker with a likelier one of their group, on odds that do not pay the cost.

        A search that moves many items at once, or sees only some, can leave these. A negative label is no speaker.
        """
        pairs = first_seen_order(self.groups.astype(np.int64) * (len(table) + 1) + labels + 1)
        sharing, leaving = np.flatnonzero((np.bincount(pairs)[pairs] > 1) & (labels >= 0)), []
        for members in members_by_label(first_seen_order(pairs[sharing])) if len(sharing) else ():
            items = items_at(own := sharing[members])
            stays = np.zeros(len(own), bool) if is_vouched is None else is_vouched[own]
            best = np.lexsort((log_odds(model, items, table[labels[own]]), stays))[-1]
            stays |= SpeakerTable(model, items[best][None]).against_all(items)[:, 0] > self.costs[own]
            stays[best] = True
            leaving += own[~stays].tolist()
        return np.array(leaving, np.int64)

    def parted(
        self,
        model: Any,
        items_at: Callable[[Array], Array],
        table: Array,
        labels: Array,
        is_vouched: Array | None = None,
    ) -> tuple[Array, Array]:
        """The table and the labels, with each of the `leavers` a speaker of its own."""
        if not len(leaving := self.leavers(model, items_at, table, labels, is_vouched)):
            return table, labels
        grown, moved = np.concatenate([table, items := items_at(leaving)]), labels.copy()
        add_by_label(grown, -items, labels[leaving])
        moved[leaving] = len(table) + np.arange(len(leaving))
        return grown, moved
