"""A Kaldi data directory as a set of tables that are kept in step with one another."""

import os
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from uoclust.errors import InputError, refuse
from uoclust.io.tables import (
    DATA_FILES,
    SEGMENTS_FORM,
    format_segment,
    keyed_by,
    read_lines,
    read_table,
    write_lines,
    write_speaker_tables,
    write_table,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from uoclust.io.corpus import Corpus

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


def wav_scp_path(path: str) -> str:
    """A file's path as a wav.scp value, unless Kaldi would take it for a command, an offset or two lines."""
    if re.search(r"[\n\r]|[|\s\]]$|:\d+$", path):
        raise InputError(f"{path!r}: this name cannot stand in a wav.scp; rename the file")
    return path


@dataclass
class DataDirectory:
    """`tables` always has utt2spk; spk2utt is derived from it on writing."""

    tables: dict[str, dict[str, str]]
    frame_shift: str | None = None

    @staticmethod
    def table_names(directory: Path) -> list[str]:
        names = sorted(os.listdir(directory)) if directory.is_dir() else []
        return [name for name in names if re.fullmatch(DATA_FILES, name) and not (directory / name).is_dir()]

    @classmethod
    def read(
        cls, directory: Path, report: Callable[[str], None] = refuse, merge_copies: bool = False
    ) -> "DataDirectory":
        names, tables = set(cls.table_names(directory)), {}
        for name in sorted(names - {"frame_shift", "spk2utt"}):
            tables[name] = read_table(directory / name, FORMS.get(name, "KEY VALUE..."), report, merge_copies)
        if "spk2utt" in names and "utt2spk" not in names:
            members = read_table(directory / "spk2utt", "SPEAKER UTTERANCE...", report, merge_copies)
            tables["utt2spk"] = {key: speaker for speaker, keys in members.items() for key in keys.split()}
        shifts = [line for _, line in read_lines(directory / "frame_shift")] if "frame_shift" in names else []
        return cls.of_tables(tables, shifts[0] if shifts else None, directory)

    @classmethod
    def of_tables(cls, tables: dict[str, dict[str, str]], frame_shift: str | None, origin: Path) -> "DataDirectory":
        """Without an utt2spk, every utterance is its own speaker."""
        listing = next((name for name in ("utt2spk", "segments", "wav.scp", "feats.scp") if name in tables), None)
        if not listing:
            raise InputError(f"{origin} is not a data directory: it has no utt2spk, segments, wav.scp or feats.scp")
        return cls({"utt2spk": {key: key for key in tables[listing]}} | tables, frame_shift)

    @classmethod
    def of_corpus(cls, corpus: "Corpus") -> "DataDirectory":
        """The tables of a corpus that may be a folder of audio, and whose channels may have been picked or split."""
        result = cls({"utt2spk": {}}) if corpus.is_folder else cls.read(corpus.directory)
        if corpus.is_folder or corpus.channel != "mix":
            # Each channel of a split utterance inherits its entries, except those computed from the audio.
            sources = {key: key if key in result.utt2spk else key.rpartition("-ch")[0] for key in corpus.segments}
            result.tables = {
                name: {key: table[old] for key, old in sources.items() if old in table}
                for name, table in result.tables.items()
                if keyed_by(name) == "utterance" and not name.endswith(".scp")
            }
            result.tables["utt2spk"] = {key: key for key in corpus.segments}
            result.tables["wav.scp"] = {
                key: wav_scp_path(source.text) if corpus.is_folder else source.text
                for key, source in corpus.audio.items()
            }
            if corpus.channel != "mix":
                result.tables["segments"] = {key: format_segment(value) for key, value in corpus.segments.items()}
        return result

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

    def resegmented(self, segments: dict[str, str]) -> "DataDirectory":
        """The same recordings, cut into other utterances."""
        tables = {name: table for name, table in self.tables.items() if keyed_by(name) == "recording"}
        return DataDirectory(tables | {"segments": segments, "utt2spk": {key: key for key in segments}})

    def subset(self, utterances: Collection[str]) -> "DataDirectory":
        keys, tables = self.keys(utterances), {}
        for name, table in self.tables.items():
            tables[name] = {key: table[key] for key in keys[keyed_by(name)] if key in table}
        return DataDirectory(tables, self.frame_shift)

    def write(self, directory: Path) -> None:
        write_speaker_tables(directory, self.utt2spk)
        for name in self.tables.keys() - {"utt2spk"}:
            write_table(directory / name, self.tables[name])
        if self.frame_shift:
            write_lines(directory / "frame_shift", [self.frame_shift])
