"""Metrics of ranked lists, for search and recommendation. One row is one whole query."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, ClassVar, Literal, Unpack

from streameval.core import options as checks
from streameval.core.formula import Average, Quotient
from streameval.core.metric import Metric
from streameval.core.options import NumberInputs
from streameval.intake import ranked
from streameval.summaries.totals import FieldTotal

Empty = Literal["skip", "zero"]


class QueryMean(Metric):
    """The mean over queries of one measure of their first `k` ranks."""

    BIGGER_IS_BETTER = True
    BOUNDS = (0.0, 1.0)
    MEASURE: ClassVar[str]

    def _start(
        self, k: int | None, empty: Empty, inputs: Mapping[str, Any], gain: str | None = None
    ) -> None:
        k = None if k is None else checks.whole("k", k, 1, 2**40)
        options = {"k": k, "empty": checks.choice("empty", empty, "skip", "zero")}
        measure, schema = self.MEASURE, ranked.RANKED
        if gain is not None:
            options["gain"] = gain
        if gain == "exponential":
            measure, schema = "exponential_ndcg", schema._replace(y_range=ranked.relevances(300))
        field = ranked.term(measure, k)
        total, scored = FieldTotal(field), FieldTotal(ranked.HAS_RELEVANT)
        formula = Quotient(total, scored) if empty == "skip" else Average(total)
        Metric.__init__(self, options, inputs, schema.having(field), formula)

    def _stem(self) -> str:
        stem, k = self.KEY.removesuffix("_at_k"), self._options["k"]
        stem += "_exponential" * (self._options.get("gain") == "exponential")
        return stem if k is None else f"{stem}_at_{k}"

    @property
    def left_out(self) -> float:
        """How many queries had nothing relevant and were left out, or their total weight."""
        if self._options["empty"] == "zero":
            return 0.0
        with self._state as state:
            weight: float = state.summary.total_weight()
            rest: float = weight - self._parts(state)[1].value()
        return rest if rest > 1e-14 * weight else 0.0  # a smaller remainder is only rounding

    def _remark(self) -> str:
        return f"; {self.left_out:,.10g} with nothing relevant left out" if self.left_out else ""


class WholeOrCut(QueryMean):
    def __init__(
        self, k: int | None = None, *, empty: Empty = "skip", **inputs: Unpack[NumberInputs]
    ) -> None:
        self._start(k, empty, inputs)


class Cut(QueryMean):
    def __init__(self, k: int, *, empty: Empty = "skip", **inputs: Unpack[NumberInputs]) -> None:
        self._start(checks.whole("k", k, 1, 2**40), empty, inputs)


class NDCG(QueryMean):
    """Normalised discounted cumulative gain: 1 if the most relevant items are ranked first.

    Args:
        k: How many ranks count. By default, all.
        gain: An item's gain is its relevance, or with `"exponential"`, `2 ** relevance - 1`.
        empty: `"skip"` leaves out a query with nothing relevant, and `"zero"` scores it 0.

    >>> m = se.NDCG(k=2)
    >>> m.update([[0, 1, 0], [2, 0, 1]], [[0.9, 0.5, 0.1], [0.8, 0.1, 0.3]])
    >>> round(m.get(), 4)
    0.8155
    """

    KEY = MEASURE = "ndcg"

    def __init__(
        self,
        k: int | None = None,
        *,
        gain: Literal["linear", "exponential"] = "linear",
        empty: Empty = "skip",
        **inputs: Unpack[NumberInputs],
    ) -> None:
        self._start(k, empty, inputs, checks.choice("gain", gain, "linear", "exponential"))


class MAP(WholeOrCut):
    """Mean average precision: the precision at each relevant item, or 0 if it is ranked below `k`.

    A query's sum is divided by all its relevant items. `k` and `empty` are as in `NDCG`.
    """

    KEY, MEASURE = "map", "ap"


class MRR(WholeOrCut):
    """Mean reciprocal rank of the first relevant item. `k` and `empty` are as in `NDCG`."""

    KEY, MEASURE = "mrr", "rr"


class PrecisionAtK(Cut):
    """The share of the first `k` ranks that hold a relevant item. `empty` is as in `NDCG`."""

    KEY, MEASURE = "precision_at_k", "precision"


class RecallAtK(Cut):
    """The share of the relevant items that are in the first `k` ranks. `empty` is as in `NDCG`."""

    KEY, MEASURE = "recall_at_k", "recall"


class HitRate(Cut):
    """The share of queries with a relevant item in the first `k` ranks. `empty` is as in `NDCG`."""

    KEY, MEASURE = "hit_rate", "hit"
