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
        data[name] = codebook.labels.copy()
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
    """Fill a new context with what `dump` wrote."""
    draft = context.begin()
    draft.counted = codec.field(data, "counted", int)
    draft.skipped = codec.field(data, "skipped", int)
    saved = {name: codec.field(data, name, list) for name in context.codebooks}
    if "facts" in data:
        draft.facts = codec.field(data, "facts", dict).copy()
        codec.require({int, str}.issuperset(map(type, draft.facts.values())), "a fact is not one")
    if context.keys is not None:
        saved["keys"] = [codec.read_key(key) for key in saved["keys"]]
        _load_key_names(draft, data, saved["keys"])
    if draft.clock is not None:
        latest = draft.clock.latest = codec.field(data, "latest", float)
        codec.require(abs(latest) <= 1e15 or (latest < 0 and not draft.counted), "bad clock")
        draft.clock.earliest = -math.inf
        draft.clock.follows_wall = codec.field(data, "follows_wall", bool)
        draft.late = codec.field(data, "late", int)
    if context.schema.resampled:
        _load_streams(draft, data)
    try:
        if context.schema.per_column:
            _load_columns(draft, data)
        for name, codebook in context.codebooks.items():
            codebook.admit_all(saved[name])
    except InputError as error:
        raise codec.Damaged(str(error)) from None
    context.commit()
    for name, codebook in context.codebooks.items():
        codec.require(codebook.labels == saved[name], f"{name!r} repeats or lacks a label")


def _load_columns(draft: Context, data: Any) -> None:
    draft.settle_width(codec.field(data, "width", int))
    codec.require(draft.width <= MAX_CLASSES, "there are too many columns")
    if "column_names" in data:
        names = codec.field(data, "column_names", list)
        fit = {int, str}.issuperset(map(type, names)) and len(set(names)) == len(names)
        codec.require(fit and len(names) == draft.width, "the columns' names do not fit")
        draft.column_names = tuple(names)


def _load_key_names(draft: Context, data: Any, keys: list[Any]) -> None:
    if data.get("key_names") is None:
        codec.require(not keys, "the keys have no names")
        return
    draft.key_names = names = tuple(codec.field(data, "key_names", list))
    codec.require({str}.issuperset(map(type, names)), "a key's name is not text")
    for key in keys if names else ():
        fits = isinstance(key, tuple) and len(key) == len(names)
        codec.require(fits, "a key does not fit its names")


def _load_streams(draft: Context, data: Any) -> None:
    draft.streams = {}
    for entry in codec.field(data, "streams", list):
        start, drawn = codec.field(entry, "start", int), codec.field(entry, "drawn", int)
        codec.require(start < 2**52, "a random stream is out of range")
        draft.streams[start] = drawn
    if data.get("stream") is not None:
        draft.stream = codec.field(data, "stream", int)
        codec.require(draft.stream in draft.streams, "the random stream is not listed")
        draft.drawn = draft.streams.pop(draft.stream)
    draft.shard = None if data.get("shard") is None else codec.field(data, "shard", int)
