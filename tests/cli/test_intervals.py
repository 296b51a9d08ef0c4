"""Intervals, and the differences and the winner among models."""

from pathlib import Path

import numpy as np
import pytest

import streameval as se

RANDOM = np.random.default_rng(0)
USER = RANDOM.integers(60, size=240)
Y = RANDOM.normal(size=240)
OLD, NEW = Y + RANDOM.normal(size=60)[USER], Y + 0.1 * RANDOM.normal(size=240)
ROWS = [f"{y},{a},{b},u{u},{u % 2}\n" for y, a, b, u in zip(Y, OLD, NEW, USER, strict=True)]
HEADER = "y,p,new,user,g\n"
CONTENT = HEADER + "".join(ROWS)
UNITS = np.array([f"u{user}" for user in USER])
BOTH = "--y-pred p --y-pred new --metrics mae --unit user"


def test_intervals_are_the_librarys_in_all_and_by_group(cli):
    result = cli.score(CONTENT, "--metrics mae --interval --unit user --by g")
    expected = se.GroupBy(se.Jackknife(se.MAE()))
    expected.update(Y, OLD, by=USER % 2, unit=UNITS)
    for found, own in (result, expected.total()), (result["groups"][1], expected[1]):
        low, high = own.interval()
        assert found["metrics"] == pytest.approx(
            {"mae": own.get(), "mae_low": low, "mae_high": high}
        )
    assert (
        cli.score(CONTENT, "--metrics mae --interval")["metrics"]["mae_low"]
        > (result["metrics"]["mae_low"])
    )


def test_differences_and_the_winner_are_the_librarys(cli):
    race = se.Compare(se.MAE(), ["p", "new"])
    race.update(Y, {"p": OLD, "new": NEW}, unit=UNITS)
    result = cli.score(CONTENT, BOTH, "--by g --interval")
    expected = [race.get()["new"], race.difference()["new"], *race.interval()["new"]]
    names = ["mae", "mae_difference", "mae_difference_low", "mae_difference_high"]
    new = result["models"]["new"]
    assert new["metrics"] == pytest.approx(dict(zip(names, expected, strict=True)))
    assert list(new["groups"][0]["metrics"]) == names
    assert list(result["models"]["p"]["metrics"]) == ["mae"]
    assert result["winner"] == "new"


@pytest.mark.parametrize("job", [BOTH, "--y-pred p --metrics mae --interval --unit user"])
def test_shards_merge_to_the_same_intervals(cli, job):
    for name, rows in ("1", ROWS[:100]), ("2", ROWS[100:]), ("3", []):
        cli.score(HEADER + "".join(rows), job, f"--by g --save {name}.json")
    whole = cli.text("score", cli.write(CONTENT), "--y-true y --by g --interval", job)
    assert cli.text("merge 1.json 2.json 3.json --interval") == whole


@pytest.mark.parametrize(
    ("job", "condition", "status"),
    [
        (BOTH, "mae_difference_high<0", 0),
        (BOTH, "mae_difference_low>0", 3),
        ("--y-pred new --metrics mae --interval", "mae_high<0.2", 0),
        ("--y-pred new --metrics mae", "mae_high<0.2", 1),
    ],
)
def test_a_gate_on_an_interval(cli, job, condition, status):
    assert cli.run("score", cli.write(CONTENT), "--y-true y --require", condition, job)[0] == status


def test_the_report_starts_with_the_winner_and_the_intervals(cli):
    for job, name, shown in (
        (BOTH, "mae_difference_low", "new is the best model by mae"),
        ("--y-pred p --metrics mae --interval", "mae_low", "95% interval"),
    ):
        result = cli.score(CONTENT, job, "--report r.html")
        low = result.get("models", {"new": result})["new"]["metrics"][name]
        summary = Path("r.html").read_text("utf-8").partition("</section>")[0]
        assert shown in summary
        assert f"{low:.4f} to " in summary


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--metrics mae,max_error --interval", "--interval does not hold for max_error"),
        ("--metrics median_ae,mae --y-pred p --y-pred new", "Put another metric before it"),
        ("--metrics mae --unit user", "needs --interval"),
    ],
)
def test_intervals_that_cannot_be_had(cli, arguments, message):
    assert message in cli.refuses(CONTENT, arguments)


def test_merge_cannot_add_intervals(cli):
    cli.score(CONTENT, "--metrics mae --save s.json")
    assert "hold no intervals" in cli.refusal("merge s.json --interval")
