"""wav.scp and segments as Kaldi needs them: each recording is one channel of RIFF, and each segment has an end."""

import os
import re
from collections.abc import Mapping

from uoclust.core.errors import InputError
from uoclust.data.corpus import Corpus
from uoclust.data.datadir import DataDirectory
from uoclust.data.wav_scp import kaldi_entry, parse_pipe, path_entry, pipe, source_of
from uoclust.io.audio import Recording
from uoclust.io.tables import Segment, format_segment, keyed_by, parse_number, parse_segment

Tables = dict[str, dict[str, str]]


def _inherited(tables: Tables, kind: str, parents: Mapping[str, str]) -> Tables:
    """The tables of one kind, in which each key of `parents` has its parent's value."""
    return {
        name: {key: table[parent] for key, parent in parents.items() if parent in table}
        for name, table in tables.items()
        if keyed_by(name) == kind
    }


def _recording_tables(tables: Tables, parents: Mapping[str, tuple[str, int | None]]) -> Tables:
    """`parents` gives each new recording's old one, and its channel there."""
    result = _inherited(tables, "recording", {name: parent for name, (parent, _) in parents.items()})
    sides = result.get("reco2file_and_channel", {})
    for name, (parent, channel) in parents.items():
        if name != parent and name in sides:
            if channel not in (0, 1):  # the table knows only A and B
                del result["reco2file_and_channel"]
                break
            sides[name] = f"{sides[name].split()[0]} {'AB'[channel]}"
    return result


def tables_of(corpus: Corpus) -> DataDirectory:
    """The tables of a corpus that may be a folder of audio, and whose channels may have been picked or split."""
    if corpus.is_folder:
        data = DataDirectory({"utt2spk": {}})
    else:
        data = DataDirectory.read(corpus.directory)
        if corpus.channel == "mix":
            return data

    def parent(name: str, known: Mapping[str, str]) -> str:
        return name if name in known else name.rpartition("-ch")[0]

    # A channel inherits its recording's entries, except those computed from the audio.
    old = {name: table for name, table in data.tables.items() if name == "wav.scp" or not name.endswith(".scp")}
    segments, recordings = corpus.segments, old.get("wav.scp", {})
    tables = _inherited(old, "utterance", {key: parent(key, data.utt2spk) for key in segments})
    tables |= _recording_tables(
        old, {each.recording: (parent(each.recording, recordings), each.channel) for each in segments.values()}
    )
    if segments.keys() <= data.utt2spk.keys():
        tables |= {name: table for name, table in old.items() if keyed_by(name) == "speaker"}
    else:  # the two sides of a call are not one speaker
        tables["utt2spk"] = {key: key for key in segments}
    tables["wav.scp"] = {
        name: path_entry(source.text) if corpus.is_folder else source.text for name, source in corpus.audio.items()
    }
    tables["segments"] = {key: format_segment(segment) for key, segment in segments.items()}
    return DataDirectory(tables, data.frame_shift, data.scoring_files)


def seconds_of(entry: str) -> float:
    with Recording(source_of((parse_pipe(entry) or [entry])[0])) as recording:
        return recording.length / recording.rate


def end_of(data: DataDirectory, key: str, segment: Segment) -> float:
    if segment.end is not None:
        return segment.end
    for name, item, start in (("utt2dur", key, segment.start), ("reco2dur", segment.recording, 0)):
        if text := data.tables.get(name, {}).get(item):
            return start + parse_number(text, f"{name}: {item}")
    return seconds_of(data.tables["wav.scp"][segment.recording])


def for_kaldi(data: DataDirectory, default_channel: int | None = None) -> DataDirectory:
    """Move the segments' channels into wav.scp. A file with none named gives `default_channel` (None: the mix)."""
    audio = data.tables.get("wav.scp", {})
    listed = {key: parse_segment(text, f"segments: {key}") for key, text in data.tables.get("segments", {}).items()}
    segments = listed or {key: Segment(key) for key in audio}
    if not audio or any(segment.recording not in audio for segment in segments.values()):
        return data
    channels: dict[str, set[int | None]] = {}
    for segment in segments.values():
        channels.setdefault(segment.recording, set()).add(segment.channel)
    parents: dict[str, tuple[str, int | None]] = {}
    lines = {}
    for key, (recording, start, end, channel) in segments.items():
        name = recording if channel is None or len(channels[recording]) == 1 else f"{recording}-ch{channel}"
        if parents.setdefault(name, (recording, channel)) != (recording, channel):
            raise InputError(f"a channel and another recording would both have the id {name}; rename that recording")
        lines[key] = Segment(name, start, end)
    tables = {name: table for name, table in data.tables.items() if keyed_by(name) != "recording"}
    tables |= _recording_tables(data.tables, parents)
    tables["wav.scp"] = {}
    for name, (recording, channel) in parents.items():
        takes_default = channel is None and os.path.isfile(audio[recording])
        tables["wav.scp"][name] = kaldi_entry(audio[recording], default_channel if takes_default else channel)
    if all(line == Segment(key) for key, line in lines.items()):
        tables.pop("segments", None)
    else:
        tables["segments"] = {
            key: format_segment(line._replace(end=end_of(data, key, segments[key]))) for key, line in lines.items()
        }
    return DataDirectory(tables, data.frame_shift, data.scoring_files)


def cut_into_turns(data: DataDirectory, turns: Mapping[str, Segment]) -> DataDirectory:
    """The recordings of `data`, with those of a diarization's turns that lie in them."""
    spoken = {turn.recording for turn in turns.values()}
    data = for_kaldi(data.subset([key for key in data.utt2spk if data.recording_of(key) in spoken]))
    audio, segments = dict(data.tables.get("wav.scp", {})), {}
    recordings = data.keys(data.utt2spk)["recording"]
    for key, turn in turns.items():
        # Where segments named several channels of a recording, the turn's id starts with RECORDING-chN.
        suffix = re.match(r"-ch\d+", key.removeprefix(turn.recording))
        if (name := turn.recording + (suffix[0] if suffix else "")) in recordings:
            segments[key] = format_segment(turn._replace(recording=name))
    if "segments" not in data.tables:  # extract-segments refuses the stereo that Kaldi's other programs accept
        for name, entry in audio.items():
            if not (os.path.isfile(entry) or parse_pipe(entry)):
                with Recording(source_of(entry)) as recording:
                    audio[name] = pipe(entry, None) if recording.channels > 1 else entry
    tables = {name: table for name, table in data.tables.items() if keyed_by(name) == "recording"}
    tables |= {"segments": segments, "utt2spk": {key: key for key in segments}} | ({"wav.scp": audio} if audio else {})
    return DataDirectory(tables, None, data.scoring_files)
