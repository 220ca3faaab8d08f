"""Small inputs on which a norm, a cut-off or a change of method once gave a wrong solve, determinant or rank."""

import warnings

import numpy as np
import pytest
import scipy.sparse as sparse
from scipy.sparse.linalg import LinearOperator, aslinearoperator

sl = pytest.importorskip("starla._core") and pytest.importorskip("starla")
pytestmark = pytest.mark.filterwarnings("error")


def second_difference(n):
    return sparse.diags([-1.0, 2.0, -1.0], [-1, 0, 1], shape=(n, n), format="csr")


def grid(n):
    t = second_difference(n)
    return sparse.kronsum(sparse.kronsum(t, t), t).tocsr()


@pytest.mark.parametrize("unit", [1e78, 1e150])
def test_checks_pass_factors_whose_rows_span_the_whole_range(unit):
    d = np.array([1 / unit, 1, unit])
    a = d[:, None] * (np.eye(3) + 0.125) * d
    a = np.triu(a) + np.triu(a, 1).T
    np.testing.assert_allclose(np.diag(sl.cholesky(a, check=True)) / d, np.diag(np.linalg.cholesky(np.eye(3) + 0.125)))
    x = sl.lu_solve(sl.lu_factor(a, check=True), d, check=True)
    np.testing.assert_allclose(x * d, 1 / 1.375)


@pytest.fixture
def only_iterations(monkeypatch):
    monkeypatch.setenv("STARLA_TUNING", "direct_order=0,exact_order=0")


@pytest.mark.parametrize("penalty", [1e12, 1e30])
@pytest.mark.parametrize(
    ("how", "error"),
    [({}, 1e-12), ({"maxiter": 2000}, 1e-12), ({"method": "cg"}, 1e-5), ({"method": "gmres", "tol": 1e-7}, 1e-4)],
)
def test_one_large_row_does_not_end_an_iteration(penalty, how, error):
    a = grid(22 if not how else 9)
    a[0, 0] = penalty
    np.testing.assert_allclose(sl.solve(a, a @ np.ones(a.shape[0]), check=True, **how), 1, rtol=error)
    assert sl.last_report().details["backward_error"] < error


@pytest.mark.parametrize("form", [lambda a: a, aslinearoperator])
def test_one_large_row_in_least_squares(form, monkeypatch):
    monkeypatch.setenv("STARLA_TUNING", "direct_order=100")
    n = 2000
    a = sparse.vstack([sparse.diags(np.linspace(1, 2, n)), sparse.csr_array(([1e5, 1e5], ([0, 0], [0, 1])), (1, n))])
    np.testing.assert_allclose(sl.solve(form(a.tocsr()), a @ np.ones(n), check=True), 1, rtol=1e-9)


@pytest.mark.parametrize(
    "solve",
    [
        sl.solve,
        lambda a, b: sl.solve(sl.Operator(a), b),
        lambda a, b: sl.inv(a) @ b,
        lambda a, b: sl.inv(sl.Operator(a)) @ b,
        lambda a, b: sl.lu_solve(sl.lu_factor(a), b),
        lambda a, b: sl.lstsq(a, b)[0],
    ],
)
def test_one_large_row_in_lu(solve):
    np.testing.assert_allclose(solve(np.array([[1, 1e20], [1, 1]]), np.array([1e20, 2])), [1, 1])


def test_a_large_entry_of_b_hides_no_small_unknown():
    np.testing.assert_allclose(sl.solve([[0.7, 0.3], [0.1, 0]], [1e20, 0.2]), [2, 1e20 / 0.3])


class Penalised(LinearOperator):
    """Its products are wrong in the small rows alone, once it has been formed."""

    def __init__(self):
        super().__init__(float, (6, 6))
        self.calls, self.good_calls = 0, 10**6

    def _matmat(self, x):
        self.calls += 1
        return np.r_[1e20, np.ones(5) * (1 if self.calls <= self.good_calls else 2)][:, None] * x


def test_the_check_sees_a_small_row():
    a = Penalised()
    sl.logdet(a)
    a.calls, a.good_calls = 0, a.calls
    b = np.r_[1e20, np.ones(5)]
    with pytest.raises(sl.LinAlgError):
        sl.solve(a, b, check=True)
    assert sl.last_report().check > 30
    assert sl.last_report().details["residual"] < 1e-15


@pytest.mark.parametrize("how", [{}, {"maxiter": 5000}])
@pytest.mark.parametrize("n", [1000, 1001, 8193, 40000])
def test_accuracy_stays_where_the_method_switches(n, how):
    a = (second_difference(n) + 1e-3 * sparse.identity(n)).astype(np.float32)
    b = np.random.default_rng(n).normal(size=n).astype(np.float32)
    expected = sparse.linalg.spsolve(a.astype(float).tocsc(), b.astype(float))
    found = sl.solve(a, b, **how)
    assert np.linalg.norm(found - expected) < 2e-7 * np.linalg.norm(expected)


@pytest.mark.usefixtures("only_iterations")
def test_an_inverse_by_iteration_is_accurate():
    a, x = grid(8), np.random.default_rng(0).normal(size=512)
    np.testing.assert_allclose(sl.inv(aslinearoperator(a)) @ (a @ x), x, atol=1e-12)


def test_affordable_results_are_exact():
    assert sl.logdet(grid(21)) == pytest.approx(15581.926283, abs=1e-6)
    a = second_difference(600).toarray() + 0.2 * np.eye(600)
    assert sl.trace(sl.inv(sl.Operator(a))) == pytest.approx(653.125713, abs=1e-6)
    assert sl.last_report().details["standard_error"] == 0


def test_posterior_variances_are_exact():
    random = np.random.default_rng(0)
    known, wanted = random.normal(size=(800, 3)), random.normal(size=(6000, 3))
    cross = sl.rbf(wanted, 1, y=known)
    found = sl.diag(sl.rbf(wanted, 1) - cross @ sl.inv(sl.rbf(known, 1) + 0.01 * sl.identity(800)) @ cross.H)
    ks, k = cross.toarray(), sl.rbf(known, 1).toarray()
    np.testing.assert_allclose(
        found, 1 - np.sum(ks * np.linalg.solve(k + 0.01 * np.eye(800), ks.T).T, axis=1), rtol=1e-7
    )


@pytest.mark.usefixtures("only_iterations")
def test_an_estimate_that_was_not_asked_for_tells_its_error():
    b = sl.Operator(sparse.csr_array(grid(13)))
    for routine in (sl.trace, sl.logdet):
        with pytest.warns(sl.StarlaWarning, match="an estimate with a standard error of"):
            routine(aslinearoperator(grid(13)))
    assert sl.trace(b @ b.H, tol=0.05) == pytest.approx((grid(13) ** 2).trace(), rel=0.1)


def test_an_estimated_diagonal_of_a_semidefinite_operator_is_positive():
    b = sl.Operator(sparse.diags(np.geomspace(1, 1e-4, 500)) @ sparse.random(500, 500, 0.2, random_state=0))
    assert sl.diag(b @ b.H, method="hutchinson", probes=16).min() > 0


def test_nothing_is_kept_of_a_function_that_can_change():
    factor = [1.0]
    a = sl.Operator.of(lambda x: factor[0] * x, (10, 10), np.float64)
    inverse, twice, ones = sl.inv(a), 2 * a, np.ones(10)
    for factor[0] in (1.0, 2.0):
        assert sl.logdet(a) == pytest.approx(10 * np.log(factor[0]), abs=1e-12)
        assert sl.logdet(twice) == pytest.approx(10 * np.log(2 * factor[0]))
        np.testing.assert_allclose(inverse @ ones, 1 / factor[0])
        np.testing.assert_allclose(sl.solve(a, ones), 1 / factor[0])


@pytest.mark.parametrize("shape", [(1001, 100), (100, 1001), (20000, 3)])
def test_rounding_noise_is_no_rank(shape):
    a = np.ones(shape, np.float32)
    np.testing.assert_allclose(sl.pinv(a), 1 / a.size, rtol=1e-5)
    x, _, rank, _ = sl.lstsq(a, a[:, 0])
    assert rank == sl.matrix_rank(a) == 1
    np.testing.assert_allclose(x, 1 / shape[1], rtol=1e-5)


def test_the_scale_of_a_column_does_not_decide_the_rank():
    a, b = np.array([[1, 0, 1e8], [1, 0, 2e8], [1, 0, 4e8]], np.float32), np.ones(3, np.float32)
    for x in (sl.lstsq(a, b, check=True)[0], sl.pinv(a, check=True) @ b):
        np.testing.assert_allclose(x * [1, 1, 1e8], [1, 0, 0], atol=1e-6)
    assert (sl.matrix_rank(a), sl.matrix_rank(a, rtol=1e-6), sl.lstsq(a, b, 1e-6)[2]) == (2, 1, 1)


def test_dependent_columns_of_unlike_scales_share_as_the_least_norm_has_it():
    u, v = np.random.default_rng(0).integers(-9, 9, (2, 12))
    a = np.stack([u, 2 * u, 2.0**70 * v, 2.0**71 * v], axis=1)
    np.testing.assert_allclose(sl.lstsq(a, 5 * u + 5 * v)[0] * [1, 1, 2.0**70, 2.0**70], [1, 2, 1, 2])


@pytest.mark.parametrize("solve", [lambda a, b: sl.lstsq(a, b)[0], lambda a, b: sl.pinv(a) @ b])
def test_parallel_heavy_columns_leave_a_fit_as_good_as_lapack_has(solve):
    directions = np.array([[7.0, -7, -1, -7], [-7, -1, 1, -1], [-10, 2, 9, 2]])
    b = np.array([1.0, 2, 3]) / 7
    for light in range(60, 100):
        a = directions * 2.0 ** np.array([142, 166, light, 154])
        assert np.linalg.norm(b - a @ solve(a, b)) < 1.001 * np.linalg.norm(b - a @ np.linalg.lstsq(a, b)[0])


def test_a_singular_matrix_has_factors():
    with pytest.warns(sl.StarlaWarning, match="singular: pivot 2 is zero"):
        factors = sl.lu_factor([[1.0, 2], [2, 4]])
    np.testing.assert_array_equal(factors[0], [[2, 4], [0.5, 0]])
    with pytest.raises(sl.LinAlgError, match="pivot 2 is zero"):
        sl.lu_solve(factors, [1.0, 1])


@pytest.mark.parametrize("is_batch", [False, True])
@pytest.mark.parametrize(
    ("dtype", "weight"), [(np.float32, 1e6), (np.float32, 1e8), (np.float64, 1e9), (complex, 1e14)]
)
@pytest.mark.parametrize("n", [6, 40, 300])
def test_factors_of_a_saddle_point_with_heavy_constraints(n, dtype, weight, is_batch):
    root = np.random.default_rng(n).normal(size=(n, n))
    h = root @ root.T + np.eye(n)
    c = weight * (np.eye(n) - np.eye(n, k=1))[: n // 2]
    a = np.block([[h, c.T], [c, np.zeros((n // 2, n // 2))]]).astype(dtype)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*nearly singular")  # In the caller's units, it may be.
        packed, pivots = (
            (part[1] for part in sl.lu_factor(np.stack([a, a]))) if is_batch else sl.lu_factor(a, check=True)
        )
    permuted = a.copy()
    for k, pivot in enumerate(pivots):
        permuted[[k, pivot]] = permuted[[pivot, k]]
    error = (np.tril(packed, -1) + np.eye(len(a))) @ np.triu(packed) - permuted
    assert np.linalg.norm(error) < 4 * n * np.finfo(dtype).eps * np.linalg.norm(a)
    unweighted = np.block([[h, c.T / weight], [c / weight, np.zeros((n // 2, n // 2))]])
    expected = np.linalg.slogdet(unweighted)[1] + n * np.log(weight)
    assert sl.slogdet(a, check=True)[1] == pytest.approx(expected, rel=1000 * np.finfo(dtype).eps)


@pytest.mark.parametrize("routine", [sl.inv, lambda a: sl.solve(a, a[:, 0])])
def test_an_ordinary_matrix_is_factored_once(routine):
    def tasks(a):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            routine(a)
        return sl.last_report().cpu_tasks + sl.last_report().cuda_tasks

    a = np.random.default_rng(0).normal(size=(1200, 1200)).astype(np.float32)
    once = tasks(a + 100 * np.eye(1200, dtype=np.float32))
    assert max(tasks(a), tasks(a * np.geomspace(1, 1e8, 1200, dtype=np.float32)[:, None])) < 1.8 * once


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(("penalty", "dtype"), [(1e12, np.float32), (1e30, np.float64)])
def test_a_penalty_hides_no_asymmetry(form, penalty, dtype):
    for a in (np.array([[penalty, -1], [0, 2]], dtype), np.array([[2, -1], [0, penalty]], dtype)):
        np.testing.assert_array_equal(sl.Operator(form(a)).H.toarray(), a.T)
