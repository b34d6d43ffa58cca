"""Each format is read back by its own library, or by the plainest reader where it has none."""

import csv
import itertools
import json
import os
import shutil

import numpy as np
import pandas
import pympi
import pytest
import soundfile
from praatio import textgrid
from results.written import NAMES, TALK, TWO_TALKS, key_of, samples_of, write_diarization, write_noise
from support import ROOT, shell, snapshot

from uoclust.data.splits import split_speakers
from uoclust.io.naming import FileNames, cell
from uoclust.io.rttm import Turn
from uoclust.io.tables import read_table, write_table
from uoclust.pipelines.export import export
from uoclust.pipelines.formats import FORMATS

ANN, BO = NAMES["a"], NAMES["b"]
COLUMNS = ["id", "path", "start", "duration", "speaker", "confidence", "flags"]


def json_lines(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def visible(directory):
    return sorted(str(path.relative_to(directory)) for path in directory.rglob("[!.]*") if path.is_file())


@pytest.fixture
def out(tmp_path):
    out = write_diarization(tmp_path, TWO_TALKS)
    write_table(out / "flags", {key_of(TALK[1]): "multiple short"})
    before = snapshot(out), snapshot(tmp_path / "in")
    yield out
    assert (snapshot(out), snapshot(tmp_path / "in")) == before


def test_tables(out, uoclust, tmp_path):
    assert "5 utterances of 4 speakers, and 0 left out" in uoclust("export", out, tmp_path / "t.csv").out
    export(str(out), str(tmp_path / "t.jsonl"))
    table, lines = pandas.read_csv(tmp_path / "t.csv"), json_lines(tmp_path / "t.jsonl")
    assert list(table) == list(lines[0]) == COLUMNS
    values = [key_of(TALK[1]), str(tmp_path / "in/talk.wav"), 3, 3, BO, pytest.approx(0.8)]
    assert table.iloc[3].tolist() == [*values, "multiple short"]
    assert list(lines[3].values()) == [*values, ["multiple", "short"]]


RISKY = "=1+1|@SUM(A1)|-2|+x|0012|1e5|1,5|50%|2024-01-05|1/2|3-4|SEPT2|1-mar|12:30|2024-01-05T10:00|TRUE|NA|'x|#N/A"


def test_text_stays_text_in_a_spreadsheet(tmp_path):
    risky, plain = RISKY.split("|"), ["spk0001", "19-198-0000", "1272-128104-0000", "May", "a;=1", "Marc 2", "e5"]
    assert [cell(text) for text in risky + plain] == [f"'{text}" for text in risky] + plain
    names = {f"s{index:02d}": name for index, name in enumerate(risky + plain)}
    out = write_diarization(tmp_path, [Turn("t", n, n + 1, speaker) for n, speaker in enumerate(names)], names)
    export(out, path := tmp_path / "t.csv")
    assert '"a;=1"' in path.read_text()
    with path.open(newline="") as file:
        assert [row["speaker"].removeprefix("'") for row in csv.DictReader(file)] == risky + plain
    assert pandas.read_csv(path).speaker.str.removeprefix("'").tolist() == risky + plain


def test_whole_files_with_odd_names_and_one_without_speech(voices, uoclust, tmp_path):
    folder = shutil.copytree(voices, tmp_path / "in")
    soundfile.write(folder / "hush.wav", np.zeros(16000), 16000)
    soundfile.write(folder / "0012.flac", *soundfile.read(voices / "v0-0.wav"))
    (folder / "v0-0.wav").rename(odd := folder / os.fsdecode(b"caf\xe9.wav"))
    uoclust("cluster", folder, out := tmp_path / "out")
    uoclust("export", out, tmp_path / "t.jsonl")
    rows = {row["id"]: row for row in json_lines(tmp_path / "t.jsonl")}
    assert (rows["caf_"]["path"], rows["hush"]["flags"][0]) == (str(odd), "nospeech")
    assert "left out 1 (hush): no speech" in uoclust("export", out, tmp_path / "f", "--format", "folders").err
    assert len(visible(tmp_path / "f")) == 13
    assert (tmp_path / "f" / rows["0012"]["speaker"] / "0012.flac").read_bytes() == (folder / "0012.flac").read_bytes()


def test_nemo(out, tmp_path):
    export(out, tmp_path / "m.json")
    entries = [
        [line[key] for key in ("audio_filepath", "offset", "duration", "label")]
        for line in json_lines(tmp_path / "m.json")
    ]
    talk = str(tmp_path / "in/talk.wav")
    assert entries[2:] == [[talk, 0.5, 3.5, ANN], [talk, 3, 3, BO], [talk, 7, 2.25, ANN]]


def test_lhotse_reads_files_channels_pipes_and_archives(tmp_path):
    lhotse = pytest.importorskip("lhotse")
    mono, stereo = write_noise(tmp_path / "in/mono.wav"), write_noise(tmp_path / "in/stereo.wav", channels=2)
    (tmp_path / "in/wav.ark").write_bytes(b"ark " + mono.read_bytes())
    entries = {"file": mono, "pipe": f"cat {mono} |", "ark": f"{tmp_path}/in/wav.ark:4", "right": stereo, "mix": stereo}
    write_table(tmp_path / "in/wav.scp", entries)
    write_table(tmp_path / "in/segments", {key: f"{key} 0 9" + " 1" * (key == "right") for key in entries})
    out = write_diarization(tmp_path, [Turn(key, 8, 10.01, "a") for key in entries])
    export(out, dest := tmp_path / "m", "lhotse", input=[tmp_path / "in"])
    recordings, supervisions = (lhotse.load_manifest(dest / f"{n}.jsonl.gz") for n in ("recordings", "supervisions"))
    lhotse.validate_recordings_and_supervisions(recordings, supervisions)
    assert len(supervisions) == 5
    for each in supervisions:
        audio = recordings[each.recording_id].load_audio(each.channel, each.start, each.duration) * 32768
        wanted = {"right": samples_of(stereo, 8)[:, 1], "mix": samples_of(stereo, 8).T}
        assert np.array_equal(audio.squeeze(), wanted.get(each.recording_id, samples_of(mono, 8)))
        assert (each.speaker, each.flags) == (ANN, [])


@pytest.mark.parametrize("split", [None, (2, 1, 1)])
def test_audiofolder(split, tmp_path, monkeypatch):
    import datasets

    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    out = write_diarization(tmp_path, [turn._replace(recording=f"dev-{turn.recording}") for turn in TWO_TALKS])
    write_table(out / "flags", {"dev-" + key_of(TALK[1]): "multiple"})
    done = export(out, tmp_path / "set", "audiofolder", split=split)
    builder = datasets.load_dataset_builder("audiofolder", data_dir=str(tmp_path / "set"), cache_dir=tmp_path / "cache")
    sets = builder.as_streaming_dataset()
    assert list(sets) == (["train", "validation", "test"] if split else ["train"])
    for found, rows in zip(sets.values(), done.sets.values(), strict=True):
        # As Arrow the audio stays a path, so this needs no decoder.
        entries = [entry for table in found.with_format("arrow") for entry in table.to_pylist()]
        for entry, row in zip(entries, rows, strict=True):
            assert (entry["id"], entry["speaker"], entry["flags"]) == (row.id, row.name, " ".join(row.flags))
            assert np.array_equal(samples_of(entry["audio"]["path"]), samples_of(row.path, *row.span))


def test_folders_have_safe_names_and_the_turns_cut_out(tmp_path):
    names = dict(zip("abcdef", ["../up", "..", "Ann", "ann", "CON", "é" * 300], strict=True))
    out = write_diarization(tmp_path, [Turn("t", n, n + 2, speaker) for n, speaker in enumerate(names)], names)
    export(out, dest := tmp_path / "by/speaker", "folders")
    folders = ["_._up", "__", "Ann", "ann-2", "CON_", "é" * 100]
    assert len(visible(tmp_path / "by")) == 6
    for index, folder in enumerate(folders):
        (clip,) = (dest / folder).glob("*.wav")
        assert np.array_equal(samples_of(clip), samples_of(tmp_path / "in/t.wav", index, index + 2))
    assert list(map(FileNames().new, ["e\u0301", "É", "é-2", "a\0b"])) == ["é", "É-2", "é-2-2", "a\ufffdb"]


def test_annotations(uoclust, tmp_path):
    out = write_diarization(tmp_path, [*TALK, Turn("talk", 5, 6.5, "b")])
    for name in ("t.TextGrid", "t.eaf", "t.txt"):
        uoclust("export", out, tmp_path / name)
    tiers = {ANN: [(0.5, 4, ANN), (7, 9.25, ANN)], BO: [(3, 6.5, BO)]}
    grid = textgrid.openTextgrid(tmp_path / "t.TextGrid", includeEmptyIntervals=False)
    assert {tier.name: list(map(tuple, tier.entries)) for tier in grid.tiers} == tiers
    for tier in textgrid.openTextgrid(tmp_path / "t.TextGrid", includeEmptyIntervals=True).tiers:
        assert [0, *(entry.end for entry in tier.entries)] == [*(entry.start for entry in tier.entries), 9.25]
    elan = pympi.Eaf(tmp_path / "t.eaf")
    assert {
        name: [(start / 1000, end / 1000, text) for start, end, text in elan.get_annotation_data_for_tier(name)]
        for name in elan.get_tier_names()
    } == tiers
    assert elan.get_linked_files()[0]["MEDIA_URL"] == (tmp_path / "in/talk.wav").as_uri()
    lines = (tmp_path / "t.txt").read_text("utf-8").splitlines()
    assert (len(lines), lines[:2]) == (4, [f"0.500000\t4.000000\t{ANN}", f"3.000000\t6.000000\t{BO}"])


def test_several_recordings_make_a_folder(out, uoclust, tmp_path):
    assert "in the folder" in uoclust("export", out, tmp_path / "t.eaf").out
    assert visible(tmp_path / "t.eaf") == ["other.eaf", "talk.eaf"]


def test_the_channels_of_a_call(uoclust, tmp_path):
    call = write_noise(tmp_path / "in/call.wav", channels=2)
    out = write_diarization(tmp_path, [Turn("call-ch0", 0, 2, "a"), Turn("call-ch1", 1, 3, "b")], channel="each")
    uoclust("export", out, tmp_path / "t.txt")
    assert len((tmp_path / "t.txt").read_text().splitlines()) == 2
    uoclust("export", out, tmp_path / "t.csv")
    assert pandas.read_csv(tmp_path / "t.csv").channel.tolist() == [0, 1]
    assert "not their channels" in uoclust("export", out, tmp_path / "t.json").err
    uoclust("export", out, tmp_path / "f", "--format", "folders")
    assert np.array_equal(samples_of(next((tmp_path / "f" / BO).glob("*.wav"))), samples_of(call, 1, 3)[:, 1])


def test_filters_say_what_they_leave_out(out, uoclust, tmp_path):
    options = "--min-confidence 0.55 --exclude-flags duplicate,short --min-duration 2 --max-duration 3"
    said = uoclust("export", out, tmp_path / "t.jsonl", *options.split())
    assert [row["id"] for row in json_lines(tmp_path / "t.jsonl")] == [key_of(TALK[2])]
    assert "4 left out" in said.out
    reasons = {0: "longer than 3 s", 1: "flagged short", 3: "shorter than 2 s", 4: "confidence under 0.55"}
    assert all(f"1 ({key_of(TWO_TALKS[index])}): {reason}" in said.err for index, reason in reasons.items())


def test_splits_share_no_speaker_and_follow_the_seed(uoclust, tmp_path):
    lengths = np.random.default_rng(0).uniform(0.5, 9, 600).round(2)
    out = write_diarization(tmp_path, [Turn("t", 10 * n, 10 * n + s, f"s{n % 150}") for n, s in enumerate(lengths)], {})

    def sets(seed):
        assert "dev: " in uoclust("export", out, tmp_path / "sets.csv", "--split", "70,20,10", "--seed", seed).out
        tables = [pandas.read_csv(tmp_path / f"sets.csv/{name}.csv") for name in ("train", "dev", "test")]
        assert [table.duration.sum() / lengths.sum() for table in tables] == pytest.approx([0.7, 0.2, 0.1], abs=2e-4)
        return [set(table.speaker) for table in tables]

    assert sum(map(len, first := sets(0))) == len(set.union(*first)) == 150
    assert first == sets(0) != sets(1)
    uoclust("export", out, tmp_path / "sets.csv", "--split", "9,1")
    assert visible(tmp_path / "sets.csv") == ["test.csv", "train.csv"]


@pytest.mark.parametrize("speakers", [3, 5, 8])
def test_few_speakers_are_split_as_well_as_can_be(speakers):
    shares, every = np.array([0.6, 0.3, 0.1]), np.array(list(itertools.product(range(3), repeat=speakers)))
    for seed in range(4):
        seconds = np.random.default_rng(seed).lognormal(0, 1, speakers)
        held = np.stack([(every == part) @ seconds for part in range(3)], 1) / seconds.sum()
        best = np.linalg.norm(held - shares, axis=1)[held.all(axis=1)].min()
        found = np.bincount(split_speakers(list(seconds), list(shares), seed), seconds, 3) / seconds.sum()
        assert found.all() and np.linalg.norm(found - shares) < best + 2e-3


@pytest.mark.parametrize("format", FORMATS)
def test_a_second_export_replaces_the_first(format, out, tmp_path):
    export(out, dest := tmp_path / "dest", format, split=(1, 1, 1) if format in ("folders", "audiofolder") else None)
    export(out, dest, format, min_duration=3.2)
    export(out, fresh := tmp_path / "fresh", format, min_duration=3.2)
    if fresh.is_dir():
        assert {path.relative_to(dest) for path in dest.rglob("*")} == {p.relative_to(fresh) for p in fresh.rglob("*")}
    else:
        assert dest.read_bytes() == fresh.read_bytes()


def test_the_files_of_others_are_kept(out, uoclust, tmp_path):
    (tmp_path / "mine.csv").write_text("mine")
    uoclust("export", out, dest := tmp_path / "f", "--format", "folders")
    (dest / BO / "mine.wav").write_text("mine")
    before = snapshot(tmp_path)
    for path, format, cause in (
        (tmp_path / "mine.csv", "csv", "did not write"),
        (tmp_path / "mine.csv", "lhotse", "needs a folder"),
        (out / "rttm", "csv", "part of a result"),
        (out, "textgrid", "is an input"),
        (tmp_path / "in", "folders", "holds the result's audio"),
        (dest, "folders", "mine.wav, which uoclust did not write"),
        (dest, "audiofolder", "would spoil"),
    ):
        uoclust("export", out, path, "--format", format, error=cause)
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize("format", ["folders", "audiofolder", "lhotse"])
def test_unreadable_audio_leaves_dest_as_it_was(format, uoclust, tmp_path):
    out = write_diarization(tmp_path, TWO_TALKS)
    uoclust("export", out, tmp_path / "old", "--format", format)
    (tmp_path / "in/talk.wav").write_bytes(b"")
    before = snapshot(tmp_path), set(tmp_path.rglob("*"))
    for dest in ("old", "new"):
        uoclust("export", out, tmp_path / dest, "--format", format, error=["talk.wav: the file is empty", "--skip-bad"])
    assert (snapshot(tmp_path), set(tmp_path.rglob("*"))) == before
    said = uoclust("export", out, tmp_path / "old", "--format", format, "--skip-bad")
    assert "2 utterances" in said.out and "left out 3" in said.err
    assert not (tmp_path / "old" / BO).exists()


@pytest.mark.parametrize(
    "arguments, cause",
    [
        ("t.xlsx", "give --format, one of csv"),
        ("t --format kaldi", "no format 'kaldi'"),
        ("t.csv --min-confidence 90", "from 0 to 1"),
        ("t.csv --exclude-flags noisy", "no flag noisy"),
        ("t.csv --min-duration 3 --max-duration 2", "0 <= --min-duration"),
        ("t.csv --min-duration 60", "left out 5 ("),
        ("t.csv --split 80", "like 80,10,10"),
        ("t.csv --split 1,1,1 --min-duration 3.2", "there are 1"),
        ("t.csv --input nowhere", "nowhere does not exist"),
        ("t.eaf --split 1,1", "annotates whole recordings"),
    ],
)
def test_bad_options(arguments, cause, out, uoclust, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    uoclust("export", out, *arguments.split(), error=cause)
    assert sorted(os.listdir()) == ["in", "out"]


def test_the_step(out, tmp_path):
    said = shell(ROOT / "steps/export.sh", "--min-duration", 2, "out", "exp/my table.jsonl", cwd=tmp_path).stderr
    assert "shorter than 2 s" in said
    assert len(json_lines(tmp_path / "exp/my table.jsonl")) == len(read_table(out / "utt2spk")) - 1
