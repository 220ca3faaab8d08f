"""Sparse direct solves, at sizes where the dense form is no way out."""

import math
import warnings

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp
import scipy.sparse.linalg


def band(n, below=-1, on=2, above=-1):
    return sp.diags([below, on, above], [-1, 0, 1], (n, n), format="csr", dtype=float)


def grid(*sides):
    a = band(sides[0])
    for side in sides[1:]:
        a = sp.kronsum(a, band(side), format="csr")
    return a


def grid_values(*sides):
    values = np.zeros(1)
    for side in sides:
        values = np.add.outer(values, 4 * np.sin(np.pi * np.arange(1, side + 1) / (2 * side + 2)) ** 2).ravel()
    return values


def graph_laplacian(*sides):
    a = grid(*sides)
    return a - sp.diags(a @ np.ones(a.shape[0]))


def constrained(k, b):
    return sp.bmat([[k, b.T], [b, None]], format="csr")


def differences(count, n):
    return sp.eye(count, n) - sp.eye(count, n, 3)


def enclosed_flow(side):
    """Stokes's equations on a staggered grid, which leave the mean pressure free."""
    step, same = sp.eye(side - 1, side) - sp.eye(side - 1, side, 1), sp.identity(side)
    gradient = sp.vstack([sp.kron(same, step), sp.kron(step, same)])
    return constrained(sp.block_diag([grid(side - 1, side), grid(side, side - 1)]), gradient.T)


def with_penalty(a):
    return a + sp.csr_matrix(([1e12 - a[0, 0]], ([0], [0])), a.shape)


def shuffled(a):
    return a[np.random.default_rng(0).permutation(a.shape[0])]


HARD = {
    "zero diagonal": lambda: band(9000, 1, 0, 1),
    "saddle point": lambda: constrained(grid(70, 70), differences(1000, 4900)),
    "dense border": lambda: constrained(graph_laplacian(100, 100), sp.csr_matrix(np.ones((1, 10000)))),
    "penalty": lambda: with_penalty(grid(22, 22, 22)),
    "indefinite": lambda: grid(21, 21, 21) - 5.5 * sp.identity(21**3),
    "shuffled rows": lambda: shuffled(grid(100, 100)),
    "convection": lambda: sp.kronsum(band(100, -31, 2, 29), band(100)),
}


@pytest.mark.parametrize(("name", "dtype"), [*((name, "f8") for name in HARD), *zip(HARD, ["f4", "c16", "c8"])])
def test_solves_that_an_iteration_would_not_finish(package, name, dtype):
    a = (HARD[name]() * (1 + 1j if dtype[0] == "c" else 1)).astype(dtype)
    with warnings.catch_warnings():
        warnings.simplefilter("error" if np.finfo(dtype).bits == 64 else "ignore")
        x = package.solve(a, a @ np.ones(a.shape[0], dtype))
    assert package.last_report().method == "sparse-lu"
    np.testing.assert_allclose(x, 1, rtol=max(1e-9, 4 * np.finfo(dtype).eps))


@pytest.mark.parametrize(
    "make",
    [
        lambda: graph_laplacian(120, 120),
        lambda: graph_laplacian(21, 21, 21),
        lambda: enclosed_flow(55),
        lambda: band(9001, 1, 0, 1),
        lambda: constrained(grid(95, 95), sp.vstack([differences(50, 95**2), differences(1, 95**2)])),
    ],
)
def test_a_singular_matrix_is_refused(package, make):
    a = make()
    with pytest.raises(package.LinAlgError, match="singular"):
        package.solve(a, np.arange(a.shape[0], dtype=float))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        assert package.slogdet(a) == (0, -np.inf)


@pytest.mark.parametrize("dtype", ["f8", "f4"])
def test_a_singular_system_with_a_solution_is_solved(package, dtype):
    a = graph_laplacian(100, 90)
    true = np.random.default_rng(0).integers(-9, 9, 9000)
    with pytest.warns(package.StarlaWarning, match="one of many"):
        x = package.solve(a.astype(dtype), (a @ true).astype(dtype))
    np.testing.assert_allclose(x - x[0], true - true[0], atol=1e4 * np.finfo(dtype).eps)


@pytest.mark.parametrize(("below", "above"), [(0, -2), (-2, 0), (0, 1e3), (1e-6, -100)])
def test_a_determinant_needs_no_good_condition(package, below, above):
    n, root = 9000, (1 + math.sqrt(1 - 4 * below * above)) / 2
    with pytest.warns(package.StarlaWarning, match="nearly singular"):
        found = package.slogdet(band(n, below, 1, above))
    assert found == (1, pytest.approx((n + 1) * math.log(root) - math.log(2 * root - 1), abs=1e-9))


@pytest.mark.parametrize("sides", [(21, 21, 21), (32, 32, 32)])
def test_the_determinant_of_a_mesh_is_exact(package, sides):
    assert package.logdet(grid(*sides)) == pytest.approx(np.log(grid_values(*sides)).sum(), rel=1e-13)
    assert package.last_report().method == "sparse-lu"


@pytest.mark.parametrize(("shift", "dtype"), [(0, "f8"), (2, "f8"), (2, "f4")])
def test_the_trace_of_an_inverse_is_exact(package, shift, dtype):
    inverse = package.inv(package.Operator((grid(220, 220) + shift * sp.identity(220**2)).astype(dtype)))
    exact = (1 / (grid_values(220, 220) + shift)).sum()
    assert package.trace(inverse) == pytest.approx(exact, rel=max(1e-11, np.finfo(dtype).eps))


def test_least_squares_with_one_large_row(package):
    a = sp.vstack([sp.diags(np.linspace(1, 2, 9000)), sp.csr_matrix(([1e5, 1e5], ([0, 0], [0, 1])), (1, 9000))])
    np.testing.assert_allclose(package.solve(a, a @ np.ones(9000)), 1, rtol=1e-10)
    assert package.last_report().method == "sparse-lu"


def test_a_large_dominant_matrix_is_not_factored(package):
    a = grid(40, 40, 40) + sp.identity(40**3)
    np.testing.assert_allclose(package.solve(a, a @ np.ones(40**3)), 1, rtol=1e-6)
    assert "cg" in package.last_report().method


@pytest.mark.parametrize("name", ["1138_bus", "bcsstk13", "cryg2500", "hangGlider_2", "west0479", "young1c"])
def test_public_matrices(package, data, monkeypatch, name):
    monkeypatch.setenv("STARLA_TUNING", f"sparse_order=0,sparse_flops={10**9}")
    a = sp.csr_matrix(scipy.io.mmread(data / "matrices" / f"{name}.mtx"))
    b = a @ np.ones(a.shape[0])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        x = package.solve(a, b)
    assert package.last_report().method == "sparse-lu"
    assert (abs(a @ x - b) / (abs(a) @ abs(x) + abs(b))).max() < 1e-13


def test_several_ranks_share_one_factor(starla):
    result = starla("logdet", "A + 0.5*I", "--let", "A=gen:grid:40x30", "--check", ranks=2)
    assert result["method"] == "sparse-lu"
    assert result["logdet"] == pytest.approx(np.log(grid_values(40, 30) + 0.5).sum(), rel=1e-13)


def test_too_little_address_space_is_an_error(script):
    out = script("""
import re, resource, numpy as np, scipy.sparse as sp, starla
line = sp.diags([-1.0, 2.0, -1.0], [-1, 0, 1], (300, 300))
a, b = sp.kronsum(line, line).tocsr(), np.ones(90000)
starla.solve(sp.kronsum(line, line.tocsr()[:30, :30]), np.ones(9000))
for mebibytes in [10, 50, 1000]:
    used = int(re.search(r"VmSize:\\s*(\\d+)", open("/proc/self/status").read())[1]) << 10
    resource.setrlimit(resource.RLIMIT_AS, (used + (mebibytes << 20), resource.RLIM_INFINITY))
    try:
        print(abs(a @ starla.solve(a, b) - b).max() < 1e-6)
    except (starla.ResourceError, MemoryError):
        print("refused")
""")
    assert out.split()[0] == "refused"
    assert out.split()[-1] == "True"
    assert "False" not in out


def test_ctrl_c_ends_a_factorisation(script):
    script("""
import os, signal, threading, time, starla
a = starla.Operator("gen:grid:64x64x64") + starla.identity(64**3)
start = time.monotonic()
try:
    threading.Timer(2, os.kill, [os.getpid(), signal.SIGINT]).start()
    starla.logdet(a)
    raise SystemExit("the call ended first")
except KeyboardInterrupt:
    assert time.monotonic() - start < 2 + 3
assert starla.cholesky([[4]]) == 2
""")
