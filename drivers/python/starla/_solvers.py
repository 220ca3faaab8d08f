"""Factorisations, solves, determinants and products."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal

from . import _core
from ._arrays import PRECISIONS, Array, arithmetic_of, common_home, complex_of
from ._operator import Input, Operand, Operator, settle_precision, wrap
from ._report import Options, choice, conclude, core_options

if TYPE_CHECKING:
    from typing_extensions import Unpack

_SOLVERS = ["auto", "cholesky", "qr", "cg", "gmres"]


def _may_factor_in_place(a: Input, method: str) -> bool:
    return a.dense is not None and a.dense.shape[0] == a.dense.shape[-1] and method == "auto"


def cholesky(a: Operand, *, jitter: float = 0, overwrite_a: bool = False, **options: Unpack[Options]) -> Array:
    """The lower triangular L with A + jitter·I = L·Lᴴ, for a Hermitian positive definite A."""
    given = Input(a, "a", options)
    tiles = given.matrix()
    precision = arithmetic_of(PRECISIONS[tiles.precision])
    lower, target = given.home.target(tiles.shape, precision, into=given.dense if overwrite_a else None)
    return conclude(_core.cholesky(tiles, target, core_options(options, jitter=jitter)), lower)


def inv(a: Operand, *, overwrite_a: bool = False, **options: Unpack[Options]) -> Any:
    """The inverse of a nonsingular matrix. That of an `Operator` is lazy: it factors A when it is first used."""
    if isinstance(a, Operator):
        return wrap(_core.inv(a._held), a)
    given = Input(a, "a", options)
    tiles = given.matrix()
    (rows, cols), precision = tiles.shape, arithmetic_of(PRECISIONS[tiles.precision])
    if rows != cols:
        raise ValueError(f"a is {rows}x{cols}, not square")
    result, target = given.home.target(tiles.shape, precision, into=given.dense if overwrite_a else None)
    outcome = _core.inverse(tiles, target, core_options(options))
    if outcome is None:
        operator = given.operator(precision)
        unit = _core.form(_core.identity(rows, PRECISIONS.index(precision)), None)
        how = core_options(options, method=_SOLVERS.index("qr"), tol=None, maxiter=None)
        outcome = _core.solve(operator._held, unit, how)
        _core.copy_into(outcome["matrices"][0], target)
    return conclude(outcome, result)


def solve(
    a: Operand,
    b: Operand,
    *,
    method: Literal["auto", "cholesky", "qr", "cg", "gmres"] = "auto",
    tol: float | None = None,
    maxiter: int | None = None,
    **options: Unpack[Options],
) -> Array:
    """A⁻¹·B, or least squares for a tall A. `tol` bounds ‖b − A·x‖/‖b‖."""
    left, right = Input(a, "a", options), Input(b, "b", options)
    home = common_home(right.home, left.home)
    precision = arithmetic_of(settle_precision(left, right))
    # A factor in place needs half the memory, but leaves no matrix for the residual that a tolerance bounds.
    if _may_factor_in_place(left, method) and tol is None:
        factor, tiles = left.matrix(precision), right.matrix(precision)
        x, target = home.target(tiles.shape[:1] if right.is_vector else tiles.shape, precision)
        if outcome := _core.cholesky_solve(factor, tiles, target, core_options(options)):
            return conclude(outcome, x)
    operator, tiles = left.operator(precision), right.matrix(precision)
    how = core_options(options, method=choice("method", method, _SOLVERS), tol=tol, maxiter=maxiter)
    outcome = _core.solve(operator._held, tiles, how)
    return conclude(outcome, home.fetch(outcome["matrices"][0], as_vector=right.is_vector))


def logdet(
    a: Operand,
    *,
    method: Literal["auto", "cholesky", "qr", "slq"] = "auto",
    tol: float | None = None,
    maxiter: int | None = None,
    **options: Unpack[Options],
) -> float:
    """log |det A|. The report has its `sign` and `standard_error`."""
    given = Input(a, "a", options)
    if _may_factor_in_place(given, method) and tol is None and maxiter is None:
        outcome = _core.cholesky_logdet(given.matrix(), core_options(options))
        if outcome:
            return conclude(outcome, float(outcome["value"]))
    operator = given.operator()
    own = {"method": choice("method", method, ["auto", "cholesky", "qr", "slq"]), "tol": tol, "maxiter": maxiter}
    outcome = _core.logdet(operator._held, core_options(options, **own))
    if outcome["sign"] is not None:
        outcome["sign"] = operator._invariant(outcome["sign"])
    return conclude(outcome, float(outcome["value"]))


def gemm(
    a: Operand,
    b: Operand,
    c: Operand | None = None,
    *,
    alpha: complex = 1,
    beta: complex = 1,
    adjoint_a: bool = False,
    overwrite_c: bool = False,
    **options: Unpack[Options],
) -> Array:
    """β·C + α·A·B, or with `adjoint_a` β·C + α·Aᴴ·B. Sums and results of 16-bit operands are FP32."""
    left, right = Input(a, "a", options), Input(b, "b", options)
    addend = None if c is None else Input(c, "c", options)
    precision = settle_precision(left, right)
    if addend and arithmetic_of(addend.precision or "float64") != arithmetic_of(precision):
        precision = settle_precision(left, right, addend)
    if complex(alpha).imag or complex(beta).imag:
        precision = complex_of(precision)
    home = common_home(left.home, right.home, *([addend.home] if addend else []))
    first = left.matrix(precision)
    second = first if b is a else right.matrix(precision)
    sums = addend.matrix(arithmetic_of(precision)) if addend else None
    own = {"c": sums, "alpha": complex(alpha), "beta": complex(beta), "adjoint_a": adjoint_a}
    shape = (first.shape[1 if adjoint_a else 0], second.shape[1])
    into = addend.dense if addend and overwrite_c else None
    # cuBLAS is fastest where all three are stored alike.
    by_rows = (
        home.is_gpu and "complex" not in precision and bool(left.dense and left.dense.steps[0] > left.dense.steps[-1])
    )
    result, target = home.target(
        shape[:1] if right.is_vector else shape, arithmetic_of(precision), into=into, by_rows=by_rows
    )
    return conclude(_core.gemm(first, second, target, core_options(options, **own)), result)
