"""The predictions of several models for the same rows, each read by the metric's own kinds."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from streameval.intake import batch as batches
from streameval.intake import containers
from streameval.intake.batch import Batch
from streameval.intake.kind import Kind
from streameval.intake.mask import RowMask
from streameval.intake.reader import Reader
from streameval.intake.source import Source
from streameval.rows import scalars
from streameval.rows.block import Block
from streameval.rows.context import Context
from streameval.rows.errors import InputError
from streameval.rows.fields import Field


def argument_of(model: Any) -> str:
    """What errors call one model's predictions."""
    return f"y_pred[{model!r}]"


def split(y_pred: Any, names: Any) -> list[Any]:
    """Each model's predictions, from a dict, a data frame, or a list with a dict for each row."""
    if isinstance(y_pred, list) and all(isinstance(row, Mapping) for row in y_pred):
        return [[_column(row, name, names) for row in y_pred] for name in names]
    if not isinstance(y_pred, (dict, Mapping)):
        columns = containers.columns_of(y_pred)
        if columns is None:
            raise InputError(
                "models",
                f"y_pred is a {type(y_pred).__name__}, which does not say which model is which",
                f"Pass a dict or a data frame with the predictions of {list(names)}",
            )
        found = [name for name, _ in columns if name in names]
        if len(set(found)) < len(found):
            raise InputError("models", f"y_pred has a model's column twice: {found}")
        y_pred = dict(columns)
    return [_column(y_pred, name, names) for name in names]


def _column(y_pred: Any, name: Any, names: Any) -> Any:
    if name not in y_pred:
        problem = f"y_pred lacks the model {name!r}: it has {list(y_pred)[:20]}"
        raise InputError("models", problem, f"Every row needs a prediction from {list(names)}")
    return y_pred[name]


class Model:
    """One model's share of a batch."""

    def __init__(self, reader: Reader, batch: Batch, fields: tuple[tuple[Field, Field], ...]):
        self.reader, self.batch, self.fields = reader, batch, fields
        none: Any = None
        self.block: Block = none


class Models(Kind):
    """Stands in for the metric's kinds, and runs them once for each model under one mask.

    Each model has a reader and a batch of its own. The first is read straight into the block. The
    others are read into spare blocks, and from there into the copies in `schema.model_fields`.
    """

    def __init__(self, context: Context) -> None:
        self.context = context
        self.names, self.fields = context.schema.models, context.schema.model_fields
        self.originals = tuple([(pair[0], pair[0]) for pair in self.fields[1]])
        self.arguments = [argument_of(name) for name in self.names]
        self.readers = [Reader(context, True) for _ in self.names]

    def open(self, draft: Context, y_true: Any, y_pred: Any, n: int) -> Batch:
        """As `Reader.open`. A truth alone needs only the first model's reader."""
        given = [y_pred] if y_pred is scalars.NOT_GIVEN else split(y_pred, self.names)
        batch = Batch()
        for index in range(len(given)):
            reader: Reader = self.readers[index]
            try:
                own = reader.open(draft, y_true, given[index], n)
            except InputError as error:
                if error.code != "shape":
                    raise
                problem = f"for the model {self.names[index]!r}, {error.problem}"
                raise InputError(error.code, problem, error.remedy) from None
            if own.p is not None:
                own.p.name = self.arguments[index]
            if index == 0:
                batch.hold(draft, own.y, own.p, own.n)
                batch.rows, batch.width, batch.wide, batch.models = own.rows, own.width, True, []
            elif own.n != batch.n:
                raise InputError("shape", "the models' predictions differ in their number of rows")
            batches.require_same_order(batch.p, own.p)
            batch.models.append(Model(reader, own, self.fields[index]))
        return batch

    def most_rows(self, batch: Batch) -> int:
        rows = batch.n
        for model in batch.models:
            if model.batch.wide:
                rows = min(rows, model.reader.wide.most_rows(model.batch))
        return rows

    def read_both(self, batch: Batch, block: Block, mask: RowMask) -> None:
        for model in batch.models:
            model.batch.w, model.batch.extras = batch.w, batch.extras
            model.block = block.layout.take(block.capacity) if model.fields else block
            if model.fields:
                model.block.width = block.width
            model.reader.read_kinds(model.batch, model.block, mask)

    def read_truth(self, batch: Batch, block: Block, mask: RowMask) -> None:
        self.read_both(batch, block, mask)

    def read_prediction(self, batch: Batch, block: Block, mask: RowMask) -> None:
        self.read_both(batch, block, mask)

    def derive(self, batch: Batch, block: Block, mask: RowMask) -> None:
        """Copy each model's fields into the block. While new labels lack codes, it does nothing."""
        waited, batch.waits = batch.waits, mask.deferred is not None
        for model in [] if batch.waits else batch.models:
            if waited:
                model.reader.derive(model.batch, model.block, mask)
            if model.fields:
                _collect(model.block, block, model.fields, mask.n)
                block.layout.give(model.block)

    def read_row(self, row: Block, y_true: Any, y_pred: Any) -> bool:
        reader: Reader = self.readers[0]
        if type(y_pred) is not dict:
            return y_pred is scalars.NOT_GIVEN and reader.read_values(y_true, y_pred, None)
        for index in range(len(self.names)):
            reader = self.readers[index]
            if not reader.read_values(y_true, y_pred.get(self.names[index]), None):
                return False
            _collect(reader.row, row, self.fields[index] if index else self.originals, 1)
        return True

    def shown(self, batch: Batch, source: Source, row: int) -> Any:
        for model in batch.models:
            if source is model.batch.p and model.batch.wide:
                return model.reader.wide.shown(model.batch, source, row)
        return source.item(row)


def _collect(source: Block, block: Block, fields: tuple[tuple[Field, Field], ...], n: int) -> None:
    for field, copy in fields:
        if not field.wide:
            column = block.column(copy)
            values, out = source.column(field).i64, column.i64
            for i in range(n):
                out[i] = values[i]
        elif source.wide is not None and field in source.wide:
            block.hold(copy, source.wide[field])
