"""Extract speaker embeddings. OUT becomes a data directory with vectors.scp, for --vectors."""

import argparse
from pathlib import Path

from uoclust.cli import inputs
from uoclust.cli.extraction import extract
from uoclust.encoders import open_network


def add_arguments(parser: argparse.ArgumentParser) -> None:
    inputs.add_input_arguments(parser, ("audio",))
    parser.add_argument("out", type=Path, metavar="OUT", help="the new data directory")
    parser.add_argument("--onnx", type=Path, help="a network in place of the shipped one: campplus, or an ONNX file")


def run(arguments: argparse.Namespace) -> None:
    network = open_network(arguments.onnx)
    extract(
        arguments, "audio", "vectors", lambda clip: network.statistics(clip)[:-2], network.identity, lambda *_: None
    )
