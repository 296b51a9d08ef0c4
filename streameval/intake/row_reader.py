"""The quick way in for one ordinary row."""

from __future__ import annotations

import math
from typing import Any

from streameval.intake.scores import ScoreReader
from streameval.rows import block as blocks
from streameval.rows import context as contexts
from streameval.rows import scalars
from streameval.rows.block import Block, Column
from streameval.rows.context import Context
from streameval.rows.schema import PROBABILITY, REGRESSION, WEIGHT

NOT_GIVEN: Any = ...  # the default of y_pred and by=, for which None is a value


def number_of(value: Any) -> float:
    """Spares a float, the usual case, the call into another compiled module."""
    if type(value) is float:
        return value
    return scalars.plain_number(value)


def spell_out(block: Block, p: Column, side: Column, n: int, logits: bool) -> None:
    """Fill the probability columns from one score a row."""
    score, positive, chance = p.f64, side.i64, block.chance.f64
    if logits:
        for i in range(n):
            chance[i] = -math.fabs(score[i])
        block.chance.exp(n)
    if block.square is not None:
        for i in range(n):
            if logits:
                wrong = (score[i] >= 0.0) != (positive[i] == 1)
                miss = (1.0 if wrong else chance[i]) / (1.0 + chance[i])
            else:
                miss = score[i] - positive[i]
            block.square.f64[i] = 2.0 * miss * miss
    if block.confidence is not None:
        for i in range(n):
            stated = score[i]
            if logits:
                stated = (1.0 if stated >= 0.0 else chance[i]) / (1.0 + chance[i])
            block.confidence.f64[i], block.hit.i64[i] = stated, positive[i]
    if logits:
        block.chance.log1p(n)
        for i in range(n):
            chance[i] = min(score[i] * (2 * positive[i] - 1), 0.0) - chance[i]
    else:
        for i in range(n):
            chance[i] = math.fabs(1 - positive[i] - score[i])


class RowReader:
    """Holds an accumulator's rules as plain fields, and reads single rows by them."""

    def __init__(self, context: Context) -> None:
        self.context = context
        schema = context.schema
        needs = schema.needs
        self.layout = blocks.layout_of(needs, len(schema.losses))
        self.numbers = "y" in needs
        self.unary = self.numbers and "p" not in needs
        self.labelled = context.classes is not None or context.sides is not None
        self.needs_classes = "rank" in needs or "matrix" in needs
        self.columns = "absent" in needs
        self.wrapped = context.clock is not None or context.keys is not None or "ticket" in needs
        self.binary, self.logits, self.losses = schema.binary, schema.from_logits, schema.losses
        self.skips, self.ignore_label = schema.on_invalid == "skip", schema.ignore_label
        self.y_range, self.p_range = schema.y_range, schema.p_range
        if schema.probabilities and not self.logits:
            self.p_range = self.p_range.within(PROBABILITY)
        self.y_low, self.y_high = self.y_range[0], self.y_range[1]
        self.p_low, self.p_high = self.p_range[0], self.p_range[1]
        self.heaviest = WEIGHT[1]
        self.unbounded = self.y_range is REGRESSION and self.p_range is REGRESSION
        self.takes_rows = not (self.columns or self.losses or "matrix" in needs)
        none: Any = None
        self.row: Block = none
        self.scores: ScoreReader = none

    def _score_reader(self) -> ScoreReader:
        if self.scores is None:
            self.scores = ScoreReader(self.context)
        return self.scores

    def read_row(self, y_true: Any, y_pred: Any, w: Any, t: Any, by: Any) -> bool:
        """Put one ordinary row in `self.row`.

        Returns False, having changed nothing, for all else: batches, new labels, and rows that
        are invalid or left out. `Reader` then deals with them.
        """
        row = self.row
        if row is None:
            if not (self.takes_rows and scalars.is_plain(y_true)):
                return False
            row = self.row = Block(self.layout, 1)
        if self.numbers:
            y = number_of(y_true)
            if not self.y_low <= y <= self.y_high:
                return False
            row.y.f64[0] = y
            if not self.unary:
                p = number_of(y_pred)
                if not self.p_low <= p <= self.p_high:
                    return False
                row.p.f64[0] = p
        if self.labelled and not self._label_row(row, y_true, y_pred):
            return False
        if self.ignore_label is not None and y_true == self.ignore_label:
            return False
        weight = 1.0 if w is None else scalars.plain_number(w)
        if not 0.0 < weight <= self.heaviest:
            return False
        row.w.f64[0], row.weighted = weight, weight != 1.0
        plain = not self.wrapped and t is None and by is NOT_GIVEN
        if not (plain or self._place_row(row, t, by)):
            return False
        self.context.counted += 1
        return True

    def _label_row(self, row: Block, y_true: Any, y_pred: Any) -> bool:
        context = self.context
        by_class = type(y_pred) is dict
        if self.numbers if by_class else self.needs_classes:
            return False
        sided = self.binary or not by_class
        form = contexts.CLASS_SCORES if by_class else contexts.ONE_SCORE
        if row.chance is not None and context.form != form:
            return False
        truth = 0
        if row.truth is not None or not sided:
            truth = context.classes.find_plain(y_true)
            if truth < 0:
                return False
            if row.truth is not None:
                row.truth.i64[0] = truth
        p = row.work if row.p is None else row.p
        side = row.more_work if row.side is None else row.side
        if sided and context.sides is not None:
            side.i64[0] = context.sides.find_plain(y_true)
            if side.i64[0] < 0:
                return False
        if by_class:
            truth = side.i64[0] if self.binary else truth
            return self._score_reader().read_dict(row, 0, p, y_pred, truth) is None
        if not self._predict_row(row, p, y_pred):
            return False
        if row.chance is not None:
            spell_out(row, p, side, 1, self.logits)
        return True

    def _predict_row(self, row: Block, p: Column, y_pred: Any) -> bool:
        if row.p is not None or row.chance is not None:
            p.f64[0] = number_of(y_pred)
            if not self.p_low <= p.f64[0] <= self.p_high:
                return False
        if row.guess is not None:
            row.guess.i64[0] = self.context.classes.find_plain(y_pred)
            if row.guess.i64[0] < 0:
                return False
        if row.called is not None:
            row.called.i64[0] = self.context.sides.find_plain(y_pred)
            return row.called.i64[0] >= 0
        return True

    def _place_row(self, row: Block, t: Any, by: Any) -> bool:
        context, clock = self.context, self.context.clock
        if (clock is None and t is not None) or (context.keys is None) != (by is NOT_GIVEN):
            return False
        if context.keys is not None:
            names = context.key_names
            if type(by) is dict and names and len(by) == len(names):
                by = tuple([by.get(name, NOT_GIVEN) for name in names])
            elif names or not (by is None or scalars.is_plain(by)):
                return False
            row.key.i64[0] = context.keys.find(by)
            if row.key.i64[0] < 0:
                return False
        if clock is not None:
            moment = clock.wall() if t is None else scalars.plain_seconds(t)
            if t is not None and clock.flaw(moment) is not None:
                return False
            now = max(moment, clock.latest if t is None else clock.now())
            if not self._stamp(row, 0, moment, now):
                return False
            row.t.f64[0] = moment
            clock.rewind(now, clock.follows_wall or t is None)
        if row.ticket is not None:
            row.ticket.i64[0] = context.ticket()
        return True

    def _stamp(self, block: Block, row: int, moment: float, now: float) -> bool:
        """Note the row's pane, and say whether it is in time."""
        if block.pane is None:
            return True
        clock = self.context.clock
        block.pane.i64[row] = clock.pane(moment)
        return moment == now or block.pane.i64[row] >= clock.first_pane(now)
