"""The singular value decomposition."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import torch
from torch import Tensor

from .. import _spectra as plain
from ._algebra import diagonal_of, hermitian_part, largest, product, split_at
from ._arguments import How, Options, how_of, keywords, matrices, needs_gradient
from ._batches import by_member, new_matrices, new_values, run_batch
from ._ops import Call, backward_of, custom_op, tangent_of
from ._qr import completed
from ._repeats import column_norms, find_repeats, quotient, split, turn_of_vectors, vanishing, vetted

if TYPE_CHECKING:
    from typing_extensions import Unpack

_LARGEST_TOGETHER = 1536
_NAME = "singular value"
_ZERO = "the result depends on a singular value of zero, or on its vectors"


class SVDResult(NamedTuple):
    U: Tensor
    S: Tensor
    Vh: Tensor


def _new_svd(a: Tensor, rank: int | None, *_: Any) -> tuple[Tensor, Tensor, Tensor]:
    rows, cols = a.shape[-2:]
    count = torch.sym_min(rows, cols) if rank is None else rank
    values = a.new_empty((*a.shape[:-2], count), dtype=a.dtype.to_real())
    return new_matrices(a, rows, count), values, new_matrices(a, count, cols)


@custom_op(_new_svd)
def _svd(a: Tensor, rank: int | None, math: str | None, check: bool) -> tuple[Tensor, Tensor, Tensor]:
    # Only a single matrix, or a large one, has a cheaper route to its largest triplets.
    if rank is not None and (a.ndim == 2 or not 0 < rank <= min(a.shape[-2:]) <= _LARGEST_TOGETHER):
        options = keywords(math, check)
        u, values, vh = by_member(lambda a: plain.svd(a, rank=rank, **options), lambda: _new_svd(a, rank), a)
        return u, values.to(a.dtype.to_real()), vh
    u, values, vh = _new_svd(a, None)
    run_batch("svd", (math, check), a, u, values.unsqueeze(-1), vh)
    if rank is None:
        return u, values, vh
    leading = zip(_new_svd(a, rank), (u[..., :rank], values[..., :rank], vh[..., :rank, :]))
    u, values, vh = (own.copy_(part) for own, part in leading)
    return u, values, vh


def thin_svd(a: Tensor, how: How) -> SVDResult:
    return SVDResult(*_svd(a, None, *how))


def _all_triplets(call: Call) -> tuple[Tensor, Tensor, Tensor]:
    """U, the values and V. The leading vectors turn towards all others, so their derivative needs those too."""
    (a, rank, math, check), (u, values, vh) = call.inputs, call.outputs
    if rank is None:
        return u, values, vh.mH
    whole = thin_svd(a, (math, check))
    pairs = zip((u, values, vh.mH), (whole.U, whole.S, whole.Vh.mH))
    u, values, v = (torch.cat([leading, every[..., rank:]], -1) for leading, every in pairs)
    return u, values, v


@backward_of(_svd)
def _svd_backward(call: Call, gu: Tensor | None, gvalues: Tensor | None, gvh: Tensor | None) -> Tensor:
    a, (u, values, vh) = call.inputs[0], call.outputs
    if gu is None and gvh is None:
        marks = find_repeats(a, u, values, vh.mH, is_hermitian=False)
        return product(u * vetted(gvalues, marks, _NAME).unsqueeze(-2), vh)
    u, values, v = _all_triplets(call)

    def padded(g: Tensor) -> Tensor:
        return torch.nn.functional.pad(g, (0, values.shape[-1] - g.shape[-1]))

    gu = torch.zeros_like(u) if gu is None else padded(gu)
    gv = torch.zeros_like(v) if gvh is None else padded(gvh.mH)
    (repeats, zeros), row = find_repeats(a, u, values, v, is_hermitian=False), values.unsqueeze(-2)
    sizes = column_norms(gu) + column_norms(gv)
    size, left, right = largest(sizes), product(u.mH, gu), product(v.mH, gv)
    together, apart = left + right, left - right
    inner = turn_of_vectors(together, size, row, repeats, _NAME)
    inner = inner + quotient((apart - apart.mH) / 2, size, row + row.mT, zeros & zeros.mT, _ZERO)
    if gvalues is not None:
        inner = inner + torch.diag_embed(vetted(padded(gvalues), (repeats, zeros), _NAME, together, sizes))
    gradient = product(u, inner, v.mH)
    if u.shape[-2] > v.shape[-2]:
        return gradient + product(quotient(gu - product(u, left), size, row, zeros, _ZERO), v.mH)
    if u.shape[-2] < v.shape[-2]:
        return gradient + product(u, quotient(gv - product(v, right), size, row, zeros, _ZERO).mH)
    return gradient


@tangent_of(_svd)
def _svd_tangent(call: Call, da: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    a, count = call.inputs[0], call.outputs[1].shape[-1]
    u, values, v = _all_triplets(call)
    (repeats, zeros), row = find_repeats(a, u, values, v, is_hermitian=False), values.unsqueeze(-2)
    image, coimage = product(da, v), product(da.mH, u)
    projected, size = product(u.mH, image), largest(column_norms(da))
    dvalues, hermitian = diagonal_of(projected).real, hermitian_part(projected)

    def first(x: Tensor) -> Tensor:
        return split_at(x, count)[0]

    def leading(numerator: Tensor, denominator: Tensor, is_zero: Tensor, cause: str) -> Tensor:
        return quotient(first(numerator), size, first(denominator), first(is_zero), cause)

    turn = leading(hermitian - torch.diag_embed(dvalues), row - row.mT, repeats, split(_NAME))
    twist = leading(projected - hermitian, row + row.mT, zeros & zeros.mT, _ZERO)
    du = product(u, turn + twist) + leading(image - product(u, projected), row, zeros, _ZERO)
    dv = product(v, turn - twist) + leading(coimage - product(v, projected.mH), row, zeros, _ZERO)
    # A value of 0 has a kink, which the whole tangent of its vectors must leave alone.
    moves = column_norms(image if a.shape[-2] >= a.shape[-1] else coimage)
    stays = vanishing(first(zeros), first(moves), size, _ZERO)
    return du, torch.where(stays.squeeze(-2), 0, first(dvalues) + diagonal_of(turn).real), dv.mH


def svd(
    a: Tensor,
    full_matrices: bool = True,
    *,
    driver: str | None = None,
    rank: int | None = None,
    **options: Unpack[Options],
) -> SVDResult:
    """With `rank`, only so many of the largest triplets. Starla chooses the method, whatever `driver` says."""
    a, how = matrices(a), how_of(options)
    if rank is not None and not 0 < rank <= min(a.shape[-2:]):
        raise ValueError(f"rank must lie between 1 and {min(a.shape[-2:])}, and is {rank}")
    u, values, vh = _svd(a, rank, *how)
    if not full_matrices or rank is not None:
        return SVDResult(u, values, vh)
    return SVDResult(completed(u, how), values, completed(vh.mT, how).mT)


@custom_op(new_values)
def _svdvals(a: Tensor, math: str | None, check: bool) -> Tensor:
    values = new_values(a)
    run_batch("svd", (math, check), a, None, values.unsqueeze(-1), None)
    return values


def _with_vectors(a: Tensor, how: How) -> Call:
    return Call([a, None, *how], list(thin_svd(a, how)), (True,))


def values_gradient(a: Tensor, gvalues: Tensor, how: How) -> Any:
    return _svd_backward(_with_vectors(a, how), None, gvalues, None)


@backward_of(_svdvals)
def _(call: Call, gvalues: Tensor) -> Any:
    a, math, check = call.inputs
    return values_gradient(a, gvalues, (math, check))


@tangent_of(_svdvals)
def _(call: Call, da: Tensor) -> Any:
    a, math, check = call.inputs
    return _svd_tangent(_with_vectors(a, (math, check)), da)[1]


@custom_op(new_values)
def values_tangent_or_nan(a: Tensor, da: Tensor, math: str | None, check: bool) -> Tensor:
    """For singular values that come beside another result, which must keep its tangent where they have none."""
    u, values, vh = thin_svd(a, (math, check))
    repeats, zeros = find_repeats(a, u, values, vh.mH, is_hermitian=False)
    is_simple = (repeats.sum(-2) == 1) & ~zeros.squeeze(-2)
    return torch.where(is_simple, (u.conj() * product(da, vh.mH)).real.sum(-2), torch.nan).contiguous()


@tangent_of(values_tangent_or_nan)
def _(call: Call, *_tangents: Tensor) -> Tensor:
    return torch.full_like(call.outputs[0], torch.nan)


def svdvals(a: Tensor, *, driver: str | None = None, **options: Unpack[Options]) -> Tensor:
    """Starla chooses the method, whatever `driver` says."""
    a, how = matrices(a), how_of(options)
    values: Tensor = thin_svd(a, how).S if needs_gradient(a) else _svdvals(a, *how)
    return values
