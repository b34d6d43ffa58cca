"""What the page shows, as plain data. Everything costly is capped, so that the page stays quick at any size."""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from uoclust.archive.model import Registry
from uoclust.core.arrays import Array, evenly_spaced, unit
from uoclust.core.errors import InputError, some
from uoclust.core.grouping import sum_by_label
from uoclust.core.text import read_lines
from uoclust.engine.odds import DIRECTION
from uoclust.io.rttm import NO_SPEECH, Turn
from uoclust.io.suspects import Suspect, read_suspects
from uoclust.io.tables import parse_number
from uoclust.pipelines.result import Result
from uoclust.report import media
from uoclust.report.comparison import compare
from uoclust.report.layout import layout

MOST_CLIPS, MOST_EMBEDDINGS, MOST_MAPPED, MOST_PAIRS, MOST_IDS, MOST_TURNS = 600, 3000, 1200, 15, 30_000, 200_000
MOST_SUSPECTS = 100


def _timelines(turns: list[Turn], number: dict[str, int]) -> list[Any]:
    """Each recording of several turns, with a flat list of (start, length, speaker), times in centiseconds."""
    lengths, rows = Counter(turn.recording for turn in turns), dict[str, list[int]]()
    for turn in [turn for turn in turns if lengths[turn.recording] > 1 or len(lengths) == 1][:MOST_TURNS]:
        span = round(turn.start * 100), round((turn.end - turn.start) * 100)
        rows.setdefault(turn.recording, []).extend((*span, number[turn.speaker]))
    return sorted(rows.items())


def _traces(path: Path) -> list[Any]:
    chains: dict[str, list[list[float]]] = {}
    for number, line in list(read_lines(path))[1:] if path.exists() else ():
        chain, *values = line.split()
        if len(values) != 3:
            raise InputError(f"{path}:{number}: expected 'CHAIN SWEEP LOG_JOINT CLUSTERS'; mend the line or delete it")
        chains.setdefault(chain, []).append([parse_number(value, f"{path}:{number}") for value in values])
    return [evenly_spaced(np.array(rows), 400).tolist() for rows in list(chains.values())[:8]]


def _embeddings(
    members: list[list[str]], registry: Registry | None, result: Result, notes: set[str]
) -> tuple[list[str], Array]:
    """Unit vectors for some utterances: the stored ones or, failing those, a few of each speaker's read afresh."""
    if registry and not registry.diarized and len(registry.sample):
        items, firsts = np.unique(registry.item_of, return_index=True)
        keys = [registry.roster.keys[index] for index in firsts[items >= 0][registry.sample]]
        is_shown = (
            np.isin(keys, [key for own in members for key in own]) if NO_SPEECH in registry.names else slice(None)
        )
        embeddings = registry.scoring.items(registry.embeddings)[is_shown, DIRECTION:].astype(np.float32)
        return np.array(keys, object)[is_shown].tolist(), unit(embeddings)
    rng = np.random.default_rng(0)
    ranked = sorted(
        (rank, key)
        for own in members[:MOST_EMBEDDINGS]
        for rank, key in zip(rng.permutation(len(own)), own, strict=True)
    )
    found = media.embeddings(result, {key for _, key in ranked[:MOST_EMBEDDINGS]}, notes)
    rows = np.array(list(found.values()), np.float32).reshape(len(found), -1) if found else np.zeros((0, 1), np.float32)
    return list(found), unit(rows - 0.8 * rows.mean(axis=0)) if found else rows


def _fits_and_pairs(embeddings: Array, labels: Array) -> tuple[Array, list[tuple[int, int, float]]]:
    """How much nearer each embedding is to its speaker than the next; and the speakers most alike, by mean cosine."""
    present, labels = np.unique(labels, return_inverse=True)
    sizes, rows = np.bincount(labels), np.arange(len(labels))
    centroids = (sum_by_label(embeddings, labels) / sizes[:, None]).astype(np.float32)
    nearness = embeddings @ centroids.T
    own = (nearness[rows, labels] * sizes[labels] - 1) / np.maximum(sizes[labels] - 1, 1)
    nearness[rows, labels] = -1
    first, second = np.triu_indices(len(present), 1)
    cosines = (centroids @ centroids.T)[first, second]
    best = np.argsort(-cosines)[:MOST_PAIRS]
    pairs = zip(
        present[first[best]].tolist(),
        present[second[best]].tolist(),
        cosines[best].astype(float).round(2).tolist(),
        strict=True,
    )
    return own - nearness.max(axis=1), list(pairs)


def _chosen(members: list[list[str]], fit: dict[str, float], paired: set[int]) -> list[dict[str, list[str]]]:
    """Each speaker's surest utterances, which stand for a name; and the typical and doubtful ones to listen to."""
    each, ids, chosen = 2 if 4 * len(members) <= MOST_CLIPS else 1, np.clip(MOST_IDS // max(1, len(members)), 2, 20), []
    for index, own in enumerate(members):
        rated = sorted((key for key in own if key in fit), key=lambda key: -fit[key]) or own
        heard = each * (index < MOST_CLIPS // 2 or index in paired)
        sure = rated[: min(ids, max(1, len(rated) // 2))]
        chosen.append({"sure": sure, "typical": sure[:heard], "doubtful": rated[len(sure) :][::-1][:heard]})
    return chosen


def _suspects(path: Path) -> list[Suspect]:
    listed = read_suspects(path)[:MOST_SUSPECTS] if path.exists() else []
    return [each._replace(utterances=each.utterances[:3]) for each in listed]


def gather(result: Result, reference: Path | None, with_audio: bool) -> dict[str, Any]:
    out, notes = result.directory, set[str]()
    registry = Registry.load(out) if (out / "model.npz").exists() else None
    silent = {key for key, speaker in result.speakers.items() if speaker == NO_SPEECH}
    speakers = {key: result.names[speaker] for key, speaker in result.speakers.items() if key not in silent}
    turns = [turn._replace(speaker=result.names[turn.speaker]) for turn in result.turns]

    seconds: dict[str, float] = {}
    for turn in turns:
        seconds[turn.speaker] = seconds.get(turn.speaker, 0) + turn.end - turn.start
    names = sorted(seconds, key=lambda name: (-seconds[name], name))
    number, members = {name: index for index, name in enumerate(names)}, [list[str]() for _ in names]
    for key, name in speakers.items():
        members[number[name]].append(key)

    keys, embeddings = _embeddings(members, registry, result, notes)
    labels = np.array([number[speakers[key]] for key in keys], int)
    fits, pairs = _fits_and_pairs(embeddings, labels) if keys else (np.zeros(0), [])
    fit = dict(zip(keys, fits.tolist(), strict=True))
    if result.confidence and not result.is_diarized:
        fit = result.confidence
    chosen = _chosen(members, fit, {speaker for pair in pairs for speaker in pair[:2]})
    mapped = np.random.default_rng(0).permutation(len(keys))[:MOST_MAPPED]
    places = layout(embeddings[mapped]).astype(float).round(3).tolist() if keys else []
    heard = {key for own in chosen for key in own["typical"] + own["doubtful"]}
    suspects = _suspects(out / "suspects.tsv")
    heard |= {key for each in suspects for key in each.utterances + each.other_utterances * (each.kind != "leak")}
    foreign = {key for each in suspects if each.kind == "leak" and with_audio for key in each.other_utterances}
    return {
        "title": out.resolve().name,
        "method": result.summary["method"],
        "unit": "turns" if result.is_diarized else "utterances",
        "speakers": [
            {"name": name, "seconds": round(seconds[name], 1), "count": len(own), **picks}
            for name, own, picks in zip(names, members, chosen, strict=True)
        ],
        "clips": media.clips(result, heard, notes) if with_audio else {},
        "suspects": [each._asdict() for each in suspects],
        "otherClips": media.clips_of_other_set(result, foreign, notes) if foreign else {},
        "map": [[*place, int(labels[index]), keys[index]] for place, index in zip(places, mapped, strict=True)],
        "pairs": pairs,
        "timelines": _timelines(turns, number),
        "traces": _traces(out / "trace.tsv"),
        "comparison": compare(reference, speakers, turns) if reference and speakers else None,
        "notes": sorted(notes)[:5] + [f"No speech was found in {some(silent)}."] * bool(silent),
    }
