import math
from datetime import UTC, datetime
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streameval.display import confusion
from streameval.display.cells import count, label, number, width
from streameval.display.table import Table


def everywhere(text):
    return Table(text, [text, text], [[text, 1]], footer=[[text, 2]], notes=[text])


def test_labels_align_left_and_numbers_right():
    table = Table(
        "Title",
        ["class", "recall", "n"],
        [["cat", 0.5, 12000], [1000, math.nan, 3]],
        footer=[["overall", 12.25, None]],
        notes=["A note."],
    )
    assert str(table).splitlines() == [
        "Title",
        "class     recall       n",
        "-------  -------  ------",
        "cat       0.5000  12,000",
        "1000         nan       3",
        "-------  -------  ------",
        "overall  12.2500",
        "A note.",
    ]


def test_wide_and_combining_characters_keep_the_columns():
    lines = str(Table("", ["k", "n"], [["東京", 1], ["e\u0301", 2], ["abcd", 3]])).splitlines()
    assert lines[3:] == ["東京  1", "e\u0301     2", "abcd  3"]


@pytest.mark.parametrize(
    ("value", "written"),
    [
        (0.0, "0.0000"),
        (-0.0, "0.0000"),
        (0.123456, "0.1235"),
        (-1234.5, "-1,234.5000"),
        (1.5e-7, "1.500e-07"),
        (2.5e9, "2.500e+09"),
        (math.inf, "inf"),
        (count(2e9), "2,000,000,000"),
        (count(2.5), "2.5000"),
        (count(math.inf), "inf"),
    ],
)
def test_a_number_keeps_its_size(value, written):
    assert number(value) == written


@pytest.mark.parametrize(
    ("value", "written"),
    [
        ("a\nb\x1b[2J", "a\\nb\\x1b[2J"),
        ("\u202eabc", "\\u202eabc"),
        ("", "''"),
        ("a ", "'a '"),
        (("fr", None), "fr, None"),
        (datetime(2026, 3, 1, 12, tzinfo=UTC), "2026-03-01 12:00:00"),
    ],
)
def test_a_label_is_one_visible_line(value, written):
    assert label(value) == written


def test_a_long_label_keeps_both_ends():
    assert label("start" + "x" * 500 + "end", 13) == "start...xxend"


def test_markup_in_any_place_stays_text():
    text = '<script>alert("x")</script> &amp; $5-$10'
    page = ElementTree.fromstring(everywhere(text)._repr_html_())
    assert list(page.itertext()) == [text, text, text, text, "1", text, "2", text]
    assert {"tex2jax_ignore", "mathjax_ignore"} <= set(page.get("class").split())


@settings(derandomize=True, deadline=None)
@given(st.text())
def test_no_text_changes_the_shape_of_a_table(text):
    def tags(table):
        return [element.tag for element in ElementTree.fromstring(table.html()).iter()]

    assert tags(everywhere(text)) == tags(everywhere("plain"))
    lines = everywhere(text).text().splitlines()
    assert len(lines) == 7
    assert len({width(line) for line in lines[1:6]}) == 1


def test_a_long_table_shows_its_ends_and_its_footer():
    table = Table("t", ["k", "n"], [[f"k{i}", i] for i in range(5000)], footer=[["all", 7]])
    assert [line.split()[0] for line in table.text(4).splitlines()[3:8]] == [
        *("k0", "k1", "...", "k4998", "k4999")
    ]
    for shown in (table.text(), table.html()):
        assert "60 of 5,000 lines shown" in shown
        assert "all" in shown
        assert "k2500" not in shown
    assert "k2500" in table.text(None)
    assert "k2500" in table.html(None)


def test_a_confusion_table_has_a_row_for_each_true_class():
    table = confusion.table({"a": {"a": 3.0, "b": 1.0}, "b": {"b": 0.5}}, ["a", "b"], "t")
    assert table.rows == [["a", 3, 1], ["b", 0, 0.5]]


def test_light_classes_share_a_column_and_have_no_row():
    pairs = {i: {i: float(i), 0: 2.0, 1: 3.0} for i in range(2, 50_000)}
    table = confusion.table(pairs, range(50_000), "t")
    assert [row[0] for row in table.rows] == list(range(49_989, 50_000))
    assert table.header[-1] == "(49,989 others)"
    assert table.rows[0] == [49_989, 49_989, *[0] * 10, 5]
    assert table.notes == ["Of 50,000, the 11 with most rows."]


def test_a_wide_table_shows_its_first_columns():
    table = Table("t", [f"c{i}" for i in range(100)], [list(range(100))])
    assert table.text().splitlines()[1].split()[-1] == "c15"
    assert "16 of 100 columns shown" in table.html()
    assert "c99" in table.text(None)


@pytest.mark.parametrize(
    ("column", "written"),
    [
        ([0.5, 0.005, 2e6], ["0.5000", "0.0050", "2,000,000.0000"]),
        ([0.5, 1.5e-5, None], ["0.500000", "0.000015", ""]),
        ([0.5, 1.5e-12, math.nan], ["5.000e-01", "1.500e-12", "nan"]),
        ([0.5, -1e-17, math.inf], ["0.5000", "0.0000", "inf"]),
        ([3, 0.5], ["3.0000", "0.5000"]),
        ([3, 12000], ["3", "12,000"]),
    ],
)
def test_a_column_has_one_number_format(column, written):
    lines = Table("t", ["k", "x"], [["k", value] for value in column]).text().splitlines()
    assert [line[1:].strip() for line in lines[3:]] == written


def test_days_have_no_time_unless_the_column_needs_it():
    def times(*hours):
        rows = [[datetime(2026, 3, 1, hour, tzinfo=UTC)] for hour in hours]
        return Table("t", ["time"], rows).text().splitlines()[3:]

    assert times(0) == ["2026-03-01"]
    assert times(0, 1) == ["2026-03-01 00:00:00", "2026-03-01 01:00:00"]
