import numpy as np
import pytest
import scipy.linalg

sl = pytest.importorskip("starla")


@pytest.mark.parametrize("side", ["right", "left"])
@pytest.mark.parametrize("shape", [(1, 1), (40, 40), (150, 140), (9, 30), (2, 3, 5, 4), (0, 3), (3, 0), (2, 0, 3)])
@pytest.mark.parametrize("dtype", [np.float32, np.complex128])
def test_the_factors_are_scipys(shape, side, dtype):
    random = np.random.default_rng(0)
    a = (random.normal(size=shape) + (1j * random.normal(size=shape) if dtype == np.complex128 else 0)).astype(dtype)
    u, p = sl.polar(a, side)
    order = shape[-1] if side == "right" else shape[-2]
    assert (u.shape, p.shape, u.dtype, p.dtype) == (shape, (*shape[:-2], order, order), dtype, dtype)
    assert a.size or not p.any()
    for index in np.ndindex(shape[:-2]) if a.size else ():
        for found, expected in zip((u, p), scipy.linalg.polar(a[index].astype(complex), side)):
            np.testing.assert_allclose(found[index], expected, atol=1000 * np.finfo(dtype).eps)


@pytest.mark.parametrize(("decades", "method"), [(0, "qdwh"), (3, "qdwh"), (6, "qdwh"), (14, "svd")])
def test_the_iteration_hands_a_nearly_singular_matrix_to_the_svd(monkeypatch, decades, method):
    monkeypatch.setenv("STARLA_TUNING", "least_qdwh_order=1")
    left, right = np.linalg.qr(np.random.default_rng(1).normal(size=(2, 90, 90)))[0]
    a = left * np.logspace(0, -decades, 90) @ right
    u, p = sl.polar(a, check=True)
    assert sl.last_report().method == method
    assert np.linalg.norm(u.T @ u - np.eye(90), 2) < 3e-14
    assert np.linalg.norm(u @ p - a, 2) < 3e-14


def test_bad_input_is_named():
    a = np.ones((2, 3, 3))
    a[1, 0, 2] = np.nan
    with pytest.raises(ValueError, match="matrix 2 of the batch"):
        sl.polar(a)
    with pytest.raises(ValueError, match="side='top'"):
        sl.polar(a[0], "top")


@pytest.mark.parametrize("shape", [(3, 3), (4, 2), (2, 2, 4)])
def test_derivatives_exist_at_repeated_singular_values(st, torch_device, shape):
    torch = pytest.importorskip("torch")
    a = st.polar(torch.randn(shape, dtype=torch.complex128, device=torch_device))[0].clone().requires_grad_()
    assert torch.autograd.gradcheck(st.polar, a, check_forward_ad=True, fast_mode=True)
    assert torch.autograd.gradgradcheck(st.polar, a, fast_mode=True)


def test_a_singular_matrix_has_no_derivative(st):
    a = pytest.importorskip("torch").ones(3, 3, requires_grad=True)
    with pytest.raises(sl.LinAlgError, match="full rank"):
        st.polar(a)[0].sum().backward()
