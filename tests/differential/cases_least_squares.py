"""Least squares, pseudoinverses and ranks."""

import families
import mpmath
import numpy as np
from harness import LIMIT, case, package, wide


def whole_numbers(draw, rows, cols):
    """Well-conditioned, and exact in every type."""
    return np.rint(draw.normal(rows, cols)) + 4 * np.eye(rows, cols) * np.ceil(min(rows, cols) ** 0.5)


def matrix_of_rank(draw):
    rows = draw.pick([draw.order(), draw.order(), 1001, 3000])
    cols = draw.order(most=33)
    rank = draw.pick([1, min(rows, cols), draw.random.integers(min(rows, cols) + 1)])
    draw.story.append(f"{rows}x{cols} of rank {rank}")
    if rank == 1 and draw.pick([False, True]):
        return np.ones((rows, cols)), rank
    mixed = whole_numbers(draw, rows, rank)[draw.random.permutation(rows)]
    return mixed @ whole_numbers(draw, rank, cols)[:, draw.random.permutation(cols)], rank


def condition(a, rank):
    values = np.linalg.svd(a, compute_uv=False)
    return values[0] / values[rank - 1] if rank else 1


@case
def one_rank_in_any_units(draw):
    plain, rank = matrix_of_rank(draw)
    rows, columns = (draw.pick([np.ones(count), draw.scales(count)]) for count in plain.shape)
    a = draw.pick([rows[:, None] * plain, plain * columns])
    a = draw.pick([a, a.conj().T])
    assert draw.call("matrix_rank", draw.array(a)) == rank
    assert draw.call("lstsq", draw.array(a), draw.array(draw.normal(len(a))))[2] == rank


@case
def pseudoinverses(draw):
    a, rank = matrix_of_rank(draw)
    a = draw.pick([a, a.conj().T])
    expected = np.linalg.pinv(a, 1e-9)
    bound = draw.eps * condition(a, rank) ** 2 * np.linalg.norm(expected, 2) * min(max(a.shape), 100)
    draw.judge("the pseudoinverse", draw.call("pinv", draw.array(a), check=draw.pick([False, True])) - expected, bound)
    b = draw.rounded(draw.normal(len(a), 2))
    x = draw.call("lstsq", draw.array(a), draw.array(b), check=draw.pick([False, True]))[0]
    draw.judge("the solution", x - expected @ b, bound * np.linalg.norm(b))


@case
def least_squares_with_columns_in_any_units(draw):
    """The fit does not depend on the units."""
    plain, rank = matrix_of_rank(draw)
    a = plain * draw.scales(plain.shape[1])
    b = draw.rounded(draw.normal(len(a)))
    fit = plain @ np.linalg.pinv(plain, 1e-9) @ b if len(a) < 200 else plain @ (np.linalg.pinv(plain, 1e-9) @ b)
    by_lstsq, inverse = draw.call("lstsq", draw.array(a), draw.array(b))[0], wide(draw.call("pinv", draw.array(a)))
    for x, sizes in [(by_lstsq, np.abs(by_lstsq)), (inverse @ b, np.abs(inverse) @ np.abs(b))]:
        terms = np.linalg.norm(b) * condition(plain, rank) + np.linalg.norm(np.abs(a) @ sizes)
        draw.judge("the fit", a @ wide(x) - fit, max(a.shape[1], 16, len(a) ** 0.5) * draw.eps * terms)


@case
def least_squares_with_weighted_rows(draw):
    cols = draw.order(most=24)
    rows = cols + draw.order()
    plain = whole_numbers(draw, rows, cols) + 4 * np.ceil(cols**0.5) * np.eye(rows, cols, cols - rows)
    weights = np.ones(rows)
    heavy = draw.random.integers(rows, size=draw.pick([1, 2]))
    weights[heavy] = 2.0 ** draw.pick([5, 9, 12, 20, np.finfo(draw.dtype).maxexp // 4])
    plain[heavy[0]] = draw.pick([plain[heavy[0]], np.arange(cols) >= cols - 2, np.arange(cols) == cols // 2])
    if np.linalg.matrix_rank(plain[heavy]) < len(set(heavy)) < cols + 1:
        weights[heavy[0]] = 1  # rounding errors in dependent heavy rows would outweigh the light ones
    expected = np.rint(draw.normal(cols) * 3)
    a, b = weights[:, None] * plain, weights * (plain @ expected)
    bound = rows * draw.eps * np.linalg.cond(plain) ** 2 * np.abs(expected).max()
    draw.judge("lstsq", draw.call("lstsq", draw.array(a), draw.array(b), check=True)[0] - expected, bound)
    for form in (draw.array, lambda a: package().Operator(a.astype(draw.dtype))):
        found = draw.call("solve", form(a), draw.array(b), check=draw.pick([False, True]))
        draw.judge("solve", found - expected, bound)


@case
def least_squares_with_dependent_heavy_rows(draw):
    """Their rounding errors outweigh the light rows, so only the fit is determined."""
    rows = draw.order(least=7, most=65)
    cols, units = draw.order(2, rows - 1), draw.scales(rows)
    steps = np.abs(np.subtract.outer(np.arange(rows), np.arange(cols)))
    a = draw.rounded(units[:, None] * draw.pick([0.5, 0.75]) ** steps * draw.pick([units[:cols], 1]))
    b = draw.rounded(a @ draw.normal(cols))
    routes = {
        "alone": lambda: draw.call("lstsq", draw.array(a), draw.array(b))[0],
        "batch": lambda: draw.call("lstsq", draw.array([a, a]), draw.array([b[:, None]] * 2))[0][1, :, 0],
    }
    draw.judge(
        "the fit", np.linalg.norm(b - a @ wide(routes[draw.pick(list(routes))]())), draw.eps**0.5 * np.linalg.norm(b)
    )


def exact_least_squares(a, b):
    """For a matrix of full rank. The digits suffice for the normal equations at any scales that FP64 can hold."""
    with mpmath.workdps(1400):
        a = mpmath.matrix(a.tolist())
        return np.array([complex(entry) for entry in mpmath.lu_solve(a.H * a, a.H * mpmath.matrix(b.tolist()))])


@case
def least_squares_of_hard_matrices(draw):
    """With a residual, and with the check, which judges each row of the normal equations."""
    rows = draw.order(least=2)
    a = families.hard_matrix(draw, rows)[:, : draw.order(most=rows - 1)]
    b = draw.rounded(draw.pick([a @ draw.normal(a.shape[1]), draw.normal(rows), np.ones(rows)]))
    x, _, rank, _ = draw.call("lstsq", draw.array(a), draw.array(b), check=True)
    best = np.linalg.norm(b - a @ np.linalg.lstsq(a, b, rcond=draw.eps**0.5)[0])
    terms = np.linalg.norm(np.abs(a) @ np.abs(x) + np.abs(b))
    bound = min(rows * draw.eps * terms, np.linalg.norm(b) / 30)  # a huge x must not excuse itself
    excess = max(np.linalg.norm(b - a @ wide(x)) - best, 0)
    if excess > np.linalg.norm(b) and rank == a.shape[1]:
        # Heavy rows can magnify the rounding of the exact solution that much, so x must then have three of its digits.
        exact, sizes = exact_least_squares(a, b), np.abs(a).max(axis=0)
        draw.judge("x", sizes * (x - exact), 1e-3 / LIMIT * np.abs(sizes * exact).max())
    else:
        draw.judge("the residual", excess, bound)
    assert rank == draw.call("matrix_rank", draw.array(a)) or np.linalg.cond(a) * draw.eps > 1e-4
