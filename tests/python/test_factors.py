"""Factors that the caller keeps, least squares, and the small matrices that have tripped solvers."""

import numpy as np
import pytest
import scipy.linalg

sl = pytest.importorskip("starla._core") and pytest.importorskip("starla")
pytestmark = pytest.mark.filterwarnings("error")

DTYPES = [np.float64, np.float32, np.complex128, np.complex64]


def noise(shape, dtype, seed=0):
    random = np.random.default_rng(seed)
    entries = random.normal(size=shape) + 1j * random.normal(size=shape)
    return (entries if np.issubdtype(dtype, np.complexfloating) else entries.real).astype(dtype)


def assert_close(found, expected):
    assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
    assert np.linalg.norm(found - expected) <= 2000 * np.finfo(found.dtype).eps * np.linalg.norm(expected)


@pytest.mark.parametrize("dtype", DTYPES)
def test_kept_factors_are_scipys(dtype):
    a, b = noise((50, 50), dtype), noise((50, 3), dtype, 1)
    ours, theirs = sl.lu_factor(a, tile=16), scipy.linalg.lu_factor(a)
    assert 0 < sl.last_report().details["rcond"] < 1
    assert_close(ours[0], theirs[0])
    np.testing.assert_array_equal(ours[1], theirs[1], strict=True)
    definite = a @ a.conj().T + 50 * np.eye(50, dtype=dtype)
    for trans in [0, 1, 2]:
        assert_close(sl.lu_solve(theirs, b, trans, check=True), scipy.linalg.lu_solve(ours, b, trans))
    for lower in [False, True]:
        half = np.where(np.tri(50, dtype=bool) if lower else np.tri(50, dtype=bool).T, definite, np.nan)
        factor = sl.cho_factor(half, lower)
        assert_close(factor[0], scipy.linalg.cholesky(definite, lower))
        assert_close(
            sl.cho_solve(scipy.linalg.cho_factor(definite, lower), b[:, 0], check=True),
            scipy.linalg.cho_solve(factor, b[:, 0]),
        )
        for trans, unit in [("N", False), ("T", True), ("C", False)]:
            expected = scipy.linalg.solve_triangular(definite / 100, b, trans, lower, unit)
            assert_close(sl.solve_triangular(half / 100, b, trans, lower, unit, check=True, tile=16), expected)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(("rows", "cols", "rank"), [(40, 15, 15), (15, 40, 15), (30, 30, 30), (40, 15, 4), (15, 40, 4)])
def test_least_squares_are_numpys(dtype, rows, cols, rank):
    u, v = (np.linalg.qr(noise((n, rank), dtype, n))[0] for n in (rows, cols + 1))
    a, b = u * np.linspace(1, 3, rank, dtype=dtype) @ v[:cols].T, noise((rows, 2), dtype, 3)
    for right in [b, b[:, 0]]:
        ours, theirs = sl.lstsq(a, right, check=True), np.linalg.lstsq(a, right, rcond=1e-5)
        assert ours[2] == theirs[2] == rank
        for k in [0, 1, 3]:
            assert_close(ours[k], theirs[k])
    assert_close(sl.pinv(a, check=True), np.linalg.pinv(a, 1e-5))
    assert_close(sl.pinv(a, rtol=0.51), np.linalg.pinv(a, 0.51))
    q, r = sl.qr(a, check=True)
    assert_close(q @ r, a)
    assert_close(sl.qr(a, "r"), r)


@pytest.mark.parametrize("dtype", DTYPES)
def test_slogdet(dtype):
    a = noise((20, 20), dtype)
    assert tuple(sl.slogdet(a)) == pytest.approx(tuple(np.linalg.slogdet(a)), rel=1e-4)
    assert tuple(sl.slogdet(np.empty((0, 0), dtype))) == (1, 0)
    for singular in [
        np.array([[1, 2], [3, 6]], dtype),
        np.zeros((3, 3), dtype),
        sl.diagonal(np.arange(3, dtype=dtype)),
    ]:
        assert tuple(sl.slogdet(singular)) == (0, -np.inf)


def test_all_front_ends_give_the_same_bits(starla):
    a, b = noise((150, 150), float), noise((150, 2), float, 1)
    np.save("a.npy", a)
    np.save("b.npy", b)
    sl.configure(cpus=1, gpus=0)
    for words, call in [
        ("solve a.npy b.npy", lambda: sl.solve(a, b)),
        ("inverse a.npy", lambda: sl.inv(a)),
        ("lstsq a.npy b.npy", lambda: sl.lstsq(a, b)[0]),
    ]:
        result = starla(*words.split(), "--cpus", 1, "--gpus", 0, "--out", "x.npy")
        np.testing.assert_array_equal(np.load("x.npy"), call())
        assert result["method"] == sl.last_report().method
    sl.configure()


@pytest.mark.parametrize("wrap", [np.asarray, sl.Operator])
@pytest.mark.parametrize(("dtype", "large"), [(np.float64, 1e15), (np.float32, 1e6)])
def test_a_large_entry_hides_no_asymmetry(dtype, large, wrap):
    a = np.array([[large, 0, 0], [0, 1, 4], [0, 0.5, 1]], dtype)
    np.testing.assert_allclose(sl.solve(wrap(a), np.ones(3, dtype)), [1 / large, 3, -0.5], rtol=1e-6)
    assert tuple(sl.slogdet(wrap(a))) == pytest.approx((-1, np.log(large)))
    np.testing.assert_allclose(sl.inv(a), [[1 / large, 0, 0], [0, -1, 4], [0, 0.5, -1]], rtol=1e-6)
    hidden = scipy.linalg.block_diag(np.eye(20, dtype=dtype), a)
    np.testing.assert_allclose(sl.solve(wrap(hidden), np.ones(23, dtype))[-2:], [3, -0.5], rtol=1e-6)


def test_scaled_rows_and_columns_are_not_singular():
    a = np.array([[2, 1, 0], [1, 3, 1e16], [1, 1, 1e16]])
    np.testing.assert_allclose(sl.solve(a, [3, 5, 3]), [1, 1, 1e-16])
    np.testing.assert_allclose(sl.solve(a.T, [4, 5, 2e16]), [1, 1, 1])
    absorbing = np.array([[1, 1e20, 1e20], [1, 1, 2], [1, 2, 1]])
    np.testing.assert_allclose(sl.lu_solve(sl.lu_factor(absorbing), [2e20, 4, 4]), [1, 1, 1])


def test_a_singular_inverse_is_refused():
    with pytest.raises(sl.LinAlgError, match="singular: pivot 2"):
        sl.inv([[2.0, 2], [2, 2]])


@pytest.mark.parametrize("scale", [1e160, 1e-160])
def test_least_squares_at_a_far_scale(scale):
    a, b = noise((8, 2), float), noise(8, float, 1)
    for solve in [sl.solve, lambda a, b: sl.lstsq(a, b)[0]]:
        np.testing.assert_allclose(solve(scale * a, scale * b), np.linalg.lstsq(a, b, rcond=None)[0])


@pytest.mark.parametrize("wrap", [np.asarray, sl.Operator])
@pytest.mark.parametrize("a", [[[2.0, 1], [0, 2]], [[2.0, 1], [1, 2]]])
def test_many_right_hand_sides_go_in_blocks(a, wrap):
    b = noise((2, 100_000), float)
    assert_close(sl.solve(wrap(np.array(a)), b), np.linalg.solve(a, b))
    assert sl.last_report().cpu_tasks + sl.last_report().cuda_tasks < 2000


@pytest.mark.parametrize("method", ["cg", "gmres"])
def test_iterations_take_many_right_hand_sides_too(method):
    a, b = np.array([[2.0, 1], [1, 2]]), noise((2, 2500), float)
    np.testing.assert_allclose(sl.solve(a, b, method=method), np.linalg.solve(a, b), atol=1e-6)


def test_subnormal_pivots():
    t = 2.0**-1030
    packed, pivots = sl.lu_factor([[t, t], [2 * t, 0]])
    assert (packed.tolist(), pivots.tolist()) == ([[2 * t, 0], [0.5, t]], [1, 1])


@pytest.mark.parametrize("dtype", [np.complex128, np.complex64])
@pytest.mark.parametrize(
    ("shape", "tile"), [((1, 1), 16), ((50, 37), 16), ((37, 50), 16), ((3000, 700), 256), ((140000, 5), None)]
)
def test_a_complex_r_has_a_real_diagonal(dtype, shape, tile):
    a = noise(shape, dtype)
    q, r = sl.qr(a, check=True, tile=tile)
    assert_close(q @ r, a)
    assert not np.diag(r).imag.any()
    assert not np.diag(sl.qr(a, "r", tile=tile)).imag.any()


def test_qr_of_a_zero_column():
    q, r = sl.qr([[0.0, 3], [0, 4]])
    np.testing.assert_allclose(q.T @ q, np.eye(2), atol=1e-15)
    np.testing.assert_allclose(q @ r, [[0, 3], [0, 4]], atol=1e-14)


def test_least_squares_of_rank_one():
    x, _, rank, _ = sl.lstsq([[1, 2], [2, 4], [3, 6]], [5, 10, 15])
    assert (x.tolist(), rank) == (pytest.approx([1, 2]), 1)


@pytest.mark.parametrize(
    ("call", "error", "text"),
    [
        (lambda: sl.lu_solve((np.eye(2), [0, 2]), np.ones(2)), ValueError, r"pivots\[1\] is 2"),
        (lambda: sl.lu_solve((np.eye(2), [0]), np.ones(2)), ValueError, "1 pivots"),
        (lambda: sl.lu_solve((np.eye(2), [0, 0.5]), np.ones(2)), ValueError, "whole"),
        (lambda: sl.lu_factor(np.ones((2, 3))), ValueError, "not square"),
        (lambda: sl.solve_triangular([[1, 2], [0, 0]], [1, 1]), sl.LinAlgError, "pivot 2 is zero"),
        (lambda: sl.solve_triangular([[1, np.inf], [0, 1]], [1, 1]), ValueError, "row 1, column 2"),
        (lambda: sl.solve_triangular(np.eye(2), [1, 1], trans="X"), ValueError, "trans"),
        (lambda: sl.solve_triangular([[1e-200]], [1e200]), sl.LinAlgError, "overflows"),
        (lambda: sl.cho_factor(-np.eye(2)), sl.LinAlgError, "pivot 1"),
        (lambda: sl.qr(np.eye(2), "complete"), ValueError, "reduced"),
        (lambda: sl.lstsq(np.eye(2), [1, np.nan]), ValueError, "b: the entry in row 2"),
        (lambda: sl.pinv(np.eye(2), np.nan), ValueError, "rcond"),
    ],
)
def test_failures_name_their_cause(call, error, text):
    with pytest.raises(error, match=text):
        call()


@pytest.mark.parametrize(("condition", "method"), [(1, "cholesky-qr"), (1e3, "cholesky-qr"), (1e5, "tsqr")])
def test_a_skinny_fp32_matrix_takes_its_gram_matrix_only_where_that_is_accurate(condition, method):
    random = np.random.default_rng(5)
    rotation = np.linalg.qr(random.normal(size=(20, 20)))[0]
    scales = 2.0 ** random.integers(-8, 8, 20)
    a = (random.normal(size=(150000, 20)) * np.geomspace(1, 1 / condition, 20) @ rotation * scales).astype(np.float32)
    exact, bound = a.astype(float), 50 * np.finfo(np.float32).eps
    q, r = (factor.astype(float) for factor in sl.qr(a))
    assert sl.last_report().method == method
    assert np.linalg.norm(q.T @ q - np.eye(20), 2) < bound
    assert np.all(np.linalg.norm(q @ r - exact, axis=0) < bound * np.linalg.norm(exact, axis=0))
    assert np.array_equal(r, np.triu(r))
    values = np.linalg.svd(exact, compute_uv=False)
    np.testing.assert_allclose(sl.svdvals(a), values, atol=bound * values[0])
    u, s, vh = sl.svd(a)
    assert np.linalg.norm(u * s @ vh - exact) < bound * np.linalg.norm(exact)
    if method == "cholesky-qr":
        x = sl.lstsq(a, (exact @ (1 / scales)).astype(np.float32))[0]
        np.testing.assert_allclose(x * scales, 1, atol=bound * condition)
