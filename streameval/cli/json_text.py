"""Writes JSON from columns, just as `json.dumps` would write it from a dict for each row."""

import json
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from json.encoder import encode_basestring_ascii
from typing import Any

import numpy as np

from streameval.native import Array

encode = json.JSONEncoder(allow_nan=False, default=str, check_circular=False).encode


@dataclass
class Written:
    """A value that is JSON already. It comes in pieces, since it may be too long to hold."""

    pieces: Iterable[str]


def each(items: list[Any]) -> Iterator[str]:
    """The JSON of each item."""
    return map(encode_basestring_ascii if set(map(type, items)) == {str} else encode, items)


def numbers(column: Array) -> list[Any]:
    """Items that print as JSON, which has null for NaN and infinity."""
    items: list[Any]
    if column.dtype == float and "pyarrow" in sys.modules:
        # Arrow writes floats five times as fast, and within the limits below just as Python does.
        # `merge` runs without it.
        from streameval.cli.values.numbers import from_numpy

        items, sizes = from_numpy(column).cast("string").to_pylist(), np.abs(column)
        for place in np.flatnonzero((sizes < 1e-4) | (sizes >= 1e9) | (sizes == np.floor(sizes))):
            items[place] = column.item(place)
    else:
        items = column.tolist()
    for place in np.flatnonzero(~np.isfinite(column)):
        items[place] = "null"
    return items


def objects(columns: dict[str, Any]) -> Iterable[str]:
    """A JSON object for each row of these columns, whose items are JSON when they are printed.

    A dict of columns is an inner object. All rows fill one template, which is far quicker than to
    encode a dict for each.
    """
    flat = []

    def template(columns: dict[str, Any]) -> str:
        members = []
        for name, column in columns.items():
            flat.extend([] if isinstance(column, dict) else [column])
            value = template(column) if isinstance(column, dict) else "%s"
            members.append(f"{encode(name).replace('%', '%%')}: {value}")
        return f"{{{', '.join(members)}}}"

    return map(template(columns).__mod__, zip(*flat, strict=True))


def array(items: Iterable[str]) -> str:
    return f"[{', '.join(items)}]"


def pieces(value: object) -> Iterator[str]:
    """As `encode`, but a dict may hold values that are `Written`."""
    if isinstance(value, dict) and value:
        for index, (name, item) in enumerate(value.items()):
            yield f"{', ' if index else '{'}{encode(name)}: "
            yield from pieces(item)
        yield "}"
    else:
        yield from value.pieces if isinstance(value, Written) else [encode(value)]
