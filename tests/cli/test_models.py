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
        alone = cli.score(TWO, "--y-pred", name, job)
        own = {key: value for key, value in values["metrics"].items() if "_difference" not in key}
        assert own == pytest.approx(alone["metrics"])
        for kind in "groups", "series":
            for found, expected in zip(values[kind], alone[kind], strict=True):
                assert found["metrics"] == pytest.approx(expected["metrics"])


def test_the_table_has_a_line_for_each_model(cli):
    text = cli.text("score", cli.write(TWO), "--y-true y --metrics roc_auc --by g", BOTH)
    assert re.search(r"roc_auc +a +1\.0000\nroc_auc +b +0\.5000 +-0\.5000", text)
    assert re.search(r"^x +a +2 +1\.0000\nx +b +2 +0\.0000", text, re.MULTILINE)


def test_a_comma_list_is_one_model_of_class_columns(cli):
    content = "y,cat,dog,guess\ncat,.9,.1,dog\ndog,.2,.8,dog\n"
    models = cli.score(content, "--y-pred cat,dog --y-pred guess --task multiclass")["models"]
    assert {name: m["metrics"]["accuracy"] for name, m in models.items()} == {
        "cat,dog": 1,
        "guess": 0.5,
    }


CLASSES = 'y,a_cat,a_dog,dog,cat,fox,list\ncat,.9,.1,.1,.9,.1,"[.9,.1]"\n'


@pytest.mark.parametrize("other", ["dog,cat", "list --labels cat,dog"])
def test_the_class_columns_of_models_are_paired_by_name(cli, other):
    models = cli.score(CLASSES, "--metrics accuracy --y-pred a_* --y-pred", other)["models"]
    assert [model["metrics"]["accuracy"] for model in models.values()] == [1, 1]


@pytest.mark.parametrize("other", ["fox,cat", "list"])
def test_models_whose_classes_may_differ_are_refused(cli, other):
    job = "--metrics accuracy --y-pred a_* --y-pred"
    assert "cannot be paired by name" in cli.refuses(CLASSES, job, other)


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
    ],
)
def test_nothing_that_was_asked_for_is_dropped(cli, arguments, message):
    assert message in cli.refuses(TWO, "--task binary", arguments)
