"""CSV and TSV.

Arrow parses every block in which one line is one row. It cannot say on which line a row of any
other block starts, and it lets an unclosed quote swallow rows, so those blocks go to `csv`.
"""

import csv
import io
import re
from collections.abc import Iterator
from functools import cache
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from streameval.cli.errors import Refusal, quoted
from streameval.cli.reading.batch import Batch, Request
from streameval.cli.reading.columns import positions_of
from streameval.cli.reading.header import Header, find, records
from streameval.cli.reading.lines import MAX_LINE, Text, blocks, for_arrow, next_line

_NUMERIC = re.compile(r"\s*[-+.,0-9]*[0-9]")
_NO_QUOTING = "If quotes are ordinary characters in this file, give --quoting none"


def read(text: Text, request: Request) -> Iterator[Batch]:
    csv.field_size_limit(MAX_LINE)
    header = find(text, request)
    line = header.line + 1
    # Even a file with no rows tells which columns it has.
    no_rows = dict.fromkeys(positions_of(header.columns), pa.nulls(0, pa.string()))
    yield Batch.of(header.columns, no_rows)
    for block in blocks(text):
        if batch := _line_a_row(block, header, line):
            line += batch.size
        else:
            batch, line = _row_by_row(block, text, header, line, request.skip_invalid)
        yield batch


def _line_a_row(block: str, header: Header, line: int) -> Batch | None:
    """The block's rows, or None unless each of its lines is exactly one row of data."""
    has_quotes = header.quoting != "none" and '"' in block
    if "\ufeff" in block or (has_quotes and f'{header.delimiter} "' in block):
        return None
    names = {position: str(position) for position in positions_of(header.columns)}
    data = for_arrow(block + "\n" if has_quotes else block)
    try:
        table = pyarrow.csv.read_csv(
            data,  # the added empty line becomes a row, unless a quote is still open
            pyarrow.csv.ReadOptions(
                column_names=[str(i) for i in range(len(header.names))],
                block_size=data.size + 1,
                use_threads=False,
            ),
            pyarrow.csv.ParseOptions(
                delimiter=header.delimiter,
                quote_char=has_quotes and '"',
                newlines_in_values=has_quotes,
                ignore_empty_lines=False,
            ),
            pyarrow.csv.ConvertOptions(
                include_columns=list(names.values()),
                column_types=dict.fromkeys(names.values(), pa.string()),
                check_utf8=False,
            ),
        )
    except pa.ArrowInvalid:
        return None
    if has_quotes:
        if table.num_rows != block.count("\n") + 1:
            return None
        table = table.slice(0, table.num_rows - 1)
    arrays = {position: table[name].chunk(0) for position, name in names.items()}
    if _may_have_other_row(arrays, header):
        return None
    lines = cache(lambda: block.split("\n"))
    numbers = range(line, line + table.num_rows)
    return Batch.of(header.columns, arrays, numbers, lambda row: lines()[row])


def _may_have_other_row(arrays: dict[int, pa.Array], header: Header) -> bool:
    """Whether any row may be a blank line or a repeat of the header, judging by these columns."""
    suspects = None
    for position, values in sorted(arrays.items(), key=lambda item: item[1].nbytes):
        title = header.names[position].strip()
        # A column of numbers has no blank and no title, so no row can be either.
        if not title[-1:].isdecimal() and _all_end_in_digits(values):
            return False
        pattern = rf"(?i)^[\s\pZ]*(\Q{title}\E)?[\s\pZ]*$" if "\\E" not in title else ""
        found = pc.match_substring_regex(values, pattern)
        suspects = found if suspects is None else pc.and_(suspects, found)
        if not suspects.true_count:
            return False
    return True


def _all_end_in_digits(values: pa.StringArray) -> bool:
    _, offsets, data = values.buffers()
    ends = np.frombuffer(offsets, np.int32, len(values) + 1)
    if (ends[1:] == ends[:-1]).any():
        return False
    last = np.frombuffer(data, np.uint8).take(ends[1:] - 1)
    return bool(last.min() >= ord("0") and last.max() <= ord("9"))


def _row_by_row(
    block: str, text: Text, header: Header, first: int, skip_invalid: bool
) -> tuple[Batch, int]:
    """The rows that start in the block, and the number of the line after them."""
    lines = [line.removeprefix("\ufeff") for line in io.StringIO(block)]
    in_block = len(lines)

    def past_the_block() -> Iterator[str]:
        while line := next_line(text):
            lines.append(line)
            yield line

    reader = records(chain(lines[:], past_the_block()), header.delimiter, header.quoting)
    values: dict[int, list[str | None]] = {at: [] for at in positions_of(header.columns)}
    starts = []
    done = 0
    while done < in_block:
        start = done
        try:
            row = next(reader)
            done = reader.line_num
            joined = "".join(row)
            if "\n" in joined:
                next(records(lines[start:done], header.delimiter, header.quoting, strict=True))
        except csv.Error:
            raise Refusal(
                f"line {first + start} opens a quote that is not properly closed, "
                f"so the rows after it cannot be told apart. {_NO_QUOTING}"
            ) from None
        if done > start + 1 and not header.quoting and _are_rows(lines[start:done], header):
            raise Refusal(
                f"lines {first + start} to {first + done - 1} may be {done - start} rows, or one "
                f"row with line breaks inside quotes. {_NO_QUOTING}; otherwise --quoting csv"
            )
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
        for position, cells in values.items():
            cells.append(row[position] if fits else None)
    arrays = {position: pa.array(cells, pa.string()) for position, cells in values.items()}
    batch = Batch.of(header.columns, arrays, starts, lambda row: lines[starts[row] - first])
    return batch, first + done


def _are_rows(lines: list[str], header: Header) -> bool:
    """Whether these lines would be rows of one kind if their quotes were ordinary characters.

    Many programs write TSV without quoting. Two stray quotes in such a file swallow the rows
    between them.
    """
    rows = [line.split(header.delimiter) for line in lines if line.strip()]
    if any(len(row) != len(header.names) for row in rows):
        return False
    positions = positions_of(header.columns)
    kinds = [[bool(_NUMERIC.match(row[at].strip('"'))) for at in positions] for row in rows]
    return header.delimiter == "\t" or kinds[0] in kinds[1:]
