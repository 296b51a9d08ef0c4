"""What every reader is asked for, and what it gives back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pyarrow as pa

from streameval.cli.errors import quoted
from streameval.cli.reading.columns import Column


@dataclass(frozen=True)
class Request:
    columns: Mapping[str, str]  # role -> the text of its option
    format: str | None = None
    delimiter: str | None = None
    encoding: str = "utf-8-sig"
    skip_invalid: bool = False  # a line that is no row then comes back as a row of nulls


class Cells(NamedTuple):
    column: Column
    values: pa.Array


@dataclass
class Batch:
    """Some rows of the wanted columns, typed as the file has them: CSV has only text."""

    cells: list[Cells]
    lines: Sequence[int] | None = None  # the line that each row starts on, in a text file
    rows_before: int = 0

    @classmethod
    def of(
        cls, columns: list[Column], arrays: Sequence[pa.Array], lines: Sequence[int] | None = None
    ) -> "Batch":
        whole = [a.combine_chunks() if isinstance(a, pa.ChunkedArray) else a for a in arrays]
        return cls([Cells(*pair) for pair in zip(columns, whole, strict=True)], lines)

    @property
    def size(self) -> int:
        return len(self.cells[0].values)

    def role(self, role: str) -> list[Cells]:
        return [cells for cells in self.cells if cells.column.role == role]

    def place(self, row: int) -> str:
        line = "" if self.lines is None else f" (line {self.lines[row]})"
        return f"row {self.rows_before + row + 1}{line}"

    def describe(self, cells: Cells, row: int) -> str:
        value = cells.values[row]
        if pa.types.is_temporal(value.type):
            value = value.cast(pa.string())
        shown = "an empty value" if value.as_py() in (None, "") else quoted(value.as_py())
        return f"{self.place(row)}, column {quoted(cells.column.name)}: {shown}"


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
