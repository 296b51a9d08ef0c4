"""The codebook of a binary task."""

from __future__ import annotations

from typing import Any

from streameval.rows.codebook import Codebook
from streameval.rows.errors import MORE_CLASSES, InputError


class Sides(Codebook):
    """The two labels of a binary task: code 1 for the positive one, 0 for the other."""

    def __init__(self, pos_label: Any) -> None:
        Codebook.__init__(self)
        self.pos_label = pos_label
        if pos_label is not None:
            self.admit(pos_label)
            self.commit()

    def room(self) -> int:
        return 0

    def new_code(self, label: Any) -> int:
        if label == (1 if self.pos_label is None else self.pos_label):
            return 1
        other = self._negative(self.labels + self.staged)
        if other is None and (self.pos_label is not None or label in (0, -1)):
            return 0
        if self.pos_label is None:
            problem = "a binary metric takes the labels 0 and 1, -1 and 1, or booleans"
            remedy = "Name the positive one with pos_label=; a high score must stand for that one"
        else:
            problem = f"this is a third label, after pos_label={self.pos_label!r} and {other!r}"
            remedy = "Check pos_label="
        columns = "Two columns of scores are the classes 0 and 1, unless labels= names them"
        raise InputError("not_binary", problem, f"{remedy}. {columns}. {MORE_CLASSES}")

    def stage(self, label: Any) -> int:
        code = self.stage_object(label, self.new_code(label))
        if self.look_up(0) == 0:
            self.staged_identity = 2 if self.look_up(1) == 1 else 1
        return code

    def _negative(self, labels: list[Any]) -> Any:
        for label in labels:
            if self.look_up(label) == 0:
                return label
        return None

    def names(self) -> list[Any]:
        """The two labels by code, with a stand-in for a negative one not yet seen."""
        positive = 1 if self.pos_label is None else self.pos_label
        negative = self._negative(self.labels)
        if negative is None and self.allowed is not None and len(self.allowed) == 2:
            negative = min(self.allowed - {positive})
        if negative is None:
            negative = 1 - positive if positive in (0, 1) else f"not {positive}"
        return [negative, positive]
