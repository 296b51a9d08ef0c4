"""Fields: the declarations of the columns that a block can have.

Each kind of input declares its own. Those here are the ones that all kinds and wrappers share.
"""

from __future__ import annotations

import itertools
import math

_declared: dict[str, Field] = {}
_slots = itertools.count()


class Field:
    """A column's name, its place in a block, and what a saved copy of it may hold.

    Args:
        low, high: The range of its values.
        whole: Whether they are 64-bit integers, not floats.
        codebook: The codebook that gives its codes or, if it is wide, names its places.
        wide: Whether each row has a vector of floats, not one value.
        shared: Whether the items of a `PerColumn` row all have the same value, absent or not.
    """

    def __init__(
        self,
        name: str,
        low: float,
        high: float,
        whole: bool,
        codebook: str,
        wide: bool,
        shared: bool,
    ) -> None:
        self.name, self.low, self.high, self.codebook = name, low, high, codebook
        self.whole, self.wide, self.shared = whole or bool(codebook and not wide), wide, shared
        self.slot: int = next(_slots)

    def __repr__(self) -> str:
        return f"Field({self.name!r})"


def declare(
    name: str,
    low: float = -math.inf,
    high: float = math.inf,
    *,
    whole: bool = False,
    codebook: str = "",
    wide: bool = False,
    shared: bool = False,
) -> Field:
    """The one field with this name. The arguments are those of `Field`."""
    if name not in _declared:
        _declared.setdefault(name, Field(name, low, high, whole, codebook, wide, shared))
    return _declared[name]


def copies(fields: list[Field], model: int) -> tuple[tuple[Field, Field], ...]:
    """Pair each field with a copy, which holds its values for a later model of a `Compare`."""
    made = []
    for f in fields:
        name = f"{f.name}/{model}"
        copy = declare(name, f.low, f.high, whole=f.whole, codebook=f.codebook, wide=f.wide)
        made.append((f, copy))
    return tuple(made)


Y = declare("y")  # the truth, where it is a number
P = declare("p")  # the prediction, where it is one number or score
W = declare("w", 0.0, 1e200)  # weights, which decay may have scaled up
T = declare("t", -1e15, 1e15, shared=True)
PANE = declare("pane", -(2**62), 2**62, whole=True, shared=True)
KEY = declare("key", codebook="keys", shared=True)
ROW_SEED = declare("row_seed", 0, whole=True)  # where the row's random draws come from
BUCKET = declare("bucket", 0, whole=True, shared=True)  # the row's bucket in a jackknife
ABSENT = declare("absent", 0, 1, whole=True)  # 1 for an item of a `PerColumn` row that is left out
