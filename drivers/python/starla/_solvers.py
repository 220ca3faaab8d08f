"""Factorisations, solves, determinants and products."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal

from . import _core
from ._arrays import PRECISIONS, Array, Use, arithmetic_of, common_home, complex_of
from ._operator import Input, Operand, Operator, settle_precision, wrap
from ._report import Options, choice, conclude, core_options

if TYPE_CHECKING:
    from typing_extensions import Unpack

_SOLVERS = ["auto", "cholesky", "qr", "cg", "gmres"]


def cholesky(a: Operand, *, jitter: float = 0, overwrite_a: bool = False, **options: Unpack[Options]) -> Array:
    """The lower triangular L with A + jitter·I = L·Lᴴ, for a Hermitian positive definite A."""
    given = Input(a, "a", options)
    tiles = given.matrix()
    outcome = _core.cholesky(tiles, core_options(options, resident=given.home.keeps_resident(tiles), jitter=jitter))
    return conclude(outcome, given.home.fetch(outcome["matrices"][0], into=given.dense if overwrite_a else None))


def inv(a: Operand, *, overwrite_a: bool = False, **options: Unpack[Options]) -> Any:
    """The inverse of a nonsingular matrix. That of an `Operator` is lazy: it factors A when it is first used."""
    if isinstance(a, Operator):
        return wrap(_core.inv(a._held), a)
    given = Input(a, "a", options)
    tiles = given.matrix()
    (rows, cols), precision = tiles.shape, arithmetic_of(PRECISIONS[tiles.precision])
    if rows != cols:
        raise ValueError(f"a is {rows}x{cols}, not square")
    how = core_options(options, resident=given.home.keeps_resident(tiles))
    outcome = _core.inverse(tiles, how)
    if outcome is None:
        operator = given.operator(precision)
        unit = _core.form(_core.identity(rows, PRECISIONS.index(precision)), None, Use.PRODUCTS)
        outcome = _core.solve(
            operator._held, unit, {**how, "method": _SOLVERS.index("qr"), "tol": None, "maxiter": None}
        )
    return conclude(outcome, given.home.fetch(outcome["matrices"][0], into=given.dense if overwrite_a else None))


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
    outcome = None
    # A factor in place needs half the memory, but leaves no matrix for the residual that a tolerance bounds.
    if left.dense and left.dense.shape[0] == left.dense.shape[-1] and method == "auto" and tol is None:
        factor, tiles = left.matrix(precision), right.matrix(precision)
        outcome = _core.cholesky_solve(
            factor, tiles, core_options(options, resident=home.keeps_resident(factor, tiles))
        )
    if outcome is None:
        operator, tiles = left.operator(precision), right.matrix(precision)
        own = {"method": choice("method", method, _SOLVERS), "tol": tol, "maxiter": maxiter}
        how = core_options(options, resident=home.keeps_resident(operator._held, tiles), **own)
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
    operator = Input(a, "a", options).operator()
    own = {"method": choice("method", method, ["auto", "cholesky", "qr", "slq"]), "tol": tol, "maxiter": maxiter}
    outcome = _core.logdet(operator._held, operator._options(options, **own))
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
    result_shape = (first.shape[1 if adjoint_a else 0], second.shape[1])
    resident = home.keeps_resident(first, second, more_entries=result_shape[0] * result_shape[1])
    outcome = _core.gemm(first, second, core_options(options, resident=resident, **own))
    into = addend.dense if addend and overwrite_c else None
    return conclude(outcome, home.fetch(outcome["matrices"][0], as_vector=right.is_vector, into=into))
