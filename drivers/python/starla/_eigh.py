"""Dense Hermitian eigenproblems. The arguments are SciPy's, but both triangles are read unless `lower` names one."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _batches, _core
from ._arrays import DTYPES, Array, arithmetic_of, common_home, real_of
from ._operator import Input, Operand, Triangle, settle_precision
from ._report import Options, Result, conclude, core_options, integer, real

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = ["eigh", "eigvalsh"]


def _ends(convert: Callable[[str, Any], Result], name: str, given: Any) -> tuple[Result, Result] | None:
    if given is None:
        return None
    if not hasattr(given, "__len__") or len(given) != 2:
        raise ValueError(f"{name} must be a pair, and is {given!r}")
    return convert(name, given[0]), convert(name, given[1])


def _is_factor(b: Any) -> bool:
    """Whether it is a pair from `cho_factor`, and not a matrix that is written as a tuple of rows."""
    return isinstance(b, tuple) and len(b) == 2 and isinstance(b[1], int | np.bool_) and not np.isscalar(b[0])


def eigh(
    a: Operand,
    b: Operand | tuple[Array, bool] | None = None,
    *,
    lower: bool | None = None,
    eigvals_only: bool = False,
    subset_by_index: Sequence[int] | None = None,
    subset_by_value: Sequence[float] | None = None,
    overwrite_a: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
    **options: Unpack[Options],
) -> Any:
    """The ascending eigenvalues of A·x = λ·x, or of A·x = λ·B·x for a positive definite B, and their vectors.

    `subset_by_index` is the first and the last, from 0. `subset_by_value` takes those in (low, high].
    `b` may be what `cho_factor` gave for B, so that a loop factors it only once.
    """
    triangle: Triangle = None if lower is None else ("lower" if lower else "upper")
    subsets = _ends(integer, "subset_by_index", subset_by_index), _ends(real, "subset_by_value", subset_by_value)
    if _batches.is_batch(a):
        _batches.refuse(b=b, subset_by_value=subset_by_value)
        return _batches.eigh(a, triangle, not eigvals_only, subsets[0], options)
    left = Input(a, "a", options, triangle)
    factor: Any = b if _is_factor(b) else None
    right = Input(factor[0], "b", options) if factor else None if b is None else Input(b, "b", options, triangle)
    precision = arithmetic_of(settle_precision(left, right)) if right else ""
    tiles = left.matrix(precision)
    precision = DTYPES[tiles.precision]
    how = not eigvals_only, *subsets, core_options(options)
    if right and factor:
        found, vectors = _core.eigh_with_cholesky(tiles, right.matrix(precision), bool(factor[1]), *how)
    else:
        found, vectors = _core.eigh(tiles, right.matrix(precision) if right else None, *how)
    home = common_home(left.home, (right or left).home)
    values = home.take(found.values, real_of(precision))
    return conclude(found.report, (values, home.fetch(vectors)) if vectors else values)


def eigvalsh(
    a: Operand,
    b: Operand | tuple[Array, bool] | None = None,
    *,
    lower: bool | None = None,
    subset_by_index: Sequence[int] | None = None,
    subset_by_value: Sequence[float] | None = None,
    overwrite_a: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
    **options: Unpack[Options],
) -> Array:
    """The values alone, as `eigh` gives them."""
    return eigh(
        a,
        b,
        lower=lower,
        eigvals_only=True,
        subset_by_index=subset_by_index,
        subset_by_value=subset_by_value,
        **options,
    )
