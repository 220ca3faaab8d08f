"""Times reading a Matrix Market file beside SciPy on one thread: matrix_market.py [ENTRIES]."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import scipy.io
import scipy.sparse
from side_by_side import BIN, print_table, starla, timed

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
        size = {"MB": path.stat().st_size / 1e6}
        reading = {"Starla, reading": lambda: read_only(path), "mmread": lambda: scipy.io.mmread(path)}
        tracing = {
            "starla trace": lambda: starla("trace", path, "--gpus", 0),
            "mmread, tocsr, trace": lambda: scipy.io.mmread(path).tocsr().trace(),
        }
        for sides in [reading, tracing]:
            print_table({name: (timed(work, REPEAT)[0], size) for name, work in sides.items()})


if __name__ == "__main__":
    main(*sys.argv[1:])
