import re
import shutil
import sys
from collections import Counter

import numpy as np
import pytest
import soundfile
from corpus_trees import RTTM, level_of, make_corpora, put
from support import ROOT, shell, snapshot

from benchmarks.corpora.layouts import LAYOUTS
from benchmarks.corpora.sets import ROOMS, SETS, drawn, named
from benchmarks.corpora.writing import MAKERS
from egs.background.local.prepare import make_sets as background_sets
from egs.encoder.local.prepare import held_out_speakers
from egs.encoder.local.prepare import make_sets as encoder_sets
from egs.encoder.local.rendering import read_sounds
from uoclust.core.errors import InputError
from uoclust.io.tables import read_table


def prepare(*arguments, status=0):
    return shell(sys.executable, "-m", "benchmarks.corpora", *arguments, status=status, cwd=ROOT)


@pytest.fixture(scope="module")
def corpora(tmp_path_factory):
    return make_corpora(tmp_path_factory.mktemp("corpora"))


@pytest.fixture(scope="module")
def dest(corpora, tmp_path_factory):
    before, dest = snapshot(corpora), tmp_path_factory.mktemp("prepared")
    assert prepare(corpora, dest).stdout.splitlines() == [str(dest / name) for name in MAKERS]
    assert snapshot(corpora) == before
    return dest


def sizes_of(directory):
    return Counter(read_table(directory / "ref_utt2spk").values())


def signals_of(directory):
    for key, who in read_table(directory / "ref_utt2spk").items():
        samples, rate = soundfile.read(directory / f"wav/{key}.wav", dtype="int16")
        assert (rate, samples.ndim) == (16000, 1)
        yield who, samples


@pytest.mark.parametrize("name", [name for name in SETS if re.search(r"\dx", name)])
def test_a_set_has_the_shape_of_its_name_and_each_speakers_own_audio(name, dest, uoclust):
    speakers, each = name.partition("-")[2].split("x")
    assert len(sizes := sizes_of(dest / name)) == int(speakers)
    assert each == "all" or set(sizes.values()) == {int(each)}
    assert name == ROOMS or all(abs(np.median(x) - level_of(who)) < 3 for who, x in signals_of(dest / name))
    uoclust("data", "validate", dest / name)


def test_the_inputs_do_not_give_the_speakers_away(dest):
    assert all(key == who for key, who in read_table(dest / "an4-24x8/utt2spk").items())
    speakers = np.array(list(read_table(dest / "an4-24x8/ref_utt2spk").values()))
    assert (speakers[1:] == speakers[:-1]).mean() < 0.15


def test_what_is_taken_of_each_corpus(dest):
    sizes = sorted(sizes_of(dest / "ocean-skewed").values(), reverse=True)
    assert (sizes[:4], sizes[-1], len(sizes)) == ([20, 20, 15, 11], 1, 50)
    assert {len(samples) for _, samples in signals_of(dest / "libri-10x20")} == {84_000}
    assert Counter(len(samples) for _, samples in signals_of(dest / "emotion-10xall")) == {800: 30, 160_000: 10}
    home = sizes_of(dest / "home-35xall")
    assert (home["anonymous"], home["a-b"], home["user0"]) == (0, 60, 10)


def test_no_speaker_who_is_measured_on_is_trained_on(dest):
    trained = {each.speaker for each in encoder_sets(dest)["train"]}
    assert {"9000", "mx0", "SPEAKER00000", "commonvoice-d00000000000"} <= trained
    for name in named("unheard", "field"):
        assert not trained & sizes_of(dest / name).keys()
    assert all(sizes_of(dest / name).keys() <= held_out_speakers() for name in named("unheard"))
    assert sorted(who[12] for who in sizes_of(dest / "crowd-tail")) == ["a", "b", "c"]
    assert sorted(who[12] for who in sizes_of(dest / "commonvoice-train")) == ["d", "e"]


def test_the_background_recipe_knows_the_speakers_by_the_same_names(dest):
    known = {each.speaker for each in background_sets(dest)["train"]}
    assert all(sizes_of(dest / name).keys() <= known for name in named("unheard", "read"))


def test_the_calibration_recipe_has_its_sets_and_agrees_on_who_was_heard(dest):
    for name, fields in read_table(ROOT / "egs/calibration/conf/sets").items():
        assert (dest / name / "ref_utt2spk").exists()
        assert {"field": "field", "read": "unheard", "heard": "read"}[fields.split()[1]] == SETS[name].group


def test_rooms_puts_studio_and_home_speakers_in_noise(dest):
    assert sizes_of(dest / ROOMS).keys() <= {*sizes_of(dest / "studio-12x30"), *sizes_of(dest / "home-35xall")}
    ratios = [20 * np.log10(abs(samples.mean()) / samples[50:-50].std()) for _, samples in signals_of(dest / ROOMS)]
    assert 8 < min(ratios) < 12 and 23 < max(ratios) < 27


def test_the_sounds_timings_and_meetings(dest):
    files = {
        str(path.relative_to(dest)) for name in ("noise", "responses", "timings") for path in snapshot(dest / name)
    }
    assert files == {
        *(f"noise/ambient/{name}.wav" for name in ("city", "coffee-shop", "train")),
        *("noise/appliances/boiler.wav", "noise/esc10/1-9-A-1.wav"),
        *("responses/loudspeaker/AK-SPKRS_Radio_001.wav", "responses/room/AK-SROOMS_006.wav"),
        *("timings/ami/IB4001.rttm", "timings/voxconverse/abjxc.rttm"),
    }
    assert (dest / "meetings/ES2005a/ref.rttm").read_text() == "example/rttm/ES2005a.rttm"
    assert (dest / "meetings/ES2005a/vbx.rttm").read_text() == "exp/ES2005a.rttm"
    assert [path.name for path in (dest / "meetings/ami-clips").glob("*.flac")] == ["trn03.flac"]
    assert (dest / "meetings/ami-clips/ref.rttm").read_text() == RTTM.format("trn03")


def test_the_music_is_the_games_tracks_and_the_calibration_recipe_reads_it(dest):
    assert {str(path.relative_to(dest / "music")) for path in snapshot(dest / "music")} == {
        "frozen-bubble/frozen-mainzik-1p.wav",
        "frozen-bubble/introzik.wav",
        "xmoto/batcave.wav",
    }
    assert [len(track) for track in read_sounds(dest / "music")] == [round(8000 * 16000 / 44100)] * 3


def test_a_set_depends_on_the_seed_alone(corpora, dest, tmp_path):
    prepare(corpora, tmp_path, ROOMS)
    assert sorted(snapshot(tmp_path / ROOMS / "wav").values()) == sorted(snapshot(dest / ROOMS / "wav").values())
    assert drawn(corpora, "an4-24x8", 0) != drawn(corpora, "an4-24x8", 1)
    assert "drawn with --seed 0" in prepare(corpora, tmp_path, "--seed", 1, "an4-24x8", status=1).stderr


def test_what_cannot_be_made_is_explained_and_the_rest_is_made(corpora, tmp_path):
    for name in ("emodb", "an4"):
        shutil.copytree(corpora / name, tmp_path / "in" / name)
    shutil.rmtree(tmp_path / "in/an4/wav/an4_clstk/fclc")
    put(damaged := tmp_path / "in/emodb/wav/09a01Wa.wav", b"not audio")
    errors = prepare(tmp_path / "in", out := tmp_path / "out", status=1).stderr
    assert {path.name for path in out.iterdir()} == {"seed", "an4", "an4-42xall"}
    for text in (str(damaged), "conf/held_out: the protocol needs 24", "ja/validated.tsv", LAYOUTS["vbx"].source):
        assert text in errors
    damaged.unlink()
    prepare(tmp_path / "in", out, "emotion-10xall", "an4-42xall")
    assert sizes_of(out / "emotion-10xall").total() == 39


def test_bad_arguments(corpora, tmp_path):
    put(tmp_path / "notes", "mine")
    assert "did not write" in prepare(corpora, tmp_path, status=1).stderr
    assert "never modified" in prepare(corpora, corpora / "sets", status=1).stderr
    assert "not a directory" in prepare(tmp_path / "absent", tmp_path / "out", status=1).stderr
    assert "there is no ocean;" in prepare(corpora, tmp_path / "out", "ocean", status=1).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["notes"]


@pytest.mark.parametrize("text", ["", "path,client_id\n", "client_id\tpath\nabc"])
def test_a_damaged_table_of_common_voice(text, tmp_path):
    put(tmp_path / "commonvoice/ja/validated.tsv", text)
    with pytest.raises(InputError, match="validated.tsv.*unpack the language again"):
        drawn(tmp_path, "crowd-tail", 0)


def test_the_manual_says_where_each_corpus_is_got_and_goes():
    manual = (ROOT / "docs/data.md").read_text()
    assert [each for each in LAYOUTS.values() if each.source not in manual or f"`{each.folder}" not in manual] == []
