"""Traces and diagonals: exact where the structure allows, and otherwise from random probes."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal

from . import _core
from ._arrays import Array
from ._operator import Input, Operand
from ._report import Options, Result, choice, conclude, core_options, integer, optional, real

if TYPE_CHECKING:
    from typing_extensions import Unpack

    Method = Literal["auto", "exact", "hutchinson", "hutch++", "xtrace", "xdiag"]
    Probe = Literal["rademacher", "normal"]

__all__ = ["diag", "trace"]


def _estimate_options(method: str, tol: float | None, probes: int | None, probe: str) -> _core.EstimateOptions:
    return _core.EstimateOptions(
        choice("method", method, _core.Estimator),
        optional(real, "tol", tol),
        optional(integer, "probes", probes),
        choice("probe", probe, _core.Probe),
    )


def _conclude(found: _core.Estimate, result: Result, **more: Any) -> Result:
    reached = f"the standard error is {found.standard_error:.3g} after {found.products} products"
    return conclude(
        found.report,
        result,
        f"{reached}, which does not meet the tolerance; raise tol or probes",
        standard_error=found.standard_error,
        products=found.products,
        converged=found.converged,
        rule=found.rule,
        **more,
    )


def trace(
    a: Operand,
    *,
    method: Method = "auto",
    tol: float | None = None,
    probes: int | None = None,
    probe: Probe = "rademacher",
    **options: Unpack[Options],
) -> float | complex:
    """`tol` bounds two standard errors over the trace. The report has the `standard_error`."""
    operator = Input(a, "a", options).operator()
    found = _core.trace(operator._held, _estimate_options(method, tol, probes, probe), core_options(options))
    return _conclude(found, operator._invariant(found.value))


def diag(
    a: Operand,
    k: int = 0,
    *,
    method: Method = "auto",
    tol: float | None = None,
    probes: int | None = None,
    probe: Probe = "rademacher",
    **options: Unpack[Options],
) -> Array:
    """The entries (i, i + k). The report has their `standard_errors`."""
    given = Input(a, "a", options)
    if given.is_vector:
        raise ValueError("a is a vector; diagonal(a) makes a diagonal operator of it")
    operator = given.operator()
    found = _core.diag(
        operator._held, integer("k", k), _estimate_options(method, tol, probes, probe), core_options(options)
    )
    return _conclude(
        found, operator._home.take(found.values, operator._precision), standard_errors=found.standard_errors
    )
