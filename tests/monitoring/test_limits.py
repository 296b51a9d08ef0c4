"""Past `max_groups` or `max_pending` a call is refused whole, and memory stays flat."""

import gc
import tracemalloc

import numpy as np
import pytest

import streameval as se
from tests.checks import assert_close, refused, state_of
from tests.monitoring.brute import Wall
from tests.monitoring.test_delayed import tallies


@pytest.mark.parametrize("rows", [3, 100_000])
@pytest.mark.parametrize(
    "wrap",
    [
        lambda m: se.GroupBy(se.TimeWindow(m, 60), max_groups=2),
        lambda m: se.TimeWindow(se.GroupBy(m, max_groups=2), 60),
        lambda m: se.Decayed(se.GroupBy(se.Rolling(m, 5), max_groups=2), 60),
        lambda m: se.DelayedLabels(se.GroupBy(m, max_groups=2), 60),
    ],
)
@pytest.mark.parametrize(
    ("argument", "bad", "match"),
    [("by", 7, "max_groups=2"), ("y_pred", np.nan, "y_pred at row"), ("t", 1e14, "milliseconds")],
)
def test_a_batch_refused_at_its_last_row_leaves_every_group_and_pane(
    wrap, rows, argument, bad, match
):
    m = wrap(se.MAE())
    m.update([1.0, 2.0], [0.0, 0.0], t=[0, 20], by=[0, 0])
    batch = {"y_pred": np.zeros(rows), "t": np.linspace(0, 50, rows), "by": np.arange(rows) % 2}
    batch[argument][-1] = bad
    with refused(m, match):
        m.update(np.ones(rows), **batch)


@pytest.mark.large
@pytest.mark.parametrize("keys", [100, 40_000, 200_000])
def test_scattered_groups_keep_their_rows_in_order(keys):
    by = np.random.default_rng(0).integers(keys, size=70_000)
    values = np.arange(len(by), dtype=float)
    groups = se.GroupBy(se.Rolling(se.MAE(), 1))
    groups.update(values, 0 * values, by=by)
    assert groups.get() == dict(zip(by.tolist(), values.tolist(), strict=True))


def test_panes_far_apart_each_get_their_own_rows():
    t = np.random.default_rng(0).choice([-1e9, -7.0, -6.0, 0.0, 3.0, 1e9], size=500)
    window = se.TimeWindow(se.MeanError(), None, step=1)
    window.update(t, 0 * t, t=t)
    assert [value for _, value in window.series()] == sorted(set(t))


def test_groups_that_have_aged_out_make_room():
    wall = Wall()
    m = se.GroupBy(se.TimeWindow(se.MAE(), 60, clock=wall), max_groups=2)
    m.update([1.0, 2.0], [0.0, 0.0], by=["a", "b"])
    with refused(m, "max_groups"):
        m.update(3.0, 0.0, by="c")
    wall.time += 60
    m.update([3.0, 4.0], [0.0, 0.0], by=["c", "d"])
    assert m.get() == {"c": 3, "d": 4}


@pytest.mark.parametrize("keys", [["c"], ["a", "c"], ["c", "d"]])
@pytest.mark.parametrize(
    "nest",
    [
        lambda: se.GroupBy(se.TimeWindow(se.MAE(), 10, step=5), max_groups=2),
        lambda: se.TimeWindow(se.GroupBy(se.MAE(), max_groups=2), 10, step=5),
        lambda: se.GroupBy(se.Decayed(se.MAE(), 0.1), max_groups=2),
    ],
)
def test_groups_that_a_call_itself_ages_out_make_room(nest, keys):
    m = nest()
    m.update([1, 1], [0, 0], by=["a", "b"], t=0)
    with refused(m, "max_groups=2"):
        m.update(1, 0, by="c", t=1)
    with refused(m, "max_groups=2"):
        m.update([1] * 3, [0] * 3, by=["c", "d", "e"], t=1000)
    m.update([3] * len(keys), [0] * len(keys), by=keys, t=1000)
    assert m.get() == dict.fromkeys(keys, 3)
    assert m.counted == 2 + len(keys)
    with refused(m, "max_groups=2"):
        m.update([1, 1], [0, 0], by=["x", "y"], t=1000)


@pytest.mark.parametrize("outer", [False, True])
def test_a_group_that_has_decayed_away_is_dropped_before_its_value_goes_wrong(outer):
    for quiet in 500, 1040, 1070, 1074, 1080, 5000:
        if outer:
            m = se.Decayed(se.GroupBy(se.MAE(), max_groups=2), half_life=1)
        else:
            m = se.GroupBy(se.Decayed(se.MAE(), half_life=1), max_groups=2)
        m.update([0.3, 0.4], [0.0, 0.0], t=0, by="a")
        m.update(1.0, 0.0, t=quiet, by="b")
        assert_close(m.get(), {"a": 0.35, "b": 1} if quiet == 500 else {"b": 1})
    m.update(2.0, 0.0, t=quiet, by="c")
    assert_close(m.get(), {"b": 1, "c": 2})


def test_a_waiting_prediction_holds_a_place_for_its_group():
    m = se.DelayedLabels(se.GroupBy(se.MAE(), max_groups=2), ttl=60, default_label=0)
    m.predict([0, 1], [1.0, 2.0], t=0, by=["a", "b"])
    other = m.fresh()
    other.predict(2, 1.0, t=0, by="c")
    for call in (
        lambda: m.predict(2, 1.0, t=0, by="c"),
        lambda: m.update(1.0, 1.0, t=0, by="c"),
        lambda: m.merge(other),
    ):
        with refused(m, "max_groups=2"):
            call()
    assert m.get(now=60) == {"a": 1, "b": 2}


def test_an_expired_prediction_gives_up_its_group():
    m = se.DelayedLabels(se.GroupBy(se.MAE(), max_groups=1), ttl=60)
    m.predict(0, 1.0, t=0, by="a")
    m.label(1, 3.0, t=60)
    m.predict(1, 1.0, t=60, by="b")
    assert m.get() == {"b": 2}


def test_past_max_pending_new_halves_are_refused_and_joins_go_on():
    wall = Wall()
    m = se.DelayedLabels(se.MAE(), ttl=60, max_pending=3, clock=wall)
    m.predict([0, 1], [1.0, 1.0])
    with refused(m, "max_pending=3"):
        m.predict([2, 3], [1.0, 1.0])
    m.label(2, 2.0)
    for call in m.predict, m.label:
        with refused(m, "max_pending=3"):
            call(3, 1.0)
    m.predict(0, 1.0)
    m.predict(2, 1.0)
    m.label([0, 4, 5], [2.0, 2.0, 2.0])
    assert tallies(m) == {"counted": 2, "pending": 3, "duplicates": 1}
    wall.time += 60
    m.predict([6, 7, 8], [1.0, 1.0, 1.0])
    assert tallies(m) == {"counted": 2, "pending": 3, "duplicates": 1, "expired": 3}


@pytest.mark.parametrize("batch", [1, 7, 1000])
def test_a_replay_makes_its_own_room(batch):
    m = se.DelayedLabels(se.MAE(), ttl=10, default_label=0, max_pending=10)
    for ids in np.split(np.arange(1000), range(batch, 1000, batch)):
        m.predict(ids, np.ones(len(ids)), t=ids)
    assert tallies(m) == {"counted": 990, "pending": 10}


@pytest.mark.parametrize("default", [None, 0])
@pytest.mark.parametrize("dated", [False, True])
def test_a_call_is_refused_exactly_when_it_would_leave_too_many_waiting(default, dated):
    rng, wall, refusals = np.random.default_rng(0), Wall(), 0
    m = se.DelayedLabels(se.MAE(), 8, default, max_pending=6, clock=wall)
    for _ in range(1500):
        wall.time += rng.choice([0, 1, 2, 5])
        n, method = rng.integers(1, 5), rng.choice(["predict", "label"])
        ids, values = rng.choice(20, n, replace=False), np.ones(n)
        times = {"t": wall.time - rng.integers(0, 12, n)} if dated else {}
        state = m.state_dict()
        state["options"]["max_pending"] = 1000
        roomy = se.DelayedLabels(se.MAE(), 8, default, max_pending=1000, clock=wall)
        roomy.load_state_dict(state)
        getattr(roomy, method)(ids, values, **times)
        if roomy.pending > 6:
            refusals += 1
            with refused(m, "max_pending"):
                getattr(m, method)(ids, values, **times)
        else:
            getattr(m, method)(ids, values, **times)
    assert refusals > 100


def test_full_shards_still_merge_save_and_drain():
    shards = [se.DelayedLabels(se.MAE(), ttl=60, max_pending=2) for _ in range(2)]
    for start, shard in zip([0, 2], shards, strict=True):
        shard.predict([start, start + 1], [1.0, 1.0], t=0)
    m = se.from_state_dict(se.merge(shards).state_dict())
    with refused(m, "max_pending"):
        m.predict(4, 1.0, t=0)
    m.predict([], [], t=0)
    m.label([0, 1, 2], [2.0, 2.0, 2.0])
    assert tallies(m) == {"counted": 3, "pending": 1}


def test_the_latest_max_pending_joined_ids_are_remembered_and_much_older_ones_are_not():
    m = se.DelayedLabels(se.MAE(), ttl=60, max_pending=2)
    for id in range(2000):
        m.predict(id, 1.0, t=0)
        m.label(id, 2.0)
    m.label([0, 1998, 1999], [2.0, 2.0, 2.0])
    assert tallies(m) == {"counted": 2000, "pending": 1, "duplicates": 2}


def growth(feed, rounds):
    """Bytes gained over `rounds` calls of `feed`, after as many to fill the windows."""
    sizes = []
    tracemalloc.start()
    try:
        for i in range(2 * rounds):
            feed(i)
            if (i + 1) % rounds == 0:
                gc.collect()
                sizes.append(tracemalloc.get_traced_memory()[0])
    finally:
        tracemalloc.stop()
    return sizes[1] - sizes[0]


FORGETFUL = {
    "rolling groups": lambda m: se.Rolling(se.GroupBy(m), 20),
    "groups of windows": lambda m: se.GroupBy(se.TimeWindow(m, 10, 1)),
    "panes of groups": lambda m: se.TimeWindow(se.GroupBy(m), 10, 1, lag=3),
    "groups that decay": lambda m: se.GroupBy(se.Decayed(m, 0.01)),
    "decayed groups": lambda m: se.Decayed(se.GroupBy(m), 0.01),
    "decayed groups by rows": lambda m: se.Decayed(se.GroupBy(m), half_life_rows=0.01),
}


@pytest.mark.large
@pytest.mark.parametrize("name", FORGETFUL)
def test_memory_is_flat_while_keys_come_and_go_unread(name):
    m, y = FORGETFUL[name](se.MAE()), np.random.default_rng(0).random(50)

    def feed(i):
        keywords = {"by": f"user {i}"} | ({"t": i} if "t" in m.keywords else {})
        m.update(y, y[::-1], **keywords)
        m.update(1.0, 0.0, **keywords)

    assert growth(feed, 800) < 100_000  # a leak of one group a round would be 300 kB


@pytest.mark.large
@pytest.mark.parametrize("default", [None, 0])
def test_the_memory_of_a_join_is_flat_while_halves_expire_unread(default):
    m = se.DelayedLabels(se.GroupBy(se.TimeWindow(se.MAE(), 60, 6, lag=20)), 20, default)

    def feed(i):
        ids = list(range(64 * i, 64 * i + 64))
        m.predict(ids, [1.0] * 64, t=i, by=f"user {i}")
        m.label([id + id % 2 * 10**9 for id in ids], [2.0] * 64)

    assert growth(feed, 256) < 1_000_000  # a leak of one half in four would be more


@pytest.mark.large
def test_the_memory_of_a_join_is_flat_while_rows_join_long_before_ttl():
    m = se.DelayedLabels(se.MAE(), ttl=1e9, max_pending=100)

    def feed(i):
        m.predict(i, 1.0, t=i)
        m.label(i, 2.0)

    assert growth(feed, 8192) < 300_000  # a leak of one half a round would be 1.6 MB
    assert len(state_of(m)) < 100_000  # all 16,384 rows would take 2 MB


def test_a_refusal_at_max_groups_does_not_visit_the_groups():
    """Visiting them would allocate a set of their codes, or a copy of the state."""
    n = 20_000
    m = se.GroupBy(se.TimeWindow(se.MAE(), 3600), max_groups=n)
    m.update(np.ones(n), np.ones(n), t=0, by=np.arange(n))
    m.update([1.0], [1.0], t=0, by=[0])
    tracemalloc.start()
    try:
        with pytest.raises(se.InputError, match="max_groups"):
            m.update(1.0, 1.0, t=100, by="one more")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 8 * n
