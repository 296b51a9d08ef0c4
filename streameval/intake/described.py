"""What a container becomes when a NumPy array alone would lose something."""

from __future__ import annotations

import itertools
import math
from typing import Any, NamedTuple

import numpy as np

from streameval.native import Array


class Described(NamedTuple):
    """An array together with its mask of missing values, its categories or its column names.

    With `categories`, the values are positions in that list, and negative where missing.
    With `bfloat`, they are the bits of bfloat16 numbers, which NumPy has no type for.
    """

    values: Array
    missing: Array | None = None
    categories: list[Any] | None = None
    names: list[Any] | None = None
    bfloat: bool = False


def combined(columns: list[Described]) -> Described | None:
    """Combine categorical columns into one whose categories are tuples.

    Returns None if there would be more combinations than rows.
    """
    if math.prod(len(c.categories or ()) + 1 for c in columns) > len(columns[0].values):
        return None
    # A missing value has the code -1, so None goes first.
    choices = [[None, *(column.categories or ())] for column in columns]
    codes = np.add(columns[0].values, 1, dtype=np.int64)
    for column, own in zip(columns[1:], choices[1:], strict=True):
        codes = codes * len(own) + np.add(column.values, 1, dtype=np.int64)
    return Described(codes, categories=list(itertools.product(*choices)))


class Lists(NamedTuple):
    """A column of lists that differ in length, with the `values` of all of them end to end."""

    values: Any
    lengths: Array
    missing: Array
