"""A table that prints aligned on a terminal and shows as HTML in a notebook."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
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
        header, body, footer, notes = self._written(max_rows)
        widths = [max(map(width, column)) for column in zip(header, *body, *footer, strict=True)]

        def line(cells: list[str]) -> str:
            gaps = (" " * (room - width(cell)) for cell, room in zip(cells, widths, strict=True))
            return "  ".join(
                cell + gap if column < self.keys else gap + cell
                for column, (cell, gap) in enumerate(zip(cells, gaps, strict=True))
            ).rstrip()

        rule = line(["-" * room for room in widths])
        lines = [label(self.title, 200), line(header), rule, *map(line, body)]
        if footer:
            lines += [rule, *map(line, footer)]
        return "\n".join(lines + notes)

    def html(self, max_rows: int | None = MAX_ROWS) -> str:
        """An HTML fragment in which all text is escaped. `max_rows` is as for `text`."""
        header, body, footer, notes = self._written(max_rows)

        sides = ["left"] * self.keys + ["right"] * len(header)

        def section(name: str, tag: str, rows: list[list[str]]) -> str:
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

    def _written(
        self, max_rows: int | None
    ) -> tuple[list[str], list[list[str]], list[list[str]], list[str]]:
        """The header, the rows to show, the footer and the notes, all as text."""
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
        by_column = list(zip(*shown, *self.footer, strict=True))[:columns]
        written = [(labels if i < self.keys else numbers)(c) for i, c in enumerate(by_column)]
        lines = list(map(list, zip(*written, strict=True)))
        body, footer = lines[: len(shown)], lines[len(shown) :]
        if is_cut:
            body.insert(len(body) - len(body) // 2, ["..."] * columns)
        return [label(name) for name in self.header[:columns]], body, footer, notes
