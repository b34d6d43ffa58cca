import json
import random
import re
import shutil

import pytest
from support import shell

from uoclust import InputError, score_diarization
from uoclust.io.rttm import Turn, read_rttm
from uoclust.io.rttm_writing import write_rttm


@pytest.fixture
def md_eval():
    if not shutil.which("sctk"):
        pytest.skip("sctk is not on PATH")

    def run(reference, hypothesis, *options):
        printed = shell("sctk", "md-eval", "-r", reference, "-s", hypothesis, *options).stdout
        names = (
            "SCORED SPEAKER TIME",
            "MISSED SPEAKER TIME",
            "FALARM SPEAKER TIME",
            "SPEAKER ERROR TIME",
            "DIARIZATION ERROR",
        )
        return [float(re.search(name + r" *= *([\d.]+)", printed)[1]) for name in names]

    return run


def random_turns(rng, speakers):
    turns = []
    for recording in ("a", "b"):
        for speaker in range(speakers):
            time = 0
            while (time := time + rng.choice([0, rng.uniform(0, 30), rng.uniform(0, 30)])) < 200:
                turns.append(Turn(recording, time, time := time + rng.uniform(0.1, 9), f"s{speaker}"))
    return turns


@pytest.mark.parametrize("seed", range(12))
def test_der_and_its_parts_are_md_evals(seed, md_eval, uoclust, tmp_path):
    rng, (reference, hypothesis, uem) = random.Random(seed), (tmp_path / name for name in ("ref", "hyp", "uem"))
    write_rttm(reference, random_turns(rng, rng.randint(1, 4)))
    write_rttm(hypothesis, random_turns(rng, rng.randint(1, 5)))
    uem.write_text("a 1 10 80\na 1 100 250\nb 1 0 150\n")
    collar, overlap, regions = rng.choice([0, 0.25, 0.5]), seed % 2, seed % 3 == 0
    seconds, *parts, der = md_eval(reference, hypothesis, "-c", collar, *["-1"] * (not overlap), *["-u", uem] * regions)
    options = ["--collar", collar, *["--score-overlap"] * overlap, *["--uem", uem] * regions]
    ours = json.loads(uoclust("score", reference, hypothesis, "--json", *options).out)
    assert (ours["der"], ours["seconds"]) == pytest.approx((der, seconds), abs=0.01)
    assert [ours[name] * seconds / 100 for name in ("miss", "false_alarm", "confusion")] == pytest.approx(
        parts, abs=0.02
    )


def lines(*rows):
    """RTTM from rows of (type or speaker, start, end)."""
    middles = {"NOSCORE": "<NA> <NA> <NA>", "NON-LEX": "<NA> laugh a", "LEXEME": "word lex a", "SEGMENT": "<NA> eval a"}
    return "".join(
        f"{name if name in middles else 'SPEAKER'} r 1 {start:.3f} {end - start:.3f} "
        f"{middles.get(name, f'<NA> <NA> {name}')} <NA> <NA>\n"
        for name, start, end in rows
    )


@pytest.fixture
def score(uoclust, tmp_path):
    def run(reference, hypothesis, *options, error=None):
        (tmp_path / "ref").write_text(reference)
        (tmp_path / "hyp").write_text(hypothesis)
        done = uoclust("score", tmp_path / "ref", tmp_path / "hyp", "--json", *options, error=error)
        return error or json.loads(done.out) | {"warnings": done.err}

    return run


@pytest.mark.parametrize(
    ("reference", "end", "collar", "der"),
    [
        ([("a", 0, 10), ("NOSCORE", 10, 20), ("a", 20, 30)], 30, 0, 0),
        ([("a", 0, 10), ("NON-LEX", 10, 20), ("a", 20, 30)], 30, 0, 0),
        ([("a", 0, 10), ("NON-LEX", 12, 14), ("a", 20, 30)], 30, 0, 35),
        ([("a", 0, 10), ("NON-LEX", 12, 14), ("b", 12, 14), ("a", 20, 30)], 30, 0, 37.5),
        ([("a", 0, 10), ("a", 12, 12), ("a", 14, 20)], 20, 0.25, 20),
        ([("a", 0, 10), ("b", 15, 15)], 20, 0, 50),
        ([("a", 0, 10), ("SEGMENT", 0, 12)], 20, 0, 20),
    ],
)
def test_unscored_regions_and_empty_turns(reference, end, collar, der, score, md_eval, tmp_path):
    ours = score(lines(*reference), lines(("x", 0, end)), "--collar", collar)["der"]
    assert [ours, md_eval(tmp_path / "ref", tmp_path / "hyp", "-1", "-c", collar)[-1]] == pytest.approx([der, der])


@pytest.mark.parametrize("seed", range(12))
def test_annotated_references_score_as_in_md_eval(seed, score, md_eval, tmp_path):
    rng, rows = random.Random(seed), []
    for name, pause, length in (("NOSCORE", 60, 9), ("NON-LEX", 6, 1), ("LEXEME", 1, 0.6), ("a", 9, 9), ("b", 20, 5)):
        time = 0
        while (time := time + rng.uniform(0.01, pause)) < 100:
            rows.append((name, time, time := time + rng.uniform(0, length) * (rng.random() > 0.1)))
    (tmp_path / "uem").write_text("r 1 0 120\n")
    collar, overlap, regions = rng.choice([0, 0.25]), seed % 2, [tmp_path / "uem"] * (seed % 3 == 0)
    hypothesis = lines(*((rng.choice("xyz"), 5 * step, 5 * step + rng.uniform(1, 5)) for step in range(24)))
    options = ["--collar", collar, *["--score-overlap"] * overlap, *["--uem"] * len(regions), *regions]
    ours = score(lines(*rows), hypothesis, *options)
    options = ["-c", collar, *["-1"] * (not overlap), *["-u"] * len(regions), *regions]
    seconds, *_, der = md_eval(tmp_path / "ref", tmp_path / "hyp", *options)
    assert (ours["der"], ours["seconds"]) == pytest.approx((der, seconds), abs=0.01)


def test_speech_outside_the_references_span_is_announced_and_counts_in_jer(score, tmp_path):
    reference, hypothesis = lines(("a", 10, 20)), lines(("x", 5, 35))
    scores = score(reference, hypothesis, "--collar", 0)
    assert (scores["der"], scores["jer"]) == pytest.approx((0, 100 * 20 / 30))
    assert "leaves out 20.00 s" in scores["warnings"]
    (tmp_path / "uem").write_text("r 1 0 25\n")
    scores = score(reference, hypothesis, "--collar", 0, "--uem", tmp_path / "uem")
    assert (scores["der"], scores["jer"], scores["warnings"]) == (100, 50, "")
    assert score(reference, lines(("x", 9.9, 20.1)))["warnings"] == ""
    assert score(reference + lines(("NOSCORE", 0, 10)), lines(("x", 5, 20)))["jer"] == 0


@pytest.mark.parametrize(
    ("form", "error"),
    [
        ("Speaker {} <NA> <NA>", None),
        ("Speaker {} 0.9 <NA>", None),
        ("Ann Lee{} <NA>", None),
        ("Ann Lee{}", None),
        ("s{0} 0.{0} <NA>", None),
        ("{} 1 0", None),
        ("Speaker {} <NA>", "ref:2: 'Speaker 1' and 'Speaker 2' may be two names"),
        ("Speaker {}", "ref:2: 'Speaker 1' and 'Speaker 2' may be two names"),
        ("<NA> s{} <NA> <NA>", "ref:1: expected"),
    ],
)
def test_names_with_spaces_stay_apart(form, error, score):
    reference = "".join(f"SPEAKER r 1 {10 * who} 10 <NA> <NA> {form.format(who)}\n" for who in (1, 2))
    scores = score(reference, lines(("x", 10, 30)), error=error)
    assert error or scores["confusion"] == 50


def test_absurd_times_are_refused(score, tmp_path):
    good = lines(("a", 0, 10))
    for bad in ("SPEAKER r 1 1e308 1", "SPEAKER r 1 1 1e308", "NOSCORE r 1 1e308 1e308"):
        score(f"{good}{bad} <NA> <NA> a <NA> <NA>", good, error="ref:2: the time 1e308 is too large")
    (tmp_path / "uem").write_text("r 1 0 1e308\n")
    score(good, good, "--uem", tmp_path / "uem", error="uem:1: the time 1e308")
    score(good, good, "--collar", 1e308, error="the collar")
    with pytest.raises(InputError, match="cannot score 0 to nan"):
        score_diarization([Turn("r", 0, 1, "a")], [Turn("r", 0, float("nan"), "x")])


def test_a_real_meeting(speech_root, uoclust):
    meeting = speech_root / "meetings/ES2005a"
    assert "DER 7.06" in uoclust("score", meeting / "ref.rttm", meeting / "vbx.rttm").out


def test_jer_of_a_worked_example():
    reference = [Turn("r", 0, 10, "a"), Turn("r", 10, 20, "b"), Turn("r", 20, 22, "c")]
    hypothesis = [Turn("r", 0, 12, "x"), Turn("r", 12, 22, "y")]
    assert score_diarization(reference, hypothesis).jer == pytest.approx(100 * (2 / 12 + 4 / 12 + 1) / 3)
    assert score_diarization(reference, [])[2:] == (100, 0, 0, 100, 100)


def test_mismatches_are_explained_not_scored(capsys):
    reference = [Turn("r", 0, 10, "a", "1")]
    assert score_diarization(reference, [Turn("r", 0, 10, "x", "0")]).der == 0
    assert "channel is 0 in the hypothesis and 1 in the reference" in capsys.readouterr().err
    with pytest.raises(InputError, match=r"recordings r and the hypothesis has r\.wav instead"):
        score_diarization(reference, [Turn("r.wav", 0, 10, "x")])


def test_rttm_round_trip_and_as_people_save_it(tmp_path):
    turns, path = sorted(random_turns(random.Random(0), 3)), tmp_path / "rttm"
    write_rttm(path, turns)
    clean = read_rttm(path)
    assert [turn.end for turn in clean] == pytest.approx([turn.end for turn in turns], abs=1e-3)
    saved = [
        line.removesuffix(" <NA>").replace(" ", "\t").replace("SPEAKER", "speaker")
        for line in path.read_text().splitlines()
    ]
    path.write_bytes(
        "\r\n".join(["\ufeff;; a note", "SPKR-INFO a 1 <NA> <NA> <NA> unknown s0 <NA>", "", *saved]).encode()
    )
    assert read_rttm(path) == clean
    path.write_text("SPEAKER a 1 0,5 1 <NA> <NA> s <NA> <NA>\n")
    with pytest.raises(InputError, match="rttm:1: '0,5' is not a number"):
        read_rttm(path)
