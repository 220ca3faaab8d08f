"""exp, log and powers, by each route, against SciPy."""

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse
import scipy.sparse.linalg

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

FUNCTIONS = {
    "exp": (lambda s, a: s.expm(a), scipy.linalg.expm),
    "log": (lambda s, a: s.logm(a), scipy.linalg.logm),
    "sqrt": (lambda s, a: s.sqrtm(a), scipy.linalg.sqrtm),
    "-1/4": (lambda s, a: s.powm(a, -0.25), lambda a: scipy.linalg.fractional_matrix_power(a, -0.25)),
    "3": (lambda s, a: s.powm(a, 3), lambda a: np.linalg.matrix_power(a, 3)),
    "-7": (lambda s, a: s.powm(a, -7), lambda a: np.linalg.matrix_power(a, -7)),
}


def near_identity(n, dtype, hermitian, seed=0):
    rng = np.random.default_rng(seed)
    a = rng.normal(size=(n, n)) + (1j * rng.normal(size=(n, n)) if np.dtype(dtype).kind == "c" else 0)
    return (2 * np.eye(n) + (a + a.conj().T if hermitian else 2 * a) / (5 * np.sqrt(n))).astype(dtype)


def path(n, wind=0.0):
    return scipy.sparse.diags([-1 - wind, 2, -1 + wind], [-1, 0, 1], (n, n), format="csr")


def error(found, expected):
    return np.linalg.norm(found - expected) / np.linalg.norm(expected)


@pytest.mark.parametrize("name", FUNCTIONS)
@pytest.mark.parametrize("dtype", ["f8", "f4", "c16"])
def test_arrays(package, name, dtype):
    ours, theirs = FUNCTIONS[name]
    for n, hermitian in [(1, True), (7, False), (70, True), (70, False)]:
        a = near_identity(n, dtype, hermitian, n)
        found = ours(package, a)
        assert found.dtype == dtype
        assert error(found, theirs(a.astype(complex))) < 300 * np.finfo(dtype).eps
    assert ours(package, np.zeros((0, 0))).shape == (0, 0)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_rules_agree_with_the_dense_form(package, name):
    ours, theirs = FUNCTIONS[name]
    a, b = near_identity(5, "f8", True), near_identity(4, "f8", True, 1)
    for operator in [
        3 * package.identity(4),
        package.diagonal(np.arange(2.0, 7)),
        0.5 * package.block_diag(a, near_identity(3, "f8", False)),
        package.kron(a, b) + 0.1 * package.identity(20),
        0.5 * package.kronsum(a, near_identity(3, "f8", False)),
    ]:
        lazy, expected = ours(package, operator), theirs(operator.toarray())
        assert error(lazy.toarray(), expected) < 1e-12
        assert package.trace(lazy) == pytest.approx(np.trace(expected).real, rel=1e-11)
        assert error(package.solve(lazy, expected.real), np.eye(len(expected))) < 1e-8
        assert package.logdet(lazy) == pytest.approx(np.linalg.slogdet(expected)[1], rel=1e-9)
        assert error((1j * lazy).toarray(), 1j * expected) < 1e-12


def test_the_exponential_of_a_kronecker_sum_is_never_formed(package):
    a, x = path(300).toarray(), np.random.default_rng(0).normal(size=(300, 300))
    factor = scipy.linalg.expm(-2 * a)
    assert error(package.expm(-2 * package.kronsum(a, a)) @ x.ravel(), (factor @ x @ factor).ravel()) < 1e-12
    assert package.last_report().method == "kronecker+eigh"


@pytest.mark.parametrize(
    ("a", "method"),
    [
        (-30 * path(2000), "chebyshev"),
        (-30 * path(2000, 0.5), "arnoldi"),
        (-20j * path(2000), "arnoldi"),
        (-(path(2000) @ path(2000) @ path(2000)) * 9, "lanczos"),  # Gershgorin's bound is far off
    ],
)
@pytest.mark.parametrize("tol", [1e-5, 1e-10])
def test_the_exponential_times_a_vector_meets_its_estimate(package, a, method, tol):
    v = np.random.default_rng(1).normal(size=(2000, 2)) * [1, 1e-30]
    lazy = package.expm(a, tol=tol)
    found, report = lazy @ v, package.last_report()
    assert report.method == method
    for j in range(2):
        expected = scipy.sparse.linalg.expm_multiply(a, v[:, j])
        assert error(found[:, j], expected) <= max(2 * report.details["error_estimate"], 1e-12) <= 2 * tol
    assert error(lazy.H @ v, scipy.sparse.linalg.expm_multiply(a.conj().T, v)) < tol
    assert not (lazy @ np.zeros(2000)).any()


@pytest.mark.parametrize("wind", [0, 0.3])
def test_roots_and_logarithms_of_a_large_operator(package, wind):
    a, v = path(20000, wind) + 0.5 * scipy.sparse.identity(20000), np.random.default_rng(2).normal(size=20000)
    root = package.sqrtm(a)
    assert error(root @ (root @ v), a @ v) < 1e-7
    assert package.last_report().method == ("arnoldi" if wind else "lanczos")
    assert error(package.logm(a @ a) @ v, 2 * (package.logm(a) @ v)) < 1e-7
    assert error(package.powm(a, -0.5) @ (root @ v), v) < 1e-7


def test_a_nonnormal_matrix_is_not_squared_too_often(package):
    a = np.array([[1, 1e8], [0, -1]])
    np.testing.assert_allclose(package.expm(a), [[np.e, 1e8 * np.sinh(1)], [0, 1 / np.e]], rtol=1e-13)
    np.testing.assert_allclose(package.logm([[1.0, 1], [0, 1]]), [[0, 1], [0, 0]], atol=1e-15)
    np.testing.assert_allclose(package.powm([[0.5, 0.5], [0.25, 0.75]], 1000), [[1 / 3, 2 / 3]] * 2, rtol=1e-12)


def test_a_semidefinite_matrix_has_a_root(package):
    x = np.random.default_rng(3).normal(size=(30, 4))
    root = package.sqrtm(x @ x.T)
    assert error(root @ root, x @ x.T) < 1e-13


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda s: s.sqrtm(np.diag([1.0, -4])), "eigenvalue -4, which is outside the domain of the square root"),
        (lambda s: s.logm([[1.0, 5], [0, -2]]), "eigenvalue -2, which is outside the domain of the logarithm"),
        (lambda s: s.logm([[-1.0, 1], [0, -1]]), "outside the domain"),
        (lambda s: s.logm(np.zeros((3, 3))), "eigenvalue -?0, which"),
        (lambda s: s.sqrtm([[0.0, 1], [0, 0]]), "outside the domain"),
        (lambda s: s.powm(np.ones((2, 2)), -1), "singular"),
        (lambda s: s.powm(-1 * s.identity(3), 0.3).toarray(), "domain of the power 0.3"),
        (
            lambda s: s.sqrtm(path(20000) - scipy.sparse.identity(20000)) @ np.cos(np.arange(20000)),
            "outside the domain",
        ),
        (lambda s: s.expm(np.full((3, 3), 100, "f4")), "overflows"),
        (lambda s: s.expm([[900.0, 1], [0, 0]]), "overflows"),
        (lambda s: s.expm(500 * path(2000)) @ np.cos(3 * np.arange(2000)), "overflows"),
    ],
)
def test_what_has_no_value_names_the_cause(package, call, message):
    with pytest.raises(package.LinAlgError, match=message):
        call(package)


def test_bad_arguments(package):
    with pytest.raises(ValueError, match="needs a square operator, and this one is 2x3"):
        package.expm(np.ones((2, 3)))
    with pytest.raises(ValueError, match="exponent"):
        package.powm(np.eye(2), np.nan)
    with pytest.raises(ValueError, match="row 1, column 1 is NaN"):
        package.logm([[np.nan]])
