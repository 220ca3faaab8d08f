"""Tensors of PyTorch and CuPy, and arrays on mock GPUs."""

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


@pytest.fixture
def torch(gpu):
    return pytest.importorskip("torch")


@pytest.mark.alone
def test_work_follows_the_callers_stream_and_no_other(torch):
    a, own, other = torch.eye(500, device="cuda"), torch.cuda.Stream(), torch.cuda.Stream()
    calls = [(sl.cholesky, 2), (sl.inv, 0.25), (lambda a: sl.gemm(a, a), 16), (sl.svdvals, 4)]
    for function, expected in calls:
        with torch.cuda.stream(own):
            function(a.mul_(4).div_(4))  # the first launch of a kernel waits for the whole device
            torch.cuda.synchronize()
            with torch.cuda.stream(other):
                torch.cuda._sleep(10**9)
            torch.cuda._sleep(10**7)
            result = function(a.mul_(4))
            assert not other.query()
            assert result.max().item() == pytest.approx(expected)
            a.div_(4)


def test_a_small_job_names_the_library_that_did_it(torch):
    a = torch.eye(300, device="cuda")
    for tile, methods in [(None, ["cholesky-cusolver", "gemm-cublas"]), (100, ["cholesky", "tiled"])]:
        for call, method in zip([sl.cholesky, lambda a, **options: sl.gemm(a, a, **options)], methods):
            assert torch.equal(call(a, tile=tile), a)
            assert sl.last_report().method == method


@pytest.mark.alone
def test_a_tensor_stays_on_its_gpu_and_spare_memory_goes_back(script, torch):
    script("""
import resource, time, torch, starla
a = torch.eye(12000, dtype=torch.float64, device="cuda")
for n in [500, 5000]:
    starla.inv(a[:n, :n])
time.sleep(1.5)
torch.cuda.empty_cache()
free, host = torch.cuda.mem_get_info()[0], resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
assert torch.equal(starla.inv(a), a)
assert starla.last_report().bytes_to_gpu == starla.last_report().bytes_from_gpu == 0
assert resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - host < 200_000
time.sleep(1.5)
torch.cuda.empty_cache()
assert free - torch.cuda.mem_get_info()[0] < 100 << 20
""")


@pytest.mark.alone
def test_a_call_streams_or_fails_when_pytorch_has_taken_the_memory(script, torch):
    script("""
import contextlib, numpy as np, torch, starla
starla.configure()
a, taken = 4 * np.eye(8192), []
for size in [1 << 30, 32 << 20, 2 << 20]:
    with contextlib.suppress(torch.OutOfMemoryError):
        while torch.cuda.mem_get_info()[0] > (24 << 20) + size:
            taken.append(torch.empty(size, dtype=torch.uint8, device="cuda"))
with contextlib.suppress(starla.ResourceError):
    assert np.array_equal(starla.cholesky(a), a / 2)
taken.clear()
torch.cuda.empty_cache()
assert np.array_equal(starla.cholesky(a), a / 2)
""")


@pytest.mark.parametrize("shape", [(300, 200), (200, 300)])
def test_a_small_svd_keeps_its_accuracy_whichever_way_it_goes(torch, shape):
    torch.manual_seed(0)
    u, _, vh = torch.linalg.svd(torch.randn(shape, dtype=torch.float64, device="cuda"), full_matrices=False)
    methods = set()
    for decades in [1, 8, 15, 40]:
        values = torch.logspace(0, -decades, 200, dtype=torch.float64, device="cuda")
        a = u * values @ vh
        left, found, right = sl.svd(a, check=True)
        methods.add(sl.last_report().method)
        assert (found - values).abs().max() < 1e-13
        assert torch.linalg.norm(left * found @ right - a) < 1e-12
    assert methods == {"gram-levels"}


def test_an_array_on_a_gpu_is_read_and_written_there(script_with_gpu_arrays, mock_gpus):
    code = """
starla.configure(cpus=0, gpus=2)
a = np.random.default_rng(0).normal(size=(150, 90))[::-1]
for device in [0, 1]:
    tiles, gram = borrow(a, device, 40), np.empty((90, 90))
    assert gram_of(tiles, tiles, target(gram, device), check=True).check < 30
    np.testing.assert_allclose(gram, a.T @ a, atol=1e-12)
with pytest.raises(starla.ResourceError, match="GPU 2, which Starla does not use"):
    borrow(a, 2)
"""
    script_with_gpu_arrays(code, env=mock_gpus(3))


def test_cpu_workers_leave_an_array_on_its_gpu(script_with_gpu_arrays, mock_gpus):
    code = """
starla.configure(cpus=1, gpus=1)
waits = mock.mock_device_waits()
for order, tile in [("C", 64), ("F", 64), ("C", None)]:
    a = np.asarray(np.random.default_rng(0).normal(size=(300, 170)), order=order)
    gram, lower = np.empty((170, 170), order=order), np.empty((170, 170), order=order)
    reports = [gram_of(borrow(a, 0, tile), borrow(a, 0, tile), target(gram, 0))]
    reports.append(_core.cholesky(borrow(gram, 0, tile), 0, target(lower, 0), options))
    for square, method in [(gram, "cholesky"), (a[:170], "lu")]:
        inverse = np.empty((170, 170))
        reports.append(_core.inverse(borrow(square, 0, tile), target(inverse, 0), options))
        assert reports[-1].method.startswith(method)
        np.testing.assert_allclose(inverse @ square, np.eye(170), atol=1e-10)
    assert all(report.bytes_to_gpu == report.bytes_from_gpu == 0 for report in reports), reports
    np.testing.assert_allclose(lower, np.linalg.cholesky(a.T @ a), atol=1e-11)
assert mock.mock_device_waits() == waits, "the device was synchronised"
"""
    script_with_gpu_arrays(code, env=mock_gpus(1))


def test_spare_memory_goes_back_after_a_second(script_with_gpu_arrays, mock_gpus):
    code = """
import time
def resident():
    return int(open("/proc/self/statm").read().split()[1]) * 4096
starla.configure(cpus=0, gpus=1)
a = np.eye(2500)
on_gpus, on_host = mock.mock_allocated_bytes(), resident()
starla.cholesky(a, tile=500)
assert mock.mock_allocated_bytes() > on_gpus + a.nbytes // 2
deadline = time.monotonic() + 10
while mock.mock_allocated_bytes() > on_gpus + (1 << 20) or resident() > on_host + a.nbytes:
    assert time.monotonic() < deadline, (mock.mock_allocated_bytes() - on_gpus, resident() - on_host)
    time.sleep(0.1)
assert starla.logdet(2 * a) == pytest.approx(2500 * np.log(2))
"""
    script_with_gpu_arrays(code, env={**mock_gpus(1), "MALLOC_MMAP_THRESHOLD_": "100000"})


def test_memory_that_is_taken_after_the_start_never_hangs_a_call(script_with_gpu_arrays, mock_gpus):
    code = """
starla.configure(cpus=0, gpus=1, gpu_memory=512 << 20)
a = np.eye(2500) + 1
kept = starla.Operator(a[:600, :600])
def leave(count, unseen):
    gone = ctypes.c_long((8 << 30) - mock.mock_allocated_bytes() - count)
    mock.mock_take_memory(*((ctypes.c_long(0), gone) if unseen else (gone, ctypes.c_long(0))))

leave(4 << 20, unseen=False)
np.testing.assert_allclose(starla.cholesky(a), np.linalg.cholesky(a), atol=1e-10)
assert starla.last_report().gpu_peak_bytes < a.nbytes
mock.mock_take_memory(ctypes.c_long(0), ctypes.c_long(0))
starla.cholesky([[1]])
leave(-(1 << 30), unseen=True)
with pytest.raises(starla.ResourceError, match="no memory left"):
    starla.cholesky(a)
mock.mock_take_memory(ctypes.c_long(0), ctypes.c_long(0))
np.testing.assert_allclose(kept @ np.ones(600), 601)
assert starla.logdet(a) == pytest.approx(np.log(2501))
"""
    script_with_gpu_arrays(code, env=mock_gpus(1))
