"""Values at the edges of each definition."""

import math
from contextlib import suppress
from decimal import Decimal, localcontext

import numpy as np
import pytest
from sklearn import metrics as sk

import streameval as se
from tests.checks import assert_close, assert_same, fed, relative
from tests.rows import FORMS

CLIP = -math.log(np.finfo(float).eps)
NAN = math.nan


@pytest.mark.parametrize(
    ("metric", "y_true", "y_pred", "expected"),
    [
        (se.MeanError(), [5], [3], 2),
        (se.MAPE(), [0, 2], [0, 1], 25),
        (se.MAPE(), [-2], [-1], 50),
        (se.MAPE(skip_zeros=True), [0, 0], [0, 1], NAN),
        (se.MAPE(), [5e-324], [1e100], math.inf),
        (se.SMAPE(), [0, 0], [0, 1], 100),
        (se.SMAPE(), [-1], [1], 200),
        (se.WAPE(), [-2, 2], [-1, 2], 25),
        (se.WAPE(), [0, 0], [1, 0], math.inf),
        (se.MaxError(), [1, -9], [1, 0], 9),
        (se.MedianAE(), [1, -2, 4, 9], [0, 0, 0, 0], 3),
        (se.ResidualStd(), [7], [1], 0),
        (se.R2(), [1, 1], [1, 1], NAN),
        (se.AdjustedR2(2), [1, 2, 3], [1, 2, 4], NAN),
        (se.AdjustedR2(1), [1, 2, 3], [1, 2, 4], 0),
        (se.PearsonR(), [1, 2, 3], [5, 5, 5], NAN),
        (se.PearsonR(), [1, 2, 3], [3, 2, 1], -1),
        (se.Pinball(0.9), [0, 0], [1, -3], 1.4),
        (se.TweedieDeviance(1), [0], [3], 6),
        (se.TweedieDeviance(1.5), [0], [4], 8),
        (se.TweedieDeviance(-1), [-2], [1], sk.mean_tweedie_deviance([-2], [1], power=-1)),
        (se.TweedieDeviance(-3), [1e100], [1e99], math.inf),
        (se.TweedieDeviance(3), [1], [1e-200], math.inf),
        (se.Precision(), [1, 0], [0, 0], NAN),
        (se.Precision(zero_division=1.0), [1, 0], [0, 0], 1),
        (se.Recall(zero_division=0.0), [0, 0], [1, 0], 0),
        (se.F1(), [1, 0], [0, 0], 0),
        (se.F1(), [0, 0], [0, 0], NAN),
        (se.Precision(average="macro"), [1, 0], [0, 0], 0.25),
        (se.Precision(average="macro", zero_division=1.0), [1, 0], [0, 0], 0.75),
        (se.Recall(average="macro", labels=[0, 1, 2, 3]), [0, 1], [0, 1], 1),
        (se.GeometricMean(), [0, 1], [0, 0], 0),
        (se.MCC(), [0, 1], [1, 0], -1),
        (se.AveragePrecision(), [0, 0], [0.1, 0.2], NAN),
        (se.KolmogorovSmirnov(), [1, 0], [0.1, 0.2], 1),
        (se.LogLoss(), [1, 0], [0.0, 1.0], CLIP),
        (se.LogLoss(), [1], np.float16([0]), CLIP),
        (se.LogLoss(), [0], [[0.0, 0.5, 0.5]], CLIP),
        (se.LogLoss(from_logits=True), [1, 0], [-800, 800], 800),
        (se.LogLoss(from_logits=True), [0], [[-800, 800, 0]], 1600),
        (se.LogLoss(from_logits=True), [0], [[1e6, 1e6, 1e6]], math.log(3)),
        (se.LogLoss(from_logits=True), [0], [[-math.inf, 0, 0]], math.inf),
        (se.Perplexity(from_logits=True), [1], [-800], math.inf),
        (se.Perplexity(), [2], [[0.25] * 4], 4),
        (se.Brier(from_logits=True), [1, 0], [-800, -800], 0.5),
        (se.Brier(), ["c"], [{"a": 0.5, "b": 0.5}], 1.5),
        (se.ROCAUC(from_logits=True), [0, 1], [40, 41], 1),
        (se.ROCAUC(from_logits=True), [0, 1], [-801, -800], 1),
        (se.ROCAUC(from_logits=True), [0, 1], [[0, 40], [0, 41]], 1),
        (se.Recall(threshold=0.5, from_logits=True), [1, 1], [0.0, -1e-30], 0.5),
        (se.Recall(threshold=0.0, from_logits=True), [1], [-800], 1),
    ],
    ids=lambda value: value.name if isinstance(value, se.Metric) else "",
)
def test_edge_value(metric, y_true, y_pred, expected):
    assert_close(fed(metric.fresh(), y_true, y_pred).get(), expected)
    singly = metric.fresh()
    for row in zip(y_true, y_pred, strict=True):
        singly.update(*row)
    assert_close(se.from_state_dict(singly.state_dict()).get(), expected)


@pytest.mark.parametrize(
    ("metric", "y_true", "y_pred", "expected"),
    [
        (se.LogLoss(from_logits=True), 1, 50.0, math.exp(-50)),
        (se.LogLoss(from_logits=True), 0, [0.0, -50.0, -50.0], 2 * math.exp(-50)),
        (se.Brier(from_logits=True), 1, 50.0, math.exp(-100)),
        (se.MSLE(), 1e-20, 3e-20, 4e-40),
    ],
    ids=lambda value: value.name if isinstance(value, se.Metric) else "",
)
def test_a_tiny_loss_keeps_its_digits(metric, y_true, y_pred, expected):
    assert fed(metric.fresh(), y_true, y_pred).get() == relative(expected)


@pytest.mark.parametrize("power", [-1, 1, 1.001, 1.5, 2, 3])
@pytest.mark.parametrize(("y", "p"), [(1e9 + 3e6, 1e9), (1e6, 1e6 + 1e3), (1e-9, 5), (7e5, 1e-3)])
def test_a_deviance_keeps_its_digits_when_its_terms_nearly_cancel(power, y, p):
    with localcontext(prec=60):
        a, b, k = Decimal(y), Decimal(p), Decimal(power)
        if power in (1, 2):
            half = a * (a / b).ln() - a + b if power == 1 else (b / a).ln() + a / b - 1
        else:
            half = a ** (2 - k) / (1 - k) / (2 - k) - a * b ** (1 - k) / (1 - k)
            half += b ** (2 - k) / (2 - k)
    assert fed(se.TweedieDeviance(power), y, p).get() == relative(2 * half, 1e-9)


@pytest.mark.parametrize("scores", [np.float32([[1e-9, 1.0]]), [{0: 1e-9, 1: 1.0}]])
def test_of_two_columns_the_loss_reads_the_true_ones_and_not_one_minus_the_other(scores):
    expected = relative(-math.log(1e-9), 1e-8)
    assert fed(se.LogLoss(), [0], scores).get() == expected
    assert fed(se.LogLoss(pos_label=1), [0], scores).get() == expected
    assert fed(se.Suite.binary(), [0], scores).get()["log_loss"] == expected


def test_the_brier_score_of_one_score_a_row_is_never_doubled():
    metric = se.Brier(labels=[0, 1, 2])
    with suppress(ValueError):  # three labels and one score may also be refused
        metric.update([0, 1], [0.2, 0.7])
    assert metric.n == 0 or metric.get() == relative(0.065)


def test_one_against_rest_ranks_confident_logits_that_softmax_would_tie():
    z = [[50, 0, 0], [45, 0, 0], [0, 0, 1]]
    assert fed(se.ROCAUC(average=None, from_logits=True), [0, 1, 2], z).get()[0] == 1


def test_a_correlation_never_leaves_its_range():
    rng = np.random.default_rng(0)
    for y in rng.normal(size=(50, 5)):
        assert 1 - 1e-15 <= fed(se.PearsonR(), y, 3 * y + 1).get() <= 1


def test_the_repr_of_an_infinite_mape_counts_the_rows_at_fault():
    metric = fed(se.MAPE(), [0] * 17 + [0, 1], [1] * 17 + [0, 1], w=2)
    assert "17" in repr(metric)
    assert "skip_zeros" in repr(metric)


def test_r2_gives_its_two_sums_of_squares():
    metric = fed(se.R2(), [1, 2, 6], [1, 3, 4], [1, 2, 1])
    assert_close([metric.ssr, metric.sst], [6, 14.75])


@pytest.mark.parametrize("classes", [3, 6, 40])
def test_top_k_breaks_ties_as_scikit_learn_does(classes):
    rng = np.random.default_rng(0)
    y, scores = rng.integers(0, classes, 60), rng.integers(0, 3, (60, classes)).astype(float)
    for k in 1, 2:
        expected = sk.top_k_accuracy_score(y, scores, k=k, labels=range(classes))
        assert_close(fed(se.TopKAccuracy(k), y, scores).get(), expected)


def test_a_class_that_a_dict_lacks_has_score_zero_in_that_row():
    y = ["a", "b", "c", "a", "c"]
    dicts = [{"a": 1.0}, {"a": 0.3, "b": 0.7}, {"a": 0.5, "b": 0.5}, {"b": 0.8, "c": 0.2}, {"c": 1}]
    table = [[row.get(label, 0.0) for label in "abc"] for row in dicts]
    for cls in se.ROCAUC, se.AveragePrecision:
        expected = fed(cls(average=None, labels=list("abc")), y, table)
        singly = [fed(cls(average=None), *row) for row in zip(y, dicts, strict=True)]
        assert_same(se.merge(singly), expected)
        assert_same(fed(cls(average=None), y, dicts), expected)


def test_the_positive_column_of_two_is_that_of_the_positive_label():
    rows = FORMS["two_columns"].rows(30)
    y = np.array(["b", "a"])[rows.y_true]
    for cls in se.AveragePrecision, se.NormalizedEntropy, se.KolmogorovSmirnov:
        for column, label in enumerate("ba"):
            both = fed(cls(labels=["b", "a"], pos_label=label), y, rows.y_pred)
            assert_same(both, fed(cls(pos_label=label), y, rows.y_pred[:, column]))


def test_a_confusion_matrix_can_be_read_by_pair_and_as_an_array():
    rows = FORMS["text"].rows(30).weighted()
    matrix = rows.into(se.ConfusionMatrix())
    expected = sk.confusion_matrix(rows.y_true, rows.y_pred, sample_weight=rows.w)
    assert_close(matrix.to_array(), expected)
    assert_close([[matrix[a, b] for b in matrix.labels] for a in matrix.labels], expected)
    assert matrix["owl", "never seen"] == 0
    with pytest.raises(ValueError, match=r"two|binary"):
        _ = matrix.tp
