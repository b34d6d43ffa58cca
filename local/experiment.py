"""What the two papers' protocols share: labelled sets, trials spread over `$cmd`, tables and figures."""

import argparse
import sys
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from uoclust.cli import guarded, inputs, values
from uoclust.core.arrays import Array
from uoclust.core.options import Options
from uoclust.data.corpus import read_corpus
from uoclust.data.speech import CorpusSpeech
from uoclust.data.wav_scp import bypass_pipes
from uoclust.io.tables import read_utt2spk
from uoclust.methods import METHODS
from uoclust.metrics.clustering import score
from uoclust.runtime.atomic import publishing
from uoclust.runtime.checkpoints import CheckpointRunner
from uoclust.runtime.runner import Runner

MEASURES = ("Clusters", "ACP", "ASP", "K")
CLUSTERS, K_VALUE, SECONDS = 0, 3, 4


class LabelledSet:
    """A data directory whose utt2spk is the truth."""

    def __init__(self, directory: Path, feats: str | None) -> None:
        self.name, self.corpus = directory.name, bypass_pipes(read_corpus(directory, feats=feats))
        speakers = read_utt2spk(directory / "utt2spk")
        self.truth = [speakers[key] for key in self.corpus.segments]

    @cached_property
    def identity(self) -> object:
        return self.corpus.fingerprint(), self.truth

    def summary(self, method: str, options: Options) -> Any:
        return METHODS[method].summarise(CorpusSpeech(self.corpus, Runner(1)), options)

    def measure(self, labellings: Iterable[Array]) -> Array:
        """The mean of MEASURES over the labellings."""
        scores = [score(self.truth, labels.tolist()) for labels in labellings]
        return np.mean([(each.clusters, each.acp, each.asp, each.k) for each in scores], axis=0)


def run_trials(work: CheckpointRunner, name: str, trials: Sequence[Any], trial: Callable[[Any], Array]) -> list[Array]:
    parts = work.phase(name, len(trials), lambda index: {"result": trial(trials[index])}, trials)
    return [part["result"] for part in parts]


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, ["---"] * len(header), *rows))


def formatted(result: Array) -> list[str]:
    return [f"{result[CLUSTERS]:.1f}", *(f"{value:.3f}" for value in result[1:SECONDS]), f"{result[SECONDS]:.3f}"]


def new_figure(panels: int, **options: Any) -> tuple[Any, Any]:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(4.5 * panels, 3.6), dpi=110, layout="constrained")
    axes = figure.subplots(1, panels, squeeze=False, **options)[0]
    for axis in axes:
        axis.grid(alpha=0.3)
    return figure, axes


# Given the arguments and a place for its trials, returns the text of RESULTS.md and the figures by file name.
Experiment = Callable[[argparse.Namespace, list[LabelledSet], CheckpointRunner], tuple[str, dict[str, Any]]]


class Parser(argparse.ArgumentParser):
    """Takes `@FILE` for a file of options: one a line, with # for comments."""

    def __init__(self, description: str | None) -> None:
        super().__init__(description=description, fromfile_prefix_chars="@")

    def convert_arg_line_to_args(self, arg_line: str) -> list[str]:
        return [option] if (option := arg_line.partition("#")[0].strip()) else []


def conduct(parser: Parser, experiment: Experiment, files: Sequence[str] = ()) -> None:
    """The body of a protocol's program. `files` are the arguments that name files it reads."""
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--seeds", type=values.positive, required=True)
    parser.add_argument("sets", type=Path, nargs="+", help="data directories with features and true speakers")
    parser.add_argument("--feats", help="one scp for all the sets, in place of their own")
    inputs.add_job_arguments(parser)
    arguments = parser.parse_args()

    def run() -> None:
        sets = [LabelledSet(directory, arguments.feats) for directory in arguments.sets]
        contents = [getattr(arguments, name).read_bytes() for name in files]
        work = inputs.execution_of(arguments).runner(
            arguments.out / ".work", lambda: ([each.identity for each in sets], contents)
        )
        with inputs.doing_share(work):
            text, figures = experiment(arguments, sets, work)
            with publishing(arguments.out) as scratch:
                (scratch / "RESULTS.md").write_text(text, encoding="utf-8")
                for name, figure in figures.items():
                    figure.savefig(scratch / name)

    sys.exit(guarded(parser.prog, run))
