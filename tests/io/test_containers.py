"""One conversation as ffmpeg writes it in many ways. Each must give the clean file's speech, at its times."""

import shutil

import numpy as np
import pytest
import soundfile
from scipy.signal import correlate
from support import conversation, shell

from uoclust import score_diarization
from uoclust.core.errors import InputError
from uoclust.data.folder import scan
from uoclust.io.audio import Recording, Source, resample
from uoclust.io.rttm import read_rttm

RATE = 16000
VIDEO = "-f lavfi -i color=s=32x32:r=25:d=8"
GAP = "-af aselect='not(between(t\\,5\\,10))'"
FIRST, REST = "-i c.wav -t 4", "-i c.wav -ss 4"
# `ff` is ffmpeg. Those in SIZED say how long they are, or end inside a packet when they are cut.
SIZED = {
    "a.m4a": "ff -i c.wav a.m4a",
    "a.m4v": f"ff {VIDEO} -i c.wav -movflags faststart a.m4v",
    "a.avi": f"ff {VIDEO} -i c.wav a.avi",
    "a.wmv": f"ff {VIDEO} -i c.wav a.wmv",
    "a.flv": f"ff {VIDEO} -i c.wav -ar 22050 a.flv",
    "a.mkv": f"ff {VIDEO} -i c.wav a.mkv",
    "a.ogv": f"ff {VIDEO} -i c.wav a.ogv",
    "a.wv": "ff -i c.wav a.wv",
    "a.aac": "ff -i c.wav a.aac",
    "gsm.wav": "ff -i c.wav -ar 8000 -c:a libgsm_ms gsm.wav",
    "mp3.wav": "ff -i c.wav -c:a libmp3lame mp3.wav",
    "piped.flac": "ff -i c.wav -f flac - >piped.flac",
    "chain.ogg": f"(ff {FIRST} -f ogg -; ff {REST} -f ogg -) >chain.ogg",
    "codecs.ogg": f"(ff {FIRST} -f ogg -; ff {REST} -ac 2 -f opus -) >codecs.ogg",
    "gap.webm": f"ff -i c.wav {GAP} gap.webm",
    "gap.m4a": f"ff -i c.wav {GAP} gap.m4a",
    "late.mp4": f"ff {VIDEO} -itsoffset 3 -i c.wav late.mp4",
}
VARIANTS = SIZED | {
    "vbr.mp3": "ff -i c.wav -ar 44100 -q:a 4 -write_xing 0 vbr.mp3",
    "joined.mp3": f"ff {FIRST} 1.mp3; ff {REST} -ar 22050 2.mp3; cat 1.mp3 2.mp3 >joined.mp3",
    "joined.ts": f"(ff {FIRST} -ar 48000 -f mpegts -; ff {REST} -ar 48000 -f mpegts -) >joined.ts",
    "gap.ts": f"ff -i c.wav {GAP} gap.ts",
    "piped.mka": "ff -i c.wav -c:a pcm_s16le -f matroska - >piped.mka",
    "piped.aiff": "ff -i c.wav -f aiff - >piped.aiff",
    "latin.mka": "ff -i c.wav -metadata title=\"$(printf 'caf\\351')\" latin.mka",
    "a.mp2": "ff -i c.wav a.mp2",
    "a.ac3": "ff -i c.wav a.ac3",
    "a.voc": "ff -i c.wav a.voc",
    "inverted.wav": "ff -i c.wav -af 'pan=stereo|c0=c0|c1=-1*c0' inverted.wav",
}


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """made(name, command) runs the command beside c.wav unless the file is there, and returns its path."""
    if not shutil.which("ffmpeg"):
        pytest.skip("ffmpeg is not on PATH")
    folder = tmp_path_factory.mktemp("variants")
    soundfile.write(folder / "c.wav", conversation([0, 2], 5)[0], RATE)

    def make(name, command=None):
        if not (folder / name).exists():
            define = 'ff() { ffmpeg -nostdin -v error "$@"; }'
            shell("bash", "-ec", f"{define}; {command or VARIANTS[name]}", cwd=folder)
        return folder / name

    return make


def samples_of(path, channel=None):
    with Recording(Source(str(path))) as recording:
        return resample(recording.read(0, recording.length, channel), recording.rate, RATE)


def delay(samples, clean, second):
    """How many seconds later the two seconds of `clean` from `second` come in `samples`."""
    piece = clean[second * RATE : (second + 2) * RATE]
    start = correlate(samples, piece, "valid").argmax()
    found = samples[start : start + len(piece)]
    assert np.corrcoef(found, piece)[0, 1] > 0.9
    assert found.std() == pytest.approx(piece.std(), rel=0.35)  # mono made stereo loses 3 dB
    return start / RATE - second


@pytest.mark.parametrize("name", VARIANTS)
def test_the_clean_speech_comes_at_its_times(name, made, monkeypatch):
    path, clean, start = made(name), samples_of(made("c.wav")), 3 * name.startswith("late")
    monkeypatch.setenv("PATH", "")
    samples = samples_of(path)
    # Some formats do not record their encoder's delay, of up to 0.1 s.
    assert [delay(samples, clean, second) for second in (1, 14)] == pytest.approx([start, start], abs=0.1)
    assert len(samples) / RATE == pytest.approx(start + len(clean) / RATE, abs=0.15)
    if name.startswith("gap"):
        assert not samples[int(5.3 * RATE) : int(9.7 * RATE)].any()


@pytest.mark.parametrize("name", ["gap.webm", "gap.ts", "late.mp4", "a.wmv", "vbr.mp3", "gsm.wav", "piped.flac"])
def test_times_are_ffmpegs(name, made):
    theirs = made(f"{name}.wav", f"ff -i {made(name)} -af aresample={RATE}:async=1:first_pts=0 {name}.wav")
    assert [delay(samples_of(made(name)), samples_of(theirs), second) for second in (3, 14)] == pytest.approx(
        [0, 0], abs=0.01
    )


@pytest.mark.parametrize("name", SIZED)
def test_truncation_is_an_error(name, made, tmp_path):
    whole = made(name).read_bytes()
    for share in (0.9, 0.37):
        (tmp_path / name).write_bytes(whole[: int(share * len(whole))])
        with pytest.raises(InputError, match="truncated"):
            samples_of(tmp_path / name)


@pytest.mark.parametrize("name", ["two.mp4", "two.mkv", "two.ogg"])
def test_tracks_are_channels(name, made):
    second = "[0]areverse,aresample=22050,atrim=0:9,asetpts=N/SR/TB+2/TB[b]"
    path = made(name, f"ff -i c.wav -filter_complex '{second}' -map 0 -map '[b]' {name}")
    clean, sides = samples_of(made("c.wav")), [samples_of(path, channel) for channel in (0, 1)]
    assert [delay(sides[0], clean, 14), delay(sides[1], clean[::-1], 3)] == pytest.approx([0, 2], abs=0.08)
    np.testing.assert_allclose(samples_of(path), np.mean(sides, axis=0), atol=0.1)


def test_variants_give_the_clean_files_turns(made, uoclust, tmp_path):
    names = ["c.wav", "vbr.mp3", "late.mp4", "inverted.wav", "chain.ogg", "a.avi"]
    (tmp_path / "audio").mkdir()
    for name in names:
        shutil.copy(made(name), tmp_path / "audio")
    uoclust("diarize", tmp_path / "audio", tmp_path / "out", "--num-speakers", 2)
    found = {name.partition(".")[0]: [] for name in names}
    for turn in read_rttm(tmp_path / "out/rttm"):
        start = 3 * (turn.recording == "late")
        found[turn.recording].append(turn._replace(recording="c", start=turn.start - start, end=turn.end - start))
    assert {name: score_diarization(found["c"], turns).der < 3 for name, turns in found.items()} == dict.fromkeys(
        found, True
    )


def test_a_folder_finds_audio_by_name_or_by_content(made, tmp_path):
    for name in VARIANTS:
        shutil.copy(made(name), tmp_path)
    for number, name in enumerate(["a.m4a", "a.mkv", "a.wmv", "a.avi", "joined.mp3"]):
        shutil.copy(made(name), tmp_path / f"upload{number}.bin")
    (tmp_path / "code.ts").write_text("G" * 1000)
    recordings, strays = scan(tmp_path)
    assert (len(recordings), strays) == (len(VARIANTS) + 5, ["code.ts"])


def test_what_is_not_sound_is_refused(made, tmp_path):
    (tmp_path / "list.m4a").write_text("ffconcat version 1.0\nfile c.wav\n")
    shutil.copy(made("c.wav"), tmp_path)
    damaged = bytearray(made("a.m4a").read_bytes())
    damaged[20_000:30_000] = np.random.default_rng(0).bytes(10_000)
    (tmp_path / "damaged.m4a").write_bytes(damaged)
    for path, message in (
        (made("mute.mp4", f"ff {VIDEO} mute.mp4"), "no audio track"),
        (tmp_path / "list.m4a", "not readable as audio"),
        (tmp_path / "damaged.m4a", "damaged"),
        (made("gap.ogg", f"ff -i c.wav {GAP} gap.ogg"), "its times have gaps"),
    ):
        with pytest.raises(InputError, match=message):
            samples_of(path)
