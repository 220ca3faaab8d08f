"""The OpenCL back end, on any device. PoCL is slower than the CPU workers, so most runs have none."""

import re

import numpy as np
import pytest

from tests.conftest import BIN

OPENCL = ["--backend", "opencl"]
ALONE = [*OPENCL, "--cpus", 0]


@pytest.fixture
def opencl(starla, monkeypatch):
    monkeypatch.setenv("POCL_CACHE_DIR", str(BIN.parent / "pocl"))
    if starla.run("info", *OPENCL).returncode != 0:
        pytest.skip("needs a build with OpenCL, and a device")


@pytest.fixture
def disguised(starla, opencl):
    if starla("info")["gpus"]:
        pytest.skip("needs a machine without a GPU")
    return lambda words: {"LD_PRELOAD": str(BIN / "libmock_opencl.so"), "MOCK_OPENCL": words}


def minij_values(n):
    return 1 / (4 * np.sin(np.pi * (2 * np.arange(n) + 1) / (4 * n + 2)) ** 2)


def assert_streamed(result, budget, matrix_bytes):
    assert result["tasks"]["opencl"] > 0
    assert result["tasks"]["cuda"] == 0
    assert result["gpu_peak_bytes"] <= budget
    assert result["bytes_to_gpu"] > matrix_bytes


def test_singular_values_stream_under_a_budget(starla, opencl):
    words = ["gen:minij:640", "--tile", 64, "--gpu-memory", "10M", "--out", "s.npy"]
    assert_streamed(starla("svd", *words, *ALONE), 10 * 2**20, 2 * 8 * 640**2)
    np.testing.assert_allclose(np.load("s.npy")[:, 0], minij_values(640), atol=1e-14 * minij_values(640)[0])


def test_cholesky_streams_under_a_budget(starla, opencl):
    words = ["gen:minij:800", "--tile", 100, "--gpu-memory", "10M", "--out", "l.npy"]
    assert_streamed(starla("cholesky", *words, *ALONE), 10 * 2**20, 4 * 800**2)
    np.testing.assert_allclose(np.load("l.npy"), np.tri(800), atol=1e-12)


@pytest.mark.parametrize("pivot", [0, -1])
def test_a_bad_pivot_is_named_as_on_the_cpus(starla, opencl, pivot):
    np.save("a.npy", np.diag([1.0] * 170 + [pivot] + [1] * 29))
    words = ["cholesky", "a.npy", "--tile", 96]
    assert starla.fails(1, *words, *ALONE) == starla.fails(1, *words, "--gpus", 0)


@pytest.mark.parametrize("precision", ["f64", "f32"])
@pytest.mark.parametrize(
    "words",
    [
        ["cholesky", "gen:spd:300"],
        ["inverse", "gen:spd:300"],
        ["solve", "gen:spd:300", "gen:normal:300x70", "--method", "cholesky"],
        ["gemm", "gen:normal:200x150", "gen:normal:150x170"],
        ["svd", "gen:normal:330x300"],
        ["eigh", "gen:spd:300"],
    ],
    ids=lambda words: words[0],
)
def test_what_it_serves_runs_there(starla, opencl, words, precision):
    result = starla(*words, "--precision", precision, "--tile", 96, "--check", *ALONE)
    assert result["check"]["passed"]
    assert result["tasks"]["opencl"] > 0


@pytest.mark.parametrize("workers", [[], ["--cpus", 0]], ids=["beside-cpus", "alone"])
@pytest.mark.parametrize(
    "words",
    [
        ["cholesky", "gen:spd:200", "--precision", "c128"],
        ["lu", "gen:normal:200x200"],
        ["lstsq", "gen:normal:300x100", "gen:normal:300x2"],
        ["svd", "gen:normal:300x280", "--out-u", "u.npy"],
        ["svd", "gen:normal:200x200", "--precision", "f16"],
        ["eigh", "gen:spd:300", "--out-vectors", "x.npy"],
        ["eig", "gen:grid:12x11", "--count", 3],
        ["logdet", "kron(A,A) + 0.1*I", "--let", "A=gen:spd:12"],
        ["partition", "gen:grid:30x30", "--parts", 4],
    ],
    ids=lambda words: words[0],
)
def test_other_commands_still_work(starla, opencl, words, workers):
    tile = [] if words[0] == "partition" else ["--tile", 64]
    assert starla(*words, *tile, "--check", *OPENCL, *workers)["check"]["passed"]


@pytest.mark.parametrize("ranks", [None, 2])
def test_two_devices(starla, opencl, ranks):
    env = {"POCL_DEVICES": "pthread pthread", "STARPU_SCHED": "eager"}
    if len(starla("info", *OPENCL, env=env)["gpus"]) < 2:
        pytest.skip("needs PoCL, or two devices")
    result = starla("eigh", "gen:minij:400", "--tile", 64, "--out", "w.npy", *ALONE, env=env, ranks=ranks)
    assert result["tasks"]["opencl"] > 0
    np.testing.assert_allclose(np.load("w.npy")[:, 0], minij_values(400)[::-1], atol=1e-14 * minij_values(400)[0])


def test_a_trace_shows_the_device_and_its_transfers(starla, opencl):
    starla("cholesky", "gen:spd:300", "--tile", 96, "--trace", "t", *ALONE)
    report = starla.run("report", "t").stdout
    assert re.search("of the time of 1 GPU", report)
    assert "host to OpenCL0" in report


def test_auto_takes_a_gpu_and_never_a_cpu(starla, disguised):
    assert starla("info", env=disguised(""))["gpus"] == []
    assert starla("info", env=disguised("gpu"))["workers"]["opencl"] == 1
    assert starla("info", "--gpus", 0, env=disguised("gpu"))["gpus"] == []
    assert "opencl" not in starla("logdet", "gen:spd:9")["tasks"]
    assert "CUDA" in starla.fails(3, "info", "--backend", "cuda", env=disguised("gpu"))


def test_a_device_without_fp64_serves_fp32_and_says_so(starla, disguised):
    words = ["cholesky", "gen:spd:300", "--tile", 96, "--check", *ALONE]
    single = starla(*words, "--precision", "f32", env=disguised("single"))
    assert (single["tasks"]["opencl"] > 0, single["warnings"]) == (True, [])
    double = starla(*words, env=disguised("single"))
    assert (double["tasks"]["opencl"], double["check"]["passed"]) == (0, True)
    assert "has no FP64, so this ran on the CPUs" in double["warnings"][0]


def test_a_device_that_others_have_filled_is_an_error(starla, disguised):
    words = ["cholesky", "gen:spd:384", "--tile", 96, *ALONE]
    assert "no memory left" in starla.fails(3, *words, env=disguised("full"))


def test_no_device_is_an_error(starla):
    message = starla.fails(3, "logdet", "gen:spd:9", *OPENCL, env={"OCL_ICD_VENDORS": ".", "OCL_ICD_FILENAMES": ""})
    assert "CL_PLATFORM_NOT_FOUND_KHR" in message if starla("info")["features"]["opencl"] else "CLBlast" in message


def test_a_kernel_that_does_not_compile_is_an_error(starla, disguised):
    done = starla.run("cholesky", "gen:spd:200", "--tile", 96, *OPENCL, env={"POCL_EXTRA_BUILD_FLAGS": "-Dis_unit=if"})
    assert (done.returncode, done.stdout) == (3, "")
    assert re.search("did not compile.*CL_BUILD_PROGRAM_FAILURE.*error", done.stderr)


def test_python_changes_its_back_end(package, opencl):
    a = np.random.default_rng(0).normal(size=(150, 150))
    try:
        for backend in ["opencl", "auto", "opencl"]:
            package.configure(backend=backend, cpus=0 if backend == "opencl" else None)
            np.testing.assert_allclose(package.gemm(a, a, tile=64), a @ a, atol=1e-12)
            assert (package.last_report().opencl_tasks > 0) == (backend == "opencl")
    finally:
        package.configure()
    with pytest.raises(ValueError, match="none of auto, cuda, opencl"):
        package.configure(backend="hip")
