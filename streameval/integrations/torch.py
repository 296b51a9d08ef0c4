"""Evaluating across the ranks of `torch.distributed`. Tensors themselves need no adapter."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, TypeVar

import torch
import torch.distributed as dist
from torch.utils import data

from streameval import Accumulator
from streameval.core import saving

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
            or an invalid batch that it has not yet reported.

    >>> m = se.MAE()
    >>> m.update(torch.tensor([3.0, 0.0]), torch.zeros(2))
    >>> all_reduce(m).get()
    1.5
    """
    if not (dist.is_available() and dist.is_initialized()):
        return metric.copy()
    if dist.get_rank(group) < 0:
        raise ValueError("this rank is not in the group, so it must not call all_reduce with it")
    # One exchange, before which no rank may raise and after which all decide from the same data.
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
    _require_agreement(states, dist.get_process_group_ranks(group or dist.group.WORLD))
    merged, shard = metric.fresh(), metric.fresh()
    for state in states:  # in rank order, and this rank's from the same bytes, for equal bits
        shard.load_state_dict(state)
        merged.merge(shard)
    return merged


def _require_agreement(states: list[Any], ranks: list[int]) -> None:
    for rank, state in zip(ranks, states, strict=True):
        if isinstance(state, str):
            raise ValueError(f"all_reduce failed on rank {rank} with {state}")
    for rank, state in zip(ranks, states, strict=True):
        if found := saving.difference(states[0], state):
            raise ValueError(f"cannot merge ranks {ranks[0]} and {rank}: {found}")


def with_weights(loader: data.DataLoader[Any]) -> Iterator[tuple[Any, torch.Tensor]]:
    """Each batch of a loader with weights for `update`, so that every row counts once.

    `DistributedSampler` repeats rows to give all ranks as many. Those repeats get weight 0, and
    all other rows 1. The ranks still take the same steps, as `DistributedDataParallel` needs.

    Args:
        loader: A `DataLoader` with a `batch_size`, over a `DistributedSampler` or no sampler.

    >>> rows = torch.tensor([3.0, 0.0, 0.0])
    >>> sampler = data.DistributedSampler(rows, num_replicas=2, rank=1, shuffle=False)
    >>> list(with_weights(data.DataLoader(rows, batch_size=2, sampler=sampler)))
    [(tensor([0., 3.]), tensor([1., 0.]))]
    """
    batches: Any = loader.batch_sampler
    sampler: Any = batches.sampler if type(batches) is data.BatchSampler else None
    if not getattr(loader, "in_order", True):
        raise ValueError("with_weights() cannot tell the padding of a loader with in_order=False")
    if isinstance(sampler, data.DistributedSampler):
        # The repeats end the list that is dealt out to the ranks in turn.
        dataset: Any = sampler.dataset
        real = len(range(sampler.rank, len(dataset), sampler.num_replicas))
    elif type(sampler) in (data.SequentialSampler, data.RandomSampler):
        real = len(sampler)
    else:
        raise ValueError(
            "with_weights() cannot tell which rows this loader repeats. It needs a DataLoader "
            "with a batch_size, over a DistributedSampler or an indexed dataset with no sampler"
        )
    return _weighted(loader, batches.batch_size, len(sampler), real)


def _weighted(loader: Any, size: int, rows: int, real: int) -> Iterator[tuple[Any, torch.Tensor]]:
    for number, batch in enumerate(loader):
        positions = torch.arange(number * size, min(rows, (number + 1) * size), device="cpu")
        yield batch, (positions < real).float()
