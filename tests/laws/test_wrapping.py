"""Inside any wrapper, any metric gives its own value for the rows that the wrapper covers."""

import numpy as np
import pytest

from tests.checks import assert_close, unchanged
from tests.subjects import ONE_EACH, SUITES, TABLE_NESTS, WRAPPERS, fits, for_each, nest


def by_hand(kind, inner, rows):
    def plain(part):
        return part.but(t=None, by=None, unit=None, rival=None).into(inner.make()).get()

    if kind == "PerColumn":
        names = [name for name in ("y_true", "y_pred") if name in rows.columns()]
        return {c: plain(rows.but(**{k: getattr(rows, k)[:, c] for k in names})) for c in (0, 1)}
    if kind == "GroupBy":
        return {key: plain(rows[rows.by == key]) for key in sorted(set(rows.by.tolist()))}
    if kind == "Compare":
        return {"old": plain(rows.but(y_pred=rows.rival)), "new": plain(rows)}
    if kind == "Rolling":
        return plain(rows[-17:])
    if kind == "TimeWindow":
        return plain(rows[rows.t // 10 > rows.t.max() // 10 - 6])
    if kind == "Decayed":
        return plain(rows.but(w=rows.w * 0.5 ** ((rows.t.max() - rows.t) / 25)))
    if kind == "DecayedRows":
        return plain(rows.but(w=rows.w * 0.5 ** (np.arange(len(rows))[::-1] / 12)))
    return plain(rows)


@for_each(
    [nest(kind, m) for kind in WRAPPERS for m in [*ONE_EACH, *SUITES[:2]] if fits(kind, m)]
    + TABLE_NESTS
)
def test_a_wrapped_metric_equals_the_plain_one_on_the_rows_covered(subject):
    rows = subject.rows(45).weighted()
    accumulator = rows[25:].singly_into(rows[:25].into(subject.make()))
    assert_close(accumulator.get(), by_hand(subject.kind, subject.inner, rows))


@pytest.mark.parametrize("kind", WRAPPERS)
def test_a_wrapper_never_changes_its_template_and_refuses_one_with_rows(kind):
    inner = SUITES[2]
    template = inner.make()
    with unchanged(template):
        wrapper = nest(kind, inner).rows(10).into(WRAPPERS[kind](template))
    with unchanged(wrapper):
        inner.rows(10).into(template)
    with pytest.raises(ValueError, match="rows"):
        WRAPPERS[kind](template)
