"""The keys of `--by`, numbered once for the whole run.

A run may have a million keys, and most of them in every batch. Each key keeps its number from batch
to batch, so it is converted to tidy text only when it first comes.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streameval.cli.reading.batch import Cells
from streameval.cli.values import labels
from streameval.cli.values.numbers import from_numpy, is_text, to_numpy
from streameval.intake.batch import RowKeys
from streameval.intake.texts import TextCodes
from streameval.native import Array
from streameval.rows.intmap import IntMap, unknown


class _Column:
    """One column of keys. `keys` has the key of each number, as a tuple of one."""

    def __init__(self) -> None:
        self.keys: list[tuple[Any, ...]] = []
        self._texts, self._integers = TextCodes(), IntMap()

    def read(self, cells: Cells) -> Array:
        values = cells.values
        is_coded = pa.types.is_dictionary(values.type) and not values.null_count
        if is_coded and len(values.dictionary) <= len(values):
            known = self.read(cells._replace(values=values.dictionary))
            return np.asarray(known[to_numpy(values.indices)])
        values = labels.flat(cells)

        def spelled(distinct: pa.Array) -> Array:
            return self._number(labels.names(cells._replace(values=distinct)), True)

        if is_text(values):
            return self._number(values, False)
        if pa.types.is_signed_integer(values.type) and not values.null_count:
            return _cached(self._integers, to_numpy(values), lambda new: spelled(from_numpy(new)))
        encoded = pc.dictionary_encode(values, null_encoding="encode")
        numbers: Array = spelled(encoded.dictionary).take(to_numpy(encoded.indices))
        return numbers

    def _number(self, texts: pa.Array, are_tidy: bool) -> Array:
        numbers = self._texts.encode(pa.chunked_array([texts]))
        new = self._texts.texts[len(self.keys) :]
        self.keys += zip(new if are_tidy else map(labels.key, new))
        return numbers


class _Joined:
    """Numbers each combination of a key of the earlier columns with a key of one more."""

    def __init__(self, earlier: "_Column | _Joined", last: _Column) -> None:
        self.keys: list[tuple[Any, ...]] = []
        self._earlier, self._last, self._pairs = earlier, last, IntMap()

    def number(self, earlier: Array, last: Array) -> Array:
        return _cached(self._pairs, earlier << 32 | last, self._add)

    def _add(self, pairs: Array) -> Array:
        first = len(self.keys)
        for pair in pairs.tolist():
            self.keys.append(self._earlier.keys[pair >> 32] + self._last.keys[pair & 0xFFFFFFFF])
        return np.arange(first, len(self.keys))


class KeyReader:
    def __init__(self) -> None:
        self._columns: dict[str, _Column] = {}
        self._joined: dict[tuple[str, ...], _Joined] = {}

    def read(self, cells: Cells) -> Array:
        """The number of each row's key in one column. Two numbers may stand for one key."""
        if cells.column.name not in self._columns:
            self._columns[cells.column.name] = _Column()
        return self._columns[cells.column.name].read(cells)

    def by(self, columns: dict[str, Array]) -> RowKeys:
        """The `by=` of an update, from what `read` gave for each column."""
        names = tuple(columns)
        known: _Column | _Joined = self._columns[names[0]]
        numbers = columns[names[0]]
        for count, name in enumerate(names[1:], 2):
            known = self._joined.setdefault(names[:count], _Joined(known, self._columns[name]))
            numbers = known.number(numbers, columns[name])
        return RowKeys(names, known.keys, numbers)


def _cached(cache: IntMap, integers: Array, find: Callable[[Array], Array]) -> Array:
    """The number of each integer. `find` gives those of the integers that the cache lacks."""
    numbers = cache.get_all(integers)
    if numbers.min() < 0:
        new = unknown(integers, numbers)
        found = find(new)
        cache.put_all(new, found)
        numbers = cache.get_all(integers)
        numbers[numbers < 0] = found[0]  # the lowest 64-bit integer, which no cache can hold
    return numbers
