import os
import shutil
import struct
import sys

import numpy as np
import pytest
import soundfile
import soxr
from support import read_all, scored, shell, summary
from timit_tree import sphere

from uoclust.core.errors import InputError
from uoclust.data.corpus import read_corpus
from uoclust.data.wav_scp import parse_pipe
from uoclust.io.audio import Recording, Source
from uoclust.io.tables import read_table, write_table

TONE = (np.sin(np.arange(48_000) * 0.2) * 8000).astype(np.int16)


def samples_of(text, channel=None):
    with Recording(Source(str(text), str(text).endswith("|"))) as recording:
        return recording.read(0, recording.length, channel)


@pytest.mark.parametrize(
    ("name", "subtype", "error"),
    [
        ("a.wav", "PCM_24", 0),
        ("a.wav", "FLOAT", 0),
        ("a.wav", "ULAW", 150),
        ("a.flac", "PCM_16", 0),
        ("a.aiff", "PCM_16", 0),
        ("a.au", "PCM_16", 0),
        ("a.caf", "PCM_16", 0),
        ("a.rf64", "PCM_16", 0),
        ("a.w64", "PCM_16", 0),
        ("a.wav", "GSM610", 1000),
        ("a.nist", "PCM_16", 0),
        ("a.nist", "ALAW", 150),
        ("a.ogg", "VORBIS", 400),
        ("a.mp3", "MPEG_LAYER_III", 400),
    ],
)
def test_formats_come_out_on_one_scale_and_truncation_is_noticed(name, subtype, error, tmp_path):
    path = tmp_path / name
    soundfile.write(path, np.tile(TONE / 32768, 4), 16000, subtype)
    assert np.std(samples_of(path) - np.tile(TONE, 4)) <= error + 0.01
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 4 // 5])
    with pytest.raises(InputError, match="truncated"):
        samples_of(path)


@pytest.mark.parametrize(
    ("riff", "data"), [(0, 0), (36, 0), (0xFFFFFFFF, 0xFFFFFFFF), (0x7FFFF024, 0x7FFFF000), (0, 4)]
)
def test_streamed_wav(riff, data, tmp_path):
    soundfile.write(path := tmp_path / "a.wav", TONE, 16000)
    whole = path.read_bytes()
    path.write_bytes(
        streamed := whole[:4] + struct.pack("<I", riff) + whole[8:40] + struct.pack("<I", data) + whole[44:]
    )
    for source in (path, f"cat {path} |"):
        np.testing.assert_array_equal(samples_of(source), TONE)
    assert path.read_bytes() == streamed


def test_timit_sphere(tmp_path):
    (tmp_path / "SA1.WAV").write_bytes(sphere(TONE))
    np.testing.assert_array_equal(samples_of(tmp_path / "SA1.WAV"), TONE)


def test_pipes_that_fail_and_samples_that_are_not_numbers(tmp_path):
    soundfile.write(tmp_path / "a.wav", TONE, 16000)
    soundfile.write(tmp_path / "nan.wav", np.full(900, np.nan), 16000, "FLOAT")
    for source, message in (
        (f"(cat {tmp_path}/a.wav; echo lost the disk >&2; exit 4) | cat |", "status 4: lost the disk"),
        (f"head -c 5000 {tmp_path}/a.wav |", "truncated"),
        ("true |", "printed nothing"),
        (tmp_path / "nan.wav", "NaN"),
    ):
        with pytest.raises(InputError, match=message):
            samples_of(source)


def test_segments_are_cut_as_kaldi_cuts_them(kaldi, uoclust, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    soundfile.write("two.wav", np.random.default_rng(0).normal(0, [0.1, 0.01], (48_000, 2)), 16000)
    (tmp_path / "wav.scp").write_text("r wav-copy two.wav - |\n")
    (tmp_path / "segments").write_text("a r 0.10004 1.2 0\nb r 1 -1 1\nc r 2 3.4 1\n")
    (tmp_path / "conf").write_text("--dither=0\n")
    kaldi("extract-segments scp:wav.scp segments ark:- | compute-mfcc-feats --config=conf ark:- ark:theirs.ark")
    uoclust("features", ".", "out", "--mfcc-config", "conf")
    ours = read_all("out/feats.scp")
    for key, theirs in read_all("theirs.ark").items():
        np.testing.assert_allclose(ours.pop(key), theirs, atol=1e-3)
    assert not ours
    for end, cause in ((3.6, "past the end"), (1e308, "give them in seconds")):
        (tmp_path / "segments").write_text(f"late r 2 {end}\n")
        uoclust("features", ".", "out", error=["late", cause])


def test_a_folder_as_people_keep_one(voices, uoclust, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = [
        "a/take 1.WAV", "b/take 1.WAV", "a/take_1.wav", "a/take 1.flac", "it's \"x\".v2.Flac", "$(touch made).wav",
        "deep/er/Ünï 語.wav", "-rf.wav", "touch made |", "line\nbreak.wav", "a-b.wav", "a/b.wav",
    ]  # fmt: skip
    folder, truth = tmp_path / "my audio", {}
    for index, (name, source) in enumerate(zip(names, sorted(voices.iterdir()), strict=True)):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        rate = (16000, 44100, 48000)[index % 3]
        samples = np.tile(soxr.resample(soundfile.read(source)[0], 16000, rate)[:, None], 1 + index % 2)
        soundfile.write(folder / name, samples, rate, "PCM_24", format="FLAC" if "lac" in name else "WAV")
        truth[str(folder / name).replace("\n", "\\n")] = source.name[:2]
    for stray in ("notes.txt", ".DS_Store", "a/._take 1.WAV"):
        (folder / stray).write_text("stray")
    (folder / "loop").symlink_to(folder)
    for _ in range(2):
        uoclust("cluster", folder, folder / "out", "--method", "bic", "--num-speakers", 3)
    files = read_table(folder / "out/reco2file")
    assert scored({key: truth[path] for key, path in files.items()}, folder / "out").k == 1
    assert len(files) == 12
    assert all(len(line.split()) == 10 for line in (folder / "out/rttm").open())
    assert len(summary(folder / "out")["skipped"]["files"]) == 3
    uoclust("features", folder, "feats", error="cannot stand in a wav.scp")
    assert not (tmp_path / "made").exists()


def test_two_sided_calls(voices, uoclust, tmp_path):
    (tmp_path / "calls").mkdir()
    for take in range(3):
        sides = [soundfile.read(voices / f"v{voice}-{take}.wav")[0][:40_000] for voice in (0, 2)]
        soundfile.write(path := tmp_path / f"calls/c{take}.wav", np.column_stack(sides), 16000)
    np.testing.assert_allclose(samples_of(path), (samples_of(path, 0) + samples_of(path, 1)) / 2)
    command = ["cluster", tmp_path / "calls", tmp_path / "out", "--channel"]
    uoclust(*command, 2, error="no channel 2")
    uoclust(*command, 1)
    assert summary(tmp_path / "out")["counts"] == {"utterances": 3, "speakers": 1}
    uoclust(*command, "each")
    assert scored({f"c{take}-ch{side}": side for take in range(3) for side in (0, 1)}, tmp_path / "out").k == 1
    uoclust("relabel", tmp_path / "calls", tmp_path / "out", tmp_path / "data")
    assert parse_pipe(read_table(tmp_path / "data/wav.scp")["spk0002-c1-ch1"]) == (str(tmp_path / "calls/c1.wav"), 1)


def test_channels_of_opposite_polarity_do_not_cancel(tmp_path):
    noise = np.random.default_rng(0).normal(0, 1000, (len(TONE), 2)).round()
    for channels, mix in (
        ([TONE, -TONE], TONE),
        ([TONE // 2, noise[:, 0] - TONE], (TONE // 2 + TONE - noise[:, 0]) / 2),
        ([0 * TONE, TONE, -TONE], TONE * (2 / 3)),
        (list(noise.T), noise.mean(axis=1)),
    ):
        soundfile.write(tmp_path / "a.wav", np.column_stack(channels).astype(np.int16), 16000)
        np.testing.assert_allclose(samples_of(tmp_path / "a.wav"), mix, atol=0.01)
        np.testing.assert_array_equal(samples_of(tmp_path / "a.wav", 1), channels[1])


def test_an_archive_of_waves(kaldi, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    waves = {"first": TONE, "second": TONE[:9000] // 2, "third": -TONE}
    for key, samples in waves.items():
        soundfile.write(f"{key}.wav", samples, 16000)
    write_table(tmp_path / "in.scp", {key: f"{key}.wav" for key in waves})
    kaldi("wav-copy scp:in.scp ark,scp:w.ark,wav.scp")
    entries, before = read_table(tmp_path / "wav.scp"), read_corpus(tmp_path).fingerprint()
    for key, samples in waves.items():
        np.testing.assert_array_equal(samples_of(entries[key]), samples)
    os.truncate("w.ark", os.path.getsize("w.ark") - 100)
    assert read_corpus(tmp_path).fingerprint() != before
    for entry, message in ((entries["third"], "truncated"), ("w.ark:3", "no WAV data"), (f"w.ark:{2**70}", "no WAV")):
        with pytest.raises(InputError, match=message):
            samples_of(entry)
    shutil.copy("second.wav", "call 12:30")
    np.testing.assert_array_equal(samples_of("call 12:30"), waves["second"])


def test_named_pipes_and_headerless_audio_are_reported(voices, tmp_path):
    folder = shutil.copytree(voices, tmp_path / "audio")
    os.mkfifo(folder / "p.wav")
    TONE.tofile(folder / "q.pcm")
    command = [sys.executable, "-m", "uoclust", "features", folder, tmp_path / "out"]
    assert "p.wav: a named pipe" in shell(*command, status=1, timeout=60).stderr
    assert "left out all or part of q.pcm" in shell(*command, "--skip-bad", timeout=60).stderr
    assert list(summary(tmp_path / "out")["skipped"]["utterances"]) == ["p"]
    command[3] = "cluster"
    assert "named pipe" in shell(*command, "--vectors", folder / "p.wav", status=1, timeout=60).stderr


def test_plain_files_do_not_load_pyav(tmp_path):
    for name in ("a.wav", "a.flac", "a.ogg", "a.mp3"):
        soundfile.write(tmp_path / name, TONE, 16000)
    program = "import sys; from uoclust.io.audio import *; [Recording(Source(path)) for path in sys.argv[1:]]"
    assert (
        shell(sys.executable, "-c", f"{program}; print('av' in sys.modules)", *tmp_path.iterdir()).stdout == "False\n"
    )


def shorten(samples):
    """A minimal version 2 stream: little-endian 16-bit mono, in blocks of raw Rice codes."""

    def rice(value, bits):
        return "0" * (value >> bits) + "1" + (format(value % 2**bits, f"0{bits}b") if bits else "")

    def number(value):
        return rice(value.bit_length(), 2) + rice(value, value.bit_length())

    text = "".join(map(number, [5, 1, 256, 0, 0, 0]))  # type, channels, block, LPC order, means, skipped bytes
    for block in samples.reshape(-1, 256).tolist():
        text += rice(0, 2) + rice(12, 3) + "".join(rice(2 * x if x >= 0 else ~(2 * x), 13) for x in block)
    text += rice(4, 2)
    text += "0" * (-len(text) % 32)
    return b"ajkg\2" + int(text, 2).to_bytes(len(text) // 8, "big")


def test_shorten_sphere(tmp_path):
    samples, coding = TONE[:25_600], b"sample_coding -s26 pcm,embedded-shorten-v2.00\nend_head"
    (tmp_path / "a.sph").write_bytes(sphere(samples)[:1024].replace(b"end_head", coding)[:1024] + shorten(samples))
    np.testing.assert_array_equal(samples_of(tmp_path / "a.sph"), samples)
    os.truncate(tmp_path / "a.sph", 30_000)
    with pytest.raises(InputError, match="truncated"):
        samples_of(tmp_path / "a.sph")
