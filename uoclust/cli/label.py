"""Put speakers on a transcript: Whisper-style JSON, SRT or VTT, in and out. The extensions say which."""

import argparse
from pathlib import Path

from uoclust.cli.results import add_result_argument
from uoclust.pipelines.label import MAX_GAP, label


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_result_argument(parser)
    parser.add_argument("transcript", type=Path, metavar="TRANSCRIPT", help="a .json, .srt or .vtt of one recording")
    parser.add_argument("dest", type=Path, metavar="DEST", help="the .json, .srt or .vtt to write")
    parser.add_argument(
        "--recording",
        metavar="ID",
        help="the recording's id or file name, if RESULT has several (default: the one TRANSCRIPT is named after)",
    )
    parser.add_argument(
        "--max-gap",
        type=float,
        default=MAX_GAP,
        metavar="SECONDS",
        help=f"how far from the nearest turn a word still gets its speaker (default: {MAX_GAP:g})",
    )


def run(arguments: argparse.Namespace) -> None:
    done = label(
        arguments.result, arguments.transcript, arguments.dest, recording=arguments.recording, max_gap=arguments.max_gap
    )
    speakers = {*done.segments, *done.words} - {None}
    counts = f"{len(speakers)} speakers on {len(done.segments)} segments and {len(done.words)} words"
    print(f"{counts} of {done.recording}: {arguments.dest}")
