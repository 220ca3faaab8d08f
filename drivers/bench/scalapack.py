"""Times pdpotrf and Starla in its place, from local arrays to local arrays: scalapack.py ORDER.

Each side has the faster of 4 ranks and a rank for each core.
"""

import os
import re
import subprocess
import sys

from side_by_side import BIN, report


def both_times(order: str, ranks: int, cores: int) -> tuple[float, float]:
    grid_rows = max(rows for rows in range(1, int(ranks**0.5) + 1) if ranks % rows == 0)
    launcher = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "-n", str(ranks)]
    text = subprocess.check_output(
        [*launcher, str(BIN / "starla-scalapack"), order, "256", str(grid_rows), "potrf"],
        env={**os.environ, "OPENBLAS_NUM_THREADS": str(max(cores // ranks, 1)), "STARPU_NCUDA": "0"},
        text=True,
    )
    theirs, ours = map(float, re.findall(r"(\S+) s,", text))
    return ours, theirs


def main(order: str) -> None:
    cores = len(os.sched_getaffinity(0))
    ours, theirs = map(min, zip(*(both_times(order, ranks, cores) for ranks in {4, cores}), strict=True))
    report(f"in the place of `pdpotrf`, n = {order}", {"Starla": (ours, {})}, {"ScaLAPACK": (theirs, {})})


if __name__ == "__main__":
    main(*sys.argv[1:])
