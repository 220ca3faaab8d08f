"""starla.torch on hard matrices: the gradients that exist, those that cannot be known, and the members that fail."""

import math

import pytest

torch = pytest.importorskip("torch")


@pytest.fixture(autouse=True)
def device(torch_device):
    with torch.device(torch_device):
        yield torch_device


def random(*shape, dtype=torch.float64):
    return torch.randn(shape, dtype=dtype)


def gradient(loss, a):
    a = a.detach().requires_grad_()
    return torch.autograd.grad(loss(a), a)[0]


def with_values(*values, dtype=torch.float64):
    turn = torch.linalg.qr(random(len(values), len(values), dtype=dtype)).Q
    return turn * turn.new_tensor(values) @ turn.mH


def assert_differentiable(f, *inputs):
    inputs = [tensor.detach().requires_grad_() for tensor in inputs]
    assert torch.autograd.gradcheck(f, inputs, fast_mode=True, check_forward_ad=True, nondet_tol=1e-9)


def test_results_are_those_of_starla(st, package):
    a, b = torch.tensor([[1.0, 2000], [1, 2001], [1, 2002]]), torch.tensor([0.0, 1, 2])
    for given in (a, a.clone().requires_grad_(), a.expand(2, 3, 2)):
        found = st.lstsq(given, b).solution
        torch.testing.assert_close(found, torch.tensor([-2000.0, 1]).expand(found.shape), rtol=1e-3, atol=0)
    growing = torch.eye(60, dtype=torch.float64) - torch.ones(60, 60).tril(-1)
    growing[:, -1] = 1
    x, weights = random(60), random(60)
    b = (growing @ x).requires_grad_()
    found = st.solve(growing.requires_grad_(), b)
    torch.testing.assert_close(found, x, rtol=0, atol=1e-12)
    torch.testing.assert_close(growing.T @ torch.autograd.grad(found, b, weights)[0], weights, rtol=0, atol=1e-12)
    nearly = torch.tensor([[1, 1e-5], [0, 1]]).expand(2, 2, 2)
    torch.testing.assert_close(st.logm(nearly)[1], package.logm(nearly[0]), rtol=1e-5, atol=0)


@pytest.mark.parametrize("f", [torch.sqrt, torch.log, torch.exp, lambda x: x])
@pytest.mark.parametrize("values", [(1, 1, 1), (1, 1, 4), (3, 3, 4)])
@pytest.mark.parametrize("dtype", [torch.float32, torch.complex128])
def test_a_function_through_repeated_values_is_an_error(st, package, f, values, dtype):
    def by_eigh(a):
        values, vectors = st.eigh(a)
        return vectors * f(values) @ vectors.mH

    def by_svd(a):
        u, values, vh = st.svd(a)
        return u * f(values) @ vh

    for a in (torch.diag(torch.tensor(values)).to(dtype), with_values(*values, dtype=dtype)):
        for function in (by_eigh, by_svd):
            for reduce in (lambda x: x[0, 1], torch.sum):
                with pytest.raises(package.LinAlgError, match="repeated"):
                    gradient(lambda a, function=function, reduce=reduce: reduce(function(a)).real, a)
            with pytest.raises(package.LinAlgError, match="splits a repeated"):
                torch.func.jvp(function, (a,), (torch.ones_like(a),))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_small_values_beside_large_ones_have_gradients(st, dtype):
    values = torch.tensor([1e4, 1e-4, 2e-4, 1e-14], dtype=dtype)
    for f, slopes in [(st.sqrtm, 0.5 / values.sqrt()), (st.logm, 1 / values)]:
        found = gradient(lambda a, f=f: f(a).trace(), values.diag())
        torch.testing.assert_close(found, slopes.diag(), rtol=1e-5, atol=0)
    for f, place in [(st.eigvalsh, 1), (st.svdvals, 2)]:
        assert gradient(lambda a, f=f, place=place: f(a)[place], values.diag()).diag().tolist() == [0, 1, 0, 0]


@pytest.mark.parametrize(("dtype", "span"), [(torch.float32, 3), (torch.float64, 6)])
@pytest.mark.parametrize("order", [3, 40])
def test_the_root_of_a_graded_covariance_has_its_gradient(st, dtype, span, order):
    scales = torch.logspace(-span, span, order, dtype=dtype)[torch.randperm(order)]
    a = scales[:, None] * (torch.eye(order) + 1) * scales / 2
    # The gradient of tr √A is half of the inverse root.
    root = 2 * gradient(lambda a: st.sqrtm(a).trace(), a).double()
    inverse = 2 * (torch.eye(order).double() - 1 / (order + 1)) / scales[:, None] / scales
    torch.testing.assert_close((root @ root).diag(), inverse.diag(), rtol=1e-3, atol=0)


@pytest.mark.parametrize("dtype", [torch.float32, torch.complex128])
def test_low_rank_matrices_have_the_gradients_that_exist(st, dtype):
    u, v = random(90, 4, dtype=dtype), random(70, 4, dtype=dtype)
    a = u @ v.mH
    nuclear = gradient(lambda a: st.svdvals(a).sum(), a)
    torch.testing.assert_close((nuclear.conj() * a).sum().real, torch.linalg.svdvals(a).sum(), rtol=1e-4, atol=0)
    assert torch.linalg.matrix_norm(nuclear, 2) < 1.001

    def projection(u, values, vh):
        return (u[:, :4] * values[:4] @ vh[:4]).abs().square().sum()

    for decompose in (st.svd, lambda a: st.svd(a, rank=4)):
        torch.testing.assert_close(gradient(lambda a, f=decompose: projection(*f(a)), a), 2 * a, rtol=0, atol=5e-3)


def test_an_unused_singular_member_costs_no_gradient(st, package):
    good = with_values(1, 2, 3)
    for bad in (torch.zeros(3, 3), torch.ones(3, 3)):
        batch = torch.stack([good, bad.double()])
        for f in (lambda a: st.slogdet(a).logabsdet, lambda a: st.qr(a).Q, lambda a: st.lstsq(a, good).solution):
            expected = torch.stack([gradient(lambda a, f=f: f(a).sum(), good), 0 * good])
            torch.testing.assert_close(gradient(lambda a, f=f: f(a)[0].sum(), batch), expected)
            with pytest.raises(package.LinAlgError, match="derivative does not exist"):
                gradient(lambda a, f=f: f(a).sum(), batch)
    first = gradient(lambda a: st.qr(a).Q[0, 0], good[:, :1])
    torch.testing.assert_close(gradient(lambda a: st.qr(a.expand(3, 2)).Q[0, 0], good[:, :1]), first)


@pytest.mark.parametrize("dtype", [torch.float64, torch.complex128])
def test_a_singular_matrix_has_the_gradient_of_its_determinant(st, dtype):
    for a in (
        torch.arange(1, 10).reshape(3, 3),
        torch.ones(3, 3),
        random(3, 2, dtype=dtype) @ random(2, 3, dtype=dtype),
    ):
        rows = a.to(dtype)
        cofactors = torch.linalg.cross(rows.roll(-1, 0), rows.roll(-2, 0))
        torch.testing.assert_close(gradient(lambda a: st.det(a).real, rows), cofactors.conj())
    tiny = 1e-20 * torch.eye(3)
    torch.testing.assert_close(
        gradient(st.det, tiny * torch.tensor([1, 1, 1e10])).diag()[0].item(), 1e-30, rtol=1e-5, atol=0
    )


@pytest.mark.parametrize("dtype", [torch.float64, torch.complex128])
def test_truncations_have_their_own_derivatives(st, dtype):
    a = torch.linalg.qr(random(6, 4, dtype=dtype)).Q @ with_values(5, 3, 1, 0.5, dtype=dtype)

    def leading(a):
        u, values, vh = st.svd(a, rank=2)
        return u * values @ vh

    for given in (a, a.mH):
        b = random(len(given), 2, dtype=dtype)
        assert st.matrix_rank(given, atol=2) == st.lstsq(given, b, 0.4).rank == 2
        assert_differentiable(lambda a: st.pinv(a, atol=2), given)
        assert_differentiable(lambda a, b: st.lstsq(a, b, 0.4)[:2], given, b)
        assert_differentiable(lambda a, b: st.lstsq(a, b).singular_values, given, b)
        assert_differentiable(leading, given)
    for basis in (lambda a: st.svd(a).U, lambda a: st.qr(a, "complete").Q):
        assert_differentiable(lambda a, basis=basis: (rest := basis(a)[:, 4:]) @ rest.mH, a)


@pytest.mark.parametrize("dtype", [torch.float64, torch.complex128])
@pytest.mark.parametrize(("p", "floor"), [(-0.25, 0.1), (-1, 0.1), (0.5, 0), (2, 0)])
def test_a_power_with_a_floor(st, dtype, p, floor):
    a = torch.stack([with_values(*values, dtype=dtype) for values in [(-1, -1, 2, 2, 4), (-0.5, 0.2, 1, 2, 3)]])
    values, vectors = torch.linalg.eigh(a)
    expected = vectors * values.maximum(floor * values[:, -1:]).pow(p).unsqueeze(-2) @ vectors.mH
    torch.testing.assert_close(st.powm(a, p, floor=floor), expected)
    assert_differentiable(lambda a: st.powm((a + a.mH) / 2, p, floor=floor), a)


def test_the_ex_forms_report_each_bad_member(st):
    good = with_values(1, 2, 3, 4)
    a = good.repeat(2, 3, 1, 1)
    a[0, 1] = torch.diag(good.new_tensor([1, 1, 0, 1]))
    a[1, 0, 1, 1] = math.nan
    a[1, 2] = 0
    is_good = torch.tensor([[True, False, True], [False, True, False]])
    for f, plain in [
        (st.cholesky_ex, st.cholesky),
        (st.inv_ex, st.inv),
        (lambda a, **o: st.solve_ex(a, good[0], **o), lambda a: st.solve(a, good[0])),
    ]:
        result, info = f(a)
        assert (info.tolist(), info.dtype) == ([[0, 3, 0], [2, 0, 1]], torch.int32)
        torch.testing.assert_close(result[is_good], plain(a[is_good]))
        assert result[~is_good].isnan().all()
        assert f(a[0, 1]).info == 3
        assert torch.func.vmap(f)(a).info.tolist() == info.tolist()
        expected = is_good[..., None, None] * gradient(lambda a, plain=plain: plain(a).square().sum(), good)
        torch.testing.assert_close(gradient(lambda a, f=f: f(a)[0].square()[is_good].sum(), a), expected)
        tangent = torch.func.jvp(lambda a, f=f: f(a)[0], (a,), (torch.ones_like(a),))[1]
        assert tangent[is_good].isfinite().all()
        assert tangent[~is_good].isnan().all()
        with pytest.raises(torch.linalg.LinAlgError, match="derivative does not exist"):
            gradient(lambda a, f=f: f(a)[0].sum(), a)
        with pytest.raises(st.LinAlgError, match="matrix 2 of the batch"):
            f(a, check_errors=True)
        with pytest.raises(ValueError, match="math="):
            f(a, math="sloppy")


def test_a_cotangent_that_overflowed_passes_through(st):
    """PyTorch's loss scaling skips such a step, and must not meet an error."""
    a = with_values(1, 2, 3)
    for f in (st.cholesky, st.inv, st.logdet, st.det, st.sqrtm, st.pinv, st.svdvals, st.eigvalsh, st.cholesky_inverse):
        assert not gradient(lambda a, f=f: f(a).sum() * math.inf, a).isfinite().all()
    for f in (st.qr, st.lu_factor, st.svd, lambda a: st.lstsq(a, a), lambda a: [st.solve(a, a)]):
        assert not gradient(lambda a, f=f: f(a)[0].sum() * math.inf, a).isfinite().all()


def test_every_function_takes_math_and_check(st, package):
    a = with_values(1, 2, 3)
    alone = "cholesky cholesky_ex cholesky_inverse cond det eigh eigvalsh expm inv inv_ex logdet logm lu_factor"
    alone += " matrix_exp matrix_rank pinv qr slogdet sqrtm svd svdvals"
    calls = {name: () for name in alone.split()} | {
        name: (a,) for name in ("cholesky_solve", "lstsq", "solve", "solve_ex")
    }
    calls |= {"powm": (0.3,), "matrix_power": (3,), "lu_solve": (torch.tensor([1, 2, 3]), a)}
    for name, more in calls.items():
        getattr(st, name)(a, *more, math="strict", check=True)
        assert package.last_report().check < 30, name
        with pytest.raises(ValueError, match="math="):
            getattr(st, name)(a, *more, math="sloppy")
        with pytest.raises(TypeError, match="nonsense"):
            getattr(st, name)(a, *more, nonsense=1)
    st.solve_triangular(a.expand(2, 3, 3), a, upper=True, check=True)
    assert package.last_report().check < 30


def test_the_backward_solve_reuses_a_large_factor_and_frees_it(st, package):
    kept = pytest.importorskip("starla.torch._kept")._kept
    a, b = (random(512, 512) + 40 * torch.eye(512)).requires_grad_(), random(512)
    expected = gradient(lambda a: torch.linalg.solve(a, b).sum(), a)
    for solve in (st.solve, torch.compile(st.solve, fullgraph=True, backend="aot_eager")):
        x = solve(a, b)
        assert len(kept) == 1
        torch.testing.assert_close(torch.autograd.grad(x.sum(), a)[0], expected)
        assert not kept
    x = st.solve(a, b)
    package.close()
    torch.testing.assert_close(torch.autograd.grad(x.sum(), a)[0], expected)
