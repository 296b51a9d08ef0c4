"""Other libraries' arrays as NumPy arrays, without importing those libraries."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from streameval.intake import tensors
from streameval.intake.described import Described as Described
from streameval.native import Array

ENCODE_FROM = 512  # shorter text columns are quicker to read as Python strings


def _find_converter(kind: type) -> Callable[[Any], Any]:
    for base in kind.__mro__:
        found = _BY_LIBRARY.get(base.__module__.partition(".")[0])
        if found is not None:
            return found
    return _anything


converter: Callable[[type], Callable[[Any], Any]] = functools.lru_cache(256)(_find_converter)
"""The function that turns a type into an array, a `Described`, a list or a scalar."""


def _anything(data: Any) -> Any:
    if isinstance(data, np.ma.MaskedArray):
        return Described(np.asarray(data.data), np.ma.getmaskarray(data))
    if not hasattr(data, "__iter__") and not hasattr(data, "__array__"):
        return data
    values = np.asarray(data)
    if values.ndim == 0 and values.dtype == object and not isinstance(data, np.ndarray):
        raise TypeError(f"cannot read rows from a {type(data).__name__}; pass a list or an array")
    return values if hasattr(data, "__array__") or values.dtype.kind in "biuf" else list(data)


def on_gpu(data: Any) -> bool:
    return converter(type(data)) is tensors.to_array and bool(getattr(data, "is_cuda", False))


def _frame(columns: list[Any], names: list[Any], stacked: Callable[[], Array]) -> Any:
    if len(columns) == 1:
        only = converter(type(columns[0]))(columns[0])
        only = np.array(only, object) if isinstance(only, list) else only
        only = only if isinstance(only, Described) else Described(only)
        missing = None if only.missing is None else only.missing[:, None]
        return only._replace(values=only.values[:, None], missing=missing, names=names)
    return Described(stacked(), names=names)


def _pandas(data: Any) -> Any:
    if not hasattr(data, "__len__"):
        return data
    if data.ndim == 2:
        names = data.columns.tolist()
        return _frame([data.iloc[:, 0]] if len(names) == 1 else [], names, data.to_numpy)
    dtype = data.dtype
    if isinstance(dtype, np.dtype):
        return data.values
    array = getattr(data, "array", data)
    if dtype.name == "category":
        return Described(array.codes, categories=array.categories.tolist())
    if hasattr(dtype, "pyarrow_dtype"):
        return _arrow(array.__arrow_array__())
    if dtype.kind == "M":
        return array.to_numpy(dtype=dtype.base)
    if dtype.kind in "biuf" and hasattr(dtype, "numpy_dtype"):
        values = array.to_numpy(dtype.numpy_dtype, na_value=dtype.numpy_dtype.type(0))
        return Described(values, array.isna())
    if dtype.kind != "O" or len(array) < ENCODE_FROM:
        return np.asarray(array)
    codes, categories = array.factorize()
    return Described(codes, categories=categories.tolist())


def _polars(data: Any) -> Any:
    polars = sys.modules["polars"]
    if isinstance(data, polars.DataFrame):
        return _frame(data.get_columns(), data.columns, data.to_numpy)
    if not isinstance(data, polars.Series):
        raise TypeError(f"cannot read rows from a Polars {type(data).__name__}; pass a Series")
    dtype = data.dtype
    if dtype.is_float() or dtype.is_temporal():
        return data.to_numpy()
    if "Int128" in repr(dtype):  # NumPy has no such type
        return data.to_list()
    if dtype.is_integer() or dtype == polars.Boolean:
        if not data.null_count():
            return data.to_numpy()
        return Described(data.fill_null(strategy="zero").to_numpy(), data.is_null().to_numpy())
    if dtype == polars.List and len(widths := data.list.len().drop_nulls().unique()) == 1:
        return data.list.to_array(widths[0]).to_numpy()
    if dtype == polars.Array:
        return data.to_numpy()
    if len(data) < ENCODE_FROM or dtype not in (polars.String, polars.Categorical, polars.Enum):
        return data.to_list()
    if dtype != polars.Enum:
        data = data.cast(polars.Enum(data.unique().drop_nulls().cast(polars.String)))
    codes = data.to_physical().cast(polars.Int32).fill_null(-1).to_numpy()
    return Described(codes, categories=data.dtype.categories.to_list())


def _arrow(data: Any) -> Any:
    if hasattr(data, "as_py"):
        return data.as_py()
    if hasattr(data, "column_names"):
        return _frame(data.columns, data.column_names, lambda: np.column_stack(data.columns))
    if hasattr(data, "chunks"):
        data = data.chunk(0) if data.num_chunks == 1 else data.combine_chunks()
    types, kind = sys.modules["pyarrow"].types, data.type
    if types.is_date64(kind):  # NumPy would make times of these dates
        data = data.cast("date32", safe=False)
    if types.is_floating(kind) or types.is_timestamp(kind) or types.is_date(kind):
        return data.to_numpy(zero_copy_only=False)
    if types.is_integer(kind) or types.is_boolean(kind):
        if not data.null_count:
            return data.to_numpy(zero_copy_only=False)
        filled = data.fill_null(False if types.is_boolean(kind) else 0)
        return Described(np.asarray(filled), np.asarray(data.is_null()))
    if hasattr(data, "value_lengths") and len(data.value_lengths().drop_null().unique()) == 1:
        rows = np.asarray(data.flatten()).reshape(len(data) - data.null_count, -1)
        if not data.null_count:
            return rows
        padded = np.full((len(data), rows.shape[1]), np.nan)
        padded[np.asarray(data.is_valid())] = rows
        return padded
    if len(data) >= ENCODE_FROM and str(kind) in ("string", "large_string", "string_view"):
        data = data.dictionary_encode()
    if not types.is_dictionary(data.type):
        return data.to_pylist()
    codes = data.indices.cast("int64").fill_null(-1) if data.null_count else data.indices
    return Described(np.asarray(codes), categories=data.dictionary.to_pylist())


_BY_LIBRARY: dict[str, Callable[[Any], Any]] = {
    "torch": tensors.to_array,
    "pandas": _pandas,
    "polars": _polars,
    "pyarrow": _arrow,
    "cupy": lambda array: array.get(),
}
