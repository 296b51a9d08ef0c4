"""Labels, scores and class probabilities."""

import math

import pyarrow as pa
import pytest

from tests.cli.test_sources import json_lines, parquet

pytestmark = pytest.mark.usefixtures("any_blocks")

LOSS = pytest.approx(-(math.log(0.7) + math.log(0.3)) / 2)
SCORES = [[0.7, 0.2, 0.1], [0.5, 0.2, 0.3]]


def accuracy(cli, content, *arguments):
    return cli.score(content, "--metrics accuracy", *arguments)["metrics"]["accuracy"]


def test_spellings_of_one_label_are_one_label(cli):
    assert accuracy(cli, "y,p\nTRUE,1\ntrue,1.0\n False ,0\n-0,FALSE\n1e1,10\n") == 1
    assert accuracy(cli, "y,p\n cat ,cat\ncafe\u0301,café\ndog,cat\nNone,None\n") == 0.75
    assert accuracy(cli, "y,p\nred\xa0fox,red fox\ncat\0,cat\n") == 1
    assert accuracy(cli, "y;p\n1,0;1\n2,0;2\n") == 1


def test_long_integers_are_not_rounded_into_one_label(cli):
    assert accuracy(cli, f"y,p\n{2**60},{2**60 + 1}\n{2**60},{2**60}.0\n") == 0.5


@pytest.mark.parametrize("skip", ["", "--skip-invalid"])
def test_text_after_numbers_is_never_dropped(cli, skip):
    content = "y,p\n1,1\n07,7\n3+,3+\nNA,NA\n"
    message = cli.refuses(content.removesuffix("NA,NA\n"), "--metrics accuracy", skip)
    assert "row 3 (line 4), column 'y': '3+'" in message
    assert "--text-labels" in message
    assert accuracy(cli, content, "--text-labels", skip) == 0.75


@pytest.mark.parametrize("missing", ["", "NA", "n/a", "NaN", "NULL"])
@pytest.mark.parametrize("label", ["1", "cat"])
def test_a_missing_label_is_no_class(cli, missing, label):
    content = f"y,p\n{label},{label}\n{missing},{label}\n"
    assert "row 2 (line 3), column 'y'" in cli.refuses(content, "--metrics accuracy")
    result = cli.score(content, "--metrics accuracy --skip-invalid")
    assert result == {"n": 1, "skipped": 1, "metrics": {"accuracy": 1}}


def test_scores_given_to_label_metrics_point_to_threshold(cli):
    content = "y,p\n1,0.4\n0,0.2\n"
    assert "--threshold" in cli.refuses(content, "--metrics accuracy")
    assert accuracy(cli, content, "--threshold 0.4") == 1
    both = cli.score(content, "--metrics accuracy,roc_auc")["metrics"]
    assert list(both.values()) == [0.5, 1]


@pytest.mark.parametrize(("negative", "positive"), [("1", "2"), ("ham", "spam"), ("true", "FALSE")])
def test_pos_label_is_spelled_as_in_the_file(cli, negative, positive):
    content = f"y,p\n{negative},0.1\n{positive},0.9\n"
    assert cli.score(content, "--task binary --pos-label", positive)["metrics"]["roc_auc"] == 1


def test_two_named_classes_need_pos_label(cli):
    message = cli.refuses("y,p\nham,0.1\nspam,0.9\n", "--task binary")
    assert "--pos-label" in message
    assert "pos_label" not in message


def test_binary_predictions_may_be_labels(cli):
    content = "y,p\nspam,spam\nspam,ham\n"
    assert "--predicted-labels" in cli.refuses(content, "--task binary --pos-label spam")
    result = cli.score(content, "--task binary --pos-label spam --predicted-labels")
    assert result["metrics"]["recall"] == 0.5


def test_logits(cli):
    content = "y,p\n1,-50\n"
    assert "--from-logits" in cli.refuses(content, "--task binary")
    loss = cli.score(content, "--task binary --from-logits")["metrics"]["log_loss"]
    assert loss == pytest.approx(50)


def test_a_masked_class_has_a_logit_of_minus_infinity(cli):
    content = "y,a,b,c\na,0,0,-inf\na, 0, 0, -inf\n"
    result = cli.score(content, "--y-pred a,b,c --metrics log_loss --from-logits")
    assert result["metrics"]["log_loss"] == pytest.approx(math.log(2))


@pytest.mark.parametrize(
    ("header", "truths", "arguments"),
    [
        ("cat,dog,fox", ("cat", "fox"), "--y-pred fox,cat,dog"),
        ("p_cat,p_dog,p_fox", ("cat", "fox"), "--y-pred p_*"),
        ("p0,p1,p2", (0, 2), "--y-pred p*"),
        ("a,b,c", ("cat", "fox"), "--y-pred a,b,c --labels cat,dog,fox"),
    ],
)
def test_class_probabilities_from_several_columns(cli, header, truths, arguments):
    content = f"y,{header}\n{truths[0]},.7,.2,.1\n{truths[1]},.5,.2,.3\n"
    metrics = cli.score(content, "--task multiclass", arguments)["metrics"]
    assert (metrics["log_loss"], metrics["accuracy"]) == (LOSS, 0.5)


def test_a_class_that_never_occurs_does_not_lower_macro_averages(cli):
    content = "y,cat,dog,fox\ncat,.8,.1,.1\nfox,.1,.1,.8\n"
    assert cli.score(content, "--task multiclass --y-pred cat,dog,fox")["metrics"]["f1_macro"] == 1


def test_columns_not_named_for_their_classes_point_to_labels(cli):
    content = "y,a,b\ncat,.5,.5\n"
    assert "--labels" in cli.refuses(content, "--task multiclass --y-pred a,b")
    assert "3 --labels" in cli.refuses(content, "--task multiclass --y-pred a,b --labels x,y,z")


def test_a_starred_name_follows_each_files_column_order(cli):
    cli.write("y,p_a,p_b,p_c\na,.7,.2,.1\n", "1.csv")
    cli.write("y,p_c,p_b,p_a\nc,.3,.2,.5\n", "2.csv")
    arguments = "score *.csv --y-true y --y-pred p_* --metrics log_loss"
    assert cli.json(arguments)["metrics"]["log_loss"] == LOSS
    cli.write("y,p_a,p_b,p_d\na,.7,.2,.1\n", "3.csv")
    assert "3.csv" in cli.refusal(arguments)


def test_a_bad_probability_names_its_own_column(cli):
    message = cli.refuses("y,a,b\na,.5,.5\na,.5,x\n", "--task multiclass --y-pred a,b")
    assert "row 2 (line 3), column 'b': 'x'" in message


LISTS = {
    "f.parquet": lambda y, p: parquet({"y": y, "p": p}),
    "f.jsonl": lambda y, p: json_lines(*({"y": a, "p": b} for a, b in zip(y, p, strict=True))),
    "f.csv": lambda y, p: (
        "y,p\n" + "".join(f'{a},"{b or ""}"\n' for a, b in zip(y, p, strict=True))
    ),
}


@pytest.mark.parametrize("name", LISTS)
def test_class_probabilities_from_a_list_column(cli, name):
    numbered = cli.score(LISTS[name]([0, 2], SCORES), "--task multiclass", name=name)
    named = cli.score(
        LISTS[name](["c", "a"], SCORES), "--task multiclass --labels c,b,a", name=name
    )
    assert numbered["metrics"]["log_loss"] == LOSS
    assert (named["metrics"]["log_loss"], named["metrics"]["accuracy"]) == (LOSS, 0.5)


@pytest.mark.parametrize("name", LISTS)
@pytest.mark.parametrize("flag", ["", "--text-labels", "--skip-invalid"])
def test_text_classes_of_a_list_column_point_to_labels(cli, name, flag):
    message = cli.refuses(LISTS[name](["c", "a"], SCORES), "--task multiclass", flag, name=name)
    assert message.endswith("the classes of a list are 0 to 2. Give their names with --labels\n")


@pytest.mark.parametrize("name", LISTS)
def test_missing_and_short_lists_are_invalid_rows(cli, name):
    content = LISTS[name]([0, 0, 0, 2], [None, SCORES[0], [0.5, 0.5], SCORES[1]])
    assert "row 1" in cli.refuses(content, "--task multiclass", name=name)
    result = cli.score(content, "--task multiclass --skip-invalid", name=name)
    assert (result["n"], result["skipped"], result["metrics"]["log_loss"]) == (2, 2, LOSS)


def test_a_dict_of_scores_is_not_a_predicted_label(cli):
    content = json_lines({"y": "cat", "p": {"cat": 0.9, "dog": 0.1}})
    assert "must be a list" in cli.refuses(content, "--task multiclass", name="f.jsonl")


def test_lists_as_numpy_prints_them(cli):
    content = "y,p\n0,[0.7 0.2 0.1]\n2,[ 0.5  0.2  0.3 ]\n"
    assert cli.score(content, "--metrics log_loss")["metrics"]["log_loss"] == LOSS


def test_regression_takes_one_prediction_a_row(cli):
    assert "one column" in cli.refuses("y,a,b\n1,1,1\n", "--task regression --y-pred a,b")
    assert "column 'p'" in cli.refuses('y,p\n1,"[1, 2]"\n', "--task regression")


ANIMALS = "y,p_bird,p_cat,p_dog\nbird,.8,.1,.1\ncat,.1,.8,.1\n"


@pytest.mark.parametrize("names", ["bird,cat,dog", "dog,bird,cat"])
def test_columns_named_for_the_labels_keep_their_classes(cli, names):
    options = "--y-pred p_* --metrics accuracy --labels", names
    assert cli.score(ANIMALS, *options)["metrics"] == {"accuracy": 1}
    assert "'p_dog'" in cli.refuses(ANIMALS + "dog,.1,.1,x\n", *options)


def test_a_star_that_stands_for_other_words_than_the_labels_is_refused(cli):
    message = cli.refuses(ANIMALS, "--y-pred p_* --metrics accuracy --labels Bird,Cat,Dog")
    assert "one by one" in message


@pytest.mark.parametrize(
    "cell",
    [
        "[0,7 0,3]",
        "[0.5,,0.5]",
        "[nan, nan]",
        "tensor([0.7, 0.3])",
        "[np.float64(0.7), np.float64(0.3)]",
    ],
)
def test_scores_that_cannot_be_read_are_not_taken_for_labels_or_other_scores(cli, cell):
    assert "is invalid" in cli.refuses(f'y,p\na,"{cell}"\n', "--metrics accuracy")
    assert "is invalid" in cli.refuses(f'y,p\n0,"{cell}"\n', "--metrics accuracy")


def test_a_tuple_holds_scores_and_an_interval_is_a_label(cli):
    assert cli.score('y,p\n1,"(0.3, 0.7)"\n', "--metrics accuracy")["metrics"] == {"accuracy": 1}
    bands = 'y,p\n"(0.5, 1.5]","(0.5, 1.5]"\n"[1.5, 2.5)","(0.5, 1.5]"\n'
    assert cli.score(bands, "--metrics accuracy")["metrics"] == {"accuracy": 0.5}


def test_advice_on_a_class_without_a_column_names_only_options_of_the_command(cli):
    assert "ignore_label" not in cli.refuses('y,p\n5,"[0.3, 0.7]"\n', "--metrics accuracy")


@pytest.mark.parametrize("other", ["Cat", "\uff43\uff41\uff54"])
@pytest.mark.parametrize("rows", ["cat,{}\n", "cat,cat\n{},dog\n"])
def test_two_spellings_of_what_looks_like_one_class_are_refused(cli, other, rows):
    content = "y,p\n" + rows.format(other)
    message = cli.refuses(content, "--metrics accuracy --skip-invalid")
    assert all(part in message for part in ("'cat'", f"'{other}'", "--text-labels"))
    assert accuracy(cli, content, "--text-labels") == rows.count("cat,cat") / 2


def test_a_pos_label_in_another_case_is_refused_and_stated_labels_are_distinct(cli):
    assert "'Spam'" in cli.refuses("y,p\nspam,0.9\n", "--task binary --pos-label Spam")
    assert accuracy(cli, "y,p\na,A\nA,A\n", "--labels a,A") == 0.5


def test_scores_of_only_zero_and_one_get_a_note(cli):
    content = "y,p\n1,1\n0,1\n0,0\n"
    (note,) = cli.score(content, "--task binary")["notes"]
    assert "--predicted-labels" in note
    assert note in cli.text("score f.csv --y-true y --y-pred p --task binary")
    advised = cli.score(content, "--task binary --predicted-labels")
    assert (advised["metrics"]["precision"], "notes" in advised) == (0.5, False)
    assert "notes" not in cli.score(content + "1,0.5\n1,1\n", "--task binary")
    assert "notes" not in cli.score(content, "--task regression")


@pytest.mark.parametrize("stated", ["", "--labels Iris-c,Iris-a,Iris-b"])
def test_starred_columns_may_be_named_for_their_classes_in_full(cli, stated):
    content = "y,Iris-a,Iris-b,Iris-c\n,1,0,0\nIris-a,.7,.2,.1\nIris-c,.5,.2,.3\n"
    result = cli.score(content, "--y-pred Iris-* --task multiclass --skip-invalid", stated)
    assert (result["metrics"]["log_loss"], result["skipped"]) == (LOSS, 1)


def spark_vector(values, size=None, indices=None):
    return {"type": int(size is None), "size": size, "indices": indices, "values": values}


@pytest.mark.parametrize(
    "scores",
    [
        pa.array([spark_vector(row) for row in SCORES]),
        pa.array([spark_vector([0.7, 0.3], 3, [0, 2]), spark_vector(SCORES[1])]),
        pa.array(SCORES, pa.list_view(pa.float64())),
        pa.array(SCORES, pa.large_list_view(pa.float64())),
        pa.array(SCORES, pa.list_(pa.float64(), 3)),
    ],
    ids=["dense vector", "sparse vector", "list_view", "large_list_view", "fixed size"],
)
def test_every_kind_of_list_holds_class_scores(cli, scores):
    result = cli.score(parquet({"y": [0.0, 2.0], "p": scores}), "--task multiclass", name="f.pq")
    assert result["metrics"]["log_loss"] == LOSS


def test_sparks_probability_vector_serves_a_binary_task(cli):
    content = parquet({"y": [0.0, 1.0], "p": [spark_vector([0.7, 0.3])] * 2})
    assert cli.score(content, "--task binary", name="f.parquet")["metrics"]["log_loss"] == LOSS
