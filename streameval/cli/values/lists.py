"""Numbers in a list column, or in text such as `[0.2, 0.8]` or NumPy's `[0.2 0.8]`.

Spark's vectors count as lists.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streameval.cli.values.numbers import Floats, floats, holds, is_text, plain, to_numpy

_FORMS = (
    r"\[\s*[-+.0-9][^\]]*[,\s][^\]]*\]",
    r"\(\s*[-+]?[0-9]*\.[0-9][^)]*,[^)]*\)",
    # Printed tensors and the like cannot be read, but must not pass for predicted labels.
    r"[\w.]*\(?\[[^'\"]*([0-9]\.[0-9]|\b(?i:nan|inf|none|null)\b)[^'\"]*[,\s].*\](,.*)?\)?",
)
_LIST_TYPES = (
    pa.ListArray,
    pa.LargeListArray,
    pa.FixedSizeListArray,
    pa.ListViewArray,
    pa.LargeListViewArray,
)
_SPARK_VECTOR = ["type", "size", "indices", "values"]
_LIST = rf"^\s*({'|'.join(_FORMS)})\s*$"


def usual_length(values: pa.Array) -> int:
    """The commonest length among the column's lists, or 0 if it has none."""
    values = _unpacked(values)
    if is_text(values):
        if not (holds(values, "[") or holds(values, "(")):
            return 0
        values = values.filter(pc.match_substring_regex(values, _LIST))
    elif not _is_list(values):
        return 0
    lengths = pc.list_value_length(_lists(values)).drop_null().to_numpy()
    return int(np.bincount(lengths[lengths > 0], minlength=1).argmax())


def score_rows(values: pa.Array, width: int) -> Floats:
    """One row of scores from each list. A list of another length becomes a row of NaN."""
    lists = _lists(_unpacked(values))
    fits = pc.list_value_length(lists).to_numpy(zero_copy_only=False) == width
    if fits.all():
        return floats(plain(lists.flatten())).reshape(-1, width)
    rows = np.full((len(lists), width), np.nan)
    rows[fits] = floats(plain(lists.filter(pa.array(fits)).flatten())).reshape(-1, width)
    return rows


def of_any_length(values: pa.Array) -> pa.Array:
    """Each row's list of numbers, or null where it has no list."""
    values = _unpacked(values)
    if is_text(values):
        values = pc.if_else(pc.match_substring_regex(values, r"^\s*\[.*\]\s*$"), values, None)
        is_empty = pc.match_substring_regex(values, r"^\s*\[\s*\]")
        values = pc.if_else(is_empty, pa.scalar([], _lists(values[:0]).type), _lists(values))
    lists = _lists(values)
    offsets = np.append(0, np.cumsum(to_numpy(pc.list_value_length(lists).fill_null(0))))
    items = floats(plain(lists.flatten()))
    return pa.LargeListArray.from_arrays(offsets, pa.array(items), mask=lists.is_null())


def _is_list(values: pa.Array) -> bool:
    return type(values) in _LIST_TYPES


def _unpacked(values: pa.Array) -> pa.Array:
    """The column as `plain` gives it, with Spark's dense and sparse vectors as lists."""
    values = plain(values)
    if not pa.types.is_struct(values.type) or [f.name for f in values.type] != _SPARK_VECTOR:
        return values
    _, sizes, indices, scores = values.flatten()
    if sizes.null_count == len(sizes):  # only a sparse vector states its size
        return scores
    rows = scores.to_pylist()
    for row, (size, places) in enumerate(zip(sizes.to_pylist(), indices.to_pylist(), strict=True)):
        if size is not None:
            stated = dict(zip(places, rows[row], strict=True))
            rows[row] = [stated.get(place, 0.0) for place in range(size)]
    return pa.array(rows, scores.type)


def _lists(values: pa.Array) -> pa.Array:
    if is_text(values):
        # Commas or spaces separate, never both: `[0,7 0,3]` is not four scores.
        inside = pc.replace_substring(pc.utf8_trim(values, "[]() \t\n"), ", ", ",")
        has_commas = pc.match_substring(inside, ",")
        if has_commas.false_count:
            inside = pc.if_else(has_commas, inside, pc.replace_substring_regex(inside, r"\s+", ","))
        return pc.split_pattern(inside, ",")
    return values if _is_list(values) else pa.nulls(len(values), pa.list_(pa.float64()))
