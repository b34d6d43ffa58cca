"""The default method's accuracy, on speakers that the shipped network never heard, and its speed."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

from benchmarks import harness, held_out
from benchmarks.degradations import CONDITIONS
from benchmarks.harness import FIELD_SETS, UNHEARD_SETS, UOCLUST, peer_vectors, truth_of, unpacked, whole_process
from uoclust.encoders import background
from uoclust.engine.results import Clustering
from uoclust.estimators import SpeakerClustering
from uoclust.metrics.clustering import score

KINDS = {"CAM++": ("campplus", 0.51), "GE2E": ("ge2e", 0.27)}  # with the threshold that is best for the read speech


def _background(name: str) -> object:
    return background.SHIPPED if name in FIELD_SETS else held_out.for_set(name)


def _fit(name: str, audio: bool = True, kind: str | None = None, supervectors: bool = False) -> Clustering:
    model = SpeakerClustering(background=str(_background(name)) if supervectors else None)
    vectors = peer_vectors(name, KINDS[kind][0]) if kind else None
    return model.fit(harness.signals_of(name) if audio else (), sample_rate=16000, vectors=vectors).result_


def _table(columns: dict[str, Callable[[str], Clustering]], names: list[str]) -> None:
    def column(run: Callable[[str], Clustering]) -> list[str]:
        scores = [score(truth_of(name).values(), run(name).labels) for name in names]
        return [*(f"{s.k:.3f} ({s.clusters})" for s in scores), f"{np.mean([s.k for s in scores]):.3f}"]

    cells = harness.at_hand({title: partial(column, run) for title, run in columns.items()})
    harness.show(["Set", *cells], zip([*names, "mean"], *cells.values(), strict=True))


def accuracy() -> None:
    """Under the shipped fit, which saw these sets. egs/calibration measures each with a fit that did not."""
    harness.use_cores(2)

    def peer(name: str, kind: str) -> Clustering:
        vectors, threshold = peer_vectors(name, KINDS[kind][0]), KINDS[kind][1]
        return Clustering(fcluster(linkage(vectors, "average", "cosine"), threshold, "distance"))

    def from_features(name: str) -> Clustering:
        whole_process(*UOCLUST, "features", unpacked(name), out := harness.fresh("features"), repeats=1)
        (out / "wav.scp").unlink()
        return SpeakerClustering().fit(out).result_

    columns: dict[str, Callable[[str], Clustering]]
    columns = {"Audio": _fit, "With supervectors": partial(_fit, supervectors=True), "Features only": from_features}
    columns |= {
        "CAM++": partial(_fit, audio=False, kind="CAM++"),
        "CAM++ and audio": partial(_fit, kind="CAM++"),
    }
    columns |= {f"{kind} + AHC": partial(peer, kind=kind) for kind in KINDS}
    for names in harness.sets_at_hand(FIELD_SETS, UNHEARD_SETS):
        _table(columns, names)


def degraded() -> None:
    harness.use_cores(2)
    values: dict[str, list[list[float]]] = {condition: [] for condition in CONDITIONS}
    for name in UNHEARD_SETS:
        signals, models = harness.signals_of(name), [None, str(_background(name))]
        for condition, degrade in CONDITIONS.items():
            rng = np.random.default_rng(0)
            changed = [degrade(signal, rng) for signal in signals]
            found = (SpeakerClustering(background=each).fit_predict(changed, sample_rate=16000) for each in models)
            values[condition].append([score(truth_of(name).values(), labels).k for labels in found])
    harness.show(["Audio", "Default", "With supervectors"], [(k, *np.mean(v, axis=0)) for k, v in values.items()])


def speed() -> None:
    harness.need("ivector-extract")
    model = harness.named_path("UOCLUST_CAMPLUS", "CAM++ as an ONNX file")
    data, out = unpacked("ocean-144x8"), harness.fresh("speed")
    ours = whole_process(*UOCLUST, "cluster", data, out / "speakers", repeats=5)
    theirs = whole_process("bash", harness.ROOT / "benchmarks/peers/ivectors.sh", data, out / "kaldi", repeats=2)
    harness.race("Audio to labels, whole process", "Kaldi's i-vectors alone", theirs.seconds, ours.seconds, str(ours))
    theirs = whole_process(*UOCLUST, "embed", data, out / "vectors", "--onnx", model, repeats=1)
    harness.race("The same", "CAM++ vectors alone, by onnxruntime", theirs.seconds, ours.seconds)
    print("With supervectors:", whole_process(*UOCLUST, "cluster", data, out / "both", "--background", "shipped"))


if __name__ == "__main__":
    harness.main(accuracy, degraded, speed)
