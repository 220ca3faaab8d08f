"""Hermitian eigenproblems."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import torch
from torch import Tensor

from ._algebra import diagonal_of, hermitian_part, largest, product
from ._arguments import How, Options, how_of, matrices, needs_gradient
from ._batches import new_like, new_values, run_batch
from ._ops import Call, backward_of, custom_op, tangent_of
from ._repeats import column_norms, find_repeats, quotient, split, turn_of_vectors, vetted

if TYPE_CHECKING:
    from typing_extensions import Unpack


class EighResult(NamedTuple):
    eigenvalues: Tensor
    eigenvectors: Tensor


def _new_eigh(a: Tensor, *_: Any) -> tuple[Tensor, Tensor]:
    return new_values(a), new_like(a)


@custom_op(_new_eigh)
def _eigh(a: Tensor, math: str | None, check: bool) -> tuple[Tensor, Tensor]:
    values, vectors = _new_eigh(a)
    run_batch("eigh", (math, check), a, values.unsqueeze(-1), vectors)
    return values, vectors


def eigenpairs(a: Tensor, how: How) -> EighResult:
    return EighResult(*_eigh(a, *how))


@backward_of(_eigh)
def _eigh_backward(call: Call, gvalues: Tensor | None, gvectors: Tensor | None) -> Tensor:
    values, vectors = call.outputs
    marks, row = find_repeats(call.inputs[0], vectors, values, vectors, is_hermitian=True), values.unsqueeze(-2)
    if gvectors is None:
        return product(vectors * vetted(gvalues, marks, "eigenvalue").unsqueeze(-2), vectors.mH)
    projected, sizes = product(vectors.mH, gvectors), column_norms(gvectors)
    inner = turn_of_vectors(projected, largest(sizes), row, marks[0], "eigenvalue")
    if gvalues is not None:
        inner = inner + torch.diag_embed(vetted(gvalues, marks, "eigenvalue", projected, sizes))
    return product(vectors, inner, vectors.mH)


@tangent_of(_eigh)
def _eigh_tangent(call: Call, da: Tensor) -> tuple[Tensor, Tensor]:
    values, vectors = call.outputs
    repeats, row = find_repeats(call.inputs[0], vectors, values, vectors, is_hermitian=True)[0], values.unsqueeze(-2)
    projected = product(vectors.mH, hermitian_part(da), vectors)
    dvalues = diagonal_of(projected).real
    turn = quotient(
        projected - torch.diag_embed(dvalues), largest(projected), row - row.mT, repeats, split("eigenvalue")
    )
    # The zeros on the diagonal tie the values' tangent to the test in the quotient.
    return dvalues + diagonal_of(turn).real, product(vectors, turn)


@custom_op(new_values)
def _eigvalsh(a: Tensor, math: str | None, check: bool) -> Tensor:
    values = new_values(a)
    run_batch("eigh", (math, check), a, values.unsqueeze(-1), None)
    return values


def _with_vectors(call: Call) -> Call:
    return Call(call.inputs, _eigh(*call.inputs), call.needs)


@backward_of(_eigvalsh)
def _(call: Call, gvalues: Tensor) -> Any:
    return _eigh_backward(_with_vectors(call), gvalues, None)


@tangent_of(_eigvalsh)
def _(call: Call, da: Tensor) -> Any:
    return _eigh_tangent(_with_vectors(call), da)[0]


def _lower(a: Tensor, uplo: str) -> Tensor:
    if uplo not in ("L", "U", "l", "u"):
        raise ValueError(f"UPLO={uplo!r} is none of L, U")
    return matrices(a, square=True) if uplo in "Ll" else matrices(a, square=True).mH


def eigh(a: Tensor, UPLO: Literal["L", "U"] = "L", **options: Unpack[Options]) -> EighResult:
    """It reads one triangle, and its gradient is Hermitian."""
    return eigenpairs(_lower(a, UPLO), how_of(options))


def eigvalsh(a: Tensor, UPLO: Literal["L", "U"] = "L", **options: Unpack[Options]) -> Tensor:
    a, how = _lower(a, UPLO), how_of(options)
    values: Tensor = _eigh(a, *how)[0] if needs_gradient(a) else _eigvalsh(a, *how)
    return values
