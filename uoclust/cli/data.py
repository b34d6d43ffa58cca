"""Tools for Kaldi data directories. Only `fix` changes its input, and it keeps a backup."""

import argparse
import random
from pathlib import Path

from uoclust.cli.values import positive
from uoclust.core.errors import InputError, some, warn
from uoclust.core.text import read_lines
from uoclust.data import operations
from uoclust.data.datadir import DataDirectory
from uoclust.data.validation import problems_of, speaker_order_problem
from uoclust.io.destination import DATA_DIRECTORY, Destination, back_up
from uoclust.runtime.atomic import publishing


def validate(arguments: argparse.Namespace) -> None:
    """List everything that Kaldi's scripts would refuse."""
    if problems := problems_of(arguments.data):
        advice = "`uoclust data fix` mends order, line ends and missing keys"
        raise InputError("\n  ".join([f"{arguments.data} is not valid ({advice}):", *problems]))
    print(f"{arguments.data} is valid")


def fix(arguments: argparse.Namespace) -> None:
    """Sort the tables, tidy their lines, and keep the utterances that all of them have, unless they have no length."""
    directory = arguments.data
    data = DataDirectory.read(directory, merge_copies=True)
    dropped = operations.unusable(data)
    if len(dropped) == len(data.utt2spk):
        raise InputError(f"no utterance of {directory} would be left ({some(set(dropped.values()))}); check the tables")
    if problem := speaker_order_problem(data.utt2spk):
        warn(problem)
    backup = back_up(directory, DataDirectory.table_names(directory))
    with publishing(directory) as scratch:
        data.subset(data.utt2spk.keys() - dropped.keys()).write(scratch)
    for cause in sorted(set(dropped.values())):
        warn(f"dropped {some([key for key in dropped if dropped[key] == cause])}: {cause}")
    if strays := {key for name in ("segments", "feats.scp") for key in data.tables.get(name, ())} - data.utt2spk.keys():
        warn(f"dropped {some(strays)}: not in utt2spk")
    print(f"kept {len(data.utt2spk) - len(dropped)} of {len(data.utt2spk)} utterances; the old tables are in {backup}")


def _write(data: DataDirectory, out: Path, *inputs: Path) -> None:
    with Destination(out, DATA_DIRECTORY, inputs).publishing() as scratch:
        data.write(scratch)


def subset(arguments: argparse.Namespace) -> None:
    """Copy some utterances into a new data directory."""
    data = DataDirectory.read(arguments.data)
    if arguments.count:
        keys = sorted(data.utt2spk)
        keys = random.Random(arguments.seed).sample(keys, min(arguments.count, len(keys)))
    else:
        path = arguments.utt_list or arguments.spk_list
        wanted = {line.split()[0] for _, line in read_lines(path)}
        values = {key: key for key in data.utt2spk} if arguments.utt_list else data.utt2spk
        keys = [key for key, value in values.items() if value in wanted]
        if not keys:
            raise InputError(f"{path} names nothing in {arguments.data}; check the ids")
        if strangers := wanted - set(values.values()):
            warn(f"{path} names {some(strangers)}, which {arguments.data} lacks")
    _write(data.subset(keys), arguments.out, arguments.data, *filter(None, [arguments.utt_list, arguments.spk_list]))
    print(f"{len(keys)} of {len(data.utt2spk)} utterances: {arguments.out}")


def combine(arguments: argparse.Namespace) -> None:
    """Join data directories into a new one."""
    data = operations.combine({path: DataDirectory.read(path) for path in arguments.data})
    if problem := speaker_order_problem(data.utt2spk):
        warn(problem)
    _write(data, arguments.out, *arguments.data)
    print(f"{len(data.utt2spk)} utterances: {arguments.out}")


def split(arguments: argparse.Namespace) -> None:
    """Cut a data directory into OUT/1, OUT/2, ... and print their number, which is N unless utterances are fewer."""
    parts = operations.split(DataDirectory.read(arguments.data), arguments.n, arguments.per_utt)
    earlier = {int(path.name) for path in arguments.out.glob("[1-9]*") if path.name.isdecimal()}
    numbers = sorted(earlier.union(range(1, len(parts) + 1)))
    destinations = [Destination(arguments.out / str(n), DATA_DIRECTORY, [arguments.data]) for n in numbers]
    for destination, part in zip(destinations, parts, strict=False):
        with destination.publishing() as scratch:
            part.write(scratch)
    for destination in destinations[len(parts) :]:
        destination.remove()
    print(len(parts))


def add_arguments(parser: argparse.ArgumentParser) -> None:
    tools, parsers = parser.add_subparsers(metavar="TOOL", required=True), {}
    for tool in (validate, fix, subset, combine, split):
        parsers[tool] = tools.add_parser(tool.__name__, help=tool.__doc__, description=tool.__doc__)
        parsers[tool].set_defaults(tool=tool)
        if tool is not combine:
            parsers[tool].add_argument("data", type=Path, metavar="DATA")
    parsers[split].add_argument("n", type=positive, metavar="N")
    parsers[split].add_argument("--per-utt", action="store_true", help="do not keep speakers whole")
    for tool in (subset, combine, split):
        parsers[tool].add_argument("out", type=Path, metavar="OUT")
    parsers[combine].add_argument("data", type=Path, metavar="DATA", nargs="+")
    choice = parsers[subset].add_mutually_exclusive_group(required=True)
    choice.add_argument("--utt-list", type=Path, metavar="FILE", help="the utterances in its first column")
    choice.add_argument("--spk-list", type=Path, metavar="FILE", help="the speakers in its first column")
    choice.add_argument("--count", type=positive, metavar="N", help="this many, at random")
    parsers[subset].add_argument("--seed", type=int, default=0, help="for --count (default: %(default)s)")


def run(arguments: argparse.Namespace) -> None:
    arguments.tool(arguments)
