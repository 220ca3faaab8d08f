"""The forms in which Python takes a graph, and PyTorch's sparse tensors as operators."""

import numpy as np
import pytest
import scipy.sparse
import starla as sl

pytestmark = pytest.mark.filterwarnings("ignore:Sparse .* tensor support", "ignore:Sparse invariant checks")


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


def random_graph(seed, order=200):
    upper = scipy.sparse.triu(scipy.sparse.random(order, order, 0.04, random_state=seed), 1)
    return scipy.sparse.csr_matrix(upper + upper.T)


def sparse_forms(tensor):
    return [tensor.to_sparse(), tensor.to_sparse_csr(), tensor.to_sparse_csc(), tensor.to_sparse_bsr((2, 2))]


@pytest.mark.parametrize("weighted", [False, True])
def test_every_form_of_a_graph_gives_the_same_labels(torch, weighted):
    a = random_graph(weighted)
    expected = sl.partition(a, 5, weighted=weighted)
    for tensor in sparse_forms(torch.from_numpy(a.toarray())):
        labels = sl.partition(tensor, 5, weighted=weighted)
        assert torch.equal(labels, torch.from_numpy(expected))
    entries = a.tocoo()
    order = np.random.default_rng(0).permutation(a.nnz)
    ends, weights = np.stack([entries.row, entries.col])[:, order], entries.data[order]
    for kind in (np.asarray, torch.from_numpy):
        labels = sl.partition(kind(ends), 5, vertices=200, edge_weights=kind(weights) if weighted else None)
        assert isinstance(labels, type(kind(ends)))
        assert labels.tolist() == expected.tolist()


def test_an_edge_index_may_list_each_edge_once():
    with pytest.warns(sl.StarlaWarning, match="symmetrised"):
        labels = sl.partition(np.array([[0, 1, 2], [1, 2, 3]]))
    assert labels[0] == labels[1] != labels[2] == labels[3]


def test_a_stored_zero_is_no_edge():
    a = scipy.sparse.csr_matrix(([1.0, 1, 0, 0, 1, 1], [1, 0, 2, 1, 3, 2], [0, 1, 3, 5, 6]))
    sl.partition(a)
    assert sl.last_report().details["cut"] == 0


def test_several_weights_and_unequal_shares():
    weights = np.random.default_rng(0).integers(1, 4, (200, 2))
    for targets in ([0.2, 0.3, 0.5], [[0.3, 0.35], [0.3, 0.3], [0.4, 0.35]]):
        labels = sl.partition(random_graph(2), 3, vertex_weights=weights, targets=targets)
        loads = np.array([weights[labels == part].sum(0) for part in range(3)])
        assert sl.last_report().details["part_weights"] == loads.tolist()
        assert (loads <= 1.03 * np.reshape(targets, (3, -1)) * weights.sum(0)).all()


PATH = np.array([[0, 1, 1, 2], [1, 0, 2, 1]])


@pytest.mark.parametrize(
    ("graph", "options", "cause"),
    [
        (PATH, {"targets": [0.5, 0.6]}, "add up to 1.1"),
        (PATH, {"targets": [1.0]}, "must be 2 shares"),
        (PATH, {"vertex_weights": [[1, 1], [1, -2], [1, 5]]}, r"vertex_weights\[1, 1\] is negative"),
        (PATH, {"vertex_weights": np.ones((2, 3), int)}, "3 rows of integers"),
        (PATH, {"vertices": 2}, r"edge_index\[0, 3\] is 2"),
        (PATH - 1, {}, r"edge_index\[0, 0\] is -1"),
        (PATH, {"edge_weights": [1, 1, -1, 1]}, r"edge_weights\[2\] is -1"),
        (PATH, {"edge_weights": [1, 1]}, "4 real numbers"),
        (np.eye(3), {"vertices": 3}, "go with an edge_index"),
    ],
)
def test_bad_input_is_named(graph, options, cause):
    with pytest.raises(ValueError, match=cause):
        sl.partition(graph, 2, **options)


@pytest.mark.parametrize("dtype", ["float32", "complex128", "bfloat16"])
def test_a_sparse_tensor_is_an_operator(torch, dtype):
    a = torch.from_numpy(random_graph(3, 60).toarray() + np.diag(np.arange(4, 64)) + np.eye(60, k=1))
    a = a.to(getattr(torch, dtype))
    dense = a.float() if dtype == "bfloat16" else a
    x = torch.linspace(1, 2, 60).to(dense.dtype)
    for tensor in sparse_forms(a):
        torch.testing.assert_close(sl.Operator(tensor).toarray(), dense)
        torch.testing.assert_close(sl.solve(tensor, dense @ x), x, rtol=1e-4, atol=0)


def test_a_sparse_tensor_adds_repeats_and_must_be_a_matrix(torch):
    repeated = torch.sparse_coo_tensor([[1, 0, 1], [0, 1, 0]], [1.0, 2, 3], (2, 2))
    assert sl.Operator(repeated).toarray().tolist() == [[0, 2], [4, 0]]
    with pytest.warns(sl.StarlaWarning, match="gradient"):
        sl.Operator(repeated.requires_grad_())
    with pytest.raises(ValueError, match="3 dimensions"):
        sl.Operator(torch.ones(2, 2, 2).to_sparse())
    with pytest.raises(ValueError, match="single numbers"):
        sl.Operator(torch.ones(2, 2).to_sparse(1))
