"""The table of halves as strict JSON data. What is read back is checked, and never trusted."""

from __future__ import annotations

from typing import Any

import numpy as np

from streameval import native
from streameval.intake.described import Described
from streameval.join import halves as table
from streameval.join.halves import Halves
from streameval.rows import codec, scalars
from streameval.rows.context import Context
from streameval.rows.schema import LARGEST


def dump(halves: Halves) -> dict[str, Any]:
    """A column for each cell. Ids and values that are not numbers are listed with their places."""
    slots = halves.where(0, halves.size, table.GONE, 0)
    flags, partners = halves.cells(table.FLAGS, slots), halves.partners(slots)
    named = slots[flags & table.ID_OBJECT != 0].tolist()
    held = slots[flags & table.VALUE_OBJECT != 0].tolist()
    ids, numbers = halves.cells(table.ID, slots), halves.cells(table.VALUE, slots).view(np.float64)
    data = {
        "flags": flags & ((1 << table.FLAG_BITS) - 1) & ~table.OVERDUE,
        "partners": np.where(partners < 0, -1, slots.searchsorted(partners)),
        "ids": np.where(flags & table.ID_OBJECT, 0, ids),
        "times": halves.cells(table.TIME, slots).view(np.float64),
        "values": np.where(flags & table.VALUE_OBJECT, 0.0, numbers),
        "weights": halves.cells(table.WEIGHT, slots).view(np.float64),
    }
    result: dict[str, Any] = {name: codec.write_array(column) for name, column in data.items()}
    result["other_ids"] = [halves.id_of(slot) for slot in named]
    result["other_values"] = [_write(halves.value_of(slot)) for slot in held]
    for name, which in ("keys", table.KEYS), ("extras", table.EXTRAS):
        items = (
            [halves.get(which, slot) for slot in slots.tolist()] if halves.objects[which] else []
        )
        if any(item is not None for item in items):
            result[name] = list(map(codec.write_key if name == "keys" else _write, items))
    return result


def _write(value: Any) -> Any:
    if type(value) is Described:
        return {"names": value.names, "row": _write(value.values)}
    if type(value) is np.ndarray:
        return [_write(item) for item in value.tolist()]
    if type(value) is dict:
        return {"scores": [[label, _write(score)] for label, score in value.items()]}
    plain = type(value) in (int, bool, float, str) and value == value
    return codec.write_key(value) if plain else None


def _read(item: Any) -> Any:
    if type(item) is list:
        row = [_read(each) for each in item]
        floats = {float}.issuperset(map(type, row))
        return np.array(row) if floats else np.fromiter(row, object, len(row))
    if type(item) is not dict:
        return item
    if "names" in item:
        row, names = _read(codec.field(item, "row", list)), codec.field(item, "names", list)
        codec.require(len(row) == len(names), "a waiting row's names do not fit")
        return Described(row, names=names)
    if "scores" in item:
        return {label: _read(score) for label, score in item["scores"]}
    return codec.field(item, "float", float)


def invalid(error: Exception) -> Exception:
    if isinstance(error, codec.Damaged):
        return error
    return codec.Damaged(f"a waiting row is not valid ({error})")


def load_counts(data: Any) -> tuple[list[float], list[int], int, Any]:
    """The streams' clocks, the expired halves, the duplicates, and the names of the keys."""
    reached, expired = codec.field(data, "reached", list), codec.field(data, "expired", list)
    codec.require(len(reached) == 2 and len(expired) == 3, "the join's counts are cut short")
    times = [table.NEVER if t is None else codec.read_real(t) for t in reached]
    codec.require(max(times) <= 1e15, "a stream's time is out of range")
    counts = [codec.field({"expired": count}, "expired", int) for count in expired]
    names = None if data.get("key_names") is None else tuple(codec.field(data, "key_names", list))
    sound = names is None or ({str}.issuperset(map(type, names)) and len(set(names)) == len(names))
    codec.require(sound, "the keys' names are not valid")
    return times, counts, codec.field(data, "duplicates", int), names


def _columns(data: Any, holds: bool, latest: float) -> list[Any]:
    whole = [codec.read_array(data, name, np.int64) for name in ("flags", "partners", "ids")]
    real = [codec.read_array(data, name, np.float64) for name in ("times", "values", "weights")]
    (flags, partners, _), (times, _, weights) = whole, real
    n = len(flags)
    codec.require({n} == set(map(len, whole + real)), "a waiting row is cut short")
    known = (
        (flags >= 0) & (flags >> table.FLAG_BITS == 0) & (flags & (table.OVERDUE | table.GONE) == 0)
    )
    fits = (np.abs(times) <= 1e15) & (weights > 0.0) & (weights <= LARGEST)
    codec.require(
        (known & fits & (partners >= -1) & (partners < n)).all(), "a half is out of range"
    )
    paired, is_open, ready = partners >= 0, flags & table.OPEN != 0, flags & table.READY != 0
    is_label = flags & table.IS_LABEL != 0
    mutual = (partners[partners] == np.arange(n)) & (is_label != is_label[partners])
    may_be_open = holds & ~is_label
    sound = np.where(paired, mutual & (may_be_open | ~is_open), ~ready)
    sound &= ~(ready & (holds | ready[partners] | (times > latest) & ~is_label))
    codec.require(sound.all(), "two halves contradict each other")
    return whole + real


def load(data: Any, ttl: float, holds: bool, context: Context) -> Halves:
    """The table that `dump` wrote. The caller checks the values themselves."""
    flags, partners, ids, times, numbers, weights = _columns(data, holds, context.clock.latest)
    n = len(flags)
    halves = Halves(ttl, holds, n)
    halves.begin(n)
    for cell, column in enumerate([ids, times, numbers, weights, partners, flags]):
        halves.array[:, cell] = column.view(np.int64)
    halves.end = n
    try:
        _load_objects(halves, data, flags, context)
    except (ValueError, TypeError, RecursionError) as error:
        raise invalid(error) from None
    halves.link(n, False, table.INF)
    halves.commit()
    return halves


def _load_objects(halves: Halves, data: Any, flags: native.Array, context: Context) -> None:
    named, held = (
        np.flatnonzero(flags & table.ID_OBJECT),
        np.flatnonzero(flags & table.VALUE_OBJECT),
    )
    for slot, id in zip(named.tolist(), codec.field(data, "other_ids", list), strict=True):
        codec.require(type(id) in (int, str), "an id is not one")
        halves.unmark(slot, table.ID_OBJECT)
        halves.set_id(slot, id)
    for slot, item in zip(held.tolist(), codec.field(data, "other_values", list), strict=True):
        halves.unmark(slot, table.VALUE_OBJECT)
        halves.set_value(slot, _read(item))
    names = data.get("key_names")
    codec.require(names is None or context.keys is not None, "there are keys but no groups")
    for name, which in ("keys", table.KEYS), ("extras", table.EXTRAS):
        items = codec.field(data, name, list) if name in data else [None] * halves.end
        codec.require(len(items) == halves.end, "a waiting row is cut short")
        for slot in range(halves.end if name in data or (names and name == "keys") else 0):
            item = (
                scalars.key(codec.read_key(items[slot])) if name == "keys" else _read(items[slot])
            )
            waits = halves.flags(slot) & (table.IS_LABEL | table.OPEN) == table.OPEN
            if name == "keys" and names and waits:
                fits = isinstance(item, tuple) and len(item) == len(names)
                codec.require(fits, "a waiting row's key does not fit")
            codec.require(name == "keys" or item is None or type(item) is dict, "bad keywords")
            halves.put(which, slot, item)
