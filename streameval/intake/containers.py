"""Other libraries' arrays as NumPy arrays, without importing those libraries."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from numbers import Real
from typing import Any

import numpy as np

from streameval.intake import tensors
from streameval.intake.described import Described as Described
from streameval.intake.described import Lists
from streameval.intake.texts import TextCodes
from streameval.native import Array
from streameval.rows.scalars import ordered

SPARSE_FROM = 32768
ENCODE_FROM = 256  # shorter text columns are quicker to read as Python strings


def _find_converter(kind: type) -> Callable[[Any], Any]:
    for base in kind.__mro__:
        found = _BY_LIBRARY.get(base.__module__.partition(".")[0])
        if found is not None:
            return found
    return _anything


converter: Callable[[type], Callable[[Any], Any]] = functools.lru_cache(256)(_find_converter)
"""The function that converts data of a given type to an array, `Described`, list or scalar."""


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


def columns_of(data: Any) -> list[tuple[Any, Any]] | None:
    """The name and the values of each column of a data frame, or None for anything else."""
    convert = converter(type(data))
    if convert is from_pandas and getattr(data, "ndim", 0) == 2:
        return list(data.items())
    if convert is _polars and hasattr(data, "get_columns"):
        return list(zip(data.columns, data.get_columns(), strict=True))
    if convert is _arrow and hasattr(data, "column_names"):
        return list(zip(data.column_names, data.columns, strict=True))
    return None


def column_names(names: list[Any]) -> list[Any]:
    """Names as integers or text, so that they can be compared with labels and saved."""
    if {int, str}.issuperset(map(type, names)):
        return names
    return [int(name) if _is_whole(name) else str(name) for name in names]


def _is_whole(name: Any) -> bool:
    return isinstance(name, Real) and name % 1 == 0


def may_have_rounded(values: Array) -> bool:
    """Whether floats are large enough to have been integers that no float can hold."""
    sizes = np.abs(values)
    return values.itemsize == 8 and bool(((sizes >= 2.0**53) & (sizes < np.inf)).any())


def is_shuffle_of(index: Any, other: Any) -> bool:
    """Whether two pandas indexes, neither the default, hold the same labels in different orders."""
    if len(index) != len(other) or index.equals(other):
        return False
    default = sys.modules["pandas"].RangeIndex(len(index))
    if index.equals(default) or other.equals(default):
        return False
    return bool(index.isin(other).all() and other.isin(index).all())


def _column(data: Any) -> Described:
    values = converter(type(data))(data)
    if isinstance(values, Lists):
        values = data.tolist() if hasattr(data, "tolist") else list(data)
    values = np.fromiter(values, object, len(values)) if isinstance(values, list) else values
    return values if isinstance(values, Described) else Described(values)


def _objects(column: Described) -> Array:
    """A column as Python objects, with None where it is missing."""
    values = column.values
    if column.categories is not None:
        values = np.fromiter([*column.categories, None], object)[values]
    # Through a list, or NumPy would give a time in nanoseconds as a plain integer.
    values = np.fromiter(list(values) if values.dtype.kind in "mM" else values.tolist(), object)
    if column.missing is not None:
        values[column.missing] = None
    return values


def _frame(data: Any, names: list[Any], dtypes: list[Any]) -> Described:
    """A data frame as one array. No column changes its type for the sake of another."""
    names = column_names(names)
    if len(names) > 1 and dtypes and all(dtype == dtypes[0] for dtype in dtypes):
        values = data.to_numpy()
        # Nulls turn a frame of integers into floats, so such a frame is read column by column.
        if values.dtype.kind != "f" or "float" in str(dtypes[0]).lower():
            return Described(values, names=names)
    columns = [_column(column) for _, column in columns_of(data) or ()]
    if len(columns) == 1:
        only = columns[0]
        missing = None if only.missing is None else only.missing[:, None]
        return only._replace(values=only.values[:, None], missing=missing, names=names)
    if not columns:
        return Described(np.empty((len(data), 0)), names=names)
    if all(c.values.dtype.kind in "biuf" and c.categories is None for c in columns):
        values = np.column_stack([column.values for column in columns])
        if values.dtype.kind != "f" or not may_have_rounded(values):
            if all(column.missing is None for column in columns):
                return Described(values, names=names)
            none = np.zeros(len(values), bool)
            gaps = [none if column.missing is None else column.missing for column in columns]
            return Described(values, np.column_stack(gaps), names=names)
    return Described(np.column_stack([_objects(column) for column in columns]), names=names)


def _rank(texts: tuple[str, ...]) -> list[Any]:
    return [ordered(text, (place,)) for place, text in enumerate(texts)]


_ranked = functools.lru_cache(8)(_rank)


def _coded(codes: Any, categories: list[Any], has_order: bool) -> Described:
    """A categorical column. If it declares an order, its texts sort that way as group keys."""
    if has_order and {str}.issuperset(map(type, categories)):
        categories = _ranked(tuple(categories))
    return Described(codes, categories=categories)


def from_pandas(data: Any) -> Any:
    if not hasattr(data, "__len__"):
        return data
    if data.ndim == 2:
        return _frame(data, data.columns.tolist(), data.dtypes.tolist())
    dtype = data.dtype
    if isinstance(dtype, np.dtype):
        return data.values
    array = getattr(data, "array", data)
    if dtype.name == "category":
        return _coded(array.codes, array.categories.tolist(), dtype.ordered)
    if hasattr(dtype, "pyarrow_dtype"):
        return _arrow(array.__arrow_array__())
    if dtype.kind == "M":
        return array.to_numpy(dtype=dtype.base)
    if dtype.kind in "biuf" and hasattr(dtype, "numpy_dtype"):
        values = array.to_numpy(dtype.numpy_dtype, na_value=dtype.numpy_dtype.type(0))
        return Described(values, array.isna())
    if dtype.kind != "O" or len(array) < ENCODE_FROM:
        return np.asarray(array)
    if getattr(dtype, "storage", None) == "pyarrow":
        return _arrow(array.__arrow_array__())
    codes, categories = array.factorize()
    return Described(codes, categories=categories.tolist())


def _polars(data: Any) -> Any:
    polars = sys.modules["polars"]
    if isinstance(data, polars.DataFrame):
        return _frame(data, data.columns, data.dtypes)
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
    widths = data.list.len().drop_nulls().unique() if dtype == polars.List else ()
    if len(widths) == 1:
        return data.list.to_array(min(widths)).to_numpy()
    if len(widths) > 1 and (dtype.inner.is_numeric() or dtype.inner == polars.Boolean):
        lengths = data.list.len().fill_null(0)
        values = _polars(data.filter(lengths > 0).explode())
        return Lists(values, lengths.to_numpy(), data.is_null().to_numpy())
    if dtype == polars.Array:
        return data.to_numpy()
    if dtype != polars.Enum:
        if len(data) < ENCODE_FROM or dtype not in (polars.String, polars.Categorical):
            return data.to_list()
        return _text(data if dtype == polars.String else data.cast(polars.String))
    codes = data.to_physical()
    codes = codes.cast(polars.Int32).fill_null(-1) if codes.null_count() else codes
    return _coded(codes.to_numpy(), data.dtype.categories.to_list(), True)


def _text(column: Any) -> Any:
    if not hasattr(column, "__arrow_c_stream__"):  # Polars before 1.3, or pyarrow before 16
        return column.to_list() if hasattr(column, "to_list") else column.to_pylist()
    codes = TextCodes()
    return Described(codes.encode(column), categories=codes.texts)


def _arrow(data: Any) -> Any:
    if hasattr(data, "as_py"):
        return data.as_py()
    if hasattr(data, "column_names"):
        return _frame(data, data.column_names, [])
    if len(data) >= ENCODE_FROM and str(data.type) in ("string", "large_string", "string_view"):
        return _text(
            data if hasattr(data, "chunks") else sys.modules["pyarrow"].chunked_array([data])
        )
    if hasattr(data, "chunks"):
        if data.num_chunks > 1 and hasattr(data.type, "index_type"):
            # The chunks' dictionaries together may outgrow their narrow indices.
            wide = sys.modules["pyarrow"].dictionary(
                "int64", data.type.value_type, data.type.ordered
            )
            data = data.cast(wide)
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
    if types.is_map(kind):
        return [None if pairs is None else dict(pairs) for pairs in data.to_pylist()]
    widths = data.value_lengths().drop_null().unique() if hasattr(data, "value_lengths") else ()
    if len(widths) == 1:
        rows = np.asarray(data.flatten()).reshape(len(data) - data.null_count, -1)
        if not data.null_count:
            return rows
        padded = np.full((len(data), rows.shape[1]), np.nan)
        padded[np.asarray(data.is_valid())] = rows
        return padded
    if len(widths) > 1 and types.is_primitive(getattr(kind, "value_type", kind)):
        lengths = np.asarray(data.value_lengths().fill_null(0))
        return Lists(_arrow(data.flatten()), lengths, np.asarray(data.is_null()))
    if not types.is_dictionary(data.type):
        return data.to_pylist()
    codes = data.indices.cast("int64").fill_null(-1) if data.null_count else data.indices
    return _coded(np.asarray(codes), data.dictionary.to_pylist(), data.type.ordered)


def _scipy(data: Any) -> Any:
    """A large sparse matrix stays sparse, and `Source` spells out a few rows of it at a time."""
    if not hasattr(data, "tocsr"):
        return _anything(data)
    small = data.ndim != 2 or data.shape[0] * data.shape[1] <= SPARSE_FROM
    return data.toarray() if small else data.tocsr()


_BY_LIBRARY: dict[str, Callable[[Any], Any]] = {
    "torch": tensors.to_array,
    "pandas": from_pandas,
    "polars": _polars,
    "pyarrow": _arrow,
    "scipy": _scipy,
    "cupy": lambda array: array.get(),
}
