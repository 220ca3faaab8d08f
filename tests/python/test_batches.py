"""Leading dimensions are a batch, and each member comes out as if it were alone."""

import warnings

import numpy as np
import pytest
import scipy.linalg

DTYPES = [np.float32, np.float64, np.complex64, np.complex128]


class Place:
    """Calls the package with NumPy's arrays, or with copies of them on a GPU that have the same strides."""

    def __init__(self, package, torch):
        self.package, self.torch = package, torch

    def there(self, value):
        if isinstance(value, tuple):
            return tuple(map(self.there, value))
        if not self.torch or not isinstance(value, np.ndarray):
            return value
        axes = np.argsort([-abs(step) for step in value.strides], kind="stable")
        return self.torch.from_numpy(value.transpose(axes).copy()).cuda().permute(*map(int, np.argsort(axes)))

    def back(self, value):
        if isinstance(value, tuple):
            return tuple(map(self.back, value))
        return value.cpu().numpy() if hasattr(value, "cpu") else value

    def __getattr__(self, name):
        return lambda *values, **options: self.back(getattr(self.package, name)(*self.there(values), **options))


@pytest.fixture(params=["host", "gpu"])
def sl(request, package):
    torch = pytest.importorskip("torch") if request.param == "gpu" else None
    if torch and not torch.cuda.is_available():
        pytest.skip("needs a GPU")
    return Place(package, torch)


def adjoint(a):
    return a.conj().swapaxes(-1, -2)


def wide(a):
    return a.astype(np.result_type(a.dtype, np.float64))


def normal(rng, shape, dtype):
    return (
        rng.standard_normal(shape) + (1j * rng.standard_normal(shape) if np.dtype(dtype).kind == "c" else 0)
    ).astype(dtype)


def regular(rng, shape, dtype):
    n = shape[-1]
    return (normal(rng, shape, dtype) / (2 * n**0.5) + 3 * np.eye(n))[..., rng.permutation(n), :].astype(dtype)


def definite(rng, shape, dtype):
    g = wide(regular(rng, shape, dtype))
    return ((g @ adjoint(g) + adjoint(g @ adjoint(g))) / 18).astype(dtype)


def laid_out(rng, a):
    """The same entries with the dimensions in a random order in memory, some reversed and some with gaps."""
    axes, steps = rng.permutation(a.ndim), rng.choice([1, 1, -1, 2], a.ndim)
    memory = np.full([a.shape[axis] * abs(steps[axis]) for axis in axes], np.nan, a.dtype).transpose(np.argsort(axes))
    view = memory[tuple(slice(None, None, step) for step in steps)]
    view[...] = a
    return view


def assert_near(found, expected, dtype, factor=30):
    """Member by member, in norm."""
    assert found.shape == expected.shape
    size = np.abs(expected).max((-2, -1), keepdims=True)
    assert (np.abs(found - expected) <= factor * max(found.shape[-2], 4) ** 0.5 * np.finfo(dtype).eps * size).all()


def draw(seed, sl):
    rng = np.random.default_rng(seed)
    largest = 700 if sl.torch else 90
    order = int(largest ** ((seed + rng.random()) / 16))
    leading = [(3,), (2, 3), (2, 1, 2)][rng.integers(3)] if order > 12 else (int(rng.integers(20, 70)),)
    return rng, (*leading, order, order), DTYPES[seed % 4]


@pytest.mark.parametrize("seed", range(16))
def test_factors_and_solves_of_drawn_batches(sl, package, seed):
    rng, shape, dtype = draw(seed, sl)
    a, p, b = (
        regular(rng, shape, dtype),
        definite(rng, shape, dtype),
        normal(rng, (*shape[:-1], 1 + seed**2 % 37), dtype),
    )
    a, p, b = (laid_out(rng, x) for x in (a, p, b))
    inverse, lower = np.linalg.inv(wide(a)), np.linalg.cholesky(wide(p))

    assert_near(sl.solve(a, b), inverse @ b, dtype)
    assert package.last_report().method == "lu"
    assert_near(sl.inv(a), inverse, dtype)
    assert_near(sl.cholesky(p), lower, dtype)
    assert_near(sl.cholesky(np.triu(p), triangle="upper"), lower, dtype)
    for is_lower in (False, True):
        assert_near(sl.cho_solve(sl.cho_factor(p, is_lower), b), np.linalg.solve(wide(p), b), dtype)
    factors = sl.lu_factor(a)
    for trans, turned in enumerate([inverse, inverse.swapaxes(-1, -2), adjoint(inverse)]):
        assert_near(sl.lu_solve(factors, b, trans), turned @ b, dtype)
    assert_near(sl.solve_triangular(p, b, 2, lower=True), np.linalg.solve(adjoint(np.tril(wide(p))), b), dtype)
    last = (-1,) * (len(shape) - 2)
    assert (factors[1][last] == scipy.linalg.lu_factor(a[last])[1]).all()
    (signs, logarithms), expected = sl.slogdet(a), np.linalg.slogdet(wide(a))
    assert abs(signs - expected[0]).max() < 30 * shape[-1] * np.finfo(dtype).eps
    assert abs(logarithms - expected[1]).max() < 30 * shape[-1] * np.finfo(dtype).eps


@pytest.mark.parametrize("seed", range(16))
def test_functions_of_drawn_batches(sl, package, seed):
    rng, shape, dtype = draw(seed, sl)
    p, e = laid_out(rng, definite(rng, shape, dtype) * 3), laid_out(rng, normal(rng, shape, dtype) / shape[-1] ** 0.5)
    values, vectors = np.linalg.eigh(wide(p))

    def of_values(f):
        return vectors * f(values)[..., None, :] @ adjoint(vectors)

    assert_near(wide(sl.expm(e)) @ sl.expm(-e), np.broadcast_to(np.eye(shape[-1]), shape), dtype, 1000)
    assert_near(sl.expm(-p), of_values(lambda x: np.exp(-x)), dtype, 100)
    assert_near(sl.logm(p), of_values(np.log), dtype, 100)
    for power in (0.5, -0.25, 0, 3, -2):
        assert_near(sl.powm(p, power), of_values(lambda x, power=power: x**power), dtype, 100)
    assert_near(sl.powm(p, -0.5, floor=0.9), of_values(lambda x: np.maximum(x, 0.9 * x[..., -1:]) ** -0.5), dtype, 100)
    assert package.last_report().method == "eigh"


@pytest.mark.parametrize("seed", range(8))
def test_decompositions_of_drawn_batches(sl, seed):
    rng, shape, dtype = draw(2 * seed, sl)[:2] + (DTYPES[seed % 4],)
    p, a = (
        laid_out(rng, definite(rng, shape, dtype)),
        laid_out(rng, normal(rng, (*shape[:-2], 2 * shape[-1] + 3, shape[-1]), dtype)),
    )
    values, vectors = sl.eigh(p)
    assert_near(vectors * values[..., None, :] @ adjoint(vectors), p, dtype)
    assert_near(sl.eigvalsh(p, subset_by_index=(0, 0))[..., None], values[..., :1, None], dtype, 300)
    for given in (a, adjoint(a)):
        u, s, vh = sl.svd(given)
        assert_near(u * s[..., None, :] @ vh, given, dtype)
        assert_near(sl.svdvals(given)[..., None], s[..., None], dtype)
        assert_near(np.matmul(*sl.qr(given)), given, dtype)
        assert_near(sl.pinv(given), np.linalg.pinv(wide(given)), dtype, 100)
        assert (sl.matrix_rank(given) == shape[-1]).all()
    assert sl.svd(a, True)[0].shape == (*a.shape[:-1], a.shape[-2])
    b = normal(rng, a.shape[-2], dtype)
    x, squares, ranks, _ = sl.lstsq(a, b)
    assert_near(x[..., None], np.linalg.pinv(wide(a)) @ b[:, None], dtype, 1000)
    assert np.allclose(squares[..., 0], (abs((a @ x[..., None])[..., 0] - b) ** 2).sum(-1), 1e-3)
    assert ranks.shape == shape[:-2]


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("order", [3, 12, 40])
def test_graded_and_scaled_members_keep_their_digits_and_stay_together(sl, package, dtype, order):
    rng = np.random.default_rng(order)
    rows, cols = 2.0 ** rng.integers(-25, 25, (2, 60, order, 1))
    rows[:20], cols[10:30] = 1, 1
    rows[:5], rows[5:10], cols[:10] = 2.0**100, 2.0**-100, 1
    h, p, x = (
        regular(rng, (60, order, order), dtype),
        definite(rng, (60, order, order), dtype),
        normal(rng, (60, order, 2), dtype),
    )
    a = (rows * h * adjoint(cols)).astype(dtype)
    assert_near(sl.solve(a, (rows * (wide(h) @ x)).astype(dtype)) * cols, x, dtype)
    assert package.last_report().cpu_tasks + package.last_report().cuda_tasks < 40
    assert_near(cols * sl.inv(a) * adjoint(rows), np.linalg.inv(wide(h)), dtype)
    scales = np.log(rows * cols).sum((1, 2))
    assert np.allclose(
        sl.slogdet(a)[1] - scales, np.linalg.slogdet(wide(h))[1], 0, 1e-11 + 30 * order * np.finfo(dtype).eps
    )
    assert_near(sl.cholesky((cols * p * adjoint(cols)).astype(dtype)) / cols, np.linalg.cholesky(wide(p)), dtype)


@pytest.mark.parametrize("dtype", [np.float32, np.complex128])
@pytest.mark.parametrize("order", [2, 9, 50])
def test_the_bits_of_a_member_do_not_depend_on_its_neighbours(sl, dtype, order):
    rng = np.random.default_rng(order)
    a = definite(rng, (40, order, order), dtype)
    others = a.copy()
    others[1::2] *= np.where(np.arange(20) % 2, 30, 1e-20)[:, None, None].astype(np.float32)
    others[3] = np.diag(np.logspace(0, -12, order))
    for f in (sl.cholesky, sl.inv, sl.sqrtm, lambda a: sl.solve(a, a[0]), lambda a: sl.expm(-a)):
        assert (f(a)[::2] == f(others)[::2]).all()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_singular_members_get_the_verdicts_of_single_matrices(sl, package, dtype):
    rng = np.random.default_rng(0)
    a = regular(rng, (6, 8, 8), dtype)
    a[1], a[2], a[3] = 0, 1, normal(rng, (8, 5), dtype) @ normal(rng, (5, 8), dtype)
    a[4, :, 2] = 0
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        assert [package.slogdet(member).sign == 0 for member in a] == [False, True, True, True, True, False]
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        signs, logarithms = sl.slogdet(a)
    assert all("matrix 4 of the batch: the matrix is singular" in str(warning.message) for warning in caught)
    assert abs(signs).tolist() == [1, 0, 0, 0, 0, 1]
    assert (logarithms[1:5] == -np.inf).all()
    for first, message in [(1, "pivot 1 is zero"), (2, "pivot 2 is zero"), (3, "is zero")]:
        with pytest.raises(package.LinAlgError, match=f"matrix 2 of the batch: .*singular.*{message}"):
            sl.inv(a[[0, first, 4]])


def test_many_nearly_singular_members_give_a_few_warnings(sl, package):
    a = np.broadcast_to(scipy.linalg.hilbert(11), (50, 11, 11))
    with pytest.warns(package.StarlaWarning) as caught:
        sl.solve(a, np.ones(11))
    assert "matrix 1 of the batch: the matrix is nearly singular" in str(caught[0].message)
    assert str(caught[-1].message) == "the batch has 40 more warnings"


def test_a_member_whose_u_grows_is_solved(sl, package):
    a = regular(np.random.default_rng(0), (3, 60, 60), np.float64)
    a[1] = np.eye(60) - np.tril(np.ones((60, 60)), -1)
    a[1, :, -1] = 1
    x = np.linspace(1, 2, 60)
    assert abs(sl.solve(a, (a @ x)[..., None])[..., 0] - x).max() < 1e-12
    # A GPU first tries an elimination whose refined result is tested, and that passes here.
    assert package.last_report().method == ("lu" if sl.torch else "lu+qr")


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_exponentials_keep_their_small_entries(sl, dtype):
    a = np.array(
        [[[0, 0], [0, 0]], [[-60, 1], [0, 1e-9]], [[0, 1e-20], [0, 0]], [[-1e5, 1e5], [1, -1]], [[1, 1e12], [0, 1]]],
        dtype,
    )
    stationary = [1 / (1e5 + 1), 1e5 / (1e5 + 1)]
    expected = [np.eye(2), [[np.exp(-60), 1 / 60], [0, 1]], [[1, 1e-20], [0, 1]], [stationary] * 2, np.e * wide(a[4])]
    assert np.allclose(sl.expm(a), expected, 2e-9 + 10 * np.finfo(dtype).eps, 0)


@pytest.mark.parametrize("value", [np.nan, np.inf])
@pytest.mark.parametrize(
    "name", ["cholesky", "inv", "slogdet", "lu_factor", "qr", "eigh", "svd", "pinv", "expm", "sqrtm"]
)
def test_an_error_names_the_first_bad_member_and_its_entry(sl, name, value):
    a = definite(np.random.default_rng(0), (2, 20, 3, 3), np.float32)
    a[1, 2, 2, 1] = a[1, 2, 1, 2] = a[1, 7, 0, 0] = value
    with pytest.raises(ValueError, match=r"matrix 23 of the batch: .*row [23], column [23] is (NaN|infinite)"):
        getattr(sl, name)(a)


def test_other_faults_are_named(sl, package):
    a = definite(np.random.default_rng(0), (5, 4, 4), np.float64)
    b = np.ones((5, 4, 1))
    b[3, 2] = np.nan
    for solve in (sl.solve, sl.solve_triangular):
        with pytest.raises(ValueError, match="matrix 4 of the batch: B: the entry in row 3, column 1 is NaN"):
            solve(a, b)
    with pytest.raises(ValueError, match="do not broadcast"):
        sl.solve(a, b[:2])
    with pytest.raises(ValueError, match="tol is for a single matrix"):
        sl.solve(a, b, tol=1e-3)
    with pytest.raises(ValueError, match="matrix 1 of the batch: .*pivot"):
        sl.lu_solve((a, np.full((5, 4), 9)), b[0])
    with pytest.raises(package.LinAlgError, match="matrix 1 of the batch: the exponential overflows"):
        sl.expm(a.astype(np.float32) * 200)
    a[3, 2, 2] = -1
    with pytest.raises(package.LinAlgError, match=r"matrix 4 of the batch: .*not positive definite.*pivot 3"):
        sl.cholesky(a)
    a[1, 0, 3] += 0.1
    for f in (sl.cholesky, sl.eigh):
        with pytest.raises(ValueError, match="matrix 2 of the batch: .*not symmetric"):
            f(a)


def test_batches_broadcast_and_may_be_empty_or_lists(sl):
    rng = np.random.default_rng(0)
    a, b = regular(rng, (2, 1, 3, 3), np.float32), normal(rng, (4, 3, 2), np.complex128)
    assert_near(sl.solve(a, b), np.linalg.solve(a, b), np.float64)
    assert_near(sl.solve(a[0, 0], b), np.linalg.solve(a[0, 0], b), np.float64)
    assert_near(sl.solve(a, b[0, :, 0]), np.linalg.solve(a, b[0, :, :1])[..., 0], np.float64)
    assert sl.inv([[[2]], [[4]]]).tolist() == [[[0.5]], [[0.25]]]
    for shape in [(0, 3, 3), (2, 0, 3, 3), (2, 0, 0)]:
        empty = np.zeros(shape)
        for f in (sl.cholesky, sl.inv, sl.expm, sl.pinv, lambda a: sl.solve(a, a), lambda a: sl.eigh(a)[1]):
            assert f(empty).shape == shape
        assert sl.svdvals(empty).shape == shape[:-1]
        assert np.array_equal(sl.slogdet(empty), np.linalg.slogdet(empty))


def test_a_batch_takes_a_check(sl, package):
    a = definite(np.random.default_rng(0), (3, 5, 5), np.float64)
    assert_near(sl.inv(a, check=True), np.linalg.inv(a), np.float64)
    assert package.last_report().check < 30


def test_the_ex_forms_report_many_failures_together(st, package, torch_device):
    torch = pytest.importorskip("torch")
    a = torch.from_numpy(definite(np.random.default_rng(0), (2, 300, 5, 5), np.float32)).to(torch_device)
    a[0, ::3, 3], a[0, ::3, :, 3], a[1, ::5, 1, 1] = 0, 0, torch.nan
    expected = torch.zeros(2, 300, dtype=torch.int32, device=torch_device)
    expected[0, ::3], expected[1, ::5] = 4, 2
    b = a[0, 1]
    for f, plain in [
        (st.cholesky_ex, st.cholesky),
        (st.inv_ex, st.inv),
        (lambda a: st.solve_ex(a, b), lambda a: st.solve(a, b)),
    ]:
        result, info = f(a)
        assert package.last_report().cpu_tasks + package.last_report().cuda_tasks < 100
        assert torch.equal(info, expected)
        assert result[info != 0].isnan().all()
        torch.testing.assert_close(result[info == 0], plain(a[expected == 0]))


@pytest.mark.parametrize("left", [True, False])
def test_the_backward_pass_of_a_solve_reuses_the_factors(st, package, torch_device, left):
    torch = pytest.importorskip("torch")
    a, b, g = torch.randn(3, 30, 6, 6, dtype=torch.complex128, device=torch_device).requires_grad_().unbind()
    with torch.autograd.set_multithreading_enabled(False):
        gradients = torch.autograd.grad(st.solve(a, b, left=left), (a, b), g)
    assert package.last_report().method == "substitution"
    torch.testing.assert_close(gradients, torch.autograd.grad(torch.linalg.solve(a, b, left=left), (a, b), g))
