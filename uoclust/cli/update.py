"""Add new speech to an earlier result, without the old audio. OUT covers both; OUT/changes lists what moved."""

import argparse
import os
import time
from collections import Counter
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from uoclust import outputs
from uoclust.arrays import by_utterance
from uoclust.cli import inputs
from uoclust.engine.gibbs import NEW
from uoclust.errors import InputError, some, warn
from uoclust.io.corpus import Corpus
from uoclust.io.destination import IDENTIFICATION, RESULT
from uoclust.io.summary import origin_of, write_summary
from uoclust.io.tables import write_lines
from uoclust.models import auto
from uoclust.options import AutoOptions
from uoclust.registry import growth, marks
from uoclust.registry.arrivals import Arrivals, sort_arrivals
from uoclust.registry.marks import Found
from uoclust.registry.model import Batch, Registry
from uoclust.registry.writing import files_of, write_registry
from uoclust.results import Clustering
from uoclust.speech import CorpusSpeech


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("old", type=Path, metavar="OLD_OUT", help="a result with a model.npz; it is left as it is")
    inputs.add_input_arguments(parser, ("audio", "feats", "vectors"))
    parser.add_argument("out", type=Path, metavar="OUT", help="the directory for the results")
    parser.add_argument(
        "--identify", action="store_true", help="add nothing: give each utterance a known speaker or 'new'"
    )
    parser.add_argument("--onnx", type=Path, help="the network that OLD_OUT was made with, if it was given one")
    parser.add_argument("--seed", type=int, default=AutoOptions.seed, help="(default: %(default)s)")
    inputs.add_rttm_argument(parser)
    parser.set_defaults(channel=None)


def _stored_options(arguments: argparse.Namespace, registry: Registry) -> dict[str, int | None]:
    """Fill in the options that made the stored items, and return the bounds on each recording's speakers."""
    here = [origin for origin in registry.origins if origin["path"] == os.path.abspath(arguments.input)]
    last = (here or registry.origins)[-1]
    channel = last.get("channel", "mix")
    if here and not arguments.identify and arguments.channel not in (None, channel):
        raise InputError(f"{arguments.input} is stored with --channel {channel}; leave the option out")
    arguments.channel, arguments.source = arguments.channel or channel, arguments.source or last.get("source")
    return last.get("bounds", {})


def _read_batch(
    speech: CorpusSpeech, options: AutoOptions, registry: Registry, origin: dict[str, object], new: dict[str, Found]
) -> Batch:
    if registry.diarized:
        from uoclust.diarization.recordings import diarize_recordings

        batch = diarize_recordings(speech, options, earlier=registry.encoding).batch(origin)
        return replace(batch, roster=marks.with_recordings_marks(batch.roster, new)) if new else batch
    points, item_of = auto.items_of(auto.summarise(speech, options, registry.encoding), options, speech.runner)
    return Batch(marks.marked(speech, {key: own.stamp for key, own in new.items()}), item_of, points, origin)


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


def _write_answers(directory: Path, registry: Registry, batch: Batch, channel: str) -> dict[str, int]:
    if "new" in registry.names:
        raise InputError("a stored speaker is called 'new', like the answer for a stranger; rename it first")
    labels, confidence = growth.identify(registry, batch.points)
    answers = by_utterance(np.where(labels == NEW, stranger := len(registry.names), labels), batch.item_of, -1)
    confidence = by_utterance(confidence, batch.item_of, 0)
    outputs.write_labels(directory, batch.roster, answers, [*registry.names, "new"], confidence, channel)
    if registry.diarized:
        outputs.write_segments(directory, batch.roster)
    new = int((answers == stranger).sum())
    return {"utterances": len(answers), "known": int((answers >= 0).sum()) - new, "new": new}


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


def run(arguments: argparse.Namespace) -> None:
    started, out, registry = time.perf_counter(), arguments.out, Registry.load(arguments.old)
    bounds = _stored_options(arguments, registry)
    options = AutoOptions(onnx=arguments.onnx, seed=arguments.seed, **bounds)  # type: ignore[arg-type]
    options.validate()
    origin = origin_of(arguments) | {"bounds": bounds}
    destination = inputs.destination(arguments, IDENTIFICATION if arguments.identify else RESULT)
    corpus = inputs.open_corpus(arguments, registry.encoding.source or ("vectors" if arguments.vectors else "audio"))
    stored = registry.table, registry.labels, registry.pinned, registry.roster.marks, registry.forgotten
    identity = corpus.fingerprint(), options, options.files(), arguments.identify, stored
    work = inputs.new_work(arguments, out / ".work", lambda: identity)
    with inputs.doing_share(work):
        new, met = {}, {"already_stored": 0}
        if not arguments.identify:
            arrivals = sort_arrivals(corpus, registry, files_of(arguments.old), work)
            if arrivals.differing:
                warn(f"{some(arrivals.differing, 3)}: not as stored, but taken for the same; new speech needs new ids")
            _keep_new(corpus, registry, arrivals)
            registry = replace(registry, roster=replace(registry.roster, marks=arrivals.marks))
            new, origin["ids"], met["already_stored"] = arrivals.new, arrivals.ids, arrivals.stored
            met |= {"forgotten": arrivals.forgotten} if arrivals.forgotten else {}
        speech = CorpusSpeech(corpus, work, arguments.skip_bad)
        batch = _read_batch(speech, options, registry, origin, new)
        # The bounds are on each recording's speakers, not on the archive's.
        grown = None if arguments.identify else growth.extend(registry, batch, AutoOptions(seed=options.seed), work)
        with destination.publishing() as scratch:
            if grown:
                write_registry(scratch, grown[0], arguments.rttm_channel, corpus, arguments.old)
                counts = _write_growth(scratch, registry, *grown)
            else:
                counts = _write_answers(scratch, registry, batch, arguments.rttm_channel)
                outputs.write_file_map(scratch, corpus, {})
            counts |= inputs.no_speech(batch.roster.keys, batch.item_of)
            write_summary(
                scratch,
                origin,
                method="identify" if arguments.identify else "update",
                previous=arguments.old.absolute(),
                inputs=grown[0].origins if grown else [origin],
                options=asdict(options),
                seed=options.seed,
                counts=counts | met,
                seconds={"all": time.perf_counter() - started},
                skipped=inputs.skipped_summary(speech),
            )
        added = set(batch.roster.units(registry.diarized)[0])
        if renamed := [f"{name} as {other}" for name, other in origin.get("ids", {}).items() if other in added]:
            warn(f"stored new speech whose id was taken: {some(renamed, 3)}; summary.json has all")
        totals = counts | {name: count for name, count in met.items() if count}
        print(", ".join(f"{name.replace('_', ' ')} {n}" for name, n in totals.items()) + f": {out}")
