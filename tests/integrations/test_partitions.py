"""What Dask and Spark share, on plain batches and with no engine."""

import numpy as np
import pyarrow as pa
import pytest

import streameval as se
from streameval.integrations.partitions import Job
from tests.integrations.clusters import CASES, TABLE, assert_same, in_one_process


def job(metric, available=TABLE.column_names, **columns):
    return Job(metric, available, **{"y_true": "y", "y_pred": "yhat", **columns})


@pytest.mark.parametrize("case", CASES)
def test_merged_partitions_equal_one_process(case):
    metric, columns = CASES[case]
    work = job(metric, **columns)
    table = TABLE.select(work.columns)
    parts = [table[:0], table[:1], table[1:250], table[250:]]
    states = [work.fold(i, part.to_batches(100)) for i, part in enumerate(parts)]
    assert_same(se.merge(states), in_one_process(metric, **columns))


def test_a_partition_folded_again_gives_the_same_state():
    work = job(se.Bootstrap(se.MAE(), replicates=20, seed=0))
    first, again, other = (work.fold(i, [TABLE]) for i in (3, 3, 4))
    assert first.state_dict() == again.state_dict()
    assert first.interval() != other.interval()


def test_a_bad_row_is_placed_within_its_partition_not_its_batch():
    table = pa.table({"y": np.ones(30), "yhat": np.ones(30), "cost": [1] * 25 + [-1] * 5})
    with pytest.raises(se.InvalidRow, match=r"w at row 25 is -1.*column 'cost' of partition 7"):
        job(se.MAE(), table.column_names, w="cost").fold(7, table.to_batches(10))


@pytest.mark.parametrize(
    "metric, columns, error, message",
    [
        (se.MAE, {}, TypeError, "evaluate takes a metric"),
        (se.Rolling(se.MAE(), rows=5), {}, ValueError, "no common order"),
        (se.Decayed(se.MAE(), half_life_rows=5), {}, ValueError, "no common order"),
        (se.MAE(), {"by": "country"}, TypeError, "wrap it in GroupBy"),
        (se.MAE(), {"t": "at"}, TypeError, "wrap it in TimeWindow"),
        (se.GroupBy(se.MAE()), {}, TypeError, "needs by="),
        (se.TimeWindow(se.MAE(), period=60), {}, TypeError, "needs t="),
        (se.MAE(), {"w": 2.0}, TypeError, "w= takes a column's name"),
        (se.MAE(), {"y_pred": None}, TypeError, "y_pred= takes a column's name"),
        (se.LogLoss(), {"y_pred": []}, TypeError, "y_pred= takes a column's name"),
        (se.LogLoss(), {"y_pred": ["p0", "p9"]}, ValueError, "'p9' is not a column"),
        (se.MAE(), {"available": ["y", "y", "yhat"]}, ValueError, "several columns"),
    ],
)
def test_mistakes_are_refused_before_any_row_is_read(metric, columns, error, message):
    with pytest.raises(error, match=message):
        job(metric, **columns)


def test_a_metric_that_holds_rows_is_refused():
    used = se.MAE()
    used.update(0, 1)
    with pytest.raises(ValueError, match="already holds rows"):
        job(used)
