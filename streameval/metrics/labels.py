"""What the metrics of predicted labels share."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from streameval.core import options as checks
from streameval.core.formula import Average, Formula, Quotient
from streameval.core.metric import Metric
from streameval.intake.class_scores import ClassScores
from streameval.intake.labels import IS_POSITIVE, PRED_CODE, PRED_POSITIVE, TRUE_CODE, Labels
from streameval.intake.logits import Logits
from streameval.intake.scores import Scores
from streameval.intake.tags import PRED_TAGS, TAG_SCORES, tags_schema
from streameval.metrics.count_formulas import by_class
from streameval.rows.fields import P
from streameval.rows.schema import Schema
from streameval.summaries.counts import BinaryCounts, ClassCounts, Counts
from streameval.summaries.tags import RowRate, TagCounts

if TYPE_CHECKING:
    from streameval.display.table import Table

CLASSES = Schema((Labels,), ClassScores, frozenset({TRUE_CODE, PRED_CODE}), frozenset({"classes"}))
SIDES = Schema(
    (Labels,),
    ClassScores,
    frozenset({IS_POSITIVE, PRED_POSITIVE}),
    frozenset({"sides"}),
    binary=True,
)
SCORES = SIDES._replace(flat=(Scores,), fields=frozenset({IS_POSITIVE, P}))


class Confusion(NamedTuple):
    """The weight of true positives, false positives, false negatives and true negatives."""

    tp: float
    fp: float
    fn: float
    tn: float


def logit(probability: float) -> float:
    if not 0.0 < probability < 1.0:
        return math.inf if probability >= 1.0 else -math.inf
    return math.log(probability / (1.0 - probability))


def undefined_as(zero_division: Any) -> float | str | None:
    """`zero_division` as it is saved. NaN becomes text, which JSON holds and `==` can compare."""
    if zero_division is None:
        return None
    if str(zero_division) == "nan":
        return "nan"
    return checks.real("zero_division", zero_division, 0.0, 1.0)


def ignored(inputs: Mapping[str, Any]) -> frozenset[Any]:
    """The values of `ignore_label`, which averages leave out even if the model predicts them."""
    if "ignore_label" not in inputs or inputs.get("multilabel") or inputs.get("soft"):
        return frozenset()
    return frozenset(
        CLASSES._replace(ignore_label=checks.ignorable(inputs["ignore_label"])).ignored
    )


def checked_average(average: Any, inputs: Mapping[str, Any]) -> None:
    checks.choice("average", average, "binary", "micro", "macro", "weighted", "samples", None)
    if average == "binary" and inputs.get("multilabel"):
        raise ValueError(
            'multilabel=True needs an average=: "micro" pools the tags, "macro" and "weighted" '
            'average over them, "samples" averages over the rows, and None gives each tag'
        )
    if average == "samples" and not inputs.get("multilabel"):
        raise ValueError('average="samples" is over the tags of each row: give multilabel=True')


def row_mean(counts: Counts, top: Confusion, bottom: Confusion, undefined: Any) -> Formula:
    """The mean of a rate over each row's own tags, at the threshold that `counts` has.

    A row whose rate is undefined counts as `undefined`, by default 0. With "nan" it is left out.
    """
    threshold = counts.args[0]
    if undefined != "nan":
        return Average(RowRate(undefined or 0.0, top, bottom, threshold))
    return Quotient(RowRate(0.0, top, bottom, threshold), RowRate(0.0, bottom, bottom, threshold))


class LabelMetric(Metric):
    """A metric of predicted labels. With `threshold=` it takes scores, and cuts them there.

    With `from_logits=True` alone, one logit a row is cut at a probability of 0.5.
    """

    BIGGER_IS_BETTER: ClassVar[bool | None] = True
    INPUTS = checks.LABEL_INPUTS
    TAKES_TAGS: ClassVar[bool] = False

    def __init__(
        self,
        options: dict[str, Any],
        inputs: Mapping[str, Any],
        binary: bool,
        formula: Callable[[Counts], Formula],
        ordinal: bool = False,
    ) -> None:
        logits, cut = inputs.get("from_logits"), options["threshold"]
        if cut is not None:
            cut = options["threshold"] = checks.real(
                "threshold", cut, *(0.0, 1.0) if logits else ()
            )
            cut = logit(cut) if logits else cut
        counts: Counts
        if self.TAKES_TAGS and inputs.get("multilabel"):
            cut = 0.0 if logits and cut is None else cut
            schema, counts = tags_schema(PRED_TAGS if cut is None else TAG_SCORES), TagCounts(cut)
        elif cut is None:
            schema, counts = (SIDES, BinaryCounts(None)) if binary else (CLASSES, ClassCounts())
            schema = schema._replace(flat=(Logits,)) if logits else schema
        else:
            schema, counts = SCORES, BinaryCounts(cut)
        super().__init__(options, inputs, schema._replace(ordinal=ordinal), formula(counts))

    def class_counts(self) -> dict[Any, Confusion]:
        """The confusion counts of each class against the rest. `ignore_label` is left out."""
        counts, absent = self._class_counts(), ignored(self._options)
        order = [*self._options.get("labels", ()), *counts]
        return {label: counts[label] for label in order if label in counts and label not in absent}

    def _class_counts(self) -> dict[Any, Confusion]:
        with self._state as state:
            counts = self._parts(state)[0]
            if not isinstance(counts, Counts):
                raise ValueError(
                    f'{self.name} keeps no counts by class; use F1(average="macro") or '
                    "ConfusionMatrix"
                )
            found = by_class(counts, state.context)
        return {label: Confusion(*four) for label, four in found.items()}

    def _report(self, rows: str) -> Table | None:
        from streameval.metrics import report

        try:
            counts, threshold = self.class_counts(), self._options["threshold"]
        except ValueError:
            return None
        cut = "" if threshold is None else f" at threshold {threshold:.15g}"
        options = self._options.get("exclude", []), self._options.get("zero_division")
        title = f"Classification report{cut} ({rows})"
        return report.table(title, counts, *options, tags=self._schema.multilabel)
