"""Prepares one call of `predict` or `label`: its halves are checked, dated and staged."""

from __future__ import annotations

from typing import Any

import numpy as np

from streameval import native
from streameval.intake import batch as batches
from streameval.intake import models, ordinals, shapes, units
from streameval.intake import source as sources
from streameval.intake.batch import Batch
from streameval.intake.source import Source
from streameval.join import _row, values
from streameval.join import columns as gathering
from streameval.join import ids as naming
from streameval.join import table as tables
from streameval.join.checker import Checker
from streameval.join.columns import Columns
from streameval.join.inbox import Inbox
from streameval.join.matching import Matcher
from streameval.join.table import Table
from streameval.rows import scalars
from streameval.rows.block import Column
from streameval.rows.clock import Clock
from streameval.rows.errors import Flaw, InputError, InvalidRow
from streameval.rows.schema import WEIGHT

FIRST_DATE = -62135596800.0
LAST_DATE = 253402300800.0  # the year 10000: later than any forecast, earlier than epoch ms
NOT_AN_ID = Flaw(
    "not_an_id",
    "an id must be an integer, a string or a UUID, and not a float so large that it may have been "
    "rounded",
)


class Incoming:
    """The halves of one batch. `out` is 1 for those that are absent or skipped."""

    def __init__(self, columns: Columns) -> None:
        self.columns = columns
        self.ids, self.times, self.out = Column(columns.n), Column(columns.n), Column(columns.n)
        # Each id that does not fit in 64 bits, such as text, with None for the others.
        self.names: list[Any] | None = None
        # In a merge, each half's LATE flag from its own shard. Such halves do not move the clock.
        self.late: list[int] | None = None


class Arrivals:
    """Checks and stages the halves of one call, for `Join` to commit.

    It writes only to the staged part of the table, the checker's draft, and its own fields.

    Attributes:
        now, reached: What the nest's clock and this side's own will show after the commit.
        first: The first time that moved the clock, or infinity if none has.
        stamped: Whether the halves came without times.
    """

    def begin(
        self,
        matcher: Matcher,
        checker: Checker,
        clock: Clock,
        side: int,
        wall: float,
        reached: float,
    ) -> None:
        self.matcher, self.checker, self.clock = matcher, checker, clock
        self.side, self.wall, self.start = side, wall, reached
        self.skips, self.heaviest = checker.reader.skips, checker.reader.heaviest
        self.skipped = 0
        self.drafted = self.stamped = matcher.undated = False
        matcher.horizon = wall + clock.max_ahead
        self._rewind()

    def _rewind(self) -> None:
        self.now = (
            max(self.clock.latest, self.wall) if self.clock.follows_wall else self.clock.latest
        )
        self.reached, self.first, self.kept = self.start, tables.INF, False

    def _stamp(self) -> float:
        """The time of a half without `t=`: the wall clock, or for a label `now`."""
        self.stamped = True
        if self.side == _row.PREDICTION:
            return self.wall
        # In a replay the label may really have come later than the clock shows, so it may also meet
        # a forecast that is dated after the clock.
        self.matcher.horizon = self.now
        return self.now if self.now > tables.NEVER else self.wall

    def _time_flaw(self, t: float) -> Any:
        if FIRST_DATE <= t <= (self.wall if self.side == _row.LABEL else LAST_DATE):
            return None
        return self.clock.flaw(t)

    def _advance(self, t: float) -> bool:
        """Advance `now` and `reached` past one half, and say whether it is late for the window.

        Only predictions can be late, and only by the time of other predictions, so it makes no
        difference how far the labels have got.
        """
        clock, wall, reach, self.kept = self.clock, self.wall, t, True
        if self.side == _row.LABEL:
            reach = tables.NEVER if self.stamped and self.now == tables.NEVER else t
        elif t > wall and clock.max_ahead < tables.INF:  # a forecast does not move the clock
            reach = wall if t <= wall + clock.max_ahead else tables.NEVER
        self.reached, self.now = max(self.reached, reach), max(self.now, reach)
        if self.first == tables.INF and reach > tables.NEVER:
            self.first = reach
        if self.side == _row.LABEL or not clock.count:
            return False
        present = max(self.reached, wall) if clock.follows_wall else self.reached
        return t < present and clock.pane(t) < clock.first_pane(present)

    def _meet(self, slot: int) -> Any:
        """Advance `now` to the time of a row that has just got its second half.

        Returns a flaw if the prediction is dated too far ahead to be counted yet, and else None.
        """
        t = self.matcher.table.f64[slot * _row.CELLS + _row.TIME]
        self.now = max(self.now, t)
        return None if t <= self.wall else self.clock.flaw(t)

    def read_row(self, inbox: Inbox, id: Any, value: Any, w: Any, t: Any, by: Any) -> bool:
        """Check one ordinary half and write it in the inbox. Returns False for anything else."""
        reader, kind, key = self.checker.reader, type(value), None
        if not (kind is float or kind is int or kind is bool or kind is str):
            if not isinstance(value, (np.floating, np.integer, np.bool_)):
                return False
            value = values.plain(value) if kind is not np.float64 else float(value)
        if type(id) is not int and type(id) is not str:
            id = None if getattr(id, "ndim", 0) else naming.plain(id, 53)
        if id is None or self.now == tables.NEVER:
            return False
        cell = naming.cell_of(id, self.matcher.table)
        self.matcher.prefetch(cell)
        moment = self._stamp() if t is None else self.clock.plain_time(t)
        if t is not None and self._time_flaw(moment) is not None:
            return False
        if self.side == _row.LABEL:
            if not reader.read_values(value, scalars.NOT_GIVEN, None):
                return False
        else:
            default = self.checker.default
            if not reader.read_values(scalars.NOT_GIVEN if default is None else default, value, w):
                return False
            if not reader.read_key(by):
                return False
            if reader.row.key is not None:
                key = reader.context.keys.label(reader.row.key.i64[0])
        flags = _row.LATE if self._advance(moment) else self.side
        inbox.write(cell, naming.name_of(id), moment, value, reader.row.w.f64[0], key, flags)
        self.is_forecast = moment > self.now
        return True

    def suits_any_partner(self) -> bool:
        """Whether no partner could make the half just read invalid, or move the clock."""
        checker, table = self.checker, self.matcher.table
        if self.is_forecast or table.furthest > self.now or table.forms == _row.MIXED:
            return False
        # A waiting label may be valid only beside class scores, and so not fit a single number.
        hopeful = self.side == _row.PREDICTION and table.open[_row.LABEL] > 0
        return not (
            checker.checks_pairs and (checker.checks_scalars or table.has_vectors or hopeful)
        )

    def stage_row(self, inbox: Inbox) -> bool:
        """Stage the half just read. Returns False if it does not fit the half that it meets."""
        self.matcher.begin(self.side, 1)
        table, slot = self.matcher.table, inbox.stage(inbox.end, self.matcher)
        if not 0 <= slot < table.size:
            return True
        if self._meet(slot) is not None:
            return False
        return not self.checker.checks_pairs or self.checker.reader.read_values(
            table.value_of(slot, _row.LABEL), table.value_of(slot, _row.PREDICTION), None
        )

    def stage_batch(self, id: Any, value: Any, w: Any, t: Any, by: Any, extras: Any) -> None:
        checker, labels = self.checker, self.side == _row.LABEL
        self._rewind()
        ids = sources.source_of("id", id)
        names = () if labels else checker.schema.models
        parts = models.split(value, names) if names else [value]
        each = [sources.source_of("y_true" if labels else "y_pred", part) for part in parts]
        given = each[0]
        if ids.ragged or (ids.ndim > 1 and len(shapes.without_trailing_one(ids.shape())) > 1):
            raise InputError("shape", f"id has shape {ids.shape()}: give one id, or one a row")
        n = ids.size
        columns = Columns(n)
        split = [values.split(source, n, ids.ndim == 0, checker.schema) for source in each]
        rows = values.by_model(names, split) if names else split[0]
        columns.y_true, columns.y_pred = (
            (rows, scalars.NOT_GIVEN) if labels else (scalars.NOT_GIVEN, rows)
        )
        for source in each:
            batches.require_same_order(ids, source)
            batches.require_same_order(given, source)
        checker.begin()
        self.drafted = True
        # Halves wait as plain values, so the order that a categorical declares is recorded now.
        if checker.schema.ordinal:
            ordinals.settle(checker.draft, *parts)
        self.matcher.undated = self.now == tables.NEVER and t is not None and not labels
        batch = Batch()
        batch.hold(checker.draft, ids, given, n)
        if not labels:
            checker.reader.attach(batch, w, by, extras)
        batch.attach_times(self._stamp() if t is None else t, self.clock)
        incoming = Incoming(columns)
        self._read_weights(batch, incoming)
        self._read_ids(ids, incoming)
        self._read_times(batch.t, incoming)
        self._read_objects(batch, columns)
        self._check(incoming)
        self.stage(incoming)

    def _reject(self, incoming: Incoming, row: int, source: Source, flaw: Flaw) -> None:
        if not (self.skips or incoming.out.i64[row]):
            raise InvalidRow(source.name, row, source.item(row), flaw[1], flaw[0], flaw[2])
        self.skipped += not incoming.out.i64[row]
        incoming.out.i64[row] = 1

    def _read_weights(self, batch: Batch, incoming: Incoming) -> None:
        if batch.w is None:
            return
        weights = Column(batch.n)
        batch.w.numbers(weights, 0, batch.n, False)
        weights.keep(batch.n)
        incoming.columns.weights = weights.array
        for i in range(batch.n):
            incoming.out.i64[i] = weights.f64[i] == 0.0
            if not 0.0 <= weights.f64[i] <= self.heaviest:
                self._reject(incoming, i, batch.w, WEIGHT.flaw)

    def _read_ids(self, ids: Source, incoming: Incoming) -> None:
        n, table = incoming.columns.n, self.matcher.table
        if ids.is_whole and ids.missing is None and ids.categories is None:
            ids.tokens(incoming.ids, 0, n)
            table.forms |= _row.INTEGERS if n else 0
            return
        is_float = ids.values is not None and ids.values.dtype.kind == "f"
        digits = 8 if ids.bfloat else np.finfo(ids.values.dtype).nmant + 1 if is_float else 53
        names = incoming.names = ids.items(0, n)
        for i in range(n):
            id = names[i]
            if not (type(id) is str or type(id) is int):
                id = naming.plain(id, digits)
            if id is None:
                self._reject(incoming, i, ids, NOT_AN_ID)
            else:
                incoming.ids.i64[i], names[i] = naming.cell_of(id, table), naming.name_of(id)

    def _read_times(self, source: Source, incoming: Incoming) -> None:
        n = incoming.columns.n
        source.numbers(incoming.times, 0, n, True)
        incoming.times.keep(n)
        for i in range(0 if self.stamped else n):
            flaw = self._time_flaw(incoming.times.f64[i])
            if flaw is not None:
                self._reject(incoming, i, source, flaw)

    def _read_objects(self, batch: Batch, columns: Columns) -> None:
        if batch.by is not None:
            keys = columns.keys = batch.by.items(0, batch.n)
            for i in range(batch.n):
                try:
                    keys[i] = scalars.key(keys[i])
                except InputError as error:
                    raise error.at("by", i, keys[i]) from None
        if batch.extras is not None:
            given = {name: each.items(0, batch.n) for name, each in batch.extras.items()}
            # Units become numbers, since one such as a date could not be saved as it is.
            if "unit" in given:
                given["unit"] = list(map(units.plain, given["unit"]))
            rows = zip(*[map(values.plain, items) for items in given.values()], strict=True)
            columns.extras = [dict(zip(given, row, strict=True)) for row in rows]

    def _check(self, incoming: Incoming) -> None:
        """Apply the input rules to the halves that are still in, beside any default label."""
        checker, columns, out = self.checker, incoming.columns, incoming.out.array.view(np.int64)
        rows: Any = range(columns.n)
        defaults = checker.default is not None and self.side == _row.PREDICTION
        if defaults or np.count_nonzero(out):
            rows = np.flatnonzero(out == 0)
            columns = columns.only(rows)
        if defaults:
            columns.fill(np.ones(columns.n, bool), checker.default, checker.schema)
        self._skip(incoming, rows, checker.invalid(columns, rows))

    def _skip(self, incoming: Incoming, rows: Any, invalid: Any) -> bool:
        """Leave out those of these rows that are invalid, and say whether there are any."""
        if not np.count_nonzero(invalid):
            return False
        for row in np.asarray(rows)[invalid != 0].tolist():
            incoming.out.i64[row] = 1
            self.skipped += 1
        return True

    def stage(self, incoming: Incoming) -> None:
        """Stage halves that are valid by themselves.

        If a half does not fit the waiting half that it meets, the new one is refused or skipped.
        The other keeps waiting.
        """
        matcher, checker, rows = self.matcher, self.checker, np.empty(incoming.columns.n, np.int64)
        while True:
            if self._stage_all(incoming, native.i64(rows, 0)):
                if not (checker.checks_pairs and matcher.meetings):
                    return
                met, meeting = matcher.met[: matcher.meetings], rows[: matcher.meetings]
                pairs = gathering.of_rows(matcher.table, met, checker.schema, None)
                if not self._skip(incoming, meeting, checker.invalid(pairs, meeting)):
                    return

    def _stage_all(self, incoming: Incoming, meeting: native.I64) -> bool:
        """Stage every half that is still in, and list in `meeting` those that met a waiting half.

        Returns False if one had to be skipped, and the caller must then stage the rest again.
        """
        matcher, columns, side, n = self.matcher, incoming.columns, self.side, incoming.columns.n
        matcher.begin(side, n)
        self._rewind()
        table, given = matcher.table, columns.y_true if side == _row.LABEL else columns.y_pred
        listed: list[Any] | None = given if type(given) is list else None
        ids, times, out, names = (
            incoming.ids.i64,
            incoming.times.f64,
            incoming.out.i64,
            incoming.names,
        )
        numbers = times if listed is not None else native.f64(given, 0)
        plain = columns.weights is None and columns.keys is None and columns.extras is None
        plain = plain and (table.weights is None or side == _row.LABEL)
        skipped, was_late = self.skipped, incoming.late
        for i in range(n):
            if i + 32 < n:
                matcher.prefetch(ids[i + 32])
                if table.open[1 - side]:
                    matcher.prefetch_row(ids[i + 12])
            if out[i]:
                continue
            late = self._advance(times[i]) if was_late is None else was_late[i] != 0
            slot = matcher.stage(ids[i], None if names is None else names[i], times[i])
            if slot < 0:
                continue
            if listed is None:
                table.f64[slot * _row.CELLS + _row.VALUE + side] = numbers[i]
            else:
                table.set_value(slot, side, listed[i])
            if late or not plain:
                self._place(table, slot, columns, i, late)
            if slot < table.size:
                meeting[matcher.meetings - 1], flaw = i, self._meet(slot)
                if flaw is not None:
                    self._reject_early(incoming, i, table.f64[slot * _row.CELLS + _row.TIME], flaw)
        return self.skipped == skipped

    def _place(self, table: Table, slot: int, columns: Columns, row: int, late: bool) -> None:
        """Store a prediction's weight, group key, further keywords and LATE flag."""
        table.mark(slot, _row.LATE if late else 0)
        weights = columns.weights
        table.set_weight(slot, 1.0 if weights is None else native.f64(weights, 0)[row])
        if columns.keys is not None:
            table.put(_row.KEYS, slot, columns.keys[row])
        if columns.extras is not None:
            table.put(_row.EXTRAS, slot, columns.extras[row])

    def _reject_early(self, incoming: Incoming, row: int, t: float, flaw: Any) -> None:
        if not self.skips:
            problem = f"this is the time of the row's prediction, and {flaw.problem}"
            raise InvalidRow("t", row, t, problem, flaw.code, flaw.remedy)
        incoming.out.i64[row] = 1
        self.skipped += 1


def waiting_in(table: Table, side: int, schema: Any) -> Incoming:
    """The halves of one side that wait alone in a table, oldest first, as if they had just come."""
    slots = table.where(_row.OPEN | 3 * _row.HAS, _row.OPEN | (_row.HAS << side))
    slots = slots[table.cells(_row.TIME + side, slots).argsort(kind="stable")]
    incoming = Incoming(gathering.of_side(table, slots, side, schema))
    incoming.ids.borrow(table.cells(_row.ID, slots), 0)
    incoming.times.borrow(table.cells(_row.TIME + side, slots), 0)
    flags = table.cells(_row.FLAGS, slots)
    named, incoming.late = (flags & _row.ID_OBJECT).tolist(), (flags & _row.LATE).tolist()
    names = zip(table.listed(_row.IDS, slots), named, strict=True)
    incoming.names = [name if is_named else None for name, is_named in names]
    return incoming
