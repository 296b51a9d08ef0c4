"""Group keys from a column that declares an order keep it."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import streameval as se

ORDER = ["low", "mid", "high"]


def in_pandas(keys):
    return pd.Series(pd.Categorical(keys, ORDER, ordered=True))


COLUMNS = {
    "pandas": in_pandas,
    "polars": lambda keys: pl.Series(keys, dtype=pl.Enum(ORDER)),
    "arrow": lambda keys: pa.array(in_pandas(keys)),
    "chunks": lambda keys: pa.chunked_array([pa.array(in_pandas(k)) for k in (keys[:1], keys[1:])]),
}


@pytest.fixture(params=COLUMNS)
def column(request):
    return COLUMNS[request.param]


def grouped(by, n):
    groups = se.GroupBy(se.MAE())
    groups.update(np.arange(n) % 4, np.zeros(n), by=by)
    return groups


@pytest.mark.parametrize("repeats", [1, 500])
def test_results_and_saved_states_keep_the_order(column, repeats):
    groups = grouped(column(["high", None, "low", "mid"] * repeats), 4 * repeats)
    for each in groups, se.from_state_dict(groups.state_dict()):
        assert list(each.get().items()) == [("low", 2), ("mid", 3), ("high", 0), (None, 1)]
        assert [row[0] for row in each.table().rows[:3]] == ORDER
        assert each["mid"].n == repeats


def test_shards_that_saw_other_keys_merge_in_order(column):
    shards = [grouped(column([key, key]), 2) for key in ("mid", "high", "low")]
    assert list(se.merge(shards).get()) == ORDER


def test_bars_run_from_the_top_in_that_order(column):
    plt.switch_backend("agg")
    ax = grouped(column(["high", "low", "mid"]), 3).plot()
    assert [text.get_text().split()[0] for text in ax.get_yticklabels()] == ORDER[::-1]
    plt.close(ax.figure)


def test_the_order_holds_beside_another_key_and_with_late_labels(column):
    keys = column(["high", "low", "mid"])
    assert [key for key, _ in grouped({"size": keys, "shop": "a"}, 3).get()] == ORDER
    monitor = se.DelayedLabels(se.GroupBy(se.MAE()), ttl=60)
    monitor.predict([1, 2, 3], [0, 0, 0], by=keys)
    monitor.label([1, 2, 3], [1, 2, 3])
    assert list(monitor.get()) == ORDER


def test_labels_ids_and_units_are_still_plain_text(column):
    keys = ["high", "low", "mid"]
    recall = se.Recall(average=None).score(column(keys), keys)
    assert [type(label) for label in recall] == [str] * 3
    monitor = se.DelayedLabels(se.MAE(), ttl=60)
    monitor.predict(column(keys), [0, 0, 0])
    monitor.label(keys, [1, 2, 3])
    assert monitor.n == 3
    one, other = se.Jackknife(se.MAE()), se.Jackknife(se.MAE())
    one.update([1, 2, 4], [0, 0, 0], unit=column(keys))
    other.update([1, 2, 4], [0, 0, 0], unit=keys)
    assert one.state_dict() == other.state_dict()


def test_a_categorical_without_an_order_sorts_as_text():
    assert list(grouped(pd.Categorical(ORDER, ORDER), 3).get()) == sorted(ORDER)
