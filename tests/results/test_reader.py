"""The table that `Result` makes of each command's output."""

import json
import shutil
import sys

import numpy as np
import pytest
import soundfile
from data.format_1.make import unpack
from results.written import NAMES, TALK, key_of, samples_of, write_diarization, write_noise
from support import conversation, embeddings, make_vectors_dir, shell, summary

from uoclust.core.errors import InputError
from uoclust.io.rttm import Turn, read_rttm
from uoclust.io.tables import read_table, write_table
from uoclust.pipelines.origins import Named
from uoclust.pipelines.result import Result


def assert_agrees_with_the_files(out):
    rows = Result(out).rows
    assert {row.id: row.speaker for row in rows} == read_table(out / "utt2spk")
    found = sorted((row.recording, *row.span, row.speaker) for row in rows if row.has_speaker)
    for mine, turn in zip(found, sorted(read_rttm(out / "rttm")), strict=True):
        assert mine == pytest.approx(turn[:4], abs=1.1e-3)
    return {row.id: row for row in rows}


def test_cluster_update_identify_and_speakers(voices, uoclust, tmp_path):
    first, second = tmp_path / "first", tmp_path / "second"
    for path in voices.iterdir():
        (folder := second if path.stem.endswith("3") else first).mkdir(exist_ok=True)
        shutil.copy(path, folder)
    soundfile.write(second / "hush.wav", np.zeros(24_000), 16000)
    uoclust("cluster", first, tmp_path / "0")
    uoclust("update", tmp_path / "0", second, tmp_path / "1")
    uoclust("speakers", tmp_path / "1", tmp_path / "2", "--rename", "spk0001", "Ann")
    uoclust("update", tmp_path / "0", second, tmp_path / "3", "--identify")
    files = {path.stem: path for path in [*first.iterdir(), *second.iterdir()]}
    for step in "0123":
        rows = assert_agrees_with_the_files(tmp_path / step)
        for key, row in rows.items():
            assert row.path == str(files[key])
            assert row.duration == pytest.approx(soundfile.info(files[key]).duration, abs=1e-3)
            assert row.confidence == float(read_table(tmp_path / step / "confidence")[key])
        assert step == "0" or rows["hush"].flags[0] == "nospeech"


def test_a_diarization_by_channel(uoclust, tmp_path):
    samples = conversation([0], 2)[0]
    (tmp_path / "in").mkdir()
    soundfile.write(call := tmp_path / "in/call.wav", np.column_stack([samples, samples[::-1]]), 16000)
    uoclust("diarize", tmp_path / "in", out := tmp_path / "out", "--channel", "each", "--activity", "detector")
    rows = assert_agrees_with_the_files(out)
    assert {(row.recording, row.channel, row.path) for row in rows.values()} == {
        (f"call-ch{channel}", channel, str(call)) for channel in (0, 1)
    }


def test_segments_under_a_method_with_no_model(voices, uoclust, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(voices, tmp_path / "home"))
    (data := tmp_path / "data").mkdir()
    write_table(data / "wav.scp", {"r0": "v0-0.wav", "r1": "v1-0.wav"})
    write_table(data / "segments", {"z": "r0 0.1 0.9", "y": "r0 0.9 -1", "x": "r1 0.2 1.2", "w": "r1 0.2 1.5"})
    uoclust("cluster", data, out := tmp_path / "out", "--method", "bic")
    monkeypatch.chdir(tmp_path)
    rows = assert_agrees_with_the_files(out)
    assert [(key, row.start, row.confidence) for key, row in rows.items()][:2] == [("z", 0.1, None), ("y", 0.9, None)]
    assert (rows["x"].duration, rows["x"].path) == (1, str(tmp_path / "home/v1-0.wav"))

    (data / "wav.scp").unlink()
    assert assert_agrees_with_the_files(out)["x"].source is None
    shutil.rmtree(data)
    assert {(row.start, row.path) for row in Result(out).rows} == {(None, None)}
    assert "no path or times for 4 rows" in uoclust("export", out, "t.csv").err
    uoclust("export", out, "t.eaf", error="times that only the input had")


def test_vectors_alone_take_their_lengths_from_the_files(voices, uoclust, tmp_path):
    (data, *options), truth = make_vectors_dir(tmp_path / "data", *embeddings(2, 3))
    write_table(data / "wav.scp", dict.fromkeys(truth, voices / "v0-0.wav"))
    uoclust("cluster", data, out := tmp_path / "out", *options, "--source", "vectors")
    (duration,) = {row.duration for row in Result(out).rows}
    assert duration == pytest.approx(soundfile.info(voices / "v0-0.wav").duration)


@pytest.mark.parametrize("name", ["audio", "edited", "feats", "linked"])
def test_results_of_the_first_release(name, tmp_path):
    out, names = unpack(name, tmp_path)
    assert {row.name for row in assert_agrees_with_the_files(out).values()} == set(names.values())


def test_names_flags_and_audio(tmp_path):
    out = write_diarization(tmp_path, names={"a": NAMES["a"]})
    write_table(out / "flags", {key_of(TALK[1]): "multiple short"})
    result = Result(out)
    assert [(row.speaker, row.name, row.flags) for row in result.rows] == [
        ("a", NAMES["a"], ()),
        ("b", "b", ("multiple", "short")),
        ("a", NAMES["a"], ()),
    ]
    for clip, turn in zip(result.clips(result.rows), TALK, strict=True):
        assert np.array_equal(clip.audio()[0], samples_of(tmp_path / "in/talk.wav", turn.start, turn.end))


def test_turns_of_segments_that_name_channels(tmp_path):
    call = write_noise(tmp_path / "in/call.wav", channels=2)
    write_table(tmp_path / "in/wav.scp", {"call": call})
    write_table(tmp_path / "in/segments", {"left": "call 0 3 0", "right": "call 0 9 1"})
    out = write_diarization(tmp_path, [Turn("call", 0, 2, "a")])
    for name in ("utt2spk", "segments", "confidence"):
        (out / name).write_text((out / name).read_text().replace("call-", "call-ch1-"))
    assert Result(out).rows[0].channel == 1


def test_commands_run_only_if_their_input_is_named(uoclust, tmp_path):
    plain, ran = write_noise(tmp_path / "in/plain.wav"), tmp_path / "ran"
    write_table(tmp_path / "in/wav.scp", {"talk": f"touch {ran}; cat {plain} |", "plain": plain})
    out = write_diarization(tmp_path, [*TALK, Turn("plain", 0, 1, "a")])
    assert [row.path for row in Result(out).rows] == [str(plain), None, None, None]
    for format in ("folders", "audiofolder", "lhotse", "nemo"):
        uoclust("export", out, tmp_path / format, "--format", format, error="name it with --input")
    assert not ran.exists()
    result = Result(out, Named([tmp_path / "in"]))
    assert len([clip.audio() for clip in result.clips(result.rows)]) == 4
    assert ran.exists()


def test_a_result_of_arrays_reads_no_input(tmp_path, monkeypatch):
    out = write_diarization(tmp_path)
    (out / "summary.json").write_text(json.dumps(summary(out) | {"input": summary(out)["input"] | {"path": ""}}))
    monkeypatch.chdir(tmp_path / "in")
    result = Result(out)
    assert [(row.source, row.span) for row in result.rows] == [(None, turn[1:3]) for turn in TALK]
    assert "arrays" in result.why_no_audio()


@pytest.mark.parametrize(
    "name, text, cause",
    [
        ("names", "a\n", "names:1: expected 'SPEAKER NAME"),
        ("flags", "stranger short\n", "utt2spk and flags disagree about stranger"),
        ("confidence", "".join(f"{key_of(turn)} high\n" for turn in TALK), "'high' is not a number"),
        ("model.npz", "text", "model.npz is damaged"),
        ("utt2spk", "", "name different speakers"),
    ],
)
def test_damage_is_named(name, text, cause, tmp_path):
    ((out := write_diarization(tmp_path)) / name).write_text(text)
    with pytest.raises(InputError, match=cause):
        Result(out)


def test_export_and_label_start_without_the_heavy_libraries(tmp_path):
    out, _ = unpack("linked", tmp_path)
    (tmp_path / "old0.json").write_text('[{"start": 1, "end": 2}]')
    code = f"""import sys, uoclust.cli as cli
cli.run(["export", "{out}", "{tmp_path}/t.csv"])
cli.run(["label", "{out}", "{tmp_path}/old0.json", "{tmp_path}/t.vtt"])
print(sorted(sys.modules.keys() & {{"numba", "onnxruntime", "scipy"}}))"""
    assert shell(sys.executable, "-c", code).stdout.splitlines()[-1] == "[]"
