"""Least squares, the pseudoinverse, the rank and the condition number. The rule for the rank is that of `starla`."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import torch
from torch import Tensor

from .. import _solvers as plain
from ._algebra import from_lower_triangle, per_matrix, product
from ._arguments import How, Options, broadcast_sides, floating, how_of, is_vector, keywords, matrices
from ._batches import by_member, new_matrices, new_values, run_batch
from ._ops import Call, backward_of, custom_op, tangent_of
from ._refusals import unused, zeros_unless
from ._svd import svdvals, thin_svd, values_gradient, values_tangent_or_nan
from ._systems import inverse_or_zeros

if TYPE_CHECKING:
    from typing_extensions import Unpack

Tolerance: TypeAlias = float | Tensor | None

_DEFICIENT = "a does not have full rank; with rcond, the gradient is that of the truncated solution"


class LstsqResult(NamedTuple):
    solution: Tensor
    residuals: Tensor
    rank: Tensor
    singular_values: Tensor


def _new_ranks(a: Tensor, *_: Any) -> Tensor:
    return a.new_empty(a.shape[:-2], dtype=torch.int64)


def _by_cutoff(
    routine: Callable[[Tensor, float | None], Tensor], result: Tensor, a: Tensor, rtol: Tensor | None
) -> Tensor:
    """Calls `routine(a, rcond)` on the whole batch, or where each member has a cutoff of its own, on each."""
    cutoffs = [None] if rtol is None else rtol.unique().tolist()
    if not a.numel():
        return result.zero_()
    if len(cutoffs) == 1:
        return result.copy_(routine(a, cutoffs[0]))
    found: Tensor = by_member(lambda a, rtol: routine(a, float(rtol)), lambda: result, a, rtol)
    return found


@custom_op(_new_ranks, is_constant=True)
def _matrix_rank(a: Tensor, rtol: Tensor | None, math: str | None, check: bool) -> Tensor:
    def ranks(a: Tensor, rcond: float | None) -> Tensor:
        return torch.as_tensor(plain.matrix_rank(a, rtol=rcond, **keywords(math, check)))

    return _by_cutoff(ranks, _new_ranks(a), a, rtol)


def _new_pinv(a: Tensor, *_: Any) -> Tensor:
    return new_matrices(a, a.shape[-1], a.shape[-2])


@custom_op(_new_pinv)
def _pinv(a: Tensor, rtol: Tensor | None, math: str | None, check: bool) -> Tensor:
    return _by_cutoff(lambda a, rcond: plain.pinv(a, rcond, **keywords(math, check)), _new_pinv(a), a, rtol)


def _truncation_term(a: Tensor, rank: Tensor, e: Tensor, how: How) -> Tensor:
    """What the derivative of A⁺ gains where the singular values that are dropped are not zero."""
    u, values, vh = thin_svd(a.detach(), how)
    is_kept = (torch.arange(values.shape[-1], device=a.device) < rank.unsqueeze(-1)).unsqueeze(-2)
    row, is_mixed = values.unsqueeze(-2), is_kept != is_kept.mT
    kept = torch.where(is_mixed, torch.maximum(row, row.mT), 1)
    ratios = torch.where(is_mixed, torch.minimum(row, row.mT) / kept, 0)
    projected = product(u.mH, e, vh.mH)
    inner = (projected + ratios * projected.mH) * (ratios / (1 - ratios * ratios)) / kept / kept
    is_truncated, message = per_matrix(is_mixed.any(-1).any(-1)), "the second derivative of a truncation is not built"
    return product(vh.mH, inner, u.mH) + zeros_unless(is_truncated, a - a.detach(), message, is_built=False).mH


def _pinv_derivative(a: Tensor, x: Tensor, rank: Tensor, e: Tensor, has_cutoff: bool, how: How) -> Tensor:
    """The change of X = A⁺ along E, at a constant rank (Golub and Pereyra, 1973). With Aᴴ and Xᴴ, it is the adjoint."""
    if a.shape[-2] < a.shape[-1]:
        return _pinv_derivative(a.mH, x.mH, rank, e.mH, has_cutoff, how).mH
    # A term whose projector is zero is left out, since its rounding errors would be large.
    has_left_null, has_right_null = (per_matrix(rank < side) for side in a.shape[-2:])
    change = -product(x, e, x)
    change = change + torch.where(has_left_null, product(x, x.mH, e.mH - product(e.mH, a, x)), 0)
    change = change + torch.where(has_right_null, product(e.mH - product(x, a, e.mH), x.mH, x), 0)
    return change + _truncation_term(a, rank, e, how) if has_cutoff else change


@backward_of(_pinv)
def _(call: Call, g: Tensor) -> Tensor:
    (a, rtol, math, check), (x,) = call.inputs, call.outputs
    rank = _matrix_rank(a, rtol, math, check)
    return _pinv_derivative(a.mH, x.mH, rank, g, rtol is not None, (math, check))


@tangent_of(_pinv)
def _(call: Call, da: Tensor, *_drtol: Tensor) -> Tensor:
    (a, rtol, math, check), (x,) = call.inputs, call.outputs
    rank = _matrix_rank(a, rtol, math, check)
    return _pinv_derivative(a, x, rank, da, rtol is not None, (math, check))


def _relative_cutoff(a: Tensor, atol: Tolerance, rtol: Tolerance, **options: Unpack[Options]) -> Tensor | None:
    """For each member, over its largest singular value. None leaves the choice to the library."""

    def for_each(tolerance: float | Tensor) -> Tensor:
        return torch.as_tensor(tolerance, dtype=torch.float64, device=a.device).detach().expand(a.shape[:-2])

    if atol is None or not a.numel():
        return None if rtol is None else for_each(rtol)
    atol, top = for_each(atol), svdvals(a.detach(), **options)[..., 0].double()
    if rtol is None:
        rtol = torch.where(atol > 0, 0, torch.full_like(atol, torch.finfo(a.dtype).eps * max(a.shape[-2:])))
    return torch.maximum(torch.where(top > 0, atol / top, 0).clamp_max(1), for_each(rtol))


def _operand(a: Tensor, hermitian: bool) -> Any:
    return from_lower_triangle(matrices(a, square=True)) if hermitian else matrices(a)


def pinv(
    a: Tensor,
    rcond: Tolerance = None,
    hermitian: bool = False,
    *,
    atol: Tolerance = None,
    rtol: Tolerance = None,
    **options: Unpack[Options],
) -> Tensor:
    """The Moore-Penrose inverse. Singular values up to `atol`, or up to `rtol` times the largest, count as zero.

    `rcond` is another name for `rtol`. With `hermitian`, only the lower triangle is read.
    """
    if rcond is not None and rtol is not None:
        raise ValueError("rcond and rtol are two names for one option, so give one of them")
    a = _operand(a, hermitian)
    inverse: Tensor = _pinv(a, _relative_cutoff(a, atol, rtol if rcond is None else rcond, **options), *how_of(options))
    return inverse


def matrix_rank(
    a: Tensor,
    tol: Tolerance = None,
    hermitian: bool = False,
    *,
    atol: Tolerance = None,
    rtol: Tolerance = None,
    **options: Unpack[Options],
) -> Tensor:
    """The rank that `pinv` takes. `tol` is another name for `atol`."""
    if tol is not None and atol is not None:
        raise ValueError("tol and atol are two names for one option, so give one of them")
    a = _operand(a, hermitian)
    ranks: Tensor = _matrix_rank(
        a, _relative_cutoff(a, atol if tol is None else tol, rtol, **options), *how_of(options)
    )
    return ranks


def _new_lstsq(a: Tensor, b: Tensor, *_: Any) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    squares = b.new_empty((*b.shape[:-2], b.shape[-1]), dtype=b.dtype.to_real())
    return new_matrices(b, a.shape[-1], b.shape[-1]), squares, _new_ranks(a), new_values(a)


@custom_op(_new_lstsq)
def _lstsq(
    a: Tensor, b: Tensor, rcond: float | None, math: str | None, check: bool
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    x, norms, ranks, values = _new_lstsq(a, b)
    if not a.numel():
        return x.zero_(), norms.copy_(b.abs().square().sum(-2)), ranks.zero_(), values
    found, cutoff = ranks.int(), torch.finfo(a.dtype).eps if rcond is not None and rcond < 0 else rcond
    run_batch(
        "lstsq", (math, check), a, b, x, values.unsqueeze(-1), norms.unsqueeze(-1), per_matrix(found), extra=(cutoff,)
    )
    return x, norms.square_(), ranks.copy_(found), values


def _pseudoinverse(call: Call) -> tuple[Tensor, Tensor]:
    a, _b, rcond, math, check = call.inputs
    cutoff = torch.finfo(a.dtype).eps if rcond is not None and rcond < 0 else rcond
    return _pinv(a, _relative_cutoff(a, None, cutoff), math, check), call.outputs[2]


def _at_full_rank(call: Call, change: Tensor) -> Tensor:
    """The least change of a matrix without full rank makes its solution jump, unless `rcond` truncates it."""
    a, rcond, rank = call.inputs[0], call.inputs[2], call.outputs[2]
    return change if rcond is not None else unused(per_matrix(rank < min(a.shape[-2:])), change, _DEFICIENT)


@backward_of(_lstsq)
def _(call: Call, gx: Tensor | None, gsquares: Tensor | None, _grank: None, gvalues: Tensor | None) -> tuple[Any, Any]:
    (a, b, rcond, math, check), x = call.inputs, call.outputs[0]
    ga = torch.zeros_like(a) if gvalues is None else values_gradient(a, gvalues, (math, check))
    if gx is None and gsquares is None:
        return ga, None
    gb, gx = torch.zeros_like(b), torch.zeros_like(x) if gx is None else gx
    if gsquares is not None:
        gb = 2 * (b - product(a, x)) * gsquares.unsqueeze(-2)
        ga = ga - product(_at_full_rank(call, gb) if call.needs[0] else gb, x.mH)
        gx = gx if rcond is None else gx - product(a.mH, gb)  # only a truncated solution leaves a slope in X
    inverse, rank = _pseudoinverse(call)
    if call.needs[0]:
        ginverse = product(_at_full_rank(call, gx), b.mH)
        ga = ga + _pinv_derivative(a.mH, inverse.mH, rank, ginverse, rcond is not None, (math, check))
    return ga, gb + product(inverse.mH, gx)


@tangent_of(_lstsq)
def _(call: Call, da: Tensor, db: Tensor) -> tuple[Tensor, Tensor, None, Tensor]:
    (a, b, rcond, math, check), x = call.inputs, call.outputs[0]
    da, (inverse, rank) = _at_full_rank(call, da), _pseudoinverse(call)
    dx = product(_pinv_derivative(a, inverse, rank, da, rcond is not None, (math, check)), b) + product(inverse, db)
    dresidual = db - product(da, x) if rcond is None else db - product(da, x) - product(a, dx)
    dsquares = 2 * ((b - product(a, x)).conj() * dresidual).real.sum(-2)
    return dx, dsquares, None, values_tangent_or_nan(a, da, math, check)


def lstsq(
    a: Tensor, b: Tensor, rcond: float | None = None, *, driver: str | None = None, **options: Unpack[Options]
) -> LstsqResult:
    """The solution of least norm, as `starla.lstsq` gives it, whatever `driver` says. A tall A has residuals."""
    a, b = floating(matrices(a), b)
    has_vectors = is_vector(a, b)
    a, b = broadcast_sides(a, b.unsqueeze(-1) if has_vectors else b)
    x, squares, rank, values = _lstsq(a, b, rcond, *how_of(options))
    residuals = squares if a.shape[-2] > a.shape[-1] else squares.new_empty(0)
    return LstsqResult(x.squeeze(-1) if has_vectors else x, residuals, rank, values)


def cond(a: Tensor, p: float | str | None = None, **options: Unpack[Options]) -> Tensor:
    """The condition number in a norm of `torch.linalg.matrix_norm`, by default the 2-norm. It may be infinite."""
    if p not in (None, 2, -2, 1, -1, math.inf, -math.inf, "fro", "nuc"):
        raise ValueError(f"p={p!r} is none of 2, -2, 1, -1, inf, -inf, fro, nuc")
    a = matrices(a, square=p not in (None, 2, -2))
    if not a.numel():
        return a.abs().sum((-2, -1))
    if p in (None, 2, -2):
        values = svdvals(a, **options)
        return values[..., -1] / values[..., 0] if p == -2 else values[..., 0] / values[..., -1]

    def norm(x: Tensor) -> Any:
        return svdvals(x, **options).sum(-1) if p == "nuc" else torch.linalg.matrix_norm(x, p)

    inverse, is_singular = inverse_or_zeros(a, how_of(options))
    return torch.where(is_singular, math.inf, norm(a) * norm(inverse))
