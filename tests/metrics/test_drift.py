"""What PSI and JensenShannon do beyond the shared laws: bins, categories, tables and p-values."""

import json
import math
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats
from sklearn.isotonic import IsotonicRegression

import streameval as se
from streameval.metrics.drift import chi_squared_tail
from tests.checks import unchanged

HOUSING = Path(__file__).parents[3] / "shared" / "reference" / "nannyml_california"


def psi_of(current, reference):
    p, q = np.add(current, 0.5), np.add(reference, 0.5)
    return pytest.approx(stats.entropy(p, q) + stats.entropy(q, p))


def one_by_one(metric, values):
    for value in values:
        metric.update(value)
    return metric.get()


@pytest.mark.skipif(not HOUSING.exists(), reason="needs the public data in ../shared")
@pytest.mark.parametrize("month", ["2022-03", "2022-04"])
def test_the_housing_data(month):
    reference, rows = (pd.read_csv(HOUSING / f"{part}.csv") for part in ("reference", "analysis"))
    known = json.loads((HOUSING / "expected.json").read_text())["scipy 1.17.1"][month]
    suite = se.Suite(se.PSI(reference["MedInc"]), se.JensenShannon(reference["MedInc"]))
    suite.update(rows["MedInc"][rows["chunk"] == month])
    assert suite["psi"].get() == pytest.approx(known["psi_deciles_half_count"], rel=1e-12)
    assert suite["jensen_shannon"].get() == pytest.approx(known["js_distance_deciles_base2"])
    assert suite["psi"].p_value() == suite["jensen_shannon"].p_value() < 1e-20


@pytest.mark.parametrize("hold", [list, np.array, pd.Series, pl.Series], ids=lambda f: f.__module__)
def test_bins_are_closed_on_the_right_and_missing_values_have_one(hold):
    values = [-math.inf, 2.0, 2.0, 2.5, math.inf, math.nan] * 3
    metric = se.PSI(hold([1.0, 2.0, 3.0]), bins=2)
    assert metric.score(hold(values)) == psi_of([9, 6, 3], [2, 1, 0])
    assert one_by_one(metric, [*values, None]) == psi_of([9, 6, 4], [2, 1, 0])


@pytest.mark.parametrize(
    "hold",
    [list, pd.Series, pd.Categorical, pl.Series, lambda x: pl.Series(x, dtype=pl.Categorical)],
    ids=["list", "pandas", "pandas categories", "polars", "polars categories"],
)
def test_categories_have_a_bin_each_and_unseen_ones_share_one(hold):
    metric = se.PSI(hold(["b", "a", "a", "a", None]))
    values = ["a", "x", "y", None, None, "b", "b", "b", "b"]
    assert metric.score(hold(values)) == one_by_one(metric, values)
    assert metric.get() == psi_of([1, 4, 2, 2], [3, 1, 0, 1])


def test_whole_numbers_as_categories_and_a_value_that_fills_the_deciles():
    assert se.PSI([10, 30], categorical=True).score([20, 30.0]) == psi_of([0, 1, 1], [1, 1, 0])
    for common in True, False:
        flags = se.PSI(np.array([common] * 95 + [not common] * 5))
        assert flags.score([True, False] * 50) == psi_of([50, 50], [95, 5])


def test_the_state_keeps_bins_and_not_rows(tmp_path):
    reference = np.random.default_rng(0).normal(size=100_000)
    metric = se.PSI(reference)
    metric.update(reference)
    assert len(pickle.dumps(metric)) < 2000 and len(repr(metric)) < 80
    metric.save(tmp_path / "psi.json")
    loaded = se.load(tmp_path / "psi.json").merge(se.PSI(reference))
    assert (loaded.get(), loaded.p_value()) == (0, 1)
    with pytest.raises(ValueError, match="cannot merge: PSI's bins"):
        metric.merge(se.PSI(reference + 1))
    with pytest.raises(ValueError, match="same reference"):
        se.Suite(metric.fresh(), se.JensenShannon(reference + 1))


@pytest.mark.parametrize("hold", [dict, pd.DataFrame, pl.DataFrame], ids=lambda f: f.__module__)
def test_each_column_of_a_table_has_its_own_reference(hold):
    rng = np.random.default_rng(0)

    def table(n, shift):
        cities = rng.choice(["Lyon", "Oslo"], n).tolist()
        return {"age": rng.normal(40 + shift, 9, n), "city": cities, "fee": rng.random(n)}

    reference, rows = table(500, 0), table(200, 9)
    expected = {name: se.PSI(reference[name]).score(rows[name]) for name in rows}
    frame = pd.DataFrame if hold is dict else hold
    for names in ["age", "city", "fee"], ["fee", "age", "city"], ["fee", "age"]:
        columns = se.Rolling(se.PerColumn(se.PSI(hold(reference))), 1000)
        columns.update(frame({name: rows[name][:50] for name in names}))
        columns = pickle.loads(pickle.dumps(columns))
        columns.update(frame({name: rows[name][50:] for name in names[1:] + names[:1]}))
        assert columns.get() == pytest.approx({name: expected[name] for name in names})
        assert columns["age"].p_value() < 1e-6 < columns["fee"].p_value()
    with pytest.raises(ValueError, match="in PerColumn"):
        se.PSI(hold(reference)).update(rows["age"])
    with pytest.raises(ValueError, match="the reference has"):
        se.PerColumn(se.PSI(hold(reference))).update(frame({"other": [1.0]}))


def test_values_alone_are_put_in_the_order_of_the_names_just_once():
    means = se.PerColumn(se.Mean())
    means.update(pd.DataFrame({"a": [1], "b": [2]}))
    means.update(pd.DataFrame({"b": [2], "a": [1]}))
    assert means.get() == {"a": 1, "b": 2}


def test_columns_without_names_go_in_order():
    reference = np.random.default_rng(0).normal([0, 50], size=(100, 2))
    assert se.PerColumn(se.PSI(reference)).score(reference) == {0: 0, 1: 0}


def test_values_of_the_wrong_kind_are_invalid():
    for reference, values in ([1.0, 2.0], [1.0, "2"]), (["a", "b"], ["a", 0.5]):
        metric = se.PSI(reference)
        with unchanged(metric), pytest.raises(ValueError, match="the reference holds"):
            metric.update(values)
        lenient = se.PSI(reference, on_invalid="skip")
        lenient.update(values)
        assert (lenient.n, lenient.skipped) == (1, 1)


@pytest.mark.parametrize(
    "reference",
    [None, 3.0, [], {}, [math.nan], ["a", 0.5], [1.0, object()], list(map(str, range(10_001)))],
    ids=["none", "scalar", "empty", "no columns", "missing", "mixed", "objects", "ids"],
)
def test_a_senseless_reference_is_refused(reference):
    with pytest.raises(ValueError, match="reference"):
        se.PSI(reference)


@pytest.mark.parametrize("df", [1, 2, 9, 10, 5001])
def test_the_tail_of_chi_squared(df):
    for x in 1e-3, df, 1.3 * df + 100:
        assert chi_squared_tail(x, df) == pytest.approx(stats.chi2.sf(x, df), rel=1e-9, abs=0)


@pytest.mark.large
@pytest.mark.parametrize("weighted", [False, True])
def test_one_unchanged_window_in_twenty_has_a_p_value_under_5_percent(weighted):
    rng, small = np.random.default_rng(0), 0
    assert math.isnan(se.PSI([1, 2]).p_value())
    for _ in range(600):
        metric = se.PSI(rng.normal(size=1000))
        metric.update(rng.normal(size=200), rng.exponential(50, 200) if weighted else None)
        small += metric.p_value() < 0.05
    assert 0.02 <= small / 600 <= 0.07


def test_drift_alerts_when_it_rises():
    rng, day = np.random.default_rng(0), np.repeat(np.arange(50), 200)
    window = se.TimeWindow(se.PSI(rng.normal(size=2000)), None, "1d")
    window.update(rng.normal(size=len(day)) + (day >= 40), t=day * 86400)
    assert [alert["since"].timestamp() for alert in window.alerts(28 * 86400)] == [40 * 86400]


@pytest.mark.skipif(not HOUSING.exists(), reason="needs the public data in ../shared")
def test_an_estimate_without_labels_misses_the_bad_month_of_the_housing_data():
    reference, rows = (pd.read_csv(HOUSING / f"{part}.csv") for part in ("reference", "analysis"))
    known = json.loads((HOUSING / "expected.json").read_text())["scikit-learn 1.9.1"]["2022-03"]
    march = rows[rows["chunk"] == "2022-03"]
    calibration = IsotonicRegression(out_of_bounds="clip")
    calibration.fit(reference["y_pred_proba"], reference["clf_target"])
    scores = march["y_pred_proba"].to_numpy()
    estimate = se.ROCAUC(soft=True).score(calibration.predict(scores), scores)
    real = se.ROCAUC().score(march["clf_target"], scores)
    assert (estimate, real) == pytest.approx(
        (known["expected_auc_isotonic"], known["realised_auc"])
    )
    assert (round(estimate, 2), round(real, 2)) == (0.83, 0.70)


@pytest.mark.parametrize("zeros", [0, 3000])
@pytest.mark.parametrize("common", [0.1, 0.7, -0.7])
def test_rounding_to_float32_is_no_drift(zeros, common):
    wide = np.r_[np.random.default_rng(0).normal(size=5000).round(1), np.full(zeros, common)]
    narrow = wide.astype(np.float32)
    assert se.PSI(wide).score(narrow) == se.PSI(narrow).score(wide) == 0
