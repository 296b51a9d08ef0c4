"""Curves and thresholds, read from the histogram after the fact."""

import math

import numpy as np
import pytest
from scipy import special
from sklearn import calibration
from sklearn import metrics as sk

import streameval as se
from tests import references
from tests.checks import assert_close, fed
from tests.rows import FORMS, NAMES

SCORES = FORMS["scores"].rows(120)
each_rows = pytest.mark.parametrize("rows", [SCORES, SCORES.weighted()], ids=["plain", "weighted"])


def counts_at(rows, threshold):
    positive, called, w = rows.y_true == 1, rows.y_pred >= threshold, rows.weights()
    return [w[(positive == a) & (called == b)].sum() for a, b in [(1, 1), (0, 1), (1, 0), (0, 0)]]


def rates_at(rows, threshold):
    tp, fp, fn, _ = counts_at(rows, threshold)
    return {
        "precision": tp / (tp + fp),
        "recall": tp / (tp + fn),
        "f1": 2 * tp / (2 * tp + fp + fn),
    }


def assert_curves_equal_sklearns(metric, rows, **label):
    arguments = rows.y_true, rows.y_pred
    roc = sk.roc_curve(*arguments, sample_weight=rows.w, drop_intermediate=False)
    assert_close(metric.roc_curve(**label), roc)
    pr = sk.precision_recall_curve(*arguments, sample_weight=rows.w)
    assert_close(metric.pr_curve(**label), pr)


@each_rows
@pytest.mark.parametrize("cls", [se.ROCAUC, se.AveragePrecision, se.KolmogorovSmirnov])
def test_curves_equal_scikit_learns(cls, rows):
    assert_curves_equal_sklearns(se.merge([rows[:50].into(cls()), rows[50:].into(cls())]), rows)


def test_from_logits_the_thresholds_are_probabilities():
    logits = FORMS["logits"].rows(120)
    metric = logits.into(se.ROCAUC(from_logits=True))
    assert_curves_equal_sklearns(metric, SCORES)
    for threshold in 0, 0.3, 0.5, 1:
        assert_close(metric.confusion_at(threshold), counts_at(SCORES, threshold))
    assert_close(metric.best_threshold(), SCORES.into(se.ROCAUC()).best_threshold())


def test_from_logits_a_threshold_read_from_a_curve_gives_that_point_again():
    logits = FORMS["logits"].rows(120)
    metric = logits.into(se.ROCAUC(from_logits=True))
    for _, tpr, threshold in zip(*(axis[1:] for axis in metric.roc_curve()), strict=True):
        counts = metric.confusion_at(threshold)
        assert_close(counts.tp / (counts.tp + counts.fn), tpr)
        assert_close(logits.into(se.Recall(threshold=threshold, from_logits=True)).get(), tpr)


def test_one_against_rest_curves_are_asked_for_by_label():
    rows = FORMS["class_logits"].rows(120)
    metric = rows.into(se.ROCAUC(average="macro", labels=NAMES, from_logits=True))
    probabilities = special.softmax(rows.y_pred, axis=1)
    for column, label in enumerate(NAMES):
        binary = rows.but(y_true=rows.y_true == label, y_pred=probabilities[:, column])
        assert_curves_equal_sklearns(metric, binary, label=label)
        assert_close(metric.confusion_at(0.3, label=label), counts_at(binary, 0.3))
    for label in None, "yak":
        with pytest.raises(ValueError, match="label"):
            metric.roc_curve(label=label)


@each_rows
def test_a_score_equal_to_the_threshold_is_positive(rows):
    metric = rows.into(se.ROCAUC())
    for threshold in [-math.inf, 0.0, 0.5, 1.0, math.inf, *rows.y_pred[:12]]:
        counts = metric.confusion_at(threshold)
        assert_close([counts.tp, counts.fp, counts.fn, counts.tn], counts_at(rows, threshold))
    matrix = rows.into(se.ConfusionMatrix(threshold=rows.y_pred[0]))
    assert_close([matrix.tp, matrix.fp, matrix.fn, matrix.tn], counts_at(rows, rows.y_pred[0]))


@each_rows
def test_the_best_threshold_maximises_f1(rows):
    best = max(rates_at(rows, threshold)["f1"] for threshold in rows.y_pred)
    assert_close(rates_at(rows, rows.into(se.ROCAUC()).best_threshold())["f1"], best)


@each_rows
@pytest.mark.parametrize("wanted", [0.3, 0.75, 0.9, 1.0])
def test_the_threshold_for_a_wanted_rate_gives_up_least_of_the_other(rows, wanted):
    metric = rows.into(se.AveragePrecision())
    points = [rates_at(rows, threshold) for threshold in rows.y_pred]
    for rate, other in ("precision", "recall"), ("recall", "precision"):
        chosen = rates_at(rows, metric.best_threshold(**{rate: wanted}))
        assert chosen[rate] >= wanted
        assert_close(chosen[other], max(p[other] for p in points if p[rate] >= wanted))


def test_a_precision_out_of_reach_has_no_threshold():
    metric = fed(se.ROCAUC(), [1, 0], [0.1, 0.9])
    assert math.isnan(metric.best_threshold(precision=0.9))
    assert math.isnan(se.ROCAUC().best_threshold())
    for wrong in {"precision": 0.5, "recall": 0.5}, {"precision": 90}, {"recall": -1}:
        with pytest.raises(ValueError, match=r"precision|recall"):
            metric.best_threshold(**wrong)


@pytest.mark.large
def test_curves_of_a_full_histogram_stay_close_to_the_exact_ones():
    rows = FORMS["scores"].draw(np.random.default_rng(0), 200_000)
    metric = se.merge(rows[i::5].into(se.ROCAUC()) for i in range(5))
    fpr, tpr, thresholds = metric.roc_curve()
    assert (fpr[0], tpr[0], fpr[-1], tpr[-1]) == (0, 0, 1, 1)
    assert min(np.diff(fpr).min(), np.diff(tpr).min()) >= 0 > np.diff(thresholds).max()
    assert abs(sk.auc(fpr, tpr) - sk.roc_auc_score(rows.y_true, rows.y_pred)) < 1e-5
    for threshold in 0.01, 0.2, 0.5, 0.9, 0.99:
        difference = np.subtract(metric.confusion_at(threshold), counts_at(rows, threshold))
        assert np.abs(difference).max() < 5e-4 * len(rows)
    exact = rows.into(se.KolmogorovSmirnov(max_bins=None))
    assert abs(rows.into(se.KolmogorovSmirnov()).get() - exact.get()) < 5e-4
    best = rates_at(rows, exact.best_threshold())["f1"]
    assert rates_at(rows, metric.best_threshold())["f1"] > best - 5e-4


@pytest.mark.parametrize("strategy", ["uniform", "quantile"])
@pytest.mark.parametrize("bins", [1, 3, 10])
def test_the_reliability_curve_equals_scikit_learns(strategy, bins):
    metric = SCORES.into(se.CalibrationError(bins=bins, strategy=strategy))
    observed, predicted = calibration.calibration_curve(
        SCORES.y_true, SCORES.y_pred, n_bins=bins, strategy=strategy
    )
    assert_close(metric.reliability_curve()[:2], [predicted, observed])
    assert sum(metric.reliability_curve()[2]) == len(SCORES)


@pytest.mark.parametrize("bins", [5, 7, 10, 20, 100])
def test_a_probability_on_a_bin_edge_falls_where_scikit_learn_puts_it(bins):
    p = np.r_[np.arange(101) / 100, np.linspace(0, 1, bins + 1)]
    y = np.arange(len(p)) % 2
    expected = references.reliability_curve(y, p, np.ones(len(p)), bins)
    assert_close(fed(se.CalibrationError(bins=bins), y, p).reliability_curve(), expected)


@pytest.mark.large
def test_quantile_bins_expose_what_equal_bins_hide_on_rare_events():
    rng = np.random.default_rng(0)
    p = rng.uniform(0, 0.04, 200_000)
    y = rng.random(len(p)) < 0.04 - p  # right on average, and wrong everywhere
    assert fed(se.CalibrationError(), y, p).get() < 0.001
    exact = references.calibration_error(y, p, np.ones(len(p)), strategy="quantile")
    assert exact > 0.015
    assert abs(fed(se.CalibrationError(strategy="quantile"), y, p).get() - exact) < 1e-5
