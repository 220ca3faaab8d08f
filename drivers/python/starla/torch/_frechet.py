"""Matrix functions of tensors, and their Fréchet derivatives. A function is "exp", "log" or "pow", with an exponent."""

import math
from typing import Any

import torch
from torch import Tensor

from .. import _functions as plain
from .._operator import Operator as Plain
from ._algebra import diagonal_of, hermitian_part, identity_like, largest, per_matrix, product
from ._arguments import How
from ._batches import new_like, run_batch
from ._eigh import eigh
from ._ops import Call, LinAlgError, backward_of, custom_op, tangent_of


def of_plain(a: Any, name: str, p: float, floor: float | None, **options: Any) -> Any:
    return plain.powm(a, p, floor=floor, **options) if name == "pow" else getattr(plain, f"{name}m")(a, **options)


@custom_op(new_like)
def matrix_function(a: Tensor, name: str, p: float, floor: float | None, math: str | None, check: bool) -> Tensor:
    result = new_like(a)
    run_batch(f"{name}m", (math, check), a, result, extra=(p, floor) if name == "pow" else ())
    return result


def _with_corner(a: Tensor, e: Tensor) -> Tensor:
    """[[A, E], [0, A]]. The upper right corner of its function is the derivative along E (Mathias, 1996)."""
    return torch.cat([torch.cat([a, e], -1), torch.cat([torch.zeros_like(a), a], -1)], -2)


@custom_op(lambda a, _e: a.new_empty((*a.shape[:-2], 1, 1), dtype=a.dtype.to_real()), is_constant=True)
def _balance(a: Tensor, e: Tensor) -> Tensor:
    """A factor that makes E as large as A."""
    least = math.sqrt(torch.finfo(a.dtype).tiny)
    return (largest(a).clamp_min(least) / largest(e).clamp_min(least)).clamp_max(1 / least**2)


def _divided_differences(values: Tensor, name: str, p: float) -> Tensor:
    """(f(x) − f(y))/(x − y) for all pairs of a row, without cancellation, and the slope where they are equal."""
    high, low = torch.maximum(values, values.mT), torch.minimum(values, values.mT)
    gaps = high - low
    if name == "exp":
        return high.exp() * torch.where(gaps > 0, -torch.expm1(-gaps) / gaps, 1)
    shrink = torch.where(2 * gaps < high, torch.log1p(-gaps / high), (low / high).log())
    if name == "log":
        return torch.where(gaps > 0, -shrink / gaps, 1 / high)
    return high ** (p - 1) * torch.where(gaps > 0, -torch.expm1(p * shrink) * high / gaps, p) if p else 0 * gaps


def _refuse(is_faulty: Tensor, cause: str) -> None:
    if is_faulty.any():
        place = f"matrix {int(is_faulty.flatten().int().argmax()) + 1} of the batch: " if is_faulty.ndim > 2 else ""
        raise LinAlgError(f"{place}the derivative does not exist: {cause}")


def _any(marks: Tensor) -> Tensor:
    return marks.any(-1, keepdim=True).any(-2, keepdim=True)


def _above_floor(values: Tensor, projected: Tensor, p: float, floor: float, noise: float, adjoint: bool) -> Tensor:
    """The derivative of a power with a positive floor, in the basis of the eigenvectors."""
    top = values[..., -1:]
    raised, is_raised = torch.maximum(values, floor * top), values < floor * top
    gaps = values - values.mT
    shares = torch.where(gaps == 0, (~is_raised).double(), (raised - raised.mT) / gaps)
    inner = _divided_differences(raised, "pow", p) * shares * projected
    if not is_raised.any():
        return inner
    # The floor moves with the largest eigenvalue.
    slopes = torch.where(is_raised, p * (floor * top) ** (p - 1) * floor, 0)
    is_repeated = top - values[..., -2:-1] <= noise * top
    _refuse(
        _any(is_raised) & is_repeated & _any(projected != 0),
        "the floor follows the largest eigenvalue, which is repeated",
    )
    if adjoint:
        inner[..., -1, -1] += (slopes.squeeze(-2) * diagonal_of(projected)).sum(-1)
    else:
        diagonal_of(inner).add_(slopes.squeeze(-2) * projected[..., -1, -1:])
    return inner


def _of_hermitian(
    a: Tensor, e: Tensor, name: str, p: float, floor: float | None, adjoint: bool, check: bool
) -> tuple[Tensor, Tensor]:
    """By divided differences, which are exact at repeated eigenvalues (Daleckii and Krein, 1965).

    They need the digits of the small eigenvalues, so all is in FP64. It also marks the members for which even that does
    not find them.
    """
    noise = torch.finfo(a.dtype).eps * max(math.sqrt(a.shape[-1]), 2)
    a, e = (x.to(torch.promote_types(x.dtype, torch.float64)) for x in (hermitian_part(a), e))
    values, vectors = eigh(a, check=check)
    values, projected = values.unsqueeze(-2), product(vectors.mH, e, vectors)

    def result(inner: Tensor, is_lost: Tensor | None = None) -> tuple[Tensor, Tensor]:
        return product(vectors, inner, vectors.mH), _any(values > math.inf if is_lost is None else is_lost)

    if name == "exp":
        return result(_divided_differences(values, name, p) * projected)
    if floor:
        return result(_above_floor(values, projected, p, floor, 4 * noise, adjoint))
    quotients = (vectors.conj() * product(a, vectors)).real.sum(-2, keepdim=True)
    is_lost = values <= 100 * (quotients - values).abs()
    if name == "log" or p < 0:
        return result(_divided_differences(values, name, p) * projected, is_lost)
    rounding = noise * (vectors.abs().square() * diagonal_of(a).abs().unsqueeze(-1)).sum(-2, keepdim=True)
    is_zero = is_lost | (values <= rounding)
    # A floor of 0 takes eigenvalues that are truly negative, and the function is flat there.
    is_flat = values < -rounding if floor == 0 else torch.zeros_like(is_zero)
    is_steep = (is_zero & ~is_flat) & (is_zero & ~is_flat).mT
    if p <= 1:
        is_used = projected.abs() > math.sqrt(noise) * largest(projected)
        _refuse(_any(is_steep & is_used), f"the power {p} is infinitely steep at the eigenvalue 0")
    raised, kept = torch.where(is_zero, 0, values), torch.where(is_zero & ~is_flat, 0, values)
    shares = torch.where(is_flat | is_flat.mT, (raised - raised.mT) / (kept - kept.mT), 1)
    differences = torch.where(is_zero & is_zero.mT, 0, _divided_differences(raised, name, p) * shares)
    return result(differences * projected)


def _in_corner(a: Tensor, e: Tensor, name: str, p: float, adjoint: bool, how: How) -> Tensor:
    scale, order = _balance(a, e), a.shape[-1]
    whole: Tensor = matrix_function(_with_corner(a.mH if adjoint else a, e * scale), name, p, None, *how)
    return whole[..., :order, order:] / scale


def _is_hermitian(a: Tensor) -> Tensor:
    """A member of a batch that is not plainly so takes the general rule, which holds for all."""
    if a.ndim == 2:
        return per_matrix(torch.tensor(Plain(a)._held.is_hermitian, device=a.device))
    roots = diagonal_of(a).abs().sqrt().unsqueeze(-1)
    return ~_any((a - a.mH).abs() > 100 * torch.finfo(a.dtype).eps * roots * roots.mT)


@custom_op(new_like)
def frechet(
    a: Tensor, e: Tensor, adjoint: bool, name: str, p: float, floor: float | None, math: str | None, check: bool
) -> Tensor:
    """The derivative of the function at A along E, or with `adjoint` the gradient for the cotangent E."""
    if not a.numel():
        return new_like(a)
    # A cotangent that is not finite gives NaN, as in PyTorch, whose loss scaling counts on it.
    is_invalid = _any(~e.isfinite())
    is_open, result = _any(e != 0) & ~is_invalid, new_like(a).zero_().masked_fill_(is_invalid, torch.nan)

    def only(members: Tensor) -> tuple[Tensor, Tensor]:
        """The other members become harmless, so that an error names its member by its place in the whole batch."""
        return torch.where(members, a, 2 * identity_like(a)), torch.where(members, e, 0)

    is_polynomial = name == "pow" and p == round(p)
    if floor is not None or not is_polynomial:
        is_hermitian = is_open if floor is not None else is_open & _is_hermitian(a)
        if is_hermitian.any():
            found, is_lost = _of_hermitian(*only(is_hermitian), name, p, floor, adjoint, check)
            result.copy_(torch.where(is_hermitian & ~is_lost, found, result))
            is_open = is_open & (~is_hermitian | is_lost)
    if is_open.any():
        result.copy_(torch.where(is_open, _in_corner(*only(is_open), name, p, adjoint, (math, check)), result))
    return result


@backward_of(matrix_function)
def _(call: Call, g: Tensor) -> Any:
    return frechet(call.inputs[0], g, True, *call.inputs[1:])


@tangent_of(matrix_function)
def _(call: Call, da: Tensor) -> Any:
    return frechet(call.inputs[0], da, False, *call.inputs[1:])


def _doubled(call: Call) -> tuple[Tensor, Tensor]:
    """The matrix whose function has the derivative in its corner, and the factor that the corner has."""
    a, e, adjoint, _name, _p, floor, *_how = call.inputs
    if floor is not None:
        raise NotImplementedError("the second derivative of a power with a floor is not built")
    scale = _balance(a, e)
    return _with_corner(a.mH if adjoint else a, e * scale), scale


@backward_of(frechet)
def _(call: Call, g: Tensor) -> tuple[Tensor | None, Tensor | None]:
    a, _e, adjoint, *function = call.inputs
    ge = frechet(a, g, not adjoint, *function) if call.needs[1] else None
    if not call.needs[0]:
        return None, ge
    (doubled, scale), order = _doubled(call), a.shape[-1]
    whole = frechet(doubled, _with_corner(torch.zeros_like(g), g), True, *function)
    ga = (whole[..., :order, :order] + whole[..., order:, order:]) / scale
    return ga.mH if adjoint else ga, ge


@tangent_of(frechet)
def _(call: Call, da: Tensor, de: Tensor) -> Any:
    a, _e, adjoint, *function = call.inputs
    (doubled, scale), order = _doubled(call), a.shape[-1]
    whole = frechet(doubled, _with_corner(da.mH if adjoint else da, de * scale), False, *function)
    return whole[..., :order, order:] / scale
