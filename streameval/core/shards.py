"""New accumulators from shards, whether live or saved."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from streameval.core import saving
from streameval.core.accumulator import A, Accumulator, Path


def merge(shards: Iterable[A]) -> A:
    """A new accumulator with the rows of all the shards, which may come from a generator."""
    merged = None
    for shard in shards:
        if not isinstance(shard, Accumulator):
            raise TypeError(f"merge() takes accumulators, not a {type(shard).__name__}")
        merged = (shard.fresh() if merged is None else merged).merge(shard)
    if merged is None:
        raise ValueError("merge() needs at least one accumulator")
    return merged


def from_state_dict(state: dict[str, Any]) -> Any:
    """The accumulator that a `state_dict()` describes."""
    saving.check_format(state)
    accumulator = saving.build(state)
    accumulator._state.load(state)
    return accumulator


def load(path: Path) -> Any:
    """The accumulator that `save` wrote. Loading never runs code from the file."""
    return from_state_dict(saving.read(path))
