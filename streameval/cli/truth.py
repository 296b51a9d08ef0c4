"""`--truth FILE --on COL`: the truth from other files, paired with the predictions by id."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import accumulate

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from streameval.cli import reading
from streameval.cli.errors import Refusal, about, quoted
from streameval.cli.reading.batch import Batch, Cells, Request
from streameval.cli.reading.columns import Column, Wanted
from streameval.cli.values import labels
from streameval.cli.values.numbers import plain

Rows = NDArray[np.int64]

_SEPARATOR = "\x1f"  # between the parts of an id of several columns
_EITHER = ("w", "t", "by")  # the roles that may be in either file
# Arrow hashes all the ids of the truth again for each look-up, so there must be few of them.
_LOOK_UPS = 3


class Truth:
    """Holds the ids and the wanted columns of the truth in memory, while predictions stream by.

    Attributes:
        request: What is left to read from the files of predictions.
    """

    def __init__(self, files: list[str], on: str, request: Request) -> None:
        wanted = [*request.wanted, Wanted("id", on)]
        optional = [each.text.split(",") for each in wanted if each.role in _EITHER]
        own = replace(
            request,
            wanted=[each for each in wanted if each.role != "y_pred"],
            outside=[name for names in optional for name in names],
        )
        # --format is meant for the predictions, unless the truth's name does not tell either.
        if reading.format_of(files[0], Request([]))[0]:
            own = replace(own, format=None)
        self._batches: list[Batch] = []
        ids, pieces = [], dict[Column, list[pa.Array]]()
        for batch in reading.read_all(files, own):
            if batch.size:
                ids.append(_ids(batch))
                self._batches.append(replace(batch, cells=[], text=None))
                for cells in batch.cells:
                    if cells.column.wanted.role != "id":
                        column = cells.column._replace(positions=())
                        pieces.setdefault(column, []).append(cells.values)
        if not ids:
            raise Refusal(f"--truth {files[0]} has no rows")
        self._starts = [0, *accumulate(map(len, ids))]
        self._ids = pa.concat_arrays(ids)
        self._columns = {
            column: _joined(arrays, len(self._ids), column)
            for column, arrays in pieces.items()
            if column.wanted.role == "y_true" or any(a.type != pa.null() for a in arrays)
        }
        self._refuse_repeats()
        self.request = replace(
            request,
            wanted=[each for each in wanted if each.role != "y_true"],
            outside=[column.name for column in self._columns if column.wanted.role in _EITHER],
        )
        self._is_used = np.zeros(len(self._ids), bool)
        self._repeats, self._strays = _Tally(), _Tally()

    def join(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        """The batches, with the columns of the truth and without the rows that have no partner."""
        waiting, rows = [], 0
        for batch in batches:
            waiting.append(replace(batch, text=None))
            rows += batch.size
            if rows * _LOOK_UPS >= len(self._ids):
                yield from self._look_up(waiting)
                waiting, rows = [], 0
        yield from self._look_up(waiting)

    def unmatched(self, are_allowed: bool) -> dict[str, int]:
        """How many rows of each side had no partner. Call it after all the batches were joined."""
        if self._repeats.count:
            raise Refusal(
                f"an id is repeated in {_rows(self._repeats.count)} of the predictions, such as "
                f"{self._repeats.example}. Remove the repeats, or add columns to --on"
            )
        unused = np.flatnonzero(~self._is_used)
        if not are_allowed or len(unused) == len(self._ids):
            problems = []
            if self._strays.count:
                rows, example = _rows(self._strays.count), self._strays.example
                problems.append(f"{rows} of the predictions, such as {example}")
            if len(unused):
                rows, example = _rows(len(unused)), self._example(unused[0])
                problems.append(f"{rows} of the truth, such as {example}")
            if problems:
                remedy = "To leave such rows out and count them, add --allow-unmatched"
                advice = remedy if self._is_used.any() else "No id is in both; see --on"
                raise Refusal(f"there is no partner for {'; nor for '.join(problems)}. {advice}")
        return {"predictions": self._strays.count, "truth": len(unused)}

    def _look_up(self, batches: list[Batch]) -> Iterator[Batch]:
        ids = [_ids(batch) for batch in batches]
        partners = self._find(pa.chunked_array(ids, pa.large_string()))
        start = 0
        for batch, own in zip(batches, ids, strict=True):
            found = partners[start : start + batch.size]
            start += batch.size
            self._strays.add(found < 0, batch, own)
            kept = np.flatnonzero(found >= 0)
            found = found[kept]
            is_repeat = np.zeros(batch.size, bool)
            is_repeat[kept] = True
            firsts = np.unique(found, return_index=True)[1]
            is_repeat[kept[firsts]] = self._is_used[found[firsts]]
            self._repeats.add(is_repeat, batch, own)
            self._is_used[found] = True
            yield self._paired(batch, kept, found)

    def _paired(self, batch: Batch, kept: Rows, found: Rows) -> Batch:
        def joined(column: Column) -> Cells:
            values = self._columns[column].take(found)
            return Cells(column, values, lambda row: self._place(found[row]))

        cells = [joined(column) for column in self._columns if column.wanted.role == "y_true"]
        for column, values, _ in batch.cells:
            is_ours = not column.positions and values.type == pa.null() and column in self._columns
            cells.append(joined(column) if is_ours else Cells(column, values.take(kept)))
        return replace(batch, cells=cells, kept=kept)

    def _find(self, ids: pa.Array) -> Rows:
        """The first row of the truth that has each id, or -1."""
        rows: Rows = pc.index_in(ids, self._ids, skip_nulls=True).fill_null(-1).to_numpy()
        return rows

    def _refuse_repeats(self) -> None:
        firsts = self._find(self._ids)
        repeats = np.flatnonzero((firsts >= 0) & (firsts != np.arange(len(firsts))))
        if len(repeats):
            raise Refusal(
                f"an id is repeated in {_rows(len(repeats))} of the truth, such as "
                f"{self._example(repeats[0])}. Remove the repeats, or add columns to --on"
            )

    def _place(self, row: int) -> str:
        index = bisect_right(self._starts, row) - 1
        batch = self._batches[index]
        return f"{batch.path}, {batch.place(row - self._starts[index])}"

    def _example(self, row: int) -> str:
        return f"{_shown(self._ids[row])} in {self._place(row)}"


class _Tally:
    """How many rows have some fault, and the first of them."""

    count = 0
    example = ""

    def add(self, has_fault: NDArray[np.bool_], batch: Batch, ids: pa.Array) -> None:
        if not self.count and has_fault.any():
            row = int(has_fault.argmax())
            self.example = f"{_shown(ids[row])} in {batch.path}, {batch.place(row)}"
        self.count += int(has_fault.sum())


def _rows(count: int) -> str:
    return f"{count:,} row{'s' * (count != 1)}"


def _shown(id_: pa.Scalar) -> str:
    return quoted(id_.as_py().replace(_SEPARATOR, ", ")) if id_.is_valid else "an empty id"


def _ids(batch: Batch) -> pa.Array:
    """Ids are text, as group names are, so that they are the same in every format."""
    with about(batch.path):
        keys = [labels.keys(cells).dictionary_decode() for cells in batch.role("id")]
    parts = [key.cast(pa.large_string()) for key in keys]
    return pc.binary_join_element_wise(*parts, pa.scalar(_SEPARATOR, pa.large_string()))


def _joined(arrays: list[pa.Array], size: int, column: Column) -> pa.Array:
    """One array, which is text if the files disagree on its type."""
    if sum(map(len, arrays)) != size:
        raise Refusal(f"only some of the files of --truth have the column {quoted(column.name)}")
    arrays = list(map(plain, arrays))
    if len({array.type for array in arrays}) > 1 or arrays[0].type == pa.string():
        with about("--truth"):
            arrays = [array.cast(pa.large_string()) for array in arrays]
    return pa.concat_arrays(arrays)
