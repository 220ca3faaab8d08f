"""Times numpy.linalg in FP64 under `starla exec`, with every call taken, beside NumPy's own LAPACK.

unchanged_numpy.py ROUTINE,... ORDER...
"""

import os
import subprocess
import sys
from functools import partial

import numpy as np
from side_by_side import BIN, report, timed

REPEAT = 2


def clock(routine: str, n: int) -> float:
    a = np.random.default_rng(0).normal(size=(n, n))
    if routine in ("eigh", "eigvalsh", "cholesky"):
        a = a + a.T + n * np.eye(n)
    operands = (a, a[0]) if routine == "solve" else (a,)
    return timed(partial(getattr(np.linalg, routine), *operands), REPEAT)[0]


def compare(routine: str, order: str) -> None:
    line = [sys.executable, __file__, "clock", routine, order]
    env = {**os.environ, "STARLA_LAPACK_MIN_ORDER": "1"}
    ours, theirs = (
        float(subprocess.check_output(words, env=env)) for words in ([str(BIN / "starla"), "exec", *line], line)
    )
    report(f"`{routine}`, n = {order}", {"Starla": (ours, {})}, {"NumPy": (theirs, {})})


if __name__ == "__main__":
    if sys.argv[1] == "clock":
        print(clock(sys.argv[2], int(sys.argv[3])))
    else:
        for name in sys.argv[1].split(","):
            for size in sys.argv[2:]:
                compare(name, size)
