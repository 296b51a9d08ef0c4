"""Parquet and Feather. A field inside a struct is a column too, named as in `output.score`."""

import json
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.parquet

from streameval.cli.reading.batch import Batch, Request
from streameval.cli.reading.columns import positions_of

VALUES_A_BATCH = 1 << 19
LONGER_IN_GROUPS = 6  # a batch is quicker to score if it has several rows for each group


def parquet(source: pa.NativeFile | BinaryIO, request: Request) -> Iterator[Batch]:
    """Only the wanted columns are read, a few pages at a time."""
    opened = partial(
        pyarrow.parquet.ParquetFile,
        source,
        pre_buffer=False,
        buffer_size=1 << 16,  # without it Arrow loads whole row groups, which may be the whole file
        page_checksum_verification=True,
        coerce_int96_timestamp_unit="us",  # nanoseconds wrap around after the year 2262
    )
    file = opened()
    picker = _Picker(file.schema_arrow, request)
    yield picker.no_rows
    keys = {cells.column.name for cells in picker.no_rows.role("by")}
    height, chunks = _first_chunks(file.metadata, picker.names)
    # Text keys that the file holds as short codes are read as codes, not spelled out for each row.
    coded = [
        chunk.path_in_schema
        for chunk in chunks
        if chunk.path_in_schema in keys.intersection(file.schema_arrow.names)
        and chunk.physical_type == "BYTE_ARRAY"
        and chunk.total_uncompressed_size < 4 * height
        and not _has_deltas(file.metadata, chunk.path_in_schema)
    ]
    if coded:
        file = opened(metadata=file.metadata, read_dictionary=coded)
    # Long lists call for batches of fewer rows.
    values_a_row = max(1, sum(chunk.num_values for chunk in chunks) // height)
    size = max(1, VALUES_A_BATCH * (LONGER_IN_GROUPS if keys else 1) // values_a_row)
    done = 0
    # No threads, since the source may be a Python object: see `lines.for_arrow`.
    for rows in file.iter_batches(size, columns=picker.names, use_threads=False):
        done += rows.num_rows
        yield picker.pick(rows, done / file.metadata.num_rows)


def feather(source: pa.NativeFile | BinaryIO, request: Request) -> Iterator[Batch]:
    """Arrow's IPC file, which is read one of its record batches at a time."""
    schema = pa.ipc.open_file(source).schema
    picker = _Picker(schema, request)
    yield picker.no_rows
    fields = [i for i, field in enumerate(schema) if _is_within(picker.names, field.name)]
    options = pa.ipc.IpcReadOptions(included_fields=fields, use_threads=False)
    file = pa.ipc.open_file(source, options=options)
    for index in range(file.num_record_batches):
        rows = file.get_batch(index)
        for start in range(0, rows.num_rows, VALUES_A_BATCH):
            piece = rows.slice(start, VALUES_A_BATCH)
            yield picker.pick(piece, (index + 1) / file.num_record_batches)


class _Picker:
    """Finds the wanted columns in record batches that hold only some of the file's columns."""

    def __init__(self, schema: pa.Schema, request: Request) -> None:
        nothing = [pa.nulls(0, field.type) for field in schema]
        header = [name for name, *_ in flattened(schema, nothing)]
        self._columns = request.locate(header)
        # Names may repeat, so each is kept with the number of its occurrence.
        self._places = {
            position: (header[position], header[:position].count(header[position]))
            for position in positions_of(self._columns)
        }
        self.names = list(dict.fromkeys(name for name, _ in self._places.values()))
        self.no_rows = self.pick(pa.RecordBatch.from_arrays(nothing, schema=schema), 0.0)

    def pick(self, rows: pa.RecordBatch, share: float) -> Batch:
        found: dict[str, list[tuple[pa.Field, pa.Array]]] = {}
        for name, field, values in flattened(rows.schema, rows.columns):
            found.setdefault(name, []).append((field, values))
        arrays = {at: _with_periods(*found[name][n]) for at, (name, n) in self._places.items()}
        batch = Batch.of(self._columns, arrays)
        batch.share = share
        return batch


def flattened(
    fields: Iterable[pa.Field], arrays: Iterable[pa.Array], prefix: str = ""
) -> Iterator[tuple[str, pa.Field, pa.Array]]:
    """Each column, followed by the fields inside it if it is a struct."""
    for field, values in zip(fields, arrays, strict=True):
        yield prefix + field.name, field, values
        if pa.types.is_struct(field.type):
            yield from flattened(field.type, values.flatten(), f"{prefix}{field.name}.")


def _is_within(names: Iterable[str], parent: str) -> bool:
    return any(name == parent or name.startswith(f"{parent}.") for name in names)


def _with_periods(field: pa.Field, values: pa.Array) -> pa.Array:
    """A column of pandas periods as text, and any other column as it is.

    pandas stores the month 2024-03 as 650, and only pandas knows how to spell every period.
    """
    metadata = field.metadata or {}
    if getattr(field.type, "extension_name", None) == "pandas.period":
        frequency, values = field.type.freq, values.storage
    elif metadata.get(b"ARROW:extension:name") == b"pandas.period":
        frequency = json.loads(metadata[b"ARROW:extension:metadata"])["freq"]
    else:
        return values
    import pandas as pd

    codes = values.dictionary_encode()
    names = [str(pd.Period(ordinal=n, freq=frequency)) for n in codes.dictionary.to_pylist()]
    return pa.array(names, pa.string()).take(codes.indices)


def _has_deltas(metadata: pyarrow.parquet.FileMetaData, path: str) -> bool:
    """Whether any row group has this column in a delta encoding, which cannot be read as codes."""
    column = [each.path for each in metadata.schema].index(path)
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    return any("DELTA" in name for group in groups for name in group.column(column).encodings)


def _first_chunks(
    metadata: pyarrow.parquet.FileMetaData, names: list[str]
) -> tuple[int, list[Any]]:
    """The number of rows in the first row group that has any, and its wanted columns' metadata."""
    wanted, chunks = set(names), []
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    group = next((group for group in groups if group.num_rows), None)
    if group is None:
        return 1, []
    for chunk in map(group.column, range(group.num_columns)):
        parts = chunk.path_in_schema.split(".")
        if any(".".join(parts[: depth + 1]) in wanted for depth in range(len(parts))):
            chunks.append(chunk)
    return group.num_rows, chunks
