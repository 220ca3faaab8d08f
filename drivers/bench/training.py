"""Times starla.torch and the matrix functions by the wall clock, on the GPU if there is one.

training.py likelihood ORDER [alone] | heat 160x150x140 | root ORDER
"""

import functools
import math
import sys
import time
from collections.abc import Callable
from typing import Any

import scipy.sparse
import starla
import starla.torch as st
import torch
from side_by_side import details, report, timed

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
REPEAT = 3


def clocked(work: Callable[[], Any], repeat: int = REPEAT) -> tuple[float, Any]:
    return timed(work, repeat, torch.cuda.synchronize if DEVICE == "cuda" else lambda: None)


def distance(found: Any, expected: Any) -> float:
    return float(torch.linalg.norm(found - expected) / torch.linalg.norm(expected))


def likelihood(order: str, alone: str = "") -> None:
    n = int(order)
    x = torch.randn(n, 3, dtype=torch.float64, device=DEVICE)
    y = x.sum(1).sin() + 0.3 * torch.randn_like(x[:, 0])
    lengths, scale, noise = (x.new_tensor(value, requires_grad=True) for value in ([0.8, 1, 1.3], 1.5, 0.1))

    forward = []

    def ours(n: int = n) -> Any:
        start = time.perf_counter()
        k = scale * st.rbf(x[:n], lengths) + noise * st.identity(n)
        loss = (y[:n] @ st.solve(k, y[:n], method="cholesky") + st.logdet(k, method="cholesky")) / 2
        forward.append(time.perf_counter() - start)
        return torch.autograd.grad(loss, [lengths, scale, noise])[0]

    def theirs() -> Any:
        import gpytorch

        kernel = gpytorch.kernels.RBFKernel().to(x)
        kernel.lengthscale = 1
        with gpytorch.settings.fast_computations(False, False, False), gpytorch.settings.max_cholesky_size(n):
            k = (kernel(x / lengths) * scale).add_diagonal(noise)
            loss = -gpytorch.distributions.MultivariateNormal(torch.zeros_like(y), k).log_prob(y)
        return torch.autograd.grad(loss, [lengths, scale, noise])[0]

    def measured(work: Callable[[], Any]) -> tuple[float, dict[str, float], Any]:
        if DEVICE == "cuda":
            torch.cuda.reset_peak_memory_stats()
        seconds, gradient = clocked(work, 1 if alone else REPEAT)
        own = details()["gpu_peak_bytes"] if work is ours else 0
        return (
            seconds,
            {"GPU GiB": (torch.cuda.max_memory_allocated() + own) / 2**30} if DEVICE == "cuda" else {},
            gradient,
        )

    ours(min(n, 2000))  # a long run gets no other warm-up
    seconds, figures, gradient = measured(ours)
    figures["forward, s"] = forward[-1]
    starla.close()
    peers = {}
    if not alone:
        their_seconds, their_figures, their_gradient = measured(theirs)
        peers["GPyTorch"] = their_seconds, their_figures
        figures["difference"] = distance(gradient, their_gradient)
    report(f"likelihood and gradient, n = {n}", {"Starla": (seconds, figures)}, peers)


def heat(grid: str) -> None:
    import cola

    sides = [int(side) for side in grid.split("x")]
    lines = [scipy.sparse.diags([-1.0, 2, -1], [-1, 0, 1], (side, side)) for side in sides]
    a = -10 * functools.reduce(scipy.sparse.kronsum, lines).tocsr()
    v = torch.randn(math.prod(sides), dtype=torch.float64, device=DEVICE)
    exact = v.reshape(sides[::-1])
    for line in lines:  # each pass turns the axes by one
        factor = torch.linalg.matrix_exp(-10 * torch.tensor(line.toarray(), device=DEVICE))
        exact = (exact @ factor).movedim(-1, 0)
    lazy = starla.expm(a)
    seconds, found = clocked(lambda: lazy @ v)
    error = distance(found, exact.ravel())

    parts = (torch.tensor(part, device=DEVICE) for part in (a.indptr, a.indices, a.data))
    entries = torch.sparse_csr_tensor(*parts, a.shape)
    operator = cola.SelfAdjoint(cola.ops.LinearOperator(v.dtype, a.shape, matmat=lambda x: entries @ x.contiguous()))
    operator.device = v.device
    for steps in range(30, 200, 5):  # the fewest that are as accurate

        def theirs(steps: int = steps) -> Any:
            return cola.exp(operator, cola.Lanczos(max_iters=steps, tol=1e-14)) @ v

        if (their_error := distance(theirs(), exact.ravel())) <= max(error, 1e-8):
            break
    peers = {"CoLA": (clocked(theirs)[0], {"error": their_error})}
    report(f"exp(−10A)·v on a {grid} grid", {"Starla": (seconds, {"error": error})}, peers)


def root(order: str) -> None:
    x = torch.randn(int(order), 2 * int(order), device=DEVICE)
    a = x @ x.T / x.shape[1]

    def theirs() -> Any:
        values, vectors = torch.linalg.eigh(a)
        return vectors * values**-0.25 @ vectors.T

    rows = []
    for work in (lambda: starla.powm(a, -0.25), theirs):
        seconds, found = clocked(work)
        unit = torch.linalg.matrix_power(found.double(), 4) @ a.double()
        rows.append((seconds, {"error": distance(unit, torch.eye(len(a), device=DEVICE))}))
    report(f"FP32 inverse fourth root, n = {order}", {"Starla": rows[0]}, {"PyTorch": rows[1]})


if __name__ == "__main__":
    torch.manual_seed(0)
    jobs: dict[str, Callable[..., None]] = {"likelihood": likelihood, "heat": heat, "root": root}
    jobs[sys.argv[1]](*sys.argv[2:])
