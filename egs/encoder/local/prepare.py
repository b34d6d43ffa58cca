"""List the training speech: the read corpora of egs/background and commonvoice-train, less conf/held_out's speakers.

commonvoice-train is a data directory of Common Voice clips, with each one's speaker in ref_utt2spk.
"""

from pathlib import Path

from egs.background.local import prepare as read_corpora
from local.sets import Sets, Utterance, prepare
from uoclust.core.errors import InputError
from uoclust.core.text import read_lines
from uoclust.io.tables import read_table, read_utt2spk

HELD_OUT = Path(__file__).parent.parent / "conf/held_out"


def held_out_speakers() -> set[str]:
    return {line for _, line in read_lines(HELD_OUT)}


def make_sets(root: Path) -> Sets:
    crowd, held_out = root / "commonvoice-train", held_out_speakers()
    if not crowd.is_dir():
        raise InputError(f"{root} lacks commonvoice-train; python -m benchmarks.corpora makes it: see docs/data.md")
    paths, utterances = read_table(crowd / "wav.scp"), read_corpora.make_sets(root)["train"]
    utterances += [Utterance(who, key, Path(paths[key])) for key, who in read_utt2spk(crowd / "ref_utt2spk").items()]
    return {"train": [each for each in utterances if each.speaker not in held_out]}


if __name__ == "__main__":
    prepare(make_sets)
