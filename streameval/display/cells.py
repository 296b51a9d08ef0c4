"""How one label or one number is written, the same in tables and in plots."""

from __future__ import annotations

import unicodedata
from datetime import datetime


def label(value: object, longest: int = 60) -> str:
    """A user's label, group or name as one visible line of at most `longest` characters."""
    if isinstance(value, datetime):
        return value.replace(tzinfo=None).isoformat(" ")
    if isinstance(value, tuple):
        return ", ".join(label(part, longest) for part in value)
    # Written out, a line break or an escape code cannot move a terminal's cursor.
    text = "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(value))
    if not text or text != text.strip():
        text = f"'{text}'"
    if len(text) <= longest:
        return text
    # Long names tend to differ at one end or the other, as paths and ids do.
    tail = (longest - 3) // 2
    return f"{text[: longest - 3 - tail]}...{text[-tail:]}"


def number(value: float) -> str:
    """An int in full, and a float with four decimals unless they would hide its size."""
    if isinstance(value, int):
        return f"{value:,}"
    if value == 0 or 0.01 <= abs(value) < 1e6:
        return f"{value + 0.0:,.4f}"
    return f"{value:.3e}"


def count(weight: float) -> float:
    """A total weight as an int when it is whole, so that it is written as a count of rows."""
    return int(weight) if weight < 2**53 and weight == int(weight) else weight


def left_out(shown: int, total: int, which: str = "with most rows") -> str:
    """Words that own up to showing only some of the groups or classes; empty if all are shown."""
    return f"Of {total:,}, the {shown} {which}" if shown < total else ""


def width(text: str) -> int:
    """The columns that `text` takes on a terminal."""
    return sum(
        2 if unicodedata.east_asian_width(c) in "WF" else 1
        for c in text
        if unicodedata.category(c) not in ("Mn", "Me")
    )
