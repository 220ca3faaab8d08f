"""The compressed rows of a graph in PyTorch's tensors, made on their own device. Unusual input gives None."""

import sys
from typing import Any

Rows = tuple[Any, Any, Any]
"""The starts of the rows and the neighbours in 32 bits, and the edges' weights in FP64 or None."""

_MOST_ENTRIES = 2**31 - 3


def _rows(rows: Any, columns: Any, weights: Any, count: int) -> Rows | None:
    """Of entries that are sorted by rows."""
    torch = sys.modules["torch"]
    if not (len(rows) > 0 and 0 < count <= _MOST_ENTRIES - len(rows)):
        return None
    if weights is not None and not (weights.isfinite() & (weights > 0)).all():
        return None
    starts = torch.searchsorted(rows.contiguous(), torch.arange(count + 1, device=rows.device), out_int32=True)
    return starts, columns.int().contiguous(), weights


def rows_of_edge_index(ends: Any, vertices: int | None, weights: Any) -> Rows | None:
    torch = sys.modules["torch"]
    is_usual = ends.layout == torch.strided and ends.dtype in (torch.int32, torch.int64) and ends.ndim == 2
    if not is_usual or len(ends) != 2 or not ends.numel():
        return None
    if weights is not None and not (
        torch.is_tensor(weights) and weights.shape == ends.shape[1:] and not weights.is_complex()
    ):
        return None
    least, most = (int(index) for index in ends.aminmax())
    count = most + 1 if vertices is None else vertices
    if not 0 <= least <= most < count <= _MOST_ENTRIES:
        return None
    keys, order = (ends[0].long() * count + ends[1]).sort(stable=True)
    weights = None if weights is None else weights.detach().to(ends.device, torch.float64)[order]
    return _rows(keys // count, keys % count, weights, count)


def rows_of_matrix(a: Any, weighted: bool) -> Rows | None:
    torch = sys.modules["torch"]
    if a.layout == torch.strided or a.ndim != 2 or a.dense_dim() != 0 or a.shape[0] != a.shape[1]:
        return None
    entries = a.detach().to_sparse_coo().coalesce()
    values = entries.values()
    if not entries.indices().numel() or not 0 <= entries.indices().min() <= entries.indices().max() < len(a):
        return None
    if not weighted and not values.ne(0).all():
        return None
    weights = values.to(torch.promote_types(values.dtype, torch.float64)).abs() if weighted else None
    return _rows(entries.indices()[0], entries.indices()[1], weights, len(a))
