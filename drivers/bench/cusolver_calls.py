"""Two routines of cuSOLVER that PyTorch 2.11 never calls, with the arguments and results of torch.linalg."""

import ctypes
import functools
from collections.abc import Sequence
from ctypes import byref, c_double, c_int64, c_size_t, c_void_p
from typing import Any

import torch
from torch import Tensor

CUDA_TYPES = {torch.float32: 0, torch.float64: 1, torch.complex64: 4, torch.complex128: 5}
WITH_VECTORS, LOWER, THIN = 1, 0, 1


class Cusolver:
    """The copy of the library that PyTorch has loaded."""

    def __init__(self) -> None:
        torch.linalg.eigh(torch.ones(1, 1, device="cuda"))
        self.library = ctypes.CDLL("libcusolver.so.12")
        self.handle, self.parameters = c_void_p(), c_void_p()
        self.call("Create", byref(self.handle))
        self.call("CreateParams", byref(self.parameters))

    def call(self, name: str, *arguments: Any) -> None:
        if status := self.library[f"cusolverDn{name}"](*arguments):
            raise RuntimeError(f"cusolverDn{name} has returned {status}")

    def run(self, name: str, problem: Sequence[Any], last: Any, count: int | None = None) -> None:
        """Asks for the workspaces, and calls the routine with them. `last` is its last argument."""
        start = [self.handle, self.parameters, *problem]
        on_gpu, on_host = c_size_t(), c_size_t()
        self.call(f"{name}_bufferSize", *start, byref(on_gpu), byref(on_host), *([last] if count else []))
        workspace = torch.empty(on_gpu.value, dtype=torch.uint8, device="cuda")
        info = torch.empty(count or 1, dtype=torch.int32, device="cuda")
        spaces = address(workspace), on_gpu, ctypes.create_string_buffer(on_host.value), on_host
        self.call(name, *start, *spaces, address(info), last)


cusolver = functools.cache(Cusolver)


def address(x: Tensor) -> c_void_p:
    return c_void_p(x.data_ptr())


def typed(x: Tensor) -> tuple[int, c_void_p]:
    return CUDA_TYPES[x.dtype], address(x)


def matrix(transposed: Tensor) -> tuple[int, c_void_p, c_int64]:
    """A contiguous tensor is its own transpose by columns."""
    return *typed(transposed), c_int64(transposed.shape[-1])


def transposed_copy(a: Tensor) -> Tensor:
    return a.new_empty(a.mT.shape).copy_(a.mT)


def syev_batched(a: Tensor) -> tuple[Tensor, Tensor]:
    count, n, _ = a.shape
    vectors, values = transposed_copy(a), a.real.new_empty(count, n)
    problem = [WITH_VECTORS, LOWER, c_int64(n), *matrix(vectors), *typed(values), CUDA_TYPES[a.dtype]]
    cusolver().run("XsyevBatched", problem, c_int64(count), count)
    return values, vectors.mT


def gesvdp(a: Tensor) -> tuple[Tensor, ...]:
    """Of a square or tall matrix, or of each in a batch."""
    if a.ndim == 3:
        return tuple(torch.stack(factors) for factors in zip(*(gesvdp(member) for member in a), strict=True))
    m, n = a.shape
    work, values, ut, vt = transposed_copy(a), a.real.new_empty(n), a.new_empty(n, m), a.new_empty(n, n)
    operands = *matrix(work), *typed(values), *matrix(ut), *matrix(vt)
    problem = [WITH_VECTORS, THIN, c_int64(m), c_int64(n), *operands, CUDA_TYPES[a.dtype]]
    cusolver().run("Xgesvdp", problem, byref(c_double()))
    return ut.mT, values, vt.conj()
