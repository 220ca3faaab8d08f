"""Times graphs on OpenCL from the host and back, beside CLBlast's GEMM on resident data and beside the CPUs alone.

opencl.py cholesky|svd ORDER, with pyopencl installed, and only the wanted device among OpenCL's.
"""

import ctypes
import sys
from functools import partial

import numpy as np
import pyopencl
import pyopencl.array
from side_by_side import command, gpu_traffic, report, timed

REPEAT = 2
OPENCL = ["--backend", "opencl"]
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


def cholesky(n: int) -> None:
    peer = n**3 / 3 / clblast_rate(min(n, 8192))
    result = command("cholesky", f"gen:spd:{n}", *OPENCL, "--repeat", 1)
    ours = {"Starla": (result["seconds"], gpu_traffic(result))}
    report(f"Cholesky, n = {n}", ours, {"its flops at CLBlast's rate": (peer, {})})


def singular_values(n: int) -> None:
    exact = 1 / (4 * np.sin(np.pi * (2 * np.arange(n) + 1) / (4 * n + 2)) ** 2)

    def measured(*options: object) -> tuple[float, dict[str, float]]:
        result = command("svd", f"gen:minij:{n}", *options)
        error = float(np.abs(result["singular_values"] - exact).max() / exact[0])
        return result["seconds"], {"error": error, **(gpu_traffic(result) if result["bytes_to_gpu"] else {})}

    on_cpus = {"CPUs alone": measured("--gpus", 0)}
    for streams in (False, True):
        title = f"singular values, n = {n}" + ", in a quarter" * streams
        budgets = [["--gpu-memory", max(size * n * n // 4, 16 << 20)] * streams for size in (8, 4)]
        double = measured(*OPENCL, *budgets[0])
        report(title, {"Starla": double}, on_cpus)
        report(title + ", FP32", {"Starla": measured(*OPENCL, *budgets[1], "--precision", "f32")}, {"FP64": double})


if __name__ == "__main__":
    {"cholesky": cholesky, "svd": singular_values}[sys.argv[1]](int(sys.argv[2]))
