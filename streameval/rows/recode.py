"""Translates the codes and times of one state into those of another, for a merge."""

from __future__ import annotations

import math
from typing import Any

from streameval import native


class Recode:
    """Maps codes to ours, by the name of their codebook. Without an array, codes stay as they are.

    The columns of a `PerColumn` are mapped under the name "columns". After `set_back`, the times
    and panes that lie in the future are moved back too.
    """

    def __init__(self, arrays: dict[str, Any] | None = None) -> None:
        self.arrays = arrays = arrays or {}
        self.classes: native.Array | None = arrays.get("classes")
        self.keys: native.Array | None = arrays.get("keys")
        self.present, self.seconds = math.inf, 0.0
        self.present_pane = self.panes = 0

    def set_back(self, present: float, seconds: float, present_pane: int, panes: int) -> None:
        self.present, self.seconds = present, seconds
        self.present_pane, self.panes = present_pane, panes

    def code(self, codebook: str, code: int) -> int:
        array = self.arrays.get(codebook)
        return code if array is None else native.i64(array, 0)[code]

    def label(self, code: int) -> int:
        return code if self.classes is None else native.i64(self.classes, 0)[code]

    def key(self, code: int) -> int:
        return code if self.keys is None else native.i64(self.keys, 0)[code]

    def time(self, t: float) -> float:
        return min(t - self.seconds, self.present) if t > self.present else t

    def pane(self, pane: int) -> int:
        return pane - self.panes if pane > self.present_pane else pane


SAME = Recode()
