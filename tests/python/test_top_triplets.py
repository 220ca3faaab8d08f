"""`svd(rank=k)` chooses between passes and the full decomposition."""

import numpy as np
import pytest

sl = pytest.importorskip("starla")


@pytest.mark.parametrize("options", [{}, {"center": True}, {"tol": 1e-12}])
def test_a_large_rank_takes_the_full_svd_and_still_has_residuals(options):
    a = np.random.default_rng(0).normal(size=(700, 500)) + 3
    u, values, vh = sl.svd(a, rank=110, check=True, **options)
    report = sl.last_report()
    a -= a.mean(0) if "center" in options else 0
    assert "randomized" not in report.method
    np.testing.assert_allclose(values, np.linalg.svd(a, compute_uv=False)[:110], rtol=1e-11)
    assert report.details["converged"]
    assert 0 < max(report.details["residuals"]) < 1e-12 * values[0]
    assert np.linalg.norm(a @ vh.T - u * values, axis=0).max() < 1e-12 * values[0]


def test_a_named_method_is_kept():
    sl.svd(np.random.default_rng(0).normal(size=(700, 500)), rank=110, method="randomized")
    assert sl.last_report().method == "randomized"


@pytest.mark.parametrize("shape", [(600, 400), (400, 600)])
@pytest.mark.parametrize(("power", "most_passes"), [(1, 16), (3, 8)])
def test_passes_without_the_host_converge_on_a_falling_spectrum(monkeypatch, shape, power, most_passes):
    monkeypatch.setenv("STARLA_TUNING", "power_pass_microseconds=1000000")
    u, _, vh = np.linalg.svd(np.random.default_rng(0).normal(size=shape), full_matrices=False)
    expected = np.arange(1.0, 401) ** -power
    a = (u * expected @ vh).astype(np.float32)
    values = sl.svd(a, rank=24, method="randomized", check=True)[1]
    np.testing.assert_allclose(values, expected[:24], rtol=1e-3)
    assert sl.last_report().details["passes"] in range(4, most_passes + 1, 2)


def test_an_array_on_a_gpu_is_read_where_it_lies(st, torch_device):
    torch = pytest.importorskip("torch")
    a = torch.randn(3000, 2500, dtype=torch.float64, device=torch_device) / torch.arange(1, 2501, device=torch_device)
    before = a.clone()
    for given in a, a.T:
        u, values, vh = sl.svd(given, rank=4, tol=1e-9)
        assert (given @ vh.T - u * values).norm() < 1e-8 * values[0]
    assert torch.equal(a, before)
