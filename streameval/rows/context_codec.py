"""A context as plain data. What is read back is checked, and never trusted."""

from __future__ import annotations

import math
from typing import Any

from streameval.rows import codec
from streameval.rows.context import Context
from streameval.rows.errors import InputError
from streameval.rows.schema import MAX_CLASSES


def dump(context: Context) -> dict[str, Any]:
    schema, clock = context.schema, context.clock
    data: dict[str, Any] = {"counted": context.counted, "skipped": context.skipped}
    for name, codebook in context.codebooks.items():
        data[name] = list(codebook.labels)
    if context.facts:
        data["facts"] = context.facts.copy()
    if context.keys is not None:
        data["keys"] = [codec.write_key(key) for key in data["keys"]]
        data["key_names"] = None if context.key_names is None else list(context.key_names)
    if clock is not None:
        data["latest"] = codec.write_real(clock.latest)
        data["follows_wall"], data["late"] = clock.follows_wall, context.late
    if schema.per_column:
        data["width"] = context.width
        if context.column_names != schema.column_names:
            data["column_names"] = list(context.column_names or ())
    if schema.resampled:
        streams = context.all_streams()
        data["streams"] = [{"start": start, "drawn": streams[start]} for start in streams]
        data["stream"] = None if context.stream < 0 else context.stream
        data["shard"] = context.shard
    return data


def load(context: Context, data: Any) -> None:
    """Fill a new context with what `dump` wrote. If this raises, the context is of no use."""
    context.counted = codec.field(data, "counted", int)
    context.skipped = codec.field(data, "skipped", int)
    saved = {name: codec.field(data, name, list) for name in context.codebooks}
    if "facts" in data:
        context.facts = codec.field(data, "facts", dict).copy()
        for fact in context.facts.values():
            codec.require(type(fact) is int or type(fact) is str, "a fact is not one")
    if context.keys is not None:
        saved["keys"] = [codec.read_key(key) for key in saved["keys"]]
        _load_key_names(context, data, saved["keys"])
    if context.clock is not None:
        latest = context.clock.latest = codec.field(data, "latest", float)
        codec.require(abs(latest) <= 1e15 or (latest < 0 and not context.counted), "bad clock")
        context.clock.earliest = -math.inf
        context.clock.follows_wall = codec.field(data, "follows_wall", bool)
        context.late = codec.field(data, "late", int)
    if context.schema.resampled:
        _load_streams(context, data)
    try:
        if context.schema.per_column:
            _load_columns(context, data)
        for name, codebook in context.codebooks.items():
            if saved[name]:
                codebook.admit_all(saved[name])
    except InputError as error:
        raise codec.Damaged(str(error)) from None
    for name, codebook in context.codebooks.items():
        codebook.commit()
        codec.require(codebook.labels == saved[name], f"{name!r} repeats or lacks a label")


def _load_columns(context: Context, data: Any) -> None:
    context.settle_width(codec.field(data, "width", int))
    codec.require(context.width <= MAX_CLASSES, "there are too many columns")
    if "column_names" in data:
        names = codec.field(data, "column_names", list)
        fit = {int, str}.issuperset(map(type, names)) and len(set(names)) == len(names)
        codec.require(fit and len(names) == context.width, "the columns' names do not fit")
        context.column_names = tuple(names)


def _load_key_names(context: Context, data: Any, keys: list[Any]) -> None:
    if data.get("key_names") is None:
        codec.require(not keys, "the keys have no names")
        return
    context.key_names = names = tuple(codec.field(data, "key_names", list))
    codec.require({str}.issuperset(map(type, names)), "a key's name is not text")
    for key in keys if names else ():
        fits = isinstance(key, tuple) and len(key) == len(names)
        codec.require(fits, "a key does not fit its names")


def _load_streams(context: Context, data: Any) -> None:
    context.streams = {}
    for entry in codec.field(data, "streams", list):
        start, drawn = codec.field(entry, "start", int), codec.field(entry, "drawn", int)
        codec.require(start < 2**52, "a random stream is out of range")
        context.streams[start] = drawn
    if data.get("stream") is not None:
        context.stream = codec.field(data, "stream", int)
        codec.require(context.stream in context.streams, "the random stream is not listed")
        context.drawn = context.streams.pop(context.stream)
    context.shard = None if data.get("shard") is None else codec.field(data, "shard", int)
