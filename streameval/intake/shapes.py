"""How the shapes of `y_true` and `y_pred` line up into rows."""

from __future__ import annotations

from streameval.rows.errors import InputError
from streameval.rows.schema import MAX_CLASSES, Schema

Shape = tuple[int, ...]


def without_trailing_one(shape: Shape) -> Shape:
    return shape[: len(shape) - 1] if len(shape) > 1 and shape[len(shape) - 1] == 1 else shape


def _mismatch(y_shape: Shape, p_shape: Shape, remark: str) -> InputError:
    return InputError("shape", f"y_true has shape {y_shape} and y_pred {p_shape}{remark}")


def plan(y_shape: Shape, p_shape: Shape, schema: Schema) -> tuple[Shape, int | None]:
    """The shape of the rows, and the axis of `y_pred` that holds class scores, if one does."""
    y, p = without_trailing_one(y_shape), without_trailing_one(p_shape)
    if y == p or y + p == (1,):
        if len(y) > 1 and not (schema.elementwise or schema.flatten):
            raise InputError(
                "pooled_columns",
                f"y_true and y_pred both have shape {y}, and pooling the columns would misreport "
                "this metric",
                "If the columns are tags, give the metric multilabel=True. If each row is a "
                "probability for each class, or one-hot, give it soft=True; one-hot rows can "
                "also become labels with .argmax(axis=-1). For several outputs, "
                "use PerColumn(metric). "
                "Only if each element is a row of its own, such as a pixel, give the metric "
                "flatten=True",
            )
        return y, None
    if len(p) == len(y_shape) + 1:
        y = y_shape
    if schema.wide is not None and p and p in [y[:i] + y[i + 1 :] for i in range(len(y))]:
        raise InputError(
            "swapped",
            f"y_true has shape {y_shape} and y_pred {p_shape}, so the arguments look swapped",
            "The truth comes first: update(y_true, y_pred). If y_true is the truth, one-hot, pass "
            "its .argmax(axis=-1)",
        )
    if schema.wide is None or len(p) != len(y) + 1:
        raise _mismatch(y_shape, p_shape, ": they must have the same number of rows")
    axis = schema.class_axis
    if axis is None and len(p) > 2:
        raise _mismatch(y_shape, p_shape, ": say which axis holds the classes with class_axis=")
    if axis is None or len(p) == 1:
        axis = len(p) - 1
    elif axis < 0:
        axis += len(p_shape)
    if not 0 <= axis < len(p):
        raise _mismatch(
            y_shape, p_shape, f", which has no classes along class_axis={schema.class_axis}"
        )
    if p[:axis] + p[axis + 1 :] != y:
        raise _mismatch(y_shape, p_shape, ": apart from the class axis they must match")
    if not 2 <= p[axis] <= MAX_CLASSES:
        raise _mismatch(y_shape, p_shape, f": class scores need 2 to {MAX_CLASSES:,} classes")
    if schema.labels is not None and p[axis] != len(schema.labels):
        raise _mismatch(y_shape, p_shape, f", but labels= names {len(schema.labels)} classes")
    return y, axis


def plan_columns(y_shape: Shape, p_shape: Shape) -> Shape:
    """The (rows, columns) that `PerColumn` sees. One axis alone is one row."""
    if y_shape != p_shape or not 1 <= len(y_shape) <= 2:
        raise InputError(
            "shape",
            f"y_true has shape {y_shape} and y_pred {p_shape}: PerColumn needs both to be "
            "(rows, columns), or one row of columns",
        )
    if y_shape[len(y_shape) - 1] > MAX_CLASSES:
        raise InputError("shape", f"PerColumn takes at most {MAX_CLASSES:,} columns")
    return y_shape if len(y_shape) == 2 else (1, *y_shape)


def spread(name: str, shape: Shape, rows: Shape, per_item: bool) -> Shape:
    """The shape from which `w`, `t` or `by` broadcasts over the rows."""
    rows = rows or (1,)
    if per_item and without_trailing_one(shape) == without_trailing_one(rows):
        return rows
    if without_trailing_one(shape) == rows[:1]:
        return rows[:1] + (1,) * (len(rows) - 1)
    several = "; several keys go in a dict" if name == "by" else ""
    raise InputError(
        "shape",
        f"{name} has shape {shape} and the rows {rows}: give one value, or one a row{several}",
    )
