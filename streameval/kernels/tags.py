"""Checks and counts tables of tags, in which each item is 0 or 1."""

from __future__ import annotations

from streameval import native


def all_indicators(x: native.F64, n: int) -> bool:
    others = 0
    for i in range(n):
        others |= 0 if (x[i] == 0.0) | (x[i] == 1.0) else -1
    return others == 0


def copy_indicators(x: native.I64, n: int, out: native.F64) -> bool:
    """Copy whole numbers as floats, and say whether all are 0 or 1. If not, the copy is wrong."""
    seen = 0
    for i in range(n):
        item = x[i]
        seen |= item
        out[i] = 1.0 if item else 0.0
    return seen >> 1 == 0


def count(
    y: native.F64, p: native.F64, n: int, threshold: float, width: int, out: native.F64
) -> None:
    """Read n items as rows of `width`, of which the last may be short, and add up each column.

    `out` gets three rows: the true tags, the predicted ones, and those that are both.
    """
    for j in range(3 * width):
        out[j] = 0.0
    start = 0
    while start < n:
        for j in range(min(width, n - start)):
            truth, called = y[start + j], 1.0 if p[start + j] >= threshold else 0.0
            out[j] += truth
            out[width + j] += called
            out[2 * width + j] += truth * called
        start += width
