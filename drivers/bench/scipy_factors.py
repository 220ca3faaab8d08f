"""Times LU and QR on the CPUs beside SciPy's, which are threaded OpenBLAS: scipy_factors.py ORDER."""

import sys
from functools import partial

import numpy as np
import scipy.linalg
import starla
from side_by_side import report, timed


def main(order: str) -> None:
    starla.configure(gpus=0)
    a = np.random.default_rng(0).normal(size=(int(order), int(order))).T
    pairs = {
        "LU": (partial(starla.lu_factor, a), "`lu_factor`", partial(scipy.linalg.lu_factor, a, check_finite=False)),
        "QR": (partial(starla.qr, a, "r"), "`qr`", partial(scipy.linalg.qr, a, mode="raw", check_finite=False)),
    }
    for title, (ours, name, theirs) in pairs.items():
        report(
            f"{title}, n = {order}", {"Starla": (timed(ours, 1)[0], {})}, {f"SciPy {name}": (timed(theirs, 1)[0], {})}
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
