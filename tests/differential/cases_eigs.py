"""A few eigenpairs by `eigs`. Most problems are plain ones whose units have been changed by powers of two."""

import families
import numpy as np
import scipy.linalg
import scipy.sparse
from cases_spectra import adjoint, hermitian_matrix, norm
from harness import case, extended, package, wide

SCORES = {"LM": np.abs, "SM": lambda x: -np.abs(x), "LR": np.real, "SR": lambda x: -np.real(x)}


def tolerance(draw):
    return 1e-8 if draw.eps < 1e-10 else 1e-4


def any_form(draw, a, hermitian=False):
    a = a.astype(draw.dtype)
    forms = {
        "array": lambda: draw.array(a),
        "sparse": lambda: scipy.sparse.csr_array(a),
        "sum": lambda: package().Operator(scipy.sparse.csr_array(a / 2)) + package().Operator(a / 2),
        "function": lambda: package().Operator.of(lambda x: a @ x, a.shape, a.dtype, hermitian=hermitian),
    }
    draw.story.append(name := draw.pick(["array", "sparse", "sparse", "sum", "function"]))
    return forms[name]()


def draw_goal(draw, exact, has_shift=None):
    """The count, the shift and the end of the spectrum. A shift lies between two values."""
    count = min(draw.pick([1, 2, 3, 6]), len(exact))
    if not (draw.pick([False, True]) if has_shift is None else has_shift):
        return count, None, draw.pick(list(SCORES))
    near = draw.pick(exact)
    others = abs(exact - near)
    gap = np.min(others[others > 1e-3 * abs(near)], initial=abs(near) + 1)
    return count, float(np.real(near) + 0.37 * gap * draw.pick([1, -1])), "LM"


def judge_values(draw, values, exact, bounds, sigma, which):
    """Each value is an eigenvalue of its own, and no better one is missing."""
    values, left = wide(values), list(range(len(exact)))
    taken = [left.pop(int(np.argmin(abs(exact[left] - value)))) for value in values]
    bounds = bounds + tolerance(draw) / 10 * np.maximum(abs(exact), abs(exact - (sigma or 0)))
    draw.judge("the values", values - exact[taken], bounds[taken])
    scores = SCORES[which](exact) if sigma is None else -abs(exact - sigma)
    worst = taken[np.argmin(scores[taken])]
    draw.judge("a missing value", np.maximum(scores[left] - scores[worst], 0), bounds[left] + bounds[worst])
    assert not draw.warnings, draw.warnings


def judge_vectors(draw, a, m, values, x, sigma):
    x, values = extended(x), extended(values)
    lengths = np.sqrt(np.sum(abs(x) ** 2, axis=0))
    sizes = np.maximum(abs(values), abs(values - (sigma or 0))) * np.linalg.norm(m, 2)
    bounds = (tolerance(draw) * sizes + 30 * draw.eps * (norm(a) + sizes)) * lengths
    draw.judge("the residuals", np.max(abs(a @ x - m @ x * values), axis=0), bounds)
    draw.judge("xᴴ·M·x", np.sum(x.conj() * (m @ x), axis=0) - 1, len(a) * draw.eps * 10)


def draw_mass(draw, n):
    return draw.rounded(
        draw.pick([np.eye(n), np.diag(draw.random.uniform(1, 2, n)), 1.5 * np.eye(n) - families.laplacian(n) / 4])
    )


def plain_general_matrix(draw, n):
    """Its eigenvalues are well-conditioned."""
    steps = np.diag(draw.random.permutation(np.linspace(1, 2 * n, n)))
    kinds = {
        "full": lambda: draw.normal(n, n),
        "scattered": lambda: steps + draw.normal(n, n) * (draw.random.random((n, n)) < 2 / n),
        "triangular": lambda: steps + np.triu(draw.normal(n, n), 1) / n,
        "chain": lambda: families.laplacian(n) + np.eye(n) / 2,
        "cycle": lambda: np.roll(np.eye(n), 1, axis=0) + 0.3 * np.roll(np.eye(n), -2, axis=0) + np.eye(n),
    }
    draw.story.append(f"{(name := draw.pick(list(kinds)))} of order {n}")
    return draw.rounded(kinds[name]())


@case
def unbalanced_eigenproblems(draw):
    n = draw.order()
    plain, mass = plain_general_matrix(draw, n), draw.pick([None, draw_mass(draw, n)])
    m = np.eye(n) if mass is None else mass
    exact, left, right = scipy.linalg.eig(plain, m, left=True)
    conditions = (
        np.linalg.norm(left, axis=0) * np.linalg.norm(right, axis=0) / abs(np.sum(left.conj() * (m @ right), axis=0))
    )
    span = np.finfo(draw.dtype).maxexp // 8
    d = draw.scales(n, draw.pick([0, 4, span])) if np.array_equal(m, np.diag(np.diag(m))) else np.ones(n)
    units = np.ones(n) if mass is None else draw.scales(n, draw.pick([0, span]))
    a, m = (units * d)[:, None] * plain * (units / d), units[:, None] * m * units
    count, sigma, which = draw_goal(draw, exact)
    draw.thresholds(shift_order=[None, 0], inverse_iteration_order=[None, None, None, 0] if n < 4 else [None])
    vectors = draw.pick([False, True])
    operands = any_form(draw, a), count, None if mass is None else any_form(draw, m, hermitian=True), sigma
    found = draw.call("eigs", *operands, which=which, return_eigenvectors=vectors, check=draw.pick([False, True]))
    bounds = conditions * (10 * draw.eps * norm(plain) + tolerance(draw) / 10 * abs(exact))
    judge_values(draw, found[0] if vectors else found, exact, bounds, sigma, which)
    if vectors:
        judge_vectors(draw, a, m, *found, sigma)


@case
def markov_chains(draw):
    """A queue is similar to a symmetric matrix, by a scaling whose range grows exponentially with its length."""
    n = draw.order(least=2) * draw.pick([1, 1, 3])
    up, down = draw.pick([(0.25, 0.75), (0.5, 0.125), (2**-6, 0.5)])
    speeds = draw.pick([np.ones(n), draw.random.integers(8, 17, n) / 16])
    jumps = speeds[:, None] * (up * np.eye(n, k=1) + down * np.eye(n, k=-1))
    stay = np.diag(draw.pick([0, 1]) - jumps.sum(axis=1))
    exact = np.linalg.eigvalsh(np.sqrt(jumps * jumps.T) + stay)
    a = draw.pick([jumps, jumps.T]) + stay
    count, sigma, which = draw_goal(draw, exact)
    draw.thresholds(shift_order=[None, 0])
    values, x = draw.call("eigs", any_form(draw, a), count, None, sigma, which=which, check=draw.pick([False, True]))
    judge_values(draw, values, exact, np.full(n, 30 * draw.eps), sigma, which)
    judge_vectors(draw, a, np.eye(n), values, x, sigma)


@case
def hard_hermitian_eigenproblems(draw):
    n = draw.order()
    a = hermitian_matrix(draw, n)
    exact = np.linalg.eigvalsh(a)
    count, _, which = draw_goal(draw, exact, has_shift=False)
    draw.thresholds(shift_order=[None, 0])
    values, x = draw.call("eigs", any_form(draw, a, hermitian=True), count, which=which)
    judge_values(draw, values, exact, np.full(n, 10 * draw.eps * float(norm(a))), None, which)
    judge_vectors(draw, a, np.eye(n), values, x, None)
    draw.judge("Xᴴ·X", adjoint(x) @ x - np.eye(count), tolerance(draw) / 10)


@case
def graded_modes(draw):
    """Units, light masses and penalties. The reference is `eigh` in FP64, which `hermitian_pencils` proves."""
    n = draw.order(least=2)
    span = np.finfo(draw.dtype).maxexp // 16
    units, light = draw.scales(n, draw.pick([0, span])), draw.scales(n, draw.pick([0, 0, 3, span]))
    plain = draw.pick(
        [families.laplacian(n) + np.eye(n) / 4, families.definite(draw, n), families.penalty(draw, n) + np.eye(n)]
    )
    a = draw.rounded(units[:, None] * (plain + adjoint(plain)) / 2 * units)
    m = (units * light)[:, None] * draw_mass(draw, n) * (units * light)
    exact = package().eigvalsh(a, m)
    count, sigma, which = draw_goal(draw, exact)
    draw.thresholds(shift_order=[None, 0])
    mass = None if np.array_equal(m, np.eye(n)) else any_form(draw, m, hermitian=True)
    values, x = draw.call("eigs", any_form(draw, a, hermitian=True), count, mass, sigma, which=which, check=True)
    judge_values(draw, values, exact, 30 * draw.eps * abs(exact), sigma, which)
    judge_vectors(draw, a, m, values, x, sigma)
    draw.judge("Xᴴ·M·X", adjoint(extended(x)) @ m @ x - np.eye(count), tolerance(draw) / 10)


@case
def shifts_beside_a_null_space(draw):
    """The Laplacian of a graph, which may have several components and directed edges."""
    n = draw.order(least=7)
    weights = np.eye(n, k=1) * (np.arange(n) % draw.pick([n, n, 5]) != 0)
    weights = weights + weights.T
    speeds = draw.pick([np.ones(n), draw.random.integers(8, 17, n) / 8])
    laplacian = np.diag(weights.sum(axis=1)) - weights
    exact = np.linalg.eigvalsh(np.sqrt(np.outer(speeds, speeds)) * laplacian)
    a, mass = draw.pick([(speeds[:, None] * laplacian, None), (laplacian, np.diag(1 / speeds))])
    count, sigma = draw.pick([1, 3, 6]), draw.pick([-1e-5, -1e-8, -1e-10, -1e-14, 1e-10, -1e-20])
    operands = any_form(draw, a), count, None if mass is None else any_form(draw, mass, hermitian=True), sigma
    values, x = draw.call("eigs", *operands, check=draw.pick([False, True]))
    judge_values(draw, values, exact, np.full(n, 30 * draw.eps), sigma, "LM")
    judge_vectors(draw, a, np.eye(n) if mass is None else mass, values, x, sigma)
