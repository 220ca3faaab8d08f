"""What a self-consistent loop needs: herk, adjoint_b, and eigh with a B that is factored once."""

import numpy as np
import pytest
import scipy.linalg

TYPES = ["float64", "float32", "complex128", "complex64"]


def draw(rng, dtype, *shape):
    entries = rng.normal(size=(*shape, 2)) @ [1, 1j]
    return (entries if "complex" in dtype else entries.real).astype(dtype, order=rng.choice(["C", "F"]))


def adjoint(a, is_wanted=True):
    return a.conj().T if is_wanted else a


@pytest.mark.parametrize("dtype", [*TYPES, "float16"])
def test_drawn_products_agree_with_numpy(package, dtype):
    rng = np.random.default_rng(0)
    wide = np.result_type(dtype, np.float32)
    for _ in range(25):
        m, n, k = rng.choice([0, 1, 2, 7, 16, 37], size=3)
        turns_a, turns_b, has_c = map(bool, rng.integers(2, size=3))
        alpha, beta = rng.choice([0, 1, -2.5], size=2)
        how = {"alpha": alpha, "beta": beta, "adjoint_a": turns_a, "tile": int(rng.choice([5, 16, 99]))}
        how["check"] = bool(rng.integers(2))
        left, right, c = draw(rng, dtype, m, k), draw(rng, dtype, k, n), draw(rng, wide.name, m, n)
        a, b, tolerance = adjoint(left, turns_a), adjoint(right, turns_b), 1000 * np.finfo(wide).eps

        product = package.gemm(a, b, c if has_c else None, adjoint_b=turns_b, **how)
        np.testing.assert_allclose(product, alpha * (left.astype(wide) @ right) + has_c * beta * c, atol=tolerance)
        c = draw(rng, wide.name, m, m)
        c = c + adjoint(c)
        gram = package.herk(a, c if has_c else None, **how)
        np.testing.assert_allclose(gram, alpha * (left.astype(wide) @ adjoint(left)) + has_c * beta * c, atol=tolerance)
        np.testing.assert_array_equal(gram, adjoint(gram))


def test_products_use_arrays_on_a_gpu_in_any_order(script_with_gpu_arrays, mock_gpus):
    code = """
import itertools
starla.configure(cpus=1, gpus=1)
x, y = np.random.default_rng(0).normal(size=(2, 30, 20))
for turns_a, turns_b, *orders in itertools.product([False, True], [False, True], "CF", "CF", "CF"):
    a, b = np.array(x.T if turns_a else x, order=orders[0]), np.array(y if turns_b else y.T, order=orders[1])
    c = np.full((30, 30), np.nan, order=orders[2])
    _core.gemm(borrow(a, 0, 16), borrow(b, 0, 16), None, target(c, 0), turns_a, 1, 1, options, turns_b)
    np.testing.assert_allclose(c, x @ y.T, atol=1e-12)
    _core.herk(borrow(a, 0, 16), None, target(c, 0), turns_a, 1, 1, options)
    np.testing.assert_allclose(c, x @ x.T, atol=1e-12)
"""
    script_with_gpu_arrays(code, env=mock_gpus(1))


def test_products_refuse_what_does_not_fit(package):
    a = np.ones((3, 2))
    with pytest.raises(ValueError, match="as many columns as A has columns"):
        package.gemm(a, a.T, adjoint_b=True)
    with pytest.raises(ValueError, match="c is not (symmetric|Hermitian)"):
        package.herk(a, np.tri(3))
    with pytest.raises(ValueError, match="3x3 and C is 2x2"):
        package.herk(a, np.eye(2))
    with pytest.raises(TypeError, match="alpha"):
        package.herk(a, alpha=1j)
    assert package.herk(a, np.full((3, 3), np.nan), beta=0).tolist() == [[2] * 3] * 3


@pytest.mark.parametrize("dtype", TYPES)
def test_a_kept_factor_stands_for_b(package, dtype):
    rng = np.random.default_rng(1)
    for trial, n in enumerate([0, 1, 5, 16, 37, 37, 50, 50]):
        a, b = draw(rng, dtype, n, n), draw(rng, dtype, n, n)
        a, b = a + adjoint(a), b @ adjoint(b) + n * np.eye(n, dtype=dtype)
        factor, lower = package.cho_factor(b, lower=trial % 2 == 0)
        factor = factor + np.where(np.tri(n, k=-1).T if lower else np.tri(n, k=-1), np.nan, 0).astype(dtype)
        subset = sorted(rng.integers(n, size=2)) if n > 5 else None
        before, tolerance = factor.copy(), 3000 * np.finfo(dtype).eps
        w, x = package.eigh(a, (factor, lower), subset_by_index=subset, tile=16, check=trial % 4 < 2)
        np.testing.assert_allclose(w, scipy.linalg.eigvalsh(a, b, subset_by_index=subset), atol=tolerance)
        np.testing.assert_allclose(a @ x, b @ x * w, atol=tolerance)
        np.testing.assert_allclose(adjoint(x) @ b @ x, np.eye(len(w)), atol=tolerance)
        np.testing.assert_array_equal(factor, before)


@pytest.mark.parametrize("lower", [False, True])
def test_a_graded_pencil_keeps_its_small_values_with_a_factor(package, lower):
    rng = np.random.default_rng(2)
    a, b = (np.cov(rng.normal(size=(30, 200))) for _ in "ab")
    units = np.logspace(0, 12, 30)
    b = units * b * units[:, None]
    values = package.eigvalsh(a, scipy.linalg.cho_factor(b, lower), tile=8)
    np.testing.assert_allclose(values, package.eigvalsh(a, b, tile=8), rtol=1e-10)


def test_a_factor_gets_the_verdicts_that_b_would(package):
    a = np.eye(2)
    with pytest.raises(package.LinAlgError, match="b: .*singular"):
        package.eigh(a, (np.diag([1.0, 0]), True))
    with pytest.raises(package.LinAlgError, match="rounding errors"):
        package.eigh(a, (np.array([[1, 0], [1, 1e-9]]), True))
    with pytest.raises(ValueError, match="row 2, column 1"):
        package.eigh(a, (np.array([[1, 0], [np.nan, 1]]), True))
    with pytest.raises(ValueError, match="3"):
        package.eigh(a, (np.eye(3), True))
    assert package.eigvalsh(a, ((2, 0), (0, 4))).tolist() == pytest.approx([0.25, 0.5])
