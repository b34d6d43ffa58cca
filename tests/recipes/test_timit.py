"""TIMIT itself is licensed, so these trees have its layout and file format, and tones for speech."""

import itertools
import string

import numpy as np
import pytest
import soundfile
from support import ROOT, shell

from egs.timit.local.prepare import CORE_SPEAKERS, make_sets
from uoclust.errors import InputError
from uoclust.io.tables import read_table

SENTENCES = ["SA1", "SA2", "SI943", "SI1573", "SI2203", "SX43", "SX133", "SX223", "SX313", "SX403"]
OTHERS = ["MQ" + "".join(pair) + "0" for pair in itertools.product(string.ascii_uppercase, repeat=2)][:146]


def sphere(samples):
    fields = [
        "database_id -s5 TIMIT",
        "channel_count -i 1",
        f"sample_count -i {len(samples)}",
        "sample_rate -i 16000",
        "sample_n_bytes -i 2",
        "sample_byte_format -s2 01",
        "sample_sig_bits -i 16",
    ]
    return "\n".join(["NIST_1A", "   1024", *fields, "end_head\n"]).encode().ljust(1024) + samples.astype("<i2").tobytes()


def make_tree(root, case=str.upper, twins=False, length=800):
    rng = np.random.default_rng(0)
    for index, speaker in enumerate([*sorted(CORE_SPEAKERS), *OTHERS]):
        folder = root / case(f"{'TEST' if index < 168 else 'TRAIN'}/DR{index % 8 + 1}/{speaker}")
        folder.mkdir(parents=True)
        tones = np.sin(np.outer(np.arange(length), rng.uniform(0.05, 3, 4))).sum(axis=1) * 3000
        for sentence in SENTENCES:
            samples = tones + rng.normal(0, 100, length)
            (folder / case(f"{sentence}.WAV")).write_bytes(sphere(samples))
            (folder / case(f"{sentence}.TXT")).write_text(f"0 {length} Words.\n")
            if twins:
                soundfile.write(folder / f"{sentence}.WAV.wav", samples.astype(np.int16), 16000)
    return root


@pytest.mark.parametrize(("inner", "case", "twins"), [("timit/TIMIT", str.upper, False), ("", str.lower, False), ("data", str.upper, True)])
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


def table_rows(text, method):
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in text.splitlines() if f"| {method} |" in line]


@pytest.fixture
def small_protocol(tmp_path):
    (tmp_path / "dpmm.conf").write_text("--log-concentrations=-100 5000\n--strengths=1\n--alphas=1.0\n")
    return ["--dir", "work", "--nj", 2, "--seeds", 2, "--dpmm-conf", tmp_path / "dpmm.conf"]


def test_the_recipe_prints_table_2(small_protocol, tmp_path):
    make_tree(tmp_path / "TIMIT", length=4000)
    printed = shell(ROOT / "egs/timit/run.sh", *small_protocol, "TIMIT", cwd=tmp_path).stdout
    first, second = table_rows(printed, "UO-DPMM")
    assert (first[0], first[2], second[0]) == ("Eval. 1 (24 speakers)", "log h⁰ = -100", "Eval. 2 (144 speakers)")
    assert float(first[6]) > 0.9
    assert len(table_rows(printed, "BIC")) == 2
    assert (tmp_path / "work/exp/dpmm/robustness.png").read_bytes().startswith(b"\x89PNG")


def test_speechocean762_runs_the_same_protocol(real, small_protocol, tmp_path):
    printed = shell(ROOT / "egs/speechocean762/run.sh", *small_protocol, real("speechocean762"), cwd=tmp_path).stdout
    first, second = (set(read_table(tmp_path / f"work/data/eval{n}/spk2utt")) for n in (1, 2))
    assert (len(first), len(second), first & second) == (24, 144, set())
    assert float(table_rows(printed, "BIC")[0][6]) > 0.85
