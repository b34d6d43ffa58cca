"""What the two papers' protocols share: labelled sets, settings, tables, figures and the command line."""

import argparse
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, fields, make_dataclass
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from uoclust.cli import guarded, inputs, values
from uoclust.core.arrays import ArrayDict
from uoclust.core.errors import InputError, some, warn
from uoclust.core.options import Options, flag
from uoclust.data.corpus import Corpus
from uoclust.data.speech import CorpusSpeech
from uoclust.features.config import read_config
from uoclust.io.tables import read_utt2spk, write_lines
from uoclust.methods import METHODS, method_name
from uoclust.pipelines.job import Input, one_blas_thread, open_corpus
from uoclust.runtime.atomic import publishing
from uoclust.runtime.runner import Runner


class LabelledSet:
    """A data directory whose utt2spk is the truth."""

    def __init__(self, directory: Path, feats: str | None) -> None:
        self.name, self.input = directory.name.removesuffix("_feats"), Input(directory, feats=feats)

    @cached_property
    def corpus(self) -> Corpus:
        return open_corpus(self.input, "feats")

    @cached_property
    def truth(self) -> dict[str, str]:
        return read_utt2spk(self.input.path / "utt2spk")

    def summary(self, options: Options) -> Any:
        return METHODS[method_name(options)].summarise(CorpusSpeech(self.corpus, Runner(1)), options)


def read_settings[Settings](kind: type[Settings], paths: Sequence[Path], **overrides: object) -> Settings:
    """A dataclass from files of `--name=value`. Later files win, and the `overrides` that are not None win over all."""
    declared = [(item.name, item.type, None) for item in fields(kind)]  # type: ignore[arg-type]
    layers = [*(asdict(read_config(path, make_dataclass("Layer", declared))) for path in paths), overrides]
    given = {name: value for layer in layers for name, value in layer.items() if value is not None}
    try:
        if missing := [flag(name) for name, *_ in declared if name not in given]:
            raise InputError(f"add a line for {some(missing)}")
        return kind(**given)
    except InputError as error:
        raise InputError(f"{paths[-1]}: {error}") from None


def write_settings(path: Path, settings: Any) -> None:
    write_lines(path, (f"{flag(name)}={value}" for name, value in asdict(settings).items()))


def check_schedule(seeds: int, sweeps: int, burn_in: int) -> None:
    if seeds < 1:
        raise InputError("--seeds must be 1 or more")
    if not 0 <= burn_in < sweeps:
        raise InputError(f"--burn-in is {burn_in}, and must be from 0 to less than --sweeps, which is {sweeps}")


def made_by(stage: str, path: Path) -> Path:
    if not path.exists():
        raise InputError(f"{path} is missing; run the stage that {stage} first")
    return path


class Stage:
    """One call of a protocol's program."""

    def __init__(self, arguments: argparse.Namespace) -> None:
        self.arguments, self.out = arguments, Path(arguments.out)
        self.sets = {each.name: each for each in (LabelledSet(path, arguments.feats) for path in arguments.sets)}
        self.work = inputs.execution_of(arguments).runner(self.out / f".work-{arguments.stage}", self._identity)

    def _identity(self) -> object:
        ubm = self.arguments.ubm and self.arguments.ubm.read_bytes()
        return [(each.corpus.fingerprint(), each.truth) for each in self.sets.values()], ubm

    def settings[Settings](self, kind: type[Settings]) -> Settings:
        return read_settings(kind, self.arguments.conf, seeds=self.arguments.seeds)

    def spread(self, name: str, items: Sequence[Any], compute: Callable[[Any], ArrayDict]) -> list[ArrayDict]:
        """`compute` on each item, over the jobs of `$cmd`."""
        with one_blas_thread():
            return self.work.phase(name, len(items), lambda index: compute(items[index]), items)

    def publish_table(self, text: str, figures: Mapping[str, Callable[[], Any]]) -> None:
        can_draw = find_spec("matplotlib") is not None
        with publishing(self.out) as scratch:
            (scratch / "RESULTS.md").write_text(text, encoding="utf-8")
            for name, draw in figures.items():
                if can_draw:
                    draw().savefig(scratch / name)
                else:
                    (self.out / name).unlink(missing_ok=True)  # it would show earlier runs
        if not can_draw:
            warn(f"for {some(figures)}, run `{sys.executable} -m pip install matplotlib`, and then this stage again")


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, ["---"] * len(header), *rows))


def new_figure(panels: int, **options: Any) -> tuple[Any, Any]:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(4.5 * panels, 3.6), dpi=110, layout="constrained")
    axes = figure.subplots(1, panels, squeeze=False, **options)[0]
    for axis in axes:
        axis.grid(alpha=0.3)
    return figure, axes


def conduct(description: str | None, stages: Sequence[Callable[[Stage], None]]) -> None:
    """The body of a protocol's program, whose first argument names one of the functions `stages`."""
    by_name = {stage.__name__: stage for stage in stages}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("stage", choices=by_name)
    parser.add_argument("sets", type=Path, nargs="*", help="data directories with features and true speakers")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--conf", type=Path, action="append", default=[], help="settings; a later file wins")
    parser.add_argument("--seeds", type=values.positive, help="in place of the settings' number")
    parser.add_argument("--feats", help="one scp for all the sets, in place of their own")
    parser.add_argument("--ubm", type=Path, help="the second paper's prior")
    parser.add_argument("--corpus", help="its name, for the rows of the second paper's table")
    inputs.add_job_arguments(parser)
    arguments = parser.parse_intermixed_args()

    def run() -> None:
        stage = Stage(arguments)
        with inputs.doing_share(stage.work):
            by_name[arguments.stage](stage)

    sys.exit(guarded(parser.prog, run))
