"""Records as columns: arrays of the types that pandas and Polars take as they are."""

from __future__ import annotations

from datetime import date, datetime
from typing import Any

import numpy as np

from streameval.native import Array
from streameval.rows import scalars


def as_array(values: list[Any]) -> Array:
    """Numbers, booleans, dates and times (in UTC) in their own dtypes, and the rest as objects."""
    kinds = set(map(type, values))
    if kinds <= {datetime, type(None)} and datetime in kinds:
        return np.array(list(map(scalars.key, values)), "M8[us]")
    if kinds <= {date, type(None)} and date in kinds:
        return np.array(values, "M8[D]")
    if kinds == {int} and min(values) >= -(2**63) and max(values) < 2**63:
        return np.array(values, np.int64)
    if kinds == {bool}:
        return np.array(values, bool)
    # A key such as 2.0 is held as an integer, and a float must not round a large one.
    if float in kinds and kinds <= {int, float}:
        floats = np.array(values, np.float64)
        if int not in kinds or floats.tolist() == values:
            return floats
    return np.fromiter(values, object, len(values))


def as_columns(records: list[dict[str, Any]]) -> dict[str, Array]:
    names = records[0] if records else ()
    return {name: as_array([record[name] for record in records]) for name in names}
