"""`predict` and `label` give what `update` gives, and join as a brute-force join on times does."""

import json
import pickle
from collections import Counter
from typing import NamedTuple

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import streameval as se
from tests.checks import assert_close, assert_same, fed, state_of
from tests.fuzzing import SCALE
from tests.intake.carriers import LAYOUTS, NULLABLE
from tests.subjects import SUBJECTS, for_each

TTL = 8


def searching(examples):
    return settings(
        max_examples=max(1, round(examples * SCALE)),
        deadline=None,
        derandomize=True,
        database=None,
        suppress_health_check=list(HealthCheck),
    )


def can_wait(subject):
    return "DelayedLabels" not in subject.name and subject.make().takes


def carriers(column):
    """Each container that can hold this column."""
    ways = [*LAYOUTS.values(), np.ndarray.tolist]
    if column.ndim == 1 and column.dtype != object:
        ways += [lambda c, hold=hold: hold(c.tolist()) for hold in NULLABLE.values()]
    elif column.ndim == 2:
        ways += [pd.DataFrame, lambda c: pl.from_numpy(c, orient="row")]
    return ways


@for_each([subject for subject in SUBJECTS if can_wait(subject)])
@searching(2)
@given(data=st.data())
def test_halves_in_any_container_give_what_update_gives(subject, data):
    rows = subject.rows(12, data.draw(st.integers(0, 9))).weighted()
    if rows.t is not None:
        rows = rows.but(t=np.sort(rows.t))
    columns = rows.columns()
    way = data.draw(st.sampled_from(["predictions first", "labels first", "singly", "saved"]))
    if way == "singly":
        held = {name: column.tolist() for name, column in columns.items()}
    else:
        held = {n: data.draw(st.sampled_from(carriers(c)))(c) for n, c in columns.items()}
    truth, prediction = held.pop("y_true"), held.pop("y_pred")
    if subject.form.name == "ranked_index" and np.ndim(truth) == 2:
        truth = rows.y_true  # as a column, the indices would be lists of one relevance
    if "rival" in held:
        both = {"old": held.pop("rival"), "new": prediction}
        prediction = pd.DataFrame(both).to_dict("records") if way == "singly" else both
    expected = fed(subject.make(), truth, prediction, **held)
    m, ids = se.DelayedLabels(subject.make(), ttl=30), list(range(len(rows)))
    when = {"t": held["t"]} if "t" in held else {}
    if way == "singly":
        for i in ids:
            m.predict(i, prediction[i], **{name: column[i] for name, column in held.items()})
            m.label(i, truth[i], **{name: column[i] for name, column in when.items()})
    elif way == "labels first":
        m.label(ids, truth, **when)
        m.predict(ids, prediction, **held)
    else:
        m.predict(ids, prediction, **held)
        m = se.from_state_dict(json.loads(state_of(m))) if way == "saved" else m
        m.label(ids, truth, **when)
    assert_same(m, expected, 1e-10)
    assert (m.counted, m.pending, m.expired) == (expected.counted, 0, 0)


class Half(NamedTuple):
    id: object
    t: float
    value: float


@st.composite
def streams(draw, ids, unique):
    """Halves in order of time, to within `TTL`."""
    names = draw(st.lists(ids, min_size=1, max_size=14, unique=unique))
    clock, halves = 0.0, []
    for name in names:
        clock += draw(st.sampled_from([0, 0, 0.5, 2, 4, 8, 19]))
        behind = draw(st.sampled_from([0, 0, 0, 1, 7.5]))
        halves.append(Half(name, 100 + clock - behind, float(draw(st.integers(1, 99)))))
    return halves


def without_repeats(halves):
    kept = []
    for half in halves:
        if not any(other.id == half.id and abs(other.t - half.t) < TTL for other in kept):
            kept.append(half)
    return kept


def brute_force(predictions, labels, default):
    """The rows that count, as (prediction, truth), and where all the other halves are."""
    now = max(half.t for half in predictions + labels)
    kept, free = without_repeats(predictions), without_repeats(labels)
    tallies = Counter(duplicates=len(predictions) + len(labels) - len(kept) - len(free))
    rows = []
    for prediction in sorted(kept, key=lambda half: half.t):
        near = [y for y in free if y.id == prediction.id and abs(y.t - prediction.t) < TTL]
        label = min(near, key=lambda half: half.t, default=None)
        free = [other for other in free if other is not label]
        old = prediction.t + TTL <= now
        if (label is not None) if default is None else old:
            rows.append((prediction, default if label is None else label.value))
        else:
            tallies["expired_predictions" if old else "pending"] += 1
    for label in free:
        tallies["expired_labels" if label.t + TTL <= now else "pending"] += 1
    return rows, now, tallies


NESTS = {
    "plain": lambda: se.Suite(se.MAE(), se.MeanError()),
    "groups": lambda: se.GroupBy(se.MeanError()),
    "window": lambda: se.GroupBy(se.TimeWindow(se.MAE(), 24, step=4, lag=4)),
    "decay": lambda: se.Decayed(se.MAE(), half_life=9),
}


def keys_of(nest, halves):
    return {"by": [int(half.value) % 3 for half in halves]} if "by" in nest.keywords else {}


def send(m, is_label, halves, singly):
    columns = {"id": [half.id for half in halves], "t": [half.t for half in halves]}
    columns["y_true" if is_label else "y_pred"] = [half.value for half in halves]
    columns |= {} if is_label else keys_of(m, halves)
    calls = [{k: v[i] for k, v in columns.items()} for i in range(len(halves))]
    for call in calls if singly else [columns]:
        (m.label if is_label else m.predict)(**call)


def interleave(data, m, predictions, labels):
    """Send both streams in any batches, and meanwhile read, copy and save."""
    left = [list(predictions), list(labels)]
    while left[0] or left[1]:
        side = data.draw(st.sampled_from([side for side in (0, 1) if left[side]]))
        size = data.draw(st.sampled_from([1, 1, 2, 5, 99]))
        send(m, side, left[side][:size], data.draw(st.booleans()))
        del left[side][:size]
        aside = data.draw(st.sampled_from([None, None, repr, pickle.dumps, se.Accumulator.copy]))
        if aside is not None:
            result = aside(m)
            m = m if aside is repr else pickle.loads(result) if aside is pickle.dumps else result
    return m


def assert_joined(m, predictions, labels, default):
    rows, now, tallies = brute_force(predictions, labels, default)
    expected, halves = m.inner, [prediction for prediction, _ in rows]
    for prediction, truth in sorted(rows, key=lambda row: row[0].t):
        keys = {name: key for name, [key] in keys_of(m, [prediction]).items()}
        when = {"t": prediction.t} if "t" in expected.keywords else {}
        expected.update(truth, prediction.value, **keys, **when)
    assert_close(m.get(), expected.get(now if "t" in expected.keywords else None), 1e-10)
    assert m.counted == len(halves)
    names = "pending", "expired_predictions", "expired_labels", "duplicates"
    assert {name: getattr(m, name) for name in names} == {name: tallies[name] for name in names}


@pytest.mark.parametrize("default", [None, 0])
@pytest.mark.parametrize("nest", NESTS)
@searching(60)
@given(data=st.data())
def test_any_batching_and_interleaving_gives_the_brute_force_join(nest, default, data):
    ids = st.sampled_from([0, 1, "2", "a", 2**70])
    predictions, labels = data.draw(streams(ids, False)), data.draw(streams(ids, False))
    m = interleave(data, se.DelayedLabels(NESTS[nest](), TTL, default), predictions, labels)
    assert_joined(m, predictions, labels, default)


@pytest.mark.parametrize("default", [None, 0])
@pytest.mark.parametrize("nest", NESTS)
@searching(30)
@given(data=st.data())
def test_any_split_and_any_order_of_merging_gives_the_brute_force_join(nest, default, data):
    both = [data.draw(streams(st.integers(0, 15), True)) for _ in range(2)]
    homes = [[data.draw(st.integers(0, 2)) for _ in stream] for stream in both]
    shards = []
    for shard in data.draw(st.permutations(range(3))):
        own = [
            [half for half, home in zip(stream, places, strict=True) if home == shard]
            for stream, places in zip(both, homes, strict=True)
        ]
        shards.append(interleave(data, se.DelayedLabels(NESTS[nest](), TTL, default), *own))
    a, b, c = shards
    for merged in se.merge(shards), a.copy().merge(b, c), a.copy().merge(b.copy().merge(c)):
        assert_joined(merged, *both, default)


@pytest.mark.large
@pytest.mark.parametrize("default", [None, 0])
@pytest.mark.parametrize("lead", [-5000, 0, 5000])
@pytest.mark.parametrize("batch", [1, 300, 30_000])
def test_long_streams_lose_no_pair_as_old_halves_are_dropped(default, lead, batch):
    """One stream runs `lead` rows ahead, and the table is tidied many times on the way."""
    rng, n = np.random.default_rng(0), 30_000
    made = np.arange(n) / 50 - rng.uniform(0, 0.99 * TTL, n)
    came = np.arange(n) / 50 + TTL / 2 - rng.uniform(0, 0.99 * TTL, n) + TTL / 2
    ids, p, y = np.arange(n) % 7000, rng.random(n), rng.random(n)
    m = se.DelayedLabels(se.GroupBy(se.MAE()), TTL, default)
    calls = [(start, 0) for start in range(0, n, batch)]
    calls += [(start + lead, 1) for start in range(0, n, batch)]
    for turn, (start, is_label) in enumerate(sorted(calls)):
        start -= lead * is_label
        rows = start if batch == 1 else slice(start, start + batch)
        if is_label:
            m.label(ids[rows].tolist(), y[rows], t=came[rows])
        else:
            m.predict(ids[rows].tolist(), p[rows], t=made[rows], by=ids[rows] % 3)
        if turn % 97 == 0:
            m.get()
    joined = np.abs(came - made) < TTL
    counts = joined if default is None else made + TTL <= came.max()
    expected = fed(m.inner, np.where(joined, y, 0), p, counts, by=ids % 3)
    assert_same(m, expected)
    assert m.counted + m.expired_predictions <= n <= m.counted + m.expired_predictions + m.pending
    if lead == 0 and batch < n:
        assert len(state_of(m)) < 1_000_000
