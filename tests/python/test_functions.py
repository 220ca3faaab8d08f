"""Each function against NumPy and SciPy."""

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse
import scipy.sparse.linalg

sl = pytest.importorskip("starla")
pytestmark = pytest.mark.filterwarnings("error::starla.StarlaWarning")

DTYPES = [np.float64, np.float32, np.complex128, np.complex64]


def normal(random, shape, dtype=np.float64):
    return (random.normal(size=shape) + (1j * random.normal(size=shape) if np.dtype(dtype).kind == "c" else 0)).astype(
        dtype
    )


def positive(random, n, dtype=np.float64):
    g = normal(random, (n, n), dtype)
    a = g @ g.conj().T / n + np.eye(n, dtype=dtype)
    return (a + a.conj().T) / 2


def assert_close(got, expected):
    assert (got.shape, got.dtype) == (expected.shape, expected.dtype)
    assert np.linalg.norm(got - expected) <= 3000 * np.finfo(got.dtype).eps * np.linalg.norm(expected)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("seed", range(3))
def test_dense_functions(dtype, seed):
    random = np.random.default_rng(seed)
    n, k = random.integers(1, 70, 2)
    options = {"tile": int(random.integers(8, 40)), "check": True}
    a, b = positive(random, n, dtype), normal(random, (n, k), dtype)
    general = a + np.triu(normal(random, (n, n), dtype)) / dtype(n)
    assert_close(sl.cholesky(a, **options), np.linalg.cholesky(a))
    for matrix in [a, general, -a]:
        assert_close(sl.inv(matrix, **options), np.linalg.inv(matrix))
        assert_close(sl.solve(matrix, b, **options), np.linalg.solve(matrix, b))
        sign, value = np.linalg.slogdet(matrix)
        assert (sl.logdet(matrix, **options), sl.last_report().details["sign"]) == pytest.approx(
            (value, sign), abs=1e-3
        )
    assert_close(sl.solve(a, b[:, 0]), np.linalg.solve(a, b[:, 0]))
    assert_close(sl.gemm(general, b, b, alpha=2, beta=-1, adjoint_a=True, **options), 2 * general.conj().T @ b - b)
    assert_close(sl.svdvals(b, **options), np.linalg.svd(b, compute_uv=False))
    u, s, vh = sl.svd(b, **options)
    assert_close(u * s @ vh, b)
    assert sl.trace(general) == pytest.approx(np.trace(general), rel=1e-5)
    assert_close(sl.diag(b, 1), np.diag(b, 1))


def layouts(a, folder):
    np.save(folder / "a.npy", a)
    wide = np.zeros((2 * a.shape[0], 3 * a.shape[1]), a.dtype)
    wide[::2, ::3] = a
    records = np.zeros(a.shape, [("flag", "u1"), ("value", a.dtype)])
    records["value"] = a
    shifted = np.frombuffer(b" " + a.tobytes(), a.dtype, offset=1).reshape(a.shape)
    yield from [a, np.asfortranarray(a), wide[::2, ::3], a[::-1, ::-1].copy()[::-1, ::-1], records["value"], shifted]
    yield from [a.astype(a.dtype.newbyteorder()), np.load(folder / "a.npy", mmap_mode="r"), folder / "a.npy"]


@pytest.mark.parametrize("dtype", [*DTYPES, np.float16, np.int32, np.bool_, np.longdouble])
def test_any_layout_is_read_and_left_as_it_was(dtype, tmp_path):
    a = np.random.default_rng(0).integers(0, 9, (23, 17)).astype(dtype)
    for given in layouts(a, tmp_path):
        np.testing.assert_array_equal(sl.Operator(given, tile=5).toarray(), a)
        if isinstance(given, np.ndarray):
            sl.svdvals(given)
            np.testing.assert_array_equal(given, a)


def test_other_arrays():
    class Foreign:
        def __dlpack__(self, **options):
            return np.eye(2).__dlpack__(**options)

        def __dlpack_device__(self):
            return 1, 0

    assert sl.svdvals(Foreign()).tolist() == [1, 1]
    assert sl.cholesky([[4, 0], [0, 9]]).tolist() == [[2, 0], [0, 3]]
    assert sl.svdvals(np.broadcast_to(2.0, (4, 4)))[0] == pytest.approx(8)
    assert sl.gemm(np.ones((2, 3), np.float16), np.ones((3, 1), np.float16)).dtype == np.float32
    assert sl.gemm(np.ones((2, 0)), np.ones((0, 3))).tolist() == [[0] * 3] * 2
    assert sl.svdvals(np.ones((0, 3))).shape == (0,)
    assert sl.solve(np.eye(2, dtype=np.float32), [1j, 2]).tolist() == [1j, 2]


def test_an_input_is_overwritten_on_request():
    a = positive(np.random.default_rng(0), 20)
    given = a.copy()
    assert sl.cholesky(given, overwrite_a=True) is given
    assert_close(given, np.linalg.cholesky(a))
    given = a.copy()
    assert sl.gemm(a, a, given, overwrite_c=True) is given
    assert_close(given, a @ a + a)
    a.flags.writeable = False
    assert sl.inv(a, overwrite_a=True) is not a


@pytest.mark.parametrize("form", ["csr", "csc", "coo", "dia", "operator"])
def test_sparse_matrices_and_linear_operators(form):
    n = 60
    a = scipy.sparse.diags([-1.0, 4.0 + np.arange(n), -2.0], [-1, 0, 1], (n, n))
    given = scipy.sparse.linalg.aslinearoperator(a) if form == "operator" else a.asformat(form)
    dense, b = a.toarray(), np.arange(n)
    np.testing.assert_allclose(sl.solve(given, b), np.linalg.solve(dense, b), atol=1e-6)
    np.testing.assert_allclose(sl.svdvals(given, rank=2, tol=1e-8), np.linalg.svd(dense)[1][:2])
    values, vectors = sl.eigs(given, 3)
    np.testing.assert_allclose(values, np.sort(np.linalg.eigvals(dense))[:-4:-1], rtol=1e-6)
    np.testing.assert_allclose(dense @ vectors, vectors * values, atol=1e-5)
    q, h = sl.arnoldi(given, 5, v0=b)
    np.testing.assert_allclose(dense @ q[:, :5], q @ h, atol=1e-12)
    np.testing.assert_allclose(abs(q[:, 0]), b / np.linalg.norm(b), atol=1e-15)
    estimate = sl.trace(given, method="hutchinson", seed=1)
    assert abs(estimate - dense.trace()) < 5 * sl.last_report().details["standard_error"]


@pytest.mark.parametrize("dtype", DTYPES)
def test_operators_compose(dtype):
    random = np.random.default_rng(1)
    a, b, u, v = (
        positive(random, 3, dtype),
        positive(random, 4, dtype),
        normal(random, (12, 2), dtype),
        normal(random, 12, dtype),
    )
    unit, order = np.eye(12, dtype=dtype), random.permutation(12)
    kron, dense = sl.kron(a, b), np.kron(a, b)
    for operator, expected in [
        (kron + 0.5 * sl.identity(12, dtype), dense + unit / 2),
        (-kron * 2 - sl.low_rank(u, u) / 4, -2 * dense - u @ u.conj().T / 4),
        (sl.diagonal(v) @ sl.inv(kron), np.diag(v) @ np.linalg.inv(dense)),
        (unit - sl.permutation(order, dtype) * sl.tril(kron).H, unit - np.triu(dense)[order]),
        (sl.kronsum(a, b), np.kron(a, np.eye(4, dtype=dtype)) + np.kron(np.eye(3, dtype=dtype), b)),
        (sl.block_diag(b, b, sl.triu(b)), scipy.linalg.block_diag(b, b, np.triu(b))),
        (sl.toeplitz(v) + scipy.sparse.eye(12), scipy.linalg.toeplitz(v) + unit),
    ]:
        assert_close(operator.toarray(), expected)
        assert_close(operator @ u, expected @ u)
        assert_close(v @ operator, v @ expected)
        assert_close(u.T @ operator, u.T @ expected)
    assert_close(sl.solve(kron, v), np.linalg.solve(dense, v))
    assert "kronecker" in sl.last_report().method
    assert_close(sl.eigs(kron, 2, return_eigenvectors=False), np.linalg.eigvalsh(dense)[:-3:-1])


def test_kernels_serve_scipy():
    x = np.random.default_rng(2).normal(size=(30, 2))
    r = np.linalg.norm(x[:, None] - x, axis=2)
    assert_close(sl.matern(x, 2, 0.5, y=x[:4]).toarray(), np.exp(-r[:, :4] / 2))
    solution, _ = scipy.sparse.linalg.cg(sl.rbf(x, 1) + sl.identity(30), x[:, 0])
    np.testing.assert_allclose((np.exp(-(r**2) / 2) + np.eye(30)) @ solution, x[:, 0], atol=1e-3)


def test_pca():
    x = np.random.default_rng(3).normal(size=(80, 5)) + 7
    sl.svd(x, center=True)
    np.testing.assert_allclose(sl.last_report().details["explained_variance"], np.linalg.eigvalsh(np.cov(x.T))[::-1])


def test_partition():
    cliques = scipy.linalg.block_diag(*[1 - np.eye(6)] * 2)
    cliques[0, 6] = cliques[6, 0] = 0.5
    for graph in [cliques, scipy.sparse.csr_matrix(cliques)]:
        labels = sl.partition(graph, 2, weighted=True)
        assert (labels == labels[0]).tolist() == [True] * 6 + [False] * 6
        assert sl.last_report().details["cut"] == 0.5
    with pytest.warns(sl.StarlaWarning, match="diagonal"):
        assert np.bincount(sl.partition("gen:grid:20x20", 4, imbalance=0)).tolist() == [100] * 4
    with pytest.raises(sl.NoConvergence, match="no balance") as failure:
        sl.partition(cliques, 2, vertex_weights=[100] + [1] * 11)
    assert set(failure.value.result) == {0, 1}


@pytest.mark.parametrize(
    ("call", "error", "text"),
    [
        (lambda: sl.cholesky(-np.eye(3)), np.linalg.LinAlgError, "pivot 1"),
        (lambda: sl.inv(np.ones((3, 3))), np.linalg.LinAlgError, "singular"),
        (lambda: sl.inv(np.ones((3, 2))), ValueError, "3x2"),
        (lambda: sl.solve(np.eye(3), [1, np.nan, 3]), ValueError, "b: the entry in row 2, column 1 is NaN"),
        (lambda: sl.gemm(np.eye(3), np.eye(2)), ValueError, "3x3.*2x2"),
        (lambda: sl.Operator(np.ones((2, 2, 2))), ValueError, "3 dimensions"),
        (lambda: sl.svdvals([["a"]]), TypeError, "not numbers"),
        (lambda: sl.svdvals(None), TypeError, "not numbers"),
        (lambda: sl.svdvals(np.ma.masked_less(np.eye(2), 1)), ValueError, "masked"),
        (lambda: sl.svdvals("missing.npy"), ValueError, "No such file"),
        (lambda: sl.svdvals(np.eye(2), method="qr"), ValueError, "none of auto, two-stage"),
        (lambda: sl.svdvals(np.eye(2), rank=1.5), TypeError, "rank cannot be 1.5"),
        (lambda: sl.svdvals(np.eye(2), colour=1), TypeError, "colour"),
        (lambda: sl.svd(np.eye(2), True, rank=1), ValueError, "full matrices"),
        (lambda: sl.eigh(np.eye(2), subset_by_index=1), ValueError, "must be a pair"),
        (lambda: sl.eigh(np.eye(2), -np.eye(2)), np.linalg.LinAlgError, "b is not positive definite"),
        (lambda: sl.identity(2) + 1, TypeError, "identity"),
        (lambda: sl.identity(2) * np.eye(2), TypeError, "use @"),
        (lambda: sl.identity(10**8).toarray(), sl.ResourceError, "host memory"),
        (lambda: sl.eigs("gen:grid:3000", 3, which="SM", maxiter=0), sl.NoConvergence, "0 restarts"),
    ],
)
def test_failures_are_ordinary_exceptions(call, error, text):
    with pytest.raises(error, match=text):
        call()
    assert sl.logdet(np.eye(2)) == 0


def test_an_approximation_warns_at_the_callers_line():
    with pytest.warns(sl.StarlaWarning, match="jitter") as caught:
        sl.cholesky(np.zeros((2, 2)), jitter=1)
    assert caught[0].filename == __file__
