"""The named sets, and drawing their utterances by seed."""

import random
from collections import Counter
from pathlib import Path
from typing import Literal, NamedTuple

from benchmarks.corpora.layouts import LAYOUTS, common_voice, utterances_of
from egs.encoder.local.prepare import held_out_speakers
from egs.librispeech.local.prepare import pieces
from local.sets import Sets, Utterance, by_speaker, draw
from uoclust.core.errors import InputError


class Shape(NamedTuple):
    # "unheard" is read speech of the speakers in egs/encoder/conf/held_out, and "read" is that of any speakers.
    group: Literal["unheard", "read", "field", "training"]
    corpus: str
    speakers: int
    each: int | None  # utterances of a speaker; None: all
    zipf: int = 0  # if given, the n-th speaker has zipf / n utterances, from 1 to `each`


ROOMS = "rooms-24x10"
SETS = {
    "an4-24x8": Shape("unheard", "an4", 24, 8),
    "an4-42xall": Shape("read", "an4", 42, None),
    "edge-1x30": Shape("unheard", "test-clean", 1, 30),
    "edge-2x15": Shape("unheard", "speechocean762", 2, 15),
    "edge-40x1": Shape("unheard", "train-clean-100", 40, 1),
    "libri-10x10": Shape("unheard", "test-clean", 10, 10),
    "libri-10x20": Shape("unheard", "test-clean", 10, 20),
    "libri-10x5": Shape("unheard", "test-clean", 10, 5),
    "libri-20xall": Shape("read", "train-clean-5", 20, None),
    "ocean-144x8": Shape("read", "speechocean762", 144, 8),
    "ocean-24x8": Shape("unheard", "speechocean762", 24, 8),
    "ocean-skewed": Shape("read", "speechocean762", 50, 20, zipf=45),
    "crowd-tail": Shape("field", "commonvoice", 315, 30, zipf=100),
    "digits-6x60": Shape("field", "digits", 6, 60),
    "emotion-10xall": Shape("field", "emodb", 10, None),
    "home-35xall": Shape("field", "voxforge", 35, None),
    ROOMS: Shape("field", "studio-12x30 home-35xall", 24, 10),
    "studio-12x30": Shape("field", "vcc2018", 12, 30),
    "words-15x30": Shape("field", "words", 15, 30),
    "commonvoice-train": Shape("training", "commonvoice", 1655, 20, zipf=800),
}
_FILES_OF_A_VOLUNTEER = 60  # about six sessions; a few of VoxForge's volunteers gave hundreds


def named(*groups: str) -> list[str]:
    return [name for name, shape in SETS.items() if shape.group in groups]


def _pool(root: Path, name: str, seed: int) -> Sets:
    group, corpus = SETS[name][:2]
    if name == ROOMS:
        return by_speaker(each for other in corpus.split() for each in drawn(root, other, seed))
    if corpus == "commonvoice":
        return by_speaker(common_voice(root, unheard=group == "field"))
    utterances = utterances_of(root, corpus)
    if group == "unheard":
        held_out = held_out_speakers()
        utterances = [each for each in utterances if each.speaker in held_out]
    if LAYOUTS[corpus].folder.startswith("LibriSpeech"):
        utterances = [piece for each in utterances for piece in pieces(each.audio)]
    if corpus == "voxforge":
        in_sessions = (sorted(own, key=lambda each: each.audio) for own in by_speaker(utterances).values())
        utterances = [each for own in in_sessions for each in own[:_FILES_OF_A_VOLUNTEER]]
    return by_speaker(utterances)


def drawn(root: Path, name: str, seed: int) -> list[Utterance]:
    """In random order, so that neither an utterance's place nor its ID tells its speaker."""
    (group, corpus, speakers, each, zipf), pool = SETS[name], _pool(root, name, seed)
    if corpus == "commonvoice":  # its size depends on the release and the languages at hand
        speakers = max(2, min(speakers, len(pool)))
    sizes = [max(1, min(each, round(zipf / rank))) if zipf and each else each for rank in range(1, speakers + 1)]
    rng, utterances = random.Random(f"{name} {seed}"), list[Utterance]()
    for size, count in Counter(sizes).items():
        try:
            utterances += draw(pool, count, size, rng)
        except InputError as error:
            among = ", among the speakers in egs/encoder/conf/held_out" * (group == "unheard")
            raise InputError(f"in {corpus}{among}: {error}") from None
        for utterance in utterances:
            pool.pop(utterance.speaker, None)
    rng.shuffle(utterances)
    return utterances
