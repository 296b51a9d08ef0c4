"""The hinge loss of a model's raw decision values."""

from __future__ import annotations

from typing import Any, ClassVar, Unpack

from streameval.core import options as checks
from streameval.core.formula import Average
from streameval.core.metric import Metric
from streameval.core.options import LabelInputs
from streameval.intake.class_scores import ClassScores
from streameval.intake.margins import HINGE, Margins
from streameval.rows.schema import REGRESSION, Schema
from streameval.summaries.totals import FieldTotal

MARGINS = Schema(
    (Margins,),
    ClassScores,
    frozenset({HINGE}),
    frozenset({"classes", "sides"}),
    p_range=REGRESSION,
)


class HingeLoss(Metric):
    """The mean of `max(0, 1 - margin)`, which an SVM minimises.

    `y_pred` holds decision values: one a row, above 0 for the positive class, or one for each
    class, where the margin is the true class's value less the highest of the others.

    >>> m = se.HingeLoss()
    >>> m.update([1, 0], [2.0, -0.5])
    >>> m.get()
    0.25
    """

    KEY = "hinge_loss"
    INPUTS: ClassVar[dict[str, Any]] = {
        name: default
        for name, default in checks.LABEL_INPUTS.items()
        if name not in ("from_logits", "multilabel", "soft")
    }

    def __init__(self, **inputs: Unpack[LabelInputs]) -> None:
        super().__init__({}, inputs, MARGINS, Average(FieldTotal(HINGE)))
