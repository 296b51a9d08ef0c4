"""Forecasts: a numeric truth, with an interval, quantiles or an ensemble, or with a scale."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from streameval import native
from streameval.intake import numbers, shapes, vectors
from streameval.intake.batch import Batch
from streameval.intake.kind import Kind
from streameval.intake.mask import RowMask
from streameval.intake.numbers import NUMBERS
from streameval.intake.source import Source
from streameval.intake.vectors import Vectors
from streameval.rows import scalars
from streameval.rows.block import Block, Column
from streameval.rows.context import Context
from streameval.rows.errors import SKIP_HINT, Flaw, InputError
from streameval.rows.fields import Y, declare
from streameval.rows.schema import REGRESSION, Range, Schema

SCALED_ERROR = declare("scaled_error", 0.0)
SCALED_SQUARED_ERROR = declare("scaled_squared_error", 0.0)
COVERED = declare("covered", 0, 1)
WIDTH = declare("interval_width", 0.0)
INTERVAL_SCORE = declare("interval_score", 0.0)
PINBALL = declare("mean_pinball", 0.0)  # the mean loss of the row's quantiles
CRPS = declare("crps", 0.0)
FAIR_CRPS = declare("fair_crps", 0.0)

CROSSED = Flaw(
    "crossed_bounds",
    "the lower bound must come first, and not exceed the upper",
    f"Swap the columns if they are the other way round, and sort bounds that cross. {SKIP_HINT}",
)
A_SCALE = Range(
    5e-324,
    1e200,
    Flaw(
        "out_of_range",
        "a scale must be a number above 0 and at most 1e200",
        f"A series that never changed has no scaled error. {SKIP_HINT}",
    ),
)


def mean_pinball(
    truths: Column, forecasts: Column, n: int, levels: native.Array, factor: float, out: Column
) -> None:
    """Write a factor times each row's mean pinball loss, for a forecast at each level."""
    y, p, quantiles, width = truths.f64, forecasts.f64, native.f64(levels, 0), levels.shape[0]
    for i in range(n):
        total = 0.0
        for j in range(width):
            error = y[i] - p[i * width + j]
            total += max(quantiles[j] * error, (quantiles[j] - 1.0) * error)
        out.f64[i] = factor * total / width


def _scaled(error: float, scale: float, squared: bool) -> float:
    return (error * error if squared else math.fabs(error)) / max(scale, 5e-324)


class Scales(Kind):
    """Follows `Numbers`, and divides each row's error by its `scale=` or `squared_scale=`."""

    TAKES = "number"

    def __init__(self, context: Context) -> None:
        self.context = context
        fields = {"scale": SCALED_ERROR, "squared_scale": SCALED_SQUARED_ERROR}
        self.fields = {name: fields[name] for name in fields if name in context.schema.extras}
        self.lowest, self.highest = A_SCALE[0], A_SCALE[1]
        self.of_row: dict[str, Any] | None = None  # the keywords of the row that `read_row` reads

    def read_truth(self, batch: Batch, block: Block, mask: RowMask) -> None:
        """Nothing to do, since `Numbers` has read the truth."""

    def read_prediction(self, batch: Batch, block: Block, mask: RowMask) -> None:
        for name, field in self.fields.items():
            if batch.extras is None or name not in batch.extras:
                error = "absolute" if field is SCALED_ERROR else "squared"
                raise TypeError(
                    f"this metric needs {name}=, the naive forecast's mean {error} error on each "
                    "row's training series"
                )
            mask.read_numbers(batch.extras[name], block.column(field), A_SCALE)

    def derive(self, batch: Batch, block: Block, mask: RowMask) -> None:
        y, p, n = block.y.f64, block.p.f64, mask.n
        for name, field in self.fields.items():
            column = block.column(field)
            # This method runs twice when a block has a new label, and it overwrites the scales with
            # the errors. So the scales are read again each time.
            source: Source = batch.extras[name]
            source.numbers(column, mask.start, n, False)
            scales, squared = column.f64, field is SCALED_SQUARED_ERROR
            column.own()
            out = column.f64
            for i in range(n):
                out[i] = _scaled(y[i] - p[i], scales[i], squared)

    def read_row(self, row: Block, y_true: Any, y_pred: Any) -> bool:
        if self.of_row is None:
            return False
        for name, field in self.fields.items():
            scale = scalars.plain_number(self.of_row.get(name))
            if not self.lowest <= scale <= self.highest:
                return False
            error, squared = row.y.f64[0] - row.p.f64[0], field is SCALED_SQUARED_ERROR
            row.column(field).f64[0] = _scaled(error, scale, squared)
        return True


class Forecasts(Vectors):
    """One number as the truth, and a vector along the last axis of `y_pred` as its forecast."""

    def __init__(self, context: Context) -> None:
        self.context = context
        schema = context.schema
        self.y_range, self.p_range, self.losses = schema.y_range, schema.p_range, schema.losses
        self.fields, self.quantiles = schema.fields, np.array(schema.quantiles, np.float64)

    def line_up(self, batch: Batch) -> None:
        y, p = batch.y, batch.p
        rows: tuple[int, ...] = (batch.n,)
        if y is not None:
            y.require_even()
            rows, batch.n = shapes.without_trailing_one(y.shape()), y.size
        batch.wide = True
        if p is not None:
            self._line_up_forecasts(batch, rows)

    def _line_up_forecasts(self, batch: Batch, rows: tuple[int, ...]) -> None:
        y, p = batch.y, batch.p
        if p.ndim <= 1 and not (p.is_real or p.is_whole):
            p = batch.p = batch.unpacked(p)
        # Beside a single truth, a list of missing values is one forecast, and not many missing
        # ones.
        batch.blank = batch.blank and p.size == batch.n
        if batch.blank or (batch.n == 0 and p.size == 0):
            return
        shape = p.shape()
        along_last = shape[: len(shape) - 1] in (rows, () if y is None else y.shape())
        single = len(shape) <= 1 and (batch.n == 1 or shape == rows)
        if batch.dicts or batch.n == 0 or not (single or (len(shape) > 1 and along_last)):
            raise InputError(
                "shape",
                f"y_true has shape {rows} and y_pred {shape}: give a list of numbers as each row's "
                f"{self.TAKES}",
                "Put separate columns side by side, as numpy.column_stack does",
            )
        self.require_width(p.size // batch.n)
        if p.names is not None:
            p.reorder(_by_quantile(p.names, self.quantiles.tolist()))
        batch.p, batch.rows = vectors.cut_evenly(p, batch.n), rows if len(rows) > 1 else None

    def require_width(self, width: int) -> None:
        raise NotImplementedError

    def read_truth(self, batch: Batch, block: Block, mask: RowMask) -> None:
        mask.read_numbers(batch.y, block.y, self.y_range)

    def read_prediction(self, batch: Batch, block: Block, mask: RowMask) -> None:
        self.forecasts = self.load(batch.p, block, 2, mask)
        self.check(batch.p, self.forecasts, mask, self.p_range)

    def derive(self, batch: Batch, block: Block, mask: RowMask) -> None:
        width = batch.p.length(0)
        self.derive_terms(block, mask.n, width)
        for index in range(len(self.losses)):
            numbers.derive_loss(index, self.forecasts, width, batch, block, mask)
        none: Any = None
        self.forecasts = none  # it may have borrowed the caller's memory

    def derive_terms(self, block: Block, n: int, width: int) -> None:
        raise NotImplementedError


def _by_quantile(names: list[Any], quantiles: list[float]) -> list[int] | None:
    """The column of each quantile, if the columns are named for them, as in 0.9 or "0.9"."""
    try:
        named = [round(float(name), 9) for name in names]
    except ValueError:
        return None
    wanted = [round(quantile, 9) for quantile in quantiles]
    return [*map(named.index, wanted)] if sorted(named) == sorted(wanted) else None


def _wrong_width(needed: str, width: int) -> InputError:
    return InputError("shape", f"each row of y_pred must hold {needed}, and it has {width}")


class Quantiles(Forecasts):
    TAKES = "quantiles"

    def require_width(self, width: int) -> None:
        wanted = self.quantiles.shape[0]
        if width == 0 or wanted not in (0, width):
            raise _wrong_width(f"a number for each of the {wanted or 'given'} quantiles", width)

    def derive_terms(self, block: Block, n: int, width: int) -> None:
        if PINBALL in self.fields:
            mean_pinball(block.y, self.forecasts, n, self.quantiles, 1.0, block.column(PINBALL))


class Intervals(Forecasts):
    TAKES = "interval"

    def require_width(self, width: int) -> None:
        if width != 2:
            raise _wrong_width("2 numbers, the lower bound and the upper", width)

    def read_prediction(self, batch: Batch, block: Block, mask: RowMask) -> None:
        Forecasts.read_prediction(self, batch, block, mask)
        bounds = self.forecasts.f64
        for i in range(mask.n):
            if bounds[2 * i] > bounds[2 * i + 1]:
                mask.reject(i, batch.p, CROSSED)

    def derive_terms(self, block: Block, n: int, width: int) -> None:
        # The interval score is the two bounds' pinball loss, rescaled.
        if INTERVAL_SCORE in self.fields:
            factor, out = 2.0 / self.quantiles[0], block.column(INTERVAL_SCORE)
            mean_pinball(block.y, self.forecasts, n, self.quantiles, factor, out)
        y, bounds = block.y.f64, self.forecasts.f64
        covered, widths = block.column(COVERED).f64, block.column(WIDTH).f64
        for i in range(n):
            covered[i] = 1.0 if (bounds[2 * i] <= y[i]) & (y[i] <= bounds[2 * i + 1]) else 0.0
            widths[i] = bounds[2 * i + 1] - bounds[2 * i]


class Ensembles(Forecasts):
    TAKES = "ensemble"

    def require_width(self, width: int) -> None:
        if width < 2 and FAIR_CRPS in self.fields:
            raise _wrong_width("2 or more members for the fair CRPS", width)
        if width == 0:
            raise _wrong_width("at least 1 member", width)

    def derive_terms(self, block: Block, n: int, width: int) -> None:
        """The CRPS is twice the mean pinball loss of the sorted members, taken as quantiles.

        Of m members, the one at place j from 0 stands for the quantile (j + 0.5) / m, or for
        j / (m - 1) in the fair score. No term of that sum is negative, so it loses no digits.
        """
        members, ordered = self.forecasts.f64, vectors.scratch(block, 3, n * width)
        copy = ordered.f64
        for i in range(n * width):
            copy[i] = members[i]
        ordered.array[: n * width].reshape(n, width).sort()
        if CRPS in self.fields:
            levels = np.arange(0.5, width) / width
            mean_pinball(block.y, ordered, n, levels, 2.0, block.column(CRPS))
        if FAIR_CRPS in self.fields:
            levels = np.arange(width) / (width - 1.0)
            mean_pinball(block.y, ordered, n, levels, 2.0, block.column(FAIR_CRPS))


SCALED = NUMBERS._replace(flat=(*NUMBERS.flat, Scales))
FORMS = {
    kind.TAKES: Schema((), kind, frozenset({Y}), p_range=REGRESSION)
    for kind in (Intervals, Quantiles, Ensembles)
}
