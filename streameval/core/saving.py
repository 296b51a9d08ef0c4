"""The saved form of an accumulator: its type and options, and the file around its state."""

from __future__ import annotations

import binascii
import os
import sys
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from streameval.core import files
from streameval.core.engine import Engine
from streameval.rows import codec

UNSAVED = ("clock",)  # A clock is a function, which cannot be saved.
LIMITS = ("max_groups", "max_pending")  # they bound the memory, and change no value
# Options that may differ between shards that merge. Their random streams even have to.
UNCOMPARED = ("seed", *LIMITS)
ITEMS = "streameval.items"  # stands for a dict whose keys JSON would turn into text

EXPORTED: dict[type, str] = {}  # the names of the package's own classes that have been pickled
_built_in: dict[str, Any] = {}


def is_built_in(kind: type) -> bool:
    return kind.__module__.startswith("streameval.")


def type_name(kind: type) -> str:
    module = kind.__module__.replace("__mp_main__", "__main__")
    return kind.__name__ if is_built_in(kind) else f"{module}.{kind.__qualname__}"


def _subclasses(kind: type) -> Iterator[type]:
    subclass: type
    for subclass in kind.__subclasses__():
        yield subclass
        yield from _subclasses(subclass)


def _exported(name: str) -> Any:
    """What the package exports under this name, or None. Its module may not be loaded yet."""
    package = sys.modules["streameval"]
    return getattr(package, name) if name in package.__all__ else None


def type_named(name: str) -> Any:
    """The accumulator class with this saved name.

    It looks only among our classes and those already defined, so loading runs no other code.
    """
    if name not in _built_in:
        _exported(name)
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


def pickled_type(m: Any) -> Any:
    """What stands for an accumulator's type in a pickle: an exported name, or else the class."""
    kind = type(m)
    if _exported(kind.__name__) is kind:
        return EXPORTED.setdefault(kind, kind.__name__)
    if not is_built_in(kind):
        require_rebuildable(m)
    return kind


def describe(value: Any, to_save: bool = False) -> Any:
    """An accumulator's type and options as plain data.

    With `to_save`, a user's class is refused unless `build` would give the same accumulator back.
    """
    if isinstance(value, list | tuple):
        return [describe(item, to_save) for item in value]
    if not isinstance(value, Engine):
        return value
    m: Any = value
    if m.OWN_OPTIONS:
        kept = _plain(m._options)
    else:
        kept = {k: describe(v, to_save) for k, v in m._options.items() if k not in UNSAVED}
    if to_save and not is_built_in(type(m)):
        _require_json(m, kept)
        require_rebuildable(m)
    return {"type": type_name(type(m)), "options": kept}


def _plain(value: Any) -> Any:
    """An option of a user's own, in the form in which it is saved."""
    if isinstance(value, dict):
        if ITEMS in value or not all(isinstance(key, str) for key in value):
            return {ITEMS: _plain(list(value.items()))}
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return value.item() if isinstance(value, np.number | np.bool_) else value


def _restored(data: Any) -> Any:
    if isinstance(data, dict):
        return {key: _restored(item) for key, item in data.get(ITEMS, data.items())}
    return [_restored(item) for item in data] if isinstance(data, list) else data


def _require_json(m: Any, options: dict[str, Any]) -> None:
    import json

    for name, value in options.items():
        try:
            _restored(json.loads(json.dumps(value, allow_nan=False)))
        except (TypeError, ValueError):
            raise TypeError(
                f"cannot save {type(m).__name__}: its option {name} is not plain data. Use finite "
                "numbers, text, booleans, None, and lists and dicts of them"
            ) from None


def require_rebuildable(m: Any) -> None:
    """Refuse a user's class whose `__init__` does not take just the options that are saved."""
    import inspect

    _, *parameters = inspect.signature(type(m).__init__).parameters.values()
    named = {p.name for p in parameters if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)}
    try:
        rebuilt = m._from_options(m._options)
        same = m.OWN_OPTIONS or describe(rebuilt) == describe(m)
    except TypeError:
        same = False
    if not (same and named <= {*m._options, *getattr(m, "INPUTS", ())}):
        raise TypeError(
            f"cannot save {type(m).__name__}, as it could not be loaded again: its __init__ must "
            f"take the options {list(m._options)} by name, keep them as they are, and take no "
            "others. To preset options, write a function that returns the metric. For a loss "
            "with options of its own, subclass MeanLoss"
        )


def build(data: Any, depth: int = 0) -> Any:
    """The empty accumulator that `describe` described."""
    codec.require(depth < 32, "the wrappers nest too deeply")
    kind = type_named(codec.field(data, "type", str))
    options = dict(codec.field(data, "options", dict))
    try:
        if kind.OWN_OPTIONS:
            return kind._from_options(_restored(options))
        codec.require(options.keys().isdisjoint(UNSAVED), "it holds a clock")
        if "metric" in options:
            options["metric"] = build(options["metric"], depth + 1)
        if "members" in options:
            options["members"] = [[name, build(m, depth + 1)] for name, m in options["members"]]
        return kind._from_options(options)
    except (TypeError, AttributeError, KeyError, NotImplementedError) as error:
        raise codec.Damaged(f"its options are not those of {data['type']} ({error})") from None


def difference(mine: Any, theirs: Any) -> str | None:
    """How two descriptions differ, if they do."""
    if mine["type"] != theirs["type"]:
        return f"one is {mine['type']} and the other {theirs['type']}"
    ours, others = mine["options"], theirs["options"]
    own = type_named(mine["type"]).OWN_OPTIONS
    if own:
        ours, others = _restored(ours), _restored(others)
    for name in sorted({*ours, *others}.difference(() if own else UNCOMPARED)):
        one, other = ours.get(name), others.get(name)
        if one == other:
            continue
        if own or name not in ("metric", "members"):
            shown = [repr(side[name]) if name in side else "its default" for side in (ours, others)]
            found: str | None = (
                f"{mine['type']}'s {name} is {shown[0]} in one and {shown[1]} in the other"
            )
        elif name == "metric":
            found = difference(one, other)
        elif dict(one).keys() != dict(other).keys():
            found = f"one suite has {list(dict(one))} and the other {list(dict(other))}"
        else:
            differences = (difference(m, dict(other)[member]) for member, m in one)
            order = "the suites list their members in different orders"
            reordered = list(dict(one)) != list(dict(other))
            found = next(filter(None, differences), order if reordered else None)
        if found:
            return found
    return None


def _ending(checksum: int) -> bytes:
    """The last entry of a file, which holds the checksum of all the bytes before it."""
    return b', "checksum": "crc32:%08x"}' % checksum


def _pieces(value: Any, encode: Callable[[Any], str]) -> Iterator[str]:
    """Yield a value's JSON text in pieces, so that other threads can run between them."""
    if isinstance(value, dict) and value:
        for place, (key, item) in enumerate(value.items()):
            yield f"{', ' if place else '{'}{encode(key)}: "
            yield from _pieces(item, encode) if key != "options" else [encode(item)]
        yield "}"
    elif isinstance(value, list) and value and isinstance(value[0], dict):
        for place, item in enumerate(value):
            yield ", " if place else "["
            yield from _pieces(item, encode) if len(value) < 64 else [encode(item)]
        yield "]"
    # Base64 needs no escapes, and the JSON encoder is slow to find that out.
    elif isinstance(value, bytes):
        yield from ('"', codec.as_json(value), '"')
    else:
        yield encode(value)


def write(path: files.Path, state: dict[str, Any]) -> None:
    """Write a state, whose arrays may still be bytes, as JSON with a checksum."""
    import json

    *pieces, _ = _pieces(state, json.JSONEncoder(allow_nan=False, default=codec.as_json).encode)
    body, checksum = [], 0
    for piece in pieces:
        body.append(piece.encode("ascii"))
        checksum = binascii.crc32(body[-1], checksum)
    files.write(path, b"".join([*body, _ending(checksum)]))


def read(path: files.Path) -> Any:
    import json

    with open(path, "rb") as file:
        raw = file.read()
    try:
        state = json.loads(raw)
    except (ValueError, RecursionError) as error:
        raise ValueError(
            f"{os.fspath(path)} is not a streameval state, or is cut short: {error}"
        ) from None
    raw, size = raw.rstrip(), len(_ending(0))
    body, ending = memoryview(raw)[:-size], raw[-size:]
    # A file need not have a checksum, since its owner may have written out a state_dict(). Both
    # "checksum" and "crc32:" are looked for, so that damage to either word is noticed too.
    checked = isinstance(state, dict) and ("checksum" in state or b'"crc32:' in ending)
    if checked and ending != _ending(binascii.crc32(body)):
        raise codec.Damaged(
            f"{os.fspath(path)} does not match its checksum, so it has changed since it was saved"
        )
    return state
