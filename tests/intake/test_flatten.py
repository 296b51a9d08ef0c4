"""`flatten=True` makes each element of equal shapes a row, wherever rows come in."""

import numpy as np
import pandas as pd
import pytest

import streameval as se
from tests.checks import assert_same, fed, refused
from tests.subjects import SINGLES
from tests.training.devices import on_device, queued

ONE_VALUE_A_ROW = [each for each in SINGLES if np.ndim(each.rows(4).y_pred) == 1]
RNG = np.random.default_rng(0)
TRUTH, GUESS = RNG.integers(3, size=(2, 6, 2, 4))


@pytest.mark.parametrize("subject", ONE_VALUE_A_ROW, ids=lambda subject: subject.name)
def test_every_metric_counts_elements_as_it_counts_rows(subject):
    rows = subject.rows(48).weighted()
    shaped = [np.reshape(each, (4, 1, 3, 4)) for each in (rows.y_true, rows.y_pred, rows.w)]
    extras = {name: getattr(rows, name).reshape(4, 1, 3, 4) for name in subject.form.keywords}
    assert_same(fed(subject.make(flatten=True), *shaped, **extras), rows.into(subject.make()))


def suite(**inputs):
    return se.Suite(se.Accuracy(), se.F1("macro"), ignore_label=2, **inputs)


def test_wrappers_give_an_examples_weight_time_and_key_to_all_its_elements():
    def nest(metric):
        return se.GroupBy(se.TimeWindow(metric, period=4, step=1))

    each = {"w": np.arange(6) + 1, "t": np.arange(6), "by": np.arange(6) % 2}
    repeated = {name: values.repeat(8) for name, values in each.items()}
    m = fed(nest(suite(flatten=True)), TRUTH, GUESS, **each)
    assert_same(m, fed(nest(suite()), TRUTH.ravel(), GUESS.ravel(), **repeated))
    assert_same(se.from_state_dict(m.state_dict()), m)


def test_class_scores_are_still_class_scores():
    assert se.Accuracy(flatten=True).score([0, 1], [[0.9, 0.1], [0.8, 0.2]]) == 0.5


@pytest.mark.parametrize(("kind", "expected"), [(se.Accuracy, 1), (se.RMSE, 0)])
def test_the_columns_of_frames_pair_by_name(kind, expected):
    frame = pd.DataFrame({"monday": [1, 2], "tuesday": [3, 4]})
    assert kind(flatten=True).score(frame, frame[["tuesday", "monday"]]) == expected


def test_members_that_disagree_are_refused():
    with pytest.raises(ValueError, match="Give flatten= once"):
        se.Suite(se.R2(flatten=True), se.RMSE())


def test_batches_from_a_device():
    m = fed(queued(suite(flatten=True)), on_device(TRUTH), on_device(GUESS))
    assert_same(m, fed(suite(), TRUTH.ravel(), GUESS.ravel()))


@pytest.mark.parametrize("make", [suite, se.Suite.regression], ids=["labels", "numbers"])
@pytest.mark.parametrize("labels_first", [False, True])
@pytest.mark.parametrize("singly", [False, True])
def test_an_id_that_waits_for_its_label_may_have_many_elements(make, labels_first, singly):
    def predict(rows):
        m.predict(ids[rows], GUESS[rows], ids[rows] + 1, t=0, by=ids[rows] % 2)

    def label(rows):
        m.label(ids[rows], TRUTH[rows], t=0)

    m, ids = se.DelayedLabels(se.GroupBy(make(flatten=True)), ttl=60), np.arange(6)
    for call in (label, predict) if labels_first else (predict, label):
        for rows in range(6) if singly else [slice(None)]:
            call(rows)
        m = se.from_state_dict(m.state_dict())
    expected = fed(se.GroupBy(make(flatten=True)), TRUTH, GUESS, ids + 1, by=ids % 2)
    assert_same(m, expected)
    assert m.pending == 0


def test_a_waiting_forecast_is_checked_element_by_element():
    m = se.DelayedLabels(se.RMSE(flatten=True), ttl=60)
    with refused(m, "y_pred at row 1 is nan"):
        m.predict(["a", "b"], [[1.0, 2.0], [3.0, np.nan]], t=0)
    m.predict("a", [1.0, 2.0], t=0)
    for wrong in ([1.0, 2.0, 3.0], 1.0):
        with refused(m, "shape"):
            m.label("a", wrong, t=0)
    m = se.DelayedLabels(se.RMSE(flatten=True, on_invalid="skip"), ttl=60)
    m.predict("a", [1.0, np.nan, 5.0], t=0)
    m.label("a", [3.0, 0.0, None], t=0)
    assert (m.get(), m.n, m.skipped) == (2, 1, 2)


def test_a_default_label_goes_to_every_element():
    m = se.DelayedLabels(se.RMSE(flatten=True), ttl=60, default_label=0)
    m.predict(["a", "b"], [[2.0, 2.0], [5.0, 5.0]], t=0)
    m.label("b", [3.0, 3.0], t=1)
    assert (m.get(now=100), m.snapshot(now=100).n) == (2, 4)
