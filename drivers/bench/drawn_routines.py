"""The routines of drawn.py: their inputs, both sides' calls, and the equations that every result must satisfy."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import starla.torch as st
import torch
from cusolver_calls import gesvdp, syev_batched
from torch import Tensor, linalg

Call = Callable[[Tensor], Any]
Equations = list[tuple[Tensor, Tensor]]


@dataclass(frozen=True)
class Routine:
    input_from: Call
    """It takes normal entries."""
    call: Call
    peers: Callable[[Tensor], dict[str, Call]]
    equations: Callable[..., Equations]
    """Pairs that must be equal. It takes A, a few probes Z, and the results."""
    may_be_tall: bool = False


def unit(g: Tensor) -> Tensor:
    """Its norm is about 2."""
    return g * g.shape[-2] ** -0.5


def shifted(a: Tensor, by: float) -> Tensor:
    a.diagonal(dim1=-2, dim2=-1).add_(by)
    return a


def positive_definite(g: Tensor) -> Tensor:
    return shifted(unit(g + g.mH), 8)


def needs_pivots(g: Tensor) -> Tensor:
    """It is well-conditioned, with its large entries off the diagonal."""
    return shifted(unit(g), 4).roll(1, -2)


def side_of(a: Tensor) -> Tensor:
    return a.new_ones(*a.shape[:-1], 1)


def exponential_times(a: Tensor, z: Tensor) -> Tensor:
    """By Horner's rule on the Taylor series."""
    return functools.reduce(lambda tail, k: z + a @ tail / k, range(50, 0, -1), z)


def orthonormal(q: Tensor, z: Tensor) -> tuple[Tensor, Tensor]:
    return q.mH @ (q @ z), z


def eigh_peers(a: Tensor) -> dict[str, Call]:
    if not a.is_cuda or a.ndim == 2:
        return {"PyTorch": linalg.eigh}
    # Beyond order 32 PyTorch takes one member at a time.
    return {"XsyevBatched": syev_batched} | ({"PyTorch": linalg.eigh} if a.shape[-1] <= 32 else {})


def svd_peers(a: Tensor) -> dict[str, Call]:
    thin = functools.partial(linalg.svd, full_matrices=False)
    peers: dict[str, Call] = {"Xgesvdp": gesvdp} if a.is_cuda and a.shape[-1] > 128 else {"PyTorch": thin}
    if a.is_cuda and a.real.dtype == torch.float32:  # gesvda goes through AᴴA in FP64
        peers["gesvda"] = functools.partial(thin, driver="gesvda")
    return peers


def pytorch(call: Call) -> Callable[[Tensor], dict[str, Call]]:
    return lambda _: {"PyTorch": call}


ROUTINES = {
    "cholesky": Routine(
        positive_definite, st.cholesky, pytorch(linalg.cholesky), lambda a, z, c: [(c @ (c.mH @ z), a @ z)]
    ),
    "solve": Routine(
        needs_pivots,
        lambda a: st.solve(a, side_of(a)),
        pytorch(lambda a: linalg.solve(a, side_of(a))),
        lambda a, _, x: [(a @ x, side_of(a))],
    ),
    "inv": Routine(needs_pivots, st.inv, pytorch(linalg.inv), lambda a, z, x: [(a @ (x @ z), z)]),
    "qr": Routine(
        unit, st.qr, pytorch(linalg.qr), lambda a, z, q, r: [(q @ (r @ z), a @ z), orthonormal(q, z)], may_be_tall=True
    ),
    "eigh": Routine(
        lambda g: unit(g + g.mH),
        st.eigh,
        eigh_peers,
        lambda a, z, w, v: [(v @ (w.unsqueeze(-1) * (v.mH @ z)), a @ z), orthonormal(v, z)],
    ),
    "svd": Routine(
        unit,
        functools.partial(st.svd, full_matrices=False),
        svd_peers,
        lambda a, z, u, s, vh: [(u @ (s.unsqueeze(-1) * (vh @ z)), a @ z), orthonormal(u, z), orthonormal(vh, z)],
        may_be_tall=True,
    ),
    "expm": Routine(unit, st.expm, pytorch(linalg.matrix_exp), lambda a, z, x: [(x @ z, exponential_times(a, z))]),
}
