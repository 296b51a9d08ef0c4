"""--by, --time and --weight."""

import io
import json
from datetime import UTC, date, datetime

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from streameval.cli import printing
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
        ("31 Jan 2024", "1 February 2024", ""),
        ('"Jan 31, 2024 11:59 PM"', "01-Feb-2024 00:00:01", ""),
        ('"Thu, 01 Feb 2024 01:00:00 +0200"', "2024-2-1", ""),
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
        ("31 Jan 24", "01 Feb 24", ["%d %b %y"]),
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


def names(result):
    return [group["group"]["g"] for group in result["groups"]]


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        (pd.PeriodIndex(["2024-03", None], freq="M"), ["2024-03", None]),
        (pd.PeriodIndex(["2024Q1", "2024Q2"], freq="Q"), ["2024Q1", "2024Q2"]),
        (pd.array([0.1, 7], "float32"), ["0.1", "7"]),
        (pd.array([0.1, 7], "float16"), ["0.1", "7"]),
        (
            pd.to_datetime(["2024-03-01 00:00", "2024-03-01 12:00"]),
            ["2024-03-01", "2024-03-01 12:00:00"],
        ),
        (pd.array([7, None], "float64"), ["7", None]),
    ],
    ids=["months", "quarters", "float32", "float16", "timestamps", "whole floats"],
)
def test_typed_keys_are_named_as_a_csv_file_would_name_them(cli, keys, expected):
    content = pd.DataFrame({"y": 0, "p": 1, "g": keys}).to_parquet()
    assert names(cli.score(content, "--metrics mae --by g", name="f.parquet")) == expected


def test_sparks_old_timestamps_do_not_wrap_around(cli):
    times = pa.array([datetime(2024, 1, 31), datetime(2500, 1, 1), datetime(9999, 12, 31)])
    results = []
    for int96 in (True, False):
        sink = io.BytesIO()
        table = pa.table({"y": [0] * 3, "p": [1] * 3, "t": times})
        pq.write_table(table, sink, use_deprecated_int96_timestamps=int96, store_schema=False)
        results.append(cli.score(sink.getvalue(), DAILY, "--skip-invalid", name="f.parquet"))
    assert results[0] == results[1]
    assert [pane["time"][:4] for pane in results[0]["series"]] == ["2024", "2500"]


def test_groups_that_look_alike_get_a_note(cli):
    result = cli.score("y,p,g\n0,1,North\n0,1,north\n", "--metrics mae --by g")
    assert names(result) == ["North", "north"]
    assert "'North' and 'north'" in result["notes"][0]


GROUPS = "y,p,g\n1,2,a\n3,4,a\n1,-2,b\n3,1,b\n5,3,b\n1,3,c\n"


@pytest.mark.parametrize(
    ("metric", "order"), [("mae", "bca"), ("r2", "bac"), ("mean_error", "bca"), ("n", "bac")]
)
def test_sort_lists_the_worst_groups_first_and_the_undefined_last(cli, metric, order):
    assert names(cli.score(GROUPS, "--task regression --by g --sort", metric)) == list(order)


def test_a_metric_with_no_better_direction_has_no_worst_groups(cli):
    rows = "y,p,g\n1,0,a\n0,0,a\n1,1,b\n0,1,b\n"
    options = "--y-true y --y-pred p --metrics selection_rate --by g --sort selection_rate"
    out = cli.text("score", cli.write(rows), options)
    assert "highest selection_rate first" in out
    assert "worst" not in out


def test_min_rows_hides_groups_but_not_their_rows(cli):
    result = cli.score(GROUPS, "--metrics mae --by g --min-rows 2 --save s.json")
    assert (names(result), result["n"]) == (["a", "b"], 6)
    assert "1 of 3" in result["notes"][0]
    assert names(cli.json("merge s.json --sort mae")) == list("bca")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--metrics mae --sort mae", "--by"),
        ("--metrics mae --by g --sort rmse", "not among the results: mae, n"),
        ("--metrics mae --by g --min-rows 0", "above 0"),
        ("--metrics recall:average=none --by g --sort recall", "'recall/1'"),
    ],
)
def test_an_order_that_cannot_be_had_is_refused(cli, arguments, message):
    assert message in cli.refuses(GROUPS, arguments)


def test_a_key_is_one_group_in_files_that_type_it_differently(cli, any_blocks):
    keys = [[7, -(2**63), 8], [7.0, None, 7.5], [" 7", "8", "007"], pa.array([8, 7, 9], pa.uint8())]
    for index, own in enumerate(keys):
        table = pa.table({"y": [1.0] * 3, "p": [0.0] * 3, "k": own, "half": ["a", "b", "a"]})
        pq.write_table(table, f"{index}.parquet")
    result = cli.json("score . --y-true y --y-pred p --metrics mae --by half,k")
    assert {tuple(group["group"].values()): group["n"] for group in result["groups"]} == {
        ("a", "7"): 3,
        ("a", "007"): 1,
        ("a", "7.5"): 1,
        ("a", "8"): 2,
        ("a", "9"): 1,
        ("b", str(-(2**63))): 1,
        ("b", "7"): 1,
        ("b", "8"): 1,
        ("b", None): 1,
    }


def test_percent_signs_and_quotes_in_keys_stay_text_in_json(cli):
    result = cli.score('y,p,%s\n1,1,"%d ""é"""\n', "--metrics r2,mae --by %s")
    expected = {"group": {"%s": '%d "é"'}, "n": 1, "metrics": {"r2": None, "mae": 0.0}}
    assert result["groups"] == [expected]


def test_the_json_of_many_groups_is_spelled_as_python_spells_it(cli, monkeypatch):
    monkeypatch.setattr(printing, "GROUPS_A_PIECE", 7)
    errors = [digits * 10.0**power for power in range(-9, 24) for digits in (1, -1 / 3, 9.999)]
    rows = "".join(f"{error!r},0,{key}\n" for key, error in enumerate([0.0, *errors]))
    text = cli.text(
        "score", cli.write(f"y,p,g\n{rows}"), "--y-true y --y-pred p --metrics mae --by g --json"
    )
    result = json.loads(text)
    assert text == json.dumps(result) + "\n"
    values = [group["metrics"]["mae"] for group in result["groups"]]
    assert list(map(repr, values)) == [repr(abs(error)) for error in [0.0, *errors]]


@pytest.mark.parametrize("gap", ["d", None])
def test_text_keys_that_parquet_holds_as_codes_are_tidied_like_any(cli, gap):
    keys = ["b", " a", "a", "b"] * 200 + ["c", gap, "TRUE", "a"] * 200
    table = pa.table({"y": [1.0] * 1600, "p": [2.0] * 1600, "k": keys})
    pq.write_table(table, "f.parquet", row_group_size=700)
    groups = cli.json("score f.parquet --y-true y --y-pred p --metrics mae --by k")["groups"]
    counts = {each["group"]["k"]: each["n"] for each in groups}
    assert counts == {"a": 600, "b": 400, "c": 200, "true": 200, gap: 200}


def test_the_lowest_and_the_highest_integer_are_keys(cli, any_blocks):
    keys = [5, -(2**63), 2**63 - 1, 7, -(2**63), 5]
    pq.write_table(pa.table({"y": [1] * 6, "p": [2] * 6, "k": keys}), "f.parquet")
    groups = cli.json("score f.parquet --y-true y --y-pred p --metrics mae --by k")["groups"]
    counts = {int(each["group"]["k"]): each["n"] for each in groups}
    assert counts == {key: keys.count(key) for key in keys}


@pytest.mark.parametrize("encoding", ["DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY", "PLAIN"])
def test_text_keys_are_read_from_parquet_in_any_encoding(cli, encoding):
    table = pa.table({"y": [1.0] * 600, "p": [2.0] * 600, "k": ["a", "b", "a"] * 200})
    pq.write_table(table, "f.parquet", use_dictionary=False, column_encoding={"k": encoding})
    groups = cli.json("score f.parquet --y-true y --y-pred p --metrics mae --by k")["groups"]
    assert {each["group"]["k"]: each["n"] for each in groups} == {"a": 400, "b": 200}
