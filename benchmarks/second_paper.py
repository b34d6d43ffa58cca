"""The mixtures of GMMs and the UBM, each beside its baseline."""

import shutil
import subprocess
import warnings

import numpy as np
from sklearn.mixture import GaussianMixture

from benchmarks import harness
from benchmarks.harness import UOCLUST, race, speech_of, timed, truth_of, unpacked, whole_process
from uoclust.core.gmm import Gmm, accumulate, expand
from uoclust.engine.priors import finite_dirichlet
from uoclust.estimators import DPMM, DPMoGMM, MoGMMGibbs, MoGMMVB
from uoclust.features import ubm
from uoclust.io.archives import ArchiveReader
from uoclust.io.tables import read_table, write_table
from uoclust.methods import mogmm, mogmm_vb
from uoclust.methods.frame_sampler import FrameSampler, Items
from uoclust.metrics.clustering import score
from uoclust.runtime.runner import Runner

LARGE = "libri-20xall"


def iterations() -> None:
    options, rng = MoGMMVB(num_speakers=20, components=2), np.random.default_rng(0)
    problem = mogmm.Problem(mogmm.summarise(speech_of(LARGE), options), options, Runner(1))
    frames = problem.frames.rows

    def fit(count: int) -> float:
        with warnings.catch_warnings(action="ignore"):
            mixture = GaussianMixture(40, covariance_type="diag", max_iter=count, tol=0, init_params="random_from_data")
            return timed(lambda: mixture.fit(frames), 2)[0]

    theirs, peer = (fit(6) - fit(1)) / 5, "an EM iteration of scikit-learn's GaussianMixture(40)"
    q, fixed = mogmm_vb.start(problem, options, rng, None)
    race(
        f"A VB iteration on {len(frames):,} frames", peer, theirs, timed(lambda: mogmm_vb.iterate(problem, q, fixed))[0]
    )
    items = Items(problem, None)
    prior, labels = finite_dirichlet(0, 20, problem.frames.size), problem.start(options, items.item_of, 0, rng)
    sampler = FrameSampler(items, prior, labels, rng)

    def sweep() -> None:
        sampler.resample_frames(1.0)
        sampler.partition.gibbs(rng)

    race("A Gibbs sweep", peer, theirs, timed(sweep)[0])


def _features(name: str) -> dict[str, str]:
    out = harness.fresh("features")
    whole_process(*UOCLUST, "features", unpacked(name), out, repeats=1)
    return read_table(out / "feats.scp")


def _read_kaldi_gmm(path: object) -> Gmm:
    text = subprocess.run(["gmm-global-copy", "--binary=false", str(path), "-"], capture_output=True, text=True).stdout
    _, weights, scaled, precisions = (np.array(part.split("]")[0].split(), float) for part in text.split("[")[1:])
    return Gmm(weights, (scaled / precisions).reshape(len(weights), -1), 1 / precisions.reshape(len(weights), -1))


def background() -> None:
    harness.need("gmm-global-init-from-feats")
    entries, out = _features(LARGE), harness.fresh("ubm")
    write_table(out / "feats.scp", entries)
    kaldi = ["gmm-global-init-from-feats", "--num-gauss=64", "--num-threads=1", f"scp:{out}/feats.scp", out / "kaldi"]
    theirs = whole_process(*kaldi, repeats=1).seconds
    ours = whole_process(*UOCLUST, "ubm", out, out / "ours", "--components", 64).seconds
    frames = expand(np.concatenate([ArchiveReader().read(entry) for entry in entries.values()]))
    models = ubm.load(out / "ours/ubm.npz"), _read_kaldi_gmm(out / "kaldi")
    fits = " against ".join(f"{accumulate(model.coefficients, frames)[1] / len(frames):.3f}" for model in models)
    race("A 64-component UBM, whole process", "Kaldi", theirs, ours, f"Log likelihood a frame: {fits}.")


def largest() -> None:
    """The set's utterances are repeated to reach the size, so this is for timing only."""
    entries, out = list(_features(LARGE).values()), harness.fresh("largest")
    lengths = np.cumsum([len(ArchiveReader().read(entry)) for entry in entries] * 3)
    write_table(out / "feats.scp", {f"u{n}": entries[n % len(entries)] for n in range(lengths.searchsorted(3e6) + 1)})
    harness.use_cores(2)
    command = [*UOCLUST, "cluster", out, out / "out", "--method", "mogmm-gibbs", "--num-speakers", 20]
    rows = [(count, whole_process(*command, "--components", count, repeats=1)) for count in (2, MoGMMGibbs.components)]
    harness.show(["Components", "50 sweeps over 3 M frames, two cores"], rows)
    shutil.rmtree(out)


def accuracy() -> None:
    harness.use_cores(2)
    truth, rows = truth_of("libri-10x20").values(), []
    for kind in (MoGMMGibbs, MoGMMVB):
        models = (kind(num_speakers=10, seed=seed) for seed in range(10))
        values = [score(truth, model.fit_predict(unpacked("libri-10x20"))).k for model in models]
        rows.append((kind.method, min(values), float(np.mean(values))))
    harness.show(["libri-10x20, 10 seeds", "Lowest K", "Mean K"], rows)
    names = harness.set_names()
    scores = [[score(truth_of(n).values(), kind().fit_predict(unpacked(n))) for kind in (DPMM, DPMoGMM)] for n in names]
    cells = [[name, *(f"{s.k:.3f} ({s.clusters})" for s in pair)] for name, pair in zip(names, scores, strict=True)]
    means = np.mean([[s.k for s in pair] for pair in scores], axis=0).tolist()
    harness.show(["Set", "dpmm", "dp-mogmm"], [*cells, ["mean", *means]])


if __name__ == "__main__":
    harness.main(iterations, background, largest, accuracy)
