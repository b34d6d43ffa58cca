"""The formats of `export`. A writer takes a target and the sets of rows."""

from collections.abc import Callable
from typing import NamedTuple

from uoclust.pipelines.formats import annotations, clips, manifests, tables
from uoclust.pipelines.formats.target import Sets, Target


class Format(NamedTuple):
    write: Callable[[Target, Sets], None]
    extension: str | None = None  # of a DEST that chooses it
    is_table: bool = False  # it can hold rows without a speaker or times


FORMATS = {
    "csv": Format(tables.write_csv, ".csv", is_table=True),
    "jsonl": Format(tables.write_jsonl, ".jsonl", is_table=True),
    "nemo": Format(manifests.write_nemo, ".json"),
    "lhotse": Format(manifests.write_lhotse),
    "audiofolder": Format(clips.write_audiofolder),
    "folders": Format(clips.write_folders),
    "textgrid": Format(annotations.write_textgrids, ".TextGrid"),
    "audacity": Format(annotations.write_labels, ".txt"),
    "elan": Format(annotations.write_eafs, ".eaf"),
}
