"""The functions of arrays whose leading dimensions are a batch, as in `numpy.linalg`."""

import math
import sys
from typing import Any

import numpy as np

from . import _core, _runtime
from ._arrays import Array, Dense, arithmetic_of, common_home, common_precision, real_of
from ._errors import LinAlgError
from ._operator import Input, Triangle
from ._report import Options, choice, conclude, core_options


def _dimensions(operand: Any) -> int:
    if isinstance(operand, list | tuple):
        return 1 + (_dimensions(operand[0]) if operand else 0)
    return int(getattr(operand, "ndim", 0))


def is_batch(*operands: Any) -> bool:
    """Whether any is an array, or a nested list, with more than two dimensions."""
    return any(_dimensions(operand) > 2 and Input.is_dense(operand) for operand in operands)


def refuse(**given: Any) -> None:
    """Takes the options that only a single matrix has. They are None, False or "auto" unless the caller gave them."""
    for name, value in given.items():
        if value is not None and value is not False and not (isinstance(value, str) and value == "auto"):
            raise ValueError(f"{name} is for a single matrix, and this is a batch")


def leading_dimensions(*shapes: tuple[int, ...]) -> tuple[int, ...]:
    if len(set(shapes)) == 1:
        return shapes[0]
    try:
        return np.broadcast_shapes(*shapes)
    except ValueError:
        raise ValueError(
            f"the batches have the shapes {' and '.join(map(str, shapes))}, which do not broadcast"
        ) from None


class Batch:
    """The operands of one call, in one precision and on one device, and the arrays for its results."""

    def __init__(self, options: Options, a: Any, b: Any = None, *, is_square: bool = True) -> None:
        given = [Dense(a, "a", is_batch=True), *([] if b is None else [Dense(b, "b", is_batch=True)])]
        self.options = core_options(options)
        self.home = common_home(*(dense.home for dense in reversed(given)))
        self.module = sys.modules[self.home.library]
        self.precision = arithmetic_of(common_precision(*(dense.precision for dense in given)))
        if len(given[0].shape) < 2:
            raise ValueError("a is a vector, and a matrix or a batch of them is needed")
        self.rows, self.cols = given[0].shape[-2:]
        if is_square and self.rows != self.cols:
            raise ValueError(f"the matrices are {self.rows}x{self.cols}, not square")
        self.has_vector = len(given[-1].shape) == 1
        self.leading = leading_dimensions(*(dense.shape[:-2] for dense in given))
        self.a = self.moved(given[0], self.precision)
        if b is not None:
            self.b = self.moved(given[1], self.precision)
            self.b = self.b[:, None] if self.has_vector else self.b
            if self.b.shape[-2] != self.rows:
                raise ValueError(
                    f"a is {given[0].shape} and b is {given[1].shape}, but they need the same number of rows"
                )

    def moved(self, dense: Dense, precision: str) -> Array:
        entries = dense.entries
        if dense.home.library != self.home.library and not dense.home.is_gpu:
            entries = np.array(dense.on_host())
        if self.home.library == "torch":
            return self.module.as_tensor(entries, dtype=getattr(self.module, precision), device=self.home.device)
        if self.home.library == "cupy":
            with self.home.device:
                return self.module.asarray(entries, precision)
        return np.asarray(entries, precision)

    def new(self, *shape: int, precision: str = "") -> Array:
        return self.home.empty((*self.leading, *shape), precision or self.precision, by_rows=True)

    def new_reals(self, count: int) -> Array:
        return self.new(count, 1, precision=real_of(self.precision))

    def new_solution(self) -> Array:
        return self.new(self.cols, self.b.shape[-1])

    def solution(self, x: Array) -> Array:
        return x[..., 0] if self.has_vector else x

    def read_triangle(self, triangle: Triangle) -> bool:
        """Makes the lower triangles those that are to be read, and tells whether one was named."""
        if triangle is not None and choice("triangle", triangle, _core.Uplo) == _core.Uplo.upper:
            self.a = conjugate(self.a.swapaxes(-1, -2))
        return triangle is not None

    def stacked(self, array: Array) -> Array:
        """With one leading dimension. Only strides that allow no such view cause a copy."""
        member = tuple(array.shape[-2:])
        if tuple(array.shape[:-2]) != self.leading:
            array = self.module.broadcast_to(array, (*self.leading, *member))
        return array if array.ndim == 3 else array.reshape(math.prod(self.leading), *member)

    def run(self, routine: str, *arrays: Array | None, extra: tuple[Any, ...] = (), one_triangle: bool = True) -> None:
        """Calls a method of `_core.Batches`."""
        _runtime.start()
        lent = [(None, 0) if array is None else self.home.lend(self.stacked(array)) for array in arrays]
        batches = _core.Batches([array for array, _ in lent], lent[0][1], self.options, one_triangle, False)
        conclude(getattr(batches, routine)(*extra), None)


def conjugate(array: Array) -> Array:
    return array.conj().resolve_conj() if hasattr(array, "resolve_conj") else array.conj()


def transposed(a: Any) -> Array:
    entries = Dense(a, "a", is_batch=True).entries
    if entries.ndim < 2:
        raise ValueError("a is a vector, and a matrix or a batch of them is needed")
    return entries.swapaxes(-1, -2)


def _identity(batch: Batch, order: int) -> Array:
    return batch.moved(Dense(np.eye(order), "I"), batch.precision)


def cholesky(a: Any, jitter: float, triangle: Triangle, options: Options) -> Array:
    batch = Batch(options, a)
    if not 0 <= jitter < math.inf:
        raise ValueError(f"the jitter must be finite and not negative, and is {jitter}")
    if jitter:
        batch.a = batch.a + jitter * _identity(batch, batch.rows)
    lower, one_triangle = batch.new(batch.rows, batch.rows), batch.read_triangle(triangle)
    batch.run("cholesky", batch.a, lower, one_triangle=one_triangle)
    return lower


def lu_factor(a: Any, options: Options) -> tuple[Array, Array]:
    batch = Batch(options, a)
    factors, pivots = batch.new(batch.rows, batch.rows), batch.new(batch.rows, 1, precision="int32")
    batch.run("lu", batch.a, factors, pivots)
    return factors, pivots[..., 0]


def solve(a: Any, b: Any, options: Options) -> Array:
    batch = Batch(options, a, b, is_square=False)
    if batch.rows > batch.cols:
        x, _, ranks, _ = lstsq(a, b, None, options)
        _require_none(ranks < batch.cols, "the matrix does not have full rank; use lstsq")
        return x
    x = batch.new_solution()
    batch.run("solve", batch.a, batch.b, x, None, None)
    return batch.solution(x)


def substitute(
    routine: str, a: Any, b: Any, options: Options, *extra: bool, pivots: Any = None, conjugates: bool = False
) -> Array:
    """With `conjugates`, it solves the conjugate of the system."""
    batch = Batch(options, a, b)
    x, factors = batch.new_solution(), [batch.a]
    if pivots is not None:
        if pivots.shape != batch.a.shape[:-1]:
            raise ValueError(f"piv is {pivots.shape}, and the factors need {tuple(batch.a.shape[:-1])}")
        every = np.broadcast_to(pivots[..., None], (*batch.leading, batch.rows, 1))
        factors.append(batch.moved(Dense(every.astype(float, order="C"), "piv", is_batch=True), "int32"))
    batch.run(routine, *factors, conjugate(batch.b) if conjugates else batch.b, x, extra=extra)
    return batch.solution(conjugate(x) if conjugates else x)


def square_function(routine: str, a: Any, options: Options, *extra: Any) -> Array:
    """The inverse, or a matrix function."""
    batch = Batch(options, a)
    x = batch.new(batch.rows, batch.rows)
    batch.run(routine, batch.a, x, extra=extra)
    return x


def _require_none(is_faulty: Array, cause: str) -> None:
    if is_faulty.any():
        raise LinAlgError(f"matrix {int((is_faulty * 1).argmax()) + 1} of the batch: {cause}")


def slogdet(a: Any, options: Options, *, allows_singular: bool = True) -> tuple[Array, Array]:
    batch = Batch(options, a)
    signs, logarithms = batch.new(1, 1), batch.new(1, 1, precision="float64")
    batch.run("slogdet", batch.a, signs, logarithms)
    if not allows_singular:
        _require_none(signs == 0, "the matrix is singular")
    return signs[..., 0, 0], logarithms[..., 0, 0]


def qr(a: Any, wants_q: bool, options: Options) -> tuple[Array, Array]:
    batch = Batch(options, a, is_square=False)
    order = min(batch.rows, batch.cols)
    q, r = batch.new(batch.rows, order) if wants_q else None, batch.new(order, batch.cols)
    batch.run("qr", batch.a, q, r)
    return q, r


def polar(a: Any, options: Options) -> tuple[Array, Array]:
    batch = Batch(options, a, is_square=False)
    u, p = batch.new(batch.rows, batch.cols), batch.new(batch.cols, batch.cols)
    if batch.rows == 0:
        p[...] = 0
    batch.run("polar", batch.a, u, p)
    return u, p


def eigh(a: Any, triangle: Triangle, wants_vectors: bool, subset: tuple[int, int] | None, options: Options) -> Any:
    batch = Batch(options, a)
    first, last = subset or (0, batch.rows - 1)
    if subset and not 0 <= first <= last < batch.rows:
        raise ValueError(f"subset_by_index must ascend from 0 to at most {batch.rows - 1}, and is {subset}")
    values, vectors = batch.new_reals(batch.rows), batch.new(batch.rows, batch.rows) if wants_vectors else None
    one_triangle = batch.read_triangle(triangle)
    batch.run("eigh", batch.a, values, vectors, one_triangle=one_triangle)
    values = values[..., first : last + 1, 0]
    return values if vectors is None else (values, vectors[..., first : last + 1])


def svd(a: Any, wants_vectors: bool, is_full: bool, rank: int | None, options: Options) -> Any:
    batch = Batch(options, a, is_square=False)
    order = min(batch.rows, batch.cols)
    if rank is not None and (is_full or not 0 < rank <= order):
        raise ValueError(f"the rank must lie between 1 and {order}, and excludes full_matrices")
    u = batch.new(batch.rows, batch.rows if is_full else order) if wants_vectors else None
    vh = batch.new(batch.cols if is_full else order, batch.cols) if wants_vectors else None
    values = batch.new_reals(order)
    batch.run("svd", batch.a, u, values, vh)
    return (
        values[..., :rank, 0] if u is None or vh is None else (u[..., :rank], values[..., :rank, 0], vh[..., :rank, :])
    )


def lstsq(a: Any, b: Any, rcond: float | None, options: Options) -> tuple[Array, Array, Array, Array]:
    batch = Batch(options, a, b, is_square=False)
    x, values, norms = (
        batch.new_solution(),
        batch.new_reals(min(batch.rows, batch.cols)),
        batch.new_reals(batch.b.shape[-1]),
    )
    ranks = batch.new(1, 1, precision="int32")
    rcond = float(np.finfo(batch.precision).eps) if rcond is not None and rcond < 0 else rcond
    batch.run("lstsq", batch.a, batch.b, x, values, norms, ranks, extra=(rcond,))
    with np.errstate(over="ignore"):
        squares = norms[..., : None if batch.rows > batch.cols else 0, 0] ** 2
    return batch.solution(x), squares, ranks[..., 0, 0], values[..., 0]


def pinv(a: Any, rcond: float | None, options: Options) -> Array:
    batch = Batch(options, a, is_square=False)
    x = batch.new(batch.cols, batch.rows)
    # The identity of a very tall matrix would be far larger than the matrix.
    entries, result = (batch.a.swapaxes(-1, -2), x.swapaxes(-1, -2)) if batch.rows > 8 * batch.cols else (batch.a, x)
    batch.run("lstsq", entries, _identity(batch, entries.shape[-2]), result, None, None, None, extra=(rcond,))
    return x


def matrix_rank(a: Any, rcond: float | None, options: Options) -> Array:
    batch = Batch(options, a, is_square=False)
    ranks = batch.new(1, 1, precision="int32")
    batch.run("lstsq", batch.a, None, None, None, None, ranks, extra=(rcond,))
    return ranks[..., 0, 0]
