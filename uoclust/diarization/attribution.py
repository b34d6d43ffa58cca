"""Who speaks during a span of time, by one recording's turns."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable

from uoclust.io.rttm import Turn


def _milliseconds(seconds: float) -> int:
    """Whole numbers, so that equal overlaps compare as equal."""
    return round(seconds * 1000)


class Attribution:
    """The turns, cut at every boundary into pieces in which the same people speak."""

    def __init__(self, turns: Iterable[Turn], max_gap: float) -> None:
        self._max_gap = max_gap * 1000
        events: dict[int, list[tuple[tuple[str, int], int]]] = {}
        for turn in turns:
            start, end = _milliseconds(turn.start), _milliseconds(turn.end)
            for time, change in ((start, 1), (end, -1)):
                events.setdefault(time, []).append(((turn.speaker, end - start), change))
        self._starts: list[int] = []
        self._ends: list[int] = []
        self._speakers: list[dict[str, int]] = []  # with the length of their turn
        times, active = sorted(events), Counter[tuple[str, int]]()
        for time, following in zip(times, times[1:], strict=False):
            for key, change in events[time]:
                active[key] += change
            if active := +active:
                self._starts.append(time)
                self._ends.append(following)
                self._speakers.append(dict(sorted(active)))

    def speaker(self, start: float, end: float, preferred: str | None = None) -> str | None:
        """Whoever overlaps the span most, or else has the nearest turn within `max_gap`.

        A tie goes to `preferred`, and then to the longer turn, which holds the floor.
        """
        first = _milliseconds(start)
        last = max(_milliseconds(end), first + 1)
        after, before = bisect_right(self._ends, first), bisect_left(self._starts, last)
        scores, lengths = Counter[str](), dict[str, int]()
        for piece in range(after, before) or range(max(after - 1, 0), min(after + 1, len(self._ends))):
            shared = min(last, self._ends[piece]) - max(first, self._starts[piece])  # in a gap, minus the distance
            for name, length in self._speakers[piece].items() if -shared <= self._max_gap else ():
                scores[name] = scores[name] + shared if shared > 0 else max(scores.get(name, shared), shared)
                lengths[name] = max(length, lengths.get(name, 0))
        return max(scores, key=lambda name: (scores[name], name == preferred, lengths[name]), default=None)
