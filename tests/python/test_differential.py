"""Seeded comparisons with NumPy and SciPy. STARLA_TEST_SEEDS sets their number."""

import functools
import os

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse as sparse
from scipy.sparse.linalg import aslinearoperator

sl = pytest.importorskip("starla._core") and pytest.importorskip("starla")
pytestmark = [
    pytest.mark.filterwarnings("ignore::starla.StarlaWarning"),
    pytest.mark.parametrize("seed", range(int(os.environ.get("STARLA_TEST_SEEDS", "40")))),
]

DTYPES = [np.float64, np.float32, np.complex128, np.complex64]


class Draw:
    def __init__(self, seed):
        self.random = np.random.default_rng(seed)
        self.dtype = self.pick(DTYPES)
        self.eps = float(np.finfo(self.dtype).eps)

    def pick(self, choices):
        return choices[self.random.integers(len(choices))]

    def size(self):
        return self.pick([1, 2, 3, 7, 16, 31, 33, 64, 65, 130])

    def entries(self, *shape, dtype=None):
        dtype = dtype or self.dtype
        both = self.random.normal(size=shape) + 1j * self.random.normal(size=shape)
        return (both if np.issubdtype(dtype, np.complexfloating) else both.real).astype(dtype)

    def scales(self, count):
        """Powers of two, which are exact, over a third of the range of exponents."""
        span = self.pick([0, np.finfo(self.dtype).maxexp // 6])
        return 2.0 ** self.random.integers(-span, span + 1, count)

    def laid_out(self, a):
        a = a.astype(self.dtype)
        layouts = [
            np.ascontiguousarray,
            np.asfortranarray,
            lambda x: np.repeat(x, 2, 0)[::2],
            lambda x: x[::-1].copy()[::-1],
        ]
        return self.pick(layouts)(a)

    def options(self):
        return {"tile": self.pick([None, None, 16, 50]), "check": True}

    def assert_near(self, found, expected, condition=1.0):
        found, expected = np.asarray(found, complex), np.asarray(expected, complex)
        assert found.shape == expected.shape
        bound = 30 * max(expected.shape, default=1) * self.eps * condition
        assert np.abs(found - expected).max() <= bound * np.abs(expected).max()


def wide(a):
    return a.astype(np.result_type(a, np.float64))


def test_square_matrices_with_scaled_rows_and_columns(seed):
    draw = Draw(seed)
    n = draw.size()
    g = wide(draw.entries(n, n)) / n**0.5
    kind = draw.pick(["definite", "indefinite", "general"])
    signs = np.diag(draw.random.choice([-4, 4], n))
    plain = {"definite": g + g.conj().T + 5 * np.eye(n), "indefinite": g + g.conj().T + signs, "general": g + signs}[
        kind
    ]
    plain = wide(plain.astype(draw.dtype))
    rows = draw.scales(n)[:, None]
    cols = draw.scales(n)[:, None] if kind == "general" else rows
    a, b, condition = draw.laid_out(rows * plain * cols.T), wide(draw.entries(n, 3)), np.linalg.cond(plain)
    given = draw.pick([np.asarray, np.asarray, sparse.csr_array])(a)

    draw.assert_near(
        cols * sl.solve(given, draw.laid_out(rows * b), **draw.options()), np.linalg.solve(plain, b), condition
    )
    draw.assert_near(cols * sl.inv(given, **draw.options()) * rows.T, np.linalg.inv(plain), condition)
    sign, size = np.linalg.slogdet(plain)
    found = sl.slogdet(given, **draw.options())
    draw.assert_near(found.sign, sign, n * condition)
    assert found.logabsdet - np.log(rows).sum() - np.log(cols).sum() == pytest.approx(
        size, abs=300 * n * draw.eps * condition
    )
    if kind == "definite":
        draw.assert_near(sl.cholesky(given, **draw.options()) / rows, np.linalg.cholesky(plain), condition)


def test_hermitian_eigenproblems(seed):
    draw = Draw(seed)
    n, scale = draw.size(), draw.scales(1)[0] ** 2
    g, h = wide(draw.entries(n, n)), wide(draw.entries(n, n)) / n**0.5
    a = wide((g + g.conj().T).astype(draw.dtype))
    b = draw.pick([None, wide((h + h.conj().T + 8 * np.eye(n)).astype(draw.dtype))])
    expected = scipy.linalg.eigvalsh(a, b)
    first, last = sorted(draw.random.integers(n, size=2))
    lower = draw.pick([None, True, False])
    read = {None: np.asarray, True: np.tril, False: np.triu}[lower]
    given = draw.laid_out(read(scale * a)), None if b is None else draw.laid_out(read(b))

    draw.assert_near(sl.eigvalsh(*given, lower=lower, **draw.options()) / scale, expected)
    values, x = sl.eigh(*given, lower=lower, subset_by_index=[first, last], **draw.options())
    assert (values.dtype, x.dtype) == (np.finfo(draw.dtype).dtype, draw.dtype)
    size = np.abs(expected).max() / np.abs(values / scale).max()
    draw.assert_near(values / scale, expected[first : last + 1], n * size)
    bx = x if b is None else b @ x
    draw.assert_near(bx * (values / scale), a @ x, n * size)
    draw.assert_near(x.conj().T @ bx, np.eye(len(values)), n)


def test_full_singular_vectors(seed):
    draw = Draw(seed)
    a = draw.laid_out(draw.entries(draw.size(), draw.size()))
    u, values, vh = sl.svd(a, full_matrices=True, **draw.options())
    draw.assert_near(u @ scipy.linalg.diagsvd(values, *a.shape) @ vh, a)
    draw.assert_near(u.conj().T @ u, np.eye(a.shape[0]))
    draw.assert_near(vh.conj().T @ vh, np.eye(a.shape[1]))


def test_matrices_of_any_shape_and_scale(seed):
    draw = Draw(seed)
    m, n, scale = draw.size(), draw.size(), draw.scales(1)[0] ** 2
    plain, b = wide(draw.entries(m, n)), draw.entries(m, 2)
    a, condition, k = draw.laid_out(scale * plain), np.linalg.cond(plain), min(m, n)

    u, values, vh = sl.svd(a, **draw.options())
    draw.assert_near(values / scale, scipy.linalg.svdvals(plain))
    draw.assert_near(sl.svdvals(a, **draw.options()), values)
    draw.assert_near(u * (values / scale) @ vh, plain)
    q, r = sl.qr(a, **draw.options())
    draw.assert_near(q @ (r / scale), plain)
    for basis in [u, vh.conj().T, q]:
        draw.assert_near(basis.conj().T @ basis, np.eye(k), max(m, n) / k)
    draw.assert_near(scale * sl.lstsq(a, b, **draw.options())[0], np.linalg.lstsq(plain, wide(b))[0], condition**2)
    draw.assert_near(sl.gemm(a, draw.laid_out(b), adjoint_a=True, **draw.options()) / scale, plain.conj().T @ b, m)


def test_eigenvalues_under_a_diagonal_similarity(seed):
    draw = Draw(seed)
    n = draw.size()
    g = wide(draw.entries(n, n)) / n
    is_hermitian = draw.pick([False, True])
    plain = (g + g.conj().T if is_hermitian else g) + np.diag(np.arange(1.0, n + 1) * 4)
    plain, d = wide(plain.astype(draw.dtype)), 2.0 ** (np.log2(draw.scales(n))[:, None] // 3)
    a = draw.pick([np.asarray, sparse.csr_array])(draw.laid_out(plain * d / d.T))
    which, k = draw.pick(["LM", "LR", "SR", "SM"]), min(n, 2)
    values = sl.eigs(a, k, which=which, seed=seed, check=True)[0]
    expected = np.sort_complex(np.linalg.eigvals(plain))
    np.testing.assert_allclose(values, expected[::-1][:k] if which[0] == "L" else expected[:k], rtol=10 * draw.eps**0.5)


def random_operator(draw, n, depth):
    """A well-conditioned operator, in any precisions, and its entries."""
    dtype = draw.pick(DTYPES)
    strong = (draw.entries(n, n, dtype=dtype) / (3 * n) + 2 * np.eye(n)).astype(dtype)
    if depth == 0:
        order, points = draw.random.permutation(n), draw.entries(n, 2, dtype=dtype).real
        column = strong[:, 0].copy()
        column[0] = 2
        gaps = ((wide(points)[:, None] - points) ** 2).sum(axis=2)
        return draw.pick([
            lambda: (sl.Operator(strong), strong),
            lambda: (sl.Operator(sparse.csr_array(strong)), strong),
            lambda: (sl.Operator(aslinearoperator(wide(strong))), strong),
            lambda: (sl.Operator(aslinearoperator(strong)), strong),
            lambda: (sl.diagonal(np.diag(strong)), np.diag(np.diag(strong))),
            lambda: (sl.toeplitz(column), scipy.linalg.toeplitz(column)),
            lambda: (sl.tril(strong), np.tril(strong)),
            lambda: (sl.permutation(order), np.eye(n)[order]),
            lambda: (sl.rbf(points, 0.5) + 2 * sl.identity(n), np.exp(-2 * gaps) + 2 * np.eye(n)),
        ])()  # fmt: skip
    part = functools.partial(random_operator, draw, depth=depth - 1)
    rule = draw.pick(["sum", "product", "scaled", "adjoint", "inverse", "kron", "kronsum", "blocks"])
    if rule in ("kron", "kronsum", "blocks") and n % 2 == 0:
        (a, x), (b, y) = part(n // 2), part(n // 2 if rule == "blocks" else 2)
        if rule == "kronsum":
            return sl.kronsum(a.H @ a, b.H @ b), np.kron(x.conj().T @ x, np.eye(2)) + np.kron(
                np.eye(n // 2), y.conj().T @ y
            )
        return (
            (sl.kron(a, b), np.kron(x, y)) if rule == "kron" else (sl.block_diag(a, b), scipy.linalg.block_diag(x, y))
        )
    (a, x), (b, y), weight = part(n), part(n), draw.pick([-2.0, 0.5j])
    if rule == "sum":
        return sum([a.H @ a, b @ b.H]), x.conj().T @ x + y @ y.conj().T
    others = {
        "scaled": (weight * a, weight * x),
        "adjoint": (a.H, x.conj().T),
        "inverse": (sl.inv(a), np.linalg.inv(x)),
    }
    return others.get(rule, (a @ b, x @ y))


def test_operator_expressions_in_mixed_precisions(seed):
    draw = Draw(seed)
    n = draw.pick([4, 6, 12, 16])
    a, entries = random_operator(draw, n, depth=draw.pick([1, 2, 3]))
    draw.eps, condition = float(np.finfo(np.float32).eps), np.linalg.cond(entries)
    b = draw.entries(n, 2)
    draw.assert_near(a.toarray(), entries)
    draw.assert_near(a @ b, entries @ b)
    draw.assert_near(b.T @ a, b.T @ entries)
    draw.assert_near(sl.solve(a, b), np.linalg.solve(entries, b), condition)
    np.testing.assert_allclose(sl.diag(a, check=True), np.diag(entries), atol=1e-4 * np.abs(entries).max())
    assert sl.logdet(a) == pytest.approx(np.linalg.slogdet(entries)[1], abs=30 * n * draw.eps * condition)
