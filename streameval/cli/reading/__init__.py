"""Files to batches of the wanted columns. The name of a file says its format."""

import io
import lzma
import os
import shutil
import sys
import tempfile
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import replace
from typing import Any

import pyarrow as pa

from streameval.cli import paths
from streameval.cli.errors import Refusal, about
from streameval.cli.reading import columnar, delimited, json_lines, xz
from streameval.cli.reading.batch import Batch, Request
from streameval.cli.reading.columns import fold
from streameval.cli.reading.lines import Text

FORMATS = {
    **dict.fromkeys(("csv", "tsv"), "csv"),
    **dict.fromkeys(("jsonl", "ndjson", "json"), "jsonl"),
    **dict.fromkeys(("parquet", "parq", "pq"), "parquet"),
    **dict.fromkeys(("feather", "arrow", "ipc"), "feather"),
}
CODECS = {"gz": "gzip", "bz2": "bz2", "zst": "zstd", "lz4": "lz4", "xz": "xz"}
TEXT_READERS = {"csv": delimited.read, "jsonl": json_lines.read}
_BINARY_READERS = {"parquet": columnar.parquet, "feather": columnar.feather}
# Hive and Athena write Parquet files with no extension.
_SIGNATURES = {b"PAR1\x15": "parquet", b"ARROW1\0\0": "feather"}


def format_of(path: str, request: Request) -> tuple[str | None, str | None]:
    """The format and the compression, where `--format` or the file's extensions tell them."""
    if request.format:
        endings = request.format.lower().lstrip(".").split(".")
        if endings[0] not in FORMATS or endings[1:] not in ([], *([codec] for codec in CODECS)):
            raise Refusal(
                "--format takes csv, tsv, jsonl, parquet or feather, which may be followed by "
                + ", ".join(f".{codec}" for codec in CODECS)
            )
    else:
        endings = os.path.basename(path).lower().split(".")[1:][-2:]
    kind = next((FORMATS[ending] for ending in reversed(endings) if ending in FORMATS), None)
    return kind, CODECS.get(endings[-1]) if endings else None


def read_all(files: list[str], request: Request) -> Generator[Batch, None, None]:
    """The batches of all the files. A second thread reads one ahead of the caller."""

    def in_turn() -> Generator[Batch, None, None]:
        for path in files:
            yield from read(path, request)

    # Pipes are read on this thread, since Ctrl-C could not stop another that waits for one.
    if not all(map(os.path.isfile, files)) or paths.STDIN in files:
        yield from in_turn()
        return
    with closing(in_turn()) as batches, ThreadPoolExecutor(1) as thread:
        coming = thread.submit(next, batches, None)
        while (batch := coming.result()) is not None:
            coming = thread.submit(next, batches, None)
            yield batch


def read(path: str, request: Request, text: Text | None = None) -> Iterator[Batch]:
    """One file's batches. `text` is its content, if the caller has opened it already."""
    keys = {fold(name): value for name, value in paths.hive_keys(path).items()}
    request = replace(request, outside=[*request.outside, *keys])
    with about(paths.shown(path)), ExitStack() as stack:
        try:
            kind, batches = _open(path, request, text, stack)
            rows = 0
            for batch in batches:
                batch.path, batch.format, batch.rows_before = paths.shown(path), kind, rows
                rows += batch.size
                for index, cells in enumerate(batch.cells if keys else ()):
                    if cells.is_absent and (name := fold(cells.column.name)) in keys:
                        key = pa.repeat(pa.scalar(keys[name], pa.string()), batch.size)
                        batch.cells[index] = cells._replace(values=key)
                yield batch
        except UnicodeError:
            raise Refusal(
                f"this is not {request.encoding.removesuffix('-sig')} text. Give its --encoding "
                "(such as cp1252 or utf-16), or its --format if it is compressed"
            ) from None
        except BrokenPipeError:
            raise
        except (pa.ArrowException, lzma.LZMAError, EOFError, OSError) as error:
            raise Refusal(f"cannot be read: {getattr(error, 'strerror', None) or error}") from None


def _open(
    path: str, request: Request, text: Text | None, stack: ExitStack
) -> tuple[str, Iterable[Batch]]:
    kind, codec = format_of(path, request)
    if text is not None:
        return kind or "csv", TEXT_READERS[kind or "csv"](text, request)
    raw: Any = sys.stdin.buffer if path == paths.STDIN else stack.enter_context(open(path, "rb"))  # noqa: SIM115
    is_file = path != paths.STDIN and raw.seekable()
    stream = raw
    if codec == "xz":
        stream = io.BufferedReader(xz.Streams(raw))
    elif codec:
        stream = stack.enter_context(pa.CompressedInputStream(raw, codec))
    elif kind is None:
        start = raw.peek(8)
        kind = next((name for mark, name in _SIGNATURES.items() if start.startswith(mark)), None)

    if kind in _BINARY_READERS:
        if is_file and not codec:
            stream = stack.enter_context(pa.OSFile(os.fsencode(path)))
        else:  # Parquet and Feather have their index at the end, so a stream is copied to a file.
            copy = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            shutil.copyfileobj(stream, copy)
            stream = copy
        return kind, _BINARY_READERS[kind](stream, request)

    size = os.path.getsize(path) if is_file else 0
    text = stack.enter_context(io.TextIOWrapper(stream, request.encoding))
    batches = TEXT_READERS[kind or "csv"](text, request)
    return kind or "csv", (replace(b, share=size and raw.tell() / size) for b in batches)
