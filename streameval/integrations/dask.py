"""Evaluate a Dask DataFrame: a state for each partition, merged as a tree on the workers."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from dask.delayed import delayed

from streameval import Accumulator, merge
from streameval.integrations.partitions import Columns, Job

if TYPE_CHECKING:
    from dask.dataframe import DataFrame

__all__ = ["evaluate"]

_FAN_IN = 8
"""A task holds all its inputs in memory, so this many states meet at most."""


def evaluate(
    metric: Accumulator,
    frame: DataFrame,
    y_true: Columns = "y",
    y_pred: Columns = "yhat",
    w: str | None = None,
    by: Columns | None = None,
    t: str | None = None,
) -> Accumulator:
    """Return a new accumulator, like `metric`, that holds every row of `frame`.

    It runs on the current Dask scheduler and reads only the columns named. Rows stay where they
    are, and the caller receives one state however many partitions there are.

    Args:
        metric: An empty metric, suite or mergeable wrapper. It is left as it is.
        frame: A Dask DataFrame.
        y_true: The column of truths; a list of columns for `PerColumn`.
        y_pred: The column of predictions. Class scores are a column of lists, or a list of
            columns in the order of the classes.
        w: The column of weights.
        by: The column of group keys, or a list of such columns.
        t: The column of times.

    Raises:
        InvalidRow: A row is invalid, and `metric` does not skip such rows. The message names
            the column, the partition and the row within it.
    """
    if not hasattr(frame, "to_delayed") or not hasattr(frame, "columns"):
        raise TypeError(
            f"frame must be a Dask DataFrame, not {type(frame).__name__}; for rows in memory, "
            "call metric.update()"
        )
    job = Job(metric, list(frame.columns), y_true=y_true, y_pred=y_pred, w=w, by=by, t=t)
    # The job is one node of the graph, so it is serialised once and not for every partition.
    shared = delayed(job, traverse=False)
    partitions = frame[job.columns].to_delayed()
    level = [delayed(_fold)(shared, index, rows) for index, rows in enumerate(partitions)]
    while len(level) > 1:
        # merge() makes a new state: Dask may hand the same inputs to a task that it runs again.
        level = [delayed(merge)(level[i : i + _FAN_IN]) for i in range(0, len(level), _FAN_IN)]
    result: Accumulator = level[0].compute()
    return result


def _fold(job: Job, partition: int, rows: Any) -> Accumulator:
    return job.fold(partition, [rows])
