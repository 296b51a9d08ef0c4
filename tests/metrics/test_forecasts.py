"""Scaled errors, intervals, quantiles and ensembles, where the shared laws do not reach."""

import math

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import streameval as se
from tests.checks import assert_close, assert_same, fed, refused
from tests.rows import FORMS


class Spread(se.MeanLoss):
    TAKES = "ensemble"

    def loss(self, y_true, y_pred):
        return y_pred.max(axis=1) - y_true


def test_a_scale_is_needed_and_must_be_positive():
    m = se.MASE()
    with refused(m, "needs scale=", TypeError):
        m.update(1.0, 2.0)
    with refused(m, "does not take squared_scale=", TypeError):
        m.update(1.0, 2.0, squared_scale=1.0)
    with refused(m, "scale at row 1 is 0", se.InvalidRow):
        m.update([1.0, 1.0], [2.0, 2.0], scale=[1, 0])
    with refused(late := se.DelayedLabels(se.MASE(), ttl=60), "needs scale=", TypeError):
        late.predict(1, 2.0)


def test_a_scale_serves_a_series_or_a_column():
    y, p = np.array([[2.0, 4.0], [10.0, 30.0]]), np.zeros((2, 2))
    assert se.MASE().score(y, p, scale=[2, 10]) == 1.75
    assert se.PerColumn(se.MASE()).score(y, p, scale=[[2, 1], [2, 1]]) == {0: 3, 1: 17}


def test_scaled_errors_share_a_suite_with_labels_that_are_new():
    suite = se.Suite(se.Accuracy(), se.MASE(), se.MAE(), on_invalid="skip")
    assert suite.score([1, 5], [1, 2], scale=[2, 2]) == {"accuracy": 0.5, "mase": 0.75, "mae": 1.5}


def test_both_ends_are_inside_and_may_be_infinite():
    bounds = [[1, 2], [0, 1], [1, 1], [-math.inf, math.inf], [2, math.inf]]
    assert se.Coverage().score([1] * 5, bounds) == 0.8


def test_the_crps_of_one_member_is_the_absolute_error_and_no_offset_loses_digits():
    assert se.CRPS().score([1, 2], [[3], [2]]) == se.CRPS().score([1, 2], [3, 2]) == 1
    assert se.CRPS().score(2**50 + 3, 2**50 + np.array([1.0, 2, 4, 5])) == 0.625


def test_series_and_horizons_are_pooled():
    rows = FORMS["ensembles"].rows(12)
    m = fed(se.CRPS(), rows.y_true.reshape(3, 4), rows.y_pred.reshape(3, 4, 5), [1, 2, 3])
    assert_same(m, rows.but(w=np.repeat([1, 2, 3], 4)).into(se.CRPS()))


@pytest.mark.parametrize("hold", [list, pa.array, pl.Series])
def test_a_missing_forecast_is_an_invalid_row(hold):
    m = fed(se.IntervalWidth(on_invalid="skip"), [1, 1, 1], hold([None, [0, 3], [0, None]]))
    m.update([1, 1], [None, None])
    assert (m.get(), m.skipped) == (3, 4)


def test_a_loss_of_vectors_shares_a_suite_skips_and_waits_for_labels():
    rows = FORMS["ensembles"].rows(20)
    m = se.DelayedLabels(se.Suite(se.CRPS(), Spread(), on_invalid="skip"), ttl=60)
    m.predict(range(20), rows.spoiled(0).y_pred)
    m.label(range(20), rows.y_true)
    assert_close(m.get()["spread"], np.mean((rows.y_pred.max(axis=1) - rows.y_true)[1:]))


@pytest.mark.parametrize(
    ("metric", "y", "p", "message"),
    [
        (se.Coverage(), [1], [[2, 0]], "lower bound must come first"),
        (se.Coverage(), [1, 2], [0, 3], "2 numbers"),
        (se.IntervalWidth(), [1], [[0, math.inf]], "finite"),
        (se.Pinball([0.1, 0.9]), [1], [[0, 1, 2]], "each of the 2 quantiles"),
        (se.CRPS(fair=True), [1], [[0]], "2 or more"),
        (se.CRPS(), [1], [[]], "at least 1"),
        (se.CRPS(), [1, 2], np.ones((3, 2)), "shape"),
        (se.CRPS(), [1, 2], pa.array([[1], [1, 2]]), "differ in length"),
        (se.CRPS(), [], [[1, 2]], "shape"),
        (se.Pinball([0.5]), 1, {0.5: 1}, "list of numbers"),
    ],
)
def test_bad_input_is_refused_by_its_cause(metric, y, p, message):
    with refused(metric, message):
        metric.update(y, p)


def test_members_that_would_read_the_columns_differently_cannot_share_a_suite():
    with pytest.raises(ValueError, match="same quantiles or level"):
        se.Suite(se.Pinball([0.1, 0.9]), se.WeightedQuantileLoss([0.2, 0.8]))
    with pytest.raises(ValueError, match="no form of prediction in common"):
        se.Suite(se.Coverage(), se.CRPS())


@pytest.mark.parametrize("name", [float, str])
def test_columns_that_are_named_for_the_quantiles_are_paired_by_name(name):
    forecasts = pd.DataFrame({name(0.9): [3.0, 4.0], name(0.1): [0.0, 1.0]})
    assert se.Pinball([1 - 0.9, 0.9]).score([1, 2], forecasts) == pytest.approx(0.15)


@pytest.mark.parametrize("horizon", [2, 3])
def test_a_series_of_scales_goes_with_the_columns_that_it_names(horizon):
    y = pd.DataFrame({"a": [1.0] * horizon, "b": [10.0] * horizon})
    scale = pd.Series({"b": 5.0, "a": 1.0})
    assert se.MASE().score(y, 2 * y, scale=scale) == 1.5
    assert se.PerColumn(se.MASE()).score(y, 2 * y, scale=scale) == {"a": 1, "b": 2}
    assert se.MAE().score(y, 2 * y, w=scale) == 8.5


@pytest.mark.parametrize("number", [float, int, np.float32])
def test_a_scale_serves_only_its_own_row(number):
    m = se.Suite(se.MASE(), se.RMSSE())
    for error, scale in (2.0, 1), (8.0, 4):
        m.update(error, 0.0, scale=number(scale), squared_scale=number(scale**2))
    with pytest.raises(se.InvalidRow, match="y_true"):
        m.update(np.nan, 0.0, scale=1.0, squared_scale=1.0)
    with pytest.raises(TypeError, match="needs scale="):
        m.update(1.0, 0.0)
    with pytest.raises(se.InvalidRow, match="a scale must be"):
        m.update(1.0, 0.0, scale=number(0), squared_scale=1.0)
    assert m.get() == {"mase": 2.0, "rmsse": 2.0}
