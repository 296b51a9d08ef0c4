"""The table of waiting rows as strict JSON data. What is read back is never trusted."""

from __future__ import annotations

from typing import Any

import numpy as np

from streameval.intake.described import Described
from streameval.join import _row, ids
from streameval.join import table as tables
from streameval.join.matching import Matcher
from streameval.join.table import Table
from streameval.rows import codec, scalars
from streameval.rows.context import Context
from streameval.rows.schema import LARGEST

SIDES = ("prediction", "label")


def _has(flags: Any, side: int) -> Any:
    return flags & (_row.HAS << side) != 0


def _is_held(flags: Any, side: int) -> Any:
    """Which rows still need this side's value."""
    return _has(flags, side) & (flags & (_row.OPEN | _row.READY) != 0)


def dump(table: Table) -> dict[str, Any]:
    """The table as an array for each cell, with lists for the ids and values that are objects."""
    slots = table.where(_row.GONE, 0)
    flags = table.cells(_row.FLAGS, slots) & ((1 << _row.FLAG_BITS) - 1)
    flags &= ~(_row.OVERDUE | 3 * _row.STAGED | (~flags & 3 * _row.HAS) * _row.OBJECT)
    flags &= np.where(_has(flags, 0), -1, ~_row.LATE)
    named, predicted = flags & _row.ID_OBJECT != 0, slots[_is_held(flags, _row.PREDICTION)]
    arrays = {"flags": flags, "ids": np.where(named, 0, table.cells(_row.ID, slots))}
    data: dict[str, Any] = {"other_ids": table.listed(_row.IDS, slots[named]), "uuids": "hex"}
    for side in range(2):
        listed = flags & (_row.OBJECT << side) != 0
        times = table.cells(_row.TIME + side, slots[_has(flags, side)])
        numbers = table.cells(_row.VALUE + side, slots[_is_held(flags, side) & ~listed])
        arrays[f"{SIDES[side]}_times"], arrays[f"{SIDES[side]}s"] = times, numbers
        objects = table.listed(_row.VALUES + side, slots[listed])
        data[f"other_{SIDES[side]}s"] = list(map(_write, objects))
    if table.weights is not None and (table.weights[predicted] != 1.0).any():
        arrays["weights"] = table.weights[predicted]
    for name, which in ("keys", _row.KEYS), ("extras", _row.EXTRAS):
        items = table.listed(which, predicted)
        if any(item is not None for item in items):
            data[name] = list(map(codec.write_key if name == "keys" else _write, items))
    return data | {name: codec.write_array(array) for name, array in arrays.items()}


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
    times = [tables.NEVER if t is None else codec.read_real(t) for t in reached]
    codec.require(max(times) <= 1e15, "a stream's time is out of range")
    counts = [codec.field({"expired": count}, "expired", int) for count in expired]
    names = None if data.get("key_names") is None else tuple(codec.field(data, "key_names", list))
    sound = names is None or ({str}.issuperset(map(type, names)) and len(set(names)) == len(names))
    codec.require(sound, "the keys' names are not valid")
    return times, counts, codec.field(data, "duplicates", int), names


def _read_flags(data: Any, holds: bool) -> Any:
    flags = codec.read_array(data, "flags", np.int64)
    known = 3 * (_row.HAS | _row.OBJECT) | _row.ID_OBJECT | _row.OPEN | _row.READY | _row.LATE
    is_open, ready, whole = (
        flags & _row.OPEN != 0,
        flags & _row.READY != 0,
        _has(flags, 0) & _has(flags, 1),
    )
    sound = (flags & ~known == 0) & (_has(flags, 0) | (is_open & _has(flags, 1)))
    sound &= ~(is_open & (ready | (whole & (not holds)))) & ~(ready & (holds | ~whole))
    for side in range(2):
        sound &= _is_held(flags, side) | (flags & (_row.OBJECT << side) == 0)
    codec.require(sound.all(), "a waiting row contradicts itself")
    return flags


def load(data: Any, ttl: float, holds: bool, context: Context) -> Matcher:
    """The table that `dump` wrote. The caller checks the values themselves."""
    flags = _read_flags(data, holds)
    table = Table(ttl, holds, len(flags))
    try:
        _load_cells(table, data, flags, context.clock.latest)
        _load_objects(table, data, flags, context)
    except (ValueError, TypeError, RecursionError) as error:
        raise invalid(error) from None
    matcher, table.end = Matcher(table), len(flags)
    matcher.adopt_rows()
    return matcher


def _column(data: Any, name: str, dtype: Any, rows: Any) -> Any:
    """A saved array that has a value for each of these rows, with 0 for the others."""
    values, column = codec.read_array(data, name, dtype), np.zeros(len(rows), dtype)
    codec.require(len(values) == np.count_nonzero(rows), "a waiting row is cut short")
    column[rows] = values
    return column


def _load_cells(table: Table, data: Any, flags: Any, latest: float) -> None:
    cells: Any = table.array
    cells[:, _row.FLAGS], cells[:, _row.ID] = (
        flags,
        _column(data, "ids", np.int64, flags >= 0),
    )
    for side in range(2):
        times = _column(data, f"{SIDES[side]}_times", np.float64, _has(flags, side))
        early = times[flags & _row.READY != 0] > latest if side == _row.PREDICTION else False
        codec.require((np.abs(times) <= 1e15).all() and not np.any(early), "a time is out of range")
        plain = _is_held(flags, side) & (flags & (_row.OBJECT << side) == 0)
        numbers = _column(data, f"{SIDES[side]}s", np.float64, plain)
        cells[:, _row.TIME + side] = times.view(np.int64)
        cells[:, _row.VALUE + side] = numbers.view(np.int64)
    if "weights" in data:
        held = _is_held(flags, _row.PREDICTION)
        weights = np.where(held, _column(data, "weights", np.float64, held), 1.0)
        codec.require(((weights > 0.0) & (weights <= LARGEST)).all(), "a weight is out of range")
        table.weights = weights


def _listed(data: Any, name: str, rows: Any) -> Any:
    return zip(np.flatnonzero(rows).tolist(), codec.field(data, name, list), strict=True)


def _load_objects(table: Table, data: Any, flags: Any, context: Context) -> None:
    table.forms = 0 if (flags & _row.ID_OBJECT).all() else _row.INTEGERS
    for slot, id in _listed(data, "other_ids", flags & _row.ID_OBJECT):
        codec.require(type(id) in (int, str), "an id is not one")
        id = id if "uuids" in data else ids.restored(id)
        table.i64[slot * _row.CELLS + _row.ID] = ids.cell_of(id, table)
        table.put(_row.IDS, slot, id)
        table.unmark(slot, _row.ID_OBJECT if _row.fits(id) else 0)
    for side in range(2):
        for slot, item in _listed(data, f"other_{SIDES[side]}s", flags & (_row.OBJECT << side)):
            table.unmark(slot, _row.OBJECT << side)
            table.set_value(slot, side, _read(item))
    names, held = data.get("key_names"), _is_held(flags, _row.PREDICTION)
    codec.require(names is None or context.keys is not None, "there are keys but no groups")
    for slot, item in (
        _listed(data, "keys", held) if "keys" in data or (names and held.any()) else ()
    ):
        key = scalars.key(codec.read_key(item))
        fits = not names or (isinstance(key, tuple) and len(key) == len(names))
        codec.require(fits, "a waiting row's key does not fit")
        table.put(_row.KEYS, slot, key)
    for slot, item in _listed(data, "extras", held) if "extras" in data else ():
        extras = _read(item)
        codec.require(extras is None or type(extras) is dict, "a row's keywords are not valid")
        table.put(_row.EXTRAS, slot, extras)
