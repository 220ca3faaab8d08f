import json
import random

import numpy as np
import pytest
import scipy.io
import scipy.linalg
import scipy.spatial.distance
from scipy.linalg import block_diag, toeplitz

GENERATOR = np.random.default_rng(0)
A, B, U, X = (GENERATOR.normal(size=shape) for shape in [(3, 3), (4, 4), (12, 2), (12, 3)])
V, P = 0.5 ** np.arange(12), GENERATOR.permutation(12)
R = scipy.spatial.distance.cdist(X, X)


@pytest.fixture
def lets(starla):
    for name, value in {"A": A, "B": B, "U": U, "X": X, "v": V, "p": P}.items():
        np.save(starla.folder / name, value)
    return [f"--let={name}={name}.npy" for name in "ABUXvp"]


@pytest.mark.parametrize(
    ("text", "dense", "ranks"),
    [
        ("kron(A,B) + 0.1*I", np.kron(A, B) + 0.1 * np.eye(12), 2),
        ("-kronsum(A, B)*2", -2 * (np.kron(A, np.eye(4)) + np.kron(np.eye(3), B)), None),
        ("blockdiag(inv(A), adjoint(B), (1+2)*I(5))", block_diag(np.linalg.inv(A), B.T, 3 * np.eye(5)), 3),
        ("diag(v) - U*adjoint(U)", np.diag(V) - U @ U.T, 2),
        ("perm(p)*toeplitz(v)*triu(kron(B,A))", toeplitz(V)[P] @ np.triu(np.kron(B, A)), 2),
        ("rbf(X, 2) + matern(X, .5, 5e-1)", np.exp(-(R**2) / 8) + np.exp(-2 * R), 4),
        ("exp(-kronsum(A, B)) + I", scipy.linalg.expm(-np.kron(A, np.eye(4)) - np.kron(np.eye(3), B)) + np.eye(12), 2),
        ("log(sqrt(pow(rbf(X, 1) + 2*I, -3)))", -1.5 * scipy.linalg.logm(np.exp(-(R**2) / 2) + 2 * np.eye(12)), 3),
        ("hadamard(rbf(X, 2), transpose(kron(A, B)))", np.exp(-(R**2) / 8) * np.kron(A, B).T, 2),
        ("hstack(X, U)*vstack(transpose(X), adjoint(U)) + I", X @ X.T + U @ U.T + np.eye(12), 2),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_commands_agree_with_numpy(starla, lets, text, dense, ranks):
    starla("solve", text, "X.npy", *lets, "--out", "x.npy", "--check", ranks=ranks)
    np.testing.assert_allclose(np.load("x.npy"), np.linalg.solve(dense, X), rtol=1e-8)
    result = starla("logdet", text, *lets, ranks=ranks)
    assert (result["sign"], result["logdet"]) == pytest.approx(tuple(np.linalg.slogdet(dense)))
    assert starla("trace", text, *lets)["trace"] == pytest.approx(np.trace(dense))
    starla("diag", text, *lets, "--offset", -2, "--out", "d.npy")
    np.testing.assert_allclose(np.load("d.npy").ravel(), np.diag(dense, -2), atol=1e-13)
    assert starla("svd", text, *lets)["singular_values"] == pytest.approx(scipy.linalg.svdvals(dense))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("A + * B", "position 5: expected a name, a number or '(', and found '*'"),
        ("kron(A, B", "position 10: expected ',' or ')', and found the end"),
        ("2 A", "position 3: expected +, - or *"),
        ("A + B", "position 3: the terms are 3x3 and 4x4"),
        ("A*A*U", "position 4: the factors are 3x3 and 12x2"),
        ("A + C", "position 5: C is not bound"),
        ("A + 1", "write a multiple of I"),
        ("kron(I, A)", "write I(N)"),
        ("tan(A)", "tan is not a function"),
        ("rbf(X)", "takes 2 arguments, not 1"),
        ("rbf(X, -1)", "length must be positive"),
        ("diag(A)", "3x3, not one row or one column"),
        ("perm(v)", "entry 2 of the permutation is not a whole number"),
        ("1e999*A", "not a finite number"),
        ("(" * 65 + "A" + ")" * 65, "nest at most 64 deep"),
    ],
)
def test_a_bad_expression_is_answered_with_its_place(starla, lets, text, message):
    assert message in starla.fails(2, "logdet", text, *lets)


def test_random_expressions_end_with_an_exit_code(starla, lets):
    draw = random.Random(0)

    def term(depth):
        forms = ["{}+{}", "{}*{}", "-{}", "inv({})", "kron({},{})", "blockdiag({},{})", "adjoint({})", "tril({})"]
        leaves = ["A", "A", "I", "0", "1e300", "U", "I(0)", "I(3)"]
        return draw.choice(forms).format(term(depth - 1), term(depth - 1)) if depth else draw.choice(leaves)

    for trial in range(40):
        done = starla.run(["logdet", "trace", "eig", "diag"][trial % 4], term(1 + trial % 2), *lets, "--json")
        assert done.returncode in (0, 1, 2), done.args
        assert "null" not in done.stdout


def test_a_scalar_counts_once_for_each_row(starla):
    assert starla("logdet", "2*A", "--let", "A=gen:kms:10:rho=0")["logdet"] == pytest.approx(10 * np.log(2))


def test_a_kronecker_product_is_never_formed(starla):
    result = starla("logdet", "kron(A,A,A)", "--let", "A=gen:kms:1000")
    assert result["shape"] == [10**9, 10**9]
    assert result["logdet"] == pytest.approx(3e6 * 999 * np.log(0.75))


def test_a_kernel_far_from_the_origin(starla):
    np.save("x.npy", np.linspace(500, 501, 513))
    words = ["rbf(X,1) + 1e-3*I", "--let", "X=x.npy", "--check"]
    assert starla("logdet", *words)["logdet"] == pytest.approx(-3509.242912, abs=1e-6)
    assert starla("cholesky", *words, "--precision", "f32")["logdet"] == pytest.approx(-3509.24, abs=0.5)


@pytest.mark.parametrize(("n", "method"), [(317, "cholesky"), (318, "slq")])
def test_logdet_is_the_same_on_either_side_of_the_switch_to_an_estimate(starla, n, method):
    np.save("v.npy", 0.5 ** np.arange(n))
    lowered = {"STARLA_TUNING": "direct_order=100,exact_order=200"}
    result = starla("logdet", "toeplitz(v)", "--let", "v=v.npy", env=lowered)
    assert any("an estimate with a standard error" in warning for warning in result["warnings"]) == (method == "slq")
    assert (result["method"], result["standard_error"] > 0) == (method, method == "slq")
    assert result["logdet"] == pytest.approx((n - 1) * np.log(0.75), abs=1e-8 + 4 * result["standard_error"])


@pytest.mark.parametrize("name", ["west0067", "west0479", "olm1000", "young1c", "hangGlider_2", "ash219"])
def test_public_matrices_that_cholesky_refuses(starla, data, name):
    path = data / "matrices" / f"{name}.mtx"
    a = scipy.io.mmread(path).toarray()
    np.save("b.npy", a @ np.ones(a.shape[1]))
    method = "qr" if a.shape[0] > a.shape[1] else ("lu" if len(a) <= 1000 else "sparse-lu")
    assert starla("solve", path, "b.npy", "--out", "x.npy", "--check")["method"] == method
    np.testing.assert_allclose(np.load("x.npy"), 1, rtol=1e-5)
    if name != "ash219":
        result = starla("logdet", path, "--check")
        sign = complex(*result["sign"]) if np.iscomplexobj(a) else result["sign"]
        assert (sign, result["logdet"]) == pytest.approx(tuple(np.linalg.slogdet(a)))


def test_the_trace_of_a_public_inverse(starla, data, reference):
    result = starla("trace", "inv(A)", "--let", f"A={data}/matrices/1138_bus.mtx", "--check")
    truth = float(reference["1138_bus.mtx"]["computed_trace_inv"])
    assert result["trace"] == pytest.approx(truth, abs=4 * result["standard_error"] + 1e-4)


@pytest.mark.parametrize(
    "words",
    [
        "trace gen:grid:500 --method hutchinson --tol 1e-6 --probes 40",
        "diag gen:grid:500 --method xdiag --tol 1e-6 --probes 40 --out x.npy",
        "solve gen:grid:500 gen:normal:500x1 --method cg --max-iterations 5 --out x.npy",
        "logdet gen:grid:500 --method slq --tol 1e-6",
    ],
)
def test_an_unmet_tolerance_prints_its_result_and_fails(starla, words):
    done = starla.run(*words.split(), "--json")
    assert (done.returncode, json.loads(done.stdout)["converged"], done.stderr.count("\n")) == (1, False, 1)
    assert list(starla.folder.iterdir()) == []


@pytest.mark.parametrize("method", ["hutchinson", "xtrace"])
def test_estimates_do_not_depend_on_the_ranks(starla, method):
    words = ["trace", "gen:spd:90", "--method", method, "--probes", 20]
    assert starla(*words, "--tile", 40, ranks=3)["trace"] == pytest.approx(starla(*words)["trace"], rel=1e-10)


def test_the_gaussian_process_example(starla):
    generator = np.random.default_rng(1)
    x, queries = generator.uniform(0, 5, (300, 2)), generator.uniform(0, 5, (7, 2))
    y = np.sin(x.sum(axis=1)) + 0.1 * generator.normal(size=300)
    for name, value in {"x": x, "y": y, "q": queries}.items():
        np.save(name, value)
    done = starla.run("x.npy", "y.npy", "q.npy", 0.8, 0.01, program="starla-gaussian-process")
    (likelihood, _), *rows = np.loadtxt(done.stdout.splitlines())

    k, cross = (np.exp(-scipy.spatial.distance.cdist(z, x, "sqeuclidean") / 1.28) for z in (x, queries))
    k += 0.01 * np.eye(300)
    weights = np.linalg.solve(k, y)
    assert likelihood == pytest.approx(-(y @ weights + np.linalg.slogdet(2 * np.pi * k)[1]) / 2)
    variances = 1 - np.diag(cross @ np.linalg.solve(k, cross.T))
    np.testing.assert_allclose(rows, np.c_[cross @ weights, variances], atol=1e-9)
