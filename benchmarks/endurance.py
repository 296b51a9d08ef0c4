"""Very long streams: memory must stay flat and totals must not drift. Takes several minutes."""

import math
import multiprocessing
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from fractions import Fraction
from functools import partial

import numpy as np

import streameval as se
from benchmarks.harness import Figures, duration, size

BATCH, ROWS_A_SECOND = 100_000, 1000
SLACK = 1.1


def peak():
    usage = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return usage * (1 if sys.platform == "darwin" else 1024)


def stream(feed, rows):
    """The time, and the peak memory after a tenth of the rows and after all."""
    start = time.perf_counter()
    for first in range(0, rows, BATCH):
        feed(first)
        if first + BATCH == rows // 10:
            early = peak()
    return [duration(time.perf_counter() - start), size(early), size(peak())], peak() / early


def regression(rows=10**9):
    """Errors are whole multiples of 2**-40, so integers give their exact total."""
    rng, suite, total = np.random.default_rng(0), se.Suite.regression(), 0

    def feed(_):
        nonlocal total
        errors = rng.integers(-(2**40), 2**41, BATCH)
        y_pred = rng.integers(2**50, size=BATCH)
        suite.update((y_pred + errors) * 2.0**-40, y_pred * 2.0**-40)
        total += int(errors.sum())

    cells, growth = stream(feed, rows)
    exact = Fraction(total, rows * 2**40)
    drift = float(abs(Fraction(suite["mean_error"].get()) / exact - 1))
    holds = suite.n == rows and growth < SLACK and drift < 1e-12
    return [f"{rows:,}", *cells, f"mean error off by {drift:.1e}", holds]


def monitoring(delayed, rows=10**8):
    """Under `DelayedLabels`, each batch's labels come after the next batch's predictions."""
    rng = np.random.default_rng(0)
    nest = se.GroupBy(se.TimeWindow(se.Suite.binary(), period=3600, lag=600))
    nest = se.DelayedLabels(nest, ttl=600) if delayed else nest

    def feed(first):
        ids, scores = np.arange(first, first + BATCH), rng.random(BATCH)
        place = {"t": ids / ROWS_A_SECOND, "by": rng.integers(20, size=BATCH)}
        if delayed:
            nest.predict(ids, scores, **place)
            if first:
                nest.label(ids - BATCH, rng.random(BATCH) < 0.3, t=place["t"])
        else:
            nest.update(rng.random(BATCH) < scores, scores, **place)

    cells, growth = stream(feed, rows)
    accounted = nest.counted + (nest.pending if delayed else 0)
    readable = all(math.isfinite(value) for value in nest.flat().values())
    holds = accounted == rows and readable and growth < SLACK
    return [f"{rows:,}", *cells, f"{accounted:,} rows accounted for", holds]


def alone(job):
    """A process of its own, which starts with no one else's peak."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        return pool.submit(job).result()


def tables():
    jobs = {
        "Suite.regression()": regression,
        "GroupBy(TimeWindow(Suite.binary()))": partial(monitoring, False),
        "the same under DelayedLabels": partial(monitoring, True),
    }
    yield Figures(
        "Long streams",
        ["Accumulator", "Rows", "Time", "Peak memory at a tenth", "At the end", "Check", "Holds"],
        {name: partial(alone, job) for name, job in jobs.items()},
        f"Batches of {BATCH:,}; the time includes making them. The window holds an hour of "
        f"{ROWS_A_SECOND:,} rows a second in 20 groups. It holds if the peak grows less than 10%.",
    )
