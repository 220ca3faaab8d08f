"""Keeps the factors of a large matrix, or of a batch, from the forward solve for the backward one.

The factor of one matrix lives in the library, and no tensor can hold it. So a ticket stands for the factors: a tensor
with a number, which autograd saves like any other. The factors are freed with their ticket.
"""

import contextlib
import itertools
import weakref

import torch
from torch import Tensor

from .. import _solvers as plain
from .._operator import Operator as Plain
from ._arguments import How, keywords, needs_gradient
from ._batches import by_columns, new_like, run_batch
from ._ops import custom_op

_LEAST_ORDER = 512  # a smaller matrix is factored again in less time than keeping it takes


class _KeptBatch:
    """Its first solve gives the factors of A, or of Aᴴ if that is what it solves with."""

    def __init__(self) -> None:
        self.place: tuple[object, ...] | None = None
        self.lu: tuple[Tensor, Tensor, bool] | None = None

    def solve(self, a: Tensor, b: Tensor, adjoint: bool, how: How) -> Tensor | None:
        x, place = new_like(b), (a.data_ptr(), a.shape, a.stride())
        if self.place is None:
            self.place, factors, pivots = place, new_like(a), a.new_empty((*a.shape[:-1], 1), dtype=torch.int32)
            batches = run_batch("solve", how, a.mH if adjoint else a, b, x, factors, pivots)
            self.lu = (factors, pivots, adjoint) if batches and not batches.alone else None
            return x
        if self.lu is None or place != self.place:
            return None
        factors, pivots, of_adjoint = self.lu
        run_batch("solve_with_lu", how, factors, pivots, b, x, extra=(adjoint != of_adjoint,))
        return x


_kept: dict[int, Plain | _KeptBatch] = {}
_numbers = itertools.count(1)


def _new_ticket(a: Tensor) -> Tensor:
    return torch.zeros(a.shape[:-2], dtype=torch.int64, device="cpu")


@custom_op(_new_ticket, is_constant=True)
def _keep(a: Tensor) -> Tensor:
    """An operator keeps the factor that its first solve computes."""
    ticket, number = _new_ticket(a), next(_numbers)
    _kept[number] = Plain(a) if a.ndim == 2 else _KeptBatch()
    weakref.finalize(ticket.fill_(number).untyped_storage(), _kept.pop, number)
    return ticket


def ticket_for(a: Tensor, b: Tensor) -> Tensor | None:
    return _keep(a) if needs_gradient(a, b) and (a.ndim > 2 or a.shape[-1] >= _LEAST_ORDER) else None


def solve_with_ticket(ticket: Tensor | None, a: Tensor, b: Tensor, adjoint: bool, how: How) -> Tensor | None:
    """None where no factors serve, as for a copy of a ticket that has outlived them."""
    kept = _kept.get(int(ticket.flatten()[0])) if ticket is not None and ticket.numel() and b.numel() else None
    if isinstance(kept, _KeptBatch):
        return kept.solve(a, b, adjoint, how)
    if kept is not None and a.ndim == 2:
        with contextlib.suppress(ValueError):  # close() may have freed it, and any other error comes again without it
            return by_columns(plain.solve(kept.H if adjoint else kept, b, **keywords(*how)))
    return None
