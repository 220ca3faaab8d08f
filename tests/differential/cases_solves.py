"""Solves, inverses, determinants, traces and diagonals."""

import families
import numpy as np
import scipy.linalg
import scipy.sparse
from harness import case, extended, package, wide

EVEN = [families.normal, families.definite, families.markov, families.jordan, families.glued]
"""Their rows and columns are of one scale, so that a case can scale them itself."""


def best_condition(a):
    """The least that any scaling of the rows and columns gives (Bauer, 1963), or infinity."""
    with np.errstate(all="ignore"):
        for axis in (1, 0):
            a = a / np.maximum(np.abs(a).max(axis=axis, keepdims=True), 1e-300)
        try:
            return np.abs(np.linalg.eigvals(np.abs(np.linalg.inv(a)) @ np.abs(a))).max()
        except np.linalg.LinAlgError:
            return np.inf


def as_operator(draw, a):
    """Stored dense, sparse, known only by its products, or as a sum."""
    typed, sl = a.astype(draw.dtype), package()
    form = draw.pick(["dense", "sparse", "function", "sum"])
    draw.story.append(form)
    if form == "function":
        return sl.Operator.of(lambda x: typed @ x, a.shape, draw.dtype, adjoint=lambda x: typed.conj().T @ x)
    if form == "sum":
        return sl.Operator(np.triu(typed)) + sl.Operator(scipy.sparse.csr_array(np.tril(typed, -1)))
    return sl.Operator(scipy.sparse.csr_array(typed) if form == "sparse" else draw.array(a))


def right_sides(draw, a):
    n, count = len(a), draw.pick([1, 1, 2, 3])
    kinds = [
        lambda: a @ np.ones(n),
        lambda: a @ draw.normal(n),
        lambda: a @ (draw.normal(n) / np.maximum(np.abs(a).max(axis=0), 1e-30)),
        lambda: a[:, draw.random.integers(n)],
        lambda: draw.normal(n) * np.abs(a).max(axis=1),
        lambda: np.eye(n)[draw.random.integers(n)] * np.abs(a).max(axis=1),
    ]
    return draw.rounded(np.stack([draw.pick(kinds)() for _ in range(count)], axis=1))


def judge_rows(draw, a, b, x, floor):
    """Each row's residual against its own terms, in which no unknown counts as less than `floor` times the largest."""
    x = extended(x)
    floor = floor if (b != 0).all() else 1  # a homogeneous equation may hold nothing but rounding errors
    sizes = np.maximum(np.abs(x), floor * np.abs(x).max(axis=0)) + np.finfo(draw.dtype).tiny
    draw.judge("a row", extended(b) - extended(a) @ x, (len(a) + 1) * draw.eps * (np.abs(a) @ sizes + np.abs(b)))


def solved(draw, a, b, routine, *operands, **keywords):
    """The solution, or None where A is too near a singular matrix for a refusal to be a fault."""
    try:
        x = draw.call(routine, *operands, **keywords)
    except package().LinAlgError:
        if (
            best_condition(a) * len(a) * draw.eps < 0.01
            and np.abs(np.linalg.solve(a, b)).max() < np.finfo(draw.dtype).max / 100
        ):
            raise
        return None
    assert draw.warnings or best_condition(a) * draw.eps < 100, "a singular matrix got a solution and no warning"
    return x


@case
def solves_of_arrays(draw):
    n = draw.order()
    a = families.hard_matrix(draw, n)
    # A method by name must stay, even where LU is unstable or QR cannot tell scales from a loss of rank.
    suits = {"auto": True, "lu": "pivot_growth" not in draw.story[-1], "qr": np.linalg.cond(a) * draw.eps < 0.01}
    for method in [name for name, is_suited in suits.items() if is_suited]:
        b = right_sides(draw, a)
        x = solved(draw, a, b, "solve", draw.array(a), draw.array(b), method=method, **draw.options(n))
        if x is not None and not draw.warnings:
            judge_rows(draw, a, b, x, draw.eps**0.5 if package().last_report().method == "lu" else 1)


@case
def solves_in_mixed_precision(draw):
    """They are refused, warned of and accurate wherever strict ones are."""
    n = draw.order()
    a = families.hard_matrix(draw, n)
    b, how = np.hstack([right_sides(draw, a) for _ in range(draw.pick([1, 1, 4]))]), draw.options(n)
    strict = solved(draw, a, b, "solve", draw.array(a), draw.array(b), math="strict", **how)
    has_warned = strict is not None and bool(draw.warnings)
    x = solved(draw, a, b, "solve", draw.array(a), draw.array(b), math="mixed", **how)
    if x is None or package().last_report().math == "strict":
        return
    assert strict is not None
    assert not has_warned

    def backward_error(x):
        unknowns = np.maximum(np.abs(x), draw.eps**2 * np.abs(x).max(axis=0))  # The manual states this floor.
        terms = np.abs(a) @ unknowns + np.abs(b) + np.finfo(draw.dtype).tiny
        return np.max(np.abs(extended(b) - extended(a) @ extended(x)).max(axis=1) / terms.max(axis=1))

    assert backward_error(x) <= 2 * max(backward_error(strict), 2 * draw.eps)
    judge_rows(draw, a, b, x, draw.eps**0.5)


@case
def solves_of_operators(draw):
    n = draw.order(most=65)
    a = families.hard_matrix(draw, n)
    operator = as_operator(draw, a)

    def through_inv(b):
        return package().inv(operator) @ b

    def with_adjoint(b):
        return package().solve(operator.H, b)

    for matrix, routine, operands in [(a, "solve", [operator]), (a, through_inv, []), (a.conj().T, with_adjoint, [])]:
        b = right_sides(draw, matrix)
        x = solved(draw, matrix, b, routine, *operands, b.astype(draw.dtype))
        if x is not None and not draw.warnings:
            judge_rows(draw, matrix, b, x, 1)


@case
def iterations_that_stand_in_for_a_factor(draw):
    n = draw.order(least=8, most=33)
    a = families.hard_matrix(draw, n, [families.graded, families.penalty, families.definite, families.row_scaled])
    draw.thresholds(direct_order=[0], exact_order=[0, None])
    typed, b = a.astype(draw.dtype), right_sides(draw, a)
    operator = draw.pick(
        [scipy.sparse.csr_array, lambda _: package().Operator.of(typed.__matmul__, a.shape, draw.dtype)]
    )
    x = solved(draw, a, b, "solve", operator(typed), b.astype(draw.dtype), check=draw.pick([False, True]))
    if x is not None:
        judge_rows(draw, a, b, x, 1)


def scaled_matrix(draw, n):
    """D₁·B·D₂, with B and its inverse in FP64."""
    plain = families.hard_matrix(draw, n, EVEN)
    while np.linalg.cond(plain) * draw.eps > 1e-4:
        plain = plain + np.eye(n) * 2
    plain = draw.rounded(plain)
    rows, columns = (draw.pick([np.ones(n), draw.scales(n)]) for _ in range(2))
    columns = draw.pick([columns, columns, rows])
    return rows[:, None] * plain * columns, plain, rows, columns


@case
def determinants_in_any_units(draw):
    n = draw.order()
    a, plain, rows, columns = scaled_matrix(draw, n)
    sign, value = np.linalg.slogdet(plain)
    value += np.log(rows).sum() + np.log(columns).sum()
    bound = n * draw.eps * np.linalg.cond(plain) + np.finfo(float).eps * np.abs(np.log([rows, columns])).sum()
    draw.thresholds(direct_order=[None, 0])
    for operand, method in [(draw.array(a), "auto"), (draw.array(a), "lu"), (as_operator(draw, a), "auto")]:
        found = draw.call("slogdet", operand, method=method, tile=draw.options(n)["tile"])
        draw.judge("the determinant", [found[0] - sign, found[1] - value], bound)


@case
def inverses_of_rows_or_columns_in_any_units(draw):
    n = draw.order()
    plain = scaled_matrix(draw, n)[1]
    scales, ones = draw.scales(n), np.ones(n)
    rows, columns = draw.pick([(scales, ones), (ones, scales)])
    a = rows[:, None] * plain * columns
    expected = np.linalg.inv(plain)
    bound = n * draw.eps * np.linalg.cond(plain) * np.abs(expected).max()
    found = draw.call("inv", draw.array(a), **draw.options(n))
    draw.judge("the inverse", columns[:, None] * wide(found) * rows - expected, bound)


@case
def checks_of_inverses_and_kept_factors(draw):
    """They judge each row, and must pass the results for any matrix that is well-conditioned in some units."""
    n = draw.order(most=65)
    a = families.hard_matrix(draw, n)
    if best_condition(a) * n * draw.eps > 0.01 or "pivot_growth" in draw.story[-1]:
        return
    b, how = right_sides(draw, a), {**draw.options(n), "check": True}
    draw.call("inv", draw.array(a), **how)
    factors = draw.call("lu_factor", draw.array(a), **how)
    draw.call("lu_solve", factors, b.astype(draw.dtype), draw.pick([0, 2]), **how)
    roots = np.sqrt(abs(np.diag(a)))
    if roots.all() and np.array_equal(a, a.conj().T) and np.linalg.eigvalsh(a / roots / roots[:, None])[0] > 0:
        draw.call("cho_solve", draw.call("cho_factor", draw.array(a), **how), b.astype(draw.dtype), **how)


@case
def nested_inverses(draw):
    """The operand equals A, but half of it passes through inverses of the identity, one inside the other."""
    n, sl = draw.order(least=2, most=17), package()
    a = families.hard_matrix(draw, n, [families.row_scaled, families.markov, families.saddle_point])
    nested = sl.Operator(np.eye(n, dtype=draw.dtype))
    for _ in range(draw.pick([1, 2, 5])):
        nested = sl.inv(sl.Operator(np.eye(n, dtype=draw.dtype) / 2) + nested * 0.5)
    b = right_sides(draw, a)

    def through_inv(b):
        return sl.inv(sl.Operator((a / 2).astype(draw.dtype)) + sl.Operator((a / 2).astype(draw.dtype)) @ nested) @ b

    x = solved(draw, a, b, through_inv, b.astype(draw.dtype))
    if x is not None and not draw.warnings:
        judge_rows(draw, a, b, x, 1)


@case
def kept_lu_factors(draw):
    n = draw.order(most=65)
    a = families.hard_matrix(draw, n)
    if np.abs(scipy.linalg.lu(a)[2]).max() > 1e30:
        return
    packed, pivots = draw.call("lu_factor", draw.array(a), tile=draw.options(n)["tile"])
    assert draw.warnings or best_condition(a) * draw.eps < 100, "a singular matrix got no warning"
    permuted = extended(a)
    for k, pivot in enumerate(pivots):
        permuted[[k, pivot]] = permuted[[pivot, k]]
    lower, upper = np.tril(wide(packed), -1) + np.eye(n), np.triu(wide(packed))
    terms = (
        np.abs(lower) @ np.abs(upper)
        + np.finfo(draw.dtype).tiny * np.abs(lower) @ np.ones((n, n)) * np.abs(upper).max()
    )
    draw.judge("P·A − L·U", permuted - lower @ upper, n * draw.eps * terms)


@case
def exact_traces_and_diagonals(draw):
    n = draw.order(most=130)
    a, plain, _, _ = scaled_matrix(draw, n)
    draw.thresholds(direct_order=[None, 0])
    inverse = package().inv(as_operator(draw, plain))
    expected = np.linalg.inv(plain)
    bound = n * draw.eps * np.linalg.cond(plain) * np.abs(expected).max()
    offset = draw.pick([0, 0, n // 2, -(n // 3)])
    draw.judge("the diagonal", draw.call("diag", inverse, offset) - np.diag(expected, offset), bound)
    draw.judge("the trace", draw.call("trace", inverse) - np.trace(expected), n * bound)
