"""Draw 24 and 144 other speakers, with 8 utterances each, from speechocean762."""

import random
from pathlib import Path

from local.sets import Sets, Utterance, by_speaker, draw, prepare
from uoclust.core.errors import InputError, some
from uoclust.io.tables import read_table, read_utt2spk


def read_utterances(root: Path) -> list[Utterance]:
    utterances = []
    for part in ("train", "test"):
        audio, speakers = read_table(root / part / "wav.scp"), read_utt2spk(root / part / "utt2spk")
        if missing := speakers.keys() - audio.keys():
            raise InputError(f"{root / part / 'wav.scp'} lacks {some(missing)}; unpack the corpus again")
        utterances += [Utterance(speaker, name, root / audio[name]) for name, speaker in speakers.items()]
    return utterances


def make_sets(root: Path) -> Sets:
    drawn = draw(by_speaker(read_utterances(root)), 24 + 144, 8, random.Random(0))
    return {"eval1": drawn[: 24 * 8], "eval2": drawn[24 * 8 :]}


if __name__ == "__main__":
    prepare(make_sets)
