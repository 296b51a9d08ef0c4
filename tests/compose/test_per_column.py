"""PerColumn: multi-output and multilabel."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import metrics as sk

import streameval as se
from tests.checks import assert_close, assert_same, fed, refused

RNG = np.random.default_rng(0)
Y = RNG.normal(size=(40, 3)) * [1, 10, 100] + [0, 50, -1000]
P = Y + RNG.normal(size=(40, 3))
W = RNG.uniform(0.5, 2, 40)
NAMES = ["width", "depth", "height"]


@pytest.mark.parametrize(
    ("cls", "function"), [(se.R2, sk.r2_score), (se.RMSE, sk.root_mean_squared_error)]
)
def test_multi_output_equals_scikit_learns(cls, function):
    columns = fed(se.PerColumn(cls(), names=NAMES), Y, P, W)
    raw = function(Y, P, sample_weight=W, multioutput="raw_values")
    assert_close(columns.get(), dict(zip(NAMES, raw, strict=True)))
    assert_close(columns.mean(), function(Y, P, sample_weight=W))


def test_multilabel_equals_scikit_learns():
    y = RNG.random((60, 4)) < 0.4
    scores = RNG.normal(y)
    assert_close(fed(se.PerColumn(se.ROCAUC()), y, scores).mean(), sk.roc_auc_score(y, scores))
    f1 = fed(se.PerColumn(se.F1(threshold=0.5)), y, scores)
    assert_close(f1.get(), dict(enumerate(sk.f1_score(y, scores >= 0.5, average=None))))


def test_the_mean_of_a_suite_is_by_member():
    columns = fed(se.PerColumn(se.Suite(se.MAE(), se.R2())), Y, P)
    assert_close(columns.mean(), {"mae": sk.mean_absolute_error(Y, P), "r2": sk.r2_score(Y, P)})


def test_a_row_may_be_values_or_a_dict_in_any_order():
    as_values, as_dicts = (se.PerColumn(se.R2(), names=NAMES) for _ in range(2))
    for y, p in zip(Y.tolist(), P.tolist(), strict=True):
        as_values.update(y, p)
        predicted = dict(reversed(list(zip(NAMES, p, strict=True))))
        as_dicts.update(dict(zip(NAMES, y, strict=True)), predicted)
    assert_same(as_values, fed(se.PerColumn(se.R2(), names=NAMES), Y, P))
    assert_same(as_dicts, as_values)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_data_frames_are_tables_of_columns(frame):
    y, p = (frame(dict(zip(NAMES, table.T, strict=True))) for table in (Y, P))
    expected = fed(se.PerColumn(se.MAE(), names=NAMES), Y, P)
    assert_same(fed(se.PerColumn(se.MAE(), names=NAMES), y, p), expected)


def test_another_number_of_columns_is_refused():
    columns = fed(se.PerColumn(se.MAE()), Y, P)
    for y, p in (Y[:, :2], P[:, :2]), (Y, P[:, :2]), (Y, P[:, 0]), ([1, 2], [1, 2]):
        with refused(columns):
            columns.update(y, p)
    with refused(columns, "column"):
        columns.merge(fed(se.PerColumn(se.MAE()), Y[:, :2], P[:, :2]))
    named = se.PerColumn(se.MAE(), names=["a", "b"])
    for y, p in (Y, P), ({"a": 1, "c": 2}, {"a": 1, "c": 2}), ({"a": 1, "b": 2}, {"a": 1}):
        with refused(named):
            named.update(y, p)


def test_a_bad_value_in_the_last_column_counts_nothing_in_the_first():
    columns, spoiled = se.PerColumn(se.MAE()), P.copy()
    spoiled[7, 2] = np.nan
    with refused(columns, error=se.InvalidRow) as caught:
        columns.update(Y, spoiled)
    assert caught.value.row == 7


def test_duplicate_names_are_refused():
    with pytest.raises(ValueError, match="names"):
        se.PerColumn(se.MAE(), names=["a", "a"])
