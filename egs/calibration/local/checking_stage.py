"""The stage of egs/calibration/run.sh that fits the flags and the audit, and measures each set without its fold."""

import argparse
import sys
from pathlib import Path

import numpy as np

from egs.calibration.local import clips, faults, pools
from egs.calibration.local.files import read_calibration, write_json
from uoclust.cli import guarded, values
from uoclust.pipelines.job import one_blas_thread
from uoclust.runtime.atomic import replacing

_FEWEST_SPEAKERS = 6  # for faults of every kind to fit in


def _flags(exp: Path, corpus: Path, sets: list[pools.Listed]) -> str:
    measured = {each: clips.measure(corpus / each.name) for each in sets}
    write_json(exp / "flags.json", clips.fit(list(measured.values()))._asdict())
    levels = {each: clips.fit([own for other, own in measured.items() if other.fold != each.fold]) for each in sets}
    return clips.table({each.name: (measured[each], levels[each]) for each in sets})


def _audit(exp: Path, sets: list[pools.Listed], draws: int) -> str:
    rng, trials = np.random.default_rng(0), {}
    for pool in (pool for each in sets for pool in pools.load(exp / "embeddings" / f"{each.name}.npz", each)):
        if not (pool.width or pool.condition) and (np.bincount(pool.truth) >= 4).sum() >= _FEWEST_SPEAKERS:
            numbers = read_calibration(exp / f"without_{pool.source.fold}.json")
            trials[pool.source, pool.kind] = [faults.trial(pool, numbers, rng) for _ in range(draws)]

    def fitted(without: str) -> dict[str, list[float]]:
        some = [each for (listed, _), own in trials.items() if listed.fold != without for each in own]
        return {kind: faults.fit([each[kind] for each in some]) for kind in faults.KINDS}

    write_json(exp / "audit.json", fitted(""))
    fits, scored = {fold: fitted(fold) for fold in {each.fold for each in sets}}, dict[str, list]()
    for (listed, kind), own in sorted(trials.items(), key=lambda entry: entry[0][1]):
        weights = fits[listed.fold]
        chances = [{name: (x, x.suspects.chances(weights[name])) for name, x in each.items()} for each in own]
        scored.setdefault(f"{kind}, {'read speech' if listed.group == 'read' else listed.name}", []).extend(chances)
    return faults.table(scored)


@one_blas_thread()
def run(arguments: argparse.Namespace) -> None:
    sets = [each for each in pools.read_sets(arguments.sets) if each.group != "heard"]
    tables = _flags(arguments.exp, arguments.corpus, sets), _audit(arguments.exp, sets, arguments.draws)
    with replacing(arguments.exp / "CHECKS.md") as file:
        file.write("\n".join(tables).encode())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("exp", type=Path)
    parser.add_argument("--sets", type=Path, required=True)
    parser.add_argument("--corpus", type=Path, required=True)
    parser.add_argument("--draws", type=values.positive, required=True)
    sys.exit(guarded("calibration", lambda: run(parser.parse_args())))
