"""The sparse factorisation, which lowered thresholds bring down to small matrices."""

import families
import numpy as np
import scipy.sparse as sp
from harness import case, extended, package


def mesh(draw, n):
    """The Laplacian of a grid in two or three dimensions, cut off at this order."""
    side = int(np.ceil(n ** draw.pick([1 / 2, 1 / 3])))
    return 6 * np.eye(n) - sum(np.eye(n, k=k) + np.eye(n, k=-k) for k in {1, side, side**2})


def indefinite_mesh(draw, n):
    return mesh(draw, n) - draw.pick([3.3, 5.9, 6 + 1e-3]) * np.eye(n)


def random_mesh(draw, n):
    return (mesh(draw, n) != 0) * draw.normal(n, n)


def scattered(draw, n):
    """A few entries in each row, and mostly none on the diagonal."""
    pattern = (draw.random.random((n, n)) < 2 / n) + 3 * np.eye(n)[draw.random.permutation(n)]
    return pattern * (draw.normal(n, n) + 0.1)


def bordered(draw, n):
    """A dense row and column, with a zero where they meet."""
    a = mesh(draw, n) + np.diag(draw.normal(n)) / 4
    a[-1], a[:, -1] = 1, draw.normal(n)
    a[-1, -1] = n == 1
    return a


def nearly_triangular(draw, n):
    return np.triu(scattered(draw, n), 1) / 4 + np.diag(1 + draw.random.random(n)) + 1e-3 * np.eye(n, k=-1)


GENERAL = [indefinite_mesh, random_mesh, scattered, bordered, nearly_triangular, families.markov]
HERMITIAN = [mesh, families.saddle_point, families.penalty]


def sparse_operand(draw, a):
    draw.thresholds(sparse_order=[0, 0, 0, None], sparse_flops=[10**9, 10**9, 10**9, 10**4])
    return draw.pick([sp.csr_matrix, sp.csc_matrix, sp.coo_matrix])(a.astype(draw.dtype))


def well_posed(draw):
    """A matrix of modest condition, and the same with rows and columns in unlike units."""
    n = draw.order()
    while True:
        family = draw.pick([*GENERAL, *HERMITIAN])
        plain = draw.rounded(family(draw, n))
        rows = np.maximum(abs(plain).max(axis=1, keepdims=True), 1e-300)
        if (condition := np.linalg.cond(plain / rows)) < draw.eps**-0.5:
            break
    draw.story.append(f"{family.__name__} of order {n}")
    left, right = (draw.pick([np.ones(n), draw.scales(n, 12)]) for _ in range(2))
    return plain, condition, left, left if family in HERMITIAN else right


@case
def sparse_solves(draw):
    plain, _, left, right = well_posed(draw)
    a = left[:, None] * plain * right
    given = package().Operator(sparse_operand(draw, a))
    if draw.pick([False, True]):
        given, a, right = given.H, a.conj().T, left
    b = draw.rounded(a @ (draw.normal(len(a), draw.pick([1, 1, 3, 40])) / right[:, None]))
    x = extended(draw.call("solve", given, b.astype(draw.dtype)))
    draw.judge("the residual", a @ x - b, len(a) ** 0.5 * draw.eps * (abs(a) @ abs(x) + abs(b)))


@case
def sparse_determinants(draw):
    plain, condition, left, right = well_posed(draw)
    sign, logarithm = draw.call("slogdet", sparse_operand(draw, left[:, None] * plain * right))
    true_sign, true_logarithm = np.linalg.slogdet(plain)
    logs = np.log([left, right])
    bound = draw.eps * (len(plain) * condition + abs(logs).sum() + abs(true_logarithm))
    draw.judge("the logarithm", logarithm - true_logarithm - logs.sum(), bound)
    draw.judge("the sign", sign - true_sign, bound)


@case
def sparse_inverse_diagonals(draw):
    plain, condition, left, right = well_posed(draw)
    inverse = package().inv(package().Operator(sparse_operand(draw, left[:, None] * plain * right)))
    rows = abs(plain).max(axis=1)
    true = np.linalg.inv(plain / rows[:, None])
    error = draw.call("diag", inverse) * left * right * rows - np.diag(true)
    draw.judge("the diagonal", error, len(plain) ** 0.5 * draw.eps * condition * abs(true).max())


@case
def sparse_singular_matrices(draw):
    """Their entries are whole numbers, so that they are singular in every type."""
    n = draw.order(least=4)
    a = mesh(draw, n) - 6 * np.eye(n)
    a = a * draw.pick([1, np.minimum.outer(*2 * [draw.random.integers(1, 9, n)]), draw.random.integers(1, 9, (n, n))])
    a -= np.diag(a.sum(axis=0))
    rows = draw.pick([np.arange(n), draw.random.permutation(n)])
    draw.refuses("solve", sparse_operand(draw, a[rows]), np.arange(1, n + 1).astype(draw.dtype))


@case
def sparse_least_squares(draw):
    """The rows beyond the square part may be dense, or much larger than the rest."""
    n = draw.order()
    more = draw.normal(draw.pick([1, 3, n]), n)
    more *= (draw.random.random(more.shape) < draw.pick([1, 2 / n])) * draw.pick([1, 1e-3, draw.eps**-0.25])
    plain = draw.rounded(np.vstack([mesh(draw, n) + np.eye(n), more])[draw.random.permutation(n + len(more))])
    units = draw.pick([np.ones(n), draw.scales(n, 12)])
    b = draw.rounded(plain @ draw.normal(n) + draw.pick([0, 1]) * draw.normal(len(plain)))
    x = draw.call("solve", sparse_operand(draw, plain * units), b.astype(draw.dtype))
    true, _, _, values = np.linalg.lstsq(plain, b, rcond=None)
    size = np.linalg.norm(true) + np.linalg.norm(b - plain @ true) / values[-1]
    draw.judge("the solution", x * units - true, len(plain) ** 0.5 * draw.eps * values[0] / values[-1] * size)
