"""What every algorithm takes and tells."""

import enum
import functools
import operator
import sys
import threading
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Literal, TypedDict, TypeVar

from . import _core
from ._errors import LinAlgError, NoConvergence, StarlaWarning

__all__ = ["Report", "last_report"]

Result = TypeVar("Result")
Choice = TypeVar("Choice", bound=enum.Enum)


class Options(TypedDict, total=False):
    """Keywords of every algorithm, as the command line's options of the same names."""

    check: bool
    math: Literal["auto", "strict", "mixed", "fast", "emulated"]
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
    opencl_tasks: int = 0
    math: str = "strict"
    """The arithmetic that ran."""


_thread = threading.local()


def last_report() -> Report | None:
    """Of this thread's last algorithm, even if that did not converge."""
    return getattr(_thread, "report", None)


@functools.cache
def _values_of(kind: type[Choice]) -> dict[str, Choice]:
    return dict(kind.spellings())  # type: ignore[attr-defined]


def choice(name: str, value: str, kind: type[Choice]) -> Choice:
    values: dict[str, Choice] = _values_of(kind)
    if not isinstance(value, str) or value not in values:
        raise ValueError(f"{name}={value!r} is none of {', '.join(values)}")
    return values[value]


def integer(name: str, value: Any, least: int = -(2**63)) -> int:
    if not hasattr(value, "__index__") or not least <= operator.index(value) < least + 2**64:
        raise TypeError(f"{name} cannot be {value!r}")
    return operator.index(value)


def real(name: str, value: Any) -> float:
    if not hasattr(value, "__float__") or isinstance(value, complex):
        raise TypeError(f"{name} cannot be {value!r}")
    return float(value)


def optional(convert: Callable[[str, Any], Result], name: str, value: Any) -> Result | None:
    return None if value is None else convert(name, value)


def require_known(options: Options) -> None:
    for name in options.keys() - Options.__optional_keys__:
        raise TypeError(f"there is no keyword argument {name!r}")


def core_options(options: Options) -> _core.Options:
    require_known(options)
    math = choice("math", options.get("math", "auto"), _core.Math)
    return _core.Options(math, bool(options.get("check", False)), integer("seed", options.get("seed", 0), least=0))


def warn(messages: Iterable[str]) -> None:
    """At the first line outside this package."""
    for message in messages:
        level = 1
        while sys._getframe(level - 1).f_globals.get("__name__", "").split(".")[0] == __package__:
            level += 1
        warnings.warn(message, StarlaWarning, stacklevel=level)


def conclude(made: _core.Report, result: Result, if_unconverged: str = "", **details: Any) -> Result:
    """Keeps the report, and raises if the result is not good."""
    if made.error_estimate is not None:
        details["error_estimate"] = made.error_estimate
    if made.gpus > 1:
        details["gpus"] = made.gpus
    if made.bytes_sent:
        details |= {key: getattr(made, key) for key in ("bytes_sent", "bytes_received", "host_peak_bytes")}
    report = _thread.report = Report(
        made.method,
        made.seconds,
        made.cpu_tasks,
        made.cuda_tasks,
        made.bytes_to_gpu,
        made.bytes_from_gpu,
        made.gpu_peak_bytes,
        made.check,
        made.warnings,
        details,
        made.opencl_tasks,
        made.math,
    )
    if not details.get("converged", True):
        raise NoConvergence(if_unconverged or report.warnings[-1], result)
    if report.check is not None and not report.check < 30:
        raise LinAlgError(f"the check failed: the scaled residual is {report.check:.3g}, not under 30")
    warn(report.warnings)
    return result
