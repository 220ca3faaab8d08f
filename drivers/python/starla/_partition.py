"""Graph partitioning."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from . import _core, _runtime, _sources
from ._arrays import Array, Dense
from ._operator import Input, Operand
from ._report import Options, choice, conclude, core_options
from ._spectra import PRECONDITIONERS

if TYPE_CHECKING:
    from typing_extensions import Unpack


def _graph_of(given: Input, vertex_weights: ArrayLike | None) -> dict[str, Any]:
    none = np.empty(0, np.int64)
    graph = {"path": b"", "starts": none, "neighbours": none, "edge_weights": np.empty(0), "vertex_weights": none}
    if _sources.is_path(given.given):
        if vertex_weights is not None:
            raise ValueError("vertex_weights needs a graph in memory; a METIS file has its own")
        return {**graph, "path": _sources.encoded_path(given.given)}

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
    if vertex_weights is not None:
        weights = np.asarray(vertex_weights)
        if weights.shape != shape[:1] or weights.dtype.kind not in "iu":
            raise ValueError(f"vertex_weights must be {shape[0]} integers")
        graph["vertex_weights"] = np.ascontiguousarray(weights, np.int64)
    magnitudes = np.abs(values.astype(np.result_type(values, float))).astype(float)
    return {**graph, "starts": starts, "neighbours": np.ascontiguousarray(neighbours), "edge_weights": magnitudes}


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
    how = core_options(
        options,
        parts=parts,
        imbalance=imbalance,
        refine=refine,
        weighted=weighted,
        laplacian=choice("laplacian", laplacian, ["auto", "combinatorial", "normalized", "generalized"]),
        preconditioner=choice("preconditioner", preconditioner, PRECONDITIONERS),
        **_graph_of(given, vertex_weights),
    )
    _runtime.start()
    outcome = _core.partition(how)
    reached = f"the best reached has a part of {outcome['imbalance']:.4g} times the mean"
    return conclude(outcome, given.home.take(outcome["values"], "int32"), f"the weights allow no balance: {reached}")
