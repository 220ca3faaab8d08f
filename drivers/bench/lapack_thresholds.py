"""Times LAPACK's real routines in place through SciPy, under `starla exec` and without. No copy hides their difference.

lapack_thresholds.py cold|warm ROUTINE:ORDER..., such as dpotrf:8192, or ssyevd:1024:values for no vectors.
A cold call is the first of its process. The warm ones follow a call that has started Starla.
"""

import subprocess
import sys
import time
from typing import Any

import numpy as np
from scipy.linalg import lapack
from side_by_side import BIN, report


def clock(routine: str, order: str, wanted: str = "vectors") -> float:
    n, stem, vectors = int(order), routine[1:], int(wanted == "vectors")
    a = np.random.default_rng(0).random((n, n), dtype=np.float32 if routine[0] == "s" else np.float64).T
    a -= 0.5
    np.fill_diagonal(a, n**0.5)  # either triangle is then that of a definite matrix
    operands: list[Any] = [a, a[:, :1].copy()] if stem in ("posv", "gesv") else [a]
    if stem == "sygvd":
        operands.append(np.eye(n, dtype=a.dtype, order="F"))
    options = {
        "potrf": {"overwrite_a": 1, "clean": 0},
        "potri": {"overwrite_c": 1},
        # SciPy's default workspace is too little for the blocked reduction.
        "syevd": {"overwrite_a": 1, "compute_v": vectors, "lwork": 3 * n * n},
        "sygvd": {"overwrite_a": 1, "overwrite_b": 1},
        "gesdd": {"overwrite_a": 1, "compute_uv": vectors, "lwork": 5 * n * n},
    }.get(stem, {"overwrite_a": 1})
    start = time.perf_counter()
    info = getattr(lapack, routine)(*operands, **options)[-1]
    seconds = time.perf_counter() - start
    if info != 0:
        sys.exit(f"{routine} gave info {info}")
    return seconds


def compare(state: str, jobs: list[str]) -> None:
    line = [sys.executable, __file__, "clock", *["dgesdd:2048:values"] * (state == "warm"), *jobs]
    ours, theirs = (
        subprocess.check_output([*before, *line], text=True).split()[-len(jobs) :]
        for before in ([str(BIN / "starla"), "exec"], [])
    )
    for job, own, peer in zip(jobs, ours, theirs, strict=True):
        routine, order, *wanted = job.split(":")
        title = ", ".join([f"`{routine}`", *wanted, f"n = {order}", state])
        report(title, {"Starla": (float(own), {})}, {"OpenBLAS": (float(peer), {})})


if __name__ == "__main__":
    mode, *named = sys.argv[1:]
    if mode == "clock":
        print(*(clock(*job.split(":")) for job in named))
    else:
        for together in [named] if mode == "warm" else [[job] for job in named]:
            compare(mode, together)
