"""JSON Lines.

Arrow parses every block in which each wanted key keeps one type. It cannot read a key that is a
number on one line and text on the next, nor name a broken line, so other blocks go to `json`.
"""

import io
import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any, TextIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from streameval.cli.errors import Refusal, quoted
from streameval.cli.reading.batch import Batch, Request, as_text
from streameval.cli.reading.columns import Column, locate
from streameval.cli.reading.lines import blocks, for_arrow

KEYS_WITHIN = 1000
_TYPES = {bool: pa.bool_(), int: pa.float64(), float: pa.float64(), list: pa.list_(pa.float64())}
_NOT_AN_OBJECT = re.compile(r"\n[^{]")


def read(text: TextIO, request: Request) -> Iterator[Batch]:
    keys: list[str] = []
    line = 1
    for block in blocks(text):
        records = _records(block, line, request.skip_invalid)
        sample = [record for _, record in islice(records, 20 if keys else KEYS_WITHIN)]
        keys = keys or list(dict.fromkeys(key for record in sample for key in record))
        lines = range(line, line + block.count("\n"))
        if sample:
            columns = locate(keys, request.columns)
            names = [keys[column.position] for column in columns]
            arrays = _typed(block, names, sample)
            if arrays and len(arrays[0]) == len(lines):
                yield Batch.of(columns, arrays, lines)
            else:
                yield _as_text(_records(block, line, request.skip_invalid), columns, names)
        line = lines.stop


def _typed(
    block: str, names: list[str], sample: list[dict[str, Any]]
) -> list[pa.ChunkedArray] | None:
    """The wanted keys, or None unless they have the sample's types throughout."""
    if not block.startswith("{") or _NOT_AN_OBJECT.search(block):
        return None
    types = {}
    for name in names:
        value = next((record[name] for record in sample if record.get(name) is not None), None)
        types[name] = _TYPES.get(type(value), pa.string())
    options = pyarrow.json.ParseOptions(
        explicit_schema=pa.schema(types), unexpected_field_behavior="ignore"
    )
    try:
        table = pyarrow.json.read_json(for_arrow(block), parse_options=options)
    except pa.ArrowInvalid:
        return None
    for values in table.columns:
        # A float would round a long id.
        if values.type == pa.float64() and (pc.max(pc.abs(values)).as_py() or 0) >= 2**53:
            return None
    return [table[name] for name in names]


def _as_text(
    records: Iterator[tuple[int, dict[str, Any]]], columns: list[Column], names: list[str]
) -> Batch:
    lines = []
    values: list[list[str | None]] = [[] for _ in names]
    for line, record in records:
        lines.append(line)
        for name, cells in zip(names, values, strict=True):
            cell = as_text(record.get(name))
            # JSON can spell half a surrogate pair, which UTF-8 cannot hold.
            cells.append(cell and cell.encode(errors="backslashreplace").decode())
    return Batch.of(columns, [pa.array(cells, pa.string()) for cells in values], lines)


def _records(block: str, first: int, skip_invalid: bool) -> Iterator[tuple[int, dict[str, Any]]]:
    for number, line in enumerate(io.StringIO(block), first):
        if line.isspace():
            continue
        try:
            record = json.loads(line)
        except (ValueError, RecursionError):
            record = None
        if isinstance(record, dict):
            yield number, record
        elif skip_invalid:
            yield number, {}
        else:
            raise Refusal(
                f"line {number} is not one JSON object: {quoted(line.strip())}. JSON Lines has an "
                "object on each line; --skip-invalid leaves other lines out"
            )
