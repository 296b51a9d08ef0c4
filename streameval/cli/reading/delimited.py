"""CSV and TSV.

Arrow parses every block in which one line is one row. It cannot say on which line a row of any
other block starts, and it lets an unclosed quote swallow rows, so those blocks go to `csv`.
"""

import csv
import io
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from typing import TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from streameval.cli.errors import Refusal, quoted
from streameval.cli.reading.batch import Batch, Request
from streameval.cli.reading.columns import Column, MissingColumn, fold, locate
from streameval.cli.reading.lines import MAX_LINE, blocks, for_arrow, next_line

HEADER_WITHIN = 100


@dataclass(frozen=True)
class _Header:
    line: int
    delimiter: str
    names: list[str]
    columns: list[Column]

    def is_repeated_in(self, row: list[str]) -> bool:
        """Files joined end to end repeat it. Single letters in another case may be labels."""
        if len(row) != len(self.names) or fold(row[-1]) != fold(self.names[-1]):
            return False
        tidy = fold if any(len(name.strip()) > 1 for name in self.names) else str.strip
        return list(map(tidy, row)) == list(map(tidy, self.names))


def read(text: TextIO, request: Request) -> Iterator[Batch]:
    csv.field_size_limit(MAX_LINE)
    header = _find_header(text, request)
    line = header.line + 1
    # Even a file with no rows tells which columns it has.
    yield Batch.of(header.columns, [pa.nulls(0, pa.string()) for _ in header.columns])
    for block in blocks(text):
        if batch := _line_a_row(block, header, line):
            line += batch.size
        else:
            batch, line = _row_by_row(block, text, header, line, request.skip_invalid)
        yield batch


def _find_header(text: TextIO, request: Request) -> _Header:
    """The header is the first line that has the wanted columns. Titles may stand above it."""
    wanted = {fold(name) for names in request.columns.values() for name in names.split(",")}
    misses = []
    lines = iter(lambda: next_line(text), "")
    end = 0
    for line in islice(lines, HEADER_WITHIN):
        number = end + 1
        delimiter = request.delimiter or _delimiter(line)
        # A spreadsheet's wrapped column name goes on over the next line.
        rest = islice(lines, HEADER_WITHIN)
        reader = csv.reader(chain([line], rest), delimiter=delimiter, skipinitialspace=True)
        names = next(reader)
        end += reader.line_num
        if not line.strip():
            continue
        try:
            columns = locate(names, request.columns)
        except MissingColumn as miss:
            likeness = sum(fold(name) in wanted for name in names), sum(map(bool, names))
            misses.append((likeness, -number, miss))
        else:
            return _Header(end, delimiter, names, columns)
    if not misses:
        raise Refusal("the file is empty: it has not even a header")
    (matched, _), number, closest = max(misses)
    hint = "" if matched else ". If that is no CSV header, see --delimiter, --format and --encoding"
    raise Refusal(f"{closest} (line {-number}){hint}")


def _delimiter(line: str) -> str:
    try:
        return csv.Sniffer().sniff(line[:2000], ",;\t|").delimiter
    except csv.Error:  # one cell
        return ","


def _line_a_row(block: str, header: _Header, line: int) -> Batch | None:
    """The block's rows, or None unless each of its lines is exactly one row of data."""
    has_quotes = '"' in block
    if "\ufeff" in block or (has_quotes and f'{header.delimiter} "' in block):
        return None
    names = [str(column.position) for column in header.columns]
    try:
        table = pyarrow.csv.read_csv(
            # The added empty line becomes a row, unless a quote is still open.
            for_arrow(block + "\n" if has_quotes else block),
            pyarrow.csv.ReadOptions(column_names=[str(i) for i in range(len(header.names))]),
            pyarrow.csv.ParseOptions(
                delimiter=header.delimiter, newlines_in_values=has_quotes, ignore_empty_lines=False
            ),
            pyarrow.csv.ConvertOptions(
                include_columns=list(dict.fromkeys(names)),
                column_types=dict.fromkeys(names, pa.string()),
                check_utf8=False,
            ),
        )
    except pa.ArrowInvalid:
        return None
    if has_quotes:
        if table.num_rows != block.count("\n") + 1:
            return None
        table = table.slice(0, table.num_rows - 1)
    arrays = [table[name] for name in names]
    titles = [header.names[column.position].strip() for column in header.columns]
    if _may_have_other_row(arrays, titles):
        return None
    return Batch.of(header.columns, arrays, range(line, line + table.num_rows))


def _may_have_other_row(arrays: list[pa.ChunkedArray], titles: list[str]) -> bool:
    """Whether a row is blank in all these columns, or has their titles."""
    blank = titled = np.ones(len(arrays[0]), bool)
    for values, title in zip(arrays, titles, strict=True):
        trimmed = pc.utf8_trim_whitespace(values)
        blank = blank & (pc.binary_length(trimmed).to_numpy() == 0)
        lower = pc.ascii_lower if title.isascii() else pc.utf8_lower
        titled = titled & pc.equal(lower(trimmed), lower(title)).to_numpy()
        if not (blank.any() or titled.any()):
            return False
    return True


def _row_by_row(
    block: str, text: TextIO, header: _Header, first: int, skip_invalid: bool
) -> tuple[Batch, int]:
    """The rows that start in the block, and the number of the line after them."""
    lines = [line.removeprefix("\ufeff") for line in io.StringIO(block)]
    in_block = len(lines)

    def past_the_block() -> Iterator[str]:
        while line := next_line(text):
            lines.append(line)
            yield line

    records = partial(csv.reader, delimiter=header.delimiter, skipinitialspace=True)
    reader = records(chain(lines[:], past_the_block()))
    values: list[list[str | None]] = [[] for _ in header.columns]
    starts = []
    done = 0
    while done < in_block:
        start = done
        try:
            row = next(reader)
            done = reader.line_num
            joined = "".join(row)
            if "\n" in joined:
                next(records(lines[start:done], strict=True))
        except csv.Error:
            raise Refusal(
                f"line {first + start} opens a quote that is not properly closed, "
                "so the rows after it cannot be told apart"
            ) from None
        if not joined.strip() or header.is_repeated_in(row):
            continue
        fits = len(row) == len(header.names)
        if not fits and not skip_invalid:
            raise Refusal(
                f"the header has {len(header.names)} fields, and line {first + start} has "
                f"{len(row)}: {quoted(lines[start].rstrip())}. Quote the values that "
                f"hold {header.delimiter!r}, or leave such lines out with --skip-invalid"
            )
        starts.append(first + start)
        for column, cells in zip(header.columns, values, strict=True):
            cells.append(row[column.position] if fits else None)
    arrays = [pa.array(cells, pa.string()) for cells in values]
    return Batch.of(header.columns, arrays, starts), first + done
