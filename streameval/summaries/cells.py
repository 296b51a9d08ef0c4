"""Rows that have several truths, split into ordinary rows for the summaries that expect one."""

from __future__ import annotations

from streameval import native
from streameval.intake.labels import TRUE_CODE
from streameval.intake.tables import CELL_FIELDS, TRUTHS
from streameval.rows import block as blocks
from streameval.rows.block import Block, Column
from streameval.rows.fields import Field, W
from streameval.summaries.summary import Summary, SummarySet
from streameval.summaries.tags import ColumnHistograms, RowRate, TagCounts
from streameval.summaries.totals import FieldTotal

OF_WHOLE_ROWS = (ColumnHistograms, FieldTotal, RowRate, TagCounts)


def set_for_tables(parts: list[Summary], soft: bool) -> SummarySet:
    """The set that holds these summaries, when the truth is a table or is `soft`."""
    splits = soft or not set(OF_WHOLE_ROWS).issuperset(map(type, parts))
    return CellSet(parts, soft) if splits else SummarySet(parts)


class CellSet(SummarySet):
    """Counts each row once, and gives its parts a row for each cell of the table of truths.

    A cell has a share of its row's weight: its probability if the truth is `soft`, and for tags an
    equal one. The parts in `OF_WHOLE_ROWS` read the table themselves.
    """

    def __init__(self, parts: list[Summary], soft: bool) -> None:
        SummarySet.__init__(self, parts)
        self.soft = soft

    def lean(self) -> Summary:
        return CellSet([part.lean() for part in self.parts()], self.soft)

    def fresh(self) -> Summary:
        return CellSet([part.fresh() for part in self.parts()], self.soft)

    def reserve(self, block: Block, start: int, stop: int, weighted: bool) -> None:
        self._hand_out(block, start, stop, weighted, False)

    def fold(self, block: Block, start: int, stop: int) -> None:
        if self.grows and block.capacity == 1:
            self.reserve(block, start, stop, block.weighted)
        self.count(block, start, stop)
        self.weighted |= self.soft and stop > start
        self._hand_out(block, start, stop, block.weighted, True)

    def _hand_out(self, block: Block, start: int, stop: int, weighted: bool, folds: bool) -> None:
        """Pass these rows, or their cells, to each part's `fold` or else its `reserve`."""
        of_cells = []
        for part in self.parts() if stop > start else []:
            if not isinstance(part, OF_WHOLE_ROWS):
                of_cells += [part] if folds or part.grows else []
            elif folds:
                part.fold(block, start, stop)
            else:
                part.reserve(block, start, stop, weighted)
        if not of_cells:
            return
        truths: native.Array = block.wide[TRUTHS]
        first, last = start * truths.shape[1], stop * truths.shape[1]
        cells = block.layout.take(blocks.STEP)
        while first < last:
            n = self._split(block, first, min(last, first + blocks.STEP), cells)
            for part in of_cells:
                if folds:
                    part.fold(cells, 0, n)
                else:
                    part.reserve(cells, 0, n, True)
            first += blocks.STEP
        block.layout.give(cells)

    def _split(self, block: Block, first: int, last: int, cells: Block) -> int:
        """Write a row for each of the cells `first:last` that has a share, and return how many."""
        truths: native.Array = block.wide[TRUTHS]
        k, y, w = truths.shape[1], native.f64(truths, 0), block.w.f64
        rows, columns = cells.extra(0).i64, cells.extra(1).i64
        row, column, n, equal = first // k, first % k, 0, 1.0 / k
        for cell in range(first, last):
            share = y[cell] if self.soft else equal
            rows[n], columns[n], cells.w.f64[n] = row, column, w[row] * share
            n += share > 0.0
            column += 1
            if column == k:
                row, column = row + 1, 0
        cells.weighted, cells.width = True, 1
        for field in block.layout.fields:
            out, given = cells.column(field), block.column(field)
            if field in CELL_FIELDS:
                self._pick(block, field, rows, columns, n, out)
            elif field is TRUE_CODE:
                for i in range(n):
                    out.i64[i] = columns[i]
            elif field is not W:
                for i in range(n):
                    out.i64[i] = given.i64[rows[i]]
        return n

    def _pick(
        self, block: Block, field: Field, rows: native.I64, columns: native.I64, n: int, out: Column
    ) -> None:
        table: native.Array = block.wide[CELL_FIELDS[field]]
        k, values = table.shape[1], native.f64(table, 0)
        for i in range(n):
            if field.whole:
                out.i64[i] = values[rows[i] * k + columns[i]] >= 0.5
            else:
                out.f64[i] = values[rows[i] * k + columns[i]]
