"""A long batch as a few rows that stand for many, so that its own rows never leave the device.

The host's ordinary intake reads those few, each weighted by the number of rows that it stands for.
The first is the batch's first invalid row, and stands for all the invalid ones, so the intake
refuses or skips them in its own words. Where no such rows can give a summary its state, as with a
sum of errors, the device sends that state too.

As in `intake.reduction`, nothing that runs on the device may look at a value from Python.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from streameval.device.cuda import Transport
from streameval.device.restating import restate
from streameval.intake import reduction
from streameval.intake.labels import Labels
from streameval.intake.numbers import Numbers, Values
from streameval.kernels import BEST, OWN, TOP, TOTAL
from streameval.native import Array
from streameval.rows.errors import InputError, InvalidRow
from streameval.rows.schema import REGRESSION, Schema
from streameval.summaries import counts, totals
from streameval.summaries.moments import Moments
from streameval.summaries.summary import Summary, SummarySet

# With fewer rows, copying and counting them should cost less than launching the reductions.
PAIRS_FROM, SUMS_FROM = 1 << 16, 1 << 18
ROWS_A_CELL = 8  # a table of pairs is used only if it is this much smaller than the batch
TABLE_CELLS = 1 << 18
LABEL_TYPES = frozenset({"uint8", "int8", "int16", "int32", "int64"})
NUMBER_TYPES = frozenset({"float16", "bfloat16", "float32"})  # their finite values are all valid

# The summaries for which a row of weight k is the same as k rows, and that read only labels.
OF_PAIRS = frozenset({counts.BinaryCounts, counts.ClassCounts, counts.Pairs, totals.Correct})
# Each row's term in a total, from its truth and its error.
TERMS: dict[type, Callable[[Any, Any], Any]] = {
    totals.Error: lambda y, error: error,
    totals.AbsoluteError: lambda y, error: abs(error),
    totals.SquaredError: lambda y, error: error * error,
    totals.Truth: lambda y, error: y,
    totals.AbsoluteTruth: lambda y, error: abs(y),
}


class Partial(NamedTuple):
    """What has arrived of a batch.

    Attributes:
        copies: How many rows each of `y_true` and `y_pred` stands for.
        first_invalid: Where in the batch the first of them stood, if it stands for any.
        states: The cells of each summary that the rows cannot fill, by its place in the set.
    """

    y_true: Array
    y_pred: Any
    copies: Array
    first_invalid: int
    states: dict[int, Array]

    def arguments(self) -> list[Any]:
        """As `State.count` takes them."""
        amend = functools.partial(restate, int(self.copies.sum()), self.states)
        return [self.y_true, self.y_pred, self.copies, None, ..., None, None, amend]

    def located(self, error: Exception) -> Exception:
        """The refusal of one of the few rows, as one of the batch."""
        if not isinstance(error, InvalidRow):
            return error
        if error.row == 0:
            return error.at(error.argument, self.first_invalid, error.value)
        return InputError(error.code, error.problem, error.remedy)


Fetch = Callable[[Any], Any]
Arriving = Callable[[], Partial]
"""To be called once the device's copies have arrived. It holds on to no array of the device."""


def type_of(array: Any) -> str:
    return str(array.dtype).removeprefix("torch.")


def _has_plain_classes(schema: Schema) -> bool:
    """Whether each row has one of the classes 0, 1, 2..., and at most one integer is ignored."""
    named, ignored = schema.labels or (), schema.ignore_label
    numbered = all(type(label) is int and label == i for i, label in enumerate(named))
    masks = ignored is None or (type(ignored) is int and abs(ignored) < 2**53)
    return numbered and masks and not (schema.soft or schema.multilabel)


def _has_plain_numbers(schema: Schema) -> bool:
    """Whether a row of `NUMBER_TYPES` counts whenever it is finite."""
    pairs = schema.flat == (Numbers,) and schema.p_range is REGRESSION
    unbounded = (pairs or schema.flat == (Values,)) and schema.y_range is REGRESSION
    return unbounded and schema.ignore_label is None


def _is_valid(xp: Any, truth: Any, predicted: Any, top: Any, classes: int) -> Any:
    valid = (truth >= 0) & (truth < classes) & (predicted >= 0) & (predicted < classes)
    return valid if top is None else valid & xp.isfinite(top)


def pair_table(
    transport: Transport,
    truth: Any,
    predicted: Any,
    top: Any,
    classes: int,
    ignored: int | None,
    copies: int,
) -> Any:
    """Count rows in a (classes ** 2 + 2, copies) table, given each one's highest score if any.

    A valid row counts at `truth * classes + predicted`, and an invalid one after all of those. The
    highest number on the last line is how many rows there are from the first invalid one onwards.
    Neighbouring rows count in different copies, so that they do not queue for one address.
    """
    table = transport.fused("pair_table", truth, predicted, top, classes, ignored, copies)
    if table is not None:
        return table
    xp, n, pairs = transport.xp, len(truth), classes * classes
    truth, predicted = transport.cast(truth, xp.int64), transport.cast(predicted, xp.int64)
    row = xp.arange(n, device=truth.device)
    valid = _is_valid(xp, truth, predicted, top, classes)
    cell = xp.where(valid, truth * classes + predicted, pairs)
    if ignored is not None:
        cell = xp.where(truth == ignored, pairs + 1, cell)
    table = transport.tally(cell * copies + row % copies, (pairs + 2) * copies).reshape(-1, copies)
    table[-1] = xp.amax(xp.where(cell == pairs, n - row, 0))
    return table


class Reducer:
    """Reduces the batches of one accumulator, if its summaries allow.

    Wrappers need each row's own time, key or place in the order, so their summaries never do.
    """

    def __init__(self, schema: Schema, template: Summary, transport: Transport) -> None:
        self.transport = transport
        plain: Any = template
        self.parts: list[Any] = []
        while type(template) is SummarySet and plain.part(len(self.parts)) is not None:
            self.parts.append(plain.part(len(self.parts)))
        kinds = set(map(type, self.parts)) or {type(template)}
        self.ignored, self.named = schema.ignore_label, len(schema.labels or ())
        served = {*OF_PAIRS, totals.NegLogLikelihood} if schema.from_logits else OF_PAIRS
        self.counts_pairs = _has_plain_classes(schema) and kinds <= served
        self.takes_labels = self.counts_pairs and schema.flat == (Labels,)
        self.takes_numbers = _has_plain_numbers(schema) and kinds <= {*TERMS, Moments}

    def may_fit(self, truth: Any) -> bool:
        """Whether a batch is long enough, and of a type, for any of the reductions below."""
        rows = math.prod(truth.shape)
        if self.takes_numbers:
            return rows >= SUMS_FROM and type_of(truth) in NUMBER_TYPES
        return self.counts_pairs and rows >= PAIRS_FROM and type_of(truth) in LABEL_TYPES

    def fits_pairs(self, truth: Any, classes: int) -> bool:
        return self.counts_pairs and 0 < ROWS_A_CELL * classes * classes <= math.prod(truth.shape)

    def fits_labels(self, truth: Any, predicted: Any) -> bool:
        """Without `labels=`, only their values would say how many classes the labels have."""
        takes = self.takes_labels and type_of(predicted) in LABEL_TYPES
        return takes and self.fits_pairs(truth, self.named)

    def fits_numbers(self, arrays: list[Any]) -> bool:
        return self.takes_numbers and NUMBER_TYPES.issuperset(map(type_of, arrays))

    def of_labels(self, fetch: Fetch, truth: Any, predicted: Any) -> Arriving:
        return self._pairs(fetch, truth, predicted, None, self.named)

    def of_scores(self, fetch: Fetch, truth: Any, stats: dict[int, Any], classes: int) -> Arriving:
        """From the statistics of each row's class scores."""
        xp, cast, fetched = self.transport.xp, self.transport.cast, {}
        for place, part in enumerate(self.parts):
            if type(part) is totals.NegLogLikelihood:
                labels = cast(truth, xp.int64)
                kept = _is_valid(xp, labels, stats[BEST], stats[TOP], classes)
                if self.ignored is not None:
                    kept &= labels != self.ignored
                loss = cast(stats[TOP], xp.float64) - stats[OWN] + xp.log1p(stats[TOTAL])
                fetched[place] = fetch(xp.where(kept, loss, 0.0).sum().reshape(1))
        pairs = self._pairs(fetch, truth, stats[BEST], stats[TOP], classes)

        def arrived() -> Partial:
            partial = pairs()
            tops, best = np.zeros(len(partial.copies)), partial.y_pred.copy()
            tops[0], best[0] = partial.y_pred[0], 0
            scores = reduction.Reduced({BEST: best.astype(np.int64), TOP: tops}, classes)
            states = {place: np.append(np.asarray(each), 0.0) for place, each in fetched.items()}
            return partial._replace(y_pred=scores, states=states)

        return arrived

    def _pairs(self, fetch: Fetch, truth: Any, predicted: Any, top: Any, classes: int) -> Arriving:
        """The first of the few rows has its highest score for a prediction, if there are scores."""
        xp, cast, n = self.transport.xp, self.transport.cast, len(truth)
        copies = 256  # a power of two, as the kernel needs
        while copies > 1 and copies * classes * classes > TABLE_CELLS:
            copies //= 2
        table = pair_table(self.transport, truth, predicted, top, classes, self.ignored, copies)
        first = (n - xp.amax(table[-1:], 1)) % n
        shown = cast(predicted[first], xp.int64) if top is None else cast(top[first], xp.float64)
        numbers = xp.concatenate([first, cast(truth[first], xp.int64), table[:-1].sum(1)])
        fetched = fetch(numbers), fetch(shown)

        def arrived() -> Partial:
            numbers, shown = map(np.asarray, fetched)
            (first, label), pairs, invalid = numbers[:2].tolist(), numbers[2:-1], numbers[-1]
            cells = np.flatnonzero(pairs)
            y_true, y_pred = np.divmod(cells, classes)
            y_true, y_pred = np.append(label, y_true), np.append(shown, y_pred)
            return Partial(y_true, y_pred, np.append(invalid, pairs[cells]), first, {})

        return arrived

    def of_numbers(self, fetch: Fetch, truth: Any, *prediction: Any) -> Arriving:
        """One row of zeros stands for all the valid ones. `Mean` has no prediction."""
        xp, cast, n = self.transport.xp, self.transport.cast, len(truth)
        y, unary = cast(truth, xp.float64), not prediction
        error = y if unary else y - prediction[0]
        valid = xp.isfinite(error)
        first = xp.argmin(cast(valid, xp.uint8)).reshape(1)
        shown = [cast(array[first], xp.float64) for array in (truth, *prediction)]
        y, error = xp.where(valid, y, 0.0), xp.where(valid, error, 0.0)
        count = valid.sum(dtype=xp.float64)
        sums = [count]
        for part in self.parts:
            if type(part) is Moments:
                x = {"y": y, "e": error}[part.args[0]]
                centre = x.sum() / xp.clip(count, 1, None)
                gaps = xp.where(valid, x - centre, 0.0)
                sums += [centre, gaps.sum(), (gaps * gaps).sum()]
            else:
                sums.append(TERMS[type(part)](y, error).sum())
        fetched = fetch(xp.concatenate([cast(first, xp.float64), *shown, xp.stack(sums)]))

        def arrived() -> Partial:
            numbers = iter(np.asarray(fetched).tolist())
            first = int(next(numbers))
            y_true = np.array([next(numbers), 0.0])
            y_pred = ... if unary else np.array([next(numbers), 0.0])
            count, states = next(numbers), {}
            for place, part in enumerate(self.parts):
                if type(part) is Moments:
                    centre, gaps, squares = next(numbers), next(numbers), next(numbers)
                    offset = gaps / max(count, 1.0)
                    spread = max(squares - gaps * offset, 0.0)
                    states[place] = np.array([count, 0.0, centre, offset, spread, 0.0])
                else:
                    states[place] = np.array([next(numbers), 0.0])
            return Partial(y_true, y_pred, np.array([n - count, count]), first, states)

        return arrived
