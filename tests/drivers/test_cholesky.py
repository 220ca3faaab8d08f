import math

import numpy as np
import pytest
import scipy.io

KEYS = {"command", "method", "precision", "math", "shape", "seconds", "total_seconds", "ranks", "scheduler", "tasks"}
KEYS |= {"bytes_to_gpu", "bytes_from_gpu", "gpu_peak_bytes", "warnings"}


def positive_definite(n, dtype=np.float64):
    random = np.random.default_rng(n)
    g = random.normal(size=(n, n))
    if np.issubdtype(dtype, np.complexfloating):
        g = g + 1j * random.normal(size=(n, n))
    a = g @ g.conj().T / n + np.eye(n)
    return ((a + a.conj().T) / 2).astype(dtype)


@pytest.mark.parametrize("ranks", [None, 1, 2, 3, 4])
def test_every_command_agrees_with_numpy(starla, ranks):
    a, b = positive_definite(90, np.complex128), np.arange(270.0).reshape(90, 3)
    np.save("a.npy", a)
    np.save("b.npy", b)
    for words, expected in [
        (["cholesky", "a.npy"], np.linalg.cholesky(a)),
        (["inverse", "a.npy"], np.linalg.inv(a)),
        (["solve", "a.npy", "b.npy"], np.linalg.solve(a, b)),
    ]:
        result = starla(*words, "--tile", 32, "--check", "--out", "x.npy", ranks=ranks)
        assert set(result) >= KEYS
        assert (result["ranks"], result["precision"], result["shape"]) == (ranks or 1, "c128", [90, 90])
        assert result["check"]["passed"]
        np.testing.assert_allclose(np.load("x.npy"), expected, atol=1e-11)


@pytest.mark.parametrize("n", [1, 192, 193, 1000, 1001, 2048, 2049])
def test_logdet_is_the_same_on_either_side_of_each_switch(starla, n):
    result = starla("logdet", f"gen:kms:{n}:rho=0.5", "--check")
    assert result["logdet"] == pytest.approx((n - 1) * math.log(0.75), rel=1e-12)
    assert (result["sign"], result["standard_error"]) == (1, 0)


@pytest.mark.parametrize("ranks", [None, 3])
@pytest.mark.parametrize(
    ("place", "value", "code", "text"),
    [
        ((199, 199), np.nan, 2, "row 200, column 200 is NaN"),
        ((199, 199), -1, 1, "pivot 200 "),
        ((199, 70), 0.5, 2, "not symmetric: the entry in row 200, column 71"),
    ],
)
def test_a_bad_matrix_is_named_and_an_older_output_stays(starla, ranks, place, value, code, text):
    a = np.eye(300)
    a[place] = value
    np.save("a.npy", a)
    (starla.folder / "l.npy").write_text("older")
    assert text in starla.fails(code, "cholesky", "a.npy", "--tile", 64, "--out", "l.npy", "--json", ranks=ranks)
    assert (starla.folder / "l.npy").read_text() == "older"
    assert sorted(path.name for path in starla.folder.iterdir()) == ["a.npy", "l.npy"]


def test_jitter_is_applied_only_on_request_and_reported(starla):
    np.save("a.npy", np.ones((4, 4)))
    assert "pivot 2" in starla.fails(1, "cholesky", "a.npy")
    result = starla("cholesky", "a.npy", "--jitter", "0.5", "--check")
    assert result["logdet"] == pytest.approx(math.log(4.5 * 0.5**3))
    assert result["jitter"] == 0.5
    assert any("jitter" in warning for warning in result["warnings"])


@pytest.mark.parametrize("name", ["1138_bus.mtx", "LFAT5.mtx", "bcsstk13.mtx"])
def test_public_matrices(starla, data, reference, name):
    path = data / "matrices" / name
    result = starla("cholesky", path, "--check")
    assert result["logdet"] == pytest.approx(float(reference[name]["computed_logdet"]), rel=1e-10)
    starla("inverse", path, "--check", "--out", "x.npy")
    assert np.trace(np.load("x.npy")) == pytest.approx(float(reference[name]["computed_trace_inv"]), rel=1e-7)
    starla("solve", path, f"gen:normal:{scipy.io.mminfo(path)[0]}x5", "--check")


@pytest.mark.parametrize(
    ("name", "code", "text"),
    [
        ("hangGlider_2.mtx", 1, "not positive definite"),
        ("ash219.mtx", 2, "219x85, not square"),
        ("lp_e226.mtx", 2, "223x472, not square"),
        ("young1c.mtx", 2, "not Hermitian"),
        *((name, 2, "not symmetric") for name in ["west0067.mtx", "west0479.mtx", "olm1000.mtx", "cryg2500.mtx"]),
    ],
)
def test_public_matrices_that_do_not_factor(starla, data, name, code, text):
    assert text in starla.fails(code, "cholesky", data / "matrices" / name)


@pytest.mark.usefixtures("gpu")
def test_both_kinds_of_worker_share_a_graph(starla):
    result = starla("inverse", "gen:spd:4096", "--tile", 128, "--cpus", 4, "--check")
    assert min(result["tasks"].values()) > 0


@pytest.mark.parametrize("command", ["cholesky", "logdet"])
def test_one_triangle_on_request(starla, command):
    np.save("a.npy", [[4.0, 1], [3, 4]])
    found = [starla(command, "a.npy", "--triangle", triangle)["logdet"] for triangle in ["lower", "upper"]]
    assert found == pytest.approx(np.log([7, 15]))
