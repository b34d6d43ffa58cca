"""A result may come from someone else, or have been edited."""

import json

import pytest
import soundfile
from support import conversation, embeddings, make_feats_dir, make_vectors_dir, summary

from uoclust.io.tables import read_table, write_table


def has_clips(out):
    return '"clips":{}' not in (out / "report.html").read_text()


@pytest.mark.parametrize("channel", ["mix", "each"])
def test_the_commands_of_a_wav_scp_run_only_if_its_directory_is_named(channel, voices, uoclust, tmp_path):
    ran, out = tmp_path / "ran", tmp_path / "out"
    write_table(tmp_path / "wav.scp", {path.stem: f"touch {ran}; cat {path} |" for path in voices.glob("*-0.wav")})
    uoclust("cluster", tmp_path, out, "--method", "bic", "--channel", channel)
    ran.unlink()
    for options in ([], ["--no-audio"]):
        assert "name it with --input" in uoclust("report", out, *options).err
    assert not ran.exists() and not has_clips(out)
    uoclust("report", out, "--input", tmp_path)
    assert ran.exists() and has_clips(out)


@pytest.mark.parametrize("table", ["feats.scp", "vad.scp", "vectors.scp"])
def test_the_commands_of_an_scp_run_only_if_it_is_named(table, uoclust, tmp_path):
    ran, out, data = tmp_path / "ran", tmp_path / "out", tmp_path / "data"
    if table == "vectors.scp":
        named = make_vectors_dir(data, *embeddings(2, 3))[0][1:]
        uoclust("cluster", data, out, *named)
        (out / "model.npz").unlink()
    else:
        make_feats_dir(data, each=2)
        uoclust("cluster", data, out, "--method", "bic")
        named = ["--input", data]
    write_table(data / table, dict.fromkeys(read_table(out / "utt2spk"), f"touch {ran} |[0:1]"))
    assert f"name it with {named[0]}" in uoclust("report", out, *["--input", data] * (table == "vectors.scp")).err
    assert not ran.exists()
    uoclust("report", out, *named)
    assert ran.exists()


def test_our_own_pipes_need_no_naming(voices, uoclust, tmp_path):
    soundfile.write(tmp_path / "a.flac", *soundfile.read(voices / "v0-0.wav"))
    uoclust("features", tmp_path, tmp_path / "feats")
    uoclust("cluster", tmp_path / "feats", tmp_path / "out", "--method", "bic")
    assert not uoclust("report", tmp_path / "out").err
    assert has_clips(tmp_path / "out")


def test_an_edited_result_is_refused_with_its_cause(uoclust, tmp_path):
    (data, *options), _ = make_vectors_dir(tmp_path / "data", *embeddings(2, 4))
    uoclust("cluster", data, out := tmp_path / "out", *options)
    speakers, facts = (out / "utt2spk").read_text(), summary(out)
    for name, text, cause in (
        ("utt2spk", speakers.split("\n", 1)[1], "disagree about u00000"),
        ("utt2spk", speakers + "stranger spk0001\n", "disagree about stranger"),
        ("trace.tsv", "header\n1 1 2 3\n1 2\n", "trace.tsv:3"),
        ("summary.json", json.dumps(facts | {"input": {"path": 1}}), "damaged"),
    ):
        before = (out / name).read_text()
        (out / name).write_text(text)
        uoclust("report", out, error=cause)
        (out / name).write_text(before)


def test_the_page_shows_names_in_place_of_ids(uoclust, tmp_path):
    (data, *options), _ = make_vectors_dir(tmp_path / "data", *embeddings(2, 4))
    uoclust("cluster", data, out := tmp_path / "out", *options)
    write_table(out / "names", {"spk0001": "Ann Lee"})
    uoclust("report", out, "--reference", out / "utt2spk")
    page = (out / "report.html").read_text()
    assert '"name":"Ann Lee"' in page and '"name":"spk0002"' in page and '"name":"spk0001"' not in page


def test_a_turn_deleted_from_segments(uoclust, tmp_path):
    soundfile.write(tmp_path / "talk.wav", conversation([0, 3], 4)[0], 16000)
    uoclust("diarize", tmp_path, out := tmp_path / "out")
    (out / "segments").write_text((out / "segments").read_text().split("\n", 1)[1])
    uoclust("report", out, error="utt2spk and segments disagree")


def test_copies_of_audio_are_limited_and_go_with_their_report(voices, uoclust, tmp_path, monkeypatch):
    monkeypatch.setattr("uoclust.report.page.COPIED_SECONDS", 1)
    uoclust("cluster", voices, out := tmp_path / "out", "--method", "bic", "--channel", 0)
    assert "11 of them were not copied" in uoclust("report", out).err
    few = soundfile.info(copy := out / "report-audio-1.flac").duration
    assert not uoclust("report", out, "--all-audio").err and soundfile.info(copy).duration > 5 * few
    uoclust("report", out, "--no-audio")
    assert not copy.exists()
    copy.write_text("their own")
    uoclust("report", out, error="holds report-audio-1.flac")
