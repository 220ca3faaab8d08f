"""The Cholesky factorisation."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, NamedTuple

import torch
from torch import Tensor

from .. import _core
from .._errors import LinAlgError
from ._algebra import hermitian_part, identity_like, mirrored, per_matrix, product
from ._arguments import How, Options, how_of, matrices
from ._batches import new_info, new_like, reporting_failures, run_batch
from ._ops import Call, backward_of, custom_op, tangent_of
from ._refusals import unused
from ._triangular import substitute

if TYPE_CHECKING:
    from typing_extensions import Unpack


class CholeskyExResult(NamedTuple):
    L: Tensor
    info: Tensor


@custom_op(lambda a, *_: (new_like(a), new_info(a)))
def _cholesky(a: Tensor, reports: bool, math: str | None, check: bool) -> tuple[Tensor, Tensor]:
    """With `reports`, a member that fails has NaN for its factor, and raises nothing."""

    def factorise(reports: bool, a: Tensor) -> tuple[Tensor, _core.Batches | None]:
        factor = new_like(a)
        return factor, run_batch("cholesky", (math, check), a, factor, reports=reports)

    def failed_minor(a: Tensor, error: ValueError) -> int:
        if isinstance(error, LinAlgError):
            pivot = re.search(r"pivot (\d+)", str(error))
            return int(pivot[1]) if pivot else len(a)
        faulty_rows = (~a.tril().isfinite()).any(1).nonzero()
        if not len(faulty_rows):
            raise error
        first = int(faulty_rows[0])
        return int(reporting_failures(factorise, failed_minor, True, a[:first, :first])[1]) or first + 1

    return reporting_failures(factorise, failed_minor, reports, a)


def _between(factor: Tensor, middle: Tensor, how: How, *, adjoint: bool) -> Tensor:
    """L⁻¹·M·L⁻ᴴ, or L⁻ᴴ·M·L⁻¹, for a Hermitian M."""
    half = substitute(factor, middle, how, lower=True, adjoint=adjoint)
    return substitute(factor, half.mH, how, lower=True, adjoint=adjoint)


@backward_of(_cholesky)
def _(call: Call, g: Tensor, _ginfo: None) -> Tensor:
    (_a, reports, math, check), (factor, info) = call.inputs, call.outputs
    if reports:
        has_failed = per_matrix(info != 0)
        factor = torch.where(has_failed, identity_like(factor), factor)
        g = unused(has_failed, g, "the matrix is not positive definite")
    return _between(factor, mirrored(product(factor.mH, g)) / 2, (math, check), adjoint=True)


@tangent_of(_cholesky)
def _(call: Call, da: Tensor) -> Tensor:
    (_a, reports, math, check), (factor, info) = call.inputs, call.outputs
    usable = torch.where(per_matrix(info != 0), identity_like(factor), factor) if reports else factor
    inner = _between(usable, hermitian_part(da), (math, check), adjoint=False)
    return product(factor, (inner.tril() + inner.tril(-1)) / 2)


def cholesky_ex(
    a: Tensor, *, upper: bool = False, check_errors: bool = False, **options: Unpack[Options]
) -> CholeskyExResult:
    """`info` is the order of the first leading minor that is not positive definite, or 0. A failed factor is NaN."""
    a = matrices(a, square=True)
    factor, info = _cholesky(a.mH if upper else a, not check_errors, *how_of(options))
    return CholeskyExResult(factor.mH.resolve_conj() if upper else factor, info)


def cholesky(a: Tensor, *, upper: bool = False, **options: Unpack[Options]) -> Tensor:
    """It reads one triangle, and its gradient is Hermitian."""
    return cholesky_ex(a, upper=upper, check_errors=True, **options).L
