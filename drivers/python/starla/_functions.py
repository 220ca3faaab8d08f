"""Functions of matrices. Each gives an array for an array, and for any other operand a lazy operator.

The leading dimensions of an array are a batch. `tol` bounds the estimated error of a Krylov method. Logarithms, roots
and powers are the principal ones, so they refuse a negative eigenvalue.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _core, _runtime, _sources
from ._arrays import Array, Dense, arithmetic_of, detached
from ._operator import Input, Operand, wrap
from ._report import Options, conclude, core_options, optional, real

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = ["expm", "logm", "powm", "sqrtm"]


def _of_batch(run: Callable[..., _core.Report], a: Array, options: _core.Options) -> Array:
    *leading, rows, cols = a.shape
    if rows != cols:
        raise ValueError(f"the matrices are {rows}x{cols}, not square")
    shape = (math.prod(leading), rows, cols)
    stack = Dense(a.reshape(shape[0] * rows, cols), "a")
    result = stack.home.empty(shape, arithmetic_of(stack.precision), by_rows=True)
    if 0 in shape:
        return result.reshape(a.shape)
    entries = stack.entries.reshape(shape)
    if isinstance(entries, np.ndarray) and not entries.flags.writeable:
        entries = entries.copy()  # the bindings of batches take no read-only array
    _runtime.start()
    report = run(_core.Target(*stack.home.lend(entries)), _core.Target(*stack.home.lend(result)), options)
    return conclude(report, result.reshape(a.shape))


def _function(
    make: Callable[..., _core.Held],
    run_batch: Callable[..., _core.Report],
    a: Operand,
    tol: float | None,
    options: Options,
) -> Any:
    how = core_options(options)
    if isinstance(a, list | tuple):
        a = np.asarray(a)
    if Input.is_dense(a) and getattr(a, "ndim", 2) > 2:
        return _of_batch(run_batch, a, how)
    given = Input(a, "a", options)
    operator = given.operator()
    lazy = wrap(make(operator._held, tol=optional(real, "tol", tol)), operator)
    if not given.dense and not _sources.is_path(a):
        return lazy
    report, entries = _core.form_with_report(lazy._held, options.get("tile"), how)
    return conclude(report, given.home.fetch(entries))


def expm(a: Operand, *, tol: float | None = None, **options: Unpack[Options]) -> Any:
    """The matrix exponential. For an operator, `expm(-t * a) @ v` takes only products with it."""
    return _function(_core.expm, _core.expm_batch, a, tol, options)


def logm(a: Operand, *, tol: float | None = None, **options: Unpack[Options]) -> Any:
    """The principal logarithm."""
    return _function(_core.logm, _core.logm_batch, a, tol, options)


def sqrtm(a: Operand, *, tol: float | None = None, **options: Unpack[Options]) -> Any:
    """The principal square root. A may be singular, if its eigenvalue 0 has all its eigenvectors."""
    return powm(a, 0.5, tol=tol, **options)


def powm(
    a: Operand, p: float, *, floor: float | None = None, tol: float | None = None, **options: Unpack[Options]
) -> Any:
    """A to the real power p.

    With a `floor`, A must be Hermitian, and its eigenvalues under `floor` times the largest are raised to that.
    """
    power: dict[str, Any] = {"p": real("p", detached(p, "p")), "floor": optional(real, "floor", floor)}
    return _function(partial(_core.powm, **power), partial(_core.powm_batch, **power), a, tol, options)
