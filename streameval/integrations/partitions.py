"""What Dask and Spark share: which columns to read, and how a partition becomes a state."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np

from streameval import Accumulator, InvalidRow
from streameval.compose.suite import template
from streameval.intake.containers import Described
from streameval.intake.models import argument_of
from streameval.intake.source import source_of
from streameval.intake.vectors import is_flat

Columns: TypeAlias = str | int | Sequence[str | int]
"""The name of a column, or the names of several. Dask's may be integers."""

_REMEDIES = {
    "by": ("GroupBy", "the column of group keys"),
    "t": ("TimeWindow or Decayed(half_life=)", "the column of times"),
}


class Job:
    """An evaluation, checked on the driver and then sent to the workers.

    Whatever can be refused without reading a row is refused here, before the cluster starts work.
    """

    def __init__(self, metric: Accumulator, available: Collection[Any], **arguments: Any) -> None:
        self.template: Accumulator = template(metric, "evaluate")
        if not metric.mergeable:
            raise ValueError(
                "partitions have no common order, so Rolling and half_life_rows= cannot span "
                "them: use TimeWindow or Decayed(half_life=) with t="
            )
        required = ("y_true", "y_pred")
        self.arguments = {n: c for n, c in arguments.items() if c is not None or n in required}
        for keyword, (wrapper, column) in _REMEDIES.items():
            if keyword in self.arguments and keyword not in metric.keywords:
                raise TypeError(f"{keyword}= is not used by this metric: wrap it in {wrapper}")
            # Without t=, a window would date each row by when its task happened to run.
            if keyword in metric.keywords and keyword not in self.arguments:
                raise TypeError(f"{wrapper} needs {keyword}=, {column}")
        for keyword in self.arguments.keys() - {*required, "w"} - metric.keywords:
            raise TypeError(f"{keyword}= is not used by this metric")
        for keyword in (metric.keywords & {"scale", "squared_scale"}) - self.arguments.keys():
            raise TypeError(f"this metric needs {keyword}=, the column of each row's scale")
        if not metric.takes:  # A plain mean has values and no predictions.
            self.arguments.pop("y_pred", None)

        self.models = metric._schema.models
        if self.models:
            self.arguments |= _by_model(self.arguments.pop("y_pred"), self.models)

        self.names = {name: _names(name, c, available) for name, c in self.arguments.items()}
        self.columns = list(dict.fromkeys(n for names in self.names.values() for n in names))

    def fold(self, partition: int, batches: Iterable[Any]) -> Accumulator:
        """The state of one partition, whose batches give a column for `batch[name]`.

        It starts from nothing each time, so a task that is run again counts nothing twice.
        """
        state = self.template.fresh(shard=partition)
        start = 0
        for batch in batches:
            if not len(batch):  # An empty partition's columns may have any type.
                continue
            values = {n: _read(n, c, batch) for n, c in self.arguments.items()}
            rows = [values.pop(name) for name in ("y_true", "y_pred") if name in values]
            predictions = [values.pop(argument_of(model)) for model in self.models]
            if predictions:
                rows.append(dict(zip(self.models, predictions, strict=True)))
            # Given a flat column of scores, `update` would read the batch as one query.
            if "ranking" in state.takes and is_flat(source_of("y_pred", (predictions or rows)[-1])):
                last = argument_of(self.models[-1]) if predictions else "y_pred"
                raise ValueError(
                    f"column {self.arguments[last]!r} has one score a row, and a row must be "
                    "a whole query: group by the query, and collect its items into lists"
                )
            try:
                state.update(*rows, **values)
            except InvalidRow as error:
                columns = self.arguments.get(error.argument, self.arguments["y_true"])
                reason = f"in column {columns!r} of partition {partition}, {error.reason}"
                raise InvalidRow(error.argument, start + error.row, error.value, reason) from None
            start += len(batch)
        return state


def _by_model(y_pred: Any, models: Sequence[Any]) -> dict[str, Any]:
    """The columns of each model of a `Compare`. By default, the column of the model's name."""
    if y_pred == "yhat" or (isinstance(y_pred, list | tuple) and set(y_pred) == set(models)):
        y_pred = {model: model for model in models}
    if not isinstance(y_pred, dict) or y_pred.keys() != set(models):
        raise TypeError(f"y_pred= must be a dict with the column of each of {list(models)}")
    return {argument_of(model): y_pred[model] for model in models}


def _names(argument: str, columns: Columns, available: Collection[Any]) -> list[Any]:
    """The names that an argument gives, each of exactly one column."""
    names = list(columns) if isinstance(columns, list | tuple) else [columns]
    if not names or not all(isinstance(name, str | int) for name in names):
        raise TypeError(f"{argument}= takes a column's name or a list of names, not {columns!r}")
    for name in names:
        if (found := list(available).count(name)) != 1:
            problem = "is the name of several columns" if found else "is not a column"
            raise ValueError(f"{argument}={name!r} {problem}; the frame has {list(available)!r}")
    return names


def _read(argument: str, columns: Columns, batch: Any) -> Any:
    """What `update` takes for that argument."""
    if isinstance(columns, str | int):
        return batch[columns]
    if argument == "by":
        return {str(name): batch[name] for name in columns}
    # With their names, as a data frame has them, columns are matched to labels= and names=.
    return Described(np.column_stack([batch[name] for name in columns]), names=list(columns))
