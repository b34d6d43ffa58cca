"""The arguments of the commands that read a finished result."""

import argparse
from pathlib import Path


def add_result_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("result", type=Path, metavar="RESULT", help="the OUT of cluster, diarize, update or speakers")


def add_input_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--input",
        type=Path,
        action="append",
        default=[],
        metavar="DIR",
        help="an INPUT of the result, if it has moved or its tables have commands to run; may be repeated",
    )
