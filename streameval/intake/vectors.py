"""Helpers for the kinds whose rows are vectors of numbers: ranked lists and forecasts."""

from __future__ import annotations

from typing import Any

import numpy as np

from streameval.intake import mask as masks
from streameval.intake import source as sources
from streameval.intake.batch import Batch
from streameval.intake.described import Lists
from streameval.intake.kind import Kind
from streameval.intake.mask import RowMask
from streameval.intake.source import Source
from streameval.rows import block as blocks
from streameval.rows.block import Block, Column
from streameval.rows.errors import Flaw
from streameval.rows.schema import Range

NOT_A_LIST = Flaw("missing", "it must be a list of numbers")


def scratch(block: Block, index: int, size: int) -> Column:
    """A column with room for `size` items: the block's own, unless that is too short."""
    column = block.extra(index) if size <= block.capacity else Column(size)
    column.own()
    return column


def place(source: Source, mask: RowMask, row: int) -> int:
    """Where a row's vector starts in the column of its block's vectors."""
    return source.offset(mask.start + row) - source.offset(mask.start)


def is_vector(item: Any) -> bool:
    return isinstance(item, (list, tuple)) or getattr(item, "ndim", 0) > 0


def is_nested(source: Source) -> bool:
    """Whether a source holds several vectors, not single values."""
    if source.ndim != 1 or source.is_real or source.is_whole:
        return source.ndim > 1
    return source.ragged or is_vector(source.first_present())


def is_flat(source: Source) -> bool:
    """Whether a source is one vector of numbers, and not a column of vectors or of None."""
    if source.ndim != 1 or source.size == 0 or is_nested(source):
        return False
    plain = source.is_real or source.is_whole
    return plain or source.item(0) is not None or source.first_present() is not None


def cut_evenly(source: Source, n: int) -> Source:
    """All the values of a source as n vectors of one length."""
    rows = sources.source_of(source.name, None)
    rows.hold_vectors(source, n, None)
    rows.index = source.index
    return rows


def as_vectors(source: Source) -> Source:
    """The source as one vector for each row. A row that is a single value is marked as missing."""
    if source.inner is not None:
        return source
    if source.ndim > 1:
        return cut_evenly(source, source.shape()[0])
    rows = source.items(0, source.size)
    lengths, missing = np.zeros(len(rows), np.int64), np.zeros(len(rows), bool)
    values: Any = []
    arrays = set(map(type, rows)) == {np.ndarray}
    if arrays and {(row.ndim, row.dtype) for row in rows} == {(1, rows[0].dtype)}:
        values, lengths = np.concatenate(rows), np.array(list(map(len, rows)))
    else:
        for i in range(len(rows)):
            row = rows[i]
            if not is_vector(row):
                missing[i] = True
                continue
            if type(row) is not list:
                each = sources.source_of(source.name, row)
                row = each.items(0, each.size) if each.ndim == 1 else [None]
            values.extend(row)
            lengths[i] = len(row)
        # In an array of objects, a list that is nested too deep stays one invalid item.
        values = np.fromiter(values, object, len(values))
    vectors = sources.source_of(source.name, Lists(values, lengths, missing))
    vectors.index = source.index
    return vectors


class Vectors(Kind):
    """Reads the vectors of a block's rows end to end into one column."""

    def most_rows(self, batch: Batch) -> int:
        source = batch.y if batch.p is None else batch.p
        size = 0 if source.inner is None else source.inner.size
        return max(1, blocks.CAPACITY * batch.n // size) if size else batch.n

    def load(self, source: Source, block: Block, index: int, mask: RowMask) -> Column:
        size = place(source, mask, mask.n)
        column = scratch(block, index, size)
        source.inner.numbers(column, source.offset(mask.start), size, False)
        return column

    def check(self, source: Source, column: Column, mask: RowMask, allowed: Range) -> None:
        """Reject the rows that are missing or hold a number out of range."""
        if source.missing is not None:
            for row in np.flatnonzero(source.gaps(1, mask.start, mask.n)).tolist():
                mask.reject(row, source, NOT_A_LIST)
        low, high, x = allowed[0], allowed[1], column.f64
        if not masks.all_within(x, place(source, mask, mask.n), low, high):
            for i in range(mask.n):
                for j in range(place(source, mask, i), place(source, mask, i + 1)):
                    if not low <= x[j] <= high:
                        mask.reject(i, source, allowed[2])
