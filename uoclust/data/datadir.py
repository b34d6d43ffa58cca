"""A Kaldi data directory as a set of tables that are kept in step with one another."""

import os
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from uoclust.core.errors import InputError, refuse
from uoclust.core.text import read_lines
from uoclust.io.tables import (
    DATA_FILES,
    SCORING_FILES,
    SEGMENTS_FORM,
    keyed_by,
    read_table,
    write_lines,
    write_speaker_tables,
    write_table,
)

FORMS = {
    "utt2spk": "UTTERANCE SPEAKER",
    "segments": SEGMENTS_FORM,
    "text": "UTTERANCE [WORD...]",
    "utt2dur": "UTTERANCE SECONDS",
    "utt2num_frames": "UTTERANCE FRAMES",
    "reco2dur": "RECORDING SECONDS",
    "reco2file_and_channel": "RECORDING FILE CHANNEL",
    "spk2gender": "SPEAKER GENDER",
}


@dataclass
class DataDirectory:
    """`tables` always has utt2spk; spk2utt is derived from it on writing."""

    tables: dict[str, dict[str, str]]
    frame_shift: str | None = None
    scoring_files: dict[str, list[str]] = field(default_factory=dict)  # their lines

    @staticmethod
    def table_names(directory: Path) -> list[str]:
        names = sorted(os.listdir(directory)) if directory.is_dir() else []
        return [name for name in names if re.fullmatch(DATA_FILES, name) and not (directory / name).is_dir()]

    @classmethod
    def read(cls, directory: Path, report: Callable[[str], None] = refuse, merge_copies: bool = False) -> DataDirectory:
        """Without an utt2spk, every utterance is its own speaker."""
        names, tables = set(cls.table_names(directory)), {}
        for name in sorted(filter(keyed_by, names - {"spk2utt"})):
            tables[name] = read_table(directory / name, FORMS.get(name, "KEY VALUE..."), report, merge_copies)
        if "spk2utt" in names and "utt2spk" not in names:
            members = read_table(directory / "spk2utt", "SPEAKER UTTERANCE...", report, merge_copies)
            tables["utt2spk"] = {key: speaker for speaker, keys in members.items() for key in keys.split()}
        listing = next((name for name in ("utt2spk", "segments", "wav.scp", "feats.scp") if name in tables), None)
        if not listing:
            raise InputError(f"{directory} is not a data directory: it has no utt2spk, segments, wav.scp or feats.scp")
        shifts = [line for _, line in read_lines(directory / "frame_shift")] if "frame_shift" in names else []
        return cls(
            {"utt2spk": {key: key for key in tables[listing]}} | tables,
            shifts[0] if shifts else None,
            {name: [line for _, line in read_lines(directory / name)] for name in names.intersection(SCORING_FILES)},
        )

    @property
    def utt2spk(self) -> dict[str, str]:
        return self.tables["utt2spk"]

    def recording_of(self, utterance: str) -> str | None:
        if "segments" not in self.tables:
            return utterance
        entry = self.tables["segments"].get(utterance)
        return entry.split(None, 1)[0] if entry else None

    def keys(self, utterances: Collection[str]) -> Mapping[str | None, Collection[str]]:
        """The keys that each kind of table needs for these utterances."""
        return {
            "utterance": utterances,
            "speaker": {self.utt2spk[key] for key in utterances},
            "recording": set(filter(None, map(self.recording_of, utterances))),
        }

    def _stm_files(self, recordings: Collection[str]) -> set[str]:
        """What the stm calls these recordings."""
        files = self.tables.get("reco2file_and_channel", {})
        return {files.get(name, name).split()[0] for name in recordings}

    def subset(self, utterances: Collection[str]) -> DataDirectory:
        keys, tables = self.keys(utterances), {}
        for name, table in self.tables.items():
            tables[name] = {key: table[key] for key in keys[keyed_by(name)] if key in table}
        files = dict(self.scoring_files)
        if "stm" in files:
            gone = self._stm_files(self.tables.get("wav.scp", ())) - self._stm_files(keys["recording"])
            files["stm"] = [line for line in files["stm"] if line.split()[0] not in gone]
        return DataDirectory(tables, self.frame_shift, files)

    def write(self, directory: Path) -> None:
        write_speaker_tables(directory, self.utt2spk)
        for name in self.tables.keys() - {"utt2spk"}:
            write_table(directory / name, self.tables[name])
        for name, lines in self.scoring_files.items():
            write_lines(directory / name, lines)
        if self.frame_shift:
            write_lines(directory / "frame_shift", [self.frame_shift])
