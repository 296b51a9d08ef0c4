"""Files to batches of the wanted columns. The name of a file says its format."""

import io
import lzma
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from typing import BinaryIO

import pyarrow as pa

from streameval.cli.errors import Refusal
from streameval.cli.paths import STDIN
from streameval.cli.reading import delimited, json_lines, parquet
from streameval.cli.reading.batch import Batch, Request

FORMATS = {
    **dict.fromkeys(("csv", "tsv"), "csv"),
    **dict.fromkeys(("jsonl", "ndjson", "json"), "jsonl"),
    **dict.fromkeys(("parquet", "parq", "pq"), "parquet"),
}
CODECS = {"gz": "gzip", "bz2": "bz2", "zst": "zstd", "lz4": "lz4", "xz": "xz"}


def format_of(path: str, request: Request) -> tuple[str, str | None]:
    """The format and the compression, from `--format` or else from the file's extensions."""
    if request.format:
        endings = request.format.lower().lstrip(".").split(".")
        if endings[0] not in FORMATS or endings[1:] not in ([], *([codec] for codec in CODECS)):
            raise Refusal(
                "--format takes csv, tsv, jsonl or parquet, which may be followed by "
                + ", ".join(f".{codec}" for codec in CODECS)
            )
    else:
        endings = os.path.basename(path).lower().split(".")[1:][-2:]
    kind = next((FORMATS[ending] for ending in reversed(endings) if ending in FORMATS), "csv")
    return kind, CODECS.get(endings[-1]) if endings else None


def read(path: str, request: Request) -> Iterator[tuple[Batch, float]]:
    """The file's batches, each with the share of the file read so far (0 for a pipe)."""
    rows = 0
    try:
        for batch, share in _batches(path, request):
            batch.rows_before = rows
            rows += batch.size
            yield batch, share
    except UnicodeError:
        raise Refusal(
            f"this is not {request.encoding.removesuffix('-sig')} text. Give its --encoding "
            "(such as cp1252 or utf-16), or its --format if it is compressed or Parquet"
        ) from None
    except (pa.ArrowException, lzma.LZMAError, EOFError, OSError) as error:
        raise Refusal(f"cannot be read: {getattr(error, 'strerror', None) or error}") from None


def _batches(path: str, request: Request) -> Iterator[tuple[Batch, float]]:
    kind, codec = format_of(path, request)
    with ExitStack() as stack:
        raw = sys.stdin.buffer if path == STDIN else stack.enter_context(open(path, "rb"))
        stream: BinaryIO = raw
        if codec == "xz":
            stream = stack.enter_context(lzma.open(raw))  # type: ignore[assignment]
        elif codec:
            stream = stack.enter_context(pa.CompressedInputStream(raw, codec))

        if kind == "parquet":
            if codec or not raw.seekable():  # Parquet's index is at its end
                copy = stack.enter_context(tempfile.TemporaryFile())
                shutil.copyfileobj(stream, copy)
                stream = copy
            yield from parquet.read(stream, request)
        else:
            size = os.path.getsize(path) if path != STDIN and raw.seekable() else 0
            text = stack.enter_context(io.TextIOWrapper(stream, request.encoding))
            for batch in (json_lines if kind == "jsonl" else delimited).read(text, request):
                yield batch, raw.tell() / size if size else 0.0
