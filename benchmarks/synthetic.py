"""Synthetic vectors as hard as the field sets' real CAM++ ones, for sizes that no real set here has."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.harness import FIELD_SETS, peer_vectors, truth_of
from uoclust.core.arrays import Array, blocks, unit
from uoclust.core.grouping import sum_by_label
from uoclust.io.archives import write_entry

_MORE_SPEAKERS = "ocean-144x8", "an4-42xall", "libri-20xall"  # the field sets have too few to span the space
_BLOCK = 50_000


def _speakers(name: str) -> tuple[Array, Array]:
    """The centres of a set's speakers who have three utterances, at unit length; and the utterances' offsets."""
    labels = np.unique(list(truth_of(name).values()), return_inverse=True)[1]
    is_kept = np.bincount(labels)[labels] >= 3
    vectors = unit(peer_vectors(name, "campplus")[is_kept].astype(float))
    sizes = np.bincount(labels := np.unique(labels[is_kept], return_inverse=True)[1])[:, None]
    centres = sum_by_label(vectors, labels) / sizes
    scales = np.sqrt(sizes / (sizes - 1)) / np.linalg.norm(centres, axis=1, keepdims=True)
    return unit(centres), (vectors - centres[labels]) * scales[labels]


class Population(NamedTuple):
    mean: Array
    between: Array  # real speakers' offsets from the mean; random mixtures of them are new speakers
    within: Array  # the directions of the field sets' utterances from their speakers, mixed likewise
    radii: Array  # how far those utterances lie from their speakers, drawn as they are

    @classmethod
    def measured(cls) -> Population:
        centres = np.concatenate([_speakers(name)[0] for name in (*FIELD_SETS, *_MORE_SPEAKERS)])
        residuals = np.concatenate([_speakers(name)[1] for name in FIELD_SETS])
        between, within = (
            np.asarray(np.linalg.qr(part / np.sqrt(len(part)), "r"), np.float32)
            for part in (centres - centres.mean(axis=0), unit(residuals))
        )
        return cls(centres.mean(axis=0), between, within, np.linalg.norm(residuals, axis=1).astype(np.float32))

    def speakers(self, count: int, speakers: int, zipf: bool) -> tuple[Array, Array]:
        """Each utterance's speaker, whose sizes follow Zipf's law or are equal; and the speakers' centres."""
        rng, shares = np.random.default_rng(0), 1 / np.arange(1, speakers + 1)
        centres = unit(self.mean + rng.standard_normal((speakers, len(self.between))) @ self.between)
        labels = np.concatenate([np.arange(speakers), rng.choice(speakers, count - speakers, p=shares / shares.sum())])
        return rng.permutation(labels if zipf else np.arange(count) % speakers), centres.astype(np.float32)

    def vectors(self, labels: Array, centres: Array, seed: int = 1) -> Iterator[Array]:
        """A block at a time."""
        rng = np.random.default_rng(seed)
        for block in blocks(len(labels), _BLOCK):
            size = block.stop - block.start
            noise = unit(rng.standard_normal((size, len(self.within)), np.float32) @ self.within)
            yield centres[labels[block]] + noise * rng.choice(self.radii, (size, 1))


def nearest_centres(vectors: Array, centres: Array) -> Array:
    return np.concatenate([(vectors[block] @ centres.T).argmax(axis=1) for block in blocks(len(vectors), 500)])


def write_vectors(directory: Path, vectors: Iterator[Array], prefix: str = "u") -> Path:
    """A data directory of vectors alone. Returns their scp."""
    with (
        (directory / "vectors.ark").open("wb") as archive,
        (directory / "vectors.scp").open("w") as scp,
        (directory / "utt2spk").open("w") as utt2spk,
    ):
        for index, row in enumerate(row for block in vectors for row in block):
            key = f"{prefix}{index:07d}"
            scp.write(f"{key} {archive.name}:{write_entry(archive, key, row)}\n")
            utt2spk.write(f"{key} {key}\n")
    return directory / "vectors.scp"
