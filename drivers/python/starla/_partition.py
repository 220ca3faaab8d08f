"""Graph partitioning."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core, _ranks, _runtime, _sources, _tensor_graphs
from ._arrays import Array, Dense, torch_stream
from ._operator import Input, Operand
from ._report import Options, choice, conclude, core_options, integer, real

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = ["partition"]


Graph = tuple[NDArray[Any], NDArray[Any], NDArray[np.float64] | None]
"""The starts of the rows, the neighbours, and the edges' weights unless all are 1."""


def _on_host(given: Any) -> NDArray[Any]:
    if isinstance(given, getattr(sys.modules.get("torch"), "Tensor", ())):
        given = given.detach().cpu()
        return np.asarray(given.double() if given.is_floating_point() else given)
    return np.asarray(given.get() if isinstance(given, getattr(sys.modules.get("cupy"), "ndarray", ())) else given)


def _is_edge_index(graph: Any, vertices: int | None, edge_weights: ArrayLike | None) -> bool:
    """A 2 × 2 array is a matrix, unless an option says otherwise."""
    if vertices is not None or edge_weights is not None:
        return True
    shape = tuple(getattr(graph, "shape", ()))
    return Input.is_dense(graph) and len(shape) == 2 and shape[0] == 2 != shape[1] and "int" in str(graph.dtype)


def _graph_of_edge_index(given: Any, vertices: int | None, edge_weights: ArrayLike | None) -> Graph:
    ends = _on_host(given) if Input.is_dense(given) else None
    if ends is None or ends.ndim != 2 or len(ends) != 2 or ends.dtype.kind not in "iu":
        raise ValueError("vertices and edge_weights go with an edge_index, which is a 2 x E array of integers")
    count = int(ends.max(initial=0)) + 1 if vertices is None else integer("vertices", vertices)
    if not 0 <= count < 2**31 - 1:
        raise ValueError(f"a graph cannot have {count} vertices")
    if ends.size and not 0 <= ends.min() <= ends.max() < count:
        row, edge = np.argwhere((ends < 0) | (ends >= count))[0]
        raise ValueError(f"edge_index[{row}, {edge}] is {ends[row, edge]}, and the graph has {count} vertices")
    order = np.argsort(ends[0], kind="stable")
    weights = None if edge_weights is None else _on_host(edge_weights)
    if weights is not None:
        if weights.shape != order.shape or weights.dtype.kind not in "biuf":
            raise ValueError(f"edge_weights must be {len(order)} real numbers, one for each column of the edge_index")
        for edge in np.flatnonzero(~np.isfinite(weights) | (weights < 0))[:1]:
            raise ValueError(f"edge_weights[{edge}] is {weights[edge]}, and a weight must be finite and not negative")
        weights = weights[order].astype(float)
    return _sources.row_starts(ends[0, order], count), ends[1, order], weights


def _graph_of_matrix(given: Input, weighted: bool) -> Graph:
    if _sources.is_sparse(given.given):
        shape = given.given.shape
        starts, neighbours, values = _sources.compressed_rows(given.given, "graph")
    else:
        entries = (given.dense or Dense(given.operator().toarray(), "graph")).on_host()
        entries = entries.reshape(-1, 1) if given.is_vector else entries
        shape = entries.shape
        rows, neighbours = np.nonzero(entries)
        starts, values = _sources.row_starts(rows, shape[0]), entries[rows, neighbours]
    if shape[0] != shape[1]:
        raise ValueError(f"graph is {shape[0]}x{shape[1]}, and a graph's matrix is square")
    if weighted:
        return (
            starts,
            neighbours,
            np.abs(values.astype(np.result_type(values, float), copy=False)).astype(float, copy=False),
        )
    is_edge = values != 0
    if is_edge.all():
        return starts, neighbours, None
    is_edge = is_edge[: len(neighbours)]
    return np.append(0, np.cumsum(is_edge)).take(starts, mode="clip"), neighbours[: len(is_edge)][is_edge], None


def _rows_on_gpu(
    graph: Any, is_edge_index: bool, vertices: int | None, edge_weights: Any, weighted: bool
) -> _tensor_graphs.Rows | None:
    """None leaves the graph to the host, which also names what is wrong with it."""
    if not getattr(graph, "is_cuda", False) or _ranks.has_peers:
        return None
    if is_edge_index:
        count = None if vertices is None else integer("vertices", vertices)
        return _tensor_graphs.rows_of_edge_index(graph, count, edge_weights)
    return _tensor_graphs.rows_of_matrix(graph, weighted)


def _vertex_weights(given: ArrayLike | None, count: int) -> tuple[NDArray[np.int64] | None, int]:
    """The weights of one vertex after another, and how many each has."""
    if given is None:
        return None, 1
    weights = _on_host(given)
    if weights.ndim not in (1, 2) or len(weights) != count or weights.dtype.kind not in "iu":
        raise ValueError(f"vertex_weights must be {count} integers, or {count} rows of integers")
    return np.ascontiguousarray(weights, np.int64).ravel(), weights.shape[1] if weights.ndim == 2 else 1


def _targets(given: ArrayLike | None, parts: int) -> list[float]:
    if given is None:
        return []
    shares = _on_host(given)
    if shares.ndim not in (1, 2) or len(shares) != parts or not shares.size or shares.dtype.kind not in "iuf":
        raise ValueError(f"targets must be {parts} shares, or {parts} rows with a share for each weight of a vertex")
    return [float(share) for share in shares.ravel()]


def partition(
    graph: Operand,
    parts: int = 2,
    *,
    imbalance: float = 0.03,
    refine: bool = True,
    weighted: bool = False,
    vertex_weights: ArrayLike | None = None,
    targets: ArrayLike | None = None,
    vertices: int | None = None,
    edge_weights: ArrayLike | None = None,
    laplacian: Literal["auto", "combinatorial", "normalized", "generalized"] = "auto",
    preconditioner: Literal["auto", "none", "jacobi", "polynomial", "multilevel"] = "auto",
    **options: Unpack[Options],
) -> Array:
    """Each vertex's part, from 0. The report has the `cut` and the `imbalance`.

    The edges are the nonzero entries off the diagonal. With `weighted`, their magnitudes are their weights. The graph
    may also be a 2 × E `edge_index`, with its number of `vertices` and its `edge_weights`. `vertex_weights` may have
    several columns, which are all balanced. `targets` has each part's share, or a row of shares for each part.
    """
    given = Input(graph, "graph", options)
    how = _core.PartitionOptions(
        integer("parts", parts),
        real("imbalance", imbalance),
        bool(refine),
        choice("laplacian", laplacian, _core.Laplacian),
        choice("preconditioner", preconditioner, _core.Preconditioner),
        False,
        _targets(targets, parts),
    )
    _runtime.start()
    is_edge_index = _is_edge_index(graph, vertices, edge_weights)
    if _sources.is_path(graph) and not is_edge_index:
        if vertex_weights is not None:
            raise ValueError("vertex_weights needs a graph in memory; a METIS file has its own")
        found = _core.partition_file(_sources.encoded_path(graph), bool(weighted), how, core_options(options))
    elif on_gpu := _rows_on_gpu(graph, is_edge_index, vertices, edge_weights, bool(weighted)):
        stream = torch_stream(on_gpu[0].device.index)
        found = _core.partition_on_gpu(
            *on_gpu, stream, *_vertex_weights(vertex_weights, len(on_gpu[0]) - 1), how, core_options(options)
        )
    else:
        starts, neighbours, magnitudes = (
            _graph_of_edge_index(graph, vertices, edge_weights)
            if is_edge_index
            else _graph_of_matrix(given, bool(weighted))
        )
        index = np.int32 if starts.dtype == neighbours.dtype == np.int32 else np.int64
        found = _core.partition_rows(
            np.ascontiguousarray(starts, index),
            np.ascontiguousarray(neighbours, index),
            magnitudes,
            *_vertex_weights(vertex_weights, len(starts) - 1),
            how,
            core_options(options),
        )
    loads = np.reshape(found.part_weights, (parts, -1))
    reached = f"the best reached has a part of {found.imbalance:.4g} times its share"
    return conclude(
        found.report,
        given.home.take(found.labels, "int32"),
        f"the weights allow no balance: {found.why_unbalanced}; {reached}",
        cut=found.cut,
        imbalance=found.imbalance,
        converged=found.balanced,
        part_sizes=found.part_sizes,
        part_weights=loads.tolist() if loads.shape[1] > 1 else found.part_weights,
    )
