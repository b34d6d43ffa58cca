import pytest
from support import ROOT, make_audio_folder, make_feats_dir, read_all, scored, shell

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
