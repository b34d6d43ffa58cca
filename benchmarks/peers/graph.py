"""A faiss nearest-neighbour graph of an .npy of unit vectors, clustered at each threshold. Needs faiss-cpu and igraph.

Usage: graph.py VECTORS.npy OUT_DIR. OUT_DIR gets METHOD_THRESHOLD.npy with labels, and seconds.json.
"""

import json
import math
import sys
import time
from pathlib import Path

import numpy as np
from scipy import sparse

from uoclust.core.arrays import Array

NEIGHBOURS, PROBES = 10, 16
THRESHOLDS = {"components": (0.5, 0.55, 0.6, 0.65, 0.7), "leiden": (0.4, 0.5)}
_RESOLUTION = 30  # of modularity; at 1 it joins speakers wholesale in a graph this large


def neighbours(vectors: Array) -> tuple[Array, Array]:
    import faiss

    lists = round(2 * math.sqrt(len(vectors)))
    index = faiss.index_factory(vectors.shape[1], f"IVF{lists},SQ8", faiss.METRIC_INNER_PRODUCT)
    index.train(vectors[: 40 * lists])
    index.add(vectors)
    faiss.extract_index_ivf(index).nprobe = PROBES
    return index.search(vectors, NEIGHBOURS + 1)


def clusters(method: str, cosines: Array, others: Array, threshold: float) -> Array:
    rows, columns = np.nonzero((cosines > threshold) & (others != np.arange(len(others))[:, None]))
    graph = sparse.coo_array((cosines[rows, columns], (rows, others[rows, columns])), shape=(len(others),) * 2).tocsr()
    if method == "components":
        return sparse.csgraph.connected_components(graph, directed=False)[1]
    import igraph

    edges = sparse.triu(graph.maximum(graph.T))
    network = igraph.Graph(len(others), np.column_stack([edges.row, edges.col]))
    return np.array(network.community_leiden("modularity", edges.data, _RESOLUTION).membership)


def main(source: Path, out: Path) -> None:
    started = time.perf_counter()
    cosines, others = neighbours(np.load(source))
    searching, seconds = time.perf_counter() - started, {}
    for method, thresholds in THRESHOLDS.items():
        for threshold in thresholds:
            started, name = time.perf_counter(), f"{method}_{threshold}"
            np.save(out / f"{name}.npy", clusters(method, cosines, others, threshold))
            seconds[name] = searching + time.perf_counter() - started
    (out / "seconds.json").write_text(json.dumps(seconds))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
