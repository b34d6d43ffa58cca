"""Say who spoke when in long recordings. OUT gets rttm, and the turns as segments and utt2spk.

Speech is found by its level, unless INPUT has a segments file. Overlapping speech gets one label.
"""

import argparse
from pathlib import Path

from uoclust.cli import inputs
from uoclust.cli.values import positive
from uoclust.core.options import AutoOptions, flag
from uoclust.pipelines.diarize import diarize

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


def run(arguments: argparse.Namespace) -> None:
    options = AutoOptions(**{name: getattr(arguments, name) for name in (*_COUNTS, "onnx", "background", "seed")})
    with inputs.doing_share():
        result = diarize(
            inputs.input_of(arguments),
            arguments.out,
            options,
            link=arguments.link,
            reco2num_spk=arguments.reco2num_spk,
            rttm_channel=arguments.rttm_channel,
            execution=inputs.execution_of(arguments),
        )
        recordings = len(set(result.turns.recordings))
        print(f"{len(result.names)} speakers in {recordings} recordings: {arguments.out / 'rttm'}")
