"""What tags and soft targets share: a truth that is a table, with a named column for each class."""

from __future__ import annotations

import reprlib
import zlib
from typing import Any

import numpy as np

from streameval import native
from streameval.intake.batch import Batch
from streameval.intake.labels import IS_POSITIVE, TRUE_CODE
from streameval.intake.mask import RowMask
from streameval.intake.score_fields import RANK_OF_TRUTH
from streameval.intake.scores import BRIER_TERM, CONFIDENCE, HIT, P_TRUE, Scores
from streameval.intake.source import Source
from streameval.rows import block as blocks
from streameval.rows import names as naming
from streameval.rows.block import Block, Column
from streameval.rows.errors import Flaw, InputError
from streameval.rows.fields import Field, P, declare
from streameval.rows.schema import Schema

TRUTHS = declare("truths", 0.0, 1.0, codebook="classes", wide=True)
"""How true each class is of the row: 0 or 1 for a tag, and for a soft target its probability."""

CELL_FIELDS = {
    field: declare(f"each_{field.name}", field.low, field.high, codebook="classes", wide=True)
    for field in (IS_POSITIVE, P_TRUE, BRIER_TERM, CONFIDENCE, HIT, RANK_OF_TRUTH)
}
"""Maps each field that depends on the true class to a wide field with its value for every class."""

COLUMNS = "different columns of y_true"
"""The name of the fact that says which columns of `y_true` an accumulator has been given."""
WIDTH = "different numbers of columns"
BLOCK_CELLS = 32768


def with_cells(schema: Schema) -> Schema:
    """The schema with the fields and the codebook that a table of truths needs."""
    cells = [CELL_FIELDS[field] for field in schema.fields if field in CELL_FIELDS]
    return schema.having(TRUTHS, *cells, codebooks=schema.codebooks | {"classes"})


def name_columns(batch: Batch, width: int) -> None:
    """Put the columns of both arguments in the order of their class codes.

    The classes are those of `labels=`, or else the columns of the first truth. An argument without
    these names pairs with the other by position.
    """
    context, y, p = batch.context, batch.y, batch.p
    classes = context.classes
    if context.named and width != len(classes.labels):
        problem = f"the rows have {width} columns, but labels= names {len(classes.labels)}"
        raise InputError("shape", problem)
    context.settle(WIDTH, width)
    if y is None:
        return
    given: Any = None if naming.are_default(y.names) else y.names
    if not context.named and COLUMNS not in context.facts:
        first = list(range(width)) if given is None or set(given) == set(range(width)) else given
        if len(set(first)) < width:
            raise InputError("column_names", "two columns of y_true have the same name")
        classes.admit_all(first)
        names = sorted(first)
        context.settle(COLUMNS, f"{reprlib.repr(names)} ({zlib.crc32(repr(names).encode()):x})")
    if given is None and (p is None or p.names is None):
        return
    names = classes.labels + classes.staged
    y_order = naming.order_of(y.names, names)
    if given is not None and y_order is None and not context.named:
        raise naming.mismatch(given, names)
    if p is not None:
        p_order = naming.order_of(p.names, names)
        if p_order is None:
            p.reorder(naming.order_of(p.names, y.names))
        p.reorder(y_order if p_order is None else p_order)
        y_order = p_order if y.names is None and not p.from_dicts else y_order
    y.reorder(y_order)


def unpacked(batch: Batch, source: Source) -> Source:
    """The source as an array, if it is a dict or a column of lists or of dicts."""
    if source.ndim <= 1 and not (source.is_real or source.is_whole):
        name, source = source.name, batch.unpacked(source)
        source.name = name
        if batch.dicts:
            source, batch.dicts = source.as_table(), False
    return source


def shown(batch: Batch, source: Source, row: int) -> Any:
    """What to quote of a row in an error: all its columns, if the source is one of the tables."""
    if source.ndim < 2 or not (source is batch.y or source is batch.p):
        return source.item(row)
    width = source.size // batch.n
    return source.items(row * width, width)


def table_of(source: Source, mask: RowMask, width: int) -> native.Array:
    """The block's rows of a source as float64, with NaN for what is not a number.

    The result may be the caller's own memory, so it is only to be read.
    """
    numeric = source.is_real or source.is_whole
    if numeric and source.missing is None and source.categories is None and source.ndim > 1:
        rows = source.chunk(source.ndim - 1, mask.start, mask.n)
        return np.require(rows, np.float64, ["C", "A"])
    column = Column(mask.n * width)
    source.numbers(column, mask.start * width, mask.n * width, False)
    column.keep(mask.n * width)
    return column.array.reshape(mask.n, width)


def drop_padding(batch: Batch, mask: RowMask, ignored: tuple[Any, ...]) -> None:
    """Leave out the rows of a table of truths that hold nothing but `ignore_label`."""
    table = table_of(batch.y, mask, batch.y.size // batch.n)
    numbers = [value for value in ignored if not isinstance(value, str)]
    for row in np.flatnonzero(np.isin(table, numbers).all(1)).tolist():
        mask.drop(row)


def reject_rows(valid: Any, source: Source, mask: RowMask, flaw: Flaw) -> None:
    for row in np.flatnonzero(~valid).tolist():
        mask.reject(row, source, flaw)


def hold_truths(block: Block, truths: native.Array) -> None:
    """Put the table of truths in the block, and zero the fields that hold a single true class.

    Nothing else fills those fields, and a window that keeps rows would save their stale values.
    """
    block.hold(TRUTHS, truths)
    for field in block.layout.fields:
        if field in CELL_FIELDS or field is TRUE_CODE:
            block.column(field).array[: truths.shape[0]] = 0.0


def hold_cells(kind: Scores, block: Block, scores: native.Array, sides: native.Array) -> None:
    """Fill the wide fields as if each cell were a row with that score and that side."""
    fields, n = kind.context.schema.fields, scores.shape[0] * scores.shape[1]
    layout = blocks.layout_of(fields | {P, IS_POSITIVE})
    cells = layout.take(n)
    cells.p.borrow(scores, 0)
    cells.column(IS_POSITIVE).borrow((sides == 1.0).astype(np.int64), 0)
    kind._spell_out(cells, n)
    for field in fields.intersection([P_TRUE, BRIER_TERM, CONFIDENCE, HIT]):
        values = _values(cells, field)[:n].astype(np.float64)
        block.hold(CELL_FIELDS[field], values.reshape(scores.shape[0], -1))
    layout.give(cells)


def _values(block: Block, field: Field) -> Any:
    return block.column(field).array.view(np.int64 if field.whole else np.float64)
