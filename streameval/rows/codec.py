"""Values to and from strict JSON data. What is read back is checked, and never trusted."""

from __future__ import annotations

import binascii
import math
from datetime import date, datetime
from typing import Any, TypeVar

import numpy as np

from streameval.native import Array
from streameval.rows.scalars import Ordered, ordered

T = TypeVar("T")
MAX_COUNT = 2**62


class Damaged(ValueError):
    """A saved state that no accumulator could have written."""

    def __init__(self, what: str) -> None:
        super().__init__(what)

    def __str__(self) -> str:
        return f"the saved state is damaged: {self.args[0]}"


def require(holds: Any, what: str) -> None:
    if not holds:
        raise Damaged(what)


def field(data: Any, name: str, kind: type[T]) -> T:
    """`data[name]`, read as the given type. Whole numbers are counts, so never negative."""
    if not (isinstance(data, dict) and name in data):
        raise Damaged(f"{name!r} is missing")
    value: Any = data[name]
    if kind is float:
        value = read_real(value)
    elif kind is int and not (type(value) is int and 0 <= value <= MAX_COUNT):
        raise Damaged(f"{name!r} is not a count")
    if not isinstance(value, kind):
        raise Damaged(f"{name!r} is not a {kind.__name__}")
    checked: T = value
    return checked


def write_real(value: float) -> float | str:
    return float(value) if math.isfinite(value) else repr(float(value))


def read_real(value: Any) -> float:
    if type(value) is float and value == value:
        return value
    finite = type(value) is int and value.bit_length() < 1024
    require(finite or value in ("inf", "-inf"), "a number is not one")
    return float(value)


def write_array(values: Array) -> str:
    """Base64 of the little-endian items: exact, and far quicker to read than decimal text."""
    little = values.astype(values.dtype.newbyteorder("<"), copy=False)
    return binascii.b2a_base64(little.tobytes(), newline=False).decode("ascii")


def read_array(data: Any, name: str, dtype: Any) -> Array:
    text = field(data, name, str)
    try:
        raw = binascii.a2b_base64(text, strict_mode=True)
        values = np.frombuffer(raw, np.dtype(dtype).newbyteorder("<")).astype(dtype)
    except ValueError:
        raise Damaged(f"{name!r} is not an array") from None
    require(not np.isnan(values).any(), f"{name!r} holds NaN")
    return values


def write_key(key: Any) -> Any:
    if isinstance(key, tuple):
        return [write_key(part) for part in key]
    if isinstance(key, Ordered):
        return {"text": str(key), "rank": write_key(key.rank)}
    if isinstance(key, date):
        return {"datetime" if isinstance(key, datetime) else "date": key.isoformat()}
    return {"float": repr(key)} if isinstance(key, float) and math.isinf(key) else key


def read_key(data: Any) -> Any:
    if isinstance(data, list):
        return tuple(read_key(part) for part in data)
    if not isinstance(data, dict):
        return data
    if "float" in data:
        return field(data, "float", float)
    if "rank" in data:
        return ordered(field(data, "text", str), read_key(field(data, "rank", list)))
    name, kind = ("date", date) if "date" in data else ("datetime", datetime)
    try:
        return kind.fromisoformat(field(data, name, str))
    except ValueError:
        raise Damaged("a group key is not a date") from None
