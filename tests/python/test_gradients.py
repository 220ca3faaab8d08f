"""The functions of starla.torch on tensors."""

import numpy as np
import pytest

torch = pytest.importorskip("torch")
TorchDispatchMode = pytest.importorskip("torch.utils._python_dispatch").TorchDispatchMode
DTYPES = [torch.float64, torch.complex128]


@pytest.fixture
def random(torch_device):
    return lambda *shape, dtype=torch.float64: torch.randn(shape, dtype=dtype).to(torch_device).requires_grad_()


def eye(a):
    return torch.eye(a.shape[-1], device=a.device)


def definite(a):
    return a @ a.mH + eye(a)


def general(a):
    return a / 4 + 2 * eye(a)


def turned(f):
    """Of a decomposition, what does not depend on the phases of its vectors."""
    return lambda *factors: [f(*factors), *(factor.abs() for factor in factors)]


def by_eigh(a, f):
    values, vectors = torch.linalg.eigh(a)
    return vectors * f(values).unsqueeze(-2) @ vectors.mH


SQUARE = {
    "cholesky": lambda m, a: m.cholesky(definite(a)),
    "upper": lambda m, a: m.cholesky(definite(a), upper=True),
    "inv": lambda m, a: m.inv(a),
    "solve": lambda m, a: m.solve(a, a.flip(-1)[..., :2] ** 2),
    "solve vectors": lambda m, a: m.solve(a, a[..., 0, :] ** 2),
    "slogdet": lambda m, a: tuple(m.slogdet(a)),
    "eigh": lambda m, a: [part.abs() for part in m.eigh(a + a.mH, "U")],
    "eigvalsh": lambda m, a: m.eigvalsh(a + a.mH),
}
ANY_SHAPE = {
    "svd": lambda m, a: turned(lambda u, s, vh: u @ vh)(*m.svd(a, full_matrices=False)),
    "svdvals": lambda m, a: m.svdvals(a),
    "qr": lambda m, a: turned(lambda q, r: q @ r)(*m.qr(a)),
    "lstsq": lambda m, a: m.lstsq(a, a[..., :2] ** 2).solution,
}


def assert_differentiable(f, *inputs, twice=True):
    def flat(*values):
        found = f(*values)
        return found if isinstance(found, torch.Tensor) else tuple(found)

    assert torch.autograd.gradcheck(flat, inputs, fast_mode=True, nondet_tol=1e-10)
    assert not twice or torch.autograd.gradgradcheck(flat, inputs, fast_mode=True, nondet_tol=1e-10)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", [*SQUARE, *ANY_SHAPE])
def test_values_and_gradients_are_pytorchs(st, random, name, dtype):
    f = {**SQUARE, **ANY_SHAPE}[name]
    for shape in [(4, 4), (2, 3, 4, 4), *([(5, 3), (2, 3, 5)] if name in ANY_SHAPE else [])]:
        a = random(*shape, dtype=dtype)
        if a.is_cpu or name != "lstsq":  # PyTorch's takes no wide matrix on a GPU
            torch.testing.assert_close(f(st, a), f(torch.linalg, a))
            torch.testing.assert_close(f(st, a.detach()), f(torch.linalg, a.detach()))
        assert_differentiable(lambda a: f(st, a), a)


@pytest.mark.parametrize("name", ["cholesky", "inv", "slogdet", "eigh", "svd", "svdvals", "qr"])
@pytest.mark.parametrize("shape", [(0, 0), (0, 3, 3), (2, 0, 0), (1, 1, 1), (3, 130, 130)])
def test_empty_and_larger_batches_in_fp32(st, random, name, shape):
    a = definite(random(*shape, dtype=torch.float32) / 12)
    found, expected = ({**SQUARE, **ANY_SHAPE}[name](m, a) for m in (st, torch.linalg))
    first = 0 if isinstance(found, list) else ...
    torch.testing.assert_close(
        *(x if isinstance(x, tuple) else x[first] for x in (found, expected)), rtol=1e-3, atol=1e-3
    )


def test_a_batch_is_one_graph_and_names_its_bad_matrix(st, package, random):
    a = definite(random(5, 6, 6)).detach()
    st.eigh(a)
    assert package.last_report().method == "heevd"
    a[3] = 1
    with pytest.raises(package.LinAlgError, match="matrix 4 of the batch: .*singular"):
        st.inv(a)
    with pytest.raises(package.LinAlgError, match="matrix 4 of the batch: .*not positive"):
        st.cholesky(a)
    assert st.slogdet(a).logabsdet[3] == -torch.inf
    a[1] *= 1e200
    torch.testing.assert_close(st.svdvals(a)[1] / 1e200, torch.linalg.svdvals(a[1] / 1e200))
    torch.testing.assert_close(torch.matmul(*st.qr(a))[1] / 1e200, a[1] / 1e200)
    a[2, 4, 0] = torch.nan
    for routine in (st.eigh, st.svd, st.qr):
        with pytest.raises(ValueError, match="matrix 3 of the batch: A: the entry in row 5, column 1 is NaN"):
            routine(a)


@pytest.mark.parametrize("dtype", [*DTYPES, torch.float32, torch.complex64])
def test_stacks_of_any_shape_layout_and_rank(st, package, random, dtype):
    def assert_small(gap, size, order):
        ratios = torch.linalg.matrix_norm(gap) / (order * torch.finfo(dtype).eps)
        assert (ratios <= 30 * size).all(), ratios / size

    for rows, cols in [(1, 1), (1, 7), (7, 1), (33, 33), (70, 41), (41, 70), (128, 128)]:
        a, order = random(9, rows, cols, dtype=dtype).detach(), min(rows, cols)
        st.svd(a, full_matrices=False)
        assert package.last_report().method == "gesvd"
        a[1] = a[1, :, :2] @ a[1, :2] if order > 1 else 0
        a[2] *= torch.logspace(0, -6, cols, device=a.device)
        a[3, :, 0] = 0
        a[4] = torch.eye(rows, cols)
        a[5] *= 1e-15
        size, unit = torch.linalg.matrix_norm(a), torch.eye(order, device=a.device)
        for batch in [a, a.mT.contiguous().mT, a.repeat(1, 2, 2)[:, :rows, :cols]]:
            u, values, vh = st.svd(batch, full_matrices=False)
            q, r = st.qr(batch)
            assert (values.diff() <= 0).all()
            assert (r == r.triu()).all()
            for product in (u * values.unsqueeze(-2) @ vh, q @ r):
                assert_small(product - a, size, max(rows, cols))
            for basis in (u, vh.mH, q):
                assert_small(basis.mH @ basis - unit, 1, max(rows, cols))


def test_a_complex_qr_has_a_real_diagonal_and_its_gradient(st, random):
    for shape in [(5, 3), (4, 3, 5)]:
        a = random(*shape, dtype=torch.complex128)
        assert not st.qr(a).R.diagonal(0, -2, -1).imag.any()
        assert_differentiable(st.qr, a)
    for shape in [(40, 20, 30), (3, 600, 500)]:  # stacked, and a graph for each
        a = random(*shape, dtype=torch.complex128)
        q, r = st.qr(a)
        assert not r.diagonal(0, -2, -1).imag.any()
        torch.testing.assert_close(q @ r, a)


def test_sides_broadcast_and_full_bases(st, random):
    a, b = random(4, 4), random(2, 3, 4, 2)
    torch.testing.assert_close(st.solve(a, b), torch.linalg.solve(a, b))
    assert_differentiable(st.solve, random(3, 1, 4, 4), random(2, 4, 2))
    u, _, vh = st.svd(random(2, 5, 3))
    torch.testing.assert_close(u.mT @ u, eye(u).double().expand(2, 5, 5))
    assert vh.shape == (2, 3, 3)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", ["exp", "log", "sqrt", "-1/4", "-2"])
def test_matrix_functions(st, random, name, dtype):
    f, scalar = {
        "exp": (st.expm, torch.exp),
        "log": (st.logm, torch.log),
        "sqrt": (st.sqrtm, torch.sqrt),
        "-1/4": (lambda a: st.powm(a, -0.25), lambda x: x**-0.25),
        "-2": (lambda a: st.powm(a, -2), lambda x: x**-2),
    }[name]
    a = random(2, 4, 4, dtype=dtype)
    torch.testing.assert_close(f(definite(a)), by_eigh(definite(a), scalar))
    assert_differentiable(lambda a: f(general(a)), a)
    assert_differentiable(lambda a: f(definite(a / 2)), a)
    repeated = torch.diag(a.new_tensor([2, 2, 2 + 1e-13, 5])).requires_grad_()
    assert_differentiable(f, repeated)


class Recorder(TorchDispatchMode):
    """Keeps one call of each of Starla's operators, for each number of dimensions."""

    def __init__(self):
        super().__init__()
        self.calls = {}

    def __torch_dispatch__(self, op, types, arguments=(), keywords=None):
        if op.namespace == "starla":
            self.calls.setdefault((op, arguments[0].ndim), arguments)
        return op(*arguments, **(keywords or {}))


@pytest.mark.parametrize(("dtype", "batch"), [(torch.float32, (2,)), (torch.complex128, ())])
def test_every_custom_operator_passes_opcheck(st, random, dtype, batch):
    a = definite(random(*batch, 3, 3, dtype=dtype)).detach().requires_grad_()
    with Recorder() as recorder:
        results = [f(a) for f in (st.cholesky, st.cholesky_inverse, st.inv, st.det, st.logdet, st.logm, st.pinv)]
        results += [st.solve(a, a), st.lu_solve(*st.lu_factor(a), a), st.eigh(a).eigenvectors, st.eigvalsh(a)]
        results += [
            st.svd(a[..., :2]).U,
            st.qr(a).R,
            *st.polar(a),
            *torch.autograd.grad(st.expm(a / 9).real.sum(), a, create_graph=True),
        ]
        sum(result.abs().sum() for result in results).backward()
        for f in (st.eigvalsh, st.svdvals, st.matrix_rank):
            f(a.detach())
        with torch.autograd.forward_ad.dual_level():
            st.lstsq(torch.autograd.forward_ad.make_dual(a.detach(), a.detach()), a.detach())
    names = {name for name in torch._C._dispatch_get_all_op_names() if name.startswith("starla::")}
    assert names - {op.name() for op, _ in recorder.calls} <= {"starla::evaluate", "starla::pull_back", "starla::keep"}
    # opcheck differentiates the sum of the entries, which depends on the phases of complex vectors.
    with_phases = ("eigh", "svd") if dtype.is_complex else ()
    constants = (
        "keep",
        "marks",
        "vet_cotangents",
        "vet_numerators",
        "vet_digits",
        "require_zeros",
        "values_tangent_or_nan",
        "matrix_rank",
    )
    for (op, _), arguments in recorder.calls.items():
        is_smooth = op.name().removeprefix("starla::") not in (*constants, *with_phases, "row_sources")
        given = [
            x.detach().clone().requires_grad_(is_smooth and x.dtype != torch.int64) if torch.is_tensor(x) else x
            for x in arguments
        ]
        # Each ticket for kept factors has a new number, so two runs cannot be compared.
        some = {"test_utils": ["test_schema", "test_faketensor"]} if op.name() == "starla::keep" else {}
        assert set(torch.library.opcheck(op, tuple(given), **some).values()) == {"SUCCESS"}


def test_a_gradient_beside_repeated_values(st, random):
    a = torch.diag(random(1).new_tensor([2, 2, 5])).requires_grad_()
    top = st.eigh(a).eigenvectors[:, -1]
    (top[0] * top[2]).backward()
    np.testing.assert_allclose(a.grad.cpu(), [[0, 0, 1 / 6], [0, 0, 0], [1 / 6, 0, 0]], atol=1e-15)


def test_a_symmetric_gradient(st, random):
    a = random(1).new_tensor([[2, 1], [1, 3]]).requires_grad_()
    (2 * st.cholesky(a).diagonal().log().sum()).backward()
    torch.testing.assert_close(a.grad, a.detach().inverse())


def test_what_is_smooth_at_repeated_values_has_its_gradient(st, random):
    turn, weights = torch.linalg.qr(random(5, 5).detach()).Q, random(5, 5).detach()
    a = (turn * turn.new_tensor([1, 1, 1, 4, 4]) @ turn.T).requires_grad_()

    def projector(a):
        low = st.eigh(a + a.T).eigenvectors[:, :3]
        return (low @ low.T * weights).sum()

    def polar(a):
        u, _, vh = st.svd(a)
        return u @ vh

    for f in (projector, polar, lambda a: st.svdvals(a).square().sum(), lambda a: st.eigvalsh(a + a.T).log().sum()):
        assert_differentiable(f, a, twice=False)


@pytest.mark.parametrize(
    ("loss", "entries", "message"),
    [
        (lambda m, a: m.eigh(a).eigenvectors[1, 0], np.eye(2), "choice of vectors for a repeated eigenvalue"),
        (lambda m, a: m.eigvalsh(a)[0], np.eye(2), "tells repeated eigenvalues apart"),
        (lambda m, a: m.eigh(a).eigenvectors.sum().imag, [[1, 1j], [-1j, 3]], "phase of a vector"),
        (lambda m, a: m.svd(a, False).U.sum(), np.eye(3, 2) * [1, 0], "singular value of zero"),
        (lambda m, a: m.svd(a).U[:, -1].sum(), [[1.0], [2], [3]], "full_matrices"),
        (lambda m, a: m.slogdet(a).logabsdet, np.ones((2, 2)), "determinant is zero"),
        (lambda m, a: m.logdet(a), -np.eye(3), "determinant is negative"),
        (lambda m, a: m.qr(a).Q.sum(), np.ones((3, 2)), "columns are dependent"),
        (lambda m, a: m.lstsq(a, a.detach()).solution.sum(), np.ones((3, 2)), "full rank"),
        (lambda m, a: m.sqrtm(a).sum(), np.diag([1, 0.0]), "infinitely steep"),
        (lambda m, a: m.logm(a).sum(), np.diag([1, -1.0]), "outside the domain of the logarithm"),
    ],
)
def test_a_derivative_that_does_not_exist_raises(st, package, loss, entries, message):
    with pytest.raises(package.LinAlgError, match=message):
        loss(st, torch.tensor(np.array(entries), requires_grad=True)).backward()


def test_the_plain_functions_warn_where_they_drop_a_gradient(st, package, random, recwarn):
    a = definite(random(3, 3))
    for call in (package.inv, lambda a: package.rbf(a.detach(), a[0, 0]), lambda a: package.logdet(st.Operator(a))):
        with pytest.warns(package.StarlaWarning, match="requires a gradient, and none flows"):
            assert not getattr(call(a), "requires_grad", False)
    with torch.no_grad():
        package.inv(a)
    st.solve(a, a).sum().backward()
    assert not recwarn
