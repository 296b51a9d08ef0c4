"""From the names on the command line to the local files they mean."""

import glob
import os
import re
from collections.abc import Sequence

from streameval.cli.errors import Refusal

STDIN = "-"


def expand(names: Sequence[str]) -> list[str]:
    """Expand globs, and refuse a file that comes up twice: its rows would count twice."""
    seen: dict[object, str] = {}
    for name in names:
        for path in _matches(name):
            key = identity(path)
            if key in seen:
                other = "" if seen[key] == path else f" (also as {seen[key]})"
                raise Refusal(f"{path} is named twice{other}, so its rows would count twice")
            seen[key] = path
    return list(seen.values())


def identity(path: str) -> object:
    """Equal for two names of one file, links included. The file need not exist."""
    if path == STDIN:
        return STDIN
    status = os.stat(path) if os.path.exists(path) else None
    # Some network drives report every inode as 0.
    return (status.st_dev, status.st_ino) if status and status.st_ino else os.path.realpath(path)


def _matches(name: str) -> list[str]:
    if os.path.isdir(name):
        example = os.path.join(name, "*.parquet")
        raise Refusal(f"{name} is a folder; name the files in it with a glob such as '{example}'")
    # A file that exists is itself, even with brackets or a star in its name.
    if name == STDIN or os.path.exists(name):
        return [name]
    if re.match(r"\w+://", name):
        raise Refusal(f"{name} is not a local file; download it, or pipe it in and name '-'")
    found = glob.glob(os.path.expanduser(name), recursive=True)
    files = sorted(path for path in found if not os.path.isdir(path))
    if not files:
        raise Refusal(f"no file matches {name}")
    return files
