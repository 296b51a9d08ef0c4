"""Binned values: numbers or categories, each put in one of the bins of a reference sample."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from streameval import native
from streameval.intake import source as sources
from streameval.intake.batch import Batch
from streameval.intake.kind import Kind
from streameval.intake.mask import RowMask
from streameval.intake.source import Source
from streameval.rows import scalars
from streameval.rows.block import Block, Column
from streameval.rows.context import Context
from streameval.rows.errors import Flaw, InputError
from streameval.rows.fields import declare
from streameval.rows.schema import Schema

MAX_CATEGORIES = 10_000
# A row's code is its bin, plus STRIDE times the position of its column in the reference.
STRIDE = 1 << 16
BIN = declare("bin", 0, 2**53, whole=True)

NOT_A_NUMBER = Flaw("not_a_number", "the reference holds numbers, so it must be one, or missing")
NOT_A_CATEGORY = Flaw(
    "not_a_category", "the reference holds categories, so it must be text, whole or missing"
)


class Bins(NamedTuple):
    """What is kept of one column of a reference.

    For numbers, `cuts` holds each bin's upper edge. For categories, it holds each bin's category.
    Two more bins follow, for any other value and for a missing one. `counts` says how many of the
    reference's rows are in each bin.
    """

    name: Any
    categorical: bool
    cuts: tuple[Any, ...]
    counts: tuple[int, ...]


def bins_of(reference: Any, quantiles: int, categorical: bool, ignored: Any) -> list[Bins]:
    """The `Bins` of each column of a table. A single column gives one, whose name is None."""
    if isinstance(reference, Mapping):
        columns = dict(reference)
    else:
        whole: Source = sources.source_of("reference", reference)
        if whole.ndim != 2:
            return [_fit(None, whole, quantiles, categorical, ignored)]
        if whole.names:
            columns = {name: reference[name] for name in whole.names}
        else:
            columns = dict(enumerate(whole.everything().T))
    return [_fit(name, columns[name], quantiles, categorical, ignored) for name in columns]


def _fit(name: Any, data: Any, quantiles: int, categorical: bool, ignored: Any) -> Bins:
    title = "reference" if name is None else f"reference[{name!r}]"
    source: Source = data if type(data) is Source else sources.source_of(title, data)
    if source.ndim != 1 or source.size == 0:
        raise InputError("shape", f"{title} must be a column of values, and have rows")
    n, numeric = source.size, source.is_real or source.is_whole
    categorical = categorical or source.categories is not None
    tally = Counter() if numeric and not categorical else _tally(source)
    if categorical or any([scalars.as_text(item) is not None for item in tally]):
        counts: Counter[Any] = Counter()
        for item in tally:
            counts[_category(item)] += tally[item]
        missing = counts.pop(None, 0)
        counts.pop(ignored, 0)
        if NOT_A_CATEGORY in counts or not 0 < len(counts) <= MAX_CATEGORIES:
            problem = f"{title} must have 1 to {MAX_CATEGORIES:,} categories, text or whole numbers"
            raise InputError("not_a_category", problem)
        cuts = sorted(counts, key=scalars.key_order)
        return Bins(name, True, tuple(cuts), (*[counts[cut] for cut in cuts], 0, missing))
    column = Column(n)
    source.numbers(column, 0, n, False)
    values = np.sort(_copied(column, n))
    values = values if ignored is None else values[values != scalars.number(ignored)]
    known, finite = values[: values.searchsorted(np.nan)], values[np.isfinite(values)]
    if not len(finite) or not all([_is_number_or_missing(item) for item in tally]):
        raise InputError("not_a_number", f"{title} must hold finite numbers, or categories")
    edges = np.quantile(finite, np.arange(1, quantiles) / quantiles)
    # A value that fills several quantiles gets a bin to itself, so that a drift to just below that
    # value moves rows to another bin.
    common = edges[1:][np.diff(edges) == 0]
    below = np.nextafter(-_past_rounding(-common, -finite[::-1]), -np.inf)
    edges = np.unique([*_past_rounding(edges, finite), *below])
    ends = [0, *known.searchsorted(edges, "right"), len(known), len(values)]
    return Bins(name, False, tuple(edges.tolist()), tuple(np.diff(ends).tolist()))


def _past_rounding(edges: Any, values: Any) -> Any:
    """Nudge up each edge that equals a fractional value in `values`, staying below the next value.

    As a float32, 0.1 is a little more than as a float64. It must fall in the same bin either way.
    """
    after = values.searchsorted(edges, "right")
    gaps = np.append(values, np.inf)[after] - edges
    on_a_fraction = (values[after - 1] == edges) & (edges % 1 != 0)
    return edges + on_a_fraction * np.minimum(abs(edges) * 2.0**-23, gaps / 4)


def _tally(source: Source) -> Counter[Any]:
    """How often each value comes."""
    if source.categories is None:
        return Counter(source.items(0, source.size))
    known, column = len(source.categories), Column(min(source.size, 4096))
    # Neighbouring rows add to four separate tallies, so that no addition waits for the one before.
    array = np.zeros((4, known + 1), np.int64)
    counts = native.i64(array, 0)
    for start in range(0, source.size, 4096):
        n = min(source.size - start, 4096)
        source.tokens(column, start, n)
        for i in range(n):
            token = column.i64[i]
            counts[(i & 3) * (known + 1) + (token if 0 <= token < known else known)] += 1
    tally: Counter[Any] = Counter()
    for category, count in zip([*source.categories, None], array.sum(0).tolist(), strict=True):
        tally[category] += count
    return +tally


def _copied(column: Column, n: int) -> Any:
    values = np.empty(n)
    out = native.f64(values, 0)
    for i in range(n):
        out[i] = column.f64[i]
    return values


def _category(value: Any) -> Any:
    """The one form of a category, None if it is missing, or else NOT_A_CATEGORY."""
    try:
        return scalars.label(value)
    except InputError:
        return NOT_A_CATEGORY


def _is_number_or_missing(value: Any) -> bool:
    number = scalars.number(value)
    return number == number or _category(value) is None


def _place(x: native.F64, codes: native.I64, n: int, edges: native.F64, size: int) -> None:
    """Write each number's bin, which is how many edges lie below it, or `size + 1` for NaN.

    Eight numbers are handled at a time with no branches, so that the compiler can use vectors.
    """
    whole = n - n % 8
    for i in range(0, whole, 8):
        lanes = [0.0] * 8
        for edge in range(size):
            for lane in range(8):
                lanes[lane] += 1.0 if x[i + lane] > edges[edge] else 0.0
        for lane in range(8):
            codes[i + lane] = int(lanes[lane]) if x[i + lane] == x[i + lane] else size + 1
    for i in range(whole, n):
        codes[i] = _bin_of(x[i], edges, size)


def _bin_of(x: float, edges: native.F64, size: int) -> int:
    code = 0
    for edge in range(size):
        code += x > edges[edge]
    return code if x == x else size + 1


class Finder:
    """Finds the bins of one column of the reference."""

    def __init__(self, bins: Bins, place: int) -> None:
        self.size, self.offset = len(bins.cuts), place * STRIDE
        self.categories: Any = None
        if bins.categorical:
            self.categories = {cut: code for code, cut in enumerate(bins.cuts)}
        self.array = np.array([*(() if bins.categorical else bins.cuts), 0.0], np.float64)
        self.edges = native.f64(self.array, 0)

    def find(self, value: Any) -> int:
        """The bin of any value, or -1 if it is invalid."""
        if self.categories is None:
            number = value if type(value) is float else scalars.number(value)
            valid = number == number or _category(value) is None
            return _bin_of(number, self.edges, self.size) if valid else -1
        category = value if type(value) is str or type(value) is int else _category(value)
        if category is None or category is NOT_A_CATEGORY:
            return self.size + 1 if category is None else -1
        code: int = self.categories.get(category, self.size)
        return code


class Binned(Kind):
    def __init__(self, context: Context) -> None:
        self.context = context
        bins = context.schema.bins
        self.finders = {each.name: Finder(each, place) for place, each in enumerate(bins)}
        self.only: Finder | None = self.finders.get(None)
        self.chosen: list[Any] = []

    def _choose(self, batch: Batch) -> list[Any]:
        """The finder for each column of the batch."""
        if self.only is not None:
            return [self.only] * batch.width
        if not self.context.schema.per_column:
            raise InputError(
                "shape",
                "the reference is a table, with bins for each of its columns",
                "Put the metric in PerColumn, or give it one column as its reference",
            )
        return self._by_column(batch.context.column_names, batch.width)

    def _by_column(self, names: Any, width: int) -> list[Any]:
        """The finder for each column: by name if both sides have names, or else in order."""
        finders = self.finders
        if names is not None and all([name in finders for name in names]):
            return [finders[name] for name in names]
        if width == len(finders) and (names is None or list(finders) == list(range(width))):
            return list(finders.values())
        given = f"{width} columns" if names is None else f"the columns {list(names)}"
        raise InputError("shape", f"there are {given}, and the reference has {list(finders)}")

    def read_truth(self, batch: Batch, block: Block, mask: RowMask) -> None:
        source, n, width = batch.y, mask.n, batch.width
        codes, scratch = block.column(BIN).i64, block.extra(1)
        self.chosen = self._choose(batch)
        finder: Finder = self.chosen[0]
        if source.categories is not None and width == 1:
            source.memos = source.memos or {}
            if finder not in source.memos:
                found = [finder.find(each) for each in [*source.categories, None]]
                source.memos[finder] = np.array(found, np.int64)
            table, known = native.i64(source.memos[finder], 0), len(source.categories)
            source.tokens(scratch, mask.start, n)
            for i in range(n):
                token = scratch.i64[i]
                codes[i] = table[token if 0 <= token < known else known]
        elif (source.is_real or source.is_whole) and self._all_numbers():
            source.numbers(scratch, mask.start, n, False)
            if width == 1:
                _place(scratch.f64, codes, n, finder.edges, finder.size)
            for column in range(width if width > 1 else 0):
                finder = self.chosen[column]
                for row in range(n // width):
                    i = row * width + column
                    codes[i] = _bin_of(scratch.f64[i], finder.edges, finder.size)
        else:
            items = source.items(mask.start, n)
            for i in range(n):
                finder = self.chosen[i % width]
                codes[i] = finder.find(items[i])
        scratch.own()
        for column in range(width):
            finder = self.chosen[column]
            for row in range(n // width):
                i = row * width + column
                if codes[i] < 0:
                    flaw = NOT_A_NUMBER if finder.categories is None else NOT_A_CATEGORY
                    mask.reject(i, source, flaw)
                codes[i] += finder.offset

    def _all_numbers(self) -> bool:
        for column in range(len(self.chosen)):
            finder: Finder = self.chosen[column]
            if finder.categories is not None:
                return False
        return True

    def read_prediction(self, batch: Batch, block: Block, mask: RowMask) -> None:
        """Binned values have no prediction."""

    def read_row(self, row: Block, y_true: Any, y_pred: Any) -> bool:
        if self.only is None or y_pred is not scalars.NOT_GIVEN or not scalars.is_plain(y_true):
            return False
        code = row.column(BIN).i64[0] = self.only.find(y_true)
        return code >= 0


BINNED = Schema((Binned,), None, frozenset({BIN}))
