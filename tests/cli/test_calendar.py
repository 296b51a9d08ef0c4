"""Months, time zones and alerts."""

from datetime import date, datetime, timedelta
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet
import pytest

import streameval as se

NEW_YORK = "--metrics mae --time t --tz America/New_York --every"


def periods(cli, times, *arguments):
    content = "y,p,t\n" + "".join(f"1,2,{time}\n" for time in times)
    return {each["time"]: each["n"] for each in cli.score(content, *arguments)["series"]}


def test_months(cli):
    times = ["2024-01-31T23:59", "2024-02-01", "2024-02-29"]
    found = periods(cli, times, "--metrics mae --time t --every 1mo")
    assert found == {"2024-01-01T00:00:00Z": 1, "2024-02-01T00:00:00Z": 2}


@pytest.mark.parametrize(
    ("time", "more", "month"),
    [
        ("2024-04-01", "", "04-01T00:00:00-04:00"),
        ("1 Apr 2024", "", "04-01T00:00:00-04:00"),
        ("01/04/2024", "--time-format %d/%m/%Y", "04-01T00:00:00-04:00"),
        ("45383", "--time-format excel", "04-01T00:00:00-04:00"),
        ("2024-04-01T01:00Z", "", "03-01T00:00:00-05:00"),
        ("2024-04-01 01:00:00 UTC", "", "03-01T00:00:00-05:00"),
        ("1711933200", "", "03-01T00:00:00-05:00"),
    ],
)
def test_a_time_with_no_offset_is_read_in_the_zone(cli, time, more, month):
    assert periods(cli, [time], NEW_YORK, "1mo", more) == {f"2024-{month}": 1}


@pytest.mark.parametrize("day", [date(2024, 4, 1), datetime(2024, 4, 1)])
def test_so_is_a_parquet_date_and_weeks_start_on_monday(cli, day):
    pyarrow.parquet.write_table(pa.table({"y": [1], "p": [2], "t": [day]}), "f.parquet")
    text = cli.text("score f.parquet --y-true y --y-pred p", NEW_YORK, "1w")
    assert "Over time (America/New_York)" in text
    assert "\n2024-04-01  1" in text


def test_the_hour_that_repeats_is_two_periods(cli):
    found = periods(cli, ["2024-11-03T05:30Z", "2024-11-03T06:30Z"], NEW_YORK, "1h")
    assert found == {"2024-11-03T01:00:00-04:00": 1, "2024-11-03T01:00:00-05:00": 1}


def test_an_unknown_zone(cli):
    job = "--metrics mae --time t --every 1d --tz Paris"
    assert "Europe/Paris" in cli.refuses("y,p,t\n", job)


def days(broken_from):
    """Twenty days of March, in which the error of group `b` becomes ten times as large."""
    rows = [
        f"0,{(1 + (day * 7 + row) % 5 / 10) * (10 if group == 'b' and day >= broken_from else 1)},"
        f"{group},{date(2024, 3, 1) + timedelta(day - 1)}\n"
        for day in range(1, 21)
        for group in "ab"
        for row in range(3)
    ]
    return "y,p,g,t\n" + "".join(rows)


DAILY = "--metrics mae --by g --time t --every 1d"
UNTIL = "--reference-until 2024-03-15"


@pytest.mark.parametrize("more", ["", "--interval"])
def test_alerts_name_the_group_and_the_day(cli, more):
    result = cli.score(days(17), DAILY, UNTIL, more, "--save s.json --report r.html")
    assert [(a["metric"], a["group"], a["since"], a["active"]) for a in result["alerts"]] == [
        ("mae", group, "2024-03-17T00:00:00Z", True) for group in (None, {"g": "b"})
    ]
    assert cli.json("merge s.json", UNTIL)["alerts"] == result["alerts"]
    assert "\nmae     b      2024-03-17" in cli.text("merge s.json", UNTIL)
    assert "Alert: mae in b has been worse since 2024-03-17" in Path("r.html").read_text("utf-8")


def test_the_last_period_of_a_file_is_judged(cli):
    assert cli.score(days(20), DAILY, UNTIL)["alerts"][0]["since"] == "2024-03-20T00:00:00Z"


@pytest.mark.parametrize(
    ("broken_from", "until", "status", "shown"),
    [
        (99, "03-15", 0, "No alerts."),
        (17, "03-15", 3, "Alerts (UTC)"),
        (17, "03-03", 3, "alerts need 7 periods"),
        (17, "04-01", 3, "none was judged"),
    ],
)
def test_a_gate_on_alerts_holds_only_if_periods_were_judged(cli, broken_from, until, status, shown):
    job = f"--y-true y --y-pred p --require alerts==0 --reference-until 2024-{until}"
    found, out, _ = cli.run("score", cli.write(days(broken_from)), DAILY, job)
    assert (found, shown in out) == (status, True)


def test_alerts_need_periods(cli):
    assert "--time" in cli.refuses(days(9), "--metrics mae", UNTIL)
    cli.score(days(9), "--metrics mae --save s.json")
    assert "these states have none" in cli.refusal("merge s.json", UNTIL)


def test_a_followed_month_closes_at_midnight_in_the_zone(cli):
    content = "y,p,t\n1,2,2024-03-31T12:00Z\n1,4,2024-04-01T01:00Z\n1,1,2024-04-01T05:00Z\n"
    job = "--y-true y --y-pred p --follow --json"
    first = cli.text("score", cli.write(content), job, NEW_YORK, "1mo").splitlines()[0]
    assert first == '{"time": "2024-03-01T00:00:00-05:00", "n": 2, "metrics": {"mae": 2.0}}'


@pytest.mark.parametrize("tz", [None, "Europe/Paris"])
@pytest.mark.parametrize("every", ["1w", "7d"])
def test_weeks_merge_with_the_librarys_however_their_monday_is_given(cli, tz, every):
    zone = f"--tz {tz}" if tz else ""
    cli.score("y,p,t\n1,2,2024-04-03\n", "--metrics mae --time t --save s --every", every, zone)
    state = se.load("s")
    for step, origin in (("1w", 0), (604800, "1970-01-05")):
        other = se.TimeWindow(
            state.layers[-1].fresh(), None, step, 0, origin, tz=tz, max_ahead=None
        )
        other.update(1.0, 2.0, t=date(2024, 4, 7))
        state.merge(other)
    assert (len(state.series()), state.n) == (1, 3)


@pytest.mark.parametrize(("every", "shown"), [("1h", "01 00:00:00  1"), ("1d", "01  1")])
def test_a_period_shorter_than_a_day_is_printed_with_its_time(cli, every, shown):
    cli.write("y,p,t\n1,2,2024-04-01T00:30\n1,2,2024-04-02T05:00\n")
    job = "score f.csv --y-true y --y-pred p --metrics mae --time t --follow --every"
    assert f"\n2024-04-{shown}" in cli.text(job, every).partition("\n\n")[0]
