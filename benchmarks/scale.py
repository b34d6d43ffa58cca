"""Archive sizes, on two cores. The vectors are synthetic, and the long audio is repeated."""

import filecmp
import json
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile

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


class _Set(NamedTuple):
    data: Path
    truth: Array
    centres: Array

    @classmethod
    def drawn(cls, count: int, speakers: int, zipf: bool) -> _Set:
        truth, centres = _population().speakers(count, speakers, zipf)
        write_vectors(data := harness.fresh("synthetic"), _population().vectors(truth, centres))
        return cls(data, truth, centres)

    @property
    def arguments(self) -> list[object]:
        return ["--vectors", self.data / "vectors.scp", self.data, self.data / "out"]

    def vectors(self) -> Iterator[Array]:
        return _population().vectors(self.truth, self.centres)

    def k_by_true_centres(self) -> float:
        """The square of the share of a sample that is right, which is K where errors scatter."""
        some = next(self.vectors())[:_SAMPLE]
        return float((nearest_centres(some, self.centres) == self.truth[: len(some)]).mean() ** 2)

    def clustered(self, repeats: int = 1) -> list[object]:
        cost = whole_process(*UOCLUST, "cluster", *self.arguments, repeats=repeats)
        labels = _labels(self.data / "out")
        return [_found(labels), score(self.truth, labels).k, self.k_by_true_centres(), cost]


_SAMPLE = 20_000
_COLUMNS = ["Found (with several utterances)", "K", "K by true centres", "Whole process"]
_population = cache(Population.measured)


def _labels(out: Path) -> Array:
    return np.loadtxt(out / "labels", int, usecols=1)


def _found(labels: Array) -> str:
    sizes = np.unique(labels, return_counts=True)[1]
    return f"{len(sizes):,} ({np.count_nonzero(sizes > 1):,})"


def _at_size(*sizes: tuple[int, int, bool]) -> None:
    harness.use_cores(2)
    for count, speakers, zipf in sizes:
        drawn, new = _Set.drawn(count, speakers, zipf), harness.fresh("new")
        row, out = drawn.clustered(), drawn.data / "out"
        scp = write_vectors(new, _population().vectors(drawn.truth[:1000], drawn.centres, 2), "v")
        np.save(new / "sample.npy", next(_population().vectors(np.array([speakers // 2]), drawn.centres, 3)))
        row += [whole_process(*UOCLUST, "find", out, new / "sample.npy", repeats=2)]
        row += [whole_process(*UOCLUST, "update", out, new, new / "out", "--vectors", scp, repeats=1)]
        model, more = SpeakerClustering.load(out), next(_population().vectors(drawn.truth[:1000], drawn.centres, 2))
        row += [f"{timed(partial(model.partial_fit, vectors=more), repeats=1)[0]:.2f} s"]
        del model
        name = f"{count:,} of {speakers:,}, {'Zipf' if zipf else 'equal'}"
        harness.show(["Vectors", *_COLUMNS, "find", "Adding 1,000", "By partial_fit"], [[name, *row]])
        print(read_summary(out)["seconds"], flush=True)


def small() -> None:
    _at_size((20_000, 500, True), (100_000, 2000, True), *((100_000, count, False) for count in (10_000, 50_000)))


def two_million() -> None:
    _at_size((2_000_000, 2000, True), (2_000_000, 2000, False))


def ten_million_zipf() -> None:
    _at_size((10_000_000, 100_000, True))


def ten_million_equal() -> None:
    _at_size((10_000_000, 100_000, False))


def peers() -> None:
    if not all(map(find_spec, ("faiss", "igraph"))):
        harness.skip("faiss-cpu and igraph are not installed")
    harness.use_cores(2)
    drawn, work = _Set.drawn(1_000_000, 10_000, True), harness.fresh("graph")
    rows = [["uoclust", *drawn.clustered()]]
    np.save(work / "vectors.npy", np.concatenate([unit(block) for block in drawn.vectors()]))
    command = "env", "OMP_NUM_THREADS=2", "OPENBLAS_NUM_THREADS=2", sys.executable, "-m", "benchmarks.peers.graph"
    megabytes = whole_process(*command, work / "vectors.npy", work, repeats=1).megabytes
    for name, seconds in json.loads((work / "seconds.json").read_bytes()).items():
        labels = np.load(work / f"{name}.npy")
        rows.append(
            [f"faiss, {name}", _found(labels), score(drawn.truth, labels).k, "", harness.Cost(seconds, megabytes)]
        )
    harness.show(["A million vectors of 10,000 speakers, Zipf", *_COLUMNS], rows)


def _task_of(log: Path) -> str:
    """The id of the second task of the array that writes beside this log, and of no other."""
    listing = subprocess.check_output(["squeue", "--me", "--noheader", "--array", "--format=%i %o"], text=True)
    tasks = (line.partition(" ") for line in listing.splitlines())
    return next(
        task for task, _, script in tasks if task.endswith("_2") and Path(script).is_relative_to(log.parents[1])
    )


def slurm() -> None:
    """A task of a late phase is killed, and the step is run again."""
    harness.need("squeue")
    harness.use_cores(2)
    drawn, started = _Set.drawn(1_000_000, 10_000, True), time.perf_counter()
    step = [harness.ROOT / "steps/cluster.sh", "--nj", 2, "--cmd", "run_slurm.sh --mem 2G", *drawn.arguments]
    with subprocess.Popen(list(map(str, step)), stderr=subprocess.DEVNULL) as first:
        log = drawn.data / "out/log/placing6.2.log"
        while first.poll() is None and not (log.exists() and "finished part" in log.read_text()):
            time.sleep(0.2)
        subprocess.run(["scancel", "--signal=KILL", "--full", _task_of(log)], check=True)
    subprocess.run(list(map(str, step)), check=True)
    seconds, peaks = time.perf_counter() - started, dict[str, list[str]]()
    for path in sorted((drawn.data / "out/log").glob("*.log")):
        peaks.setdefault(path.name.partition(".")[0], []).extend(re.findall(r"Peak memory: (\d+)", path.read_text()))
    harness.show(["Phase", "Each job's peak, MB"], [(phase, ", ".join(own)) for phase, own in peaks.items()])
    whole_process(*UOCLUST, "cluster", *drawn.arguments[:-1], drawn.data / "command", repeats=1)
    is_same = filecmp.cmp(drawn.data / "out/utt2spk", drawn.data / "command/utt2spk", shallow=False)
    print(f"Killed run's status: {first.returncode}; both runs: {seconds:.0f} s; the command's labels: {is_same}\n")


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
    rows.append(("By the sharded search, with the adaptation from 800", score(truth.values(), fit()).k))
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
        rows.append((f"{count:,}", f"{speakers:,}", score(truth, _labels(data / "out")).k, cost))
        shutil.rmtree(data)
    harness.show(["Utterances", "Speakers", "K", "200 sweeps, whole process"], rows)
    real = truth_of("ocean-144x8").values()
    exact = score(real, DPMM().fit_predict(unpacked("ocean-144x8"))).k
    dpmm.EXACT, neighbourhoods.SIZE = 0, 300
    forced = score(real, DPMM().fit_predict(unpacked("ocean-144x8"))).k
    print(f"ocean-144x8: K {exact:.3f} by one chain, and {forced:.3f} in neighbourhoods of 300\n")


if __name__ == "__main__":
    harness.main(
        small, peers, two_million, ten_million_zipf, ten_million_equal, slurm, hundred_hours, batches, first_paper
    )
