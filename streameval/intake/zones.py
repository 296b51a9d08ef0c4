"""Handles times without a time zone in the cases where reading them as UTC would be wrong."""

from __future__ import annotations

import time
from datetime import datetime, tzinfo
from typing import Any

import numpy as np

from streameval.rows import scalars
from streameval.rows.errors import InputError


def placed(t: Any, source: Any, zone: tzinfo) -> Any:
    """`t`, with each date as the moment at which that day begins in the zone.

    A time of day without a zone is refused, as it may be in UTC or local.
    """
    dtype = getattr(t, "dtype", None) or getattr(t, "type", None)
    dtype = getattr(dtype, "pyarrow_dtype", dtype)
    has_zone = getattr(dtype, "tz", None) or getattr(dtype, "time_zone", None)
    if has_zone or source.holds_numbers():
        return t
    if source.ndim == 0:
        return _moment(source.constant, zone)
    items = (_moment(item, zone) for item in source.items(0, source.size))
    return np.fromiter(items, object, source.size).reshape(source.shape())


def refuse_local_now(t: Any, wall: float) -> None:
    """Refuse what is plainly `datetime.now()` on a machine whose zone is not UTC.

    Beside rows that the wall clock has dated, it would be hours off, and so late or expired.
    """
    local = scalars.zoneless(t)
    if not isinstance(local, datetime):
        return
    as_utc, offset = scalars.seconds(local), time.localtime(wall).tm_gmtoff
    if offset and abs(as_utc - offset - wall) < 60.0:
        raise InputError(
            "time_without_zone",
            f"t is {t!r}, which is this machine's local time, but a time that names no zone is UTC",
            "Give it its zone, as datetime.now().astimezone() does, or leave t= out",
        )


def _moment(value: Any, zone: tzinfo) -> Any:
    local = scalars.zoneless(value)
    if isinstance(local, datetime):
        raise InputError(
            "time_without_zone",
            f"t is {value!r}, which names no time zone, so it may be in UTC or in {zone}",
            "Give the times their zone, as pandas' tz_localize and datetime's tzinfo= do, or pass "
            "epoch seconds. Whole days may be dates",
        )
    return value if local is None else scalars.seconds_in(local, zone)
