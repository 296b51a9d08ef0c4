"""The fast paths of `update`: one ordinary row, or two short arrays of ordinary rows."""

from __future__ import annotations

from typing import Any

from streameval import native
from streameval.intake import units
from streameval.intake.kind import Kind
from streameval.intake.margins import HINGE, ClassMargins
from streameval.intake.soft import SoftClasses, SoftSides
from streameval.rows import block as blocks
from streameval.rows import scalars
from streameval.rows.block import Block
from streameval.rows.context import Context
from streameval.rows.schema import WEIGHT


class RowReader:
    """Holds the kinds that a schema names, and reads single rows with them."""

    def __init__(self, context: Context, of_one_model: bool) -> None:
        self.context = context
        schema = context.schema
        none: Any = None
        self.layout = blocks.layout_of(schema.fields)
        self.flat: list[Any] = [kind(context) for kind in schema.flat]
        wide = ClassMargins if schema.wide and HINGE in schema.fields else schema.wide
        self.wide: Kind = none if wide is None else wide(context)
        if schema.soft:
            self.flat = [SoftSides(context, kind) for kind in self.flat]
            self.wide = none if self.wide is None else SoftClasses(context, self.wide)
        self.compares = bool(schema.models) and not of_one_model
        if self.compares:
            self.flat, self.wide = [], schema.model_kind(context)
        self.only: Kind = self.flat[0] if len(self.flat) == 1 else none
        self.per_column = schema.per_column
        self.buckets = schema.buckets
        advances = schema.timed or schema.resampled or self.buckets > 0
        self.wrapped = advances or schema.grouped
        self.takes_rows = not self.per_column
        self.tagged = schema.multilabel
        self.ignored, self.heaviest = schema.ignored, WEIGHT[1]
        # Compiled, a row of numbers or text is read with no Python code, unless a user's loss runs.
        # `Counting` sets `keeps_gil` once a first row has been counted, and then skips its lock.
        simple = self.only is not None and not (advances or self.ignored or schema.losses)
        self.calls_no_python, self.keeps_gil = simple and native.is_compiled(), False
        self.row: Block = none
        self.now = 0.0  # what the clock will show once the row is counted

    def read_row(self, y_true: Any, y_pred: Any, w: Any, t: Any, by: Any) -> bool:
        """Put one ordinary row in `self.row`, for `commit_row` to follow. It changes nothing else.

        Returns False for all else: batches, new labels, and rows that are invalid or left out.
        `Reader` then deals with them.
        """
        if not self.read_values(y_true, y_pred, w):
            return False
        plain = not self.wrapped and t is None and by is scalars.NOT_GIVEN
        return plain or (self.read_key(by) and self._read_time(t))

    def read_values(self, y_true: Any, y_pred: Any, w: Any) -> bool:
        row = self.row
        if row is None:
            ordinary = y_true is scalars.NOT_GIVEN or scalars.is_plain(y_true) or self.tagged
            if not (self.takes_rows and ordinary):
                return False
            row = self.row = Block(self.layout, 1)
        weight = 1.0 if w is None else w if type(w) is float else scalars.plain_number(w)
        if not 0.0 < weight <= self.heaviest:
            return False
        row.w.f64[0], row.weighted = weight, weight != 1.0
        if type(y_pred) is dict or (self.only is None and not self.flat):
            if self.wide is None or not self.wide.read_row(row, y_true, y_pred):
                return False
        elif self.only is not None:
            if not self.only.read_row(row, y_true, y_pred):
                return False
        else:
            for kind in self.flat:
                if not kind.read_row(row, y_true, y_pred):
                    return False
        return not self.ignored or y_true not in self.ignored

    def read_arrays(self, y_true: native.Array, y_pred: native.Array) -> Block | None:
        """A block with these rows, or None if any of them needs the full checks of `Reader`."""
        plain = self.takes_rows and not (self.wrapped or self.ignored) and len(self.flat) > 0
        if not (plain and y_true.ndim == y_pred.ndim == 1):
            return None
        if not 0 < y_true.shape[0] == y_pred.shape[0] <= blocks.CAPACITY:
            return None
        block = self.layout.take(blocks.CAPACITY)
        for kind in self.flat:
            if not kind.read_arrays(block, y_true, y_pred):
                self.layout.give(block)
                return None
        block.width = 1
        block.unweight()
        return block

    def read_key(self, by: Any) -> bool:
        if self.context.keys is None or by is scalars.NOT_GIVEN:
            return self.context.keys is None and by is scalars.NOT_GIVEN
        names = self.context.key_names
        if type(by) is dict and names and len(by) == len(names):
            key = tuple([by.get(name, scalars.NOT_GIVEN) for name in names])
            self.row.key.i64[0] = self.context.keys.find(key)
        elif names:
            return False
        else:
            self.row.key.i64[0] = self.context.keys.find_single(by)
        return self.row.key.i64[0] >= 0

    def _read_time(self, t: Any) -> bool:
        context, row = self.context, self.row
        if row.row_seed is not None:
            if context.stream < 0:
                return False
            row.row_seed.i64[0] = context.stream + context.drawn + 1
        if self.buckets:
            units.deal(row, 1, False, context.counted, self.buckets)
        if context.clock is None:
            return t is None
        clock = context.clock
        moment = clock.stamp() if t is None else clock.plain_time(t)
        ordinary = clock.follows_wall if t is None else clock.flaw(moment) is None
        if not ordinary:
            return False
        if moment < clock.latest and (t is None or clock.latest - moment > clock.max_ahead):
            wall = moment if t is None else clock.wall()
            if clock.was_set_back(wall, t is None, clock.memory):
                return False
        self.now = max(moment, clock.latest if t is None else clock.now())
        row.t.f64[0] = moment
        return self.is_in_time(row, 0, moment, self.now)

    def is_in_time(self, block: Block, row: int, moment: float, now: float) -> bool:
        """Note the row's pane, and say whether the window still holds that pane."""
        if block.pane is None:
            return True
        clock = self.context.clock
        block.pane.i64[row] = clock.pane(moment)
        return moment == now or block.pane.i64[row] >= clock.first_pane(now)

    def commit_row(self) -> None:
        """Advance the random stream and the clock past a row that has been counted."""
        context = self.context
        context.drawn += self.row.row_seed is not None
        if context.clock is not None:
            context.clock.note(self.row.t.f64[0])
            context.clock.latest = self.now
