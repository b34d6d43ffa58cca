"""Write OUT/report.html: one offline page on which to see what is doubtful, listen, and make corrections."""

import argparse
from pathlib import Path

from uoclust.cli import inputs
from uoclust.cli.results import add_input_argument
from uoclust.core.errors import warn
from uoclust.pipelines.origins import Named
from uoclust.report.page import write_report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "out", type=Path, metavar="OUT", help="the result of cluster, diarize, update, audit or speakers"
    )
    parser.add_argument("--reference", type=Path, metavar="FILE", help="the true utt2spk or RTTM, for scores")
    add_input_argument(parser)
    parser.add_argument("--feats", metavar="RSPECIFIER", help="the result's --feats, if they have commands to run")
    parser.add_argument("--vectors", metavar="SCP", help="the result's --vectors, if they have commands to run")
    audio = parser.add_mutually_exclusive_group()
    audio.add_argument("--no-audio", action="store_true", help="no audio or paths, for a page that may be passed on")
    audio.add_argument("--all-audio", action="store_true", help="copy all that browsers cannot play, however much")
    inputs.add_job_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    named = Named(arguments.input, arguments.feats, arguments.vectors)
    audio, all_audio = not arguments.no_audio, arguments.all_audio
    for note in write_report(arguments.out, named, arguments.reference, audio=audio, all_audio=all_audio):
        warn(note)
    print(f"open {arguments.out / 'report.html'}")
