"""Add new speech to an earlier result, without the old audio. OUT covers both; OUT/changes lists what moved."""

import argparse
import time
from collections import Counter
from dataclasses import asdict
from pathlib import Path

import numpy as np

from uoclust import outputs
from uoclust.cli import inputs
from uoclust.engine.gibbs import NEW
from uoclust.errors import InputError, some, warn
from uoclust.io.corpus import Corpus
from uoclust.io.destination import IDENTIFICATION, RESULT
from uoclust.io.summary import origin_of, write_summary
from uoclust.io.tables import write_lines
from uoclust.options import AutoOptions
from uoclust.registry import growth
from uoclust.registry.model import Batch, Registry
from uoclust.registry.writing import write_registry
from uoclust.roster import Roster
from uoclust.speech import CorpusSpeech
from uoclust.voice.points import read_points


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("old", type=Path, metavar="OLD_OUT", help="a result with a model.npz; it is left as it is")
    inputs.add_input_arguments(parser, ("audio", "feats", "vectors"))
    parser.add_argument("out", type=Path, metavar="OUT", help="the directory for the results")
    parser.add_argument(
        "--identify", action="store_true", help="add nothing: give each utterance a known speaker or 'new'"
    )
    parser.add_argument("--onnx", type=Path, help="the ONNX speaker model, if OLD_OUT was made with one")
    parser.add_argument("--seed", type=int, default=AutoOptions.seed, help="(default: %(default)s)")
    inputs.add_rttm_argument(parser)


def _leave_out_stored(corpus: Corpus, registry: Registry, origin: dict[str, object]) -> int:
    """A growing INPUT lists what is stored already. From anywhere else, the same id could be other speech."""
    stored = registry.roster.recordings if registry.diarized else registry.roster.keys
    ids = {key: segment.recording if registry.diarized else key for key, segment in corpus.segments.items()}
    if not (repeats := set(ids.values()).intersection(stored)):
        return 0
    is_same_place = [earlier["path"] == origin["path"] for earlier in registry.origins]
    sources = zip(stored, registry.origin_of.tolist(), strict=True)
    if clashes := {name for name, source in sources if name in repeats and not is_same_place[source]}:
        raise InputError(f"the model already has {some(clashes)}, from another directory; give the new ones other ids")
    corpus.segments = {key: segment for key, segment in corpus.segments.items() if ids[key] not in repeats}
    if not corpus.segments:
        raise InputError(f"everything in {corpus.directory} is in the model already; there is nothing to add")
    return len(repeats)


def _read_batch(speech: CorpusSpeech, options: AutoOptions, registry: Registry, origin: dict[str, object]) -> Batch:
    if registry.diarized:
        from uoclust.diarization.recordings import diarize_recordings

        return diarize_recordings(speech, options, earlier=registry.encoder).batch(origin)
    points = read_points(speech, options, registry.encoder)
    return Batch(Roster.of_speech(speech), np.arange(len(speech.keys)), points, origin)


def _write_answers(directory: Path, registry: Registry, batch: Batch, channel: str) -> dict[str, int]:
    if "new" in registry.names:
        raise InputError("a stored speaker is called 'new', like the answer for a stranger; rename it first")
    labels, confidence = (values[batch.item_of] for values in growth.identify(registry, batch.points))
    answers = np.where(labels == NEW, len(registry.names), labels)
    outputs.write_labels(directory, batch.roster, answers, [*registry.names, "new"], confidence, channel)
    if registry.diarized:
        outputs.write_segments(directory, batch.roster)
    return {"utterances": len(labels), "known": int((labels != NEW).sum()), "new": int((labels == NEW).sum())}


def run(arguments: argparse.Namespace) -> None:
    started, out, origin = time.perf_counter(), arguments.out, origin_of(arguments)
    options = AutoOptions(onnx=arguments.onnx, seed=arguments.seed)
    options.validate()
    registry = Registry.load(arguments.old)
    destination = inputs.destination(arguments, IDENTIFICATION if arguments.identify else RESULT)
    corpus = inputs.open_corpus(arguments, registry.encoder.source or ("vectors" if arguments.vectors else "audio"))
    repeats = 0 if arguments.identify else _leave_out_stored(corpus, registry, origin)

    def identity() -> object:
        return corpus.fingerprint(), options, options.files(), registry.table, registry.labels, registry.pinned

    work = inputs.new_work(arguments, out / ".work", identity)
    speech = CorpusSpeech(corpus, work, arguments.skip_bad)
    with inputs.doing_share(work):
        batch = _read_batch(speech, options, registry, origin)
        grown = None if arguments.identify else growth.extend(registry, batch, options, work)
        with destination.publishing() as scratch:
            if grown:
                extended, result = grown
                write_registry(scratch, extended, arguments.rttm_channel, corpus, arguments.old)
                outputs.write_inference(scratch, result)
                write_lines(scratch / "changes", lines := growth.changes(registry, extended))
                kinds = Counter(line.partition(" ")[0] for line in lines)
                counts = {
                    "utterances": len(extended.item_of),
                    "speakers": len(extended.names),
                    "added": len(batch.item_of),
                }
                counts |= {"new_speakers": kinds["new"], "merged_speakers": kinds["merged"], "moved": kinds["moved"]}
            else:
                counts = _write_answers(scratch, registry, batch, arguments.rttm_channel)
                outputs.write_file_map(scratch, corpus, {})
            write_summary(
                scratch,
                origin,
                method="identify" if arguments.identify else "update",
                previous=arguments.old.absolute(),
                options=asdict(options),
                seed=options.seed,
                counts=counts | {"already_stored": repeats},
                seconds={"all": time.perf_counter() - started},
                skipped=inputs.skipped_summary(speech),
            )
        if repeats:
            warn(f"{repeats} ids of {arguments.input} were stored already, and were not read again")
        print(", ".join(f"{name.replace('_', ' ')} {n}" for name, n in counts.items()) + f": {out}")
