"""Times, as epoch seconds."""

import math
import re
from contextlib import suppress
from datetime import UTC, datetime, tzinfo
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streameval.cli.errors import Refusal
from streameval.cli.reading.batch import Batch, Cells, as_text
from streameval.cli.values.numbers import Floats, floats, is_text, plain
from streameval.core import durations
from streameval.rows.calendar import Calendar
from streameval.rows.lengths import DAY

UNITS = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
# Only forms with a full year and no doubt about which number is the day.
_DAYS = ("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%Y %m %d", "%Y %m", "%b %Y", "%B %Y")
_CLOCKS = ("%H:%M:%S", "%H:%M", "%I:%M:%S %p", "%I:%M %p", "%H:%M:%S %z")
_WRITTEN = re.compile(
    r"((?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(?P<day>[^:]*?)(,? (?P<clock>\d+:.*))?", re.I
)
_EXCEL_1970 = 25569
_EARLIEST, _LATEST = -6e10, 1e11  # the years 68 and 5138; milliseconds since 1973 lie beyond


def seconds(batch: Batch, cells: Cells, form: str | None, tz: str | None) -> Floats:
    """`form` is an epoch unit, `excel` or a `strptime` format; None is ISO 8601 or seconds.

    A date, or a time with no offset, is what the clocks of the zone `tz` show.
    """
    values, zone = plain(cells.values), durations.zone(tz)
    if pa.types.is_nested(values.type):
        return np.full(len(values), np.nan)
    if pa.types.is_date(values.type):
        values = values.cast(pa.timestamp("ms"))
    if pa.types.is_timestamp(values.type):
        times = _from_timestamps(values, zone)
    elif form in UNITS:
        times = np.floor(floats(values) / UNITS[form])
    elif form == "excel":
        times = _from_local(np.round((floats(values) - _EXCEL_1970) * DAY), zone)
    elif form:
        times = _from_text(values, form, zone)
    elif (stamps := _iso_timestamps(values)) is not None:
        times = _from_timestamps(stamps, zone)
    else:
        times = floats(values)
        _refuse_other_units(batch, cells, times)
        if is_text(values) and np.isnan(times).any():
            rest = pc.if_else(pa.array(np.isnan(times)), values, None)
            times = np.where(np.isnan(times), _from_text(rest, None, zone), times)
    return np.where((times > _EARLIEST) & (times < _LATEST), times, np.nan)


def _from_local(times: Floats, zone: tzinfo) -> Floats:
    """Local times of the zone as epoch seconds. In an hour that repeats, the first is taken."""
    return times if zone is UTC else Calendar(zone, 1.0, 0.0, False).start_all(times)


def _from_timestamps(stamps: pa.Array, zone: tzinfo) -> Floats:
    # Panes are whole seconds, and a float would round the last nanosecond of one into the next.
    ticks = stamps.cast(pa.int64())
    whole = ticks.fill_null(0).to_numpy() // UNITS[stamps.type.unit]
    times = np.where(ticks.is_null().to_numpy(zero_copy_only=False), np.nan, whole)
    return times if stamps.type.tz else _from_local(times, zone)


def _iso_timestamps(values: pa.Array) -> pa.Array | None:
    """The column as timestamps, or None unless all are ISO 8601 and all or none have an offset."""
    if is_text(values):
        for zone in (None, "UTC"):
            with suppress(pa.ArrowInvalid):
                # A failing cast is slow, so try one cell first.
                values[:1].cast(pa.timestamp("us", zone))
                return values.cast(pa.timestamp("us", zone))
    return None


def _from_text(values: pa.Array, form: str | None, zone: tzinfo) -> Floats:
    encoded = pc.dictionary_encode(values, null_encoding="encode")
    texts = [as_text(value) or "" for value in encoded.dictionary.to_pylist()]
    parsed = [_parse(text.strip(), form) for text in texts]
    distinct = np.array([seconds for seconds, _ in parsed], np.float64)
    distinct = np.where([is_local for _, is_local in parsed], _from_local(distinct, zone), distinct)
    times: Floats = distinct[encoded.indices.to_numpy()]
    return times


def _parse(text: str, form: str | None) -> tuple[float, bool]:
    """The seconds since 1970, and whether the text names no zone."""
    try:
        if form:
            time = datetime.strptime(text, form)
        else:
            time = _unambiguous(text.removesuffix(" UTC").removesuffix(" GMT"))
    except ValueError:
        return math.nan, False
    except re.error:
        raise Refusal("--time-format names a field twice; %m is the month, %M the minute") from None
    is_local = not (time.tzinfo or text.endswith(("UTC", "GMT", "Z")))
    return time.replace(tzinfo=time.tzinfo or UTC).timestamp(), is_local


def _unambiguous(text: str) -> datetime:
    """ISO 8601, or a date such as `1 Mar 2024` with or without a time of day."""
    with suppress(ValueError):
        return datetime.fromisoformat(text.replace("/", "-"))
    parts = _WRITTEN.fullmatch(text)
    if not parts or not re.search(r"\b[0-9]{4}\b", parts["day"]):
        raise ValueError(text)
    day = _in_one_of(" ".join(re.split(r"[-/., ]+", parts["day"])), _DAYS)
    clock = _in_one_of(parts["clock"] or "0:00", _CLOCKS)
    if day is None or clock is None:
        raise ValueError(text)
    return datetime.combine(day, clock.timetz())


@lru_cache(1 << 17)
def _in_one_of(text: str, forms: tuple[str, ...]) -> datetime | None:
    for form in forms:
        with suppress(ValueError):
            return datetime.strptime(text, form)
    return None


def _refuse_other_units(batch: Batch, cells: Cells, numbers: Floats) -> None:
    """Refuse numbers that are probably not epoch seconds, such as 20240131 or Excel's 45322.

    Those would fall in 1970, and epoch milliseconds far in the future.
    """
    like_dates = (numbers >= 0) & (numbers <= 9999_12_31)
    too_large = np.isfinite(numbers) & (numbers >= _LATEST)
    for suspects, advice in (
        (like_dates, "may be a date or epoch seconds. Give --time-format s, excel or %Y%m%d"),
        (too_large, "is too large for epoch seconds. Give --time-format ms, us or ns"),
    ):
        if suspects.any():
            raise Refusal(f"{batch.describe(cells, int(suspects.argmax()))} {advice}")
