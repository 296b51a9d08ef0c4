"""Evaluate a Dask DataFrame: a state for each partition, merged as a tree on the workers."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

import dask
import pandas as pd
from dask.delayed import delayed

from streameval import Accumulator, merge
from streameval.integrations.partitions import Columns, Job

if TYPE_CHECKING:
    from dask.dataframe import DataFrame

__all__ = ["evaluate"]

_FAN_IN = 8
"""A task holds all its inputs in memory, so this many states meet at most."""

_PRINTED = re.compile(r"""\[\s*[-+.\d].*\]|\{.+: .+\}|\([-+.\d].*, .+\)""", re.DOTALL)
"""How a list, array, dict or tuple of scores looks once it has been turned into text."""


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

    It runs on the current Dask scheduler and reads only the columns named. Rows stay where they
    are, and the caller receives one state however many partitions there are.

    Args:
        metric: An empty metric, suite or mergeable wrapper. It is left as it is.
        frame: A Dask DataFrame.
        y_true: The column of truths; a list of columns for `PerColumn`.
        y_pred: The column of predictions. Class scores are a column of lists, or a list of
            columns in the order of the classes. For `Compare`, a dict of those by
            model; by default, each model has the column of its name.
        w: The column of weights.
        by: The column of group keys, or a list of such columns.
        t: The column of times.
        **extras: The column for each further keyword of `update`, such as `scale=`.

    Raises:
        InvalidRow: A row is invalid, and `metric` does not skip such rows. The message names
            the column, the partition and the row within it.
    """
    if not hasattr(frame, "to_delayed") or not hasattr(frame, "columns"):
        raise TypeError(
            f"frame must be a Dask DataFrame, not {type(frame).__name__}; for rows in memory, "
            "call metric.update()"
        )
    job = Job(metric, list(frame.columns), y_true=y_true, y_pred=y_pred, w=w, by=by, t=t, **extras)
    # The job is one node of the graph, so it is serialised once and not for every partition.
    shared = delayed(job, traverse=False)
    partitions = frame[job.columns].to_delayed()
    converts = dask.config.get("dataframe.convert-string") is not False
    level = [delayed(_fold)(shared, i, rows, converts) for i, rows in enumerate(partitions)]
    while len(level) > 1:
        # merge() makes a new state: Dask may hand the same inputs to a task that it runs again.
        level = [delayed(merge)(level[i : i + _FAN_IN]) for i in range(0, len(level), _FAN_IN)]
    result: Accumulator = level[0].compute()
    return result


def _fold(job: Job, partition: int, rows: Any, converts: bool) -> Accumulator:
    takes = job.template.takes
    for argument in [name for name in job.names if name.startswith(("y_true", "y_pred", "w"))]:
        labels = {
            "y_true": takes & {"label", "score", "class_scores"},
            "y_pred": takes & {"label"},
        }.get(argument.partition("[")[0])
        for name in job.names[argument]:
            text = _first_text(rows[name])
            if text is not None and (not labels or (converts and _PRINTED.fullmatch(text))):
                raise ValueError(
                    f"column {name!r} holds text, such as {text[:40]!r}. Dask turns lists, dicts "
                    "and decimals into text unless you call "
                    'dask.config.set({"dataframe.convert-string": False}) before making the frame'
                )
    return job.fold(partition, [rows])


def _first_text(column: Any) -> str | None:
    """The first value that is not missing, if the column is of the type that Dask converts to."""
    if not isinstance(column.dtype, pd.StringDtype):
        return None
    return next(iter(column.dropna()), None)
