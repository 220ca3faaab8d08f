"""Times 100 Arnoldi steps on a dense FP32 tensor beside CoLA's on one GPU: cola_arnoldi.py ORDER..."""

import sys
from collections.abc import Callable
from typing import Any

import cola
import starla
import torch
from cola.linalg.decompositions.arnoldi import arnoldi
from side_by_side import details, report, timed

STEPS = 100
REPEAT = 5


def measure(work: Callable[[], Any], to_tensor: Callable[[Any], torch.Tensor]) -> tuple[float, dict[str, float]]:
    """The memory is PyTorch's, with the matrix."""
    torch.cuda.reset_peak_memory_stats()
    seconds, basis = timed(work, REPEAT, torch.cuda.synchronize)
    peak_bytes = torch.cuda.max_memory_allocated()
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        work()
    launches = sum(event.device_type == torch.autograd.DeviceType.CUDA for event in profile.events())
    q = to_tensor(basis).double()
    loss = torch.linalg.norm(torch.eye(q.shape[1], device=q.device) - q.T @ q)
    return seconds, {"‖I − QᴴQ‖": float(loss), "kernels and copies": launches, "GPU MiB": peak_bytes / 2**20}


def compare(n: int) -> None:
    a, start = torch.randn(n, n, device="cuda"), torch.randn(n, device="cuda")
    seconds, figures = measure(lambda: starla.arnoldi(a, STEPS, v0=start)[0], lambda q: q)
    figures["GPU MiB"] += details()["gpu_peak_bytes"] / 2**20
    theirs = measure(lambda: arnoldi(cola.ops.Dense(a), start, max_iters=STEPS, tol=0.0)[0], lambda q: q.to_dense())
    report(f"n = {n}", {"Starla": (seconds, figures)}, {"CoLA": theirs})


if __name__ == "__main__":
    torch.manual_seed(0)
    for order in sys.argv[1:]:
        compare(int(order))
