"""`--truth FILE --on COL`: the truth from other files, paired with the predictions by id."""

from bisect import bisect_right
from dataclasses import replace
from itertools import accumulate

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from streameval.cli import reading
from streameval.cli.errors import Refusal, about, quoted
from streameval.cli.ids import IdIndex, Rows
from streameval.cli.reading.batch import Batch, Cells, Request
from streameval.cli.reading.columns import Column, Wanted
from streameval.cli.values import labels
from streameval.cli.values.numbers import plain

_SEPARATOR = "\x1f"  # between the parts of an id of several columns
# The roles whose columns may be in either file.
_EITHER = ("w", "t", "by", "unit", "query", "scale", "squared_scale")


class Truth:
    """Holds the ids and the wanted columns of the truth in memory, while predictions stream by.

    Attributes:
        request: What is left to read from the files of predictions.
    """

    def __init__(self, files: list[str], on: str, request: Request) -> None:
        wanted = [*request.wanted, Wanted("id", on)]
        optional = [name for role, text in wanted if role in _EITHER for name in text.split(",")]
        own = replace(
            request,
            wanted=[each for each in wanted if each.role != "y_pred"],
            outside=optional,
        )
        # --format is for the predictions. It applies to the truth only if that file's name does not
        # tell its format.
        if reading.format_of(files[0], Request([]))[0]:
            own = replace(own, format=None)
        self._batches: list[Batch] = []
        ids = []
        pieces: dict[Column, list[pa.Array]] = {}
        for batch in reading.read_all(files, own):
            if batch.size:
                ids.append(_ids(batch))
                self._batches.append(replace(batch, cells=[], text=None))
                for cells in batch.cells:
                    if cells.column.wanted.role != "id" and not cells.is_absent:
                        column = cells.column._replace(positions=())
                        pieces.setdefault(column, []).append(cells.values)
        if not ids:
            raise Refusal(f"--truth {files[0]} has no rows")
        self._starts = [0, *accumulate(map(len, ids))]
        self._index = IdIndex(ids)
        if len(repeats := self._index.repeats()):
            raise _repeated("truth", len(repeats), self._example(repeats[0]))
        self._columns = {
            column: _joined(arrays, self._starts[-1], column) for column, arrays in pieces.items()
        }
        if not any(column.wanted.role == "y_true" for column in self._columns):
            raise Refusal(f"--truth {files[0]} has no column for --y-true")
        self.request = replace(
            request,
            wanted=[each for each in wanted if each.role != "y_true"],
            outside=[column.name for column in self._columns if column.wanted.role in _EITHER],
        )
        self._is_used = np.zeros(self._starts[-1], bool)
        self._repeats, self._strays = _Tally(), _Tally()

    def join(self, batch: Batch) -> Batch:
        """The batch with the columns of the truth, and without the rows that have no partner."""
        ids = _ids(batch)
        found = self._index.find(ids)
        self._strays.add(found < 0, batch, ids)
        kept = np.flatnonzero(found >= 0)
        found = found[kept]
        firsts = np.unique(found, return_index=True)[1]
        is_repeat = np.zeros(batch.size, bool)
        is_repeat[kept] = True
        is_repeat[kept[firsts]] = self._is_used[found[firsts]]
        self._repeats.add(is_repeat, batch, ids)
        self._is_used[found] = True
        return self._paired(batch, kept, found)

    def unmatched(self, are_allowed: bool) -> dict[str, int]:
        """How many rows of each side had no partner. Call it after all the batches were joined."""
        if self._repeats.count:
            raise _repeated("predictions", self._repeats.count, self._repeats.example)
        unused = np.flatnonzero(~self._is_used)
        if not are_allowed or len(unused) == self._starts[-1]:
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

    def _paired(self, batch: Batch, kept: Rows, found: Rows) -> Batch:
        def joined(column: Column) -> Cells:
            values = self._columns[column].take(found)
            return Cells(column, values, lambda row: self._place(found[row]))

        cells = [joined(column) for column in self._columns if column.wanted.role == "y_true"]
        for own in batch.cells:
            if own.is_absent and own.column in self._columns:
                cells.append(joined(own.column))
            else:
                cells.append(own._replace(values=plain(own.values).take(kept)))
        return replace(batch, cells=cells, kept=kept)

    def _place(self, row: int) -> str:
        index = bisect_right(self._starts, row) - 1
        batch = self._batches[index]
        return f"{batch.path}, {batch.place(row - self._starts[index])}"

    def _example(self, row: int) -> str:
        return f"{_shown(self._index.ids[row])} in {self._place(row)}"


class _Tally:
    """How many rows have some fault, and the first of them."""

    count = 0
    example = ""

    def add(self, has_fault: NDArray[np.bool_], batch: Batch, ids: pa.Array) -> None:
        if not self.count and has_fault.any():
            row = int(has_fault.argmax())
            self.example = f"{_shown(ids[row])} in {batch.path}, {batch.place(row)}"
        self.count += int(has_fault.sum())


def _repeated(side: str, count: int, example: str) -> Refusal:
    return Refusal(
        f"an id is repeated in {_rows(count)} of the {side}, such as {example}. "
        "Remove the repeats, or add columns to --on"
    )


def _rows(count: int) -> str:
    return f"{count:,} row{'s' * (count != 1)}"


def _shown(id_: pa.Scalar) -> str:
    return quoted(id_.as_py().replace(_SEPARATOR, ", ")) if id_.is_valid else "an empty id"


def _ids(batch: Batch) -> pa.Array:
    """Ids are text, as group names are, so that they are the same in every format."""
    with about(batch.path):
        keys = [labels.names(cells) for cells in batch.role("id")]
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
