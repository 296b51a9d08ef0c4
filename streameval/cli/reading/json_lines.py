"""JSON Lines. A key inside an object is a column too, named as in `output.score`.

Arrow parses every block in which each wanted key keeps one type. It cannot read a key that is a
number on one line and text on the next, nor name a broken line, so other blocks go to `json`.
"""

import io
import json
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from streameval.cli.errors import Refusal, quoted
from streameval.cli.reading.batch import Batch, Request, as_text
from streameval.cli.reading.columns import Column, positions_of
from streameval.cli.reading.lines import Text, blocks, for_arrow

Key = tuple[str, ...]  # the keys that lead to a value, from the outermost object in
Record = tuple[int, dict[str, Any]]  # the number of a line, and its object

KEYS_WITHIN = 1000
_MAX_DEPTH = 8
_ARRAY = re.compile(r"\s*\[\s*({|$)")
_TYPES = {bool: pa.bool_(), int: pa.float64(), float: pa.float64(), list: pa.list_(pa.float64())}


def read(text: Text, request: Request) -> Iterator[Batch]:
    header: list[str] = []
    columns: list[Column] = []
    wanted: dict[int, Key] = {}
    types: dict[Key, pa.DataType] = {}
    starred = any("*" in each.text for each in request.wanted)
    line = 1
    for block in blocks(text):
        data = for_arrow(block)
        characters = np.frombuffer(data, np.uint8)
        ends = np.flatnonzero(characters == ord("\n"))
        lines = range(line, line + len(ends))
        line = lines.stop
        all_objects = block[0] == "{" and (characters[ends[:-1] + 1] == ord("{")).all()
        if not types:
            records = _records(block, lines.start, request.skip_invalid)
            sample = [record for _, record in islice(records, KEYS_WITHIN)]
            if not sample:
                continue
            if not columns:
                keys = list(dict.fromkeys(key for record in sample for key in _keys(record)))
                header = [".".join(key) for key in keys]
                columns = request.locate(header)
                wanted = {position: keys[position] for position in positions_of(columns)}
            types = {key: _type(key, sample) for key in wanted.values()}
        arrays, names = _typed(data, types, starred) if all_objects else ({}, [])
        if arrays and all(len(values) == len(lines) for values in arrays.values()):
            batch = Batch.of(columns, {at: arrays[key] for at, key in wanted.items()}, lines)
        else:
            types = {}  # Infer the types again from the next block.
            numbered = list(_records(block, lines.start, request.skip_invalid))
            batch = _as_text(numbered, columns, wanted)
            if starred:
                names = [".".join(key) for _, record in numbered for key in _keys(record)]
        if starred:
            _refuse_late_keys(names, header, columns, request)
        yield batch


def _refuse_late_keys(
    names: list[str], header: list[str], columns: list[Column], request: Request
) -> None:
    """Refuse a key that matches a star but is not in the first lines, which set the columns."""
    known = {column.name for column in columns}
    for column in request.locate(list(dict.fromkeys([*header, *names]))):
        if column.name not in known:
            raise Refusal(
                f"the key {quoted(column.name)} matches {quoted(column.wanted.text)}, but the "
                "first lines lack it. Give every line the same keys, with 0 for a class that has "
                "no score"
            )


def _keys(record: dict[str, Any], outer: Key = ()) -> Iterator[Key]:
    for name, value in record.items():
        yield (*outer, name)
        if isinstance(value, dict) and len(outer) < _MAX_DEPTH:
            yield from _keys(value, (*outer, name))


def _value(record: Any, key: Key) -> Any:
    for name in key:
        record = record.get(name) if isinstance(record, dict) else None
    return record


def _type(key: Key, sample: list[dict[str, Any]]) -> pa.DataType:
    values = (_value(record, key) for record in sample)
    return _TYPES.get(type(next((v for v in values if v is not None), None)), pa.string())


def _fields(types: dict[Key, pa.DataType]) -> list[pa.Field]:
    inside: dict[str, dict[Key, pa.DataType]] = {}
    for key, kind in types.items():
        inside.setdefault(key[0], {})[key[1:]] = kind
    return [
        pa.field(name, inner[()] if () in inner else pa.struct(_fields(inner)))
        for name, inner in inside.items()
    ]


def _typed(
    data: pa.Buffer, types: dict[Key, pa.DataType], every_key: bool
) -> tuple[dict[Key, pa.ChunkedArray], list[str]]:
    """The values of the wanted keys, and the names of all the keys that were read.

    Both are empty unless the wanted keys have these types throughout.
    """
    options = pyarrow.json.ParseOptions(
        explicit_schema=pa.schema(_fields(types)),
        unexpected_field_behavior="infer" if every_key else "ignore",
    )
    try:
        table = pyarrow.json.read_json(data, parse_options=options)
        arrays = {
            key: pc.struct_field(table[key[0]], list(key[1:])) if key[1:] else table[key[0]]
            for key in types
        }
    except (pa.ArrowInvalid, pa.ArrowTypeError):
        return {}, []
    for values in arrays.values():
        # A float would round a long id.
        if values.type == pa.float64() and (pc.max(pc.abs(values)).as_py() or 0) >= 2**53:
            return {}, []
    while any(map(pa.types.is_struct, table.schema.types)):
        table = table.flatten()
    return arrays, table.column_names


def _as_text(records: Iterable[Record], columns: list[Column], wanted: dict[int, Key]) -> Batch:
    lines = []
    values: dict[int, list[str | None]] = {position: [] for position in wanted}
    for line, record in records:
        lines.append(line)
        for position, key in wanted.items():
            cell = as_text(_value(record, key))
            # JSON can spell half a surrogate pair, which UTF-8 cannot hold.
            values[position].append(cell and cell.encode(errors="backslashreplace").decode())
    arrays = {position: pa.array(cells, pa.string()) for position, cells in values.items()}
    return Batch.of(columns, arrays, lines)


def _records(block: str, first: int, skip_invalid: bool) -> Iterator[Record]:
    for number, line in enumerate(io.StringIO(block), first):
        if line.isspace():
            continue
        try:
            record = json.loads(line)
        except (ValueError, RecursionError):
            record = None
        if isinstance(record, dict):
            yield number, record
        elif number == 1 and _ARRAY.match(line):
            # Even --skip-invalid refuses an array, since it would skip every line that ends with a
            # comma and score only the last row.
            raise Refusal(
                "this is a JSON array, and JSON Lines has one JSON object on each line. Convert "
                "it, for example with jq -c '.[]'"
            )
        elif skip_invalid:
            yield number, {}
        else:
            raise Refusal(
                f"line {number} is not one JSON object: {quoted(line.strip())}. JSON Lines has an "
                "object on each line; --skip-invalid leaves other lines out"
            )
