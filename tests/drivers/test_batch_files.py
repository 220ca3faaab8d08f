"""Batches on the command line, on ranks, and spread over mock GPUs."""

import re

import numpy as np
import pytest


@pytest.fixture
def files(starla):
    rng = np.random.default_rng(0)
    g = rng.standard_normal((2, 3, 5, 5)) + 1j * rng.standard_normal((2, 3, 5, 5))
    a, b = g @ g.conj().swapaxes(-1, -2) + np.eye(5), rng.standard_normal((3, 5, 2)).astype(">f4")
    np.save("a.npy", np.asfortranarray(a))
    np.save("b.npy", b)
    return a, b


def test_leading_dimensions_of_a_file_are_a_batch(starla, files):
    a, b = files
    result = starla("solve", "a.npy", "b.npy", "--out", "x.npy", "--check")
    assert (result["batch_shape"], result["shape"], result["precision"]) == ([2, 3], [5, 5], "c128")
    assert result["check"]["passed"]
    np.testing.assert_allclose(np.load("x.npy"), np.linalg.solve(a, b), atol=1e-13)
    np.save("v.npy", np.arange(5))
    assert starla("lstsq", "a.npy", "v.npy", "--out", "x.npy")["ranks_of_members"] == [5] * 6
    np.testing.assert_allclose(np.load("x.npy"), np.linalg.inv(a) @ np.arange(5), atol=1e-13)
    np.save("upper.npy", np.triu(a))
    starla("cholesky", "upper.npy", "--triangle", "upper", "--out", "l.npy")
    np.testing.assert_allclose(np.load("l.npy"), np.linalg.cholesky(a), atol=1e-13)
    starla("inverse", "a.npy", "--precision", "c64", "--out", "x.npy")
    np.testing.assert_allclose(np.load("x.npy"), np.linalg.inv(a).astype(np.complex64), atol=1e-5, strict=True)
    np.testing.assert_allclose(starla("logdet", "a.npy")["logdets"], np.linalg.slogdet(a)[1].ravel())
    starla("lu", "a.npy", "--out-pivots", "p.npy")
    assert (np.load("p.npy")[..., 0] == (abs(a.real) + abs(a.imag))[..., 0].argmax(-1)).all()
    starla("eigh", "a.npy", "--out", "w.npy")
    np.testing.assert_allclose(np.load("w.npy"), np.linalg.eigvalsh(a))
    starla("svd", "b.npy", "--out", "s.npy", "--out-u", "u.npy", "--out-vt", "vt.npy")
    np.testing.assert_allclose(np.load("u.npy") * np.load("s.npy")[:, None] @ np.load("vt.npy"), b, atol=1e-5)
    starla("qr", "b.npy", "--out", "r.npy", "--out-q", "q.npy")
    np.testing.assert_allclose(np.load("q.npy") @ np.load("r.npy"), b, atol=1e-5)
    assert starla("rank", "b.npy")["ranks_of_members"] == [2] * 3


def test_bad_batches_are_refused(starla, files):
    a, b = files
    assert ".npy file" in starla.fails(2, "inverse", "a.npy", "--out", "x.csv")
    assert "for a single matrix" in starla.fails(2, "solve", "a.npy", "b.npy", "--method", "cg")
    assert "not square" in starla.fails(2, "cholesky", "b.npy")
    assert "4 dimensions" in starla.fails(2, "trace", "a.npy")
    np.save("b.npy", b[:2])
    assert "does not broadcast" in starla.fails(2, "solve", "a.npy", "b.npy")
    a[1, 1, 2, 2] = -1
    np.save("a.npy", a)
    assert "matrix 5 of the batch" in starla.fails(1, "cholesky", "a.npy")
    np.save("a.npy", a[:0])
    starla("inverse", "a.npy", "--out", "x.npy")
    assert np.load("x.npy").shape == (0, 3, 5, 5)


@pytest.fixture
def inverted(starla):
    """Inverts a batch of 32 MB in which some members need FP64, and gives the result's keys."""
    a = np.random.default_rng(0).standard_normal((8000, 32, 32), np.float32) / 12 + 2 * np.eye(32, dtype=np.float32)
    a[::100] = np.eye(32)
    a[::100, :2, :2] = [[1, 1], [1e-9, 1.0001e-9]]
    np.save("a.npy", a)

    def run(*words, **options):
        result = starla("inverse", "a.npy", "--out", "x.npy", *words, **options)
        np.testing.assert_allclose(np.load("x.npy")[::25], np.linalg.inv(a[::25].astype(float)), 1e-6, 1e-6)
        return result

    return run


def test_a_batch_streams_through_a_small_budget(inverted, mock_gpus):
    result = inverted("--cpus", 0, "--gpu-memory", "20M", env=mock_gpus(1))
    assert result["gpu_peak_bytes"] <= 20 << 20 < result["bytes_to_gpu"] < 40 << 20


def test_a_batch_on_the_host_spreads_over_gpus_and_cores(inverted, mock_gpus, tmp_path):
    env = {**mock_gpus(2), "MOCK_LOG": str(tmp_path / "log"), "STARLA_TUNING": "batch_host_milliseconds=0"}
    result = inverted("--cpus", 1, env=env)
    assert 0 < result["bytes_to_gpu"] < 8000 * 32 * 32 * 4
    assert set(re.findall(r"malloc (\d)", (tmp_path / "log").read_text())) == {"0", "1"}


def test_ranks_share_a_batch(inverted):
    assert inverted("--cpus", 1, ranks=2)["ranks"] == 2
