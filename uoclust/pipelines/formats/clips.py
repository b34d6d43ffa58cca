"""Formats that hold the audio itself: a Hugging Face audiofolder, and a folder for each speaker."""

import os
import re
import shutil
import wave
from collections.abc import Mapping
from contextlib import AbstractContextManager
from pathlib import Path

import numpy as np

from uoclust.core.arrays import Array
from uoclust.core.errors import InputError
from uoclust.io.audio import FULL_SCALE
from uoclust.io.json_text import write_json_lines
from uoclust.io.naming import FileNames, one_line
from uoclust.io.placing import publishing_tree
from uoclust.pipelines.formats.target import Sets, Target
from uoclust.pipelines.result import Row

_EXTENSION = re.compile(r"\.\w{1,8}\Z")


def _write_wav(path: Path, samples: Array, rate: float) -> None:
    with path.open("wb") as raw, wave.open(raw, "wb") as file:
        file.setparams((1, 2, round(rate), len(samples), "NONE", ""))
        file.writeframes(samples.round().clip(-FULL_SCALE, FULL_SCALE - 1).astype(np.int16).tobytes())


def _publishing(target: Target, folders: Mapping[str, list[Row]]) -> AbstractContextManager[dict[str, Path]]:
    target.check_folder()
    places = {os.path.dirname(row.path) for row in target.result.rows if row.path}
    if inside := [place for place in places if Path(place).resolve().is_relative_to(target.dest.resolve())]:
        raise InputError(f"{min(inside)} holds the result's audio, which is never modified; choose another DEST")
    return publishing_tree(target.dest, target.kind, folders, [target.result.directory])


def _cut(target: Target, scratch_of: Mapping[str, Path], copy_whole: bool) -> dict[str, str]:
    """Write each row's audio to its folder, and return the files' names. Each recording is opened once."""
    rows = {row.id: row for row in target.result.rows if row.id in scratch_of}
    names, written = {folder: FileNames() for folder in set(scratch_of.values())}, {}
    for clip in target.result.clips(rows.values()):
        row, folder = rows[clip.key], scratch_of[clip.key]
        try:
            samples, rate = clip.audio()  # also for a copy, so that nothing but audio is ever copied
        except InputError as error:
            target.fail([row], str(error))
            continue
        stem = names[folder].new(row.id)
        if copy_whole and row.is_whole and row.channel is None and row.path and (own := _EXTENSION.search(row.path)):
            written[row.id] = stem + own[0]
            shutil.copyfile(row.path, folder / written[row.id])
        else:
            written[row.id] = stem + ".wav"
            _write_wav(folder / written[row.id], samples, rate)
    return written


def write_folders(target: Target, sets: Sets) -> None:
    sets, names, folders = target.with_audio(sets), FileNames(), dict[str, list[Row]]()
    folder_of = {name: names.new(name) for name in sorted({row.name for rows in sets.values() for row in rows})}
    for part, rows in sets.items():
        for row in rows:
            folders.setdefault(os.path.join(part, folder_of[row.name]), []).append(row)
    with _publishing(target, folders) as scratch:
        _cut(target, {row.id: scratch[name] for name, rows in folders.items() for row in rows}, copy_whole=True)
        target.kept(sets)  # an empty set must fail before it is published


def _metadata(row: Row, file_name: str) -> dict[str, object]:
    """Flags are one string, since the library infers each set's types, and cannot from lists that are all empty."""
    facts = {"file_name": file_name, "id": one_line(row.id), "speaker": one_line(row.name), "duration": row.duration}
    return facts | ({} if row.confidence is None else {"confidence": row.confidence}) | {"flags": " ".join(row.flags)}


def write_audiofolder(target: Target, sets: Sets) -> None:
    # Outside a folder named for a set, the library would take ids like "dev-1" for the names of sets.
    sets = {name or "train": rows for name, rows in target.with_audio(sets).items()}
    with _publishing(target, sets) as scratch:
        files = _cut(target, {row.id: scratch[name] for name, rows in sets.items() for row in rows}, copy_whole=False)
        for name, rows in target.kept(sets).items():
            entries = (_metadata(row, files[row.id]) for row in rows)
            write_json_lines(scratch[name] / "metadata.jsonl", entries)
