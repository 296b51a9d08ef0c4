"""Parquet: only the wanted columns are read, a few pages at a time."""

from collections.abc import Iterator
from typing import BinaryIO

import pyarrow as pa
import pyarrow.parquet

from streameval.cli.reading.batch import Batch, Request
from streameval.cli.reading.columns import locate

VALUES_A_BATCH = 1 << 19


def read(stream: BinaryIO, request: Request) -> Iterator[tuple[Batch, float]]:
    """Batches, each with the share of the file's rows read so far."""
    # Without a buffer size Arrow loads whole row groups, which may be the whole file.
    file = pyarrow.parquet.ParquetFile(
        stream, pre_buffer=False, buffer_size=1 << 16, page_checksum_verification=True
    )
    schema = file.schema_arrow
    columns = locate(schema.names, request.columns)
    fields = [schema.field(column.position) for column in columns]
    yield Batch.of(columns, [pa.nulls(0, field.type) for field in fields]), 0.0

    names = list(dict.fromkeys(field.name for field in fields))
    size = max(1, VALUES_A_BATCH // _values_a_row(file.metadata, names))
    done = 0
    # No threads, since the stream is a Python object: see `lines.for_arrow`.
    for rows in file.iter_batches(size, columns=names, use_threads=False):
        done += rows.num_rows
        yield Batch.of(columns, [rows[f.name] for f in fields]), done / file.metadata.num_rows


def _values_a_row(metadata: pyarrow.parquet.FileMetaData, names: list[str]) -> int:
    """A list column may hold thousands, and then a batch must have fewer rows."""
    wanted = set(names)
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    group = next((group for group in groups if group.num_rows), None)
    if group is None:
        return 1
    values = sum(
        chunk.num_values
        for chunk in map(group.column, range(group.num_columns))
        if chunk.path_in_schema.rsplit(".list.", 1)[0] in wanted
    )
    return max(1, int(values // group.num_rows))
