"""DeLong's and Wilson's intervals: their values, their refusals, and how often they cover."""

import math

import numpy as np
import pytest
from scipy import stats

import streameval as se
from tests.checks import assert_close, fed, relative
from tests.rows import FORMS, Rows

LABELS = FORMS["binary"].rows(90)
SCORES = FORMS["scores"].rows(90)
# Each rate as (successes, failures) among the cells tp, fp, fn, tn.
RATES = {
    se.Accuracy: lambda tp, fp, fn, tn: (tp + tn, fp + fn),
    se.Precision: lambda tp, fp, fn, tn: (tp, fp),
    se.Recall: lambda tp, fp, fn, tn: (tp, fn),
    se.Specificity: lambda tp, fp, fn, tn: (tn, fp),
    se.NPV: lambda tp, fp, fn, tn: (tn, fn),
    se.FalsePositiveRate: lambda tp, fp, fn, tn: (fp, tn),
    se.FalseNegativeRate: lambda tp, fp, fn, tn: (fn, tp),
}


def in_shards(rows, template):
    cut = len(rows) // 3
    return se.merge([rows[:cut].into(template.fresh()), rows[cut:].into(template.fresh())])


@pytest.mark.parametrize("level", [0.95, 0.5, 0.999])
@pytest.mark.parametrize("cls", RATES)
def test_wilson_interval_equals_scipys(cls, level):
    y, p = LABELS.y_true, LABELS.y_pred
    cells = (int(np.sum((y == a) & (p == b))) for a, b in [(1, 1), (0, 1), (1, 0), (0, 0)])
    hits, misses = RATES[cls](*cells)
    expected = stats.binomtest(hits, hits + misses).proportion_ci(level, method="wilson")
    assert_close(in_shards(LABELS, cls()).interval(level), tuple(expected))


def test_wilson_interval_stays_in_range_and_has_width_at_the_extremes():
    low, high = fed(se.Accuracy(), [1] * 10, [1] * 10).interval()
    assert (low, high) == (relative(10 / (10 + stats.norm.ppf(0.975) ** 2)), 1)
    assert fed(se.Accuracy(), [1] * 10, [0] * 10).interval()[0] == 0


def test_delong_variance_equals_that_of_all_pairs():
    positive, negative = (SCORES.y_pred[SCORES.y_true == c] for c in (1, 0))
    wins = (np.sign(positive[:, None] - negative) + 1) / 2
    variance = sum(wins.mean(axis).var(ddof=1) / wins.mean(axis).size for axis in (0, 1))
    metric = in_shards(SCORES, se.ROCAUC())
    assert metric.variance() == relative(variance)
    assert_close(metric.interval(0.8), stats.norm.interval(0.8, wins.mean(), math.sqrt(variance)))


def test_delong_interval_stays_in_range():
    low, high = fed(se.ROCAUC(), [0, 0, 1, 0, 1, 1], [1, 2, 3, 4, 5, 6]).interval()
    assert 0 < low < high == 1


@pytest.mark.large
def test_delong_variance_of_a_full_histogram_is_close_to_exact():
    rows = FORMS["scores"].draw(np.random.default_rng(0), 100_000)
    exact = rows.into(se.ROCAUC(max_bins=None)).variance()
    assert in_shards(rows, se.ROCAUC()).variance() == relative(exact, 1e-3)


def test_an_undefined_value_has_an_undefined_interval():
    for metric in se.Accuracy(), se.ROCAUC(), fed(se.Precision(), 1, 0), fed(se.ROCAUC(), 1, 0.5):
        assert_close(metric.interval(), [math.nan, math.nan])


@pytest.mark.parametrize("cls", [*RATES, se.ROCAUC])
def test_weighted_rows_are_sent_to_the_jackknife(cls):
    # These weights add up to the number of rows, so the total cannot tell.
    weighted = LABELS.but(w=np.tile([0.5, 1.5], 45)).into(cls())
    plain = LABELS.into(cls())
    for metric in weighted, se.merge([plain, weighted]), se.from_state_dict(weighted.state_dict()):
        with pytest.raises(ValueError, match="Jackknife"):
            metric.interval()
    weighted.reset()
    assert LABELS.into(weighted).interval() == plain.interval()


@pytest.mark.parametrize("cls", [se.Accuracy, se.ROCAUC])
def test_a_mask_of_zeros_and_ones_is_not_a_weighting(cls):
    mask = np.arange(90) % 4 > 0
    assert LABELS.but(w=mask).into(cls()).interval() == LABELS[mask].into(cls()).interval()


@pytest.mark.parametrize("cls", [se.Accuracy, se.ROCAUC])
def test_decayed_rows_are_weighted_rows(cls):
    decayed = LABELS.but(t=np.arange(90.0)).into(se.Decayed(cls(), half_life=10))
    with pytest.raises(ValueError, match="Jackknife"):
        decayed.snapshot().interval()


def test_an_average_over_classes_has_no_wilson_interval():
    with pytest.raises(ValueError, match="Jackknife"):
        LABELS.into(se.Recall(average="macro")).interval()


@pytest.mark.parametrize("level", [0, 1, 95, -0.5, math.nan])
def test_a_level_outside_zero_to_one_is_refused(level):
    for metric in se.Accuracy(), se.ROCAUC(), se.Bootstrap(se.MAE(), replicates=5):
        with pytest.raises(ValueError, match="level"):
            LABELS.into(metric).interval(level)


@pytest.mark.large
@pytest.mark.parametrize(
    ("template", "truth"),
    [
        (se.ROCAUC(), stats.norm.cdf(1 / math.sqrt(2))),
        (se.Accuracy(threshold=0.5), stats.norm.cdf(0.5)),
        (se.Recall(threshold=0.0), stats.norm.cdf(1)),
        (se.Specificity(threshold=0.0), 0.5),
    ],
    ids=["auc", "accuracy", "recall", "specificity"],
)
def test_95_percent_intervals_of_merged_shards_cover_93_to_97_percent(template, truth):
    rng, covered, trials = np.random.default_rng(0), 0, 2000
    for _ in range(trials):
        y = rng.random(400) < 0.4
        low, high = in_shards(Rows(y, rng.normal(y)), template).interval()
        covered += low <= truth <= high
    assert 0.93 <= covered / trials <= 0.97
