"""Sums and moments against exact fractions, on input that defeats the textbook formulas."""

import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import streameval as se
from tests.checks import assert_close, fed, relative
from tests.rows import LARGE, Rows


def exact(rows):
    y, p, w = (
        [Fraction(v) for v in c.tolist()] for c in (rows.y_true, rows.y_pred, rows.weights())
    )
    total = sum(w)

    def mean(values):
        return sum(a * b for a, b in zip(values, w, strict=True)) / total

    def covariance(a, b):
        return mean([u * v for u, v in zip(a, b, strict=True)]) - mean(a) * mean(b)

    e = [a - b for a, b in zip(y, p, strict=True)]
    mse, var_y, var_p, var_e = mean([v * v for v in e]), *(covariance(v, v) for v in (y, p, e))
    both = covariance(y, p)
    sign = 1 if both > 0 else -1
    return {
        "mae": mean([abs(v) for v in e]),
        "mse": mse,
        "bias": mean(e),
        "sst": var_y * total,
        "std": math.sqrt(var_e),
        "r2": 1 - mse / var_y if var_y else math.nan,
        "explained": 1 - var_e / var_y if var_y else math.nan,
        "pearson": sign * math.sqrt(both**2 / var_y / var_p) if var_y and var_p else math.nan,
    }


def suite():
    return se.Suite(
        mae=se.MAE(),
        mse=se.MSE(),
        bias=se.MeanError(),
        std=se.ResidualStd(),
        r2=se.R2(),
        explained=se.ExplainedVariance(),
        pearson=se.PearsonR(),
    )


def arrivals(rows, make):
    yield rows.into(make())
    yield rows.singly_into(make())
    yield se.merge([rows[i : i + 7].into(make()) for i in range(0, len(rows), 7)])


def check(rows):
    want = exact(rows)
    for accumulator in arrivals(rows, suite):
        got = accumulator.get()
        for name in "r2", "explained", "pearson":
            assert_close(got[name], float(want[name]), path=name)
        for name in "mae", "mse":
            assert got[name] == relative(want[name]), name
        for name in "bias", "std":
            assert abs(got[name] - want[name]) <= 1e-12 * max(want["mae"], want["std"]), name
        assert accumulator["r2"].sst == relative(want["sst"])


def noisy(y, rng, size=1.0):
    return Rows(y, y + size * rng.normal(0, 0.5, len(y)))


N = 600
ILL_CONDITIONED = {
    "large offset": lambda rng: noisy(1e9 + rng.normal(size=N), rng),
    "last few bits": lambda rng: noisy(1e15 + rng.integers(0, 4, N) / 8, rng, 0.3),
    "one bit apart": lambda rng: Rows(
        *np.where(rng.random((2, N)) < 0.5, 0.1, np.nextafter(0.1, 1))
    ),
    "tiny units": lambda rng: noisy(1e-100 * rng.normal(size=N), rng, 1e-100),
    "huge units": lambda rng: noisy(1e99 * rng.normal(size=N), rng, 1e99),
    "first row far away": lambda rng: noisy(np.r_[0, 1e8 + rng.normal(size=N)], rng),
    "light first row far away": lambda rng: noisy(np.r_[0, 1e8 + rng.normal(size=N)], rng).but(
        w=np.r_[1e-20, np.ones(N)]
    ),
    "light rows far away": lambda rng: noisy(
        np.where(np.arange(N) % 2, 1e8, -1e8) + rng.normal(size=N), rng
    ).but(w=np.where(np.arange(N) % 2, 1, 1e-18)),
    "steady drift": lambda rng: noisy(1e7 + np.arange(N) * 1e-3, rng, 1e-2),
    "constant bias": lambda rng: Rows(y := rng.integers(0, 99, N) / 8, y + 2**30 + y % 1),
    "weights of every size": lambda rng: noisy(1e6 + rng.normal(size=N), rng).but(
        w=10 ** rng.uniform(-15, 15, N)
    ),
    "useless predictions": lambda rng: Rows(
        1e9 + rng.normal(size=N), rng.integers(0, 9, N) / 2**20
    ),
}


@pytest.mark.parametrize("name", ILL_CONDITIONED)
def test_ill_conditioned_rows_give_the_exact_values(name):
    check(ILL_CONDITIONED[name](np.random.default_rng(0)))


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(
    st.lists(
        st.tuples(st.integers(-99, 99), st.integers(-99, 99), st.sampled_from([1, 0.1, 3, 1e9])),
        min_size=1,
        max_size=20,
    ),
    st.sampled_from([0, 1, -1e6, 1e13]),
    st.sampled_from([1, 0.1, 1e-60, 1e60]),
)
def test_any_rows_at_any_offset_and_unit_give_the_exact_values(table, offset, unit):
    y, p, w = np.array(table, float).T
    check(Rows((y + offset) * unit, (p + offset) * unit, w))


@pytest.mark.parametrize("value", [0.1, 1 / 3, -1e15 / 7, 1e-200, 1e100])
@pytest.mark.parametrize("cls", [se.R2, se.ExplainedVariance, se.PearsonR])
def test_a_constant_target_has_no_variance_however_it_arrives(cls, value):
    rows = Rows(np.full(300, value), np.linspace(0, 1, 300))
    for weighted in rows, rows.weighted():
        assert all(math.isnan(m.get()) for m in arrivals(weighted, cls))


def test_small_terms_are_not_lost_behind_a_large_one():
    metric = fed(se.MeanError(), 2.0**53, 0.0)
    for _ in range(1000):
        metric.update(1.0, 0.0)
    metric.update(-(2.0**53), 0.0)
    assert metric.get() == 1000 / 1002


def test_small_weights_are_not_lost_behind_a_large_one():
    for metric in se.MAE(), se.Accuracy(), se.ROCAUC():
        metric.update(1, 1, w=2.0**53)
        for _ in range(1000):
            metric.update(1, 1, w=1.0)
        assert metric.total_weight == 2**53 + 1000


def test_compensation_survives_merging_and_saving():
    metric, small = fed(se.MeanError(), 2.0**53, 0.0), fed(se.MeanError(), 1.0, 0.0)
    for _ in range(10):
        metric = se.from_state_dict(metric.merge(small).state_dict())
    assert fed(metric, -(2.0**53), 0.0).get() == 10 / 12


def test_a_total_that_overflows_is_infinite_and_never_nan():
    rows = Rows(np.full(20, 1e-108), np.full(20, 1e100), np.full(20, 1e100))
    for metric in arrivals(rows, se.MAPE):
        assert metric.get() == math.inf
        assert fed(metric, 1.0, 2.0).get() == math.inf
        assert se.from_state_dict(metric.state_dict()).merge(metric).get() == math.inf


def test_a_rate_near_zero_is_not_the_difference_of_two_large_counts():
    y, p, w = [1, 1, 0, 0], [1, 0, 1, 0], [1e17, 1.0, 3.0, 1.0]
    assert fed(se.Specificity(), y, p, w).get() == relative(0.25)
    assert fed(se.NPV(), y, p, w).get() == relative(0.5)
    assert fed(se.FalseNegativeRate(), y, p, w).get() == relative(1e-17)
    matrix = fed(se.ConfusionMatrix(), y, p, w)
    assert (matrix.tp, matrix.fn, matrix.fp, matrix.tn) == tuple(w)


@pytest.mark.parametrize("negatives", [10**6, 10**9, 10**12])
def test_mcc_and_kappa_keep_their_digits_on_rare_classes(negatives):
    tp, fn, fp, tn = 7, 3, 11, negatives
    rows = [1, 1, 0, 0], [1, 0, 1, 0], [tp, fn, fp, tn]
    product = (tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)
    assert_close(fed(se.MCC(), *rows).get(), (tp * tn - fp * fn) / math.sqrt(product))
    kappa = 2 * (tp * tn - fp * fn) / ((tp + fp) * (fp + tn) + (tp + fn) * (fn + tn))
    assert_close(fed(se.CohenKappa(), *rows).get(), kappa)


@pytest.mark.large
def test_a_long_stream_does_not_drift():
    rng = np.random.default_rng(0)
    rows = noisy(1e9 + rng.normal(size=500), rng).weighted()
    want, repeated = exact(rows), rows[np.tile(np.arange(500), LARGE // 500)]
    accumulator = suite()
    for _ in range(100):
        repeated.into(accumulator)
    for name, value in accumulator.get().items():
        assert_close(value, float(want[name]), 1e-13, name)


@pytest.mark.parametrize("spike", [1e18, 1e24, 3.4e38, 1e100])
@pytest.mark.parametrize("rows", [1, 64, 100])
def test_huge_values_of_no_weight_at_the_start_of_a_batch_leave_no_trace(spike, rows):
    rng = np.random.default_rng(0)
    y_true, w = rng.normal(size=4000), np.ones(4000)
    y_pred = y_true + rng.normal(size=4000)
    y_true[:rows], w[:rows] = spike, 1e-250
    for make in se.R2, se.ResidualStd, se.PearsonR:
        spiked, clean = make(), make()
        spiked.update(y_true, y_pred, w)
        clean.update(y_true[rows:], y_pred[rows:])
        assert spiked.get() == pytest.approx(clean.get(), rel=1e-13, abs=0)
