"""Clustering utterances by speaker."""

import time
from collections.abc import Hashable, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from uoclust.archive import marks
from uoclust.archive.model import Batch, Registry
from uoclust.archive.naming import known_names
from uoclust.core.errors import InputError, some, warn
from uoclust.core.options import AutoOptions, Options
from uoclust.data.corpus import Corpus
from uoclust.data.speech import CorpusSpeech, Speech
from uoclust.encoders.encoding import Encoding
from uoclust.engine.results import Clustering
from uoclust.evidence.embedding.advice import warn_of_doubt
from uoclust.io.destination import RESULT, Destination
from uoclust.io.rttm import NO_SPEECH
from uoclust.io.summary import write_summary
from uoclust.io.tables import read_utt2spk
from uoclust.methods import METHODS, method_name
from uoclust.pipelines import outputs
from uoclust.pipelines.archive_outputs import write_registry
from uoclust.pipelines.job import IN_PROCESS, Execution, Input, no_speech, one_blas_thread, open_corpus, skipped_summary
from uoclust.runtime.runner import Runner

LONG_SECONDS = 60


@dataclass(frozen=True)
class ClusterResult:
    keys: list[str]  # the utterances that were read
    names: list[str]  # by label
    clustering: Clustering


@one_blas_thread()
def cluster_speech(
    speech: Speech, options: Options, runner: Runner, known: Mapping[str, Hashable]
) -> tuple[Clustering, float]:
    """The labels of `speech.keys`, and the seconds that inference took after reading."""
    method = METHODS[method_name(options)]
    summary = method.summarise(speech, options)
    started = time.perf_counter()
    return method.cluster(summary, speech.keys, options, runner, known), time.perf_counter() - started


def _read_known(path: Path | None, corpus: Corpus) -> dict[str, str]:
    known = read_utt2spk(path) if path else {}
    if strangers := known.keys() - corpus.segments.keys() - corpus.skipped.keys():
        raise InputError(f"{path} names {some(strangers)}, which {corpus.directory} lacks; check the ids")
    return {key: name for key, name in known.items() if name != NO_SPEECH}  # as an earlier utt2spk may say


def _remedy(encoding: Encoding, options: Options) -> str:
    remedies = ["--onnx campplus"] * encoding.is_shipped + ["audio in place of features"] * (encoding.source == "feats")
    remedies += ["--num-speakers"] * (not options.num_speakers) + ["some speakers in --known"]
    return f"longer utterances would help, or {', or '.join(remedies)}"


def cluster(
    data: Input,
    out: Path,
    options: Options | None = None,
    *,
    known: Path | None = None,
    stats_dir: Path | None = None,
    rttm_channel: str = "1",
    execution: Execution = IN_PROCESS,
) -> ClusterResult:
    """`uoclust cluster`. The class of `options` chooses the method. `known` is an utt2spk of some utterances."""
    started, origin, options = time.perf_counter(), data.origin(known), options or AutoOptions()
    options.validate()
    method = method_name(options)
    corpus = open_corpus(data, METHODS[method].source, out, execution)
    destination = Destination(out, RESULT, filter(None, [*data.paths(), *options.paths(), known]))
    given, stamps = _read_known(known, corpus), marks.stamps_of(corpus)
    reading = execution.runner(stats_dir or out / ".work", corpus.fingerprint, keep=bool(stats_dir))
    inference = execution.runner(out / ".work", lambda: (reading.key, options, options.files(), sorted(given.items())))
    speech = CorpusSpeech(corpus, reading, data.skip_bad)
    result, clustering_seconds = cluster_speech(speech, options, inference, given)
    seconds = {"reading": time.perf_counter() - started - clustering_seconds, "clustering": clustering_seconds}
    names, roster = known_names(result.labels, speech.keys, given), marks.marked(speech, stamps)
    with destination.publishing() as scratch:
        if result.fit:
            (embeddings, item_of), by_item = result.fit
            pinned = np.bincount(item_of + 1, [key in given for key in speech.keys])[1:] > 0
            registry = Registry.first(Batch(roster, item_of, embeddings, origin), by_item, names, pinned, False)
            write_registry(scratch, registry, rttm_channel, corpus)
        else:
            outputs.write_labels(scratch, roster, result.labels, names, result.confidence, rttm_channel)
            outputs.write_file_map(scratch, corpus, {})
        outputs.write_inference(scratch, result)
        write_summary(
            scratch,
            origin,
            method=method,
            options=asdict(options),
            seed=options.seed,
            counts={"utterances": len(speech.keys), "speakers": len(names)} | no_speech(roster.keys, result.labels),
            objective=result.objective,
            seconds=seconds,
            skipped=skipped_summary(speech),
        )
    if long := np.flatnonzero(roster.times[:, 1] - roster.times[:, 0] > LONG_SECONDS).tolist():
        warn(
            f"{some([roster.keys[index] for index in long], 3)}: over {LONG_SECONDS} s long, yet given one speaker "
            "each. If several people speak in a recording, use `uoclust diarize`."
        )
    if result.fit:
        warn_of_doubt(by_item, _remedy(embeddings.encoding, options))
    inference.tidy()
    return ClusterResult(speech.keys, names, result)
