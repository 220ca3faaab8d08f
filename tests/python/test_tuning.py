"""Lowered tuning parameters bring every route down to small matrices, and change no result."""

import re
from pathlib import Path

import numpy as np
import pytest

sl = pytest.importorskip("starla._core") and pytest.importorskip("starla")

TABLE = Path(__file__).parents[2] / "tasks" / "tuning.hpp"


def gaussian(rows, cols):
    return np.random.default_rng(rows).standard_normal((rows, cols))


def definite(order):
    a = gaussian(order, order)
    return a @ a.T / order + np.eye(order)


def task_count():
    report = sl.last_report()
    return report.cpu_tasks + report.cuda_tasks + report.opencl_tasks


@pytest.mark.parametrize(
    ("parameter", "routine"),
    [("one_task_eigh_order", lambda a: sl.eigh(a)[0]), ("one_task_eigvalsh_order", sl.eigvalsh)],
)
def test_a_route_hands_over_exactly_at_its_limit(monkeypatch, parameter, routine):
    monkeypatch.setenv("STARLA_TUNING", f"{parameter}=40")
    for order in (40, 41):
        a = definite(order)
        np.testing.assert_allclose(routine(a), np.linalg.eigvalsh(a), rtol=1e-12)
        assert sl.last_report().method.startswith("two-stage") == (order == 41)


def test_each_call_reads_the_overrides_anew(monkeypatch):
    a = gaussian(100, 100)
    counts = []
    for overrides in ("", "tile=20,large_tile=40", ""):
        monkeypatch.setenv("STARLA_TUNING", overrides)
        np.testing.assert_allclose(sl.gemm(a, a), a @ a, atol=1e-12)
        counts.append(task_count())
    assert counts[0] == counts[2] < 5**3 <= counts[1]


@pytest.mark.parametrize(
    ("overrides", "message"),
    [("tiles=8", "no parameter 'tiles'"), ("tile=0", "tile must be at least 1"), ("tile=big", "'tile=big' is not")],
)
def test_a_bad_override_is_refused(monkeypatch, overrides, message):
    monkeypatch.setenv("STARLA_TUNING", overrides)
    with pytest.raises(ValueError, match=message):
        sl.solve(definite(3), np.ones(3))
    monkeypatch.delenv("STARLA_TUNING")
    np.testing.assert_allclose(sl.solve(2 * np.eye(3), np.ones(3)), 0.5)


def drawn_overrides(seed):
    """Lowers about two thirds of the table: sizes to a few dozen, and limits to around the orders below."""
    rng = np.random.default_rng(seed)
    parameters = re.findall(r"^  STARLA_(SIZE|LIMIT)\((\w+),", TABLE.read_text(), re.MULTILINE)
    assert len(parameters) > 50
    choices = {"SIZE": [17, 24, 32, 50, 64], "LIMIT": [0, 1, 100]}
    return ",".join(f"{name}={rng.choice(choices[kind])}" for kind, name in parameters if rng.random() < 2 / 3)


CHECKED_CALLS = """
import numpy as np, starla as sl

rng = np.random.default_rng(0)
for dtype in (np.float64, np.float32, np.complex128):
    a, tall = (rng.standard_normal(shape).astype(dtype) for shape in [(150, 150), (400, 20)])
    definite = a @ a.T / 150 + np.eye(150, dtype=dtype)
    tolerance = 1000 * np.finfo(dtype).eps
    for matrix in (a, definite):
        sl.solve(matrix, a[:, :3], check=True)
        sl.inv(matrix, check=True)
    for matrix in (a, tall):
        sl.qr(matrix, check=True)
        expected = np.linalg.svd(matrix, compute_uv=False)
        for values in (sl.svdvals(matrix), sl.svd(matrix, check=True)[1]):
            np.testing.assert_allclose(values, expected, atol=tolerance * expected[0])
    for values in (sl.eigvalsh(definite), sl.eigh(definite, check=True)[0]):
        np.testing.assert_allclose(values, np.linalg.eigvalsh(definite), rtol=tolerance)
"""


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("gpus", [0, 1, 2], ids=["this machine", "1 mock GPU", "2 mock GPUs"])
def test_any_parameters_give_the_same_results(script, mock_gpus, gpus, seed):
    script(CHECKED_CALLS, env={"STARLA_TUNING": drawn_overrides(3 * seed + gpus), **(mock_gpus(gpus) if gpus else {})})
