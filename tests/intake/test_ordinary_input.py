"""Input that users really have is accepted, and no value changes its type on the way in."""

import enum
import math
import pickle
import uuid
from datetime import date, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import streameval as se
from tests.checks import assert_close, fed, refused


def test_infinite_scores_rank():
    y, scores = [0, 0, 1, 1], [-math.inf, -3, -4, -1]
    m = se.Suite(se.ROCAUC(), se.AveragePrecision(), se.Recall(threshold=-2))
    batch = fed(m.fresh(), y, scores)
    for row in zip(y, scores, strict=True):
        m.update(*row)
    assert m.get() == batch.get() == se.from_state_dict(m.state_dict()).get()
    assert (m["roc_auc"].get(), m["recall_at_-2"].get()) == (0.75, 0.5)
    assert fed(m, 1, math.inf)["roc_auc"].get() == pytest.approx(5 / 6)


def test_an_infinite_logit_is_a_certain_prediction():
    m = fed(se.Suite.binary(from_logits=True), [0, 1], [-math.inf, math.inf])
    assert (m["log_loss"].get(), m["brier"].get(), m["f1"].get()) == (0, 0, 1)
    assert fed(m, 0, math.inf)["log_loss"].get() == math.inf


@pytest.mark.parametrize("over", [2e-16, 1e-5])
def test_probabilities_just_outside_the_range_are_clipped(over):
    m = se.Rolling(se.Suite(se.LogLoss(), se.Brier(), se.CalibrationError()), 5)
    for exact, rounded in ([1, 0], [1 + over, -over]), ([[0, 1]] * 2, [[-over, 1 + over]] * 2):
        clipped = fed(m.fresh(), [1, 0], rounded)
        assert_close(clipped.get(), fed(m.fresh(), [1, 0], exact).get(), 1e-4)
        assert pickle.loads(pickle.dumps(clipped)).get() == clipped.get()


def test_class_probabilities_rounded_to_two_decimals_are_accepted():
    rows = np.random.default_rng(0).dirichlet(np.ones(10), 5000).round(2)
    assert fed(se.Suite(se.LogLoss(), se.ROCAUC("macro")), rows.argmax(1), rows).n == 5000
    assert_close(fed(se.LogLoss(), 0, [0.33, 0.33, 0.33]).get(), -math.log(0.33))
    with refused(m := se.LogLoss(), "sum to 1"):
        m.update(0, [0.31, 0.31, 0.31])


Colour = enum.Enum("Colour", "RED GREEN")
KEYS = {
    "bins": (pd.cut([3, 50, 7], [0, 5, 10, 100]), ["(0, 5]", "(5, 10]", "(10, 100]"]),
    "periods": (
        pd.Series(pd.PeriodIndex(["2024-03", "2023-12"], freq="M")),
        ["2023-12", "2024-03"],
    ),
    "enums": ([Colour.RED, Colour.GREEN], ["GREEN", "RED"]),
    "UUIDs": ([uuid.UUID(int=1)], [str(uuid.UUID(int=1))]),
    "decimals": (pa.array([Decimal("7.0"), Decimal("2.5")]), [2.5, 7]),
    "long decimals": ([Decimal(2**60), Decimal(2**60 + 1)], [2**60, 2**60 + 1]),
    "bytes": (np.array([b"fr", b"de"]), ["de", "fr"]),
    "pandas frame": (pd.DataFrame({"a": [1, 2], "b": ["x", "y"]}), [(1, "x"), (2, "y")]),
    "polars frame": (pl.DataFrame({"a": [1, 2], "b": [0.5, None]}), [(1, 0.5), (2, None)]),
    "arrow table": (pa.table({"a": [1, 2], "b": ["x", "y"]}), [(1, "x"), (2, "y")]),
}


@pytest.mark.parametrize(("by", "keys"), KEYS.values(), ids=KEYS)
def test_keys_of_everyday_types_are_grouped_saved_and_merged(by, keys, tmp_path):
    m = fed(se.GroupBy(se.MAE()), np.ones(len(keys)), np.zeros(len(keys)), by=by)
    m.save(tmp_path / "state.json")
    merged = se.merge([se.load(tmp_path / "state.json"), m, pickle.loads(pickle.dumps(m))])
    assert list(merged.get()) == keys
    assert [merged[key].n for key in keys] == [3] * len(keys)


def test_a_group_is_found_by_the_value_that_made_it():
    for key in pd.Interval(0, 5), Colour.RED, uuid.UUID(int=1), b"fr", pd.Period("2024-03"):
        assert fed(se.GroupBy(se.MAE()), 3, 1, by=key)[key].get() == 2
    m = fed(se.GroupBy(se.MAE()), [3, 5], [1, 1], by={"shop": ["a", "b"]})
    assert m["a"].get() == m["a",].get() == 2


@pytest.mark.parametrize("hold", [list, np.array, pd.Series, pl.Series, pa.array])
def test_times_may_be_iso_text(hold):
    m = se.TimeWindow(se.MAE(), None, step=60)
    m.update(
        [1, 2, 4], [0, 0, 0], t=hold(["1970-01-01", "1970-01-01 00:01", "1970-01-01T01:02+01"])
    )
    assert fed(m, 8, 0, t="1970-01-01T00:03:00Z").series() == [(0, 1), (60, 2), (120, 4), (180, 8)]


def test_bytes_are_labels():
    m = fed(se.F1(None, ignore_label="pad"), np.array([b"a", b"b", b"pad"]), ["a", b"b", "a"])
    assert (m.get(), m.n) == ({"a": 1, "b": 1}, 2)


def test_arrow_dictionaries_may_outgrow_their_indices_together():
    indices = pa.array(range(100), pa.int8())
    chunks = [
        pa.DictionaryArray.from_arrays(indices, [f"{c}{i}" for i in range(100)]) for c in "ab"
    ]
    m = fed(se.GroupBy(se.MAE()), np.ones(200), np.ones(200), by=pa.chunked_array(chunks))
    assert len(m.get()) == 200


def as_lists(columns):
    return [list(row) for row in zip(*columns.values(), strict=True)]


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table, as_lists])
def test_a_long_label_keeps_its_digits_beside_a_column_of_floats(frame):
    truth, predicted = frame({"a": [2**53], "b": [1.0]}), frame({"a": [2**53 + 1], "b": [1.0]})
    assert list(fed(se.PerColumn(se.Accuracy()), truth, predicted).get().values()) == [0, 1]


def test_a_long_ignore_label_is_told_from_its_neighbour():
    labels = np.array([2**53, 2**53 + 1])
    assert fed(se.Accuracy(ignore_label=2**53), labels, labels).n == 1


@pytest.mark.parametrize(
    "values",
    [
        pl.DataFrame({"a": [date(2024, 1, 1)], "b": [1]}),
        pl.DataFrame({"a": [timedelta(1)], "b": [1]}),
        pd.DataFrame({"a": pd.to_datetime(["2024-01-01"]).as_unit("ns"), "b": [1]}),
        pa.table({"a": [date(2024, 1, 1)], "b": [1]}),
        [np.timedelta64(5, "ns")],
        [[np.timedelta64(5, "ns"), 1]],
        np.timedelta64(5, "ns"),
        [np.ma.array([1.0, 2.0], mask=[True, False])],
        [[1.0, 2.0], np.ma.array([1.0, 2.0], mask=[True, False])],
    ],
    ids=lambda values: type(values).__name__,
)
def test_dates_durations_and_masked_values_are_not_counted_as_numbers(values):
    with refused(m := fed(se.MAE(), 1, 1)):
        m.update(values, np.zeros(np.shape(values)))


def test_every_refusal_carries_a_code_and_survives_a_pickle():
    calls = {
        "out_of_range": lambda: se.MAE().update(math.nan, 1),
        "shape": lambda: se.MAE().update([1, 2], [1, 2, 3]),
        "mixed_labels": lambda: se.Accuracy().update(1, "1"),
        "not_a_probability": lambda: se.LogLoss().update(1, 2.0),
        "too_many_groups": lambda: se.GroupBy(se.MAE(), 1).update([1, 2], [1, 2], by=[1, 2]),
    }
    for code, call in calls.items():
        with pytest.raises(se.InputError) as caught:
            call()
        error = pickle.loads(pickle.dumps(caught.value))
        assert (error.code, str(error)) == (code, str(caught.value))
        assert error.problem in str(error) and error.remedy in str(error)
