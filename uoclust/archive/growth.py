"""Adding speech to a stored model, or only asking it who speaks."""

from dataclasses import replace

import numpy as np

from uoclust.archive.linking import apart_within, voices_apart
from uoclust.archive.model import Batch, Registry
from uoclust.archive.naming import fill_names, match_labels, next_number
from uoclust.core.arrays import Array, blocks, by_utterance, evenly_spaced, first_seen_order
from uoclust.core.errors import InputError
from uoclust.core.options import AutoOptions
from uoclust.encoders.encoding import Embeddings
from uoclust.encoders.streams import Stream
from uoclust.engine.cannot_link import CannotLink
from uoclust.engine.gibbs import NEW
from uoclust.engine.inverted_lists import nearest_rows
from uoclust.engine.odds import ALONE, BATCH, EXHAUSTIVE, SpeakerTable, directions_of_rows
from uoclust.engine.results import Clustering
from uoclust.engine.table import ANCHORS, UTTERANCES
from uoclust.evidence.embedding import inference
from uoclust.evidence.embedding.certainty import Margins, chance_of_lead
from uoclust.evidence.embedding.scoring import ScoringModel, rescaled
from uoclust.evidence.embedding.sharded import Sharded
from uoclust.runtime.runner import Runner
from uoclust.runtime.shards import Rows, rows_after

# Of the stored speakers. These set what is spent; more only brings the result nearer to that of the whole table.
_NEAREST, _LARGEST = 16, 1024  # to each new item; and of all


def check_width(registry: Registry, embeddings: Embeddings) -> None:
    stored, new = (
        Stream(rows[:1][:, registry.encoding.width :]).embeddings.shape[1]
        for rows in (registry.embeddings, embeddings.rows)
    )
    if stored != new and len(embeddings.rows):
        raise InputError(
            f"the stored model's vectors have {stored} dimensions and these have {new}; give the same kind"
        )


def _asked(registry: Registry, rows: Rows) -> tuple[ScoringModel, SpeakerTable]:
    """The stored speakers, under the scale that they and these rows show if the model still holds every embedding."""
    scoring, table = registry.scoring, registry.table
    if len(registry.sample) == len(registry.labels) and len(rows):
        some = evenly_spaced(rows, inference.DENSE)
        scoring, table = rescaled(registry.embeddings, registry.labels, some, scoring.width, scoring.calibration)
    return scoring, SpeakerTable(scoring.plda.without_size_prior(len(table)), table)


def likeness(registry: Registry, rows: Array) -> Array:
    """For each stored speaker, the chance of being the one person whose rows these are."""
    scoring, speakers = _asked(registry, rows)
    odds = speakers.against_all(scoring.items(rows).sum(axis=0, keepdims=True))[0]
    return chance_of_lead(scoring.calibration, odds - scoring.calibration.naming_margin)


def identify(registry: Registry, batch: Batch) -> tuple[Array, Array]:
    """Each item's known speaker or NEW, and the confidence in that."""
    check_width(registry, batch.embeddings)
    scoring, speakers = _asked(registry, rows := batch.embeddings.rows)
    table, labels, leads = speakers.rows, [np.zeros(0, int)], [np.zeros(0)]
    for block in blocks(len(rows), BATCH):
        choices = speakers.choices(scoring.items(rows[block]))
        choices.odds[:, ALONE] = scoring.calibration.naming_margin  # naming a stranger is the worse mistake
        labels.append(choices.best)
        leads.append(choices.lead(choices.odds.argmax(axis=1)))
    answers, odds = np.concatenate(labels), np.concatenate(leads)
    if registry.diarized:
        leaving = apart_within(batch).leavers(speakers.model, lambda at: scoring.items(rows[at]), table, answers)
        answers[leaving], odds[leaving] = NEW, 0
    return answers, chance_of_lead(scoring.calibration, odds)


def _afresh(
    registry: Registry, embeddings: Embeddings, options: AutoOptions, runner: Runner, apart: CannotLink | None
) -> tuple[Clustering, Array]:
    """While the model still holds every embedding, all are clustered again, and the scale is inferred again."""
    rows, known = rows_after(registry.embeddings, embeddings.rows), None
    if registry.pinned.any():
        known = np.full(len(rows), -1)
        known[np.flatnonzero(registry.pinned)] = first_seen_order(registry.labels[registry.pinned])
    result = inference.cluster_embeddings(
        embeddings._replace(rows=rows), options, runner, known, registry.scoring.calibration, apart
    )
    return result, rows[result.fit.sample]


def _within_reach(registry: Registry, rows: Rows, runner: Runner) -> Array:
    """Which stored speakers the rows might join. For a few rows and a large table, this is the only pass over it."""
    table = registry.table
    if not len(rows) <= EXHAUSTIVE < len(table):
        return np.ones(len(table), bool)
    is_near, queries = np.zeros(len(table), bool), directions_of_rows(registry.scoring.items(rows[:]))
    is_near[nearest_rows(queries, lambda block: directions_of_rows(table[block]), len(table), _NEAREST, runner)] = True
    is_near[np.argpartition(-table[:, UTTERANCES], _LARGEST)[:_LARGEST]] = True  # the prior favours them
    return is_near


def _onto_table(
    registry: Registry, embeddings: Embeddings, options: AutoOptions, runner: Runner, apart: CannotLink | None
) -> tuple[Clustering, Array]:
    """Old utterances move only when their speakers merge, and the scale stays. Stored voices' speakers never merge."""
    rows, stored = embeddings.rows, registry.table
    is_near = _within_reach(registry, rows, runner)
    start, far = stored[is_near].astype(float), np.flatnonzero(~is_near)
    is_pinned = np.bincount(registry.labels[registry.pinned], minlength=len(stored))[is_near] > 0
    start[:, ANCHORS] = 1 if apart else is_pinned
    others = len(far), round(stored[far, UTTERANCES].sum(dtype=float))
    sharded = Sharded(registry.scoring, rows, np.arange(len(rows)), start, runner, others)
    state = sharded.run(options.seed, options.bounds)
    scoring, table, new = sharded.scoring, state.table, state.labels
    if apart:
        own = apart.at(slice(len(registry.labels), None))
        table, new = own.parted(scoring.plda, lambda at: scoring.items(rows[at]), table, new)
        state.leads[new != state.labels] = 0
    found = inference.summarised(
        Margins.of(scoring, table, new, state.leads, runner), scoring.calibration, options.bounds
    )
    found["confidence"] = np.append(registry.confidence, found["confidence"])
    found["count_posterior"][:, 0] += len(far)
    # Stored speakers keep their order, and new ones follow.
    now = len(table) + np.arange(len(stored))
    now[is_near] = state.started
    ordered = first_seen_order(np.append(now, new))
    grown = np.empty((ordered.max() + 1, stored.shape[1]), stored.dtype)
    for block in blocks(len(stored), BATCH):
        grown[ordered[block]] = stored[block]
    grown[ordered[np.append(is_near, np.ones(len(new), bool))]] = table[np.append(state.started, new)]
    labels = np.append(ordered[registry.labels], ordered[len(stored) :])
    part = scoring.arrays() | found | {"table": grown, "labels": labels, "sample": registry.sample}
    return inference.result_of(part), registry.embeddings


def extend(registry: Registry, batch: Batch, options: AutoOptions, runner: Runner) -> tuple[Registry, Clustering]:
    check_width(registry, batch.embeddings)
    items = len(registry.labels)
    grow = _afresh if len(registry.sample) == items and len(batch.embeddings.rows) else _onto_table
    roster, origins = registry.roster + batch.roster, [*registry.origins, batch.origin]
    item_of = np.concatenate([registry.item_of, np.where(batch.item_of < 0, -1, items + batch.item_of)])
    origin_of = np.concatenate([registry.origin_of, np.full(len(batch.item_of), len(registry.origins), np.int32)])
    apart = voices_apart(roster.recordings, item_of, origin_of, origins) if registry.diarized else None
    result, embeddings = grow(registry, batch.embeddings, options, runner, apart)
    inherited = match_labels(registry.labels, result.labels[:items], registry.pinned)
    given = {new: registry.names[old] for new, old in inherited.items()}
    names = fill_names(len(result.fit.table), given, registry.names, registry.next_number)
    serials = np.full(len(names), -1)
    serials[list(inherited)] = registry.serials[list(inherited.values())]
    next_serial = registry.next_serial + len(names) - len(inherited)
    serials[serials < 0] = np.arange(registry.next_serial, next_serial)
    assert result.confidence is not None
    extended = replace(
        registry,
        roster=roster,
        item_of=item_of,
        origin_of=origin_of,
        origins=origins,
        labels=result.labels,
        confidence=result.confidence,
        pinned=np.concatenate([registry.pinned, np.zeros(len(batch.embeddings.rows), bool)]),
        names=names,
        table=result.fit.table,
        serials=serials,
        full_names={speaker: registry.full_names[speaker] for speaker in names if speaker in registry.full_names},
        sample=result.fit.sample,
        embeddings=embeddings,
        scoring=result.fit.scoring,
        next_number=max(registry.next_number, next_number(names[new] for new in range(len(names)) if new not in given)),
        next_serial=next_serial,
    )
    return extended, result


def changes(before: Registry, after: Registry) -> list[str]:
    """What an update did to the speakers, and to the utterances that were there before."""
    position = {name: label for label, name in enumerate(after.names)}
    expected = np.array([position.get(name, -1) for name in before.names])
    moved = np.flatnonzero(
        by_utterance(expected[before.labels] != after.labels[: len(before.labels)], before.item_of, 0)
    )
    old, new = (each.labels[before.item_of[moved]] for each in (before, after))
    lines = [f"new {name}" for name in sorted(position.keys() - set(before.names))]
    for label in np.flatnonzero(expected < 0):
        lines.append(f"merged {before.names[label]} {after.names[np.bincount(new[old == label]).argmax()]}")
    rows = zip(before.roster.keys[moved], old.tolist(), new.tolist(), strict=True)
    return lines + [f"moved {key} {before.names[was]} {after.names[now]}" for key, was, now in rows]
