"""Write a result as a table, a data set or annotations. If that takes several files, DEST is their folder."""

import argparse
from pathlib import Path

from uoclust.cli.results import add_input_argument, add_result_argument
from uoclust.pipelines.export import export
from uoclust.pipelines.formats import FORMATS
from uoclust.pipelines.result import FLAGS, Row


def _shares(text: str) -> list[float]:
    try:
        return [float(share) for share in text.split(",")]
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected shares like 80,10,10, not '{text}'") from None


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_result_argument(parser)
    parser.add_argument("dest", type=Path, metavar="DEST", help="the file or folder to write")
    listed = ", ".join(name + f" ({each.extension})" * bool(each.extension) for name, each in FORMATS.items())
    parser.add_argument("--format", metavar="F", help=f"{listed}; by default it follows DEST's extension")
    add_input_argument(parser)
    parser.add_argument("--skip-bad", action="store_true", help="leave out what has no readable audio, and go on")
    group = parser.add_argument_group("filters")
    group.add_argument("--min-confidence", type=float, metavar="P", help="keep only what has at least this, of 1")
    group.add_argument(
        "--exclude-flags",
        type=lambda text: text.split(","),
        action="extend",
        default=[],
        metavar="FLAG,...",
        help=f"leave out what has any of these: {', '.join(FLAGS)}",
    )
    group.add_argument("--min-duration", type=float, metavar="SECONDS", help="leave out what is shorter")
    group.add_argument("--max-duration", type=float, metavar="SECONDS", help="leave out what is longer")
    group = parser.add_argument_group("sets")
    group.add_argument(
        "--split",
        type=_shares,
        metavar="TRAIN,[DEV,]TEST",
        help="make sets with no speaker in common, and these shares of the duration, like 80,10,10",
    )
    group.add_argument("--seed", type=int, default=0, metavar="N", help="for --split (default: 0)")


def _seconds(rows: list[Row]) -> float:
    return sum(row.duration or 0 for row in rows)


def _counts(rows: list[Row]) -> str:
    return f"{len(rows)} utterances of {len({row.name for row in rows if row.has_speaker})} speakers"


def run(arguments: argparse.Namespace) -> None:
    done = export(
        arguments.result,
        arguments.dest,
        arguments.format,
        min_confidence=arguments.min_confidence,
        exclude_flags=arguments.exclude_flags,
        min_duration=arguments.min_duration,
        max_duration=arguments.max_duration,
        split=arguments.split,
        seed=arguments.seed,
        input=arguments.input,
        skip_bad=arguments.skip_bad,
    )
    every = [row for rows in done.sets.values() for row in rows]
    for name, rows in done.sets.items() if arguments.split else ():
        print(f"{name}: {_counts(rows)}, {_seconds(rows) / (_seconds(every) or 1):.1%} of the duration")
    place = f"in the folder {arguments.dest}" if arguments.dest.is_dir() else f"in {arguments.dest}"
    print(f"{_counts(every)}, and {len(done.left_out)} left out: {done.format} {place}")
