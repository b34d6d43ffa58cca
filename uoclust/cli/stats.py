"""Reduce each utterance to the statistics that a method needs. `cluster --stats-dir OUT` reuses them while fresh."""

import argparse
from pathlib import Path

from uoclust.cli import inputs
from uoclust.cli.method_arguments import add_method_arguments, method_options
from uoclust.data.speech import CorpusSpeech
from uoclust.io.destination import ADDITION
from uoclust.methods import METHODS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    inputs.add_input_arguments(parser, ("audio", "feats", "vectors"))
    parser.add_argument("out", type=Path, metavar="OUT", help="the directory for the statistics")
    add_method_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    method, options = METHODS[arguments.method], method_options(arguments)
    corpus = inputs.open_corpus(arguments, method.source)
    inputs.destination(arguments, ADDITION)
    work = inputs.execution_of(arguments).runner(arguments.out, corpus.fingerprint, keep=True)
    speech = CorpusSpeech(corpus, work, arguments.skip_bad)
    with inputs.doing_share(work):
        method.summarise(speech, options)
        print(f"statistics of {len(speech.keys)} utterances: {arguments.out}")
