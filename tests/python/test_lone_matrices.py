"""One matrix on a GPU, at the sizes where `starla.torch` gives it a single task or the whole chip."""

import pytest

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
TYPES = [torch.float32, torch.float64, torch.complex64, torch.complex128]


def wide(a):
    return a.to(torch.promote_types(a.dtype, torch.float64))


def matrices(n, dtype):
    """Hermitian ones, by name."""
    torch.manual_seed(n)
    g = wide(torch.randn(n, n, dtype=dtype, device="cuda"))
    steps = torch.arange(n, dtype=torch.float64, device="cuda")
    q, grades = torch.linalg.qr(g)[0], 1e-7 ** (steps / n)
    glue = torch.diag(torch.where(steps[1:] % 21 == 0, 1e-7, 1.0), 1)
    kinds = {
        "normal": g + g.mH,
        "ones": torch.ones_like(g),
        "identity": torch.eye(n, device="cuda"),
        "glued": torch.diag((steps % 21 - 10).abs()) + glue + glue.T,
        "falling": q * grades**2 @ q.mH,
        "graded": grades[:, None] * (g + g.mH) * grades,
    }
    return {name: ((a + a.mH) / 2).to(dtype) for name, a in kinds.items()}


def assert_near(found, expected, like, name):
    """The rounding errors in the sums of a constant matrix have one sign, so they grow with the order itself."""
    limit = max(10 * len(like) ** 0.5, len(like) if name == "ones" else 0) * torch.finfo(like.dtype).eps
    assert torch.linalg.matrix_norm(found - expected) <= limit * torch.linalg.matrix_norm(expected), name


def assert_orthonormal(q, name):
    assert_near(wide(q).mH @ wide(q), torch.eye(q.shape[1], device="cuda"), q, name)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("n", [200, 1100, 2300])
def test_decompositions_of_hard_matrices(st, n, dtype):
    for name, a in matrices(n, dtype).items():
        values, x = st.eigh(a)
        assert_near(wide(x) * values @ wide(x).mH, wide(a), a, name)
        assert_orthonormal(x, name)
        u, values, vh = st.svd(a)
        assert_near(wide(u) * values @ wide(vh), wide(a), a, name)
        assert_orthonormal(u, name)
        assert_orthonormal(vh, name)
        for left, right in st.qr(a), st.polar(a):
            assert_near(wide(left) @ wide(right), wide(a), a, name)
            assert_orthonormal(left, name)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("n", [100, 700])
def test_factors_and_solves_are_pytorchs(st, package, n, dtype):
    a = torch.randn(n, n, dtype=dtype, device="cuda") / n**0.5 + 3 * torch.eye(n, device="cuda").flip(0)
    calls = {
        "cholesky": lambda m, a: m.cholesky(a @ a.mH),
        "solve": lambda m, a: m.solve(a, a[:, :3] ** 2),
        "inv": lambda m, a: m.inv(a),
        "matrix_exp": lambda m, a: m.matrix_exp(a / 2),
        "qr": lambda m, a: m.qr(a).R.abs() if a.is_complex() else m.qr(a).R,
    }
    for name, call in calls.items():
        assert_near(wide(call(st, a)), call(torch.linalg, wide(a)), a, name)
        assert package.last_report().cuda_tasks == 1


@pytest.mark.parametrize("upper", [0.0, 1e-14, float("nan")])
def test_a_large_cholesky_reads_one_triangle(st, monkeypatch, upper):
    monkeypatch.setenv("STARLA_TUNING", "lone_cholesky_order=0,tile=64")
    steps = torch.arange(1.0, 301, dtype=torch.float64, device="cuda")
    a, ones = torch.minimum(steps[:, None], steps), torch.ones(300, 300, dtype=torch.float64, device="cuda")
    for given in a + (upper * ones).triu(1), a.tril() + (upper * ones).triu(1):
        torch.testing.assert_close(st.cholesky(given), ones.tril())


def test_a_singular_or_indefinite_matrix_is_refused(st):
    a = torch.randn(500, 500, dtype=torch.float64, device="cuda")
    a[:, 7] = a[:, 8]
    with pytest.raises(torch.linalg.LinAlgError, match="singular"):
        st.inv(a)
    identity = torch.eye(500, device="cuda")
    identity[300, 300] = -1
    assert st.cholesky_ex(identity).info == 301
