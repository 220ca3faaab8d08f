"""Dense arrays of NumPy, PyTorch and CuPy, on their way into tiles and back."""

import functools
import sys
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _core, _runtime
from ._report import warn

Array = Any
"""Of NumPy, PyTorch or CuPy."""

PRECISIONS = {
    "float64": _core.Precision.f64,
    "float32": _core.Precision.f32,
    "float16": _core.Precision.f16,
    "bfloat16": _core.Precision.bf16,
    "complex128": _core.Precision.c128,
    "complex64": _core.Precision.c64,
}
"""By the names of the dtypes, which the Python files use."""
DTYPES = {precision: name for name, precision in PRECISIONS.items()}
_NUMPY_PRECISIONS = {np.dtype(name): name for name in PRECISIONS if name != "bfloat16"}
_CUDA_DEVICES = (2, 13)  # in DLPack's numbering
_PER_THREAD_STREAM = 2  # in CUDA's


def torch_stream(device: int) -> int:
    """PyTorch's current stream on this GPU, as a number."""
    torch = sys.modules["torch"]
    if torch.cuda.is_current_stream_capturing():
        raise RuntimeError("a CUDA graph cannot hold a call of Starla, which waits for its own workers")
    return int(torch._C._cuda_getCurrentRawStream(device))


@dataclass(frozen=True)
class Home:
    """Where results go: to the library and the device that an input came from."""

    library: str = "numpy"
    device: Any = None
    is_gpu: bool = False

    def empty(self, shape: tuple[int, ...], precision: str, *, by_rows: bool = False) -> Array:
        module = sys.modules[self.library]
        if self.library == "torch":
            array = module.empty(
                shape if by_rows else shape[::-1], dtype=getattr(module, precision), device=self.device
            )
            return array if by_rows else array.t()
        if self.library == "cupy":
            with self.device:
                return module.empty(shape, precision, order="C" if by_rows else "F")
        return np.empty(shape, precision, order="C" if by_rows else "F")

    def take(self, values: NDArray[Any], precision: str) -> Array:
        """Complex values must be real for a real precision. Those that overflow 32 bits keep 64."""
        values = values if "complex" in precision else values.real
        with np.errstate(over="ignore"):
            rounded = values.astype(precision, order="C")
        values = rounded if np.isfinite(rounded).all() else np.ascontiguousarray(values)
        if self.library == "torch":
            return sys.modules["torch"].from_numpy(values).to(self.device)
        if self.library == "cupy":
            with self.device:
                return sys.modules["cupy"].asarray(values)
        return values

    def lend(self, array: Array) -> tuple[Any, int]:
        """What the library reaches an array through, and the CUDA stream behind which it is to do so."""
        module = sys.modules[self.library]
        if self.library == "torch":
            return module.to_dlpack(array), torch_stream(self.device.index) if self.is_gpu else 0
        if self.library == "cupy":
            with self.device:
                stream = module.cuda.get_current_stream()
                if stream.ptr == _PER_THREAD_STREAM:
                    stream.synchronize()  # it would be another stream on the thread that does the work
                return array.__dlpack__(stream=-1), stream.ptr
        return array, 0

    def target(
        self, shape: tuple[int, ...], precision: str, *, into: "Dense | None" = None, by_rows: bool = False
    ) -> tuple[Array, _core.Target]:
        """An array for a result, and the library's view of it. It is `into` if that can hold the result."""
        if into and into.can_hold(shape, precision, self):
            array = into.entries
            if self.library == "torch":  # so that autograd refuses a graph that has saved the old entries
                sys.modules["torch"].autograd.graph.increment_version(array)
        else:
            array = self.empty(shape, precision, by_rows=by_rows)
        return array, _core.Target(*((np.empty(shape, precision), 0) if 0 in shape else self.lend(array)))

    def fetch(self, matrix: _core.Held, *, as_vector: bool = False) -> Array:
        array, target = self.target(matrix.shape[:1] if as_vector else matrix.shape, DTYPES[matrix.precision])
        _core.copy_into(matrix, target)
        return array


def common_home(*homes: Home) -> Home:
    """The first on a GPU, or else the first that is not NumPy's."""
    return max(homes, key=lambda home: (home.is_gpu, home.library != "numpy"))


@functools.cache
def arithmetic_of(precision: str) -> str:
    return precision and DTYPES[_core.working_precision(PRECISIONS[precision])]


def real_of(precision: str) -> str:
    return "float64" if precision in ("float64", "complex128") else "float32"


def complex_of(precision: str) -> str:
    return common_precision(precision, "complex64")


@functools.cache
def common_precision(*precisions: str) -> str:
    """The narrowest that holds all."""
    return DTYPES[functools.reduce(_core.promoted_precision, map(PRECISIONS.__getitem__, precisions))]


def is_torch_dtype(dtype: Any) -> bool:
    return isinstance(dtype, getattr(sys.modules.get("torch"), "dtype", ()))


def precision_of(dtype: DTypeLike, name: str = "dtype") -> str:
    """Integers become FP64, and so do longer floats."""
    if is_torch_dtype(dtype):
        own = str(dtype).removeprefix("torch.")
        return own if own in PRECISIONS else "complex64" if "complex" in own else "float64"
    given = np.dtype(dtype)
    if given.kind not in "biufc":
        raise TypeError(f"{name} has entries of type {given}, which are not numbers")
    return _NUMPY_PRECISIONS.get(given.newbyteorder("="), "complex128" if given.kind == "c" else "float64")


def warn_of_dropped_gradient(name: str) -> None:
    if sys.modules["torch"].is_grad_enabled():
        warn([f"{name} requires a gradient, and none flows through this call; use starla.torch, or detach it"])


def has_tangent(tensor: Any) -> bool:
    """Within the body of a custom operator autograd is switched off, and cannot be asked."""
    torch = sys.modules["torch"]
    return (
        torch.autograd.forward_ad._current_level >= 0
        and not torch._C._dispatch_tls_is_dispatch_key_excluded(torch.DispatchKey.AutogradFunctionality)
        and torch.autograd.forward_ad.unpack_dual(tensor).tangent is not None
    )


def detached(value: Any, name: str) -> Any:
    """Of a tensor or an operator of starla.torch. Anything else stays as it is."""
    if not hasattr(value, "requires_grad"):
        return value
    if value.requires_grad:
        warn_of_dropped_gradient(name)
    if isinstance(value, sys.modules["torch"].Tensor) and has_tangent(value):
        warn([f"{name} has a tangent, and none flows through this call; use starla.torch, or detach it"])
    return value.detach()


class Dense:
    """A caller's vector, matrix or batch. Tiles are filled straight from it wherever its type allows."""

    def __init__(self, given: Any, name: str, *, is_batch: bool = False) -> None:
        self.name = name
        self.home = Home()
        if isinstance(given, getattr(sys.modules.get("torch"), "Tensor", ())):
            self._take_tensor(given)
        elif isinstance(given, getattr(sys.modules.get("cupy"), "ndarray", ())):
            self.home = Home("cupy", given.device, is_gpu=True)
            self.precision = precision_of(given.dtype, name)
            self.entries = given.astype(self.precision, copy=False)
        else:
            self._take_array(given)
        self.shape: tuple[int, ...] = tuple(self.entries.shape)
        self._is_given = self.entries is given
        if len(self.shape) not in (1, 2) and not (is_batch and self.shape):
            raise ValueError(f"{name} has {len(self.shape)} dimensions, and a vector or a matrix is needed")

    def _take_tensor(self, tensor: Any) -> None:
        torch = sys.modules["torch"]
        if tensor.layout != torch.strided or tensor.device.type not in ("cpu", "cuda"):
            raise TypeError(f"{self.name} must be a dense tensor on the CPU or a CUDA device")
        self.home = Home("torch", tensor.device, tensor.is_cuda)
        self.precision = precision_of(tensor.dtype)
        tensor = detached(tensor, self.name) if tensor.requires_grad or has_tangent(tensor) else tensor
        self.entries = tensor.resolve_conj().resolve_neg().to(getattr(torch, self.precision))

    def _take_array(self, given: Any) -> None:
        if not isinstance(given, np.ndarray) and hasattr(given, "__dlpack_device__"):
            if given.__dlpack_device__()[0] in _CUDA_DEVICES:
                raise TypeError(f"{self.name} is on a GPU; pass it through torch.from_dlpack or cupy.from_dlpack")
            given = np.from_dlpack(given)
        if hasattr(given, "recordmask") and given.mask.any():
            raise ValueError(f"{self.name} has masked entries")
        array = given if type(given) in (np.ndarray, np.memmap) else np.asarray(given)
        self.precision = precision_of(array.dtype, self.name)
        is_usable = array.dtype in _NUMPY_PRECISIONS and not any(step % array.itemsize for step in array.strides)
        self.entries = array if is_usable else array.astype(self.precision)

    @property
    def steps(self) -> tuple[int, ...]:
        """Its strides, in its library's own unit."""
        return tuple(self.entries.stride() if self.home.library == "torch" else self.entries.strides)

    def can_hold(self, shape: tuple[int, ...], precision: str, home: Home) -> bool:
        is_writable = self.home.library != "numpy" or self.entries.flags.writeable
        is_own_memory = self._is_given and is_writable and 0 not in (*self.steps, *shape)
        return is_own_memory and (self.shape, self.precision, self.home) == (shape, precision, home)

    def tiles(self, precision: str = "", tile: int | None = None) -> _core.Held:
        """A matrix that borrows the entries. The algorithm that takes it reads them."""
        precision = precision or self.precision
        entries, home = self.entries, self.home
        if 0 in self.shape:
            entries, home = np.empty(self.shape, arithmetic_of(self.precision)), Home()
        elif (
            self.home.is_gpu
            and precision != self.precision
            and ("complex" in precision or "complex" not in self.precision)
        ):
            is_torch = self.home.library == "torch"
            entries = entries.to(getattr(sys.modules["torch"], precision)) if is_torch else entries.astype(precision)
        _runtime.start()
        array, stream = home.lend(entries)
        return _core.matrix_of(array, self.name, PRECISIONS[precision], tile, stream)

    def on_host(self) -> NDArray[Any]:
        if self.home.library == "torch":
            return np.asarray(self.entries.to("cpu", getattr(sys.modules["torch"], arithmetic_of(self.precision))))
        return np.asarray(self.entries.get() if self.home.library == "cupy" else self.entries)
