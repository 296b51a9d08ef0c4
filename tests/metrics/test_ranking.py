"""Partial areas, equal error rates, certain bounds, and an AUC that is read after every row."""

import json
import math
import pickle
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from pyarrow import csv
from scipy import special
from sklearn.metrics import roc_auc_score

import streameval as se
from tests.checks import assert_close, fed
from tests.rows import Rows
from tests.summaries.test_histogram import DISTRIBUTIONS, in_batches, informative, sharded

REFERENCE = Path(__file__).resolve().parents[3] / "shared" / "reference"
BOUNDED = {
    "auc": se.ROCAUC,
    "partial": partial(se.ROCAUC, max_fpr=0.2),
    "precision": se.AveragePrecision,
    "ks": se.KolmogorovSmirnov,
    "eer": se.EqualErrorRate,
}
ARRIVALS = {
    "as drawn": in_batches(lambda rows: np.arange(len(rows))),
    "sorted": in_batches(lambda rows: np.argsort(rows.y_pred)),
    "sharded": sharded,
}


@pytest.mark.skipif(not REFERENCE.is_dir(), reason="the reference data sets are not here")
@pytest.mark.parametrize("marker", ["wfns", "s100b", "ndka"])
def test_partial_areas_equal_those_of_proc(marker):
    table = csv.read_csv(REFERENCE / "proc_asah.csv")
    published = json.loads((REFERENCE / "asah_delong_pauc" / "expected.json").read_text())
    metric = fed(se.ROCAUC(max_fpr=0.1, pos_label="Poor"), table["outcome"], table[marker])
    assert_close(metric.get(), published["pROC 1.19.1"]["partial_auc"][marker]["mcclish_fpr_0_0.1"])


@pytest.mark.parametrize("max_fpr", [1e-9, 0.05, 0.5, 0.999, 1])
def test_partial_areas_equal_scikit_learns_with_ties_and_weights(max_fpr):
    rng = np.random.default_rng(0)
    y, z = informative(rng, 400)
    z, w = z.round(1), rng.random(400)
    expected = roc_auc_score(y, z, sample_weight=w, max_fpr=max_fpr)
    assert_close(fed(se.ROCAUC(max_fpr=max_fpr), y, z, w).get(), expected)


def test_a_partial_area_is_a_metric_of_its_own():
    suite = fed(se.Suite(se.ROCAUC(), se.ROCAUC(max_fpr=0.5)), [0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
    assert_close(suite.get(), {"roc_auc": 0.75, "roc_auc_to_fpr_0.5": 2 / 3})
    assert se.ROCAUC(max_fpr=1).options == se.ROCAUC().options
    with pytest.raises(ValueError, match="Jackknife"):
        suite["roc_auc_to_fpr_0.5"].interval()
    with pytest.raises(ValueError, match="max_fpr"):
        se.ROCAUC().merge(se.ROCAUC(max_fpr=0.5))
    for wrong in 0, -0.1, 1.5, math.nan, "0.1":
        with pytest.raises(ValueError, match="max_fpr"):
            se.ROCAUC(max_fpr=wrong)


@pytest.mark.parametrize(
    ("scores", "expected"), [([1, 2, 3, 4], 0.0), ([4, 3, 2, 1], 1.0), ([7, 7, 7, 7], 0.5)]
)
def test_the_equal_error_rate_of_a_perfect_a_reversed_and_a_constant_score(scores, expected):
    assert fed(se.EqualErrorRate(), [0, 0, 1, 1], scores).get() == expected


@pytest.mark.parametrize("wanted", [0.0, 0.5, 0.9, 0.95])
def test_the_threshold_for_a_specificity_has_the_most_recall(wanted):
    y, z = informative(np.random.default_rng(1), 200)
    threshold = fed(se.ROCAUC(), y, z).best_threshold(specificity=wanted)
    assert np.mean(z[~y] < threshold) >= wanted
    allowed = [t for t in z if np.mean(z[~y] < t) >= wanted]
    assert np.sum(z[y] >= threshold) == np.sum(z[y] >= min(allowed))


def test_a_specificity_out_of_reach_has_no_threshold():
    assert math.isnan(fed(se.ROCAUC(), [1, 0], [0.1, 0.9]).best_threshold(specificity=0.5))
    assert math.isnan(fed(se.ROCAUC(), [1, 1], [0.1, 0.9]).best_threshold(specificity=0.5))
    with pytest.raises(ValueError, match="recall= or specificity=, not both"):
        se.ROCAUC().best_threshold(recall=0.5, specificity=0.5)


@pytest.mark.parametrize("distribution", DISTRIBUTIONS)
@pytest.mark.parametrize("name", BOUNDED)
def test_bounds_hold_the_exact_value(name, distribution):
    plain = Rows(*DISTRIBUTIONS[distribution](np.random.default_rng(2), 3000))
    for rows in plain, plain.weighted():
        exact = rows.into(BOUNDED[name](max_bins=None))
        assert exact.bounds() == (exact.get(), exact.get())
        for max_bins, arrive in zip((4, 32, 256), ARRIVALS.values(), strict=True):
            metric = arrive(rows, partial(BOUNDED[name], max_bins=max_bins))
            low, high = metric.bounds()
            assert low - 1e-12 <= exact.get() <= high + 1e-12
            assert 0 <= low <= metric.get() <= high <= 1


@pytest.mark.large
@pytest.mark.parametrize("name", BOUNDED)
def test_bounds_are_narrow_at_the_default_size(name):
    low, high = fed(BOUNDED[name](), *informative(np.random.default_rng(3), 200_000)).bounds()
    assert 0 < high - low < 1e-3


@pytest.mark.large
@pytest.mark.parametrize("arrival", ARRIVALS)
@pytest.mark.parametrize("rate", [0.001, 0.999])
def test_the_auc_of_rare_events_is_within_a_millionth(rate, arrival):
    y, z = informative(np.random.default_rng(4), 500_000, rate)
    rows = Rows(y, special.expit(z - 9))
    assert abs(ARRIVALS[arrival](rows, se.ROCAUC).get() - roc_auc_score(y, rows.y_pred)) < 1e-6


@pytest.mark.parametrize("distribution", DISTRIBUTIONS)
@pytest.mark.parametrize("max_bins", [16, 512, None])
def test_reading_after_every_row_changes_no_later_result(max_bins, distribution):
    y, scores = DISTRIBUTIONS[distribution](np.random.default_rng(5), 5000)
    read, unread = se.ROCAUC(max_bins=max_bins), se.ROCAUC(max_bins=max_bins)
    for i, row in enumerate(zip(y.tolist(), scores.tolist(), strict=True)):
        for metric in read, unread:
            metric.update(*row, w=0.3 if i == 4800 else None)
        value = read.get()
        if i % 199 == 0:
            assert repr(value) == repr(unread.copy().get())
            assert repr(value) == repr(pickle.loads(pickle.dumps(read)).get())
    assert read.state_dict() == unread.state_dict()
    if max_bins is None:
        weights = np.where(np.arange(5000) == 4800, 0.3, 1.0)
        assert_close(read.get(), roc_auc_score(y, scores, sample_weight=weights))
