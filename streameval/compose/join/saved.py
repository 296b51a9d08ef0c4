"""The waiting rows as strict JSON data. What is read back is checked, and never trusted."""

from __future__ import annotations

import math
from typing import Any

from streameval.compose.join import halves
from streameval.compose.join.waiting import DUE, ID, KEY, TIME, VALUE, WEIGHT, Half, Waiting
from streameval.rows import codec, scalars
from streameval.rows.context import Context
from streameval.rows.schema import LARGEST


def dump(waiting: Waiting) -> dict[str, Any]:
    return {
        "expired": waiting.expired,
        "duplicates": waiting.duplicates,
        "key_names": None if waiting.names is None else list(waiting.names),
        "predictions": [_written(half) for half in waiting.predictions.values()],
        "labels": [_written(half) for half in waiting.labels.values()],
        "answers": [_written(half) for half in waiting.answers.values()],
        "joined": [[id, *mark] for id, mark in waiting.joined.items()],
    }


def load(waiting: Waiting, data: Any, context: Context) -> None:
    """Fill a new `waiting`. The caller checks the predictions and labels themselves."""
    waiting.now = waiting.flushed = context.clock.latest
    waiting.follows_wall = context.clock.follows_wall
    waiting.expired = codec.field(data, "expired", int)
    waiting.duplicates = codec.field(data, "duplicates", int)
    if data.get("key_names") is not None:
        waiting.names = names = tuple(codec.field(data, "key_names", list))
        named = context.keys is not None and {str}.issuperset(map(type, names))
        codec.require(named and len(set(names)) == len(names), "the keys' names are not valid")
    waiting.names = halves.agreed(context.key_names, waiting.names)
    for name in ("predictions", "labels", "answers"):
        table = getattr(waiting, name)
        for item in codec.field(data, name, list):
            half = _read(waiting, item, name == "predictions")
            codec.require(half[ID] not in table, "an id is repeated")
            if name == "answers":
                held = waiting.default is not None and half[ID] in waiting.predictions
                codec.require(held, "a label is held for no prediction")
            else:
                codec.require(half[ID] not in waiting.predictions, "two halves were not joined")
                codec.require(half[DUE] > waiting.now, "a waiting row is older than ttl")
            table[half[ID]] = half
    waiting.rebuild_heap()
    for id, until, labelled in codec.field(data, "joined", list):
        known = id in waiting.joined or id in waiting.predictions or id in waiting.labels
        sound = type(id) in halves.IDS and type(labelled) is bool and not known
        codec.require(sound and math.isfinite(codec.read_real(until)), "a joined id is not valid")
        waiting.joined[id] = (float(until), labelled)
    codec.require(len(waiting.joined) <= waiting.limit, "there are too many joined ids")


def _read(waiting: Waiting, item: Any, is_prediction: bool) -> Half:
    codec.require(type(item) is list and len(item) == 3 + 2 * is_prediction, "a row is cut short")
    id, t = item[0], codec.read_real(item[1])
    codec.require(type(id) in halves.IDS, halves.NOT_AN_ID)
    codec.require(abs(t) <= 1e15, "a waiting row's time is out of range")
    waiting.serial += 1
    half = (t + waiting.ttl, waiting.serial, id, t, _read_value(item[2]))
    if not is_prediction:
        return half
    w, key, names = codec.read_real(item[3]), scalars.key(codec.read_key(item[4])), waiting.names
    codec.require(0.0 < w <= LARGEST, "a waiting row's weight is out of range")
    if "key" in waiting.schema.needs:
        fits = names == () or (names and isinstance(key, tuple) and len(key) == len(names))
    else:
        fits = key is None
    codec.require(fits, "a waiting row's key does not fit")
    return (*half, w, key)


def _written(half: Half) -> list[Any]:
    rest = [half[WEIGHT], codec.write_key(half[KEY])] if len(half) > WEIGHT else []
    return [half[ID], half[TIME], _write_value(half[VALUE]), *rest]


def _write_value(value: Any) -> Any:
    if type(value) is tuple:
        return list(map(_write_value, value))
    if type(value) is dict:
        return {"scores": [[label, _write_value(score)] for label, score in value.items()]}
    return None if value != value else codec.write_key(value)


def _read_value(item: Any) -> Any:
    if type(item) is list:
        return tuple(map(_read_value, item))
    if type(item) is dict and "scores" in item:
        return {label: _read_value(score) for label, score in item["scores"]}
    return codec.field(item, "float", float) if type(item) is dict else item
