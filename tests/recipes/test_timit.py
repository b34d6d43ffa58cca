import gzip
import os
import shutil

import numpy as np
import pytest
from support import ROOT, scored, shell, summary, table_rows
from timit_tree import make_tree

from egs.timit.local.prepare import CORE_SPEAKERS, make_sets
from local import dpmm_protocol
from local.experiment import read_settings
from local.runs import read_entries
from local.scoring import read_scores
from uoclust import score
from uoclust.core.errors import InputError
from uoclust.io.tables import read_table


@pytest.mark.parametrize(
    ("inner", "case", "twins"), [("timit/TIMIT", str.upper, False), ("", str.lower, False), ("data", str.upper, True)]
)
def test_usual_forms_give_the_papers_sets(inner, case, twins, tmp_path):
    make_tree(tmp_path / inner, case, twins)
    sets = make_sets(tmp_path)
    assert {name: len(utterances) for name, utterances in sets.items()} == {"eval1": 192, "eval2": 1152}
    assert {utterance.speaker for utterance in sets["eval1"]} == CORE_SPEAKERS
    assert all(utterance.audio.read_bytes().startswith(b"NIST_1A") for utterance in sets["eval1"])


def test_an_incomplete_copy_is_refused(tmp_path):
    next(make_tree(tmp_path).rglob("FELC0/SX43.WAV")).unlink()
    with pytest.raises(InputError, match="FELC0 should have 8"):
        make_sets(tmp_path)


SMALL = "--log-concentrations=-100 5000\n--strengths=1\n--alphas=1.0\n"
TIMIT = ROOT / "egs/timit/run.sh"


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """The directory of a whole run, and what that printed."""
    place = tmp_path_factory.mktemp("timit")
    make_tree(place / "TIMIT", length=4000)
    (place / "dpmm.conf").write_text(SMALL)
    (place / "mogmm.conf").write_text("--seeds=9\n--sweeps=12\n--burn-in=8\n")
    confs = ["--dpmm-conf", place / "dpmm.conf", "--mogmm-conf", place / "mogmm.conf"]
    done = shell(TIMIT, "--dir", "my work", "--nj", 1, "--seeds", 2, "--mogmm-seeds", 2, *confs, "TIMIT", cwd=place)
    return place / "my work", done.stdout


def test_the_recipe_prints_table_2(finished):
    work, printed = finished
    first, second = table_rows(printed, "UO-DPMM")
    assert (first[0], first[2], second[0]) == ("Eval. 1 (24 speakers)", "log h⁰ = -100", "Eval. 2 (144 speakers)")
    assert float(first[6]) > 0.9
    assert len(table_rows(printed, "BIC")) == 2
    for method in ("Gibbs", "VB"):
        ((name, _, _, _, _, k_value, _),) = table_rows(printed, method)
        assert name == "TIMIT (24 × 8)"
        assert float(k_value) > 0.8
    assert "last 20 of 200 sweeps over 2 seeds" in printed
    assert "last 4 of 12 sweeps" in printed
    assert "--log-concentration=-100" in (work / "exp/dpmm/tuned.conf").read_text()
    assert (work / "exp/dpmm/robustness.png").read_bytes().startswith(b"\x89PNG")
    assert (work / "exp/default/report.html").exists()


def test_the_table_follows_from_the_runs_files(finished):
    work, printed = finished
    truth, runs, values = read_table(work / "data/eval1/utt2spk"), work / "exp/mogmm/runs", []
    for seed in (0, 1):
        with gzip.open(runs / f"eval1/gibbs/seed{seed}/samples.tsv.gz", "rt") as file:
            keys, *sweeps = zip(*map(str.split, file), strict=True)
        assert [sweep[0] for sweep in sweeps] == [str(n) for n in range(1, 13)]
        values.append(np.mean([score([truth[key] for key in keys[1:]], sweep[1:]).k for sweep in sweeps[8:]]))
    assert [run.k for run in read_scores(runs) if run.setting == "gibbs"] == pytest.approx(values)
    assert table_rows(printed, "Gibbs")[0][5] == f"{np.mean(values):.3f}"
    (bic,) = (run for run in read_scores(work / "exp/dpmm/runs") if run.run == "eval1/bic_alpha1/seed0")
    assert scored(truth, work / "exp/dpmm/runs" / bic.run).k == pytest.approx(bic.k)


@pytest.mark.parametrize(
    ("paper", "best", "runs"),
    [
        ("dpmm", "eval2", "eval2/dpmm_xi1_eta1_logh-100/"),
        ("mogmm", "eval1_gibbs", "eval1/gibbs/"),
        ("mogmm", "eval1_vb", "eval1/vb/"),
    ],
)
def test_the_run_of_the_highest_log_joint_is_an_ordinary_result(paper, best, runs, finished, uoclust, tmp_path):
    exp = finished[0] / "exp" / paper
    result, entries = exp / "best" / best, [each for each in read_entries(exp / "runs") if each.run.startswith(runs)]
    highest = max(entries, key=lambda entry: entry.log_joint)
    assert (summary(result)["seed"], summary(result)["objective"]) == (highest.seed, pytest.approx(highest.log_joint))
    assert (result / "utt2spk").read_text() == (exp / "runs" / highest.run / "utt2spk").read_text()
    uoclust("export", result, tmp_path / "table.csv")
    assert len((tmp_path / "table.csv").read_text().splitlines()) == 1 + len(read_table(result / "utt2spk"))


def test_the_table_needs_only_the_scores_and_no_matplotlib(finished, tmp_path):
    work, printed = finished
    shutil.copytree(work / "exp/mogmm", tmp_path / "exp/mogmm")
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.modules['matplotlib'] = None")
    alone = [TIMIT, "--dir", tmp_path, "--stage", 9, "--stop-stage", 9]
    done = shell(*alone, env=os.environ | {"PYTHONPATH": str(tmp_path)})
    assert table_rows(done.stdout, "Gibbs") == table_rows(printed, "Gibbs")
    (line,) = done.stderr.splitlines()
    assert "pip install matplotlib" in line
    assert not list(tmp_path.rglob("*.png"))
    (tmp_path / "exp/mogmm/runs/scores.tsv").unlink()
    assert "run the stage that scores first" in shell(*alone, status=1).stderr


@pytest.mark.parametrize(
    ("line", "error"),
    [
        ("--sweeps=100", "--burn-in is 180"),
        ("--sweep=100", "mine.conf:1: unknown option --sweep"),
        ("--strengths=1,10", "'1,10' is not a number"),
        ("--strengths=1 0", "--variance-strength must be a number from"),
        ("--alphas=", "--alphas needs one or more numbers"),
    ],
)
def test_bad_settings_are_named(line, error, tmp_path):
    (tmp_path / "mine.conf").write_text(line)
    with pytest.raises(InputError, match=error):
        read_settings(dpmm_protocol.Settings, [ROOT / "egs/timit/conf/dpmm.conf", tmp_path / "mine.conf"])


def test_speechocean762_runs_the_same_protocol(real, tmp_path):
    (tmp_path / "dpmm.conf").write_text(SMALL + "--log-concentrations=-440\n")
    options = ["--dir", "work", "--nj", 1, "--seeds", 1, "--dpmm-conf", tmp_path / "dpmm.conf"]
    printed = shell(ROOT / "egs/speechocean762/run.sh", *options, real("speechocean762"), cwd=tmp_path).stdout
    first, second = (set(read_table(tmp_path / f"work/data/eval{n}/spk2utt")) for n in (1, 2))
    assert (len(first), len(second), first & second) == (24, 144, set())
    assert float(table_rows(printed, "BIC")[0][6]) > 0.85
