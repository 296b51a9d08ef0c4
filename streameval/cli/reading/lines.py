"""Text in blocks of whole lines, so that memory does not follow the file's size."""

from collections.abc import Iterator
from typing import Protocol

import pyarrow as pa

from streameval.cli.errors import Refusal

BLOCK = 2 << 20
MAX_LINE = 32 << 20


class Text(Protocol):
    """An open text file. `read` may return less than was asked for."""

    def read(self, size: int, /) -> str: ...

    def readline(self, size: int, /) -> str: ...


def next_line(text: Text) -> str:
    line = text.readline(MAX_LINE + 1)
    if len(line) > MAX_LINE:
        raise Refusal(f"a line is longer than the limit of {MAX_LINE:,} characters")
    return line


def blocks(text: Text) -> Iterator[str]:
    """Each block ends with a line end."""
    while block := text.read(BLOCK):
        if not block.endswith("\n"):
            block += next_line(text)
        yield block if block.endswith("\n") else block + "\n"


def for_arrow(block: str) -> pa.Buffer:
    """The block in Arrow's own memory.

    One of Arrow's threads may be the last to release the buffer. If that freed a Python object
    while the interpreter was exiting, the process would abort.
    """
    data = block.encode()
    buffer = pa.allocate_buffer(len(data))
    memoryview(buffer).cast("B")[:] = data
    return buffer
