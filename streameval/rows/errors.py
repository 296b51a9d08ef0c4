"""The errors that bad input raises. Each has a `code` for programs and a `remedy` for people."""

from __future__ import annotations

import reprlib
from typing import Any, NamedTuple

SKIP_HINT = 'Fix the row, or pass on_invalid="skip" to drop and count such rows'
MORE_CLASSES = (
    'For more than two classes, use Suite.multiclass(), or average="macro" where a metric takes '
    "it, and predict a label or a score for each class"
)
ADD_TO_LABELS = (
    "Add it to labels=; a rate can then leave its class out with exclude=. Only if the whole row "
    'is void, pass on_invalid="skip"'
)


class Flaw(NamedTuple):
    """Why a row is invalid."""

    code: str
    problem: str
    remedy: str = SKIP_HINT


def _with_remedy(problem: str, remedy: str) -> str:
    return f"{problem}. {remedy}" if remedy else problem


class InputError(ValueError):
    """Input that was refused. Nothing of that call was counted.

    Attributes:
        code: A short name for the kind of mistake, such as `"shape"` or `"mixed_labels"`.
        problem: What is wrong.
        remedy: What to do about it, if the problem does not say.
    """

    def __init__(self, code: str, problem: str, remedy: str = "") -> None:
        super().__init__(code, problem, remedy)
        self.code, self.problem, self.remedy = code, problem, remedy

    def __str__(self) -> str:
        return _with_remedy(self.problem, self.remedy)

    def at(self, argument: str, row: int, value: Any) -> InvalidRow:
        """This error as an `InvalidRow`, for a caller that knows which row caused it."""
        return InvalidRow(argument, row, value, self.problem, self.code, self.remedy)


class InvalidRow(InputError):
    """An `InputError` that one row caused.

    Attributes:
        argument: The argument that held it, such as `"y_true"`, `"y_pred"`, `"w"` or `"t"`.
        row: The row's position in that call, from 0.
        value: What the row held.
        reason: The problem and the remedy together.
    """

    def __init__(
        self,
        argument: str,
        row: int,
        value: Any,
        problem: str,
        code: str = "invalid_row",
        remedy: str = "",
    ) -> None:
        super().__init__(code, problem, remedy)
        self.args = (argument, row, value, problem, code, remedy)
        self.argument, self.row, self.value = argument, row, value
        self.reason = _with_remedy(problem, remedy)

    def __str__(self) -> str:
        return f"{self.argument} at row {self.row} is {reprlib.repr(self.value)}: {self.reason}."
