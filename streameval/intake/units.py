"""Which bucket of a jackknife each row goes to: by a hash of its unit, or else of its position."""

from __future__ import annotations

import binascii
import math
from datetime import date
from typing import Any

import numpy as np

from streameval import native
from streameval.intake.mask import RowMask
from streameval.intake.source import Source
from streameval.rows import scalars
from streameval.rows.block import Block, Column
from streameval.rows.errors import Flaw, InputError
from streameval.rows.fields import BUCKET

MASK, NOT_NEGATIVE = 2**64 - 1, 2**63 - 1
ODD_1, ODD_2 = 0xD6E8FEB86659FD93, 0xCA5A826395121157
MISSING, INVALID = -1, -2
NOT_A_UNIT = Flaw("not_a_unit", "a unit must be text, a number, a date or None")


def bucket_of(number: int, buckets: int) -> int:
    """Hash a number to a bucket. Saved states rely on this hash, so it must never change."""
    bits = (number * ODD_1) & MASK
    bits = ((bits ^ (bits >> 32)) * ODD_2) & MASK
    bits = ((bits ^ (bits >> 32)) * ODD_1) & MASK
    return ((bits >> 32) * buckets) >> 32


def _of_float(x: float) -> int:
    if x != x:
        return MISSING
    if math.fabs(x) < 9e18 and x == math.floor(x):
        whole = int(x)
        return whole & NOT_NEGATIVE
    return binascii.crc32(repr(x).encode())


def number_of(unit: Any) -> int:
    """The integer that stands for a unit in every process, whatever container it came in."""
    try:
        key = scalars.key(unit)
    except InputError:
        return INVALID
    if isinstance(key, str):
        return binascii.crc32(key.encode("utf-8", "surrogatepass"))
    if isinstance(key, int):
        return int(key & (2**63 - 1))
    if isinstance(key, (float, date)):
        return _of_float(scalars.plain_seconds(key))
    return MISSING if key is None else INVALID


def plain(unit: Any) -> Any:
    """A unit in a form that can be saved: its number, or None if it is missing.

    The number has the same bucket. An invalid unit is returned as it is, for `read` to refuse.
    """
    number = number_of(unit)
    return number if number >= 0 else None if number == MISSING else unit


def _numbers(source: Source, column: Column, start: int, n: int) -> None:
    """Write `number_of` each of n units in the column. Numeric arrays need no Python objects."""
    if source.is_whole and source.missing is None:
        source.tokens(column, start, n)
        given = column.i64
        column.own()
        if source.categories is None:
            for i in range(n):
                column.i64[i] = given[i] & NOT_NEGATIVE
            return
        if source.memos is None:
            source.memos = {"units": np.array([*map(number_of, source.categories)], np.int64)}
        known, size = native.i64(source.memos["units"], 0), len(source.categories)
        for i in range(n):
            code = given[i]
            column.i64[i] = known[code] if 0 <= code < size else MISSING
    elif source.is_real or (source.values is not None and source.values.dtype.kind == "M"):
        source.numbers(column, start, n, True)
        values = column.f64
        column.own()
        for i in range(n):
            column.i64[i] = _of_float(values[i])
    else:
        items = source.items(start, n)
        column.own()
        for i in range(n):
            same = i > 0 and items[i] is items[i - 1]
            column.i64[i] = column.i64[i - 1] if same else number_of(items[i])


def read(source: Source, column: Column, mask: RowMask) -> None:
    """Write the number of each row's unit, and reject the rows whose unit is invalid."""
    _numbers(source, column, mask.start, mask.n)
    numbers, lowest = column.i64, 0
    for i in range(mask.n):
        lowest |= numbers[i]
    for i in range(mask.n if lowest < 0 else 0):
        if numbers[i] == INVALID:
            mask.reject(i, source, NOT_A_UNIT)


def deal(block: Block, n: int, has_units: bool, position: int, buckets: int) -> None:
    """Turn the numbers that `read` wrote into buckets.

    A row without a unit is a unit of its own, numbered by how many items were counted before it.
    That number is hashed too: dealing rows to the buckets in turn would put the same phase of
    periodic data into the same bucket.
    """
    out, width = block.column(BUCKET).i64, block.width
    if block.absent is None:
        for i in range(n):
            out[i] = bucket_of(out[i] if has_units and out[i] >= 0 else position + i, buckets)
        return
    for row in range(n // width):
        first = row * width
        bucket = bucket_of(out[first] if has_units and out[first] >= 0 else position, buckets)
        for i in range(first, first + width):
            out[i] = bucket
            position += 1 - block.absent.i64[i]
