"""The order that a categorical column gives its classes, for metrics of how far apart they lie."""

from __future__ import annotations

from typing import Any

from streameval.intake.containers import columns_of
from streameval.rows import scalars
from streameval.rows.context import Context
from streameval.rows.errors import InputError

SCALE = "orders of the classes"
"""The name of the fact that lists the classes from the lowest to the highest."""
SEPARATOR = " <\t"  # the repr of a label holds no tab


def _categories(column: Any) -> list[Any]:
    """The categories of an ordered categorical of pandas or Arrow, or of a Polars Enum."""
    dtype: Any = getattr(column, "dtype", None)
    dtype = getattr(column, "type", None) if dtype is None else dtype
    if hasattr(dtype, "pyarrow_dtype"):
        return _categories(column.array.__arrow_array__())
    if not (getattr(dtype, "ordered", False) or type(dtype).__name__ == "Enum"):
        return []
    if hasattr(dtype, "categories"):
        return list(dtype.categories)
    chunks = getattr(column, "chunks", [column])
    return [category for chunk in chunks for category in chunk.dictionary.to_pylist()]


def settle(context: Context, *arguments: Any) -> None:
    """Record the order that these arguments declare, unless `labels=` has given one."""
    for data in () if context.named else arguments:
        for _, column in columns_of(data) or [(None, data)]:
            classes = dict.fromkeys(map(scalars.label, _categories(column)))
            if not classes:
                continue
            scale = SEPARATOR.join(map(repr, classes))
            if context.facts.get(SCALE, scale) != scale:
                raise InputError(
                    "class_order",
                    f"the classes are ordered both as {context.facts[SCALE]} and as {scale}",
                    "List them all in labels=, from the lowest to the highest",
                )
            context.settle(SCALE, scale)


def places(context: Context) -> list[int]:
    """Each class's place in the recorded order, by its code. It is -1 if the order lacks it."""
    place = {name: i for i, name in enumerate(str(context.facts[SCALE]).split(SEPARATOR))}
    return [place.get(repr(label), -1) for label in context.classes.labels]
