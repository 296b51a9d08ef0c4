"""Replacing a file in one step, so that a crash leaves either the old one or the new one."""

from __future__ import annotations

import errno
import os
import stat
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

Path = str | os.PathLike[str]

# Windows refuses to replace a file while a reader has it open. These are the waits, in seconds.
RETRIES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0) if sys.platform == "win32" else ()


def write(path: Path, data: bytes) -> None:
    """Make `data` the content of the file, which keeps its mode and owner."""
    with writing(path, data):
        pass


@contextmanager
def writing(path: Path, data: bytes) -> Iterator[None]:
    """As `write`, but the new content appears only if the `with` block ends without an error."""
    old = os.stat(path) if os.path.exists(path) else None
    if old and not stat.S_ISREG(old.st_mode):  # a pipe or a device has no content to replace
        yield
        with open(path, "wb") as file:
            file.write(data)
        return
    if old and not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, "The file is read-only", os.fspath(path))
    target = os.path.realpath(path) if os.path.islink(path) else os.fspath(path)
    # The draft has a name of its own, since the target's may already be as long as is allowed.
    draft = os.path.join(os.path.dirname(target), f".streameval-{os.urandom(6).hex()}.tmp")
    try:
        with _blamed_on(path):
            _write_draft(draft, data, target, old)
        yield
        with _blamed_on(path):
            _move(draft, target)
    except BaseException:
        with suppress(OSError):
            os.unlink(draft)
        raise


@contextmanager
def _blamed_on(path: Path) -> Iterator[None]:
    """Make an error name the user's file, and not the draft."""
    try:
        yield
    except OSError as error:
        raise type(error)(error.errno, error.strerror, os.fspath(path)) from None


def _write_draft(draft: str, data: bytes, target: str, old: os.stat_result | None) -> None:
    mode = stat.S_IMODE(old.st_mode) if old else 0o666
    with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        if old and sys.platform != "win32":
            import shutil

            # Only root may give a file away, and some file systems keep no owner or mode at all.
            for user, group in (-1, old.st_gid), (old.st_uid, -1):
                with suppress(OSError):
                    os.chown(draft, user, group)
            with suppress(OSError):
                shutil.copystat(target, draft)
        file.write(data)
        file.flush()
        os.fsync(file.fileno())


def _move(draft: str, target: str) -> None:
    for wait in RETRIES:
        try:
            os.replace(draft, target)
            break
        except PermissionError:
            time.sleep(wait)
    else:
        os.replace(draft, target)
    # The rename survives a power cut only once the folder is synced, which some systems cannot do.
    with suppress(OSError):
        folder = os.open(os.path.dirname(target) or os.curdir, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
