"""Writes down the steps of a program as the source of a Triton kernel."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

from streameval.device.programs import Program

HEAD = """def reduce_tile({parameters}, n: tl.int64, cells, ROWS: tl.constexpr):
    tile = tl.program_id(0).to(tl.int64)
    row = tile * ROWS + tl.arange(0, ROWS)
    exists = row < n"""


def _operator(form: str) -> Callable[..., Symbol]:
    return lambda self, *others: self.tracer.step(form, self, *others)


class Symbol:
    """A variable of the kernel. Each operation on it adds a line to the kernel's source."""

    def __init__(self, tracer: Tracer, name: str) -> None:
        self.tracer, self.name = tracer, name

    __add__ = __radd__ = _operator("{} + {}")
    __mul__ = __rmul__ = _operator("{} * {}")
    __sub__, __rsub__ = _operator("{} - {}"), _operator("{1} - {0}")
    __truediv__, __rtruediv__ = _operator("{} / {}"), _operator("{1} / {0}")
    __floordiv__, __xor__ = _operator("{} // {}"), _operator("{} ^ {}")
    __and__, __or__, __invert__ = _operator("{} & {}"), _operator("{} | {}"), _operator("{} == 0")
    __neg__, __abs__ = _operator("-{}"), _operator("tl.abs({})")
    __lt__, __le__ = _operator("{} < {}"), _operator("{} <= {}")
    __gt__, __ge__ = _operator("{} > {}"), _operator("{} >= {}")
    __eq__, __ne__ = _operator("{} == {}"), _operator("{} != {}")  # type: ignore[assignment]

    def __bool__(self) -> bool:
        raise TypeError("a program cannot branch on a value")


class Given(Symbol):
    """An array that the kernel is given. The tile's rows of it are loaded only if they are used."""

    def __init__(self, tracer: Tracer, pointer: str, dtype: Any) -> None:
        self.tracer, self.pointer, self.dtype = tracer, pointer, dtype

    @cached_property
    def name(self) -> str:  # type: ignore[override]
        return self.tracer.step(f"tl.load({self.pointer} + row, exists, 0)").name


class Kernel(NamedTuple):
    """A kernel's source, how many cells it writes for a tile, and the columns that it writes.

    Its arguments are what the program is given; each table, and how many copies that has; the
    columns to write; the number of rows; the cells to write; and the number of rows in a tile.
    """

    source: str
    cells: int
    columns: list[Any]


class Tracer:
    """The operations of `programs.Eager`, as lines of Triton. No step is written twice."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.steps: dict[str, Symbol] = {}
        self.n, self.row, self.exists = (Symbol(self, name) for name in ("n", "row", "exists"))
        self.zero = self._variable(0.0)

    def _variable(self, value: Any) -> Symbol:
        """A value as a variable. A constant gets 64 bits, or Triton would round it to 32."""
        if isinstance(value, Symbol):
            return value
        if isinstance(value, float):
            return self.step(f"tl.full((), float('{float(value)!r}'), tl.float64)")
        return self.step(f"tl.full((), {int(value)}, tl.int64)")

    def step(self, form: str, *operands: Any) -> Symbol:
        expression = form.format(*(self._variable(each).name for each in operands))
        if expression not in self.steps:
            self.steps[expression] = Symbol(self, f"v{len(self.steps)}")
            self.lines.append(f"{self.steps[expression].name} = {expression}")
        return self.steps[expression]

    def is_real(self, column: Given) -> bool:
        return "float" in str(column.dtype)

    def real(self, x: Symbol) -> Symbol:
        return self.step("{}.to(tl.float64)", x)

    def whole(self, x: Symbol) -> Symbol:
        return self.step("{}.to(tl.int64)", x)

    def bits(self, x: Symbol) -> Symbol:
        return self.step("{}.to(tl.int64, bitcast=True)", x)

    def count(self, rows: Symbol) -> Symbol:
        return self.real(self.sum(self.step("{}.to(tl.int32)", rows)))

    def at(self, array: Given, index: Any) -> Symbol:
        """The index must be within the array, even for a row that does not exist."""
        return self.step(f"tl.load({array.pointer} + {{}})", index)

    def where(self, condition: Symbol, x: Any, otherwise: Any) -> Symbol:
        return self.step("tl.where({}, {}, {})", condition, x, otherwise)

    def exp(self, x: Symbol) -> Symbol:
        return self.step("tl.exp({})", x)

    def log(self, x: Symbol) -> Symbol:
        return self.step("tl.log({})", x)

    def log1p(self, x: Symbol) -> Symbol:
        """log(1 + x), which Triton's interpreter lacks. The quotient corrects for rounding."""
        rounded = 1.0 + x
        return self.where(rounded == 1.0, x, self.log(rounded) * (x / (rounded - 1.0)))

    def sum(self, x: Symbol) -> Symbol:
        return self.step("tl.sum({}, 0)", x)

    def amax(self, x: Symbol) -> Symbol:
        return self.step("tl.max({}, 0)", x)


def trace(program: Program, types: dict[Any, Any], tables: list[Any]) -> Kernel:
    """`types` has the dtype of each column that the program is given, and "" for each size."""
    ops, parameters, given = Tracer(), [], {}
    for i, (name, dtype) in enumerate(types.items()):
        parameters.append(f"given{i}" if dtype else f"given{i}: tl.int64")
        given[name] = Given(ops, f"given{i}", dtype) if dtype else Symbol(ops, f"given{i}")
    results, lines = program(ops, given), ops.lines
    for i, table in enumerate(tables):
        parameters += [f"table{i}", f"copies{i}: tl.int64"]
        for cell, amount in results.tallies[table]:
            address = f"table{i} + {cell.name} * copies{i} + (row & (copies{i} - 1))"
            lines.append(
                f"tl.atomic_add({address}, {amount.name}, {results.tallied.name}, sem='relaxed')"
            )
    for i, column in enumerate(results.columns.values()):
        parameters.append(f"column{i}")
        lines.append(f"tl.store(column{i} + row, {column.name}, exists)")
    for i, cell in enumerate(results.cells):
        lines.append(f"tl.store(cells + tile * {len(results.cells)} + {i}, {cell.name})")
    source = "\n    ".join([HEAD.format(parameters=", ".join(parameters)), *lines])
    return Kernel(source + "\n", len(results.cells), list(results.columns))
