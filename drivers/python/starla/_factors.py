"""Factorisations, and solves with factors that the caller keeps. The arguments are SciPy's and NumPy's.

Entries are always validated, and B is never overwritten, whatever `check_finite` and `overwrite_b` say.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from . import _batches, _core
from ._arrays import DTYPES, Array, Dense, arithmetic_of, common_home
from ._operator import Input, Operand, Triangle, settle_precision
from ._report import Options, conclude, core_options, real

if TYPE_CHECKING:
    from typing_extensions import Unpack

    Trans = Literal[0, 1, 2, "N", "T", "C"]

__all__ = ["cho_factor", "cho_solve", "cholesky", "lu_factor", "lu_solve", "polar", "qr", "solve_triangular"]

_TRANSPOSITIONS = {0: "N", 1: "T", 2: "C", "N": "N", "T": "T", "C": "C"}


class QRResult(NamedTuple):
    Q: Array
    R: Array


def _factor_array(given: Input, tiles: _core.Held, overwrite: bool) -> tuple[Array, _core.Target]:
    return given.home.target(
        tiles.shape, arithmetic_of(DTYPES[tiles.precision]), into=given.dense if overwrite else None
    )


def _entries(given: Input) -> Array:
    return given.dense.entries if given.dense else given.operator().toarray()


def cholesky(
    a: Operand, *, jitter: float = 0, triangle: Triangle = None, overwrite_a: bool = False, **options: Unpack[Options]
) -> Array:
    """The lower triangular L with A + jitter·I = L·Lᴴ, for a Hermitian positive definite A."""
    if _batches.is_batch(a):
        return _batches.cholesky(a, real("jitter", jitter), triangle, options)
    given = Input(a, "a", options, triangle)
    tiles = given.matrix()
    lower, target = _factor_array(given, tiles, overwrite_a)
    return conclude(_core.cholesky(tiles, real("jitter", jitter), target, core_options(options)), lower)


def cho_factor(
    a: Operand, lower: bool = False, overwrite_a: bool = False, check_finite: bool = True, **options: Unpack[Options]
) -> tuple[Array, bool]:
    """U with A = Uᴴ·U, or with `lower` L, and that flag. Only the same triangle of A is read."""
    if _batches.is_batch(a):
        factor = _batches.cholesky(a, 0, "lower" if lower else "upper", options)
        return factor if lower else _batches.conjugate(factor.swapaxes(-1, -2)), lower
    given = Input(a, "a", options)
    # The transpose of A has the factor Uᵀ.
    given = Input(a if lower else _entries(given).T, "a", options, "lower")
    tiles = given.matrix()
    factor, target = _factor_array(given, tiles, overwrite_a)
    report = _core.cholesky(tiles, 0, target, core_options(options))
    return conclude(report, (factor if lower else factor.T, lower))


def lu_factor(
    a: Operand, overwrite_a: bool = False, check_finite: bool = True, **options: Unpack[Options]
) -> tuple[Array, Array]:
    """L and U of a square A, packed, and the pivots from 0. The report has `rcond`."""
    if _batches.is_batch(a):
        return _batches.lu_factor(a, options)
    given = Input(a, "a", options)
    tiles = given.matrix()
    factors, target = _factor_array(given, tiles, overwrite_a)
    report, pivots, rcond = _core.lu(tiles, target, core_options(options))
    return conclude(report, (factors, given.home.take(pivots, "int32")), rcond=rcond)


def qr(a: Operand, mode: Literal["reduced", "r"] = "reduced", **options: Unpack[Options]) -> Any:
    """The thin Q and R, or with `mode="r"` R alone."""
    if mode not in ("reduced", "r"):
        raise ValueError(f"mode={mode!r} is none of reduced, r")
    if _batches.is_batch(a):
        factors = QRResult(*_batches.qr(a, mode == "reduced", options))
        return factors if mode == "reduced" else factors.R
    given = Input(a, "a", options)
    tiles = given.matrix()
    (rows, cols), precision = tiles.shape, arithmetic_of(DTYPES[tiles.precision])
    q, q_target = given.home.target((rows, min(rows, cols)), precision) if mode == "reduced" else (None, None)
    r, r_target = given.home.target((min(rows, cols), cols), precision)
    return conclude(_core.qr(tiles, q_target, r_target, core_options(options)), r if q is None else QRResult(q, r))


def polar(a: Operand, side: Literal["right", "left"] = "right", **options: Unpack[Options]) -> tuple[Array, Array]:
    """U with orthonormal columns or rows and the positive semidefinite P, with A = U·P, or A = P·U on the left."""
    if side not in ("right", "left"):
        raise ValueError(f"side={side!r} is none of right, left")
    if side == "left":
        u, p = polar(_batches.transposed(a if Input.is_dense(a) else _entries(Input(a, "a", options))), **options)
        return u.swapaxes(-1, -2), p.swapaxes(-1, -2)
    if _batches.is_batch(a):
        return _batches.polar(a, options)
    given = Input(a, "a", options)
    tiles = given.matrix()
    (rows, cols), precision = tiles.shape, arithmetic_of(DTYPES[tiles.precision])
    (u, u_target), (p, p_target) = (
        given.home.target((rows, cols), precision),
        given.home.target((cols, cols), precision),
    )
    return conclude(_core.polar(tiles, u_target, p_target, core_options(options)), (u, p))


def _transposition(trans: Trans) -> str:
    if trans not in _TRANSPOSITIONS:
        raise ValueError(f"trans={trans!r} is none of 0, 1, 2, N, T, C")
    return _TRANSPOSITIONS[trans]


def _substitute(
    left: Input,
    b: Operand,
    trans: Trans,
    solve: Callable[[_core.Held, _core.Held, bool], tuple[_core.Report, _core.Held]],
) -> Array:
    right = Input(b, "b", left.options)
    precision = arithmetic_of(settle_precision(left, right))
    # Aᵀ·x = b is the conjugate of a system with Aᴴ.
    conjugates = _transposition(trans) == "T" and "complex" in precision
    if conjugates:
        right = Input(_batches.conjugate(_entries(right)), "b", left.options)
    report, held = solve(left.matrix(precision), right.matrix(precision), _transposition(trans) != "N")
    x = common_home(right.home, left.home).fetch(held, as_vector=right.is_vector)
    return conclude(report, _batches.conjugate(x) if conjugates else x)


def solve_triangular(
    a: Operand,
    b: Operand,
    trans: Trans = 0,
    lower: bool = False,
    unit_diagonal: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
    **options: Unpack[Options],
) -> Array:
    """Solves with the upper or the `lower` triangle of A, with its transpose for `trans=1`, or its adjoint for 2."""
    if _batches.is_batch(a, b):
        flags = bool(lower), _transposition(trans) != "N", bool(unit_diagonal)
        return _batches.substitute("solve_triangular", a, b, options, *flags, conjugates=_transposition(trans) == "T")
    how = core_options(options)
    return _substitute(
        Input(a, "a", options),
        b,
        trans,
        lambda left, right, adjoint: _core.solve_triangular(
            left, right, bool(lower), adjoint, bool(unit_diagonal), how
        ),
    )


def cho_solve(
    c_and_lower: tuple[Array, bool],
    b: Operand,
    overwrite_b: bool = False,
    check_finite: bool = True,
    **options: Unpack[Options],
) -> Array:
    """A⁻¹·B, from what `cho_factor` gave."""
    (factor, lower), how = c_and_lower, core_options(options)
    if _batches.is_batch(factor, b):
        return _batches.substitute("solve_with_cholesky", factor, b, options, bool(lower))
    return _substitute(
        Input(factor, "c", options),
        b,
        0,
        lambda left, right, _: _core.solve_with_cholesky(left, right, bool(lower), how),
    )


def lu_solve(
    lu_and_piv: tuple[Array, Array],
    b: Operand,
    trans: Trans = 0,
    overwrite_b: bool = False,
    check_finite: bool = True,
    **options: Unpack[Options],
) -> Array:
    """A⁻¹·B, from what `lu_factor` gave. `trans` is that of `solve_triangular`."""
    (factors, given), how = lu_and_piv, core_options(options)
    numbers = Dense(given, "piv", is_batch=True).on_host()
    if np.iscomplexobj(numbers) or not np.all((np.abs(numbers) < 2**31) & (numbers == np.round(numbers))):
        raise ValueError("piv must hold row numbers, which are whole")
    if _batches.is_batch(factors, b):
        adjoint, conjugates = _transposition(trans) != "N", _transposition(trans) == "T"
        return _batches.substitute("solve_with_lu", factors, b, options, adjoint, pivots=numbers, conjugates=conjugates)
    pivots = numbers.ravel().astype(np.int64)
    return _substitute(
        Input(factors, "lu", options),
        b,
        trans,
        lambda left, right, adjoint: _core.solve_with_lu(left, right, pivots, adjoint, how),
    )
