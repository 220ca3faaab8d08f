"""Hermitian eigenproblems and the SVD."""

import math
from typing import Any, Literal, NamedTuple

import torch
from torch import Tensor

from .. import _core
from .. import _eigh as plain_eigh
from .. import _spectra as plain
from .._errors import LinAlgError
from .._report import warn
from ._tensors import (
    Undifferentiated,
    backward_of,
    custom_op,
    largest,
    matrices,
    needs_gradient,
    new_matrices,
    new_values,
    quotient,
    relative,
    run_batch,
)


class EighResult(NamedTuple):
    eigenvalues: Tensor
    eigenvectors: Tensor


class SVDResult(NamedTuple):
    U: Tensor
    S: Tensor
    Vh: Tensor


@custom_op(lambda values, gvalues, *_: torch.empty_like(gvalues, memory_format=torch.contiguous_format))
def _vet_repeated_values(values: Tensor, gvalues: Tensor, projected: Tensor, name: str) -> Tensor:
    """Gives zeros. `projected` is the vectors' cotangent in their own basis."""
    zeros = torch.zeros_like(gvalues, memory_format=torch.contiguous_format)
    eps, rows, grows = torch.finfo(values.dtype).eps, values.unsqueeze(-2), gvalues.unsqueeze(-2)
    if not (relative(rows.diff(), largest(rows)) <= 4 * eps * max(math.sqrt(values.shape[-1]), 4)).any():
        return zeros
    repeats = relative(rows - rows.mT, largest(rows)) <= 16 * eps
    repeats &= ~torch.eye(values.shape[-1], dtype=torch.bool, device=values.device)
    uses_vectors = relative(projected, largest(projected)) > math.sqrt(eps)
    differs = repeats & (relative(grows - grows.mT, largest(grows)) > math.sqrt(eps))
    has_vectors = uses_vectors.any(-2, keepdim=True)
    if (differs & ~(has_vectors | has_vectors.mT)).any():
        raise LinAlgError(f"the derivative does not exist: the result tells repeated {name}s apart")
    if (differs | (repeats & uses_vectors & (grows != 0))).any():
        warn(
            [
                f"the result depends on repeated {name}s and on their vectors, so its gradient may be wrong within "
                "their subspace; that of a matrix function, such as sqrtm, is exact there"
            ]
        )
    return zeros


def _within_basis(values: Tensor, gvalues: Tensor, projected: Tensor, size: Tensor, name: str) -> Tensor:
    """The Hermitian part of the gradient, in the basis of the vectors."""
    rows = values.unsqueeze(-2)
    cause = f"the result depends on the phase of a vector, or on the choice of vectors for a repeated {name}"
    turned = quotient((projected - projected.mH) / 2, size, rows - rows.mT, largest(rows), cause)
    return turned + torch.diag_embed(
        gvalues + _vet_repeated_values(values.detach(), gvalues.detach(), projected.detach(), name)
    )


def _new_eigh(a: Tensor) -> tuple[Tensor, Tensor]:
    return new_values(a), new_matrices(a, *a.shape[-2:])


@custom_op(_new_eigh)
def _eigh(a: Tensor) -> tuple[Tensor, Tensor]:
    values, vectors = _new_eigh(a)
    run_batch(_core.eigh_batch, a, values.unsqueeze(-1), vectors)
    return values, vectors


@backward_of(_eigh)
def _(_needs: Any, _inputs: Any, outputs: Any, gvalues: Tensor, gvectors: Tensor) -> Any:
    values, vectors = outputs
    projected = vectors.mH @ gvectors
    return vectors @ _within_basis(values, gvalues, projected, largest(projected), "eigenvalue") @ vectors.mH


def _lower(a: Tensor, uplo: str) -> Tensor:
    if uplo not in ("L", "U"):
        raise ValueError(f"UPLO={uplo!r} is none of L, U")
    return matrices(a, square=True) if uplo == "L" else matrices(a, square=True).mH


def eigh(a: Tensor, UPLO: Literal["L", "U"] = "L") -> EighResult:
    """It reads one triangle, and its gradient is Hermitian."""
    return EighResult(*_eigh(_lower(a, UPLO)))


@custom_op(new_values)
def _eigvalsh(a: Tensor) -> Tensor:
    return torch.as_tensor(plain_eigh.eigvalsh(a.detach(), lower=True))


def eigvalsh(a: Tensor, UPLO: Literal["L", "U"] = "L") -> Tensor:
    a = _lower(a, UPLO)
    values: Tensor = _eigh(a)[0] if a.ndim > 2 or needs_gradient(a) else _eigvalsh(a)
    return values


def _new_svd(a: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    values = new_values(a)
    return new_matrices(a, a.shape[-2], values.shape[-1]), values, new_matrices(a, values.shape[-1], a.shape[-1])


@custom_op(_new_svd)
def _svd(a: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    u, values, vh = _new_svd(a)
    run_batch(_core.svd_batch, a, u, values.unsqueeze(-1), vh)
    return u, values, vh


@backward_of(_svd)
def _(_needs: Any, _inputs: Any, outputs: Any, gu: Tensor, gvalues: Tensor, gvh: Tensor) -> Any:
    u, values, vh = outputs
    v, gv, rows, grows = vh.mH, gvh.mH, values.unsqueeze(-2), gvalues.unsqueeze(-2)
    left, right = u.mH @ gu, vh @ gv
    size = (
        torch.maximum(largest(gu), largest(gv)) * math.sqrt(max(u.shape[-2], v.shape[-2]))
        if values.numel()
        else largest(left)
    )
    unit, cause = largest(rows), "the result depends on a singular value of zero, or on its vectors"
    apart = left - right
    inner = _within_basis(values, gvalues, left + right, size, "singular value")
    inner = inner + quotient((apart - apart.mH) / 2, size, rows + rows.mT, unit, cause)
    inner = inner + 0 * quotient(grows, largest(grows), rows, unit, cause).detach().isnan()  # |x| has a kink at 0
    gradient = u @ inner @ vh
    if u.shape[-2] > v.shape[-2]:
        return gradient + quotient(gu - u @ left, size, rows, unit, cause) @ vh
    if u.shape[-2] < v.shape[-2]:
        return gradient + u @ quotient(gv - v @ right, size, rows, unit, cause).mH
    return gradient


def _completed(basis: Tensor, a: Tensor) -> Tensor:
    """With more orthonormal columns, up to a square."""
    rows, cols = basis.shape[-2:]
    if rows == cols:
        return basis
    padded = torch.cat([basis.detach(), basis.new_zeros(*basis.shape[:-1], rows - cols)], -1)
    q, r = new_matrices(padded, rows, rows), new_matrices(padded, rows, rows)
    run_batch(_core.qr_batch, padded, q, r)
    error = LinAlgError("the derivative does not exist: the vectors that full_matrices adds are not unique")
    return torch.cat([basis, Undifferentiated.apply(q[..., cols:], a, error)], -1)


def svd(a: Tensor, full_matrices: bool = True) -> SVDResult:
    u, values, vh = _svd(matrices(a))
    return SVDResult(_completed(u, a), values, _completed(vh.mH, a).mH) if full_matrices else SVDResult(u, values, vh)


@custom_op(new_values)
def _svdvals(a: Tensor) -> Tensor:
    return torch.as_tensor(plain.svdvals(a.detach()))


def svdvals(a: Tensor) -> Tensor:
    a = matrices(a)
    values: Tensor = _svd(a)[1] if a.ndim > 2 or needs_gradient(a) else _svdvals(a)
    return values
