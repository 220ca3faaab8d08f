"""Checks and converts the arguments of the functions on tensors. `torch.compile` traces all of this."""

from collections.abc import Mapping
from typing import Any, Literal, TypedDict

import torch
from torch import Tensor

from .. import _report
from .._arrays import PRECISIONS, arithmetic_of, has_tangent


class Options(TypedDict, total=False):
    """The keywords of every function, as in `starla`."""

    math: Literal["auto", "strict", "mixed", "fast", "emulated"]
    check: bool


How = tuple[str | None, bool]
"""`math` and `check`, as the last two arguments of a custom operator."""

_ARITHMETIC = {getattr(torch, name): getattr(torch, arithmetic_of(name)) for name in PRECISIONS}


def has_operator_keywords(options: Mapping[str, Any]) -> bool:
    return any(name not in ("math", "check") for name in options)


def how_of(options: Mapping[str, Any]) -> How:
    for name in options:
        if name not in ("math", "check"):
            raise TypeError(f"there is no keyword argument {name!r} for a tensor")
    return options.get("math"), bool(options.get("check", False))


def keywords(math: str | None, check: bool) -> _report.Options:
    """For a function of `starla`."""
    given: Any = {"check": check} if math is None else {"check": check, "math": math}
    options: _report.Options = given
    return options


def floating(*tensors: Tensor) -> list[Tensor]:
    """In one precision that has arithmetic."""
    dtype = torch.bool
    for tensor in tensors:
        if not isinstance(tensor, Tensor) or tensor.layout != torch.strided:
            raise TypeError(f"a dense tensor is needed, and this is a {type(tensor).__name__}")
        if tensor.device != tensors[0].device:
            raise ValueError(f"the tensors are on {tensors[0].device} and {tensor.device}, but they need one device")
        dtype = torch.promote_types(dtype, tensor.dtype)
    dtype = _ARITHMETIC.get(dtype, torch.complex64 if dtype.is_complex else torch.float64)
    return [tensor if tensor.dtype == dtype else tensor.to(dtype) for tensor in tensors]


def matrices(a: Tensor, *, square: bool = False) -> Tensor:
    (a,) = floating(a)
    if a.ndim < 2:
        raise ValueError(f"a has {a.ndim} dimensions, and a matrix or a batch of them is needed")
    if square and a.shape[-2] != a.shape[-1]:
        raise ValueError(f"a is {a.shape[-2]}x{a.shape[-1]}, not square")
    return a


def is_vector(a: Tensor, b: Tensor) -> bool:
    """Whether the right-hand sides are vectors, by the rule of `torch.linalg.solve`."""
    return bool(b.ndim == 1 or (b.ndim == a.ndim - 1 and b.shape == a.shape[:-1]))


def broadcast_sides(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    """With the same batch dimensions."""
    if b.ndim < 2 or b.shape[-2] != a.shape[-2]:
        raise ValueError(f"a is {tuple(a.shape)} and b is {tuple(b.shape)}, but they need the same number of rows")
    if a.shape[:-2] == b.shape[:-2]:
        return a, b
    batch = torch.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    return a.expand(*batch, -1, -1), b.expand(*batch, -1, -1)


def on_either_side(solve: Any, a: Tensor, b: Tensor, left: bool) -> Tensor:
    """Solves A·X = B, or X·A = B, by `solve(a, b, adjoint)`. One matrix takes a whole batch of B as its columns."""
    b = b if left or b.ndim < 2 else b.mH
    wide, b = broadcast_sides(a, b)
    if a.ndim == 2 < b.ndim:
        columns = b.movedim(-2, 0)
        x = solve(a, columns.flatten(1), not left).reshape(columns.shape).movedim(0, -2)
    else:
        x = solve(wide, b, not left)
    return x if left else x.mH.resolve_conj()


def needs_gradient(*tensors: Tensor) -> bool:
    return torch.is_grad_enabled() and any(tensor.requires_grad for tensor in tensors)


def require_reverse_mode(*values: Any) -> None:
    """An operator holds the plain values of its tensors, so it would lose a tangent or a transform's wrapper."""
    is_dual = any(isinstance(value, Tensor) and has_tangent(value) for value in values)
    if is_dual or torch._C._are_functorch_transforms_active():
        raise NotImplementedError(
            "an operator has gradients by backward() and torch.autograd.grad alone; the forward mode and torch.func "
            "need dense tensors"
        )


def constant(value: Any, name: str, advice: str = "") -> Any:
    """A number by which there is no derivative."""
    if not isinstance(value, Tensor):
        return value
    if value.requires_grad or has_tangent(value):
        raise NotImplementedError(f"the derivative by {name} is not built{advice}")
    return value.item()
