"""Jackknife: its interval, its units, and where the interval shows."""

import json
import math
import subprocess
import sys
from datetime import date, datetime, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from matplotlib.figure import Figure
from prometheus_client import CollectorRegistry
from scipy import stats

import streameval as se
from benchmarks import error_bars
from streameval.integrations.prometheus import Collector
from streameval.metrics import student
from tests.checks import assert_close, fed, refused

RNG = np.random.default_rng(0)
N = 1200
USER = RNG.integers(0, 150, N)
Y = RNG.normal(size=N)
P = Y + RNG.normal(size=150)[USER] + RNG.normal(size=N)


def mae(**keywords):
    return fed(se.Jackknife(se.MAE()), Y, P, **keywords)


def bucket_of(unit, buckets=32):
    m = fed(se.Jackknife(se.Mean(), buckets), 0.0, unit=unit)
    return m.state_dict()["state"]["keys"][0]


def width(interval):
    return interval[1] - interval[0]


@pytest.mark.parametrize("df", [1, 2, 5, 31, 200, 1023])
def test_the_t_quantile_is_scipys(df):
    for tail in 0.999, 0.5, 0.05, 0.003, 1e-5, 1e-20:
        assert student.critical_value(tail, df) == pytest.approx(stats.t.isf(tail / 2, df), 1e-9)


@pytest.mark.parametrize("make", [se.RMSE, se.R2, se.PearsonR, se.WAPE])
def test_the_interval_is_that_of_leaving_out_each_bucket(make):
    w = RNG.uniform(0.5, 2, N)
    buckets = np.array([bucket_of(user, 8) for user in range(150)])[USER]
    without = [make().score(Y[buckets != b], P[buckets != b], w[buckets != b]) for b in range(8)]
    reach = stats.t.ppf(0.95, 7) * math.sqrt(7 * np.var(without))
    value = make().score(Y, P, w)
    m = fed(se.Jackknife(make(), buckets=8), Y, P, w, unit=USER)
    assert_close([m.get(), m.interval(0.9)], [value, (value - reach, value + reach)], 1e-10)


@pytest.mark.large
@pytest.mark.parametrize("clustered", [False, True])
def test_intervals_cover_at_their_level(clustered):
    # Three standard errors of 300 runs. benchmarks/error_bars.py has runs for tighter limits.
    for name, shares in error_bars.coverage(300, clustered, 2000, 1_000_000).items():
        assert all(0.912 <= share <= 0.988 for share in shares), name


def test_units_widen_the_interval_of_rows_that_belong_together():
    values = np.repeat(RNG.normal(size=100), 25)
    together = fed(se.Jackknife(se.Mean()), values, unit=np.repeat(np.arange(100), 25))
    assert width(together.interval()) > 3 * width(fed(se.Jackknife(se.Mean()), values).interval())


@pytest.mark.parametrize("unit", [None, USER], ids=["rows", "units"])
def test_batching_does_not_change_the_interval(unit):
    singly, units = se.Jackknife(se.MAE()), [None] * N if unit is None else unit.tolist()
    singly.update(Y[:500], P[:500], unit=None if unit is None else unit[:500])
    singly = se.from_state_dict(singly.state_dict())
    for y, p, each in zip(Y[500:].tolist(), P[500:].tolist(), units[500:], strict=True):
        singly.update(y, p, unit=each)
    assert_close(singly.interval(), mae(unit=unit).interval())


def test_a_unit_may_be_spread_over_shards():
    shards = [fed(se.Jackknife(se.MAE()), Y[i::7], P[i::7], unit=USER[i::7]) for i in range(7)]
    assert_close(se.merge(shards).interval(), mae(unit=USER).interval())


def test_units_that_came_row_by_row_keep_their_buckets_in_a_merge():
    shards = [se.Jackknife(se.MAE()) for _ in range(7)]
    for i, (y, p, user) in enumerate(zip(Y.tolist(), P.tolist(), USER.tolist(), strict=True)):
        shards[i % 7].update(y, p, unit=user)
    assert_close(se.merge(shards).interval(), mae(unit=USER).interval())


@pytest.mark.parametrize("size", [1, 32])
@pytest.mark.parametrize("as_tree", [False, True])
def test_tiny_shards_fill_all_the_buckets(size, as_tree):
    values = np.random.default_rng(1).normal(size=(1024, size))
    shards = [fed(se.Jackknife(se.Mean()), row) for row in values]
    while as_tree and len(shards) > 1:
        shards = [se.merge(shards[i : i + 2]) for i in range(0, len(shards), 2)]
    merged = se.merge(shards)
    assert len(merged.state_dict()["state"]["keys"]) == 32
    assert 0.6 < width(merged.interval()) * math.sqrt(values.size) / 4.08 < 1.5


@pytest.mark.parametrize("period", [2, 24, 32, 64])
def test_periodic_rows_do_not_line_up_with_the_buckets(period):
    phase = np.arange(64_000) % period
    interval = fed(se.Jackknife(se.Mean()), phase).interval()
    assert 0.6 < width(interval) * math.sqrt(len(phase)) / (4.08 * phase.std()) < 1.5
    groups = fed(se.GroupBy(se.Jackknife(se.Mean())), np.sin(np.arange(64_000)), by=phase)
    assert all(record["mean_low"] < record["mean_high"] for record in groups.records())


DAYS = [date(2024, 1, 1) + timedelta(int(user)) for user in USER]
TEXT = [f"user {user}" for user in USER]
SAME_UNITS = {
    "numbers": [
        USER - 70,
        (USER - 70).tolist(),
        (USER - 70).astype("f4"),
        (USER - 70).astype("i2"),
        pd.Series(USER - 70, dtype="category"),
        pa.array(USER - 70),
    ],
    "fractions": [USER / 4, (USER / 4).tolist()],
    "long": [USER.astype("u8") + 2**63, [2**63 + int(user) for user in USER]],
    "text": [
        TEXT,
        np.array(TEXT),
        pd.Series(TEXT),
        pd.Series(TEXT, dtype="category"),
        pl.Series(TEXT),
        pa.array(TEXT).dictionary_encode(),
    ],
    "days": [
        DAYS,
        np.array(DAYS, "M8[D]"),
        pd.Series(pd.to_datetime(DAYS)),
        pl.Series(DAYS),
        [datetime(day.year, day.month, day.day) for day in DAYS],
    ],
    "gaps": [
        [None if user < 50 else int(user) for user in USER],
        np.where(USER < 50, np.nan, USER),
        pa.array(USER, mask=USER < 50),
        pd.Series(np.where(USER < 50, np.nan, USER), dtype="category"),
    ],
}


@pytest.mark.parametrize("kind", SAME_UNITS)
def test_a_unit_is_the_same_in_every_container(kind):
    first, *others = (mae(unit=unit).interval() for unit in SAME_UNITS[kind])
    assert others == [first] * len(others)


def test_a_unit_has_the_same_bucket_in_every_process():
    code = (
        "import streameval as se; m = se.Jackknife(se.Mean()); m.update(0.0, unit='ada');"
        "print(m.state_dict()['state']['keys'])"
    )
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout
    assert json.loads(printed) == [bucket_of("ada")]


def test_rows_whose_unit_is_missing_stand_alone():
    assert mae(unit=[None] * N).interval() == mae().interval()


def test_a_bad_unit_is_an_invalid_row():
    m = mae()
    with refused(m, "unit at row 1", se.InvalidRow):
        m.update([1.0, 2.0], [1.0, 1.0], unit=["a", {"b"}])
    with refused(m, "unit has shape"):
        m.update([1.0, 2.0], [1.0, 1.0], unit=[1, 2, 3])
    with pytest.raises(TypeError, match="unit="):
        se.MAE().update(1.0, 1.0, unit="a")


def test_without_two_buckets_or_a_defined_value_there_is_no_interval():
    assert np.isnan([se.Jackknife(se.MAE()).interval(), mae(unit="all").interval()]).all()
    one_positive = fed(se.Jackknife(se.ROCAUC()), np.arange(N) == 5, P)
    assert not math.isnan(one_positive.get())
    assert np.isnan(one_positive.interval()).all()


def test_a_sequential_interval_is_wider_and_unbounded_while_the_first_rows_agree():
    m = mae()
    assert 1.4 < width(m.interval(sequential=True)) / width(m.interval()) < 2
    lucky = fed(se.Jackknife(se.Accuracy()), [1] * 20, [1] * 20)
    assert lucky.interval(sequential=True) == (-math.inf, math.inf)


@pytest.mark.parametrize(
    "metric",
    [
        se.MaxError(),
        se.MedianAE(),
        se.KolmogorovSmirnov(),
        se.CalibrationError(),
        se.ConfusionMatrix(),
        se.Suite(se.MAE(), se.ErrorQuantile(0.9)),
    ],
    ids=lambda metric: metric.name,
)
def test_a_metric_for_which_it_does_not_hold_is_refused(metric):
    with pytest.raises(ValueError, match="does not hold"):
        se.Jackknife(metric)


def test_wrappers_are_sent_outside():
    with pytest.raises(TypeError, match="put Rolling around the Jackknife"):
        se.Jackknife(se.Rolling(se.MAE()))


NESTS = {
    "groups": lambda m: se.GroupBy(m),
    "groups of windows": lambda m: se.GroupBy(se.TimeWindow(m, 100, 100)),
    "rolling groups": lambda m: se.Rolling(se.GroupBy(m), N),
    "late labels": lambda m: se.DelayedLabels(se.GroupBy(m), 10),
}


@pytest.mark.parametrize("nest", NESTS)
def test_records_tables_and_series_carry_the_intervals(nest):
    m, side = NESTS[nest](se.Jackknife(se.MAE())), USER % 2
    m.update(Y, P, by=side, unit=USER, **({"t": 5} if "t" in m.keywords else {}))
    page = CollectorRegistry()
    page.register(Collector(m, "eta"))
    for key, record in enumerate(m.records()):
        rows = side == key
        ends = fed(se.Jackknife(se.MAE()), Y[rows], P[rows], unit=USER[rows]).interval()
        assert_close([record["mae_low"], record["mae_high"]], ends)
        assert {type(record[name]) for name in ("mae", "mae_low")} == {float}
        labels = {"group": str(key)}
        assert_close([page.get_sample_value(f"eta_mae_{e}", labels) for e in ("low", "high")], ends)
    assert_close(page.get_sample_value("eta_overall_mae_low"), mae(unit=USER).interval()[0])
    assert m.table().header[-3:] == ["mae", "mae_low", "mae_high"]
    assert list(m.flat()) == ["mae/0", "mae/1"]


def test_each_column_has_its_interval():
    m = fed(se.PerColumn(se.Jackknife(se.MAE())), np.c_[Y, Y], np.c_[P, 0 * P], unit=USER)
    assert_close(m[0].interval(), mae(unit=USER).interval())
    assert_close(m.records()[0]["mae_low/0"], m[0].interval()[0])
    assert m.table().header == ["column", "mae", "mae_low", "mae_high"]


def spans(ax, axis):
    (lines,) = ax.collections
    return sorted(tuple(segment[:, axis]) for segment in lines.get_segments())


def test_plots_show_the_intervals():
    groups = fed(se.GroupBy(se.Jackknife(se.MAE())), Y, P, by=USER % 3)
    panes = fed(se.TimeWindow(se.Jackknife(se.MAE()), 30, 10), Y, P, t=USER % 3 * 10)
    ends = sorted(groups[key].interval() for key in groups)
    assert_close(spans(groups.plot(Figure().add_subplot()), 0), ends)
    assert_close(spans(panes.plot(Figure().add_subplot()), 1), ends)
    assert_close(spans(mae().plot(Figure().add_subplot()), 0), [mae().interval()])


@pytest.mark.parametrize("kind", SAME_UNITS)
def test_a_prediction_keeps_its_unit_while_it_waits_and_is_saved(kind):
    unit, ids = SAME_UNITS[kind][0], np.arange(N)
    m = se.DelayedLabels(se.Jackknife(se.MAE()), ttl=60)
    m.predict(ids, P, t=0, unit=unit)
    m = se.from_state_dict(json.loads(json.dumps(m.state_dict())))
    m.label(ids, Y, t=1)
    assert_close(m.joined().interval(), mae(unit=unit).interval())


def test_predictions_with_and_without_a_unit_may_wait_together():
    m, units = se.DelayedLabels(se.Jackknife(se.MAE()), ttl=60), SAME_UNITS["gaps"][0]
    for i in range(N):
        with pytest.raises(se.InvalidRow):
            m.predict(i, math.nan, t=0, unit="refused")
        m.predict(i, P[i], t=0, unit=units[i])
    m.label(np.arange(N), Y, t=1)
    assert_close(m.joined().interval(), mae(unit=units).interval())


@pytest.mark.parametrize("wrapper", [se.Jackknife, se.Bootstrap])
def test_rows_that_all_agree_claim_no_certainty(wrapper):
    m = wrapper(se.Accuracy())
    m.update([1] * 40, [1] * 40)
    assert np.isnan(m.interval()).all()
    m.update([1] * 40, [0] * 40)
    low, high = m.interval()
    assert low < 0.5 < high
