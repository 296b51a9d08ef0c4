"""`from_logits=True` alone cuts one logit a row at a probability of 0.5."""

import math

import numpy as np
import pytest

import streameval as se
from tests.checks import assert_close, fed, refused

RNG = np.random.default_rng(0)
Y, LOGITS = RNG.integers(0, 2, 200), np.r_[0.0, math.inf, RNG.normal(size=198)]
METRICS = {
    "accuracy": se.Accuracy,
    "f1": se.F1,
    "macro": lambda **inputs: se.F1("macro", **inputs),
    "mcc": se.MCC,
    "kappa": lambda **inputs: se.CohenKappa("linear", **inputs),
    "matrix": se.ConfusionMatrix,
}


def test_the_hint_for_one_logit_a_row_leads_to_the_right_number():
    with refused(m := se.Accuracy(), "from_logits=True"):
        m.update([1, 0], [0.3, -2.5])
    assert fed(se.Accuracy(from_logits=True), [1, 0], [0.3, -2.5]).get() == 1
    assert fed(se.Accuracy(from_logits=True), [1, 0], [2, -3]).get() == 1


@pytest.mark.parametrize("make", METRICS.values(), ids=METRICS)
@pytest.mark.parametrize(
    ("names", "inputs"),
    [([0, 1], {}), (["ham", "spam"], {"labels": ["spam", "ham"], "pos_label": "spam"})],
    ids=["numbers", "text"],
)
def test_one_logit_a_row_gives_what_its_label_would(make, names, inputs):
    y = np.take(names, Y)
    expected = fed(make(**inputs), y, np.take(names, LOGITS >= 0)).get()
    batch, column, rows = (make(from_logits=True, **inputs) for _ in range(3))
    late = se.DelayedLabels(batch.fresh(), ttl=60)
    late.predict(list(range(200)), LOGITS)
    late.label(list(range(200)), y)
    for truth, logit in zip(y.tolist(), LOGITS.tolist(), strict=True):
        rows.update(truth, logit)
    for m in fed(batch, y, LOGITS), fed(column, y, LOGITS[:, None]), rows, late:
        assert_close(m.get(), expected)


def test_a_suite_and_columns_take_one_logit_and_class_logits_still_work():
    suite = se.Suite(se.LogLoss(), se.Accuracy(), se.F1(), from_logits=True)
    one = fed(suite.fresh(), Y[2:], LOGITS[2:])
    assert_close(one.get(), fed(suite, Y[2:], np.c_[np.zeros(198), LOGITS[2:]]).get())
    tags = fed(se.PerColumn(se.Accuracy(from_logits=True)), [[1, 0]], [[0.3, 0.3]])
    assert tags.get() == {0: 1, 1: 0}


def test_a_missing_logit_is_an_invalid_row():
    m = se.Accuracy(from_logits=True, on_invalid="skip")
    m.update([1, 7, 0], [0.3, math.nan, None])
    m.update(1, math.nan)
    assert (m.get(), m.n, m.skipped) == (1, 1, 3)


@pytest.mark.parametrize("on_invalid", ["raise", "skip"])
@pytest.mark.parametrize(
    ("y", "inputs"), [([1, -1], {}), (["spam", "ham"], {"pos_label": "spam"})], ids=["-1", "text"]
)
def test_other_labels_need_the_threshold_that_the_error_names(y, inputs, on_invalid):
    with refused(m := se.MCC(from_logits=True, on_invalid=on_invalid, **inputs), r"threshold=0\.5"):
        m.update(y, [0.3, -2.5])
    assert fed(se.MCC(from_logits=True, threshold=0.5, **inputs), y, [0.3, -2.5]).get() == 1


@pytest.mark.parametrize("guess", [[1, 0], np.array([True, False]), 0])
def test_labels_are_not_taken_for_logits(guess):
    with refused(m := se.F1(from_logits=True), "holds labels"):
        m.update(guess, guess)
