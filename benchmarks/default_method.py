"""The default method's accuracy, on speakers that its background model never heard, and its speed."""

import os
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np
import soundfile
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.optimize import linear_sum_assignment

from benchmarks import harness, held_out
from benchmarks.degradations import CONDITIONS
from benchmarks.harness import UOCLUST, set_names, speech_root, truth_of, unpacked, whole_process
from uoclust.arrays import Array
from uoclust.estimators import SpeakerClustering
from uoclust.io.tables import read_table
from uoclust.models import auto
from uoclust.options import AutoOptions
from uoclust.results import Clustering
from uoclust.runner import Runner
from uoclust.scoring import score
from uoclust.speech import ArraySpeech
from uoclust.voice.points import Encoder, Points, normalised

KINDS = {"CAM++": ("campplus", 0.51), "GE2E": ("ge2e", 0.27)}  # with the peer's threshold, the best for these sets


def _audio(name: str) -> list[Array]:
    return [soundfile.read(path, dtype="float32")[0] for path in read_table(unpacked(name) / "wav.scp").values()]


def _points(signals: list[Array], background: Path) -> Points:
    return auto.summarise(ArraySpeech(signals, (), 16000, Runner()), AutoOptions(background=background))


@cache
def _held_out_points(name: str) -> Points:
    return _points(_audio(name), held_out.for_set(name))


def _vectors(name: str, kind: str) -> Array:
    return np.load(speech_root() / f"sets/{name}.npz")[KINDS[kind][0]]


def _cluster(name: str, audio: bool, kind: str | None) -> Clustering:
    points = _held_out_points(name) if audio else Points(np.zeros((len(truth_of(name)), 0)), Encoder("", None, "given"))
    rows = np.hstack([points.rows, normalised(_vectors(name, kind))]) if kind else points.rows
    return auto.cluster(points._replace(rows=rows.astype(np.float16)), AutoOptions(), Runner())


def _wrong(truth: list[str], labels: Array) -> Array:
    """Outside the best one-to-one pairing of clusters with speakers."""
    speakers = np.unique(truth, return_inverse=True)[1]
    table = np.zeros((labels.max() + 1, speakers.max() + 1))
    np.add.at(table, (labels, speakers), 1)
    paired, pairs = np.full(len(table), -1), linear_sum_assignment(table, maximize=True)
    paired[pairs[0]] = pairs[1]
    return paired[labels] != speakers


def _table(columns: dict[str, Callable[[str], Clustering]], names: list[str]) -> None:
    cells = []
    for run in columns.values():
        results, caught, errors, covered = {name: run(name) for name in names}, 0, 0, 0
        scores = [score(truth_of(name).values(), result.labels) for name, result in results.items()]
        for (name, result), each in zip(results.items(), scores, strict=True):
            if result.confidence is not None and result.count_posterior:
                wrong = _wrong(list(truth_of(name).values()), result.labels)
                caught += wrong[np.argsort(result.confidence, kind="stable")[: len(wrong) // 10]].sum()
                errors, covered = errors + wrong.sum(), covered + (each.speakers in result.count_posterior)
        extras = [f"{caught} of {errors}", f"{covered} of {len(names)}"] if errors else ["", ""]
        cells.append([*(f"{s.k:.3f} ({s.clusters})" for s in scores), f"{np.mean([s.k for s in scores]):.3f}", *extras])
    titles = [*names, "mean", "errors in the least confident tenth", "true count within the posterior"]
    harness.show(["Set", *columns], zip(titles, *cells, strict=True))


def accuracy() -> None:
    harness.use_cores(2)

    def peer(name: str, kind: str) -> Clustering:
        return Clustering(fcluster(linkage(_vectors(name, kind), "average", "cosine"), KINDS[kind][1], "distance"))

    def corpus_left_out(name: str) -> Clustering:
        return auto.cluster(_points(_audio(name), held_out.without_corpus_of(name)), AutoOptions(), Runner())

    def from_features(name: str) -> Clustering:
        whole_process(*UOCLUST, "features", unpacked(name), out := harness.fresh("features"), repeats=1)
        (out / "wav.scp").unlink()
        return SpeakerClustering().fit(out).result_

    columns: dict[str, Callable[[str], Clustering]]
    columns = {"Audio": lambda name: _cluster(name, True, None), "Corpus left out": corpus_left_out}
    _table(columns | {"Features only": from_features}, set_names())
    columns = {}
    for kind in KINDS:
        columns[f"{kind} + AHC"] = lambda name, kind=kind: peer(name, kind)  # type: ignore[misc]
        columns[kind] = lambda name, kind=kind: _cluster(name, False, kind)  # type: ignore[misc]
        columns[f"{kind} and audio"] = lambda name, kind=kind: _cluster(name, True, kind)  # type: ignore[misc]
    _table(columns, set_names())


def draws() -> None:
    """Fresh sets, drawn from either half of the speakers. Files are cut to 10 s."""
    harness.use_cores(2)
    shapes = {
        "ocean": [(1, 20), (2, 15), (24, 8), (80, 8), (50, 0)],
        "an4": [(2, 13), (20, 8)],
        "sessions": [(1, 30), (8, 5), (8, 20)],
    }
    results: dict[str, list[tuple[float, bool]]] = {}
    for fold in (0, 1):
        (background, corpora), rng = held_out.half(fold), np.random.default_rng(fold)
        for corpus, own in shapes.items():
            who = np.array([speaker for speaker, paths in corpora[corpus].items() for _ in paths])
            signals = [
                soundfile.read(p, 160_000, dtype="float32")[0] for paths in corpora[corpus].values() for p in paths
            ]
            points = _points(signals, background)
            for speakers, each in own * 5:
                chosen = enumerate(rng.choice(np.unique(who), speakers, replace=False), 1)
                picks = [
                    rng.permutation(np.flatnonzero(who == name))[: each or max(1, 40 // rank)] for rank, name in chosen
                ]
                rows = rng.permutation(np.concatenate(picks))
                found = score(
                    who[rows], auto.cluster(points._replace(rows=points.rows[rows]), AutoOptions(), Runner()).labels
                )
                is_close = abs(found.clusters - speakers) <= (0.3 if corpus == "an4" else 0.15) * speakers
                results.setdefault(f"{corpus} {speakers} × {each or 'Zipf'}", []).append((found.k, is_close))
    rows_shown = [
        (name, float(np.mean([k for k, _ in own])), min(own)[0], f"{sum(close for _, close in own)} of {len(own)}")
        for name, own in results.items()
    ]
    harness.show(["Shape", "Mean K", "Lowest K", "Count within tolerance"], rows_shown)


def degraded() -> None:
    harness.use_cores(2)
    values: dict[str, list[float]] = {condition: [] for condition in CONDITIONS}
    for name in set(set_names()) - {"libri-20xall"}:
        signals = _audio(name)
        for condition, degrade in CONDITIONS.items():
            rng = np.random.default_rng(0)
            points = _points([degrade(signal, rng) for signal in signals], held_out.for_set(name))
            values[condition].append(
                score(truth_of(name).values(), auto.cluster(points, AutoOptions(), Runner()).labels).k
            )
    harness.show(["Audio", "Mean K", "Lowest K"], [(k, float(np.mean(v)), min(v)) for k, v in values.items()])


def speed() -> None:
    harness.need("ivector-extract")
    data, out = unpacked("ocean-144x8"), harness.fresh("speed")
    ours = whole_process(*UOCLUST, "cluster", data, out)
    theirs = whole_process("bash", speech_root().parent / "peers/kaldi_ivector.sh", data, repeats=2)
    harness.race("Audio to labels, whole process", "Kaldi's i-vectors alone", theirs.seconds, ours.seconds, str(ours))
    if model := os.environ.get("UOCLUST_CAMPLUS"):
        theirs = whole_process(*UOCLUST, "embed", data, out / "vectors", "--onnx", model, repeats=1)
        harness.race("The same", "CAM++ vectors alone, by onnxruntime", theirs.seconds, ours.seconds)


if __name__ == "__main__":
    harness.main(accuracy, draws, degraded, speed)
