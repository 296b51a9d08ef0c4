"""Time and peak memory at one size and at ten times that size."""

import tracemalloc
from functools import partial

import numpy as np

import streameval as se
from benchmarks import data
from benchmarks.harness import Figures, best_time, duration, size
from benchmarks.peers import SPECS

FLAT, LINEAR = 2, 15
SLACK = 2**20
MINUTE = partial(se.TimeWindow, se.MAE(), 60)


def feeding(make, columns, **keywords):
    def work():
        m = make()
        m.update(*columns, **keywords)
        return m.get()

    return work


def rows(name, n, **form):
    return feeding(SPECS[name].ours, SPECS[name].rows(n, **form).columns())


def classes(make, k):
    return feeding(make, data.Rows(data.labels, 10 * k, k).columns())


def groups(name, k):
    spec = SPECS[name]
    keys = np.random.default_rng(0).integers(k, size=20 * k)
    return feeding(lambda: se.GroupBy(spec.ours()), spec.rows(20 * k).columns(), by=keys)


def window(n):
    return feeding(lambda: se.Rolling(se.MAE(), n), SPECS["MAE"].rows(2 * n).columns())


def panes(k):
    columns = SPECS["MAE"].rows(10 * k).columns()
    return feeding(lambda: se.TimeWindow(se.MAE(), None, step=10), columns, t=np.arange(10.0 * k))


def shards(k):
    columns, parts = SPECS["ROCAUC"].rows(1000 * k).columns(), [se.ROCAUC() for _ in range(k)]
    for i, part in enumerate(parts):
        part.update(*(column[i::k] for column in columns))
    return lambda: se.merge(parts).get()


def keyed_shards(make, k, **keywords):
    """Each shard has 100 keys of its own."""
    columns, parts = SPECS["MAE"].rows(100).columns(), [se.GroupBy(make()) for _ in range(k)]
    for i, part in enumerate(parts):
        part.update(*columns, by=np.arange(100) * k + i, **keywords)
    return lambda: se.merge(parts).get()


def waiting_shards(k):
    parts = [se.DelayedLabels(se.MAE(), ttl=60) for _ in range(k)]
    for i, part in enumerate(parts):
        part.predict(np.arange(100) * k + i, np.zeros(100), t=0)
    return lambda: se.merge(parts).pending


def peak(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def from_memory(work):
    """Flush the processor's cache first, or only the smaller job would find its input there."""
    np.ones(2**24).sum()
    return work


def grow(job, n, memory_limit):
    works = job(n), job(10 * n)
    small, large = (best_time(partial(from_memory, work), 0.3) for work in works)
    light, heavy = map(peak, works)
    holds = large < 20 * small and heavy < memory_limit * light + SLACK
    times = [duration(small), duration(large), f"{large / small:.1f}x"]
    return [f"{n:,}", *times, size(light), size(heavy), holds]


JOBS = {
    "MAE, rows": (partial(rows, "MAE"), 10**6, FLAT),
    "R2, float32 rows": (partial(rows, "R2", form="float32"), 10**6, FLAT),
    "F1, rows": (partial(rows, "F1"), 10**6, FLAT),
    "ROCAUC, rows": (partial(rows, "ROCAUC"), 10**6, FLAT),
    "ROCAUC, sorted rows": (partial(rows, "ROCAUC", form="sorted"), 500_000, FLAT),
    "MedianAE, rows": (partial(rows, "MedianAE"), 500_000, FLAT),
    "LogLoss, rows of 10 scores": (partial(rows, "LogLoss, 10 class scores"), 10**5, FLAT),
    "F1 macro, classes": (partial(classes, partial(se.F1, average="macro")), 5000, LINEAR),
    "ConfusionMatrix, classes": (partial(classes, se.ConfusionMatrix), 5000, LINEAR),
    "GroupBy(RMSE), groups": (partial(groups, "RMSE"), 5000, LINEAR),
    "GroupBy(ROCAUC), groups": (partial(groups, "ROCAUC"), 1000, LINEAR),
    "Rolling(MAE), window": (window, 10**5, LINEAR),
    "TimeWindow(MAE), panes": (panes, 2000, LINEAR),
    "merge of ROCAUC, shards": (shards, 100, FLAT),
    "merge of GroupBy(MAE), shards with own keys": (partial(keyed_shards, se.MAE), 100, LINEAR),
    "merge of GroupBy(TimeWindow), likewise": (partial(keyed_shards, MINUTE, t=0), 100, LINEAR),
    "merge of DelayedLabels, shards with waiting rows": (waiting_shards, 100, LINEAR),
}

GROWTH = Figures(
    "Ten times the size",
    ["Job", "Size", "Time", "At 10x", "Growth", "Peak memory", "At 10x", "Holds"],
    {name: partial(grow, *job) for name, job in JOBS.items()},
    "It holds if time grows less than 20x (the larger state may outgrow the cache) and memory, "
    "the input aside, is flat in rows and shards and linear in the rest.",
)


def memory_of_groups(make, rows, groups, limit):
    columns = rows.columns()
    keys = np.random.default_rng(0).permutation(rows.n) % groups
    used = peak(lambda: se.GroupBy(make()).update(*columns, by=keys))
    return [size(used), size(limit), used < limit]


GROUP_MEMORY = Figures(
    "Memory of many groups",
    ["Groups", "Peak memory", "Limit", "Holds"],
    {
        "1M groups of Suite.regression()": lambda: memory_of_groups(
            se.Suite.regression, SPECS["RMSE"].rows(10**6), 10**6, 300 * 10**6
        ),
        "50,000 rows in 10,000 groups of F1 macro, 10,000 classes": lambda: memory_of_groups(
            partial(se.F1, average="macro"), data.Rows(data.labels, 50_000, 10_000), 10_000, 10**8
        ),
    },
)
