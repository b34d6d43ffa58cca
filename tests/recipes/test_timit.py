import pytest
from support import ROOT, shell, table_rows
from timit_tree import make_tree

from egs.timit.local.prepare import CORE_SPEAKERS, make_sets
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


@pytest.fixture
def small_protocol(tmp_path):
    (tmp_path / "dpmm.conf").write_text("--log-concentrations=-100 5000\n--strengths=1\n--alphas=1.0\n")
    return ["--dir", "work", "--nj", 2, "--seeds", 2, "--dpmm-conf", tmp_path / "dpmm.conf"]


def test_the_recipe_prints_table_2(small_protocol, tmp_path):
    make_tree(tmp_path / "TIMIT", length=4000)
    printed = shell(ROOT / "egs/timit/run.sh", *small_protocol, "--mogmm-seeds", 2, "TIMIT", cwd=tmp_path).stdout
    first, second = table_rows(printed, "UO-DPMM")
    assert (first[0], first[2], second[0]) == ("Eval. 1 (24 speakers)", "log h⁰ = -100", "Eval. 2 (144 speakers)")
    assert float(first[6]) > 0.9
    assert len(table_rows(printed, "BIC")) == 2
    for method in ("Gibbs", "VB"):
        ((name, _, _, _, _, k_value, _),) = table_rows(printed, method)
        assert name == "TIMIT (24 × 8)"
        assert float(k_value) > 0.8
    assert (tmp_path / "work/exp/dpmm/robustness.png").read_bytes().startswith(b"\x89PNG")


def test_speechocean762_runs_the_same_protocol(real, small_protocol, tmp_path):
    printed = shell(ROOT / "egs/speechocean762/run.sh", *small_protocol, real("speechocean762"), cwd=tmp_path).stdout
    first, second = (set(read_table(tmp_path / f"work/data/eval{n}/spk2utt")) for n in (1, 2))
    assert (len(first), len(second), first & second) == (24, 144, set())
    assert float(table_rows(printed, "BIC")[0][6]) > 0.85
