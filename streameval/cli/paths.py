"""From the names on the command line to the local files they mean."""

import glob
import os
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatch
from pathlib import PurePath
from urllib.parse import unquote

from streameval.cli.errors import Refusal

STDIN = "-"
_BOOKKEEPING = re.compile(
    r"_(SUCCESS|temporary|(common_|spark_)?metadata|(committed|started)_\w+)$"
)
_TABLE_LOGS = {"_delta_log": "Delta Lake", ".hoodie": "Hudi"}
_NULL_KEY = "__HIVE_DEFAULT_PARTITION__"


def expand(names: Sequence[str]) -> list[str]:
    """Expand globs and folders. A file that comes up twice is refused: it would count twice."""
    # A shell that expands `out/*` itself hands us Spark's bookkeeping beside the data.
    data = [name for name in names if not any(map(_BOOKKEEPING.match, PurePath(name).parts))]
    seen: dict[object, str] = {}
    for name in data or names:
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


def hive_keys(path: str) -> dict[str, str | None]:
    """The columns that folders such as `region=north` give to the file inside them."""
    pairs = (folder.split("=", 1) for folder in PurePath(path).parts[:-1] if "=" in folder[1:])
    return {unquote(name): None if text == _NULL_KEY else unquote(text) for name, text in pairs}


def shown(path: str) -> str:
    return "standard input" if path == STDIN else path


def _matches(name: str) -> list[str]:
    if name == STDIN:
        return [name]
    if re.match(r"\w+://", name):
        raise Refusal(f"{name} is not a local file; download it, or pipe it in and name '-'")
    # A name that exists is not treated as a pattern, even if it has brackets or a star.
    found = [name] if os.path.exists(name) else _glob(os.path.expanduser(name))
    files = sorted({file for path in found for file in _files(path)})
    if not files:
        raise Refusal(f"the folder {name} has no files" if found else f"no file matches {name}")
    return files


def _glob(pattern: str) -> list[str]:
    """A wildcard passes over the hidden names that the pattern does not spell out."""
    asked = [part for part in PurePath(pattern).parts if _is_hidden(part)]
    return [
        path
        for path in glob.glob(pattern, recursive=True)
        if all(
            any(fnmatch(part, each) for each in asked)
            for part in filter(_is_hidden, PurePath(path).parts)
        )
    ]


def _files(path: str) -> Iterator[str]:
    if not os.path.isdir(path):
        yield path
        return
    names = os.listdir(path)
    for log in _TABLE_LOGS.keys() & names:
        raise Refusal(
            f"{path} is a {_TABLE_LOGS[log]} table, whose files may hold rows that were since "
            "replaced or deleted. Export its current rows as Parquet, and score those"
        )
    for name in names:
        if not _is_hidden(name):
            yield from _files(os.path.join(path, name))


def _is_hidden(name: str) -> bool:
    """Whether a name is hidden. As in Spark, `_part=1` is a partition key and is not."""
    return name.startswith(".") or (name.startswith("_") and "=" not in name)
