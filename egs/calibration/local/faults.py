"""Planting faults in labelled sets, to fit and to measure the audit."""

from typing import NamedTuple

import numpy as np
from scipy import optimize, special

from egs.calibration.local.pools import Pool
from local.experiment import markdown_table
from uoclust.core.arrays import Array, first_seen_order
from uoclust.evidence.embedding.audit import Audit, Suspects
from uoclust.evidence.embedding.calibration import Calibration

KINDS = ("mislabelled", "same_person", "two_people", "leak")
SHARE = 0.02  # of the utterances or of the speakers, for each kind
_FEWEST = 4  # utterances of a speaker who gets a fault


class Trial(NamedTuple):
    suspects: Suspects
    is_fault: Array  # by suspect
    planted: int  # some may not be among the suspects


def _plant(truth: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """Labels, with -1 for an utterance that is left out; and which are mislabelled. Some of those are a stranger's."""

    def some(count: int) -> int:
        return int(SHARE * count + rng.random())

    labels, people = truth.copy(), rng.permutation(np.flatnonzero(np.bincount(truth) >= _FEWEST)).tolist()
    for _ in range(some(truth.max() + 1)):
        own = rng.permutation(np.flatnonzero(truth == people.pop()))
        labels[own[: rng.integers(2, len(own) // 2 + 1)]] = labels.max() + 1
    for _ in range(some(truth.max() + 1)):
        labels[truth == people.pop()] = people.pop()
    labels[strangers := np.flatnonzero(truth == people.pop())] = -1
    strays, others = rng.permutation(strangers)[: rng.integers(2)], np.flatnonzero(np.isin(truth, people))
    wrong = np.append(strays, rng.permutation(others))[: some(len(truth))]
    for index in wrong:
        labels[index] = rng.choice([person for person in people if person != truth[index]])
    return labels, np.isin(np.arange(len(truth)), wrong)


def _leaks(pool: Pool, numbers: Calibration, rng: np.random.Generator) -> Trial:
    """The speakers are dealt into two sets, and a few have utterances in both."""
    count, truth = pool.truth.max() + 1, pool.truth
    leaking = rng.permutation(np.flatnonzero(np.bincount(truth) >= _FEWEST))[: int(SHARE * count + rng.random())]
    is_foreign = np.where(np.isin(truth, leaking), rng.permutation(len(truth)) % 2, rng.permutation(count)[truth] % 2)
    people, labels = np.unique(truth + count * is_foreign, return_inverse=True)
    suspects = Audit(pool.rows, pool.width, numbers, labels, int((people < count).sum())).leaks()
    return Trial(suspects, people[suspects.speakers] + count == people[suspects.others], len(people) - count)


def trial(pool: Pool, numbers: Calibration, rng: np.random.Generator) -> dict[str, Trial]:
    labels, is_wrong = _plant(pool.truth, rng)
    pool, labels, is_wrong = (
        pool.at(kept := np.flatnonzero(labels >= 0)),
        first_seen_order(labels[kept]),
        is_wrong[kept],
    )
    people = [set(pool.truth[(labels == label) & ~is_wrong].tolist()) for label in range(labels.max() + 1)]
    audit, mixed = Audit(pool.rows, pool.width, numbers, labels), np.array([len(own) > 1 for own in people])
    odd, pairs, parts = audit.mislabelled(), audit.same_person(), audit.two_people()
    is_one = np.array([bool(people[a] & people[b]) for a, b in zip(pairs.speakers, pairs.others, strict=True)])
    found = (
        Trial(odd, is_wrong[np.concatenate(odd.utterances)], is_wrong.sum()),
        Trial(pairs, is_one, sum(map(len, people)) - len(set[int]().union(*people))),
        Trial(parts, mixed[parts.speakers], mixed.sum()),
        _leaks(pool, numbers, rng),
    )
    return dict(zip(KINDS, found, strict=True))


def fit(trials: list[Trial]) -> list[float]:
    """Logistic regression, with a weak ridge in case the faults stand wholly apart."""
    evidence = np.concatenate([each.suspects.evidence for each in trials])
    signs = 2 * np.concatenate([each.is_fault for each in trials]) - 1

    def loss(weights: Array) -> float:
        return weights[1:] @ weights[1:] / 2 - special.log_expit(signs * (weights[0] + evidence @ weights[1:])).sum()

    return optimize.minimize(loss, np.zeros(1 + evidence.shape[1])).x.round(4).tolist()


Scored = tuple[Trial, Array]  # with each suspect's chance


def _recall(scored: list[Scored]) -> str:
    """The most that any threshold finds at a precision of 0.9."""
    order = np.argsort(-np.concatenate([chances for _, chances in scored]))
    found = np.concatenate([each.is_fault for each, _ in scored])[order].cumsum()
    recall = found[found >= 0.9 * np.arange(1, len(found) + 1)].max(initial=0)
    return f"{recall / max(1, sum(each.planted for each, _ in scored)):.2f}"


def table(scored: dict[str, list[dict[str, Scored]]]) -> str:
    """A row for each name's trials."""
    rows = [
        [name, *(_recall([each[kind] for each in own for kind in kinds]) for kinds in (KINDS, *zip(KINDS)))]
        for name, own in scored.items()
    ]
    return markdown_table(["Recall at a precision of 0.9", "All", *KINDS], rows)
