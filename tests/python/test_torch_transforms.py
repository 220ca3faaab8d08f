"""starla.torch under PyTorch's transforms, compiler and switches."""

import contextlib

import pytest

torch = pytest.importorskip("torch")
func, forward_ad = torch.func, torch.autograd.forward_ad


@pytest.fixture
def random(torch_device):
    return lambda *shape, dtype=torch.float64: torch.randn(shape, dtype=dtype).to(torch_device)


def definite(a):
    return (a.unsqueeze(-2) * a.conj().unsqueeze(-3)).sum(-1) + torch.eye(a.shape[-1], device=a.device)


def of_torch(m, name):
    return getattr(m, name, None) or getattr(torch, name)


def root(m, a):
    if m is not torch.linalg:
        return m.sqrtm(a)
    values, vectors = m.eigh(a)
    return vectors * values.sqrt().unsqueeze(-2) @ vectors.mH


def polar(m, a):
    """Both factors, one above the other."""
    if m is not torch.linalg:
        return torch.cat(m.polar(a), -2)
    u, values, vh = m.svd(a, full_matrices=False)
    return torch.cat([u @ vh, vh.mH * values.unsqueeze(-2) @ vh], -2)


FUNCTIONS = {
    "cholesky": lambda m, a: m.cholesky(definite(a), upper=True),
    "cholesky_ex": lambda m, a: m.cholesky_ex(definite(a)).L,
    "cholesky_solve": lambda m, a: of_torch(m, "cholesky_solve")(a, definite(a).tril()),
    "cholesky_inverse": lambda m, a: of_torch(m, "cholesky_inverse")(definite(a).tril()),
    "cond": lambda m, a: m.cond(a),
    "det": lambda m, a: m.det(a),
    "eigh": lambda m, a: m.eigh(a + a.mH).eigenvectors.abs(),
    "eigvalsh": lambda m, a: m.eigvalsh(a + a.mH),
    "inv": lambda m, a: m.inv(a),
    "inv_ex": lambda m, a: m.inv_ex(a).inverse,
    "logdet": lambda m, a: of_torch(m, "logdet")(definite(a)),
    "lstsq": lambda m, a: m.pinv(a[..., :2]) @ a**2 if m is torch.linalg else m.lstsq(a[..., :2], a**2).solution,
    "lu": lambda m, a: m.lu_solve(*m.lu_factor(a), a**2),
    "matrix_exp": lambda m, a: m.matrix_exp(a),
    "matrix_power": lambda m, a: m.matrix_power(a, -2),
    "pinv": lambda m, a: m.pinv(a[..., :2, :]) * m.matrix_rank(a)[..., None, None],
    "polar": lambda m, a: polar(m, a),
    "polar_of_tall": lambda m, a: polar(m, a[..., :2]),
    "polar_of_wide": lambda m, a: polar(m, a[..., :2, :]),
    "qr": lambda m, a: m.qr(a[..., :2]).Q.abs(),
    "slogdet": lambda m, a: m.slogdet(a).logabsdet,
    "solve": lambda m, a: m.solve(a, a[..., :2] ** 2),
    "solve_ex": lambda m, a: m.solve_ex(a, a**2, left=False).result,
    "solve_triangular": lambda m, a: m.solve_triangular(definite(a), a, upper=True),
    "sqrtm": lambda m, a: root(m, definite(a)),
    "svd": lambda m, a: m.svd(a[..., :2]).U[..., :2].abs(),
    "svdvals": lambda m, a: m.svdvals(a),
}


def scalar(f):
    return lambda a: (f(a).real / 8).sin().sum()


def by_reverse_twice(f, a):
    return torch.autograd.functional.hessian(scalar(f), a)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_transforms_give_pytorchs_results(st, random, name):
    def ours(a):
        return FUNCTIONS[name](st, a)

    def theirs(a):
        return FUNCTIONS[name](torch.linalg, a)

    a, e, batch = random(3, 3), random(3, 3), random(2, 3, 3)
    jacobian, hessian = torch.autograd.functional.jacobian(theirs, a), by_reverse_twice(theirs, a)

    def slope(a):
        return func.jvp(scalar(ours), (a,), (e,))[1]

    pairs = [
        (func.vmap(ours, 1)(batch.movedim(0, 1)), theirs(batch)),
        (func.jvp(ours, (a,), (e,))[1], (jacobian * e).sum((-2, -1))),
        (func.jacrev(ours)(a), jacobian),
        (torch.autograd.functional.jacobian(ours, a, vectorize=True), jacobian),
        (torch.autograd.functional.jacobian(ours, a, vectorize=True, strategy="forward-mode"), jacobian),
        (func.vmap(func.grad(scalar(ours)))(batch), func.grad(scalar(theirs))(batch)),
        (func.hessian(scalar(ours))(a), hessian),
        (func.grad(slope)(a), (hessian * e).sum((-2, -1))),
        (func.jvp(slope, (a,), (e,))[1], ((hessian * e).sum((-2, -1)) * e).sum()),
    ]
    for found, expected in pairs:
        torch.testing.assert_close(found, expected, rtol=1e-7, atol=1e-7)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_the_compiler_takes_the_whole_graph(st, random, name):
    def ours(a):
        return FUNCTIONS[name](st, a)

    torch.compiler.reset()
    a = random(2, 3, 3).requires_grad_()
    results = torch.compile(ours, fullgraph=True, backend="aot_eager")(a), ours(a)
    torch.testing.assert_close(*results)
    torch.testing.assert_close(*(torch.autograd.grad(result.sin().sum(), a) for result in results))


def test_compiled_transforms_keep_their_errors(st, package, random):
    torch.compiler.reset()
    gradients = torch.compile(func.vmap(func.grad(st.logdet)), fullgraph=True, dynamic=True, backend="aot_eager")
    a = definite(random(4, 3, 3))
    torch.testing.assert_close(gradients(a), a.inverse())
    with pytest.raises(package.LinAlgError, match="determinant is negative"):
        gradients(-a)


def test_operators_run_between_compiled_graphs(st, random):
    def likelihood(x, noise):
        k = st.rbf(x, 2 * noise) + noise * st.identity(len(x))
        return x[:, 0] @ st.solve(k, x[:, 0]) + st.logdet(k) + st.trace(st.inv(k)) + (k.H @ x).sum()

    torch.compiler.reset()
    x, noise = random(6, 2), random().abs().requires_grad_()
    results = torch.compile(likelihood, backend="aot_eager")(x, noise), likelihood(x, noise)
    torch.testing.assert_close(*(torch.autograd.grad(result, noise) for result in results))


def test_a_matrix_that_vmap_does_not_batch_is_factored_once(st, package, random):
    a, b = random(5, 5), random(7, 5)
    st.solve(a, b.T)
    tasks = package.last_report().cpu_tasks + package.last_report().cuda_tasks
    torch.testing.assert_close(func.vmap(st.solve, (None, 0))(a, b), torch.linalg.solve(a, b.T).T)
    assert package.last_report().cpu_tasks + package.last_report().cuda_tasks == tasks


@pytest.mark.parametrize("name", FUNCTIONS)
@pytest.mark.parametrize("shape", [(0, 0), (0, 3, 3), (2, 0, 0)])
def test_empty_tensors_have_empty_derivatives(st, random, name, shape):
    a = random(*shape).requires_grad_()
    found = FUNCTIONS[name](st, a)
    torch.testing.assert_close(found, FUNCTIONS[name](torch.linalg, a.detach()))
    assert torch.autograd.grad(found.sum(), a)[0].shape == shape
    assert func.jvp(lambda a: FUNCTIONS[name](st, a), (a,), (a,))[1].shape == found.shape


@contextlib.contextmanager
def reduced_products():
    torch.set_float32_matmul_precision("medium")
    try:
        yield
        assert torch.get_float32_matmul_precision() == "medium"
        assert torch.backends.cuda.matmul.allow_tf32
    finally:
        torch.set_float32_matmul_precision("highest")


@pytest.mark.parametrize("name", [*FUNCTIONS, "operator"])
def test_the_callers_precision_changes_nothing(st, random, name):
    def of_operator(_, a):
        return st.solve(st.Operator(a[0]) + st.low_rank(a[1], a[0]), a[1])

    a = (random(2, 24, 24, dtype=torch.float32) / 8).requires_grad_()
    a.detach().diagonal(0, -2, -1).add_(torch.linspace(1, 3, 24, device=a.device))

    def results():
        found = {**FUNCTIONS, "operator": of_operator}[name](st, a)
        return found, *torch.autograd.grad(found.sin().sum(), a)

    expected = results()
    with torch.autocast(a.device.type, torch.bfloat16), reduced_products():
        found = results()
    for own, other in zip(found, expected):
        assert (own - other).abs().max() <= 2e-5 * other.abs().max()


def test_an_operator_refuses_the_modes_that_it_cannot_serve(st, package, random):
    a, x = definite(random(3, 3)), random(3)
    constant = st.Operator(a)
    uses = [
        lambda x: constant @ x,
        lambda x: st.logdet(x[0] * constant),
        lambda x: st.trace(st.diagonal(x)),
        lambda x: st.trace(st.rbf(a, x.abs())),
        lambda x: st.solve(a * x[0], a[0], method="lu"),
        lambda x: st.Operator.of(lambda y: x[0] * y, (3, 3), x.dtype, device=x.device) @ a,
        lambda x: st.hessian(lambda y: (x * y**2).sum(), a[0]) @ a,
        lambda x: st.powm(a, x[0]),
    ]
    for use in uses:
        with pytest.raises(NotImplementedError), forward_ad.dual_level():
            use(forward_ad.make_dual(x, x))
        for transform in (func.jacfwd, func.jacrev):
            with pytest.raises(NotImplementedError):
                transform(use)(x)
    with pytest.warns(package.StarlaWarning, match="has a tangent, and none flows"), forward_ad.dual_level():
        package.inv(forward_ad.make_dual(a, a))


def test_only_products_may_enter_a_cuda_graph(st):
    names = [name for name in torch._C._dispatch_get_all_op_names() if name.startswith("starla::")]
    operators = {name: getattr(torch.ops.starla, name.removeprefix("starla::")).default for name in names}
    assert len(operators) > 20
    assert [name for name, op in operators.items() if torch.Tag.cudagraph_unsafe not in op.tags] == ["starla::product"]


def test_results_may_be_changed_in_place_and_made_in_inference_mode(st, random):
    a = definite(random(3, 3)).requires_grad_()
    inverse = st.inv(a)
    inverse += 1
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        inverse.sum().backward()
    with torch.inference_mode():
        frozen = st.inv(a)
    torch.testing.assert_close(st.inv(frozen), a.detach())


@pytest.mark.parametrize(
    "overwrite",
    [
        lambda m, a: m.cholesky(a, overwrite_a=True),
        lambda m, a: m.cho_factor(a, overwrite_a=True),
        lambda m, a: m.lu_factor(a, overwrite_a=True),
        lambda m, a: m.inv(a, overwrite_a=True),
        lambda m, a: m.gemm(a.clone(), a.clone(), a, overwrite_c=True),
    ],
)
def test_autograd_notices_an_overwrite(package, random, overwrite):
    a = definite(random(3, 3))
    loss = (a * random(3, 3).requires_grad_()).sum()
    overwrite(package, a)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_a_dispatch_mode_leaves_conjugates_intact(st, random):
    """The compiler's first run is under such a mode, which switches lazy conjugation off."""
    counter = pytest.importorskip("torch.utils.flop_counter")
    a = random(3, 3, dtype=torch.complex128).requires_grad_()

    def results():
        found = [FUNCTIONS[name](st, a) for name in ("cholesky_inverse", "det", "sqrtm", "matrix_exp", "solve")]
        found.append(st.solve(st.Operator(a).H, a[0]))
        return [*found, *(torch.autograd.grad(x.sin().real.sum(), a)[0] for x in found)]

    expected = results()
    with counter.FlopCounterMode(display=False):
        torch.testing.assert_close(results(), expected)
