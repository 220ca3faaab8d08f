"""Times the FP32 diagonal of a dense matrix by probing, beside CoLA's on one GPU: cola_diag.py [ORDER].

CoLA goes to 1% with its better probes. Starla then gets CoLA's true error for its tolerance.
"""

import sys
from functools import partial

import cola
import starla
import torch
from cola.linalg.trace.diagonal_estimation import hutchinson_diag_estimate
from side_by_side import details, report, timed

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
    for math in ("auto", "strict"):
        work = partial(starla.diag, a, method="hutchinson", tol=error(diagonal), math=math)
        own_seconds, found = timed(work, REPEAT, torch.cuda.synchronize)
        rows[f"Starla, {math}"] = own_seconds, {"error": error(found), "products": details()["products"]}
    theirs = {"error": error(diagonal), "products": 100 * (info["iterations"] - 1)}
    report(f"n = {n}", rows, {"CoLA": (seconds, theirs)})


if __name__ == "__main__":
    main(*sys.argv[1:])
