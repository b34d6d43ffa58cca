"""From the page to the command and back, in two browsers."""

import unicodedata

import pytest
import soundfile
from selenium.webdriver import ActionChains, Keys
from support import conversation, summary

from uoclust.io.rttm import read_rttm
from uoclust.io.tables import read_table, write_table

pytestmark = pytest.mark.parametrize("browser", ["chromium", "firefox"], indirect=True)


def ids_on(page):
    return [name.get_attribute("textContent") for name in page.all("#speaker-rows bdi")]


def names_on(page):
    return [field.get_property("value") for field in page.all("#speaker-rows input")]


def test_utterances(page, voices, uoclust, tmp_path):
    uoclust("cluster", voices, out := tmp_path / "it's $(out)")
    before = read_table(out / "utt2spk")
    page.open(out)
    ids = ids_on(page)
    first, second, _ = page.all("#speaker-rows input")
    first.send_keys(" José  María")
    second.send_keys(unicodedata.normalize("NFD", "José María"))
    page.browser.refresh()
    assert names_on(page) == ["José María", "José María", ""] and page.text("#lead").startswith("2 speakers")
    page.browser.get("about:blank")
    page.browser.back()
    moved, excluded, kept = [key for key in before if before[key] == ids[2]][:3]
    for key, action in ((excluded, ".exclude"), (kept, ".exclude"), (moved, ".move")):
        page.all("#search")[0].clear()
        page.all("#search")[0].send_keys(key)
        page.click(f"#clip-rows {action}")
        if key == kept:
            page.click("#undo")
    page.all("#chosen")[0].send_keys("Bo", Keys.ENTER)
    page.apply()
    expected = {key: ids[2] if speaker == ids[2] else "José_María" for key, speaker in before.items()}
    assert read_table(out / "utt2spk") == expected | {moved: "Bo", excluded: "nospeech"}
    assert summary(out)["counts"] == {"utterances": 12, "speakers": 3, "excluded": 1}

    assert names_on(page) == ["José María", "", "Bo"] and not page.all("#edits li")
    page.all("#speaker-rows input")[1].send_keys("Cy")
    page.click("#speaker-rows .join", 2)
    page.all("#chosen")[0].send_keys("Cy", Keys.ENTER)
    page.apply()
    assert names_on(page) == ["José María", "Cy"] and read_table(out / "utt2spk")[moved] == "Cy"


def test_a_diarization_whose_audio_is_copied(page, uoclust, tmp_path):
    (tmp_path / "in").mkdir()
    soundfile.write(tmp_path / "talk.sph", conversation([0, 3], 8)[0], 16000, format="NIST")
    write_table(tmp_path / "in/wav.scp", {"talk": tmp_path / "talk.sph"})
    uoclust("diarize", tmp_path / "in", out := tmp_path / "out", "--num-speakers", 2, "--rttm-channel", 0)
    before = read_rttm(out / "rttm")
    page.open(out)
    page.open(out)
    ids, canvas = ids_on(page), page.all(".timeline canvas")[0]
    # Without a sound card Firefox cannot go on playing, so the test notes where it begins.
    page.run("player.addEventListener('seeking', () => window.begun ??= [player.currentTime, player.duration])")
    page.run("arguments[0].scrollIntoView({block: 'center'})", canvas)
    ActionChains(page.browser).click(canvas).perform()
    page.wait(lambda: page.run("return window.begun"))
    time, duration = page.run("return window.begun")
    assert 0.35 < time / duration < 0.5
    page.click(".zoom-in")
    assert page.all(".timeline input")[0].is_displayed()
    canvas.send_keys("p" * len(before))
    page.click(".timeline .exclude")
    for field, name in zip(page.all("#speaker-rows input"), names := ["Ann", "Bo"], strict=True):
        field.send_keys(name)
    page.apply()
    named = [turn._replace(speaker=names[ids.index(turn.speaker)]) for turn in before]
    assert sorted(read_rttm(out / "rttm")) == sorted(named)[1:]
    assert sorted(names_on(page)) == names and "excluded" in page.text("#clip-rows")
    assert (out / "report-audio-1.flac").exists()
    uoclust("speakers", out, "--forget", "Ann")
    assert not list(out.glob("report*"))
