"""RTTM: who spoke when."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from uoclust.io.tables import write_lines


class Turn(NamedTuple):
    recording: str
    start: float
    end: float
    speaker: str
    channel: str = "1"


def write_rttm(path: Path, turns: Iterable[Turn]) -> None:
    """Times are rounded before the duration is taken, so turns that touch still do."""

    def line(turn: Turn) -> str:
        start = round(turn.start, 3)
        duration = max(round(turn.end, 3) - start, 0.001)
        return f"SPEAKER {turn.recording} {turn.channel} {start:.3f} {duration:.3f} <NA> <NA> {turn.speaker} <NA> <NA>"

    write_lines(path, map(line, sorted(turns)))
