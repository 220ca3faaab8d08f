"""Compares cuts and times with gpmetis's at 3% imbalance: metis_partition.py PARTS[,PARTS...] [cpus] GRAPH...

A graph is a METIS file without weights, a grid such as 100x100x100, `delaunay:N` for a triangulation of N random points
in random order, or `rmat:SCALE` for a power-law graph. After any of these, `+edges` draws the edges' weights from 1 to
1000, and `+vertices` gives each vertex three weights that vary over the graph. Both times run from the graph in memory
to its parts. With `cpus`, Starla uses no GPU.
"""

import os
import re
import statistics
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse
import scipy.sparse.csgraph
import scipy.spatial
import starla
from grid_eigsh import laplacian
from side_by_side import details, report, timed


def pattern_of(name: str) -> Any:
    if name.endswith(".graph"):
        heading, *lines = (line.split() for line in Path(name).read_text().splitlines() if not line.startswith("%"))
        neighbours = np.array([int(word) - 1 for line in lines for word in line])
        starts = np.cumsum([0, *map(len, lines[: int(heading[0])])])
        return scipy.sparse.csr_matrix((np.ones(len(neighbours)), neighbours, starts))
    if name.startswith("delaunay:"):
        points = np.random.default_rng(0).random((int(name.partition(":")[2]), 2))
        starts, neighbours = scipy.spatial.Delaunay(points).vertex_neighbor_vertices
        return scipy.sparse.csr_matrix((np.ones(len(neighbours)), neighbours, starts))
    if name.startswith("rmat:"):
        scale = int(name.partition(":")[2])
        quadrants = np.random.default_rng(0).choice(4, (8 << scale, scale), p=[0.57, 0.19, 0.19, 0.05])
        ends = [bits @ 2 ** np.arange(scale) for bits in np.divmod(quadrants, 2)]
        a = scipy.sparse.csr_matrix((np.ones(8 << scale), ends), (1 << scale, 1 << scale))
        return a + a.T
    return laplacian([int(n) for n in name.split("x")])


def graph_of(name: str) -> tuple[Any, Any]:
    """The matrix of the edges' weights, and the vertices' weights or None."""
    base, *extras = name.split("+")
    random = np.random.default_rng(1)
    upper = scipy.sparse.triu(pattern_of(base), 1, "csr")
    upper.data = np.floor(1000 ** random.random(upper.nnz)) if "edges" in extras else np.ones(upper.nnz)
    a = (upper + upper.T).tocsr()
    if "vertices" not in extras:
        return a, None
    # The weights are the same within each of 16 regions, as in a simulation with several phases.
    centres = random.choice(a.shape[0], 16, replace=False)
    nearest = scipy.sparse.csgraph.dijkstra(a, indices=centres, unweighted=True).argmin(0)
    return a, random.integers(0, 20, (16, 3))[nearest]


def write_graph(a: Any, weights: Any, path: Path) -> None:
    words = [f"{column + 1} {weight:.0f}" for column, weight in zip(a.indices.tolist(), a.data.tolist())]
    starts = a.indptr.tolist()
    rows = [[1]] * a.shape[0] if weights is None else weights.tolist()
    lines = (" ".join([*map(str, row), *words[begin:end]]) for row, begin, end in zip(rows, starts, starts[1:]))
    path.write_text(f"{a.shape[0]} {a.nnz // 2} 011 {len(rows[0])}\n" + "\n".join(lines) + "\n")


def gpmetis(path: Path, parts: str) -> tuple[int, float]:
    command = [os.environ.get("GPMETIS", "gpmetis"), str(path), parts]
    text = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    return int(re.findall(r"Edgecut: (\d+)", text)[0]), float(re.findall(r"Partitioning:\s*([\d.]+)", text)[0])


def main(part_counts: str, *words: str) -> None:
    if "cpus" in words:
        starla.configure(gpus=0)
    ratios = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "g.graph")
        for name in (word for word in words if word != "cpus"):
            graph, weights = graph_of(name)
            write_graph(graph, weights, path)
            for parts in part_counts.split(","):
                own = partial(starla.partition, graph, int(parts), weighted="+edges" in name, vertex_weights=weights)
                own_seconds, own_cut = timed(own, 3)[0], details()["cut"]
                cut, seconds = sorted(gpmetis(path, parts) for _ in range(3))[1]
                ratios.append(own_cut / cut)
                ours = {"Starla": (own_seconds, {"cut": own_cut})}
                report(f"{Path(name).name} into {parts}", ours, {"gpmetis": (seconds, {"cut": cut})})
    mean = statistics.geometric_mean(ratios)
    print(f"The geometric mean of the cuts' ratios is {mean:.3f}, and the largest is {max(ratios):.3f}.")


if __name__ == "__main__":
    main(*sys.argv[1:])
