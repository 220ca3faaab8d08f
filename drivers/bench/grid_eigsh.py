"""Times the 10 largest eigenvalues of a grid beside eigsh: grid_eigsh.py cupy|scipy XxYxZ.

CuPy and Starla run on a GPU; with SciPy, whose eigsh is ARPACK, both run on the CPUs.
"""

import functools
import sys
import time
from typing import Any

import numpy as np
import scipy.sparse
import scipy.sparse.linalg
from side_by_side import report, starla, timed

COUNT = 10
TOLERANCE = 1e-8
MOST_CUPY_STEPS = 12000  # its residual shows whether that was enough


def laplacian(extents: list[int]) -> Any:
    paths = [scipy.sparse.diags([-1.0, 2.0, -1.0], [-1, 0, 1], (n, n)) for n in extents]
    return scipy.sparse.csr_matrix(functools.reduce(scipy.sparse.kronsum, paths))


def true_values(extents: list[int]) -> Any:
    axes = [2 + 2 * np.cos(np.pi * np.arange(1, min(n, COUNT) + 1) / (n + 1)) for n in extents]
    return np.sort(functools.reduce(np.add.outer, axes), axis=None)[-COUNT:]


def time_peer(peer: str, a: Any, largest: float) -> tuple[float, Any, Any]:
    if peer == "scipy":
        seconds, (values, vectors) = timed(lambda: scipy.sparse.linalg.eigsh(a, COUNT, which="LA", tol=TOLERANCE), 1)
        return seconds, values, vectors
    import cupy
    import cupyx.scipy.sparse.linalg

    def solve(matrix: Any, steps: int) -> Any:
        bound = TOLERANCE * largest  # CuPy's tolerance is absolute
        return cupyx.scipy.sparse.linalg.eigsh(matrix, COUNT, which="LA", tol=bound, maxiter=steps)

    on_gpu = cupyx.scipy.sparse.csr_matrix(a)
    solve(on_gpu, 100)
    cupy.cuda.Device().synchronize()
    start = time.perf_counter()
    values, vectors = solve(on_gpu, MOST_CUPY_STEPS)
    cupy.cuda.Device().synchronize()
    seconds = time.perf_counter() - start
    return seconds, values.get(), vectors.get()


def main(peer: str, grid: str) -> None:
    extents = [int(n) for n in grid.split("x")]
    a, truth = laplacian(extents), true_values(extents)

    def figures(values: Any, residuals: Any) -> dict[str, float]:
        return {"error": np.abs(np.sort(values) - truth).max(), "residual": np.max(residuals)}

    place = ["--gpus", 0] if peer == "scipy" else ["--resident"]
    result = starla("eig", f"gen:grid:{grid}", "--count", COUNT, "--tol", TOLERANCE, "--repeat", 1, *place)
    ours = figures([re for re, _ in result["eigenvalues"]], result["residuals"])
    seconds, values, vectors = time_peer(peer, a, truth[-1])
    theirs = figures(values, np.linalg.norm(a @ vectors - vectors * values, axis=0))
    report(grid, {"Starla": (result["seconds"], ours)}, {f"{peer} eigsh": (seconds, theirs)})


if __name__ == "__main__":
    main(*sys.argv[1:])
