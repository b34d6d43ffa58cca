"""What `features`, `vad` and `embed` share: archives written by shard, and a new data directory that lists them."""

import argparse
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from uoclust.cli import inputs
from uoclust.core.arrays import ArrayDict
from uoclust.core.errors import InputError, some, warn
from uoclust.core.paths import exists
from uoclust.data.audio_tables import for_kaldi, tables_of
from uoclust.data.datadir import DataDirectory
from uoclust.data.speech import CorpusSpeech, Reducer, Shard
from uoclust.io.archives import write_entry
from uoclust.io.destination import DATA_DIRECTORY
from uoclust.io.summary import write_summary
from uoclust.pipelines.job import skipped_summary
from uoclust.runtime.atomic import replacing
from uoclust.runtime.checkpoints import CheckpointRunner, digest

# Given the new directory's tables, and each utterance's rows and seconds, bring related tables into line.
Finisher = Callable[[DataDirectory, dict[str, int], dict[str, float]], None]


@contextmanager
def _removed_on_failure(archives: Path, work: CheckpointRunner) -> Iterator[None]:
    """Unless an earlier result lists them, or checkpoints let the next run use them."""
    is_new = not exists(archives)
    try:
        yield
    except InputError, OSError, KeyboardInterrupt:
        if is_new and not (work.share or exists(work.directory)):
            shutil.rmtree(archives, ignore_errors=True)
        raise


def extract(
    arguments: argparse.Namespace,
    source: str,
    name: str,
    reducer: Reducer,
    settings: object,
    finish: Finisher,
    default_channel: int | None = None,
) -> None:
    """Write OUT as a copy of INPUT's tables plus `name`.scp, whose entries are what `reducer` makes."""
    corpus, out = inputs.open_corpus(arguments, source, default_channel), arguments.out
    if not getattr(corpus, source):
        raise InputError(f"{corpus} has no {'wav.scp or audio' if source == 'audio' else 'feats.scp'}")
    destination = inputs.destination(arguments, DATA_DIRECTORY)
    corpus.vad = None
    work = inputs.execution_of(arguments).runner(out / ".work", corpus.fingerprint)
    # A bad table is reported before the work, except that a step does not read them all twice for a quick job.
    early = None if work.is_job or (work.share and source == "feats") else tables_of(corpus)
    # A folder for each input and setting, never deleted: subsets and copies of OUT may list the earlier ones.
    archives = out.absolute() / "archives" / f"{name}.{digest(work.key, settings, arguments.skip_bad)}"
    speech = CorpusSpeech(corpus, work, arguments.skip_bad)

    def write_shard(shard: Shard, index: int) -> ArrayDict:
        with replacing(archives / f"{index + 1}.ark") as file:
            entries = [(write_entry(file, key, values), len(values)) for key, values in shard.apply(reducer)]
        return {"entries": np.array(entries, np.int64).reshape(-1, 2)}

    if not exists(archives) and not arguments.share:
        work.tidy()  # checkpoints are no use without their archives
    with inputs.doing_share(work):
        with _removed_on_failure(archives, work):
            parts = speech.map_shards(name, write_shard, settings)
        entries = [(index + 1, *entry) for index, part in enumerate(parts) for entry in part["entries"].tolist()]
        by_key = dict(zip(speech.keys, entries, strict=True))
        tables = (early or tables_of(corpus)).subset(by_key)
        tables.tables[f"{name}.scp"] = {
            key: f"{archives}/{ark}.ark:{offset}" for key, (ark, offset, _) in by_key.items()
        }
        rows = {key: entry[2] for key, entry in by_key.items()}
        finish(tables, rows, dict(zip(speech.keys, speech.seconds.tolist(), strict=True)))
        with destination.publishing() as scratch:
            for_kaldi(tables, default_channel).write(scratch)
            counts, skipped = {"utterances": len(rows)}, skipped_summary(speech)
            write_summary(
                scratch, inputs.input_of(arguments).origin(), options=repr(settings), counts=counts, skipped=skipped
            )
        if earlier := [str(folder) for folder in archives.parent.glob(f"{name}.*") if folder != archives]:
            warn(f"kept the earlier archives {some(earlier, 2)}; delete them once no other directory lists them")
        print(f"{len(rows)} utterances: {out / name}.scp")
