"""How columns that have names are paired with other columns."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from streameval.rows.errors import InputError


def are_default(names: Sequence[Any] | None) -> bool:
    """Whether there are no names, or only the 0, 1, 2... that pandas gives when there are none."""
    return names is None or list(names) == list(range(len(names)))


def order_of(held: Sequence[Any] | None, wanted: Sequence[Any] | None) -> list[int] | None:
    """Where each wanted name is among those held, or None if the columns pair by position.

    Raises:
        InputError: Only some names are shared, and position would pair one of them with another.
    """
    if held is None or wanted is None or len(held) != len(wanted):
        return None
    position = {name: i for i, name in enumerate(held)}
    if len(position) == len(held) and position.keys() == set(wanted):
        return [position[name] for name in wanted]
    misplaced = (name in position and held[i] != name for i, name in enumerate(wanted))
    if any(misplaced) and not (are_default(held) or are_default(wanted)):
        raise mismatch(held, wanted)
    return None


def mismatch(held: Sequence[Any], wanted: Sequence[Any]) -> InputError:
    return InputError(
        "column_names",
        f"the columns {list(held[:12])} cannot be paired by name with {list(wanted[:12])}",
        "Give them the same names, or pass .to_numpy() to pair them by position",
    )
