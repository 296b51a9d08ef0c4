"""Ranked lists: each row is one query, with a relevance and a score for each of its items."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from streameval import native
from streameval.intake import vectors
from streameval.intake.batch import Batch
from streameval.intake.mask import RowMask
from streameval.intake.query import MEASURES, Query
from streameval.intake.source import Source
from streameval.intake.vectors import Vectors
from streameval.rows.block import Block, Column
from streameval.rows.context import Context
from streameval.rows.errors import Flaw, InputError
from streameval.rows.fields import Field, declare
from streameval.rows.schema import LARGEST, SCORE, Range, Schema

WHOLE_LIST = 2**62
UNRETRIEVED = -float("inf")

HAS_RELEVANT = declare("has_relevant", 0, 1)
_terms: dict[Field, tuple[int, int]] = {}

# This replaces the usual advice to skip the row, which would hide a query that the model missed.
NOT_RETRIEVED = "List an item that was not retrieved, or is padding, with a score of -inf"
NOT_AN_INDEX = Flaw(
    "not_an_index",
    "it must be a list of relevances, or the position of an item in the list, from 0",
    NOT_RETRIEVED,
)
A_SCORE = SCORE._replace(flaw=Flaw("out_of_range", "each score must be a number", NOT_RETRIEVED))
UNEQUAL = Flaw(
    "shape",
    "there must be one relevance for each score of the query",
    "If y_true is the index of the relevant item, give it as one number a query, not as a list",
)


def relevances(high: float) -> Range:
    problem = f"each relevance must be a number from 0 to {high:g}"
    remedy = "Give one for each score, with 0 for an item that is unjudged or not relevant"
    return Range(0.0, high, Flaw("out_of_range", problem, remedy))


def term(measure: str, k: int | None) -> Field:
    """The field that holds each query's value of one of `MEASURES`, over its first k ranks."""
    field = declare(f"{measure}_at_{k}", 0.0, 1.0)
    _terms[field] = MEASURES.index(measure), k or WHOLE_LIST
    return field


class RankedLists(Vectors):
    """The truth of a query is a list of relevances, or the index of its one relevant item."""

    TAKES = "ranking"
    RAGGED = True

    def __init__(self, context: Context) -> None:
        self.context = context
        schema = context.schema
        self.y_range, self.p_range = schema.y_range, schema.p_range
        self.ignored = schema.ignore_label
        self.fields = [field for field in schema.fields if field in _terms]
        self.terms = np.array([_terms[field] for field in self.fields], np.int64)
        self.needs_ideal = "ndcg" in MEASURES[self.terms[:, 0].min()]
        self.query = Query(int(self.terms[:, 1].max()))

    def line_up(self, batch: Batch) -> None:
        """Cut both arguments into one vector for each query.

        `batch.n` comes in as 0 from `update`, where two flat lists are one query. For late labels
        it is already the number of ids, and each item is a query.
        """
        y, p = batch.y, batch.p
        for source in (y, p):
            if source is not None and source.ndim > 2:
                problem = f"{source.name} has shape {source.shape()}: give (queries, items)"
                raise InputError("shape", problem)
        if y is not None and p is not None and y.ndim == 2:
            batch.pair_by_name()
        lists = y is not None and vectors.is_nested(y)
        whole = batch.n == 0 and y is not None and p is not None
        if whole and vectors.is_flat(p) and (not lists or y.shape()[0] == 1):
            p = vectors.cut_evenly(p, 1)
            y = vectors.cut_evenly(y, 1) if y.ndim == 1 and not lists else y
        if p is not None:
            p = batch.p = vectors.as_vectors(p)
            batch.n = p.size
        if y is not None:
            y = batch.y = vectors.as_vectors(y) if lists else y
            if p is not None and y.size != p.size:
                problem = f"y_true has {y.size:,} queries and y_pred {p.size:,}"
                raise InputError("shape", problem, "Give a list of scores for each query")
            batch.n = y.size
        batch.wide = True

    def read_truth(self, batch: Batch, block: Block, mask: RowMask) -> None:
        if batch.y.inner is None:
            self._read_indices(batch, block, mask)
        else:
            self.truth = self.load(batch.y, block, 2, mask)
            if self.ignored is not None:
                self._find_padding(batch.y, mask)
            self.check(batch.y, self.truth, mask, self.y_range)

    def _find_padding(self, y: Source, mask: RowMask) -> None:
        """Mark the items whose relevance is `ignore_label`, and drop a query with only those."""
        size = vectors.place(y, mask, mask.n)
        self.truth.keep(size)
        relevance = self.truth.array[:size]
        self.padding: native.Array = np.isin(relevance, self.ignored).astype(np.int64)
        relevance[self.padding != 0] = 0.0
        padding = native.i64(self.padding, 0)
        for i in range(mask.n):
            padded = 0
            for j in range(vectors.place(y, mask, i), vectors.place(y, mask, i + 1)):
                padded += padding[j]
            if padded and padded == y.length(mask.start + i):
                mask.drop(i)

    def _unscore_padding(self, y: Source, p: Source, mask: RowMask) -> None:
        self.scores.keep(vectors.place(p, mask, mask.n))
        padding = native.i64(self.padding, 0)
        for i in range(mask.n):
            for j in range(min(y.length(mask.start + i), p.length(mask.start + i))):
                if padding[vectors.place(y, mask, i) + j]:
                    self.scores.f64[vectors.place(p, mask, i) + j] = UNRETRIEVED

    def _read_indices(self, batch: Batch, block: Block, mask: RowMask) -> None:
        self.truth = vectors.scratch(block, 2, mask.n)
        batch.y.numbers(self.truth, mask.start, mask.n, False)
        for i in range(mask.n):
            index = self.truth.f64[i]
            if not (0.0 <= index < WHOLE_LIST and index == math.floor(index)):
                mask.reject(i, batch.y, NOT_AN_INDEX)

    def read_prediction(self, batch: Batch, block: Block, mask: RowMask) -> None:
        self.scores = self.load(batch.p, block, 3, mask)
        if self.ignored is not None and batch.y is not None and batch.y.inner is not None:
            self._unscore_padding(batch.y, batch.p, mask)
        self.check(batch.p, self.scores, mask, self.p_range)

    def derive(self, batch: Batch, block: Block, mask: RowMask) -> None:
        y, p, start = batch.y, batch.p, mask.start
        for i in range(mask.n):
            length = p.length(start + i)
            if y.inner is None and self.truth.f64[i] >= length:
                mask.reject(i, y, NOT_AN_INDEX)
            elif y.inner is not None and y.length(start + i) != length:
                mask.reject(i, y, UNEQUAL)
        first = 0
        while first < mask.n:
            # NumPy sorts many queries at once, as a matrix that is as wide as the longest of them.
            stop, width = first + 1, max(1, p.length(start + first))
            while stop < mask.n:
                wider = max(width, p.length(start + stop))
                if wider * (stop + 1 - first) > block.capacity:
                    break
                stop, width = stop + 1, wider
            self._score(batch, block, mask, first, stop, width)
            if width > block.capacity:  # Drop the large scratch columns that so long a list needed.
                self.query = Query(self.query.depth)
            first = stop
        none: Any = None
        self.truth = self.scores = none  # either may have borrowed the caller's memory

    def _score(
        self, batch: Batch, block: Block, mask: RowMask, first: int, stop: int, width: int
    ) -> None:
        """Fill the fields of the block's rows from `first` to `stop`."""
        p, query, rows = batch.p, self.query, stop - first
        query.make_room(block, rows, width)
        counts = vectors.scratch(block, 12, rows)
        most = self._sort(batch, mask, first, rows, width, counts)
        columns = [block.column(field) for field in self.fields]
        terms, has_relevant = native.i64(self.terms, 0), block.column(HAS_RELEVANT).f64
        for row in range(rows):
            i = first + row
            query.n_relevant = counts.i64[row]
            query.ordered_end, query.best_end = (row + 1) * width, row * width + most
            has_relevant[i] = query.n_relevant > 0
            if query.n_relevant:
                at, n = vectors.place(p, mask, i), p.length(mask.start + i)
                if batch.y.inner is None:
                    index = int(self.truth.f64[i])
                    query.find_one(self.scores.f64[at + index], n)
                else:
                    query.find(
                        self.scores.f64, at, self.truth.f64, vectors.place(batch.y, mask, i), n
                    )
                query.rank(n)
            for j in range(len(columns)):
                column: Column = columns[j]
                value = query.value(terms[2 * j], terms[2 * j + 1]) if query.n_relevant else 0.0
                column.f64[i] = min(value, 1.0)

    def _sort(
        self, batch: Batch, mask: RowMask, first: int, rows: int, width: int, counts: Column
    ) -> int:
        """Fill and sort `query.ordered` and `query.best`.

        `counts` gets each row's number of relevant items, and the largest of those is returned.
        """
        query, most = self.query, 0
        ordered, best = query.ordered.f64, query.best.f64
        scores, truth = self.scores.f64, self.truth.f64
        for row in range(rows):
            i, out, count = first + row, row * width, 0
            n = 0 if mask.is_out(i) else batch.p.length(mask.start + i)
            at = vectors.place(batch.p, mask, i)
            for j in range(n):
                ordered[out + j] = scores[at + j]
            for j in range(n, width):
                ordered[out + j] = UNRETRIEVED
            if batch.y.inner is None:
                best[out], count = 1.0, min(n, 1)
            else:
                at = vectors.place(batch.y, mask, i)
                for j in range(n):
                    best[out + count] = truth[at + j]
                    count += truth[at + j] > 0.0
            counts.i64[row], most = count, max(most, count)
        for row in range(rows):
            for j in range(counts.i64[row], most):
                best[row * width + j] = 0.0
        query.ordered.array[: rows * width].reshape(rows, width).sort()
        if most > 1 and self.needs_ideal:
            query.best.array[: rows * width].reshape(rows, width)[:, :most].sort()
        return most


RANKED = Schema(
    (), RankedLists, frozenset({HAS_RELEVANT}), y_range=relevances(LARGEST), p_range=A_SCORE
)
