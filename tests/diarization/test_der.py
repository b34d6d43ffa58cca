import json
import random
import re
import shutil

import pytest
from support import shell

from uoclust import InputError, score_diarization
from uoclust.io.rttm import Turn, read_rttm, write_rttm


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
    lines = [
        line.removesuffix(" <NA>").replace(" ", "\t").replace("SPEAKER", "speaker")
        for line in path.read_text().splitlines()
    ]
    path.write_bytes(
        "\r\n".join(["\ufeff;; a note", "SPKR-INFO a 1 <NA> <NA> <NA> unknown s0 <NA>", "", *lines]).encode()
    )
    assert read_rttm(path) == clean
    path.write_text("SPEAKER a 1 0,5 1 <NA> <NA> s <NA> <NA>\n")
    with pytest.raises(InputError, match="rttm:1: '0,5' is not a number"):
        read_rttm(path)
