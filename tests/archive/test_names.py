from unicodedata import normalize

import numpy as np
import pytest
from support import embeddings, make_feats_dir

from uoclust.archive.naming import with_ids
from uoclust.io.rttm import read_rttm
from uoclust.io.tables import read_table

JOSE = "José María"


def test_ids_are_one_word_and_unique_and_a_word_is_its_own():
    names = [
        "Ann Lee",
        "Ann_Lee",
        "Ann, Lee",
        " Ann\tLee",
        "O'Hara",
        "山田\u3000太郎",
        "अमिताभ बच्चन",
        "? ?",
        "no speech",
    ]
    ids, full_names = with_ids(dict(enumerate(names)))
    expected = [
        "Ann_Lee_2",
        "Ann_Lee",
        "Ann_Lee_3",
        "Ann_Lee_2",
        "O'Hara",
        "山田_太郎",
        "अमिताभ_बच्चन",
        "_",
        "no_speech",
    ]
    assert list(ids.values()) == expected
    assert full_names.keys() == set(expected) - {"Ann_Lee", "O'Hara"}


def test_a_name_lasts_and_either_it_or_the_id_finds_the_speaker(uoclust, tmp_path):
    for draw in (0, 1):
        np.save(tmp_path / f"{draw}.npy", embeddings(4, 4, draw=draw)[0])
    uoclust("cluster", tmp_path / "0.npy", out := tmp_path / "out")
    assert not (out / "names").exists()
    uoclust("speakers", out, "--rename", "spk0001", normalize("NFD", JOSE), "--rename", "spk0002", "Bo")
    assert (out / "changes").read_text() == "rename spk0001 José_María\nrename spk0002 Bo\n"
    uoclust("update", out, tmp_path / "1.npy", asked := tmp_path / "asked", "--identify")
    uoclust("update", out, tmp_path / "1.npy")
    for result in (out, asked):
        assert (result / "names").read_text() == f"José_María {JOSE}\n"
        assert {turn.speaker for turn in read_rttm(result / "rttm")} == {"José_María", "Bo", "spk0003", "spk0004"}
    for taken in (JOSE, "José_María"):
        uoclust("speakers", out, "--rename", "Bo", taken, error="use --merge Bo 'José")
    uoclust("speakers", out, "--rename", "Bo", " nospeech", error="marks what has no speaker")
    uoclust("speakers", out, "--rename", "Bo", "José, María", "--merge", "spk0003", normalize("NFD", JOSE))
    assert read_table(out / "names") == {"José_María": JOSE, "José_María_2": "José, María"}
    assert len(read_table(out / "spk2utt")["José_María"].split()) == 16
    uoclust("speakers", out, "--merge", "José_María_2", "spk0004", "--rename", JOSE, "Pepe")
    assert not (out / "names").exists()


@pytest.mark.parametrize("method", ["auto", "bic"])
def test_known_names_in_two_forms_are_one_person(method, uoclust, tmp_path):
    truth = make_feats_dir(data := tmp_path / "data")
    first, second = [key for key, who in truth.items() if who == "0"][:2]
    (known := tmp_path / "known").write_text(f"{first} {JOSE}\n{second}\t{normalize('NFD', JOSE)} \n")
    uoclust("cluster", data, out := tmp_path / "out", "--known", known, "--method", method)
    assert read_table(out / "names") == {"José_María": JOSE}
    assert {first, second} <= set(read_table(out / "spk2utt")["José_María"].split())
