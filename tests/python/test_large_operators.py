"""Operators that are too large to form, and whose scales would defeat a plain Krylov method."""

import numpy as np
import pytest
import scipy.linalg
from scipy import sparse

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def nothing_is_formed(monkeypatch):
    monkeypatch.setenv("STARLA_TUNING", "small_function_order=0,formed_function_order=0")


@pytest.mark.parametrize("dtype", [np.float64, np.complex128, np.float32])
@pytest.mark.parametrize("wind", [0, 0.25])
def test_the_exponential_of_a_stiff_operator(package, nothing_is_formed, dtype, wind):
    """Every other unknown vanishes at once, and leaves the rest their Schur complement."""
    n = 300
    slow = sparse.diags([1 + wind, -2, 1 - wind], [-1, 0, 1], shape=(n, n))
    a = sparse.kron(slow, [[1, 0], [0, 0]]) + sparse.kron(sparse.eye(n), [[-1, 1], [1, -(2.0**60)]])
    x = np.random.default_rng(1).normal(size=(2 * n, 2)).astype(dtype)
    found = package.expm(a.tocsr().astype(dtype)) @ x
    assert "shift-invert" in package.last_report().method
    expected = np.kron(scipy.linalg.expm(slow.toarray() - np.eye(n)) @ x[::2], [[1], [0]])
    assert np.linalg.norm(found - expected) < (1e-5 if dtype == np.float32 else 1e-8) * np.linalg.norm(expected)


def test_a_stiff_diffusion_keeps_its_tiny_result(package):
    n, rate = 6000, 2.0**28
    a = sparse.diags([rate, -2 * rate, rate], [-1, 0, 1], shape=(n, n), format="csr")
    mode = np.sin(np.pi * np.arange(1, n + 1) / (n + 1))
    decay = np.exp(-4 * rate * np.sin(np.pi / (2 * n + 2)) ** 2)
    found = package.expm(a, tol=1e-6) @ np.ones(n)
    np.testing.assert_allclose(found, decay * mode * mode.sum() / (mode @ mode), rtol=1e-5)


@pytest.mark.parametrize("fast", [[[0, 1e12], [-1e12, 0]], [[1e12, 1], [1, -1e12]]], ids=["oscillation", "growth"])
def test_a_stiff_part_that_does_not_decay_is_refused(package, nothing_is_formed, fast):
    a = sparse.block_diag([fast, sparse.diags([1.0, -2, 1], [-1, 0, 1], shape=(200, 200))], format="csr")
    with pytest.raises(package.LinAlgError, match="out of reach"):
        package.expm(a) @ np.ones(202)


def test_a_large_function_in_unlike_units_is_balanced(package):
    n, random = 3100, np.random.default_rng(2)
    peaks = np.append([9, 7, 5], random.uniform(0, 1, n - 3))
    beside = np.full(n - 1, 0.3)
    units = 2.0 ** random.integers(-30, 30, n)
    a = (sparse.diags(units) @ sparse.diags([beside, peaks, beside], [-1, 0, 1]) @ sparse.diags(1 / units)).tocsr()
    values = package.eigs(package.Operator.of(a.__matmul__, a.shape, a.dtype), 3, return_eigenvectors=False)
    assert "balancing" in package.last_report().method
    np.testing.assert_allclose(values, scipy.linalg.eigvalsh_tridiagonal(peaks, beside)[:-4:-1], rtol=1e-8)
