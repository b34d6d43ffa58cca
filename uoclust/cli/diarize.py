"""Say who spoke when in long recordings. OUT gets rttm, and the turns as segments and utt2spk.

Turns may overlap. If INPUT has a segments file, that is the speech.
"""

import argparse
from dataclasses import fields
from pathlib import Path

from uoclust.cli import inputs
from uoclust.cli.values import positive
from uoclust.core.errors import counted
from uoclust.core.options import DiarizeOptions, flag
from uoclust.pipelines.diarize import diarize

_HELP = {each.name: each.metadata["help"] for each in fields(DiarizeOptions)}
_COUNTS = {"num_speakers": "exactly", "min_speakers": "at least", "max_speakers": "at most"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    inputs.add_input_arguments(parser, ("audio", "vectors"))
    parser.add_argument("out", type=Path, metavar="OUT", help="the directory for the results")
    for name, words in _COUNTS.items():
        parser.add_argument(flag(name), type=positive, metavar="N", help=f"{words} this many in each recording")
    parser.add_argument(
        "--reco2num-spk", type=Path, metavar="FILE", help="lines of RECORDING and its number of speakers"
    )
    parser.add_argument("--link", action="store_true", help="name speakers across recordings")
    parser.add_argument("--exclusive", action="store_true", help="give one speaker at a time, as for transcripts")
    parser.add_argument("--activity", type=Path, help=_HELP["activity"])
    parser.add_argument("--onnx", type=Path, help="add a large speaker network: campplus, or an ONNX file")
    parser.add_argument("--background", type=Path, help=f"for linking, {_HELP['background']}")
    parser.add_argument("--seed", type=int, default=DiarizeOptions.seed, help="(default: %(default)s)")
    inputs.add_rttm_argument(parser)


def run(arguments: argparse.Namespace) -> None:
    options = DiarizeOptions(**{name: getattr(arguments, name) for name in _HELP})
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
        found = f"{counted(len(result.names), 'speaker')} in {counted(recordings, 'recording')}"
        print(f"{found}: {arguments.out / 'rttm'}")
