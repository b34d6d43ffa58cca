"""List every utterance of the corpora named in conf/speaker_depth, with its speaker.

Each line there gives a corpus's folder, and how many levels below it the folders are named after speakers.
"""

from pathlib import Path

from local.sets import Sets, Utterance, files_below, prepare
from uoclust.core.errors import InputError
from uoclust.io.tables import read_table

PARTS = Path(__file__).parent.parent / "conf/speaker_depth"


def make_sets(root: Path) -> Sets:
    utterances = []
    for corpus, depth in read_table(PARTS, "CORPUS DEPTH").items():
        paths = [path for path in files_below(root / corpus) if path.suffix.lower() in (".wav", ".flac", ".sph")]
        if not paths:
            raise InputError(
                f"no audio below {root / corpus}; get that corpus as docs/data.md says, or take it out of {PARTS}"
            )
        for path in paths:
            parts = path.relative_to(root.absolute()).parts
            utterances.append(Utterance(parts[int(depth)], path.stem, path))
    return {"train": utterances}


if __name__ == "__main__":
    prepare(make_sets)
