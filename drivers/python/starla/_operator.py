"""The class Operator, and what can become one."""

from __future__ import annotations

import numbers
from typing import Any, Literal

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _core, _runtime, _sources
from ._arrays import (
    DTYPES,
    PRECISIONS,
    Array,
    Dense,
    Home,
    arithmetic_of,
    common_home,
    common_precision,
    complex_of,
    detached,
    precision_of,
)
from ._callbacks import Product, await_current_streams, held_function
from ._indexing import axes_of, chosen
from ._report import Options, choice, conclude, core_options, require_known

__all__ = ["Operator"]

Operand = Any
"""An array, an `Operator`, a sparse matrix, a `LinearOperator`, or the name of a file or a generator."""

Triangle = Literal["lower", "upper"] | None
"""Vouches that A is Hermitian: it is formed from this triangle alone."""


class Operator:
    """A matrix that is used through its products. It holds a copy of its data, and never changes.

    `+`, `-`, `@`, `*` and slices make new operators and form nothing. Between operators `*` is the matrix product, as
    `@` is, and `hadamard` is the entrywise one. `@` with an array multiplies.
    """

    __array_ufunc__ = None  # so that NumPy leaves `array @ operator` to us
    __iter__ = None  # or Python would go through it row by row
    _handle: _core.Held
    _home: Home
    _callbacks: tuple[Any, ...]  # nested; the library only borrows them
    _multiple: complex | None = None  # of an identity without a dtype of its own, which takes that of its neighbours
    _promoted: Operator | None = None  # kept for the next complex vector

    def __init__(
        self, a: Operand, *, dtype: DTypeLike = None, hermitian: bool = False, tile: int | None = None
    ) -> None:
        """`hermitian` vouches for a `LinearOperator`. Where there are entries, Starla looks at them."""
        precision = "" if dtype is None else arithmetic_of(precision_of(dtype))
        vars(self).update(vars(Input(a, "a", {"tile": tile}).operator(precision, hermitian=hermitian)))

    @staticmethod
    def of(
        function: Product,
        shape: tuple[int, int],
        dtype: Any,
        *,
        adjoint: Product | None = None,
        hermitian: bool = False,
        device: Any = None,
    ) -> Operator:
        """From a function that multiplies a matrix of column vectors. It runs in a task, and must not call Starla.

        With a dtype of PyTorch it gets tensors on `device`, which by default is the GPU if one is in use.
        """
        held, home, callback = held_function(function, shape, dtype, adjoint, bool(hermitian), device)
        operator = wrap(held)
        operator._home, operator._callbacks = home, (callback,)
        return operator

    @property
    def _held(self) -> _core.Held:
        """For a call of the library, which may run the user's functions."""
        if self._callbacks:
            await_current_streams()
        return self._handle

    @property
    def shape(self) -> tuple[int, int]:
        return self._handle.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(self._precision)

    @property
    def _precision(self) -> str:
        return DTYPES[self._handle.precision]

    def _in(self, precision: str) -> Operator:
        """In a precision that holds its own, or in any for an identity without a dtype."""
        if precision == self._precision:
            return self
        if self._multiple is not None:
            return wrap(_core.scale(_core.identity(self.shape[0], PRECISIONS[precision]), self._multiple), self)
        if common_precision(precision, self._precision) != precision:
            raise ValueError(f"an operator of {self._precision} cannot become one of {precision}")
        if self._promoted is None or self._promoted._precision != precision:
            self._promoted = wrap(_core.promoted(self._held, PRECISIONS[precision]), self)
        return self._promoted

    def _invariant(self, value: complex) -> float | complex:
        """A trace, which is real where it must be."""
        return value if "complex" in self._precision and not self._held.is_hermitian else value.real

    @property
    def H(self) -> Operator:
        """The conjugate transpose."""
        return wrap(_core.adjoint(self._held), self)

    @property
    def T(self) -> Operator:
        return wrap(_core.transpose(self._held), self)

    def __getitem__(self, index: Any) -> Any:
        """Slices and lists choose rows and columns, each on its own, and give an operator. A number gives entries."""
        rows, cols = axes_of(index)
        (down, left), (across, right) = chosen(rows, self.shape[0], "row"), chosen(cols, self.shape[1], "column")
        block = wrap(_core.slice(self._held, down.start, across.start, len(down), len(across)), self)
        if left is not None or right is not None:
            pick_rows = self._selection(left, len(down))
            is_principal = down == across and left is not None and right is not None and np.array_equal(left, right)
            block = pick_rows @ block @ (pick_rows if is_principal else self._selection(right, len(across))).H
        kept = tuple(0 if isinstance(axis, numbers.Integral) else slice(None) for axis in (rows, cols))
        return block.toarray()[kept] if 0 in kept else block

    def _selection(self, sources: NDArray[np.int64] | None, length: int) -> Operator:
        if sources is None:
            return wrap(_core.identity(length, self._held.precision))
        ones = np.ones(len(sources), self._precision)
        return wrap(_core.sparse(length, np.arange(len(sources) + 1), sources, ones, None))

    def toarray(self) -> Array:
        """Forms the matrix."""
        return self._home.fetch(_core.form(self._held, None))

    def matvec(self, x: Array) -> Array:
        """With `rmatvec`, this lets SciPy's iterative solvers take the operator."""
        vectors = Dense(x, "x")
        home = common_home(vectors.home, self._home)
        precision = complex_of(self._precision) if "complex" in vectors.precision else self._precision
        report, product = _core.apply(self._in(precision)._held, vectors.tiles(precision), core_options({}))
        return conclude(report, home.fetch(product, as_vector=len(vectors.shape) == 1))

    def rmatvec(self, x: Array) -> Array:
        return self.H.matvec(x)

    def __matmul__(self, other: Operand) -> Any:
        if _sources.is_differentiable_operator(other):
            return NotImplemented
        if Input.is_dense(other):
            return self.matvec(other)
        left, right = operators(self, other)
        return wrap(_core.multiply(left._held, right._held), left, right)

    def __rmatmul__(self, other: Operand) -> Any:
        if not Input.is_dense(other):
            return operators(other, self)[0] @ self
        given = Dense(other, "x").entries
        product = self.H.matvec((given.T if given.ndim == 2 else given).conj()).conj()
        return product.T if given.ndim == 2 else product

    def __add__(self, other: Operand) -> Operator:
        if _sources.is_differentiable_operator(other):
            return NotImplemented
        if isinstance(other, numbers.Number):
            if not other:  # as sum() starts
                return self
            raise TypeError("a number cannot be added to an operator; add a multiple of identity(n)")
        left, right = operators(self, other)
        total = wrap(_core.add(left._held, right._held), left, right)
        if left._multiple is not None and right._multiple is not None:
            total._multiple = left._multiple + right._multiple
        return total

    __radd__ = __add__

    def __sub__(self, other: Operand) -> Operator:
        if _sources.is_differentiable_operator(other):
            return NotImplemented
        return self + (other if isinstance(other, numbers.Number) else -operators(self, other)[1])

    def __rsub__(self, other: Operand) -> Operator:
        return (-self).__add__(other)

    def __mul__(self, other: complex | Operator) -> Operator:
        if _sources.is_differentiable_operator(other):
            return NotImplemented
        if isinstance(other, Operator):
            product: Operator = self @ other
            return product
        if not isinstance(other, numbers.Number):
            raise TypeError("* takes a number or an operator; use @ for a product with an array")
        scaled = wrap(_core.scale(self._held, complex(other)), self)
        if self._multiple is not None:
            scaled._multiple = self._multiple * complex(other)
        return scaled

    __rmul__ = __mul__

    def __truediv__(self, other: complex) -> Operator:
        return self * (1 / other)

    def __neg__(self) -> Operator:
        return self * -1

    def __repr__(self) -> str:
        return f"<{self.shape[0]}x{self.shape[1]} starla.Operator of {self.dtype}>"

    def __reduce__(self) -> str:
        raise TypeError("an Operator lives in this process's runtime, so it cannot be pickled or copied")


def wrap(held: _core.Held, *parts: Operator | Dense) -> Operator:
    operator = Operator.__new__(Operator)
    operator._handle = held
    operator._home = common_home(Home(), *(part.home if isinstance(part, Dense) else part._home for part in parts))
    operator._callbacks = tuple(part._callbacks for part in parts if isinstance(part, Operator) and part._callbacks)
    return operator


class Input:
    """An operand of any kind, before its precision is settled."""

    def __init__(self, given: Operand, name: str, options: Options | None = None, triangle: Triangle = None) -> None:
        self.triangle = None if triangle is None else choice("triangle", triangle, _core.Uplo)
        self.name = name
        self.options = options or {}
        require_known(self.options)
        self.given = given = detached(given, name) if _sources.is_differentiable_operator(given) else given
        self.dense = Dense(given, name) if Input.is_dense(given) else None
        self.home = self.dense.home if self.dense else _sources.home_of(given)
        self.precision: str | None = None  # a file tells it only when it is read
        if self.dense:
            self.precision = self.dense.precision
        elif not _sources.is_path(given):
            self.precision = precision_of(given.dtype, name)

    @staticmethod
    def is_dense(a: Operand) -> bool:
        is_lazy = isinstance(a, Operator) or _sources.is_linear_operator(a) or _sources.is_differentiable_operator(a)
        return not (is_lazy or _sources.is_path(a) or _sources.is_sparse(a))

    @property
    def is_vector(self) -> bool:
        return self.dense is not None and len(self.dense.shape) == 1

    def operator(self, precision: str = "", *, hermitian: bool = False) -> Operator:
        if self.triangle is None:
            return self._given_operator(precision, hermitian)
        vouched = wrap(_core.dense(self.matrix(arithmetic_of(precision or self.precision or ""))))
        vouched._home = self.home
        return vouched

    def _given_operator(self, precision: str, hermitian: bool = False) -> Operator:
        tile = self.options.get("tile")
        precision = arithmetic_of(precision or self.precision or "")
        if "complex" in (self.precision or "") and "complex" not in precision:
            raise ValueError(f"{self.name} is complex, so its precision cannot be {precision}")
        if isinstance(self.given, Operator):
            return self.given._in(precision)
        if self.dense:
            return wrap(_core.dense(self.dense.tiles(precision, tile)), self.dense)
        _runtime.start()
        if _sources.is_path(self.given):
            return wrap(_sources.load(self.given, precision, tile, self.options.get("seed", 0)))
        if _sources.is_sparse(self.given):
            stored = wrap(_sources.sparse(self.given, self.name, precision, tile))
            stored._home = self.home
            return stored
        multiply = _sources.products_of(self.given, self.name, precision, hermitian)
        operator = wrap(getattr(_core, f"function_{precision}")(*self.given.shape, multiply, hermitian))
        operator._callbacks = (multiply,)
        return operator

    def matrix(self, precision: str = "") -> _core.Held:
        """For one algorithm, which uses it up."""
        tile = self.options.get("tile")
        if self.dense:
            tiles = self.dense.tiles(precision, tile)
        else:
            operator = self._given_operator(precision)
            tiles = _core.form(operator._held, tile)
        return tiles if self.triangle is None else _core.hermitian_from(self.triangle, tiles)

    def operand(self, precision: str = "") -> tuple[_core.Held, Operator | None]:
        """A matrix for an array, and otherwise an operator, with the object that must outlive its use."""
        operator = None if self.dense or self.triangle is not None else self.operator(precision)
        return operator._held if operator else self.matrix(precision), operator


def settle_precision(*inputs: Input) -> str:
    """The narrowest that holds all operators, or without one all inputs. It is complex if any input is."""
    operators = [given for given in inputs if isinstance(given.given, Operator)]
    typed = [given for given in operators if given.given._multiple is None]
    precision = common_precision(*(given.precision or "float64" for given in typed or operators or inputs))
    return complex_of(precision) if any("complex" in (given.precision or "") for given in inputs) else precision


def operators(*operands: Operand) -> list[Operator]:
    """In one precision."""
    inputs = [Input(operand, f"operand {number}") for number, operand in enumerate(operands, 1)]
    precision = settle_precision(*inputs)
    return [given.operator(precision) for given in inputs]
