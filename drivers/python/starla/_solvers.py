"""Solves, inverses, determinants and products."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from . import _batches, _core
from ._arrays import DTYPES, Array, arithmetic_of, common_home, complex_of, real_of
from ._operator import Input, Operand, Operator, Triangle, settle_precision, wrap
from ._report import Options, choice, conclude, core_options, integer, optional, real

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = ["gemm", "herk", "inv", "logdet", "lstsq", "matrix_rank", "pinv", "slogdet", "solve"]


class SlogdetResult(NamedTuple):
    sign: Any
    logabsdet: Any


def inv(a: Operand, *, triangle: Triangle = None, overwrite_a: bool = False, **options: Unpack[Options]) -> Any:
    """The inverse of a nonsingular matrix. That of an `Operator` is lazy: it factors A when it is first used."""
    if _batches.is_batch(a):
        _batches.refuse(triangle=triangle)
        return _batches.square_function("inverse", a, options)
    given = Input(a, "a", options, triangle)
    if isinstance(given.given, Operator):
        operator = given.operator()
        return wrap(_core.inv(operator._held), operator)
    tiles = given.matrix()
    result, target = given.home.target(
        tiles.shape, arithmetic_of(DTYPES[tiles.precision]), into=given.dense if overwrite_a else None
    )
    return conclude(_core.inverse(tiles, target, core_options(options)), result)


def pinv(
    a: Operand,
    rcond: float | None = None,
    hermitian: bool = False,
    *,
    rtol: float | None = None,
    **options: Unpack[Options],
) -> Array:
    """The Moore-Penrose inverse. `rcond`, or `rtol`, decides the rank as in `matrix_rank`.

    `hermitian` changes nothing.
    """
    if rcond is not None and rtol is not None:
        raise ValueError("rcond and rtol are two names for one option, so give one of them")
    cutoff = optional(real, "rcond", rtol if rcond is None else rcond)
    if _batches.is_batch(a):
        return _batches.pinv(a, cutoff, options)
    given = Input(a, "a", options)
    report, result = _core.pinv(given.matrix(), cutoff, core_options(options))
    return conclude(report, given.home.fetch(result))


def matrix_rank(a: Operand, *, rtol: float | None = None, **options: Unpack[Options]) -> Any:
    """The number of singular values above `rtol` times the largest.

    By default those within rounding errors count as zero, and the scales of rows and columns play no part.
    """
    if _batches.is_batch(a):
        return _batches.matrix_rank(a, optional(real, "rtol", rtol), options)
    matrix = Input(a, "a", options).matrix()
    return conclude(*_core.matrix_rank(matrix, optional(real, "rtol", rtol), core_options(options)))


def solve(
    a: Operand,
    b: Operand,
    *,
    method: Literal["auto", "cholesky", "lu", "qr", "cg", "gmres"] = "auto",
    tol: float | None = None,
    maxiter: int | None = None,
    triangle: Triangle = None,
    **options: Unpack[Options],
) -> Array:
    """A⁻¹·B, or least squares for a tall A. `tol` bounds ‖b − A·x‖/‖b‖, and the backward error of each row."""
    if _batches.is_batch(a, b):
        _batches.refuse(method=None if method == "lu" else method, tol=tol, maxiter=maxiter, triangle=triangle)
        return _batches.solve(a, b, options)
    left, right = Input(a, "a", options, triangle), Input(b, "b", options)
    precision = arithmetic_of(settle_precision(left, right))
    (operand, _owner), tiles = left.operand(precision), right.matrix(precision)
    shape = (operand.shape[1], tiles.shape[1])
    x, target = common_home(right.home, left.home).target(shape[:1] if right.is_vector else shape, precision)
    found = _core.solve(
        operand,
        tiles,
        target,
        choice("method", method, _core.SolveMethod),
        optional(real, "tol", tol),
        optional(integer, "maxiter", maxiter),
        core_options(options),
    )
    if math.isnan(found.residual):
        return conclude(found.report, x)
    return conclude(
        found.report,
        x,
        residual=found.residual,
        backward_error=found.backward_error,
        converged=found.converged,
        iterations=found.iterations,
    )


def lstsq(
    a: Operand, b: Operand, rcond: float | None = None, **options: Unpack[Options]
) -> tuple[Array, Array, Any, Array]:
    """The X of least norm that minimises ‖B − A·X‖, the squared residuals, the rank and the singular values.

    As in NumPy, there are residuals only for a tall A of full rank. `rcond` decides the rank as in `matrix_rank`.
    """
    if _batches.is_batch(a, b):
        return _batches.lstsq(a, b, optional(real, "rcond", rcond), options)
    left, right = Input(a, "a", options), Input(b, "b", options)
    home = common_home(right.home, left.home)
    precision = arithmetic_of(settle_precision(left, right))
    cutoff = optional(real, "rcond", rcond)
    if cutoff is not None and cutoff < 0:
        cutoff = float(np.finfo(precision).eps)
    matrix = left.matrix(precision)
    found, x = _core.lstsq(matrix, right.matrix(precision), cutoff, core_options(options))
    rows, cols = matrix.shape
    with np.errstate(over="ignore"):
        squares = found.residual_norms**2 if found.rank == cols < rows else np.empty(0)
    result = (
        home.fetch(x, as_vector=right.is_vector),
        home.take(squares, real_of(precision)),
        found.rank,
        home.take(found.singular_values, real_of(precision)),
    )
    return conclude(found.report, result, rank=found.rank, residual=found.residual)


def _determinant(
    given: Input, options: Options, method: str, tol: float | None, maxiter: int | None, *, allows_singular: bool
) -> _core.LogDeterminant:
    operand, _owner = given.operand()
    return _core.logdet(
        operand,
        allows_singular,
        choice("method", method, _core.LogdetMethod),
        optional(real, "tol", tol),
        optional(integer, "maxiter", maxiter),
        core_options(options),
    )


def _details_of(found: _core.LogDeterminant) -> dict[str, Any]:
    sign = found.sign.real if found.sign is not None and found.is_real else found.sign
    return {"sign": sign, "standard_error": found.standard_error, "converged": found.converged}


def logdet(
    a: Operand,
    *,
    method: Literal["auto", "cholesky", "lu", "qr", "slq"] = "auto",
    tol: float | None = None,
    maxiter: int | None = None,
    triangle: Triangle = None,
    **options: Unpack[Options],
) -> Any:
    """log |det A|. The report has its `sign` and `standard_error`."""
    if _batches.is_batch(a):
        _batches.refuse(method=None if method == "lu" else method, tol=tol, maxiter=maxiter, triangle=triangle)
        return _batches.slogdet(a, options, allows_singular=False)[1]
    found = _determinant(Input(a, "a", options, triangle), options, method, tol, maxiter, allows_singular=False)
    return conclude(found.report, found.value, **_details_of(found))


def slogdet(
    a: Operand,
    *,
    method: Literal["auto", "cholesky", "lu", "qr", "slq"] = "auto",
    tol: float | None = None,
    maxiter: int | None = None,
    triangle: Triangle = None,
    **options: Unpack[Options],
) -> SlogdetResult:
    """The sign of det A and log |det A|, which are 0 and −inf for a singular A. An estimate may have no sign: None."""
    if _batches.is_batch(a):
        _batches.refuse(method=None if method == "lu" else method, tol=tol, maxiter=maxiter, triangle=triangle)
        return SlogdetResult(*_batches.slogdet(a, options))
    found = _determinant(Input(a, "a", options, triangle), options, method, tol, maxiter, allows_singular=True)
    details = _details_of(found)
    return conclude(found.report, SlogdetResult(details["sign"], found.value), **details)


def gemm(
    a: Operand,
    b: Operand,
    c: Operand | None = None,
    *,
    alpha: complex = 1,
    beta: complex = 1,
    adjoint_a: bool = False,
    adjoint_b: bool = False,
    overwrite_c: bool = False,
    **options: Unpack[Options],
) -> Array:
    """β·C + α·A·B, with Aᴴ for A if `adjoint_a` is set, and Bᴴ for B if `adjoint_b` is.

    Sums and results of 16-bit operands are FP32.
    """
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
    shape = (first.shape[1 if adjoint_a else 0], second.shape[0 if adjoint_b else 1])
    into = addend.dense if addend and overwrite_c else None
    # cuBLAS is fastest where all three are stored alike.
    by_rows = (
        home.is_gpu and "complex" not in precision and bool(left.dense and left.dense.steps[0] > left.dense.steps[-1])
    )
    result, target = home.target(
        shape[:1] if right.is_vector and not adjoint_b else shape, arithmetic_of(precision), into=into, by_rows=by_rows
    )
    how = bool(adjoint_a), complex(alpha), complex(beta), core_options(options), bool(adjoint_b)
    return conclude(_core.gemm(first, second, sums, target, *how), result)


def herk(
    a: Operand,
    c: Operand | None = None,
    *,
    alpha: float = 1,
    beta: float = 1,
    adjoint_a: bool = False,
    overwrite_c: bool = False,
    **options: Unpack[Options],
) -> Array:
    """β·C + α·A·Aᴴ, or with `adjoint_a` β·C + α·Aᴴ·A, for a Hermitian C. Both triangles of the result are set."""
    given = Input(a, "a", options)
    addend = None if c is None else Input(c, "c", options)
    how = bool(adjoint_a), real("alpha", alpha), real("beta", beta), core_options(options)
    precision = settle_precision(given)
    if addend and arithmetic_of(addend.precision or "float64") != arithmetic_of(precision):
        precision = settle_precision(given, addend)
    tiles = given.matrix(precision)
    sums = addend.matrix(arithmetic_of(precision)) if addend else None
    order = tiles.shape[1 if adjoint_a else 0]
    result, target = common_home(given.home, (addend or given).home).target(
        (order, order), arithmetic_of(precision), into=addend.dense if addend and overwrite_c else None
    )
    return conclude(_core.herk(tiles, sums, target, *how), result)
