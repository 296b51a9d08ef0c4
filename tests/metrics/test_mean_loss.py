"""Mean, and the base class for a mean loss of the user's own."""

import pickle

import numpy as np
import pytest

import streameval as se
from tests.checks import assert_close, assert_same, fed, refused
from tests.rows import FORMS, LARGE

ROWS = FORMS["numbers"].rows(40).weighted()


class Cubic(se.MeanLoss):
    def loss(self, y_true, y_pred):
        return np.abs(y_true - y_pred) ** 3


class Quartic(se.MeanLoss):
    def loss(self, y_true, y_pred):
        return (y_true - y_pred) ** 4


def cubic(rows):
    return np.average(np.abs(rows.y_true - rows.y_pred) ** 3, weights=rows.w)


def test_mean_takes_a_value_and_then_its_weight():
    mean = fed(fed(se.Mean(), 2.0, 32), 5.0, w=16)
    assert (mean.get(), mean.n, mean.total_weight) == (3, 2, 48)
    assert fed(se.Mean(), [1, 4], [2, 1]).get() == 2
    assert fed(se.GroupBy(se.Mean()), [1, 4], [2, 1], by="a").get() == {"a": 2}


def test_a_diverged_loss_is_refused():
    mean = fed(se.Mean(), 1.0)
    for loss in float("nan"), float("inf"), None:
        with refused(mean, error=se.InvalidRow):
            mean.update(loss)


def test_a_loss_of_ones_own_is_averaged_however_the_rows_arrive():
    merged = se.merge([ROWS[:9].singly_into(Cubic()), ROWS[9:].into(Cubic())])
    assert_close(merged.get(), cubic(ROWS))
    assert (merged.name, merged.bigger_is_better) == ("cubic", False)


def test_the_loss_is_given_float64_arrays():
    class Checked(se.MeanLoss):
        def loss(self, y_true, y_pred):
            assert y_true.dtype == y_pred.dtype == np.float64
            return y_true - y_pred

    assert fed(fed(Checked(), np.uint8([1]), np.uint8([3])), 1, 3).get() == -2


def test_a_loss_that_works_in_place_harms_neither_the_caller_nor_a_suite():
    class InPlace(se.MeanLoss):
        def loss(self, y_true, y_pred):
            y_true -= y_pred
            return y_true

    y = np.array([5.0, 7.0])
    suite = fed(se.Suite(InPlace(), se.MAE()), y, np.ones(2))
    assert (y.tolist(), list(suite.get().values())) == ([5, 7], [5, 5])


def test_a_loss_of_ones_own_is_saved_loaded_and_pickled(tmp_path):
    metric = ROWS.into(Cubic())
    metric.save(tmp_path / "cubic.json")
    assert_same(se.load(tmp_path / "cubic.json"), metric)
    assert_same(pickle.loads(pickle.dumps(metric)), metric)


def test_two_losses_are_never_taken_for_each_other():
    metric = ROWS.into(Cubic())
    with refused(metric, "Quartic"):
        metric.merge(ROWS.into(Quartic()))
    assert fed(se.Suite(Cubic(), Quartic()), 2, 0).get() == {"cubic": 8, "quartic": 16}


def test_a_loss_of_ones_own_works_in_wrappers():
    assert_close(ROWS.into(se.Rolling(Cubic(), rows=10)).get(), cubic(ROWS[-10:]))
    groups = ROWS.but(by=np.arange(40) % 2).into(se.GroupBy(Cubic()))
    assert_close(groups.get(), {0: cubic(ROWS[::2]), 1: cubic(ROWS[1::2])})
    low, high = ROWS.into(se.Bootstrap(Cubic(), replicates=20, seed=0)).interval()
    assert low < cubic(ROWS) < high


@pytest.mark.parametrize("n", [3, pytest.param(LARGE, marks=pytest.mark.large)])
@pytest.mark.parametrize(
    ("loss", "error"),
    [
        (lambda y: 1 / (0 if y[-1] < 0 else 1) * y, ZeroDivisionError),
        (lambda y: np.where(y < 0, np.nan, y), ValueError),
        (lambda y: y[y > 0], ValueError),
    ],
    ids=["raises", "nan", "too short"],
)
def test_a_loss_that_fails_counts_nothing(loss, error, n):
    class Failing(se.MeanLoss):
        def loss(self, y_true, y_pred):
            return loss(y_true)

    suite = fed(se.Suite(se.MAE(), Failing()), 1.0, 2.0)
    with refused(suite, error=error):
        suite.update(np.r_[np.ones(n), -1], np.zeros(n + 1))


def test_a_loss_is_not_asked_about_a_single_row_that_is_absent():
    class Inverse(se.MeanLoss):
        def loss(self, y_true, y_pred):
            assert y_true.all()
            return y_pred / y_true

    m = fed(Inverse(), 2.0, 1.0)
    m.update(0.0, 1.0, w=0)
    m.update(4.0, 1.0)
    assert (m.get(), m.n) == (0.375, 2)
