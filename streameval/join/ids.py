"""What counts as an id, which ids are the same, and the 64-bit cell that stands for each.

A UUID is one id in either case, with or without hyphens, and as bytes. The number 7 and the texts
"7", "007" and "7.0" are different ids, which we call twins. They get the same cell, so that the
join notices when a half misses its partner only because one side was read as text.
"""

from __future__ import annotations

import decimal
import re
from typing import Any

import numpy as np

from streameval import native
from streameval.join import _row
from streameval.join.table import Table
from streameval.rows import scalars
from streameval.rows.errors import InputError

# A random factor for each character of a UUID. Their weighted sum cannot overflow 64 bits.
FACTORS = np.array([hash(f"factor {place}") >> 14 for place in range(36)], np.int64)
TENTH = 2**63 // 10  # a number below this can take another digit
HEX = re.compile("[0-9a-f]{32}")
ESCAPE = re.compile(rb"\\x([89a-f][0-9a-f])")


def plain(value: Any, digits: int) -> int | str | None:
    """An id as an int or a str, or None if this is not one. A float has `digits` binary digits."""
    if isinstance(value, np.floating):
        digits = np.finfo(value.dtype).nmant + 1
    value = scalars.unwrapped(value)
    if isinstance(value, float) and abs(value) >= 2.0**digits:  # several ids round to such a float
        return None
    uuid = _as_uuid(value) if isinstance(value, bytes) else None
    if uuid is not None:
        return uuid
    try:
        return scalars.label(value)
    except InputError:
        return None


def _as_uuid(data: bytes) -> str | None:
    """The hex digits of a UUID as databases and Parquet store it, or None for any other bytes."""
    if not 12 < len(data) <= 16:
        return None
    text = data.decode("utf-8", "replace")
    is_binary = text.encode() != data or (len(data) == 16 and not text.isprintable())
    # A NumPy array of bytes drops the zeros at the end of each item, so they are put back.
    return data.ljust(16, b"\0").hex() if is_binary else None


def restored(id: Any) -> Any:
    """An id from a state of release 0.2.0 or before, which saved a UUID's bytes as escaped text."""
    if type(id) is not str or not ("\\x" in id or "\0" in id):
        return id
    data = ESCAPE.sub(_unescaped, id.encode("utf-8", "surrogatepass"))
    return _as_uuid(data) or id


def _unescaped(escape: Any) -> bytes:
    return bytes([int(escape[1], 16)])


def name_of(id: int | str) -> Any:
    """The id if it must be kept as an object, or None if it is an integer that fits in its cell."""
    return None if _row.fits(id) else id


def cell_of(id: Any, table: Table) -> int:
    """The 64 bits that stand for an int or a str. It also adds the id's form to `table.forms`."""
    if type(id) is int:
        table.forms |= _row.INTEGERS
        if _row.fits(id):
            number: int = id
            return number
        return hash(id)
    text: str = id
    if len(text) == 32 or len(text) == 36:
        return _uuid_cell(text)
    return _numeral_cell(text, table) if 0 < len(text) < 64 and text[0] <= "9" else hash(id)


def _uuid_cell(text: str) -> int:
    """A hash that hyphens and the case of letters do not change."""
    factors, place, total = native.i64(FACTORS, 0), 0, 0
    for character in text:
        if character != "-":
            total += ((ord(character) | 32) & 127) * factors[place]
            place += 1
    return total


def _numeral_cell(text: str, table: Table) -> int:
    """The cell of the integer that a text spells, or the text's hash if it spells none."""
    start, stop, number = 0, len(text), 0
    while start < stop and text[start] <= " ":
        start += 1
    while start < stop and text[stop - 1] <= " ":
        stop -= 1
    if stop - start > 2 and text[stop - 2] == "." and text[stop - 1] == "0":
        stop -= 2
    first = start + (start < stop and text[start] == "-")
    for i in range(first, stop):
        digit = ord(text[i]) - 48
        if not 0 <= digit <= 9:
            return hash(text)
        number = number * 10 + digit if 0 <= number < TENTH else -1
    if first == stop:
        return hash(text)
    is_usual = stop - start == len(text) and (text[first] != "0" or len(text) == 1)
    table.forms |= _row.NUMERALS if is_usual else _row.MIXED
    if number < 0:  # it may not fit in 64 bits
        large = int(text[start:stop])
        return large if _row.fits(large) else hash(large)
    return -number if first > start else number


def spell_one_uuid(one: Any, other: Any) -> bool:
    if type(one) is not str or type(other) is not str:
        return False
    digits = one.replace("-", "").lower()
    return digits == other.replace("-", "").lower() and HEX.fullmatch(digits) is not None


def refuse_twins(id: Any, waiting: Any, side: int) -> None:
    """Raise if a half that has no partner is the twin of one that waits on the other side."""
    try:
        if decimal.Decimal(id) != decimal.Decimal(waiting):
            return
    except decimal.InvalidOperation:
        return
    predicted, labelled = (waiting, id) if side == _row.LABEL else (id, waiting)
    raise InputError(
        "mixed_ids",
        f"a prediction has the id {predicted!r} and a label has the id {labelled!r}. These are "
        "different ids, so the two would never join",
        f"Give predict and label each id in the same form, here {waiting!r}. If these are really "
        "two rows, add a prefix to one kind of id",
    )
