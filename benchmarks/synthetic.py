"""Synthetic vectors with the spread and the heavy tails of the real CAM++ ones, for sizes that no real set here has."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.harness import set_names, speech_root, truth_of
from uoclust.core.arrays import Array, blocks, unit
from uoclust.core.grouping import sum_by_label
from uoclust.io.archives import write_entry
from uoclust.io.tables import write_lines


class Population(NamedTuple):
    mean: Array
    between: Array  # real speakers' offsets from the mean; random mixtures of them are new speakers
    within: Array  # the directions of real utterances from their speakers, mixed likewise
    radii: Array  # how far real utterances lie from their speakers, drawn as they are

    @classmethod
    def measured(cls) -> "Population":
        names = set_names()
        vectors = np.concatenate([np.load(speech_root() / f"sets/{name}.npz")["campplus"] for name in names])
        speakers = np.array([speaker for name in names for speaker in truth_of(name).values()])
        rows = np.random.default_rng(0).permutation(np.unique(vectors, axis=0, return_index=True)[1])
        groups = [rows[speakers[rows] == name][:13] for name in np.unique(speakers)]
        rows = np.concatenate([group for group in groups if len(group) >= 4])
        vectors, labels = unit(vectors[rows].astype(float)), np.unique(speakers[rows], return_inverse=True)[1]
        sizes = np.bincount(labels)[:, None]
        centres = sum_by_label(vectors, labels) / sizes
        residuals = (vectors - centres[labels]) * np.sqrt(sizes / (sizes - 1))[labels]
        between, within = (
            np.asarray(np.linalg.qr(part / np.sqrt(len(part)), "r"))
            for part in (centres - centres.mean(axis=0), unit(residuals))
        )
        return cls(centres.mean(axis=0), between, within, np.linalg.norm(residuals, axis=1))

    def draw(self, count: int, speakers: int, seed: int = 0, zipf: bool = True) -> tuple[Array, Array, Array]:
        """Vectors, their speakers (whose sizes follow Zipf's law, or are equal), and the speakers' centres."""
        rng, shares = np.random.default_rng(seed), 1 / np.arange(1, speakers + 1)
        centres = (self.mean + rng.standard_normal((speakers, len(self.between))) @ self.between).astype(np.float32)
        labels = np.concatenate([np.arange(speakers), rng.choice(speakers, count - speakers, p=shares / shares.sum())])
        vectors = centres[labels := rng.permutation(labels if zipf else np.arange(count) % speakers)]
        for block in blocks(count, 50_000):
            size = block.stop - block.start
            noise = unit(rng.standard_normal((size, len(self.within)), np.float32) @ self.within.astype(np.float32))
            vectors[block] += noise * rng.choice(self.radii, (size, 1))
        return vectors, labels, centres


def nearest_centres(vectors: Array, centres: Array) -> Array:
    directions = unit(centres).T
    return np.concatenate([(vectors[block] @ directions).argmax(axis=1) for block in blocks(len(vectors), 2000)])


def write_vectors(directory: Path, vectors: Array, prefix: str = "u") -> Path:
    """A data directory of vectors alone. Returns their scp."""
    keys = [f"{prefix}{index:07d}" for index in range(len(vectors))]
    with (directory / "vectors.ark").open("wb") as file:
        lines = [f"{key} {file.name}:{write_entry(file, key, row)}" for key, row in zip(keys, vectors, strict=True)]
    write_lines(directory / "vectors.scp", lines)
    write_lines(directory / "utt2spk", (f"{key} {key}" for key in keys))
    return directory / "vectors.scp"
