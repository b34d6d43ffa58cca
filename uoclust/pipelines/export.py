"""A result as a table, a data set or annotations."""

import math
import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from uoclust.core.errors import InputError, some, warn
from uoclust.data.flags import EXCLUDED
from uoclust.data.splits import split_speakers
from uoclust.pipelines.formats import FORMATS
from uoclust.pipelines.formats.target import Sets, Target
from uoclust.pipelines.origins import Named
from uoclust.pipelines.result import FLAGS, Result, Row

_SETS = {2: ("train", "test"), 3: ("train", "dev", "test")}
_MOST_REASONS = 10


@dataclass(frozen=True)
class ExportResult:
    format: str
    sets: Sets  # what was written
    left_out: dict[str, str]  # the reason, by id


@dataclass(frozen=True)
class _Filter:
    min_confidence: float | None
    exclude_flags: Collection[str]
    min_duration: float | None
    max_duration: float | None
    needs_speaker: bool  # and times

    def validate(self, result: Result) -> None:
        if self.min_confidence is not None and not 0 <= self.min_confidence <= 1:
            raise InputError(f"--min-confidence must be from 0 to 1, not {self.min_confidence:g}")
        if self.min_confidence is not None and not result.confidence:
            raise InputError(f"{result.directory} has no confidences for --min-confidence; the default method has")
        if unknown := set(self.exclude_flags) - set(FLAGS):
            raise InputError(f"--exclude-flags: there is no flag {some(unknown)}; the flags are {', '.join(FLAGS)}")
        if not 0 <= (self.min_duration or 0) <= (math.inf if self.max_duration is None else self.max_duration):
            raise InputError("the durations must satisfy 0 <= --min-duration <= --max-duration")

    def objection(self, row: Row) -> str | None:
        if self.needs_speaker and not row.has_speaker:
            return "excluded by a correction" if EXCLUDED in row.flags else "no speech"
        if flags := [flag for flag in row.flags if flag in self.exclude_flags]:
            return f"flagged {flags[0]}"
        if self.min_confidence is not None and (row.confidence or 0) < self.min_confidence:
            return f"confidence under {self.min_confidence:g}"
        if row.duration is None:
            is_needed = self.needs_speaker or (self.min_duration, self.max_duration) != (None, None)
            return "times that only the input had; name it with --input" if is_needed else None
        if row.duration < (self.min_duration or 0):
            return f"shorter than {self.min_duration:g} s"
        if self.max_duration is not None and row.duration > self.max_duration:
            return f"longer than {self.max_duration:g} s"
        return None


def _format_of(dest: Path, given: str | None) -> str:
    by_extension = {each.extension.lower(): name for name, each in FORMATS.items() if each.extension}
    if (name := (given or by_extension.get(dest.suffix.lower(), "")).lower()) in FORMATS:
        return name
    cause = f"there is no format '{given}'" if given else f"{dest}: its extension does not say which format to write"
    raise InputError(f"{cause}; give --format, one of {', '.join(FORMATS)}")


def _shares_of(split: Sequence[float]) -> dict[str, float]:
    if len(split) not in _SETS or not all(0 <= share < math.inf for share in split) or not any(split):
        raise InputError("--split takes the shares of train, dev and test, like 80,10,10, or of train and test")
    return {name: share for name, share in zip(_SETS[len(split)], split, strict=True) if share}


def _split(result: Result, rows: list[Row], shares: dict[str, float], seed: int) -> Sets:
    seconds: dict[str, float] = {}
    for row in rows:
        seconds[row.name] = seconds.get(row.name, 0) + (row.duration or 0)
    if len(seconds) < len(shares):
        raise InputError(f"--split needs a speaker for each of {len(shares)} sets, and there are {len(seconds)}")
    if seed < 0:
        raise InputError(f"--seed must be a whole number from 0, not {seed}")
    is_unlinked = result.summary.get("options", {}).get("link") is False
    if is_unlinked and len({row.recording for row in rows}) > 1:
        warn("the recordings' speakers are not linked, so one person may be in two sets; use diarize --link")
    set_of = dict(zip(seconds, split_speakers(list(seconds.values()), list(shares.values()), seed), strict=True))
    return {name: [row for row in rows if set_of[row.name] == index] for index, name in enumerate(shares)}


def _account(left_out: dict[str, str]) -> list[str]:
    """A line for each reason, the commonest first."""
    keys: dict[str, list[str]] = {}
    for key, reason in left_out.items():
        keys.setdefault(reason, []).append(key)
    ranked = sorted(keys.items(), key=lambda item: -len(item[1]))
    if rest := [key for _, own in ranked[_MOST_REASONS:] for key in own]:
        ranked[_MOST_REASONS:] = [("other reasons", rest)]
    return [f"{len(own)} ({some(own, 3)}): {reason}" for reason, own in ranked]


def export(
    result: str | os.PathLike[str],
    dest: str | os.PathLike[str],
    format: str | None = None,
    *,
    min_confidence: float | None = None,
    exclude_flags: Collection[str] = (),
    min_duration: float | None = None,
    max_duration: float | None = None,
    split: Sequence[float] | None = None,
    seed: int = 0,
    input: Sequence[str | os.PathLike[str]] = (),
    skip_bad: bool = False,
) -> ExportResult:
    """`uoclust export`. `split` has the shares of train, dev and test. `input` has the directories of --input."""
    name, shares = _format_of(Path(dest), format), None if split is None else _shares_of(split)
    chosen, read = FORMATS[name], Result(Path(result), Named([Path(each) for each in input]))
    flags = exclude_flags.split(",") if isinstance(exclude_flags, str) else exclude_flags
    wanted = _Filter(min_confidence, flags, min_duration, max_duration, bool(shares) or not chosen.is_table)
    wanted.validate(read)
    left_out = {row.id: objection for row in read.rows if (objection := wanted.objection(row))}
    if not (rows := [row for row in read.rows if row.id not in left_out]):
        causes = f"left out {'; '.join(_account(left_out))}" if left_out else "no speech was found"
        raise InputError(f"nothing of {result} is left to export: {causes}")
    target = Target(read, Path(dest), name, chosen.extension or "", skip_bad, left_out)
    sets = _split(read, rows, shares, seed) if shares else {"": rows}
    chosen.write(target, sets)
    for line in _account(left_out):
        warn(f"left out {line}")
    if chosen.is_table and (pathless := [row for row in rows if not row.path]):
        cause = "their audio is in a pipe or an archive" if pathless[0].source else read.why_no_audio()
        warn(f"no path{' or times' * any(row.start is None for row in pathless)} for {len(pathless)} rows: {cause}")
    return ExportResult(name, target.kept(sets), left_out)
