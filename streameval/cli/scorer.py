"""Feeding batches of cells to the accumulator of each model."""

from argparse import Namespace
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

import streameval as se
from streameval.cli.errors import Refusal, about
from streameval.cli.explaining import explain
from streameval.cli.model import Model
from streameval.cli.reading.batch import Batch, Cells
from streameval.cli.values import labels, times
from streameval.cli.values.numbers import Floats, NumberReader
from streameval.cli.values.totals import Totals

_MARKS = {"point": ".", "comma": ",", None: None}


class Scorer:
    """Scores every `--y-pred` on the same rows.

    Attributes:
        times: The epoch seconds of the last batch's rows, if there is a `--time`.
    """

    def __init__(self, options: Namespace) -> None:
        self._options = options
        self._labels = labels.LabelReader(options.text_labels)
        self.models = [Model(name, options, self._labels) for name in options.y_pred]
        self.times: Floats = np.empty(0)
        self._in_percent: set[str] = set()  # which of y_true and y_pred
        self._path: str | None = None
        self._joined_numbers = NumberReader(_MARKS[options.decimal])

    @property
    def states(self) -> dict[str, se.Accumulator]:
        return {model.name: model.state for model in self.models}

    @property
    def names(self) -> list[str]:
        """The names of the metrics."""
        return list({name: None for model in self.models for name in model.suite.names})

    def notes(self) -> list[str]:
        notes = [note for model in self.models for note in model.notes()]
        if self.models[0].has_numeric_truth and len(self._in_percent) == 1:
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
            columns = {model: model.columns(batch) for model in self.models}
            if batch.size:
                self._update(batch, columns, *self._convert(batch, columns))

    def _convert(
        self, batch: Batch, columns: dict[Model, list[Cells]]
    ) -> tuple[dict[str, Any], dict[Model, Any]]:
        """The arguments of `update` that all models share, and each model's `y_pred`."""
        (truth,), weights = batch.role("y_true"), batch.role("w")
        is_numeric = self.models[0].has_numeric_truth
        numeric = [truth] * is_numeric + weights
        numeric += [cells for m in self.models if m.has_number_columns for cells in columns[m]]
        numbers: dict[int, Floats] = {}
        # The columns of --truth come from another file, which may have another decimal mark.
        for reader, is_joined in ((self._numbers, False), (self._joined_numbers, True)):
            own = [cells for cells in numeric if bool(cells.origin) == is_joined]
            numbers.update(zip(map(id, own), reader.read(batch, own), strict=True))
            self._in_percent |= reader.roles_in_percent - {"w"}

        shared = {"y_true": numbers[id(truth)] if is_numeric else self._labels.read(batch, truth)}
        if not self._options.keep_totals:
            self._totals.check(batch, shared["y_true"])
        for cells in weights:
            shared["w"] = numbers[id(cells)]
        for cells in batch.role("t"):
            shared["t"] = self.times = times.seconds(batch, cells, self._options.time_format)
        if groups := batch.role("by"):
            shared["by"] = {cells.column.name: labels.keys(cells) for cells in groups}
        return shared, {
            model: model.predictions(batch, own, [numbers[id(c)] for c in own if id(c) in numbers])
            for model, own in columns.items()
        }

    def _update(
        self,
        batch: Batch,
        columns: dict[Model, list[Cells]],
        shared: dict[str, Any],
        predictions: dict[Model, Any],
    ) -> None:
        y_true, w = shared["y_true"], shared.get("w")
        try:
            if self._options.skip_invalid and len(self.models) > 1:
                # A weight of NaN makes every model skip the rows that any of them would.
                w = np.ones(batch.size) if w is None else w.copy()
                for model, y_pred in predictions.items():
                    w[_invalid(model.suite, y_true, y_pred, w)] = np.nan
            for model, y_pred in predictions.items():
                model.state.update(**shared | {"y_pred": y_pred, "w": w})
        except se.InvalidRow as error:
            raise Refusal(explain(error, batch, columns[model], model, self._options)) from None
        for model, y_pred in predictions.items():
            if model.pictures is not None:
                if "t" in shared:  # a row with no time was skipped
                    w = np.where(np.isnan(shared["t"]), 0.0, 1.0 if w is None else w)
                model.pictures.update(y_true, y_pred, w)


def _invalid(suite: se.Suite, y_true: Any, y_pred: Any, w: Floats) -> NDArray[np.bool_]:
    """Which rows a suite would skip. It only counts them, so runs of rows are halved."""
    invalid: NDArray[np.bool_] = (w != 0) & (_missing(y_true) | _missing(y_pred) | ~(w >= 0))
    w = np.where(invalid, 0.0, w)
    runs = [(0, len(w))]
    while runs:
        start, end = runs.pop()
        trial = suite.fresh()
        trial.update(y_true[start:end], y_pred[start:end], w[start:end])
        if trial.skipped and not trial.n:
            invalid[start:end] |= w[start:end] != 0
        elif trial.skipped:
            runs += [(start, (start + end) // 2), ((start + end) // 2, end)]
    return invalid


def _missing(values: Any) -> Any:
    if isinstance(values, pa.Array):
        return values.is_null().to_numpy(zero_copy_only=False)
    return (values != values).reshape(len(values), -1).any(axis=1)
