"""New accumulators from shards, whether live or saved."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from streameval.core import files, migration, saving
from streameval.core.accumulator import A, Accumulator
from streameval.core.plan import TWICE


def merge(shards: Iterable[A]) -> A:
    """A new accumulator with the rows of all the shards, which may come from a generator.

    If their `max_groups` or `max_pending` differ, it takes on the larger as it meets them.
    """
    # The partial results, each with the number of shards in it. Merging `DelayedLabels` rebuilds
    # its table of waiting rows, so for those only results of equal size merge, as in a merge sort.
    results: list[tuple[A, int]] = []
    seen: set[object] = set()
    for shard in shards:
        if not isinstance(shard, Accumulator):
            raise TypeError(f"merge() takes accumulators, not a {type(shard).__name__}")
        if (token := shard._identity[0]) in seen:
            raise ValueError(TWICE)
        seen.add(token)
        size, rebuilds = 1, shard._state.join is not None
        if not results or (rebuilds and results[-1][1] > 1):
            results.append((shard.fresh().merge(shard), 1))
            continue
        while results and (not rebuilds or results[-1][1] == size):
            earlier, count = results.pop()
            shard, size = _merged(earlier, shard), size + count
        results.append((shard, size))
    if not results:
        raise ValueError("merge() needs at least one accumulator")
    merged = results[0][0]
    for later, _ in results[1:]:
        merged = _merged(merged, later)
    return merged


def _merged(merged: A, shard: A) -> A:
    if "metric" in shard._options and _has_more_room(shard, merged):
        merged = shard.fresh().merge(merged)
    return merged.merge(shard)


def _has_more_room(shard: Accumulator, merged: Accumulator) -> bool:
    theirs, ours = shard._limits(), merged._limits()
    return theirs != ours and all(theirs.get(name, 0) >= ours[name] for name in ours)


def from_state_dict(state: dict[str, Any]) -> Any:
    """The accumulator that a `state_dict()` describes."""
    state = migration.upgrade(state)
    accumulator = saving.build(state)
    accumulator._state.load(state)
    return accumulator


def load(path: files.Path) -> Any:
    """The accumulator that `save` wrote. Loading never runs code from the file."""
    return from_state_dict(saving.read(path))
