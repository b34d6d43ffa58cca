"""Who spoke when in long recordings, and linking their speakers."""

import os
import time
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from uoclust.archive import linking, marks
from uoclust.archive.model import Batch, Registry
from uoclust.archive.naming import fill_names
from uoclust.core.arrays import Array
from uoclust.core.errors import InputError, some, warn
from uoclust.core.options import DiarizeOptions
from uoclust.data.corpus import Corpus
from uoclust.data.roster import Roster
from uoclust.data.speech import CorpusSpeech
from uoclust.diarization.recordings import diarize_recordings
from uoclust.evidence.embedding.advice import warn_of_doubt
from uoclust.io.destination import RESULT, Destination
from uoclust.io.tables import read_table
from uoclust.pipelines.job import IN_PROCESS, Execution, Input, one_blas_thread, open_corpus, skipped_summary
from uoclust.pipelines.outcome import Outcome
from uoclust.pipelines.outputs import file_map
from uoclust.runtime.runner import Runner

_BOUNDS = ("num_speakers", "min_speakers", "max_speakers")


@dataclass(frozen=True)
class DiarizeResult:
    turns: Roster
    labels: Array  # by turn
    names: list[str]  # by label


def stored_options(options: DiarizeOptions) -> dict[str, Any]:
    """What an update repeats, for the stored model's origins."""
    activity = (
        os.path.abspath(options.activity) if options.activity and os.path.isfile(options.activity) else options.activity
    )
    bounds = {name: getattr(options, name) for name in _BOUNDS}
    return {"bounds": bounds, "diarization": {"activity": activity, "exclusive": options.exclusive}}


def checked_counts(table: Mapping[str, str], name: object, corpus: Corpus) -> dict[str, int]:
    """Keys of other recordings are normal here: Kaldi's scripts never filter this table."""
    recordings = {each.recording for each in corpus.segments.values()}
    if bad := [key for key, text in table.items() if not (text.isdecimal() and int(text))]:
        raise InputError(f"{name}: the count for {some(bad)} must be a whole number from 1")
    if not recordings & table.keys():
        raise InputError(f"{name} has none of the recordings, such as {some(recordings, 2)}; check the ids")
    if missing := recordings - table.keys():
        warn(f"{name} lacks {some(missing)}, whose counts are estimated")
    return {key: int(text) for key, text in table.items()}


def _marks_of(track: Corpus) -> Array:
    (found,) = marks.survey(track, True, Runner(1), set()).values()
    return np.array([found.stamp, found.content], np.uint64)


@one_blas_thread()
def diarize_speech(
    speech: CorpusSpeech,
    origin: dict[str, Any],
    options: DiarizeOptions,
    link: bool,
    counts: Mapping[str, int],
    may_download: bool = True,
) -> Outcome:
    started, corpus, runner = time.perf_counter(), speech.corpus, speech.runner
    found, registry, linked = diarize_recordings(speech, options, counts, None, may_download, _marks_of), None, None
    if len(found.voices):
        stored = origin | stored_options(options) | {"counted": sorted(counts.keys() & found.roster.recordings)}
        batch = Batch(found.roster, found.voices, found.embeddings, stored)
        linked = linking.link(batch, options.seed, runner) if link else None
        result = linked or linking.unlinked(batch, found.confidence)
        names, pinned = fill_names(len(result.fit.table), {}), np.zeros(len(result.labels), bool)
        registry = Registry.first(batch, result, names, pinned, diarized=True)
    recordings, speakers = len(set(found.roster.recordings)), len(registry.names) if registry else 0
    facts = {
        "method": "diarize",
        "options": asdict(options) | {"link": link, "reco2num_spk": dict(counts) or None},
        "seed": options.seed,
        "activity": found.activity,
        "counts": {"recordings": recordings, "utterances": len(found.voices), "speakers": speakers},
        "seconds": {"all": time.perf_counter() - started},
        "skipped": skipped_summary(speech),
    }
    if linked:
        warn_of_doubt(linked)
    if registry:
        return Outcome.of_registry(registry, file_map(corpus), origin, facts, linked)
    return Outcome(found.roster, found.voices, None, [], {}, True, file_map(corpus), origin, facts)


def open_recordings(data: Input, out: Path | None = None, execution: Execution = IN_PROCESS) -> Corpus:
    return open_corpus(data, "vectors" if data.vectors else "audio", out, execution)


def diarize(
    data: Input,
    out: Path,
    options: DiarizeOptions | None = None,
    *,
    link: bool = False,
    reco2num_spk: Path | None = None,
    rttm_channel: str = "1",
    execution: Execution = IN_PROCESS,
) -> DiarizeResult:
    """`uoclust diarize`."""
    options = options or DiarizeOptions()
    options.validate()
    corpus = open_recordings(data, out, execution)
    destination = Destination(out, RESULT, filter(None, [*data.paths(), *options.paths(), reco2num_spk]))
    counts = (
        checked_counts(read_table(reco2num_spk, "RECORDING SPEAKERS"), reco2num_spk, corpus) if reco2num_spk else {}
    )
    runner = execution.runner(out / ".work", lambda: (corpus.fingerprint(), options, options.files(), counts))
    speech, origin = CorpusSpeech(corpus, runner, data.skip_bad), data.origin()
    outcome = diarize_speech(speech, origin, options, link, counts, execution.may_download)
    outcome.facts["options"]["reco2num_spk"] = reco2num_spk
    outcome.publish(destination, rttm_channel)
    runner.tidy()
    return DiarizeResult(outcome.roster, outcome.labels, outcome.names)
