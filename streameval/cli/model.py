"""One `--y-pred`, and the accumulator that scores it."""

import math
from argparse import Namespace
from collections.abc import Sequence
from typing import Any

import numpy as np

import streameval as se
from streameval.cli import catalogue
from streameval.cli.errors import Refusal, about, listed, quoted
from streameval.cli.reading.batch import Batch, Cells
from streameval.cli.values import labels, lists
from streameval.cli.values.numbers import Floats

WEEK = 7 * 86400
A_MONDAY = 4 * 86400


def add_skipped(state: se.Accumulator, rows: int) -> None:
    """Count rows that were skipped before any had shown the form of `y_pred`."""
    nothing = np.broadcast_to(np.array(None), rows)
    state.update(nothing, nothing, **dict.fromkeys(state.keywords, nothing))


def period_start(time: float, every: int) -> float:
    """The start of the period of `--every` that holds this time."""
    return time - (time - _origin(every)) % every if math.isfinite(time) else time


def _origin(every: int) -> int:
    return 0 if every % WEEK else A_MONDAY


class Model:
    """The accumulator is built for the form of `y_pred`, which only the files can show.

    Attributes:
        suite: The metrics, as an empty template.
        state: The suite inside the wrappers that `--by` and `--time` ask for.
        pictures: The same rows without groups or periods, in the metrics that a report draws.
        classes: What the columns of class scores stand for, if there are several.
        width: The length of a list of class scores, or 0.
    """

    def __init__(self, name: str, options: Namespace, reader: labels.LabelReader) -> None:
        self.name, self._options, self._labels = name, options, reader
        self.classes: list[Any] | None = None
        self.width = 0
        self._stated = options.labels and [*map(reader.label, options.labels.split(","))]
        self._only_zero_and_one = True
        self._build()

    def columns(self, batch: Batch) -> list[Cells]:
        """This model's columns in the batch, after fitting the accumulator to them."""
        columns = [cells for cells in batch.role("y_pred") if cells.column.wanted.text == self.name]
        may_be_scores = not (self.has_numeric_truth or self._options.predicted_labels)
        classes, width = None, 0
        if len(columns) > 1:
            if not may_be_scores:
                raise Refusal(
                    "--y-pred must be one column, unless it holds class scores. To compare "
                    "models, give --y-pred once for each"
                )
            columns, classes = self._by_class(batch, columns)
        elif may_be_scores:
            width = self.width or lists.usual_length(columns[0].values)
            if width and self._stated:
                width = len(self._stated)
        if (classes, width) != (self.classes, self.width):
            if self.state.n:
                raise Refusal(
                    f"--y-pred changes its form here, to {listed(classes or [width])} "
                    f"{'as classes' if classes else 'scores a row'}; all rows need the same"
                )
            skipped = self.state.skipped
            self.classes, self.width = classes, width
            with about("the classes of --y-pred"):
                self._build()
            add_skipped(self.state, skipped)
        return columns

    @property
    def has_number_columns(self) -> bool:
        return not self.width and bool(self.classes or not self._takes_labels)

    def predictions(self, batch: Batch, columns: list[Cells], numbers: list[Floats]) -> Any:
        """`y_pred` for `update`. `numbers` are the columns as read, if they hold numbers."""
        if self.width:
            scores = lists.score_rows(columns[0].values, self.width)
        elif numbers:
            scores = numbers[0] if len(numbers) == 1 else np.column_stack(numbers)
        else:
            return self._labels.read(batch, columns[0])
        if self._only_zero_and_one:
            self._only_zero_and_one = bool(((scores == 0) | (scores == 1) | np.isnan(scores)).all())
        return scores

    def notes(self) -> list[str]:
        scored = [name for name, m in self.suite.members.items() if "label" not in m.takes]
        if self.has_numeric_truth or not (scored and self._only_zero_and_one and self.state.n):
            return []
        is_one_column = not (self.classes or self.width)
        remedy = "add --predicted-labels" if is_one_column else "give one column of labels"
        return [
            f"Every prediction in {quoted(self.name)} is 0 or 1, so {', '.join(scored)} judge "
            f"them as certain probabilities. If they are predicted labels, {remedy}."
        ]

    def _by_class(self, batch: Batch, columns: list[Cells]) -> tuple[list[Cells], list[Any]]:
        """The columns of class scores and their classes, in the order of any `--labels`."""
        stated, label = self._stated, self._labels.label
        if stated and len(stated) != len(columns):
            raise Refusal(f"there are {len(stated)} --labels for {len(columns)} columns")
        short = [label(cells.column.label) for cells in columns]
        whole = [label(cells.column.name) for cells in columns]
        if not stated:
            return columns, whole if self._are_classes(batch, whole, short) else short
        for named in (short, whole):
            if len(set(named)) == len(named) and set(named) == set(stated):
                by_class = dict(zip(named, columns, strict=True))
                return [by_class[each] for each in stated], stated
        starred = [cells.column for cells in columns if cells.column.name != cells.column.label]
        if not all(column.label.isdecimal() for column in starred):
            raise Refusal(
                f"the star in --y-pred stands for {listed([c.label for c in starred], 10)}, which "
                "are not the --labels. Name the columns one by one, in the order of --labels"
            )
        return columns, stated

    def _are_classes(self, batch: Batch, whole: Sequence[Any], short: Sequence[Any]) -> bool:
        """Whether the truth goes by whole names such as `Iris-setosa`. The first rows decide."""
        if self.state.n:
            return self.classes == whole
        truths = self._labels.distinct(batch.role("y_true")[0].values)
        return truths.isdisjoint(short) and not truths.isdisjoint(whole)

    def _build(self) -> None:
        options = self._options
        inputs: dict[str, Any] = {}
        if options.skip_invalid:
            inputs["on_invalid"] = "skip"
        if options.from_logits:
            inputs["from_logits"] = True
        if options.pos_label is not None:
            inputs["pos_label"] = self._labels.label(options.pos_label)
            self._labels.declare([inputs["pos_label"]])
        if self._stated or self.classes:
            inputs["labels"] = self._stated or self.classes
            self._labels.declare(inputs["labels"])
        self.suite = catalogue.build(options, inputs, bool(self.classes or self.width))
        self._takes_labels = "label" in self.suite.takes
        self.has_numeric_truth = any("number" in m.takes for m in self.suite.members.values())
        self.pictures = None
        if options.report and options.task:
            self.pictures = catalogue.for_pictures(options, self.suite, inputs)
        self.state: se.Accumulator = self.suite.fresh()
        if options.every:
            self.state = se.TimeWindow(
                self.state, None, options.every, origin=_origin(options.every), max_ahead=None
            )
        if options.by:
            self.state = se.GroupBy(self.state)
