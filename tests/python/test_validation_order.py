"""A routine answers alike whether its inputs are validated before its graph, beside it, or after it."""

import numpy as np
import pytest

sl = pytest.importorskip("starla._core") and pytest.importorskip("starla")

ORDER = 70
ROUTINES = {
    "cholesky": lambda a, b: sl.cholesky(a, tile=32),
    "inverse": lambda a, b: sl.inv(a, tile=32),
    "solve by Cholesky": lambda a, b: sl.solve(a, b, tile=32),
    "solve by LU": lambda a, b: sl.solve(a, b, method="lu", tile=32),
    "product": lambda a, b: sl.gemm(a, b, tile=32),
}


@pytest.fixture(params=["early_start_tiles=0", "cancellable_flops=0", ""], ids=["before", "beside", "after"])
def operands(request, monkeypatch):
    monkeypatch.setenv("STARLA_TUNING", request.param)
    rng = np.random.default_rng(0)
    root = rng.standard_normal((ORDER, ORDER))
    return root @ root.T + ORDER * np.eye(ORDER), rng.standard_normal((ORDER, 3))


def test_the_results_are_right(operands):
    a, b = operands
    x = np.linalg.solve(a, b)
    expected = [np.linalg.cholesky(a), np.linalg.inv(a), x, x, a @ b]
    for routine, wanted in zip(ROUTINES.values(), expected, strict=True):
        np.testing.assert_allclose(routine(a, b), wanted, atol=1e-12 * abs(wanted).max())


@pytest.mark.parametrize("name", ROUTINES)
def test_a_bad_entry_is_named_and_leaves_nothing_behind(operands, name):
    a, b = operands
    routine = ROUTINES[name]
    good = routine(a, b)
    for row, column in np.random.default_rng(1).integers(ORDER, size=(3, 2)):
        bad = a.copy()
        bad[row, column] = np.nan
        with pytest.raises(ValueError, match=f"row {row + 1}, column {column + 1} is NaN"):
            routine(bad, b)
    np.testing.assert_allclose(routine(a, b), good, atol=1e-12 * abs(good).max())


@pytest.mark.parametrize("name", ["solve by Cholesky", "solve by LU", "product"])
def test_a_bad_right_side_is_named(operands, name):
    a, b = operands
    b[40, 2] = np.inf
    with pytest.raises(ValueError, match="row 41, column 3 is infinite"):
        ROUTINES[name](a, b)
