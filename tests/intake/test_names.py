"""Columns and rows that have names pair by those names, in every container."""

import math

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import streameval as se
from tests.checks import assert_close, fed, refused

TRUTH = {"price": [100.0, 200.0], "qty": [1.0, 2.0]}
FORECAST = {"price": [110.0, 230.0], "qty": [2.0, 3.0]}
ERRORS = {"price": 20, "qty": 1}
each_frame = pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])


def swapped(columns):
    return dict(reversed(columns.items()))


@each_frame
def test_per_column_learns_the_names_and_pairs_by_them(frame):
    first = fed(se.PerColumn(se.MAE()), frame(TRUTH), frame(FORECAST))
    second = fed(first.fresh(), frame(swapped(TRUTH)), frame(FORECAST))
    later = fed(first.copy(), frame(swapped(TRUTH)), frame(swapped(FORECAST)))
    for m in later, se.merge([first, second]), se.from_state_dict(later.state_dict()):
        assert (m.get(), m.n) == (ERRORS, 4)
        assert m["qty"].get() == m[1].get() == 1


def test_the_names_reach_every_group_and_pane_in_a_merge():
    nest = se.GroupBy(se.TimeWindow(se.PerColumn(se.MAE()), 60))
    shards = [
        fed(nest.fresh(), pd.DataFrame(order(TRUTH)), pd.DataFrame(FORECAST), t=0, by="a")
        for order in (dict, swapped)
    ]
    assert se.merge(shards).get() == {"a": ERRORS}


def test_dicts_name_the_columns_too():
    m = fed(se.PerColumn(se.MAE()), {"a": 1, "b": 5}, {"b": 1, "a": 1})
    m.update([{"b": 5, "a": 1}] * 2, [{"a": 1, "b": 1}] * 2)
    assert (m.get(), m.n) == ({"a": 0, "b": 4}, 3)


def test_predictions_with_other_names_pair_with_the_truth_by_position():
    forecast = pd.DataFrame(FORECAST).add_suffix("_pred")
    m = fed(se.PerColumn(se.MAE()), pd.DataFrame(TRUTH), forecast)
    m.update(pd.DataFrame(swapped(TRUTH)), forecast.to_numpy()[:, ::-1])
    assert m.get() == ERRORS


@pytest.mark.parametrize("names", [["size", "weight"], ["qty", "weight"]])
def test_other_columns_are_refused_and_the_advice_works(names):
    m = fed(se.PerColumn(se.MAE()), pd.DataFrame(TRUTH), pd.DataFrame(FORECAST))
    other = pd.DataFrame(np.zeros((2, 2)), columns=names)
    with refused(m, "to_numpy"):
        m.update(other, other)
    with refused(m, "paired by name"):
        m.merge(fed(m.fresh(), other, other))
    assert fed(m, other.to_numpy(), other.to_numpy()).get() == {"price": 10, "qty": 0.5}


@each_frame
def test_pooled_columns_and_their_weights_pair_by_name(frame):
    assert fed(se.MAE(), frame(TRUTH), frame(swapped(TRUTH))).get() == 0
    weights = frame({"qty": [1.0, 1.0], "price": [0.0, 0.0]})
    assert fed(se.MAE(), frame(TRUTH), frame(FORECAST), weights).get() == 1


def test_integer_names_of_class_scores_are_their_classes():
    assert fed(se.Accuracy(), 1, pd.Series({1: 0.9, 2: 0.1})).get() == 1
    scores = pd.DataFrame([[0.7, 0.2, 0.1], [0.1, 0.3, 0.6]], columns=[1, 2, 3])
    m = fed(se.Suite(se.Accuracy(), se.LogLoss(), se.ROCAUC("macro")), [1, 3], scores)
    m.update([1, 3], scores[[3, 1, 2]])
    assert_close(list(m.get().values()), [1, -math.log(0.7 * 0.6) / 2, 1])
    with refused(m, "no column"):
        m.update([0, 1], scores)
    two = pd.DataFrame([[0.8, 0.2], [0.3, 0.7]], columns=[1, -1])
    assert fed(se.ROCAUC(), [1, -1], two).get() == 1


def test_class_scores_that_misplace_one_of_the_labels_are_refused():
    with refused(m := se.LogLoss(labels=["cat", "dog"]), "paired by name"):
        m.update(["cat"], pd.DataFrame({"dog": [0.9], "bird": [0.1]}))


@pytest.mark.parametrize("argument", ["y_pred", "w", "t", "by"])
def test_series_whose_indexes_are_shuffled_are_refused(argument):
    y = pd.Series([1.0, 2.0, 3.0], index=["a", "b", "c"])
    m = se.GroupBy(se.TimeWindow(se.MAE(), 60))
    arguments = {"y_true": y, "y_pred": y, "w": y, "t": y, "by": y}
    with refused(m, r"\.reindex\(.*\.to_numpy\(\)"):
        m.update(**arguments | {argument: y[::-1]})
    m.update(**arguments | {argument: y[::-1].reindex(y.index)})
    assert m.get() == {1: 0, 2: 0, 3: 0}


def test_shuffled_frames_and_ids_are_refused_too():
    frame = pd.DataFrame(TRUTH, index=[7, 3])
    with refused(m := se.PerColumn(se.MAE()), "reindex"):
        m.update(frame, frame.sort_index())
    with refused(m := se.DelayedLabels(se.MAE(), 60), "reindex"):
        m.predict(frame["qty"], frame["price"].sort_index())


def test_a_default_index_or_one_with_other_labels_pairs_by_position():
    y = pd.Series([1.0, 2.0, 3.0], index=[2, 0, 1])
    for index in None, [7, 8, 9]:
        assert fed(se.MAE(), y, pd.Series([1.0, 2.0, 3.0], index=index)).get() == 0
