"""A missing time, or a wall clock that jumps, loses no row."""

import time
from datetime import UTC, datetime

import pytest

import streameval as se
from tests.checks import assert_close, fed, refused, state_of
from tests.monitoring.brute import Wall
from tests.monitoring.test_delayed import tallies

NESTS = {
    "window": lambda **clock: se.TimeWindow(se.MAE(), 600, **clock),
    "short window": lambda **clock: se.TimeWindow(se.MAE(), 10, **clock),
    "decay": lambda **clock: se.Decayed(se.MAE(), 30, **clock),
    "decay in a window": lambda **clock: se.TimeWindow(se.Decayed(se.MAE(), 30), 600, **clock),
    "last rows": lambda **clock: se.Rolling(se.TimeWindow(se.MAE(), 600, **clock), 5),
    "late labels": lambda **clock: se.DelayedLabels(se.TimeWindow(se.MAE(), 600), 60, **clock),
}
each_nest = pytest.mark.parametrize("nest", NESTS.values(), ids=NESTS)
each_form = pytest.mark.parametrize("hold", [float, lambda x: [x]], ids=["row", "batch"])


@each_nest
@each_form
def test_a_call_that_forgets_its_time_cannot_wipe_a_replay(nest, hold):
    m = fed(nest(), [1.0, 3.0], [0.0, 0.0], t=[1000, 1000])
    with refused(m, "t= is missing") as caught:
        m.update(hold(9), hold(0))
    assert caught.value.code == "time_missing"
    assert fed(m, 5.0, 0.0, t=1000).get() == 3
    m.update(7.0, 0.0, t=time.time())  # as the error advises, to go on into the present
    assert_close(fed(m, hold(7), hold(0)).get(), 7)


def test_a_prediction_that_forgets_its_time_cannot_expire_a_replay():
    m = se.DelayedLabels(se.MAE(), 60)
    m.predict("a", 1.0, t=1000)
    with refused(m, "t= is missing"):
        m.predict("b", 1.0)
    m.label("a", 3.0)
    assert m.get() == 2


def test_recent_history_goes_on_into_the_present():
    wall = Wall()
    m = fed(se.TimeWindow(se.MAE(), 600, clock=wall), 1.0, 0.0, t=wall.time - 300)
    assert fed(m, 3.0, 0.0).get() == 2


@each_nest
@each_form
@pytest.mark.parametrize("stamped", [False, True])
@pytest.mark.parametrize("jump", [86400, 3600])
def test_rows_count_after_the_wall_clock_jumps_ahead_and_is_put_right(nest, hold, stamped, jump):
    wall = Wall()
    m = nest(clock=wall)
    for step, error in (0, 4.0), (jump, 4.0), (-jump, 1.0), (0, 1.0):
        wall.time += step
        m.update(hold(error), hold(0), **({"t": wall.time} if stamped else {}))
    assert (m.counted, m.late) == (4, 0) and m.n >= 3
    assert 1 < m.get() <= 2.5
    assert se.from_state_dict(m.state_dict()).counted == 4
    wall.time += 2 * 86400
    assert_close(fed(m, 9.0, 0.0, t=wall.time).get(), 9)


def test_a_clock_that_is_set_back_keeps_the_window_as_it_was():
    wall = Wall()
    m = se.GroupBy(se.TimeWindow(se.MAE(), 600, 60, clock=wall))
    for error in 1.0, 2.0, 3.0:
        wall.time += 120
        m.update(error, 0.0, by="a")
    wall.time -= 3600
    m.update(5.0, 0.0, by="a")
    assert [value for _, value in m["a"].series()] == [1, 2, 4]


def test_a_short_window_follows_a_clock_that_is_set_back_a_little():
    wall = Wall()
    m = fed(se.TimeWindow(se.MAE(), 10, clock=wall), 1.0, 0.0)
    wall.time -= 30
    assert (fed(m, 3.0, 0.0).get(), m.late) == (2, 0)


@pytest.mark.parametrize("default", [None, 0])
@pytest.mark.parametrize("reads", [False, True])
@pytest.mark.parametrize("steps", [(0, -3600), (86400, -86400)])
def test_halves_join_across_a_clock_that_is_set_back(default, reads, steps):
    wall = Wall()
    m = se.DelayedLabels(se.MAE(), 60, default, clock=wall)
    m.predict("before", 1.0)
    wall.time += steps[0]
    m.predict("during", 1.0)
    if reads:
        repr(m), state_of(m)
    wall.time += steps[1]
    m.predict("after", 1.0)
    m.label(["before", "during", "after"], [3.0, 3.0, 3.0])
    wall.time += 60
    assert (m.get(), tallies(m)) == (2, {"counted": 3})


def test_a_reading_while_the_clock_is_ahead_expires_nothing_for_good():
    wall = Wall()
    m = se.DelayedLabels(se.MAE(), 60, 0, clock=wall)
    m.predict("a", 1.0)
    wall.time += 86400
    assert m.get() == 1
    wall.time -= 86400
    m.label("a", 4.0)
    assert tallies(m) == {"pending": 1}
    assert m.get(now=wall.time + 60) == 3


@pytest.fixture(params=["America/New_York", "Asia/Tokyo"])
def away_from_utc(request, monkeypatch):
    monkeypatch.setenv("TZ", request.param)
    time.tzset()
    yield
    monkeypatch.undo()
    time.tzset()


@pytest.mark.parametrize("contain", [lambda value: value, lambda value: [value]])
def test_local_time_without_a_zone_is_refused_beside_the_wall_clock(away_from_utc, contain):
    window, join = se.TimeWindow(se.MAE(), 3600), se.DelayedLabels(se.MAE(), ttl=3600)
    window.update(1.0, 2.0)
    join.predict(7, 2.0)
    calls = [
        lambda t: window.update(contain(1.0), contain(4.0), t=contain(t)),
        lambda t: join.label(contain(7), contain(4.0), t=contain(t)),
    ]
    for call in calls:
        with pytest.raises(se.InputError, match="local time"):
            call(datetime.now())
        call(datetime.now().astimezone())
    window.update(1.0, 3.0, t=datetime.now(UTC).replace(tzinfo=None))
    assert (window.get(), window.n, join.get()) == (2.0, 3, 2.0)


def latest(m):
    return m.state_dict()["context"]["latest"]


@each_nest
def test_single_rows_follow_the_systems_clock(nest):
    m = fed(fed(nest(), 1.0, 0.0), 1.0, 0.0)
    time.sleep(0.05)
    before = time.time()
    time.sleep(0.05)
    assert before <= latest(fed(m, 1.0, 0.0)) <= time.time()


def test_rows_get_the_exact_time_where_a_millisecond_matters():
    decayed, late = se.Decayed(se.MAE(), 0.5), se.DelayedLabels(se.MAE(), 0.5)
    for id in range(20):
        before = time.time()
        decayed.update(1.0, 0.0)
        late.predict(id, 0.0)
        assert min(latest(decayed), latest(late)) >= before


def test_a_short_ttl_runs_out_at_the_exact_time():
    for _ in range(20):
        m = se.DelayedLabels(se.MAE(), ttl=0.001)
        m.predict(1, 0.0)
        time.sleep(0.0012)
        assert (m.pending, m.expired) == (0, 1)
