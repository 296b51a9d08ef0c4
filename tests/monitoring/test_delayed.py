"""Joining predictions to labels: the values, the clock, and where every row goes."""

import itertools
import json
import math
import pickle
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sk

import streameval as se
from tests.checks import assert_close, assert_same, fed, refused, state_of, unchanged
from tests.monitoring.brute import Wall
from tests.state.test_interruptions import interrupted

TALLIES = ("counted", "skipped", "late", "pending", "expired", "duplicates")


def tallies(m):
    return {name: count for name in TALLIES if (count := getattr(m, name))}


@pytest.fixture
def wall():
    return Wall()


@pytest.fixture
def m(wall):
    return se.DelayedLabels(se.MAE(), ttl=60, clock=wall)


def test_halves_join_in_either_order(m):
    m.predict("a", 1.0)
    m.label("b", 5.0)
    assert math.isnan(m.get()) and tallies(m) == {"pending": 2}
    m.label("a", 2.0)
    m.predict("b", 2.0, w=3)
    assert (m.get(), m.total_weight, tallies(m)) == (2.5, 4, {"counted": 2})


def test_a_half_waits_until_it_is_ttl_old(m, wall):
    m.predict(["a", "b"], [1.0, 1.0])
    m.label("c", 1.0)
    wall.time += 59.5
    m.label("a", 3.0)
    assert tallies(m) == {"counted": 1, "pending": 2}
    wall.time += 0.5
    assert tallies(m) == {"counted": 1, "expired": 2}


def test_labels_alone_expire_on_the_wall_clock(m, wall):
    m.label("a", 1.0)
    wall.time += 60
    assert tallies(m) == {"expired": 1}


def test_the_row_counts_at_the_time_of_its_prediction():
    m = se.DelayedLabels(se.TimeWindow(se.MAE(), period=100, step=10), ttl=60)
    m.predict("a", 1.0, t=12)
    m.label("a", 3.0, t=57)
    assert m.joined().series() == [(10, 2)]
    assert m.records() == [{"time": datetime.fromtimestamp(10, UTC), "n": 1, "mae": 2}]


def test_the_first_half_stands_and_a_repeat_is_a_duplicate_before_and_after_the_join(m):
    m.predict(["a", "a"], [1.0, 50.0])
    m.label(["b", "b"], [1.0, 50.0])
    m.label("a", 2.0)
    m.predict("b", 2.0)
    m.label("a", 50.0)
    m.predict("a", 50.0)
    assert (m.get(), tallies(m)) == (1, {"counted": 2, "duplicates": 4})


def test_an_id_is_free_again_a_ttl_after_its_row_counted(m, wall):
    for _ in range(2):
        m.predict("a", 1.0)
        m.label("a", 2.0)
        wall.time += 60
    assert tallies(m) == {"counted": 2}


def test_a_label_without_a_time_leaves_a_replay_on_its_own_clock(wall):
    wall.time = 1e9
    m = se.DelayedLabels(se.TimeWindow(se.MAE(), 600), ttl=60, clock=wall)
    m.label("early", 5.0)
    m.predict(["early", "a", "b"], [1.0, 1.0, 1.0], t=[100, 101, 102])
    m.label("a", 3.0)
    m.label(["nobody's"], [3.0])
    wall.time += 1e6
    assert (m.get(), tallies(m)) == (3, {"counted": 2, "pending": 2})


@pytest.mark.parametrize("label_first", [False, True])
@pytest.mark.parametrize(("default", "value"), [(None, math.nan), (0, 1)])
def test_a_label_past_ttl_misses_its_prediction_in_either_order(label_first, default, value):
    m = se.DelayedLabels(se.MAE(), ttl=60, default_label=default)
    calls = [lambda: m.predict("a", 1.0, t=0), lambda: m.label("a", 9.0, t=60)]
    for call in calls[:: -1 if label_first else 1]:
        call()
    assert_close(m.get(), value)


def test_early_positives_do_not_bias_a_value_with_a_default_label(wall):
    m = se.DelayedLabels(se.CalibrationRatio(), ttl=60, default_label=0, clock=wall)
    m.predict(range(10), [0.2] * 10)
    wall.time += 5
    m.label([3, 7], [1, 1])
    assert math.isnan(m.get()) and tallies(m) == {"pending": 10}
    wall.time += 55
    assert m.get() == pytest.approx(1) and tallies(m) == {"counted": 10}
    m.label([3, 4], [1, 1])
    assert tallies(m) == {"counted": 10, "duplicates": 1, "pending": 1}
    wall.time += 60
    assert (m.expired_labels, m.expired_predictions, m.get()) == (1, 0, pytest.approx(1))


def test_a_history_that_is_sent_twice_counts_once():
    m = se.DelayedLabels(se.MAE(), ttl=60, default_label=0)
    for _ in range(2):
        m.predict(["a", "b"], [1.0, 1.0], t=[0, 70])
    assert tallies(m) == {"counted": 1, "pending": 1, "duplicates": 2}


@pytest.mark.parametrize("reads", [0, 1, 50])
def test_rows_that_came_of_age_unread_are_counted_and_not_late(wall, reads):
    m = se.DelayedLabels(se.TimeWindow(se.MAE(), 120), ttl=60, default_label=0, clock=wall)
    m.predict("a", 1.0)
    for _ in range(reads):
        wall.time += 70
        m.get()
    wall.time = 1e6
    assert (m.n, tallies(m)) == (0, {"counted": 1})


def test_a_prediction_that_comes_after_its_window_is_late():
    m = se.DelayedLabels(se.TimeWindow(se.MAE(), 120), ttl=60, default_label=0)
    m.predict(["now", "old", "older"], [1.0, 2.0, 9.0], t=[1000, 900, 0])
    assert (m.get(), tallies(m)) == (2, {"counted": 1, "late": 1, "pending": 1})


def test_reading_at_a_later_time_closes_nothing():
    m = se.DelayedLabels(se.MAE(), ttl=60, default_label=0)
    m.predict("a", 1.0, t=0)
    with unchanged(m):
        assert m.get(now=60) == m.snapshot(now=60).get() == m.records(now=60)[0]["mae"] == 1
    m.label("a", 4.0, t=30)
    assert m.get(now=60) == 3
    with pytest.raises(ValueError, match="cannot run back"):
        m.get(now=10)


def test_a_forecast_waits_for_its_time_without_moving_the_clock(wall):
    m = se.DelayedLabels(se.TimeWindow(se.MAE(), 600), ttl=60, clock=wall)
    m.predict(["now", "tomorrow"], [1.0, 2.0], t=[wall.time, wall.time + 86400])
    m.label("now", 2.0)
    assert (m.get(), tallies(m)) == (1, {"counted": 1, "pending": 1})
    with refused(m, "time of the row's prediction.*milliseconds", se.InvalidRow):
        m.label("tomorrow", 7.0)
    wall.time += 86400
    m.label("tomorrow", 7.0)
    assert (m.get(), tallies(m)) == (5, {"counted": 2})


def test_simulated_time_may_run_ahead_of_the_wall_clock(wall):
    m = se.DelayedLabels(se.MAE(), ttl=60, max_ahead=None, clock=wall)
    m.predict(["a", "b"], [1.0, 1.0], t=[5e12, 5e12 + 70])
    m.label("b", 3.0)
    assert (m.get(), tallies(m)) == (2, {"counted": 1, "expired": 1})


def test_an_ignored_label_takes_its_row_out_and_a_weight_of_0_is_not_checked():
    m = se.DelayedLabels(se.Accuracy(ignore_label=-100), ttl=60, default_label=0)
    m.predict(["a", "b", None], [1, 1, 0.5], w=[1, 1, 0], t=0)
    m.label(["a", "b"], [1, -100])
    assert m.snapshot(now=60).n == m.get(now=60) == 1


@pytest.mark.parametrize(
    "t",
    [
        datetime(1970, 1, 1, 0, 1, 40),
        datetime.fromtimestamp(100, UTC),
        np.datetime64(100, "s"),
        np.array([100 * 10**9], "M8[ns]"),
        pd.Timestamp(100, unit="s"),
        pd.Series(pd.to_datetime([100], unit="s", utc=True)),
        np.float32(100),
    ],
    ids=lambda t: type(t).__name__,
)
def test_times_come_in_any_form(t):
    m = se.DelayedLabels(se.TimeWindow(se.MAE(), 60), ttl=timedelta(seconds=30))
    m.predict("a", 1.0, t=t)
    m.label("a", 3.0, t=t)
    assert m.joined().series() == [(100, 2)]


def test_whole_rows_count_at_once_and_move_the_clock():
    m = se.DelayedLabels(se.MAE(), ttl=60, default_label=0)
    m.predict("a", 3.0, t=0)
    m.update(2.0, 1.0, t=60)
    assert (m.get(), tallies(m)) == (2, {"counted": 2})


def test_joined_keeps_the_windows_and_the_clock_and_shares_nothing(wall):
    m = se.DelayedLabels(se.GroupBy(se.TimeWindow(se.MAE(), 600)), ttl=60, clock=wall)
    m.predict(["a", "b"], [1.0, 1.0], by="fr")
    m.label("a", 3.0)
    joined = m.joined()
    m.label("b", 9.0)
    assert joined["fr"].series() == joined.total().series() == [(1000, 2)]
    assert se.merge([joined, m.joined()]).get() == {"fr": 4}
    wall.time += 600
    assert joined.get() == {}


def test_a_seeded_bootstrap_gives_the_interval_of_the_same_rows():
    plain = fed(se.Bootstrap(se.MAE(), 50, seed=1), np.arange(40.0), np.zeros(40))
    m = se.DelayedLabels(plain.fresh(), ttl=60)
    m.predict(range(40), np.zeros(40), t=0)
    m.label(range(40), np.arange(40.0))
    assert_close(m.joined().interval(), plain.interval())


def test_the_repr_says_where_the_other_rows_are(m):
    m.predict(["a", "a", "b"], [1.0] * 3)
    m.label("a", 3.0)
    assert repr(m).endswith(": 2 (n=1, pending=1, duplicates=1)")


def test_halves_pending_in_different_shards_join_in_a_merge_however_far_one_lags():
    shards = [se.DelayedLabels(se.MAE(), ttl=60) for _ in range(3)]
    shards[0].predict(["a", "b", "c"], [1.0, 1.0, 1.0], t=0)
    shards[1].label(["a", "b"], [3.0, 50.0], t=[55, 65])
    shards[2].predict("z", 1.0, t=1000)
    for order in [0, 1, 2], [2, 1, 0], [1, 2, 0]:
        with unchanged(*shards):
            merged = shards[0].fresh().merge(*[shards[i] for i in order])
        assert (merged.get(), tallies(merged)) == (2, {"counted": 1, "pending": 1, "expired": 3})


def test_a_merge_finds_duplicates_across_shards(m):
    other = m.fresh()
    m.predict(["joined", "waiting"], [1.0, 1.0])
    m.label("joined", 2.0)
    other.predict(["joined", "waiting"], [1.0, 1.0])
    assert tallies(m.merge(other)) == {"counted": 1, "pending": 1, "duplicates": 2}


@pytest.mark.parametrize("default", [None, 0])
@pytest.mark.parametrize(("batch", "shards"), [(1, 1), (7, 1), (5000, 1), (64, 4)])
def test_a_replay_equals_a_join_of_its_tables(default, batch, shards):
    rng, n, ttl = np.random.default_rng(0), 3000, 60
    made = np.sort(rng.uniform(0, 1500, n))
    score = rng.random(n).round(3)
    y, came = (rng.random(n) < score).astype(int), made + rng.exponential(40, n)
    sent = (rng.random(n) < 0.8) if default is None else y == 1
    country = rng.choice(["de", "fr", "it"], n)
    window = se.TimeWindow(se.Suite(se.ROCAUC(), se.LogLoss()), period=1200, lag=ttl)
    states = [se.DelayedLabels(se.GroupBy(window), ttl, default) for _ in range(shards)]
    events = sorted(
        [(t, False, i) for i, t in enumerate(made)]
        + [(came[i], True, i) for i in np.flatnonzero(sent)]
    )
    for shard, state in enumerate(states):
        run = []
        for event in [*(event for event in events if event[2] % shards == shard), (0, None, 0)]:
            if run and (event[1] != run[0][1] or len(run) == batch):
                ids = run[0][2] if batch == 1 else np.array([i for *_, i in run])
                if run[0][1]:
                    state.label(ids, y[ids], t=came[ids])
                else:
                    state.predict(ids, score[ids], t=made[ids], by=country[ids])
                run = []
            run.append(event)
    merged, now = se.merge(pickle.loads(pickle.dumps(states))), 2000
    assert events[-1][0] < now
    in_time = sent & (came < made + ttl)
    truth = np.where(in_time, y, 0)
    counts = in_time | (default is not None)
    covered = counts & (made >= (now - ttl) // 20 * 20 + 20 - 1200)
    for key, value in merged.get(now=now).items():
        rows = covered & (country == key)
        expected = sk.roc_auc_score(truth[rows], score[rows]), sk.log_loss(truth[rows], score[rows])
        assert_close(list(value.values()), expected)
    merged.label("last", 0, t=now)
    missed = np.sum(sent & ~in_time) + np.sum(~counts)
    assert tallies(merged) == {"counted": counts.sum(), "expired": missed, "pending": 1}


@pytest.mark.large
@pytest.mark.parametrize("default", [None, 0])
def test_ctrl_c_counts_no_row_twice_and_leaves_a_state_that_loads(default):
    def calls(m):
        m.label([0, 1], [2.0, 2.0], t=0)
        m.predict([0, 1, 2, 3], [1.0] * 4, t=1)
        m.label(2, 2.0, t=2)
        m.predict(4, 1.0, t=100)
        m.get()

    template = se.DelayedLabels(se.MAE(), 60, default)
    for at in itertools.count():
        stopped = interrupted(calls, m := template.fresh(), at)
        m = se.from_state_dict(m.state_dict())
        m.label("last", 1.0, t=1000)
        assert m.pending == 1 and m.counted <= (3 if default is None else 5)
        if not stopped:
            break
    assert m.counted == (3 if default is None else 5)


FORMAT_1 = """{
  "streameval": 1, "type": "DelayedLabels",
  "options": {
    "metric": {"type": "GroupBy", "options": {
      "metric": {"type": "LogLoss", "options": {"from_logits": true}}, "max_groups": 1000000}},
    "ttl": 60.0, "default_label": 0, "max_pending": 1000000, "max_ahead": "auto"},
  "context": {
    "counted": 0, "skipped": 0, "classes": [], "sides": [], "keys": [], "key_names": null,
    "latest": 30.0, "follows_wall": false, "late": 0, "form": 0},
  "state": {"keys": [], "parts": []},
  "waiting": {
    "expired": 2, "duplicates": 1, "key_names": ["day"],
    "predictions": [
      ["a", 0.0, [0.0, {"float": "-inf"}], 3.0, [{"date": "2024-02-29"}]],
      [7, 10.0, {"scores": [[0, 1.0], [1, 1.0]]}, 1.0, [{"date": "2024-02-29"}]]],
    "labels": [["b", 30.0, 1]], "answers": [[7, 20.0, 1]], "joined": [["z", 50.0, true]]}
}"""


def test_every_kind_of_waiting_row_saved_in_format_1_loads():
    m = se.from_state_dict(json.loads(FORMAT_1))
    m.label("z", 1)
    assert tallies(m) == {"pending": 3, "expired": 2, "duplicates": 2}
    [record] = m.records(now=70)
    assert (record["day"].isoformat(), record["n"]) == ("2024-02-29", 2)
    assert_close(record["log_loss"], math.log(2) / 4)


def test_saving_keeps_what_waits_and_what_has_joined(m, tmp_path):
    m.predict(["a", "b"], [1.0, 1.0], t=0)
    m.label(["a", "c"], [2.0, 4.0], t=5)
    m.save(tmp_path / "state.json")
    loaded = se.load(tmp_path / "state.json")
    assert state_of(loaded) == state_of(m)
    for each in m, loaded:
        each.label(["a", "b"], [9.0, 3.0])
        each.predict("c", 1.0, t=6)
    assert_same(loaded, m)
    assert (loaded.get(), tallies(loaded)) == (2, {"counted": 3, "duplicates": 1})


@pytest.mark.parametrize(
    ("make", "match"),
    [
        (lambda: se.DelayedLabels(se.TimeWindow(se.MAE(), 600), ttl=600), "lag=600"),
        (lambda: se.DelayedLabels(se.GroupBy(se.TimeWindow(se.MAE(), 60, lag=9)), 69), "lag="),
        (lambda: se.DelayedLabels(se.MAE(), ttl=0), "ttl"),
        (lambda: se.DelayedLabels(se.MAE(), 5, max_pending=0), "max_pending"),
        (lambda: se.DelayedLabels(se.Mean(), 5), "no predictions"),
        (lambda: se.DelayedLabels(fed(se.MAE(), 1, 2), 5), "holds rows"),
        (lambda: se.GroupBy(se.DelayedLabels(se.MAE(), 5)), "outermost"),
        (lambda: se.DelayedLabels(se.DelayedLabels(se.MAE(), 5), 5), "outermost"),
        (lambda: se.DelayedLabels(se.ROCAUC(), 5, default_label=2), "default_label is 2.*binary"),
        (lambda: se.DelayedLabels(se.MAE(on_invalid="skip"), 5, math.nan), "default_label"),
        (lambda: se.DelayedLabels(se.MSLE(), 5, -3), "default_label"),
        (lambda: se.DelayedLabels(se.Accuracy(labels=["a", "b"]), 5, "c"), "labels="),
        (lambda: se.DelayedLabels(se.Accuracy(ignore_label=0), 5, 0), "default_label"),
        (lambda: se.DelayedLabels(se.MAE(), 5, [0]), "default_label"),
    ],
)
def test_options_that_cannot_work_are_refused(make, match):
    with pytest.raises(ValueError, match=match):
        make()


def test_a_template_whose_rows_all_wait_is_refused(m):
    m.predict("a", 1.0)
    with pytest.raises(ValueError, match="holds rows"):
        se.GroupBy(m)


@pytest.mark.parametrize("order", [1, -1])
def test_a_batch_that_spans_more_than_ttl_joins_as_its_rows_do(order):
    m = se.DelayedLabels(se.MAE(), 60)
    calls = [
        lambda: m.predict([1, 2], [0, 0], t=[0, 100]),
        lambda: m.label([1, 2], [5, 1], t=[10, 110]),
    ]
    for call in calls[::order]:
        call()
    assert (m.get(), tallies(m)) == (3, {"counted": 2})


@pytest.mark.parametrize("seconds", [60, 3600])
def test_clicks_that_come_in_batches_find_their_predictions(seconds):
    m, t = se.DelayedLabels(se.CalibrationRatio(), ttl=600, default_label=0), np.arange(14_400)
    for start in range(0, len(t) + seconds, seconds):
        shown = t[start : start + seconds]
        m.predict(shown, np.full(len(shown), 0.1), t=shown)
        clicked = t[(t % 10 == 0) & (start <= t + 30) & (t + 30 < start + seconds)]
        m.label(clicked, np.ones(len(clicked)), t=clicked + 30)
    assert m.get(now=20_000) == pytest.approx(1) and m.expired == 0


def test_a_named_row_of_scores_pairs_by_name():
    m = se.DelayedLabels(se.LogLoss(labels=["cat", "dog"]), 60)
    m.predict("a", pd.Series({"dog": 0.9, "cat": 0.1}))
    m.label("a", "cat")
    assert_close(m.get(), -math.log(0.1))


def test_expired_predictions_and_labels_can_be_read_apart():
    m = se.DelayedLabels(se.MAE(), 60)
    m.predict(["a", "b"], [1.0, 1.0], t=0)
    m.label(["a", "now"], [1.0, 1.0], t=[100, 200])
    assert (m.expired, m.expired_predictions, m.expired_labels) == (3, 2, 1)


def test_an_id_that_is_sent_very_often_costs_no_more_each_time():
    m = se.DelayedLabels(se.MAE(), 60)
    m.predict(np.zeros(20_000, int), np.ones(20_000), t=0)
    assert tallies(m) == {"pending": 1, "duplicates": 19_999}


def test_overdue_predictions_give_up_their_room_while_no_label_comes():
    m = se.DelayedLabels(se.MAE(), 10, default_label=0, max_pending=100)
    for start in range(0, 10_000, 50):
        m.predict(range(start, start + 50), [1.0] * 50, t=start)
    assert tallies(m) == {"counted": 9950, "pending": 50}
    assert len(state_of(m)) < 150_000


def test_single_halves_count_at_once_for_every_reader_and_every_limit():
    """Single halves are matched later, several at a time, which nothing may show."""
    seen = []

    def wall():
        if seen == ["read"]:  # as a signal handler does, in the middle of a call
            seen.clear()
            seen.append((m.get(), tallies(m), tallies(m.copy())))
        return 1000.0

    m = se.DelayedLabels(se.MAE(), 60, max_pending=300, clock=wall)
    for id in range(300):
        m.predict(id, 1.0)
    with pytest.raises(se.InputError, match="max_pending"):
        m.predict(300, 1.0)
    m.label(range(100), [3.0] * 100)
    for id in [*range(100, 110), 100]:
        m.label(id, 3.0)
    seen.append("read")
    m.label(110, 3.0)
    expected = {"counted": 110, "pending": 190, "duplicates": 1}
    assert seen == [(2.0, expected, expected)]
    assert tallies(m) == {"counted": 111, "pending": 189, "duplicates": 1}
