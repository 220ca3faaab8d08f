"""Times all eigenvectors on ranks, beside pdsyevd and ELPA's two-stage solver: eigh_on_ranks.py ORDER RANKS.

Starla has so many ranks. Each peer has the fastest of those ranks and a rank for each core, on the squarest grid.
The build must have found ELPA, which Debian has as libelpa-dev.
"""

import os
import subprocess
import sys

from side_by_side import BIN, report

BLOCKS = {"starla": 256, "scalapack": 64, "elpa": 32}
CORES = len(os.sched_getaffinity(0))


def measure(side: str, order: str, ranks: int) -> tuple[float, dict[str, float]]:
    grid_rows = max(rows for rows in range(1, int(ranks**0.5) + 1) if ranks % rows == 0)
    launcher = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "-n", str(ranks)]
    text = subprocess.check_output(
        [*launcher, str(BIN / "starla-eigh-on-ranks"), side, order, str(BLOCKS[side]), str(grid_rows)],
        env={**os.environ, "OPENBLAS_NUM_THREADS": str(max(CORES // ranks, 1)), "STARPU_NCUDA": "0"},
        text=True,
    )
    seconds, residual = map(float, text.split())
    if not residual < 30:
        sys.exit(f"{side} on {ranks} ranks has a scaled residual of {residual}")
    return seconds, {"residual ratio": residual}


def main(order: str, ranks: str) -> None:
    peers = {
        name: min((measure(side, order, count) for count in {int(ranks), CORES}), key=lambda row: row[0])
        for name, side in [("ScaLAPACK pdsyevd", "scalapack"), ("ELPA, two-stage", "elpa")]
    }
    report(f"eigenvectors on {ranks} ranks, n = {order}", {"Starla": measure("starla", order, int(ranks))}, peers)


if __name__ == "__main__":
    main(*sys.argv[1:])
