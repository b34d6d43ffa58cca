"""`speakers --apply`, with files as the page saves them."""

import json

import numpy as np
import pytest
import soundfile
from support import conversation, embeddings, make_vectors_dir, snapshot, summary

from uoclust.archive.model import Registry
from uoclust.engine.table import UTTERANCES
from uoclust.io.suspects import read_suspects
from uoclust.io.tables import read_table, write_table
from uoclust.pipelines.result import Result


def saved(out, **fields):
    document = {"kind": "uoclust corrections", "format": 1, "result": Result(out).digest} | fields
    (path := out.parent / "corrections.json").write_text(json.dumps(document))
    return path


@pytest.mark.parametrize("each", [8, 60])
def test_an_update_respects_corrections(each, sharded, uoclust, tmp_path):
    data, _ = make_vectors_dir(tmp_path / "data", *embeddings(5, each))
    uoclust("cluster", data[0], out := tmp_path / "out", *data[1:])
    before, members = read_table(out / "utt2spk"), [own.split() for own in read_table(out / "spk2utt").values()]
    moves, new = dict.fromkeys(members[2][:3], "spk0004"), {members[4][0]: "Bo"}
    fields = {"names": {"spk0001": "Ann"}, "joins": {"spk0002": "spk0001"}, "exclusions": members[3][:1]}
    uoclust("speakers", out, "--apply", file := saved(out, moves=moves, new_speakers=new, **fields))
    placed = dict.fromkeys(members[0] + members[1], "Ann") | moves | new | {members[3][0]: "nospeech"}
    assert read_table(out / "utt2spk") == before | placed
    uoclust("speakers", out, "--apply", file, error="saved for another result")
    registry = Registry.load(out)
    assert np.allclose(registry.table[:, UTTERANCES], np.bincount(registry.labels))
    more, _ = make_vectors_dir(tmp_path / "more", *embeddings(5, 3, draw=1), prefix="w")
    uoclust("update", out, *more)
    assert read_table(out / "utt2spk").items() >= placed.items()
    assert read_table(out / "flags")[members[3][0]] == "excluded"
    uoclust("speakers", out, "--apply", saved(out, moves={members[3][0]: "Ann"}))
    assert Result(out).speakers[members[3][0]] == "Ann" and summary(out)["counts"]["excluded"] == 0


def test_turns_leave_their_voice_for_good(uoclust, tmp_path):
    for seed, name in enumerate("ab"):
        soundfile.write(tmp_path / f"{name}.wav", conversation([0, 3], 8, seed)[0], 16000)
    uoclust("diarize", tmp_path / "a.wav", out := tmp_path / "out", "--num-speakers", 2)
    before, own = read_table(out / "utt2spk"), read_table(out / "spk2utt")["spk0001"].split()
    file = saved(out, moves={own[0]: "spk0002"}, new_speakers={own[1]: "Cy"}, exclusions=own[2:3])
    uoclust("speakers", out, "--apply", file)
    uoclust("update", out, tmp_path / "b.wav")
    after = read_table(out / "utt2spk")
    assert after.items() >= (before | {own[0]: "spk0002", own[1]: "Cy", own[2]: "nospeech"}).items()
    assert list(after.values()).count("Cy") == 1


@pytest.mark.parametrize("kind", ["bic", "identify", "audit"])
def test_results_without_a_model(kind, voices, uoclust, tmp_path):
    out, truth = tmp_path / "out", {path.stem: path.stem[:2] for path in voices.iterdir()}
    if kind == "identify":
        uoclust("cluster", voices, tmp_path / "old")
        uoclust("update", tmp_path / "old", voices, out, "--identify")
    elif kind == "audit":
        write_table(tmp_path / "labels", truth | {"v0-0": "v1"})
        uoclust("audit", voices, out, "--speakers", tmp_path / "labels")
    else:
        uoclust("cluster", voices, out, "--method", kind)
    before, lines = read_table(out / "utt2spk"), len((out / "rttm").read_text().splitlines())
    file = saved(out, names={before["v0-1"]: "Ann"}, moves={"v0-0": before["v0-1"]}, exclusions=["v2-0"])
    uoclust("speakers", out, fixed := tmp_path / "fixed", "--apply", file)
    named = {key: "Ann" for key in before if before[key] == before["v0-1"]}
    assert read_table(fixed / "utt2spk") == before | named | {"v0-0": "Ann", "v2-0": "nospeech"}
    assert len((fixed / "rttm").read_text().splitlines()) == lines - 1
    if kind == "audit":
        assert all("v0-0" not in each.utterances for each in read_suspects(fixed / "suspects.tsv"))
    uoclust("report", fixed)
    assert "excluded by a correction" in uoclust("export", fixed, tmp_path / "nemo.json").err
    uoclust("relabel", voices, fixed, tmp_path / "data")
    assert set(read_table(tmp_path / "data/utt2orig").values()) == truth.keys() - {"v2-0"}


def test_bad_files_change_nothing(uoclust, tmp_path):
    data, truth = make_vectors_dir(tmp_path / "data", *embeddings(2, 4))
    uoclust("cluster", data[0], out := tmp_path / "out", *data[1:])
    before = snapshot(out)
    for fields, cause in (
        ({}, "holds no corrections"),
        ({"format": 2}, "upgrade uoclust"),
        ({"kind": "other"}, "not a corrections file"),
        ({"name": {}}, "no field name"),
        ({"names": ["Ann"]}, "'names' must be"),
        ({"names": {"nobody": "Ann"}}, "no speaker nobody"),
        ({"names": {"spk0001": " "}}, "cannot be a speaker's name"),
        ({"names": {"spk0001": "nospeech"}}, "choose another name"),
        ({"joins": {"spk0001": "spk0002", "spk0002": "spk0001"}}, "is joined to another"),
        ({"exclusions": ["lost"]}, "no utterance lost"),
        ({"exclusions": ["u00000"], "moves": {"u00000": "spk0001"}}, "only once"),
        ({"exclusions": list(truth)}, "excludes everything"),
    ):
        uoclust("speakers", out, "--apply", saved(out, **fields), error=cause)
    uoclust("speakers", out, "--apply", out.parent / "data/utt2spk", error="not valid JSON")
    assert snapshot(out) == before
