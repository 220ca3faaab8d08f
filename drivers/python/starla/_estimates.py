"""Traces and diagonals: exact where the structure allows, and otherwise from random probes."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal

from . import _core
from ._arrays import Array
from ._operator import Input, Operand
from ._report import Options, choice, conclude, core_options

if TYPE_CHECKING:
    from typing_extensions import Unpack

    Method = Literal["auto", "exact", "hutchinson", "hutch++", "xtrace", "xdiag"]
    Probe = Literal["rademacher", "normal"]


def _estimate_options(method: str, tol: float | None, probes: int | None, probe: str) -> dict[str, Any]:
    return {
        "method": choice("method", method, ["auto", "exact", "hutchinson", "hutch++", "xtrace", "xdiag"]),
        "tol": tol,
        "probes": probes,
        "probe": choice("probe", probe, ["rademacher", "normal"]),
    }


def _shortfall(outcome: dict[str, Any]) -> str:
    reached = f"the standard error is {outcome['standard_error']:.3g} after {outcome['products']} products"
    return f"{reached}, which does not meet the tolerance; raise tol or probes"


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
    how = core_options(options, **_estimate_options(method, tol, probes, probe))
    outcome = _core.trace(operator._held, how)
    return conclude(outcome, operator._invariant(outcome["value"]), _shortfall(outcome))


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
    outcome = _core.diag(operator._held, core_options(options, k=k, **_estimate_options(method, tol, probes, probe)))
    return conclude(outcome, operator._home.take(outcome["values"], operator._precision), _shortfall(outcome))
