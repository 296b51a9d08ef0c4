"""Soft targets: shapes, names and advice. The laws compare their values with hard rows."""

import numpy as np
import pandas as pd
import pytest
from scipy import special

import streameval as se
from tests.checks import assert_close, assert_same, fed, refused
from tests.rows import FORMS as HARD
from tests.tables import FORMS


def test_a_fraction_is_refused_and_the_advice_gives_the_cross_entropy():
    with pytest.raises(se.InvalidRow, match="soft=True"):
        se.LogLoss().update([0.25], [0.5])
    m = fed(se.LogLoss(soft=True), [0.25], [0.8])
    assert_close(m.get(), -0.25 * np.log(0.8) - 0.75 * np.log(0.2))
    assert (m.n, m.total_weight) == (1, 1)


def test_one_hot_rows_give_what_their_labels_give():
    rows = HARD["class_scores"].rows(50)
    hot = rows.but(y_true=np.eye(4, dtype=int)[rows.y_true])
    with pytest.raises(se.InputError, match="soft=True"):
        hot.into(se.Suite.multiclass())
    assert_close(
        hot.into(se.Suite.multiclass(soft=True)).get(), rows.into(se.Suite.multiclass()).get()
    )
    assert fed(se.Accuracy(soft=True), np.eye(10), np.roll(np.eye(10), 1, 1)).get() == 0


@pytest.mark.parametrize("axis", [1, -1])
def test_more_axes_need_class_axis(axis):
    rows = FORMS["soft_classes"].rows(24)
    y, p = (np.moveaxis(each.reshape(2, 12, 4), -1, axis) for each in (rows.y_true, rows.y_pred))
    with pytest.raises(se.InputError, match="class_axis"):
        se.KLDivergence().update(y, p)
    expected = rows.but(w=np.repeat([1, 3], 12)).into(se.KLDivergence())
    assert_same(fed(se.KLDivergence(class_axis=axis), y, p, [1, 3]), expected)


def test_named_classes_pair_by_name():
    y = pd.DataFrame({"dog": [0.75, 0.5], "cat": [0.25, 0.5]})
    p = pd.DataFrame({"cat": [0.1, 0.6], "dog": [0.9, 0.4]})
    expected = {"cat": 0.5 / 0.75, "dog": 0.75 / 1.25}
    assert_close(fed(se.Recall(None, soft=True), y, p).get(), expected)
    singly = se.Recall(None, soft=True)
    for truth, prediction in zip(y.to_dict("records"), p.to_dict("records"), strict=True):
        singly.update(truth, prediction)
    assert_close(singly.get(), expected)
    assert_close(fed(se.Recall(soft=True, pos_label="cat"), y, p).get(), expected["cat"])


def test_the_probability_is_that_of_pos_label():
    options = {"soft": True, "labels": ["ham", "spam"], "pos_label": "ham"}
    m = fed(se.Suite(se.Recall(), se.Accuracy(), **options), [0.75, 0.5], ["ham", "spam"])
    assert_close(m.get(), {"recall": 0.6, "accuracy": 0.625})


def test_a_probability_for_each_tag_is_sent_to_per_column():
    y, p = np.array([[0.9, 0.8], [0.1, 0.0]]), np.array([[0.7, 0.3], [0.4, 0.6]])
    m = se.LogLoss(soft=True)
    with refused(m, "PerColumn"):
        m.update(y, p)
    expected = -(y * np.log(p) + (1 - y) * np.log1p(-p)).mean()
    assert_close(fed(se.PerColumn(m), y, p).mean(), expected)


def test_a_masked_class_adds_nothing_and_equal_rows_have_no_divergence():
    logits = np.array([[0.5, -np.inf, 2.0], [1.0, 0.0, -1.0]])
    m = fed(se.KLDivergence(from_logits=True), special.softmax(logits, axis=1), logits)
    assert 0 <= m.get() < 1e-15


@pytest.mark.parametrize(
    ("y", "p"),
    [([0, 2], np.eye(3)[:2]), (np.eye(3), [0, 1, 2]), (np.eye(3), np.eye(3)[:2]), ([1.5], [0.5])],
)
def test_rows_that_are_not_soft_targets_are_refused(y, p):
    m = se.LogLoss(soft=True)
    with refused(m, "soft=True"):
        m.update(y, p)


def test_closed_form_intervals_are_refused():
    with pytest.raises(ValueError, match="Jackknife"):
        fed(se.Accuracy(soft=True), [0.5, 1.0], [1, 1]).interval()
