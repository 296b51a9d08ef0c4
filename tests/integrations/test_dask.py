"""`evaluate` on a real cluster of worker processes."""

import itertools
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import streameval as se
from tests.integrations.clusters import TABLE, EvaluateLaws, N, assert_same, in_one_process

pytestmark = pytest.mark.engine


@pytest.fixture(scope="module")
def client():
    from distributed import Client, LocalCluster

    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            processes=True,
            host="127.0.0.1",
            scheduler_port=0,
            dashboard_address="127.0.0.1:0",  # A health page is served even with no dashboard.
            scheduler_kwargs={"dashboard": False},
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def evaluate(client):
    from streameval.integrations.dask import evaluate

    return evaluate


@pytest.fixture(scope="module")
def split():
    import dask
    import dask.dataframe as dd

    def split(table, cuts):
        whole = table.to_pandas(types_mapper=pd.ArrowDtype)
        parts = [dask.delayed(whole.iloc[a:b]) for a, b in itertools.pairwise(cuts)]
        return dd.from_delayed(parts, meta=whole.iloc[:0])

    return split


class TestEvaluate(EvaluateLaws):
    pass


def test_parquet_with_numpy_columns_a_filter_and_an_index(evaluate, tmp_path):
    import dask.dataframe as dd

    rows = TABLE.select(["y", "yhat", "country", "at", "clicked"]).to_pandas()
    rows["country"] = rows["country"].astype("category")
    dd.from_pandas(rows, npartitions=3).to_parquet(tmp_path)
    frame = dd.read_parquet(tmp_path)
    metric = se.GroupBy(se.TimeWindow(se.RMSE(), period=None, step=3600))

    expected, kept = metric.fresh(), rows[rows.clicked]
    expected.update(kept.y, kept.yhat, by=kept.country, t=kept["at"])
    assert_same(evaluate(metric, frame[frame.clicked], by="country", t="at"), expected)


def test_only_the_named_columns_are_read(evaluate):
    import dask.dataframe as dd

    rows = TABLE.select(["y", "yhat", "p"]).to_pandas()

    def read(start, columns=None):
        assert sorted(columns) == ["y", "yhat"]
        return rows.iloc[start : start + N // 2][columns]

    frame = dd.from_map(read, [0, N // 2], meta=rows.iloc[:0])
    assert_same(evaluate(se.MAE(), frame), in_one_process(se.MAE()))


@pytest.mark.filterwarnings("ignore:Dask annotations")  # They do reach the tasks that fold.
def test_a_task_that_raises_once_is_retried_when_asked(evaluate, split, tmp_path):
    import dask

    class FailsOnce(se.MeanLoss):
        def loss(self, y_true, y_pred):
            if not (tmp_path / "failed").exists():
                (tmp_path / "failed").touch()
                raise OSError("a passing fault")
            return np.abs(y_true - y_pred)

    frame = split(TABLE, [0, 100, N])
    with dask.annotate(retries=1):
        found = evaluate(FailsOnce(), frame)
    assert (tmp_path / "failed").exists()
    assert (found.n, found.get()) == pytest.approx((N, in_one_process(se.MAE()).get()))


def test_the_caller_gets_one_state_and_no_task_gets_many(evaluate, split):
    import dask
    from dask.callbacks import Callback

    inputs, outputs = [], []

    def note(graph, state):
        inputs.extend(len(needs) for needs in state["dependencies"].values())
        outputs.extend(key for key, users in state["dependents"].items() if not users)

    frame = split(TABLE.select(["y", "yhat"]), range(0, N + 1, 6))
    with dask.config.set(scheduler="synchronous"), Callback(start_state=note):
        assert evaluate(se.MAE(), frame).n == N
    assert len(outputs) == 1
    assert max(inputs) == 8


def test_columns_with_integer_names(evaluate):
    import dask.dataframe as dd

    frame = dd.from_pandas(pd.DataFrame([[1, 2, 7], [1, 5, 8]]), npartitions=2)
    assert evaluate(se.GroupBy(se.MAE()), frame, 0, 1, by=2).get() == {7: 1, 8: 4}


@pytest.mark.parametrize("on_invalid", ["raise", "skip"])
@pytest.mark.parametrize(
    ("kind", "y_pred", "expected"),
    [
        (se.Brier, [None, [0.5, 0.5], [0.5, 0.5]], 0.25),
        (se.Accuracy, [None, np.array([0.1, 0.9]), np.array([0.1, 0.9])], 0.5),
        (se.Accuracy, [None, {0: 0.9, 1: 0.1}, {0: 0.1, 1: 0.9}], 1),
        (se.MAE, [None, Decimal("0.5"), Decimal("1.5")], 0.5),
    ],
    ids=["lists", "arrays", "dicts", "decimals"],
)
def test_objects_that_dask_made_text_name_its_setting(evaluate, kind, y_pred, expected, on_invalid):
    import dask
    import dask.dataframe as dd

    rows = pd.DataFrame({"y": [0, 0, 1], "yhat": y_pred, "w": [0, 1, 1]})
    with pytest.raises(ValueError, match=r"'yhat' holds text.*dataframe\.convert-string"):
        evaluate(kind(on_invalid=on_invalid), dd.from_pandas(rows, npartitions=1), w="w")
    with dask.config.set({"dataframe.convert-string": False}):
        frame = dd.from_pandas(rows, npartitions=1)
    assert evaluate(kind(on_invalid=on_invalid), frame, w="w").get() == expected


def test_labels_in_brackets_are_labels(evaluate):
    import dask.dataframe as dd

    rows = pd.DataFrame({"y": ["[CLS]", "[0, 5)"], "yhat": ["[0, 5)", "[0, 5)"]})
    assert evaluate(se.Accuracy(), dd.from_pandas(rows, npartitions=2)).get() == 0.5
