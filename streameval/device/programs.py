"""Programs, which say once how the rows of a batch are reduced, and two ways to run them.

A program is a function of `ops` and of the batch's columns and sizes. With `Eager` for `ops`, the
array library carries out each step at once, on the whole batch. With `Tracer`, the steps are
written down as the source of one Triton kernel, which carries them out on each tile of rows.

A program must not look at a value from Python, which would make the host wait for the GPU. It
passes a column through `real` or `whole` before any arithmetic, so that both ways round alike.
The first array that it is given has one item for each row.
"""

from __future__ import annotations

from typing import Any, NamedTuple, Protocol

from streameval.device.cuda import Transport

Tables = dict[Any, tuple[int, bool]]
"""For each table that a program tallies: how many cells it has, and whether they are floats."""


class Results(NamedTuple):
    """What a program works out.

    Attributes:
        cells: Numbers that each sum up the whole tile.
        tallies: For each table, pairs of the cell that a row adds to and how much it adds.
        tallied: Which rows add to the tables.
        columns: Whole numbers, one for each row.
    """

    cells: list[Any]
    tallies: dict[Any, list[tuple[Any, Any]]]
    tallied: Any
    columns: dict[Any, Any]


class Outputs(NamedTuple):
    """The results on the device: (tiles, cells) floats, (cells, copies) tables, and the columns."""

    cells: Any
    tables: dict[Any, Any]
    columns: dict[Any, Any]


class Program(Protocol):
    def __call__(self, ops: Any, given: dict[Any, Any]) -> Results: ...


def copies_of(cells: int) -> int:
    """How many copies of a table to keep, so that neighbouring rows do not contend for one cell."""
    return max(1, min(256, 1 << 18 >> cells.bit_length()))


def run(transport: Transport, program: Program, given: dict[Any, Any], tables: Tables) -> Outputs:
    """Run a program as one Triton kernel, or else step by step."""
    column = next(iter(given.values()))
    outputs: Outputs | None = transport.fused("run", column, program, given, tables)
    return outputs or Eager(transport, column).run(program, given, tables)


class Eager:
    """The operations of NumPy or PyTorch. The whole batch is one tile.

    Attributes:
        n, row: The number of rows in the batch, and the position of each.
        exists: Which rows of the tile are in the batch.
    """

    def __init__(self, transport: Transport, column: Any) -> None:
        self.transport, self.xp, self.device = transport, transport.xp, column.device
        self.n = len(column)
        self.row = self.xp.arange(self.n, device=self.device)
        self.exists = self.row < self.n
        self.zero = self.xp.zeros((), dtype=self.xp.float64, device=self.device)

    def __getattr__(self, name: str) -> Any:
        """`where`, `exp`, `log`, `log1p`, `sum` and `amax` are the library's own."""
        return getattr(self.xp, name)

    def is_real(self, column: Any) -> bool:
        return "float" in str(column.dtype)

    def real(self, x: Any) -> Any:
        return self.transport.cast(x, self.xp.float64)

    def whole(self, x: Any) -> Any:
        return self.transport.cast(x, self.xp.int64)

    def bits(self, x: Any) -> Any:
        return x.view(self.xp.int64)

    def count(self, rows: Any) -> Any:
        return self.real(rows.sum())

    def at(self, array: Any, index: Any) -> Any:
        return array[index]

    def run(self, program: Program, given: dict[Any, Any], tables: Tables) -> Outputs:
        xp, results, filled = self.xp, program(self, given), {}
        for name, (size, is_real) in tables.items():
            copies, dtype = copies_of(size), xp.float64 if is_real else xp.int64
            copy = self.row % copies
            table = xp.zeros(size * copies, dtype=dtype, device=self.device)
            for pair in results.tallies[name]:
                cell, amount = (xp.where(results.tallied, each, 0) for each in pair)
                self.transport.add_at(table, cell * copies + copy, amount)
            filled[name] = table.reshape(size, copies)
        cells = xp.stack(results.cells).reshape(1, -1) if results.cells else None
        return Outputs(cells, filled, results.columns)
