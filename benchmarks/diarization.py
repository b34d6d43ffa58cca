"""Diarization: a real meeting from vectors, spliced conversations from audio, long recordings, and speed.

The peer of `conversations` needs UOCLUST_CAMPLUS to name CAM++ as an ONNX file.
"""

import itertools
import os
from functools import partial
from pathlib import Path

import numpy as np
import soundfile
from scipy.cluster.hierarchy import fcluster, linkage

from benchmarks import harness, held_out
from benchmarks.conversations import RATE, splice
from benchmarks.conversations import conversations as spliced
from benchmarks.degradations import channel
from benchmarks.harness import UOCLUST, speech_root, whole_process
from uoclust.activity import timeline
from uoclust.core.arrays import Array
from uoclust.encoders import SpeakerNetwork, open_network
from uoclust.io.rttm import Turn, read_rttm, read_uem
from uoclust.io.tables import write_table
from uoclust.metrics.diarization import score_diarization
from uoclust.runtime.runner import Runner

COLUMNS = ["Miss", "False alarm", "Confusion", "DER"]
THRESHOLDS = (0.55, 0.6, 0.625, 0.65, 0.675, 0.7, 0.75)


def _diarized(data: Path, out: Path, *options: object) -> list[Turn]:
    whole_process(*UOCLUST, "diarize", data, out, *options, repeats=1)
    return read_rttm(out / "rttm")


def _errors(reference: list[Turn], hypothesis: list[Turn], uem: list[Turn] | None = None) -> list[str]:
    return [f"{value:.2f}" for value in score_diarization(reference, hypothesis, uem)[2:6]]


def _counts(turns: list[Turn]) -> dict[str, int]:
    return {name: len({t.speaker for t in turns if t.recording == name}) for name in {t.recording for t in turns}}


def _right(reference: list[Turn], hypothesis: list[Turn]) -> str:
    true, found = _counts(reference), _counts(hypothesis)
    return f"{sum(found.get(name) == count for name, count in true.items())} of {len(true)}"


def meetings() -> None:
    harness.use_cores(2)
    meeting, clips = speech_root() / "meetings/ES2005a", speech_root() / "meetings/ami-clips"
    reference, ours = (
        read_rttm(meeting / "ref.rttm"),
        _diarized(meeting, harness.fresh("es"), "--vectors", meeting / "xvector.ark"),
    )
    told = _diarized(meeting, harness.fresh("es"), "--vectors", meeting / "xvector.ark", "--num-speakers", 4)
    systems = {"uoclust": ours, "uoclust, told the count": told, "VBx with its PLDA": read_rttm(meeting / "vbx.rttm")}
    rows = [[name, *_errors(reference, turns), *_counts(turns).values()] for name, turns in systems.items()]
    harness.show(["ES2005a", *COLUMNS, "Speakers"], rows)
    reference, ours = read_rttm(clips / "ref.rttm"), _diarized(clips, harness.fresh("clips"))
    row = ["uoclust", *_errors(reference, ours, read_uem(clips / "ref.uem")), _right(reference, ours)]
    harness.show(["AMI clips", *COLUMNS, "Count right"], [row])
    print("True and found:", sorted((count, _counts(ours).get(name, 0)) for name, count in _counts(reference).items()))


def _peer(network: SpeakerNetwork, name: str, samples: Array, speech: list[Turn]) -> list[list[Turn]]:
    """CAM++ on 1.5 s windows every 0.75 s of the speech that we found, and average linkage at each threshold."""
    is_speech = np.zeros(len(samples) // 160 + 2, bool)
    for turn in speech:
        is_speech[round(turn.start * 100) : round(turn.end * 100)] = True
    windows = timeline.windows(timeline.runs(is_speech[: len(samples) // 160]), 150, 75)
    vectors = np.vstack(
        list(Runner().each(partial(network.stretches, samples * 32768), np.array_split(windows / 100, 2)))
    )
    tree, owners = linkage(vectors, "average", "cosine"), timeline.owners(windows)
    cuts = (timeline.turns(np.append(fcluster(tree, level, "distance"), -1)[owners]) for level in THRESHOLDS)
    return [[Turn(name, first / 100, last / 100, str(label)) for first, last, label in cut] for cut in cuts]


def conversations() -> None:
    harness.use_cores(2)
    network = open_network(os.environ["UOCLUST_CAMPLUS"]) if os.environ.get("UOCLUST_CAMPLUS") else None
    results: dict[str, list[list[Turn]]] = {}  # by corpus: the reference, ours, and the peer's at each threshold
    for fold in (0, 1):
        background, corpora = held_out.half(fold)
        for corpus, files in corpora.items():
            folder, lists = harness.fresh("talks"), results.setdefault(corpus, [[] for _ in range(2 + len(THRESHOLDS))])
            talks = list(spliced(corpus, files, 7 if corpus in ("an4", "ocean", "libri") else 3, seed=fold))
            for name, samples, turns in talks:
                soundfile.write(folder / f"{name}.wav", samples, RATE)
                lists[0] += turns
            lists[1] += (ours := _diarized(folder, folder / "out", "--background", background))
            for name, samples, _ in talks if network else ():
                assert network
                for own, turns in zip(
                    lists[2:], _peer(network, name, samples, [t for t in ours if t.recording == name]), strict=True
                ):
                    own += turns
    main = [results[corpus] for corpus in ("an4", "ocean", "libri")]
    results["an4, ocean and libri"] = together = [sum(parts, list[Turn]()) for parts in zip(*main, strict=True)]
    best = (
        2 + int(np.argmin([score_diarization(together[0], turns).confusion for turns in together[2:]]))
        if network
        else 0
    )
    rows = [
        [corpus, *_errors(lists[0], lists[1]), _right(lists[0], lists[1])]
        + ([_errors(lists[0], lists[best])[2], _right(lists[0], lists[best])] if network else ["not run"] * 2)
        for corpus, lists in results.items()
    ]
    harness.show(["Corpus", *COLUMNS, "Count right", "Peer's confusion", "Peer's count right"], rows)
    print(f"The peer's best threshold: {THRESHOLDS[best - 2] if network else None}\n")


def linking() -> None:
    """Eight short conversations among twelve people, each person with other utterances in each."""
    harness.use_cores(2)
    rows = []
    for fold, corpus, condition in itertools.product((0, 1), ("ocean", "libri"), ("clean", "a channel each")):
        (background, corpora), rng, folder = held_out.half(fold), np.random.default_rng(fold), harness.fresh("linking")
        people, reference = sorted(corpora[corpus])[:12], []
        for index in range(8):
            files = {
                people[n % 12]: corpora[corpus][people[n % 12]][index // 4 :: 2]
                for n in range(3 * index + index // 4, 3 * index + index // 4 + 3)
            }
            samples, turns = splice(f"talk{index}", files, 1.5, rng)
            soundfile.write(
                folder / f"talk{index}.wav", samples if condition == "clean" else channel(samples / 4, rng), RATE
            )
            reference += turns
        ours = _diarized(folder, folder / "out", "--background", background, "--link")
        joined = (
            [
                Turn("all", 1000 * int(t.recording[4:]) + t.start, 1000 * int(t.recording[4:]) + t.end, t.speaker)
                for t in turns
            ]
            for turns in (reference, ours)
        )
        rows.append([corpus, condition, _errors(*joined)[2], len({turn.speaker for turn in ours})])
    harness.show(["Corpus", "Audio", "Confusion across recordings", "Speakers found, of 12"], sorted(rows))


def _long(speakers: int, hours: float, seed: int) -> tuple[Path, Path, list[Turn]]:
    """Written an hour at a time, from a few minutes of each speaker that are repeated with perturbations."""
    (background, corpora), rng, folder = held_out.half(seed % 2), np.random.default_rng(seed), harness.fresh("long")
    files = {str(who): corpora["libri"][who] for who in rng.choice(sorted(corpora["libri"]), speakers, replace=False)}
    reference = []
    with soundfile.SoundFile(folder / "long.wav", "w", RATE, 1) as file:
        for _ in range(round(hours)):
            (samples, turns), now = splice("long", files, 60, rng, repeat=True), file.frames / RATE
            reference += [turn._replace(start=turn.start + now, end=turn.end + now) for turn in turns]
            file.write(samples)
    write_table(folder / "wav.scp", {"long": folder / "long.wav"})
    return folder, background, reference


def long() -> None:
    harness.use_cores(2)
    rows = []
    for speakers, hours, seed in ((1, 1, 0), (1, 1, 1), (1, 1, 2), (4, 1, 3), (4, 3, 4), (4, 3, 5), (4, 10, 6)):
        folder, background, reference = _long(speakers, hours, seed)
        cost = whole_process(
            *UOCLUST, "diarize", folder, folder / "out", "--background", background, repeats=1 + (not seed)
        )
        ours = read_rttm(folder / "out/rttm")
        rows.append([hours, speakers, _counts(ours)["long"], _errors(reference, ours)[3], cost])
    harness.show(["Hours", "Speakers", "Found", "DER", "Whole process, two cores"], rows)


if __name__ == "__main__":
    harness.main(meetings, conversations, linking, long)
