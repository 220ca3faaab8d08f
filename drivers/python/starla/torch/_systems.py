"""Solves and inverses of tensors."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import torch
from torch import Tensor

from .. import _core, _factors
from .._errors import LinAlgError
from ._algebra import identity_like, passing_nan, per_matrix, product
from ._arguments import How, Options, broadcast_sides, floating, how_of, is_vector, matrices, on_either_side
from ._batches import new_info, new_like, quietly, reporting_failures, run_batch, sharing_factors
from ._kept import solve_with_ticket, ticket_for
from ._ops import Call, backward_of, custom_op, tangent_of
from ._refusals import unused

if TYPE_CHECKING:
    from typing_extensions import Unpack

_SINGULAR = "the matrix is singular"


class SolveExResult(NamedTuple):
    result: Tensor
    info: Tensor


class InvExResult(NamedTuple):
    inverse: Tensor
    info: Tensor


def _failed_pivot(a: Tensor, error: ValueError) -> int:
    """The place of the smallest pivot, or of the first column that is not finite."""
    faulty_columns = (~a.isfinite()).any(0).nonzero()
    if len(faulty_columns):
        return int(faulty_columns[0]) + 1
    if not isinstance(error, LinAlgError):
        raise error
    try:
        with quietly():
            return int(_factors.lu_factor(a)[0].diagonal().abs().argmin()) + 1
    except LinAlgError:  # the factors overflow
        return len(a)


@custom_op(lambda _a, b, *_: (new_like(b), new_info(b)))
def _solve(
    a: Tensor, b: Tensor, ticket: Tensor | None, adjoint: bool, reports: bool, math: str | None, check: bool
) -> tuple[Tensor, Tensor]:
    """With `reports`, a member that fails has NaN for its solution, and raises nothing."""

    def solve(reports: bool, a: Tensor, b: Tensor) -> tuple[Tensor, _core.Batches | None]:
        x = new_like(b)
        return x, run_batch("solve", (math, check), a.mH if adjoint else a, b, x, None, None, reports=reports)

    def with_kept_factors(a: Tensor, b: Tensor) -> Tensor:
        x = solve_with_ticket(ticket, a, b, adjoint, (math, check))
        return solve(False, a, b)[0] if x is None else x

    if reports:
        return reporting_failures(solve, _failed_pivot, True, a, b)
    info = new_info(b)
    return sharing_factors(with_kept_factors, a, b), info


def _solve_again(a: Tensor, b: Tensor, ticket: Tensor | None, adjoint: bool, how: How) -> Tensor:
    return passing_nan(lambda finite: _solve(a, finite, ticket, adjoint, False, *how)[0], b)


@backward_of(_solve)
def _(call: Call, gx: Tensor, _ginfo: None) -> tuple[Tensor | None, Tensor]:
    (a, _b, ticket, adjoint, reports, math, check), (x, info) = call.inputs, call.outputs
    if reports:
        has_failed = per_matrix(info != 0)
        a, x = torch.where(has_failed, identity_like(a), a), torch.where(has_failed, 0, x)
        gx = unused(has_failed, gx, _SINGULAR)
    gb = _solve_again(a, gx, ticket, not adjoint, (math, check))
    if not call.needs[0]:
        return None, gb
    return product(-x, gb.mH) if adjoint else product(-gb, x.mH), gb


@tangent_of(_solve)
def _(call: Call, da: Tensor, db: Tensor, *_dticket: Tensor) -> Tensor:
    (a, _b, ticket, adjoint, reports, math, check), (x, info) = call.inputs, call.outputs
    a = torch.where(per_matrix(info != 0), identity_like(a), a) if reports else a
    return _solve_again(a, db - product(da.mH if adjoint else da, x), ticket, adjoint, (math, check))


def _sides(a: Tensor, b: Tensor, left: bool) -> tuple[Tensor, Tensor, bool]:
    """A, B as matrices, and whether B was given as vectors."""
    a, b = floating(matrices(a, square=True), b)
    has_vectors = is_vector(a, b)
    if has_vectors and not left:
        raise ValueError("with left=False, b must be a matrix or a batch of them")
    return a, b.unsqueeze(-1) if has_vectors else b, has_vectors


def solve(a: Tensor, b: Tensor, left: bool, how: How) -> Tensor:
    a, b, has_vectors = _sides(a, b, left)
    x = on_either_side(lambda a, b, adjoint: _solve(a, b, ticket_for(a, b), adjoint, False, *how)[0], a, b, left)
    return x.squeeze(-1) if has_vectors else x


def solve_ex(
    a: Tensor, b: Tensor, *, left: bool = True, check_errors: bool = False, **options: Unpack[Options]
) -> SolveExResult:
    """`info` is the place of the pivot that fails, or 0, for each member of A. A failed solution is NaN."""
    a, b, has_vectors = _sides(a, b, left)
    wide, b = broadcast_sides(a, b if left else b.mH)
    is_finite = b.isfinite().all(-2, keepdim=True)
    x, info = _solve(
        wide, b if check_errors else torch.where(is_finite, b, 0), None, not left, not check_errors, *how_of(options)
    )
    x = torch.where(is_finite, x, torch.nan)
    own = (1,) * (wide.ndim - a.ndim) + tuple(a.shape[:-2])
    repeated = [axis for axis, length in enumerate(own) if length != wide.shape[axis]]
    if repeated:
        info = info.amax(repeated).reshape(a.shape[:-2]) if info.numel() else new_info(a)
    return SolveExResult(x.squeeze(-1) if has_vectors else x if left else x.mH.resolve_conj(), info)


@custom_op(lambda a, *_: (new_like(a), new_info(a)))
def _inv(a: Tensor, reports: bool, math: str | None, check: bool) -> tuple[Tensor, Tensor]:
    """`reports` is that of `_solve`."""

    def invert(reports: bool, a: Tensor) -> tuple[Tensor, _core.Batches | None]:
        x = new_like(a)
        return x, run_batch("inverse", (math, check), a, x, reports=reports)

    return reporting_failures(invert, _failed_pivot, reports, a)


@backward_of(_inv)
def _(call: Call, g: Tensor, _ginfo: None) -> Tensor:
    reports, (x, info) = call.inputs[1], call.outputs
    if reports:
        x, g = torch.where(per_matrix(info != 0), 0, x), unused(per_matrix(info != 0), g, _SINGULAR)
    return -product(x.mH, g, x.mH)


@tangent_of(_inv)
def _(call: Call, da: Tensor) -> Tensor:
    return -product(call.outputs[0], da, call.outputs[0])


def inv_ex(a: Tensor, *, check_errors: bool = False, **options: Unpack[Options]) -> InvExResult:
    """`info` is the place of the pivot that fails, or 0. A failed inverse is NaN."""
    return InvExResult(*_inv(matrices(a, square=True), not check_errors, *how_of(options)))


def inverse_or_zeros(a: Tensor, how: How) -> tuple[Tensor, Tensor]:
    """The inverses, with zeros for the singular members, and which those are."""
    inverse, info = _inv(a, True, *how)
    return torch.where(per_matrix(info != 0), 0, inverse), info != 0
