"""Loops that send each row to the cells of its group."""

from __future__ import annotations

from streameval import native


def locate(rows: native.I64, places: native.I64, n: int, size: int, stride: int) -> bool:
    """Write where each of n rows of a table starts, and say whether the table has them all."""
    signs, last = 0, size - 1
    for i in range(n):
        row = rows[i]  # read once, since another thread may be changing the caller's array
        signs |= row | (last - row)
        places[i] = row * stride
    return signs >= 0
