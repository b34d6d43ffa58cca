"""CSJ itself is licensed, so these trees have its layouts and file formats, and tones for speech."""

import numpy as np
import pytest
import soundfile
from support import ROOT, shell, summary, table_rows
from timit_tree import make_tree as make_timit

from egs.csj.local.prepare import read_utterances
from egs.librispeech.local.prepare import make_sets as librispeech_sets
from local.sets import Utterance, write_set
from uoclust.io.tables import read_table

UNITS = [
    (0.2, 3.0, "(F えー)本日は表"),  # in Shift-JIS, 表 ends in a backslash
    (3.5, 6.5, "話します"),  # joined: the pause is not over 500 ms
    (6.6, 7.4, "<雑音>"),  # not speech, so it bridges nothing
    (7.5, 11.0, "短い"),
    (11.501, 17.0, "次に"),
    (18.0, 29.0, "長い"),
    (30.0, 36.0, "××さん"),
    (37.0, 44.0, "最後"),  # runs past the audio
]
SECONDS, EXPECTED = 43, [(0.2, 6.5), (11.501, 17.0), (37.0, 43.0)]


def save(path, lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes("".join(f"{line}\r\n" for line in lines).encode("cp932"))


def add_talk(root, layout, talk, units=UNITS, samples=None, rate=1000):
    heads = [(f"{n + 1:04d} {start:09.3f}-{end:09.3f} L:", text) for n, (start, end, text) in enumerate(units)]
    audio, notes = {
        "dvd": (f"dvd3/{talk}", f"dvd3/{talk}"),
        "merl": ("CSJ2004/WAV", "CSJ2004/sdb"),
    }.get(layout, ("WAV/core", "MORPH/SDB/core"))
    if layout == "Form1":
        body = [head + text if text[0] == "<" else f"{head}\r\n{text}    & ヨミ" for head, text in heads]
        save(root / f"TRN/Form1/core/{talk}.trn", [f"%講演ID:{talk}", "%<SOT>", *body, "%<EOT>"])
    elif layout == "Form2":
        save(root / f"TRN/Form2/core/{talk}.trn", [head + text for head, text in heads])
    else:
        rows = [["1", "1", talk, f"{head}-001-00{n}", "", text, *[""] * 11] for head, text in heads for n in (1, 2)]
        save(root / notes / f"{talk}.sdb", map("\t".join, rows))
    save(root / audio / "00README.txt", ["説明"])
    soundfile.write(root / audio / f"{talk}.wav", np.zeros(SECONDS * rate) if samples is None else samples, rate)


@pytest.mark.parametrize("layout", ["usb", "dvd", "merl", "Form1", "Form2"])
def test_lectures_are_cut_at_their_pauses_in_every_layout(layout, tmp_path, capsys):
    for talk in ("A01M0007", "D01M0019"):
        add_talk(tmp_path, layout, talk)
    assert [(each.speaker, each.span) for each in read_utterances(tmp_path)] == [("A01M0007", s) for s in EXPECTED]
    assert "each talk counts as a speaker" in capsys.readouterr().err


@pytest.mark.parametrize(
    "records",
    [
        {"DATA/talk_data.csv": ["講演ID,講演者ID,種別", "A01M0056,37,学会", "S05M0613,37,模擬"]},
        {"DATA/speaker_data.csv": ["講演者ID,性別,講演ID", "37,男,A01M0056:S05M0613:D01M0019"]},
        {
            f"XML/{t}.xml": ['<?xml version="1.0"?>', f'<Talk TalkID="{t}" SpeakerID="37">']
            for t in ("A01M0056", "S05M0613")
        },
    ],
)
def test_a_talk_is_not_a_speaker(records, tmp_path):
    for talk in ("A01M0056", "S05M0613"):
        add_talk(tmp_path, "usb", talk)
    for name, lines in records.items():
        save(tmp_path / name, lines)
    assert [each.speaker for each in read_utterances(tmp_path)] == ["37"] * 6


def test_the_recipe_prints_table_2(tmp_path):
    rng, units = np.random.default_rng(0), [(5.6 * n, 5.6 * n + 5, "話") for n in range(20)]
    for speaker in range(26):
        tones = np.sin(np.outer(np.arange(112 * 2000), rng.uniform(0.1, 2.8, 3))).sum(axis=1) / 10
        add_talk(tmp_path / "CSJ", "usb", f"A01F{speaker:04d}", units, tones + rng.normal(0, 0.01, len(tones)), 2000)
    run = [ROOT / "egs/csj/run.sh", "--dir", "work", "--nj", 2, "--seeds", 1]
    shell(*run, "--stop-stage", 1, "CSJ", cwd=tmp_path)
    sets = {path.name: read_table(path / "spk2utt") for path in (tmp_path / "work/data/sets").iterdir()}
    assert len(sets) == 25
    assert len({frozenset(sets[f"csj1-{n}"]) for n in range(1, 6)}) == 5
    assert not read_table(tmp_path / "work/data/ubm/spk2utt").keys() & {key for own in sets.values() for key in own}
    for path in (tmp_path / "work/data/sets").glob("csj?-[2-5]"):
        path.rename(tmp_path / path.name)  # one combination is enough here
    printed = shell(*run, "--stage", 2, "--timit", make_timit(tmp_path / "TIMIT").name, cwd=tmp_path).stdout
    for method in ("Gibbs", "VB"):
        rows = table_rows(printed, method)
        shapes = ["CSJ-1 (10 × 5)", "CSJ-2 (10 × 10)", "CSJ-3 (10 × 20)", "CSJ-4 (10 × 20)", "CSJ-5 (20 × 20)"]
        assert [row[0] for row in rows] == shapes
        assert min(float(row[5]) for row in rows) > 0.8
    assert summary(tmp_path / "work/exp/ubm")["counts"]["utterances"] == 1152
    assert {path.name for path in (tmp_path / "work/exp/mogmm").glob("*.png")} == {"clusters.png", "time.png"}
    best = {path.name: summary(path)["counts"]["utterances"] for path in (tmp_path / "work/exp/mogmm/best").iterdir()}
    assert (len(best), best["csj1-1_gibbs"], best["csj5-1_vb"]) == (10, 50, 400)


def test_librispeech_gives_the_same_shapes(real, capsys):
    sets = librispeech_sets(real("LibriSpeech") / "train-clean-5")
    assert [len(sets[f"sets/csj{n}-1"]) for n in (1, 2, 3)] == [50, 100, 200]
    assert len({each.speaker for each in sets["sets/csj5-5"]}) == 20
    assert all(5 <= end - start <= 10 for *_, (start, end) in sets["all"])
    assert "sets/csj5-1" not in librispeech_sets(real("LibriSpeech") / "test-clean")
    assert "csj5 is left out" in capsys.readouterr().err


@pytest.mark.parametrize("encoding", ["utf-8", "euc_jp"])
def test_masked_speech_is_dropped_from_a_converted_copy(encoding, tmp_path):
    add_talk(tmp_path, "usb", "A01M0007")
    path = next(tmp_path.rglob("*.sdb"))
    path.write_text(path.read_text("cp932"), encoding)
    assert [each.span for each in read_utterances(tmp_path)] == EXPECTED


@pytest.mark.parametrize("recipe", ["csj", "librispeech"])
def test_the_last_stage_takes_a_smaller_set_where_csj_3_was_left_out(recipe, voices, tmp_path):
    utterances = [Utterance(*path.stem.split("-"), path) for path in sorted(voices.glob("*.wav"))]
    write_set(utterances[:6], tmp_path / "data/sets/csj1-1")
    write_set(utterances, tmp_path / "data/sets/csj2-1")
    shell(ROOT / f"egs/{recipe}/run.sh", "--dir", tmp_path, "--nj", 1, "--stage", "06", "--stop-stage", "09")
    assert summary(tmp_path / "exp/default")["counts"]["utterances"] == len(utterances)
