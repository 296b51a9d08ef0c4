"""A long batch as a partial state, so that its rows need not leave the device.

The device counts each pair of labels, and works out the state of every summary that reads more
than labels. The host's ordinary intake reads one row for each pair, weighted by its count, and so
checks the labels and gives them their codes. The other summaries then take the device's states.

It is only an attempt. The device keeps a copy of the rows, and if any of them is unusual or is to
be refused, the host fetches them after all, and reads them as it does a short batch.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from streameval.device import binning, programs, restating, terms
from streameval.device.cuda import Transport
from streameval.device.programs import Results, Tables
from streameval.device.rows import ClassRows, LabelRows, NumberRows, Rows, ScoreRows
from streameval.intake.class_scores import ClassScores
from streameval.intake.labels import Labels
from streameval.intake.logits import Logits
from streameval.intake.numbers import Numbers, Values
from streameval.intake.reduction import Reduced
from streameval.intake.scores import Scores
from streameval.kernels import BEST, TOP, TOTAL
from streameval.rows.context import Context
from streameval.rows.schema import Schema
from streameval.summaries.reliability import Reliability
from streameval.summaries.summary import Summary, SummarySet
from streameval.summaries.totals import Correct

# With fewer rows, copying them to the host should cost less than launching the kernels.
LONG = 1 << 16
ROWS_A_CELL = 8  # a table or a histogram is used only if it is this much smaller than the batch
SPARE_CLASSES = 32  # where new labels may come, the table grows in steps of this many
MOST_FORMS = 256
# The name of the table of label pairs. Any other table is named by its summary's position in the
# `SummarySet`.
PAIRS = "pairs"
KEPT, INVALID, UNUSUAL, UNEVEN, WEIGHT, OWN_CELLS = range(6)  # the first cells of each tile
FLAT_ROWS: dict[type, type[Rows]] = {
    Values: NumberRows,
    Numbers: NumberRows,
    Labels: LabelRows,
    Logits: ScoreRows,
    Scores: ScoreRows,
}


class NeedsRows(Exception):
    """The partial state cannot stand for its batch, so the rows themselves must be fetched."""


class Form:
    """The program for one form of batch.

    Attributes:
        places: The positions in `parts` of the summaries whose states it works out.
    """

    def __init__(self, schema: Schema, parts: tuple[Any, ...], rows: type[Rows]) -> None:
        self.schema, self.parts, self.rows = schema, parts, rows
        # The host learns which labels occur from the table of pairs. With class scores the columns
        # tell it, so the table is made only for a summary that needs it.
        of_pairs = [part for part in parts if terms.is_of_pairs(part)]
        if rows is ClassRows and not schema.binary:
            self.counts_pairs = any(type(part) is not Correct for part in of_pairs)
        else:
            self.counts_pairs = rows is not NumberRows
        self.places = [i for i, p in enumerate(parts) if not (self.counts_pairs and p in of_pairs)]

    def __call__(self, ops: Any, given: dict[Any, Any]) -> Results:
        r: Any = self.rows(ops, self.schema, given)
        uneven = ops.zero if r.w is None else ops.count(r.kept & (r.w != 1.0))
        cells = [ops.count(r.kept), ops.count(r.invalid), ops.count(r.unusual), uneven, r.weight]
        tallies: dict[Any, Any] = {}
        columns: dict[Any, Any] = {}
        if self.counts_pairs:
            amount = ops.whole(r.kept) if r.w is None else r.w
            tallies[PAIRS] = [(r.truth * given["guesses"] + r.guess, amount)]
        for place in self.places:
            part = self.parts[place]
            if type(part) is Reliability:
                tallies[place] = terms.reliability(r, *part.args)
            elif type(part) in terms.SCORES:
                columns["keys", place], columns["sides", place] = terms.keys_and_sides(r, part)
            else:
                cells += terms.cells(r, part)
        return Results(cells, tallies, r.kept, columns)


_forms: dict[Any, Form] = {}


def _form(schema: Schema, parts: tuple[Any, ...], rows: type[Rows]) -> Form:
    """Accumulators with the same options share one `Form`, so that it is traced only once."""
    key = id(schema), parts, rows  # the form keeps the schema alive, so its id is not reused
    if len(_forms) > MOST_FORMS:
        _forms.clear()
    return _forms.get(key) or _forms.setdefault(key, Form(schema, parts, rows))


class Plan(NamedTuple):
    """How to reduce one batch. Its table of pairs is for `classes` labels from `low` upwards."""

    form: Form
    tables: Tables
    sizes: dict[str, int]


class Partial(NamedTuple):
    """A batch whose partial state is on its way.

    Attributes:
        given: The columns that the program read, which stay on the device.
        cells, states: What has been fetched: the tiles' cells, and the tables and bins by name.
    """

    plan: Plan
    given: dict[Any, Any]
    cells: Any
    states: dict[Any, Any]

    def arguments(self) -> list[Any]:
        """The arguments for `State.count`, once the partial state has reached the host."""
        form, sizes = self.plan.form, self.plan.sizes
        own = np.asarray(self.cells)[:, :OWN_CELLS].sum(0).tolist()
        if own[UNUSUAL] or not own[KEPT] or (own[INVALID] and form.schema.on_invalid != "skip"):
            raise NeedsRows
        if form.counts_pairs:
            table = np.asarray(self.states[PAIRS])
            pairs = table.nonzero()[0]
            truth, guess = np.divmod(pairs, sizes["guesses"])
            y_true, w = truth + sizes["low"], table[pairs]
        else:
            valid = itertools.count(0 if form.rows is ClassRows else 1)
            y_true = np.array([next(y for y in valid if y not in form.schema.ignored)])
            guess, w = np.ones(1, np.int64), own[WEIGHT]

        def amend(scratch: SummarySet, before: Context, draft: Context) -> None:
            # If the host skipped an invalid label, the device's sums wrongly include its rows.
            if draft.skipped > before.skipped:
                raise NeedsRows
            restating.set_rows(scratch, int(own[KEPT]), own[UNEVEN] > 0)
            draft.counted = before.counted + int(own[KEPT])
            draft.skipped = before.skipped + int(own[INVALID])
            self._restate(scratch)

        return [y_true, self._predictions(guess), w, None, ..., None, None, amend]

    def _predictions(self, guess: Any) -> Any:
        """Made-up predictions of the batch's own form, which predict the labels in `guess`."""
        form, sizes = self.plan.form, self.plan.sizes
        if form.rows is ClassRows:
            ones = np.ones(len(guess))
            return Reduced([BEST, TOP, TOTAL], [guess, ones, ones], sizes["classes"])
        if form.rows is LabelRows:
            return guess + sizes["low"]
        if form.schema.unary:
            return ...
        return guess - 0.5 if form.schema.from_logits else 1.0 * guess

    def _restate(self, scratch: SummarySet) -> None:
        tiles, at = np.ascontiguousarray(self.cells), OWN_CELLS
        for place in self.plan.form.places:
            part = scratch.part(place)
            if place not in self.states:
                at = restating.set_cells(part, tiles, at)
            elif type(part) is Reliability:
                restating.set_tallies(part, np.asarray(self.states[place]))
            elif not restating.set_bins(part, np.asarray(self.states[place]), len(self.given["y"])):
                raise NeedsRows


def _is_served(part: Summary) -> bool:
    if type(part) in terms.SCORES:
        return part.args[0] is not None  # without `max_bins`, it keeps every score
    return terms.is_of_pairs(part) or type(part) in (*terms.TERMS, *terms.CELLS, Reliability)


class Reducer:
    """Reduces the long batches of one accumulator, if its summaries allow.

    A wrapper needs each row's own time, key or position, so its batches are never reduced.
    """

    def __init__(self, schema: Schema, template: Any, transport: Transport) -> None:
        self.schema, self.transport = schema, transport
        self.parts: tuple[Any, ...] = ()
        while type(template) is SummarySet and template.part(len(self.parts)) is not None:
            self.parts += (template.part(len(self.parts)),)
        numbers = [*schema.ignored, *(schema.labels or ())]
        plain = all(not isinstance(each, str) and abs(each) < 2**53 for each in numbers)
        plain &= FLAT_ROWS.keys() >= set(schema.flat) and schema.wide in (None, ClassScores)
        self.serves = plain and bool(self.parts) and all(map(_is_served, self.parts))
        kinds = set(map(FLAT_ROWS.get, schema.flat))
        self.flat = kinds.pop() if len(kinds) == 1 else None
        numbered = all(label == i for i, label in enumerate(schema.labels or ()))
        self.wide = ClassRows if numbered else None
        self.failures = self.rest = 0

    def tries(self, rows: int) -> bool:
        """Whether to attempt a batch of this many rows."""
        if not self.serves or rows < LONG:
            return False
        self.rest -= 1
        return self.rest < 0

    def note(self, succeeded: bool) -> None:
        """Try ever more seldom while attempts fail, since each failure holds up the queue."""
        self.failures = 0 if succeeded else min(self.failures + 1, 10)
        self.rest = 2**self.failures - 1

    def _labels(self, context: Context, n: int) -> tuple[int, int]:
        """The lowest label and the number of labels of a table that holds all known ones."""
        named = self.schema.labels
        if named is not None:
            return min(named), max(named) - min(named) + 1
        low, high = -1, 0
        for codebook in context.codebooks.values():
            labels = codebook.labels
            if ROWS_A_CELL * len(labels) ** 2 > n or str in map(type, labels):
                return 0, n  # A table of n labels is too large for any batch, so `plan` gives up.
            low, high = min([low, *labels]), max([high, *labels])
        return low, ((high - low) // SPARE_CLASSES + 1) * SPARE_CLASSES

    def plan(self, context: Context, n: int, classes: int, weighted: bool) -> Plan | None:
        """How to reduce n rows, or None if it cannot be done or would not pay.

        `classes` is the number of class scores in a row, or 0 if each row has one prediction.
        """
        rows = self.wide if classes else self.flat
        if rows is None:
            return None
        form, low = _form(self.schema, self.parts, rows), 0
        if form.counts_pairs and not classes:
            low, classes = self._labels(context, n)
        guesses = 2 if rows is ScoreRows else classes
        tables: Tables = {PAIRS: (classes * guesses, weighted)} if form.counts_pairs else {}
        largest = classes * guesses if form.counts_pairs else 0
        for place, part in enumerate(self.parts):
            if type(part) is Reliability:
                tables[place] = 3 * part.args[0], True
            elif type(part) in terms.SCORES:
                if weighted:
                    return None
                largest = max(largest, part.args[0])
        sizes = {"low": low, "classes": classes, "guesses": guesses}
        return Plan(form, tables, sizes) if ROWS_A_CELL * largest <= n else None

    def reduce(self, plan: Plan, given: dict[Any, Any], fetch: Callable[[Any], Any]) -> Partial:
        """Set the device to work on flat columns that no one else will change."""
        transport = self.transport
        cells, tables, columns = programs.run(transport, plan.form, given | plan.sizes, plan.tables)
        states = {name: fetch(table.sum(1)) for name, table in tables.items()}
        for place, part in enumerate(self.parts if columns else ()):
            if type(part) in terms.SCORES:
                keys, sides = columns["keys", place], columns["sides", place]
                states[place] = fetch(binning.binned(transport, keys, sides, part.args[0]))
        return Partial(plan, given, fetch(cells), states)
