import json

import numpy as np
import pytest
import srt
import webvtt
from results.written import NAMES, TALK, TWO_TALKS, write_diarization, write_noise

from uoclust.diarization.attribution import Attribution
from uoclust.io.rttm import Turn
from uoclust.io.tables import write_table
from uoclust.pipelines.label import label

ANN, BO = NAMES["a"], NAMES["b"]
WORDS = [(" So", 0.4, 1), (" a<b", 1, 2.9), (" &", 3.2, 3.6), (' "Yes', 4.1, 4.8), (" 42", None, None)]
TEXT = ' So, a<b & "Yes" 42.'
SRT = "1\n00:00:01,000 --> 00:00:02,000\n<i>a</i> < b &\nc\n\n2\n00:00:04,500 --> 00:00:06,000\n<unk> 是\n"


def words():
    return [{"word": word} | ({"start": start, "end": end} if start else {}) for word, start, end in WORDS]


def without_speakers(value):
    if isinstance(value, dict):
        return {key: without_speakers(each) for key, each in value.items() if key != "speaker"}
    return list(map(without_speakers, value)) if isinstance(value, list) else value


@pytest.fixture
def labelled(uoclust, tmp_path):
    """labelled(text or document, its extension, DEST's) gives DEST's text."""
    out = write_diarization(tmp_path)

    def run(given, kind="json", wanted="json", error=None):
        text = given if isinstance(given, str | bytes) else json.dumps(given)
        (source := tmp_path / f"t.{kind}").write_bytes(text.encode() if isinstance(text, str) else text)
        run.said = uoclust("label", out, source, dest := tmp_path / f"named.{wanted}", error=error).err
        assert dest.exists() != bool(error)
        return None if error else dest.read_text("utf-8")

    return run


def test_whisper_json_gains_only_speakers(labelled):
    segments = [
        {"id": 0, "start": 0.4, "end": 5, "text": TEXT, "tokens": [50364], "avg_logprob": -0.1 / 3, "words": words()},
        {"id": 1, "start": 30, "end": 31, "text": " Thanks for watching.", "words": None},
    ]
    document = {"text": "\ud83d é", "segments": segments, "language": "en", "word_segments": words()}
    found = json.loads(labelled(document))
    assert without_speakers(found) == document
    assert [segment["speaker"] for segment in found["segments"]] == [ANN, None]
    for listed in (found["segments"][0]["words"], found["word_segments"]):
        assert [word.get("speaker", "untimed") for word in listed] == [ANN, ANN, ANN, BO, "untimed"]
    assert "1 of 2 segments are over 2 s from any turn" in labelled.said


@pytest.mark.parametrize(
    "document",
    [
        [{"start": 4.5, "end": 6, "text": "hi"}],
        {"chunks": [{"timestamp": [4.5, None], "text": "hi"}]},
        {"transcription": [{"offsets": {"from": 4500, "to": 6000}, "text": "hi"}]},
        {"segments": None, "words": [{"word": "hi", "start": 4.5, "end": 6}]},
    ],
)
def test_the_shapes_of_other_recognisers(document, labelled):
    assert without_speakers(json.loads(text := labelled(document))) == document
    assert f'"speaker": "{BO}"' in text
    assert [cue.content for cue in srt.parse(labelled(document, wanted="srt"))] == [f"{BO}: hi"]


@pytest.mark.parametrize("place", ["segment", "top"])
def test_a_cue_is_split_where_the_speaker_changes(place, labelled):
    document = {"segments": [{"start": 0.3, "end": 5, "text": TEXT}, {"start": 7, "end": 8, "text": "a\n\nb --> c"}]}
    (document if place == "top" else document["segments"][0])["words"] = words()
    wanted = [(0.3, 3.6, ANN, "So, a<b &"), (4.1, 5, BO, '"Yes" 42.'), (7, 8, ANN, "a\nb --> c")]
    cues = webvtt.from_string(labelled(document, wanted="vtt"), strict=True)
    assert [(c.start_in_milliseconds / 1e3, c.end_in_milliseconds / 1e3, c.voice, c.text) for c in cues] == wanted
    cues = srt.parse(labelled(document, wanted="srt"))
    assert [(cue.start.total_seconds(), cue.end.total_seconds(), cue.content) for cue in cues] == [
        (start, end, f"{name}: {text}") for start, end, name, text in wanted
    ]


@pytest.mark.parametrize("segments", [[], [{"start": 1, "end": 5, "text": "你好再见"}]])
def test_a_script_without_spaces(segments, labelled):
    spoken = [{"word": word, "start": t, "end": t + 0.4} for word, t in zip("你好再见", (1, 1.5, 4, 4.5), strict=True)]
    cues = webvtt.from_string(labelled({"segments": segments, "words": spoken}, wanted="vtt"))
    assert [(cue.voice, cue.text) for cue in cues] == [(ANN, "你好"), (BO, "再见")]


def test_srt_in(labelled):
    as_saved = "\ufeff" + SRT.replace("\n", "\r\n") + "\r\n3\r\n00:00:07,000 --> 00:00:08,000\r\n\r\n"
    expected = SRT.replace("<i>", f"{ANN}: <i>").replace("<unk>", f"{BO}: <unk>")
    assert labelled(as_saved, "srt", "srt") == expected
    assert "left out 1 cues without text" in labelled.said
    cues = webvtt.from_string(labelled(SRT, "srt", "vtt"), strict=True)
    assert [(cue.voice, cue.text) for cue in cues] == [(ANN, "a < b &\nc"), (BO, "<unk> 是")]
    assert json.loads(labelled(SRT, "srt"))["segments"][1] == {
        "start": 4.5,
        "end": 6,
        "text": "<unk> 是",
        "speaker": BO,
    }


def test_vtt_keeps_all_but_its_voices(labelled):
    text = "WEBVTT talk\n\nNOTE mine\n\nintro\n00:00:04.500 --> 00:00:06.000 line:0\n{}<b>R&amp;D</b>{}\n"
    assert labelled(text.format("<v.loud Old>", "</v>"), "vtt", "vtt") == text.format(f"<v {BO}>", "")
    assert "names speakers already" in labelled.said


def test_ties_and_gaps():
    who = Attribution(TALK, 2).speaker
    assert (who(3.2, 3.6), who(3.2, 3.6, "b"), who(3.9, 4.1, "a"), who(5, 5)) == ("a", "b", "b", "b")
    assert (who(0, 0.1), who(6.3, 6.5), who(6.5, 6.7), who(11, 12), who(11.3, 12)) == ("a", "b", "a", "a", None)


def test_the_most_overlap_wins_among_any_turns():
    rng, active = np.random.default_rng(0), np.zeros((3, 400), bool)
    turns = [Turn("r", int(t), int(t + rng.integers(1, 30)), str(rng.integers(3))) for t in rng.integers(0, 350, 40)]
    for turn in turns:
        active[int(turn.speaker), turn.start : turn.end] = True
    who = Attribution(turns, 400).speaker
    for start, length in rng.integers([0, 1], [350, 50], (300, 2)).tolist():
        overlaps = active[:, start : start + length].sum(axis=1)
        assert overlaps[int(who(start, start + length))] == overlaps.max()


def test_choosing_the_recording(uoclust, tmp_path):
    for name in ("talk", "my talk.v2", "x/other", "y/other"):
        write_noise(tmp_path / f"in/{name}.wav", 1)
    turns = [Turn(name, 0, 1, name) for name in ("talk", "my_talk.v2", "x-other", "y-other")]
    out = write_diarization(tmp_path, turns, {})

    def transcript(name):
        (tmp_path / name).write_text('[{"start": 0, "end": 1}]')
        return tmp_path / name

    for name, given, chosen in (
        ("talk.json", None, "talk"),
        ("talk.wav.json", None, "talk"),
        ("my talk.v2.en.json", None, "my_talk.v2"),
        ("talk.json", "y-other", "y-other"),
        ("talk.json", "in/my talk.v2.wav", "my_talk.v2"),
    ):
        assert label(out, transcript(name), tmp_path / "named.json", recording=given).segments == [chosen]
    uoclust("label", out, transcript("other.json"), "n.json", error="any of the recordings x-other, y-other")
    uoclust("label", out, transcript("t.json"), "n.json", error="give --recording, one of my_talk.v2, talk")
    uoclust("label", out, transcript("talk.json"), "n.json", "--recording", "z", error="z is not a recording")


def test_a_file_of_a_wav_scp_and_both_channels_of_a_call(tmp_path):
    (tmp_path / "in").mkdir()
    call = write_noise(tmp_path / "monday.wav", channels=2)
    write_table(tmp_path / "in/wav.scp", {"talk": call, "other": write_noise(tmp_path / "tuesday.wav")})
    turns = [turn._replace(recording=f"talk-ch{int(turn.speaker == 'b')}") for turn in TALK] + TWO_TALKS[3:]
    out = write_diarization(tmp_path, turns, channel="each")
    (source := tmp_path / "monday.srt").write_text(SRT, "utf-8")
    assert label(out, source, tmp_path / "n.vtt").segments == [ANN, BO]
    assert label(out, source, tmp_path / "n.vtt", recording="talk-ch1").segments == [BO, BO]


@pytest.mark.parametrize(
    "given, kind, cause",
    [
        ("", "json", "is empty"),
        ('{\n"segments": [', "json", "t.json:2: not JSON"),
        ("[" * 100_000, "json", "too large"),
        ({"text": "hi"}, "json", "transcribe with timestamps"),
        ({"segments": []}, "json", "no segments or words"),
        ({"segments": {"start": 1}}, "json", "segments must be a list"),
        ({"segments": [[0, 1]]}, "json", "segments[0] must be an object"),
        ({"segments": [{"text": "hi"}]}, "json", 'segments[0] has no "start"'),
        ([{"start": 2, "end": 1}], "json", "before its start"),
        ([{"start": 1, "end": 2, "text": 5}], "json", "must be a string"),
        ({"segments": [{"start": 1, "words": [{"start": "1,5"}]}]}, "json", 'segments[0].words[0].start is "1,5"'),
        (SRT.replace("04,500", "04,x"), "srt", "t.srt:6: this block is not a cue"),
        (SRT.replace("06,000", "03,000"), "srt", "ends before it starts"),
        (SRT.encode("gbk"), "srt", "t.srt:8: the text is not UTF-8"),
        (SRT, "vtt", "start with WEBVTT"),
        ("hello", "srt", "start with a cue"),
        ("hello", "txt", "must be .json, .srt or .vtt"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_transcripts(given, kind, cause, labelled):
    labelled(given, kind, error=cause)


def test_the_transcript_and_the_files_of_others_are_kept(uoclust, tmp_path):
    out = write_diarization(tmp_path)
    for name in ("t.srt", "mine.srt"):
        (tmp_path / name).write_text(SRT, "utf-8")
    uoclust("label", out, tmp_path / "t.srt", tmp_path / "t.srt", error="is an input")
    uoclust("label", out, tmp_path / "t.srt", tmp_path / "mine.srt", error="did not write")
    uoclust("label", out, tmp_path / "t.srt", out / "summary.json", error="part of a result")
    assert {(tmp_path / name).read_text("utf-8") for name in ("t.srt", "mine.srt")} == {SRT}
