"""UO-DPMM, BIC and the front end, each beside its baseline, on one core."""

import numpy as np

from benchmarks import harness
from benchmarks.harness import UOCLUST, race, speech_of, timed, truth_of, unpacked, whole_process
from benchmarks.peers import plain
from uoclust import cli
from uoclust.core.arrays import Array
from uoclust.core.options import BicOptions, DpmmOptions
from uoclust.io.tables import read_table
from uoclust.methods import bic, dpmm
from uoclust.metrics.clustering import score
from uoclust.runtime.runner import Runner

LARGE = "ocean-144x8"


def _plain_features(name: str) -> list[Array]:
    return plain.features(read_table(unpacked(name) / "wav.scp").values())


def sampler() -> None:
    rows = []
    for name, seeds in (("ocean-24x8", 20), (LARGE, 8)):
        truth, moments = list(truth_of(name).values()), dpmm.summarise(speech_of(name), DpmmOptions())
        theirs = plain.moments(_plain_features(name))
        contenders = {
            "plain compiled sampler": lambda seed, x=theirs: plain.dpmm(x, -440.0, 200, seed),
            "uoclust": lambda seed, x=moments: dpmm.cluster(x, DpmmOptions(seed=seed), Runner(1)).labels,
        }
        for label, run in contenders.items():
            times, labellings = zip(*(timed(lambda s=seed, f=run: f(s), 1) for seed in range(seeds)), strict=True)  # type: ignore[misc]
            values = [score(truth, labels).k for labels in labellings]
            rows.append([name, label, f"{np.mean(values):.3f} ± {np.std(values):.3f}", float(np.median(times))])
    harness.show(["Set", "Sampler", "K over seeds", "Seconds for 200 sweeps"], rows)


def merging() -> None:
    features, options = _plain_features(LARGE), BicOptions(alpha=1.0)
    moments = bic.summarise(speech_of(LARGE), options)
    ours, labels = timed(lambda: bic.cluster(moments, options, Runner(1)).labels)
    theirs, expected = timed(lambda: plain.bic(features, 1.0), 2)
    race("BIC", "plain NumPy", theirs, ours, f"Same partition: {score(expected, labels).k == 1}.")


def mfcc() -> None:
    harness.need("compute-mfcc-feats")
    data, out = unpacked(LARGE), harness.fresh("mfcc")
    (out / "conf").write_text("--dither=0\n")
    theirs = whole_process("compute-mfcc-feats", "--dither=0", f"scp:{data}/wav.scp", f"ark:{out}/kaldi.ark").seconds
    arguments = ["features", str(data), str(out / "ours"), "--mfcc-config", str(out / "conf")]
    whole = whole_process(*UOCLUST, *arguments)
    race("MFCC, files to archives", "Kaldi", theirs, timed(lambda: cli.run(arguments))[0], f"With imports: {whole}.")


def commands() -> None:
    data, out = unpacked(LARGE), harness.fresh("commands")
    calls = {
        "--help": ["--help"],
        "score": ["score", data / "ref_utt2spk", data / "utt2spk"],
        "cluster --method dpmm": ["cluster", data, out, "--method", "dpmm"],
        "cluster --method bic": ["cluster", data, out, "--method", "bic"],
    }
    harness.show(["Command", "Whole process"], [(k, whole_process(*UOCLUST, *v)) for k, v in calls.items()])  # type: ignore[misc]


if __name__ == "__main__":
    harness.main(sampler, merging, mfcc, commands)
