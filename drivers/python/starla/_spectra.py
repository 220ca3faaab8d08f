"""Singular values, eigenvalues and Krylov bases."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal

from . import _batches, _core
from ._arrays import DTYPES, Array, arithmetic_of, complex_of, real_of
from ._operator import Input, Operand, Triangle, settle_precision
from ._report import Options, choice, conclude, core_options, integer, optional, real

if TYPE_CHECKING:
    from typing_extensions import Unpack

    SvdMethod = Literal["auto", "two-stage", "gram", "randomized"]

__all__ = ["arnoldi", "eigs", "svd", "svdvals"]


def _svd(
    a: Operand,
    options: Options,
    method: str,
    *,
    vectors: bool,
    rank: int | None,
    center: bool,
    tol: float | None,
    maxiter: int | None,
    full: bool = False,
) -> Any:
    kind, rank = choice("method", method, _core.SvdMethod), optional(integer, "rank", rank)
    if _batches.is_batch(a):
        _batches.refuse(method=method, center=bool(center), tol=tol, maxiter=maxiter)
        return _batches.svd(a, vectors, full, rank, options)
    given = Input(a, "a", options)
    operand, _owner = given.operand()
    precision = arithmetic_of(DTYPES[operand.precision])
    u = vh = u_target = vh_target = None
    if vectors and given.dense:
        rows, cols = operand.shape
        count = rank if rank is not None and 0 < rank <= min(rows, cols) else min(rows, cols)
        u, u_target = given.home.target((rows, rows if full else count), precision)
        vh, vh_target = given.home.target((cols if full else count, cols), precision)
    found, held_u, held_vh = _core.svd(
        operand,
        u_target,
        vh_target,
        kind,
        rank,
        vectors,
        bool(center),
        optional(real, "tol", tol),
        optional(integer, "maxiter", maxiter),
        full,
        core_options(options),
    )
    if held_u and held_vh:
        u, vh = given.home.fetch(held_u), given.home.fetch(held_vh)
    values = given.home.take(found.values, real_of(precision))
    details: dict[str, Any] = {"converged": found.converged}
    if found.passes > 0:
        details.update(residuals=found.residuals, passes=found.passes)
    if centring := found.centring:
        details.update(
            means=centring.means,
            explained_variance=centring.explained_variance,
            explained_variance_ratio=centring.explained_variance_ratio,
        )
    shortfall = "not all singular triplets converged; raise tol or maxiter"
    return conclude(found.report, (u, values, vh) if vectors else values, shortfall, **details)


def svd(
    a: Operand,
    full_matrices: bool = False,
    *,
    rank: int | None = None,
    method: SvdMethod = "auto",
    center: bool = False,
    tol: float | None = None,
    maxiter: int | None = None,
    **options: Unpack[Options],
) -> tuple[Array, Array, Array]:
    """U, the descending singular values and Vᴴ, thin unless `full_matrices`; with `rank`, only the largest.

    `center` subtracts each column's mean, for a PCA. `tol` and `maxiter`, in passes over A, serve `randomized`.
    """
    u, values, vh = _svd(
        a, options, method, vectors=True, rank=rank, center=center, tol=tol, maxiter=maxiter, full=bool(full_matrices)
    )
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
    M: Operand | None = None,
    sigma: complex | None = None,
    *,
    which: Literal["LM", "SM", "LR", "SR"] = "LM",
    method: Literal["auto", "arnoldi", "lanczos", "lobpcg"] = "auto",
    preconditioner: Literal["auto", "none", "jacobi", "polynomial", "multilevel"] = "auto",
    tol: float | None = None,
    maxiter: int | None = None,
    return_eigenvectors: bool = True,
    triangle: Triangle = None,
    **options: Unpack[Options],
) -> Any:
    """k eigenvalues, 6 by default and the best first, and their vectors. The values of a Hermitian A are real.

    With a positive definite M they solve A·x = λ·M·x, and xᴴ·M·x = 1. With `sigma`, `which` judges 1/(λ − sigma), so by
    default the nearest come first.
    """
    given, mass = Input(a, "a", options, triangle), None if M is None else Input(M, "M", options, triangle)
    common = settle_precision(given, mass) if mass else ""
    operator, weights = given.operator(common), mass.operator(common) if mass else None
    if sigma is not None and not (hasattr(sigma, "__float__") or hasattr(sigma, "__complex__")):
        raise TypeError(f"sigma cannot be {sigma!r}")
    found, vectors = _core.eig(
        operator._held,
        optional(integer, "k", k),
        choice("which", which, _core.Which),
        choice("method", method, _core.EigMethod),
        choice("preconditioner", preconditioner, _core.Preconditioner),
        optional(real, "tol", tol),
        optional(integer, "maxiter", maxiter),
        bool(return_eigenvectors),
        None if sigma is None else complex(sigma),
        weights._held if weights else None,
        core_options(options),
    )
    precision = (real_of if method in ("lanczos", "lobpcg") or operator._held.is_hermitian else complex_of)(
        operator._precision
    )
    values = operator._home.take(found.values, precision)
    met = f"{sum(found.pair_converged)} of {len(values)} pairs meet the tolerance after {found.restarts} restarts"
    return conclude(
        found.report,
        (values, operator._home.fetch(vectors)) if vectors else values,
        f"{met}, but the search for better ones had not ended" if all(found.pair_converged) else f"only {met}",
        residuals=found.residuals,
        converged=found.converged,
        pair_converged=found.pair_converged,
        products=found.products,
        restarts=found.restarts,
    )


def arnoldi(a: Operand, steps: int, *, v0: Array | None = None, **options: Unpack[Options]) -> tuple[Array, Array]:
    """Q with steps + 1 orthonormal columns and the Hessenberg H, with A·Q[:, :steps] = Q·H. v0 is random by default."""
    given, start = Input(a, "a", options), None if v0 is None else Input(v0, "v0", options)
    operator = given.operator(settle_precision(given, start) if start else "")
    first = start.matrix(operator._precision) if start else None
    found, q, h = _core.arnoldi(operator._held, first, integer("steps", steps), core_options(options))
    result = operator._home.fetch(q), operator._home.fetch(h)
    return conclude(found.report, result, ritz_values=found.ritz_values, breakdowns=found.breakdowns)
