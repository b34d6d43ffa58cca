"""A result against a reference: its scores, and who was taken for whom."""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from uoclust.core.errors import InputError
from uoclust.io.rttm import Turn, is_rttm, read_annotations, read_rttm
from uoclust.io.tables import read_utt2spk
from uoclust.metrics.clustering import score

_SHOWN = 50


def _seconds_together(reference: list[Turn], turns: list[Turn]) -> Counter[tuple[str, str]]:
    """Within each recording, as DER counts: a reference may use one label for different people in two."""
    by_recording: dict[str, list[Turn]] = {}
    for turn in reference:
        by_recording.setdefault(turn.recording, []).append(turn)
    times = {name: np.array([turn[1:3] for turn in own]) for name, own in by_recording.items()}
    together: Counter[tuple[str, str]] = Counter()
    for turn in (turn for turn in turns if turn.recording in times):
        shared = np.minimum(times[turn.recording][:, 1], turn.end) - np.maximum(times[turn.recording][:, 0], turn.start)
        where = f" in {turn.recording}" * (len(times) > 1)
        for index in np.flatnonzero(shared > 0):
            together[turn.speaker + where, by_recording[turn.recording][index].speaker + where] += shared[index]
    return together


def _mixed(together: Counter[tuple[str, str]], side: int) -> list[Any]:
    """Those on one side whose speech is spread over several on the other, the most spread first."""
    parts: dict[str, list[tuple[str, float]]] = {}
    for pair, amount in together.most_common():
        if amount >= 0.5:
            parts.setdefault(pair[side], []).append((pair[1 - side], round(float(amount), 1)))
    mixed = sorted(
        (item for item in parts.items() if len(item[1]) > 1), key=lambda item: -sum(n for _, n in item[1][1:])
    )
    return [(name, own[:8]) for name, own in mixed[:_SHOWN]]


def compare(path: Path, speakers: dict[str, str], turns: list[Turn]) -> dict[str, Any]:
    if is_rttm(path):
        from uoclust.metrics.diarization import score_diarization

        reference = read_rttm(path)
        scores = score_diarization(reference, turns, annotations=read_annotations(path))._asdict()
        together = _seconds_together(reference, turns)
        unit, method = (
            "seconds",
            "Speakers are matched within each recording. DER has a collar of 0.25 s, and no overlap.",
        )
    else:
        truth = read_utt2spk(path)
        if not (pairs := [(speaker, truth[key]) for key, speaker in speakers.items() if key in truth]):
            raise InputError(f"{path} has none of the result's utterances; check the ids")
        scores, together = score([true for _, true in pairs], [found for found, _ in pairs])._asdict(), Counter(pairs)
        unit, method = "utterances", f"On the {len(pairs):,} of {len(speakers):,} utterances that the reference has."
    return {
        "scores": scores,
        "method": method,
        "unit": unit,
        "mixed": _mixed(together, 0),
        "split": _mixed(together, 1),
    }
