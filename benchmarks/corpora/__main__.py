"""Prepare what the benchmarks and the training recipes read, from the corpora as published. See docs/data.md."""

import argparse
import os
import sys
from pathlib import Path

from benchmarks.corpora.writing import MAKERS, Preparation
from uoclust.cli import guarded
from uoclust.core.errors import InputError, some
from uoclust.runtime.atomic import replacing


def _claim(corpora: Path, dest: Path, seed: int) -> None:
    """DEST records its seed, so that it never mixes two draws."""
    if not corpora.is_dir():
        raise InputError(f"{corpora} is not a directory; give the folder that holds the corpora")
    if dest.resolve().is_relative_to(corpora.resolve()):
        raise InputError(f"{corpora} is an input, which is never modified; choose a DEST outside it")
    if (record := dest / "seed").is_file():
        if (earlier := record.read_text(errors="replace").strip()) != str(seed):
            raise InputError(f"{dest} was drawn with --seed {earlier}; give that, or choose another DEST")
    elif dest.exists() and os.listdir(dest):
        raise InputError(
            f"{dest} holds {some(os.listdir(dest))}, which this command did not write; choose another DEST"
        )
    else:
        with replacing(record) as file:
            file.write(f"{seed}\n".encode())


def run(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.corpora", description=__doc__)
    parser.add_argument("corpora", type=Path, metavar="CORPORA", help="holds a folder for each corpus")
    parser.add_argument("dest", type=Path, metavar="DEST", help="gets a folder for each name; those it has are kept")
    parser.add_argument("names", nargs="*", default=[], metavar="NAME", help=f"default: all of {', '.join(MAKERS)}")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_intermixed_args(argv)
    if unknown := set(arguments.names) - MAKERS.keys():
        raise InputError(f"there is no {some(unknown)}; the names are {', '.join(MAKERS)}")
    if arguments.seed < 0:
        raise InputError("--seed must be 0 or more")
    job, names, failed = Preparation(arguments.corpora, arguments.dest, arguments.seed), arguments.names or MAKERS, 0
    _claim(*job)
    for name in names:
        try:
            job.make(name)
            print(job.dest / name, flush=True)
        except InputError as error:
            print(f"{name} is left out: {error}", file=sys.stderr)
            failed += 1
    if failed:
        raise InputError(f"{failed} of {len(names)} left out; add what they lack, and run this again")


if __name__ == "__main__":
    sys.exit(guarded("corpora", lambda: run(sys.argv[1:])))
