"""A spreadsheet's row of totals, which must not be scored as one more row."""

import re

import numpy as np

from streameval.cli.errors import Refusal
from streameval.cli.reading.batch import Batch

_MARK = re.compile(r"\b((sub)?tota(l|ls|le|al)|sum|summe|gesamt)\b|合計|合计", re.I)
_ROUNDING = 0.005  # a spreadsheet may show the rows with fewer digits than it added


class Totals:
    """Watches one file for a row that is marked as a total and holds the sum of those above."""

    def __init__(self) -> None:
        self._sum = 0.0

    def check(self, batch: Batch, truth: object) -> None:
        if batch.text is None or not isinstance(truth, np.ndarray) or truth.dtype == object:
            return
        before, added = self._sum, float(truth.sum())
        if not np.isfinite(added):
            truth = np.nan_to_num(truth, posinf=0.0, neginf=0.0)
            added = float(truth.sum())
        self._sum += added
        lowest, highest = float(truth.min()), float(truth.max())
        # Skip the search once the sum so far is too large for any row of this batch to equal it.
        if lowest >= 0 and before > 2 * highest:
            return
        above = before + np.cumsum(truth, dtype=float) - truth
        for row in np.flatnonzero(abs(truth - above) < _ROUNDING * abs(truth)).tolist():
            # The second row is never a total, since it may just equal the first.
            if batch.rows_before + row > 1 and _MARK.search(batch.text(batch.as_read(row))):
                raise Refusal(
                    f"{batch.place(row)} is marked as a total, and holds the sum of the rows "
                    "above it. Remove it, or add --keep-totals to score it as a row"
                )
