"""The commands of docs/how-to.md, on synthetic voices."""

import json
import re
import shlex

import pandas as pd
import soundfile
from support import ROOT, conversation, make_audio_folder

from uoclust import cli


def test_every_command_of_the_page_works(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "episodes").mkdir()
    talks = {"episodes/a": [0, 3], "episodes/b": [0, 2], "today": [0, 1], "interview": [0, 3], "sample": [0]}
    for seed, (name, voices) in enumerate(talks.items()):
        soundfile.write(f"{name}.wav", conversation(voices, 4 * len(voices), seed)[0], 16000)
    for path in sorted(make_audio_folder(tmp_path / "all", 4, 4).iterdir()):
        voice, take = path.stem.split("-")
        is_tested = voice == "v3" or (voice == "v0" and int(take) > 1)
        (folder := tmp_path / ("test" if is_tested else "train") / voice).mkdir(parents=True, exist_ok=True)
        path.rename(folder / path.name)
    segments = [{"start": start, "end": end, "text": who} for start, end, who in conversation([0, 3], 8, 3)[1]]
    (tmp_path / "interview.json").write_text(json.dumps({"segments": segments}))

    commands = re.findall(r"^    uoclust (.*)", (ROOT / "docs/how-to.md").read_text("utf-8"), re.MULTILINE)
    for command in commands:
        assert not cli.run(shlex.split(command)), command
    assert re.search(r"\ttimes\n0\.\d+\tHost\t", capfd.readouterr().out)
    assert len(list(tmp_path.glob("tts/*/metadata.*"))) == 2
    first = pd.read_csv("checked/suspects.tsv", sep="\t").iloc[0]
    assert [first.kind, first.speaker, first.other_speaker] == ["leak", "v0", "v0"]
    lines = re.findall(r"(Ana María|Guest)\W+(v\d)", (tmp_path / "interview.srt").read_text("utf-8"))
    assert lines == [("Ana María", "v0"), ("Guest", "v3")] * 4
    table = pd.read_csv("archive.csv")
    assert table[table.speaker == "Host"].path.nunique() == 3
