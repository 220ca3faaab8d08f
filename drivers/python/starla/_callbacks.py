"""Products that are Python functions of a block of vectors."""

import importlib
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from . import _core, _runtime, _sources
from ._arrays import Array, Home, arithmetic_of, is_torch_dtype, precision_of
from ._report import integer

Product = Callable[[Array], Array]


@dataclass
class Products:
    """With the names of SciPy's LinearOperator."""

    function: Product
    adjoint: Product | None
    shape: tuple[int, int]
    home: Home

    def matmat(self, x: Array) -> Array:
        return self._call(self.function, x)

    def rmatmat(self, x: Array) -> Array:
        if self.adjoint is None:
            raise ValueError("this needs products with the adjoint; give Operator.of adjoint= or hermitian=True")
        return self._call(self.adjoint, x)

    def _call(self, function: Product, x: Array) -> Array:
        if self.home.library != "torch":
            return function(x)
        torch = sys.modules["torch"]
        # The thread that autograd keeps for a GPU may be the one that waits for this product.
        with torch.autograd.set_multithreading_enabled(False):
            y = torch.as_tensor(function(torch.as_tensor(x))).detach()
        return y if self.home.is_gpu else y.numpy(force=True)

    def on_gpu(self, hermitian: bool) -> Callable[[Any, Any, bool, int], None]:
        torch = sys.modules["torch"]

        def multiply(x_capsule: Any, y_capsule: Any, adjoint: bool, stream: int) -> None:
            x, y = torch.from_dlpack(x_capsule), torch.from_dlpack(y_capsule)
            own = torch.cuda.ExternalStream(stream, self.home.device)
            own.wait_stream(torch.cuda.default_stream(self.home.device))  # which may still write the function's data
            with torch.cuda.stream(own):
                product = (self.rmatmat if adjoint and not hermitian else self.matmat)(x.clone())
                _sources.require_product(
                    "the function", self.shape, x.shape, y.shape, product.shape, product.is_complex() > y.is_complex()
                )
                y.copy_(product)

        return multiply


def await_current_streams() -> None:
    """Waits for the work that this thread has queued on a side stream, which a function may read the results of.

    A function runs on a worker's thread, and can see from there only what the default stream holds.
    """
    # Another thread may be in the middle of importing one of them.
    torch, cupy = (importlib.import_module(name) if sys.modules.get(name) else None for name in ("torch", "cupy"))
    if torch and torch.cuda.is_initialized():
        for stream in map(torch.cuda.current_stream, range(torch.cuda.device_count())):
            if stream.cuda_stream:
                stream.synchronize()
    if cupy and cupy.is_available() and (stream := cupy.cuda.get_current_stream()).ptr:
        stream.synchronize()


def home_for(dtype: Any, device: Any) -> Home:
    if not is_torch_dtype(dtype):
        if device is not None:
            raise ValueError("a device needs a dtype of PyTorch")
        return Home()
    torch = sys.modules["torch"]
    if device is None:
        device = "cuda" if _core.has_gpu() and torch.cuda.is_available() else "cpu"
    device = torch.empty(0, device=device).device  # which has a number
    return Home("torch", device, device.type == "cuda")


def held_function(
    function: Product, shape: tuple[int, int], dtype: Any, adjoint: Product | None, hermitian: bool, device: Any
) -> tuple[_core.Held, Home, Any]:
    """The last is what must outlive the first."""
    if not callable(function) or not (adjoint is None or callable(adjoint)):
        raise TypeError("function and adjoint must be callable")
    if not hasattr(shape, "__len__") or len(shape) != 2:
        raise ValueError(f"shape must be a pair, and is {shape!r}")
    rows, cols = (integer("shape", side) for side in shape)
    _runtime.start()
    precision = arithmetic_of(precision_of(dtype))
    products = Products(function, adjoint, (rows, cols), home_for(dtype, device))
    if products.home.is_gpu:
        queue = products.on_gpu(hermitian)
        make = getattr(_core, f"gpu_function_{precision}")
        return make(rows, cols, queue, hermitian, products.home.device.index), products.home, queue
    multiply = _sources.products_of(products, "the function", precision, hermitian)
    return getattr(_core, f"function_{precision}")(rows, cols, multiply, hermitian), products.home, multiply
