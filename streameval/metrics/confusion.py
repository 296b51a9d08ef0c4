"""The confusion matrix."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, Unpack

import numpy as np

from streameval.core import options as checks
from streameval.core.formula import Formula
from streameval.core.options import LabelInputs
from streameval.metrics.labels import Confusion, LabelMetric
from streameval.metrics.pair_formulas import Matrix, Nested
from streameval.native import Array
from streameval.rows.errors import InputError
from streameval.rows.sides import Sides
from streameval.summaries.contingency import Pairs
from streameval.summaries.counts import BinaryCounts, Counts

if TYPE_CHECKING:
    from streameval.display.table import Table

DENSE_LIMIT = 20_000
AXES = {"true": 1, "pred": 0, "all": None}


def _order(label: Any) -> tuple[bool, Any]:
    return isinstance(label, str), label


class ConfusionMatrix(LabelMetric):
    """The weight of each pair of true and predicted labels. Only pairs that occur take memory.

    `get()` is `{true: {predicted: weight}}`.

    Args:
        threshold: Take scores, and call those at or above this positive.

    >>> cm = se.ConfusionMatrix()
    >>> cm.update([1, 1, 0], [1, 0, 0])
    >>> cm[1, 0], cm.tp, cm.tn
    (1.0, 1.0, 1.0)
    """

    KEY = "confusion_matrix"
    SMOOTH = False
    BIGGER_IS_BETTER = None

    def __init__(self, *, threshold: float | None = None, **inputs: Unpack[LabelInputs]) -> None:
        def formula(counts: Counts) -> Formula:
            return Matrix(counts if isinstance(counts, BinaryCounts) else Pairs())

        binary = inputs.get("pos_label") is not None
        super().__init__({"threshold": threshold}, inputs, binary, formula)

    def __getitem__(self, pair: tuple[Any, Any]) -> float:
        """`cm[true, predicted]`, which is 0 for a pair that has not occurred."""
        truth, guess = pair
        with self._state as state:
            counts, context = self._parts(state)[0], state.context
            if isinstance(counts, Pairs):
                codes = context.classes.find(truth), context.classes.find(guess)
                return counts.weight_of(*codes) if min(codes) >= 0 else 0.0
        nested: Nested = self.get()
        return nested.get(truth, {}).get(guess, 0.0)

    def _labels(self, nested: Nested) -> list[Any]:
        seen = sorted({*nested}.union(*nested.values()), key=_order)
        return list(dict.fromkeys([*self._options.get("labels", ()), *seen]))

    @property
    def labels(self) -> list[Any]:
        """The labels in the order of `labels=`, or else those that have occurred, sorted."""
        return self._labels(self.get())

    def to_array(
        self,
        labels: Sequence[Any] | None = None,
        *,
        normalize: Literal["true", "pred", "all"] | None = None,
    ) -> Array:
        """The dense matrix, with a row for each true label.

        Args:
            labels: Which labels, and in what order. By default they are `self.labels`.
            normalize: Divide by the total of each row (`"true"`), of each column (`"pred"`) or of
                the whole matrix (`"all"`). A row or column with no weight stays 0.
        """
        checks.choice("normalize", normalize, None, *AXES)
        nested = self.get()
        chosen = self._labels(nested) if labels is None else labels
        if len(chosen) > DENSE_LIMIT:
            raise ValueError(f"a dense matrix takes at most {DENSE_LIMIT:,} labels; use get()")
        place = {label: i for i, label in enumerate(chosen)}
        dense = np.zeros((len(chosen), len(chosen)))
        for truth in nested.keys() & place.keys():
            for guess in nested[truth].keys() & place.keys():
                dense[place[truth], place[guess]] = nested[truth][guess]
        if normalize is not None:
            totals = dense.sum(AXES[normalize], keepdims=True)
            np.divide(dense, totals, out=dense, where=totals > 0.0)
        return dense

    def _class_counts(self) -> dict[Any, Confusion]:
        nested = self.get()
        cells = {label: [0.0, 0.0, 0.0] for label in self._labels(nested)}
        pairs = [(truth, guess, w) for truth, row in nested.items() for guess, w in row.items()]
        for truth, guess, weight in pairs:
            cells[truth][0 if guess == truth else 2] += weight
            cells[guess][1] += 0.0 if guess == truth else weight
        total = math.fsum(weight for *_, weight in pairs)
        counts = {}
        for label, (tp, fp, fn) in cells.items():
            tn = total - (tp + fn) - fp
            # A small TN may have rounded away in the subtraction, so add it up directly. At most
            # two classes can have one this small.
            if tn < total / 4:
                tn = math.fsum(w for truth, guess, w in pairs if label not in (truth, guess))
            counts[label] = Confusion(tp, fp, fn, tn)
        return counts

    def _table(self, title: str) -> Table:
        from streameval.display import confusion

        return confusion.table(self.get(), self.labels, title)

    def _draw(self, name: str, ax: Any) -> Any:
        from streameval.display import confusion

        return confusion.plot(self.get(), self.labels, ax)

    def _binary(self) -> Confusion:
        with self._state as state:
            counts = self._parts(state)[0]
            if isinstance(counts, BinaryCounts):
                tn, fp, fn, tp = counts.values().tolist()
                return Confusion(tp, fp, fn, tn)
        nested, sides, cells = self.get(), Sides(None), [0.0] * 4
        try:
            for truth, row in nested.items():
                for guess, weight in row.items():
                    cells[2 * sides.admit(truth) + sides.admit(guess)] = weight
        except InputError:
            raise ValueError(
                "tp, fp, fn and tn need two classes, with pos_label= unless they are 0 and 1; "
                "for more, use class_counts()"
            ) from None
        return Confusion(cells[3], cells[1], cells[2], cells[0])

    @property
    def tp(self) -> float:
        """The weight of positives called positive."""
        return self._binary().tp

    @property
    def fp(self) -> float:
        """The weight of negatives called positive."""
        return self._binary().fp

    @property
    def fn(self) -> float:
        """The weight of positives called negative."""
        return self._binary().fn

    @property
    def tn(self) -> float:
        """The weight of negatives called negative."""
        return self._binary().tn
