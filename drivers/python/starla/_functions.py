"""Functions of matrices. Each gives an array for an array, and for any other operand a lazy operator.

`tol` bounds the estimated error of a Krylov method. Logarithms, roots and powers are the principal ones, so they refuse
a negative eigenvalue.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from . import _core, _sources
from ._arrays import detached
from ._operator import Input, Operand, wrap
from ._report import Options, conclude, core_options, optional, real

if TYPE_CHECKING:
    from typing_extensions import Unpack


def _function(
    make: Callable[[_core.Held, float | None], _core.Held], a: Operand, tol: float | None, options: Options
) -> Any:
    given, how = Input(a, "a", options), core_options(options)
    operator = given.operator()
    lazy = wrap(make(operator._held, optional(real, "tol", tol)), operator)
    if not given.dense and not _sources.is_path(a):
        return lazy
    report, entries = _core.form_with_report(lazy._held, options.get("tile"), how)
    return conclude(report, given.home.fetch(entries))


def expm(a: Operand, *, tol: float | None = None, **options: Unpack[Options]) -> Any:
    """The matrix exponential. For an operator, `expm(-t * a) @ v` takes only products with it."""
    return _function(_core.expm, a, tol, options)


def logm(a: Operand, *, tol: float | None = None, **options: Unpack[Options]) -> Any:
    """The principal logarithm."""
    return _function(_core.logm, a, tol, options)


def sqrtm(a: Operand, *, tol: float | None = None, **options: Unpack[Options]) -> Any:
    """The principal square root. A Hermitian A may be singular."""
    return powm(a, 0.5, tol=tol, **options)


def powm(a: Operand, p: float, *, tol: float | None = None, **options: Unpack[Options]) -> Any:
    """A to the real power p."""
    exponent = real("p", detached(p, "p"))
    return _function(lambda held, tolerance: _core.powm(held, exponent, tolerance), a, tol, options)
