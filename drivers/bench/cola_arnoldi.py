"""Times 100 Arnoldi steps on a dense FP32 matrix beside CoLA's on one GPU: cola_arnoldi.py ORDER..."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import cola
import numpy as np
import torch
from cola.linalg.decompositions.arnoldi import arnoldi
from side_by_side import BIN, report, starla, timed

STEPS = 100
REPEAT = 5


def figures(q: torch.Tensor, launches: int, peak_bytes: int) -> dict[str, float]:
    gram = q.double().T @ q.double()
    loss = torch.linalg.norm(torch.eye(len(gram), device=q.device) - gram)
    return {"‖I − QᴴQ‖": float(loss), "launches": launches, "GPU MiB": peak_bytes / 2**20}


def starla_launches(*words: object) -> int:
    """Of a whole run, so with the kernels that validate the matrix and copy out the result."""
    environment = {**os.environ, "CUDA_INJECTION64_PATH": str(BIN / "liblaunch_counter.so")}
    command = [str(word) for word in [BIN / "starla", *words]]
    done = subprocess.run(command, env=environment, check=True, capture_output=True, text=True)
    return int(done.stderr.rpartition("kernel launches:")[2])


def time_starla(a: torch.Tensor) -> tuple[float, dict[str, float]]:
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "a.npy"), Path(folder, "q.npy")
        np.save(source, a.T.contiguous().cpu().numpy().T)
        words = ["arnoldi", source, "--steps", STEPS, "--resident"]
        result = starla(*words, "--out-q", target, "--repeat", REPEAT)
        q = torch.from_numpy(np.load(target))
        return result["seconds"], figures(q, starla_launches(*words), result["gpu_peak_bytes"])


def time_cola(a: torch.Tensor) -> tuple[float, dict[str, float]]:
    start = torch.randn(len(a), device=a.device)

    def work() -> Any:
        return arnoldi(cola.ops.Dense(a), start, max_iters=STEPS, tol=0.0)[0]

    torch.cuda.reset_peak_memory_stats()
    seconds, q = timed(work, REPEAT, torch.cuda.synchronize)
    peak_bytes = torch.cuda.max_memory_allocated()
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        work()
    launches = sum(event.count for event in profile.key_averages() if "LaunchKernel" in event.key)
    return seconds, figures(q.to_dense(), launches, peak_bytes)


def main(*orders: str) -> None:
    torch.manual_seed(0)
    for n in map(int, orders):
        a = torch.randn(n, n, device="cuda")
        report(f"n = {n}", {"Starla": time_starla(a)}, {"CoLA": time_cola(a)})


if __name__ == "__main__":
    main(*sys.argv[1:])
