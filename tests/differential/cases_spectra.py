"""Dense eigenproblems, the SVD and QR. Their results prove themselves: residuals are formed in extended precision."""

import importlib.util

import families
import numpy as np
import scipy.linalg
import scipy.sparse
from harness import case, extended, package, wide


def adjoint(a):
    return a.conj().swapaxes(-1, -2)


def norm(a):
    """The Frobenius norm, in a range in which no square overflows."""
    return np.sqrt(np.sum(np.abs(extended(a)) ** 2))


def hermitian_matrix(draw, n):
    a = families.hard_matrix(draw, n)
    return draw.rounded((a + adjoint(a)) / 2)


def rectangle(draw):
    """A hard matrix, or some of its rows or columns."""
    n = draw.order()
    a = families.hard_matrix(draw, n)
    short = draw.pick([n, n, max(n // 2, 1), max(n // 7, 1)])
    return draw.pick([a[:short], a[:, :short]])


def operand(draw, a):
    """An array, a sparse matrix or an operator."""
    form = draw.pick(["array", "array", "array", "sparse", "operator"])
    draw.story.append(form)
    if form == "sparse":
        return scipy.sparse.csr_array(a.astype(draw.dtype))
    return draw.array(a) if form == "array" else package().Operator(a.astype(draw.dtype))


def options(draw, order):
    """An allowance of 0 makes a library's result fail its test, so that the safe route takes over."""
    draw.thresholds(accepts_library_results=[None, None, None, 0])
    return draw.options(order)


def judge_orthonormal(draw, what, q, order):
    q = extended(q)
    draw.judge(f"the orthogonality of {what}", norm(adjoint(q) @ q - np.eye(q.shape[1])), order * draw.eps)


def judge_eigenpairs(draw, a, values, x):
    n = len(a)
    draw.judge("the values", values - np.linalg.eigvalsh(a), n * draw.eps * norm(a))
    draw.judge("the residual", norm(extended(a) @ x - extended(x) * values), n * draw.eps * norm(a))
    judge_orthonormal(draw, "the vectors", x, n)


def judge_graded_pairs(draw, a, b, values, x):
    """X must diagonalise A and B to the rounding of the entries that each vector meets. It gives the values' bounds."""
    x, unit = extended(x), 4 * len(a) * draw.eps
    weights = np.sum(abs(x) * (abs(b) @ abs(x)), axis=0)
    sizes = np.sum(abs(x) * (abs(a) @ abs(x)), axis=0) + abs(values) * weights
    draw.judge("Xᴴ·B·X", adjoint(x) @ b @ x - np.eye(len(values)), unit * np.sqrt(np.outer(weights, weights)))
    draw.judge("the values", np.sum(x.conj() * (a @ x), axis=0) - values, unit * sizes)
    couplings = adjoint(x) @ a @ x - np.diag(values)
    draw.judge("Xᴴ·A·X", couplings, unit * np.sqrt(np.outer(sizes, sizes)))
    return unit * sizes


def judge_svd(draw, a, u, values, vh):
    n = max(a.shape)
    draw.judge("the values", values - scipy.linalg.svdvals(a), n * draw.eps * norm(a))
    count = len(values)
    draw.judge("A − U·Σ·Vᴴ", norm(a - extended(u[:, :count]) * values @ vh[:count]), n * draw.eps * norm(a))
    judge_orthonormal(draw, "U", u, n)
    judge_orthonormal(draw, "V", adjoint(vh), n)


def judge_qr(draw, a, q, r):
    """Column by column, since Householder's errors are relative to each."""
    n = max(a.shape)
    errors, lengths = (np.sqrt(np.sum(abs(extended(x)) ** 2, axis=0)) for x in (a - extended(q) @ r, a))
    draw.judge("A − Q·R", errors, n * draw.eps * lengths)
    judge_orthonormal(draw, "Q", q, n)
    assert not np.tril(r, -1).any()


def is_beyond_refinement(draw, a):
    """Whether the rows span more than 1/ε², and the diagonal does not show their scales. Then the check rightly fails
    for values that are lost far under the largest. LAPACK loses all under ε times the largest."""
    roots, rows = np.sqrt(abs(np.diag(a))), abs(a).max(axis=1)
    return (
        rows.min(where=rows > 0, initial=np.inf) < draw.eps**2 * rows.max()
        and (draw.eps * abs(a) > np.outer(roots, roots)).any()
    )


@case
def hermitian_eigenproblems(draw):
    n = draw.order()
    a = hermitian_matrix(draw, n)
    unchecked = {"check": False} if is_beyond_refinement(draw, a) else {}
    judge_eigenpairs(draw, a, *draw.call("eigh", operand(draw, a), **options(draw, n) | unchecked))
    first, last = sorted(draw.random.integers(n, size=2))
    exact, bound = np.linalg.eigvalsh(a), n * draw.eps * norm(a)
    draw.judge("the values alone", draw.call("eigvalsh", operand(draw, a), **draw.options(n)) - exact, bound)
    values, x = draw.call("eigh", operand(draw, a), subset_by_index=(first, last), **draw.options(n) | unchecked)
    draw.judge("a subset", values - exact[first : last + 1], bound)
    draw.judge("a subset's residual", norm(extended(a) @ x - extended(x) * values), bound)


@case
def graded_eigenproblems(draw):
    n = draw.order(least=2, most=65)
    signs = draw.pick([np.ones(n), draw.random.choice([-1, 1], n)])
    d = draw.scales(n, draw.pick([14, np.finfo(draw.dtype).maxexp // 6]))
    noise = draw.normal(n, n) / (6 * n**0.5)
    a = draw.pick([lambda: d[:, None] * (np.diag(signs) + noise) * d, lambda: families.penalty(draw, n)])()
    a = draw.rounded((a + adjoint(a)) / 2)
    sizes = abs(np.diag(a))
    if sizes.max() < 1e7 * sizes.min():
        draw.thresholds(graded_range=[1])
    values, x = draw.call("eigh", operand(draw, a), **options(draw, n))
    bounds = judge_graded_pairs(draw, a, np.eye(n), values, x)
    draw.judge("the values alone", draw.call("eigvalsh", operand(draw, a), **draw.options(n)) - values, bounds)


@case
def singular_graded_eigenproblems(draw):
    """Covariances of repeated or of few variables in unlike units, and indefinite matrices of low rank."""
    n = draw.order(least=2, most=33)
    factor = draw.normal(n, draw.random.integers(1, n))
    signs = draw.pick([1, 1, draw.random.choice([-1, 1], factor.shape[1])])
    variables = draw.pick([np.arange(n), draw.random.integers(n, size=n)])
    factor = (draw.scales(n)[:, None] * factor)[variables]
    a = factor * signs @ adjoint(factor)
    a = draw.rounded((a + adjoint(a)) / 2)
    draw.thresholds(graded_range=[1])
    values, x = draw.call("eigh", operand(draw, a), **options(draw, n))
    judge_eigenpairs(draw, a, values, x)
    x = extended(x)
    sizes = np.sqrt(np.maximum(np.sum(abs(factor) ** 2, axis=1), abs(x) ** 2 @ abs(values)))
    draw.judge("X·Λ·Xᴴ", x * values @ adjoint(x) - a, n * draw.eps * np.outer(sizes, sizes))


@case
def hermitian_pencils(draw):
    n = draw.order(most=65)
    span = draw.pick([2, 6, np.finfo(draw.dtype).maxexp // 12])
    units, masses = draw.pick([np.ones(n), draw.scales(n, span)]), draw.scales(n, span)
    indefinite = draw.normal(n, n) / (6 * n**0.5) + np.diag(draw.random.choice([-1, 1], n))
    a = draw.pick([families.laplacian(n), families.definite(draw, n), indefinite, families.penalty(draw, n) / 1e6])
    b = draw.pick([np.eye(n), families.definite(draw, n), 6 * np.eye(n) - families.laplacian(n)])
    masses = units * draw.pick([np.ones(n), masses, masses])
    a, b = (draw.rounded(d[:, None] * (m + adjoint(m)) / 2 * d) for d, m in [(units, a), (masses, b)])
    values, x = draw.call("eigh", operand(draw, a), operand(draw, b), **options(draw, n))
    bounds = judge_graded_pairs(draw, a, b, values, x)
    draw.judge(
        "the values alone", draw.call("eigvalsh", draw.array(a), draw.array(b), **draw.options(n)) - values, bounds
    )
    first, last = sorted(draw.random.integers(n, size=2))
    some, x = draw.call("eigh", draw.array(a), draw.array(b), subset_by_index=(first, last), **draw.options(n))
    draw.judge("a subset", some - values[first : last + 1], bounds[first : last + 1])
    judge_graded_pairs(draw, a, b, some, x)


def svd_routes(draw):
    """Each of these is the default at some size on a GPU."""
    limits = [None, 0, 10**4, 10**4]
    draw.thresholds(gram_levels_order=limits, gram_levels_values_order=limits, least_gram_levels_order=[None, 2, 2])
    draw.thresholds(one_task_eigh_order=[None, None, 0], one_task_stedc_order=[0, 10**4])


@case
def singular_value_decompositions(draw):
    a = rectangle(draw)
    n = max(a.shape)
    svd_routes(draw)
    judge_svd(draw, a, *draw.call("svd", operand(draw, a), draw.pick([False, False, True]), **options(draw, n)))
    values = draw.call("svdvals", operand(draw, a), **draw.options(n))
    draw.judge("the values alone", values - scipy.linalg.svdvals(a), n * draw.eps * norm(a))


@case
def leading_singular_triplets(draw):
    """Up to 128 rows or columns take one exact pass, and more take the iteration."""
    a = draw.pick([rectangle, rectangle, rectangle, lambda draw: families.hard_matrix(draw, 140)])(draw)
    n, rank, tolerance = max(a.shape), min(draw.pick([1, 3, 8]), *a.shape), draw.pick([1e-2, 1e-4])
    svd_routes(draw)
    draw.thresholds(power_pass_microseconds=[None, 10**6])
    how = {"method": draw.pick(["auto", "randomized"]), **draw.options(n)}
    u, values, vh = draw.call("svd", operand(draw, a), rank=rank, tol=tolerance, **how)
    bounds = tolerance / 15 * wide(values) + n * draw.eps * norm(a)
    draw.judge("the values", values - scipy.linalg.svdvals(a)[:rank], bounds)
    draw.judge("A·V − U·Σ", np.max(abs(a @ adjoint(extended(vh)) - extended(u) * values), axis=0), bounds)
    judge_orthonormal(draw, "U", u, n)
    judge_orthonormal(draw, "V", adjoint(vh), n)


@case
def qr_factorisations(draw):
    a = rectangle(draw)
    judge_qr(draw, a, *draw.call("qr", operand(draw, a), **draw.options(max(a.shape))))


@case
def skinny_qr_factorisations(draw):
    """Through the Gram matrix where that is accurate, and otherwise through the tree."""
    n = draw.order(most=33)
    a = draw.rounded(draw.normal(draw.pick([600, 1500]), n) @ families.hard_matrix(draw, n) / 64)
    draw.thresholds(cpu_qr_rows=[128], gpu_qr_column_bytes=[1024])
    judge_qr(draw, a, *draw.call("qr", draw.array(a), tile=128, check=draw.pick([False, True])))


@case
def polar_decompositions(draw):
    a = rectangle(draw)
    n = max(a.shape)
    svd_routes(draw)
    draw.thresholds(least_qdwh_order=[None, 1, 1])
    if draw.pick([False, False, True]):
        u, p = (factor[1] for factor in draw.call("polar", draw.array([np.eye(*a.shape), a])))
    else:
        u, p = draw.call("polar", operand(draw, a), **draw.options(n))
    draw.judge("A − U·P", norm(extended(u) @ p - a), n * draw.eps * norm(a))
    judge_orthonormal(draw, "U", u if len(a) >= len(p) else adjoint(u), n)
    assert np.array_equal(p, adjoint(p))
    draw.judge("the least eigenvalue of P", min(scipy.linalg.eigvalsh(wide(p))[0], 0), n * draw.eps * norm(a))


@case
def batches_of_spectra(draw):
    """Each member must come out as if it were alone."""
    if not importlib.util.find_spec("torch"):
        return
    torch, batched = importlib.import_module("torch"), importlib.import_module("starla.torch")
    n = draw.order(most=65)
    draw.thresholds(accepts_library_results=[None, None, None, 0])
    members = np.stack([hermitian_matrix(draw, n) for _ in range(4)])
    for a, values, x in zip(members, *draw.call(batched.eigh, torch.as_tensor(draw.array(members)))):
        judge_eigenpairs(draw, a, values, x)
    members = np.stack([families.hard_matrix(draw, n) for _ in range(4)])[:, :, : draw.pick([n, n // 2 + 1])]
    for a, *factors in zip(members, *draw.call(batched.svd, torch.as_tensor(draw.array(members)), full_matrices=False)):
        judge_svd(draw, a, *factors)
    for a, *factors in zip(members, *draw.call(batched.qr, torch.as_tensor(draw.array(members)))):
        judge_qr(draw, a, *factors)
