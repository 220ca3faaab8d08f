"""Counts the products for a trace to 1e-3, with eigenvalues 1/i^2 in a random basis: opaque_trace.py [ORDER]."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
from side_by_side import command, report


def main(order: str = "20000") -> None:
    torch.manual_seed(0)
    n = int(order)
    values = 1 / np.arange(1, n + 1) ** 2
    with tempfile.TemporaryDirectory() as folder:
        q, v = Path(folder, "q.npy"), Path(folder, "v.npy")
        np.save(q, torch.linalg.qr(torch.randn(n, n, dtype=torch.float64, device="cuda"))[0].cpu().numpy())
        np.save(v, values)
        for seed in range(3):
            names = [f"--let=Q={q}", f"--let=v={v}"]
            result = command("trace", "Q*diag(v)*adjoint(Q)", *names, "--tol", 1e-3, "--seed", seed, "--resident")
            error = abs(result["trace"] / values.sum() - 1)
            figures = {"error": error, "products": result["products"]}
            report(f"{result['method']}, seed {seed}", {"Starla": (result["seconds"], figures)}, {})


if __name__ == "__main__":
    main(*sys.argv[1:])
