"""The arguments that say what to read and how to spread the work, shared by every command that reads utterances."""

import argparse
import atexit
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from uoclust.cli import log_peak_memory
from uoclust.cli.values import channel_choice, positive, token
from uoclust.core.cores import MOST_THREADS, SLOTS
from uoclust.data.corpus import Corpus
from uoclust.io.destination import Destination, Layout
from uoclust.pipelines import job
from uoclust.pipelines.job import Execution, Input
from uoclust.runtime.checkpoints import CheckpointRunner, Share, Stop


def add_job_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--threads", type=positive, metavar="N", help="threads to use (default: the cores, up to 8)")
    # How utils/step.sh spreads a run: --plan does the serial work up to a parallel phase; --share, a part of that.
    parser.add_argument("--plan", type=positive, metavar="JOBS", help=argparse.SUPPRESS)
    parser.add_argument("--handover", help=argparse.SUPPRESS)
    parser.add_argument("--share", nargs=3, help=argparse.SUPPRESS)


def add_input_arguments(
    parser: argparse.ArgumentParser, sources: tuple[str, ...] = ("audio", "feats"), name: str = "INPUT"
) -> None:
    """`sources` are those of "audio", "feats" and "vectors" that the command can read."""
    kinds = "a Kaldi data directory, a folder of audio, or audio files"
    kinds += "; or an .npy or .npz file of vectors" * ("vectors" in sources)
    parser.add_argument("input", type=Path, nargs="+", metavar=name, help=kinds)
    parser.set_defaults(vectors=None, feats=None, source=None, channel="mix")
    group = parser.add_argument_group("input")
    if "vectors" in sources:
        group.add_argument(
            "--vectors", metavar="SCP", help="INPUT's embeddings: an scp file, an archive, an rspecifier, .npz or .npy"
        )
    if "feats" in sources:
        group.add_argument("--feats", metavar="RSPECIFIER", help="features to read in place of INPUT's feats.scp")
    if len(sources) > 1:
        group.add_argument("--source", choices=sources, help="what to read if INPUT offers a choice")
    if "audio" in sources:
        group.add_argument(
            "--channel",
            type=channel_choice,
            default="mix",
            help="'mix' the channels down (default, except with a Kaldi config or a stored model), pick one by its "
            "number from 0, or treat 'each' as a recording",
        )
    group.add_argument("--skip-bad", action="store_true", help="list unreadable utterances in summary.json and go on")
    add_job_arguments(parser)


def add_optional_out(parser: argparse.ArgumentParser) -> None:
    """With nargs="?", argparse would refuse an OUT that comes after an option."""
    text = "the directory for the new result (default: OLD_OUT, in place)"
    parser.add_argument("out", type=Path, metavar="[OUT]", help=text).required = False


def add_rttm_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--rttm-channel", type=token, default="1", metavar="C", help="RTTM's channel field (default: 1)"
    )


def input_of(arguments: argparse.Namespace) -> Input:
    options = {name: getattr(arguments, name) for name in ("source", "feats", "vectors", "channel", "skip_bad")}
    return Input.of(arguments.input, **options)


def execution_of(arguments: argparse.Namespace) -> Execution:
    share, threads = None, arguments.threads
    if arguments.plan:
        # While it runs no array does, so it takes their cores if the launcher says that they are its own.
        jobs = min(arguments.plan, int(os.environ.get(SLOTS, 1)))
        share, threads = Share(), threads and max(threads, min(threads * jobs, MOST_THREADS))
    if arguments.share:
        share = Share(arguments.share[0], int(arguments.share[1]), int(arguments.share[2]))
    if share:
        atexit.unregister(log_peak_memory)  # a command may ask more than once
        atexit.register(log_peak_memory)
    return Execution(threads, share, may_fork=True, handover=arguments.handover and Path(arguments.handover))


def destination(arguments: argparse.Namespace, layout: Layout) -> Destination:
    """OUT, checked against every other file and directory on the command line."""
    given = {name: value for name, value in vars(arguments).items() if name != "out"}
    values = [each for value in given.values() for each in (value if isinstance(value, list) else [value])]
    tables = [Path(text.split(":", 1)[-1]) for text in map(given.get, ("feats", "vectors")) if text]
    return Destination(arguments.out, layout, [value for value in values if isinstance(value, Path)] + tables)


def open_corpus(arguments: argparse.Namespace, source: str, default_channel: int | None = None) -> Corpus:
    return job.open_corpus(input_of(arguments), source, arguments.out, execution_of(arguments), default_channel)


@contextmanager
def doing_share(*works: CheckpointRunner) -> Iterator[None]:
    """The block ends early in a job, or when jobs are needed first. If it runs to its end, the work is tidied."""
    try:
        yield
    except Stop as stop:
        if stop.report:
            print(stop.report)
    else:
        for work in works:
            work.tidy()
