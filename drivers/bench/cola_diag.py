"""Times the FP32 diagonal of a dense matrix by probing, beside CoLA's on one GPU: cola_diag.py [ORDER].

CoLA goes to 1% with its better probes. Starla then gets CoLA's true error for its tolerance.
"""

import sys
import tempfile
from pathlib import Path

import cola
import numpy as np
import torch
from cola.linalg.trace.diagonal_estimation import hutchinson_diag_estimate
from side_by_side import report, starla, timed

REPEAT = 5


def main(order: str = "20000") -> None:
    torch.manual_seed(0)
    n = int(order)
    a = torch.randn(n, n, device="cuda")
    a = a @ a.T / n
    truth = a.diagonal().cpu()

    def error(diagonal: torch.Tensor) -> float:
        return float(torch.linalg.norm(diagonal.cpu().ravel() - truth) / torch.linalg.norm(truth))

    seconds, (diagonal, info) = timed(
        lambda: hutchinson_diag_estimate(cola.ops.Dense(a), tol=1e-2, rand="rademacher"), REPEAT, torch.cuda.synchronize
    )
    rows = {}
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "a.npy"), Path(folder, "d.npy")
        np.save(source, a.cpu().numpy().T)
        for math in ("fast", "strict"):
            words = ["--method", "hutchinson", "--tol", error(diagonal), "--math", math, "--out", target]
            result = starla("diag", source, *words, "--resident", "--repeat", REPEAT)
            figures = {"error": error(torch.from_numpy(np.load(target))), "products": result["products"]}
            rows[f"Starla, {math}"] = result["seconds"], figures
    theirs = {"error": error(diagonal), "products": 100 * (info["iterations"] - 1)}
    report(f"n = {n}", rows, {"CoLA": (seconds, theirs)})


if __name__ == "__main__":
    main(*sys.argv[1:])
