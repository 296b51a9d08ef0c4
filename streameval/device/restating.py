"""Gives a scratch summary the state that a device has worked out for a batch."""

from __future__ import annotations

from streameval import native
from streameval.rows.context import Context
from streameval.summaries.summary import Summary, SummarySet


def restate(
    rows: int, states: dict[int, native.Array], scratch: SummarySet, before: Context, draft: Context
) -> None:
    """The scratch has a few weighted rows that stand for this many. Some parts get `states`."""
    scratch.n, scratch.weighted = int(scratch.total_weight()), False
    for place, cells in states.items():
        part: Summary = scratch.part(place)
        part.fetch(native.f64(cells, 0), 0)
    draft.counted = before.counted + scratch.n
    draft.skipped = before.skipped + rows - scratch.n
