"""Registers the custom operators in `torch.ops.starla`, so that PyTorch's transforms take them for its own.

`torch.library.custom_op` has no forward mode, and gives tangents of zero. So each operator here gets an autograd kernel
that serves one level of differentiation, as those of ATen do, and `torch.func` nests the levels.

All tensors of one call have the same leading dimensions, which are its batch. The rules of the derivatives consist of
operators too, and only an operator's body may look at entries. That is why a rule can be traced and differentiated.
"""

import functools
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import torch
from torch import Tensor
from torch._functorch.utils import enable_single_level_autograd_function
from torch.autograd import forward_ad
from torch.autograd.forward_ad import _set_fwd_grad_enabled
from torch.autograd.function import _SingleLevelFunction

from .. import _errors

Rule = Callable[..., Any]
Function = TypeVar("Function", bound=Rule)

TAGS = (torch.Tag.cudagraph_unsafe, torch.Tag.flexible_layout)
"""An operator waits for Starla's workers or reads entries on the host, so no CUDA graph can hold it."""

_library = torch.library.Library("starla", "FRAGMENT")


class LinAlgError(_errors.LinAlgError, torch.linalg.LinAlgError):
    """Both `starla.LinAlgError` and `torch.linalg.LinAlgError` catch it."""


def eager(function: Function) -> Function:
    """Keeps `torch.compile` from tracing the function."""
    untraced: Function = torch._disable_dynamo(function)
    return untraced


@dataclass
class Call:
    """What the rule of a derivative knows of the operator's call."""

    inputs: list[Any]
    outputs: list[Tensor]
    needs: tuple[bool, ...]
    """Which inputs want a gradient."""


@dataclass
class _Rules:
    name: str
    by_mode: dict[str, Rule] = field(default_factory=dict)

    def apply(self, mode: str, ctx: Any, saved: list[Tensor | None], given: Any, count: int) -> tuple[Any, ...]:
        """Gives `count` results. A rule may leave out the last ones, which are None."""
        if mode not in self.by_mode:
            raise NotImplementedError(f"the derivative of {self.name} is not built")
        values = [other if tensor is None else tensor for tensor, other in zip(saved, ctx.others)]
        found = self.by_mode[mode](Call(values[: ctx.count], values[ctx.count :], ctx.needs_input_grad[1:]), *given)
        found = found if isinstance(found, tuple) else (found,)
        return (*found, *[None] * (count - len(found)))


_rules: dict[Any, _Rules] = {}


def _autograd_function(op: Any, body: Rule, rules: _Rules) -> Any:
    """Its first argument has the modes of differentiation, or is None where nothing needs the dispatcher."""

    def forward(ctx: Any, modes: tuple[bool, bool] | None, *inputs: Any) -> Any:
        if modes is None:
            with torch._C._AutoDispatchBelowADInplaceOrView():
                output = body(*inputs)
        else:
            # PyTorch has switched both modes off, and the outer levels of torch.func still need them.
            with torch.set_grad_enabled(modes[0]), _set_fwd_grad_enabled(modes[1]):  # noqa: SIM117
                with torch._C._AutoDispatchBelowADInplaceOrView():
                    output = op(*inputs)
        values = (*inputs, *(output if isinstance(output, tuple) else (output,)))
        tensors = [value if isinstance(value, Tensor) else None for value in values]
        ctx.others, ctx.count = [None if isinstance(value, Tensor) else value for value in values], len(inputs)
        ctx.save_for_backward(*tensors)
        ctx.save_for_forward(*tensors)
        ctx.set_materialize_grads(False)
        return output

    def backward(ctx: Any, *cotangents: Tensor | None) -> Any:
        if all(cotangent is None for cotangent in cotangents):
            return (None,) * (1 + ctx.count)
        return None, *rules.apply("backward", ctx, ctx.saved_tensors, cotangents, ctx.count)

    def jvp(ctx: Any, _modes: None, *tangents: Tensor | None) -> Any:
        with _set_fwd_grad_enabled(True):
            saved = [None if tensor is None else torch._unpack_dual(tensor, 0).primal for tensor in ctx.saved_tensors]
            given = [
                torch.zeros_like(tensor) if tangent is None else tangent
                for tensor, tangent in zip(saved, tangents)
                if tensor is not None
            ]
            return rules.apply("tangent", ctx, saved, given, len(saved) - ctx.count)

    methods = {method.__name__: staticmethod(method) for method in (forward, backward, jvp)}
    return type(f"Starla{rules.name.title().replace('_', '')}", (_SingleLevelFunction,), methods)


def _autograd_kernel(function: Any) -> Rule:
    def kernel(*inputs: Any) -> Any:
        with enable_single_level_autograd_function():
            return function.apply((torch.is_grad_enabled(), torch._C._is_fwd_grad_enabled()), *inputs)

    return kernel


def _constant_kernel(op: Any) -> Rule:
    def kernel(*inputs: Any) -> Any:
        with torch._C._AutoDispatchBelowADInplaceOrView():
            return op(*inputs)

    return kernel


def with_lazy_conjugates(body: Rule) -> Rule:
    """Under a dispatch mode, as in the first run of a compiled graph, PyTorch would ignore a body's own `conj()`."""

    @functools.wraps(body)
    def guarded(*inputs: Any) -> Any:
        excluding, key = torch._C._SetExcludeDispatchKeyGuard, torch.DispatchKey
        with excluding(key.Conjugate, False), excluding(key.Negative, False):
            return body(*inputs)

    return guarded


def _body_kernel(body: Rule) -> Rule:
    def kernel(*inputs: Any) -> Any:
        try:
            return body(
                *(value.detach() if isinstance(value, Tensor) and value.requires_grad else value for value in inputs)
            )
        except _errors.LinAlgError as error:
            if type(error) is not _errors.LinAlgError:
                raise
            raise LinAlgError(*error.args) from None

    return kernel


def _batching_rule(op: Any) -> Rule:
    def rule(info: Any, places: tuple[int | None, ...], *inputs: Any) -> tuple[Any, int]:
        def stacked(value: Any, place: int | None) -> Any:
            if not isinstance(value, Tensor):
                return value
            return value.expand(info.batch_size, *value.shape) if place is None else value.movedim(place, 0)

        return op(*map(stacked, inputs, places)), 0

    return rule


def _is_watched() -> bool:
    """Whether a transform, a tracer or a mode has to see the operator."""
    return bool(
        torch._C._are_functorch_transforms_active()
        or forward_ad._current_level >= 0
        or torch._C._len_torch_dispatch_stack()
        or torch._C._is_torch_function_mode_enabled()
        or torch._C._is_tracing()
    )


def _is_ordinary(tensor: Tensor) -> bool:
    return (
        type(tensor) in (Tensor, torch.nn.Parameter)
        and (tensor.is_cuda or tensor.is_cpu)
        and torch._C._has_storage(tensor)
        and not tensor._is_zerotensor()
    )


def _with_shortcut(op: Any, body: Rule, function: Any) -> Rule:
    """A trip through the dispatcher takes as long as a small batch does, so a plain call goes straight to the body."""

    def direct(*inputs: Any) -> Any:
        tensors = [value for value in inputs if isinstance(value, Tensor)]
        if _is_watched() or not all(map(_is_ordinary, tensors)):
            return op(*inputs)
        if function is not None and torch.is_grad_enabled() and any(tensor.requires_grad for tensor in tensors):
            return function.apply(None, *inputs)
        return body(*inputs)

    untraced = eager(direct)

    def call(*inputs: Any) -> Any:
        if torch.compiler.is_compiling():
            return op(*inputs)
        # The untraced form would import the compiler, which takes seconds.
        return (untraced if "torch._dynamo" in sys.modules else direct)(*inputs)

    return call


def custom_op(fake: Rule, tags: tuple[torch.Tag, ...] = TAGS, *, is_constant: bool = False) -> Callable[[Rule], Any]:
    """Registers a function under its name. `fake` gives results of the right shapes and strides, without entries.

    The results of a constant one have no derivative. A rule cannot detach a cotangent, which may be batched.
    """

    def register(body: Rule) -> Any:
        name = body.__name__.lstrip("_")
        schema = torch.library.infer_schema(body, mutates_args=(), op_name=name)
        _library.define(schema, tags=(torch.Tag.pt2_compliant_tag, *tags))
        op = getattr(torch.ops.starla, name).default
        rules, kernel = _Rules(name), _body_kernel(body)
        function = None if is_constant else _autograd_function(op, kernel, rules)
        _library.impl(name, eager(with_lazy_conjugates(kernel)), "CompositeExplicitAutograd")
        _library.impl(name, eager(_constant_kernel(op) if is_constant else _autograd_kernel(function)), "Autograd")
        torch.library.register_fake(op, fake, lib=_library)
        torch.library.register_vmap(op, _batching_rule(op), lib=_library)
        call = _with_shortcut(op, kernel, function)
        _rules[call] = rules
        return call

    return register


def backward_of(op: Any) -> Callable[[Rule], Rule]:
    """Registers `rule(call, *cotangents)`, which gives the inputs' gradients. An unused output's cotangent is None."""
    return lambda rule: _rules[op].by_mode.setdefault("backward", rule)


def tangent_of(op: Any) -> Callable[[Rule], Rule]:
    """Registers `rule(call, *tangents)`, which gets a tangent for each tensor and gives those of the outputs."""
    return lambda rule: _rules[op].by_mode.setdefault("tangent", rule)
