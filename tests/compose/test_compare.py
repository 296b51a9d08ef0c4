"""Compare: each model's value, the differences, the winner, and the input that it takes."""

import json
import math
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from matplotlib.figure import Figure
from prometheus_client import CollectorRegistry

import streameval as se
from benchmarks import error_bars
from streameval.integrations.prometheus import Collector
from tests.checks import assert_close, fed, refused
from tests.compose.test_jackknife import bucket_of

REFERENCE = Path(__file__).resolve().parents[3] / "shared" / "reference"
needs_data = pytest.mark.skipif(not REFERENCE.is_dir(), reason="the reference data is not here")

RNG = np.random.default_rng(0)
N = 3000
USER = RNG.integers(0, 400, N)
Y = RNG.normal(size=N)
BOTH = {"old": Y + RNG.normal(size=N), "new": Y + 0.7 * RNG.normal(size=N)}


def race(metric=None, predictions=BOTH, **keywords):
    return fed(se.Compare(metric or se.MAE(), list(predictions)), Y, predictions, **keywords)


def test_the_difference_of_mean_losses_has_the_interval_of_the_mean_difference():
    gaps = abs(Y - BOTH["new"]) - abs(Y - BOTH["old"])
    m, paired = race(unit=USER), fed(se.Jackknife(se.Mean()), gaps, unit=USER)
    assert_close(m.get(), {name: abs(Y - p).mean() for name, p in BOTH.items()})
    assert_close(m.difference(), {"new": gaps.mean()})
    assert_close(m.interval(0.8), {"new": paired.interval(0.8)})
    assert_close(m.interval(sequential=True), {"new": paired.interval(sequential=True)})
    assert_close(m["new"].merge(se.MAE()).get(), m.get()["new"])


def test_the_winner_follows_the_metrics_direction():
    assert [race(metric).winner() for metric in (se.MAE(), se.R2())] == ["new", "new"]
    assert race(predictions={"a": BOTH["new"], "b": BOTH["old"]}).winner() == "a"
    biased = {"far below": Y - 2, "near": BOTH["new"] + 0.5, "above": BOTH["old"] + 1}
    assert race(se.MeanError(), biased).winner() == "near"


def test_a_winner_must_beat_every_other_model():
    assert race(predictions={**BOTH, "twin": BOTH["new"]}).winner() is None
    assert se.Compare(se.MAE(), ["a", "b"]).winner() is None


def test_a_few_rows_that_agree_name_no_winner_and_many_do():
    m = se.Compare(se.Accuracy(), ["old", "new"])
    for _ in range(20):
        m.update(1, {"old": 0, "new": 1})
        assert m.winner() is None
    assert fed(m, [1] * 300, {"old": [0] * 300, "new": [1] * 300}).winner() == "new"


@pytest.mark.large
@pytest.mark.parametrize("clustered", [False, True])
@pytest.mark.parametrize("name", error_bars.METRICS)
def test_equal_models_seldom_have_a_winner(name, clustered):
    # At a rate of 5%, 40 runs name more than 5 winners once in 70 seeds.
    runs = error_bars.false_winners(40, name, clustered, n=1000, looks=10)
    assert runs <= 5 / 40


def test_a_suite_is_judged_by_its_first_member_and_reports_all():
    steady, exact = Y + 0.5, np.where(np.arange(N) % 5, Y, Y + 2)
    models = {"steady": steady, "exact": exact}
    assert race(se.Suite(se.RMSE(), se.MAE()), models).winner() == "steady"
    m = race(se.Suite(se.MAE(), se.RMSE(), se.MaxError()), models)
    assert m.winner() == "exact"
    differences = {"mae": -0.1, "rmse": 0.8**0.5 - 0.5, "max_error": 1.5}
    assert_close(m.difference(), {"exact": differences})
    assert np.isnan(m.interval()["exact"]["max_error"]).all()
    with pytest.raises(ValueError, match="does not hold for max_error"):
        race(se.Suite(se.MaxError(), se.MAE()))


def test_values_by_class_have_differences_and_no_winner():
    m = se.Compare(se.Recall(None), ["a", "b"])
    m.update(["x", "y"] * 200, {"a": ["x", "x"] * 200, "b": ["z", "y"] * 200})
    assert m.difference() == {"b": {"x": -1.0, "y": 1.0}}
    m.update(["x", "y"] * 3, {"a": ["y", "y"] * 3, "b": ["x", "x"] * 3})
    (x_low, x_high), (y_low, y_high) = m.interval()["b"].values()
    assert x_low < -197 / 203 < x_high < 0 < y_low < 197 / 203 < y_high
    assert "recall/x" in str(m)
    with pytest.raises(TypeError, match="macro"):
        m.winner()


def test_one_models_stray_label_does_not_enter_anothers_average():
    y, predictions = ["x", "y", "y"], {"a": ["x", "y", "x"], "b": ["z", "y", "y"]}
    m = fed(se.Compare(se.F1("macro"), ["a", "b"]), y, predictions)
    assert_close(m.get(), {name: se.F1("macro").score(y, p) for name, p in predictions.items()})


def test_models_may_give_different_forms_of_prediction():
    scores = np.array([[0.9, 0.1], [0.6, 0.4], [0.2, 0.8]])
    m = fed(se.Compare(se.Accuracy(), [1, 2]), [0, 1, 1], {1: [0, 1, 1], 2: scores})
    assert_close(m.get(), {1: 1.0, 2: 2 / 3})


@pytest.mark.parametrize(
    "convert",
    [
        pd.DataFrame,
        pl.DataFrame,
        pa.table,
        lambda columns: pd.DataFrame(columns).to_dict("records"),
    ],
    ids=["pandas", "polars", "arrow", "rows"],
)
def test_models_are_found_by_name_among_other_columns(convert):
    frame = convert({"note": ["text"] * N, "new": BOTH["new"], "old": BOTH["old"]})
    assert fed(se.Compare(se.MAE(), ["old", "new"]), Y, frame).get() == race().get()


def test_predictions_that_do_not_fit_are_refused_by_the_models_name():
    m, old = race(), BOTH["old"]
    for y_pred, message in [
        ({"old": old}, "lacks the model 'new'"),
        (np.c_[old, old], "which model is which"),
        ({"old": old, "new": old[:5]}, "for the model 'new'"),
        ({"old": old, "new": np.r_[old[:-1], np.nan]}, r"y_pred\['new'\] at row 2999"),
        (pd.DataFrame(np.c_[old, old, old], columns=["old", "new", "new"]), "twice"),
    ]:
        with refused(m, message):
            m.update(Y, y_pred)
    shuffled = {"old": pd.Series([1.0, 2.0], list("ab")), "new": pd.Series([1.0, 2.0], list("ba"))}
    with refused(m, "different orders"):
        m.update([1.0, 2.0], shuffled)
    for y_pred in 1.0, {"old": 1.0}, {"old": 1.0, "new": None}:
        with refused(m):
            m.update(1.0, y_pred)


def test_a_row_that_is_invalid_for_one_model_is_left_out_for_all():
    m = se.Compare(se.F1(None, on_invalid="skip"), ["a", "b"])
    m.update(["x", "odd", "y", "x"], {"a": ["x", "odder", "y", None], "b": ["x", None, "x", "y"]})
    assert (m.n, m.skipped, m.state_dict()["context"]["classes"]) == (2, 2, ["x", "y"])
    assert_close(m.get(), {"a": {"x": 1.0, "y": 1.0}, "b": {"x": 2 / 3, "y": 0.0}})


@pytest.mark.parametrize("models", [["one"], ["a", "a"], "ab"])
def test_models_must_be_two_or_more_names(models):
    with pytest.raises(ValueError, match="models"):
        se.Compare(se.MAE(), models)


def test_late_labels_give_the_same_comparison():
    m, ids = se.DelayedLabels(se.Compare(se.MAE(), list(BOTH)), ttl=60), np.arange(N)
    m.predict(ids[50:], pd.DataFrame(BOTH)[50:], t=0, unit=USER[50:])
    for i in range(50):
        m.predict(i, {name: p[i] for name, p in BOTH.items()}, t=0, unit=USER[i])
    with refused(m, "lacks the model 'new'"):
        m.predict("other", {"old": 1.0}, t=0)
    m = se.from_state_dict(json.loads(json.dumps(m.state_dict())))
    m.label(ids[1:], Y[1:], t=1)
    m.label(0, Y[0], t=1)
    assert_close(m.joined().interval(), race(unit=USER).interval())


def test_a_default_label_counts_for_every_model():
    m = se.DelayedLabels(se.Compare(se.Brier(), ["a", "b"]), ttl=10, default_label=0)
    m.predict([1, 2], {"a": [0.5, 0.5], "b": [1.0, 0.0]}, t=0)
    m.label(1, 1, t=1)
    assert m.get(now=20) == {"a": 0.25, "b": 0.0}


def test_it_prints_and_plots_the_differences():
    m = race()
    ends = m.interval()["new"]
    assert_close(m.table().rows[1][2:], [m.get()["new"], m.difference()["new"], *ends])
    assert str(m).endswith("Winner by mae: new.")
    (lines,) = m.plot(Figure().add_subplot()).collections
    assert_close(lines.get_segments()[0][:, 0], ends)


def test_groups_carry_the_differences_in_records_plots_and_series():
    m = fed(se.GroupBy(se.Compare(se.MAE(), list(BOTH))), Y, BOTH, by={"model": USER % 2})
    record, ends = m.records()[1], m[1].interval()["new"]
    assert_close([record["mae_difference_low/new"], record["mae_difference_high/new"]], ends)
    assert m.plot(Figure().add_subplot()).get_title() == "mae by model, model"
    assert len(m.plot(Figure().add_subplot(), "mae_difference").collections) == 1
    page = CollectorRegistry()
    page.register(Collector(m, "eta"))
    labels = {"model_2": "1", "model": "new"}
    assert_close(page.get_sample_value("eta_mae", labels), m.get()[1,]["new"])
    assert_close(page.get_sample_value("eta_mae_difference_high", labels), ends[1])
    overall = page.get_sample_value("eta_overall_mae_difference", {"model": "new"})
    assert_close(overall, race().difference()["new"])


def own_buckets(count):
    """Units that share no bucket, so that the jackknife leaves out one at a time."""
    return np.array(list({bucket_of(unit, 1024): unit for unit in range(600)}.values())[:count])


def expected(folder):
    return json.loads((REFERENCE / folder / "expected.json").read_text())


@needs_data
@pytest.mark.parametrize("pair", ["wfns - s100b", "wfns - ndka", "ndka - s100b"])
def test_the_interval_is_close_to_procs_paired_delong(pair):
    rows, (new, old) = pd.read_csv(REFERENCE / "proc_asah.csv"), pair.split(" - ")
    low, high = expected("asah_delong_pauc")["pROC 1.19.1"]["delong"][pair]["ci95"]
    for buckets, unit, tolerance in (1024, own_buckets(113), 0.03), (32, None, 0.3):
        m = se.Compare(se.ROCAUC(pos_label="Poor"), [old, new], buckets)
        m.update(rows["outcome"], rows, unit=unit)
        assert_close(m.difference()[new], (low + high) / 2)
        assert np.ptp(m.interval()[new]) == pytest.approx(high - low, rel=tolerance)


@needs_data
def test_the_interval_is_that_of_statsmodels_clustered_errors():
    rows = pd.read_csv(REFERENCE / "m4_weekly" / "test.csv")
    (known,) = expected("m4_weekly")["statsmodels 0.15.0"].values()
    models = {"shrunk": 0.99 * rows["naive"], "naive": rows["naive"]}
    series = own_buckets(359)[pd.factorize(rows["unique_id"])[0]]
    exact = fed(se.Compare(se.MAE(), list(models), 1024), rows["y"], models, unit=series)
    assert_close(exact.interval()["naive"], known["ci95_t"], 1e-9)
    usual = fed(se.Compare(se.MAE(), list(models)), rows["y"], models, unit=rows["unique_id"])
    assert math.isclose(np.ptp(usual.interval()["naive"]), np.ptp(known["ci95_t"]), rel_tol=0.3)
