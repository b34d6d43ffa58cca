"""Write OUT/report.html: one offline page with the speakers, clips to listen to, a map, timelines and traces."""

import argparse
from pathlib import Path

from uoclust.cli import inputs
from uoclust.cli.results import add_input_argument
from uoclust.core.errors import warn
from uoclust.io.destination import Destination
from uoclust.pipelines.origins import Named
from uoclust.pipelines.result import Result
from uoclust.report.contents import gather
from uoclust.report.page import render


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("out", type=Path, metavar="OUT", help="the result of cluster, update or diarize")
    parser.add_argument("--reference", type=Path, metavar="FILE", help="the true utt2spk or RTTM, for scores")
    add_input_argument(parser)
    parser.add_argument("--feats", metavar="RSPECIFIER", help="the result's --feats, if they have commands to run")
    parser.add_argument("--vectors", metavar="SCP", help="the result's --vectors, if they have commands to run")
    parser.add_argument("--no-audio", action="store_true", help="embed no clips, for a page that may be passed on")
    inputs.add_job_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    named = Named(arguments.input, arguments.feats, arguments.vectors)
    contents = gather(Result(arguments.out, named), arguments.reference, not arguments.no_audio)
    with Destination(arguments.out).publishing() as scratch:
        (scratch / "report.html").write_bytes(render(contents).encode())
    for note in contents["notes"]:
        warn(note)
    print(f"open {arguments.out / 'report.html'}")
