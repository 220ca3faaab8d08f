"""Tensors of PyTorch and CuPy, and arrays on imitated GPUs."""

import numpy as np
import pytest

sl = pytest.importorskip("starla")


@pytest.mark.parametrize("device", ["cpu", "cuda"])
@pytest.mark.parametrize("dtype", ["float64", "float32", "float16", "bfloat16", "complex64"])
def test_torch(request, device, dtype):
    torch = pytest.importorskip("torch")
    if device == "cuda":
        request.getfixturevalue("gpu")
    torch.manual_seed(0)
    weight = torch.randn(70, 300, dtype=getattr(torch, dtype), device=device, requires_grad=True).mH
    exact = weight.detach().to(torch.complex128 if weight.is_complex() else torch.float64)
    before = exact.clone()
    gram = sl.gemm(weight, weight, adjoint_a=True, tile=64)
    assert device == "cpu" or sl.last_report().bytes_to_gpu == 0
    u, s, vh = sl.svd(weight)
    solution = sl.solve(gram, torch.arange(70, device=device))
    assert {result.device for result in [gram, u, s, vh, solution]} == {weight.device}
    assert torch.allclose(gram.to(exact.dtype), exact.mH @ exact, atol=1e-3)
    assert torch.allclose((u * s @ vh).to(exact.dtype), exact, atol=1e-3)
    assert torch.allclose(sl.svdvals(weight).double(), s.double(), rtol=1e-2)
    assert torch.allclose(
        gram.to(solution.dtype) @ solution, torch.arange(70, device=device).to(solution.dtype), atol=1e-3
    )
    assert torch.equal(weight.detach().to(exact.dtype), before)
    assert sl.cholesky(gram, overwrite_a=True) is gram


def test_cupy(gpu):
    cupy = pytest.importorskip("cupy")
    a = cupy.random.default_rng(0).standard_normal((200, 200))[::-1]
    x = sl.solve(a, np.ones(200))
    assert x.device == a.device
    assert cupy.allclose(a @ x, 1)
    assert cupy.allclose(sl.svdvals(a), cupy.linalg.svd(a, compute_uv=False))


# The imitated GPUs live in host memory, so a NumPy array needs only another device in its DLPack record.
PRELUDE = """
import ctypes, numpy as np, pytest, starla
from starla import _core

def on_gpu(array, device):
    capsule = array.__dlpack__()
    pointer = ctypes.pythonapi.PyCapsule_GetPointer
    pointer.restype, pointer.argtypes = ctypes.c_void_p, [ctypes.py_object, ctypes.c_char_p]
    (ctypes.c_int32 * 2).from_address(pointer(capsule, b"dltensor") + 8)[:] = 2, device
    return capsule
"""


def test_an_array_on_a_gpu_is_read_and_written_there(script, mock_gpus):
    code = """
starla.configure(cpus=0, gpus=2)
a = np.random.default_rng(0).normal(size=(150, 90))[::-1]
for device in [0, 1]:
    tiles, gram = _core.matrix_of(on_gpu(a, device), "a", 0, 40, 0), np.empty((90, 90))
    options = dict(math=0, check=True, resident=True, seed=0, c=None, alpha=1, beta=1, adjoint_a=True)
    _core.copy_into(_core.gemm(tiles, tiles, options)["matrices"][0], on_gpu(gram, device))
    np.testing.assert_allclose(gram, a.T @ a, atol=1e-12)
with pytest.raises(starla.ResourceError, match="GPU 2, which Starla does not use"):
    _core.matrix_of(on_gpu(a, 2), "a", 0, None, 0)
"""
    script(PRELUDE + code, env=mock_gpus(3))


def test_cpu_workers_leave_an_array_on_its_gpu(script, mock_gpus):
    code = """
starla.configure(cpus=1, gpus=1)
a = _core.matrix_of(on_gpu(np.random.default_rng(0).normal(size=(30, 7)), 0), "a", 0, 4, 0)
options = dict(math=0, check=False, resident=True, seed=0, c=None, alpha=1, beta=1, adjoint_a=True, jitter=0)
gram = _core.gemm(a, a, options)
for report in [gram, _core.cholesky(gram["matrices"][0], options)]:
    assert report["bytes_to_gpu"] == report["bytes_from_gpu"] == 0, report
"""
    script(PRELUDE + code, env=mock_gpus(1))
