"""What a single Python value means as a number, a time, a label or a group key."""

from __future__ import annotations

import contextlib
import enum
import math
import sys
from datetime import UTC, date, datetime, time, tzinfo
from typing import Any

import numpy as np
from numpy import floating, generic, integer

from streameval import native
from streameval.rows.errors import InputError

NAN = float("nan")
EPOCH = datetime(1970, 1, 1)
FLOAT64, NUMPY_BOOL, DURATION = np.float64, np.bool_, np.timedelta64
NOT_NUMBERS = (str, bytes, complex, np.generic)
NULL_TYPES = ("NoneType", "NAType", "NaTType", "MaskedConstant")
# The default of y_pred and by=. It is not None, which they can take as a missing value.
NOT_GIVEN: Any = ...


class Ordered(str):
    """A group key that is text, and sorts by `rank` among others like it, as a bin of ages does."""

    rank: tuple[Any, ...]

    def __lt__(self, other: str) -> bool:
        return key_order(self) < key_order(other)

    def __gt__(self, other: str) -> bool:
        return key_order(self) > key_order(other)


def ordered(text: str, rank: tuple[Any, ...]) -> Ordered:
    key = Ordered(text)
    key.rank = rank
    return key


def is_plain(value: Any) -> bool:
    """Whether the value is a Python or NumPy scalar, safe to hash and compare."""
    kind = type(value)
    return kind is int or kind is bool or kind is float or isinstance(value, (str, generic))


def plain_number(value: Any) -> float:
    """A Python or NumPy number as a float. Anything else gives NaN."""
    if type(value) is float:
        return value
    small = native.small_int(value)
    if small >= 0:
        return float(small)
    if type(value) is FLOAT64:
        real: float = value
        return float(real)
    if type(value) is DURATION:  # NumPy counts it among the integers
        return NAN
    if isinstance(value, (int, float, floating, integer)) or type(value) is NUMPY_BOOL:
        try:
            return float(value)
        except (OverflowError, TypeError):
            return NAN
    return NAN


def number(value: Any) -> float:
    """Any kind of number, such as a Decimal or a tensor of one item, or else NaN."""
    result = plain_number(value)
    if result == result or isinstance(value, NOT_NUMBERS):
        return result
    value = unwrapped(value)
    if value is None or isinstance(value, NOT_NUMBERS):
        return NAN
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        return NAN


def unwrapped(value: Any) -> Any:
    """The Python value inside a library's scalar, with None for every kind of null."""
    if type(value).__name__ in NULL_TYPES:
        return None
    if isinstance(value, np.datetime64):
        return (value if value.dtype == "M8[D]" else value.astype("M8[us]")).item()
    # A timedelta64's `item()` may be a bare count of nanoseconds, which would pass for a number.
    if type(value) is DURATION:
        return value
    if hasattr(value, "as_py"):
        return value.as_py()
    if hasattr(value, "item") and getattr(value, "shape", None) in ((), (1,)):
        return value.item()
    return value


def is_missing(value: Any) -> bool:
    return value != value if isinstance(value, float) else type(value).__name__ in NULL_TYPES


def plain_seconds(value: Any) -> float:
    """A number, datetime or date as epoch seconds. Anything else gives NaN."""
    if type(value) is float or not isinstance(value, date):
        return plain_number(value)
    if not isinstance(value, datetime):
        return 86400.0 * (value.toordinal() - 719163)
    if value.tzinfo is None:
        return plain_number((value - EPOCH).total_seconds())
    return value.timestamp()


def seconds(value: Any) -> float:
    """Any kind of time as epoch seconds, or else NaN."""
    result = plain_seconds(value)
    if result == result:
        return result
    value = unwrapped(value)
    try:
        return plain_seconds(datetime.fromisoformat(value) if isinstance(value, str) else value)
    except ValueError:
        return NAN


def zoneless(value: Any) -> date | None:
    """The date or datetime that a value stands for, if it is one that names no time zone."""
    value = unwrapped(value)
    if isinstance(value, str):
        for kind in (date, datetime):
            with contextlib.suppress(ValueError):
                return zoneless(kind.fromisoformat(value))
    return value if isinstance(value, date) and getattr(value, "tzinfo", None) is None else None


def seconds_in(value: Any, zone: tzinfo | None) -> float:
    """Like `seconds`, but a date, or a time that names no zone, is read in this zone."""
    local = None if zone is None else zoneless(value)
    if local is None:
        return seconds(value)
    of_day = local.time() if isinstance(local, datetime) else time()
    return datetime.combine(local, of_day, zone).timestamp()


def as_text(value: Any) -> str | None:
    """The text that stands for a string, bytes, an enum's member or a UUID."""
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, bytes):
        return value.decode("utf-8", "backslashreplace")
    if isinstance(value, enum.Enum) and not isinstance(value, int):
        return value.name
    return str(value) if isinstance(value, getattr(sys.modules.get("uuid"), "UUID", ())) else None


def label(value: Any) -> int | str | None:
    """The one form of a label: `1`, `1.0` and `True` are all 1. None means it is missing."""
    if type(value) is int or type(value) is str:
        return value
    value = unwrapped(value)
    if value is None or isinstance(value, int):
        return None if value is None else int(value)
    text = None if type(value) is float else as_text(value)
    if text is not None:
        return text
    if isinstance(value, NOT_NUMBERS) or not hasattr(value, "as_integer_ratio"):
        raise InputError("not_a_label", "a label must be an integer, a boolean or a string")
    if not math.isfinite(float(value)):
        return None
    if value != int(value):
        raise InputError(
            "fractional_label",
            "a label cannot be a fraction",
            "Check that the truth and the prediction are not swapped. To score predictions that "
            "are probabilities, give the label metric threshold=, and for logits from_logits=True. "
            "Round predictions that estimate a grade. If it is the truth that is a probability, "
            "give the metric soft=True",
        )
    return int(value)


def key(value: Any) -> Any:
    """The one form of a group key. Every kind of missing value is None."""
    if type(value) is int or type(value) is str or type(value) is Ordered:
        return value
    value = unwrapped(value)
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, tuple):
        return tuple([key(part) for part in value])
    if isinstance(value, datetime):
        moment = value if value.tzinfo is None else value.astimezone(UTC)
        return datetime.combine(moment.date(), moment.time())
    if isinstance(value, date):
        return value
    if hasattr(value, "as_integer_ratio") and not isinstance(value, int):
        real = float(value)
        if real != real:
            return None
        return int(value) if math.isfinite(real) and value == int(value) else real
    if hasattr(value, "closed_left"):  # one of the bins of pandas.cut
        low, high = key(value.left), key(value.right)
        opening, closing = "[" if value.closed_left else "(", "]" if value.closed_right else ")"
        return ordered(f"{opening}{low}, {high}{closing}", (low, high))
    if hasattr(value, "asfreq") and hasattr(value, "ordinal"):  # a pandas Period
        return str(value)
    if isinstance(value, int) or as_text(value) is not None:
        return label(value)
    raise InputError(
        "not_a_key",
        "a group key must be text, a number, a boolean, a date or None",
        "Convert it to one of those, for example with str()",
    )


def key_order(value: Any) -> tuple[Any, ...]:
    """Sorts keys of mixed types: numbers, text, dates, then None."""
    if isinstance(value, Ordered):
        return (0.5, key_order(value.rank), str(value))
    if isinstance(value, tuple):
        return (3, [key_order(part) for part in value])
    if isinstance(value, date):
        return (2, value.isoformat())
    return (4,) if value is None else (isinstance(value, str), value)
