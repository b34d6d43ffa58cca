"""Archive sizes, on two cores. The vectors are synthetic, and the long audio is repeated."""

import shutil
from functools import partial
from pathlib import Path

import numpy as np
import soundfile
from scipy.cluster.hierarchy import fcluster, linkage
from sklearn.cluster import HDBSCAN
from threadpoolctl import threadpool_limits

from benchmarks import harness
from benchmarks.harness import UOCLUST, timed, truth_of, unpacked, whole_process
from benchmarks.synthetic import Population, nearest_centres, write_vectors
from uoclust.core.arrays import Array, unit
from uoclust.engine import neighbourhoods
from uoclust.estimators import DPMM, SpeakerClustering
from uoclust.evidence.embedding import inference
from uoclust.io.archives import write_entry
from uoclust.io.summary import read_summary
from uoclust.io.tables import read_table, read_utt2spk, write_table
from uoclust.methods import dpmm
from uoclust.metrics.clustering import score


def _k(truth: Array, out: Path) -> float:
    return score(truth.tolist(), read_utt2spk(out / "utt2spk").values()).k


def _cluster(vectors: Array, name: str, repeats: int = 1) -> tuple[Path, harness.Cost]:
    scp = write_vectors(data := harness.fresh(name), vectors)
    return data / "out", whole_process(*UOCLUST, "cluster", data, data / "out", "--vectors", scp, repeats=repeats)


def peers() -> None:
    harness.use_cores(2)
    vectors, truth, _ = Population.measured().draw(20_000, 500)
    out, cost = _cluster(vectors, "peers", repeats=2)
    rows = [("uoclust, whole process", cost.seconds, _k(truth, out))]
    with threadpool_limits(2):
        seconds, tree = timed(lambda: linkage(vectors, "average", "cosine"), 1)
        best = max(score(truth, fcluster(tree, level, "distance")).k for level in np.arange(0.3, 0.8, 0.02))
        rows.append(("SciPy's average linkage, at its best cut", seconds, best))
        seconds, labels = timed(
            lambda: HDBSCAN(2, algorithm="brute", n_jobs=2, copy=False).fit_predict(unit(vectors)), 1
        )
    labels = np.where(labels < 0, -1 - np.arange(len(labels)), labels)
    rows.append(("scikit-learn's HDBSCAN, by brute force", seconds, score(truth, labels).k))
    harness.show(["20,000 vectors, 500 speakers", "Seconds", "K"], [(*row[:2], f"{row[2]:.4f}") for row in rows])


def large() -> None:
    harness.use_cores(2)
    rows = []
    for count, speakers in ((100_000, 2000), (1_000_000, 10_000)):
        vectors, truth, centres = Population.measured().draw(count + 1000, speakers)
        out, cost = _cluster(vectors[:count], "large")
        best = score(truth[:count].tolist(), nearest_centres(vectors[:count], centres).tolist()).k
        scp = write_vectors(new := harness.fresh("new"), vectors[count:], "v")
        added = whole_process(*UOCLUST, "update", out, new, new / "out", "--vectors", scp, repeats=2)
        found, reached = read_summary(out)["counts"]["speakers"], f"{_k(truth[:count], out):.4f}"
        rows.append((f"{count:,}", f"{speakers:,}", f"{found:,}", reached, f"{best:.4f}", cost, added))
        print(read_summary(out)["seconds"], "K after the update:", _k(truth, new / "out"))
    harness.show(["Vectors", "Speakers", "Found", "K", "K by true centres", "Whole process", "Adding 1,000"], rows)


def small_speakers() -> None:
    harness.use_cores(2)
    rows = []
    for each in (2, 5, 10):
        vectors, truth, _ = Population.measured().draw(100_000, 100_000 // each, zipf=False)
        out, cost = _cluster(vectors, "small")
        rows.append((f"{100_000 // each:,}", f"{read_summary(out)['counts']['speakers']:,}", _k(truth, out), cost))
    harness.show(["Speakers of 100,000 vectors", "Found", "K", "Whole process"], rows)


def hundred_hours() -> None:
    harness.use_cores(2)
    paths, data = list(read_table(unpacked("libri-20xall") / "wav.scp").values()), harness.fresh("hours")
    count = round(360_000 / np.mean([soundfile.info(path).duration for path in paths]))
    write_table(data / "wav.scp", {f"u{index}": paths[index % len(paths)] for index in range(count)})
    cost = whole_process(*UOCLUST, "cluster", data, data / "out", repeats=1)
    print(f"100 hours in {count:,} utterances: {cost}; {read_summary(data / 'out')['seconds']}\n")


def batches() -> None:
    """Also what sharding loses on real speech, with the limit of the dense search lowered to force it."""
    harness.use_cores(2)
    name, work = "home-35xall", harness.fresh("batches")
    audio, truth = read_table(unpacked(name) / "wav.scp"), truth_of(name)
    for index, keys in enumerate(np.array_split(np.random.default_rng(0).permutation(sorted(audio)), 8)):
        (work / f"data{index}").mkdir()
        write_table(work / f"data{index}/wav.scp", {key: audio[key] for key in keys})
        command = ["update", work / f"out{index - 1}"] if index else ["cluster"]
        whole_process(*UOCLUST, *command, work / f"data{index}", work / f"out{index}", repeats=1)
    rows = [("In 8 batches", score(truth, read_utt2spk(work / "out7/utt2spk")).k)]
    fit = partial(SpeakerClustering().fit_predict, unpacked(name))
    rows.append(("At once", score(truth.values(), fit()).k))
    dense, inference.DENSE = inference.DENSE, 800
    rows.append(("By the sharded search, with the scale from 800", score(truth.values(), fit()).k))
    inference.DENSE = dense
    harness.show([name, "K"], rows)


def first_paper() -> None:
    """UO-DPMM on synthetic Gaussian speakers: 100 frames of 39 features in each utterance."""
    harness.use_cores(2)
    rows = []
    for count, speakers in ((20_000, 400), (100_000, 2000)):
        rng, data, entries = np.random.default_rng(0), harness.fresh("first_paper"), {}
        truth, centres = rng.integers(speakers, size=count), rng.normal(0, 1.5, (speakers, 39)).astype(np.float32)
        with (data / "feats.ark").open("wb") as file:
            for index, who in enumerate(truth):
                frames = centres[who] + rng.standard_normal((100, 39), np.float32)
                entries[f"u{index:07d}"] = f"{file.name}:{write_entry(file, f'u{index:07d}', frames)}"
        write_table(data / "feats.scp", entries)
        cost = whole_process(*UOCLUST, "cluster", data, data / "out", "--method", "dpmm", repeats=1)
        rows.append((f"{count:,}", f"{speakers:,}", _k(truth, data / "out"), cost))
        shutil.rmtree(data)
    harness.show(["Utterances", "Speakers", "K", "200 sweeps, whole process"], rows)
    real = truth_of("ocean-144x8").values()
    exact = score(real, DPMM().fit_predict(unpacked("ocean-144x8"))).k
    dpmm.EXACT, neighbourhoods.SIZE = 0, 300
    forced = score(real, DPMM().fit_predict(unpacked("ocean-144x8"))).k
    print(f"ocean-144x8: K {exact:.3f} by one chain, and {forced:.3f} in neighbourhoods of 300\n")


if __name__ == "__main__":
    harness.main(peers, large, small_speakers, hundred_hours, batches, first_paper)
