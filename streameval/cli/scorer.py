"""Feeding batches of cells to the accumulator."""

from argparse import Namespace
from typing import Any

import numpy as np

import streameval as se
from streameval.cli import catalogue, nest
from streameval.cli.errors import Refusal, about, listed, quoted, with_flags
from streameval.cli.explaining import explain
from streameval.cli.model import Model
from streameval.cli.queries import QUERY, Queries, Rows
from streameval.cli.reading.batch import Batch
from streameval.cli.values import labels, times
from streameval.cli.values.keys import KeyReader
from streameval.cli.values.numbers import Floats, NumberReader
from streameval.cli.values.totals import Totals

_MARKS = {"point": ".", "comma": ",", None: None}
_AMOUNTS = ("w", "scale", "squared_scale")


class Scorer:
    """Scores every `--y-pred` on the same rows, in an accumulator that is built for their form.

    Attributes:
        suite: The metrics, as an empty template.
        state: The suite inside the wrappers that the options ask for.
        pictures: The same rows without groups or periods, in the metrics that a report draws.
        times: The epoch seconds of the last batch's rows, if there is a `--time`.
    """

    def __init__(self, options: Namespace) -> None:
        self._options = options
        self._labels = labels.LabelReader(options.text_labels)
        self._reads = reads = catalogue.reads(options)
        self._models = [Model("y_pred", n, options, self._labels, reads) for n in options.y_pred]
        truth = Model("y_true", options.y_true, options, self._labels, reads)
        self._inputs = [truth] * (reads in ("tags", "ranking")) + self._models
        self._keys, self._queries = KeyReader(), Queries()
        self.times: Floats = np.empty(0)
        # Which of y_true and y_pred have had values with a percent sign.
        self._in_percent: set[str] = set()
        self._path: str | None = None
        self._joined_numbers = NumberReader(_MARKS[options.decimal])
        self._build()

    def notes(self) -> list[str]:
        notes = [note for m in self._models if self.state.n for note in m.notes(self.suite)]
        if self._reads in catalogue.NUMERIC and len(self._in_percent) == 1:
            notes.append(
                "Only one of the truth and the prediction has percent signs. "
                "99% was read as 0.99, and a plain 99 as 99."
            )
        return notes

    def add(self, batch: Batch) -> None:
        if batch.path != self._path:
            self._path, self._totals = batch.path, Totals()
            self._numbers = NumberReader(_MARKS[self._options.decimal], batch.format == "jsonl")
        with about(batch.path):
            self._fit(batch)
            if not batch.size or self._lacks_vectors(batch):
                return
            rows = self._convert(batch)
            if self._options.query:
                for queries in self._queries.add(batch, rows):
                    self._update_queries(queries)
                return
            try:
                self._update(rows)
            except se.InvalidRow as error:
                if self._options.follow:
                    self._update_before(rows, error.row)
                raise Refusal(explain(error, batch, self._inputs, self._options)) from None

    def finish(self) -> None:
        """Score the last query of `--query`, which was held back in case more rows followed."""
        with about(self._path or ""):
            for queries in self._queries.finish():
                self._update_queries(queries)

    def _fit(self, batch: Batch) -> None:
        """Find the columns in this batch, and build the accumulator again if their form is new."""
        if self._reads != "tags" and len(batch.role("y_true")) > 1:
            raise Refusal("--y-true must be one column, unless the task is multilabel")
        before, is_started = [(m.classes, m.width) for m in self._inputs], bool(self.state.counted)
        for model in self._inputs:
            model.fit(batch, is_started)
        leader = next((model for model in self._inputs if model.classes), None)
        for model in self._inputs:
            if leader and model is not leader and not model.stated:
                model.follow(leader)
        for model, form in zip(self._inputs, before, strict=True):
            if (model.classes, model.width) != form and is_started:
                raise Refusal(
                    f"{quoted(model.name)} changes its form here, to "
                    f"{listed(model.classes or [model.width])} "
                    f"{'as classes' if model.classes else 'scores a row'}; all rows need the same"
                )
        if before != [(model.classes, model.width) for model in self._inputs]:
            skipped = self.state.skipped
            with about("the classes of --y-pred"):
                self._build()
            nest.add_skipped(self.state, skipped)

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
        if classes := next(filter(None, (m.stated or m.classes for m in self._inputs)), None):
            inputs["labels"] = classes
            self._labels.declare(classes)
        self.suite = catalogue.build(options, inputs, all(m.is_vector for m in self._models))
        self._takes_labels = "label" in self.suite.takes
        self.state = nest.around(self.suite, options)
        self.pictures: se.Accumulator | None = None
        if options.report and options.task in catalogue.PICTURED:
            self.pictures = catalogue.for_pictures(options, self.suite, inputs)
            if len(self._models) > 1:
                self.pictures = se.Compare(self.pictures, options.y_pred, buckets=2)

    def _lacks_vectors(self, batch: Batch) -> bool:
        """Whether the rows were skipped, since they need lists and none has come so far."""
        flat = [model for model in self._inputs if not model.is_vector]
        if not flat or self._reads not in catalogue.VECTORS:
            return False
        if not self._options.skip_invalid:
            raise Refusal(
                f"{batch.describe(flat[0].columns[0], 0)} is not a list of numbers. These metrics "
                f"need {catalogue.VECTORS[self._reads]}, in a list or in columns such as a,b"
            )
        nest.add_skipped(self.state, batch.size)
        return True

    def _has_numbers(self, model: Model) -> bool:
        if self._reads == "ranking":
            return bool(self._options.query)
        return not model.width and (model.is_vector or not self._takes_labels)

    def _convert(self, batch: Batch) -> Rows:
        options, truth = self._options, batch.role("y_true")[0]
        amounts = [cells for role in _AMOUNTS for cells in batch.role(role)]
        amounts = [truth] * (self._reads in catalogue.NUMERIC) + amounts
        numeric = amounts + [c for m in self._inputs if self._has_numbers(m) for c in m.columns]
        numbers: dict[int, Floats] = {}
        # The columns of --truth come from another file, which may have another decimal mark.
        for reader, is_joined in ((self._numbers, False), (self._joined_numbers, True)):
            own = [cells for cells in numeric if bool(cells.origin) == is_joined]
            numbers.update(zip(map(id, own), reader.read(batch, own), strict=True))
            self._in_percent |= reader.roles_in_percent - {*_AMOUNTS}

        rows: Rows = {(cells.column.wanted.role, ""): numbers[id(cells)] for cells in amounts}
        if self._reads == "class":
            rows["y_true", ""] = self._labels.read(batch, truth)
        if not options.keep_totals:
            self._totals.check(batch, rows.get(("y_true", ""), numbers.get(id(truth))))
        for cells in batch.role("t"):
            rows["t", ""] = times.seconds(batch, cells, options.time_format, options.tz)
            self.times = rows["t", ""]
        for cells in batch.role("by"):
            rows["by", cells.column.name] = self._keys.read(cells)
        for cells in batch.role("unit") + batch.role("query"):
            rows[cells.column.wanted.role, ""] = labels.names(cells)
        for model in self._inputs:
            name = model.name if model.role == "y_pred" and len(self._models) > 1 else ""
            read = [numbers[id(cells)] for cells in model.columns if id(cells) in numbers]
            rows[model.role, name] = model.values(batch, read)
        return rows

    def _update(self, rows: Rows) -> None:
        """Columns that have a name, as groups and several models do, are passed in a dict."""
        arguments: dict[str, Any] = {}
        for (role, name), values in rows.items():
            is_named = name or role == "by"
            arguments[role] = {**arguments.get(role, {}), name: values} if is_named else values
        if "by" in arguments:
            arguments["by"] = self._keys.by(arguments["by"])
        self.state.update(**arguments)
        if self.pictures is not None:
            w = arguments.get("w")
            # `state` skipped any row that has no time, so give it weight 0 here.
            if "t" in arguments:
                w = np.where(np.isnan(arguments["t"]), 0.0, 1.0 if w is None else w)
            self.pictures.update(arguments["y_true"], arguments["y_pred"], w)

    def _update_before(self, rows: Rows, stop: int) -> None:
        """Count the rows that came before an invalid one, since a pipe cannot be read again."""
        try:
            self._update({key: values[:stop] for key, values in rows.items()})
        except se.InvalidRow as earlier:
            self._update_before(rows, earlier.row)

    def _update_queries(self, queries: Rows) -> None:
        names = queries.pop(QUERY)
        try:
            self._update(queries)
        except se.InvalidRow as error:
            raise Refusal(
                f"the query {quoted(names[error.row].as_py())} has {quoted(error.value)} in "
                f"{error.argument}, which is invalid: {with_flags(error)}"
            ) from None
