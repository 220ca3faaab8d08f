"""The QR factorisation, and the completion of an orthonormal basis."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import torch
from torch import Tensor

from ._algebra import diagonal_of, identity_like, largest, mirrored, product, split_at
from ._arguments import How, Options, how_of, matrices
from ._batches import by_columns, new_matrices, run_batch
from ._ops import Call, backward_of, custom_op, tangent_of
from ._refusals import unused
from ._repeats import column_norms, vanishing
from ._triangular import substitute

if TYPE_CHECKING:
    from typing_extensions import Unpack

_DEPENDENT = "the columns are dependent"


class QRResult(NamedTuple):
    Q: Tensor
    R: Tensor


def _new_qr(a: Tensor, *_: Any) -> tuple[Tensor, Tensor]:
    rows, cols = a.shape[-2:]
    return new_matrices(a, rows, torch.sym_min(rows, cols)), new_matrices(a, torch.sym_min(rows, cols), cols)


@custom_op(_new_qr)
def _qr(a: Tensor, math: str | None, check: bool) -> tuple[Tensor, Tensor]:
    q, r = _new_qr(a)
    run_batch("qr", (math, check), a, q, r)
    return q, r


def _leading_square(r: Tensor) -> tuple[Tensor, Tensor]:
    """Marks Q's columns from the first that A does not determine, and gives R's square with those of I there."""
    square = r[..., : r.shape[-2]]
    lengths = square.detach().abs().sum(-2)
    is_dependent = diagonal_of(square).detach().abs() <= 16 * torch.finfo(lengths.dtype).eps * lengths
    is_free = (is_dependent.cumsum(-1) > 0).unsqueeze(-2)
    return is_free, torch.where(is_free, identity_like(square), square)


@backward_of(_qr)
def _(call: Call, gq: Tensor | None, gr: Tensor | None) -> Tensor:
    (a, math, check), (q, r) = call.inputs, call.outputs
    order = q.shape[-1]
    is_free, square = _leading_square(r)
    gq = torch.zeros_like(q) if gq is None else unused(is_free, gq, _DEPENDENT)
    gr = torch.zeros_like(r) if gr is None else unused(is_free.mT, gr.triu(), _DEPENDENT)
    # The columns of R that determine none of Q are Qᴴ times those of A.
    gsquare = torch.where(is_free, 0, split_at(gr, order)[0])
    grest = gr - torch.nn.functional.pad(gsquare, (0, a.shape[-1] - order))
    gq = gq + product(a, grest.mH)
    right_side = gq + product(q, mirrored(product(square, gsquare.mH) - product(gq.mH, q)))
    solved = substitute(square, right_side.mH, (math, check), lower=False).mH
    return product(q, grest) + torch.nn.functional.pad(solved, (0, a.shape[-1] - order))


@tangent_of(_qr)
def _(call: Call, da: Tensor) -> tuple[Tensor, Tensor]:
    (a, math, check), (q, r) = call.inputs, call.outputs
    is_free, square = _leading_square(r)
    dsquare, drest = split_at(unused(is_free.any(-1, keepdim=True), da, _DEPENDENT), q.shape[-1])
    solved = substitute(square, dsquare.mH, (math, check), lower=False, adjoint=True).mH
    inner = product(q.mH, solved)
    inner = inner + inner.mH
    upper = (inner.triu() + inner.triu(1)) / 2
    dq = solved - product(q, upper)
    rest = product(dq.mH, a[..., q.shape[-1] :]) + product(q.mH, drest)
    return dq, torch.cat([product(upper, square), rest], -1)


def _new_complement(basis: Tensor, *_: Any) -> Tensor:
    return new_matrices(basis, basis.shape[-2], basis.shape[-2] - basis.shape[-1])


@custom_op(_new_complement)
def _complement(basis: Tensor, math: str | None, check: bool) -> Tensor:
    rows, cols = basis.shape[-2:]
    return by_columns(_qr(torch.nn.functional.pad(basis, (0, rows - cols)), math, check)[0][..., cols:].clone())


@backward_of(_complement)
def _(call: Call, g: Tensor) -> Tensor:
    basis, (complement,) = call.inputs[0], call.outputs
    inner = product(complement.mH, g)
    cause = "the vectors that full_matrices or mode='complete' adds are not unique"
    marks = vanishing(torch.ones_like(inner, dtype=torch.bool), inner - inner.mH, largest(column_norms(g)), cause)
    return -product(complement, product(g.mH, basis)) * marks.all(-1, keepdim=True).all(-2, keepdim=True)


@tangent_of(_complement)
def _(call: Call, dbasis: Tensor) -> Tensor:
    """Of all tangents that keep the complement orthogonal, this one does not turn it within its own span."""
    return -product(call.inputs[0], product(dbasis.mH, call.outputs[0]))


def completed(basis: Tensor, how: How) -> Tensor:
    """With more orthonormal columns, up to a square."""
    return basis if basis.shape[-2] == basis.shape[-1] else torch.cat([basis, _complement(basis, *how)], -1)


def qr(a: Tensor, mode: Literal["reduced", "complete", "r"] = "reduced", **options: Unpack[Options]) -> QRResult:
    """The thin factors, or with `mode="complete"` a square Q. With `mode="r"`, Q is empty."""
    if mode not in ("reduced", "complete", "r"):
        raise ValueError(f"mode={mode!r} is none of reduced, complete, r")
    how = how_of(options)
    q, r = _qr(matrices(a), *how)
    if mode == "complete":
        return QRResult(completed(q, how), torch.nn.functional.pad(r, (0, 0, 0, q.shape[-2] - q.shape[-1])))
    return QRResult(q if mode == "reduced" else q.new_empty(0), r)
