"""The fast path of `update` for one ordinary row that comes with `unit=` or a scale."""

from __future__ import annotations

from typing import Any

from streameval.intake import units
from streameval.intake.forecasts import Scales
from streameval.intake.reader import Reader
from streameval.rows import scalars
from streameval.rows.context import UNITS
from streameval.rows.fields import BUCKET


def read_row(
    reader: Reader, y_true: Any, y_pred: Any, w: Any, t: Any, by: Any, extras: dict[str, Any]
) -> bool:
    """As `RowReader.read_row`, with these further keywords."""
    for name, value in extras.items():
        if name not in reader.extras or not scalars.is_plain(value):
            return False
    # The first unit goes as a batch, which records that merges must keep each bucket in its place.
    if "unit" in extras and UNITS not in reader.context.facts:
        return False
    _offer(reader, extras)
    try:
        if not reader.read_row(y_true, y_pred, w, t, by):
            return False
    finally:
        _offer(reader, None)
    if "unit" not in extras:
        return True
    number = reader.row.column(BUCKET).i64[0] = units.number_of(extras["unit"])
    units.deal(reader.row, 1, True, reader.context.counted, reader.buckets)
    return number != units.INVALID


def _offer(reader: Reader, extras: dict[str, Any] | None) -> None:
    """Show the row's keywords to the kind that reads scales, since `read_row` takes none."""
    for kind in reader.flat:
        if type(kind) is Scales:
            scales: Scales = kind
            scales.of_row = extras
