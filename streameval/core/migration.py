"""What earlier formats of saved states and pickles looked like, and how to bring them up to date."""

from __future__ import annotations

import sys
import types
from collections.abc import Callable
from typing import Any


def answer_to_old_name(unpickle: Callable[..., Any]) -> None:
    """Pickles of format 1 name the function that rebuilds them by a module that no longer exists."""
    module = types.ModuleType("streameval.metrics.accumulator")
    vars(module)["_unpickle"] = unpickle
    sys.modules[module.__name__] = module
