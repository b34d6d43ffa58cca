"""One job of a phase whose input a step has left in a folder. utils/jobs.sh calls this."""

import argparse
from pathlib import Path

from uoclust.cli import log_peak_memory
from uoclust.cli.values import positive
from uoclust.evidence.embedding import sharded
from uoclust.runtime.checkpoints import Share, do_prepared_share

TASKS = sharded.choosing, sharded.splitting


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="uoclust job", description=__doc__)
    parser.add_argument("folder", type=Path)
    for name in ("job", "jobs", "threads"):
        parser.add_argument(name, type=positive)
    arguments = parser.parse_args(argv)
    share = Share(arguments.folder.stem, arguments.job, arguments.jobs)
    do_prepared_share(arguments.folder, TASKS, share, arguments.threads)
    log_peak_memory()
