"""Add new speech to an earlier result, without the old audio. OUT covers both; OUT/changes lists what moved.

Without OUT, the result is updated in place.
"""

import argparse
from pathlib import Path

from uoclust.cli import inputs
from uoclust.core.options import AutoOptions
from uoclust.pipelines.job import is_file_name
from uoclust.pipelines.update import identify, update


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("old", type=Path, metavar="OLD_OUT", help="a result with a model.npz")
    inputs.add_input_arguments(parser, ("audio", "feats", "vectors"))
    inputs.add_optional_out(parser)
    parser.add_argument(
        "--identify", action="store_true", help="add nothing: give each utterance a known speaker or 'new'"
    )
    parser.add_argument("--onnx", type=Path, help="the network that OLD_OUT was made with, if it was given one")
    parser.add_argument("--activity", type=Path, help="as for diarize (default: as OLD_OUT was made)")
    parser.add_argument("--seed", type=int, default=AutoOptions.seed, help="(default: %(default)s)")
    inputs.add_rttm_argument(parser)
    parser.set_defaults(channel=None)


def run(arguments: argparse.Namespace) -> None:
    if arguments.out and (arguments.out.is_file() or is_file_name(arguments.out)):
        arguments.input, arguments.out = [*arguments.input, arguments.out], None
    arguments.out = arguments.out or arguments.old
    with inputs.doing_share():
        result = (identify if arguments.identify else update)(
            arguments.old,
            inputs.input_of(arguments),
            arguments.out,
            onnx=arguments.onnx,
            activity=arguments.activity,
            seed=arguments.seed,
            rttm_channel=arguments.rttm_channel,
            execution=inputs.execution_of(arguments),
        )
        shown = {name: count for name, count in result.counts.items() if count or name != "already_stored"}
        print(", ".join(f"{name.replace('_', ' ')} {count}" for name, count in shown.items()) + f": {arguments.out}")
