import re
import resource
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse


def assert_values(result, expected, epsilon=2.0**-52):
    bound = 30 * np.sqrt(len(expected)) * epsilon * expected[0]
    np.testing.assert_allclose(result["singular_values"], expected, rtol=0, atol=bound)


def minij_values(n):
    return 0.25 / np.sin((2 * np.arange(1, n + 1) - 1) * np.pi / (4 * n + 2)) ** 2


@pytest.mark.parametrize("ranks", [None, 2, 3, 4])
@pytest.mark.parametrize("shape", [(150, 140), (40, 300)])
def test_values_agree_with_numpy(starla, ranks, shape):
    a = np.random.default_rng(0).normal(size=shape).astype(np.float32)
    np.save("a.npy", a)
    result = starla("svd", "a.npy", "--tile", 48, "--check", "--out", "s.npy", ranks=ranks)
    assert (result["method"], result["precision"], result["check"]["passed"]) == ("two-stage", "f32", True)
    assert_values(result, np.linalg.svd(a.astype(float), compute_uv=False), 2.0**-23)
    assert np.load("s.npy").ravel().tolist() == result["singular_values"]


def test_an_empty_matrix_has_no_values(starla):
    assert starla("svd", "gen:normal:0x7", "--check", "--out", "s.npy")["singular_values"] == []
    assert np.load("s.npy").size == 0


def test_the_summary_shortens_the_list(starla):
    assert "... 95 more ..." in starla.run("svd", "gen:minij:100").stdout


def test_public_matrices(starla, data, reference):
    for name, row in reference.items():
        (path,) = data.glob(f"*/{name}")
        result = starla("svd", path, "--check")
        values = result["singular_values"]
        assert values[0] == pytest.approx(float(row["computed_sigma_max"]), rel=1e-11), name
        assert values[-1] == pytest.approx(float(row["computed_sigma_min"]), rel=1e-6, abs=1e-14 * values[0]), name
        if len(values) < 1200:
            dense = scipy.sparse.coo_matrix(scipy.io.mmread(path)).toarray()
            assert_values(result, np.linalg.svd(dense, compute_uv=False))


def test_an_entry_that_overflows_fp16_is_named(starla):
    np.save("a.npy", np.diag([1, 1e5]))
    assert "row 2, column 2 is infinite in f16" in starla.fails(2, "svd", "a.npy", "--precision", "f16")


def expect_least_budget(starla, flag, *words):
    message = starla.fails(3, *words, flag, "1K")
    least = re.search(r"the least that will do is ([\d.]+) (\w+)", message)
    assert starla(*words, flag, least[1] + least[2], "--check")["check"]["passed"]
    starla.fails(3, *words, flag, f"{0.9 * float(least[1])}{least[2]}")


@pytest.mark.parametrize("shape", ["500x500", "5000x70"])
def test_a_host_budget_too_small_names_the_least_that_will_do(starla, shape):
    expect_least_budget(starla, "--host-memory", "svd", f"gen:normal:{shape}", "--scratch", ".", "--cpus", 2)


@pytest.mark.usefixtures("gpu")
@pytest.mark.parametrize("shape", ["1500x1500", "20000x200"])
def test_a_gpu_budget_too_small_names_the_least_that_will_do(starla, shape):
    expect_least_budget(starla, "--gpu-memory", "svd", f"gen:normal:{shape}", "--cpus", 0)


def test_a_file_larger_than_the_host_budget_is_never_held_whole(starla):
    def peak_bytes(*words):
        """Of anonymous memory. Scratch files pass through the kernel's cache, which it empties as it needs."""
        process = subprocess.Popen([starla.program, "svd", *words, "--gpus=0", "--cpus=2"], stdout=subprocess.DEVNULL)
        peak = 0
        while process.poll() is None:
            found = re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
            peak = max(peak, int(found[1]) << 10 if found else 0)
            time.sleep(0.002)
        assert process.returncode == 0
        return peak

    n, budget = 3000, 24 << 20
    a = np.lib.format.open_memmap("a.npy", "w+", np.float64, (n, n))
    for i in range(n):
        a[i] = np.minimum(np.arange(n), i) + 1
    del a
    used = peak_bytes("a.npy", f"--host-memory={budget}", "--scratch=spill", "--out=s.npy") - peak_bytes(
        "gen:minij:400"
    )
    assert used < budget
    assert_values({"singular_values": np.load("s.npy").ravel()}, minij_values(n))
    assert list(Path("spill").iterdir()) == []


def test_a_full_scratch_disk_leaves_no_files(starla):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))

    words = ["svd", "gen:minij:2000", "--host-memory", "24M", "--scratch", "spill", "--out", "s.npy", "--cpus", 2]
    assert "scratch folder spill" in starla.fails(3, *words, preexec_fn=limit)
    assert [path.name for path in starla.folder.rglob("*")] == ["spill"]


@pytest.mark.parametrize("precision", ["f16", "bf16"])
@pytest.mark.parametrize("tile", [[], ["--tile", 64]])
def test_16_bits_on_a_flat_spectrum(starla, precision, tile):
    random = np.random.default_rng(0)
    values = np.linspace(1, 0.5, 300)
    u, v = (np.linalg.qr(random.normal(size=(rows, 300)))[0] for rows in (400, 300))
    np.save("a.npy", u * values @ v.T)
    found = starla("svd", "a.npy", "--precision", precision, "--check", *tile)["singular_values"]
    np.testing.assert_allclose(found, values, atol=3e-3)
