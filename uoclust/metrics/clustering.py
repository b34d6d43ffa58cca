"""Scores of a clustering against the true speakers. Plain Python, so that the command starts at once."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from typing import NamedTuple

from uoclust.core.errors import InputError, some


class Scores(NamedTuple):
    utterances: int
    speakers: int
    clusters: int
    acp: float  # average cluster purity
    asp: float  # average speaker purity
    k: float  # their geometric mean
    ari: float  # adjusted Rand index
    nmi: float  # mutual information over the mean of the two entropies


def score(reference: Iterable[Hashable], hypothesis: Iterable[Hashable]) -> Scores:
    """Compare two labellings of the same utterances: sequences in the same order, or mappings from their ids."""
    if isinstance(reference, Mapping) and isinstance(hypothesis, Mapping):
        if odd := reference.keys() ^ hypothesis.keys():
            raise InputError(f"only one of the two labellings has {some([str(key) for key in odd])}")
        reference, hypothesis = list(reference.values()), [hypothesis[key] for key in reference]
    reference, hypothesis = list(reference), list(hypothesis)
    total = len(reference)
    if not total or total != len(hypothesis):
        raise InputError(f"cannot score {len(hypothesis)} labels against {total}; both must cover the same utterances")
    speakers, clusters = Counter(reference), Counter(hypothesis)
    cells = Counter(zip(reference, hypothesis, strict=True))
    acp = sum(count * count / clusters[cluster] for (_, cluster), count in cells.items()) / total
    asp = sum(count * count / speakers[speaker] for (speaker, _), count in cells.items()) / total

    counters = (cells.values(), speakers.values(), clusters.values())
    both, same_speaker, same_cluster = (sum(math.comb(count, 2) for count in counts) for counts in counters)
    chance = same_speaker * same_cluster / max(1, math.comb(total, 2))
    identical = len(cells) == len(speakers) == len(clusters)
    ari = 1.0 if identical else (both - chance) / ((same_speaker + same_cluster) / 2 - chance)

    joint, *apart = (-sum(count / total * math.log(count / total) for count in counts) for counts in counters)
    nmi = 1.0 if identical else max(0.0, 2 - 2 * joint / sum(apart))
    return Scores(total, len(speakers), len(clusters), acp, asp, math.sqrt(acp * asp), ari, nmi)
