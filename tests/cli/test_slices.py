"""--by, --time and --weight."""

from datetime import UTC, date, datetime

import pyarrow as pa
import pytest

from tests.cli.test_sources import json_lines, parquet

pytestmark = pytest.mark.usefixtures("any_blocks")

DAILY = "--metrics mae --time t --every 1d"
FIRST, SECOND = "2024-01-31T00:00:00Z", "2024-02-01T00:00:00Z"
SERIES = [
    {"time": FIRST, "n": 1, "metrics": {"mae": 1}},
    {"time": SECOND, "n": 1, "metrics": {"mae": 3}},
]


def test_weights(cli):
    result = cli.score("y,p,w\n0,1,3\n0,5,1\n0,oops,0\n", "--metrics mae --weight w")
    assert result == {"n": 2, "skipped": 0, "metrics": {"mae": 2}}
    assert "column 'w': '-1'" in cli.refuses("y,p,w\n0,1,-1\n", "--metrics mae --weight w")


def test_groups_are_named_as_written(cli):
    content = "y,p,g\n0,1,007\n0,2,7\n0,3,NA\n0,4,\n0,5,TRUE\n0,7, true\n"
    result = cli.score(content, "--metrics mae --by g")
    found = {group["group"]["g"]: group["metrics"]["mae"] for group in result["groups"]}
    assert found == {"007": 1, "7": 2, "NA": 3, None: 4, "true": 6}
    assert result["metrics"] == {"mae": 22 / 6}


def test_numbered_groups_are_in_numeric_order(cli):
    groups = cli.score("y,p,g\n0,1,10\n0,1,\n0,1,9\n", "--metrics mae --by g")["groups"]
    assert [group["group"]["g"] for group in groups] == ["9", "10", None]


def test_a_group_is_the_same_in_every_format(cli):
    cli.write("y,p,g\n0,1,7\n")
    cli.write(json_lines({"y": 0, "p": 2, "g": 7}), "f.jsonl")
    cli.write(parquet({"y": [0], "p": [3], "g": [7]}), "f.parquet")
    result = cli.json("score f.* --y-true y --y-pred p --metrics mae --by g")
    assert result["groups"] == [{"group": {"g": "7"}, "n": 3, "metrics": {"mae": 2}}]


@pytest.mark.parametrize("by", ["--by a,b", "--by a --by b"])
def test_groups_of_several_columns(cli, by):
    groups = cli.score("y,p,a,b\n0,1,x,u\n0,3,x,v\n", "--metrics mae", by)["groups"]
    assert [group["group"] for group in groups] == [{"a": "x", "b": "u"}, {"a": "x", "b": "v"}]


@pytest.mark.parametrize("name", ["n", "time", "mae"])
def test_a_group_column_may_be_named_like_a_result(cli, name):
    result = cli.score(f"y,p,t,{name}\n0,1,2024-01-31,x\n", DAILY, "--by", name)
    assert result["groups"] == [
        {"group": {name: "x"}, "n": 1, "metrics": {"mae": 1}, "series": SERIES[:1]}
    ]


@pytest.mark.parametrize(
    ("first", "second", "arguments"),
    [
        ("2024-01-31", "2024-02-01", ""),
        ("2024-01-31 23:59:59.999999999", " 2024-02-01T00:00", ""),
        ("2024-02-01T01:00:00+02:00", "2024-02-01T00:00:00Z", ""),
        ("2024-01-31T23:00:00", "2024-01-31T23:00:00-01:00", ""),
        ("2024/01/31", "2024-02-01 00:00:00 UTC", ""),
        ("1706745599.5", "1706745600", ""),
    ],
)
def test_times_fall_in_utc_days(cli, first, second, arguments):
    content = f"y,p,t\n0,3,{second}\n0,1,{first}\n"
    result = cli.score(content, DAILY, arguments)
    assert result == {"n": 2, "skipped": 0, "metrics": {"mae": 2}, "series": SERIES}


@pytest.mark.parametrize(
    ("first", "second", "form"),
    [
        ("31/01/2024", "01/02/2024", "%d/%m/%Y"),
        ("20240131", "20240201", "%Y%m%d"),
        ("45322.99", "45323", "excel"),
        ("1706745599999", "1706745600000", "ms"),
    ],
)
def test_times_in_doubt_need_their_format(cli, first, second, form):
    content = f"y,p,t\n0,3,{second}\n0,1,{first}\n"
    message = cli.refuses(content, DAILY)
    assert f"row 1 (line 2), column 't': '{second}'" in message
    assert "--time-format" in message
    assert cli.score(content, DAILY, "--time-format", form)["series"] == SERIES


@pytest.mark.parametrize(
    "times",
    [
        pa.array([date(2024, 1, 31), date(2024, 2, 1), None]),
        pa.array([1706745600 * 10**9 - 1, 1706745600 * 10**9, None], pa.timestamp("ns")),
        pa.array(
            [datetime(2024, 1, 31, 23, tzinfo=UTC), datetime(2024, 2, 1, tzinfo=UTC), None],
            pa.timestamp("us", "Asia/Tokyo"),
        ),
    ],
    ids=["date", "nanoseconds", "zoned"],
)
def test_parquet_times(cli, times):
    content = parquet({"y": [0, 0, 0], "p": [1, 3, 9], "t": times})
    result = cli.score(content, DAILY, "--skip-invalid", name="f.parquet")
    assert (result["series"], result["skipped"]) == (SERIES, 1)


def test_forecasts_may_be_dated_in_the_future_and_history_before_1970(cli):
    series = cli.score("y,p,t\n0,1,2200-01-01\n0,1,1950-06-01\n", DAILY)["series"]
    assert [pane["time"][:10] for pane in series] == ["1950-06-01", "2200-01-01"]


def test_weeks_start_on_monday(cli):
    content = "y,p,t\n0,1,2024-02-04\n0,1,2024-02-05\n"
    series = cli.score(content, "--metrics mae --time t --every 1w")["series"]
    assert [pane["time"][:10] for pane in series] == ["2024-01-29", "2024-02-05"]


def test_groups_and_times_together(cli):
    content = "y,p,t,g\n0,1,2024-01-31,a\n0,3,2024-02-01,b\n"
    result = cli.score(content, DAILY, "--by g")
    assert result["series"] == SERIES
    assert [group["series"] for group in result["groups"]] == [SERIES[:1], SERIES[1:]]


@pytest.mark.parametrize("arguments", ["--time t", "--every 1d", "--time t --every 1M"])
def test_time_needs_a_plain_period(cli, arguments):
    assert "--every" in cli.refuses("y,p,t\n", "--metrics mae", arguments)


def test_a_time_format_that_names_a_field_twice_is_refused(cli):
    options = "--metrics mae --time t --every 1d --time-format %Y-%m-%dT%H:%m"
    assert "twice" in cli.refuses("y,p,t\n1,1,2024-01-01T10:10\n", options)


def test_nan_is_the_missing_group_and_half_a_surrogate_pair_is_a_name(cli, any_blocks):
    lines = "".join(f'{{"y": 1, "p": 0, "g": {key}}}\n' for key in ("NaN", "null", '"\\ud83d"'))
    groups = cli.score(lines, "--metrics mae --by g", name="f.jsonl")["groups"]
    assert {group["group"]["g"]: group["n"] for group in groups} == {None: 2, "\\ud83d": 1}
