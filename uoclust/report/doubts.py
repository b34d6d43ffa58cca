"""The decisions most worth a listen, each with the probability that it is wrong."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from uoclust.archive.model import Registry
from uoclust.core.arrays import Array, by_utterance, first_seen_order
from uoclust.encoders.encoding import Embeddings
from uoclust.engine.gibbs import NEW
from uoclust.engine.odds import RIVAL, SpeakerTable
from uoclust.engine.table import ANCHORS, UTTERANCES
from uoclust.evidence.embedding import audit
from uoclust.evidence.embedding.calibration import shipped, shipped_for_voices
from uoclust.evidence.embedding.certainty import chance_of_main
from uoclust.io.suspects import Suspect
from uoclust.pipelines.result import Row

LEAST_PROBABILITY = 0.1  # of a doubt that is listed
MOST_DOUBTS = 2000
_MOST_COMPARED = 20_000  # speakers, the largest first; the work is quadratic in them


class Doubt(NamedTuple):
    """Speakers are known by their ids, and utterances by their keys."""

    probability: float
    kind: str  # an audit's; `voice` for a speaker's turns in one recording; `not_apart` for a whole speaker
    speaker: str
    other: str = ""  # of a leak, the name in the other set
    utterances: Sequence[str] = ()
    other_utterances: Sequence[str] = ()


class Evidence(NamedTuple):
    pairs: list[Doubt]
    confidence: Mapping[str, float]  # by utterance, like the next
    rivals: Mapping[str, str]  # the speaker whom it fits best after its own


def _share_a_recording(registry: Registry, firsts: Array, seconds: Array) -> Array:
    heard_in: list[set[str]] = [set() for _ in registry.names]
    labels = by_utterance(registry.labels, registry.item_of, -1).tolist()
    for label, recording in zip(labels, registry.roster.recordings, strict=True):
        if label >= 0:
            heard_in[label].add(recording)
    return np.array([not heard_in[a].isdisjoint(heard_in[b]) for a, b in zip(firsts, seconds, strict=True)], bool)


def _stored_pairs(registry: Registry) -> list[Doubt]:
    """Each speaker with the larger one that it is likeliest a part of. Two that the user has pinned are no pair."""
    scoring, table = registry.scoring, registry.table.copy()
    table[:, ANCHORS] = np.bincount(registry.labels[registry.pinned], minlength=len(table)) > 0
    order = np.argsort(-table[:, UTTERANCES], kind="stable")[:_MOST_COMPARED]
    slots, odds = SpeakerTable(scoring.plda, table[order]).neighbours(only_earlier=True)
    has_rival = slots[:, RIVAL] != NEW
    smaller, larger, merges = order[has_rival], order[slots[has_rival, RIVAL]], odds[has_rival, RIVAL]
    if registry.diarized:
        merges -= shipped_for_voices().overwhelming * _share_a_recording(registry, smaller, larger)
    chances = 1 - chance_of_main(scoring.calibration, merges, scoring.cosine)
    rows = zip(chances.tolist(), smaller, larger, strict=True)
    return [Doubt(chance, "same_person", registry.names[a], registry.names[b]) for chance, a, b in rows]


def _stored_rivals(registry: Registry) -> dict[str, str]:
    speakers, rivals = SpeakerTable(registry.scoring.plda, registry.table), np.full(len(registry.labels), NEW)
    choices = speakers.choices(registry.scoring.items(registry.embeddings), registry.labels[registry.sample])
    rivals[registry.sample] = choices.slots[:, RIVAL]
    rivals = by_utterance(rivals, registry.item_of, NEW)
    return {registry.roster.keys[each]: registry.names[rivals[each]] for each in np.flatnonzero(rivals != NEW)}


def of_model(registry: Registry, confidence: Mapping[str, float]) -> Evidence:
    return Evidence(_stored_pairs(registry), confidence, _stored_rivals(registry))


def of_embeddings(keys: list[str], embeddings: Embeddings, speakers: Mapping[str, str]) -> Evidence:
    """For the methods that give no probabilities: what an audit makes of their labels."""
    ids, labels = list(dict.fromkeys(speakers[key] for key in keys)), np.array([speakers[key] for key in keys])
    check = audit.Audit(embeddings.rows[:], embeddings.encoding.width, shipped(), first_seen_order(labels))
    pairs, clips, weights = check.same_person(), check.mislabelled(), audit.shipped()
    rows = zip(pairs.chances(weights["same_person"]).tolist(), pairs.speakers, pairs.others, strict=True)
    doubted = [keys[own[0]] for own in clips.utterances]
    return Evidence(
        [Doubt(chance, "same_person", ids[a], ids[b]) for chance, a, b in rows],
        dict(zip(doubted, (1 - clips.chances(weights["mislabelled"])).tolist(), strict=True)),
        {key: ids[other] for key, other in zip(doubted, clips.others, strict=True) if other != NEW},
    )


def of_suspects(suspects: Sequence[Suspect], names: Mapping[str, str]) -> list[Doubt]:
    """An audit has chosen what to list. It knows speakers by name."""
    id_of = {name: speaker for speaker, name in names.items()}

    def doubt(each: Suspect) -> Doubt:
        other = each.other_speaker if each.kind == "leak" else id_of.get(each.other_speaker, "")
        return Doubt(each.probability, each.kind, id_of[each.speaker], other, each.utterances, each.other_utterances)

    return [doubt(each) for each in suspects if each.speaker in id_of]


def ranked(evidence: Evidence, rows: Sequence[Row], is_diarized: bool) -> list[Doubt]:
    """A listed pair's doubt is taken out of its utterances' own, so that it is not listed again for each of them."""
    doubts = [pair for pair in evidence.pairs if pair.probability >= LEAST_PROBABILITY]
    explained, alike = {pair.speaker: pair.probability for pair in doubts}, dict[object, list[Row]]()
    for row in rows:
        if row.has_speaker and (confidence := evidence.confidence.get(row.id, 1)) <= 1 - LEAST_PROBABILITY:
            alike.setdefault((row.recording, row.speaker, confidence) if is_diarized else row.id, []).append(row)
    sizes, paired = Counter(row.speaker for row in rows), {frozenset((pair.speaker, pair.other)) for pair in doubts}
    for own in alike.values():
        keys, speaker = [row.id for row in sorted(own, key=lambda row: -(row.duration or 0))], own[0].speaker
        confidence, rival = evidence.confidence[keys[0]], evidence.rivals.get(keys[0], "")
        is_all, confidence = len(keys) == sizes[speaker], confidence / max(1 - explained.get(speaker, 0), 1e-9)
        if confidence > 1 - LEAST_PROBABILITY:
            continue
        if not (is_all and rival):
            doubts.append(Doubt(1 - confidence, "voice" if is_diarized else "mislabelled", speaker, rival, keys))
        elif (pair := frozenset((speaker, rival))) not in paired:
            paired.add(pair)
            doubts.append(Doubt(1 - confidence, "not_apart", speaker, rival))
    return sorted(doubts, key=lambda doubt: -doubt.probability)
