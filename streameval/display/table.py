"""A table that prints aligned on a terminal and shows as HTML in a notebook."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from itertools import repeat
from typing import Any

from streameval.display.cells import label, labels, numbers, width

MAX_ROWS = 60
MAX_COLUMNS = 16


@dataclass(frozen=True, repr=False)
class Table:
    """Rows of values under a title. It prints aligned, and shows as HTML in a notebook.

    Attributes:
        title: The line above the table.
        header: One name for each column.
        rows: Every row, at full precision. A cell of `None` among the numbers is left blank.
        keys: How many leading columns hold labels. The others hold numbers, each in one format.
        footer: Rows that sum up the others. They are always shown.
        notes: Lines under the table.
    """

    title: str
    header: Sequence[object]
    rows: Sequence[Sequence[Any]]
    keys: int = 1
    footer: Sequence[Sequence[Any]] = ()
    notes: Sequence[str] = ()

    def text(self, max_rows: int | None = MAX_ROWS) -> str:
        """Aligned plain text.

        Args:
            max_rows: Past this many rows the middle ones are left out, as are the columns past
                the sixteenth. None shows everything.
        """
        columns, height, notes = self._written(max_rows)
        padded = [_padded(column, index < self.keys) for index, column in enumerate(columns)]
        header, *lines = map(str.rstrip, map("  ".join, zip(*padded, strict=True)))
        rule = "  ".join("-" * width(column[0]) for column in padded)
        footer = [rule, *lines[height:]] if self.footer else []
        return "\n".join([label(self.title, 200), header, rule, *lines[:height], *footer, *notes])

    def html(self, max_rows: int | None = MAX_ROWS) -> str:
        """An HTML fragment in which all text is escaped. `max_rows` is as for `text`."""
        columns, height, notes = self._written(max_rows)
        header, *rows = zip(*columns, strict=True)
        body, footer = rows[:height], rows[height:]
        sides = ["left"] * self.keys + ["right"] * len(header)

        def section(name: str, tag: str, rows: list[tuple[str, ...]]) -> str:
            lines = (
                "".join(
                    f'<{tag} style="text-align:{side};padding:.2em .6em">{escape(cell)}</{tag}>'
                    for side, cell in zip(sides, row, strict=False)
                )
                for row in rows
            )
            return f"<{name}>{''.join(f'<tr>{line}</tr>' for line in lines)}</{name}>"

        # Without these classes a notebook typesets a label such as "$5-$10" as mathematics.
        return (
            '<div class="streameval tex2jax_ignore mathjax_ignore">'
            '<table style="font-variant-numeric:tabular-nums">'
            f'<caption style="caption-side:top;text-align:left">{escape(label(self.title, 200))}'
            f"</caption>{section('thead', 'th', [header])}{section('tbody', 'td', body)}"
            f"{section('tfoot', 'th', footer) if footer else ''}</table>"
            f"{''.join(f'<p>{escape(note)}</p>' for note in notes)}</div>"
        )

    def __repr__(self) -> str:
        return self.text()

    def _repr_html_(self) -> str:
        return self.html()

    def _written(self, max_rows: int | None) -> tuple[list[list[str]], int, list[str]]:
        """Each column as text under its name, how many rows precede the footer, and the notes."""
        notes = [label(note, 200) for note in self.notes]
        total, columns = len(self.rows), len(self.header)
        if max_rows is not None and columns > MAX_COLUMNS:
            notes.insert(0, f"{MAX_COLUMNS} of {columns:,} columns shown.")
            columns = MAX_COLUMNS
        is_cut = max_rows is not None and total > max_rows
        shown = list(self.rows)
        if max_rows is not None and is_cut:
            del shown[max_rows - max_rows // 2 : total - max_rows // 2]
            notes.insert(0, f"{max_rows:,} of {total:,} lines shown.")
        rows, written = [*shown, *self.footer], []
        for index, name in enumerate(self.header[:columns]):
            cells = (labels if index < self.keys else numbers)([row[index] for row in rows])
            if is_cut:
                cells.insert(len(shown) - len(shown) // 2, "...")
            written.append([label(name), *cells])
        return written or [[""]], len(shown) + is_cut, notes


def _padded(cells: list[str], on_the_left: bool) -> list[str]:
    """A column's cells, all as wide on a terminal as the widest."""
    pad = str.ljust if on_the_left else str.rjust
    if "".join(cells).isascii():
        return list(map(pad, cells, repeat(max(map(len, cells)))))
    room = max(map(width, cells))
    return [pad(cell, room - width(cell) + len(cell)) for cell in cells]
