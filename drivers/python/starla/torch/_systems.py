"""Solves, inverses and determinants of tensors."""

from typing import Any

import torch
from torch import Tensor

from .. import _core
from .. import _factors as plain
from .. import _solvers as plain_solvers
from .._errors import LinAlgError
from .._report import conclude
from ._factors import broadcast_sides
from ._tensors import (
    backward_of,
    custom_op,
    identity_like,
    lend_batch,
    matrices,
    needs_gradient,
    new_matrices,
    run_batch,
)

SINGULAR = "the derivative does not exist: the determinant is zero"


@custom_op(lambda a: (new_matrices(a, *a.shape), a.new_empty(len(a), dtype=torch.int32)))
def _lu_factor(a: Tensor) -> tuple[Tensor, Tensor]:
    return plain.lu_factor(a.detach())


@custom_op(lambda a, b, *_: new_matrices(b, *b.shape[-2:]))
def _solve(a: Tensor, b: Tensor, adjoint: bool, lu: Tensor | None, pivots: Tensor | None) -> Tensor:
    """With the factors of A, if they are given."""
    if lu is not None and b.numel():
        return torch.as_tensor(plain.lu_solve((lu, pivots), b.detach(), 2 if adjoint else 0))
    x = new_matrices(b, *b.shape[-2:])
    run_batch(_core.solve_batch, a.mH if adjoint else a, b, x)
    return x


@backward_of(_solve)
def _(needs: Any, inputs: Any, outputs: Any, gx: Tensor) -> tuple[Tensor | None, Tensor]:
    (a, _b, adjoint, *factors), (x,) = inputs, outputs
    gb = _solve(a, gx, not adjoint, *factors)
    return (-x @ gb.mH if adjoint else -gb @ x.mH) if needs[0] else None, gb


def _kept_factors(a: Tensor, *others: Tensor) -> tuple[Tensor | None, Tensor | None]:
    """For the backward pass. That of a batch factors again, in its one graph."""
    return _lu_factor(a.detach()) if a.ndim == 2 and a.numel() and needs_gradient(a, *others) else (None, None)


def solve(a: Tensor, b: Tensor) -> Tensor:
    a = matrices(a, square=True)
    wide, b, is_vector = broadcast_sides(a, b)
    if a.ndim == 2 < b.ndim:  # one factor serves all
        columns = b.movedim(-2, 0)
        x: Tensor = solve(a, columns.flatten(1)).reshape(columns.shape).movedim(0, -2)
        return x
    x = _solve(wide, b, False, *_kept_factors(wide, b))
    return x.squeeze(-1) if is_vector else x


@custom_op(lambda a: new_matrices(a, *a.shape[-2:]))
def _inv(a: Tensor) -> Tensor:
    if a.ndim == 2:
        return torch.as_tensor(plain_solvers.inv(a.detach()))
    x = new_matrices(a, *a.shape[-2:])
    run_batch(_core.solve_batch, a, identity_like(a), x)
    return x


@backward_of(_inv)
def _(_needs: Any, _inputs: Any, outputs: Any, gx: Tensor) -> Any:
    return -outputs[0].mH @ gx @ outputs[0].mH


def inv(a: Tensor) -> Tensor:
    inverse: Tensor = _inv(matrices(a, square=True))
    return inverse


def _new_determinants(a: Tensor, *_: Any) -> tuple[Tensor, Tensor]:
    return a.new_ones(a.shape[:-2]), a.new_zeros(a.shape[:-2], dtype=a.dtype.to_real())


@custom_op(_new_determinants)
def _slogdet(a: Tensor, lu: Tensor | None, pivots: Tensor | None) -> tuple[Tensor, Tensor]:
    signs, logarithms = _new_determinants(a)
    if lu is not None and pivots is not None:
        diagonal = lu.diagonal().to(torch.complex128 if a.is_complex() else torch.float64)
        swaps = (pivots != torch.arange(len(a), device=a.device)).sum()
        return signs.copy_(diagonal.sgn().prod() * (1 - 2 * (swaps % 2))), logarithms.copy_(diagonal.abs().log().sum())
    if a.numel():
        report, phases, values = _core.slogdet_batch(lend_batch(a))
        signs.view(-1).copy_(torch.from_numpy(phases if a.is_complex() else phases.real))
        logarithms.view(-1).copy_(torch.from_numpy(conclude(report, values)))
    return signs, logarithms


@custom_op(torch.empty_like)
def _nonzero_signs(signs: Tensor) -> Tensor:
    if not signs.all():
        raise LinAlgError(SINGULAR)
    return torch.ones_like(signs)


@backward_of(_slogdet)
def _(_needs: Any, inputs: Any, outputs: Any, gsigns: Tensor, glogarithms: Tensor) -> Any:
    (a, *factors), signs = inputs, outputs[0]
    weights = glogarithms + 1j * (signs.conj() * gsigns).imag if a.is_complex() else glogarithms
    weights = weights * _nonzero_signs(signs.detach())
    return _solve(a, weights[..., None, None] * identity_like(a), True, *factors)


def slogdet(a: Tensor) -> tuple[Tensor, Tensor]:
    a = matrices(a, square=True)
    try:
        factors = _kept_factors(a)
    except LinAlgError:  # a singular matrix has a determinant too
        factors = None, None
    signs, logarithms = _slogdet(a, *factors)
    return signs, logarithms
