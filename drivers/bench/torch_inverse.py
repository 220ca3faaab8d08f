"""Times Starla's FP32 inverse beside PyTorch's on one GPU: torch_inverse.py STARLA [ORDER]."""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import torch

REPEAT = 21


def residual(a: torch.Tensor, inverse: torch.Tensor) -> float:
    identity = torch.eye(len(a), dtype=torch.float64, device=a.device)
    return float(torch.linalg.norm(identity - inverse.double() @ a.double()) / len(a) ** 0.5)


def time_torch(a: torch.Tensor) -> tuple[float, torch.Tensor]:
    seconds = []
    for _ in range(REPEAT + 1):
        torch.cuda.synchronize()
        start = time.perf_counter()
        inverse = torch.cholesky_inverse(torch.linalg.cholesky(a))
        torch.cuda.synchronize()
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds[1:]), inverse


def time_starla(program: str, a: torch.Tensor) -> tuple[float, torch.Tensor]:
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "a.npy"), Path(folder, "x.npy")
        np.save(source, a.cpu().numpy())
        command = [program, "inverse", str(source), "--out", str(target), "--resident", f"--repeat={REPEAT}", "--json"]
        report = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
        return report["seconds"], torch.from_numpy(np.load(target)).to(a.device)


def main(program: str, order: str = "2048") -> None:
    torch.manual_seed(0)
    n = int(order)
    g = torch.randn(n, n, device="cuda")
    a = g @ g.T / n + torch.eye(n, device="cuda")
    a = (a + a.T) / 2
    results = {"Starla, resident": time_starla(program, a), "PyTorch": time_torch(a)}
    print(f"{'':<18}{'ms':>8}{'peer / this':>14}  |I - XA| / sqrt(n)")
    for name, (seconds, inverse) in results.items():
        print(f"{name:<18}{seconds * 1e3:>8.3f}{results['PyTorch'][0] / seconds:>14.2f}  {residual(a, inverse):.2e}")


if __name__ == "__main__":
    main(*sys.argv[1:])
