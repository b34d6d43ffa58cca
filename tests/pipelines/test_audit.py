import json
import re
import shutil

import numpy as np
import pytest
from support import ROOT, embeddings, make_vectors_dir, shell, snapshot

import uoclust as api
from uoclust.io.suspects import Suspect, read_suspects, write_suspects
from uoclust.io.tables import read_table, write_table


def likely(suspects):
    return {(each.kind, each.speaker, each.other_speaker) for each in suspects if each.probability > 0.5}


@pytest.mark.parametrize("speakers", [12, 400])
def test_each_kind_of_fault_is_found_and_nothing_else(speakers):
    vectors, truth = embeddings(speakers, 10, size=128, noise=0.8)
    labels, at = truth.copy(), [np.flatnonzero(truth == person) for person in range(6)]
    labels[at[0][0]], labels[at[2][:4]], labels[at[4]] = 1, 999, 3
    is_foreign = (truth >= speakers - 2) | np.isin(np.arange(len(truth)), at[5][:5])
    other = {"against": vectors[is_foreign], "against_speakers": labels[is_foreign]}
    found = api.audit(vectors[~is_foreign], labels[~is_foreign], **other)
    assert likely(found) == {
        ("mislabelled", "1", "0"),
        ("same_person", "999", "2"),
        ("two_people", "3", ""),
        ("leak", "5", "5"),
    }
    assert [each.probability for each in found] == sorted((each.probability for each in found), reverse=True)
    named = {each.kind: truth[~is_foreign][list(map(int, each.utterances))].tolist() for each in found[:4]}
    assert named["mislabelled"] == [0] and named["two_people"] in ([3] * 10, [4] * 10)
    assert not likely(api.audit(vectors, truth))


def test_real_voices_through_the_step_and_the_report(real, uoclust, tmp_path):
    truth, paths = (read_table(real("studio-12x30") / name) for name in ("ref_utt2spk", "wav.scp"))
    people = sorted(set(truth.values()))
    own = {who: [key for key in truth if truth[key] == who][:8] for who in people}
    sets = {"train": {key: who for who in people[:8] for key in own[who][:6]}}
    sets["test"] = {key: who for who in people[7:] for key in own[who][6:]}
    sets["train"][odd := own[people[0]][0]] = people[1]
    for name, labels in sets.items():
        (tmp_path / name).mkdir()
        write_table(tmp_path / name / "utt2spk", labels)
        write_table(tmp_path / name / "wav.scp", {key: paths[key] for key in labels})
    before = snapshot(tmp_path)
    shell(ROOT / "steps/audit.sh", "--nj", 2, "--against", "test", "train", "out", cwd=tmp_path)
    assert before.items() <= snapshot(tmp_path).items()
    suspects = read_suspects(tmp_path / "out/suspects.tsv")
    assert likely(suspects) == {("mislabelled", people[1], people[0]), ("leak", people[7], people[7])}
    assert read_table(tmp_path / "out/utt2spk") == sets["train"]
    uoclust("report", tmp_path / "out")
    data = json.loads(re.search(r'application/json">(.*?)</script>', (tmp_path / "out/report.html").read_text())[1])
    assert odd in data["clips"] and data["otherClips"].keys() >= set(own[people[7]][6:])


def test_labels_must_be_given_and_say_something(uoclust, voices, tmp_path):
    uoclust("audit", voices, tmp_path / "out", error="give --speakers")
    (data, *options), truth = make_vectors_dir(tmp_path / "in", *embeddings())
    uoclust("audit", data, tmp_path / "out", *options, error="a speaker of its own")
    write_table(tmp_path / "some", dict(list(truth.items())[1:]))
    uoclust("audit", data, tmp_path / "out", *options, "--speakers", tmp_path / "some", error="u00000")
    with pytest.raises(api.InputError, match="speakers= must have"):
        api.audit(embeddings()[0], [0, 1])


def test_folders_name_speakers_even_if_there_is_one(uoclust, voices, tmp_path):
    (folder := tmp_path / "in/José María").mkdir(parents=True)
    shutil.copy(voices / "v0-0.wav", folder)
    assert "likely faults 0" in uoclust("audit", tmp_path / "in", tmp_path / "out").out
    assert read_table(tmp_path / "out/names") == {"José_María": "José María"}


def test_ids_in_the_table_stay_text_and_come_back(tmp_path):
    suspects = [
        Suspect(0.5, "leak", "=1+1", '"a', ("007",), ()),
        Suspect(0.25, "two_people", "'b c", "", ("d",), ("e", "f")),
    ]
    write_suspects(tmp_path / "table", suspects)
    assert "\t'=1+1\t'\"a\t'007" in (tmp_path / "table").read_text()
    assert read_suspects(tmp_path / "table") == suspects
