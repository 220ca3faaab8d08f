"""Matrix functions, of tensors and of operators."""

import math
from typing import Any

import torch
from torch import Tensor

from .. import _functions as plain
from .._errors import LinAlgError
from .._operator import Operator as Plain
from .._structure import diagonal
from ._cotangents import Cotangent, Whole, entries_of
from ._operator import Operator, node
from ._solvers import inv
from ._spectra import eigh
from ._tensors import (
    backward_of,
    custom_op,
    floating,
    largest,
    matrices,
    needs_gradient,
    new_matrices,
    new_values,
    without_second_derivative,
)

_LARGEST_FORMED = 8192


def _of_plain(a: Any, name: str, p: float, **options: Any) -> Any:
    return plain.powm(a, p, **options) if name == "pow" else getattr(plain, f"{name}m")(a, **options)


def _is_whole_power(name: str, p: float) -> bool:
    return name == "pow" and p == round(p)


def _is_hermitian(a: Tensor) -> bool:
    sizes = a.detach().abs().amax(-1, keepdim=True).sqrt()
    return bool(((a - a.mH).abs() <= 16 * torch.finfo(sizes.dtype).eps * sizes * sizes.mT).all())


@custom_op(lambda a, *_: new_matrices(a, *a.shape[-2:]))
def _matrix_function(a: Tensor, name: str, p: float) -> Tensor:
    result = new_matrices(a, *a.shape[-2:])
    for one, target in zip(a.detach().reshape(-1, *a.shape[-2:]), result.view(-1, *a.shape[-2:])):
        target.copy_(_of_plain(one, name, p))
    return result


@backward_of(_matrix_function)
def _(_needs: Any, inputs: Any, _outputs: Any, g: Tensor) -> Any:
    return _frechet_adjoint(inputs[0], g, *inputs[1:])


def _frechet_adjoint(a: Tensor, g: Tensor, name: str, p: float) -> Any:
    """It is the corner of f([[Aᴴ, G], [0, Aᴴ]]) (Mathias, 1996)."""
    tiny, order = torch.finfo(a.dtype).tiny, a.shape[-1]
    scale = (largest(a).clamp_min(math.sqrt(tiny)) / largest(g).clamp_min(math.sqrt(tiny))).clamp_max(1 / tiny)
    top, bottom = torch.cat([a.mH, g * scale], -1), torch.cat([torch.zeros_like(g), a.mH], -1)
    return _matrix_function(torch.cat([top, bottom], -2), name, p)[..., :order, order:] / scale


def _in_domain(values: Tensor, name: str, p: float) -> Tensor:
    """Rounding errors may leave the zeros of a semidefinite matrix on either side."""
    if name != "pow" or p < 0:
        return values
    noise = 4 * torch.finfo(values.dtype).eps * math.sqrt(values.shape[-1]) * values.abs().amax(-1, keepdim=True)
    return torch.where((values < 0) & (values >= -noise), 0, values)


def _new_spectral(a: Tensor, *_: Any) -> tuple[Tensor, Tensor, Tensor]:
    return a.new_empty(a.shape), new_values(a), new_matrices(a, *a.shape[-2:])


@custom_op(_new_spectral)
def _hermitian_function(a: Tensor, name: str, p: float) -> tuple[Tensor, Tensor, Tensor]:
    """Also the eigenvalues and the eigenvectors, for the backward pass."""
    values, vectors = eigh(a.detach())
    values = _in_domain(values, name, p)
    images = _of_plain(diagonal(values.flatten()), name, p) @ torch.ones_like(values).flatten()
    return vectors * images.reshape(values.shape).unsqueeze(-2) @ vectors.mH, values, vectors


@custom_op(lambda values, vectors, *_: vectors.new_empty(vectors.shape))
def _by_divided_differences(values: Tensor, vectors: Tensor, g: Tensor, name: str, p: float) -> Tensor:
    """They stay finite at repeated eigenvalues (Daleckii and Krein, 1965)."""
    rows = values.unsqueeze(-2)
    high = torch.maximum(rows, rows.mT)
    gaps = high - torch.minimum(rows, rows.mT)
    if name == "exp":
        differences = high.exp() * torch.where(gaps > 0, -torch.expm1(-gaps) / gaps, 1)
    else:
        shrink = torch.where(2 * gaps < high, torch.log1p(-gaps / high), (torch.minimum(rows, rows.mT) / high).log())
        ratio = -shrink if name == "log" else -torch.expm1(p * shrink)
        differences = high ** ((p if name == "pow" else 0) - 1) * torch.where(
            gaps > 0, ratio * high / gaps, p if name == "pow" else 1
        )
    projected = vectors.mH @ g @ vectors
    if name == "pow" and 0 < p < 1:
        eps = torch.finfo(values.dtype).eps
        is_steep = high <= eps * largest(rows)
        if (is_steep & (projected.abs() > math.sqrt(eps) * largest(projected))).any():
            raise LinAlgError(f"the derivative does not exist: the power {p} is infinitely steep at the eigenvalue 0")
        differences = torch.where(is_steep, 0, differences)
    return vectors @ (differences * projected) @ vectors.mH


without_second_derivative(_by_divided_differences, "a function of a Hermitian matrix")


@backward_of(_hermitian_function)
def _(_needs: Any, inputs: Any, outputs: Any, g: Tensor, *_unused: Tensor) -> Any:
    return _by_divided_differences(*outputs[1:], g, *inputs[1:])


def _of_tensor(a: Tensor, name: str, p: float) -> Any:
    a = matrices(a, square=True)
    if _is_whole_power(name, p):
        return torch.linalg.matrix_power(inv(a) if p < 0 else a, abs(round(p)))
    if a.numel() == 0:
        return a.clone()
    if (a.ndim > 2 or needs_gradient(a)) and _is_hermitian(a):
        return _hermitian_function(a, name, p)[0]
    return _matrix_function(a, name, p)


def _of_operator(a: Operator, name: str, p: float, **options: Any) -> Operator:
    def rule(g: Cotangent) -> list[tuple[Operator, Whole]]:
        if a.shape[0] > _LARGEST_FORMED:
            raise NotImplementedError(
                f"the derivative of a function by its operator is not built beyond order {_LARGEST_FORMED}"
            )
        entries, cotangent = floating(entries_of(a.plain, g.device), g.entries())
        if _is_whole_power(name, p) or not _is_hermitian(entries):
            gradient = _frechet_adjoint(entries, cotangent, name, p)
        else:
            gradient = _by_divided_differences(*_hermitian_function(entries, name, p)[1:], cotangent, name, p)
        return [(a, Whole(Plain(gradient), g.device))]

    return node("function", _of_plain(a.plain, name, p, **options), rule, [a])


def _function(a: Any, name: str, p: float, options: dict[str, Any]) -> Any:
    if not isinstance(a, Tensor):
        return _of_operator(Operator(a), name, p, **options)
    for keyword in options:
        raise TypeError(f"{keyword} is for an operator, and a is a tensor")
    return _of_tensor(a, name, p)


def expm(a: Any, **options: Any) -> Any:
    """As `starla.expm`: a tensor for a tensor, and otherwise a lazy operator."""
    return _function(a, "exp", 0.0, options)


def logm(a: Any, **options: Any) -> Any:
    return _function(a, "log", 0.0, options)


def sqrtm(a: Any, **options: Any) -> Any:
    return _function(a, "pow", 0.5, options)


def powm(a: Any, p: float, **options: Any) -> Any:
    if getattr(p, "requires_grad", False):
        raise NotImplementedError("the derivative by the exponent is not built; use expm(p * logm(a))")
    if not math.isfinite(p):
        raise ValueError(f"p must be finite, and is {p}")
    return _function(a, "pow", float(p), options)
