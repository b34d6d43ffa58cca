"""The `uoclust` command. Each subcommand is a module with `add_arguments(parser)` and `run(arguments)`."""

import argparse
import os
import resource
import signal
import sys
from collections.abc import Callable
from importlib import import_module

from uoclust import __version__
from uoclust.core.errors import InputError

COMMANDS = {
    "cluster": "say how many people speak, and which utterance is whose",
    "diarize": "say who spoke when in long recordings",
    "update": "add new speech to an earlier result, or identify its speakers",
    "speakers": "rename, merge or forget speakers of a result",
    "audit": "list the doubtful labels of a labelled corpus",
    "find": "rank a result's speakers by how like a sample they sound",
    "report": "write a page for checking a result by eye and by ear",
    "export": "write a result as a table, a data set or annotations",
    "label": "put speakers on a transcript in JSON, SRT or VTT",
    "score": "compare a clustering with the true speakers",
    "features": "compute features, into a new data directory",
    "vad": "mark the frames of speech, into a new data directory",
    "embed": "extract speaker embeddings, into a new data directory",
    "fetch": "download a published network now, for use offline",
    "compile": "compile every kernel now, so that no first run has to",
    "stats": "reduce utterances to a method's statistics, for cluster --stats-dir",
    "ubm": "train a universal background model, the prior of the GMM methods",
    "rttm": "write RTTM from an utt2spk",
    "relabel": "make a Kaldi data directory with the speakers that were found",
    "wav": "print one channel of a recording as WAV, for Kaldi",
    "data": "validate, fix, subset, combine or split data directories",
}


def guarded(program: str, action: Callable[[], int | None]) -> int:
    """Run a program's body, turning what a user can cause into a message and an exit status."""
    # Work is spread over our own threads, which BLAS's would compete with.
    for name in ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"):
        os.environ[name] = "1"
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        return action() or 0
    except InputError as error:
        message = str(error)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except OSError as error:
        message = f"{error.filename}: {error.strerror}" if error.filename else str(error)
    except MemoryError:
        message = "out of memory; allow more, or use a method that streams the frames"
    except ModuleNotFoundError as error:
        message = f"{sys.executable} lacks the package {error.name}; run install.sh, or set UOCLUST_PYTHON"
    except KeyboardInterrupt:
        print(f"{program}: interrupted; run it again to go on", file=sys.stderr)
        return 130
    print(f"{program}: error: {message}", file=sys.stderr)
    return 1


def log_peak_memory() -> None:
    """For a job's log, so that its memory can be asked of a scheduler."""
    unit = 1 if sys.platform == "darwin" else 1024
    print(f"# Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6:.0f} MB", file=sys.stderr)


def run(argv: list[str]) -> int | None:
    parser = argparse.ArgumentParser(
        prog="uoclust", description="Cluster unlabelled speech by speaker.", suggest_on_error=True
    )
    parser.add_argument("--version", action="version", version=f"uoclust {__version__}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, allow_abbrev=False)
        if argv[:1] == [name]:  # only the chosen command pays for its imports
            module = import_module(f"uoclust.cli.{name}")
            command.description = module.__doc__
            module.add_arguments(command)
            command.set_defaults(run=module.run)
            if name != "data" and "--" not in argv:  # options among the operands; argparse fails at it in these cases
                return module.run(command.parse_intermixed_args(argv[1:]))
    arguments = parser.parse_args(argv or ["--help"])
    return arguments.run(arguments)


def main() -> int:
    argv = sys.argv[1:]
    if argv[:1] == ["launch"]:  # the `$cmd` protocol has a syntax of its own; the scripts in utils/ call this
        return guarded("uoclust", lambda: import_module("uoclust.runtime.launch").main(argv[1], argv[2:]))
    if argv[:1] == ["job"]:
        return guarded("uoclust", lambda: import_module("uoclust.cli.job").main(argv[1:]))
    return guarded("uoclust", lambda: run(argv))
