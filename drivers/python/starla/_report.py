"""What every algorithm takes and tells."""

import sys
import threading
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal, TypedDict, TypeVar

from ._errors import LinAlgError, NoConvergence, StarlaWarning

Result = TypeVar("Result")


class Options(TypedDict, total=False):
    """Keywords of every algorithm, as the command line's options of the same names."""

    check: bool
    math: Literal["strict", "fast"]
    seed: int
    tile: int | None


@dataclass(frozen=True)
class Report:
    """How a result was computed, and how good it is."""

    method: str
    seconds: float
    cpu_tasks: int
    cuda_tasks: int
    bytes_to_gpu: int
    bytes_from_gpu: int
    gpu_peak_bytes: int
    check: float | None
    """With `check=True`, the scaled residual, which is under 30."""
    warnings: list[str]
    details: dict[str, Any]
    """The algorithm's own figures, such as `residuals` and `standard_error`."""


_SHARED_KEYS = [field.name for field in fields(Report) if field.name != "details"]
_NO_DETAILS = {*_SHARED_KEYS, "matrices", "value", "values"}
_thread = threading.local()


def last_report() -> Report | None:
    """Of this thread's last algorithm, even if that did not converge."""
    return getattr(_thread, "report", None)


def choice(name: str, value: str, choices: Sequence[str]) -> int:
    if value not in choices:
        raise ValueError(f"{name}={value!r} is none of {', '.join(choices)}")
    return choices.index(value)


def core_options(options: Options, **own: Any) -> dict[str, Any]:
    for name in options.keys() - Options.__optional_keys__:
        raise TypeError(f"there is no keyword argument {name!r}")
    math = choice("math", options.get("math", "strict"), ["strict", "fast"])
    return {"check": False, "seed": 0, **options, "math": math, **own}


def warn(messages: Iterable[str]) -> None:
    """At the first line outside this package."""
    for message in messages:
        level = 1
        while sys._getframe(level - 1).f_globals.get("__package__") == __package__:
            level += 1
        warnings.warn(message, StarlaWarning, stacklevel=level)


def conclude(outcome: dict[str, Any], result: Result, if_unconverged: str = "") -> Result:
    """Keeps the report, and raises if the result is not good."""
    details = {key: outcome[key] for key in outcome.keys() - _NO_DETAILS}
    report = _thread.report = Report(**{key: outcome[key] for key in _SHARED_KEYS}, details=details)
    if not details.get("converged", True):
        raise NoConvergence(if_unconverged or report.warnings[-1], result)
    if report.check is not None and not report.check < 30:
        raise LinAlgError(f"the check failed: the scaled residual is {report.check:.3g}, not under 30")
    warn(report.warnings)
    return result
