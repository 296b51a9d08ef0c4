"""xz archives, which Arrow does not read.

`lzma.open` takes padding or damage after the first stream for the end of the file, and would
drop the rows of the later streams without a word.
"""

import io
import lzma
from typing import Any, BinaryIO


class Streams(io.RawIOBase):
    """The contents of every stream in the file, one after another."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._stream = lzma.LZMADecompressor()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = b""
        while not data:
            packed = b""
            if self._stream.eof:
                packed = self._stream.unused_data.lstrip(b"\0")
                while not packed and (more := self._file.read(1 << 16)):
                    packed = more.lstrip(b"\0")
                if not packed:
                    return 0
                self._stream = lzma.LZMADecompressor()
            elif self._stream.needs_input and not (packed := self._file.read(1 << 16)):
                raise EOFError("the archive is cut short")
            data = self._stream.decompress(packed, len(buffer))
        buffer[: len(data)] = data
        return len(data)
