"""A stored model as a whole OUT."""

from pathlib import Path

from uoclust import outputs
from uoclust.io.corpus import Corpus
from uoclust.io.tables import read_table
from uoclust.registry.model import Registry


def write_registry(
    directory: Path, registry: Registry, channel: str, corpus: Corpus | None, old: Path | None = None
) -> None:
    """`corpus` is the input just read, and `old` the directory that the model came from."""
    roster, item_of = registry.roster, registry.item_of
    outputs.write_labels(
        directory, roster, registry.labels[item_of], registry.names, registry.confidence[item_of], channel
    )
    if registry.diarized:
        outputs.write_segments(directory, roster)
    files = read_table(old / "reco2file") if old and (old / "reco2file").exists() else {}
    outputs.write_file_map(
        directory, corpus, {key: files[key] for key in files.keys() & roster.recordings} if files else {}
    )
    registry.save(directory)
