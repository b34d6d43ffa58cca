"""Rank a result's speakers by how like a sample they sound, and print where each speaks, as a table with tabs."""

import argparse
import itertools

from uoclust.cli import inputs
from uoclust.cli.results import add_result_argument
from uoclust.cli.values import positive
from uoclust.io.naming import one_line, tab_cell
from uoclust.pipelines.find import TOP, find


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_result_argument(parser)
    inputs.add_input_arguments(parser, ("audio", "feats", "vectors"), "SAMPLE")
    parser.add_argument(
        "--top", type=positive, default=TOP, metavar="N", help="speakers to list (default: %(default)s)"
    )
    parser.add_argument("--onnx", help="the network that RESULT was made with, if it was given one")


def run(arguments: argparse.Namespace) -> None:
    matches = find(arguments.result, inputs.input_of(arguments), top=arguments.top, onnx=arguments.onnx)
    print("probability\tspeaker\trecording\tpath\ttimes")
    for speaker, probability, places in matches:
        for (recording, path), own in itertools.groupby(places, lambda place: place[:2]):
            times = " ".join(f"{place.start:.2f}-{place.end:.2f}" for place in own)
            print(
                f"{probability:.4f}",
                *(tab_cell(one_line(text)) for text in (speaker, recording, path or "")),
                times,
                sep="\t",
            )
