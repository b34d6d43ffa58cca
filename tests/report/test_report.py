import pytest
import soundfile
from selenium.webdriver import Keys
from support import conversation, embeddings, make_feats_dir, make_vectors_dir

from uoclust.io.rttm import Turn
from uoclust.io.rttm_writing import write_rttm
from uoclust.io.tables import read_table, write_table
from uoclust.report.comparison import compare

HOSTILE = "</script><img/src=x/onerror=document.title=1>&amp;$style"


@pytest.mark.parametrize("method", ["auto", "dpmm"])
def test_listen_name_save_and_cluster_again(method, page, voices, uoclust, tmp_path):
    write_table(tmp_path / "wav.scp", {HOSTILE + path.stem: path for path in voices.iterdir()})
    write_table(tmp_path / "truth", {HOSTILE + path.stem: HOSTILE + path.stem[:2] for path in voices.iterdir()})
    write_table(tmp_path / "known", {HOSTILE + "v0-0": HOSTILE})
    uoclust("cluster", tmp_path, out := tmp_path / "out", "--known", tmp_path / "known", "--method", method)
    page.open(out, "--reference", tmp_path / "truth")
    assert (page.browser.title, page.all("img")) == ("Speakers in out", [])
    assert HOSTILE in page.text("#speaker-rows") and page.all("#map")[0].is_displayed()
    assert "K1.000the geometric mean" in page.text("#scores")
    page.click("#clip-rows .play")
    page.wait(lambda: page.run("return player.currentTime > 0 && player.src.endsWith('.wav')"))
    page.all("#search")[0].send_keys("0")
    assert page.all("#clip-rows .playing")[0].get_attribute("aria-label").startswith("Stop")
    page.all("#map-canvas")[0].send_keys(Keys.ARROW_RIGHT)
    assert page.all("#map-pick .playing")

    fields = [field for field in page.all("#speaker-rows input") if not field.get_property("value")]
    for field, name in zip(fields, (" Ann Lée ", "Bo"), strict=True):
        field.send_keys(name)
    uoclust("cluster", tmp_path, out, "--known", page.downloaded("#save-known", "known_utt2spk"))
    sizes = {name: len(keys.split()) for name, keys in read_table(out / "spk2utt").items()}
    assert sizes == {"Ann_Lée": 4, "Bo": 4, HOSTILE: 4} and not (out / "report.html").exists()


def test_a_diarization_with_its_reference_and_then_without_its_audio(page, uoclust, tmp_path):
    samples, spans = conversation([0, 3], 12)
    (tmp_path / "in").mkdir()
    soundfile.write(tmp_path / "in/talk.wav", samples, 16000)
    write_rttm(tmp_path / "ref.rttm", [Turn("talk", start, end, "both") for start, end, _ in spans])
    uoclust("diarize", tmp_path / "in", out := tmp_path / "out")
    page.open(out, "--reference", tmp_path / "ref.rttm")
    assert "diarization error rate" in page.text("#scores") and page.text("#split li").startswith("both: spk")
    (tmp_path / "in").rename(tmp_path / "moved")
    page.open(out)
    assert "No audio" in page.text("#notes")
    page.open(out, "--input", tmp_path / "moved")
    assert page.all("#speaker-rows .play:enabled")
    page.open(out, "--no-audio")
    assert not page.all(".play:enabled") and "nothing can be played" in page.text("#notes")
    assert tmp_path.name not in (out / "report.html").read_text()


def test_a_reference_may_use_its_labels_again_in_each_recording(tmp_path):
    write_rttm(tmp_path / "ref.rttm", [Turn(name, 0, 5, "A") for name in ("monday", "tuesday")])
    found = compare(tmp_path / "ref.rttm", {}, [Turn("monday", 0, 5, "spk0001"), Turn("tuesday", 0, 5, "spk0002")])
    assert found["split"] == found["mixed"] == []


def test_the_page_opens_with_what_is_doubtful(page, uoclust, tmp_path):
    (data, *options), truth = make_vectors_dir(tmp_path / "data", *embeddings(4, 10))
    uoclust("cluster", data, out := tmp_path / "out", *options)
    page.open(out)
    assert not page.all("#doubt-rows li")
    uoclust("cluster", data, out, *options, "--num-speakers", 5)
    page.open(out)
    page.click("#doubt-rows .join")
    page.apply()
    assert len({(speaker, truth[key]) for key, speaker in read_table(out / "utt2spk").items()}) == 4
    assert len(read_table(out / "spk2utt")) == 4


def test_a_hundred_thousand_utterances_open_quickly(page, uoclust, tmp_path):
    (data, *options), _ = make_vectors_dir(tmp_path / "data", *embeddings(1000, 100, noise=0.4))
    uoclust("cluster", data, out := tmp_path / "out", *options)
    page.open(out)
    assert page.run("return performance.getEntriesByType('navigation')[0].loadEventStart") < 2000
    assert len(page.all("*")) < 2000
    page.click("#lists .more")
    assert len(page.all("#speaker-rows li")) == 40
    page.all("#search")[0].send_keys("spk0777")
    assert page.text("#speaker-lead") == "1 speaker found" and page.text("#clip-lead") == "100 utterances found"


def test_a_recorded_command_is_not_run_again(uoclust, tmp_path):
    make_feats_dir(tmp_path)
    pipe = f"ark:echo >> {tmp_path}/runs; cat {tmp_path}/feats.ark |"
    uoclust("cluster", tmp_path, tmp_path / "out", "--method", "dpmm", "--feats", pipe)
    uoclust("report", tmp_path / "out")
    assert (tmp_path / "runs").read_text() == "\n"
