"""A clustering as the files of OUT."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from uoclust.core.arrays import Array
from uoclust.data.corpus import Corpus
from uoclust.data.roster import Roster
from uoclust.engine.results import Clustering
from uoclust.io.rttm import NO_SPEECH, rttm_lines
from uoclust.io.tables import byte_order, write_lines, write_table


def write_turns(directory: Path, roster: Roster, speakers: list[str], channel: str) -> None:
    if NO_SPEECH in speakers:
        roster = roster.where(np.array([speaker != NO_SPEECH for speaker in speakers]))
        speakers = [speaker for speaker in speakers if speaker != NO_SPEECH]
    write_lines(directory / "rttm", rttm_lines(roster.recordings, roster.times.tolist(), speakers, channel))


def write_labels(
    directory: Path, roster: Roster, labels: Array, names: list[str], confidence: Array | None, channel: str
) -> None:
    """The label -1 is for an utterance without speech."""
    names = names if NO_SPEECH in names else [*names, NO_SPEECH]
    labels = np.where(labels < 0, names.index(NO_SPEECH), labels)
    write_turns(directory, roster, [names[label] for label in labels.tolist()], channel)
    order = np.array(sorted(range(len(labels)), key=list(map(byte_order, roster.keys)).__getitem__), np.int64)
    keys, labels = np.array(roster.keys, object)[order], labels[order]
    columns: dict[str, tuple[Sequence[object], Array]] = {
        "utt2spk": (names, labels),
        "labels": ([0 if name == NO_SPEECH else n for n, name in enumerate(names, 1)], labels),
    }
    if confidence is not None:
        columns["confidence"] = (
            [f"{n / 10_000:.4f}" for n in range(10_001)],
            (confidence[order] * 10_000).round().astype(int),
        )
    for name, (values, indices) in columns.items():
        write_lines(directory / name, keys + np.array([f" {value}" for value in values], object)[indices])
    members = np.split(keys[np.argsort(labels, kind="stable")], np.cumsum(np.bincount(labels, minlength=len(names))))[
        :-1
    ]
    write_table(
        directory / "spk2utt", {name: " ".join(own) for name, own in zip(names, members, strict=True) if len(own)}
    )


def write_segments(directory: Path, roster: Roster) -> None:
    rows = zip(roster.keys, roster.recordings, roster.times.tolist(), strict=True)
    write_table(directory / "segments", {key: f"{name} {start:.3f} {end:.3f}" for key, name, (start, end) in rows})


def as_listed(path: str) -> str:
    """A path as reco2file has it."""
    return path.replace("\n", "\\n").replace("\r", "\\r").rstrip()


def file_map(corpus: Corpus) -> dict[str, str]:
    """reco2file, which leads from the ids made for audio files back to them."""
    return {key: as_listed(source.text) for key, source in corpus.audio.items()} if corpus.is_folder else {}


def write_inference(directory: Path, result: Clustering) -> None:
    if result.runs:
        rows = (
            f"{chain}\t{sweep}\t{objective:.3f}\t{clusters:.0f}"
            for chain, run in enumerate(result.runs, 1)
            for sweep, (objective, clusters, _) in enumerate(run.trace.tolist(), 1)
        )
        write_lines(directory / "trace.tsv", ["chain\tsweep\tlog_joint\tclusters", *rows])
    if result.count_posterior:
        write_lines(directory / "count_posterior", (f"{n} {p:.4f}" for n, p in result.count_posterior.items()))
