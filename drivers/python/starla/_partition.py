"""Graph partitioning."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core, _runtime, _sources
from ._arrays import Array, Dense
from ._operator import Input, Operand
from ._report import Options, choice, conclude, core_options, integer, real

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = ["partition"]


def _rows_of(given: Input) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
    """The starts of the rows, the neighbours and the magnitudes of the entries."""
    if _sources.is_sparse(given.given):
        shape = given.given.shape
        starts, neighbours, values = _sources.compressed_rows(given.given, "graph")
    else:
        entries = (given.dense or Dense(given.operator().toarray(), "graph")).on_host()
        entries = entries.reshape(-1, 1) if given.is_vector else entries
        shape = entries.shape
        rows, neighbours = np.nonzero(entries)
        starts, values = np.searchsorted(rows, np.arange(shape[0] + 1)), entries[rows, neighbours]
    if shape[0] != shape[1]:
        raise ValueError(f"graph is {shape[0]}x{shape[1]}, and a graph's matrix is square")
    magnitudes = np.abs(values.astype(np.result_type(values, float))).astype(float)
    return starts, np.ascontiguousarray(neighbours), magnitudes


def _vertex_weights(given: ArrayLike, count: int) -> NDArray[np.int64]:
    weights = np.asarray(given)
    if weights.shape != (count,) or weights.dtype.kind not in "iu":
        raise ValueError(f"vertex_weights must be {count} integers")
    return np.ascontiguousarray(weights, np.int64)


def partition(
    graph: Operand,
    parts: int = 2,
    *,
    imbalance: float = 0.03,
    refine: bool = True,
    weighted: bool = False,
    vertex_weights: ArrayLike | None = None,
    laplacian: Literal["auto", "combinatorial", "normalized", "generalized"] = "auto",
    preconditioner: Literal["auto", "none", "jacobi", "polynomial", "multilevel"] = "auto",
    **options: Unpack[Options],
) -> Array:
    """Each vertex's part, from 0. The report has the `cut` and the `imbalance`.

    The edges are the nonzero entries off the diagonal. With `weighted`, their magnitudes are their weights.
    """
    given = Input(graph, "graph", options)
    how = _core.PartitionOptions(
        integer("parts", parts),
        real("imbalance", imbalance),
        bool(refine),
        choice("laplacian", laplacian, _core.Laplacian),
        choice("preconditioner", preconditioner, _core.Preconditioner),
    )
    _runtime.start()
    if _sources.is_path(graph):
        if vertex_weights is not None:
            raise ValueError("vertex_weights needs a graph in memory; a METIS file has its own")
        found = _core.partition_file(_sources.encoded_path(graph), bool(weighted), how, core_options(options))
    else:
        starts, neighbours, magnitudes = _rows_of(given)
        weights = None if vertex_weights is None else _vertex_weights(vertex_weights, len(starts) - 1)
        found = _core.partition_rows(
            starts, neighbours, magnitudes if weighted else None, weights, how, core_options(options)
        )
    reached = f"the best reached has a part of {found.imbalance:.4g} times the mean"
    return conclude(
        found.report,
        given.home.take(found.labels, "int32"),
        f"the weights allow no balance: {reached}",
        cut=found.cut,
        imbalance=found.imbalance,
        converged=found.balanced,
        part_sizes=found.part_sizes,
        part_weights=found.part_weights,
    )
