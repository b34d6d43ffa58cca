"""Say how many people speak and which utterance is whose. OUT gets utt2spk, spk2utt, labels, rttm and summary.json."""

import argparse
from pathlib import Path

from uoclust.cli import inputs
from uoclust.cli.method_arguments import add_method_arguments, method_options
from uoclust.core.errors import counted
from uoclust.pipelines.cluster import cluster


def add_arguments(parser: argparse.ArgumentParser) -> None:
    inputs.add_input_arguments(parser, ("audio", "feats", "vectors"))
    parser.add_argument("out", type=Path, metavar="OUT", help="the directory for the results")
    add_method_arguments(parser)
    parser.add_argument("--known", type=Path, metavar="UTT2SPK", help="lines of UTTERANCE NAME; the names are kept")
    parser.add_argument("--stats-dir", type=Path, metavar="DIR", help="keep the statistics here, and reuse fresh ones")
    inputs.add_rttm_argument(parser)


def run(arguments: argparse.Namespace) -> None:
    with inputs.doing_share():
        result = cluster(
            inputs.input_of(arguments),
            arguments.out,
            method_options(arguments),
            known=arguments.known,
            stats_dir=arguments.stats_dir,
            rttm_channel=arguments.rttm_channel,
            execution=inputs.execution_of(arguments),
        )
        found = f"{counted(len(result.names), 'speaker')} in {counted(len(result.keys), 'utterance')}"
        print(f"{found}: {arguments.out / 'utt2spk'}")
