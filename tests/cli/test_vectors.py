"""Rows that hold several numbers: ranked lists, tags and forecasts."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet
import pytest
import sklearn.metrics as sk

import streameval as se

pytestmark = pytest.mark.usefixtures("any_blocks")

RELEVANCE = [[0, 2, 1, 0], [1, 0, 0], [0, 1]]
SCORES = [[0.1, 0.9, 0.4, 0.7], [0.3, 0.8, 0.1], [0.6, 0.2]]
RANKED = se.Suite.ranking(2).score(RELEVANCE, SCORES)
ITEMS = [
    f"q{query},{y},{p},{'aab'[query]},{query + 1}\n"
    for query, pair in enumerate(zip(RELEVANCE, SCORES, strict=True))
    for y, p in zip(*pair, strict=True)
]
HEADER = "q,y,p,g,w\n"
FLAT = HEADER + "".join(ITEMS)
RANKING = "--task ranking --k 2"


def test_lists_give_the_same_ranking_in_every_format(cli):
    pairs = list(zip(RELEVANCE, SCORES, strict=True))
    text = "y,p\n" + "".join(f'"{y}","{p}"\n' for y, p in pairs)
    lines = "".join(json.dumps({"y": y, "p": p}) + "\n" for y, p in pairs)
    pyarrow.parquet.write_table(pa.table({"y": RELEVANCE, "p": SCORES}), "f.parquet")
    for name in cli.write(text), cli.write(lines, "f.jsonl"), "f.parquet":
        result = cli.json("score", name, "--y-true y --y-pred p", RANKING)
        assert (result["n"], result["metrics"]) == (3, pytest.approx(RANKED))


def test_an_empty_list_is_a_query_with_nothing_relevant(cli):
    result = cli.score("y,p\n[],[]\n[1 0],[.2 .8]\n[1],[-inf]\n", "--metrics mrr")
    assert (result["n"], result["metrics"]) == (3, {"mrr": 0.25})


@pytest.mark.parametrize("cut", range(len(ITEMS)))
def test_a_query_may_go_on_in_the_next_file(cli, cut):
    cli.write(HEADER + "".join(ITEMS[:cut]), "1.csv")
    cli.write(HEADER + "".join(ITEMS[cut:]), "2.csv")
    result = cli.json("score 1.csv 2.csv --y-true y --y-pred p --query q", RANKING)
    assert (result["n"], result["metrics"]) == (3, pytest.approx(RANKED))


def test_queries_have_groups_weights_and_models(cli):
    result = cli.score(FLAT, RANKING, "--query q --by g --weight w --y-pred p --y-pred y")
    expected = se.Suite.ranking(2).score(RELEVANCE[:2], SCORES[:2], [1, 2])
    assert result["models"]["p"]["groups"][0]["metrics"] == pytest.approx(expected)
    assert result["models"]["y"]["metrics"]["ndcg_at_2"] == 1


def test_a_query_with_an_invalid_item_is_skipped_whole(cli):
    content = FLAT + "q7,1,.9,a,1\nq7,0,,a,1\n"
    assert "the query 'q7'" in cli.refuses(content, RANKING, "--query q")
    result = cli.score(content, RANKING, "--query q --skip-invalid")
    assert (result["skipped"], result["metrics"]) == (1, pytest.approx(RANKED))


@pytest.mark.parametrize(
    ("more", "arguments", "message"),
    [
        ("q0,1,.5,a,1\n", "--query q", "row 10 (line 11), column 'q': 'q0' comes back"),
        (",1,.5,a,1\n", "--query q --skip-invalid", "names no query"),
        ("q2,1,.5,a,3\n", "--query q --by g", "--by needs one value for each query"),
        ("q2,1,.5,b,1\n", "--query q --weight w", "changes within the query 'q2'"),
        ("", "", "add --query"),
        ("", "--query q --follow", "--follow"),
        ("", "--query q --truth f.csv --on q --allow-unmatched", "change the ranks"),
    ],
)
def test_a_flat_table_that_does_not_give_whole_queries(cli, more, arguments, message):
    assert message in cli.refuses(FLAT + more, RANKING, arguments)


TAGS = np.array([[1, 0, 1], [0, 1, 0], [1, 1, 0], [0, 0, 1]])
CHANCES = np.array([[0.9, 0.2, 0.6], [0.3, 0.8, 0.1], [0.7, 0.4, 0.2], [0.6, 0.1, 0.9]])
TAGGED = "is_news,is_art,is_NA,p_news,p_art,p_NA,ys,ps\n" + "".join(
    f'{",".join(map(str, y + p))},"{y}","{p}"\n'
    for y, p in zip(TAGS.tolist(), CHANCES.tolist(), strict=True)
)


@pytest.mark.parametrize(
    "columns",
    [
        "is_* --y-pred p_*",
        "ys --y-pred ps",
        "is_news,is_art,is_NA --y-pred ps",
        "is_art,is_news,is_NA --y-pred p_art,p_news,p_NA",
        "is_* --y-pred ps --labels news,art,NA",
        "ys --y-pred p_* --labels news,art,NA",
    ],
)
def test_tags_are_paired_in_every_form(cli, columns):
    metrics = cli.json("score", cli.write(TAGGED), "--task multilabel --y-true", columns)["metrics"]
    assert metrics["f1_macro"] == pytest.approx(sk.f1_score(TAGS, CHANCES >= 0.5, average="macro"))
    assert metrics["hamming_loss"] == pytest.approx(sk.hamming_loss(TAGS, CHANCES >= 0.5))


def test_predicted_tags(cli):
    job = "score", cli.write(TAGGED), "--task multilabel --y-true ys --y-pred ys"
    assert "--predicted-labels" in cli.json(*job)["notes"][0]
    assert "log_loss" not in cli.json(*job, "--predicted-labels")["metrics"]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ("is_* --y-pred ps", "cannot be paired by name"),
        ("is_news,is_art,is_NA --y-pred p_*", "cannot be paired by name"),
        ("is_* --y-pred p_news,p_art", "differ in number"),
        ("is_art --y-pred p_art", "a value for each tag"),
        ("p_* --y-pred is_*", "each tag must be 0 or 1"),
    ],
)
def test_tags_in_doubt_are_refused(cli, columns, message):
    assert message in cli.refusal("score", cli.write(TAGGED), "--task multilabel --y-true", columns)


FORECASTS = 'y,lo,p,hi,all,s\n10,8,11,14,"[8,11,14]",2\n20,16,18,19,"[16,18,19]",4\n'
THREE = [[8, 11, 14], [16, 18, 19]]
LEVELS = [0.25, 0.5, 0.75]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("mase --scale s", 0.5),
        ("rmsse --squared-scale s", 0.75**0.5),
        ("coverage --y-pred lo,hi", 0.5),
        ("interval_score:level=0.5 --y-pred lo,hi", 6.5),
        ("crps --y-pred all", se.CRPS().score([10, 20], THREE)),
        ("crps --y-pred lo,p,hi", se.CRPS().score([10, 20], THREE)),
        ("pinball:quantile=.25/.5/.75 --y-pred all", se.Pinball(LEVELS).score([10, 20], THREE)),
        (
            "weighted_quantile_loss:quantiles=.25/.5/.75 --y-pred lo,p,hi",
            se.WeightedQuantileLoss(LEVELS).score([10, 20], THREE),
        ),
    ],
)
def test_forecasts(cli, arguments, expected):
    header, rows = FORECASTS.split("\n", 1)
    result = cli.score(f"{header}\n5,,,,,0\n{rows}", "--skip-invalid --metrics", arguments)
    assert (result["skipped"], *result["metrics"].values()) == (1, pytest.approx(expected))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("mase", "needs --scale"),
        ("mae --scale s", "applies to none"),
        ("mase --scale all", "column 'all'"),
        ("mae --query s", "use --by"),
        ("mae --k 3", "--k is for"),
        ("coverage", "a lower and an upper bound"),
        ("coverage --y-pred hi,lo", "row 1 (line 2), columns 'hi', 'lo'"),
        ("coverage --y-pred all", "it has 3"),
        ("pinball:quantile=.1/.9 --y-pred *", "no order"),
        ("weighted_quantile_loss", "quantiles=0.1/0.5/0.9"),
    ],
)
def test_forecasts_that_lack_something(cli, arguments, message):
    assert message in cli.refuses(FORECASTS, "--metrics", arguments)


def test_only_tags_have_several_true_columns(cli):
    job = "--y-true y,s --y-pred p --metrics mae"
    assert "must be one column" in cli.refusal("score", cli.write(FORECASTS), job)


def test_columns_that_are_named_for_the_quantiles_are_paired_by_name(cli):
    job = "--y-pred 0.9,0.1 --metrics pinball:quantile=0.1/0.9"
    assert cli.score("y,0.9,0.1\n1,3,0\n", job)["metrics"] == {"pinball_mean": pytest.approx(0.15)}


def test_a_note_counts_the_queries_with_nothing_relevant(cli):
    result = cli.score("q,y,p\na,0,1\nb,1,1\n", "--query q --metrics mrr,ndcg")
    assert result["notes"] == ["Queries with nothing relevant were left out: 1."]


def test_weighted_kappa_follows_an_ordered_column_of_parquet(cli):
    order = pa.array(["low", "mid", "high"])
    codes = {"y": [0, 1, 2, 2, 0, 2], "p": [2, 1, 1, 2, 0, 0]}
    columns = {k: pa.DictionaryArray.from_arrays(v, order, ordered=True) for k, v in codes.items()}
    pyarrow.parquet.write_table(pa.table(columns), "f.parquet", row_group_size=2)
    result = cli.json("score f.parquet --y-true y --y-pred p --metrics cohen_kappa:weights=linear")
    expected = sk.cohen_kappa_score(*codes.values(), weights="linear")
    assert result["metrics"]["cohen_kappa_linear"] == pytest.approx(expected)
