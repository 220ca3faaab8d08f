"""The precision and the size of expressions of operators."""

import functools
import operator

import numpy as np
import pytest

sl = pytest.importorskip("starla._core") and pytest.importorskip("starla")
pytestmark = pytest.mark.filterwarnings("error")

SIGMA_X, SIGMA_Y = np.array([[0.0, 1], [1, 0]]), np.array([[0, -1j], [1j, 0]])


def test_precisions_follow():
    k = sl.rbf(np.linspace(0, 1, 5, dtype=np.float32)[:, None], 1)
    assert (k + 0.1 * sl.identity(5)).dtype == (sl.identity(5) - k).dtype == np.float32
    assert (k + 1j * sl.identity(5)).dtype == np.complex64
    assert (k + sl.identity(5, float)).dtype == sl.identity(5).dtype == np.float64
    h = sl.kron(SIGMA_X, SIGMA_X)
    both = sum([h, sl.kron(SIGMA_Y, SIGMA_Y)])
    np.testing.assert_array_equal(both.toarray(), np.kron(SIGMA_X, SIGMA_X) + np.kron(SIGMA_Y, SIGMA_Y))
    assert sl.eigs(both, 1, which="LR")[0] == pytest.approx(2)
    z = np.arange(4) * (1 + 2j)
    np.testing.assert_array_equal(h @ z, z[::-1])
    np.testing.assert_array_equal(-1j * h @ z, -1j * z[::-1])
    np.testing.assert_allclose(sl.solve(h, z), z[::-1])
    assert "kronecker" in sl.last_report().method


@pytest.mark.parametrize("join", [operator.add, operator.matmul])
def test_a_long_chain(join):
    term = sl.Operator(np.array([[1.0, 1], [0, 1]]))
    whole = functools.reduce(join, [term] * 24000)
    expected = [[24000, 24000], [0, 24000]] if join is operator.add else [[1, 24000], [0, 1]]
    np.testing.assert_array_equal(whole.toarray(), expected)


@pytest.mark.parametrize("step", [lambda a: (a + sl.inv(a)) / 2, lambda a: a + a, lambda a: a @ a])
def test_shared_parts_are_refused_before_they_take_for_ever(step):
    a = sl.Operator(np.array([[2.0, 1], [1, -3]]))
    with pytest.raises(ValueError, match="at most 250000 parts"):
        functools.reduce(lambda x, _: step(x), range(32), a)


def test_a_few_steps_of_newtons_iteration():
    a = sl.Operator(np.array([[2.0, 1], [1, -3]]))
    for _ in range(10):
        a = (a + sl.inv(a)) / 2
    np.testing.assert_allclose((a @ a).toarray(), np.eye(2), atol=1e-12)
