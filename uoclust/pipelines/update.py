"""Adding new speech to a stored model, or asking it who speaks, without the old audio."""

import os
import time
from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from uoclust.archive import growth, marks
from uoclust.archive.arrivals import Arrivals, sort_arrivals
from uoclust.archive.marks import Found
from uoclust.archive.model import Batch, Registry
from uoclust.core.arrays import Array, by_utterance
from uoclust.core.errors import InputError, some, warn
from uoclust.core.options import AutoOptions, DiarizeOptions
from uoclust.data.corpus import Corpus
from uoclust.data.speech import CorpusSpeech
from uoclust.engine.gibbs import NEW
from uoclust.engine.results import Clustering
from uoclust.evidence.embedding.advice import warn_of_doubt
from uoclust.io.destination import IDENTIFICATION, RESULT, Destination
from uoclust.io.summary import write_summary
from uoclust.io.tables import write_lines
from uoclust.methods import auto
from uoclust.pipelines import outputs
from uoclust.pipelines.archive_outputs import files_of, write_registry
from uoclust.pipelines.job import IN_PROCESS, Execution, Input, no_speech, one_blas_thread, open_corpus, skipped_summary


@dataclass(frozen=True)
class UpdateResult:
    keys: list[str]  # the utterances in OUT
    labels: Array  # -1 for an utterance without speech
    names: list[str]  # by label; after `identify` the last is "new"
    counts: dict[str, int]  # as in summary.json


def _as_stored(data: Input, registry: Registry, adding: bool) -> tuple[Input, dict[str, Any]]:
    """The input with the options that made the stored items, and those of diarization."""
    here = [origin for origin in registry.origins if origin["path"] == os.path.abspath(data.path)]
    last = (here or registry.origins)[-1]
    channel = last.get("channel", "mix")
    if here and adding and data.channel not in (None, channel):
        raise InputError(f"{data.path} is stored with --channel {channel}; leave the option out")
    data = replace(data, channel=data.channel or channel, source=data.source or last.get("source"))
    return data, last.get("bounds", {}) | last.get("diarization", {})


class _Job:
    """A stored model, and an input that is read as the model's own were."""

    def __init__(
        self, old: Path, data: Input, out: Path, given: dict[str, Any], execution: Execution, adding: bool
    ) -> None:
        self._started, self._old = time.perf_counter(), old
        self.registry = registry = Registry.load(old)
        data, chosen = _as_stored(data, registry, adding)
        chosen |= {name: value for name, value in given.items() if value is not None}
        if "activity" in chosen and not registry.diarized:
            raise InputError(f"--activity is for a result of diarize, which {old} is not; leave the option out")
        self._options = options = (DiarizeOptions if registry.diarized else AutoOptions)(**chosen)
        options.validate()
        self.origin, self._skip_bad, self._may_download = data.origin(), data.skip_bad, execution.may_download
        self._facts: dict[str, object] = {}
        layout = RESULT if adding else IDENTIFICATION
        self.destination = Destination(out, layout, [old, *data.paths(), *options.paths()])
        source = registry.encoding.source or ("vectors" if data.vectors else "audio")
        self.corpus = open_corpus(data, source, out, execution)
        stored = registry.table, registry.labels, registry.pinned, registry.roster.marks, registry.forgotten
        identity = self.corpus.fingerprint(), options, options.files(), adding, stored
        self.runner = execution.runner(out / ".work", lambda: identity)

    def read(self, new: Mapping[str, Found]) -> tuple[CorpusSpeech, Batch]:
        """`new` has the marks of what is to be stored."""
        speech = CorpusSpeech(self.corpus, self.runner, self._skip_bad)
        options, encoding = self._options, self.registry.encoding
        if isinstance(options, DiarizeOptions):
            from uoclust.diarization.recordings import diarize_recordings
            from uoclust.pipelines.diarize import batch_of, stored_options

            found = diarize_recordings(speech, options, None, encoding, self._may_download)
            batch, self._facts["activity"] = batch_of(found, self.origin | stored_options(options)), found.activity
            return speech, replace(batch, roster=marks.with_recordings_marks(batch.roster, new)) if new else batch
        embeddings, item_of = auto.items_of(auto.summarise(speech, options, encoding), options, self.runner)
        roster = marks.marked(speech, {key: own.stamp for key, own in new.items()})
        return speech, Batch(roster, item_of, embeddings, self.origin)

    def write_summary(
        self, directory: Path, method: str, inputs: list[dict[str, Any]], counts: dict[str, int], speech: CorpusSpeech
    ) -> None:
        write_summary(
            directory,
            self.origin,
            method=method,
            previous=self._old.absolute(),
            inputs=inputs,
            options=asdict(self._options),
            seed=self._options.seed,
            counts=counts,
            seconds={"all": time.perf_counter() - self._started},
            skipped=skipped_summary(speech),
            **self._facts,
        )


def _keep_new(corpus: Corpus, registry: Registry, arrivals: Arrivals) -> None:
    corpus.rename(arrivals.ids, registry.diarized)
    corpus.skipped |= arrivals.left_out
    corpus.segments = {
        key: segment
        for key, segment in corpus.segments.items()
        if (segment.recording if registry.diarized else key) in arrivals.new
    }
    used = {segment.recording for segment in corpus.segments.values()}
    corpus.audio = {name: source for name, source in corpus.audio.items() if name in used}
    if not corpus.segments:
        raise InputError(f"everything in {corpus.directory} is stored or forgotten already; there is nothing to add")


def _write_growth(directory: Path, before: Registry, after: Registry, result: Clustering) -> dict[str, int]:
    outputs.write_inference(directory, result)
    write_lines(directory / "changes", lines := growth.changes(before, after))
    kinds = Counter(line.partition(" ")[0] for line in lines)
    return {
        "utterances": len(after.item_of),
        "speakers": len(after.names),
        "added": len(after.item_of) - len(before.item_of),
        "new_speakers": kinds["new"],
        "merged_speakers": kinds["merged"],
        "moved": kinds["moved"],
    }


@one_blas_thread()
def update(
    old: Path,
    data: Input,
    out: Path,
    *,
    onnx: Path | str | None = None,
    activity: Path | str | None = None,
    seed: int = AutoOptions.seed,
    rttm_channel: str = "1",
    execution: Execution = IN_PROCESS,
) -> UpdateResult:
    """`uoclust update`. `old` is left as it is, and `out` covers both its speech and the new."""
    job = _Job(old, data, out, {"onnx": onnx, "activity": activity, "seed": seed}, execution, adding=True)
    arrivals = sort_arrivals(job.corpus, job.registry, files_of(old), job.runner)
    if arrivals.differing:
        warn(f"{some(arrivals.differing, 3)}: not as stored, but taken for the same; new speech needs new ids")
    _keep_new(job.corpus, job.registry, arrivals)
    before = replace(job.registry, roster=replace(job.registry.roster, marks=arrivals.marks))
    job.origin["ids"] = arrivals.ids
    speech, batch = job.read(arrivals.new)
    # The bounds are on each recording's speakers, not on the archive's.
    after, result = growth.extend(before, batch, AutoOptions(seed=seed), job.runner)
    with job.destination.publishing() as scratch:
        write_registry(scratch, after, rttm_channel, job.corpus, old)
        counts = _write_growth(scratch, before, after, result) | no_speech(batch.roster.keys, batch.item_of)
        counts["already_stored"] = arrivals.stored
        if arrivals.forgotten:
            counts["forgotten"] = arrivals.forgotten
        job.write_summary(scratch, "update", after.origins, counts, speech)
    added = set(batch.roster.units(after.diarized)[0])
    if renamed := [f"{name} as {other}" for name, other in arrivals.ids.items() if other in added]:
        warn(f"stored new speech whose id was taken: {some(renamed, 3)}; summary.json has all")
    warn_of_doubt(result)
    job.runner.tidy()
    return UpdateResult(after.roster.keys, by_utterance(after.labels, after.item_of, -1), after.names, counts)


@one_blas_thread()
def identify(
    old: Path,
    data: Input,
    out: Path,
    *,
    onnx: Path | str | None = None,
    activity: Path | str | None = None,
    seed: int = AutoOptions.seed,
    rttm_channel: str = "1",
    execution: Execution = IN_PROCESS,
) -> UpdateResult:
    """`uoclust update --identify`. Nothing is added: each utterance gets a stored speaker, or "new"."""
    job = _Job(old, data, out, {"onnx": onnx, "activity": activity, "seed": seed}, execution, adding=False)
    registry, (speech, batch) = job.registry, job.read({})
    if "new" in registry.names:
        raise InputError("a stored speaker is called 'new', like the answer for a stranger; rename it first")
    labels, confidence = growth.identify(registry, batch)
    names, stranger = [*registry.names, "new"], len(registry.names)
    answers = by_utterance(np.where(labels == NEW, stranger, labels), batch.item_of, -1)
    new = int((answers == stranger).sum())
    with job.destination.publishing() as scratch:
        confidence = by_utterance(confidence, batch.item_of, 0)
        outputs.write_labels(scratch, batch.roster, answers, names, confidence, rttm_channel)
        if registry.diarized:
            outputs.write_segments(scratch, batch.roster)
        outputs.write_file_map(scratch, job.corpus, {})
        counts = {"utterances": len(answers), "known": int((answers >= 0).sum()) - new, "new": new}
        counts |= no_speech(batch.roster.keys, batch.item_of) | {"already_stored": 0}
        job.write_summary(scratch, "identify", [job.origin], counts, speech)
    job.runner.tidy()
    return UpdateResult(batch.roster.keys, answers, names, counts)
