"""--truth and --on."""

import numpy as np
import pytest

from streameval.cli import ids
from tests.cli.test_merge import close_to
from tests.cli.test_sources import RESULT, json_lines, parquet

pytestmark = pytest.mark.usefixtures("any_blocks")

JOIN = "--truth t.csv --on id --metrics mae"
TRUTH = "id,y\n3,4\n1,1\n2,2\n"
PREDICTIONS = "id,p\n1,1.5\n2,1.75\n3,1\n"
JOINED = RESULT | {"unmatched": {"predictions": 0, "truth": 0}}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.csv", TRUTH),
        ("t.csv", "ID;y\n 3 ;4,0\n1;1,0\n2;2,0\n"),
        ("t.parquet", parquet({"id": [3.0, 1.0, 2.0], "y": [4, 1, 2]})),
        ("t.jsonl", json_lines({"id": 3, "y": 4}, {"id": "1", "y": "1"}, {"id": 2, "y": 2})),
    ],
    ids=["csv", "decimal commas", "parquet", "jsonl"],
)
def test_rows_are_paired_by_id_in_any_order_and_format(cli, name, content):
    cli.write(content, name)
    assert cli.score(PREDICTIONS, "--on id --metrics mae --truth", name) == JOINED


def test_both_files_may_use_one_name_as_on_kaggle(cli):
    cli.write(TRUTH, "t.csv")
    assert cli.score(PREDICTIONS.replace("p", "y"), JOIN, "--y-pred y") == JOINED


def test_a_join_equals_one_file_with_all_the_columns(cli):
    random = np.random.default_rng(0)
    rows = [(i % 5, i // 5, *random.random(3), "ab"[i % 2], "uvw"[i % 3]) for i in range(30)]

    def file(name, columns, order):
        places = [
            ["a", "b", "y", "p", "w", "g", "h"].index(column) for column in columns.split(",")
        ]
        lines = [",".join(str(rows[row][place]) for place in places) for row in order]
        return cli.write("\n".join([columns, *lines]), name)

    job = "--y-true y --y-pred p --task regression --weight w --by g,h"
    whole = cli.json("score", file("all.csv", "y,p,w,g,h", range(30)), job)
    file("t1.csv", "a,b,y,w,g", range(10))
    file("t2.csv", "g,w,y,b,a", range(10, 30))
    file("p.csv", "a,b,p,h", random.permutation(30))
    joined = cli.json("score p.csv --truth t?.csv --on a,b", job)
    del joined["unmatched"]
    assert joined == close_to(whole)


def test_rows_with_no_partner_stop_the_run_unless_allowed(cli):
    cli.write(TRUTH + "7,0\n", "t.csv")
    content = PREDICTIONS.replace("p\n", "p\n8,0\n,0\n")
    message = cli.refuses(content, JOIN, "--skip-invalid --save s.json")
    assert "2 rows of the predictions, such as '8' in f.csv, row 1 (line 2)" in message
    assert "1 row of the truth, such as '7' in t.csv, row 4 (line 5)" in message
    assert "--allow-unmatched" in message
    result = cli.score(content, JOIN, "--allow-unmatched")
    assert (result["metrics"], result["n"]) == (RESULT["metrics"], 3)
    assert result["unmatched"] == {"predictions": 2, "truth": 1}
    assert "2 of the predictions, and 1 of the truth" in result["notes"][0]


def test_files_with_no_id_in_common_are_refused_in_any_case(cli):
    cli.write("id,y\n001,1\n", "t.csv")
    assert "No id is in both" in cli.refuses(PREDICTIONS, JOIN, "--allow-unmatched")


def test_repeated_ids_stop_the_run(cli):
    cli.write(TRUTH + "1,1\n3,0\n", "t.csv")
    message = cli.refuses(PREDICTIONS, JOIN, "--allow-unmatched")
    assert "2 rows of the truth, such as '1' in t.csv, row 4 (line 5)" in message
    cli.write(TRUTH, "t.csv")
    message = cli.refuses(PREDICTIONS + "2,0\n2,0\n", JOIN, "--allow-unmatched")
    assert "2 rows of the predictions, such as '2' in f.csv, row 4 (line 5)" in message


def test_an_invalid_value_is_named_in_its_own_file(cli):
    cli.write(TRUTH.replace("2,2", "2,oops"), "t.csv")
    message = cli.refuses(PREDICTIONS.replace("p\n", "p\n9,0\n"), JOIN, "--allow-unmatched")
    assert "row 3 (line 4), joined to t.csv, row 3 (line 4), column 'y': 'oops'" in message


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--truth t.csv --metrics mae", "--on"),
        ("--metrics mae --allow-unmatched", "--truth"),
        (f"{JOIN} --by g", "no column 'g' for --by"),
        (f"{JOIN} --save t.csv", "would overwrite an input"),
        ("--truth t.csv --on key --metrics mae", "t.csv: there is no column 'key' for --on"),
    ],
)
def test_a_join_that_cannot_be_made_is_refused(cli, arguments, message):
    cli.write(TRUTH, "t.csv")
    assert message in cli.refuses(PREDICTIONS, arguments)


def test_empty_ids_are_no_partners_of_each_other(cli):
    cli.write(TRUTH.replace("y\n", "y\n,9\n,9\n"), "t.csv")
    result = cli.score(PREDICTIONS + ",0\n", JOIN, "--allow-unmatched")
    assert (result["metrics"], result["unmatched"]) == (
        RESULT["metrics"],
        {"predictions": 1, "truth": 2},
    )


def test_ids_that_share_a_hash_stay_apart(cli, monkeypatch):
    monkeypatch.setattr(ids, "_hashes", lambda own: np.zeros(len(own), np.int64))
    cli.write(TRUTH, "t.csv")
    assert cli.score(PREDICTIONS, JOIN) == JOINED
    assert "no partner" in cli.refuses(PREDICTIONS + "4,0\n", JOIN)


def test_a_column_that_only_some_files_of_the_truth_have_is_refused(cli):
    cli.write("id,y,g\n1,1,a\n", "t1.csv")
    cli.write("id,y\n2,2\n3,4\n", "t2.csv")
    assert "only some" in cli.refuses(PREDICTIONS, "--truth t?.csv --on id --metrics mae --by g")
