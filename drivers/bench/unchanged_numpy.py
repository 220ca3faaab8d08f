"""Times the first call of numpy.linalg in a new process, in FP64, under `starla exec` and with NumPy's own LAPACK.

unchanged_numpy.py ROUTINE:ORDER...
"""

import os
import re
import subprocess
import sys
import time

import numpy as np
from side_by_side import BIN, report


def clock(routine: str, n: int) -> float:
    a = np.random.default_rng(0).random((n, n)) - 0.5
    if routine in ("eigh", "eigvalsh", "cholesky"):
        np.fill_diagonal(a, n**0.5)  # they read one triangle
    operands = (a, a[0]) if routine == "solve" else (a,)
    start = time.perf_counter()
    getattr(np.linalg, routine)(*operands)
    return time.perf_counter() - start


def compare(routine: str, order: str) -> None:
    line = [sys.executable, __file__, "clock", routine, order]
    env = {**os.environ, "STARLA_LAPACK_LOG": "1"}
    ours = subprocess.run([BIN / "starla", "exec", *line], env=env, capture_output=True, text=True, check=True)
    inside = sum(map(float, re.findall(r"([\d.]+) s$", ours.stderr, re.MULTILINE)))
    rows = {"Starla": (float(ours.stdout), {"in Starla, s": inside})}
    report(f"`{routine}`, n = {order}", rows, {"NumPy": (float(subprocess.check_output(line)), {})})


if __name__ == "__main__":
    if sys.argv[1] == "clock":
        print(clock(sys.argv[2], int(sys.argv[3])))
    else:
        for job in sys.argv[1:]:
            compare(*job.split(":"))
