"""What a container becomes when a NumPy array alone would lose something."""

from __future__ import annotations

from typing import Any, NamedTuple

from streameval.native import Array


class Described(NamedTuple):
    """An array that needs more than its values to be understood.

    With `categories`, the values are positions in that list, and negative where missing.
    With `bfloat`, they are the bits of bfloat16 numbers, which NumPy has no type for.
    """

    values: Array
    missing: Array | None = None
    categories: list[Any] | None = None
    names: list[Any] | None = None
    bfloat: bool = False


class Lists(NamedTuple):
    """A column of lists that differ in length, with the `values` of all of them end to end."""

    values: Any
    lengths: Array
    missing: Array
