"""One argument of `update`, read a block at a time whatever holds it."""

from __future__ import annotations

from typing import Any

import numpy as np

from streameval import native
from streameval.intake import views
from streameval.intake.containers import (
    Described,
    column_names,
    converter,
    from_pandas,
    may_have_rounded,
)
from streameval.intake.described import Lists
from streameval.kernels import sums
from streameval.rows import intmap, scalars
from streameval.rows.block import Column
from streameval.rows.errors import InputError

NDARRAY = np.ndarray
CONVERT_FROM = 256  # longer lists of ints are quicker to code as an array
PLAIN_ROWS = frozenset({list, tuple, np.ndarray})
TICKS_PER_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}


def source_of(name: str, data: Any) -> Source:
    source = Source()
    source.hold(name, data)
    return source


def rows_of(array: Any, lead: int, start: int, stop: int) -> Any:
    """Rows `start:stop`, counted over the first `lead` axes, copying no more than those."""
    if lead == 1:
        return array[start:stop]
    tail = array.shape[lead:]
    if array.flags.c_contiguous:
        return array.reshape((-1, *tail))[start:stop]
    inner = 1
    for axis in range(1, lead):
        inner *= array.shape[axis]
    first, last = (start + inner - 1) // inner, stop // inner
    if first > last:
        return rows_of(array[last], lead - 1, start - last * inner, stop - last * inner)
    pieces = [array[first:last].reshape(((last - first) * inner, *tail))]
    if start < first * inner:
        pieces.insert(0, rows_of(array[first - 1], lead - 1, start % inner, inner))
    if stop > last * inner:
        pieces.append(rows_of(array[last], lead - 1, 0, stop % inner))
    return pieces[0] if len(pieces) == 1 else np.concatenate(pieces)


class Source:
    """An array in `values`, a flat list in `listed`, or one `constant` for every row.

    A source with `parts` zips several others into tuples, for keys of several columns. A data frame
    leaves its column `names`, and pandas its `index`. A `ragged` list holds rows of unequal length.

    A source of vectors keeps their values end to end in `inner`, and `offset` finds each row there.
    """

    def _clear(self) -> None:
        self.values: Any = None
        self.listed: list[Any] | None = None
        self.constant: Any = None
        self.missing: Any = None
        self.categories: list[Any] | None = None
        self.names: list[Any] | None = None
        self.memos: dict[Any, Any] | None = None
        self.parts: list[Source] | None = None
        self.index: Any = None
        self.sparse: Any = None  # a CSR matrix, of which `values` has only the shape and the dtype
        self.offsets: Any = None
        none: Any = None
        self.inner: Source = none
        self.bfloat = self.is_whole = self.is_real = self.ragged = self.from_dicts = False
        self.ndim = self.size = self.stride = 0

    def hold(self, name: str, data: Any) -> None:
        """Take an argument's data. A call to `__init__` would cost a tenth of a small batch."""
        if not native.zeroes_fields():
            self._clear()
        self.name = name
        if type(data) is not NDARRAY and not isinstance(data, (list, tuple)):
            if data is None or scalars.is_plain(data) or isinstance(data, (dict, bytes)):
                self.hold_constant(data)
                return
            convert = converter(type(data))
            if convert is from_pandas:
                self.index = getattr(data, "index", None)
            try:
                data = convert(data)
            except TypeError as error:
                raise TypeError(f"{name}: {error}") from error
        if type(data) is NDARRAY:
            self.hold_array(data)
        elif type(data) is Described:
            values, self.missing, self.categories, self.names, self.bfloat = data
            self.hold_array(values)
        elif type(data) is Lists:
            offsets = np.concatenate(([0], np.cumsum(data.lengths)), dtype=np.int64)
            self.hold_vectors(source_of(name, data.values), len(data.lengths), offsets)
            self.missing = data.missing
        elif isinstance(data, (list, tuple)):
            self.hold_list(data if type(data) is list else list(data))
        elif hasattr(data, "tocsr"):
            self.hold_array(np.broadcast_to(np.zeros((), data.dtype), data.shape))
            self.sparse = data
        else:
            self.hold_constant(data)

    def hold_constant(self, value: Any) -> None:
        self.constant, self.values, self.listed = value, None, None
        self.ndim, self.size = 0, 1
        self.is_whole = self.is_real = False

    def hold_array(self, values: native.Array) -> None:
        self.is_real, self.is_whole = native.holds_f64(values), native.holds_i64(values)
        if self.bfloat or native.holds_f32(values):
            self.is_real = True
        elif not (self.is_real or self.is_whole):
            dtype = values.dtype
            kind = dtype.kind
            if kind == "V" and dtype.names is None:  # the narrow floats that JAX uses
                self.bfloat = dtype.name == "bfloat16"
                values = values.view(np.int16) if self.bfloat else values.astype(np.float64)
                kind = "f"
            if kind in "cmV":
                problem = f"{self.name} has dtype {dtype}; pass numbers, labels or times"
                raise InputError("dtype", problem)
            self.is_real = kind == "f"
            # Unsigned 64-bit labels would wrap as int64, so they are read as Python objects.
            self.is_whole = kind in "ib" or (kind == "u" and dtype.itemsize < 8)
        self.values, self.listed = values, None
        self._measure()
        if self.ndim == 0:
            self.reshape((1,))
            self.hold_constant(self.item(0))

    def hold_list(self, listed: list[Any]) -> None:
        first = listed[0] if listed else None
        wholes = (
            views.of_list(listed) if type(first) is int and len(listed) > CONVERT_FROM else None
        )
        if type(wholes) is NDARRAY:
            self.hold_array(wholes)
            return
        if scalars.is_plain(first) or not (
            isinstance(first, (list, tuple)) or getattr(first, "ndim", 0) > 0
        ):
            self.listed = listed
            self.ndim, self.size = 1, len(listed)
            self.is_whole = self.is_real = False
            return
        rows = listed
        if not PLAIN_ROWS.issuperset(map(type, listed)):  # NumPy would drop a row's mask or nulls
            rows = [source_of(self.name, row).everything() for row in listed]
        try:
            values = np.array(rows)
        except ValueError:
            self.listed, self.ragged = listed, True
            self.ndim, self.size = 1, len(listed)
            return
        # NumPy turns numbers beside text into text, and rounds long integers beside floats.
        kind = values.dtype.kind
        changed = kind in "US" or (kind == "f" and values.size and may_have_rounded(values))
        self.hold_array(np.array(rows, object) if changed else values)

    def hold_vectors(self, inner: Source, n: int, offsets: Any) -> None:
        """Hold n vectors, which without `offsets` are all of one length."""
        self.inner, self.offsets, self.stride = inner, offsets, inner.size // max(n, 1)
        self.ndim, self.size, self.ragged = 1, n, True

    def offset(self, row: int) -> int:
        return row * self.stride if self.offsets is None else native.i64(self.offsets, row)[0]

    def length(self, row: int) -> int:
        return self.offset(row + 1) - self.offset(row)

    def require_even(self) -> None:
        if self.ragged:
            raise InputError("shape", f"the rows of {self.name} differ in length")

    def first_present(self) -> Any:
        """The first item that is not missing, or None."""
        for row in range(self.size):
            item = self.item(row)
            if not scalars.is_missing(item):
                return item
        return None

    def name_row(self) -> None:
        """Take a pandas Series as one row, whose index names its values."""
        if self.ndim == 1 and self.index is not None:
            self.names, self.index = column_names(self.index.tolist()), None

    def as_table(self) -> Source:
        """This source as columns that may have names. Each dict in it is one row."""
        first = None if self.is_real or self.is_whole or self.ndim > 1 else self.first_present()
        if not isinstance(first, dict):
            self.require_even()
            self.name_row()
            return self
        rows = self.items(0, self.size)
        for row in rows:
            if not isinstance(row, dict) or row.keys() != first.keys():
                problem = f"each row of {self.name} must be a dict with the keys {list(first)}"
                raise InputError("column_names", problem)
        table = source_of(self.name, [[row[name] for name in first] for row in rows])
        table.require_even()
        if self.ndim == 0:
            table.reshape(table.shape()[1:])
        table.names, table.from_dicts = column_names(list(first)), True
        return table

    def reorder(self, order: list[int] | None) -> None:
        """Put the columns in this order, if there is one."""
        if order is None or order == sorted(order):
            return
        if self.shape()[self.ndim - 1 :] == (len(order),):
            self.rearrange(np.take, (order, -1))
            if self.names is not None:
                self.names = [self.names[column] for column in order]

    def shape(self) -> tuple[int, ...]:
        values = self.values
        if values is not None:
            return tuple(values.shape)
        return (self.size,) * self.ndim

    def reshape(self, shape: tuple[int, ...]) -> None:
        """Add or drop axes of length 1."""
        self.rearrange(np.reshape, (shape,))

    def rearrange(self, function: Any, arguments: tuple[Any, ...]) -> None:
        """Replace the array, and its mask, by `function(array, *arguments)`."""
        if self.listed is not None:
            self.values, self.listed = np.fromiter(self.listed, object, self.size), None
        if self.sparse is not None:
            self.values, self.sparse = self.sparse.toarray(), None
        self.values = function(self.values, *arguments)
        if self.missing is not None:
            self.missing = function(self.missing, *arguments)
        self._measure()

    def _measure(self) -> None:
        # Compiled, an array's `size` would need NumPy's C API table; `shape` does not.
        self.ndim, self.size = self.values.ndim, 1
        for axis in range(self.ndim):
            self.size *= self.values.shape[axis]

    def numeric(self) -> Any:
        """All the values as an array of numbers, or None if they are not just that."""
        plain = (self.is_real or self.is_whole) and self.missing is None and self.categories is None
        return self.chunk(1, 0, self.values.shape[0]) if plain else None

    def everything(self) -> Any:
        return np.array(self.items(0, self.size), object).reshape(self.shape())

    def chunk(self, lead: int, start: int, n: int) -> Any:
        """The array's values for n rows."""
        if self.sparse is None:
            values = rows_of(self.values, lead, start, start + n)
        else:
            each = self.values.shape[1] if lead == 2 else 1
            dense = self.sparse[start // each : (start + n + each - 1) // each].toarray()
            values = rows_of(dense, lead, start % each, start % each + n)
        if self.bfloat:
            return (values.astype(np.int32) << 16).view(np.float32)
        if self.is_real and values.itemsize > 8:
            with np.errstate(over="ignore"):
                return values.astype(np.float64)
        return values

    def gaps(self, lead: int, start: int, n: int) -> Any:
        return rows_of(self.missing, lead, start, start + n)

    def items(self, start: int, n: int) -> list[Any]:
        """n rows as Python objects, with None for the missing."""
        if self.listed is not None:
            listed = self.listed[start : start + n]
            if len(listed) != n:
                raise InputError("shape", f"{self.name} changed while it was being read")
            return listed
        if self.parts is not None:
            return list(zip(*[part.items(start, n) for part in self.parts], strict=True))
        if self.inner is not None:
            vectors: list[Any] = [None] * n
            for row in range(start, start + n):
                if self.missing is None or not self.missing[row]:
                    vectors[row - start] = self.inner.items(self.offset(row), self.length(row))
            return vectors
        if self.values is None:
            return [self.constant] * n
        values = self.chunk(self.ndim, start, n)
        if values.dtype.kind == "M" and values.dtype != "M8[D]":
            values = values.astype("M8[us]")
        items: list[Any] = values.tolist()
        if self.categories is not None:
            for i in range(n):
                known = 0 <= items[i] < len(self.categories)
                items[i] = self.categories[items[i]] if known else None
        if self.missing is not None:
            for gap in np.flatnonzero(self.gaps(self.ndim, start, n)).tolist():
                items[gap] = None
        return items

    def item(self, row: int) -> Any:
        values = self.values
        direct = values is not None and self.missing is None and self.categories is None
        if direct and native.holds_i64(values):
            return native.i64(values, row)[0]
        return self.items(row, 1)[0]

    def holds_numbers(self) -> bool:
        return (self.is_real or self.is_whole) and self.categories is None

    def numbers(self, column: Column, start: int, n: int, times: bool) -> None:
        """Put n rows in the column as floats, with NaN for whatever is not a number or time."""
        values = self.values
        if values is not None and self.missing is None and native.holds_f64(values):
            column.borrow(values, start)
            return
        column.own()
        out = column.f64
        if self.ndim == 0:
            value = scalars.seconds(self.constant) if times else scalars.number(self.constant)
            for i in range(n):
                out[i] = value
            return
        if self.is_real and native.holds_f32(values):
            singles = native.f32(values, start)
            sums.widen(singles, n, out)
        elif self.holds_numbers():
            column.array[:n] = self.chunk(self.ndim, start, n)
        elif times and values is not None and values.dtype.kind == "M":
            moments = self.chunk(self.ndim, start, n)
            unit, multiple = np.datetime_data(moments.dtype)
            if unit not in TICKS_PER_SECOND or multiple != 1:
                unit, moments = "us", moments.astype("M8[us]")
            column.array[:n] = moments.astype(np.int64) / TICKS_PER_SECOND[unit]
            column.array[:n][np.isnat(moments)] = np.nan
        else:
            items = self.items(start, n)
            for i in range(n):
                item = items[i]
                if type(item) is float:
                    out[i] = item
                else:
                    out[i] = scalars.seconds(item) if times else scalars.number(item)
        if self.missing is not None:
            column.array[:n][self.gaps(self.ndim, start, n)] = np.nan

    def tokens(self, column: Column, start: int, n: int) -> None:
        """Put n rows of a numeric array in the column as tokens, for looking up their codes.

        A token is the integer itself, or the bits of a float.
        """
        if self.is_real:
            self.numbers(column, start, n, False)
        elif self.missing is None and native.holds_i64(self.values):
            column.borrow(self.values, start)
        else:
            column.own()
            out = column.array[:n].view(np.int64)
            out[...] = self.chunk(self.ndim, start, n)
            if self.missing is not None:
                out[self.gaps(self.ndim, start, n)] = intmap.EMPTY
