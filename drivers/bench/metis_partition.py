"""Compares cuts and times with gpmetis's at 3% imbalance: metis_partition.py PARTS[,PARTS...] GRAPH... [-- OPTION...].

A graph is a METIS file or a grid such as 100x100x100. The options go to starla. Both times leave out reading the file.
"""

import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from grid_eigsh import laplacian
from side_by_side import report, starla


def write_grid(extents: str, path: Path) -> None:
    a = laplacian([int(n) for n in extents.split("x")])
    a.setdiag(0)
    a.eliminate_zeros()
    words = [str(column) for column in (a.indices + 1).tolist()]
    starts = a.indptr.tolist()
    lines = (" ".join(words[begin:end]) for begin, end in zip(starts, starts[1:]))
    path.write_text(f"{a.shape[0]} {a.nnz // 2}\n" + "\n".join(lines) + "\n")


def gpmetis(path: Path, parts: str) -> tuple[int, float]:
    command = [os.environ.get("GPMETIS", "gpmetis"), str(path), parts]
    text = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    return int(re.findall(r"Edgecut: (\d+)", text)[0]), float(re.findall(r"Partitioning:\s*([\d.]+)", text)[0])


def main(part_counts: str, *words: str) -> None:
    end = words.index("--") if "--" in words else len(words)
    ratios = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "g.graph")
        for graph in words[:end]:
            if graph.endswith(".graph"):
                shutil.copyfile(graph, path)
            else:
                write_grid(graph, path)
            for parts in part_counts.split(","):
                ours = starla("partition", path, "--parts", parts, *words[end + 1 :])
                cut, seconds = gpmetis(path, parts)
                ratios.append(ours["cut"] / cut)
                report(
                    f"{Path(graph).name} into {parts}",
                    {"Starla": (ours["seconds"], {"cut": ours["cut"]})},
                    {"gpmetis": (seconds, {"cut": cut})},
                )
    print(f"The geometric mean of the cuts' ratios is {statistics.geometric_mean(ratios):.3f}.")


if __name__ == "__main__":
    main(*sys.argv[1:])
