"""How the body of an operator hands a batch to the library, and lays out its results."""

import functools
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils.dlpack import to_dlpack

from .. import _core, _runtime
from .._arrays import torch_stream
from .._errors import NoConvergence, StarlaWarning
from .._report import conclude, core_options
from ._arguments import How, keywords


def new_matrices(like: Tensor, rows: int, cols: int) -> Tensor:
    """By columns, as the library's results are."""
    return like.new_empty((*like.shape[:-2], cols, rows)).mT


def new_like(a: Tensor, *_: Any) -> Tensor:
    return new_matrices(a, *a.shape[-2:])


def new_values(a: Tensor, *_: Any) -> Tensor:
    return a.new_empty((*a.shape[:-2], torch.sym_min(*a.shape[-2:])), dtype=a.dtype.to_real())


def new_info(a: Tensor) -> Tensor:
    return a.new_zeros(a.shape[:-2], dtype=torch.int32)


def by_columns(a: Tensor) -> Tensor:
    return a.resolve_conj().mT.contiguous().mT


def _lent(tensor: Tensor | None) -> Any:
    if tensor is None:
        return None
    if tensor.is_conj() or tensor.is_neg():
        tensor = tensor.resolve_conj().resolve_neg()
    if tensor.ndim > 3:
        tensor = tensor.reshape(tensor.shape[:-2].numel(), *tensor.shape[-2:])
    return to_dlpack(tensor)


def run_batch(
    routine: str, how: How, a: Tensor, *others: Tensor | None, extra: tuple[Any, ...] = (), reports: bool = False
) -> _core.Batches | None:
    """Calls a method of `_core.Batches`, unless A is empty. With `reports`, a member that fails raises nothing."""
    options = _options_for(*how)
    if not a.numel():
        return None
    _runtime.start()
    stream = torch_stream(a.get_device()) if a.is_cuda else 0
    batches = _core.Batches([_lent(a), *map(_lent, others)], stream, options, True, reports)
    return conclude(getattr(batches, routine)(*extra), batches)


@functools.cache
def _options_for(math: str | None, check: bool) -> _core.Options:
    return core_options(keywords(math, check))


def by_member(routine: Callable[..., Any], new_results: Callable[[], Any], a: Tensor, *others: Tensor | None) -> Any:
    """Calls a routine for one matrix on each member. It gives a tensor or a tuple, as `new_results` does for the batch.

    The results of an empty A are zeros.
    """

    def laid_out(result: Any) -> Tensor:
        tensor = torch.as_tensor(result, device=a.device)
        return by_columns(tensor) if tensor.ndim == 2 else tensor

    if a.ndim == 2 and a.numel():
        found = routine(a, *others)
        return tuple(map(laid_out, found)) if isinstance(found, tuple) else laid_out(found)
    results = new_results()
    targets = results if isinstance(results, tuple) else (results,)
    for target in () if a.numel() else targets:
        target.zero_()
    for number, index in enumerate(np.ndindex(a.shape[:-2]) if a.numel() else (), 1):
        try:
            found = routine(a[index], *(None if other is None else other[index] for other in others))
        except NoConvergence:
            raise
        except ValueError as error:
            raise type(error)(f"matrix {number} of the batch: {error}") from None
        for target, result in zip(targets, found if isinstance(found, tuple) else (found,)):
            target[index] = result
    return results


def sharing_factors(solve: Callable[[Tensor, Tensor], Tensor], a: Tensor, b: Tensor) -> Tensor:
    """Where the members of A are one matrix in memory, as after `vmap`, their right-hand sides become its columns."""
    shared = [axis for axis in range(a.ndim - 2) if a.stride(axis) == 0 and a.shape[axis] > 1]
    if not shared:
        return solve(a, b)
    ends = list(range(-len(shared), 0))
    columns = b.movedim(shared, ends)
    distinct = a[tuple(0 if axis in shared else slice(None) for axis in range(a.ndim - 2))]
    return by_columns(solve(distinct, columns.flatten(ends[0] - 1)).reshape(columns.shape).movedim(ends, shared))


def reporting_failures(
    routine: Callable[..., tuple[Tensor, _core.Batches | None]],
    info_of: Callable[[Tensor, ValueError], int],
    reports: bool,
    a: Tensor,
    *others: Tensor,
) -> tuple[Tensor, Tensor]:
    """The result of `routine(reports, a, *others)`, with NaN for each member that fails, and LAPACK's `info` for all.

    Only a member that has failed on its own has no `info` yet. `info_of` finds that from the member and its error.
    """
    info = new_info(a)
    result, batches = routine(reports, a, *others)
    failures = batches.failures if reports and batches else []
    if not failures:
        return result, info

    def info_alone(member: int) -> int:
        index = np.unravel_index(member, a.shape[:-2])
        try:
            routine(False, a[index], *(other[index] for other in others))
        except ValueError as error:
            return info_of(a[index], error)
        return int(a.shape[-1])

    members, infos = torch.tensor([(member, own or info_alone(member)) for member, own in failures], device=a.device).T
    info.view(-1)[members] = infos.int()
    return result.masked_fill_(info[..., None, None] != 0, torch.nan), info


@contextmanager
def quietly() -> Iterator[None]:
    """For a call on a matrix of our own making, whose warnings would mislead."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", StarlaWarning)
        yield
