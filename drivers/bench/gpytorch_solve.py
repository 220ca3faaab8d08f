"""Times a solve with rbf(X,1) + 0.1*I to 1e-4 beside GPyTorch's on one GPU: gpytorch_solve.py [POINTS].

The matrix is too large to form, so GPyTorch's kernel is evaluated a strip at a time. Its preconditioner gets the
rank of Starla's, in place of its default of 15.
"""

import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import gpytorch
import numpy as np
import torch
from linear_operator.operators import AddedDiagLinearOperator, ConstantDiagLinearOperator, LinearOperator
from side_by_side import report, starla

NOISE = 0.1
TOLERANCE = 1e-4


class StripKernel(LinearOperator):
    def __init__(self, points: torch.Tensor) -> None:
        super().__init__(points)
        self.points = points
        self.kernel = gpytorch.kernels.RBFKernel().to(points)
        self.kernel.lengthscale = 1.0

    def _size(self) -> torch.Size:
        return torch.Size([len(self.points)] * 2)

    def _transpose_nonbatch(self) -> "StripKernel":
        return self

    def _matmul(self, x: torch.Tensor) -> torch.Tensor:
        return torch.cat([self.kernel.forward(strip, self.points) @ x for strip in self.points.split(1024)])

    def _get_indices(self, rows: torch.Tensor, columns: torch.Tensor) -> torch.Tensor:
        return torch.exp(-(self.points[rows] - self.points[columns]).square().sum(-1) / 2)


def with_noise(points: torch.Tensor) -> Any:
    return AddedDiagLinearOperator(StripKernel(points), ConstantDiagLinearOperator(points.new([NOISE]), len(points)))


def gpytorch_solve(points: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    with (
        gpytorch.settings.cg_tolerance(TOLERANCE),
        gpytorch.settings.max_preconditioner_size(min(1536, int(4 * len(points) ** 0.5))),
    ):
        return with_noise(points).solve(b)


def main(count: str = "200000") -> None:
    torch.manual_seed(0)
    torch.set_grad_enabled(False)
    points = 10 * torch.rand(int(count), 3, dtype=torch.float64, device="cuda")
    b = torch.randn_like(points[:, :1])

    def figures(x: torch.Tensor, peak_bytes: int) -> dict[str, float]:
        residual = torch.linalg.norm(with_noise(points) @ x - b) / torch.linalg.norm(b)
        return {"error": float(residual), "GPU GB": peak_bytes / 1e9}

    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{name}.npy") for name in "pbx"]
        np.save(paths[0], points.cpu().numpy())
        np.save(paths[1], b.cpu().numpy())
        words = [f"rbf(X,1) + {NOISE}*I", paths[1], f"--let=X={paths[0]}", "--tol", TOLERANCE, "--out", paths[2]]
        result = starla("solve", *words)
        ours = figures(torch.from_numpy(np.load(paths[2])).to(b), result["gpu_peak_bytes"])

    gpytorch_solve(points[:3000], b[:3000])
    torch.cuda.reset_peak_memory_stats()
    start = time.perf_counter()
    x = gpytorch_solve(points, b)
    torch.cuda.synchronize()
    seconds = time.perf_counter() - start
    theirs = figures(x, torch.cuda.max_memory_allocated())
    report(f"{count} points", {"Starla": (result["seconds"], ours)}, {"GPyTorch": (seconds, theirs)})


if __name__ == "__main__":
    main(*sys.argv[1:])
