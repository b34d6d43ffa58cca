"""Make a Kaldi data directory with the speakers that were found. Ids gain their speaker; utt2orig leads back."""

import argparse
from pathlib import Path
from typing import Any

from uoclust.archive.origins import stored_ids
from uoclust.cli import inputs
from uoclust.core.errors import InputError, some, warn
from uoclust.core.paths import exists
from uoclust.data.audio_tables import cut_into_turns, for_kaldi, tables_of
from uoclust.data.corpus import DATA_DIRECTORY_TABLES, read_corpus
from uoclust.data.datadir import DataDirectory
from uoclust.data.flags import EXCLUDED
from uoclust.data.operations import relabel, unusable
from uoclust.io.destination import DATA_DIRECTORY
from uoclust.io.summary import read_summary
from uoclust.io.tables import read_segments, read_table, read_utt2spk
from uoclust.pipelines.job import Input


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "input", type=Path, nargs="+", metavar="INPUT", help="the data directory, folder or files that were clustered"
    )
    parser.add_argument("result", type=Path, metavar="RESULT", help="the OUT of cluster, update or diarize")
    parser.add_argument("out", type=Path, metavar="OUT", help="the new data directory")
    inputs.add_job_arguments(parser)


def _origins_of(result: Path) -> list[dict[str, Any]]:
    if not exists(result / "summary.json"):
        return [{"channel": "mix", "path": ""}]
    summary = read_summary(result)
    return summary.get("inputs") or [summary["input"]]


def _as_in_input(table: dict[str, str], ids: dict[str, str]) -> dict[str, str]:
    """`ids` are those of INPUT that `update` stored under others. What it stored earlier as those is not in INPUT."""
    kept = {key: table[key] for key in table.keys() - ids.keys() - set(ids.values())}
    return kept | {name: table[stored] for name, stored in ids.items() if stored in table}


def _excluded(result: Path) -> set[str]:
    flags = read_table(result / "flags", "UTTERANCE FLAG...") if exists(result / "flags") else {}
    return {key for key, text in flags.items() if EXCLUDED in text.split()}


def run(arguments: argparse.Namespace) -> None:
    result, out = arguments.result, arguments.out
    destination = inputs.destination(arguments, DATA_DIRECTORY)
    speakers, origins = read_utt2spk(result / "utt2spk"), _origins_of(result)
    # The same for every input of one result, so that `data combine` joins their speakers.
    identity = origins[-1]["path"] + str(sorted(speakers.items()))
    speakers |= dict.fromkeys(_excluded(result) & speakers.keys(), "")
    given = Input.of(arguments.input).within(origins)
    directory, its = given.path, [origin for origin in origins if origin["path"] == given.place]
    channel, ids = (its or origins)[-1]["channel"], stored_ids(its)  # an input that has moved is taken for the last
    if channel == "mix" and not given.files and any(exists(directory / name) for name in DATA_DIRECTORY_TABLES):
        data = DataDirectory.read(directory)
    else:
        data = tables_of(read_corpus(directory, "audio", channel=channel, files=given.files or None))
    if exists(result / "segments"):  # diarization made its own utterances
        turns = read_segments(result / "segments")
        here = _as_in_input({turn.recording: turn.recording for turn in turns.values()}, ids)
        name_of = {stored: name for name, stored in here.items()}
        turns = {key: t._replace(recording=name_of[t.recording]) for key, t in turns.items() if t.recording in name_of}
        data = cut_into_turns(data, turns)
    else:
        speakers = _as_in_input(speakers, ids)
    common = {key: speaker for key, speaker in speakers.items() if key in data.utt2spk}
    if not common:
        raise InputError(f"{result / 'utt2spk'} has none of the utterances of {directory}; give the INPUT of that run")
    if missing := data.utt2spk.keys() - common.keys():
        warn(f"left out, since {result / 'utt2spk'} lacks them: {some(missing)}")
    if others := speakers.keys() - common.keys():
        warn(f"left out, since {directory} lacks them: {some(others)}")
    if excluded := [key for key, speaker in common.items() if not speaker]:
        warn(f"left out, since a correction excluded them: {some(excluded)}")
        common = {key: speaker for key, speaker in common.items() if speaker}
    new = relabel(for_kaldi(data.subset(common)), common, identity)
    if faults := set(unusable(new).values()):
        warn(f"{directory} has faulty utterances ({some(faults)}); Kaldi needs `uoclust data fix` run on {out}")
    with destination.publishing() as scratch:
        new.write(scratch)
    print(f"{len(set(common.values()))} speakers, {len(common)} utterances: {out}")
