"""Times the OpenCL back end from the host and back, beside CLBlast's GEMM on resident data and beside the CPUs alone.

opencl.py CHOLESKY_ORDER SVD_ORDER, with pyopencl installed, and only the wanted device among OpenCL's.
"""

import ctypes
import sys
from functools import partial
from typing import Any

import numpy as np
import pyopencl
import pyopencl.array
import starla
from side_by_side import report, timed

REPEAT = 2
COLUMN_MAJOR, PLAIN, TRANSPOSED = 102, 111, 112


def clblast_rate(n: int) -> float:
    """In FP64, of the faster of A·B and A·Bᵀ."""
    queue = pyopencl.CommandQueue(pyopencl.create_some_context(interactive=False))
    arrays = [pyopencl.array.to_device(queue, np.random.default_rng(0).random((n, n))) for _ in range(3)]
    size = ctypes.c_size_t
    a, b, c = ((ctypes.c_void_p(array.data.int_ptr), size(0), size(n)) for array in arrays)
    dgemm, one = ctypes.CDLL("libclblast.so.1").CLBlastDgemm, ctypes.c_double(1)
    handle = ctypes.byref(ctypes.c_void_p(queue.int_ptr))

    def multiply(op: int) -> None:
        if status := dgemm(COLUMN_MAJOR, PLAIN, op, *[size(n)] * 3, one, *a, *b, one, *c, handle, None):
            sys.exit(f"CLBlastDgemm returned {status}")

    return 2 * n**3 / min(timed(partial(multiply, op), REPEAT, queue.finish)[0] for op in (PLAIN, TRANSPOSED))


def minij(n: int) -> Any:
    return np.minimum.outer(*[np.arange(1.0, n + 1)] * 2)


def cholesky(n: int) -> None:
    peer = n**3 / 3 / clblast_rate(min(n, 8192))
    starla.configure(backend="opencl")
    seconds, factor = timed(partial(starla.cholesky, minij(n)), REPEAT)
    figures = {"error": float(np.abs(factor[-1] - 1).max())}
    report(f"Cholesky, n = {n}", {"Starla": (seconds, figures)}, {"its flops at CLBlast's rate": (peer, {})})


def singular_values(n: int) -> None:
    exact = 1 / (4 * np.sin(np.pi * (2 * np.arange(n) + 1) / (4 * n + 2)) ** 2)

    def measured(a: Any) -> tuple[float, dict[str, float]]:
        seconds, values = timed(partial(starla.svdvals, a), REPEAT)
        return seconds, {"error": float(np.abs(values - exact).max() / exact[0])}

    for a in (minij(n), minij(n).astype(np.float32)):
        starla.configure(gpus=0)
        peers = {"CPUs alone": measured(a)}
        for budget, note in [(None, ""), (max(a.nbytes // 4, 16 << 20), ", streamed")]:
            starla.configure(backend="opencl", gpu_memory=budget)
            report(f"singular values, {a.dtype}, n = {n}{note}", {"Starla": measured(a)}, peers)


if __name__ == "__main__":
    cholesky(int(sys.argv[1]))
    singular_values(int(sys.argv[2]))
