"""A clustering as the files of OUT."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from uoclust.core.arrays import Array, stable_order
from uoclust.core.texts import Texts
from uoclust.data.corpus import Corpus
from uoclust.data.flags import Flag, names_of
from uoclust.data.roster import Roster
from uoclust.engine.results import Clustering
from uoclust.io.columns import Column, decimals, write_columns
from uoclust.io.rttm import NO_SPEECH
from uoclust.io.rttm_writing import rttm_columns
from uoclust.io.tables import write_lines, write_table


def write_turns(directory: Path, roster: Roster, names: Texts, labels: Array, channel: str) -> None:
    is_speaker, channels = names.array != NO_SPEECH.encode(), Texts.of([channel])

    def columns(block: slice) -> list[Column]:
        at = block.start + np.flatnonzero(is_speaker[labels[block]])
        return rttm_columns(roster.recordings[at], roster.times[at], names[labels[at]], channels)

    write_columns(directory / "rttm", len(labels), columns)


def _write_spk2utt(path: Path, keys: Array, names: Texts, labels: Array) -> None:
    """`keys` are in order."""
    by_name = np.argsort(np.argsort(names.array, kind="stable"))
    order = stable_order(by_name[labels])
    labels = np.concatenate([[-1], labels[order], [-1]])

    def columns(block: slice) -> list[Column]:
        before, own, after = (labels[block.start + step : block.stop + step] for step in range(3))
        return [
            np.where(before != own, names.array[own], b""),
            b" ",
            keys[order[block]],
            np.where(own != after, b"\n", b""),
        ]

    write_columns(path, len(keys), columns)


def label_writers(
    directory: Path,
    roster: Roster,
    labels: Array,
    names: list[str],
    confidence: Array | None,
    flags: Callable[[], Array],
    channel: str,
) -> list[Callable[[], None]]:
    """A function for each file that has a line for an utterance. The label -1 is for one without speech."""
    ids = Texts.of(names if NO_SPEECH in names else [*names, NO_SPEECH])
    labels = np.where(labels < 0, ids.position(NO_SPEECH), labels).astype(np.int32)
    order = slice(None) if roster.keys.order is None else roster.keys.order
    keys, in_order = roster.keys.array[order], labels[order]
    numbers = Texts.of("0" if name == NO_SPEECH else str(n) for n, name in enumerate(ids, 1))
    spelt = Texts.of(" ".join(names_of(each)) for each in range(2 ** len(Flag)))

    def table(name: str, keys: Array, values: Array, columns: Callable[[Array], list[Column]]) -> Callable[[], None]:
        return partial(
            write_columns, directory / name, len(keys), lambda at: [keys[at], b" ", *columns(values[at]), b"\n"]
        )

    def write_flags() -> None:
        own = flags()[order]
        table("flags", keys[own > 0], own[own > 0], lambda some: [spelt.array[some]])()

    writers: list[Callable[[], None]] = [  # the slowest first, so that threads end together
        partial(write_turns, directory, roster, ids, labels, channel),
        partial(_write_spk2utt, directory / "spk2utt", keys, ids, in_order),
        write_flags,
        table("utt2spk", keys, in_order, lambda some: [ids.array[some]]),
        table("labels", keys, in_order, lambda some: [numbers.array[some]]),
    ]
    if confidence is not None:
        writers.append(
            table("confidence", keys, confidence[order], lambda p: decimals((p * 1e4).round().astype(int), 4))
        )
    return writers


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
