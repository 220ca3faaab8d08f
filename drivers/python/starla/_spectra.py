"""Singular values, eigenvalues and Krylov bases."""

from __future__ import annotations

import numbers
from typing import TYPE_CHECKING, Any, Literal

from . import _core
from ._arrays import PRECISIONS, Array, arithmetic_of, complex_of, real_of
from ._operator import Input, Operand, settle_precision
from ._report import Options, choice, conclude, core_options

if TYPE_CHECKING:
    from typing_extensions import Unpack

    SvdMethod = Literal["auto", "two-stage", "gram", "randomized"]

PRECONDITIONERS = ["auto", "none", "jacobi", "polynomial", "multilevel"]


def _svd(a: Operand, options: Options, method: str, *, vectors: bool, **own: Any) -> Any:
    given = Input(a, "a", options)
    number = choice("method", method, ["auto", "two-stage", "gram", "randomized"])
    operator = None if given.dense else given.operator()
    held = operator._held if operator else given.matrix()
    precision = arithmetic_of(PRECISIONS[held.precision])
    u = vh = u_target = vh_target = None
    if vectors and given.dense:
        (rows, cols), rank = held.shape, own["rank"]
        count = rank if isinstance(rank, numbers.Integral) and 0 < int(rank) <= min(rows, cols) else min(rows, cols)
        u, u_target = given.home.target((rows, int(count)), precision)
        vh, vh_target = given.home.target((int(count), cols), precision)
    how = core_options(options, method=number, vectors=vectors, lazy=not given.dense, u=u_target, vt=vh_target, **own)
    outcome = _core.svd(held, how)
    result = given.home.take(outcome["values"], real_of(precision))
    if vectors:
        u, vh = (u, vh) if given.dense else map(given.home.fetch, outcome["matrices"])
        result = u, result, vh
    return conclude(outcome, result, "not all singular triplets converged; raise tol or maxiter")


def svd(
    a: Operand,
    full_matrices: Literal[False] = False,
    *,
    rank: int | None = None,
    method: SvdMethod = "auto",
    center: bool = False,
    tol: float | None = None,
    maxiter: int | None = None,
    **options: Unpack[Options],
) -> tuple[Array, Array, Array]:
    """The thin U, the descending singular values and Vᴴ; with `rank`, only the largest.

    `center` subtracts each column's mean, for a PCA. `tol` and `maxiter`, in passes over A, serve `randomized`.
    """
    if full_matrices:
        raise ValueError("full_matrices must be False: the factors are thin")
    u, values, vh = _svd(a, options, method, vectors=True, rank=rank, center=center, tol=tol, maxiter=maxiter)
    return u, values, vh


def svdvals(
    a: Operand,
    *,
    rank: int | None = None,
    method: SvdMethod = "auto",
    center: bool = False,
    tol: float | None = None,
    maxiter: int | None = None,
    **options: Unpack[Options],
) -> Array:
    """The singular values alone, as `svd` gives them."""
    return _svd(a, options, method, vectors=False, rank=rank, center=center, tol=tol, maxiter=maxiter)


def eigs(
    a: Operand,
    k: int | None = None,
    *,
    which: Literal["LM", "SM", "LR", "SR"] = "LM",
    method: Literal["auto", "arnoldi", "lanczos", "lobpcg"] = "auto",
    preconditioner: Literal["auto", "none", "jacobi", "polynomial", "multilevel"] = "auto",
    tol: float | None = None,
    maxiter: int | None = None,
    return_eigenvectors: bool = True,
    **options: Unpack[Options],
) -> Any:
    """k eigenvalues, 6 by default and the best first, and their vectors. The values of a Hermitian A are real."""
    operator = Input(a, "a", options).operator()
    how = core_options(
        options,
        k=k,
        which=choice("which", which, ["LM", "SM", "LR", "SR"]),
        method=choice("method", method, ["auto", "arnoldi", "lanczos", "lobpcg"]),
        preconditioner=choice("preconditioner", preconditioner, PRECONDITIONERS),
        tol=tol,
        maxiter=maxiter,
        return_eigenvectors=return_eigenvectors,
    )
    outcome = _core.eig(operator._held, how)
    precision = (real_of if operator._held.is_hermitian else complex_of)(operator._precision)
    result = operator._home.take(outcome["values"], precision)
    if return_eigenvectors:
        result = result, operator._home.fetch(outcome["matrices"][0])
    met = f"{sum(outcome['pair_converged'])} of {len(outcome['values'])} pairs meet the tolerance"
    return conclude(outcome, result, f"the search had not ended after {outcome['restarts']} restarts, and {met}")


def arnoldi(a: Operand, steps: int, *, v0: Array | None = None, **options: Unpack[Options]) -> tuple[Array, Array]:
    """Q with steps + 1 orthonormal columns and the Hessenberg H, with A·Q[:, :steps] = Q·H. v0 is random by default."""
    given, start = Input(a, "a", options), None if v0 is None else Input(v0, "v0", options)
    operator = given.operator(settle_precision(given, start) if start else "")
    first = start.matrix(operator._precision) if start else None
    outcome = _core.arnoldi(operator._held, core_options(options, steps=steps, v0=first))
    q, h = map(operator._home.fetch, outcome["matrices"])
    return conclude(outcome, (q, h))
