"""Transposes, slices, stacks, entrywise products, the FFT, kernels with more scales, and operators from functions."""

import numpy as np
import pytest
import scipy.sparse


def assert_is(package, operator, expected, tolerance=1e-12):
    rng = np.random.default_rng(0)
    x, z = (rng.normal(size=(n, 3)) for n in expected.shape[::-1])
    pairs = [(operator.toarray(), expected), (operator @ x, expected @ x), (operator.H @ z, expected.conj().T @ z)]
    pairs += [((operator + operator) @ (1j * x), 2j * expected @ x), (operator.T.toarray(), expected.T)]
    pairs += [
        (package.diag(operator, k, method="exact"), np.diag(expected, k)) for k in (-1, 0, 2) if min(expected.shape) > 2
    ]
    for found, wanted in pairs:
        np.testing.assert_allclose(found, wanted, atol=tolerance)


@pytest.mark.parametrize("seed", range(12))
def test_random_compositions(package, seed):
    rng = np.random.default_rng(seed)

    def leaf(rows, cols):
        a = rng.normal(size=(rows, cols)) + (1j * rng.normal(size=(rows, cols)) if rng.random() < 0.3 else 0)
        return package.Operator(scipy.sparse.csr_matrix(a) if rng.random() < 0.3 else a, tile=4), a

    operator, dense = leaf(6, 9)
    for step in rng.integers(6, size=5):
        rows, cols = dense.shape
        other, entries = leaf(*{0: (rows, cols), 1: (rows, 3), 2: (2, cols)}.get(step, (1, 1)))
        picked = rng.integers(-rows, rows, size=5)
        operator, dense = [
            lambda a, d, b, e, _: (package.hadamard(a, b), d * e),
            lambda a, d, b, e, _: (package.hstack([b, a]), np.hstack([e, d])),
            lambda a, d, b, e, _: (package.vstack([a, b]), np.vstack([d, e])),
            lambda a, d, *_: (a.T, d.T),
            lambda a, d, *_: (a[1:, :-1], d[1:, :-1]),
            lambda a, d, _b, _e, p: (a[p, ::-1], d[p, ::-1]),
        ][step](operator, dense, other, entries, picked)
        assert_is(package, operator, dense)


def test_indices(package):
    dense = np.arange(20.0).reshape(4, 5)
    a = package.Operator(dense)
    assert a[1, -1] == 9
    np.testing.assert_array_equal(a[2], dense[2])
    np.testing.assert_array_equal(a[:, 3], dense[:, 3])
    np.testing.assert_array_equal(a[dense[:, 0] > 6, [4, 0]].toarray(), dense[2:, [4, 0]])
    assert a[3:1].toarray().shape == (0, 5)
    kernel = package.rbf(dense, 9)
    assert package.eigs(kernel[[3, 1], [3, 1]], 1)[0].dtype == package.eigs(kernel[1:, 1:], 1)[0].dtype == float
    for index, message in [((4, 0), "no row 4 among 4"), ((0, 0, 0), "two dimensions"), (0.5, "chosen by")]:
        with pytest.raises(IndexError, match=message):
            a[index]
    with pytest.raises(ValueError, match="as many columns"):
        package.vstack([a, a.T])
    with pytest.raises(ValueError, match="same shape"):
        package.hadamard(a, a.T)


@pytest.mark.parametrize("n", [1, 2, 3, 4, 5, 6, 7, 8, 60, 131])
def test_the_fourier_transform(package, n):
    expected = np.fft.fft(np.eye(n), norm="ortho")
    assert_is(package, package.fft(n), expected)
    assert package.slogdet(package.fft(n)) == (pytest.approx(np.linalg.det(expected)), 0)
    np.testing.assert_allclose(package.solve(package.fft(n), expected), np.eye(n), atol=1e-13)


def test_a_long_prime_transform(package):
    x = np.random.default_rng(0).normal(size=200_003)
    np.testing.assert_allclose(package.fft(len(x)) @ x, np.fft.fft(x, norm="ortho"), atol=1e-12)


def test_kernels_with_several_lengths_a_period_and_a_product(package):
    rng = np.random.default_rng(0)
    x, y, lengths = rng.normal(size=(30, 3)) + 1e6, rng.normal(size=(20, 3)) + 1e6, np.array([0.7, 3, 1.1])
    gaps = x[:, None] - y
    smooth = np.exp(-((gaps / lengths) ** 2).sum(2) / 2)
    seasonal = np.exp(-2 * ((np.sin(np.pi * gaps / 1.7) / lengths) ** 2).sum(2))
    assert_is(package, package.rbf(x, lengths, y=y), smooth)
    assert_is(
        package,
        package.hadamard(package.rbf(x, lengths, y=y), package.periodic(x, lengths, 1.7, y=y)),
        smooth * seasonal,
    )
    both = package.hadamard(package.matern(x, lengths, 1.5), package.periodic(x, 1, 2)) + package.identity(30)
    package.logdet(both)
    assert package.last_report().method == "cholesky"
    for call, message in [
        ((x, [1, 2], 1), "2 lengths"),
        ((x, [1, 0, 1], 1), "length must be"),
        ((x, 1, 0), "period must be"),
    ]:
        with pytest.raises(ValueError, match=message):
            package.periodic(*call)


def test_an_operator_from_functions(package):
    a = np.random.default_rng(0).normal(size=(7, 5))
    assert_is(package, package.Operator.of(lambda x: a @ x, a.shape, float, adjoint=lambda x: a.T @ x), a)
    with pytest.raises(ValueError, match="adjoint="):
        package.Operator.of(lambda x: a @ x, a.shape, float).H @ a
    with pytest.raises(ValueError, match=r"is 5x5, but its product with \(5, 5\) entries has \(7, 5\)"):
        package.Operator.of(lambda x: a @ x, (5, 5), float).toarray()
