"""Praat TextGrid, Audacity labels and ELAN: a file for each recording."""

from collections.abc import Callable
from pathlib import Path

from uoclust.core.errors import InputError
from uoclust.io.annotations import write_audacity, write_elan, write_textgrid
from uoclust.io.naming import FileNames
from uoclust.io.rttm import Turn
from uoclust.pipelines.formats.target import Sets, Target
from uoclust.pipelines.result import Row


def _write_each(target: Target, sets: Sets, write: Callable[[Path, list[Turn], str | None], None]) -> None:
    if "" not in sets:
        raise InputError(f"--split is for data sets, and {target.format} annotates whole recordings; leave it out")
    members: dict[tuple[str, str | None], list[Row]] = {}
    for row in sets[""]:
        members.setdefault((target.result.whole_of(row.recording), row.path), []).append(row)
    names = FileNames()
    files = {names.new(recording) + target.extension: rows for (recording, _), rows in members.items()}
    with target.files(files, may_be_file=bool(target.dest.suffix)) as paths:
        for name, rows in files.items():
            write(paths[name], [Turn(row.recording, *row.span, row.name) for row in rows], rows[0].path)


def write_textgrids(target: Target, sets: Sets) -> None:
    _write_each(target, sets, lambda path, turns, _: write_textgrid(path, turns))


def write_labels(target: Target, sets: Sets) -> None:
    _write_each(target, sets, lambda path, turns, _: write_audacity(path, turns))


def write_eafs(target: Target, sets: Sets) -> None:
    _write_each(target, sets, write_elan)
