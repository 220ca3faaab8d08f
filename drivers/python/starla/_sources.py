"""Operators from what is not a dense array: files, sparse matrices and SciPy's linear operators."""

import os
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._arrays import PRECISIONS
from ._report import warn

Shape = tuple[int, ...]
Multiply = Callable[[NDArray[Any], int, bool], NDArray[Any]]


def is_path(a: Any) -> bool:
    return isinstance(a, str | os.PathLike)


def is_sparse(a: Any) -> bool:
    return hasattr(a, "tocsr")


def is_differentiable_operator(a: Any) -> bool:
    return isinstance(a, getattr(sys.modules.get("starla.torch"), "Operator", ()))


def is_linear_operator(a: Any) -> bool:
    return hasattr(a, "matmat") and hasattr(a, "shape")


def encoded_path(path: str | os.PathLike[str]) -> bytes:
    encoded = os.fsencode(path)
    if not encoded or b"\0" in encoded:
        raise ValueError(f"{path!r} is not the name of a file or a generator")
    return encoded


def load(path: str | os.PathLike[str], precision: str, tile: int | None, seed: int) -> _core.Held:
    held, notes = _core.load(encoded_path(path), PRECISIONS[precision] if precision else None, tile, seed)
    warn(notes)
    return held


def compressed_rows(a: Any, name: str) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[Any]]:
    """The starts of the rows, the columns and the values."""
    if len(a.shape) != 2:
        raise ValueError(f"{name} is a sparse vector, and a matrix is needed")
    csr = a.tocsr()
    csr = csr if isinstance(csr.data, np.ndarray) else csr.get()  # from CuPy's GPU
    if len(csr.indptr) != csr.shape[0] + 1 or csr.indptr[-1] > min(len(csr.indices), len(csr.data)):
        raise ValueError(f"the arrays of the sparse matrix {name} disagree with each other")
    return np.ascontiguousarray(csr.indptr, np.int64), np.ascontiguousarray(csr.indices, np.int64), csr.data


def sparse(a: Any, name: str, precision: str, tile: int | None) -> _core.Held:
    starts, columns, values = compressed_rows(a, name)
    return _core.sparse(a.shape[1], starts, columns, np.ascontiguousarray(values, precision), tile)


def require_product(name: str, own: Shape, given: Shape, wanted: Shape, found: Shape, has_turned_complex: bool) -> None:
    if found != wanted:
        raise ValueError(f"{name} is {own[0]}x{own[1]}, but its product with {tuple(given)} entries has {tuple(found)}")
    if has_turned_complex:
        raise ValueError(f"{name} has a real dtype, but its product is complex")


def products_of(a: Any, name: str, precision: str, hermitian: bool) -> Multiply:
    """Blocks of vectors come and go by columns, in flat arrays."""
    rows, cols = a.shape

    def multiply(flat: NDArray[Any], count: int, adjoint: bool) -> NDArray[Any]:
        x = flat.reshape((rows if adjoint else cols, count), order="F")
        y = np.asarray(a.rmatmat(x) if adjoint and not hermitian else a.matmat(x))
        wanted = (cols if adjoint else rows, count)
        require_product(name, a.shape, x.shape, wanted, y.shape, np.iscomplexobj(y) and "complex" not in precision)
        return np.asarray(y, precision).ravel(order="F")

    return multiply
