"""Solves in FP64 that factor in FP32."""

import numpy as np
import pytest
import scipy.linalg

sl = pytest.importorskip("starla._core") and pytest.importorskip("starla")

EPS = np.finfo(float).eps


def with_condition(n, condition, is_definite, dtype=float):
    random = np.random.default_rng(n)
    shape = (2, n, n)
    normal = random.normal(size=shape) + (1j * random.normal(size=shape) if dtype is complex else 0)
    u, v = np.linalg.qr(normal)[0]
    a = u * np.geomspace(1, 1 / condition, n) @ (u if is_definite else v).conj().T
    return (a + a.conj().T) / 2 if is_definite else a


def backward_error(a, b, x):
    a, b, x = (np.asarray(m, np.clongdouble) for m in (a, b, x))
    return np.max(abs(b - a @ x) / (abs(a) @ abs(x) + abs(b)))


@pytest.mark.parametrize("dtype", [float, complex])
@pytest.mark.parametrize("method", ["lu", "cholesky"])
@pytest.mark.parametrize(("n", "tile", "sides"), [(1, None, 1), (90, None, 3), (90, 32, 32), (200, 64, 70)])
def test_refinement_reaches_the_accuracy_of_fp64(dtype, method, n, tile, sides):
    a = with_condition(n, 1e3, method == "cholesky", dtype)
    a = -abs(a) if n == 1 and method == "lu" else a
    b = np.random.default_rng(0).normal(size=(n, sides)).astype(dtype) * np.logspace(-200, 200, sides)
    x = sl.solve(a, b, math="mixed", tile=tile, check=True)
    report = sl.last_report()
    assert (report.math, report.method) == ("mixed", method)
    assert backward_error(a, b, x) <= 4 * EPS


@pytest.mark.parametrize("seed", range(3))
def test_a_solution_with_zeros_needs_no_factor_in_fp64(seed):
    a = np.random.default_rng(seed).normal(size=(500, 500))
    x = sl.solve(a, a[:, :2], math="mixed")
    assert sl.last_report().math == "mixed"
    np.testing.assert_allclose(x, np.eye(500, 2), atol=EPS * np.linalg.cond(a))


@pytest.mark.parametrize("dtype", [float, complex])
def test_a_few_tiny_singular_values_need_no_factor_in_fp64(dtype):
    u, _, vh = np.linalg.svd(with_condition(300, 10, False, dtype))
    a = u * np.append(np.ones(297), [1e-5, 1e-6, 1e-7]) @ vh
    b = np.stack([np.ones(300), a[:, 0]], 1)
    x = sl.solve(a, b, math="mixed", tile=128)
    assert sl.last_report().math == "mixed"
    # One term dominates each row of the second system, so the residual itself is rounded by about 4ε.
    assert backward_error(a, b, x) <= 2 * max(backward_error(a, b, sl.solve(a, b, math="strict", tile=128)), 4 * EPS)


def test_rows_and_columns_in_other_units_keep_their_digits():
    units = 2.0 ** np.random.default_rng(1).integers(-20, 21, (2, 80))
    a = with_condition(80, 100, False)
    x = sl.solve(units[0][:, None] * a * units[1], units[0] * a.sum(axis=1), math="mixed")
    assert sl.last_report().math == "mixed"
    np.testing.assert_allclose(x * units[1], 1, rtol=1000 * EPS)


@pytest.mark.parametrize("is_definite", [False, True])
@pytest.mark.parametrize(("condition", "scale"), [(1e12, 1), (10, 1e60), (10, 1e-60)])
def test_fp64_takes_over_where_fp32_will_not_do(is_definite, condition, scale):
    a, b = with_condition(100, condition, is_definite) * scale, np.ones(100)
    x = sl.solve(a, b, math="mixed", tile=40)
    assert sl.last_report().math == "strict"
    np.testing.assert_array_equal(x, sl.solve(a, b, math="strict", tile=40))


@pytest.mark.parametrize("units", [1, 1e12])
@pytest.mark.parametrize("seed", range(8))
def test_a_singular_system_is_refused_although_it_has_solutions(seed, units):
    left, right = np.random.default_rng(seed).integers(-9, 10, (2, 40, 39))
    a = scipy.linalg.block_diag(left @ (left if seed % 2 else right).T * units, np.eye(5))
    with pytest.raises(sl.LinAlgError, match="singular"):
        sl.solve(a, a @ np.ones((45, 6)), math="mixed")


def test_an_exact_factor_does_not_hide_a_nearly_singular_matrix():
    a = np.eye(55) - np.triu(np.ones((55, 55)), 1)
    with pytest.warns(sl.StarlaWarning, match="nearly singular"):
        sl.solve(a, a.sum(axis=1), math="mixed")


def test_bad_input_is_named():
    b = np.ones(30)
    b[7] = np.nan
    with pytest.raises(ValueError, match="row 8, column 1 is NaN"):
        sl.solve(with_condition(30, 10, False), b, math="mixed")


@pytest.mark.parametrize(("dtype", "math"), [(np.float32, "mixed"), (float, "strict"), (float, "auto")])
def test_other_solves_say_that_they_were_strict(dtype, math):
    sl.solve(with_condition(50, 10, False).astype(dtype), np.ones(50, dtype), math=math)
    assert sl.last_report().math == "strict"
