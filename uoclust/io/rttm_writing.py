"""Writing RTTM. It is apart from reading because `uoclust score` starts without NumPy."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from uoclust.core.arrays import Array
from uoclust.core.texts import Texts
from uoclust.io.columns import Column, decimals, side_by_side
from uoclust.io.rttm import Turn


def rttm_columns(recordings: Texts, times: Array, speakers: Texts, channels: Texts) -> list[Column]:
    """Times become whole milliseconds before the duration is taken, so turns that touch still do.

    One channel may stand for all.
    """
    firsts, lasts = (times.reshape(-1, 2).T * 1000 + 0.5).astype(np.int64)
    starts, lengths = decimals(firsts, 3), decimals(np.maximum(lasts - firsts, 1), 3)
    before: list[Column] = [b"SPEAKER ", recordings.array, b" ", channels.array, b" "]
    return [*before, *starts, b" ", *lengths, b" <NA> <NA> ", speakers.array, b" <NA> <NA>\n"]


def write_rttm(path: Path, turns: Iterable[Turn]) -> None:
    ordered = sorted(turns)
    names = ("recording", "speaker", "channel")
    recordings, speakers, channels = (Texts.of(getattr(turn, name) for turn in ordered) for name in names)
    path.write_bytes(side_by_side(rttm_columns(recordings, np.array([t[1:3] for t in ordered]), speakers, channels)))
