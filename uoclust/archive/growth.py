"""Adding speech to a stored model, or only asking it who speaks."""

from dataclasses import replace

import numpy as np

from uoclust.archive.model import Batch, Registry
from uoclust.archive.naming import fill_names, match_labels, next_number
from uoclust.core.arrays import Array, ArrayDict, blocks, by_utterance, first_seen_order
from uoclust.core.errors import InputError
from uoclust.core.grouping import sum_by_label
from uoclust.core.options import AutoOptions
from uoclust.encoders.encoding import Embeddings
from uoclust.engine.priors import chinese_restaurant
from uoclust.engine.results import Clustering
from uoclust.engine.table import ANCHORS
from uoclust.evidence.embedding import inference
from uoclust.evidence.embedding import table as tables
from uoclust.evidence.embedding.candidates import current
from uoclust.evidence.embedding.confidence import confidence, fit_of
from uoclust.evidence.embedding.strays import adopt
from uoclust.runtime.runner import Runner


def _check_width(registry: Registry, embeddings: Embeddings) -> None:
    stored, new = (rows.shape[1] - registry.encoding.width for rows in (registry.embeddings, embeddings.rows))
    if stored != new and len(embeddings.rows):
        raise InputError(
            f"the stored model's vectors have {stored} dimensions and these have {new}; give the same kind"
        )


def identify(registry: Registry, embeddings: Embeddings) -> tuple[Array, Array]:
    """Each embedding's known speaker or NEW, and the confidence in that."""
    _check_width(registry, embeddings)
    speakers, labels, fits = registry.space.speakers(registry.table), [np.zeros(0, int)], [np.zeros(0)]
    for block in blocks(len(embeddings.rows), tables.BATCH):
        choices = speakers.choices(registry.space.items(embeddings.rows[block]))
        best = choices.gains.argmax(axis=1)  # no adopting of strays: naming a stranger is the worse mistake here
        labels.append(choices.slots[np.arange(len(best)), best])
        fits.append(fit_of(choices, best))
    return np.concatenate(labels), confidence(np.concatenate(fits))


def _afresh(
    registry: Registry, embeddings: Embeddings, options: AutoOptions, runner: Runner
) -> tuple[Clustering, Array]:
    """While the model still holds every embedding, all are clustered again, and the scale is inferred again."""
    rows, known = np.concatenate([registry.embeddings, embeddings.rows]), None
    if registry.pinned.any():
        known = np.full(len(rows), -1)
        known[np.flatnonzero(registry.pinned)] = first_seen_order(registry.labels[registry.pinned])
    result = inference.cluster_points(embeddings._replace(rows=rows), options, runner, known)
    return result, rows[result.fit.sample]


def _onto_table(
    registry: Registry, embeddings: Embeddings, options: AutoOptions, runner: Runner
) -> tuple[Clustering, Array]:
    """Old utterances move only when their speakers merge, and the scale stays."""
    space, rows = registry.space, embeddings.rows

    def compute(_: int) -> ArrayDict:
        start = registry.table.copy()
        start[:, ANCHORS] = np.bincount(registry.labels[registry.pinned], minlength=len(start)) > 0
        growing, batches = (
            tables.Growing(space, start, np.random.default_rng(options.seed)),
            blocks(len(rows), tables.BATCH),
        )
        for block in batches:
            growing.add(space.items(rows[block]))
            runner.tick(block.stop, len(rows))
        homes = adopt(space.speakers(growing.table), space.adoption, spared=growing.labels[: len(start)])
        grown, (old, new) = sum_by_label(growing.table, homes), np.split(homes[growing.labels], [len(start)])
        grown, labels = tables.in_first_seen_order(grown, np.concatenate([old[registry.labels], new]))
        speakers, new = space.speakers(grown), labels[len(registry.labels) :]
        choices = (speakers.choices(space.items(rows[block]), new[block]) for block in batches)
        fits = np.concatenate([np.zeros(0), *(fit_of(each, current(each)) for each in choices)])
        trace = inference.explore_merges(
            space, grown, chinese_restaurant(space.log_concentration, 1), options.seed, runner
        )
        certainty = np.concatenate([registry.confidence, confidence(fits, labels)])
        return {"table": grown, "labels": labels, "confidence": certainty, "trace": trace}

    part = runner.phase("adding", 1, compute)[0]
    return inference.result_of(part, inference.Fit(space, part["table"], registry.sample)), registry.embeddings


def extend(registry: Registry, batch: Batch, options: AutoOptions, runner: Runner) -> tuple[Registry, Clustering]:
    _check_width(registry, batch.embeddings)
    items = len(registry.labels)
    grow = _afresh if len(registry.sample) == items and len(batch.embeddings.rows) else _onto_table
    result, embeddings = grow(registry, batch.embeddings, options, runner)
    inherited = match_labels(registry.labels, result.labels[:items], registry.pinned)
    given = {new: registry.names[old] for new, old in inherited.items()}
    names = fill_names(len(result.fit.table), given, registry.names, registry.next_number)
    assert result.confidence is not None
    extended = replace(
        registry,
        roster=registry.roster + batch.roster,
        item_of=np.concatenate([registry.item_of, np.where(batch.item_of < 0, -1, items + batch.item_of)]),
        origin_of=np.concatenate([registry.origin_of, np.full(len(batch.item_of), len(registry.origins), np.int32)]),
        origins=[*registry.origins, batch.origin],
        labels=result.labels,
        confidence=result.confidence,
        pinned=np.concatenate([registry.pinned, np.zeros(len(batch.embeddings.rows), bool)]),
        names=names,
        table=result.fit.table,
        sample=result.fit.sample,
        embeddings=embeddings,
        space=result.fit.space,
        next_number=max(registry.next_number, next_number(names)),
    )
    return extended, result


def changes(before: Registry, after: Registry) -> list[str]:
    """What an update did to the speakers, and to the utterances that were there before."""
    position = {name: label for label, name in enumerate(after.names)}
    expected = np.array([position.get(name, -1) for name in before.names])
    old, new = (by_utterance(each.labels, before.item_of, -1) for each in (before, after))
    lines = [f"new {name}" for name in sorted(position.keys() - set(before.names))]
    for label in np.flatnonzero(expected < 0):
        lines.append(f"merged {before.names[label]} {after.names[np.bincount(new[old == label]).argmax()]}")
    moved = np.flatnonzero((expected[old] != new) & (old >= 0))
    return lines + [f"moved {before.roster.keys[u]} {before.names[old[u]]} {after.names[new[u]]}" for u in moved]
