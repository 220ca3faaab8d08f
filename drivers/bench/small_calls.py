"""Times warm calls of the Python package on a small matrix, beside NumPy's: small_calls.py [ORDER]."""

import sys
from functools import partial
from typing import Any

import numpy as np
import starla
from side_by_side import report, timed

REPEAT = 1001


def main(order: str = "64") -> None:
    g = np.random.default_rng(0).normal(size=(int(order), int(order)))
    a = g @ g.T + np.eye(len(g))
    jobs: list[tuple[Any, Any, list[Any]]] = [
        (starla.cholesky, np.linalg.cholesky, [a]),
        (starla.gemm, np.matmul, [a, g]),
        (starla.inv, np.linalg.inv, [a]),
        (starla.logdet, np.linalg.slogdet, [a]),
        (starla.solve, np.linalg.solve, [a, g[0]]),
        (starla.svdvals, partial(np.linalg.svd, compute_uv=False), [g]),
    ]
    for ours, theirs, operands in jobs:
        own, peer = (timed(partial(work, *operands), REPEAT)[0] for work in (ours, theirs))
        report(ours.__name__, {"Starla": (own, {})}, {"NumPy": (peer, {})})


if __name__ == "__main__":
    main(*sys.argv[1:])
