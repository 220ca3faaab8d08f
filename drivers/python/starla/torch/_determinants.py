"""Determinants of tensors."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from ._algebra import identity_like, per_matrix, product
from ._arguments import How, Options, how_of, matrices
from ._batches import by_columns, new_like, quietly, run_batch
from ._ops import Call, backward_of, custom_op, tangent_of
from ._refusals import unused, zeros_unless
from ._svd import thin_svd
from ._systems import inverse_or_zeros

if TYPE_CHECKING:
    from typing_extensions import Unpack

SINGULAR = "the determinant is zero"


def _new_determinants(a: Tensor, *_: Any) -> tuple[Tensor, Tensor]:
    return a.new_ones(a.shape[:-2]), a.new_zeros(a.shape[:-2], dtype=torch.float64)


@custom_op(_new_determinants)
def _slogdet(a: Tensor, math: str | None, check: bool) -> tuple[Tensor, Tensor]:
    """The logarithms are in FP64, so that their exponentials have all the digits of FP32."""
    signs, logarithms = _new_determinants(a)
    run_batch("slogdet", (math, check), a, per_matrix(signs), per_matrix(logarithms))
    return signs, logarithms


def _inverse(call: Call) -> tuple[Tensor, Tensor]:
    """As `inverse_or_zeros`. The members that are known to be singular do not spoil the batch."""
    (a, math, check), is_zero = call.inputs, call.outputs[0] == 0
    inverse, is_singular = inverse_or_zeros(torch.where(per_matrix(is_zero), identity_like(a), a), (math, check))
    return inverse, is_singular | is_zero


@backward_of(_slogdet)
def _(call: Call, gsigns: Tensor | None, glogarithms: Tensor | None) -> Tensor:
    signs = call.outputs[0]
    weights = torch.zeros_like(signs) if glogarithms is None else glogarithms.to(signs.dtype)
    if gsigns is not None and signs.is_complex():
        weights = weights + 1j * (signs.conj() * gsigns).imag
    inverse, is_singular = _inverse(call)
    return per_matrix(unused(is_singular, weights, SINGULAR)) * inverse.mH


@tangent_of(_slogdet)
def _(call: Call, da: Tensor) -> tuple[Tensor, Tensor]:
    signs, (inverse, is_singular) = call.outputs[0], _inverse(call)
    trace = (inverse.mT * unused(per_matrix(is_singular), da, SINGULAR)).sum((-2, -1))
    return 1j * trace.imag * signs if signs.is_complex() else torch.zeros_like(signs), trace.real.double()


def slogdet(a: Tensor, how: How) -> tuple[Tensor, Tensor]:
    signs, logarithms = _slogdet(matrices(a, square=True), *how)
    return signs, logarithms.to(signs.real.dtype)


@custom_op(lambda a, *_: a.new_empty(a.shape[:-2]))
def _det(a: Tensor, math: str | None, check: bool) -> Tensor:
    signs, logarithms = _slogdet(a, math, check)
    return (signs * logarithms.exp()).to(a.dtype)


def _cofactors_by_svd(a: Tensor, how: How) -> Tensor:
    """The adjugate is well conditioned where the inverse is not (Stewart, 1998)."""
    u, values, vh = thin_svd(a, how)
    logarithms = torch.nn.functional.pad(values.double().log(), (1, 1))
    of_others = logarithms.cumsum(-1)[..., :-2] + logarithms.flip(-1).cumsum(-1).flip(-1)[..., 2:]
    signs = _slogdet(u, *how)[0] * _slogdet(vh, *how)[0]
    return per_matrix(signs.conj()) * product(u * of_others.exp().unsqueeze(-2).to(u.dtype), vh)


@custom_op(new_like)
def _cofactors(a: Tensor, math: str | None, check: bool) -> Tensor:
    """The gradient of the determinant, conj(det A)·A⁻ᴴ, which a singular matrix has too."""
    with quietly():
        (signs, logarithms), (inverse, is_singular) = _slogdet(a, math, check), inverse_or_zeros(a, (math, check))
    half = per_matrix((logarithms / 2).exp())  # the determinant itself may be out of range
    cofactors = by_columns((per_matrix(signs.conj()) * inverse.mH * half * half).to(a.dtype))
    # The determinant's rounding error is this many times ε, and the inverse does not share it.
    condition = (a * inverse.mT).abs().sum((-2, -1))
    is_doubtful = is_singular | (condition > 1000 * a.shape[-1])
    if is_doubtful.any():
        cofactors[is_doubtful] = _cofactors_by_svd(a[is_doubtful], (math, check))
    return cofactors


@backward_of(_cofactors)
@tangent_of(_cofactors)
def _(call: Call, change: Tensor) -> Tensor:
    (a, math, check), (cofactors,) = call.inputs, call.outputs
    inverse, is_singular = inverse_or_zeros(a, (math, check))
    message = "the second derivative of the determinant of a singular matrix is not built"
    change = change + zeros_unless(per_matrix(is_singular), change, message, is_built=False)
    trace = (inverse.mT * change).sum((-2, -1), keepdim=True)
    return trace.conj() * cofactors - product(cofactors, change.mH, inverse.mH)


@backward_of(_det)
def _(call: Call, g: Tensor) -> Any:
    return per_matrix(g) * _cofactors(*call.inputs)


@tangent_of(_det)
def _(call: Call, da: Tensor) -> Any:
    return (_cofactors(*call.inputs).conj() * da).sum((-2, -1))


def det(a: Tensor, **options: Unpack[Options]) -> Tensor:
    """The determinant. It has a gradient at a singular matrix too."""
    determinants: Tensor = _det(matrices(a, square=True), *how_of(options))
    return determinants
