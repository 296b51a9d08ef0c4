"""Which classes and columns enter an average, and in what order results by class come."""

import math
import pickle

import numpy as np
import pytest
from sklearn import metrics as sk

import streameval as se
from tests.checks import assert_close, fed, refused

RNG = np.random.default_rng(0)
Y, GUESS, W = RNG.integers(0, 4, 200), RNG.integers(0, 4, 200), RNG.random(200)
SCORES = RNG.dirichlet(np.ones(4), 200)
KEPT = Y != 0
AVERAGES = ["micro", "macro", "weighted", None]
RATES = {
    se.Precision: sk.precision_score,
    se.Recall: sk.recall_score,
    se.F1: sk.f1_score,
    se.Jaccard: sk.jaccard_score,
}


def values(m):
    return list(m.get().values()) if isinstance(m.get(), dict) else m.get()


def test_matrices_and_reports_come_in_the_order_of_labels():
    labels = ["low", "mid", "high"]
    y, guess = np.take(labels, Y % 3), np.take(labels, GUESS % 3)
    matrix = fed(se.ConfusionMatrix(labels=labels), y, guess)
    assert matrix.to_array().tolist() == sk.confusion_matrix(y, guess, labels=labels).tolist()
    f1 = fed(se.F1(None, labels=labels), y, guess)
    assert matrix.labels == list(f1.class_counts()) == labels
    for table in matrix.table(), matrix.report(), f1.report():
        assert [row[0] for row in table.rows] == labels


@pytest.mark.parametrize("labels", [[1, 0], [0, 1]])
def test_two_classes_cut_at_a_threshold_come_in_the_order_of_labels(labels):
    suite = se.Suite(cm=se.ConfusionMatrix(threshold=0.5), f1=se.F1(None, threshold=0.5))
    suite = fed(se.Suite(suite, labels=labels), Y % 2, W)
    assert [list(member.class_counts()) for member in suite.members.values()] == [labels, labels]
    expected = sk.confusion_matrix(Y % 2, W >= 0.5, labels=labels)
    assert suite["cm"].to_array().tolist() == expected.tolist()


def test_the_ignored_label_is_no_class_even_if_it_is_predicted():
    y, guess = [1, 2, 0, 0, 1, 2], [1, 2, 0, 1, 0, 2]
    assert fed(se.Jaccard("macro", ignore_label=0), y, guess).get() == 0.75
    assert fed(se.BalancedAccuracy(ignore_label=0), y, guess).get() == 0.75
    assert fed(se.Accuracy(ignore_label=0, zero_division=0), y, guess).get() == 0.75
    for m in se.ConfusionMatrix(ignore_label=0), se.Suite.multiclass(scores=False, ignore_label=0):
        report = fed(m, y, guess).report()
        assert [row[0] for row in report.rows] == [1, 2]
        assert report.footer[0][1:3] == [1, 0.75]


@pytest.mark.parametrize("average", AVERAGES)
@pytest.mark.parametrize("kind", RATES)
def test_rates_leave_out_the_ignored_label_and_the_excluded_classes(kind, average):
    def reference(rows, labels):
        options = {"labels": labels, "average": average, "sample_weight": W[rows]}
        return RATES[kind](Y[rows], GUESS[rows], **options)

    ignoring = fed(se.Suite(m=kind(average), ignore_label=0), Y, GUESS, W)["m"]
    assert_close(values(ignoring), reference(KEPT, [1, 2, 3]))
    assert_close(values(fed(kind(average, exclude=[2, 0]), Y, GUESS, W)), reference(..., [1, 3]))
    both = fed(kind(average, exclude=[2], ignore_label=0), Y, GUESS, W)
    assert_close(values(both), reference(KEPT, [1, 3]))


@pytest.mark.parametrize("average", AVERAGES)
@pytest.mark.parametrize(
    ("kind", "reference"),
    [(se.ROCAUC, sk.roc_auc_score), (se.AveragePrecision, sk.average_precision_score)],
)
def test_one_against_the_rest_leaves_out_the_ignored_label(kind, reference, average):
    m = fed(kind(average, ignore_label=0), Y, SCORES)
    assert_close(values(m), reference(np.eye(4)[Y[KEPT], 1:], SCORES[KEPT, 1:], average=average))
    assert m.labels == [1, 2, 3]


def test_micro_f1_without_the_background_class():
    y, guess = ["no", "no", "no", "a", "b", "b", "no"], ["no", "no", "a", "a", "no", "b", "b"]
    m = fed(se.F1("micro", exclude=["no"]), y, guess)
    for each in m, se.from_state_dict(m.state_dict()), pickle.loads(pickle.dumps(m)):
        assert each.flat() == {"f1_micro_without_no": 4 / 7}
    assert fed(se.FBeta(1, "micro", exclude={"no"}), y, guess).get() == 4 / 7
    assert math.isnan(fed(se.F1("macro", exclude=["no"]), "no", "no").get())
    report = m.report()
    assert [row[0] for row in report.rows] == ["a", "b"]
    assert report.footer[0][3] == sk.f1_score(y, guess, labels=["a", "b"], average="macro")
    assert report.notes[0].startswith("Accuracy is 0.5714. Always answering no,")
    with refused(m, "exclude"):
        m.merge(se.F1("micro", exclude=[]))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"exclude": [0]}, "average"),
        ({"average": "macro", "exclude": "no"}, "must be a list"),
        ({"average": "macro", "exclude": ["No"], "labels": ["no", "a"]}, "'No'"),
    ],
)
def test_an_exclusion_that_cannot_be_meant_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        se.F1(**options)


@pytest.mark.parametrize("zero_division", [0, 1, math.nan])
@pytest.mark.parametrize("average", AVERAGES)
@pytest.mark.parametrize(("y", "guess"), [("aabbc", "abddb"), ("a", "b")])
def test_zero_division_means_what_it_does_in_scikit_learn(y, guess, average, zero_division):
    for kind in se.Precision, se.Recall, se.F1:
        options = {"average": average, "zero_division": zero_division}
        m = fed(kind(**options), list(y), list(guess))
        again = se.from_state_dict(m.state_dict()).merge(m)
        assert_close(values(again), RATES[kind](list(y), list(guess), **options))


@pytest.mark.parametrize("zero_division", [0, 1, math.nan])
def test_the_ready_made_suites_and_their_report_take_zero_division(zero_division):
    binary = fed(se.Suite.binary(zero_division=zero_division), [0, 1], [0.1, 0.2])
    assert_close(binary.get()["precision"], zero_division)
    y, guess = list("aabbc"), list("abddb")
    suite = fed(se.Suite.multiclass(scores=False, zero_division=zero_division), y, guess)
    for average, row in zip(["macro", "weighted"], suite.report().footer, strict=True):
        options = {"average": average, "zero_division": zero_division}
        assert_close(row[1:4], sk.precision_recall_fscore_support(y, guess, **options)[:3])
    assert_close(suite.get()["precision_macro"], suite.report().footer[0][1])


def test_the_mean_of_columns_leaves_out_those_that_are_undefined():
    y, scores = [[1, 0, 0], [0, 1, 0]], [[0.9, 0.8, 0.1], [0.1, 0.2, 0.3]]
    assert fed(se.PerColumn(se.AveragePrecision()), y, scores).mean() == 0.75
    assert math.isnan(fed(se.PerColumn(se.ROCAUC()), [[0, 0]], [[0.1, 0.2]]).mean())


def test_a_tag_that_is_never_predicted_does_not_raise_the_mean_precision():
    y, guess = np.array([[1, 1, 0], [0, 0, 0]]), np.array([[1, 0, 0], [0, 0, 0]])
    expected = sk.precision_score(y[:, :2], guess[:, :2], average="macro", zero_division=0)
    assert fed(se.PerColumn(se.Precision()), y, guess).mean() == expected == 0.5
    nest = fed(se.PerColumn(se.GroupBy(se.Rolling(se.Suite(se.Precision())))), y, guess, by="a")
    assert nest.mean() == {"a": {"precision": 0.5}}
    assert math.isnan(nest.get()[1]["a"]["precision"])
    assert fed(se.PerColumn(se.Precision(zero_division=math.nan)), y, guess).mean() == 1
