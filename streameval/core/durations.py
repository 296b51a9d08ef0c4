"""Durations and time zones, as options."""

from __future__ import annotations

import re
from datetime import UTC, timedelta, tzinfo
from typing import Any

import numpy as np

from streameval.core.options import real
from streameval.rows.lengths import DAY, HOUR, WEEK

Duration = float | str | timedelta

SECONDS = {"ms": 1e-3, "s": 1, "m": 60, "min": 60, "h": HOUR, "d": DAY, "w": WEEK}
MONTHS = {"mo": 1, "y": 12}
# Letter case counts: "1M" is a month to many, and must not pass for a minute.
TEXT = re.compile(r"([0-9]{1,15}(?:\.[0-9]{1,9})?) ?(ms|s|m|min|[hHdDwW]|mo|y)")


def spelled(name: str, value: Any) -> tuple[float, str]:
    """The number and the unit of a duration that is text. For any other, the unit is empty."""
    if not isinstance(value, str):
        return 0.0, ""
    if not (match := TEXT.fullmatch(value.strip())):
        raise ValueError(
            f"{name} must be a number and one unit, as in '30s', '15m', '1h', '1d', '1w' or '1mo', "
            f"not {value!r}"
        )
    return float(match[1]), match[2].lower()


def months(name: str, value: Any) -> int:
    """How many months a duration is, or 0 if it is not given in months or years."""
    number, unit = spelled(name, value)
    count = number * MONTHS.get(unit, 0)
    if unit in MONTHS and not (count.is_integer() and 1 <= count <= 120_000):
        raise ValueError(f"{name} must be a whole number of months, from 1 to 120,000: {value!r}")
    return int(count)


def seconds(name: str, value: Any, low: float = 1e-6) -> float:
    """A fixed length of time, from seconds, a timedelta or text such as "15m"."""
    number, unit = spelled(name, value)
    if unit in MONTHS:
        raise ValueError(
            f"{name} cannot be {value!r}, since months differ in length. Give it in days, as '30d'"
        )
    if unit:
        value = number * SECONDS[unit]
    elif isinstance(value, np.timedelta64):
        value = value / np.timedelta64(1, "s")
    return real(name, value.total_seconds() if isinstance(value, timedelta) else value, low, 1e15)


def zone(tz: Any) -> tzinfo:
    """The time zone with this name, or with the name of this `ZoneInfo`. None is UTC."""
    if tz is None or str(tz) == "UTC":
        return UTC
    import zoneinfo

    try:
        return zoneinfo.ZoneInfo(str(tz))
    except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError(
            f"tz must be the name of a time zone, such as 'Europe/Paris', not {tz!r}. On a system "
            "that has no time zones, such as Windows, pip install tzdata"
        ) from None
