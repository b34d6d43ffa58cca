"""Clustering utterances by speaker."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from uoclust.archive import marks
from uoclust.archive.model import Batch, Registry
from uoclust.archive.naming import known_names, with_ids
from uoclust.core.errors import InputError, some, warn
from uoclust.core.options import AutoOptions, Options
from uoclust.core.texts import Texts
from uoclust.data.corpus import Corpus
from uoclust.data.speech import CorpusSpeech
from uoclust.encoders.encoding import Encoding
from uoclust.engine.results import Clustering
from uoclust.evidence.embedding.advice import warn_of_doubt
from uoclust.io.destination import RESULT, Destination
from uoclust.io.rttm import NO_SPEECH
from uoclust.io.tables import read_table
from uoclust.methods import METHODS, method_name
from uoclust.pipelines.job import IN_PROCESS, Execution, Input, no_speech, one_blas_thread, open_corpus, skipped_summary
from uoclust.pipelines.outcome import Outcome
from uoclust.pipelines.outputs import file_map
from uoclust.runtime.runner import Runner

LONG_SECONDS = 60


@dataclass(frozen=True)
class ClusterResult:
    keys: Sequence[str]  # the utterances that were read
    names: list[str]  # by label
    clustering: Clustering


def _read_known(path: Path, corpus: Corpus) -> dict[str, str]:
    if not (known := read_table(path, "UTTERANCE NAME...")):
        raise InputError(f"{path}: the file is empty; it needs lines of 'UTTERANCE NAME'")
    if strangers := Texts.of(known).without(corpus.segments.ids).without(corpus.skipped):
        raise InputError(f"{path} names {some(strangers)}, which {corpus} lacks; check the ids")
    return known


@one_blas_thread()
def cluster_speech(
    speech: CorpusSpeech, origin: dict[str, Any], options: Options, runner: Runner, known: Mapping[str, str]
) -> Outcome:
    """`runner` is for the inference. `known` has the names of some utterances' speakers."""
    started, name = time.perf_counter(), method_name(options)
    stamps = {} if runner.is_job else marks.stamps_of(speech.corpus)
    # An earlier utt2spk may say that an utterance has no speech.
    given, full_names = with_ids({key: speaker for key, speaker in known.items() if speaker != NO_SPEECH})
    summary, read = METHODS[name].summarise(speech, options), time.perf_counter()
    result = METHODS[name].cluster(summary, speech.keys, options, runner, given)
    seconds = {"reading": read - started, "clustering": time.perf_counter() - read}
    names, roster = known_names(result.labels, speech.keys, given), marks.marked(speech, stamps)
    full_names, files = {each: full_names[each] for each in full_names.keys() & names}, file_map(speech.corpus)
    facts = {
        "method": name,
        "options": asdict(options),
        "seed": options.seed,
        "counts": {"utterances": len(speech.keys), "speakers": len(names)} | no_speech(roster.keys, result.labels),
        "objective": result.objective,
        "seconds": seconds,
        "skipped": skipped_summary(speech),
    }
    if not result.fit:
        return Outcome(roster, result.labels, result.confidence, names, full_names, False, files, origin, facts, result)
    (embeddings, item_of, flags), by_item = result.fit
    pinned, vouched = np.zeros(len(by_item.labels), bool), speech.keys.find(given)
    pinned[item_of[vouched[vouched >= 0]]] = True
    registry = Registry.first(
        Batch(replace(roster, flags=flags), item_of, embeddings, origin), by_item, names, pinned, False, full_names
    )
    return Outcome.of_registry(registry, files, origin, facts, result)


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
    """`uoclust cluster`. The class of `options` chooses the method. `known` has lines of UTTERANCE NAME."""
    options = options or AutoOptions()
    options.validate()
    corpus = open_corpus(data, METHODS[method_name(options)].source, out, execution)
    destination = Destination(out, RESULT, filter(None, [*data.paths(), *options.paths(), known]))
    given = _read_known(known, corpus) if known else {}
    reading = execution.runner(stats_dir or out / ".work", corpus.fingerprint, keep=bool(stats_dir))
    inference = execution.runner(out / ".work", lambda: (reading.key, options, options.files(), sorted(given.items())))
    outcome = cluster_speech(
        CorpusSpeech(corpus, reading, data.skip_bad), data.origin(known), options, inference, given
    )
    outcome.publish(destination, rttm_channel)
    roster, result = outcome.roster, outcome.inference
    assert result
    if long := roster.keys[roster.times[:, 1] - roster.times[:, 0] > LONG_SECONDS]:
        warn(
            f"{some(long, 3)}: over {LONG_SECONDS} s long, yet given one speaker "
            "each. If several people speak in a recording, use `uoclust diarize`."
        )
    if result.fit:
        (embeddings, *_), by_item = result.fit
        warn_of_doubt(by_item, _remedy(embeddings.encoding, options))
    inference.tidy()
    return ClusterResult(roster.keys, outcome.names, result)
