"""The stages of egs/calibration/run.sh that fit the default method."""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np

from egs.calibration.local import fitting, pools, report
from egs.calibration.local.files import read_calibration, write_json
from uoclust.cli import guarded, inputs, values
from uoclust.core.arrays import ArrayDict
from uoclust.io.hashing import digest_of
from uoclust.pipelines.job import one_blas_thread
from uoclust.runtime.atomic import replacing


@one_blas_thread()
def run(arguments: argparse.Namespace) -> None:
    exp, sets = arguments.exp, pools.read_sets(arguments.sets)
    stored = {each: exp / "embeddings" / f"{each.name}.npz" for each in sets}
    folds = ["", *sorted({each.fold for each in sets})]  # what each fit leaves out
    fits = [exp / (f"without_{fold}.json" if fold else "calibration.json") for fold in folds]
    searched = [exp / "search" / path.name for path in fits]

    def loaded(without: str = "") -> list[pools.Pool]:
        return [pool for each in sets if each.fold != without for pool in pools.load(stored[each], each)]

    def embed(index: int) -> ArrayDict:
        arrays = pools.embed(arguments.corpus / sets[index].name, sets[index])
        with replacing(stored[sets[index]]) as file:
            np.savez(file, allow_pickle=False, **arrays)
        return {}

    def search(index: int) -> ArrayDict:
        numbers = fitting.fit_labelling(loaded(folds[index]), arguments.generations)
        write_json(searched[index], {"numbers": numbers._asdict()})
        return {}

    def doubt(index: int) -> ArrayDict:
        write_json(
            fits[index],
            fitting.fit_doubt(read_calibration(searched[index]), loaded(folds[index]), arguments.generations),
        )
        return {}

    def spread(count: int, compute: Callable[[int], ArrayDict], identity: object) -> None:
        work = inputs.execution_of(arguments).runner(exp / ".work", lambda: (sets, identity))
        with inputs.doing_share(work):
            work.phase(arguments.stage, count, compute)

    if arguments.stage == "embed":
        spread(len(sets), embed, arguments.corpus)
    elif arguments.stage == "search":
        spread(len(folds), search, (arguments.generations, *map(digest_of, [fitting.START, *stored.values()])))
    elif arguments.stage == "doubt":
        spread(len(folds), doubt, (arguments.generations, *map(digest_of, searched)))
    else:
        numbers = dict(zip(folds, map(read_calibration, fits), strict=True))
        with replacing(exp / "RESULTS.md") as file:
            file.write(report.report(loaded(), numbers).encode())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stage", choices=("embed", "search", "doubt", "report"))
    parser.add_argument("exp", type=Path)
    parser.add_argument("--sets", type=Path, required=True)
    parser.add_argument("--corpus", type=Path)
    parser.add_argument("--generations", type=values.positive)
    inputs.add_job_arguments(parser)
    sys.exit(guarded("calibration", lambda: run(parser.parse_args())))
