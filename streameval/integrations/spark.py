"""Evaluate a Spark DataFrame: a state for each partition, merged as a tree on the executors."""

from __future__ import annotations

import contextlib
import itertools
import json
import pickle
import re
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import pyarrow as pa
from pyspark import TaskContext, cloudpickle
from pyspark.errors import PythonException
from pyspark.sql import Column, DataFrame, functions
from pyspark.sql.types import UserDefinedType

from streameval import Accumulator, InvalidRow, merge
from streameval.integrations.partitions import Columns, Job

__all__ = ["evaluate"]

_FAN_IN = 64
"""Each level of the tree is a shuffle, so it has two wide ones. A task reads its states in turn."""

_STATES = "shard long, state binary"
_REFUSED = "streameval refused: "


def evaluate(
    metric: Accumulator,
    frame: DataFrame,
    y_true: Columns = "y",
    y_pred: Columns | dict[Any, Columns] = "yhat",
    w: str | None = None,
    by: Columns | None = None,
    t: str | None = None,
    **extras: str,
) -> Accumulator:
    """Return a new accumulator, like `metric`, that holds every row of `frame`.

    It reads only the columns named, as Arrow batches. Rows stay where they are, and the driver
    receives one state however many partitions there are. Executors need streameval and PyArrow.

    Args:
        metric: An empty metric, suite or mergeable wrapper. It is left as it is.
        frame: A Spark DataFrame.
        y_true: The column of truths; a list of columns for `PerColumn`.
        y_pred: The column of predictions. Class scores are a column of arrays or of MLlib
            vectors, or a list of columns in the order of the classes. For `Compare`, a dict of
            those by model; by default, each model has the column of its name.
        w: The column of weights.
        by: The column of group keys, or a list of such columns.
        t: The column of times.
        **extras: The column for each further keyword of `update`, such as `scale=`.

    Raises:
        InvalidRow: A row is invalid, and `metric` does not skip such rows. The message names
            the column, the partition and the row within it.
    """
    if not isinstance(frame, DataFrame):
        raise TypeError(
            f"frame must be a pyspark.sql.DataFrame, not {type(frame).__name__}; for rows in "
            "memory, call metric.update()"
        )
    job = Job(metric, frame.columns, y_true=y_true, y_pred=y_pred, w=w, by=by, t=t, **extras)
    rows = frame.select([_column(frame, name).alias(f"c{i}") for i, name in enumerate(job.columns)])
    leaves = rows.mapInArrow(partial(_fold, job), _STATES)
    # Sorting fixes the order of the merges, so that a second run gives the same digits.
    branches = (
        leaves.repartition(functions.expr(f"shard div {_FAN_IN}"))
        .sortWithinPartitions("shard")
        .mapInArrow(partial(_merge, _FAN_IN), _STATES)
    )
    root = (
        branches.repartition(1)
        .sortWithinPartitions("shard")
        .mapInArrow(partial(_merge, 2**63), _STATES)
    )
    try:
        found = root.collect()
    except PythonException as error:
        if refusal := _refusal_in(str(error)):
            raise refusal from None
        raise
    result: Accumulator = pickle.loads(found[0]["state"]) if found else metric.fresh()
    return result


def _column(frame: DataFrame, name: str) -> Column:
    """The column of exactly that name, in a type that Arrow can carry."""
    # Unquoted, a dot would mean a field of a struct.
    column = frame["`" + name.replace("`", "``") + "`"]
    if isinstance(frame.schema[name].dataType, UserDefinedType):
        from pyspark.ml.functions import vector_to_array  # MLlib is slow to import.

        return functions.when(column.isNotNull(), vector_to_array(column))
    return column


def _fold(job: Job, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """One partition's rows in, its state out."""
    task = TaskContext.get()
    assert task is not None
    with _refusals_as_text():
        state = job.fold(task.partitionId(), (b.rename_columns(job.columns) for b in batches))
    yield _packed(task.partitionId(), state)


def _merge(fan_in: int, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """States in, in order of shard; one state out for each run of `fan_in` shards."""
    cells = (pair for b in batches for pair in zip(b["shard"].to_pylist(), b["state"], strict=True))
    for node, children in itertools.groupby(cells, lambda pair: pair[0] // fan_in):
        states = (pickle.loads(state.as_py()) for _, state in children)
        with _refusals_as_text():
            merged = merge(states)
        yield _packed(node, merged)


def _packed(shard: int, state: Accumulator) -> pa.RecordBatch:
    # cloudpickle also carries a loss or a clock that was defined in a notebook.
    data = cloudpickle.dumps(state)  # type: ignore[no-untyped-call]
    return pa.record_batch({"shard": [shard], "state": [data]})


@contextlib.contextmanager
def _refusals_as_text() -> Iterator[None]:
    """Spark brings the driver only the text of a task's error, so put a refusal whole in that."""
    try:
        yield
    except InvalidRow as error:
        fields = [error.argument, error.row, error.value, error.reason]
        raise ValueError(_REFUSED + json.dumps(fields, default=str)) from None
    except ValueError as error:
        raise ValueError(_REFUSED + json.dumps([str(error)])) from error


def _refusal_in(report: str) -> ValueError | None:
    """The error that `update` or `merge` raised, if that is why the job failed."""
    match = re.search(rf"^ValueError: {_REFUSED}(\[.*\])$", report, re.MULTILINE)
    if match is None:
        return None
    fields = json.loads(match[1])
    return InvalidRow(*fields) if len(fields) > 1 else ValueError(*fields)
