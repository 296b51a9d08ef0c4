"""Groups and panes come out as data frames and as pictures."""

from datetime import UTC, date, datetime

import matplotlib.pyplot as plt
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import streameval as se
from tests.checks import fed

Y, P, T = [1.0, 2.0, 4.0, 8.0], [0.0] * 4, [0, 5, 10, 25]
KEYS = ["fr", None, "fr", "fr"]


def at(seconds):
    return datetime.fromtimestamp(seconds, UTC)


def joined(metric):
    m = se.DelayedLabels(metric, ttl=30)
    m.predict(range(4), P, t=T, by=KEYS)
    m.label(range(4), Y)
    return m


def by_group_and_pane():
    return se.GroupBy(se.TimeWindow(se.MAE(), 60, 10))


@pytest.mark.parametrize(
    "make",
    [
        lambda: fed(by_group_and_pane(), Y, P, t=T, by=KEYS),
        lambda: fed(se.TimeWindow(se.GroupBy(se.MAE()), 60, 10), Y, P, t=T, by=KEYS),
        lambda: joined(by_group_and_pane()),
    ],
)
def test_each_group_and_pane_is_a_row_in_pandas_and_polars(make):
    records = make().records()
    frame = pl.DataFrame(records)
    assert frame.schema == pl.Schema(
        {"group": pl.String, "time": pl.Datetime("us", "UTC"), "n": pl.Int64, "mae": pl.Float64}
    )
    assert frame.sort("mae").rows() == [
        ("fr", at(0), 1, 1),
        (None, at(0), 1, 2),
        ("fr", at(10), 1, 4),
        ("fr", at(20), 1, 8),
    ]
    table = pd.DataFrame(records)
    assert str(table["time"].dt.tz) == "UTC"
    assert table.groupby("time")["mae"].sum().tolist() == [3, 4, 8]


def test_keys_of_several_columns_are_columns_of_their_own_types():
    by = {"day": date(2024, 2, 29), "paid": [True, False, True, True], "n": [1, 2, 1, 1]}
    frame = pl.DataFrame(fed(se.GroupBy(se.MAE()), Y, P, by=by).records())
    assert frame.dtypes == [pl.Date, pl.Boolean, pl.Int64, pl.Int64, pl.Float64]
    assert frame.select("paid", "n_", "n").rows() == [(False, 2, 1), (True, 1, 3)]


def test_a_class_that_only_a_late_group_has_still_gets_its_column():
    truth = ["cat"] * 299 + ["dog"]
    m = fed(se.GroupBy(se.Recall(average=None)), truth, truth, by=range(300))
    for frame in pl.DataFrame(m.records()), pd.DataFrame(m.records()):
        assert frame.shape == (300, 4)
        assert list(frame["recall/dog"])[-1] == 1


def test_an_empty_nest_gives_empty_frames():
    records = se.DelayedLabels(by_group_and_pane(), ttl=30).records()
    assert len(pl.DataFrame(records)) == len(pd.DataFrame(records)) == 0


def test_a_join_is_drawn_over_time_and_by_group():
    plt.switch_backend("agg")
    try:
        lines = joined(by_group_and_pane()).plot().lines
        assert {y for line in lines for y in line.get_ydata() if y == y} == set(Y)
        bars = joined(se.GroupBy(se.MAE())).plot().patches
        assert sorted(bar.get_width() for bar in bars) == pytest.approx([2, 13 / 3])
    finally:
        plt.close("all")


@pytest.mark.parametrize("kind", ["date32", "date64"])
def test_a_date_is_one_group_in_any_container(kind):
    day, groups = date(2024, 1, 1), se.GroupBy(se.MAE())
    groups.update([1], [0], by=[day])
    groups.update([3, 5], [0, 0], by=pa.array([day, None], kind))
    assert groups.get() == {day: 2, None: 5}
