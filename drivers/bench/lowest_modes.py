"""Times the 6 lowest modes on CPUs beside SciPy's eigsh(sigma=0): lowest_modes.py (FILE.mtx | SIDE_OF_A_PLATE)..."""

import sys
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse
import scipy.sparse.linalg
import starla
from side_by_side import report, timed


def plate(side: int) -> Any:
    """Simply supported, by finite differences."""
    line = scipy.sparse.diags([-1.0, 2, -1], [-1, 0, 1], (side, side))
    return scipy.sparse.kronsum(line, line) @ scipy.sparse.kronsum(line, line)


def main(*inputs: str) -> None:
    starla.configure(gpus=0)
    for given in inputs:
        a = (plate(int(given)) if given.isdigit() else scipy.io.mmread(given)).tocsc()
        rows = []
        for work in (partial(starla.eigs, a, 6, which="SM"), partial(scipy.sparse.linalg.eigsh, a, 6, sigma=0)):
            seconds, (values, x) = timed(work, 5)
            rows.append((seconds, {"residual": float((np.linalg.norm(a @ x - x * values, axis=0) / values).max())}))
        title = f"a plate of order {a.shape[0]}" if given.isdigit() else Path(given).name.split(".")[0]
        report(title, {"Starla": rows[0]}, {"scipy eigsh": rows[1]})


if __name__ == "__main__":
    main(*sys.argv[1:])
