"""The decompositions of a batch of unlike members are accurate, and the hard members stay together."""

import functools
import math

import pytest

torch = pytest.importorskip("torch")

DTYPES = [torch.float32, torch.float64, torch.complex64, torch.complex128]


def widened(a):
    return a.cpu().to(torch.promote_types(a.dtype, torch.float64))


def norm(a):
    return torch.linalg.matrix_norm(a)


def drawn_shape(seed, device):
    """The sides grow with the seed, and are unlike as often as not."""
    torch.manual_seed(seed)
    largest = 60 if device == "cpu" else 400
    return tuple(int(largest ** ((seed + 4 * share) / 12)) + 1 for share in torch.rand(2).tolist())


def unlike_members(m, n, dtype, is_hermitian=False):
    wide, k = torch.promote_types(dtype, torch.float64), min(m, n)
    u = torch.linalg.qr(torch.randn(m, k, dtype=wide)).Q
    v = u if is_hermitian else torch.linalg.qr(torch.randn(n, k, dtype=wide)).Q
    places = torch.arange(k, dtype=torch.float64)
    spectra = [1 + places, 1e-20 ** (places / k), (places < k / 3).double(), 1 + places * torch.finfo(dtype).eps]
    members = [u * values @ v.mH for values in spectra]
    members += [torch.zeros(m, n), torch.eye(m, n), torch.ones(m, n), members[0] * 1e30, members[0] * 1e-30]
    a = torch.stack([member.to(dtype) for member in members])
    return (a + a.mH) / 2 if is_hermitian else a


def assert_product(a, *factors, rows=0):
    limit = 10 * math.sqrt(max(*a.shape[1:], rows) + 8) * torch.finfo(a.dtype).eps
    product = functools.reduce(torch.matmul, map(widened, factors))
    assert (norm(product - widened(a)) <= limit * norm(widened(a))).all()


def assert_orthonormal(q):
    assert_product(torch.eye(q.shape[-1], dtype=q.dtype).expand(len(q), -1, -1), q.mH, q, rows=q.shape[1])


@pytest.mark.parametrize("seed", range(8))
def test_each_member_has_a_small_residual_and_orthonormal_factors(st, torch_device, seed):
    m, n = drawn_shape(seed, torch_device)
    dtype = DTYPES[seed % 4]
    a = unlike_members(m, n, dtype).to(torch_device)
    for is_full in (False, True):
        q, r = st.qr(a, "complete" if is_full else "reduced")
        assert_product(a, q, r)
        assert_orthonormal(q)
        u, values, vh = st.svd(a, is_full)
        assert_product(a, u[..., : min(m, n)] * values[:, None], vh[:, : min(m, n)])
        assert_orthonormal(u)
        assert_orthonormal(vh.mH)
    assert_product(values[:, None], st.svdvals(a)[:, None], rows=max(m, n))
    a = unlike_members(n, n, dtype, is_hermitian=True).to(torch_device)
    values, vectors = st.eigh(a)
    assert_product(a, vectors * values[:, None], vectors.mH)
    assert_orthonormal(vectors)
    assert_product(values[:, None], st.eigvalsh(a)[:, None])


@pytest.mark.parametrize("seed", range(8))
def test_least_squares_finds_the_rank_and_solution_of_each_member_alone(st, torch_device, seed):
    m, n = drawn_shape(seed, torch_device)
    dtype = DTYPES[seed % 4]
    a = unlike_members(m, n, dtype).to(torch_device)
    a[1] = a[0] * torch.logspace(0, -20, n, device=torch_device) if m >= n else a[0]
    b = torch.randn(m, 2, dtype=dtype).to(torch_device)
    found = st.lstsq(a, b.expand(len(a), -1, -1))
    for member, x, rank in zip(a, found.solution, found.rank, strict=True):
        alone = st.lstsq(member, b)
        assert rank == alone.rank
        gaps, sizes = (widened(y).norm(dim=1) for y in (x - alone.solution, alone.solution))
        assert (gaps <= 1e3 * m * n * torch.finfo(dtype).eps * sizes).all()


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("order", [3, 30])
def test_graded_members_keep_their_small_eigenvalues_and_stay_together(st, package, torch_device, dtype, order):
    torch.manual_seed(order)
    g = torch.randn(200, order, 4 * order, dtype=dtype)
    scales = 2.0 ** torch.randint(-20, 20, (200, order, 1))
    scales[::2] = 1
    a = g @ g.mH
    a = (a + a.mH) * scales * scales.mT
    values = st.eigvalsh(a.to(torch_device)).cpu()
    assert package.last_report().cpu_tasks + package.last_report().cuda_tasks < 100
    logarithms = 2 * torch.linalg.cholesky(widened(a)).diagonal(dim1=1, dim2=2).real.log().sum(1)
    assert (values.double().log().sum(1) - logarithms).abs().max() < 1e-12 + 30 * order * torch.finfo(dtype).eps
