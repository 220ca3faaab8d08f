"""The forms in which Python takes a graph, and PyTorch's sparse tensors as operators."""

import warnings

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


@pytest.mark.parametrize("kind", ["plain", "weighted", "one-sided", "apart", "fractions"])
def test_a_graph_on_a_gpu_gets_the_labels_of_its_copy(torch, gpu, kind):
    a = scipy.sparse.kronsum(*[scipy.sparse.diags([1.0, 1], [-1, 1], shape=(n, n)) for n in (150, 200)]).tocoo()
    a = {"one-sided": scipy.sparse.triu(a), "apart": scipy.sparse.block_diag([a, a])}.get(kind, a).tocoo()
    if kind in ("weighted", "fractions"):
        a.data = (1 + (a.row + a.col) % 3) * (1.0 if kind == "weighted" else 0.3)
    options = {"weighted": True, "laplacian": "generalized"}
    order = np.random.default_rng(0).permutation(a.nnz)
    ends, weights = torch.from_numpy(np.stack([a.row, a.col])[:, order]).cuda(), torch.from_numpy(a.data[order]).cuda()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        expected, cut = sl.partition(a, 7, **options), sl.last_report().details["cut"]
        tensor = torch.sparse_coo_tensor(ends, weights, a.shape)
        for graph, more in [(ends, {"edge_weights": weights}), (tensor, {}), (tensor.to_sparse_csr(), {})]:
            labels = sl.partition(graph, 7, **options, **more)
            assert labels.is_cuda
            assert (labels.tolist(), sl.last_report().details["cut"]) == (expected.tolist(), cut)


def test_a_graph_stays_on_its_gpu_unless_the_host_must_read_it(script_with_gpu_arrays, mock_gpus):
    code = """
import scipy.sparse, warnings
warnings.simplefilter("ignore")
a = scipy.sparse.kronsum(*[scipy.sparse.diags([1.0, 1], [-1, 1], shape=(n, n)) for n in (40, 50)]).tocsr()
a.sort_indices()

def found(a, laplacian, parts=4, weights=None):
    kind = getattr(_core.Laplacian, laplacian)
    how = _core.PartitionOptions(parts, 0.03, True, kind, _core.Preconditioner.auto, False, [])
    starla._runtime.start()
    rows = (on_gpu(array, 1) for array in (a.indptr, a.indices, a.data))
    result = _core.partition_on_gpu(*rows, 0, weights, 1, how, options)
    labels = starla.partition(a, parts, weighted=True, laplacian=laplacian, vertex_weights=weights)
    assert result.labels.tolist() == labels.tolist()
    assert result.cut == starla.last_report().details["cut"]
    return result.report.bytes_to_gpu / starla.last_report().bytes_to_gpu if laplacian != "auto" else None

assert found(a, "generalized") < 0.7
assert found(a, "combinatorial", 5, np.arange(2000) % 7) < 0.7
assert found(a * 0.5, "combinatorial") == 1
found(scipy.sparse.triu(a, format="csr"), "combinatorial")
found(a, "combinatorial", 1)
found(a, "auto")
a.indices[77] = 5000
with pytest.raises(ValueError, match="5000|5001"):
    found(a, "auto")
a.indptr[-1] += 9
with pytest.raises(ValueError, match="row_starts ends at"):
    found(a, "auto")
"""
    script_with_gpu_arrays(code, env=mock_gpus(2))


def test_the_rows_of_tensors_are_those_of_scipy(torch):
    from starla import _tensor_graphs

    a = random_graph(4)
    a.sort_indices()
    entries, order = a.tocoo(), np.random.default_rng(0).permutation(a.nnz)
    ends, weights = torch.from_numpy(np.stack([entries.row, entries.col])[:, order]), torch.from_numpy(a.data[order])
    found = [_tensor_graphs.rows_of_matrix(form, True) for form in sparse_forms(torch.from_numpy(-a.toarray()))[:3]]
    for rows in [*found, _tensor_graphs.rows_of_edge_index(ends, 200, weights)]:
        assert [part.tolist() for part in rows] == [a.indptr.tolist(), a.indices.tolist(), a.data.tolist()]
    for wrong in [(ends, 100, None), (ends - 1, None, None), (ends, 200, -weights), (ends, 200, weights[1:])]:
        assert _tensor_graphs.rows_of_edge_index(*wrong) is None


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
