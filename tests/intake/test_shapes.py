"""Which shapes are rows, which are class scores, and which are refused."""

import math

import numpy as np
import pytest
from scipy import special

import streameval as se
from tests.checks import assert_close, assert_same, fed, refused
from tests.intake.carriers import each_size
from tests.rows import FORMS

each_kind = pytest.mark.parametrize("cls", [se.MSE, se.R2, se.Accuracy, se.ROCAUC, se.LogLoss])


@each_kind
@pytest.mark.parametrize("shapes", [((6,), (6, 1)), ((6, 1), (6,)), ((6, 1), (6, 1))])
def test_a_trailing_axis_of_one_is_dropped_and_is_never_a_class_axis(cls, shapes):
    y, p = np.array([0, 1, 1, 0, 1, 0]), np.array([0, 1, 0, 0, 1, 1])
    metric = fed(cls(), y.reshape(shapes[0]), p.reshape(shapes[1]), np.ones((6, 1)))
    assert_same(metric, fed(cls(), y, p))


@each_kind
@pytest.mark.parametrize(
    "shapes",
    [((3,), (4,)), ((3,), ()), ((3,), (1,)), ((0,), (3,)), ((3, 2), (3,)), ((3, 2), (2, 3))],
)
def test_nothing_else_is_broadcast(cls, shapes):
    with refused(metric := cls(), "y_true|y_pred"):
        metric.update(np.ones(shapes[0], int), np.ones(shapes[1], int))


@pytest.mark.parametrize("shapes", [((), (3,)), ((3,), (3, 3)), ((3,), (1, 3))])
def test_a_regression_has_no_class_axis(shapes):
    with refused(metric := se.MAE(), "y_true|y_pred"):
        metric.update(np.ones(shapes[0]), np.ones(shapes[1]))


@each_kind
@pytest.mark.parametrize("shape", [(2,), (4,), (3, 3), (0,)])
def test_weights_of_another_shape_are_refused(cls, shape):
    with refused(metric := cls(), "w"):
        metric.update([0, 1, 1], [0, 1, 0], np.ones(shape))


@each_size
@each_kind
def test_one_weight_serves_a_whole_batch(cls, n):
    rows = FORMS["binary"].rows(n)
    assert_same(rows.but(w=2.5).into(cls()), rows.but(w=np.full(n, 2.5)).into(cls()))
    assert rows.but(w=0).into(cls()).n == 0


@each_size
@pytest.mark.parametrize("cls", [se.MAE, se.MSE, se.MAPE, se.MeanError, se.Huber, se.Pinball])
def test_regression_means_treat_each_element_as_a_row(cls, n):
    rng = np.random.default_rng(0)
    y, p, w = rng.uniform(1, 2, (3, n // 4, 2, 3))
    p = np.asfortranarray(p)
    assert_same(fed(cls(), y, p, w), fed(cls(), y.ravel(), p.ravel(), w.ravel()))
    leading = w[:, 0, 0]
    assert_same(fed(cls(), y, p, leading), fed(cls(), y.ravel(), p.ravel(), leading.repeat(6)))


def test_weights_of_a_square_table_go_with_its_leading_axis():
    assert fed(se.MAE(), [[1, 1], [5, 5]], np.zeros((2, 2)), [3, 1]).get() == 2


@pytest.mark.parametrize(
    "metric",
    [
        *[se.R2(), se.RMSE(), se.RMSLE(), se.PearsonR(), se.ExplainedVariance(), se.ResidualStd()],
        *[se.Accuracy(), se.F1(), se.ROCAUC(), se.LogLoss(), se.Suite(se.MAE(), se.R2())],
    ],
    ids=lambda metric: type(metric).__name__,
)
def test_other_metrics_refuse_to_pool_columns_and_name_the_ways_out(metric):
    with refused(metric) as caught:
        metric.update(np.eye(3), np.eye(3))
    assert all(way in str(caught.value) for way in ("PerColumn", "flatten=True", ".argmax("))


def tokens(n):
    rng = np.random.default_rng(0)
    return rng.integers(0, 4, (n // 4, 4)), rng.normal(size=(n // 4, 4, 4))


def per_token(**options):
    members = se.LogLoss(), se.Accuracy(), se.TopKAccuracy(2), se.Brier()
    return se.Suite(*members, from_logits=True, **options)


def test_with_more_than_two_axes_the_class_axis_is_never_guessed():
    with refused(metric := per_token(), "class_axis"):
        metric.update(*tokens(16))


@each_size
@pytest.mark.parametrize("axis", [0, 1, 2, -1, -2])
def test_the_class_axis_may_be_anywhere(axis, n):
    y, z = tokens(n)
    w = np.arange(len(y)) % 3 + 1.0
    metric = fed(per_token(class_axis=axis), y, np.moveaxis(z, -1, axis).copy(), w)
    assert_same(metric, fed(per_token(), y.ravel(), z.reshape(-1, 4), w.repeat(4)))


@pytest.mark.parametrize("shape", [(1, 1), (1, 3), (3, 1), (4, 1)])
@pytest.mark.parametrize("axis", [1, 2, -1, -2])
def test_a_batch_of_one_sequence_or_of_one_token_is_like_any_other(shape, axis):
    y, z = tokens(16)
    y, z = y[: shape[0], : shape[1]], z[: shape[0], : shape[1]]
    metric = fed(per_token(class_axis=axis), y, np.moveaxis(z, -1, axis))
    assert_same(metric, fed(per_token(), y.ravel(), z.reshape(-1, 4)))


def test_a_class_axis_that_does_not_exist_is_refused():
    with refused(metric := per_token(class_axis=3), "class_axis"):
        metric.update(*tokens(16))


def test_one_row_of_class_scores_is_not_a_batch_of_scores():
    for y, p in (1, [0.25, 0.75]), ([1], [[0.25, 0.75]]), ([[1]], [[0.25, 0.75]]):
        metric = fed(se.LogLoss(), y, p)
        assert_close([metric.get(), metric.n], [-math.log(0.75), 1])


def test_columns_must_match_the_labels_given():
    with refused(metric := se.LogLoss(labels=["a", "b", "c"]), "labels"):
        metric.update(["a"], [[0.5, 0.5]])


@pytest.mark.parametrize("cls", [se.LogLoss, se.Accuracy, lambda: se.ROCAUC(average="macro")])
def test_a_truth_with_no_column_is_invalid(cls):
    for truth in 3, -1, 10**12:
        with refused(metric := cls(), error=se.InvalidRow) as caught:
            metric.update([0, truth], [[0.2, 0.3, 0.5]] * 2)
        assert (caught.value.argument, caught.value.row) == ("y_true", 1)
    with refused(metric, "labels"):
        metric.update(["a"], [[0.2, 0.3, 0.5]])


def test_label_metrics_take_the_first_of_equal_top_scores():
    assert fed(se.ConfusionMatrix(), [2], [[0.2, 0.4, 0.4]]).get() == {2: {1: 1}}


@pytest.mark.parametrize("classes", [3, 17, 300])
def test_a_logit_of_minus_infinity_is_a_masked_class(classes):
    rng = np.random.default_rng(0)
    y, z = rng.integers(1, classes, 8), rng.normal(size=(8, classes))
    z[:, 0] = -np.inf
    metric = fed(per_token(), y, z)
    assert_close(metric.get()["log_loss"], -special.log_softmax(z, 1)[range(8), y].mean())
    assert fed(se.Accuracy(), y, z).get() == np.mean(z.argmax(axis=1) == y)
    for bad in np.inf, np.nan, slice(None):
        spoiled = z.copy()
        spoiled[5, bad if bad == slice(None) else -1] = -np.inf if bad == slice(None) else bad
        for strict in metric, se.Accuracy(), se.TopKAccuracy(2):
            with refused(strict, error=se.InvalidRow) as caught:
                strict.update(y, spoiled)
            assert caught.value.row == 5


@pytest.mark.parametrize("classes", [10, 52])
@pytest.mark.parametrize(
    "again",
    [np.asfortranarray, lambda x: x[:1], lambda x: np.column_stack([x[:, 0], x[:, :0:-1]])],
    ids=["by columns", "alone", "other classes reordered"],
)
def test_equal_softmax_probabilities_tie_however_they_come(classes, again):
    for row in np.random.default_rng(0).normal(size=(30, classes)):
        logits = np.tile(row, (4, 1))
        m = se.ROCAUC(average=None, from_logits=True)
        m.update([0] * 4, logits)
        m.update([1] * len(again(logits)), again(logits))
        assert m.get()[0] == 0.5
