"""Functions of matrices. Each gives an array for an array, and for any other operand a lazy operator.

The leading dimensions of an array are a batch. `tol` bounds the estimated error of a Krylov method. Logarithms, roots
and powers are the principal ones, so they refuse a negative eigenvalue.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from . import _batches, _core, _sources
from ._arrays import detached
from ._operator import Input, Operand, wrap
from ._report import Options, conclude, core_options, optional, real

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = ["expm", "logm", "powm", "sqrtm"]


def _function(
    make: Callable[..., _core.Held],
    routine: str,
    a: Operand,
    tol: float | None,
    options: Options,
    **power: Any,
) -> Any:
    if _batches.is_batch(a):
        return _batches.square_function(routine, a, options, *power.values())
    how = core_options(options)
    given = Input(a, "a", options)
    operator = given.operator()
    lazy = wrap(make(operator._held, tol=optional(real, "tol", tol), **power), operator)
    if not given.dense and not _sources.is_path(a):
        return lazy
    report, entries = _core.form_with_report(lazy._held, options.get("tile"), how)
    return conclude(report, given.home.fetch(entries))


def expm(a: Operand, *, tol: float | None = None, **options: Unpack[Options]) -> Any:
    """The matrix exponential. For an operator, `expm(-t * a) @ v` takes only products with it."""
    return _function(_core.expm, "expm", a, tol, options)


def logm(a: Operand, *, tol: float | None = None, **options: Unpack[Options]) -> Any:
    """The principal logarithm."""
    return _function(_core.logm, "logm", a, tol, options)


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
    return _function(_core.powm, "powm", a, tol, options, **power)
