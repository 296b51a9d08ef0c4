"""--require, the gate of a CI job."""

import json
from pathlib import Path

import pytest

SCORE = "score f.csv --y-true y --y-pred p --metrics mae,r2"


@pytest.fixture(autouse=True)
def _file(cli):
    cli.write("y,p,q\n1,2,1\n1,3,1\n")


@pytest.mark.parametrize(
    ("condition", "status"),
    [
        ("mae<=1.5", 0),
        ("mae<1.5", 3),
        (" mae > 1e0 ", 0),
        ("mae>=1.6", 3),
        ("n==2", 0),
        ("n>2", 3),
        ("skipped==0", 0),
        ("r2>=-1", 3),
        ("r2<=1", 3),
    ],
)
def test_an_unmet_or_undefined_condition_exits_with_3(cli, condition, status):
    assert cli.run(SCORE, ["--require", condition])[0] == status


def test_a_failed_gate_still_delivers_everything_and_says_what_failed(cli):
    gates = "--require n>1 --require mae<1 --require r2>0"
    status, out, err = cli.run(SCORE, gates, "--json --save s.json --report r.html")
    assert status == 3
    assert err.splitlines() == [
        "streameval: mae<1 is not met: mae is 1.5",
        "streameval: r2>0 is not met: r2 is undefined",
    ]
    assert json.loads(out)["requirements"] == [
        {"condition": "n>1", "value": 2, "met": True},
        {"condition": "mae<1", "value": 1.5, "met": False},
        {"condition": "r2>0", "value": None, "met": False},
    ]
    assert "mae&lt;1 is not met" in Path("r.html").read_text("utf-8")
    assert [cli.run("merge s.json --require", gate)[0] for gate in ("mae<1", "mae<2")] == [3, 0]


def test_every_model_must_pass(cli):
    status, _, err = cli.run(SCORE, "--y-pred q --require mae<1")
    assert (status, err) == (3, "streameval: mae<1 is not met by p: mae is 1.5\n")


def test_a_near_miss_is_not_rounded_to_the_bound(cli):
    cli.write("y,p\n0,0.79999999\n")
    assert "0.79999999" in cli.run(SCORE, "--require mae>=0.8")[2]


def test_a_value_by_class_may_be_required(cli):
    cli.write("y,p\n<=50K,<=50K\n>50K,<=50K\n")
    job = "score f.csv --y-true y --y-pred p --metrics recall:average=none --require"
    gates = ["recall/<=50K>=1", "recall/>50K>0", "recall/other>=0"]
    assert [cli.run(job, gate)[0] for gate in gates] == [0, 3, 3]


@pytest.mark.parametrize(
    ("condition", "message"),
    [("mae", "in quotes"), ("mae=>1", "in quotes"), ("0<mae<1", "in quotes"), ("auc>1", "mae, r2")],
)
def test_a_condition_that_cannot_be_judged_is_refused(cli, condition, message):
    assert message in cli.refusal(SCORE, "--require", condition)
