"""Solves with a triangle, and with a Cholesky factor."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from torch import Tensor

from ._algebra import from_lower_triangle, identity_like, passing_nan, product
from ._arguments import How, Options, floating, how_of, matrices, on_either_side
from ._batches import new_like, run_batch, sharing_factors
from ._ops import Call, backward_of, custom_op, tangent_of

if TYPE_CHECKING:
    from typing_extensions import Unpack


@custom_op(lambda _a, b, *_: new_like(b))
def _solve_triangular(
    a: Tensor, b: Tensor, lower: bool, unit: bool, adjoint: bool, math: str | None, check: bool
) -> Tensor:
    def of_batch(a: Tensor, b: Tensor) -> Tensor:
        x = new_like(b)
        run_batch("solve_triangular", (math, check), a, b, x, extra=(lower, adjoint, unit))
        return x

    return sharing_factors(of_batch, a, b) if b.numel() else new_like(b)


def substitute(a: Tensor, b: Tensor, how: How, *, lower: bool, unit: bool = False, adjoint: bool = False) -> Tensor:
    """T⁻¹·B or T⁻ᴴ·B for a triangle T of A, within a derivative."""
    return passing_nan(lambda finite: _solve_triangular(a, finite, lower, unit, adjoint, *how), b)


def _triangle(a: Tensor, lower: bool, unit: bool) -> Tensor:
    """The entries that a solve reads."""
    return a.tril(-1 if unit else 0) if lower else a.triu(1 if unit else 0)


@backward_of(_solve_triangular)
def _(call: Call, gx: Tensor) -> tuple[Tensor | None, Tensor]:
    (a, _b, lower, unit, adjoint, math, check), (x,) = call.inputs, call.outputs
    gb = substitute(a, gx, (math, check), lower=lower, unit=unit, adjoint=not adjoint)
    if not call.needs[0]:
        return None, gb
    return _triangle(product(-x, gb.mH) if adjoint else product(-gb, x.mH), lower, unit), gb


@tangent_of(_solve_triangular)
def _(call: Call, da: Tensor, db: Tensor) -> Tensor:
    (a, _b, lower, unit, adjoint, math, check), (x,) = call.inputs, call.outputs
    da = _triangle(da, lower, unit)
    return substitute(
        a, db - product(da.mH if adjoint else da, x), (math, check), lower=lower, unit=unit, adjoint=adjoint
    )


def solve_triangular(
    a: Tensor, b: Tensor, *, upper: bool, left: bool = True, unitriangular: bool = False, **options: Unpack[Options]
) -> Tensor:
    """Solves T·X = B, or X·T = B, where T is one triangle of A."""
    how = how_of(options)
    a, b = floating(matrices(a, square=True), b)
    return on_either_side(
        lambda a, b, adjoint: _solve_triangular(a, b, not upper, unitriangular, adjoint, *how), a, b, left
    )


def cholesky_solve(b: Tensor, factor: Tensor, upper: bool = False, **options: Unpack[Options]) -> Tensor:
    """A⁻¹·B from the Cholesky factor of A, as `torch.cholesky_solve`."""
    how = how_of(options)

    def solve(factor: Tensor, b: Tensor, _adjoint: bool) -> Any:
        half = _solve_triangular(factor, b, not upper, False, upper, *how)
        return _solve_triangular(factor, half, not upper, False, not upper, *how)

    factor, b = floating(matrices(factor, square=True), b)
    return on_either_side(solve, factor, b, left=True)


def cholesky_inverse(factor: Tensor, upper: bool = False, **options: Unpack[Options]) -> Tensor:
    """A⁻¹ from the Cholesky factor of A, as `torch.cholesky_inverse`."""
    factor = matrices(factor, square=True)
    inverse: Tensor = from_lower_triangle(cholesky_solve(identity_like(factor), factor, upper, **options))
    return inverse
