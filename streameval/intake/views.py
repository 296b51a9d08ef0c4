"""The commonest columns as NumPy arrays, at the least cost for each call.

A short batch spends more time on getting at its values than on counting them. So these functions
know a few exact types, and hand back anything else as it is, for `containers` to deal with.
"""

from __future__ import annotations

import sys
from typing import Any

import numpy as np

from streameval import native
from streameval.intake import tensors
from streameval.rows import block as blocks

OTHER, TENSOR, PANDAS, POLARS, ARROW = 0, 1, 2, 3, 4
POLARS_METHODS = frozenset({"has_nulls", "len", "to_list", "to_numpy_view"})
ARROW_TYPES = ("DoubleArray", "FloatArray", "Int64Array")
EMPTY, INT64, NDARRAY = np.empty, np.dtype(np.int64), np.ndarray

_libraries: dict[type, int] = {}


def _library(data: Any) -> int:
    library = _libraries.get(type(data))
    if library is None:
        if len(_libraries) >= 256:
            _libraries.clear()
        library = _libraries[type(data)] = _find_library(data)
    return library


def _find_library(data: Any) -> int:
    # pandas and Polars are read through private names, since their public ones take several
    # times as long. A version without those names takes the ordinary way.
    kind, name = type(data), type(data).__name__
    package = kind.__module__.partition(".")[0]
    if getattr(sys.modules.get(package), name, None) is not kind:
        return OTHER
    if (package, name) == ("torch", "Tensor"):
        return TENSOR
    if (package, name) == ("pandas", "Series") and hasattr(kind, "_values"):
        return PANDAS
    if (package, name) == ("polars", "Series"):
        return POLARS if POLARS_METHODS.issubset(dir(getattr(data, "_s", None))) else OTHER
    return ARROW if package == "pyarrow" and name in ARROW_TYPES else OTHER


def _is_usual(values: Any) -> bool:
    if type(values) is not NDARRAY:
        return False
    array: native.Array = values
    usual = native.holds_f64(array) or native.holds_f32(array) or native.holds_i64(array)
    return usual and array.ndim == 1


def viewed(data: Any) -> Any:
    """A tensor on the host, or a Polars or Arrow column of numbers without nulls, as an array."""
    library = OTHER if type(data) is NDARRAY or type(data) is list else _library(data)
    if library == TENSOR:
        return data if data.is_cuda else tensors.to_array(data)
    if library == POLARS:
        series = data._s
        values = None if series.has_nulls() else series.to_numpy_view()
        return values if _is_usual(values) else data
    return data.to_numpy() if library == ARROW and not data.null_count else data


def bare(data: Any) -> Any:
    """A pandas column without its index, or a short list of one type of number, as an array.

    Unlike `viewed` it drops the index and the Python types, so only `_count_arrays` uses it.
    """
    if type(data) is list:
        return of_list(data)
    return data._values if type(data) is not NDARRAY and _library(data) == PANDAS else data


def have_one_order(one: Any, other: Any) -> bool:
    """False if both are pandas columns, and their indexes differ."""
    if type(one) is not type(other) or type(one) is list or _library(one) != PANDAS:
        return True
    index, other_index = one.index, other.index
    return index is other_index or bool(index.equals(other_index))


def _is_number(kind: Any) -> bool:
    return kind is float or kind is int or kind is bool


def of_list(listed: list[Any]) -> Any:
    """A short list of one type of number as an array, and any other list as it is."""
    n = len(listed)
    kind = type(listed[0]) if 0 < n <= blocks.CAPACITY else None
    if not _is_number(kind):
        return listed
    values: native.Array = EMPTY(n) if kind is float else EMPTY(n, INT64)
    reals, wholes = native.f64(values, 0), native.i64(values, 0)
    try:
        for i in range(n):
            if len(listed) != n or type(listed[i]) is not kind:
                return listed
            if kind is float:
                reals[i] = listed[i]
            else:
                wholes[i] = listed[i]
    except (OverflowError, ValueError):  # an int of more than 64 bits
        return listed
    return values


def only_item(data: Any, surely: bool) -> Any:
    """The Python number in a list, a tensor or a column that has just one item, or else None.

    With `surely`, the other argument is known to have one row. A tensor's shape, which is slow to
    ask for, is then not checked: `item` raises if it holds several values.
    """
    library = OTHER if type(data) is NDARRAY or type(data) is list else _library(data)
    item = None
    if library == TENSOR:
        try:  # `tolist` is as quick, but crashes on a tensor that has no memory of its own
            single = surely or data.numel() == 1 >= data.ndim
            item = data.item() if single and not data.is_cuda else None
        except RuntimeError:
            return None
    elif library == PANDAS:
        values = data._values
        item = values.item() if _is_usual(values) and len(values) == 1 else None
    elif library == POLARS and data._s.len() == 1:
        item = data._s.to_list()[0]
    elif (library == ARROW or type(data) is list) and len(data) == 1:
        item = (data.to_pylist() if library == ARROW else data)[0]
    return item if _is_number(type(item)) else None
