import numpy as np
import pytest


@pytest.mark.parametrize("ranks", [None, 3, 4])
@pytest.mark.parametrize(("rows", "method"), [(5000, "tall-skinny"), (4, "tiled")])
def test_products_agree_with_numpy(starla, ranks, rows, method):
    random = np.random.default_rng(0)
    a, b, c = (random.normal(size=(*shape, 2)) @ [1, 1j] for shape in [(rows, 5), (rows, 3), (5, 3)])
    for name, matrix in zip("abc", [a, b, c]):
        np.save(name, matrix)
    words = ["a.npy", "b.npy", "c.npy", "--adjoint-a", "--alpha", -2, "--beta", 0.5, "--tile", rows // 7 + 2]
    assert starla("gemm", *words, "--check", "--out", "x.npy", ranks=ranks)["method"] == method
    np.testing.assert_allclose(np.load("x.npy"), 0.5 * c - 2 * a.conj().T @ b, atol=1e-11)


def test_sixteen_bits_are_summed_in_fp32(starla):
    np.save("a.npy", np.full((70000, 2), 3, np.float16))
    assert starla("gemm", "a.npy", "a.npy", "--adjoint-a", "--out", "x.npy")["precision"] == "f16"
    assert (np.load("x.npy").dtype, np.load("x.npy").tolist()) == (np.float32, [[630000] * 2] * 2)


def test_mismatches_are_usage_errors(starla):
    assert "A is 3x4 and B is 5x2" in starla.fails(2, "gemm", "gen:normal:3x4", "gen:normal:5x2")
    assert "third input" in starla.fails(2, "gemm", "gen:spd:3", "gen:spd:3", "--beta", 2)


@pytest.mark.usefixtures("gpu")
@pytest.mark.parametrize("words", [["gen:normal:4000000x8"] * 2 + ["--adjoint-a"], ["gen:spd:3000", "gen:minij:3000"]])
def test_operands_beyond_the_gpu_budget(starla, words):
    assert starla("gemm", *words, "--gpu-memory", "64M", "--cpus", 0, "--check")["gpu_peak_bytes"] <= 64 << 20


@pytest.mark.usefixtures("gpu")
@pytest.mark.parametrize("precision", ["f64", "f32", "bf16", "c64"])
def test_a_long_and_wide_product_is_cut_into_slices(starla, precision):
    words = ["gen:normal:600001x100", "gen:normal:600001x121", "--adjoint-a", "--precision", precision]
    assert starla("gemm", *words, "--cpus", 0, "--check")["check"]["passed"]


@pytest.mark.parametrize("ranks", [None, 4])
def test_the_steps_of_a_self_consistent_loop(starla, ranks):
    a, b = np.random.default_rng(0).normal(size=(2, 23, 40, 2)) @ [1, 1j]
    np.save("a", a), np.save("b", b), np.save("h", a[:, :23] + a[:, :23].conj().T)
    how = ["--tile", 6, "--check"]
    starla("gemm", "a.npy", "b.npy", "--adjoint-b", "--out", "x.npy", *how, ranks=ranks)
    np.testing.assert_allclose(np.load("x.npy"), a @ b.conj().T, atol=1e-12)
    starla("herk", "b.npy", "h.npy", "--alpha", 2, "--beta", 0.1, "--out", "s.npy", *how, ranks=ranks)
    h, s = np.load("h.npy"), np.load("s.npy")
    np.testing.assert_allclose(s, 2 * b @ b.conj().T + 0.1 * h, atol=1e-12)
    np.save("u", np.linalg.cholesky(s, upper=True))
    for words in how, how[:2]:
        values = starla("eigh", "h.npy", "u.npy", "--b-factor", "upper", "--vectors", *words, ranks=ranks)[
            "eigenvalues"
        ]
        np.testing.assert_allclose(values, np.sort(np.linalg.eigvals(np.linalg.solve(s, h)).real), atol=1e-12)


def test_an_expression_times_an_adjoint(starla):
    np.save("b", b := np.arange(6).reshape(2, 3) * (1 + 1j))
    starla("gemm", "2*A", "b.npy", "--let", "A=gen:minij:3", "--adjoint-b", "--check", "--out", "x.npy")
    np.testing.assert_allclose(np.load("x.npy"), 2 * np.minimum.outer([1, 2, 3], [1, 2, 3]) @ b.conj().T)
