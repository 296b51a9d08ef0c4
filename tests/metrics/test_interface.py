"""Names, options, direction, reprs and threads."""

import math
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import streameval as se
from tests.checks import fed, refused
from tests.subjects import ONE_EACH, SINGLES, for_each


def test_names_show_the_options_that_matter():
    metrics = se.RMSE(), se.F1(), se.F1(average="macro"), se.TopKAccuracy(5)
    assert [m.name for m in metrics] == ["rmse", "f1", "f1_macro", "top5_accuracy"]
    assert fed(se.RMSE(), 3, 1).flat(prefix="val/") == {"val/rmse": 2}


@for_each(ONE_EACH)
def test_options_rebuild_the_metric_and_cannot_change_it(subject):
    metric = subject.rows(7).into(subject.make())
    assert subject.cls(**metric.options).merge(metric).n == 7
    assert subject.cls.__name__ in repr(metric)
    assert "7" in repr(metric)
    assert subject.cls.__doc__
    with pytest.raises(TypeError):
        subject.make(no_such_option=1)


def test_a_list_given_as_an_option_is_not_kept():
    labels = ["a", "b"]
    metric = se.Accuracy(labels=labels)
    labels.reverse()
    assert fed(metric.fresh(), "a", [0.9, 0.1]).get() == 1


@pytest.mark.parametrize(
    ("cls", "option", "values"),
    [
        (se.MAE, "on_invalid", ["ignore", None]),
        (se.AdjustedR2, "n_features", [-1, 1.5]),
        (se.Huber, "delta", [0, -1, math.nan]),
        (se.Pinball, "quantile", [-0.1, 90, math.nan]),
        (se.ErrorQuantile, "q", [-0.1, 90, math.nan]),
        (se.TweedieDeviance, "power", [0.5, math.nan, math.inf]),
        (se.FBeta, "beta", [-1, math.nan]),
        (se.F1, "average", ["mean", "samples"]),
        (se.F1, "threshold", [math.nan, "0.5"]),
        (se.F1, "zero_division", ["warn"]),
        (se.F1, "pos_label", [0.5, [1]]),
        (se.Accuracy, "labels", [[], [1, 1], [1, True], [1, "a"], [0.5, 1], "ab"]),
        (se.Accuracy, "class_axis", [1.5, "last"]),
        (se.CohenKappa, "weights", ["cubic"]),
        (se.TopKAccuracy, "k", [0, -1, 1.5]),
        (se.ROCAUC, "max_bins", [0, -1, 100.5]),
        (se.CalibrationError, "bins", [0, 2.5, 10**12]),
        (se.CalibrationError, "strategy", ["kmeans"]),
    ],
)
def test_a_senseless_option_is_refused_by_name(cls, option, values):
    for value in values:
        with pytest.raises((ValueError, TypeError), match=option):
            cls(**{option: value})


def test_from_logits_a_threshold_must_be_a_probability():
    with pytest.raises(ValueError, match="threshold"):
        se.F1(threshold=2.0, from_logits=True)


def test_numpy_values_as_options_are_saved_as_plain_ones(tmp_path):
    metric = se.FBeta(np.float32(2), labels=np.array([3, 4]), pos_label=np.int64(3))
    fed(metric, 3, 3).save(tmp_path / "state.json")
    assert se.load(tmp_path / "state.json").merge(se.FBeta(2, labels=[3, 4], pos_label=3)).n == 1


def with_shuffled_predictions(rows):
    return rows.but(y_pred=np.random.default_rng(0).permutation(rows.y_pred))


@for_each([s for s in SINGLES if s.own.get("average", "") is not None][::2])
def test_a_model_is_better_than_its_shuffled_predictions(subject):
    rows = subject.rows(120)
    model = rows.into(subject.make())
    if model.bigger_is_better is None:
        ideal = se.Coverage, se.MeanError, se.CalibrationRatio
        assert subject.cls in (*ideal, se.ConfusionMatrix, se.SelectionRate)
    elif not model.takes:
        assert not model.bigger_is_better
    elif subject.cls not in (se.CalibrationError, se.IntervalWidth) and model.get() != 1:
        shuffled = with_shuffled_predictions(rows).into(subject.make())
        assert model.is_better_than(shuffled)
        assert not shuffled.is_better_than(model.get())


@pytest.mark.parametrize("cls", [se.MAE, se.Accuracy])
def test_nan_and_none_are_worst_and_a_tie_is_not_better(cls):
    metric = fed(cls(), 1, 0)
    assert all(metric.is_better_than(worst) for worst in (None, math.nan, cls()))
    assert not any(cls().is_better_than(other) for other in (None, math.nan, 1e9, -1e9, metric))
    assert not metric.is_better_than(metric)


def test_a_metric_has_neither_a_sum_nor_a_length():
    for operation in lambda m: m + m, len:
        with pytest.raises(TypeError):
            operation(se.MAE())


def test_merge_needs_accumulators():
    with pytest.raises(ValueError, match=r"at least one|empty|no "):
        se.merge([])
    with refused(metric := se.MAE(), error=(TypeError, ValueError)):
        metric.merge(0.5)


@pytest.fixture
def eager_threads():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(interval)


@pytest.mark.usefixtures("eager_threads")
def test_threads_that_update_read_and_merge_crosswise_lose_no_row():
    def make():
        return se.Suite(se.Accuracy(), se.ConfusionMatrix())

    shared, spare = make(), make()

    def work(worker):
        for i in range(40):
            label = 100 * worker + i
            shared.update([label, label], [label, -1])
            shared.merge(fed(make(), [label, label], [label, -1]))
            assert shared["accuracy"].get() == 0.5
            spare.merge(shared.fresh())
            shared.merge(spare)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    assert shared.n == 4 * 40 * 4
    assert all(set(row.values()) == {2} for row in shared.get()["confusion_matrix"].values())
