"""Opening a model.npz of format 1, whose table and scale were for another kind of evidence."""

import numpy as np

from uoclust.core.arrays import Array, ArrayDict, first_seen_order
from uoclust.encoders.streams import Stream, split_streams
from uoclust.engine.odds import DIRECTION, SNR
from uoclust.engine.table import UTTERANCES
from uoclust.evidence.embedding.calibration import shipped, shipped_for_voices
from uoclust.evidence.embedding.scale import directions_of
from uoclust.evidence.embedding.scoring import ScoringModel, fit_scoring

_LEADING_COLUMNS = 4  # of the table; then each stream has a column of qualities, and its sums


def _with_lengths_unknown(points: Array, width: int) -> list[Stream]:
    """A point was a supervector with its reliability, a vector, or both."""
    supervectors, vectors = points[:, :width], points[:, width:]
    streams = [Stream.of(supervectors[:, :-1], supervectors[:, -1])] if width else []
    return streams + [Stream.of(vectors)] if vectors.shape[1] else streams


def _unprojected(vectors: Array, projection: Array) -> Array:
    """The inverse of I - P P', for orthogonal columns P."""
    left = np.maximum(1 - np.square(projection).sum(axis=0), 1e-3)
    return vectors + (vectors @ projection / left) @ projection.T


def _table(arrays: ArrayDict, scoring: ScoringModel, rows: Array) -> Array:
    """Most embeddings were not kept, but each speaker's direction follows from the sums. All get the mean noise."""
    old, first, projected = arrays["table"], _LEADING_COLUMNS, []
    for number, scale in enumerate(scoring.scales):
        sums = old[:, first + 1 : (first := first + 1 + len(scale.projection))]
        raw = _unprojected(_unprojected(sums, arrays[f"space.shared{number}"]), arrays[f"space.site{number}"])
        projected.append(scale.project(directions_of(raw)))
    claims = [np.full(len(old), own.mean()) for own in scoring.claims(split_streams(rows, scoring.width))]
    table, counts = scoring.fuse(projected, claims), old[:, UTTERANCES]
    table[:, DIRECTION:] *= np.sqrt(counts * (1 + counts * table[:, SNR]) / (1 + table[:, SNR]))[:, None]
    table[:, :DIRECTION] *= counts[:, None]
    return table


def migrated(arrays: ArrayDict) -> ArrayDict:
    """The arrays of format 2. Labels, names and confidences stay; the scoring model is inferred under those labels."""
    width, labels, sample = int(arrays["space.layout"][0]), arrays["labels"], arrays["sample"]
    if labels.max() >= len(arrays["table"]):
        raise IndexError("a label has no speaker")
    streams = _with_lengths_unknown(arrays["points"], width)
    rows, width = np.hstack([stream.rows for stream in streams]), width and streams[0].rows.shape[1]
    numbers = shipped_for_voices().calibration if arrays["space.layout"][1] else shipped()
    if len(sample) == len(labels):
        scoring, table = fit_scoring(rows, width, numbers, labels)
    else:
        scoring = fit_scoring(rows, width, numbers, first_seen_order(labels[sample]))[0]
        scoring, table = scoring.given_count(len(arrays["table"]), len(labels)), _table(arrays, scoring, rows)
    marks: ArrayDict = {"marks": np.zeros((len(arrays["times"]), 2), np.uint64), "forgotten": np.zeros(0, np.uint64)}
    marks["flags"] = np.zeros(len(arrays["times"]), np.uint8)
    inferred = {f"scoring.{name}": values for name, values in scoring.arrays().items()}
    return arrays | marks | inferred | {"embeddings": rows, "table": table}
