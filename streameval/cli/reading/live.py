"""Text from a pipe that stays open, handed on as soon as whole lines have arrived."""

import codecs
import io
import os
import queue
import sys
import threading
from collections.abc import Callable

from streameval.cli.paths import STDIN

TICK = 0.05


class Stopped(Exception):
    """`stop` was called, and every whole line that had been taken from the pipe is read."""


class LiveText:
    """A thread waits for the pipe, so that the reader can do other work while it is silent.

    Args:
        while_waiting: Called every `TICK` seconds in which nothing arrives.
    """

    def __init__(self, path: str, encoding: str, while_waiting: Callable[[], None]) -> None:
        decoder = codecs.getincrementaldecoder(encoding)()
        self._decoder = io.IncrementalNewlineDecoder(decoder, translate=True)
        self._while_waiting = while_waiting
        self._chunks: queue.Queue[bytes | OSError] = queue.Queue(32)
        self._text = ""
        self._ended = self._stopping = False
        threading.Thread(target=self._pump, args=(path,), daemon=True).start()

    def stop(self) -> None:
        """Take no more from the pipe. A signal handler may call this."""
        self._stopping = True

    def read(self, size: int) -> str:
        self._wait_for_line(size)
        while len(self._text) < size and not (self._ended or self._chunks.empty()):
            self._take(self._chunks.get())
        return self._cut(self._text.rfind("\n") + 1)

    def readline(self, size: int) -> str:
        self._wait_for_line(size)
        return self._cut(self._text.find("\n") + 1)

    def _cut(self, end: int) -> str:
        end = end or len(self._text)
        text, self._text = self._text[:end], self._text[end:]
        return text

    def _wait_for_line(self, size: int) -> None:
        while not ("\n" in self._text or self._ended or len(self._text) >= size):
            try:
                self._take(self._chunks.get(timeout=TICK))
            except queue.Empty:
                if self._stopping:
                    raise Stopped from None
                self._while_waiting()

    def _take(self, chunk: bytes | OSError) -> None:
        if isinstance(chunk, OSError):
            raise chunk
        self._ended = not chunk
        self._text += self._decoder.decode(chunk, self._ended)

    def _pump(self, path: str) -> None:
        # No buffered file is used, since Python cannot exit while a thread waits inside one.
        try:
            with io.FileIO(os.dup(sys.stdin.fileno()) if path == STDIN else path) as pipe:
                chunk = b"start"
                while chunk and not self._stopping:
                    self._chunks.put(chunk := pipe.read(1 << 16))
        except OSError as error:
            self._chunks.put(error)
