"""Operators with a structure, which solves, determinants, traces, diagonals and eigenvalues make use of."""

import functools
from collections.abc import Callable, Iterable

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from . import _core, _runtime
from ._arrays import PRECISIONS, Array, Dense, arithmetic_of, common_precision, detached, precision_of
from ._operator import Operand, Operator, operators, wrap
from ._report import integer, optional, real

__all__ = [
    "block_diag",
    "diagonal",
    "fft",
    "hadamard",
    "hstack",
    "identity",
    "kron",
    "kronsum",
    "low_rank",
    "matern",
    "periodic",
    "permutation",
    "rbf",
    "toeplitz",
    "tril",
    "triu",
    "vstack",
]

Lengths = float | ArrayLike
"""A length scale, or one for each coordinate."""


def identity(n: int, dtype: DTypeLike = None) -> Operator:
    """Without a dtype it is float64, but takes the precision of the operators that it is combined with."""
    _runtime.start()
    unit = wrap(_core.identity(n, PRECISIONS[arithmetic_of(precision_of(dtype))]))
    unit._multiple = 1 if dtype is None else None
    return unit


def permutation(sources: ArrayLike, dtype: DTypeLike = float) -> Operator:
    """Its product with x is x[sources]."""
    indices = np.asarray(sources)
    if indices.ndim != 1 or indices.dtype.kind not in "iu":
        raise ValueError("sources must be a vector of integers")
    _runtime.start()
    precision = PRECISIONS[arithmetic_of(precision_of(dtype))]
    return wrap(_core.permutation(np.ascontiguousarray(indices, np.int64), precision))


def _of_arrays(make: Callable[..., _core.Held], **arrays: Array) -> Operator:
    parts = [Dense(array, name) for name, array in arrays.items()]
    precision = arithmetic_of(common_precision(*(part.precision for part in parts)))
    return wrap(make(*(part.tiles(precision) for part in parts)), *parts)


def diagonal(entries: Array) -> Operator:
    return _of_arrays(_core.diagonal, entries=entries)


def toeplitz(column: Array) -> Operator:
    """Its first row is the conjugate of its first column."""
    return _of_arrays(_core.toeplitz, column=column)


def low_rank(u: Array, v: Array) -> Operator:
    """U·Vᴴ."""
    return _of_arrays(_core.low_rank, u=u, v=v)


def fft(n: int, dtype: DTypeLike = complex) -> Operator:
    """The unitary discrete Fourier transform."""
    _runtime.start()
    return wrap(_core.fourier(integer("n", n), PRECISIONS[arithmetic_of(precision_of(dtype))]))


def _kernel(
    x: Array, y: Array | None, length: Lengths, nu: float | None = None, period: float | None = None
) -> Operator:
    given = detached(length, "length")
    listed = np.atleast_1d(given.tolist() if hasattr(given, "tolist") else given)
    if listed.size == 0 or listed.dtype.kind not in "biuf":
        raise TypeError(f"length must be a real number, or one for each coordinate, and is {length!r}")
    shape = listed.ravel().astype(float).tolist(), nu, optional(real, "period", detached(period, "period"))
    if y is None:
        return _of_arrays(lambda points: _core.kernel(points, None, *shape), x=x)
    return _of_arrays(lambda rows, columns: _core.kernel(rows, columns, *shape), x=x, y=y)


def rbf(x: Array, length: Lengths, *, y: Array | None = None) -> Operator:
    """exp(−r²/(2·length²)) at the distances r between the rows of x, or between those of x and y."""
    return _kernel(x, y, length)


def matern(x: Array, length: Lengths, nu: float, *, y: Array | None = None) -> Operator:
    """As `rbf`, with Matérn's covariance of smoothness nu."""
    return _kernel(x, y, length, nu)


def periodic(x: Array, length: Lengths, period: float, *, y: Array | None = None) -> Operator:
    """exp(−2·Σ sin²(π·d/period)/length²), over the differences d of the coordinates."""
    return _kernel(x, y, length, period=period)


def hadamard(a: Operand, b: Operand) -> Operator:
    """The entrywise product."""
    left, right = operators(a, b)
    return wrap(_core.hadamard(left._held, right._held), left, right)


def kron(a: Operand, b: Operand, *more: Operand) -> Operator:
    factors = operators(a, b, *more)
    return wrap(functools.reduce(_core.kron, (factor._held for factor in factors)), *factors)


def kronsum(a: Operand, b: Operand) -> Operator:
    """A ⊗ I + I ⊗ B. SciPy's function of this name takes its operands in the other order."""
    left, right = operators(a, b)
    return wrap(_core.kronsum(left._held, right._held), left, right)


def _of_blocks(join: Callable[[list[_core.Held]], _core.Held], given: Iterable[Operand]) -> Operator:
    listed = list(given)
    blocks = operators(*listed) if listed else []
    return wrap(join([block._held for block in blocks]), *blocks)


def block_diag(first: Operand, *more: Operand) -> Operator:
    return _of_blocks(_core.block_diag, (first, *more))


def hstack(blocks: Iterable[Operand]) -> Operator:
    """Side by side."""
    return _of_blocks(_core.hstack, blocks)


def vstack(blocks: Iterable[Operand]) -> Operator:
    """One under the other."""
    return _of_blocks(_core.vstack, blocks)


def tril(a: Operand) -> Operator:
    (whole,) = operators(a)
    return wrap(_core.tril(whole._held), whole)


def triu(a: Operand) -> Operator:
    (whole,) = operators(a)
    return wrap(_core.triu(whole._held), whole)
