"""A stored model as a whole OUT."""

from pathlib import Path

from uoclust.archive.model import Registry
from uoclust.core.arrays import by_utterance
from uoclust.data.corpus import Corpus
from uoclust.io.tables import read_table
from uoclust.pipelines import outputs


def files_of(result: Path) -> dict[str, str]:
    return read_table(result / "reco2file") if (result / "reco2file").exists() else {}


def write_registry(
    directory: Path, registry: Registry, channel: str, corpus: Corpus | None, old: Path | None = None
) -> None:
    """`corpus` is the input just read, and `old` the directory that the model came from."""
    roster, item_of = registry.roster, registry.item_of
    labels, confidence = by_utterance(registry.labels, item_of, -1), by_utterance(registry.confidence, item_of, 0)
    outputs.write_labels(directory, roster, labels, registry.names, confidence, channel)
    if registry.diarized:
        outputs.write_segments(directory, roster)
    files = files_of(old) if old else {}
    outputs.write_file_map(
        directory, corpus, {key: files[key] for key in files.keys() & roster.recordings} if files else {}
    )
    registry.save(directory)
