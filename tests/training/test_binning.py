"""A long batch of scores reaches the host as bins that keep the histogram's promises."""

import numpy as np
import pytest
from scipy import special

import streameval as se
from streameval.device import binning, restating
from streameval.summaries.bins import scores_of
from tests.checks import assert_same, fed
from tests.training.devices import Simulated, attach, on_device

pytestmark = [
    pytest.mark.large,
    pytest.mark.usefixtures("always_partial"),
    pytest.mark.filterwarnings("ignore::RuntimeWarning:streameval.device"),
]
ROWS, BINS = 20_000, 512
SHAPES = {
    "probabilities": special.expit,
    "both signs": lambda z: z,
    "a tight cluster": lambda z: 0.5 + 1e-9 * z,
    "heavy ties": lambda z: np.where(z > 1, 1.0, np.where(z < -1, -0.0, z)),
    "every size": lambda z: np.where(z > 3, np.inf, np.sinh(30 * z)),
}
each_shape = pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)


def draw(seed=0, rate=0.3):
    rng = np.random.default_rng(seed)
    y_true = rng.random(ROWS) < rate
    return y_true, rng.normal(1.0 * y_true)


def through_device(m, *batches):
    """Also says whether the rows stayed on the device."""
    transport = attach(m)
    for batch in batches:
        m.update(*map(on_device, batch))
    m.get()
    return m, all(copy.values.size != ROWS for copy in transport.copies)


def keys_and_sides(shape):
    """Every seventh row does not count."""
    y_true, z = draw()
    scores = shape(z)
    keys = np.abs(scores).view(np.int64) * np.where(scores < 0, -1, 1)
    keys[::7], y_true[::7] = -restating.END, False
    return keys, 1 * y_true


@each_shape
def test_bins_hold_every_row_once_and_none_is_too_heavy(shape):
    (keys, y_true), scores = keys_and_sides(shape), shape(draw()[1])
    low, high, last, positives = binning.binned(Simulated(), keys, y_true, BINS)
    rows, positives = np.diff(last, prepend=-1), np.diff(positives, prepend=0)
    assert last[-1] == ROWS - 1 and high[0] == -restating.END
    kept = keys != -restating.END
    for i in np.flatnonzero(rows)[1:]:
        inside = kept & (scores >= scores_of(low)[i]) & (scores <= scores_of(high)[i])
        assert (inside.sum(), y_true[inside].sum()) == (rows[i], positives[i])
        limit = min(4 * kept.sum(), 64 * (ROWS - 1 - last[i])) / BINS
        assert low[i] == high[i] or rows[i] <= limit


@each_shape
@pytest.mark.parametrize("metric", [se.ROCAUC, se.AveragePrecision])
def test_the_bounds_hold_and_are_about_as_tight_as_the_hosts(shape, metric):
    batches = [(y_true, shape(z)) for y_true, z in map(draw, range(5))]
    m, small = through_device(metric(max_bins=BINS), *batches)
    on_host, exact = metric(max_bins=BINS), metric(max_bins=None)
    for batch in batches:
        on_host.merge(se.from_state_dict(fed(on_host.fresh(), *batch).state_dict()))
        exact.update(*batch)
    low, high = m.bounds()
    assert small and low <= exact.get() <= high
    assert high - low <= 1.5 * np.ptp(on_host.bounds())
    assert m.get() == pytest.approx(exact.get(), abs=5e-4)
    assert_same(se.from_state_dict(m.state_dict()), m)


@pytest.mark.parametrize("distinct", [1, 100, BINS])
def test_scores_that_fit_are_exact_beside_rows_that_do_not_count(distinct):
    y_true, z = draw()
    scores = 1.0 * (z.argsort().argsort() * distinct // ROWS)
    scores[::11] = np.nan
    m, small = through_device(se.ROCAUC(max_bins=BINS, on_invalid="skip"), (y_true, scores))
    assert small and m.state_dict()["state"] == fed(m.fresh(), y_true, scores).state_dict()["state"]


def test_the_rows_are_fetched_where_one_side_is_rare():
    batch = draw(rate=0.002)
    m, small = through_device(se.ROCAUC(max_bins=BINS), batch)
    assert not small and m.state_dict() == fed(m.fresh(), *batch).state_dict()


def test_histograms_of_errors_and_of_confidence():
    y_true, z = draw()
    m, small = through_device(se.MedianAE(max_bins=BINS), (1.0 * y_true, z))
    low, high = m.bounds()
    assert small and low <= np.median(np.abs(y_true - z)) <= high < 1.05 * low
    batch = y_true, special.expit(z)
    m, small = through_device(se.CalibrationError(strategy="quantile"), batch)
    assert small and m.get() == pytest.approx(fed(m.fresh(), *batch).get(), abs=1e-3)
