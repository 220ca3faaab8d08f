"""The polar decomposition. Its derivatives exist wherever A has full rank, however its singular values repeat."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal

import torch
from torch import Tensor

from ._algebra import hermitian_part, passing_nan, product
from ._arguments import How, Options, how_of, matrices
from ._batches import by_columns, new_like, new_matrices, run_batch
from ._eigh import eigenpairs
from ._ops import Call, LinAlgError, backward_of, custom_op, tangent_of
from ._systems import solve

if TYPE_CHECKING:
    from typing_extensions import Unpack


@custom_op(lambda _p, c, *_: new_like(c))
def _lyapunov(p: Tensor, c: Tensor, math: str | None, check: bool) -> Tensor:
    """X with P·X + X·P = C, for a positive definite P."""
    values, vectors = eigenpairs(p, (math, check))
    if (values[..., :1] <= 4 * torch.finfo(values.dtype).eps * values[..., -1:]).any():
        raise LinAlgError("the derivative does not exist: the matrix does not have full rank")
    sums = values.unsqueeze(-1) + values.unsqueeze(-2)
    return by_columns(product(vectors, product(vectors.mH, c, vectors) / sums, vectors.mH))


@backward_of(_lyapunov)
def _(call: Call, g: Tensor) -> tuple[Tensor, Tensor]:
    (p, _c, *how), (x,) = call.inputs, call.outputs
    gc = _lyapunov(p, g, *how)
    return -product(gc, x.mH) - product(x.mH, gc), gc


@tangent_of(_lyapunov)
def _(call: Call, dp: Tensor, dc: Tensor) -> Any:
    (p, _c, *how), (x,) = call.inputs, call.outputs
    return _lyapunov(p, dc - product(dp, x) - product(x, dp), *how)


def _new_polar(a: Tensor, *_: Any) -> tuple[Tensor, Tensor]:
    return new_like(a), new_matrices(a, a.shape[-1], a.shape[-1])


@custom_op(_new_polar)
def _polar(a: Tensor, math: str | None, check: bool) -> tuple[Tensor, Tensor]:
    u, p = _new_polar(a)
    run_batch("polar", (math, check), a, u, p)
    return u, p if a.numel() else p.zero_()


def _turn(a: Tensor, u: Tensor, change: Tensor, how: How) -> Tensor:
    """The derivative of U along a change of A. That map is its own adjoint, so it serves both modes."""
    if a.shape[-2] < a.shape[-1]:
        return _turn(a.mH, u.mH, change.mH, how).mH
    p, inner = hermitian_part(product(u.mH, a)), product(u.mH, change)
    within = product(u, _lyapunov(p, inner - inner.mH, *how))
    if a.shape[-2] == a.shape[-1]:
        return within
    return within + passing_nan(lambda finite: solve(p, finite, True, how), (change - product(u, inner)).mH).mH


@backward_of(_polar)
def _(call: Call, gu: Tensor | None, gp: Tensor | None) -> Tensor:
    (a, math, check), (u, _p) = call.inputs, call.outputs
    if gp is None:
        return _turn(a, u, torch.zeros_like(u) if gu is None else gu, (math, check))
    gp = hermitian_part(gp)
    return product(u, gp) + _turn(a, u, product(a, gp) if gu is None else gu + product(a, gp), (math, check))


@tangent_of(_polar)
def _(call: Call, da: Tensor) -> tuple[Tensor, Tensor]:
    (a, math, check), (u, _p) = call.inputs, call.outputs
    du = _turn(a, u, da, (math, check))
    return du, hermitian_part(product(du.mH, a) + product(u.mH, da))


def polar(a: Tensor, side: Literal["right", "left"] = "right", **options: Unpack[Options]) -> tuple[Tensor, Tensor]:
    """As `scipy.linalg.polar`: A = U·P, or A = P·U on the left."""
    if side not in ("right", "left"):
        raise ValueError(f"side={side!r} is none of right, left")
    a = matrices(a)
    u, p = _polar(a if side == "right" else a.mT, *how_of(options))
    return (u, p) if side == "right" else (u.mT, p.mT)
