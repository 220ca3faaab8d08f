"""Operators from what is not a dense array: files, sparse matrices and SciPy's linear operators."""

import os
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._arrays import PRECISIONS, Home, arithmetic_of, detached, precision_of
from ._report import warn

Shape = tuple[int, ...]
Rows = tuple[NDArray[Any], NDArray[Any], NDArray[Any]]
Multiply = Callable[[NDArray[Any], int, bool], NDArray[Any]]


def is_path(a: Any) -> bool:
    return isinstance(a, str | os.PathLike)


def is_sparse_tensor(a: Any) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(a, torch.Tensor) and str(a.layout).startswith("torch.sparse")


def is_sparse(a: Any) -> bool:
    return hasattr(a, "tocsr") or is_sparse_tensor(a)


def home_of(a: Any) -> Home:
    """Of an operand that is not a dense array."""
    return Home("torch", a.device, a.is_cuda) if is_sparse_tensor(a) else getattr(a, "_home", Home())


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


def row_starts(rows: NDArray[Any], count: int) -> NDArray[np.int64]:
    """Of entries that are sorted by these rows."""
    return np.searchsorted(rows, np.arange(count + 1))


def _rows_of_tensor(a: Any, name: str) -> Rows:
    torch = sys.modules["torch"]
    if a.dense_dim() != 0 or a.device.type not in ("cpu", "cuda"):
        raise ValueError(f"{name} must be a sparse matrix of single numbers, on the CPU or a CUDA device")
    a = detached(a, name).cpu()
    if a.layout == torch.sparse_csr:
        starts, columns = a.crow_indices().numpy(), a.col_indices().numpy()
    else:
        a = a.to_sparse_coo().coalesce()
        rows, columns = a.indices().numpy()
        starts = row_starts(rows, a.shape[0])
    return starts, columns, a.values().resolve_conj().to(getattr(torch, arithmetic_of(precision_of(a.dtype)))).numpy()


def compressed_rows(a: Any, name: str) -> Rows:
    """The starts of the rows, the columns and the values, on the host. The indices keep their types."""
    if len(a.shape) != 2:
        kind = "vector" if len(a.shape) == 1 else f"array of {len(a.shape)} dimensions"
        raise ValueError(f"{name} is a sparse {kind}, and a matrix is needed")
    if is_sparse_tensor(a):
        starts, columns, values = _rows_of_tensor(a, name)
    else:
        csr = a.tocsr()
        csr = csr if isinstance(csr.data, np.ndarray) else csr.get()  # from CuPy's GPU
        starts, columns, values = csr.indptr, csr.indices, csr.data
    if len(starts) != a.shape[0] + 1 or starts[-1] > min(len(columns), len(values)):
        raise ValueError(f"the arrays of the sparse matrix {name} disagree with each other")
    return starts, columns, values


def sparse(a: Any, name: str, precision: str, tile: int | None) -> _core.Held:
    starts, columns, values = compressed_rows(a, name)
    starts, columns = np.ascontiguousarray(starts, np.int64), np.ascontiguousarray(columns, np.int64)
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
