"""Brings the saved states and pickles of earlier formats up to date."""

from __future__ import annotations

import sys
import types
from collections.abc import Callable
from typing import Any


def answer_to_old_name(unpickle: Callable[..., Any]) -> None:
    """Pickles of format 1 look for the function that rebuilds them in another module."""
    module = types.ModuleType("streameval.metrics.accumulator")
    vars(module)["_unpickle"] = unpickle
    sys.modules[module.__name__] = module
