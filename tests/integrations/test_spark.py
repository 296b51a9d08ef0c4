"""`evaluate` on a real local Spark."""

import itertools
import math
import sys
from decimal import Decimal
from pathlib import Path

import pytest
from sklearn import metrics as sk

import streameval as se
from tests.integrations.clusters import COLUMN, TABLE, EvaluateLaws, N, assert_same, in_one_process

pytestmark = pytest.mark.engine


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    from pyspark.sql import SparkSession

    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
        # Times must not depend on the zone, and a partition must span several batches.
        "spark.sql.session.timeZone": "Asia/Kolkata",
        "spark.sql.execution.arrow.maxRecordsPerBatch": "100",
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        patch.setenv("PYTHONPATH", str(Path(se.__file__).parents[1]))
        # Two cores, and two attempts at each task.
        with SparkSession.builder.master("local[2,2]").config(map=settings).getOrCreate() as spark:
            yield spark


@pytest.fixture(scope="module")
def evaluate():
    from streameval.integrations.spark import evaluate

    return evaluate


@pytest.fixture(scope="module")
def split(spark):
    from pyspark.sql.pandas.types import from_arrow_schema

    def split(table, cuts):
        parts = [table[a:b].to_pylist() for a, b in itertools.pairwise(cuts)]
        rows = spark.sparkContext.parallelize(parts, len(parts)).flatMap(list)
        return spark.createDataFrame(rows, from_arrow_schema(table.schema)).cache()

    return split


class TestEvaluate(EvaluateLaws):
    pass


def test_the_probability_vectors_of_an_mllib_model(evaluate, spark):
    from pyspark.ml.linalg import Vectors

    rows = [
        (float(y), Vectors.dense(1 - p, p))
        for y, p in zip(COLUMN["clicked"], COLUMN["p"], strict=True)
    ]
    frame = spark.createDataFrame(
        [*rows, (1.0, Vectors.sparse(2, {1: 1.0})), (0.0, None)], ["label", "probability"]
    )
    found = evaluate(se.Suite.binary(on_invalid="skip"), frame, "label", "probability")
    assert found.skipped == 1
    expected = sk.roc_auc_score([*COLUMN["clicked"], True], [*COLUMN["p"], 1.0])
    assert found["roc_auc"].get() == pytest.approx(expected, rel=1e-12)


def test_decimals_are_numbers(evaluate, spark):
    rows = [(Decimal("1.25"), Decimal("2.00")), (None, Decimal("0"))]
    frame = spark.createDataFrame(rows, "y decimal(9, 2), yhat decimal(9, 2)")
    found = evaluate(se.MAE(on_invalid="skip"), frame)
    assert (found.get(), found.skipped) == (0.75, 1)


def test_a_frame_with_no_partitions(evaluate, spark):
    frame = spark.createDataFrame(spark.sparkContext.emptyRDD(), "y double, yhat double")
    assert evaluate(se.MAE(), frame).n == 0


def test_only_the_named_columns_are_read(evaluate, split):
    from pyspark.sql import functions

    frame = split(TABLE, [0, N]).withColumn("unread", functions.raise_error("it was read"))
    assert_same(evaluate(se.MAE(), frame), in_one_process(se.MAE()))


def test_a_failure_that_is_no_refusal_stays_sparks_own(evaluate, split):
    from pyspark.errors import PythonException

    class Broken(se.MeanLoss):
        def loss(self, y_true, y_pred):
            raise OSError("a lasting fault")

    with pytest.raises(PythonException, match="a lasting fault"):
        evaluate(Broken(), split(TABLE, [0, N]))


def test_the_driver_gets_one_state(evaluate, split, monkeypatch):
    frame = split(TABLE.select(["y", "yhat"]), range(0, N + 1, 100))
    collect, received = type(frame).collect, []

    def watched(self):
        received.extend(rows := collect(self))
        return rows

    monkeypatch.setattr(type(frame), "collect", watched)
    assert evaluate(se.MAE(), frame).n == N
    assert len(received) == 1


def test_whole_decimals_are_keys(evaluate, spark):
    rows = [(1.0, 3.0, Decimal(7)), (1.0, 5.0, Decimal(1234567890)), (1.0, 1.0, None)]
    frame = spark.createDataFrame(rows, "y double, yhat double, shop decimal(10, 0)")
    assert evaluate(se.GroupBy(se.MAE()), frame, by="shop").get() == {7: 2, 1234567890: 4, None: 0}


def test_maps_are_class_scores(evaluate, spark):
    rows = [("cat", {"cat": 0.9, "dog": 0.1}), ("cat", {"dog": 0.8, "cat": 0.2}), ("dog", None)]
    frame = spark.createDataFrame(rows, "y string, yhat map<string, double>").coalesce(1)
    found = evaluate(se.Suite(se.Accuracy(), se.LogLoss(), on_invalid="skip"), frame)
    assert found.get() == pytest.approx({"accuracy": 0.5, "log_loss": -math.log(0.9 * 0.2) / 2})
    assert found.skipped == 1
