"""Times Starla's FP32 inverse beside PyTorch's on one GPU: torch_inverse.py [ORDER]."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
from side_by_side import report, starla, timed

REPEAT = 21


def figures(a: torch.Tensor, inverse: torch.Tensor) -> dict[str, float]:
    """‖I − XA‖/√n."""
    identity = torch.eye(len(a), dtype=torch.float64, device=a.device)
    return {"error": float(torch.linalg.norm(identity - inverse.double() @ a.double()) / len(a) ** 0.5)}


def main(order: str = "2048") -> None:
    torch.manual_seed(0)
    n = int(order)
    g = torch.randn(n, n, device="cuda")
    a = g @ g.T / n + torch.eye(n, device="cuda")
    a = (a + a.T) / 2
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "a.npy"), Path(folder, "x.npy")
        np.save(source, a.cpu().numpy())
        result = starla("inverse", source, "--out", target, "--resident", "--repeat", REPEAT)
        ours = torch.from_numpy(np.load(target)).to(a.device)
    seconds, theirs = timed(lambda: torch.cholesky_inverse(torch.linalg.cholesky(a)), REPEAT, torch.cuda.synchronize)
    report(f"n = {n}", {"Starla": (result["seconds"], figures(a, ours))}, {"PyTorch": (seconds, figures(a, theirs))})


if __name__ == "__main__":
    main(*sys.argv[1:])
