"""Values to and from plain data. What is read back is checked, and never trusted.

The data is strict JSON, except that an array is its bytes. A pickle carries those as they are,
and `as_json` writes them in base64 for everything else.
"""

from __future__ import annotations

import binascii
import math
import sys
from datetime import date, datetime
from typing import Any, TypeVar

import numpy as np

from streameval import native
from streameval.rows.scalars import Ordered, ordered

T = TypeVar("T")
MAX_COUNT = 2**62
MISSING = object()
SWAPS_BYTES = sys.byteorder == "big"
FROM_BUFFER: Any = np.frombuffer


class Damaged(ValueError):
    """A saved state that no accumulator could have written."""

    def __init__(self, what: str) -> None:
        super().__init__(what)

    def __str__(self) -> str:
        return f"the saved state is damaged: {self.args[0]}"


def require(holds: Any, what: str) -> None:
    if not holds:
        raise Damaged(what)


def _entry(data: Any, name: str) -> Any:
    if type(data) is dict:  # Cython compiles `get` on an exact dict to a direct lookup.
        plain: dict[str, Any] = data
        return plain.get(name, MISSING)
    return data.get(name, MISSING) if isinstance(data, dict) else MISSING


def field(data: Any, name: str, kind: type[T]) -> T:
    """`data[name]`, read as the given type. Whole numbers are counts, so never negative."""
    value: Any = _entry(data, name)
    if value is MISSING:
        raise Damaged(f"{name!r} is missing")
    if kind is float:
        value = read_real(value)
    elif kind is int and not (type(value) is int and 0 <= value <= MAX_COUNT):
        raise Damaged(f"{name!r} is not a count")
    if type(value) is not kind and not isinstance(value, kind):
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


def write_sum(pair: list[float]) -> list[float | str]:
    """A total and its rounding error."""
    return [write_real(pair[0]), write_real(pair[1])]


def read_sum(data: Any, name: str) -> list[float]:
    saved = field(data, name, list)
    pair = [read_real(x) for x in saved]
    if len(pair) != 2 or not math.isfinite(pair[1]):
        raise Damaged(f"{name!r} is not a sum")
    return pair


def write_array(values: native.Array) -> bytes:
    """The little-endian items, which are exact and far quicker to read than decimal text."""
    return (values.byteswap() if SWAPS_BYTES else values).tobytes()


def read_array(data: Any, name: str, dtype: Any) -> native.Array:
    """A new array from what `write_array` wrote, or from that in base64."""
    raw = _entry(data, name)
    text = None if type(raw) is bytes else field(data, name, str)
    try:
        raw = raw if text is None else binascii.a2b_base64(text, strict_mode=True)
        view = FROM_BUFFER(raw, dtype)
    except ValueError:
        raise Damaged(f"{name!r} is not an array") from None
    values: native.Array = view.byteswap() if SWAPS_BYTES else view.copy()
    if native.holds_f64(values):
        reals, missing = native.f64(values, 0), False
        for i in range(values.shape[0]):
            missing |= reals[i] != reals[i]
        if missing:
            raise Damaged(f"{name!r} holds NaN")
    return values


def as_json(data: Any) -> Any:
    """Replace each array in newly written data by its base64 text, in place."""
    if type(data) is bytes:
        return binascii.b2a_base64(data, newline=False).decode("ascii")
    if type(data) is dict or type(data) is list:
        for place, item in data.items() if type(data) is dict else enumerate(data):
            if type(item) is bytes or type(item) is dict or type(item) is list:
                data[place] = as_json(item)
    return data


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
        require(type(data) is not float or math.isfinite(data), "a group key is not a number")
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
