"""Tensors on their way to the library, and what the backward passes share."""

import math
from collections.abc import Callable
from functools import reduce
from typing import Any

import torch
from torch import Tensor

from .. import _core, _runtime
from .._arrays import Home, arithmetic_of, precision_of
from .._errors import LinAlgError
from .._report import conclude


def floating(*tensors: Tensor) -> list[Tensor]:
    """In one precision that has arithmetic."""
    for tensor in tensors:
        if not isinstance(tensor, Tensor) or tensor.layout != torch.strided:
            raise TypeError(f"a dense tensor is needed, and this is a {type(tensor).__name__}")
        if tensor.device != tensors[0].device:
            raise ValueError(f"the tensors are on {tensors[0].device} and {tensor.device}, but they need one device")
    dtype = reduce(torch.promote_types, (tensor.dtype for tensor in tensors))
    return [tensor.to(getattr(torch, arithmetic_of(precision_of(dtype)))) for tensor in tensors]


def matrices(a: Tensor, *, square: bool = False) -> Tensor:
    (a,) = floating(a)
    if a.ndim < 2:
        raise ValueError(f"a has {a.ndim} dimensions, and a matrix or a batch of them is needed")
    if square and a.shape[-2] != a.shape[-1]:
        raise ValueError(f"a is {a.shape[-2]}x{a.shape[-1]}, not square")
    return a


def needs_gradient(*tensors: Tensor) -> bool:
    return torch.is_grad_enabled() and any(tensor.requires_grad for tensor in tensors)


def new_matrices(like: Tensor, rows: int, cols: int) -> Tensor:
    """By columns, as the library's results are."""
    return like.new_empty((*like.shape[:-2], cols, rows)).mT


def new_values(like: Tensor) -> Tensor:
    return like.new_empty((*like.shape[:-2], torch.sym_min(*like.shape[-2:])), dtype=like.dtype.to_real())


def identity_like(a: Tensor) -> Tensor:
    return torch.eye(a.shape[-1], dtype=a.dtype, device=a.device).expand(a.shape)


def lend_batch(tensor: Tensor) -> _core.Target:
    _runtime.start()
    batch = tensor.detach().resolve_conj().resolve_neg().reshape(-1, *tensor.shape[-2:])
    return _core.Target(*Home("torch", tensor.device, tensor.is_cuda).lend(batch))


def run_batch(routine: Callable[..., _core.Report], *tensors: Tensor) -> None:
    if all(tensor.numel() for tensor in tensors):
        conclude(routine(*map(lend_batch, tensors)), None)


def custom_op(fake: Callable[..., Any]) -> Callable[[Callable[..., Any]], Any]:
    """Registers a function under its name. `fake` gives results of the right shapes, without entries."""

    def register(function: Callable[..., Any]) -> Any:
        op = torch.library.custom_op(f"starla::{function.__name__.lstrip('_')}", function, mutates_args=())
        op.register_fake(fake)
        return op

    return register


def backward_of(op: Any) -> Callable[[Callable[..., Any]], None]:
    """Registers `backward(needs, inputs, outputs, *cotangents)`. `needs` says which inputs want a gradient."""

    def save(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        everything = (*inputs, *(output if isinstance(output, tuple) else (output,)))
        ctx.save_for_backward(*(value if isinstance(value, Tensor) else None for value in everything))
        ctx.others, ctx.count = [None if isinstance(value, Tensor) else value for value in everything], len(inputs)

    def register(backward: Callable[..., Any]) -> None:
        def run(ctx: Any, *cotangents: Tensor) -> tuple[Tensor | None, ...]:
            saved = [other if tensor is None else tensor for tensor, other in zip(ctx.saved_tensors, ctx.others)]
            found = backward(ctx.needs_input_grad, saved[: ctx.count], saved[ctx.count :], *cotangents)
            found = found if isinstance(found, tuple) else (found,)
            return (*found, *[None] * (ctx.count - len(found)))

        op.register_autograd(run, setup_context=save)

    return register


def without_second_derivative(op: Any, of: str) -> None:
    def refuse(*_: Any) -> None:
        raise NotImplementedError(f"the second derivative of {of} is not built")

    op.register_autograd(refuse)


def largest(a: Tensor) -> Tensor:
    """The magnitude, in each matrix."""
    return a.detach().abs().amax((-2, -1), keepdim=True) if a.numel() else a.detach().abs()


@custom_op(
    lambda numerator, denominator, *_: torch.empty_like(
        numerator, dtype=torch.bool, memory_format=torch.contiguous_format
    )
)
def _zero_over_zero(numerator: Tensor, denominator: Tensor, cause: str) -> Tensor:
    """Where a quotient counts as 0. Both are magnitudes, over those of their rounding errors' sources."""
    eps = torch.finfo(denominator.dtype).eps
    noise = 4 * eps * max(math.sqrt(numerator.shape[-1]), 4)
    is_zero = denominator <= 16 * eps
    if (is_zero & (numerator > math.sqrt(eps))).any():
        raise LinAlgError(f"the derivative does not exist: {cause}")
    return (is_zero | ((denominator <= noise) & (numerator <= 4 * noise))).contiguous()


def relative(a: Tensor, size: Tensor) -> Tensor:
    return a.detach().abs() / size.clamp_min(torch.finfo(size.dtype).tiny)


def quotient(numerator: Tensor, size: Tensor, denominator: Tensor, unit: Tensor, cause: str) -> Tensor:
    """Takes 0/0 for 0, and raises for any other number over 0. Each is judged beside the size that follows it."""
    vanishes = _zero_over_zero(relative(numerator, size), relative(denominator, unit), cause)
    return torch.where(vanishes, 0, numerator / torch.where(vanishes, 1, denominator))


class Undifferentiated(torch.autograd.Function):
    """A value that depends on `source`, but raises `error` if a gradient flows back through it."""

    @staticmethod
    def forward(ctx: Any, value: Tensor, source: Tensor, error: Exception) -> Tensor:
        ctx.error = error
        return value.clone()

    @staticmethod
    def backward(ctx: Any, cotangent: Tensor) -> tuple[None, None, None]:
        if cotangent.any():
            raise ctx.error
        return None, None, None
