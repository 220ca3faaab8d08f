"""Times whole Python calls beside PyTorch's on one GPU: wall_clock.py KIND DTYPE ORDER... [FUNCTION...].

tensors  from CUDA tensors to CUDA tensors; the peer is the fastest of PyTorch's ways
general  LU, QR and the solves with a matrix that is not symmetric, likewise
tall     the SVD, QR and least squares of ORDER x 128
spectra  all eigenpairs of a Hermitian matrix
pencil   all eigenpairs of a generalised problem, with B and with its kept Cholesky factor
mixed    solves with one right side, beside those in strict arithmetic
others   the remaining functions, beside their own graphs alone
numpy    from NumPy arrays in both orders; PyTorch's time has its copies to the GPU and back
"""

import statistics
import sys
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
import starla
import torch
from side_by_side import report, timed

Call = Callable[[], Any]
Jobs = dict[str, tuple[Call, Mapping[str, Call]]]
"""By name: Starla's call, and PyTorch's."""

RIGHT_SIDES = 8
LARGEST_PYTORCH_SVD = 1024  # beyond it they take seconds, and cuSOLVER's Xgesvdp is the peer to beat


def clock(work: Call) -> tuple[float, int]:
    """The median of as many warm runs as take about a fifth of a second, and their number. A long one stands alone."""
    seconds = timed(work, 1, torch.cuda.synchronize)[0]
    repeat = int(np.clip(0.2 / seconds, 3, 101))
    return (seconds, 1) if seconds > 0.5 else (timed(work, repeat, torch.cuda.synchronize)[0], repeat)


def compare(title: str, ours: Call, peers: Mapping[str, Call]) -> None:
    graphs = []

    def call() -> None:
        ours()
        graphs.append(getattr(starla.last_report(), "seconds", 0.0))

    seconds, runs = clock(call)
    fastest = sorted((clock(work)[0], name) for name, work in peers.items())[:1]
    figures = {"its graph, ms": 1e3 * statistics.median(graphs[-runs:])}
    report(title, {"Starla": (seconds, figures)}, {name: (theirs, {}) for theirs, name in fastest})


def same_name(name: str, *operands: torch.Tensor) -> tuple[Call, Mapping[str, Call]]:
    return partial(getattr(starla, name), *operands), {f"`{name}`": partial(getattr(torch.linalg, name), *operands)}


def svd_jobs(g: torch.Tensor) -> Jobs:
    drivers = ["gesvdj", "gesvd"] if min(g.shape) <= LARGEST_PYTORCH_SVD else []
    full = {f"`svd`, {driver}": partial(torch.linalg.svd, g, False, driver=driver) for driver in drivers}
    values = {f"`svdvals`, {driver}": partial(torch.linalg.svdvals, g, driver=driver) for driver in drivers}
    return {"svd": (partial(starla.svd, g), full), "svdvals": (partial(starla.svdvals, g), values)}


def random_pair(n: int, dtype: torch.dtype) -> tuple[torch.Tensor, torch.Tensor]:
    """A general matrix and a positive definite one."""
    g = torch.randn(n, n, dtype=dtype, device="cuda")
    return g, (g + g.T).div_(4 * n**0.5).add_(torch.eye(n, dtype=dtype, device="cuda"))


def tensors(n: int, dtype: torch.dtype) -> Jobs:
    g, a = random_pair(n, dtype)
    b = g[:, :RIGHT_SIDES].clone()
    factor = partial(torch.linalg.cholesky, a)
    inverses: dict[str, Call] = {
        "`cholesky_inverse`": lambda: torch.cholesky_inverse(factor()),
        "`inv`": partial(torch.linalg.inv, a),
    }
    return {
        "cholesky": (partial(starla.cholesky, a), {"`cholesky`": factor}),
        "inv": (partial(starla.inv, a), inverses),
        "solve": (partial(starla.solve, a, b), {"`cholesky_solve`": lambda: torch.cholesky_solve(b, factor())}),
        "logdet": (partial(starla.logdet, a), {"`cholesky`": lambda: 2 * factor().diagonal().log().sum().item()}),
        "gemm": (partial(starla.gemm, a, g), {"`matmul`": partial(torch.matmul, a, g)}),
        **svd_jobs(g),
    }


def general(n: int, dtype: torch.dtype) -> Jobs:
    g = torch.randn(n, n, dtype=dtype, device="cuda")
    b = torch.randn(n, RIGHT_SIDES, dtype=dtype, device="cuda")
    operands = {"solve": (g, b), "inv": (g,), "lu_factor": (g,), "qr": (g,)}
    return {name: same_name(name, *given) for name, given in operands.items()}


def tall(rows: int, dtype: torch.dtype) -> Jobs:
    g, b = (torch.randn(rows, cols, dtype=dtype, device="cuda") for cols in (128, 1))
    return {**svd_jobs(g), "qr": same_name("qr", g), "lstsq": same_name("lstsq", g, b)}


def spectra(n: int, dtype: torch.dtype) -> Jobs:
    return {"eigh": same_name("eigh", random_pair(n, dtype)[1])}


def pencil(n: int, dtype: torch.dtype) -> Jobs:
    a, b = (random_pair(n, dtype)[1] for _ in range(2))
    kept = torch.linalg.cholesky(b), True
    return {
        "eigh, with B": (partial(starla.eigh, a, b), {}),
        "eigh, with a kept B": (partial(starla.eigh, a, kept), {}),
    }


def mixed(n: int, dtype: torch.dtype) -> Jobs:
    g, a = random_pair(n, dtype)
    b = g[:, :1].flip(0)
    q = starla.qr(g)[0]
    falling = (q * torch.logspace(0, -12, n, dtype=dtype, device="cuda")) @ q.flip(0)
    systems = {"solve, normal": g, "solve, definite": a, "solve, condition 1e12": falling}
    return {
        name: (partial(starla.solve, m, b), {"Starla, strict": partial(starla.solve, m, b, math="strict")})
        for name, m in systems.items()
    }


def others(n: int, dtype: torch.dtype) -> Jobs:
    g, a = random_pair(n, dtype)
    calls: dict[str, Call] = {
        "eigs": partial(starla.eigs, a, 2, tol=1e-3),
        "arnoldi": partial(starla.arnoldi, g, 50),
        "trace": partial(starla.trace, a),
        "diag": partial(starla.diag, a),
        "svd, rank=16": partial(starla.svd, g, rank=16, tol=0.1),
        "solve, cg": partial(starla.solve, a, g[:, 0], method="cg"),
        "Operator @": partial(starla.Operator(g).matvec, g[:, 0]),
    }
    return {name: (call, {}) for name, call in calls.items()}


def numpy(n: int, dtype: torch.dtype) -> Jobs:
    by_rows = random_pair(n, dtype)[1].cpu().numpy()
    jobs: Jobs = {}
    for order, a in [("C", by_rows), ("Fortran", by_rows.T)]:
        there_and_back = partial(lambda a: torch.linalg.cholesky(torch.from_numpy(a).cuda()).cpu().numpy(), a)
        jobs[f"cholesky, {order} order"] = partial(starla.cholesky, a), {"`cholesky`": there_and_back}
        jobs[f"svdvals, {order} order"] = partial(starla.svdvals, a), {}
    return jobs


def main(kind: str, dtype: str, *words: str) -> None:
    torch.manual_seed(0)
    make = {
        function.__name__: function for function in [tensors, general, tall, spectra, pencil, mixed, others, numpy]
    }[kind]
    wanted = [word for word in words if not word.isdigit()]
    for n in (int(word) for word in words if word.isdigit()):
        for name, (ours, peers) in make(n, getattr(torch, dtype)).items():
            function, comma, variant = name.partition(",")
            if function in wanted or not wanted:
                size = f"{n} × 128" if kind == "tall" else f"n = {n}"
                compare(f"`{function}`{comma}{variant}, {size}", ours, peers)


if __name__ == "__main__":
    main(*sys.argv[1:])
