"""Durations as text, and panes that follow a calendar, against `datetime` and `zoneinfo`."""

import math
import pickle
from collections import Counter
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest

import streameval as se

PARIS = ZoneInfo("Europe/Paris")
# Their clocks change at 2:00, at midnight both ways, by half an hour, by a whole day, and never.
ZONES = [
    "Europe/Paris",
    "America/Havana",
    "America/Sao_Paulo",
    "Australia/Lord_Howe",
    "Pacific/Apia",
    "Asia/Kathmandu",
    "UTC",
]
PERIOD_OF = {
    "6h": lambda t: (t.date(), t.hour // 6),
    "1d": lambda t: t.date(),
    "1w": lambda t: t.isocalendar()[:2],
    "1mo": lambda t: (t.year, t.month),
    "3mo": lambda t: (t.year, (t.month - 1) // 3),
    "1y": lambda t: t.year,
}


def filled(times, period=None, **options):
    window = se.TimeWindow(se.Mean(), period, max_ahead=None, **options)
    window.update(np.ones(len(times)), t=times)
    return window


def starts(window):
    return [str(record["time"]) for record in window.records()]


@pytest.mark.parametrize("step", PERIOD_OF)
@pytest.mark.parametrize("tz", ZONES)
def test_each_row_falls_in_its_local_period(tz, step):
    zone, period_of = ZoneInfo(tz), PERIOD_OF[step]
    rng = np.random.default_rng(0)
    close = datetime(2011, 9, 20, tzinfo=UTC).timestamp() + 1800.0 * np.arange(10_000)
    times = np.concatenate([close, close[::7] - 1, rng.uniform(-1e9, 5e9, 200)])
    expected = Counter(period_of(datetime.fromtimestamp(t, zone)) for t in times.tolist())
    records = filled(times, step=step, tz=tz).records()
    assert {period_of(record["time"]): record["n"] for record in records} == expected
    for record in records:
        before = datetime.fromtimestamp(record["time"].timestamp() - 1, zone)
        assert period_of(before) != period_of(record["time"])


def test_days_have_23_and_25_hours_however_the_rows_came():
    for first, hours in [(datetime(2024, 3, 30), 23), (datetime(2024, 10, 26), 25)]:
        times = first.replace(tzinfo=PARIS).timestamp() + 3600.0 * np.arange(48 + hours)
        whole = filled(times, "3d", step="1d", tz=PARIS)
        assert [record["n"] for record in whole.records()] == [24, hours, 24]
        single, shards = whole.fresh(), [whole.fresh(), whole.fresh()]
        for i, t in enumerate(times.tolist()):
            single.update(1.0, t=t)
            shards[i % 2].update(1.0, t=t)
        for other in single, se.merge(shards), pickle.loads(pickle.dumps(whole)):
            assert other.records() == whole.records()
        midnight = times[-1] + 3600
        assert whole.snapshot(now=midnight - 1).n == 48 + hours
        assert whole.snapshot(now=midnight).n == 24 + hours


def test_a_window_of_months_forgets_by_the_month(tmp_path):
    days = [date(2023, 12, 31), date(2024, 1, 1), date(2024, 2, 29), date(2023, 12, 31)]
    window = filled(days, "2mo", step="1mo")
    assert (window.n, window.late) == (2, 1)
    window.save(tmp_path / "months.json")
    loaded = se.load(tmp_path / "months.json")
    assert starts(loaded) == ["2024-01-01 00:00:00+00:00", "2024-02-01 00:00:00+00:00"]
    assert loaded.snapshot(now=date(2024, 3, 1)).n == 1


def test_hours_begin_on_the_local_hour_and_the_repeated_one_is_two_panes():
    assert starts(filled([1.7e9], step="1h", tz="Asia/Kolkata")) == ["2023-11-15 03:00:00+05:30"]
    times = [datetime(2024, 10, 27, 2, 30, tzinfo=PARIS, fold=fold) for fold in (0, 1)]
    assert starts(filled(times, step="1h", tz=PARIS)) == [
        "2024-10-27 02:00:00+02:00",
        "2024-10-27 02:00:00+01:00",
    ]


@pytest.mark.parametrize(
    ("step", "origin", "start"),
    [
        ("1d", "2024-01-01 06:00", "2024-07-10 06:00:00-04:00"),
        ("1d", datetime(2024, 1, 1, 11, tzinfo=UTC), "2024-07-10 06:00:00-04:00"),
        ("1w", date(2024, 1, 7), "2024-07-07 00:00:00-04:00"),
        ("3mo", np.datetime64("2024-02-01"), "2024-05-01 00:00:00-04:00"),
    ],
)
def test_an_origin_keeps_its_local_time(step, origin, start):
    window = filled(["2024-07-10T15:00Z"], step=step, origin=origin, tz="America/New_York")
    assert starts(window) == starts(pickle.loads(pickle.dumps(window))) == [start]


def test_text_is_the_same_option_as_seconds():
    def nest(period, step, lag, life, ttl, ahead):
        window = se.TimeWindow(se.Decayed(se.MAE(), life), period, step, lag, max_ahead=ahead)
        return se.DelayedLabels(window, ttl).state_dict()

    assert nest("2w", "1d", "1.5h", "15m", "30s", "500ms") == nest(
        timedelta(14), 86400, 5400, 900, 30, 0.5
    )
    assert se.TimeWindow(se.MAE(), "1h", tz="UTC").options["period"] == 3600


def test_windows_of_other_calendars_do_not_merge():
    for one, other in [({"tz": PARIS}, {}), ({"step": "1w"}, {"step": 604800})]:
        a, b = (filled([0], **{"step": "1d", **options}) for options in (one, other))
        with pytest.raises(ValueError, match=r"cannot merge: TimeWindow's (tz|step)"):
            a.merge(b)


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ({"period": "1M"}, "one unit"),
        ({"period": "60"}, "one unit"),
        ({"period": "-1d"}, "one unit"),
        ({"period": "0d"}, "finite number"),
        ({"period": "1mo"}, "needs step='1mo'"),
        ({"period": "1mo", "step": "1d"}, "both period and step in months"),
        ({"period": "90d", "step": "1mo"}, "both period and step in months"),
        ({"period": "1y", "step": "5mo"}, "must divide"),
        ({"period": None, "step": "0.5mo"}, "whole number of months"),
        ({"period": "1d", "lag": "1mo"}, "Give it in days"),
        ({"period": "1d", "tz": "Europe/Paris"}, "needs step="),
        ({"period": None, "step": "1d", "tz": "Paris"}, "name of a time zone"),
        ({"period": None, "step": "1d", "tz": ""}, "name of a time zone"),
        ({"period": None, "step": "1mo", "origin": "2024-01-15"}, "first day of a month"),
    ],
    ids=str,
)
def test_bad_options_say_what_to_do(options, advice):
    with pytest.raises(ValueError, match=advice):
        se.TimeWindow(se.MAE(), **options)


def test_a_label_cannot_wait_longer_than_a_short_day_is_held():
    with pytest.raises(ValueError, match="sure to hold"):
        se.DelayedLabels(se.TimeWindow(se.MAE(), "2d", "1d", tz=PARIS), ttl="24h")


def test_a_printed_window_shows_its_series():
    window = se.TimeWindow(se.MAE(), None, "1d", tz=PARIS)
    window.update([1, 2, 6], [0, 0, 0], t=["2024-03-30T23:30Z", "2024-03-31T22:30Z", "2024-04-01"])
    assert [line.split() for line in str(window).splitlines()[1:] if line[0] != "-"] == [
        ["time", "n", "mae"],
        ["2024-03-31", "1", "1.0000"],
        ["2024-04-01", "2", "4.0000"],
        ["all", "3", "3.0000"],
    ]
    assert window.plot().get_xlabel() == "Time (Europe/Paris)"


NEW_YORK = ZoneInfo("America/New_York")
DAYS = [date(2024, 3, 10), date(2024, 3, 11)]
TIMES = [datetime(2024, 3, 10, 23, 30), datetime(2024, 3, 11, 23, 30)]
COLUMNS = {
    "list": list,
    "text": lambda times: [each.isoformat() for each in times],
    "pandas": lambda times: pytest.importorskip("pandas").Series(times),
    "polars": lambda times: pytest.importorskip("polars").Series(times),
    "arrow": lambda times: pytest.importorskip("pyarrow").array(times),
}


def new_york_days():
    return se.TimeWindow(se.MAE(), "7d", "1d", tz=NEW_YORK)


def days_of(window):
    return [(record["time"].date(), record["n"]) for record in window.records()]


@pytest.mark.parametrize("column", COLUMNS.values(), ids=COLUMNS)
@pytest.mark.parametrize("times", [DAYS, [each.replace(tzinfo=NEW_YORK) for each in TIMES]])
def test_a_date_or_a_time_with_a_zone_lands_on_its_local_day(column, times):
    batched, single, late = new_york_days(), new_york_days(), new_york_days()
    late = se.DelayedLabels(late, ttl="3d")
    batched.update([1, 1], [0, 0], t=column(times))
    late.predict([0, 1], [0, 0], t=column(times))
    for id, t in enumerate(times):
        single.update(1, 0, t=t)
        late.label(id, 1, t=t)
    assert days_of(batched) == days_of(single) == days_of(late) == [(day, 1) for day in DAYS]
    assert batched.get(now=date(2024, 3, 17)) == 1 and math.isnan(batched.get(now="2024-03-18"))


@pytest.mark.parametrize("column", COLUMNS.values(), ids=COLUMNS)
def test_a_time_of_day_without_a_zone_is_refused_by_a_window_that_has_one(column):
    window, late = new_york_days(), se.DelayedLabels(new_york_days(), ttl="3d")
    window.update(1, 0, t=DAYS[0])
    late.predict(9, 0, t=DAYS[0])
    for call in (
        lambda: window.update([1, 1], [0, 0], t=column(TIMES)),
        lambda: window.update(1, 0, t=TIMES[0]),
        lambda: late.predict([0, 1], [0, 0], t=column(TIMES)),
        lambda: late.predict(0, 0, t=TIMES[0]),
    ):
        with pytest.raises(se.InputError, match="names no time zone"):
            call()
    assert window.n == 1


def test_a_pandas_column_on_arrow_keeps_its_zone():
    t = pd.Series([datetime(2024, 7, 1, 0, 30, tzinfo=PARIS)])
    window = se.TimeWindow(se.MAE(), None, step="1d", tz=PARIS)
    window.update([1], [0], t=t.astype("timestamp[us, tz=Europe/Paris][pyarrow]"))
    assert window.records()[0]["time"] == datetime(2024, 7, 1, tzinfo=PARIS)
