"""A CSV file as people save it gives the clean file's result, or a message with the remedy."""

import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streameval.cli.reading import Request, delimited, lines
from streameval.cli.reading.columns import Wanted

pytestmark = pytest.mark.usefixtures("any_blocks")

CLEAN = "id,y,p\na,1,1.5\nb,2,1.75\nc,4,1\n"
RESULT = {"n": 3, "skipped": 0, "metrics": {"mae": 1.25}}
SAVED = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "byte-order mark": "\ufeffy,p\n1,1.5\n2,1.75\n4,1\n",
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "CRCRLF": CLEAN.replace("\n", "\r\r\n"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "no last line end": CLEAN.rstrip(),
    "blank lines": "\n" + CLEAN.replace("\n", "\n\n"),
    "lines of spaces": CLEAN.replace("\n", "\n  \n"),
    "all-empty rows": CLEAN.replace("\n", "\n,,\n") + ' , , \n"","",""\n,\n',
    "spaces": CLEAN.replace(",", " , ").replace("\n", " \n"),
    "no-break spaces": CLEAN.replace(",", ",\xa0"),
    "header case": CLEAN.replace("id,y,p", "ID,Y,P"),
    "title": "Forecasts, first quarter\n\n" + CLEAN,
    "padded title": "Forecasts;;\n;;\n" + CLEAN.replace(",", ";"),
    "comments above": "# exported today\n# by the nightly job\n" + CLEAN,
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "decimal commas": "id;y;p\na;1;1,5\nb;2;1,750\nc;4;1\n",
    "quoted decimal commas": 'id,y,p\na,1,"1,5"\nb,2,"1,75"\nc,4,1\n',
    "all quoted": '"id","y","p"\n"a","1","1.5"\n"b","2","1.75"\n"c","4","1"\n',
    "space before quotes": 'id, y, p\n"a", "1", "1.5"\n"b", "2", "1.75"\n"c", "4", "1"\n',
    "line breaks in text": CLEAN.replace("a,", '"a\n9,9,9\n""x""",'),
    "line break in the header": CLEAN.replace("id,", '"row\nid",'),
    "inch mark": CLEAN.replace("a,", '5" disk,'),
    "hash in a row": CLEAN.replace("a,", "#a,"),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "exponents and signs": "y,p\n+1,15e-1\n2.,.175E1\n4,1\n",
    "thousands": 'y,p\n"1,001","1,001.5"\n"1,000,002","1,000,001.75"\n"1,004","1,001"\n',
    "thousands with decimal commas": "y;p\n1.001;1.001,5\n2;1,75\n1.004;1.001\n",
    "spaces in thousands": "y;p\n1 001;1\u202f001,5\n1 000 002;1 000 001,75\n4;1\n",
    "apostrophes in thousands": "y,p\n1'001,1'001.5\n2,1.75\n4,1\n",
    "dollars": 'y,p\n$1,$1.50\n-$2,($1.75)\n"$1,004.00","$ 1,001.00"\n',
    "euros": "y;p\n1 €;1,5 €\n\u22122 €;-1,75€\n4;1\n",
    "trailing minus signs": "y,p\n1-,1.5-\n2,1.75\n4,1\n",
    "full-width digits": CLEAN.replace("1.5", "\uff11\uff0e\uff15"),
    "percentages": "y,p\n100%,150%\n2,175.0 %\n400%,1\n",
    "comma in a name, tabs": CLEAN.replace(",", "\t").replace("id", "price, net, in, EUR"),
    "comma in a name, semicolons": CLEAN.replace(",", ";").replace("id", "price, EUR"),
    "a column twice": "y,p,y\n1,1.5,1\n2,1.75,2\n4,1,4\n",
    "a group called Total": CLEAN.replace("c,", "Total,"),
    "text with commas and line breaks": 'y,p,id\n1,1.5,"a\nb, c, d"\n2,1.75,b\n4,1,c\n',
    "joined files": "id,y,p\na,1,1.5\n\ufeffid,y,p\nb,2,1.75\nid,y,p\nc,4,1\n",
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_gives_the_clean_files_result(cli, content):
    assert cli.score(content, "--metrics mae") == RESULT


@pytest.mark.parametrize(
    ("content", "cause", "option"),
    [
        (CLEAN.replace(",", ":"), "no column 'y'", "--delimiter :"),
        (CLEAN.encode("utf-16"), "not utf-8 text", "--encoding utf-16"),
        (CLEAN.replace("a", "é").encode("cp1252"), "not utf-8 text", "--encoding cp1252"),
        ("y;p\n1;1,500\n2;1,750\n4;1\n", "column 'p': '1,500'", "--decimal comma"),
        ("y;p\n1.001;1001,5\n2;1,75\n4;1\n", "row 1 (line 2)", "--decimal comma"),
        ('y,p\n"1,001",1001.5\n2,1.75\n4,1\n', "column 'y': '1,001'", "--decimal point"),
    ],
)
def test_a_file_in_doubt_names_the_option_that_settles_it(cli, content, cause, option):
    message = cli.refuses(content, "--metrics mae --skip-invalid")
    assert cause in message
    assert option.split()[0] in message
    assert cli.score(content, "--metrics mae", option) == RESULT


def test_a_point_among_decimal_commas_is_not_taken_for_a_decimal_mark(cli):
    assert "--decimal" in cli.refuses("y;p\n2;1,75\n1.001;1001\n", "--metrics mae")


def test_a_decimal_comma_between_commas_is_not_cut_off(cli):
    message = cli.refuses("y,p\n1,1\n2,1,75\n", "--metrics mae")
    assert "f.csv: the header has 2 fields, and line 3 has 3" in message


def test_ragged_lines_can_be_skipped_and_are_counted(cli):
    assert cli.score(CLEAN + "d,5\ne,5,5,\n", "--metrics mae --skip-invalid") == RESULT | {
        "skipped": 2
    }


@pytest.mark.parametrize("last", ["c", '"c"', '"c'])
def test_an_unclosed_quote_swallows_no_rows(cli, last):
    content = f'y,p,note\n1,1,"a\n2,2,b\n3,3,{last}\n'
    assert "line 2 opens a quote" in cli.refuses(content, "--metrics mae --skip-invalid")


def test_a_row_with_only_other_columns_filled_is_invalid_not_blank(cli):
    assert "row 4 (line 5)" in cli.refuses(CLEAN + "d,,\n", "--metrics mae")


def test_a_bad_value_names_its_file_row_line_and_column(cli):
    content = 'Title\n\nid,y,p\n"a\nb",1,1\n\n,,\nc,2,2\nd,3,oops\n'
    message = cli.refuses(content, "--metrics mae")
    assert (
        "f.csv: row 3 (line 9), column 'p': 'oops' is invalid: it is not a plain number" in message
    )
    assert "--skip-invalid" in message


def test_a_file_with_no_rows_is_refused_unless_its_state_is_saved(cli):
    assert "empty" in cli.refuses("\n", "--metrics mae")
    assert "no rows" in cli.refuses("y,p\n", "--metrics mae --report r.html")
    shard = cli.score("y,p\n", "--metrics mae --save s.json")
    assert shard == {"n": 0, "skipped": 0, "metrics": {"mae": None}}
    assert "no rows" in cli.refusal("merge s.json")


def test_a_line_past_the_limit_is_refused(cli, monkeypatch):
    monkeypatch.setattr(lines, "MAX_LINE", 10)
    assert "longer than the limit" in cli.refuses("y,p," + "x" * 20, "--metrics mae")


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(
    st.lists(st.tuples(*[st.text('ab,;"\n', max_size=4)] * 3), max_size=8),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_whatever_csv_writes_is_read_back(rows, quoting):
    text = io.StringIO(newline=None)
    csv.writer(text, quoting=quoting).writerows([("y", "x", "p"), *rows])
    text.seek(0)
    batches = delimited.read(
        text, Request([Wanted("y_true", "y"), Wanted("y_pred", "p")], quoting="csv")
    )
    pairs = [p for b in batches for p in zip(*(c.values.to_pylist() for c in b.cells), strict=True)]
    assert pairs == [(y, p) for y, x, p in rows if (y + x + p).strip()]


@pytest.mark.parametrize("again", ['"y","p","id"', "Y,P,ID", " y , p ,id", '\ufeff"y","p","id"'])
def test_a_header_repeated_in_another_spelling_is_no_row(cli, any_blocks, again):
    result = cli.score(f"y,p,id\na,a,1\n{again}\nb,b,2\n", "--metrics accuracy")
    assert (result["n"], result["metrics"]) == (2, {"accuracy": 1})


def test_letters_that_resemble_a_header_of_letters_are_labels(cli):
    assert cli.score("y,p\nA,A\nY,P\n", "--metrics accuracy")["metrics"] == {"accuracy": 0.5}


def test_a_comma_in_a_json_number_is_never_guessed(cli):
    line = '{"y": "1,234", "p": 0}\n'
    for option in "", "--decimal comma":
        assert "--decimal point" in cli.refuses(line, "--metrics mae", option, name="f.jsonl")
    result = cli.score(line, "--metrics mae --decimal point", name="f.jsonl")
    assert result["metrics"] == {"mae": 1234}


@pytest.mark.parametrize("delimiter", ["\t", ","])
def test_stray_quotes_swallow_no_rows(cli, delimiter):
    content = 'id,y,p\n"a,1,2\nb,1,3\nc",1,4\nd,1,5\n'.replace(",", delimiter)
    message = cli.refuses(content, "--metrics mae --skip-invalid")
    assert "lines 2 to 4" in message
    assert "--quoting none" in message
    assert cli.score(content, "--metrics mae --quoting none")["metrics"] == {"mae": 2.5}
    assert cli.score(content, "--metrics mae --quoting csv")["metrics"] == {"mae": 3.5}


@pytest.mark.parametrize("total", ["Total,7,4.25", "GRAND TOTAL:,7.00,4", "Summe,7,4.25\n,,"])
def test_a_row_of_totals_is_refused(cli, total):
    content = f"{CLEAN}{total}\n"
    assert "row 4 (line 5) is marked as a total" in cli.refuses(content, "--metrics mae")
    assert cli.score(content, "--metrics mae --keep-totals")["n"] == 4


def test_a_total_of_numbered_classes_is_no_class(cli):
    assert "line 5" in cli.refuses("id,y,p\na,1,1\nb,2,2\nc,2,1\nTotal,5,4\n", "--task multiclass")


def test_a_row_that_happens_to_be_the_sum_is_a_row(cli):
    assert cli.score(CLEAN + "d,7,4.25\n", "--metrics mae")["n"] == 4


def test_two_currencies_are_refused(cli):
    assert "'€2' is in another currency" in cli.refuses("y,p\n$1,$1\n$2,€2\n", "--metrics mae")


def test_a_percentage_meets_a_threshold_exactly(cli):
    result = cli.score("y,p\n1,57%\n1,56.9%\n", "--metrics recall --threshold 0.57")
    assert result["metrics"] == {"recall": 0.5}


def test_percent_signs_on_one_side_only_get_a_note(cli):
    assert "99% was read as 0.99" in cli.score("y,p\n99%,98\n", "--metrics mae")["notes"][0]
