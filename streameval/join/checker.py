"""Applies the input rules to predictions and labels when they come, long before they count."""

from __future__ import annotations

from typing import Any

import numpy as np

from streameval import native
from streameval.intake import mask as masks
from streameval.intake.batch import Batch
from streameval.intake.described import Described
from streameval.intake.reader import Reader
from streameval.join import _row
from streameval.join import columns as gathering
from streameval.join.columns import Columns
from streameval.join.table import Table
from streameval.rows import scalars
from streameval.rows.context import Context
from streameval.rows.errors import InputError, InvalidRow
from streameval.rows.fields import ABSENT, KEY, PANE, ROW_SEED, T


def check_label(schema: Any, label: Any) -> None:
    """Raise unless this label is valid by itself."""
    strict = schema._replace(
        fields=schema.fields - {T, PANE, ROW_SEED, KEY, ABSENT}, on_invalid="raise"
    )
    checker = Checker(Context(strict), None)
    checker._check(checker.reader.open(checker.draft, [label], scalars.NOT_GIVEN, 1), None, 0)


def _elements(run: Any) -> Any:
    if run is scalars.NOT_GIVEN:
        return run
    return (run.values if type(run) is Described else run).reshape(-1)


class Checker:
    """Checks halves in a context that knows the labels and keys of both waiting and counted rows.

    Whatever passes can therefore be counted later. The state's own context knows only the counted
    rows, so that the labels of a half that expires leave no trace in any value.
    """

    def __init__(self, counted: Context, default: Any) -> None:
        schema = counted.schema
        self.schema = schema._replace(fields=schema.fields - {T, PANE, ROW_SEED})
        self.context, self.default = Context(self.schema), default
        self.context.adopt(counted)
        self.reader = Reader(self.context)
        self.draft = self.context.begin()
        # If the truth and the prediction are single values, two valid halves always make a valid
        # row, unless `checks_scalars`. Any other pair is checked again when its halves meet.
        self.checks_scalars = bool(
            schema.losses or schema.per_column or schema.flatten or not self.reader.flat
        )
        self.checks_pairs = self.checks_scalars or schema.wide is not None

    def begin(self) -> None:
        self.draft = self.context.begin()

    def invalid(self, columns: Columns, rows: Any) -> native.Array:
        """Check halves or pairs, and say which are to be skipped. `rows` numbers them for errors.

        Under `PerColumn` or `flatten` an invalid item does not make its whole half invalid. That
        item is skipped later, when the row is counted.
        """
        reader, draft = self.reader, self.draft
        invalid = np.zeros(columns.n, np.int64)
        predictions = columns.y_pred is not scalars.NOT_GIVEN
        labels = columns.y_true is not scalars.NOT_GIVEN
        batches = columns.batches(self.schema, draft.key_names)
        for start, stop, y_true, y_pred, w, by, extras in batches:
            each = self._rows_an_id(y_true if labels else y_pred)
            if each > 1 and not (predictions and labels):
                # A vector that comes as a prediction may be class scores or elements to flatten.
                # Only its label can show which, so it is checked when that comes.
                if not labels and self.schema.wide is not None:
                    continue
                y_true, y_pred = _elements(y_true), _elements(y_pred)
            try:
                batch = reader.open(draft, y_true, y_pred, (stop - start) * each)
                if predictions and (each == 1 or labels):
                    reader.attach(batch, w, by, extras)
                if batch.n != (stop - start) * batch.width * each:
                    raise InputError(
                        "shape",
                        "this metric takes one value an id, not a row of them",
                        "If each of the values is a row of its own, give it flatten=True",
                    )
                self._check(batch, invalid if each == 1 else None, start)
            except InvalidRow as error:
                row = int(rows[start + error.row // each])
                raise error.at(error.argument, row, error.value) from None
        return invalid

    def _rows_an_id(self, run: Any) -> int:
        """How many rows each half of a run stands for."""
        if not self.schema.flatten or self.schema.per_column:
            return 1
        table = run.values if type(run) is Described else run
        return int(table.shape[1]) if type(table) is np.ndarray and table.ndim == 2 else 1

    def check_rows(self, y_true: Any, y_pred: Any, w: Any, by: Any, extras: Any) -> None:
        """Check the whole rows of an `update`, whose labels and keys must fit those that wait."""
        if y_pred is not scalars.NOT_GIVEN:
            batch = self.reader.open(self.draft, y_true, y_pred, 0)
            self.reader.attach(batch, w, by, extras)
            self._check(batch, None, 0)

    def _check(self, batch: Batch, invalid: Any, first: int) -> None:
        reader, keys = self.reader, self.context.keys
        step, mask = reader.step(batch), reader.mask
        block = reader.layout.take(step)
        try:
            for part in range((batch.n + step - 1) // step):
                start = part * step
                reader.check(batch, block, start, min(step, batch.n - start))
                if mask.faults and invalid is not None and not reader.per_column:
                    out = native.i64(invalid, first + start)
                    for i in range(mask.n):
                        out[i] = mask.marks.i64[i] == masks.INVALID
                native.check_signals()
        finally:
            reader.layout.give(block)
        if keys is not None:
            keys.require_room()

    def learn(self, table: Table) -> None:
        """Admit the labels and keys of the table's uncounted rows. Raises if they clash."""
        schema, lone = self.schema, _row.OPEN | _row.HAS
        ready, waiting = table.where(_row.READY, _row.READY), table.where(lone, lone)
        for columns in (
            gathering.of_rows(table, ready, schema, None),
            gathering.of_rows(table, waiting, schema, self.default)
            if table.holds
            else gathering.of_side(table, waiting, _row.PREDICTION, schema),
            gathering.of_side(table, table.where(lone, _row.OPEN), _row.LABEL, schema),
        ):
            if self.invalid(columns, range(columns.n)).any():
                raise ValueError("a waiting row is invalid")
