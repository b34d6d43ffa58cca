"""Background models that never heard the speakers they are tested on."""

from collections.abc import Collection
from functools import cache
from pathlib import Path

from benchmarks.harness import SCRATCH, truth_of, unpacked
from egs.background.local import prepare, train
from local.sets import Sets, by_speaker, write_set
from uoclust.core.arrays import Array
from uoclust.encoders import background
from uoclust.runtime.checkpoints import digest

CORPORA = {"an4": "an4", "ocean": "speechocean762", "libri": "LibriSpeech"}
# The sets of a fold share a background, trained without any of their speakers.
FOLDS = (
    ("an4-24x8", "ocean-24x8", "libri-10x5", "edge-40x1", "edge-2x15"),
    ("an4-42xall", "libri-10x10", "ocean-skewed", "libri-20xall"),
    ("ocean-144x8", "libri-10x20", "edge-1x30"),
)


@cache
def everyone() -> Sets:
    for corpus in CORPORA.values():
        unpacked(corpus)
    return by_speaker(prepare.make_sets(SCRATCH)["train"])


@cache
def _training_frames() -> dict[str, list[Array]]:
    write_set([each for own in everyone().values() for each in own], SCRATCH / "background_data")
    return train.read_speakers(SCRATCH / "background_data")


def without(speakers: Collection[str]) -> Path:
    assert set(speakers) <= everyone().keys()
    code = [Path(str(module.__file__)).read_bytes() for module in (train, background)]
    path = SCRATCH / f"background.{digest(sorted(speakers), code)}.npz"
    if not path.exists():
        background.save(path, train.train({k: v for k, v in _training_frames().items() if k not in speakers}))
    return path


def for_set(name: str) -> Path:
    return without({speaker for fold in FOLDS if name in fold for each in fold for speaker in truth_of(each).values()})
