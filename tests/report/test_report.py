import os
import shutil

import pytest
import soundfile
from selenium import webdriver
from selenium.webdriver.support.wait import WebDriverWait
from support import conversation, embeddings, make_feats_dir, make_vectors_dir

from uoclust.io.rttm import Turn, write_rttm
from uoclust.io.tables import read_table, write_table

HOSTILE = "</script><img/src=x/onerror=document.title=1>&amp;$style"


@pytest.fixture(scope="module")
def downloads(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


@pytest.fixture(scope="module")
def browser(downloads):
    if not (shutil.which("chromium") and shutil.which("chromedriver")):
        pytest.skip("chromium and chromedriver are not on PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    flags = "--headless --disable-gpu --disable-quic --disable-background-networking --disable-component-update"
    for flag in [*flags.split(), "--window-size=1300,1200", *["--no-sandbox"] * (os.geteuid() == 0)]:
        options.add_argument(flag)
    options.add_experimental_option("prefs", {"download.default_directory": str(downloads)})
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        yield driver


@pytest.fixture
def page(browser, uoclust):
    """page(out, options...) makes and opens a report, and returns a function from a selector to its elements."""

    def show(out, *options):
        uoclust("report", out, *options)
        browser.get((out / "report.html").as_uri())
        return lambda selector: browser.find_elements("css selector", selector)

    yield show
    assert browser.get_log("browser") == []


@pytest.mark.parametrize("method", ["auto", "dpmm"])
def test_listen_name_save_and_cluster_again(method, page, browser, downloads, voices, uoclust, tmp_path):
    write_table(tmp_path / "wav.scp", {HOSTILE + path.stem: path for path in voices.iterdir()})
    write_table(tmp_path / "truth", {HOSTILE + path.stem: HOSTILE + path.stem[:2] for path in voices.iterdir()})
    write_table(tmp_path / "known", {HOSTILE + "v0-0": HOSTILE})
    uoclust("cluster", tmp_path, out := tmp_path / "out", "--known", tmp_path / "known", "--method", method)
    find = page(out, "--reference", tmp_path / "truth")
    assert (browser.title, find("img")) == ("Speakers in out", [])
    assert HOSTILE in [cell.get_attribute("textContent") for cell in find("#speaker-rows td:first-child")]
    assert len(find("#pair-rows tr")) == 3
    assert find("#map")[0].is_displayed()
    assert len(find("#traces polyline")) == 2
    assert "K\n1.000" in find("#scores")[0].text
    assert len(find("#speaker-rows button")) == 12
    find("#speaker-rows button")[0].click()
    WebDriverWait(browser, 20).until(lambda _: (find("#player")[0].get_property("duration") or 0) > 2)

    first, second, _ = find("#speaker-rows input")
    first.send_keys(" Ann Lée ")
    second.send_keys("Bo")
    find("#save")[0].click()
    WebDriverWait(browser, 20).until(lambda _: (downloads / "known_utt2spk").exists())
    shutil.move(downloads / "known_utt2spk", tmp_path / "known")
    uoclust("cluster", tmp_path, out, "--known", tmp_path / "known")
    assert {name: len(keys.split()) for name, keys in read_table(out / "spk2utt").items()} == {
        "Ann_Lée": 4,
        "Bo": 4,
        "spk0001": 4,
    }
    assert not (out / "report.html").exists()


def test_a_diarization_with_its_reference_and_then_without_its_audio(page, uoclust, tmp_path):
    samples, spans = conversation([0, 3], 12)
    (tmp_path / "in").mkdir()
    soundfile.write(tmp_path / "in/talk.wav", samples, 16000)
    write_rttm(tmp_path / "ref.rttm", [Turn("talk", start, end, "both") for start, end, _ in spans])
    uoclust("diarize", tmp_path / "in", out := tmp_path / "out")
    find = page(out, "--reference", tmp_path / "ref.rttm")
    assert len(find(".timeline canvas")) == 1
    assert "DER" in find("#scores")[0].text
    assert find("#split li")[0].text.startswith("both: spk")
    (tmp_path / "in").rename(tmp_path / "moved")
    assert "No audio" in page(out)("#notes")[0].text
    assert page(out, "--input", tmp_path / "moved")("#speaker-rows button")
    assert not page(out, "--input", tmp_path / "moved", "--no-audio")("#speaker-rows button")


def test_a_hundred_thousand_utterances_make_a_small_page(page, uoclust, tmp_path):
    (data, *options), _ = make_vectors_dir(tmp_path / "data", *embeddings(1000, 100, noise=0.4))
    uoclust("cluster", data, out := tmp_path / "out", *options)
    find = page(out)
    assert (out / "report.html").stat().st_size < 1_000_000
    assert len(find("*")) < 2000
    find("#more-speakers")[0].click()
    assert len(find("#speaker-rows tr")) == 200
    find("#find-speaker")[0].send_keys("spk0777")
    assert len(find("#speaker-rows tr")) == 1


def test_a_recorded_command_is_not_run_again(uoclust, tmp_path):
    make_feats_dir(tmp_path)
    pipe = f"ark:echo >> {tmp_path}/runs; cat {tmp_path}/feats.ark |"
    uoclust("cluster", tmp_path, tmp_path / "out", "--method", "dpmm", "--feats", pipe)
    uoclust("report", tmp_path / "out")
    assert (tmp_path / "runs").read_text() == "\n"
