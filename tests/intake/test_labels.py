"""What a label is, and which labels a binary metric accepts."""

import numpy as np
import pytest

import streameval as se
from tests.checks import assert_same, fed, refused
from tests.intake.carriers import each_size

each_binary = pytest.mark.parametrize(
    "make", [se.F1, se.Specificity, se.ROCAUC, se.LogLoss, lambda **o: se.F1(threshold=0.5, **o)]
)


def feed(metric, labels):
    """Each label once as the truth, and predicted rightly if the metric takes labels."""
    return fed(metric, labels, labels if "label" in metric.takes else [0.5] * len(labels))


def test_one_and_its_float_and_true_are_one_label():
    matrix = se.ConfusionMatrix()
    for one in 1, 1.0, True, np.True_, np.float32(1), np.uint8(1), [1], [1.0], [True]:
        matrix.update(one, one)
    assert repr(fed(matrix, [-0.0, False], [0, 0.0]).get()) == "{0: {0: 2.0}, 1: {1: 9.0}}"


def test_labels_are_reported_sorted_and_numbers_not_as_text():
    y = [10, 2, -1, 33]
    assert list(fed(se.Recall(average=None), y, y).get()) == [-1, 2, 10, 33]
    assert list(fed(se.ConfusionMatrix(), y, y).labels) == [-1, 2, 10, 33]


@pytest.mark.parametrize("make", [se.Accuracy, se.ConfusionMatrix, lambda: se.F1(average="macro")])
def test_text_mixed_with_numbers_is_refused_wherever_they_meet(make):
    for y, p in (
        ([1, "a"], [1, "a"]),
        (["a", 1], ["a", "a"]),
        (1, "1"),
        (np.ones(1), np.array(["1"])),
    ):
        with refused(metric := make()):
            metric.update(y, p)
    for first, second in (1, "a"), ("a", 1):
        metric = fed(make(), first, first)
        with refused(metric):
            metric.update(second, second)
        with refused(metric):
            metric.merge(fed(make(), second, second))


@each_size
def test_a_fraction_is_refused_with_a_pointer_to_threshold(n):
    p = np.r_[np.ones(n - 1), 0.7]
    with refused(metric := se.Accuracy(), "threshold=", se.InvalidRow) as caught:
        metric.update(np.ones(n), p)
    assert (caught.value.argument, caught.value.row, caught.value.value) == ("y_pred", n - 1, 0.7)
    with refused(metric, "threshold="):
        metric.update(1, 0.7)


@pytest.mark.parametrize("label", [2**63, np.uint64(2**64 - 1), 10**30, 1e30], ids=repr)
def test_a_huge_integer_label_never_wraps_into_another(label):
    for y in label, [label], np.array([label]):
        matrix = se.ConfusionMatrix()
        try:
            matrix.update(y, y)
        except ValueError:
            assert matrix.n == 0
        else:
            assert list(matrix.labels) == [int(label)]


@each_binary
@pytest.mark.parametrize("pair", [(0, 1), (-1, 1), (False, True), (0.0, 1.0)])
def test_binary_labels_need_no_pos_label(make, pair):
    assert_same(feed(make(), [*pair, pair[1]]), feed(make(), [0, 1, 1]))


@each_binary
@pytest.mark.parametrize(
    ("options", "good", "bad"),
    [
        ({}, [0, 1], 2),
        ({}, [1], 2),
        ({}, [0, 1], -1),
        ({}, [-1], 0),
        ({}, [], "yes"),
        ({"pos_label": 2}, [2, 5], 1),
        ({"pos_label": "a"}, ["b"], "c"),
        ({"pos_label": "a"}, [], 1),
    ],
)
def test_any_other_label_is_refused_when_it_first_appears(make, options, good, bad):
    metric = feed(make(**options), good)
    with refused(metric, error=se.InvalidRow) as caught:
        feed(metric, [*good, bad])
    assert caught.value.row == len(good)
    if bad != 1:
        assert "pos_label=" in str(caught.value)
        assert "average=" in str(caught.value) or "average" not in metric.options


@each_binary
@pytest.mark.parametrize(("options", "labels"), [({}, (0, -1)), ({"pos_label": "a"}, ("b", "c"))])
def test_two_negative_labels_are_refused_when_they_meet_in_a_merge(make, options, labels):
    a, b = (feed(make(**options), [label]) for label in labels)
    with refused(a, "pos_label="):
        a.merge(b)
    with refused(empty := make(**options), "pos_label="):
        empty.merge(a, b)


def test_a_third_label_among_the_predictions_is_refused_too():
    with refused(metric := se.Precision(), "average=", se.InvalidRow) as caught:
        metric.update([0, 1, 1], [0, 1, 2])
    assert caught.value.argument == "y_pred"


@pytest.mark.parametrize("make", [se.F1, se.ROCAUC, se.NormalizedEntropy])
def test_a_binary_metric_refuses_three_columns_of_scores(make):
    with refused(metric := make()):
        metric.update([0, 1], [[0.6, 0.3, 0.1], [0.2, 0.7, 0.1]])


def test_with_a_threshold_the_other_label_is_predicted_before_it_is_seen():
    matrix = fed(se.ConfusionMatrix(threshold=0.5, pos_label="yes"), "yes", 0.1)
    assert (matrix.tp, matrix.fn) == (0, 1)
    other = fed(matrix.fresh(), "no", 0.1)
    expected = {"no": {"no": 1}, "yes": {"no": 1}}
    assert se.merge([matrix, other]).get() == se.merge([other, matrix]).get() == expected
    assert fed(matrix, "no", 0.1).get() == expected
    assert fed(fed(se.Accuracy(threshold=0.5), 1, 0.1), -1, 0.1).get() == 0.5


@each_size
def test_a_label_outside_labels_is_an_invalid_row(n):
    y, p = np.resize(["a", "b"], n), np.resize(["a", "b", "b", "z"], n)
    with refused(metric := se.Accuracy(labels=["a", "b"]), "labels", se.InvalidRow) as caught:
        metric.update(y, p)
    assert (caught.value.row, caught.value.value) == (3, "z")
    lenient = fed(se.Accuracy(labels=["a", "b"], on_invalid="skip"), y, p)
    assert (lenient.get(), lenient.skipped) == (2 / 3, n // 4)


@each_size
@pytest.mark.parametrize(("a", "b", "pad"), [(0, 1, -100), (5, 1, 0), ("x", "y", "<pad>")])
def test_a_row_whose_truth_is_ignore_label_is_absent_and_unchecked(a, b, pad, n):
    y = np.resize([a, pad, b, pad], n)
    scores = np.resize([0.2, np.nan, 0.9, 7.0], n)
    for metric, p in [
        (se.Brier(ignore_label=pad, pos_label=b), scores),
        (se.F1(ignore_label=pad, pos_label=b), np.resize(np.array([a, None, b, 0.5], object), n)),
        (se.LogLoss(ignore_label=pad, labels=[a, b]), np.column_stack([1 - scores, scores])),
    ]:
        metric.update(y, p, np.resize([1, -1, 1, np.nan], n))
        metric.update(pad, p[1])
        assert_same(metric, fed(metric.fresh(), y[::2], p[::2]))
        assert (metric.n, metric.skipped) == (n // 2, 0)


def test_ignore_label_masks_regression_targets_too():
    metric = fed(se.MAE(ignore_label=-999), [1.0, -999.0, 2.0], [2, None, 3])
    assert (fed(metric, -999, 0).get(), metric.n) == (1, 2)


def test_predicting_the_ignored_label_is_a_mistake_like_any_other():
    assert fed(se.Accuracy(ignore_label=0), [1, 2, 0], [0, 2, 0]).get() == 0.5


@each_size
def test_labels_of_absent_and_skipped_rows_are_never_recorded(n):
    y = np.resize(np.array(["a", "b", "zero", "skipped"], object), n)
    p = np.resize(np.array(["a", "b", "zero", None], object), n)
    w = np.resize([1, 1, 0, 1], n)
    assert fed(se.F1(average=None, on_invalid="skip"), y, p, w).get() == {"a": 1, "b": 1}
    assert fed(se.F1(pos_label="a", on_invalid="skip"), y, p, w).get() == 1
    assert list(fed(se.ConfusionMatrix(on_invalid="skip"), y, p, w).labels) == ["a", "b"]


def test_the_label_of_a_refused_call_is_forgotten():
    metric = se.F1(pos_label="a")
    with refused(metric):
        metric.update(["b", "b"], ["b", None])
    assert fed(metric, ["a", "c"], ["a", "c"]).get() == 1


@pytest.mark.large
def test_a_million_classes_are_accepted_and_many_more_refused():
    y = np.arange(1_000_000)
    metric = fed(se.F1(average="macro"), y, y)
    assert metric.get() == 1
    with pytest.raises(ValueError, match=r"classes|labels"):
        metric.update(y + 10**6, y + 2 * 10**6)
    assert (metric.n, metric.get()) == (10**6, 1)


def test_text_truths_beside_unnamed_columns_point_to_labels():
    with pytest.raises(ValueError, match="labels="):
        se.LogLoss().update(["a", "b"], [[0.5, 0.5], [0.2, 0.8]])


def test_scores_given_as_the_truth_point_to_the_order_of_arguments():
    with pytest.raises(se.InvalidRow, match=r"y_true at row 0.*swapped"):
        se.ROCAUC().update([0.2, 0.8], [0, 1])


def test_a_clash_of_text_and_numbers_quotes_a_label_that_occurred():
    m = se.Accuracy()
    m.update(np.array([3, 5]), np.array([3, 5]))
    with pytest.raises(ValueError, match="and 5 is one of them"):
        m.update(["a"], ["a"])


def test_many_new_whole_labels_are_staged_and_forgotten_together():
    m, labels = se.ConfusionMatrix(), np.array([0, 1, 2, 90_000, -4, 3, 2**62])
    m.update(labels[:2], labels[:2])
    with pytest.raises(se.InvalidRow):
        m.update(labels, [*labels[:-1], None])
    m.update(labels[:2:-1], labels[3:])
    m.update(90_000.0, True)
    for each in (m, m.copy(), m.fresh().merge(m)):
        assert each.labels == [-4, 0, 1, 3, 90_000, 2**62]
        assert each.get()[90_000] == {1: 1.0, 2**62: 1.0}
