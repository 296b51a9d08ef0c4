"""How one label or one number is written, the same in tables and in plots."""

from __future__ import annotations

import math
import unicodedata
from collections.abc import Sequence
from datetime import datetime, time
from typing import cast

import numpy as np

LONGEST = 60


def label(value: object, longest: int = LONGEST) -> str:
    """A user's label, group or name as one visible line of at most `longest` characters."""
    if isinstance(value, datetime):
        return labels([value])[0]
    if isinstance(value, tuple):
        return ", ".join(label(part, longest) for part in value)
    # Spell out line breaks and escape codes, so that they cannot move a terminal's cursor.
    if not (text := str(value)).isprintable():
        text = "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
    if not text or text != text.strip():
        text = f"'{text}'"
    if len(text) <= longest:
        return text
    # Long names tend to differ at one end or the other, as paths and ids do.
    tail = (longest - 3) // 2
    return f"{text[: longest - 3 - tail]}...{text[-tail:]}"


def labels(column: Sequence[object]) -> list[str]:
    """A column of labels. Its times are written as days if all of them are at midnight."""
    if set(map(type, column)) == {str}:
        texts = cast("list[str]", list(column))
        tidy = "".join(texts).isprintable() and texts == list(map(str.strip, texts))
        if tidy and all(texts) and max(map(len, texts)) <= LONGEST:
            return texts  # which is what `label` would make of each, far more slowly
    are_days = all(each.time() == time() for each in column if isinstance(each, datetime))
    return [
        str(each.date() if are_days else each.replace(tzinfo=None))
        if isinstance(each, datetime)
        else label(each)
        for each in column
    ]


def number(value: float) -> str:
    """An int in full, and a float with four decimals unless they would hide its size."""
    if isinstance(value, int):
        return f"{value:,}"
    if value == 0 or 0.01 <= abs(value) < 1e6:
        return f"{value + 0.0:,.4f}"
    return f"{value:.3e}"


def numbers(column: Sequence[float | None]) -> list[str]:
    """A column of numbers in one format, so that their digits line up. None is left blank."""
    form = _format([value for value in column if value is not None])
    return ["" if value is None else format(value, form) for value in column]


def _format(values: Sequence[float]) -> str:
    """Four decimals, or up to eight where the small values need them; otherwise exponents."""
    if all(isinstance(value, int) for value in values):
        return ","
    sizes = np.abs(np.array(values, np.float64))
    sizes = np.sort(sizes[(sizes > 0) & (sizes < math.inf)])
    # What is this far below the largest value is rounding error, and may show as zero.
    sizes = sizes[sizes > 1e-14 * sizes[-1]] if len(sizes) else np.ones(1)
    small = sizes[len(sizes) // 10]  # one value near zero does not decide for a long column
    decimals = max(4, 1 - math.floor(math.log10(small)))
    return f"z,.{decimals}f" if decimals <= 8 and sizes[-1] < 1e12 else "z.3e"


def count(weight: float) -> float:
    """A total weight as an int when it is whole, so that it is written as a count of rows."""
    return int(weight) if weight < 2**53 and weight == int(weight) else weight


def left_out(shown: int, total: int, which: str = "with most rows") -> str:
    """A note that only some of the groups or classes are shown, or nothing if all are."""
    return f"Of {total:,}, the {shown} {which}" if shown < total else ""


def width(text: str) -> int:
    """The columns that `text` takes on a terminal."""
    if text.isascii():
        return len(text)
    return sum(
        2 if unicodedata.east_asian_width(c) in "WF" else 1
        for c in text
        if unicodedata.category(c) not in ("Mn", "Me")
    )
