"""`DelayedLabels` beside a plain dict of predictions that feeds river's MAE and never expires."""

import tracemalloc
from functools import partial

import numpy as np
from river import metrics

import streameval as se
from benchmarks.harness import Case, Figures, Table

DELAY = 20_000  # rows between a prediction and its label


def stream(n, batch, text):
    """Each call's ids, predictions, and the ids and truths of earlier rows in another order."""
    rng = np.random.default_rng(0)
    ids, y, p = rng.choice(2**62, n, replace=False), rng.normal(size=n), rng.normal(size=n)
    ids = np.array([f"tx-{id:x}" for id in ids.tolist()], object) if text else ids
    late = np.argsort(np.arange(n) + rng.uniform(0, DELAY / 2, n))
    calls = []
    for start in range(0, n + DELAY, batch):
        made, told = (
            slice(start, start + batch),
            late[max(0, start - DELAY) : max(0, start - DELAY + batch)],
        )
        calls.append((ids[made], p[made], ids[told], y[told]))
    return calls


def as_lists(calls):
    return [[column.tolist() for column in call] for call in calls]


def ours_in_batches(n, batch, text):
    calls, m = stream(n, batch, text), se.DelayedLabels(se.MAE(), ttl=3600)

    def work():
        for made, p, told, y in calls:
            m.predict(made, p)
            m.label(told, y)
        return m.get()

    return work


def ours_by_row(n, batch, text):
    calls, m = as_lists(stream(n, batch, text)), se.DelayedLabels(se.MAE(), ttl=3600)

    def work():
        for made, predictions, told, truths in calls:
            for id, p in zip(made, predictions, strict=True):
                m.predict(id, p)
            for id, y in zip(told, truths, strict=True):
                m.label(id, y)
        return m.get()

    return work


def plain_dict(n, batch, text):
    calls, m, waiting = as_lists(stream(n, batch, text)), metrics.MAE(), {}

    def work():
        for made, predictions, told, truths in calls:
            waiting.update(zip(made, predictions, strict=True))
            for id, y in zip(told, truths, strict=True):
                m.update(y, waiting.pop(id))
        return m.get()

    return work


def bytes_a_waiting_row(text):
    """The most over sizes on both sides of each step by which the tables grow."""
    ids = [f"tx-{id}" for id in range(1_000_000)] if text else np.arange(1_000_000)
    scores, most = np.full(10_000, 0.5), 0.0
    tracemalloc.start()
    m = se.DelayedLabels(se.ROCAUC(), ttl=3600)
    m.predict(ids[:10_000], scores)
    before = tracemalloc.get_traced_memory()[0]
    for start in range(10_000, len(ids), 10_000):
        m.predict(ids[start : start + 10_000], scores)
        if start >= 100_000:
            most = max(most, (tracemalloc.get_traced_memory()[0] - before) / start)
    tracemalloc.stop()
    return [f"{most:.0f}", most <= 150]


def tables():
    ways = [
        ("batches of 1,000, integer ids", ours_in_batches, 1000, False, 2),
        ("batches of 100,000, integer ids", ours_in_batches, 100_000, False, 2),
        ("batches of 1,000, text ids", ours_in_batches, 1000, True, 1),
        ("row by row, integer ids", ours_by_row, 1000, False, 0.5),
        ("row by row, text ids", ours_by_row, 1000, True, 0.5),
    ]
    n = 1_000_000
    cases = [
        Case(
            name,
            partial(ours, n, batch, text),
            {"dict and river": partial(plain_dict, n, batch, text)},
            target,
            per=n,
        )
        for name, ours, batch, text, target in ways
    ]
    yield Table("Late labels", cases, "The time is that of one prediction and its label.")
    yield Figures(
        "Waiting rows",
        ["Ids", "Bytes a row, beside its id", "Holds"],
        {
            "integers": partial(bytes_a_waiting_row, False),
            "text": partial(bytes_a_waiting_row, True),
        },
    )
