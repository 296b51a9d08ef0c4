"""What every reader is asked for, and what it gives back."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import pyarrow as pa

from streameval.cli.errors import Refusal, quoted
from streameval.cli.reading.columns import Column, Wanted, locate


@dataclass(frozen=True)
class Request:
    wanted: Sequence[Wanted]
    format: str | None = None
    delimiter: str | None = None
    quoting: str | None = None
    encoding: str = "utf-8-sig"
    # With `skip_invalid`, a malformed line comes back as a row of nulls.
    skip_invalid: bool = False
    outside: Collection[str] = ()  # columns that the file may lack; they come back as nulls

    def locate(self, header: Sequence[str]) -> list[Column]:
        return locate(header, self.wanted, self.outside)


class Cells(NamedTuple):
    column: Column
    values: pa.Array
    origin: Callable[[int], str] | None = None  # a row's place, if it came from another file

    @property
    def is_absent(self) -> bool:
        """Whether neither the file nor the names of its folders have this column."""
        return not self.column.positions and self.values.type == pa.null()


@dataclass
class Batch:
    """Some rows of the wanted columns, typed as the file has them: CSV has only text."""

    cells: list[Cells]
    lines: Sequence[int] | None = None  # the line that each row starts on, in a text file
    text: Callable[[int], str] | None = None  # a row as a CSV file has it, with all its columns
    path: str = ""
    format: str = ""
    rows_before: int = 0
    kept: Any = None  # each row's place in the batch as read, if some were dropped
    share: float = 0.0  # how much of the file has been read, where that is known

    @classmethod
    def of(
        cls,
        columns: list[Column],
        arrays: Mapping[int, pa.Array],
        lines: Sequence[int] | None = None,
        text: Callable[[int], str] | None = None,
    ) -> "Batch":
        """`arrays` are the values at each position of the header that `columns` need."""
        size = len(next(iter(arrays.values())))
        cells = [Cells(c, _one(c, arrays) if c.positions else pa.nulls(size)) for c in columns]
        return cls(cells, lines, text)

    @property
    def size(self) -> int:
        return len(self.cells[0].values)

    def role(self, role: str) -> list[Cells]:
        return [cells for cells in self.cells if cells.column.wanted.role == role]

    def as_read(self, row: int) -> int:
        """The row's index for `lines` and `text`."""
        return row if self.kept is None else int(self.kept[row])

    def place(self, row: int) -> str:
        row = self.as_read(row)
        line = "" if self.lines is None else f" (line {self.lines[row]})"
        return f"row {self.rows_before + row + 1}{line}"

    def describe(self, cells: Cells, row: int) -> str:
        value = cells.values[row]
        if pa.types.is_temporal(value.type):
            value = value.cast(pa.string())
        shown = "an empty value" if value.as_py() in (None, "") else quoted(value.as_py())
        joined = f", joined to {cells.origin(row)}" if cells.origin else ""
        return f"{self.place(row)}{joined}, column {quoted(cells.column.name)}: {shown}"


def _one(column: Column, arrays: Mapping[int, pa.Array]) -> pa.Array:
    """One column's values. If the header repeats its name, the copies must agree."""
    first, *copies = (
        a.combine_chunks() if isinstance(a, pa.ChunkedArray) else a
        for a in map(arrays.__getitem__, column.positions)
    )
    for copy in copies:
        if not copy.equals(first) and [*map(as_text, copy.to_pylist())] != [
            *map(as_text, first.to_pylist())
        ]:
            numbers = " and ".join(str(position + 1) for position in column.positions)
            choices = " or ".join(quoted(f"{column.name}#{n + 1}") for n in range(len(copies) + 1))
            raise Refusal(
                f"columns {numbers} are all called {quoted(column.name)}, and they differ. "
                f"Choose one as {choices}"
            )
    return first


def as_text(value: object) -> str | None:
    """A typed value as a CSV file would spell it, so that all formats give one result."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, bytes):
        return value.decode()
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return None if value != value else str(value)
