"""Merging the states of any split equals scoring all the rows."""

import os

import numpy as np
import pytest

import streameval as se

HEADER = "value,estimate,flag,score,animal,guess,p_cat,p_dog,p_fox,list,w,g,t\n"
JOBS = [
    "--y-true value --y-pred estimate --task regression",
    "--y-true flag --y-pred score --task binary --weight w",
    "--y-true animal --y-pred guess --task multiclass --by g",
    "--y-true animal --y-pred p_* --task multiclass --time t --every 1d",
    "--y-true animal --y-pred list --labels cat,dog,fox --task multiclass",
    "--y-true value --y-pred estimate --metrics r2,median_ae --by g --time t --every 1d",
]


def lines():
    random = np.random.default_rng(0)
    for i in range(120):
        p = random.dirichlet([1, 1, 1]).tolist()
        animal, guess = random.choice(["cat", "dog", "fox"], 2)
        value, flag = i + random.normal(), int(random.random() < p[0])
        if i % 25 == 3:
            value = flag = animal = ""
        yield (
            f'{value},{i},{flag},{p[0]},{animal},{guess},{p[0]},{p[1]},{p[2]},"{p}",'
            f"{random.random()},g{i // 50},2024-01-0{1 + i % 3}\n"
        )


def close_to(result):
    """Keys, times and counts are equal, and values agree but for rounding."""
    if isinstance(result, dict):
        return {key: close_to(value) for key, value in result.items()}
    if isinstance(result, list):
        return [close_to(value) for value in result]
    return pytest.approx(result, rel=1e-12, abs=1e-12) if isinstance(result, float) else result


@pytest.mark.parametrize("job", JOBS)
def test_merged_shards_equal_the_whole(cli, job):
    rows = list(lines())
    whole = cli.json("score", cli.write(HEADER + "".join(rows)), job, "--skip-invalid")
    assert (whole["n"], whole["skipped"]) == (115, 5)
    # Among the shards are empty ones, and one whose only row is invalid.
    cuts = [0, 0, 1, 3, 4, 70, 70, 120]
    for i in range(len(cuts) - 1):
        shard = cli.write(HEADER + "".join(rows[cuts[i] : cuts[i + 1]]))
        assert cli.run("score", shard, job, f"--skip-invalid --save {i}.json")[0] == 0
    assert cli.json("merge ?.json") == close_to(whole)
    cli.text("merge 6.json 4.json 3.json --save half.json")
    assert cli.json("merge 2.json half.json 1.json") == close_to(whole)


def saved(name, metric, *rows, **keywords):
    metric.update(*rows, **keywords)
    metric.save(name)


def test_states_pass_between_the_command_and_the_library(cli):
    cli.score("y,p\n0,1\n", "--metrics mae --save a.json")
    saved("b.json", se.load("a.json").fresh(), 0, 3)
    cli.text("merge a.json b.json --save all.json")
    assert se.load("all.json").get() == {"mae": 2}


@pytest.mark.parametrize(
    ("make", "keywords"),
    [
        (se.MAE, {}),
        (lambda: se.GroupBy(se.MAE()), {"by": 7}),
        (lambda: se.TimeWindow(se.GroupBy(se.MAE()), 3600), {"by": "a", "t": 100}),
        (lambda: se.Decayed(se.MAE(), 60), {"t": 100}),
        (lambda: se.DelayedLabels(se.TimeWindow(se.MAE(), 3600), 60), {"t": 100}),
        (lambda: se.Bootstrap(se.MAE(), 10), {}),
    ],
)
def test_merges_what_programs_saved(cli, make, keywords):
    saved("a.json", make(), 0, 1, **keywords)
    saved("b.json", make(), 0, 3, **keywords)
    result = cli.json("merge a.json b.json --report r.html")
    assert (result["n"], result["metrics"]) == (2, {"mae": 2})


@pytest.mark.parametrize("again", ["a.json", "./a.json", "link", "*.json"])
def test_the_same_state_twice_is_refused(cli, again):
    saved("a.json", se.MAE(), 0, 1)
    os.link("a.json", "link")
    assert "named twice" in cli.refusal("merge a.json", again, "--save all")


def test_a_rerun_cannot_merge_its_own_result(cli):
    saved("a.json", se.MAE(), 0, 1)
    cli.text("merge *.json --save all.json")
    assert "would overwrite an input" in cli.refusal("merge *.json --save all.json")


def test_states_of_other_metrics_are_refused(cli):
    cli.score("y,p\n1,0.5\n", "--task binary --save a.json")
    cli.score("y,p\n1,0.5\n", "--task binary --threshold 0.7 --save b.json")
    message = cli.refusal("merge a.json b.json --save all.json")
    assert "b.json does not merge with a.json" in message
    assert "threshold" in message


@pytest.mark.parametrize("content", [b"", b"{", b"[]", b'{"n": 1}', b"y,p\n", b"\xff\x00"])
def test_what_is_no_state_is_refused(cli, content):
    assert "bad.json" in cli.refusal("merge", cli.write(content, "bad.json"))


@pytest.mark.parametrize("states", ["a.json b.json", "b.json a.json"])
def test_a_shard_whose_rows_were_all_skipped_adds_their_count(cli, states):
    options = "--task multiclass --skip-invalid --save"
    whole = cli.score('y,p\n0,"[0.7, 0.3]"\n0,\n', options, "whole.json")
    cli.score('y,p\n0,"[0.7, 0.3]"\n', options, "a.json")
    cli.run("score", cli.write("y,p\n0,\n"), "--y-true y --y-pred p", options, "b.json")
    assert cli.json("merge", states) == whole
    assert (whole["n"], whole["skipped"]) == (1, 1)


def test_a_class_that_two_shards_spell_differently_gets_a_note(cli):
    os.mkdir("states")
    cli.score("y,p\ncat,cat\n", "--task multiclass --save states/a.json")
    cli.score("y,p\nCat,dog\n", "--task multiclass --save states/b.json")
    assert "'Cat', 'cat' look alike" in cli.json("merge states")["notes"][0]
