"""Eigenproblems that are unbalanced, graded, or hard for a library's own solver."""

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse as sparse
from scipy.sparse.linalg import aslinearoperator

sl = pytest.importorskip("starla._core") and pytest.importorskip("starla")
pytestmark = pytest.mark.filterwarnings("error")


def path(n):
    return sparse.diags([-1.0, 2, -1], [-1, 0, 1], (n, n), format="csr")


def path_values(n):
    return 4 * np.sin(np.pi * np.arange(1, n + 1) / (2 * n + 2)) ** 2


def graph_laplacian(n):
    line = path(n) - sparse.diags(np.r_[1.0, np.zeros(n - 2), 1])
    values = 4 * np.sin(np.pi * np.arange(n) / (2 * n)) ** 2
    return sparse.kronsum(line, line, format="csr"), np.sort(np.add.outer(values, values), axis=None)


def queue(n):
    return sparse.diags(
        [np.full(n - 1, 0.7), np.r_[0.7, np.zeros(n - 2), 0.3], np.full(n - 1, 0.3)], [-1, 0, 1]
    ).tocsr()


def with_penalty(a, size):
    return (a + sparse.coo_array(([size], ([0], [0])), shape=a.shape)).tocsr()


def graded_kernel(n):
    d = 10 ** (6 * np.cos(np.arange(n) ** 2.0))
    return (d[:, None] * 0.5 ** abs(np.subtract.outer(np.arange(n), np.arange(n))) * d).astype(np.float32)


def assert_eigenpairs(a, values, x):
    a, x, unit = a.astype(float), x.astype(float), 10 * len(a) * np.finfo(x.dtype).eps
    assert np.linalg.norm(x.T @ x - np.eye(len(a))) < unit
    assert np.linalg.norm(a @ x - x * values) < unit * np.linalg.norm(a)


@pytest.mark.parametrize("a", [np.ones((16, 16)), np.ones((100, 100), np.float32), graded_kernel(200)])
def test_matrices_whose_reflectors_underflow(a):
    assert_eigenpairs(a, *sl.eigh(a, check=True))


@pytest.mark.usefixtures("gpu")
def test_the_same_at_the_largest_order_of_one_task():
    a = graded_kernel(1024)
    assert_eigenpairs(a, *sl.eigh(a, check=True))


@pytest.mark.parametrize("vectors", [False, True])
def test_a_result_that_fails_its_test_is_computed_again(monkeypatch, vectors):
    sl.eigh(path(30), eigvals_only=not vectors)
    assert sl.last_report().method.startswith("heevd")
    monkeypatch.setenv("STARLA_TUNING", "accepts_library_results=0")
    found = sl.eigh(path(30), eigvals_only=not vectors, check=True)
    assert sl.last_report().method == "two-stage"
    np.testing.assert_allclose(found[0] if vectors else found, path_values(30), atol=1e-14)


@pytest.mark.parametrize("tile", [None, 2])
def test_a_graded_mass(tile):
    b = np.diag([1, 1e-16, 1])
    values, x = sl.eigh(path(3), b, tile=tile, check=True)
    assert sl.last_report().method.endswith("+refinement")
    np.testing.assert_allclose(values, [1, 2, 2e16], rtol=1e-14)
    np.testing.assert_allclose(abs(x[:, :2]), np.sqrt([[0.5, 0.5], [0.5, 0], [0.5, 0.5]]), atol=1e-14)
    np.testing.assert_allclose(sl.eigvalsh(path(3), b, tile=tile, check=True), values, rtol=1e-14)


def test_a_penalty_leaves_the_small_eigenvalues():
    order = np.random.default_rng(0).permutation(40)
    a = with_penalty(path(40), 1e20).toarray()[order][:, order]
    np.testing.assert_allclose(sl.eigvalsh(a, check=True)[:-1], path_values(39), atol=1e-14)
    np.testing.assert_allclose(sl.eigh(a, tile=16, check=True)[0][:-1], path_values(39), atol=1e-14)


def test_dependent_large_rows_are_recovered_or_warned_of(monkeypatch):
    g = np.random.default_rng(0).normal(size=(40, 80))
    g[1], g[3] = g[0], g[0] + g[2]
    g[:4] *= 1e20
    a = g @ g.T
    values, x = sl.eigh(a)
    roots = np.sqrt(np.diag(a))
    assert (abs(x * values @ x.T - a) < 1e-12 * np.outer(roots, roots)).all()
    monkeypatch.setenv("STARLA_TUNING", "jacobi_order=0")
    with pytest.warns(sl.StarlaWarning, match="large rows are linearly dependent"):
        sl.eigh(a)


def test_a_graded_member_of_a_batch_comes_out_as_if_it_were_alone():
    torch, batched = pytest.importorskip("torch"), pytest.importorskip("starla.torch")
    a = with_penalty(path(40), 1e20).toarray()
    values = batched.eigh(torch.from_numpy(np.stack([np.ones_like(a), a[::-1, ::-1], a]))).eigenvalues
    np.testing.assert_allclose(values[1:, :-1], [path_values(39)] * 2, atol=1e-14)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, aslinearoperator])
@pytest.mark.parametrize("how", [{"sigma": 5}, {"M": np.eye(2)}, {"M": np.eye(2), "sigma": 5}, {"method": "arnoldi"}])
def test_balancing_with_a_shift_or_a_mass(form, how):
    values, x = sl.eigs(form(np.array([[3, 1e12], [1e-12, 3]])), 1, check=True, **how)
    assert values == pytest.approx(4, rel=1e-13)
    np.testing.assert_allclose(abs(x[:, 0]), [1, 1e-12], rtol=1e-10)


@pytest.mark.parametrize("n", [10, 5000])
def test_unknowns_of_unlike_units(n):
    d = sparse.diags(np.tile([1, 1e-10], n // 2))
    which, exact = ("LM", path_values(n)[::-1]) if n == 10 else ("SM", path_values(n))
    values, x = sl.eigs(d @ path(n) @ d, 3, M=d @ d, which=which, check=True)
    np.testing.assert_allclose(values, exact[:3], rtol=1e-8)
    np.testing.assert_allclose(path(n) @ (d @ x), d @ x * values, atol=1e-9)


@pytest.mark.parametrize(("n", "sigma"), [(200, None), (200, 1.01), (2500, 1.0001)])
def test_a_queue_is_balanced_to_the_end(n, sigma):
    values, x = sl.eigs(queue(n), 2 if n == 200 else 1, sigma=sigma, which="LM" if sigma else "LR", check=True)
    np.testing.assert_allclose(values, [1, 2 * 0.21**0.5 * np.cos(np.pi / n)][: len(values)], rtol=1e-10)
    np.testing.assert_allclose(abs(x[:, 0]), n**-0.5, rtol=1e-6)
    np.testing.assert_allclose(queue(n) @ x, x * values, atol=1e-8)


def test_a_queue_as_a_kronecker_factor():
    values = sl.eigs(sl.kron(queue(200), np.diag([1, 0.5])), 2, which="LR", check=True)[0]
    np.testing.assert_allclose(values, [1, 2 * 0.21**0.5 * np.cos(np.pi / 200)], rtol=1e-10)


@pytest.mark.parametrize("rows", [1, 12])
def test_a_drift_that_no_scaling_makes_symmetric(rows):
    n = 300 if rows == 1 else 60
    plain = sparse.diags([1.0, 0.5, 0.5], [-1, 1, 2], (n, n))
    drifting = sparse.diags([4.0, 0.5 / 4, 0.5 / 16], [-1, 1, 2], (n, n))
    exact = scipy.linalg.eigvals(
        sparse.diags([1 / 0.86, 0.5 * 0.86, 0.5 * 0.86**2], [-1, 1, 2], (n, n)).toarray()
    ).real.max()
    for a in (plain, drifting):
        value = sl.eigs(sparse.kronsum(a, path(rows)), 1, which="LR", check=True)[0]
        assert value == pytest.approx(exact + path_values(rows)[-1], rel=1e-7)


def test_a_triangular_matrix_has_its_diagonal_for_values():
    a = sparse.diags([np.linspace(1, 2, 2000), np.ones(1999)], [0, 1])
    np.testing.assert_allclose(sl.eigs(a, 3, return_eigenvectors=False, check=True), a.diagonal()[:-4:-1], rtol=1e-14)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("sigma", [-1e-6, -1e-10, -1e-15, 1e-10])
def test_a_shift_just_beside_a_zero_eigenvalue(dtype, sigma):
    a, exact = graph_laplacian(40)
    values = sl.eigs(a.astype(dtype), 6, sigma=sigma, check=True)[0]
    np.testing.assert_allclose(values, exact[:6], atol=100 * np.finfo(dtype).eps)


@pytest.mark.parametrize("dense_order", [0, 4096])
@pytest.mark.parametrize("which", ["LM", "SR"])
def test_values_under_a_penalty(monkeypatch, dense_order, which):
    monkeypatch.setenv("STARLA_TUNING", f"dense_eigenvalues_order={dense_order}")
    values = sl.eigs(with_penalty(path(100), 1e18), 3, which=which, check=True)[0]
    np.testing.assert_allclose(values, path_values(99)[:3] if which == "SR" else [1e18, *path_values(99)[:-3:-1]])


def test_the_check_fails_on_a_value_in_doubt():
    with pytest.raises(sl.LinAlgError, match="check failed"):
        sl.eigs(with_penalty(path(100), 1e18), 1, which="SR", method="lanczos", check=True)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_small_units_hide_no_asymmetry(form):
    d = np.diag([1e-28, 1e24])
    a = d @ np.array([[1.0, 3], [-3, 1]]) @ d
    np.testing.assert_allclose(sl.eigs(form(a), 2, M=d @ d)[0], [1 + 3j, 1 - 3j])
    np.testing.assert_allclose(d @ sl.solve(form(a), d @ [4, -2]), [1, 1])
    with pytest.warns(sl.StarlaWarning, match="triangles differ"):
        sl.eigh(form(a))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_of_two_opposite_values_the_positive_one_comes_first(seed, dtype):
    for a in (queue(200), queue(200).T):
        np.testing.assert_allclose(sl.eigs(a.astype(dtype), 2, seed=seed)[0], [1, 0.916402], rtol=1e-5)
