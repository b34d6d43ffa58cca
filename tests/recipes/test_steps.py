import argparse
import sys

import pytest
from support import ROOT, make_audio_folder, make_feats_dir, read_all, scored, shell

from uoclust.cli import inputs
from uoclust.core.cores import SLOTS
from uoclust.io.tables import read_table

STEPS = ROOT / "steps"


@pytest.mark.parametrize("step", sorted(STEPS.glob("*.sh")), ids=lambda path: path.name)
def test_usage(step):
    assert "--nj" in shell(step, "--help").stdout
    assert "Usage" in shell(step, status=1).stderr


def test_results_do_not_depend_on_the_jobs_nor_on_odd_paths(uoclust, tmp_path):
    folder, odd = make_audio_folder(tmp_path / "audio", 5, 8), tmp_path / "JOB 'x' \"y\" $(touch made) é"
    options = ["--method", "dpmm", "--chains", 3, "--sweeps", 2]
    uoclust("features", folder, tmp_path / "feats")
    uoclust("cluster", tmp_path / "feats", tmp_path / "direct", *options)
    shell(STEPS / "make_feats.sh", "--nj", 50, folder, odd / "feats", cwd=tmp_path)
    shell(STEPS / "cluster.sh", "--nj", 2, "--skip-bad", "false", *options, odd / "feats", odd / "out", cwd=tmp_path)
    for name in ("utt2spk", "rttm", "trace.tsv"):
        assert (odd / "out" / name).read_text() == (tmp_path / "direct" / name).read_text()
    assert len(list((odd / "feats/log").glob("feats.*"))) == 3
    assert not (tmp_path / "made").exists()


def test_statistics_are_reused_only_while_fresh(tmp_path):
    def cluster(out):
        shell(STEPS / "cluster.sh", "--method", "bic", "--stats-dir", "stats", "data", out, cwd=tmp_path)
        return any((tmp_path / out / "log").glob("covariances.*"))

    make_feats_dir(tmp_path / "data")
    shell(STEPS / "compute_stats.sh", "--method", "bic", "data", "stats", cwd=tmp_path)
    assert not cluster("first")
    truth = make_feats_dir(tmp_path / "data", seed=1)  # the same tables and sizes, with other numbers
    assert cluster("second")
    assert scored(truth, tmp_path / "second").k == 1


def test_features_follow_a_change_of_options(voices, tmp_path):
    for cepstra in (7, 9):
        (tmp_path / "mfcc.conf").write_text(f"--num-ceps={cepstra}\n")
        shell(STEPS / "make_feats.sh", "--mfcc-config", "mfcc.conf", voices, "out", cwd=tmp_path)
        assert {features.shape[1] for features in read_all(tmp_path / "out/feats.scp").values()} == {cepstra}


def test_a_failed_job_fails_the_step_with_its_cause(voices, tmp_path):
    (tmp_path / "wav.scp").write_text(f"a {voices / 'v0-0.wav'}\nb gone.wav\n")
    assert (
        "utterance b: gone.wav: No such file"
        in shell(STEPS / "make_feats.sh", ".", "out", cwd=tmp_path, status=1).stderr
    )
    assert not (tmp_path / "out/feats.scp").exists()
    shell(STEPS / "make_feats.sh", "--skip-bad", "true", ".", "out", cwd=tmp_path)
    assert list(read_table(tmp_path / "out/wav.scp")) == ["a"]


def launcher_that(action, before, folder):
    """A $cmd that runs `action` before the jobs of this log."""
    (path := folder / "launcher").write_text(
        f'#!/bin/sh\ncase "$1 $2" in *{before}*) {action};; esac\nexec {ROOT}/utils/run_local.sh "$@"\n'
    )
    path.chmod(0o755)
    return path


def test_the_jobs_of_an_array_do_not_read_the_tables(uoclust, tmp_path):
    make_feats_dir(tmp_path / "data")
    uoclust("cluster", "--method", "dpmm", tmp_path / "data", tmp_path / "direct")
    # Moving the directory leaves the times of its files as they were.
    hide = f'mv data away; {ROOT}/utils/run_local.sh "$@"; status=$?; mv away data; exit $status'
    (tmp_path / "data/feats.ark").rename(tmp_path / "feats.ark")
    (scp := tmp_path / "data/feats.scp").write_text(scp.read_text().replace("data/feats.ark", "feats.ark"))
    cmd = launcher_that(hide, "moments", tmp_path)
    shell(STEPS / "cluster.sh", "--nj", 2, "--cmd", cmd, "--method", "dpmm", "data", "out", cwd=tmp_path)
    assert (tmp_path / "out/utt2spk").read_text() == (tmp_path / "direct/utt2spk").read_text()
    logs = {path.name for path in (tmp_path / "out/log").iterdir()}
    assert logs == {"serial.1.log", "moments.1.log", "moments.2.log", "serial.2.log"}


@pytest.mark.parametrize("name", ["feats.scp", "feats.ark"])
def test_input_that_changes_during_a_step_stops_it_and_the_next_run_reads_it_afresh(name, tmp_path):
    truth = make_feats_dir(tmp_path / "data")
    cmd, operands = launcher_that(f"touch data/{name}", "serial.2", tmp_path), ["--method", "bic", "data", "out"]
    assert "the input changed" in shell(STEPS / "cluster.sh", "--cmd", cmd, *operands, cwd=tmp_path, status=1).stderr
    assert not list((tmp_path / "out/log").glob(".input*"))
    shell(STEPS / "cluster.sh", *operands, cwd=tmp_path)
    assert scored(truth, tmp_path / "out").k == 1


def test_statistics_of_a_step_serve_the_command(tmp_path):
    make_feats_dir(tmp_path / "data")
    shell(STEPS / "compute_stats.sh", "--nj", 1, "--method", "dpmm", "data", "stats", cwd=tmp_path)
    parts = {path: path.stat().st_mtime_ns for path in tmp_path.glob("stats/*/*.npz")}
    program = "import sys, uoclust.cli; uoclust.cli.run(sys.argv[1:]); assert 'numba' not in sys.modules"
    shell(sys.executable, "-c", program, "stats", "--method", "dpmm", "data", "stats", cwd=tmp_path)
    assert parts
    assert parts == {path: path.stat().st_mtime_ns for path in tmp_path.glob("stats/*/*.npz")}


@pytest.mark.parametrize(
    ("slots", "jobs", "each", "threads"), [(None, 4, 1, 1), (3, 4, 1, 3), (16, 2, 2, 4), (64, 40, 1, 8), (4, 4, 12, 12)]
)
def test_the_serial_job_takes_only_cores_that_the_launcher_offers(slots, jobs, each, threads, monkeypatch):
    monkeypatch.setattr(inputs.atexit, "register", lambda _: None)
    monkeypatch.setattr(inputs.os, "environ", {SLOTS: str(slots)} if slots else {})
    inputs.add_job_arguments(parser := argparse.ArgumentParser())
    assert inputs.execution_of(parser.parse_args([f"--plan={jobs}", f"--threads={each}"])).threads == threads


def test_the_local_launcher_says_how_many_jobs_it_would_run(tmp_path):
    shell(ROOT / "utils/run_local.sh", "--max-jobs-run", 3, tmp_path / "log", "printenv", SLOTS)
    assert "3" in (tmp_path / "log").read_text().splitlines()
