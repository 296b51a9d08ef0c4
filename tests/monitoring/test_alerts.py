"""Alerts on planted changes, on quiet years, and on NannyML's housing data."""

import math
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from prometheus_client import CollectorRegistry

import streameval as se
from benchmarks import alerts as simulation
from streameval.integrations.prometheus import Collector

DAY = 86400.0
GOOD = 28 * DAY
HOUSING = Path(__file__).parents[3] / "shared" / "reference" / "nannyml_california"


def day(number):
    return datetime(1970, 1, 1, tzinfo=UTC) + timedelta(number)


def levels(*changes, days=60):
    """Daily values of about 10, plus each (first day, last day, change)."""
    values = 10 + np.random.default_rng(1).uniform(-0.17, 0.17, days)
    for first, last, change in changes:
        values[first : last + 1] += change
    return values


def daily(metric=None, period=None):
    return se.TimeWindow(metric or se.MAE(), period, "1d")


def fed(window, values, rows=10, first=0, **keywords):
    times = DAY * (first + np.arange(len(values)))
    errors = np.repeat(values, rows)
    window.update(np.zeros(len(errors)), errors, t=np.repeat(times, rows), **keywords)
    return window


def test_a_degradation_is_one_record():
    values = levels((35, 44, 0.5))
    [alert] = fed(daily(), values).alerts(GOOD)
    assert alert == {
        "metric": "mae",
        "group": None,
        "since": day(35),
        "detected": day(37),
        "until": day(45),
        "active": False,
        "value": pytest.approx(values[35:45].mean()),
        "expected": pytest.approx(values[:28].mean()),
        "n": 100,
    }


def test_each_of_two_degradations_has_its_record():
    alerts = fed(daily(), levels((30, 30, 5), (50, 59, 0.5))).alerts(day(28))
    assert [(a["since"], a["detected"], a["active"]) for a in alerts] == [
        (day(30), day(31), False),
        (day(50), day(53), True),
    ]


def test_improvements_and_the_unfinished_pane_raise_none():
    assert fed(daily(), levels((35, 59, -5))).alerts(GOOD) == []
    window = fed(daily(), levels((59, 59, 50)))
    assert window.alerts(GOOD) == window.alerts(GOOD, now=60 * DAY - 1) == []
    assert [alert["since"] for alert in window.alerts(GOOD, now=60 * DAY)] == [day(59)]


def test_a_pane_within_the_lag_is_unfinished():
    window = fed(se.TimeWindow(se.MAE(), None, "1d", lag="6h"), levels((58, 58, 50)))
    assert window.alerts(GOOD) == [] and window.alerts(GOOD, now=59.25 * DAY)


def test_a_pane_with_few_rows_counts_for_less():
    for rows, expected in (1, 0), (100, 1):
        window = fed(daily(), levels(days=30), rows=100)
        fed(window, [13.0], rows=rows, first=30)
        assert len(window.alerts(GOOD, now=31 * DAY)) == expected


def test_a_signed_metric_alerts_as_it_leaves_its_ideal():
    for change in -3, 3:
        [alert] = fed(daily(se.MeanError()), levels((40, 59, change)) - 10).alerts(GOOD)
        assert abs(alert["value"]) == pytest.approx(3, abs=0.1)


def test_a_constant_reference_and_values_that_are_not_finite():
    assert fed(daily(), np.full(60, 0.1)).alerts(GOOD) == []
    assert fed(daily(), np.zeros(60)).alerts(GOOD) == []
    assert len(fed(daily(), np.repeat([0.0, 1.0], 30)).alerts(GOOD)) == 1
    window = daily(se.MAPE())
    window.update(np.arange(40) != 35, levels(days=40), t=DAY * np.arange(40))
    assert [(a["since"], a["value"]) for a in window.alerts(GOOD)] == [(day(35), math.inf)]


@pytest.mark.parametrize(
    ("silent", "expected"), [((40, 60), 1), ((40, 41), 0), ((5, 6, 40, 60), 0)]
)
def test_a_model_that_stops_predicting_positives_alerts_on_precision(silent, expected):
    window, days = daily(se.Precision()), np.repeat(np.arange(60), 200)
    y = np.arange(len(days)) % 4 == 0
    called = (np.arange(len(days)) % 2 == 0) & (np.searchsorted(silent, days, "right") % 2 == 0)
    window.update(y, called, t=days * DAY)
    alerts = window.alerts(GOOD)
    assert [(a["since"], a["active"]) for a in alerts] == [(day(40), True)] * expected
    assert all(math.isnan(alert["value"]) for alert in alerts)
    assert sum(c.get_gid() == "alert" for c in window.plot(reference=GOOD).collections) == expected


def test_one_error_after_a_perfect_reference_is_no_alert():
    window, times = daily(se.Accuracy()), np.repeat(DAY * np.arange(60), 200)
    wrong = (np.arange(len(times)) == 7000) | ((times == 50 * DAY) & (np.arange(12_000) % 4 > 0))
    window.update(wrong, np.zeros(len(times), bool), t=times)
    assert [alert["since"] for alert in window.alerts(GOOD)] == [day(50)]


@pytest.mark.parametrize(
    "nest",
    [
        lambda m: se.GroupBy(daily(m)),
        lambda m: daily(se.GroupBy(m)),
        lambda m: se.DelayedLabels(se.GroupBy(daily(m)), "1h"),
        lambda m: se.GroupBy(daily(se.Bootstrap(m, 5, seed=0))),
    ],
    ids=["groups", "panes", "delayed", "bootstrap"],
)
def test_an_alert_names_its_member_and_group(nest):
    window = nest(se.Suite(se.MAE(), se.MSE()))
    fed(window, levels(), by={"city": "Oslo", "model": 1})
    fed(window, levels((40, 59, 3)), by={"city": "Lyon", "model": 1})
    fed(window, levels(days=35) * 9, first=25, by={"city": "new", "model": 1})
    found = [(alert["metric"], alert["group"], alert["since"]) for alert in window.alerts(GOOD)]
    assert found == [("mae", ("Lyon", 1), day(40)), ("mse", ("Lyon", 1), day(40))]


@pytest.mark.parametrize("outside", [False, True])
def test_an_alert_names_its_column(outside):
    window = se.PerColumn(daily()) if outside else daily(se.PerColumn(se.MAE()))
    errors = np.column_stack([levels(), levels((40, 59, 3))])
    window.update(errors, 0 * errors, t=DAY * np.arange(60))
    assert [alert["metric"] for alert in window.alerts(GOOD)] == ["mae/1"]
    assert sum(c.get_gid() == "alert" for c in window.plot(reference=GOOD).collections) == 1


def test_a_saved_window_is_a_reference_after_its_panes_have_left(tmp_path):
    values = levels((55, 59, 3))
    window = fed(daily(period="28d"), values[:28])
    window.save(tmp_path / "good.json")
    fed(window, values[28:], first=28)
    with pytest.raises(ValueError, match=r"at least 7 .* there are 0.* left the window"):
        window.alerts(GOOD)
    assert window.alerts(se.load(tmp_path / "good.json")) == fed(daily(), values).alerts(GOOD) != []


def test_refusals():
    window = fed(daily(), levels())
    for reference, problem in [
        (6 * DAY, "there are 6"),
        (daily(), "there are 0"),
        ("good.json", "a date or a time"),
        (se.MAE(), "same step"),
        (se.TimeWindow(se.MAE(), None, "1h"), "same step"),
        (daily(se.MSE()), "same metric"),
        (fed(se.GroupBy(daily()), levels(), by="a"), "same keys"),
    ]:
        with pytest.raises(ValueError, match=problem):
            window.alerts(reference)
    with pytest.raises(TypeError, match="need a TimeWindow"):
        se.GroupBy(se.MAE()).alerts(GOOD)
    with pytest.raises(ValueError, match="neither better nor worse"):
        daily(se.ConfusionMatrix()).alerts(GOOD)


@pytest.mark.large
@pytest.mark.parametrize(
    ("name", "groups", "runs"), [("mae", 1, 60), ("f1", 1, 40), ("mae", 8, 20)]
)
def test_quiet_years_seldom_alert_and_changes_soon_do(name, groups, runs):
    assert simulation.false_alerts(name, runs, groups=groups, rows=(100, 300)) <= 0.05
    assert simulation.days_to_detect(name, 5, 2.0, groups=groups, rows=(100, 300)) <= 10


def test_a_plot_marks_alerts_and_shows_rows():
    window = se.GroupBy(daily())
    for group in range(12):
        fed(window, levels((40, 44, 3 * (group == 11))), rows=20 - group, by=group)
    ax = window.plot(reference=GOOD)
    ax.figure.canvas.draw()
    [rings] = [drawn for drawn in ax.collections if drawn.get_gid() == "alert"]
    assert rings.get_offsets()[:, 0].tolist() == [40, 41, 42, 43, 44]
    assert "11" in [line.get_label() for line in ax.lines]
    [bars] = ax.child_axes[0].collections
    assert [path.vertices[:, 1].max() for path in bars.get_paths()] == [20] * 60


def test_the_collector_exports_active_alerts():
    window, page = se.GroupBy(daily()), CollectorRegistry()
    page.register(Collector(window, "eta", reference=GOOD))
    assert math.isnan(page.get_sample_value("eta_alerts"))
    fed(window, levels((30, 33, 3)), by={"metric": "over"})
    assert page.get_sample_value("eta_alerts") == 0
    fed(window, levels((50, 59, 3)), by={"metric": "bad"})
    assert page.get_sample_value("eta_alerts") == 1
    labels = {"metric": "bad", "metric_2": "mae"}
    assert page.get_sample_value("eta_alert_since_seconds", labels) == 50 * DAY


@pytest.mark.skipif(not HOUSING.exists(), reason="needs the public data in ../shared")
def test_the_bad_stretches_of_the_housing_data():
    rows = pd.concat(pd.read_csv(HOUSING / f"{part}.csv") for part in ("reference", "analysis"))
    window = daily(se.Brier())
    window.update(rows["clf_target"], rows["y_pred_proba"], t=rows["timestamp"])
    alerts = window.alerts(date(2021, 6, 1))
    assert [str(a["since"].date()) for a in alerts] == ["2021-08-20", "2021-09-23", "2021-11-23"]
    times = pd.to_datetime(rows["timestamp"], utc=True)
    errors = (rows["clf_target"] - rows["y_pred_proba"]) ** 2
    for alert in alerts:
        bad = errors[(alert["since"] <= times) & (times < alert["until"])]
        assert (alert["n"], alert["value"]) == (len(bad), pytest.approx(bad.mean()))
        assert alert["expected"] == pytest.approx(errors[times < "2021-06-01"].mean())


def test_intervals_and_differences_are_not_judged_as_values():
    bad, times = np.repeat(levels((40, 59, 3)), 10), np.repeat(DAY * np.arange(60), 10)
    bad += np.random.default_rng(0).normal(0, 0.1, 600)
    single, race = daily(se.Jackknife(se.MAE())), daily(se.Compare(se.MAE(), ["old", "new"]))
    single.update(0 * bad, bad, t=times)
    race.update(0 * bad, {"old": np.repeat(levels(), 10), "new": bad}, t=times)
    assert [alert["metric"] for alert in single.alerts(GOOD)] == ["mae"]
    assert [alert["metric"] for alert in race.alerts(GOOD)] == ["mae/new"]
    for window in single, race:
        assert sum(c.get_gid() == "alert" for c in window.plot(reference=GOOD).collections) == 1
        assert "all" in str(window)
