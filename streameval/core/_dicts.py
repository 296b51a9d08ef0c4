"""A dict that has its room from the start. `_dicts.pxd` gives the C meaning."""

from __future__ import annotations

from typing import Any


def with_room(size: int) -> dict[Any, Any]:
    """An empty dict. Compiled, it seldom has to grow before it holds this many keys."""
    return {}
