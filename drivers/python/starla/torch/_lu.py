"""The LU factorisation, with PyTorch's pivots, which count from 1."""

from __future__ import annotations

import contextlib
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from ._algebra import diagonal_of, identity_like, per_matrix, product, split_at
from ._arguments import Options, floating, how_of, matrices
from ._batches import new_like, new_values, quietly, run_batch
from ._ops import Call, backward_of, custom_op, tangent_of
from ._refusals import unused
from ._triangular import solve_triangular, substitute

if TYPE_CHECKING:
    import contextlib
from typing_extensions import Unpack

_SINGULAR = "a pivot is zero"


class LUFactorResult(NamedTuple):
    LU: Tensor
    pivots: Tensor


def _new_lu(a: Tensor, *_: Any) -> tuple[Tensor, Tensor]:
    return new_like(a), a.new_empty(new_values(a).shape, dtype=torch.int32)


@custom_op(_new_lu)
def _lu_factor(a: Tensor, math: str | None, check: bool) -> tuple[Tensor, Tensor]:
    (rows, cols), order = a.shape[-2:], max(a.shape[-2:])
    square = a if rows == cols else torch.nn.functional.pad(a, (0, order - cols, 0, order - rows))
    factors, pivots = _new_lu(square)
    with contextlib.nullcontext() if rows == cols else quietly():
        run_batch("lu", (math, check), square, factors, pivots.unsqueeze(-1))
    return factors if rows == cols else new_like(a).copy_(factors[..., :rows, :cols]), pivots[
        ..., : min(rows, cols)
    ] + 1


@custom_op(lambda pivots, rows: pivots.new_empty((*pivots.shape[:-1], rows), dtype=torch.int64), is_constant=True)
def _row_sources(pivots: Tensor, rows: int) -> Tensor:
    """For each row of P·A, the row of A that it is."""
    swaps = pivots.reshape(pivots.shape[:-1].numel(), pivots.shape[-1]).cpu().numpy() - 1
    if ((swaps < 0) | (swaps >= rows)).any():
        raise ValueError(f"the pivots must be row numbers from 1 to {rows}")
    members, sources = np.arange(len(swaps)), np.tile(np.arange(rows), (len(swaps), 1))
    for row, others in enumerate(swaps.T):
        sources[:, row], sources[members, others] = sources[members, others], sources[:, row].copy()
    return torch.from_numpy(sources).reshape(*pivots.shape[:-1], rows).to(pivots.device)


def _permuted(b: Tensor, pivots: Tensor, *, inverse: bool = False) -> Tensor:
    """P·B, or Pᵀ·B."""
    sources = _row_sources(pivots, b.shape[-2])
    sources = (sources.argsort(-1) if inverse else sources).unsqueeze(-1)
    shape = torch.broadcast_shapes(b.shape, sources.shape)
    return b.expand(shape).gather(-2, sources.expand(shape))


def _blocks(a: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The leading square, what lies to its right, and what lies below it."""
    order = min(a.shape[-2:])
    top, below = split_at(a, order, -2)
    return *split_at(top, order), split_at(below, order)[0]


def _joined(square: Tensor, right: Tensor, below: Tensor) -> Tensor:
    return torch.cat([square, right], -1) if right.shape[-1] else torch.cat([square, below], -2)


def _triangles(square: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Marks the singular members, and gives L and U, with I for their U."""
    is_singular, unit = per_matrix((diagonal_of(square) == 0).any(-1)), identity_like(square)
    return is_singular, square.tril(-1) + unit, torch.where(is_singular, unit, square.triu())


@backward_of(_lu_factor)
def _(call: Call, g: Tensor, _gpivots: None) -> Tensor:
    (_a, math, check), (factors, pivots) = call.inputs, call.outputs
    how, (square, right, below) = (math, check), _blocks(factors)
    is_singular, lower, upper = _triangles(square)
    gsquare, gright, gbelow = _blocks(unused(is_singular, g, _SINGULAR))
    gright = substitute(lower, gright, how, lower=True, adjoint=True)
    gbelow = substitute(upper, gbelow.mH, how, lower=False).mH
    inner = product(lower.mH, gsquare - product(gright, right.mH)).tril(-1)
    inner = inner + product(gsquare - product(below.mH, gbelow), upper.mH).triu()
    gsquare = substitute(upper, substitute(lower, inner, how, lower=True, adjoint=True).mH, how, lower=False).mH
    return _permuted(_joined(gsquare, gright, gbelow), pivots, inverse=True)


@tangent_of(_lu_factor)
def _(call: Call, da: Tensor) -> Tensor:
    (_a, math, check), (factors, pivots) = call.inputs, call.outputs
    how, (square, right, below) = (math, check), _blocks(factors)
    is_singular, lower, upper = _triangles(square)
    dsquare, dright, dbelow = _blocks(_permuted(unused(is_singular, da, _SINGULAR), pivots))
    inner = substitute(upper, substitute(lower, dsquare, how, lower=True).mH, how, lower=False, adjoint=True).mH
    dlower, dupper = product(lower, inner.tril(-1)), product(inner.triu(), upper)
    dright = substitute(lower, dright - product(dlower, right), how, lower=True)
    dbelow = substitute(upper, (dbelow - product(below, dupper)).mH, how, lower=False, adjoint=True).mH
    return _joined(dlower + dupper, dright, dbelow)


def lu_factor(a: Tensor, *, pivot: bool = True, **options: Unpack[Options]) -> LUFactorResult:
    """L and U in one matrix, and the row interchanges. A singular matrix has factors too, with a warning."""
    if not pivot:
        raise NotImplementedError("LU without pivoting is not built")
    return LUFactorResult(*_lu_factor(matrices(a), *how_of(options)))


def lu_solve(
    factors: Tensor, pivots: Tensor, b: Tensor, *, left: bool = True, adjoint: bool = False, **options: Unpack[Options]
) -> Tensor:
    """Solves A·X = B, or X·A = B, from what `lu_factor` gave. With `adjoint`, Aᴴ stands for A."""
    factors, b = floating(matrices(factors, square=True), matrices(b))
    if pivots.shape != factors.shape[:-1] or pivots.dtype not in (torch.int32, torch.int64):
        raise ValueError(f"pivots must be integers of shape {tuple(factors.shape[:-1])}, as lu_factor gives them")
    x = b if left else b.mH
    if x.shape[-2] != factors.shape[-1]:
        raise ValueError(f"the factors are {tuple(factors.shape)} and b is {tuple(b.shape)}, which do not fit")
    if adjoint == left:
        x = solve_triangular(factors, x.mH, upper=True, left=False, **options)
        x = solve_triangular(factors, x, upper=False, left=False, unitriangular=True, **options)
        x = _permuted(x.mH, pivots, inverse=True)
    else:
        x = solve_triangular(factors, _permuted(x, pivots), upper=False, unitriangular=True, **options)
        x = solve_triangular(factors, x, upper=True, **options)
    return x if left else x.mH.resolve_conj()
