"""LU, QR, least squares and general solves from the command line."""

import numpy as np
import pytest
import scipy.io
import scipy.linalg


def general(rows, cols):
    random = np.random.default_rng(rows + cols)
    return random.normal(size=(rows, cols)) + 1j * random.normal(size=(rows, cols))


def assert_all_agree_with_lapack(starla, n, *words, **options):
    a, b, tall = general(n, n), general(n, 3), general(n, n // 3) @ general(n // 3, n // 2)
    for name, array in {"a": a, "b": b, "tall": tall}.items():
        np.save(name, array)

    def run(*own):
        result = starla(*own, *words, "--check", "--out", "x.npy", **options)
        assert result["check"]["passed"]
        return result, np.load("x.npy")

    result, packed = run("lu", "a.npy", "--out-pivots", "p.npy")
    expected, pivots = scipy.linalg.lu_factor(a)
    np.testing.assert_allclose(packed, expected, atol=1e-9)
    assert np.load("p.npy").ravel().tolist() == pivots.tolist()
    assert (complex(*result["sign"]), result["logdet"]) == pytest.approx(tuple(np.linalg.slogdet(a)))
    assert 0.2 < result["rcond"] * np.linalg.cond(a, 1) < 8
    result, x = run("solve", "a.npy", "b.npy")
    np.testing.assert_allclose(x, np.linalg.solve(a, b), atol=1e-9)
    assert (result["method"], result["converged"], result["iterations"]) == ("lu", True, 0)
    assert 0 < result["residual"] < 1e-10
    np.testing.assert_allclose(run("inverse", "a.npy")[1], np.linalg.inv(a), atol=1e-9)
    r = run("qr", "a.npy", "--out-q", "q.npy")[1]
    np.testing.assert_allclose(np.load("q.npy") @ np.triu(r), a, atol=1e-11)
    result, x = run("lstsq", "tall.npy", "b.npy")
    np.testing.assert_allclose(x, np.linalg.lstsq(tall, b, rcond=None)[0], atol=1e-11)
    assert result["rank"] == starla("rank", "tall.npy", *words, **options)["rank"] == n // 3
    assert result["residual"] == pytest.approx(max(np.linalg.norm(b - tall @ x, axis=0) / np.linalg.norm(b, axis=0)))


@pytest.mark.parametrize("ranks", [None, 2, 3, 4])
def test_every_command_agrees_with_lapack(starla, ranks):
    assert_all_agree_with_lapack(starla, 100, "--tile", 24, ranks=ranks)


@pytest.mark.parametrize("gpus", [1, 2])
def test_they_stream_through_small_gpus(starla, named_gpus, gpus):
    env = named_gpus(gpus)
    assert_all_agree_with_lapack(starla, 700, "--gpu-memory", "7M", "--cpus", 0, env=env)


def test_they_spill_to_scratch(starla):
    assert_all_agree_with_lapack(starla, 600, "--host-memory", "16M", "--scratch", "spill", "--cpus", 2, "--gpus", 0)


@pytest.mark.usefixtures("gpu")
def test_they_stream_through_a_gpu(starla):
    assert_all_agree_with_lapack(starla, 2100, "--gpu-memory", "48M")


@pytest.mark.parametrize("ranks", [None, 3])
def test_a_tall_matrix_goes_by_cholesky_qr_or_a_tree(starla, ranks):
    result = starla("lstsq", "gen:normal:140000x5", "gen:normal:140000x2", "--check", ranks=ranks)
    assert (result["method"], result["rank"]) == ("tsqr" if ranks else "cholesky-qr", 5)
    words = ["qr", "gen:spectrum:140000x5:cond=1e14", "--check", "--out-q", "q.npy"]
    assert starla(*words, ranks=ranks)["method"].endswith("tsqr")


@pytest.mark.parametrize("command", ["inverse a.npy", "solve a.npy a.npy", "logdet a.npy"])
@pytest.mark.parametrize("entries", [[[2, 2], [2, 2]], [[1, 2], [3, 6]]])
def test_a_singular_matrix_gets_exit_code_1_and_its_pivot(starla, command, entries):
    np.save("a.npy", np.array(entries, float))
    assert "a.npy: the matrix is singular: pivot 2 is zero" in starla.fails(1, *command.split())


def test_a_singular_matrix_has_factors(starla):
    np.save("a.npy", np.array([[1.0, 2], [2, 4]]))
    result = starla("lu", "a.npy", "--out", "lu.npy", "--check")
    assert (result["sign"], result["logdet"], result["rcond"]) == (0, None, 0)
    assert result["warnings"] == ["the matrix is singular: pivot 2 is zero"]
    assert np.load("lu.npy").tolist() == [[2, 4], [0.5, 0]]


@pytest.mark.parametrize("command", ["lu a.npy", "inverse a.npy", "solve a.npy a.npy"])
@pytest.mark.parametrize("flip", [1, -1])
def test_a_nearly_singular_matrix_gets_a_warning(starla, command, flip):
    np.save("a.npy", scipy.linalg.hilbert(12)[::flip])
    assert "reciprocal condition number is about" in " ".join(starla(*command.split(), "--check")["warnings"])


@pytest.mark.parametrize("name", ["west0067", "west0479", "olm1000", "cryg2500", "young1c", "hangGlider_2"])
def test_public_square_matrices(starla, data, name):
    path = data / "matrices" / f"{name}.mtx"
    logdet = np.linalg.slogdet(scipy.io.mmread(path).toarray())[1]
    assert starla("lu", path, "--check")["logdet"] == pytest.approx(logdet, rel=1e-6)


@pytest.mark.parametrize("name", ["ash219", "lp_e226"])
def test_public_rectangular_matrices(starla, data, name):
    a = scipy.io.mmread(data / "matrices" / f"{name}.mtx").toarray()
    np.save("b.npy", np.ones(len(a)))
    starla("lstsq", data / "matrices" / f"{name}.mtx", "b.npy", "--check", "--out", "x.npy")
    np.testing.assert_allclose(np.load("x.npy").ravel(), np.linalg.lstsq(a, np.ones(len(a)), rcond=None)[0], atol=1e-9)


@pytest.mark.parametrize(
    ("words", "text"),
    [
        ("lu gen:normal:3x2", "3x2, not square"),
        ("lstsq gen:normal:3x2 gen:normal:2x1", "same number of rows"),
        ("lstsq gen:normal:3x2 gen:normal:3x1 --rcond -1", "--rcond -1"),
        ("solve gen:normal:2x3 gen:normal:2x1", "lstsq"),
        ("solve gen:normal:3x2 gen:normal:3x1 --method lu", "not square"),
    ],
)
def test_bad_usage(starla, words, text):
    assert text in starla.fails(2, *words.split())


def test_padded_numbers_are_decimal(starla):
    assert starla("lu", "gen:normal:30x30", "--tile", "010")["tile"] == 10
