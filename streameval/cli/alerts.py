"""`--reference-until`: the stretches of time in which a metric got worse."""

from contextlib import suppress
from datetime import datetime
from typing import Any

import streameval as se
from streameval.cli.errors import Refusal
from streameval.compose.alerts import TooFewPanes
from streameval.display.cells import label, labels, numbers
from streameval.display.table import Table
from streameval.metrics.cusum import MIN_PANES

Alert = dict[str, Any]

_AFTER_ALL_ROWS = 2e11  # epoch seconds later than any time that the command accepts


class NotJudged(Exception):
    """There are too few periods on one side of the reference. The text is a note for the reader."""


def find(state: se.Accumulator, until: datetime, latest: datetime | None) -> list[Alert]:
    """The alerts of all rows together, then of each group. `latest` starts the last period."""
    window = next((layer for layer in state.layers if isinstance(layer, se.TimeWindow)), None)
    if window is None:
        raise Refusal("--reference-until compares periods, and these states have none")
    if latest is not None and latest < until:
        raise NotJudged("No period starts after --reference-until, so none was judged.")
    # The library does not judge the period that is still being filled. A file has no more rows to
    # come, so read at a time when every period is over.
    now = _AFTER_ALL_ROWS if window.options["period"] is None else None
    whole: Any = state.total() if isinstance(state, se.GroupBy) else state
    try:
        found: list[Alert] = whole.alerts(until, now)
    except TooFewPanes:
        raise NotJudged(
            f"No period was judged, since alerts need {MIN_PANES} periods with a value before "
            "--reference-until. Give a later date, or a shorter --every."
        ) from None
    except ValueError as error:
        raise NotJudged(f"No period was judged, since {error}.") from None
    if isinstance(state, se.GroupBy):
        with suppress(TooFewPanes):  # No single group has enough reference periods.
            is_one_key = len(state.key_names) == 1
            for alert in state.alerts(until, now):
                found.append(alert | {"group": (alert["group"],)} if is_one_key else alert)
    return found


def table(alerts: list[Alert], by: list[str], zone: str) -> Table:
    rows = [
        [
            alert["metric"],
            *(alert["group"] or ["(all)"] * len(by)),
            alert["since"],
            alert["until"],
            "active" if alert["active"] else "over",
            *map(alert.get, ("n", "value", "expected")),
        ]
        for alert in alerts
    ]
    keys = ["metric", *by, "since", "until", "state"]
    return Table(f"Alerts ({zone})", [*keys, "n", "value", "expected"], rows, len(keys))


def sentence(alert: Alert) -> str:
    since, until = labels([alert["since"], alert["until"]])
    value, expected = numbers([alert["value"], alert["expected"]])
    what = alert["metric"] + (f" in {label(alert['group'])}" if alert["group"] else "")
    when = f"has been worse since {since}"
    if not alert["active"]:
        when = f"was worse from {since} until {until}"
    return f"Alert: {what} {when}, at {value} where {expected} is usual."
