"""Extract speaker embeddings with an ONNX model. OUT becomes a data directory with vectors.scp, for --vectors."""

import argparse
from pathlib import Path

from uoclust.cli import inputs
from uoclust.cli.extraction import extract
from uoclust.voice.neural import Network


def add_arguments(parser: argparse.ArgumentParser) -> None:
    inputs.add_input_arguments(parser, ("audio",))
    parser.add_argument("out", type=Path, metavar="OUT", help="the new data directory")
    parser.add_argument("--onnx", type=Path, required=True, help="a model from 80-bin fbank to one vector")


def run(arguments: argparse.Namespace) -> None:
    network = Network(arguments.onnx)
    extract(arguments, "audio", "vectors", network, network, lambda *_: None)
