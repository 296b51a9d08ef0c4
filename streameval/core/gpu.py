"""Notices the first batch that is on a GPU. Until then, nothing loads the code for devices."""

from __future__ import annotations

from typing import Any

import numpy as np

from streameval.intake.containers import on_gpu
from streameval.rows import scalars

NDARRAY = np.ndarray


def may_hold(data: Any) -> bool:
    """Whether an argument of `update` may be on a GPU."""
    if isinstance(data, dict):  # such as each model's predictions, for `Compare`
        for value in data.values():
            if not scalars.is_plain(value) and on_gpu(value):
                return True
    return not (data is None or type(data) is NDARRAY or scalars.is_plain(data)) and on_gpu(data)


def new_queue(schema: Any, template: Any) -> Any:
    from streameval.device.queue import Queue

    return Queue(schema, template)
