"""Times a solve with rbf(X,1) + 0.1*I to 1e-4 beside GPyTorch's on one GPU: gpytorch_solve.py [POINTS].

The matrix is too large to form, so GPyTorch's kernel is evaluated a strip at a time. Its preconditioner gets the
rank of Starla's, in place of its default of 15.
"""

import sys
import time
from collections.abc import Callable
from typing import Any

import gpytorch
import starla
import torch
from linear_operator.operators import AddedDiagLinearOperator, ConstantDiagLinearOperator, LinearOperator
from side_by_side import details, report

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


def starla_solve(points: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    return starla.solve(starla.rbf(points, 1.0) + NOISE * starla.identity(len(points)), b, tol=TOLERANCE)


def main(count: str = "200000") -> None:
    torch.manual_seed(0)
    torch.set_grad_enabled(False)
    points = 10 * torch.rand(int(count), 3, dtype=torch.float64, device="cuda")
    b = torch.randn_like(points[:, :1])

    def measure(solve: Callable[[torch.Tensor, torch.Tensor], torch.Tensor]) -> tuple[float, dict[str, float]]:
        solve(points[:3000], b[:3000])
        torch.cuda.synchronize()
        torch.cuda.reset_peak_memory_stats()
        start = time.perf_counter()
        x = solve(points, b)
        torch.cuda.synchronize()
        seconds, peak_bytes = time.perf_counter() - start, torch.cuda.max_memory_allocated()
        residual = torch.linalg.norm(with_noise(points) @ x - b) / torch.linalg.norm(b)
        return seconds, {"error": float(residual), "GPU GB": peak_bytes / 1e9}

    seconds, figures = measure(starla_solve)
    figures["GPU GB"] += details()["gpu_peak_bytes"] / 1e9
    report(f"{count} points", {"Starla": (seconds, figures)}, {"GPyTorch": measure(gpytorch_solve)})


if __name__ == "__main__":
    main(*sys.argv[1:])
