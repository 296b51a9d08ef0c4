"""Bootstrap: the plain value, and an interval that covers."""

import math
import pickle

import numpy as np
import pytest
from scipy import stats

import streameval as se
from tests.checks import assert_close, fed, refused, relative
from tests.rows import FORMS, LARGE, Rows

ROWS = FORMS["numbers"].rows(60)


def seeded(template=None, seed=1, replicates=30):
    return se.Bootstrap(template or se.MAE(), replicates=replicates, seed=seed)


def test_the_interval_surrounds_the_plain_value_and_widens_with_the_level():
    bootstrap = ROWS.into(seeded())
    assert_close(bootstrap.get(), ROWS.into(se.MAE()).get())
    (low, high), (inner_low, inner_high) = bootstrap.interval(), bootstrap.interval(0.5)
    assert low < inner_low < bootstrap.get() < inner_high < high


def test_a_seed_fixes_the_interval():
    assert ROWS.into(seeded()).interval() == ROWS.into(seeded()).interval()
    assert ROWS.into(seeded()).interval() != ROWS.into(seeded(seed=2)).interval()


def test_a_checkpoint_continues_the_stream_of_draws():
    original = ROWS[:30].into(seeded())
    twins = se.from_state_dict(original.state_dict()), pickle.loads(pickle.dumps(original))
    expected = ROWS[30:].into(original).interval()
    for twin in twins:
        assert_close(ROWS[30:].into(twin).interval(), expected)


def test_each_call_draws_anew():
    # With the same draws for every call, each replicate would weigh both rows alike.
    low, high = fed(fed(seeded(), 1.0, 0.0), 3.0, 0.0).interval()
    assert low < 2 < high


def test_unseeded_copies_draw_differently_and_merge():
    template = seeded(seed=None)
    a, b = ROWS.into(template.copy()), ROWS.into(pickle.loads(pickle.dumps(template)))
    assert a.interval() != b.interval()
    assert a.merge(b).n == 2 * len(ROWS)


def test_shards_that_drew_the_same_stream_do_not_merge():
    a, b, c = (ROWS.into(seeded().fresh(shard=shard)) for shard in (0, 1, 1))
    unseeded = ROWS.into(seeded(seed=None))
    twin = unseeded.copy()
    for target, sources in (b, [c]), (a, [b, c]), (se.merge([a, b]), [c]), (unseeded, [twin]):
        with refused(target, "stream"):
            target.merge(*sources)
    with pytest.raises(ValueError, match="stream"):
        se.merge([ROWS.into(seeded()), ROWS.into(seeded())])


def test_the_draws_multiply_the_weights():
    # The heavy rows all have error 1, so no resampling moves the value far from it.
    rows = Rows(np.tile([1.0, 100.0], 40), np.zeros(80), np.tile([1e6, 1.0], 40))
    low, high = rows.into(seeded()).interval()
    assert 1 < low < high < 1.001


def test_the_members_of_a_suite_see_the_same_draws():
    suite = se.Suite(se.MAE(), twice=se.Pinball(0.5))
    intervals = ROWS.into(seeded(suite)).interval()
    assert list(intervals) == ["mae", "twice"]
    assert_close(intervals["mae"], np.multiply(intervals["twice"], 2))


def test_a_value_by_class_has_an_interval_by_class():
    bootstrap = FORMS["text"].rows(80).into(seeded(se.Recall(average=None)))
    intervals = bootstrap.interval()
    assert list(intervals) == list(bootstrap.get())
    assert all(intervals[c][0] <= value <= intervals[c][1] for c, value in bootstrap.get().items())


def test_with_no_rows_the_interval_is_undefined():
    assert_close(seeded().interval(), [math.nan, math.nan])


@pytest.mark.parametrize("replicates", [0, -1, 2.5, 10**9])
def test_a_senseless_number_of_replicates_is_refused(replicates):
    with pytest.raises(ValueError, match="replicates"):
        se.Bootstrap(se.MAE(), replicates=replicates)


@pytest.mark.large
@pytest.mark.parametrize("n", [2000, LARGE])
def test_the_width_matches_theory(n):
    rows = FORMS["scores"].draw(np.random.default_rng(0), n)
    width = np.ptp(rows.into(seeded(se.ROCAUC(), replicates=300)).interval())
    assert width == relative(np.ptp(rows.into(se.ROCAUC()).interval()), 0.15)
    width = np.ptp(rows.into(seeded(se.MeanError(), replicates=300)).interval())
    assert width == relative(2 * 1.96 * stats.sem(rows.y_true - rows.y_pred), 0.15)


def weighted_errors(rng):
    return Rows(rng.normal(size=300), np.zeros(300), rng.uniform(0.5, 2, 300))


def shifted_scores(rng):
    y = rng.random(300) < 0.4
    return Rows(y, np.round(rng.normal(y), 1) + 0.05)


@pytest.mark.large
@pytest.mark.parametrize(
    ("metric", "draw", "truth"),
    [
        (se.RMSE(), weighted_errors, 1.0),
        (se.Recall(threshold=0.5), shifted_scores, stats.norm.cdf(0.55)),
    ],
    ids=["weighted rmse", "recall"],
)
def test_95_percent_intervals_of_merged_shards_cover_93_to_97_percent(metric, draw, truth):
    rng, covered, trials = np.random.default_rng(0), 0, 1000
    for trial in range(trials):
        rows, template = draw(rng), se.Bootstrap(metric, seed=trial)
        shards = [rows[i::2].into(template.fresh(shard=i)) for i in (0, 1)]
        low, high = shards[0].merge(shards[1]).interval()
        covered += low <= truth <= high
    assert 0.93 <= covered / trials <= 0.97
