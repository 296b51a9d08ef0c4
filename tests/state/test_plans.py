"""Accumulators with equal options share a cached plan, and nothing that could change."""

import abc
import gc
import inspect
import math
import pickle
import pydoc
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest

import streameval as se
from tests.checks import fed

MAKERS = {
    "metric": se.MAE,
    "options": lambda: se.Huber(delta=2.0, on_invalid="skip"),
    "suite": lambda: se.Suite.regression(),
    "nest": lambda: se.Rolling(se.Suite(se.MAE(), fit=se.R2()), 10),
}
each_maker = pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)


@each_maker
def test_equal_options_share_a_plan_and_no_rows(make):
    make()
    one, other = fed(make(), [1.0, 5.0], [2.0, 3.0]), make()
    assert one._plan is other._plan
    assert (one.n, other.n, make().n) == (2, 0, 0)
    assert pickle.loads(pickle.dumps(one))._plan is pickle.loads(pickle.dumps(make()))._plan


def test_equal_values_of_other_types_are_checked_on_their_own():
    assert se.AdjustedR2(1).options == {"n_features": 1}
    assert se.LogLoss(from_logits=True).options == {"from_logits": True}
    assert se.F1(pos_label="1").options != se.F1(pos_label=1).options
    for make in lambda: se.AdjustedR2(True), lambda: se.LogLoss(from_logits=1.0):
        for _ in range(2):
            with pytest.raises((TypeError, ValueError), match=r"n_features|from_logits"):
                make()


def test_nan_is_one_option_and_the_two_zeros_are_two():
    assert se.F1(zero_division=float("nan"))._plan is se.F1(zero_division=float("nan"))._plan
    assert se.F1(threshold=0.0)._plan is not se.F1(threshold=-0.0)._plan


def test_what_a_user_changes_reaches_no_other_accumulator():
    labels = ["a", "b"]
    first = se.Accuracy(labels=labels)
    labels.append("c")
    first.options["labels"].append("d")
    first.name = "mine"
    second = se.Accuracy(labels=["a", "b"])
    assert (second.options["labels"], second.name) == (["a", "b"], "accuracy")
    assert se.Accuracy(labels=labels).options["labels"] == ["a", "b", "c"]
    assert (se.Suite(second.fresh()).names, se.Suite(first).names) == (["accuracy"], ["mine"])
    se.Suite(se.MAE()).options["members"][0][1].update(1.0, 2.0)
    assert pickle.loads(pickle.dumps(se.Suite(se.MAE()))).n == 0


def test_a_template_with_rows_is_refused_though_its_options_are_known():
    se.GroupBy(se.MAE())
    with pytest.raises(ValueError, match="already holds rows"):
        se.GroupBy(fed(se.MAE(), [1.0], [2.0]))


def test_old_plans_are_let_go():
    value = weakref.ref(se.CalibrationError(123)._own_formula.args[0])
    for i in range(1100):
        se.Huber(1.0 + i)
    gc.collect()
    assert value() is None


def test_options_that_contain_themselves_get_the_usual_error():
    labels = []
    labels.append(labels)
    with pytest.raises(ValueError, match="labels"):
        se.Accuracy(labels=labels)


def test_signatures_help_and_errors_are_the_classes_own():
    assert list(inspect.signature(se.Huber).parameters) == ["delta", "inputs"]
    assert "average" in inspect.signature(se.AveragePrecision).parameters
    assert "Huber(delta" in pydoc.render_doc(se.Huber, renderer=pydoc.plaintext)
    with pytest.raises(TypeError, match=r"ErrorQuantile.__init__\(\) missing .* 'q'"):
        se.ErrorQuantile()


def test_a_subclass_runs_its_own_init_every_time():
    calls = []

    class Counting(se.MAE, abc.ABC):
        def __init__(self):
            super().__init__()
            self.seen = []
            calls.append(self)

    se.MAE()
    one, other = Counting(), Counting()
    assert calls == [one, other]
    assert one.seen is not other.seen
    assert math.isnan(one.get())


def test_threads_that_bring_the_first_rows_together_lose_none():
    metrics, barrier = [se.F1() for _ in range(200)], threading.Barrier(4)

    def feed(_):
        barrier.wait()
        for metric in metrics:
            metric.update(1, 1)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(feed, range(4)))
    assert {metric.n for metric in metrics} == {4}
