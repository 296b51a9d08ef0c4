"""The saved form of an accumulator: its type and options, and the file around its state."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from typing import Any

from streameval.core.engine import Engine
from streameval.rows import codec

FORMAT = 1
UNSAVED = ("clock",)  # a function, which belongs to the process
UNCOMPARED = ("seed",)  # shards must differ in their random streams

_built_in: dict[str, Any] = {}


def type_name(kind: type) -> str:
    module = kind.__module__.replace("__mp_main__", "__main__")
    return kind.__name__ if module.startswith("streameval.") else f"{module}.{kind.__qualname__}"


def _subclasses(kind: type) -> Iterator[type]:
    subclass: type
    for subclass in kind.__subclasses__():
        yield subclass
        yield from _subclasses(subclass)


def type_named(name: str) -> Any:
    """Looks only among the classes already defined, so that loading imports and runs nothing."""
    if name not in _built_in:
        matches = [kind for kind in _subclasses(Engine) if type_name(kind) == name]
        if not matches:
            raise ValueError(
                f"the saved state is of type {name!r}, which is not defined. If it is your own "
                "class, import it before loading; otherwise upgrade streameval"
            )
        if "." in name:
            return matches[-1]
        _built_in[name] = matches[-1]
    return _built_in[name]


def describe(value: Any) -> Any:
    """An accumulator's type and options as plain data."""
    if isinstance(value, Engine):
        options = value._options  # type: ignore[attr-defined]
        kept = {name: describe(options[name]) for name in options if name not in UNSAVED}
        return {"type": type_name(type(value)), "options": kept}
    if isinstance(value, list | tuple):
        return [describe(item) for item in value]
    return value


def build(data: Any, depth: int = 0) -> Any:
    """The empty accumulator that `describe` described."""
    codec.require(depth < 32, "the wrappers nest too deeply")
    kind = type_named(codec.field(data, "type", str))
    options = dict(codec.field(data, "options", dict))
    codec.require(options.keys().isdisjoint(UNSAVED), "it holds a clock")
    try:
        if "metric" in options and "." not in data["type"]:
            options["metric"] = build(options["metric"], depth + 1)
        if "members" in options and "." not in data["type"]:
            options["members"] = [[name, build(m, depth + 1)] for name, m in options["members"]]
        return kind._from_options(options)
    except (TypeError, AttributeError, KeyError, NotImplementedError) as error:
        raise codec.Damaged(f"its options are not those of {data['type']} ({error})") from None


def difference(mine: Any, theirs: Any) -> str | None:
    """How two descriptions differ, if they do."""
    if mine["type"] != theirs["type"]:
        return f"one is {mine['type']} and the other {theirs['type']}"
    ours, others = mine["options"], theirs["options"]
    for name in sorted({*ours, *others}.difference(UNCOMPARED)):
        one, other = ours.get(name), others.get(name)
        if one == other:
            continue
        if name == "metric":
            found = difference(one, other)
        elif name == "members" and dict(one).keys() == dict(other).keys():
            differences = (difference(m, dict(other)[member]) for member, m in one)
            order = "the suites list their members in different orders"
            found = next((each for each in differences if each), order)
        elif name == "members":
            found = f"one suite has {list(dict(one))} and the other {list(dict(other))}"
        else:
            shown = [repr(side[name]) if name in side else "its default" for side in (ours, others)]
            found = f"{mine['type']}'s {name} is {shown[0]} in one and {shown[1]} in the other"
        if found:
            return found
    return None


def check_format(data: Any) -> None:
    if not isinstance(data, dict) or "streameval" not in data:
        raise ValueError("this is not a streameval state: it has no format version")
    version = codec.field(data, "streameval", int)
    if version > FORMAT:
        raise ValueError(
            f"the state has format version {version}, and this streameval reads up to {FORMAT}; "
            "upgrade streameval"
        )
    codec.require(version == FORMAT, "its format version is unknown")


def write(path: str | os.PathLike[str], data: dict[str, Any]) -> None:
    """Replace the file in one step, so that a crash leaves the old one whole."""
    import json

    text = json.dumps(data, allow_nan=False)
    target = os.path.realpath(path)
    draft = f"{target}.{os.urandom(6).hex()}.tmp"
    try:
        with open(draft, "x", encoding="utf-8") as file:
            with contextlib.suppress(FileNotFoundError):
                os.chmod(draft, os.stat(target).st_mode)
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
    except BaseException as error:
        with contextlib.suppress(OSError):
            os.unlink(draft)
        if isinstance(error, OSError) and error.errno:
            raise type(error)(error.errno, error.strerror, os.fspath(path)) from None
        raise


def read(path: str | os.PathLike[str]) -> Any:
    import json

    with open(path, "rb") as file:
        try:
            return json.load(file)
        except (ValueError, RecursionError) as error:
            raise ValueError(
                f"{os.fspath(path)} is not a streameval state, or is cut short: {error}"
            ) from None
