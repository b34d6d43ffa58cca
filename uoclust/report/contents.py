"""What the page shows, as plain data. Everything costly is capped, so that the page stays quick at any size."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from uoclust.archive.model import Registry
from uoclust.core.arrays import Array, evenly_spaced, mark_of, unit
from uoclust.core.errors import InputError, some
from uoclust.core.paths import exists
from uoclust.core.text import read_lines
from uoclust.encoders.encoding import Embeddings
from uoclust.encoders.streams import split_streams
from uoclust.engine.odds import DIRECTION
from uoclust.io import corrections
from uoclust.io.rttm import NO_SPEECH
from uoclust.io.suspects import read_suspects
from uoclust.io.tables import parse_number
from uoclust.pipelines.result import Result, Row
from uoclust.report import doubts, media
from uoclust.report.comparison import compare
from uoclust.report.doubts import Doubt, Evidence
from uoclust.report.layout import layout
from uoclust.report.tracks import tracks_of

MOST_CLIPS, MOST_MAPPED, MOST_MAPPED_TURNS, MOST_SKIPPED = 120, 1200, 400, 1000
EXAMPLES = 2  # of each speaker
_RANGE = 0.05, 0.95  # quantiles of the count

Members = dict[str, list[Row]]


class Audio(NamedTuple):
    scratch: Path  # for copies that are to lie beside the page
    copied_seconds: float


def _members(rows: Sequence[Row]) -> Members:
    """By speaker, with those who talk most first."""
    members: Members = {}
    for row in rows:
        if row.has_speaker:
            members.setdefault(row.speaker, []).append(row)
    return dict(sorted(members.items(), key=lambda item: (-sum(row.duration or 0 for row in item[1]), item[0])))


def _timelines(rows: Sequence[Row], is_diarized: bool) -> list[tuple[str, int, int]]:
    """Each recording that is cut into utterances, with its first row and one past its last."""
    timelines, first = [], 0
    for recording, group in groupby(rows, lambda row: row.recording):
        own = list(group)
        if recording and (is_diarized or len(own) > 1) and all(row.duration is not None for row in own):
            timelines.append((recording, first, first + len(own)))
        first += len(own)
    return timelines


def _traces(path: Path) -> list[Any]:
    chains: dict[str, list[list[float]]] = {}
    for number, line in list(read_lines(path))[1:] if exists(path) else ():
        chain, *values = line.split()
        if len(values) != 3:
            raise InputError(f"{path}:{number}: expected 'CHAIN SWEEP LOG_JOINT CLUSTERS'; mend the line or delete it")
        chains.setdefault(chain, []).append([parse_number(value, f"{path}:{number}") for value in values])
    return [evenly_spaced(np.array(rows), 400).tolist() for rows in list(chains.values())[:8] if len(rows) > 1]


def _sampled(members: Members, most: int) -> set[str]:
    """A few utterances of each speaker, and several of each where there are too many speakers for that."""
    rng, chosen = np.random.default_rng(0), list(members.values())[: most // 4]
    ranked = sorted((rank, row.id) for own in chosen for rank, row in zip(rng.permutation(len(own)), own, strict=True))
    return {key for _, key in ranked[:most]}


def _stored_directions(registry: Registry) -> tuple[list[str], Array]:
    items, firsts = np.unique(registry.item_of, return_index=True)
    chosen = np.random.default_rng(0).permutation(len(registry.sample))[:MOST_MAPPED]
    keys = [registry.roster.keys[index] for index in firsts[items >= 0][registry.sample[chosen]]]
    return keys, registry.scoring.items(registry.embeddings[chosen])[:, DIRECTION:]


def _directions(parts: Sequence[tuple[list[str], Embeddings]]) -> tuple[list[str], Array]:
    if not parts:
        return [], np.zeros((0, 1))
    rows = np.vstack([split_streams(rows[:], encoding.width)[-1].embeddings for _, (rows, encoding) in parts])
    return [key for keys, _ in parts for key in keys], rows - 0.8 * rows.mean(axis=0, dtype=np.float32)


def _map_and_evidence(result: Result, members: Members, notes: set[str]) -> tuple[dict[str, Any], Evidence]:
    """The model's own view where it has one. Otherwise some utterances are read afresh."""
    registry = Registry.load(result.directory) if exists(result.directory / "model.npz") else None
    evidence = doubts.of_model(registry, result.confidence) if registry else Evidence([], result.confidence, {})
    if registry and not registry.diarized:
        keys, directions = _stored_directions(registry)
    else:
        most = MOST_MAPPED_TURNS if result.is_diarized else MOST_MAPPED
        parts = media.embeddings(result, _sampled(members, most), notes)
        keys, directions = _directions(parts)
        if parts and not result.confidence and not exists(result.directory / "suspects.tsv"):
            evidence = doubts.of_embeddings(*parts[0], result.speakers)
    places = layout(unit(directions.astype(np.float32))).astype(float).round(3).tolist() if keys else []
    return dict(zip(keys, places, strict=True)), evidence


def _doubts(result: Result, evidence: Evidence, members: Members) -> list[Doubt]:
    path = result.directory / "suspects.tsv"
    if exists(path):
        found = doubts.of_suspects(read_suspects(path), result.names)
    else:
        found = doubts.ranked(evidence, result.rows, result.is_diarized)
    return [each for each in found if each.speaker in members]


def _examples(own: list[Row], confidence: Mapping[str, float]) -> list[str]:
    def worth(row: Row) -> tuple[bool, float, float]:
        return not row.flags, round(confidence.get(row.id, 1), 1), row.duration or 0

    return [row.id for row in sorted(own, key=worth, reverse=True)[:EXAMPLES]]


def _excerpts(result: Result, found: list[Doubt], examples: dict[str, list[str]], notes: set[str]) -> dict[str, Any]:
    """What the top of the page plays is in the page itself, so that it works wherever that is sent."""
    wanted, foreign = list[str](), list[str]()
    for each in found[: MOST_CLIPS // 4]:
        wanted += [*each.utterances[:EXAMPLES], *examples[each.speaker], *examples.get(each.other, ())]
    for each in found:
        foreign += each.other_utterances if each.kind == "leak" else ()
    wanted += [key for own in examples.values() for key in own]
    return {
        "clips": media.clips(result, set(list(dict.fromkeys(wanted))[:MOST_CLIPS]), notes),
        "otherClips": media.clips_of_other_set(result, set(foreign[:MOST_CLIPS]), notes) if foreign else {},
    }


def _count_range(posterior: Mapping[int, float]) -> list[int] | None:
    if not posterior:
        return None
    counts = sorted(posterior)
    mass = np.cumsum([posterior[count] for count in counts])
    return [counts[int(np.argmax(mass >= share * mass[-1]))] for share in _RANGE]


def _skipped(summary: Mapping[str, Any]) -> list[tuple[str, str]]:
    recorded = summary.get("skipped")
    tables = [each for each in recorded.values() if isinstance(each, dict)] if isinstance(recorded, dict) else []
    return [(name, str(why)) for table in tables for name, why in table.items()]


def gather(result: Result, reference: Path | None, audio: Audio | None, notes: set[str]) -> dict[str, Any]:
    """Utterances and speakers are known by position. What could not be read goes in `notes`, which may hold paths."""
    rows, out = result.rows, result.directory.resolve()
    members, row_of = _members(rows), {row.id: index for index, row in enumerate(rows)}
    number = {speaker: index for index, speaker in enumerate(members)}
    places, evidence = _map_and_evidence(result, members, notes)
    found, timelines = _doubts(result, evidence, members), _timelines(rows, result.is_diarized)
    examples = {speaker: _examples(own, evidence.confidence) for speaker, own in members.items()}
    sound: dict[str, Any] = {"clips": {}, "otherClips": {}, "folders": [], "tracks": [], "trackOf": []}
    if audio:
        sound = _excerpts(result, found, examples, notes)
        sound |= tracks_of(rows, {name for name, *_ in timelines}, out, *audio, notes)

    def positions(keys: Sequence[str]) -> list[int]:
        return [row_of[key] for key in keys if key in row_of]

    def doubt(each: Doubt) -> dict[str, Any]:
        is_leak = each.kind == "leak"
        return {
            "probability": round(each.probability, 3),
            "kind": each.kind,
            "speaker": number[each.speaker],
            "other": each.other if is_leak else number.get(each.other),
            "rows": positions(each.utterances),
            "otherRows": each.other_utterances if is_leak else positions(each.other_utterances),
        }

    named = {row.id: row.name for row in rows if row.has_speaker}
    turns = [turn._replace(speaker=result.names[turn.speaker]) for turn in result.turns] if reference else []
    silent, skipped = [key for key, flags in result.flags.items() if NO_SPEECH in flags], _skipped(result.summary)
    if audio:
        shown = sorted(notes)[:5]
    else:
        shown = ["Made with --no-audio: nothing can be played, and the paths and names of files are left out."]
        shown += ["There is no map, since the input could not be read."] * bool(members and not places)
    return (
        sound
        | {
            "title": out.name,
            "method": result.summary["method"],
            "unit": "turn" if result.is_diarized else "utterance",
            "file": {"kind": corrections.KIND, "format": corrections.FORMAT, "result": result.digest},
            "order": f"{mark_of(ascii([*row_of, *members]).encode()):x}",  # what a browser remembers is by position
            "range": _count_range(result.count_posterior),
            "speakers": [
                {"id": each, "name": result.names[each], "examples": positions(examples[each])} for each in members
            ],
            "ids": [row.id for row in rows],
            "speakerOf": [number.get(row.speaker, -1) for row in rows],
            "starts": [round(row.start or 0, 3) for row in rows],
            "lengths": [None if row.duration is None else round(row.duration, 3) for row in rows],
            "confidence": [evidence.confidence.get(row.id) for row in rows],
            "flags": {index: row.flags for index, row in enumerate(rows) if row.flags},
            "doubts": [doubt(each) for each in found[: doubts.MOST_DOUBTS]],
            "doubtCount": len(found),
            "isJudged": bool(evidence.confidence) or exists(out / "suspects.tsv"),
            "excerptSeconds": media.CLIP_SECONDS,
            "map": [[*place, row_of[key]] for key, place in places.items()],
            "timelines": timelines,
            "traces": _traces(out / "trace.tsv"),
            "comparison": compare(reference, named, turns) if reference and named else None,
            "skipped": skipped[:MOST_SKIPPED] if audio else [],
            "skippedCount": len(skipped),
            "notes": shown + [f"No speech was found in {some(silent)}."] * bool(silent),
        }
    )
