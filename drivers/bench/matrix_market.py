"""Times the trace of a Matrix Market file beside SciPy's, which reads on one thread: matrix_market.py [ENTRIES]."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import scipy.io
import scipy.sparse
import starla
from side_by_side import report, timed

ORDER = 1_000_000
REPEAT = 2


def main(entries: str = "14500000") -> None:
    random = np.random.default_rng(0)
    places = random.integers(ORDER, size=(2, int(entries)))
    a = scipy.sparse.coo_matrix((random.normal(size=int(entries)), tuple(places)), (ORDER, ORDER))
    scipy.io._fast_matrix_market.PARALLELISM = 1
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "a.mtx")
        scipy.io.mmwrite(path, a)
        starla.configure(gpus=0)
        ours = timed(lambda: starla.trace(path), REPEAT)[0]
        theirs = timed(lambda: scipy.io.mmread(path).tocsr().trace(), REPEAT)[0]
        report(f"the trace of {path.stat().st_size / 1e6:.0f} MB", {"Starla": (ours, {})}, {"mmread": (theirs, {})})


if __name__ == "__main__":
    main(*sys.argv[1:])
