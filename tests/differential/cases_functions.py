"""expm, logm, sqrtm and powm against closed forms and extended precision, entry by entry where the scales differ."""

import families
import numpy as np
import scipy.linalg
import scipy.sparse
import scipy.special
from harness import case, extended, on_host, package, wide

EXPONENTS = [0.5, 0.5, -0.5, -0.25, 0.6, 0.02, 1.5, -1.3]


def evaluate(draw, a, f):
    """f is "exp", "log" or an exponent. The operand is an array, a member of a batch, or a lazy operator."""
    name, arguments = (f"{f}m", ()) if isinstance(f, str) else ("powm", (f,))
    draw.thresholds(fp64_function_order=[None, 0])
    draw.story.append(f"f = {f}, order {len(a)}")
    route = draw.pick(["array", "array", "array", "batch", "sparse"])
    if route == "array":
        return wide(draw.call(name, draw.array(a), *arguments, **draw.options(len(a))))
    if route == "batch":
        return wide(draw.call(name, draw.array([np.eye(len(a)) / 2, a]), *arguments))[1]

    def formed(operand):
        return getattr(package(), name)(operand, *arguments).toarray()

    return wide(draw.call(formed, scipy.sparse.csr_matrix(a.astype(draw.dtype))))


def scalar(f, x):
    return {"exp": np.exp, "log": np.log}[f](x) if isinstance(f, str) else x ** np.longdouble(f)


def series(e, coefficient, terms=30):
    total, power = 0, np.eye(len(e))
    for k in range(1, terms):
        power = power @ extended(e)
        total = total + coefficient(k) * power
    return total


def by_scipy(a, f):
    if isinstance(f, str):
        return getattr(scipy.linalg, f"{f}m")(a)
    return scipy.linalg.fractional_matrix_power(a, f)


def shuffled(draw, *matrices):
    """The same matrices with their unknowns in another order, and perhaps transposed."""
    order, turns = draw.random.permutation(len(matrices[0])), draw.pick([False, True])
    return [(m.T if turns else m)[np.ix_(order, order)] for m in matrices]


def right_half_plane(draw, n):
    """Dense, well-conditioned and not Hermitian."""
    g = draw.normal(n, n)
    return 2 * np.eye(n) + g / np.linalg.norm(g, 2)


@case
def functions_in_other_units(draw):
    """f(D·A·D⁻¹) = D·f(A)·D⁻¹, whose entries are as accurate as those of f(A)."""
    n, f = draw.order(most=65), draw.pick(["exp", "log", 3, -2, 7, -20, *EXPONENTS])
    a = draw.rounded(draw.pick([right_half_plane, families.definite])(draw, n))
    d = draw.pick([np.ones(n), draw.scales(n)])
    expected = by_scipy(a, f)
    size = np.linalg.norm(expected, 2) * (4 if isinstance(f, str) else 1 + abs(f))
    # Balancing stops once a row and its column are no larger than the diagonal, so it cannot find weaker couplings.
    beside = a - np.diag(np.diag(a))
    couplings = [np.linalg.norm(beside, axis=axis).min() for axis in (0, 1)]
    size = size / min(1, *couplings) if n > 1 and (d != 1).any() else size
    draw.judge("f(A)", evaluate(draw, d[:, None] * a / d, f) / d[:, None] * d - expected, (n + 4) * draw.eps * size)


@case
def functions_of_jordan_blocks(draw):
    n, f = draw.order(most=17), draw.pick(["exp", "log", *EXPONENTS])
    value, step = draw.pick([0.5, 1, 3]), draw.pick([0.25, -0.25, 2.0**-20])
    nilpotent = np.diag((np.arange(1, n) % draw.pick([2, 3, 5]) != 0) * step, 1)
    derivatives = {
        "exp": lambda k: np.exp(value) / scipy.special.factorial(k),
        "log": lambda k: -((-1 / value) ** k) / k,
    }.get(f, lambda k: scipy.special.binom(f, k) * value ** (f - k))
    expected = scalar(f, value) * np.eye(n) + series(nilpotent, derivatives, 6)
    q = draw.pick([np.eye(n), draw.unitary(n)])
    a, expected = shuffled(draw, *(q @ m @ q.conj().T for m in (value * np.eye(n) + nilpotent, expected)))
    draw.judge("f(A)", evaluate(draw, draw.rounded(a), f) - expected, (n + 4) * draw.eps * max(1, abs(expected).max()))


@case
def functions_of_triangles_of_wide_range(draw):
    """Parlett's recurrence in extended precision, with the sizes of its terms as the bound."""
    n, f = draw.order(2, 5), draw.pick(["exp", "exp", "log", *EXPONENTS])
    exponents = draw.random.choice(np.arange(-3, 60) if f == "exp" else np.arange(-10, 10), n, replace=False)
    values = 2.0**exponents
    if f == "exp":
        values[0] = 0.75
        values = values * draw.pick([-1, 1j if draw.is_complex else -1])
    t = draw.rounded(np.diag(values) + np.triu(draw.normal(n, n), 1) * draw.pick([1e-6, 1, 1e3]))
    expected = np.diag(scalar(f, extended(np.diag(t))))
    sizes = abs(expected) + np.eye(n) * (f == "log")
    for gap in range(1, n):
        for i, j in zip(range(n), range(gap, n)):
            left, right, divisor = slice(i, j), slice(i + 1, j + 1), extended(t[i, i]) - t[j, j]
            expected[i, j] = (expected[i, left] @ t[left, j] - t[i, right] @ expected[right, j]) / divisor
            sizes[i, j] = (sizes[i, left] @ abs(t[left, j]) + abs(t[i, right]) @ sizes[right, j]) / abs(divisor)
    # An exponential has the condition number of its exponent. A power passes through the larger entries of a logarithm.
    spread = abs(values).max() / abs(values).min()
    slack = {"exp": 1 + min(abs(values).max(), 750), "log": 1, 0.5: 1}.get(f, spread**0.5)
    bound = n * draw.eps * sizes * np.where(np.eye(n), 1, slack) + np.finfo(draw.dtype).tiny
    t, expected, bound = shuffled(draw, t, expected, bound)
    draw.judge("f(T)", evaluate(draw, t, f) - expected, bound)


@case
def exponentials_of_stiff_chains(draw):
    """Independent switches, each with its own two rates. All sums of rates are exact."""
    top = draw.pick([0, 8, 16, 16, 44, 44, 100])
    digits, is_symmetric = np.finfo(draw.dtype).nmant - 6, draw.pick([False, False, True])
    rates, expected = np.zeros((1, 1)), np.ones((1, 1))
    for speed in [top, *draw.random.integers(top - digits, top + 1, draw.random.integers(4))]:
        up, down = np.longdouble(2.0**speed) * draw.random.integers(1, 4, 2)[[0, 0 if is_symmetric else 1]]
        switch = np.array([[-up, up], [down, -down]])
        rates = np.kron(rates, np.eye(2)) + np.kron(np.eye(len(rates)), switch)
        expected = np.kron(expected, np.eye(2) - np.expm1(-up - down) / (up + down) * switch)
    if top < digits and draw.pick([False, True]):
        rates, expected = rates - 2.0 * np.eye(len(rates)), expected * np.exp(-2)
    a = draw.rounded(rates)
    if not np.array_equal(a, rates):  # the loss did not fit beside a very slow switch
        return
    a, expected = shuffled(draw, a, expected)
    draw.judge("exp(Q)", evaluate(draw, a, "exp") - expected, (len(a) + 8) * draw.eps)


@case
def exponentials_of_slow_parts_beside_fast_ones(draw):
    """The fast unknowns vanish at once, and leave the slow ones their Schur complement."""
    slow, fast = draw.order(most=17), draw.order(most=8)
    a = draw.normal(slow + fast, slow + fast) / (slow + fast) ** 0.5
    a[slow:, slow:] = -families.definite(draw, fast) * draw.pick([1e20, 1e30])
    a = draw.rounded(draw.pick([a, (a + a.conj().T) / 2]))
    expected = scipy.linalg.block_diag(scipy.linalg.expm(a[:slow, :slow]), np.zeros((fast, fast)))
    a, expected = shuffled(draw, a, expected)
    draw.judge("exp(A)", evaluate(draw, a, "exp") - expected, (len(a) + 8) * draw.eps * np.linalg.norm(expected, 2))


@case
def high_powers_of_chains(draw):
    n = draw.order(2, 33)
    counts = draw.random.multinomial(256 - n, np.ones(n) / n, n) + 1
    stationary = np.linalg.solve(np.eye(n) - counts.T / 256 + 1, np.ones(n))
    a, expected = shuffled(draw, counts / 256, np.tile(stationary, (n, 1)))
    draw.judge("P^k", evaluate(draw, a, draw.pick([1000, 10**6 + 1, 3**30])) - expected, n * draw.eps)


@case
def functions_near_the_identity(draw):
    n, size = draw.order(2, 33), draw.eps * 2.0 ** draw.random.integers(-3, 12)
    g = draw.normal(n, n) / n**0.5
    e = draw.pick([g, g - g.conj().T, g + g.conj().T, np.triu(g, 1), g + g.conj().T + 0.01 * g])
    a = draw.rounded(np.eye(n) + size * e)
    logarithm = series(a - np.eye(n), lambda k: -(np.longdouble(-1) ** k) / k, 6)
    whole = int(0.25 / size)
    f = draw.pick(["log", "log", whole, whole + 0.5, 0.5, "exp"])
    if f == "log":
        expected = logarithm
    else:
        exponent, factor = (a - np.eye(n), np.e) if f == "exp" else (f * logarithm, 1)
        expected = factor * series(exponent, lambda k: 1 / np.prod(np.arange(1, k + 1, dtype=np.longdouble)))
        expected = expected + factor * np.eye(n)
    draw.judge(
        "f(A)", evaluate(draw, a, f) - expected, (n + 4) * draw.eps * np.linalg.norm(wide(expected.astype(complex)), 2)
    )


def judge_graded(draw, plain):
    """For A = D·H·D, identities that hold for each entry at the scale of its row and column."""
    n, f = len(plain), draw.pick([0.5, 0.5, 0.25, -0.5, "log"])
    d = draw.scales(n)
    a = draw.rounded(d[:, None] * plain * d)
    x, bound = extended(evaluate(draw, a, f)), 16 * (n + 4) * draw.eps * np.linalg.cond(plain)
    if f == "log":
        sizes = 2 * np.log(d)
        draw.judge(
            "trace", np.trace(x).real - sizes.sum() - np.linalg.slogdet(plain)[1], bound * (n + abs(sizes).sum())
        )
    elif f < 0:
        draw.judge(
            "X²", d[:, None] * (x @ x) * d - np.linalg.inv(plain), bound * np.linalg.norm(np.linalg.inv(plain), 2)
        )
    else:
        draw.judge("the power of X", (np.linalg.matrix_power(x, round(1 / f)) - a) / d[:, None] / d, bound)


@case
def functions_of_graded_covariances(draw):
    n = draw.order(most=33)
    steps = np.abs(np.subtract.outer(np.arange(n), np.arange(n)))
    plain = draw.pick([families.definite(draw, n), 0.5**steps, (np.eye(n) + 1) / 2])
    judge_graded(draw, draw.rounded((plain + plain.conj().T) / 2))


@case
def functions_of_graded_general_matrices(draw):
    n = draw.order(most=draw.pick([3, 3, 3, 8]))
    judge_graded(draw, draw.rounded(draw.pick([right_half_plane(draw, n), families.laplacian(n) + np.eye(n, k=1) / 2])))


@case
def powers_with_a_floor(draw):
    n, floor, p = draw.order(2, 65), draw.pick([1e-2, 1e-4]), draw.pick([-0.25, -0.5, -1, 0.5, 2])
    draw.thresholds(fp64_function_order=[None, 0])
    q = draw.unitary(n)
    a = draw.rounded(q * np.append(1, draw.random.choice([0.5, 0.03, 1e-6, 0, -1e-3], n - 1)) @ q.conj().T)
    a = draw.rounded((a + a.conj().T) / 2)
    values, vectors = np.linalg.eigh(a)
    images = np.maximum(values, floor * values[-1]) ** p
    if draw.pick([False, True]):
        found = draw.call("powm", draw.array([[a, a]]), p, floor=floor)[0, 1]
    else:
        found = draw.call("powm", draw.array(a), p, floor=floor, **draw.options(n))
    bound = (n + 4) * images.max() * (32 * draw.eps + np.finfo(float).eps / floor)
    draw.judge("f(A)", found - vectors * images @ vectors.conj().T, bound)


def whole_similarity(draw, n):
    """S and S⁻¹, both with small whole entries."""
    s, inverse = np.eye(n), np.eye(n)
    for _ in range(draw.pick([1, n])):
        i, j = draw.random.choice(n, 2, replace=False)
        s[:, i], inverse[j] = s[:, i] + s[:, j], inverse[j] - inverse[i]
    return s, inverse


@case
def roots_of_singular_matrices(draw):
    n, p = draw.order(2, 17), draw.pick([0.5, 0.5, 0.25, 0.1, 1.5])
    values = draw.random.permutation(np.append([0, 4], draw.random.choice([0, 0, 1, 9], n - 2)))
    s, inverse = whole_similarity(draw, n)
    expected = s * values**p @ inverse
    bound = (n + 4) * draw.eps * np.linalg.cond(s) ** 2 * np.linalg.norm(expected, 2)
    draw.judge("f(A)", evaluate(draw, s * values @ inverse, p) - expected, bound)


def covariance(draw, n, rank):
    x = draw.normal(n, rank).astype(draw.dtype)
    return x @ x.conj().T


@case
def roots_of_singular_covariances_and_their_products(draw):
    n = draw.order(2, 65)
    first, second = (covariance(draw, n, draw.random.integers(1, n)) for _ in range(2))
    a = wide(draw.pick([first, first @ second]))
    x = evaluate(draw, a, 0.5)
    draw.judge("X²", x @ x - a, 64 * n * draw.eps * np.linalg.norm(x, 2) ** 2)


@case
def roots_of_graded_covariances_with_repeated_variables(draw):
    n = draw.order(most=17)
    variables = draw.random.permutation(np.append(np.arange(n), draw.random.integers(n, size=draw.pick([1, n]))))
    d, plain = draw.scales(n)[variables], draw.rounded(families.definite(draw, n))[np.ix_(variables, variables)]
    a = draw.rounded(d[:, None] * (plain + plain.conj().T) / 2 * d)
    x = extended(evaluate(draw, a, 0.5))
    draw.judge("X²", (x @ x - a) / d[:, None] / d, 32 * (len(a) + 4) * draw.eps)


@case
def functions_that_have_no_value(draw):
    n = draw.order(2, 33)
    s, inverse = whole_similarity(draw, n)
    values = np.diag(draw.random.choice([1.0, 2, 4], n))
    kind, f = draw.pick(["singular", "covariance", "negative", "defective"]), draw.pick(["log", -0.5, -1.5])
    values[0, 0] = -3 if kind == "negative" else 0
    if kind == "defective":
        values[:2, :2] = draw.pick([[[0, 1], [0, 0]], [[-1, 1], [0, -1]]])
    if kind in ("negative", "defective"):
        f = draw.pick([f, 0.5, 0.3])
    a = s @ values @ inverse * (draw.pick([1, 0.1]) if kind == "singular" else 1)
    if kind == "covariance":
        d = draw.pick([np.ones(n), draw.scales(n)])
        a = d[:, None] * covariance(draw, n, draw.random.integers(1, n)) * d
    draw.story.append(kind)
    name, arguments = ("logm", ()) if f == "log" else ("powm", (f,))
    draw.refuses(name, draw.array(draw.pick([a, [np.eye(n), a]])), *arguments)


@case
def actions_of_sparse_functions(draw):
    """On both sides of the orders up to which an operator is formed."""
    n, f = draw.order(24), draw.pick(["exp", "exp", "log", 0.5, -0.5, 6])
    draw.thresholds(small_function_order=[0], quick_schur_order=[None, 0, 0], formed_function_order=[None, 0])
    wind = draw.pick([0, 0.25])
    a = families.laplacian(n) + wind * (np.eye(n, k=1) - np.eye(n, k=-1))
    if f == "exp":
        a[0, 0], a[-1, -1] = 1 - wind, 1 + wind  # nothing leaves at the ends, so the result keeps its size
        a = -draw.pick([1, 32, 2**12]) * a
    else:
        a = draw.pick([a + np.eye(n), np.eye(n) + a * 2.0**-16])
    x = draw.rounded(draw.normal(n) + 1)
    name, arguments = (f"{f}m", ()) if isinstance(f, str) else ("powm", (f,))
    draw.story.append(f"f = {f}, order {n}, wind {wind}, a[1, 1] = {a[1, 1]}")

    def action(operand, vector):
        return on_host(getattr(package(), name)(operand, *arguments) @ vector)

    found, expected = (
        draw.call(action, scipy.sparse.csr_matrix(a.astype(draw.dtype)), draw.array(x)),
        by_scipy(a, f) @ x,
    )
    draw.judge("f(A)·x", np.linalg.norm(found - expected), draw.eps**0.55 * np.linalg.norm(expected))


@case
def functions_of_kronecker_products(draw):
    f = draw.pick(["log", 0.5, -0.5])
    d, e = draw.scales(3, 8), draw.scales(4, 8)
    a, b = (draw.rounded(s[:, None] * (np.eye(len(s)) + 1) * s) for s in (d, e))
    name, arguments = ("logm", ()) if f == "log" else ("powm", (f,))
    join = draw.pick(["kron", "kronsum"])

    def formed(*factors):
        return getattr(package(), name)(getattr(package(), join)(*factors), *arguments).toarray()

    found = draw.call(formed, draw.array(a), draw.array(b))
    whole = np.kron(a, b) if join == "kron" else np.kron(a, np.eye(4)) + np.kron(np.eye(3), b)
    expected = draw.call(name, wide(whole), *arguments)
    rows = np.linalg.norm(expected, axis=1) + (f == "log")
    draw.judge("f(A)", found - expected, 64 * draw.eps * np.sqrt(np.outer(rows, rows)))
