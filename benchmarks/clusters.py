"""Spark beside MLlib, and what it costs to merge many workers' states.

MLlib takes minutes and several gigabytes of heap on these rows.
"""

import contextlib
import functools
import itertools
import math
import os
import pickle
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import streameval as se
from benchmarks.harness import Case, Figures, Table, duration, size

SPARK_FILES, SPARK_ROWS = 8, 20_000_000
STATES, DISTINCT, SHARD_ROWS = 10_000, 25, 1_000_000
WORKERS, FAN_IN = 1000, 8


def scores(rng, n):
    y = rng.random(n) < 0.3
    return y.astype(np.int32), 1 / (1 + np.exp(1 - 1.2 * y - rng.normal(size=n)))


def numbers(rng, n):
    y = rng.normal(100, 10, n)
    return y, y + rng.normal(size=n)


def labels(rng, n):
    y = rng.integers(0, 100, n)
    return y, np.where(rng.random(n) < 0.8, y, rng.integers(0, 100, n))


def spark_session():
    from pyspark.sql import SparkSession

    os.environ.update(
        SPARK_LOCAL_IP="127.0.0.1",
        PYSPARK_PYTHON=sys.executable,
        PYTHONPATH=str(Path(se.__file__).parents[1]),
    )
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.memory": "10g",  # MLlib sorts every distinct score, and needs the room.
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "ERROR",
    }
    return SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()


def spark_table(stack):
    @functools.cache
    def frame():
        import pyarrow as pa
        import pyarrow.parquet as pq

        folder = stack.enter_context(tempfile.TemporaryDirectory())
        for file in range(SPARK_FILES):
            y, yhat = scores(np.random.default_rng(file), SPARK_ROWS // SPARK_FILES)
            pq.write_table(pa.table({"y": y, "yhat": yhat}), f"{folder}/{file}.parquet")
        return stack.enter_context(spark_session()).read.parquet(folder)

    def warmed(auc):
        """Starting Python workers and compiling the JVM's hot loops is off the clock for both."""

        def setup():
            auc(frame().sample(0.02, seed=0))
            return lambda: auc(frame())

        return setup

    def ours(rows):
        from streameval.integrations.spark import evaluate

        return evaluate(se.ROCAUC(), rows).get()

    def mllib(rows):
        from pyspark.ml.evaluation import BinaryClassificationEvaluator

        return BinaryClassificationEvaluator(rawPredictionCol="yhat", labelCol="y").evaluate(rows)

    peers = {"MLlib": warmed(mllib)}
    case = Case("AUC of 20M rows of Parquet", warmed(ours), peers, target=2, seconds=0, repeats=1)
    note = "`local[2]`, one run each. MLlib's `BinaryClassificationEvaluator` has default options."
    return Table("Spark", [case], note)


def merging(template, make_rows):
    """Unpickle and merge states of a million rows each, one after another on one core."""
    shards = []
    for shard in range(DISTINCT):
        state = template.fresh()
        state.update(*make_rows(np.random.default_rng(shard), SHARD_ROWS))
        shards.append(pickle.dumps(state))

    total = template.fresh()
    start = time.perf_counter()
    for shard in itertools.islice(itertools.cycle(shards), STATES):
        total.merge(pickle.loads(shard))
    total.get()
    each = (time.perf_counter() - start) / STATES
    assert total.n == STATES * SHARD_ROWS

    state_size = sum(map(len, shards)) / DISTINCT
    levels = math.ceil(math.log(WORKERS, FAN_IN))
    return [
        size(state_size),
        duration(each * STATES),
        size(len(pickle.dumps(total))),
        size(state_size * WORKERS),
        duration(each * WORKERS),
        duration(each * FAN_IN * levels),
    ]


def merging_figures():
    subjects = {
        "RMSE": (se.RMSE(), numbers),
        "macro F1, 100 classes": (se.F1(average="macro"), labels),
        "ROCAUC": (se.ROCAUC(), scores),
        "Suite.regression()": (se.Suite.regression(), numbers),
        "Suite.binary()": (se.Suite.binary(), scores),
    }
    return Figures(
        "Merging 10,000 shard states",
        [
            "Metric",
            "One state",
            "Load and merge 10,000",
            "Merged state",
            "Estimate: bytes sent",
            "Estimate: merging on one core",
            "Estimate: merging as a tree",
        ],
        {name: functools.partial(merging, *subject) for name, subject in subjects.items()},
        f"Pickled states of {SHARD_ROWS:,} rows each, {DISTINCT} different ones taken in turn. The "
        f"estimates scale these figures to a billion rows on {WORKERS:,} workers. The tree merges "
        f"{FAN_IN} states a task, each level in parallel. Network and scheduling time is left out.",
    )


def tables():
    yield merging_figures()
    with contextlib.ExitStack() as stack:
        yield spark_table(stack)
