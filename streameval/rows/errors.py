"""The errors that bad rows raise."""

from __future__ import annotations

import reprlib
from typing import Any

SKIP_HINT = 'Fix the row, or pass on_invalid="skip" to drop and count such rows'


class InvalidRow(ValueError):
    """A row that `update` refused. Nothing of that call was counted.

    Attributes:
        argument: `"y_true"`, `"y_pred"`, `"w"`, `"t"` or `"by"`.
        row: The row's position in that call, from 0.
        value: What the row held.
        reason: What is wrong with it, and the remedy.
    """

    def __init__(self, argument: str, row: int, value: Any, reason: str) -> None:
        super().__init__(argument, row, value, reason)
        self.argument = argument
        self.row = row
        self.value = value
        self.reason = reason

    def __str__(self) -> str:
        return f"{self.argument} at row {self.row} is {reprlib.repr(self.value)}: {self.reason}."


class Refused(ValueError):
    """A label or key that cannot be taken, raised where its row is not known."""


class TooManyGroups(Refused):
    """A key past `max_groups`. Dropping the groups that have aged out may make room."""
