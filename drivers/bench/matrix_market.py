"""Times reading a Matrix Market file beside SciPy on one thread: matrix_market.py [ENTRIES]."""

import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import scipy.io
import scipy.sparse
from side_by_side import BIN, report, starla, timed

ORDER = 1_000_000
REPEAT = 2


def read_only(path: Path) -> None:
    """A rank beyond the order is refused as soon as the file has been read."""
    words = [str(word) for word in [BIN / "starla", "svd", path, "--rank", ORDER + 1, "--gpus", 0]]
    done = subprocess.run(words, capture_output=True, text=True, check=False)
    if str(ORDER + 1) not in done.stderr:
        raise RuntimeError(done.stderr)


def main(entries: str = "14500000") -> None:
    random = np.random.default_rng(0)
    places = random.integers(ORDER, size=(2, int(entries)))
    a = scipy.sparse.coo_matrix((random.normal(size=int(entries)), tuple(places)), (ORDER, ORDER))
    scipy.io._fast_matrix_market.PARALLELISM = 1
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "a.mtx")
        scipy.io.mmwrite(path, a)
        jobs: dict[str, list[Callable[[], object]]] = {
            "reading": [lambda: read_only(path), lambda: scipy.io.mmread(path)],
            "the trace of": [lambda: starla("trace", path, "--gpus", 0), lambda: scipy.io.mmread(path).tocsr().trace()],
        }
        for job, sides in jobs.items():
            ours, theirs = (timed(work, REPEAT)[0] for work in sides)
            report(f"{job} {path.stat().st_size / 1e6:.0f} MB", {"Starla": (ours, {})}, {"mmread": (theirs, {})})


if __name__ == "__main__":
    main(*sys.argv[1:])
