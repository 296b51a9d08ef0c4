"""The score histogram: exact while the scores fit, and within its own bounds after."""

import math
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats
from sklearn.metrics import average_precision_score, roc_auc_score

import streameval as se
from tests.checks import assert_close, fed, state_of
from tests.rows import Rows

TINY = 16


def informative(rng, n, rate=0.5):
    y = rng.random(n) < rate
    return y, rng.normal(1.5 * y)


def rare(rng, n):
    y, z = informative(rng, n, max(0.001, 20 / n))
    return y, special.expit(z + 1.5 * y - 9)


def cluster(rng, n):
    position = rng.random(n)
    scores = np.where(rng.random(n) < 0.95, 0.3 + 2e-5 * (position - 0.5), position)
    return rng.random(n) < position, scores


def transformed(function, rate=0.5):
    def draw(rng, n):
        y, z = informative(rng, n, rate)
        return y, function(z)

    return draw


DISTRIBUTIONS = {
    "balanced": transformed(special.expit),
    "logits": transformed(lambda z: 4 * z - 3),
    "rare": rare,
    "rare negatives": transformed(special.expit, 0.99),
    "saturated": transformed(lambda z: special.expit(25 * z)),
    "tied": transformed(lambda z: np.round(z, 2)),
    "half tied": transformed(lambda z: np.maximum(z, 0.75)),
    "reversed": transformed(np.negative, 0.05),
    "every exponent": transformed(lambda z: np.sign(z) * 10 ** (60 * np.abs(z).clip(0, 10) - 300)),
    "cluster": cluster,
}


def sharded(rows, make):
    parts = np.array_split(np.argsort(rows.y_pred), 20)
    return se.merge([rows[part].into(make()) for part in parts])


def in_batches(order):
    def arrive(rows, make):
        metric = make()
        for part in np.array_split(order(rows), 37):
            rows[part].into(metric)
        return metric

    return arrive


ORDERS = {
    "one batch": lambda rows, make: rows.into(make()),
    "ascending": in_batches(lambda rows: np.argsort(rows.y_pred)),
    "descending": in_batches(lambda rows: np.argsort(-rows.y_pred)),
    "by label": in_batches(lambda rows: np.argsort(rows.y_true, kind="stable")),
    "sharded": sharded,
}


@cache
def drawn(name, n, weighted=False):
    rows = Rows(*DISTRIBUTIONS[name](np.random.default_rng(0), n))
    if weighted:
        rows = rows.but(w=np.random.default_rng(1).lognormal(0, 1.5, n))
    arguments = {"y_true": rows.y_true, "y_score": rows.y_pred, "sample_weight": rows.w}
    return rows, roc_auc_score(**arguments), average_precision_score(**arguments)


def assert_within_bounds(metric, exact):
    low, high = metric.bounds()
    assert low - 1e-12 <= exact <= high + 1e-12
    assert 0 <= low <= high <= 1
    if 0 < low <= high < 1:  # otherwise they may have been cut off
        assert_close(metric.get(), (low + high) / 2)


@pytest.mark.large
@pytest.mark.parametrize("name", DISTRIBUTIONS)
@pytest.mark.parametrize("order", ORDERS)
def test_default_size_is_accurate_on_hard_scores_in_any_order(name, order):
    rows, auc, ap = drawn(name, 200_000)
    suite = ORDERS[order](rows, lambda: se.Suite(auc=se.ROCAUC(), ap=se.AveragePrecision()))
    assert abs(suite.get()["auc"] - auc) <= 1e-5
    assert abs(suite.get()["ap"] - ap) <= 5e-5
    assert_within_bounds(suite["auc"], auc)
    assert np.ptp(suite["auc"].bounds()) <= 3e-4
    assert len(state_of(suite)) < 1_000_000


@pytest.mark.large
@pytest.mark.parametrize("name", DISTRIBUTIONS)
def test_default_size_is_accurate_with_uneven_weights(name):
    rows, auc, ap = drawn(name, 100_000, weighted=True)
    assert abs(rows.into(se.AveragePrecision()).get() - ap) <= 5e-5
    metric = rows.into(se.ROCAUC())
    assert abs(metric.get() - auc) <= 1e-5
    assert_within_bounds(metric, auc)
    assert len(state_of(metric)) < 1_000_000


@pytest.mark.parametrize("name", DISTRIBUTIONS)
@pytest.mark.parametrize("weighted", [False, True])
def test_the_exact_auc_is_within_bounds_with_very_few_bins(name, weighted):
    rows, auc, _ = drawn(name, 400, weighted)
    for arrive in [*ORDERS.values(), lambda rows, make: rows.singly_into(make())]:
        metric = arrive(rows, lambda: se.ROCAUC(max_bins=TINY))
        assert_within_bounds(metric, auc)
        assert_within_bounds(se.from_state_dict(metric.state_dict()), auc)


ANY_SCORE = st.floats(allow_nan=False, allow_infinity=False) | st.integers(-9, 9).map(float)


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(ANY_SCORE, st.sampled_from([1, 0.01, 50])), min_size=40, max_size=90))
def test_the_exact_auc_is_within_bounds_for_any_floats(table):
    scores, w = np.array(table).T
    rows = Rows(np.arange(len(w)) % 3 == 0, scores, w)
    auc = roc_auc_score(rows.y_true, stats.rankdata(scores), sample_weight=w)
    assert_close(rows.into(se.ROCAUC()).get(), auc)
    assert_within_bounds(se.merge(rows[i::2].into(se.ROCAUC(max_bins=TINY)) for i in (0, 1)), auc)


@pytest.mark.parametrize("order", ORDERS)
def test_as_many_distinct_scores_as_bins_are_exact(order):
    rng = np.random.default_rng(0)
    scores = rng.permutation(np.repeat(rng.normal(size=64), 20))
    rows = Rows(rng.random(len(scores)) < special.expit(scores), scores)
    metric = ORDERS[order](rows, lambda: se.ROCAUC(max_bins=64))
    assert_close(metric.bounds(), [roc_auc_score(rows.y_true, scores)] * 2)


@pytest.mark.large
def test_without_a_limit_on_bins_the_result_stays_exact():
    rows, auc, ap = drawn("logits", 100_000)
    assert_close(sharded(rows, lambda: se.ROCAUC(max_bins=None)).bounds(), [auc, auc])
    assert_close(rows.into(se.AveragePrecision(max_bins=None)).get(), ap)


@pytest.mark.large
@pytest.mark.parametrize("seed", range(4))
def test_average_precision_of_rare_and_unevenly_weighted_positives_is_not_biased(seed):
    rng = np.random.default_rng(seed)
    rows = Rows(*rare(rng, 200_000), rng.lognormal(0, 1.5, 200_000))
    exact = average_precision_score(rows.y_true, rows.y_pred, sample_weight=rows.w)
    assert abs(rows.into(se.AveragePrecision()).get() - exact) <= 5e-5


@pytest.mark.large
def test_rounding_does_not_build_up_over_many_bins():
    y, scores = informative(np.random.default_rng(5), 600_000, 0.99995)
    rows = Rows(y, scores)
    # A weight for each class leaves the AUC as it is, and unweighted sums are exact.
    balanced = rows.but(w=np.where(y, 1 / y.mean(), 1 / (1 - y.mean())))
    exact = rows.into(se.ROCAUC(max_bins=None)).get()
    assert_close(balanced.into(se.ROCAUC(max_bins=None)).get(), exact)


def test_negative_zero_ties_with_zero_and_neighbouring_floats_do_not():
    assert fed(se.ROCAUC(), [0, 1], [-0.0, 0.0]).bounds() == (0.5, 0.5)
    for score in 0.0, -5e-324, 1.0, -1e308:
        assert fed(se.ROCAUC(), [0, 1], [score, math.nextafter(score, math.inf)]).get() == 1


def test_reading_or_saving_a_full_histogram_changes_no_later_result():
    rows, *_ = drawn("logits", 400)
    watched, left_alone = se.ROCAUC(max_bins=TINY), se.ROCAUC(max_bins=TINY)
    for part in np.array_split(np.arange(400), 15):
        rows[part].into(watched).get()
        watched.state_dict(), watched.roc_curve(), se.merge([watched, watched.fresh()])
        rows[part].into(left_alone)
    assert watched.bounds() == left_alone.bounds()


def test_a_loaded_full_histogram_gives_the_same_value():
    metric = drawn("logits", 400)[0].singly_into(se.ROCAUC(max_bins=TINY))
    assert se.from_state_dict(metric.state_dict()).bounds() == metric.bounds()


@pytest.mark.parametrize("q", [0, 0.01, 0.5, 0.9, 1])
@pytest.mark.parametrize("name", ["logits", "half tied", "cluster"])
def test_the_exact_quantile_is_within_bounds_with_very_few_bins(name, q):
    rows = drawn(name, 400)[0].but(y_true=np.zeros(400))
    exact = np.quantile(np.abs(rows.y_pred), q, method="averaged_inverted_cdf")
    assert rows.into(se.ErrorQuantile(q)).bounds() == (exact, exact)
    for arrive in ORDERS.values():
        metric = arrive(rows, lambda: se.ErrorQuantile(q, max_bins=TINY))
        low, high = metric.bounds()
        assert low <= exact <= high
        assert low <= metric.get() <= high


@pytest.mark.large
@pytest.mark.parametrize("q", [0.1, 0.5, 0.99])
@pytest.mark.parametrize("name", ["logits", "cluster"])
def test_a_quantile_of_many_errors_is_close_in_rank(name, q):
    rows = drawn(name, 200_000)[0].but(y_true=np.zeros(200_000))
    for order in "one batch", "ascending", "sharded":
        value = ORDERS[order](rows, lambda: se.ErrorQuantile(q)).get()
        assert abs(np.mean(np.abs(rows.y_pred) <= value) - q) < 5e-4


@pytest.mark.large
def test_one_against_rest_is_accurate_when_every_class_overflows_its_bins():
    rng = np.random.default_rng(0)
    y = rng.integers(0, 5, 60_000)
    p = special.softmax(rng.normal(2 * np.eye(5)[y]), axis=1)
    assert_within_bounds(
        metric := fed(se.ROCAUC(average="macro"), y, p),
        exact := roc_auc_score(y, p, multi_class="ovr"),
    )
    assert abs(metric.get() - exact) <= 1e-5


@pytest.mark.parametrize("name", ["logits", "cluster", "half tied"])
def test_bounds_hold_after_decay_grouping_and_panes(name):
    rows = drawn(name, 400)[0].but(t=np.arange(400.0), by=np.arange(400) % 3)
    small = se.ROCAUC(max_bins=TINY)
    for wrapper, w in [
        (se.Decayed(small, half_life=30), 0.5 ** ((399 - rows.t) / 30)),
        (se.TimeWindow(small, period=300, step=50), rows.t >= 100),
    ]:
        groups = ORDERS["by label"](rows, se.GroupBy(wrapper).fresh)
        exact = roc_auc_score(rows.y_true, rows.y_pred, sample_weight=w)
        assert_within_bounds(groups.snapshot().total(), exact)


@pytest.mark.parametrize("distribution", DISTRIBUTIONS)
@pytest.mark.parametrize("ascending", [False, True])
def test_rows_that_are_joined_on_arrival_keep_the_bins_in_order(distribution, ascending):
    y, scores = DISTRIBUTIONS[distribution](np.random.default_rng(6), 40_000)
    order = np.argsort(scores) if ascending else np.arange(len(y))
    metric = se.ROCAUC(max_bins=64)
    for part in np.array_split(order, 9):
        metric.update(y[part], scores[part])
        loaded = se.from_state_dict(metric.state_dict())  # which checks the order of the bins
        assert repr(loaded.get()) == repr(metric.get())
    assert metric.confusion_at(-math.inf)[:2] == (y.sum(), (~y).sum())
    assert_within_bounds(metric, roc_auc_score(y, scores))


@pytest.mark.parametrize("weighted", [False, True])
def test_a_few_saved_rows_go_on_as_the_original_does(weighted):
    rng = np.random.default_rng(7)
    y, scores = informative(rng, 3000)
    w = rng.uniform(0.5, 2.0, 3000) if weighted else np.ones(3000)
    metric = se.ROCAUC(max_bins=64)
    metric.update(y[:50], scores[:50], w[:50])
    loaded = se.from_state_dict(metric.state_dict())
    for each in metric, loaded:
        for part in np.array_split(np.arange(50, 3000), 40):
            each.update(y[part], scores[part], w[part])
    assert loaded.state_dict() == metric.state_dict()
