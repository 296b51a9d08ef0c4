"""Evaluating across the ranks of `torch.distributed`. Tensors themselves need no adapter."""

from __future__ import annotations

import zlib
from collections.abc import Iterator
from typing import Any, TypeVar

import torch
import torch.distributed as dist
from torch.utils import data

from streameval import Accumulator
from streameval.core import saving
from streameval.integrations import padding
from streameval.rows.context import REDUCTION

A = TypeVar("A", bound=Accumulator)


def all_reduce(metric: A, group: dist.ProcessGroup | None = None) -> A:
    """A new accumulator with the rows of every rank, the same on all of them.

    Every rank of the group must call it, whether or not it has rows. `metric` stays as it is, so
    calling again counts nothing twice. Without a process group the result is a copy.

    Args:
        metric: This rank's metric, suite or mergeable wrapper.
        group: The process group; by default, all ranks.

    Raises:
        ValueError: On every rank, if any has other options, labels that do not go with the rest,
            or an invalid batch that it has not yet reported; or if two hold the result of the
            same earlier call, as after loading its checkpoint on every rank.

    >>> m = se.MAE()
    >>> m.update(torch.tensor([3.0, 0.0]), torch.zeros(2))
    >>> all_reduce(m).get()
    1.5
    """
    if not (dist.is_available() and dist.is_initialized()):
        return _marked(metric.copy(), [0])
    if dist.get_rank(group) < 0:
        raise ValueError("this rank is not in the group, so it must not call all_reduce with it")
    # A rank that raised before the exchange would leave the others waiting. So each sends its state
    # or its error, and all decide from the same messages.
    failure = None
    message: dict[str, Any] | str
    try:
        if not isinstance(metric, Accumulator):
            raise TypeError(f"all_reduce() takes an accumulator, not a {type(metric).__name__}")
        message = metric.state_dict()
    except Exception as error:
        failure, message = error, f"{type(error).__name__}: {error}"
    states: list[Any] = [None] * dist.get_world_size(group)
    dist.all_gather_object(states, message, group)
    if failure is not None:
        raise failure
    ranks = dist.get_process_group_ranks(group or dist.group.WORLD)
    _require_agreement(states, ranks)
    merged, shard = metric.fresh(), metric.fresh()
    # Every rank merges the exchanged states in rank order, so that all get the same bits.
    for state in states:
        shard.load_state_dict(state)
        merged.merge(shard)
    return _marked(merged, ranks)


def _marked(merged: A, ranks: list[int]) -> A:
    """Tag a result, so that a later `all_reduce` can tell if several ranks have loaded it."""
    if merged.counted:
        name = zlib.crc32(repr((ranks, merged.counted)).encode())
        context = merged._state.context
        context.facts = {**context.facts, REDUCTION: name}
    return merged


def _require_agreement(states: list[Any], ranks: list[int]) -> None:
    for rank, state in zip(ranks, states, strict=True):
        if isinstance(state, str):
            raise ValueError(f"all_reduce failed on rank {rank} with {state}")
    for rank, state in zip(ranks, states, strict=True):
        if found := saving.difference(states[0], state):
            raise ValueError(f"cannot merge ranks {ranks[0]} and {rank}: {found}")
    holders: dict[int, int] = {}
    for rank, state in zip(ranks, states, strict=True):
        reduction = state["context"].get("facts", {}).get(REDUCTION)
        if reduction is not None and holders.setdefault(reduction, rank) != rank:
            raise ValueError(
                f"ranks {holders[reduction]} and {rank} both hold the rows of an earlier "
                "all_reduce, which would count twice. Load its result, or go on from it, on one "
                "rank only, and start the others empty"
            )


class WeightedLoader:
    """What `with_weights` returns. Like its loader, it has a length and serves for every epoch."""

    def __init__(self, loader: Any) -> None:
        self.loader = loader
        self._layout()

    def _layout(self) -> padding.Layout:
        # A loader that loads a state may begin anywhere in its epoch.
        resumable = hasattr(getattr(self.loader, "base_dataloader", self.loader), "load_state_dict")
        layout = None if resumable else padding.layout(self.loader)
        if layout is None:
            raise ValueError(
                "with_weights() cannot tell which rows this loader repeats. It needs a DataLoader "
                "with a batch_size, over an indexed dataset, with no sampler or with PyTorch's "
                "own DistributedSampler. Accelerate may have prepared it, without "
                "dispatch_batches. It must not be stateful or have in_order=False"
            )
        return layout

    def __len__(self) -> int:
        return len(self.loader)

    def __iter__(self) -> Iterator[tuple[Any, torch.Tensor]]:
        layout = self._layout()
        for number, batch in enumerate(self.loader):
            size, real = layout.rows(number)
            yield batch, (torch.arange(size, device="cpu") < real).float()


def with_weights(loader: data.DataLoader[Any]) -> WeightedLoader:
    """Each batch of a loader with weights for `update`, so that every row counts once.

    `DistributedSampler` and Accelerate repeat rows to give all ranks as many. Those repeats get
    weight 0, and all other rows 1. The ranks still take the same steps, as
    `DistributedDataParallel` needs.

    Args:
        loader: A `DataLoader` with a `batch_size`, over a `DistributedSampler` or no sampler; or
            one that Accelerate has prepared.

    >>> rows = torch.tensor([3.0, 0.0, 0.0])
    >>> sampler = data.DistributedSampler(rows, num_replicas=2, rank=1, shuffle=False)
    >>> list(with_weights(data.DataLoader(rows, batch_size=2, sampler=sampler)))
    [(tensor([0., 3.]), tensor([1., 0.]))]
    """
    return WeightedLoader(loader)
