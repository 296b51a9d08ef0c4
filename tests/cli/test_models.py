"""Several models side by side, and options that are given twice."""

import re

import pytest

pytestmark = pytest.mark.usefixtures("any_blocks")

TWO = "y,a,b,g,t\n1,0.9,0.6,x,2024-01-01\n0,0.2,0.7,x,2024-01-02\n1,0.4,0.8,z,2024-01-02\n"
BOTH = "--y-pred a --y-pred b"


def test_each_model_gets_the_values_it_would_get_alone(cli):
    job = "--task binary --by g --time t --every 1d"
    models = cli.score(TWO, BOTH, job)["models"]
    assert list(models) == ["a", "b"]
    for name, values in models.items():
        assert {"n": 3, "skipped": 0, **values} == cli.score(TWO, "--y-pred", name, job)


def test_the_table_has_a_column_for_each_model(cli):
    text = cli.text("score", cli.write(TWO), "--y-true y --metrics roc_auc --by g", BOTH)
    assert re.search(r"metric +a +b\n.*\nroc_auc +1\.0000 +0\.5000", text)
    assert re.search(r"^x +a +2 +1\.0000\nx +b +2 +0\.0000", text, re.MULTILINE)


def test_a_comma_list_is_one_model_of_class_columns(cli):
    content = "y,cat,dog,guess\ncat,.9,.1,dog\ndog,.2,.8,dog\n"
    models = cli.score(content, "--y-pred cat,dog --y-pred guess --task multiclass")["models"]
    assert {name: m["metrics"]["accuracy"] for name, m in models.items()} == {
        "cat,dog": 1,
        "guess": 0.5,
    }


def test_a_row_that_one_model_cannot_score_is_skipped_for_all(cli):
    content = TWO + "1,,0.1,x,\n1,0.1,1.5,x,\n,0.5,0.5,x,\n"
    assert "row 4 (line 5), column 'a'" in cli.refuses(content, BOTH, "--task binary")
    result = cli.score(content, BOTH, "--task binary --skip-invalid")
    assert result == cli.score(TWO, BOTH, "--task binary") | {"skipped": 3}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--y-pred a --y-true b", "--y-true is given twice"),
        ("--y-pred a --weight a --weight b", "--weight is given twice"),
        ("--y-pred a --task regression", "--task is given twice"),
        ("--y-pred a --y-pred a", "one model twice"),
        (f"{BOTH} --save s.json", "--save holds one model"),
    ],
)
def test_nothing_that_was_asked_for_is_dropped(cli, arguments, message):
    assert message in cli.refuses(TWO, "--task binary", arguments)
