"""Times FP32 SVDs beside PyTorch's on one GPU: torch_svd.py gram|lowrank|streamed [ORDER].

gram compares the Gram route with two drivers of torch.linalg.svd, and with the same route through torch.linalg.eigh.
lowrank compares the top 64 of min(i, j) with torch.svd_lowrank, in the fastest of its settings that is as accurate as
Starla. streamed finds them with GPU memory for a quarter of the matrix, beside a plain copy of the matrix to the GPU
for each pass.
"""

import functools
import itertools
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import starla
import torch
from side_by_side import command, details, gpu_traffic, report, timed

RANK = 64


def errors(a: torch.Tensor, *factors: torch.Tensor) -> dict[str, float]:
    u, values, vt = (factor.to(a.device).double() for factor in factors)
    identity = torch.eye(len(a), dtype=torch.float64, device=a.device)
    norm = torch.linalg.norm
    return {
        "‖A − UΣVᴴ‖/‖A‖": float(norm(a - u * values.ravel() @ vt) / norm(a)),
        "‖I − UᴴU‖/√n": float(norm(identity - u.T @ u) / len(a) ** 0.5),
        "‖I − VᴴV‖/√n": float(norm(identity - vt @ vt.T) / len(a) ** 0.5),
    }


def svd_by_eigh(a: torch.Tensor) -> tuple[torch.Tensor, ...]:
    squares, v = torch.linalg.eigh(a.T @ a)
    values = squares.flip(0).abs().sqrt()
    return a @ v.flip(1) / values, values, v.flip(1).T


def gram(order: str = "8192") -> None:
    a = torch.randn(int(order), int(order), device="cuda")

    def row(work: Callable[[], Any], repeat: int) -> tuple[float, dict[str, float]]:
        seconds, factors = timed(work, repeat, torch.cuda.synchronize)
        return seconds, errors(a, *factors)

    peers = {
        "PyTorch `eigh` of AᴴA": row(lambda: svd_by_eigh(a), 3),
        "PyTorch `svd`, gesvda": row(lambda: torch.linalg.svd(a, False, driver="gesvda"), 1),
        "PyTorch `svd`, its default": row(lambda: torch.linalg.svd(a, False), 1),
    }
    report(f"n = {order}", {"Starla": row(lambda: starla.svd(a, method="gram"), 3)}, peers)


def error(values: list[float], n: int) -> float:
    truth = 0.25 / np.sin((2 * np.arange(RANK) + 1) * np.pi / (4 * n + 2)) ** 2
    return float(np.abs(values[:RANK] / truth - 1).max())


def lowrank(order: str = "65536") -> None:
    n = int(order)
    indices = torch.arange(1, n + 1, dtype=torch.float32, device="cuda")
    a = torch.minimum(indices[:, None], indices)
    own_seconds, (_, values, _) = timed(lambda: starla.svd(a, rank=RANK), 3, torch.cuda.synchronize)
    ours, passes = error(values.tolist(), n), details()["passes"]
    runs = []
    for q, niter in itertools.product((80, 96, 128, 160, 192, 256), (0, 1, 2, 3)):
        work = functools.partial(torch.svd_lowrank, a, q, niter)
        seconds, (_, values, _) = timed(work, 1, torch.cuda.synchronize)
        theirs = error(values.tolist(), n)
        runs.append((max(theirs, ours), seconds, theirs, q, niter))
    _, seconds, theirs, q, niter = min(runs)
    report(
        f"n = {n}",
        {"Starla": (own_seconds, {"error": ours, "passes": passes})},
        {f"torch.svd_lowrank, q = {q}": (seconds, {"error": theirs, "passes": 2 * niter + 2})},
    )


def streamed(order: str = "65536") -> None:
    n = int(order)
    matrix_bytes = 4 * n * n
    words = ["--precision", "f32", "--rank", RANK, "--vectors", "--gpu-memory", matrix_bytes // 4, "--repeat", 1]
    result = command("svd", f"gen:minij:{n}", *words)
    figures = {"error": error(result["singular_values"], n), "passes": result["passes"], **gpu_traffic(result)}
    pinned = torch.empty(2**28, dtype=torch.uint8, pin_memory=True)
    on_gpu = pinned.cuda()
    seconds, _ = timed(lambda: on_gpu.copy_(pinned, non_blocking=True), 9, torch.cuda.synchronize)
    on_the_bus = result["passes"] * matrix_bytes / len(pinned) * seconds
    report(f"n = {n}", {"Starla": (result["seconds"], figures)}, {"its passes as plain copies": (on_the_bus, {})})


if __name__ == "__main__":
    torch.manual_seed(0)
    {"gram": gram, "lowrank": lowrank, "streamed": streamed}[sys.argv[1]](*sys.argv[2:])
