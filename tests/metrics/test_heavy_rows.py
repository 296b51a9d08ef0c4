"""A very heavy row does not round the light rows out of the true negatives."""

import math
from fractions import Fraction

import pytest

import streameval as se
from tests.checks import assert_close, fed, relative

PAIRS = [(truth, guess) for truth in range(3) for guess in range(3)]


def test_mcc_beside_a_heavy_true_negative():
    for m in se.MCC(), se.CohenKappa():
        assert fed(m, [1, 1, 0, 0], [1, 0, 1, 0], [30, 10, 10, 1e17]).get() == relative(0.75)


@pytest.mark.parametrize("weight", [1e17, 1e60])
@pytest.mark.parametrize("heavy", PAIRS, ids=str)
def test_counts_by_class_equal_exact_arithmetic(heavy, weight):
    cells = {pair: Fraction(weight if pair == heavy else 3 + i) for i, pair in enumerate(PAIRS)}
    exact = {
        k: [
            sum(w for (truth, guess), w in cells.items() if (truth == k, guess == k) == case)
            for case in [(True, True), (False, True), (True, False), (False, False)]
        ]
        for k in range(3)
    }
    suite = se.Suite(se.MCC(), se.ConfusionMatrix(), npv=se.NPV(None), spec=se.Specificity(None))
    suite.update(*map(list, zip(*PAIRS, strict=True)), list(map(float, cells.values())))
    for name in "mcc", "confusion_matrix":
        assert_close(suite[name].class_counts(), {k: list(map(float, exact[k])) for k in exact})
    value = suite.get()
    for k, (_, fp, fn, tn) in exact.items():
        assert value["npv"][k] == relative(tn / (tn + fn))
        assert value["spec"][k] == relative(tn / (tn + fp))
    excess = sum(tp * tn - fp * fn for tp, fp, fn, tn in exact.values())
    of_truth = sum((tp + fn) * (tn + fp) for tp, fp, fn, tn in exact.values())
    of_guess = sum((tp + fp) * (tn + fn) for tp, fp, fn, tn in exact.values())
    assert_close(value["mcc"], excess / math.sqrt(of_truth * of_guess))


@pytest.mark.parametrize("weights", ["linear", "quadratic"])
def test_weighted_kappa_beside_a_heavy_row(weights):
    for y, guess in ([1, 1, 0, 0], [1, 0, 1, 0]), ([0, 0, 1, 1], [0, 1, 0, 1]):
        m = fed(se.CohenKappa(weights), y, guess, [30, 10, 10, 1e17])
        assert m.get() == relative(0.75)
