"""Cholesky, QR and least squares."""

from typing import Any, Literal, NamedTuple

import torch
from torch import Tensor

from .. import _core
from .. import _factors as plain
from .._errors import LinAlgError
from ._spectra import svd, svdvals
from ._tensors import (
    Undifferentiated,
    backward_of,
    custom_op,
    floating,
    matrices,
    new_matrices,
    quotient,
    run_batch,
)


class QRResult(NamedTuple):
    Q: Tensor
    R: Tensor


class LstsqResult(NamedTuple):
    solution: Tensor
    residuals: Tensor
    rank: Tensor
    singular_values: Tensor


@custom_op(lambda r, b, lower: new_matrices(b, *b.shape[-2:]))
def _solve_triangular(r: Tensor, b: Tensor, lower: bool) -> Tensor:
    if r.ndim == 2 and b.numel():
        return torch.as_tensor(plain.solve_triangular(r.detach(), b.detach(), lower=lower))
    x = new_matrices(b, *b.shape[-2:])
    run_batch(_core.solve_batch, r.tril() if lower else r.triu(), b, x)
    return x


@backward_of(_solve_triangular)
def _(needs: Any, inputs: Any, outputs: Any, gx: Tensor) -> tuple[Tensor | None, Tensor]:
    (r, _b, lower), (x,) = inputs, outputs
    gb = _solve_triangular(r.mH, gx, not lower)
    return (torch.tril if lower else torch.triu)(-gb @ x.mH) if needs[0] else None, gb


def _mirrored(a: Tensor) -> Tensor:
    """The Hermitian matrix with the lower triangle of A."""
    return a.tril(-1) + a.tril(-1).mH + torch.diag_embed(a.diagonal(0, -2, -1).real)


@custom_op(lambda a: new_matrices(a, *a.shape[-2:]))
def _cholesky(a: Tensor) -> Tensor:
    factor = new_matrices(a, *a.shape[-2:])
    run_batch(_core.cholesky_batch, a, factor)
    return factor


@backward_of(_cholesky)
def _(_needs: Any, _inputs: Any, outputs: Any, gl: Tensor) -> Any:
    upper = outputs[0].mH
    return _solve_triangular(upper, _solve_triangular(upper, _mirrored(upper @ gl) / 2, False).mH, False)


def cholesky(a: Tensor, *, upper: bool = False) -> Tensor:
    """It reads one triangle, and its gradient is Hermitian."""
    a = matrices(a, square=True)
    factor: Tensor = _cholesky(a.mH).mH if upper else _cholesky(a)
    return factor


def _new_qr(a: Tensor) -> tuple[Tensor, Tensor]:
    rows, cols = a.shape[-2:]
    return new_matrices(a, rows, torch.sym_min(rows, cols)), new_matrices(a, torch.sym_min(rows, cols), cols)


@custom_op(_new_qr)
def _qr(a: Tensor) -> tuple[Tensor, Tensor]:
    q, r = _new_qr(a)
    run_batch(_core.qr_batch, a, q, r)
    return q, r


@backward_of(_qr)
def _(_needs: Any, inputs: Any, outputs: Any, gq: Tensor, gr: Tensor) -> Tensor:
    (a,), (q, r) = inputs, outputs
    order = q.shape[-1]
    gq = gq + a[..., order:] @ gr[..., order:].mH  # the columns beyond the square are Qᴴ times those of A
    square = r[..., :order]
    right_side = gq + q @ _mirrored(square @ gr[..., :order].mH - gq.mH @ q)
    # With R = U·D for a unit triangle U, only the division by D can fail.
    pivots = square.diagonal(0, -2, -1).unsqueeze(-2)
    lengths = torch.linalg.vector_norm(square.detach(), dim=-2, keepdim=True)
    scales = quotient(torch.ones_like(pivots), torch.ones_like(lengths), pivots, lengths, "the columns are dependent")
    solved = _solve_triangular(square * scales, right_side.mH, False).mH * scales
    return torch.cat([solved, q @ gr[..., order:]], -1)


def qr(a: Tensor, mode: Literal["reduced", "r"] = "reduced") -> QRResult:
    """The thin factors. With `mode="r"`, Q is empty."""
    if mode not in ("reduced", "r"):
        raise ValueError(f"mode={mode!r} is none of reduced, r")
    q, r = _qr(matrices(a))
    return QRResult(q if mode == "reduced" else q.new_empty(0), r)


def broadcast_sides(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor, bool]:
    """With the same batch dimensions, and whether B was given as vectors."""
    a, b = floating(matrices(a), b)
    is_vector = b.ndim == 1 or (b.ndim == a.ndim - 1 and b.shape == a.shape[:-1])
    b = b.unsqueeze(-1) if is_vector else b
    if b.ndim < 2 or b.shape[-2] != a.shape[-2]:
        raise ValueError(f"a is {tuple(a.shape)} and b is {tuple(b.shape)}, but they need the same number of rows")
    batch = torch.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    return a.expand(*batch, -1, -1), b.expand(*batch, -1, -1), is_vector


def lstsq(a: Tensor, b: Tensor, rcond: float | None = None) -> LstsqResult:
    """The solution of least norm. Singular values under `rcond` times the largest count as zero."""
    a, b, is_vector = broadcast_sides(a, b)
    rows, cols = a.shape[-2:]
    q, r = qr(a if rows >= cols else a.mH)
    values = svdvals(r)
    cutoff = torch.finfo(values.dtype).eps * max(rows, cols) if rcond is None else rcond
    counts = values > cutoff * values[..., :1]
    if not counts.all():
        u, s, vh = svd(a.detach(), full_matrices=False)
        inverse = vh.mH * torch.where(counts, 1 / s, 0).unsqueeze(-2) @ u.mH
        x = (
            Undifferentiated.apply(inverse, a, LinAlgError("the derivative does not exist: a does not have full rank"))
            @ b
        )
    elif rows >= cols:
        x = _solve_triangular(r, q.mH @ b, False)
    else:
        x = q @ _solve_triangular(r.mH, b, True)
    residuals = (a @ x - b).abs().square().sum(-2) if rows > cols and counts.all() else values.new_empty(0)
    return LstsqResult(x.squeeze(-1) if is_vector else x, residuals, counts.sum(-1), values)
