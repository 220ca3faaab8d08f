"""Compares cuts and times with gpmetis's at 3% imbalance: metis_partition.py PARTS[,PARTS...] [cpus] GRAPH...

A graph is a METIS file without weights, or a grid such as 100x100x100. Both times run from the graph in memory to its
parts. With `cpus`, Starla uses no GPU.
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
import starla
from grid_eigsh import laplacian
from side_by_side import details, report, timed


def graph_of(name: str) -> Any:
    if name.endswith(".graph"):
        heading, *lines = (line.split() for line in Path(name).read_text().splitlines() if not line.startswith("%"))
        neighbours = np.array([int(word) - 1 for line in lines for word in line])
        starts = np.cumsum([0, *map(len, lines[: int(heading[0])])])
        return scipy.sparse.csr_matrix((np.ones(len(neighbours)), neighbours, starts))
    a = laplacian([int(n) for n in name.split("x")])
    a.setdiag(0)
    a.eliminate_zeros()
    return a


def write_graph(a: Any, path: Path) -> None:
    words = [str(column) for column in (a.indices + 1).tolist()]
    starts = a.indptr.tolist()
    lines = (" ".join(words[begin:end]) for begin, end in zip(starts, starts[1:]))
    path.write_text(f"{a.shape[0]} {a.nnz // 2}\n" + "\n".join(lines) + "\n")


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
            graph = graph_of(name)
            write_graph(graph, path)
            for parts in part_counts.split(","):
                own_seconds, own_cut = timed(partial(starla.partition, graph, int(parts)), 1)[0], details()["cut"]
                cut, seconds = gpmetis(path, parts)
                ratios.append(own_cut / cut)
                ours = {"Starla": (own_seconds, {"cut": own_cut})}
                report(f"{Path(name).name} into {parts}", ours, {"gpmetis": (seconds, {"cut": cut})})
    print(f"The geometric mean of the cuts' ratios is {statistics.geometric_mean(ratios):.3f}.")


if __name__ == "__main__":
    main(*sys.argv[1:])
