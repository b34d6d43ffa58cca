"""Say who spoke when in long recordings. OUT gets rttm, and the turns as segments and utt2spk.

Speech is found by its level, unless INPUT has a segments file. Overlapping speech gets one label.
"""

import argparse
import time
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from uoclust import outputs
from uoclust.cli import inputs
from uoclust.cli.values import positive
from uoclust.diarization.recordings import diarize_recordings
from uoclust.errors import InputError, some, warn
from uoclust.io.corpus import Corpus
from uoclust.io.destination import RESULT
from uoclust.io.summary import origin_of, write_summary
from uoclust.io.tables import read_table
from uoclust.models import auto
from uoclust.naming import fill_names
from uoclust.options import AutoOptions, flag
from uoclust.registry import marks
from uoclust.registry.model import Registry
from uoclust.registry.writing import write_registry
from uoclust.speech import CorpusSpeech

_COUNTS = {"num_speakers": "exactly", "min_speakers": "at least", "max_speakers": "at most"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    inputs.add_input_arguments(parser, ("audio", "vectors"))
    parser.add_argument("out", type=Path, metavar="OUT", help="the directory for the results")
    for name, words in _COUNTS.items():
        parser.add_argument(flag(name), type=positive, metavar="N", help=f"{words} this many in each recording")
    parser.add_argument(
        "--reco2num-spk", type=Path, metavar="FILE", help="lines of RECORDING and its number of speakers"
    )
    parser.add_argument(
        "--link", action="store_true", help="name speakers across recordings, and store a model for update"
    )
    parser.add_argument("--onnx", type=Path, help="use the vectors of a network: campplus, or an ONNX file")
    parser.add_argument("--background", type=Path, help="a model from egs/background, in place of the one shipped")
    parser.add_argument("--seed", type=int, default=AutoOptions.seed, help="(default: %(default)s)")
    inputs.add_rttm_argument(parser)


def _read_counts(path: Path | None, corpus: Corpus) -> dict[str, int]:
    """Keys of other recordings are normal here: Kaldi's scripts never filter this table."""
    if not path:
        return {}
    table, recordings = read_table(path, "RECORDING SPEAKERS"), {each.recording for each in corpus.segments.values()}
    if bad := [key for key, text in table.items() if not (text.isdecimal() and int(text))]:
        raise InputError(f"{path}: the count for {some(bad)} must be a whole number from 1")
    if not recordings & table.keys():
        raise InputError(f"{path} has none of the recordings, such as {some(recordings, 2)}; check the ids")
    if missing := recordings - table.keys():
        warn(f"{path} lacks {some(missing)}, whose counts are estimated")
    return {key: int(text) for key, text in table.items()}


def run(arguments: argparse.Namespace) -> None:
    started, out, origin = time.perf_counter(), arguments.out, origin_of(arguments)
    options = AutoOptions(**{name: getattr(arguments, name) for name in (*_COUNTS, "onnx", "background", "seed")})
    options.validate()
    corpus = inputs.open_corpus(arguments, "vectors" if arguments.vectors else "audio")
    destination = inputs.destination(arguments, RESULT)
    counts = _read_counts(arguments.reco2num_spk, corpus)
    work = inputs.new_work(arguments, out / ".work", lambda: (corpus.fingerprint(), options, options.files(), counts))
    speech = CorpusSpeech(corpus, work, arguments.skip_bad)
    with inputs.doing_share(work):
        contents = marks.survey(corpus, True, work, set()) if arguments.link else {}
        found, linked = diarize_recordings(speech, options, counts), None
        if arguments.link:
            batch = found.batch(origin | {"bounds": {name: getattr(options, name) for name in _COUNTS}})
            batch = replace(batch, roster=marks.with_recordings_marks(batch.roster, contents))
            linked = auto.cluster_points(batch.points, AutoOptions(seed=options.seed), work)
        names = fill_names(len(linked.fit.table if linked else found.points.rows), {})
        with destination.publishing() as scratch:
            if linked:
                registry = Registry.first(batch, linked, names, np.zeros(len(linked.labels), bool), diarized=True)
                write_registry(scratch, registry, arguments.rttm_channel, corpus)
                outputs.write_inference(scratch, linked)
            else:
                outputs.write_labels(scratch, found.roster, found.voices, names, None, arguments.rttm_channel)
                outputs.write_segments(scratch, found.roster)
                outputs.write_file_map(scratch, corpus, {})
            totals = {
                "recordings": len(set(found.roster.recordings)),
                "utterances": len(found.voices),
                "speakers": len(names),
            }
            write_summary(
                scratch,
                origin,
                method="diarize",
                options=asdict(options) | {"link": arguments.link, "reco2num_spk": arguments.reco2num_spk},
                seed=options.seed,
                counts=totals,
                seconds={"all": time.perf_counter() - started},
                skipped=inputs.skipped_summary(speech),
            )
        print(f"{len(names)} speakers in {totals['recordings']} recordings: {out / 'rttm'}")
