"""Feeding batches of cells to the accumulator that the options describe."""

from argparse import Namespace
from functools import cache, partial
from typing import Any

import numpy as np

import streameval as se
from streameval.cli import catalogue
from streameval.cli.errors import Refusal, about, listed
from streameval.cli.explaining import explain
from streameval.cli.reading.batch import Batch, Cells
from streameval.cli.values import labels, lists, numbers, times

WEEK = 7 * 86400
A_MONDAY = 4 * 86400
_MARKS = {"point": ".", "comma": ",", None: None}


def add_skipped(state: se.Accumulator, rows: int) -> None:
    """Count rows that were skipped before any had shown the form of `y_pred`."""
    nothing = np.broadcast_to(np.array(None), rows)
    state.update(nothing, nothing, **dict.fromkeys(state.keywords, nothing))


def _in_order(columns: list[Cells], named: list[Any], stated: list[Any]) -> list[Cells]:
    """The columns of class scores in the order of `--labels`."""
    if len(set(named)) == len(named) and set(named) == set(stated):
        by_class = dict(zip(named, columns, strict=True))
        return [by_class[label] for label in stated]
    starred = [cells.column for cells in columns if cells.column.name != cells.column.label]
    if not all(column.label.isdecimal() for column in starred):
        raise Refusal(
            f"the star in --y-pred stands for {listed([c.label for c in starred], 10)}, which are "
            "not the --labels. Name the columns one by one, in the order of --labels"
        )
    return columns


class Scorer:
    """The accumulator is built for the shape of `y_pred`, which only the files can show."""

    def __init__(self, options: Namespace) -> None:
        self._options = options
        self._numbers = numbers.NumberReader(None)
        self._classes: list[Any] | None = None  # of the columns of class scores
        self._width = 0  # of a list column of class scores
        # Cached, since every batch names all its columns of class scores again.
        self._label = cache(partial(labels.label, text_only=options.text_labels))
        self._stated = options.labels and [*map(self._label, options.labels.split(","))]
        self._build()

    def start_file(self, kind: str) -> None:
        self._numbers = numbers.NumberReader(_MARKS[self._options.decimal], kind == "jsonl")

    def add(self, batch: Batch) -> None:
        predictions = self._predictions(batch)
        batch.cells = [c for c in batch.cells if c.column.role != "y_pred"] + predictions
        if not batch.size:
            return
        arguments = self._arguments(batch, predictions)
        try:
            self.state.update(**arguments)
        except se.InvalidRow as error:
            raise Refusal(
                explain(error, batch, self._options, self._classes, self._width)
            ) from None
        if self.pictures is not None:
            w = arguments.get("w")
            if "t" in arguments:  # a row with no time was skipped
                w = np.where(np.isnan(arguments["t"]), 0.0, 1.0 if w is None else w)
            self.pictures.update(arguments["y_true"], arguments["y_pred"], w)

    def _build(self) -> None:
        options = self._options
        inputs: dict[str, Any] = {}
        if options.skip_invalid:
            inputs["on_invalid"] = "skip"
        if options.from_logits:
            inputs["from_logits"] = True
        if options.pos_label is not None:
            inputs["pos_label"] = self._label(options.pos_label)
        if self._stated or self._classes:
            inputs["labels"] = self._stated or self._classes
        suite = catalogue.build(options, inputs, bool(self._classes or self._width))
        self._takes = suite.takes
        self._numeric_truth = any("number" in m.takes for m in suite.members.values())
        self.pictures = None
        if options.report and options.task:
            self.pictures = catalogue.for_pictures(options, suite, inputs)
        self.state: se.Accumulator = suite
        if options.every:
            origin = 0 if options.every % WEEK else A_MONDAY
            self.state = se.TimeWindow(suite, None, options.every, origin=origin, max_ahead=None)
        if options.by:
            self.state = se.GroupBy(self.state)

    def _predictions(self, batch: Batch) -> list[Cells]:
        """The columns of y_pred, after fitting the accumulator to them."""
        columns = batch.role("y_pred")
        stated = self._stated
        classes, width = None, 0
        if len(columns) > 1:
            if self._numeric_truth or self._options.predicted_labels:
                raise Refusal("--y-pred must be one column, unless it holds class scores")
            if stated and len(stated) != len(columns):
                raise Refusal(f"there are {len(stated)} --labels for {len(columns)} columns")
            classes = [self._label(cells.column.label) for cells in columns]
            if stated:
                columns, classes = _in_order(columns, classes, stated), stated
        elif not (self._numeric_truth or self._options.predicted_labels):
            width = self._width or lists.usual_length(columns[0].values)
            if width and stated:
                width = len(stated)
        if (classes, width) != (self._classes, self._width):
            if self.state.n:
                raise Refusal(
                    f"--y-pred changes its form here, to {listed(classes or [width])} "
                    f"{'as classes' if classes else 'scores a row'}; all rows need the same"
                )
            self._rebuild(classes, width)
        return columns

    def _rebuild(self, classes: list[Any] | None, width: int) -> None:
        skipped = self.state.skipped
        self._classes, self._width = classes, width
        with about("the classes of --y-pred"):
            self._build()
        add_skipped(self.state, skipped)

    def _arguments(self, batch: Batch, predictions: list[Cells]) -> dict[str, Any]:
        (truth,), weights = batch.role("y_true"), batch.role("w")
        text_only = self._options.text_labels
        are_labels = "label" in self._takes and not self._classes
        numeric = {
            "y_true": [truth] if self._numeric_truth else [],
            "y_pred": [] if are_labels or self._width else predictions,
            "w": weights,
        }
        # Read together, since one column's decimal commas can settle another's.
        read = iter(self._numbers.read(batch, [c for role in numeric.values() for c in role]))
        arguments: dict[str, Any] = {}
        for role, columns in numeric.items():
            if arrays := [next(read) for _ in columns]:
                arguments[role] = arrays[0] if len(arrays) == 1 else np.column_stack(arrays)
        if not self._numeric_truth:
            arguments["y_true"] = labels.labels(truth.values, text_only)
        if self._width:
            arguments["y_pred"] = lists.score_rows(predictions[0].values, self._width)
        elif are_labels:
            arguments["y_pred"] = labels.labels(predictions[0].values, text_only)
        for cells in batch.role("t"):
            arguments["t"] = times.seconds(batch, cells, self._options.time_format)
        if groups := batch.role("by"):
            arguments["by"] = {cells.column.name: labels.keys(cells) for cells in groups}
        return arguments
