"""Diarization: simulated conversations of the half that no fit has used, disturbances, real meetings, and cost.

UOCLUST_CAMPLUS names CAM++ as an ONNX file, and UOCLUST_MUSIC a folder of instrumental music. `peer` and `speed` need
senko to be importable.
"""

import itertools
import os
import subprocess
from collections import Counter
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import numpy as np
import soundfile

from benchmarks import conversations as simulation
from benchmarks import harness
from benchmarks.conversations import CASTS, LONG, SHORT, Conversation
from benchmarks.harness import SCRATCH, UOCLUST, named_path, unpacked, whole_process
from egs.encoder.local.rendering import read_sounds
from uoclust.core.arrays import Array
from uoclust.features.mel import RATE
from uoclust.io.rttm import MAX_SECONDS, Turn, read_rttm
from uoclust.metrics.diarization import score_diarization

COLUMNS = ["Miss", "False alarm", "Confusion", "DER", "Count right"]
HALF = 1
_DISTURBANCES = "None", "White noise at 10 dB", "Music before the talk", "Beeps of 1 kHz before it", "Hum at 10 dB"
_OPENING = 15  # seconds before the talk


def _corpus() -> Path:
    for name in (*CASTS, "timings", "noise", "responses"):
        unpacked(name)
    return SCRATCH


def _written(name: str, talks: Iterable[Conversation]) -> tuple[Path, list[Turn]]:
    folder, reference = harness.fresh(name), []
    for talk in talks:
        soundfile.write(folder / f"{talk.name}.wav", talk.samples, RATE)
        reference += talk.turns
    return folder, reference


@cache
def _sets() -> dict[str, tuple[Path, list[Turn]]]:
    kinds = {"long": (range(60), LONG), "short": (range(60, 120), SHORT)}
    sets = {
        name: _written(name, (simulation.simulate(_corpus(), HALF, index, lengths) for index in indices))
        for name, (indices, lengths) in kinds.items()
    }
    clips = unpacked("meetings/ami-clips")
    talks = (Conversation(path.stem, soundfile.read(path)[0], []) for path in sorted(clips.glob("*.flac")))
    return sets | {"AMI clips": (_written("clips", talks)[0], read_rttm(clips / "ref.rttm"))}


def _diarized(data: Path, *options: object) -> list[Turn]:
    whole_process(*UOCLUST, "diarize", data, out := harness.fresh("diarized"), *options, repeats=1)
    return read_rttm(out / "rttm")


def _senko(folder: Path) -> list[object]:
    """senko needs an older Python and an older torch than uoclust."""
    python = harness.named_path("UOCLUST_SENKO", "a virtual environment with senko") / "bin/python"
    return [python, harness.ROOT / "benchmarks/peers/senko_rttm.py", *sorted(folder.glob("*.wav"))]


def _counts(turns: list[Turn]) -> Counter[str]:
    return Counter(name for name, _ in {(turn.recording, turn.speaker) for turn in turns})


def _scores(reference: list[Turn], hypothesis: list[Turn]) -> list[str]:
    """With a collar of 0.25 s and with overlap, over the whole of each recording."""
    true, found = _counts(reference), _counts(hypothesis)
    uem = [Turn(name, 0, MAX_SECONDS, "") for name in true]
    rates = score_diarization(reference, hypothesis, uem, score_overlap=True)[2:6]
    return [*(f"{rate:.1f}" for rate in rates), f"{sum(found[name] == true[name] for name in true)} of {len(true)}"]


def _systems() -> dict[str, list[object]]:
    systems: dict[str, list[object]] = {
        "default": ["--activity", "segmentation"],
        "detector": ["--activity", "detector"],
    }
    return systems | ({"CAM++": ["--onnx", path]} if (path := os.environ.get("UOCLUST_CAMPLUS")) else {})


def conversations() -> None:
    harness.use_cores(2)
    rows = [
        [name, system, *_scores(reference, _diarized(folder, *options))]
        for (name, (folder, reference)), (system, options) in itertools.product(_sets().items(), _systems().items())
    ]
    harness.show(["Set", "uoclust", *COLUMNS], rows)


def peer() -> None:
    rows = []
    for name, (folder, reference) in _sets().items():
        with (path := harness.fresh("senko") / "rttm").open("w") as file:
            subprocess.run(list(map(str, _senko(folder))), stdout=file, check=True)
        rows.append([name, *_scores(reference, read_rttm(path))])
    harness.show(["senko", *COLUMNS], rows)


def _disturbed(talk: Array, kind: str, music: list[Array], rng: np.random.Generator) -> Array:
    """The talk starts after an opening. Music and beeps are as loud as its speech."""
    samples = np.pad(talk, (_OPENING * RATE, 0))
    times, level = np.arange(len(samples)) / RATE, talk[talk != 0].std()
    tune = np.resize((chosen := music[rng.integers(len(music))])[rng.integers(len(chosen) // 2) :], _OPENING * RATE)
    added = [
        0 * times,
        rng.standard_normal(len(samples)) * 10**-0.5,
        np.pad(tune / tune.std(), (0, len(talk))),
        np.sin(2000 * np.pi * times) * (times % 2 < 1) * (times < _OPENING - 1) * 2**0.5,
        np.sum([np.sin(100 * np.pi * order * times) for order in range(1, 9)], axis=0) / 2 * 10**-0.5,
    ][_DISTURBANCES.index(kind)]
    samples = samples + level * (added + 0.003 * np.random.default_rng(0).standard_normal(len(samples)))
    return 0.9 * samples / np.abs(samples).max()


def disturbances() -> None:
    harness.use_cores(2)
    music, rng = read_sounds(named_path("UOCLUST_MUSIC", "a folder of music")), np.random.default_rng(0)
    talks: list[Conversation] = []
    while len(talks) < 20:
        cast = simulation.cast_of(_corpus() / ("home-35xall", "studio-12x30")[len(talks) % 2], HALF)
        shows = simulation.timings_of(_corpus(), HALF)[1]
        if turns := simulation.recast(read_rttm(shows[rng.integers(len(shows))]), cast, (100, 30), rng):
            name, samples = f"talk{len(talks)}", np.sum(list(simulation.voice_tracks(turns, cast, rng)), axis=0)
            spoken = [Turn(name, turn.start + _OPENING, turn.end + _OPENING, "") for turn in turns]
            talks.append(Conversation(name, samples, spoken))
    rows, clean = [], dict[str, Counter[str]]()
    for kind in _DISTURBANCES:
        changed = (talk._replace(samples=_disturbed(talk.samples, kind, music, rng)) for talk in talks)
        folder, speech = _written("disturbed", changed)
        rows.append([kind])
        for system in ("default", "detector"):
            counts = _counts(ours := _diarized(folder, *_systems()[system]))
            missed = _scores(speech, [turn._replace(speaker="") for turn in ours])[0]
            taken = sum(max(0, min(turn.end, _OPENING - 0.25) - turn.start) for turn in ours) / _OPENING / len(talks)
            same = sum(counts[name] == count for name, count in clean.setdefault(system, counts).items())
            rows[-1] += [missed, f"{100 * taken:.1f}", f"{same} of {len(talks)}"]
    columns = ["Speech missed", "Opening taken for speech", "Count unchanged"]
    harness.show(["Disturbance", *columns, *(f"Detector: {name.lower()}" for name in columns)], rows)


def vectors() -> None:
    meeting = unpacked("meetings/ES2005a")
    systems = {
        "uoclust": _diarized(meeting, "--vectors", meeting / "xvector.ark"),
        "uoclust, told the count": _diarized(meeting, "--vectors", meeting / "xvector.ark", "--num-speakers", 4),
        "VBx with its PLDA": read_rttm(meeting / "vbx.rttm"),
    }
    rows = [
        [name, f"{score_diarization(read_rttm(meeting / 'ref.rttm'), turns).der:.2f}", *_counts(turns).values()]
        for name, turns in systems.items()
    ]
    harness.show(["ES2005a, overlap ignored", "DER", "Speakers"], rows)


def linking() -> None:
    """Each series is scored as one recording."""
    harness.use_cores(2)
    totals: dict[str, list[Turn]] = {name: [] for name in ("reference", *_systems())}
    for index in range(24):
        folder, reference = _written("series", simulation.series(_corpus(), HALF, index))
        results = {name: _diarized(folder, "--link", *options) for name, options in _systems().items()}
        for name, turns in (results | {"reference": reference}).items():
            offsets = (1000 * int(turn.recording[-1]) for turn in turns)
            totals[name] += [
                Turn(str(index), t.start + o, t.end + o, t.speaker) for t, o in zip(turns, offsets, strict=True)
            ]
    rows = [[name, *_scores(totals["reference"], totals[name]), _counts(totals[name]).total()] for name in _systems()]
    harness.show(["Linked", *COLUMNS, f"Speakers found, of {_counts(totals['reference']).total()}"], rows)


def _meeting(hours: int) -> tuple[Path, list[Turn]]:
    """Four people with AMI's turn-taking, ten minutes at a time. Their few minutes of speech are used over and over."""
    everyone, rng = simulation.cast_of(_corpus() / "home-35xall", HALF), np.random.default_rng(0)
    people, meetings = (
        sorted(everyone, key=lambda who: -len(everyone[who]))[:4],
        simulation.timings_of(_corpus(), HALF)[0],
    )
    folder, reference = harness.fresh("meeting"), []
    with soundfile.SoundFile(folder / "meeting.wav", "w", RATE, 1) as file:
        for part in range(6 * hours):
            turns = simulation.excerpt(read_rttm(meetings[part % len(meetings)]), rng.uniform(0, 400), 600)
            cast = dict(zip(sorted({turn.speaker for turn in turns}), people, strict=False))
            turns = [Turn("meeting", turn.start, turn.end, cast[turn.speaker]) for turn in turns]
            samples = np.sum(list(simulation.voice_tracks(turns, everyone, rng)), axis=0)
            samples = np.pad(samples, (0, 600 * RATE - len(samples))) + 0.1 * simulation.noise(
                _corpus(), 600 * RATE, rng
            )
            file.write((0.02 * samples).clip(-1, 1))
            reference += [turn._replace(start=turn.start + 600 * part, end=turn.end + 600 * part) for turn in turns]
    return folder, reference


def speed() -> None:
    folder = _meeting(1)[0]
    commands = {name: [*UOCLUST, "diarize", folder, harness.fresh("speed"), *own] for name, own in _systems().items()}
    costs = {
        name: whole_process(*command, repeats=1) for name, command in (commands | {"senko": _senko(folder)}).items()
    }
    rows = [[name, cost, f"{costs['senko'].seconds / cost.seconds:.1f}×"] for name, cost in costs.items()]
    harness.show(["One hour on one core", "Whole process", "Faster than senko"], rows)


def long() -> None:
    harness.use_cores(2)
    rows = []
    for hours in (1, 10):
        folder, reference = _meeting(hours)
        cost = whole_process(*UOCLUST, "diarize", folder, out := harness.fresh("diarized"), repeats=1)
        rows.append([hours, _counts(ours := read_rttm(out / "rttm")).total(), _scores(reference, ours)[3], cost])
    harness.show(["Hours", "Speakers found, of 4", "DER", "Whole process, two cores"], rows)


if __name__ == "__main__":
    harness.main(conversations, peer, disturbances, vectors, linking, speed, long)
