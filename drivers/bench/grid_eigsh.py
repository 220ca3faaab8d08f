"""Times the 10 largest eigenvalues of a grid beside eigsh: grid_eigsh.py cupy|scipy XxYxZ.

Both sides get the same sparse matrix: CuPy's on a GPU, or SciPy's, whose eigsh is ARPACK, on the CPUs.
"""

import functools
import sys
import time
from typing import Any

import numpy as np
import scipy.sparse
import scipy.sparse.linalg
import starla
from side_by_side import report, timed

COUNT = 10
TOLERANCE = 1e-8
MOST_CUPY_STEPS = 12000  # its residual shows whether that was enough


def laplacian(extents: list[int]) -> Any:
    paths = [scipy.sparse.diags([-1.0, 2.0, -1.0], [-1, 0, 1], (n, n)) for n in extents]
    return scipy.sparse.csr_matrix(functools.reduce(scipy.sparse.kronsum, paths))


def true_values(extents: list[int]) -> Any:
    axes = [2 + 2 * np.cos(np.pi * np.arange(1, min(n, COUNT) + 1) / (n + 1)) for n in extents]
    return np.sort(functools.reduce(np.add.outer, axes), axis=None)[-COUNT:]


def on_cpus(a: Any) -> list[tuple[float, Any]]:
    """The seconds and the eigenpairs: Starla's, and the peer's."""
    starla.configure(gpus=0)
    return [
        timed(lambda: starla.eigs(a, COUNT, tol=TOLERANCE), 1),
        timed(lambda: scipy.sparse.linalg.eigsh(a, COUNT, which="LA", tol=TOLERANCE), 1),
    ]


def on_gpu(a: Any, largest: float) -> list[tuple[float, Any]]:
    import cupy
    import cupyx.scipy.sparse.linalg

    def solve(steps: int) -> Any:
        bound = TOLERANCE * largest  # CuPy's tolerance is absolute
        return cupyx.scipy.sparse.linalg.eigsh(matrix, COUNT, which="LA", tol=bound, maxiter=steps)

    matrix, wait = cupyx.scipy.sparse.csr_matrix(a), cupy.cuda.Device().synchronize
    ours = timed(lambda: starla.eigs(matrix, COUNT, tol=TOLERANCE), 1, wait)
    solve(100)
    wait()
    start = time.perf_counter()
    pairs = solve(MOST_CUPY_STEPS)
    wait()
    return [ours, (time.perf_counter() - start, [part.get() for part in pairs])]


def main(peer: str, grid: str) -> None:
    extents = [int(n) for n in grid.split("x")]
    a, truth = laplacian(extents), true_values(extents)

    def row(seconds: float, pairs: Any) -> tuple[float, dict[str, float]]:
        values, vectors = pairs
        residuals = np.linalg.norm(a @ vectors - vectors * values, axis=0)
        return seconds, {"error": np.abs(np.sort(values) - truth).max(), "residual": residuals.max()}

    ours, theirs = on_cpus(a) if peer == "scipy" else on_gpu(a, truth[-1])
    report(grid, {"Starla": row(*ours)}, {f"{peer} eigsh": row(*theirs)})


if __name__ == "__main__":
    main(*sys.argv[1:])
