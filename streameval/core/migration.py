"""Brings the saved states and pickles of earlier formats up to date."""

from __future__ import annotations

import sys
import types
from collections.abc import Callable
from typing import Any

from streameval.rows import codec

FORMAT = 2

# Each step takes a whole state of format 1, with its "type" and "options", and returns it with one
# part in the form that format 2 has. It must leave its argument as it is.
FROM_FORMAT_1: tuple[Callable[[dict[str, Any]], dict[str, Any]], ...] = ()


def upgrade(state: Any) -> dict[str, Any]:
    """The state in today's format. Every way of loading goes through here."""
    if not isinstance(state, dict) or "streameval" not in state:
        raise ValueError("this is not a streameval state: it has no format version")
    version = codec.field(state, "streameval", int)
    if version > FORMAT:
        raise ValueError(
            f"the state has format version {version}, and this streameval reads up to {FORMAT}; "
            "upgrade streameval"
        )
    codec.require(version >= 1, "its format version is unknown")
    for step in FROM_FORMAT_1 if version == 1 else ():
        state = step(state)
    return {**state, "streameval": FORMAT}


def answer_to_old_name(unpickle: Callable[..., Any]) -> None:
    """Pickles of format 1 look for the function that rebuilds them in another module."""
    module = types.ModuleType("streameval.metrics.accumulator")
    vars(module)["_unpickle"] = unpickle
    sys.modules[module.__name__] = module
