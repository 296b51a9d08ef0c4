"""Groups give the values of their own rows, however they are held, and can be sliced."""

import copy
import math
import pickle
import tracemalloc
from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest

import streameval as se
from streameval.rows import codec
from tests.checks import fed

MAKERS = {
    "totals and moments": se.Suite.regression,
    "co-moments and a maximum": lambda: se.Suite(se.PearsonR(), se.MaxError(), se.MAPE()),
    "binary counts": lambda: se.Suite(se.F1(threshold=0.5), se.LogLoss()),
    "a histogram": se.Suite.binary,
}


def drawn(n, groups, seed=0):
    rng = np.random.default_rng(seed)
    # Sizes differ so much that some groups stay rows, and others become summaries.
    keys = (groups * rng.random(n) ** 3).astype(int)
    return rng.integers(2, size=n), rng.random(n), rng.choice([0.5, 1.0, 3.0], n), keys


@pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("scale", [1, -(10**15) - 7])
def test_each_group_has_the_value_of_its_rows(make, weighted, scale):
    y, p, w, keys = drawn(1500, 60)
    w, keys = w if weighted else np.ones(1500), keys * scale
    first, second = se.GroupBy(make()), se.GroupBy(make())
    first.update(y[:900], p[:900], w[:900] if weighted else None, by=keys[:900])
    for i in range(900, 1100):
        second.update(int(y[i]), float(p[i]), float(w[i]), by=int(keys[i]))
    rest = 1100 + np.argsort(keys[1100:], kind="stable")
    second.update(y[rest], p[rest], w[rest], by=keys[rest])
    merged = se.merge([pickle.loads(pickle.dumps(first)), second])
    assert list(merged.get()) == sorted(set(keys.tolist()))
    for key, value in merged.get().items():
        alone = fed(make(), y[keys == key], p[keys == key], w[keys == key])
        assert value == pytest.approx(alone.get(), rel=1e-12, abs=1e-12, nan_ok=True)
        assert (merged[key].n, merged[key].total_weight) == (alone.n, alone.total_weight)


def test_a_groups_variance_keeps_its_digits_at_any_offset():
    _, p, _, keys = drawn(3000, 10)
    y = np.round(p * 1024) / 1024
    near, far = (fed(se.GroupBy(se.R2()), y + c, y * 0.5 + c, by=keys) for c in (0.0, 2.0**40))
    assert far.get() == pytest.approx(near.get(), rel=1e-12)
    constant = fed(se.GroupBy(se.R2()), np.full(3000, 0.1), p, by=keys)
    assert all(map(math.isnan, constant.get().values()))


def test_small_groups_merge_across_shards_that_met_the_classes_in_another_order():
    make = lambda: se.GroupBy(se.Recall(average=None))  # noqa: E731
    one = fed(make(), ["a", "b"], ["a", "a"], by=["x", "y"])
    other = fed(make(), ["c", "b", "a"], ["c", "b", "b"], by=["y", "y", "x"])
    merged = se.merge([one, other]).get()
    assert (merged["x"]["a"], merged["y"]["b"], merged["y"]["c"]) == (0.5, 0.5, 1.0)


def test_groups_times_classes_are_sparse():
    rng = np.random.default_rng(0)
    y, p, keys = rng.integers(5000, size=(3, 3000))
    m = fed(se.GroupBy(se.F1(average="macro")), y[:10], p[:10], by=keys[:10])
    tracemalloc.start()
    try:
        m.update(y, p, by=keys % 500)
        assert tracemalloc.get_traced_memory()[1] < 20e6  # dense counts take 120 MB
    finally:
        tracemalloc.stop()


def test_a_small_groups_window_forgets_for_as_long_as_it_runs():
    m = se.GroupBy(se.TimeWindow(se.MAE(), period=10, step=1))
    for t in range(1000):
        m.update(float(t), 0.0, t=t, by="a")
    assert (m.get(), m.n, m["a"].series()[0]) == ({"a": 994.5}, 10, (990.0, 990.0))
    assert len(str(m.state_dict())) < 2000


def test_a_refused_call_leaves_no_integer_key_behind():
    rng = np.random.default_rng(0)
    keys = np.concatenate([np.arange(3, 100), rng.integers(2**62, size=500)])
    ones = np.ones(len(keys))
    m = fed(se.GroupBy(se.MAE(), max_groups=400), ones[::2], 0 * ones[::2], by=keys[::2])
    with pytest.raises(ValueError, match="max_groups"):
        m.update(ones, ones, by=keys)
    m.update(3 * ones[::2], 0 * ones[::2], by=keys[::2].tolist())
    m.update([5.0], [0.0], by=keys[-2:-1])
    assert m.get() == {**dict.fromkeys(keys[::2].tolist(), 2.0), keys[-2]: 5.0}


def test_equal_numbers_are_one_key_and_large_ones_stay_apart():
    m = se.GroupBy(se.MAE())
    for key in (2**60, 2.0**60, np.array([2**60]), 2**60 + 1, -(2**63), 2**64, 2.0**64, 20.5):
        m.update([1.0], [0.0], by=key)
    m.update([1.0], [0.0], by=np.array([-(2**63)]))
    counts = {-(2**63): 2, 20.5: 1, 2**60: 3, 2**60 + 1: 1, 2**64: 2}
    assert [(key, m[key].n) for key in m] == list(counts.items())


@pytest.mark.parametrize(("cell", "value"), [(0, -1), (0, 1.5), (2, 7), (3, np.inf), (4, -9)])
def test_damaged_cells_are_refused(cell, value):
    state = fed(se.GroupBy(se.MAE()), [1, 2], [0, 0], by=["a", "b"]).state_dict()
    cells = codec.read_array(state["state"], "cells", np.float64)
    cells[cell] = value
    state["state"]["cells"] = codec.write_array(cells)
    with pytest.raises(ValueError, match="damaged"):
        se.from_state_dict(state)


def test_damaged_small_groups_are_refused():
    m = fed(se.GroupBy(se.TimeWindow(se.ROCAUC(), 60)), [0, 1], [0.2, 0.7], t=5, by=["a", "b"])
    damage = {"codes": [0, 2], "sizes": [2, 1], "pane": [5, 99], "is_positive": [0, 7]}
    for name, values in damage.items():
        state = copy.deepcopy(m.state_dict())
        small = state["state"]["small"]
        (small if name in small else small["rows"])[name] = codec.write_array(np.array(values))
        with pytest.raises(ValueError, match="damaged"):
            se.from_state_dict(state)


KEYS = {
    "integers": [7, -3, 7],
    "booleans": [True, False, True],
    "text": ["b", None, "a"],
    "dates": [date(2024, 1, 2), date(2024, 1, 1), date(2024, 1, 2)],
    "named": {"city": ["b", "a", "b"], "n": [0.5, 2, 0.5]},
}


@pytest.mark.parametrize("by", KEYS.values(), ids=KEYS)
@pytest.mark.parametrize("make", [se.MAE, se.Suite.regression, lambda: se.Rolling(se.MAE(), 1)])
def test_columns_hold_what_records_hold(make, by):
    m = fed(se.GroupBy(make()), [1.0, 2.0, 5.0], [0.0, 0.5, 1.0], by=by)
    assert pl.DataFrame(m.columns()).equals(pl.DataFrame(m.records()))
    assert list(pd.DataFrame(m.columns())) == list(m.records()[0])


def test_columns_give_panes_their_times():
    m = fed(se.TimeWindow(se.GroupBy(se.MAE()), 60, 30), [1, 2], [0, 0], t=[0, 45], by="a")
    assert m.columns()["time"].astype("M8[s]").astype(int).tolist() == [0, 30]


def test_a_rare_text_key_of_a_long_polars_column_is_found():
    keys = pl.Series(["a", "rare", None, *["b", "a"] * 20_000])
    m = fed(se.GroupBy(se.MAE()), np.ones(len(keys)), np.ones(len(keys)), by=keys)
    assert {key: m[key].n for key in m} == {"a": 20_001, "b": 20_000, "rare": 1, None: 1}


@pytest.fixture
def users():
    y, score = [0, 1, 0, 1, 0, 1, 1, 0, 1], [0.1, 0.2, 0.8, 0.7, 0.6, 0.9, 0.5, 0.4, 0.3]
    return fed(se.GroupBy(se.Suite(auc=se.ROCAUC())), y, score, by=list("aabbbbcdd"))


def test_mean_gap_and_worst_leave_out_undefined_and_small_groups(users):
    assert users.mean() == {"auc": pytest.approx((1 + 0.75 + 0) / 3)}
    assert (users.gap(), users.mean(min_rows=3)) == ({"auc": 1.0}, {"auc": 0.75})
    assert list(users.worst(9)) == ["d", "b", "a"]
    assert users.worst(1, min_rows=3) == {"b": {"auc": 0.75}}
    assert math.isnan(users.gap(min_rows=3)["auc"])
    assert math.isnan(users.mean(min_rows=5)["auc"])
    with pytest.raises(TypeError, match=r"mean\(\)"):
        users.is_better_than(0.5)


def test_the_worst_bias_is_the_furthest_from_zero():
    m = fed(se.GroupBy(se.MeanError()), [1, 0, 2], [0, 3, 0], by=["a", "b", "c"])
    assert list(m.worst(2)) == ["b", "c"]


@pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)
def test_a_total_by_some_keys_equals_grouping_by_those(make):
    y, p, w, keys = drawn(800, 40)
    by = {"a": keys % 3, "b": keys, "c": keys % 2}
    m = fed(se.GroupBy(make()), y, p, w, by=by)
    for names, direct in (("a", by["a"]), (["c", "a"], {"a": by["a"], "c": by["c"]})):
        total, expected = m.total(by=names), fed(se.GroupBy(make()), y, p, w, by=direct)
        assert list(total) == list(expected)
        for key, value in total.get().items():
            assert value == pytest.approx(expected[key].get(), nan_ok=True)
        assert se.from_state_dict(total.state_dict()).merge(expected).n == 1600
    for wrong in ("d", [], ["a", "a"]):
        with pytest.raises(ValueError, match="cannot total"):
            m.total(by=wrong)


@pytest.fixture
def ax():
    from matplotlib.figure import Figure

    return Figure().subplots()


def test_bars_keep_the_order_of_bins(ax):
    ages = pd.cut(pd.Series([3, 50, 7]), [0, 5, 10, 100])
    fed(se.GroupBy(se.MAE()), [2, 1, 3], [0, 0, 0], by=ages).plot(ax)
    assert [bar.get_width() for bar in ax.patches] == [1, 3, 2]  # from the bottom up


def test_of_too_many_bars_the_worst_with_enough_rows_are_drawn(ax):
    keys = np.repeat(np.arange(40), 30)
    m = fed(se.GroupBy(se.MAE()), keys, 0 * keys, by=keys)
    m.update(1000, 0, by="lone")
    m.plot(ax)
    assert [bar.get_width() for bar in ax.patches] == list(range(15, 40))
    assert "the 25 worst with 30 rows or more" in ax.get_title()


@pytest.mark.parametrize("count", [2, 3, 6, 7])
def test_any_number_of_shards_of_late_labels_merge(count):
    shards = [se.DelayedLabels(se.MAE(), ttl=100) for _ in range(count)]
    for i, shard in enumerate(shards):
        shard.predict(i, 0.0, t=1)
        shard.label((i + 1) % count, float(i), t=2)
    merged = se.merge(iter(shards))
    assert (merged.n, merged.pending, merged.get()) == (count, 0, (count - 1) / 2)
    assert [shard.pending for shard in shards] == [2] * count


@pytest.mark.parametrize("names", ["a", "ab"])
def test_categorical_keys_give_the_groups_that_lists_give(names):
    keys = {"a": ["x", None, "z", "x"] * 15, "b": ["u", "v", None] * 20}
    y = np.arange(60.0)
    listed, coded = se.GroupBy(se.MAE()), se.GroupBy(se.MAE())
    listed.update(y, 2 * y, by={name: keys[name] for name in names})
    coded.update(y, 2 * y, by={name: pd.Categorical(keys[name], list("zyxvu")) for name in names})
    assert coded.records() == listed.records()


def test_single_rows_still_need_the_same_kind_of_key_once_they_come_quickly():
    plain, named, ungrouped = se.GroupBy(se.MAE()), se.GroupBy(se.MAE()), se.MAE()
    for w in (None, 2.0, None):
        plain.update(1.0, 3.0, w, by=0)
        named.update(1.0, 3.0, w, by={"day": 0})
        ungrouped.update(1.0, 3.0, w)
    with pytest.raises(TypeError, match="needs each row's key"):
        plain.update(1.0, 3.0)
    with pytest.raises(se.InputError, match="cannot also be by"):
        named.update(1.0, 3.0, by=0)
    with pytest.raises(TypeError, match="only for an accumulator with GroupBy"):
        ungrouped.update(1.0, 3.0, by=0)
    assert (plain.n, plain.get(), named.n, ungrouped.n) == (3, {0: 2.0}, 3, 3)
