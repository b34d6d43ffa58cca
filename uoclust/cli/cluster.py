"""Say how many people speak and which utterance is whose. OUT gets utt2spk, spk2utt, labels, rttm and summary.json."""

import argparse
import time
from dataclasses import asdict
from pathlib import Path

import numpy as np

from uoclust import outputs
from uoclust.cli import inputs
from uoclust.cli.method_arguments import add_method_arguments, method_options
from uoclust.errors import InputError, some, warn
from uoclust.io.destination import RESULT
from uoclust.io.rttm import NO_SPEECH
from uoclust.io.summary import origin_of, write_summary
from uoclust.io.tables import read_utt2spk
from uoclust.methods import METHODS
from uoclust.naming import known_names
from uoclust.registry import marks
from uoclust.registry.model import Batch, Registry
from uoclust.registry.writing import write_registry
from uoclust.speech import CorpusSpeech

LONG_SECONDS = 60


def add_arguments(parser: argparse.ArgumentParser) -> None:
    inputs.add_input_arguments(parser, ("audio", "feats", "vectors"))
    parser.add_argument("out", type=Path, metavar="OUT", help="the directory for the results")
    add_method_arguments(parser)
    parser.add_argument("--known", type=Path, metavar="UTT2SPK", help="speakers of some utterances; names are kept")
    parser.add_argument("--stats-dir", type=Path, metavar="DIR", help="keep the statistics here, and reuse fresh ones")
    inputs.add_rttm_argument(parser)


def run(arguments: argparse.Namespace) -> None:
    started, origin = time.perf_counter(), origin_of(arguments)
    method, options, out = METHODS[arguments.method], method_options(arguments), arguments.out
    corpus = inputs.open_corpus(arguments, method.source)
    destination = inputs.destination(arguments, RESULT)
    known = read_utt2spk(arguments.known) if arguments.known else {}
    if strangers := known.keys() - corpus.segments.keys() - corpus.skipped.keys():
        raise InputError(f"{arguments.known} names {some(strangers)}, which {arguments.input} lacks; check the ids")
    known = {key: name for key, name in known.items() if name != NO_SPEECH}  # as an earlier utt2spk may say

    stats_dir, stamps = arguments.stats_dir, marks.stamps_of(corpus)
    reading = inputs.new_work(arguments, stats_dir or out / ".work", corpus.fingerprint, keep=bool(stats_dir))
    inference = inputs.new_work(
        arguments, out / ".work", lambda: (reading.key, options, options.files(), sorted(known.items()))
    )
    speech = CorpusSpeech(corpus, reading, arguments.skip_bad)
    with inputs.doing_share(inference):
        summary = method.summarise(speech, options)
        summarised = time.perf_counter()
        result = method.cluster(summary, speech.keys, options, inference, known)
        clustered = time.perf_counter()
        names, roster = known_names(result.labels, speech.keys, known), marks.marked(speech, stamps)
        with destination.publishing() as scratch:
            if result.fit:
                (points, item_of), by_item = result.fit
                pinned = np.bincount(item_of + 1, [key in known for key in speech.keys])[1:] > 0
                registry = Registry.first(Batch(roster, item_of, points, origin), by_item, names, pinned, False)
                write_registry(scratch, registry, arguments.rttm_channel, corpus)
            else:
                outputs.write_labels(scratch, roster, result.labels, names, result.confidence, arguments.rttm_channel)
                outputs.write_file_map(scratch, corpus, {})
            outputs.write_inference(scratch, result)
            write_summary(
                scratch,
                origin,
                method=arguments.method,
                options=asdict(options),
                seed=options.seed,
                counts={"utterances": len(speech.keys), "speakers": len(names)}
                | inputs.no_speech(roster.keys, result.labels),
                objective=result.objective,
                seconds={"reading": summarised - started, "clustering": clustered - summarised},
                skipped=inputs.skipped_summary(speech),
            )
        if long := np.flatnonzero(roster.times[:, 1] - roster.times[:, 0] > LONG_SECONDS).tolist():
            warn(
                f"{some([roster.keys[index] for index in long], 3)}: over {LONG_SECONDS} s long, yet given one speaker "
                "each. If several people speak in a recording, use `uoclust diarize`."
            )
        print(f"{len(names)} speakers in {len(speech.keys)} utterances: {out / 'utt2spk'}")
