"""Each kind of row and each wrapper through its whole life, to show any step that is out of line.

Few of these have a peer. The jackknife races our own bootstrap.
"""

import pickle
import tempfile
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np

import streameval as se
from benchmarks.harness import Case, Figures, Table, best_time, duration, size

LARGE = 100_000


def scores(rng, n):
    y = (rng.random(n) < 0.3).astype(np.int64)
    return {"y_true": y, "y_pred": 1 / (1 + np.exp(1 - y - rng.normal(size=n)))}


def numbers(rng, n, *width):
    return {"y_true": rng.normal(size=n), "y_pred": np.sort(rng.normal(size=(n, *width)))}


def table(rng, n, soft=False):
    shares = rng.dirichlet(np.ones(10), (2, n))
    return {"y_true": shares[0] if soft else (shares[0] > 0.12).astype(int), "y_pred": shares[1]}


def clusters(rng, n):
    return {"y_true": rng.integers(20, size=n), "y_pred": rng.integers(20, size=n)}


def two_models(rng, n):
    rows = scores(rng, n)
    return {**rows, "y_pred": {"old": rows["y_pred"], "new": rows["y_pred"] ** 2}}


def plus(draw, keyword, column):
    return lambda rng, n: {**draw(rng, n), keyword: column(rng, n)}


def users(rng, n):
    return rng.integers(10**9, size=n)


FEATURES = {
    "Suite.multilabel(), 10 tags": (se.Suite.multilabel, table),
    "Suite.ranking(5), 10 items": (partial(se.Suite.ranking, 5), table),
    "KLDivergence, 10 classes": (se.KLDivergence, partial(table, soft=True)),
    "MASE": (se.MASE, plus(numbers, "scale", lambda rng, n: rng.random(n) + 1)),
    "IntervalScore": (partial(se.IntervalScore, 0.9), lambda rng, n: numbers(rng, n, 2)),
    "CRPS, 10 members": (se.CRPS, lambda rng, n: numbers(rng, n, 10)),
    "AdjustedRand, 20 clusters": (se.AdjustedRand, clusters),
    "PSI": (partial(se.PSI, range(100)), lambda rng, n: {"value": 100 * rng.random(n)}),
    "Jackknife(LogLoss), by user": (
        lambda: se.Jackknife(se.LogLoss()),
        plus(scores, "unit", users),
    ),
    "Compare(ROCAUC)": (lambda: se.Compare(se.ROCAUC(), ["old", "new"]), two_models),
    "TimeWindow(MAE), local months": (
        lambda: se.TimeWindow(se.MAE(), None, "1mo", tz="Europe/Paris"),
        plus(numbers, "t", lambda rng, n: np.linspace(1.6e9, 1.7e9, n)),
    ),
}


def first_row(column):
    if isinstance(column, dict):
        return {name: first_row(each) for name, each in column.items()}
    return column[0].tolist()


def life(make, draw):
    rng, m = np.random.default_rng(0), make()

    def time(action, calls):
        return duration(best_time(lambda: lambda: [action() for _ in range(calls)], 0.03) / calls)

    def counting(rows, calls):
        own = make()
        return time(lambda: own.update(**rows), calls)

    def save_and_load(path):
        m.save(path)
        se.load(path)

    m.update(**draw(rng, LARGE))
    cells = [counting(first_row(draw(rng, 1)), 500), counting(draw(rng, 32), 100)]
    cells += [counting(draw(rng, n), 1) for n in (LARGE, 10 * LARGE)]
    cells += [time(m.get, 3), time(lambda: m.fresh().merge(m), 3)]
    with tempfile.TemporaryDirectory() as folder:
        cells += [time(partial(save_and_load, Path(folder, "state.json")), 1)]
    return [*cells, size(len(pickle.dumps(m)))]


def with_interval(wrapper, metric):
    def setup():
        m, rows = wrapper(metric()), scores(np.random.default_rng(0), 10 * LARGE)
        return lambda: (m.update(**rows), m.interval(), m.get())[2]

    return setup


def comparing_memory():
    rng, race = np.random.default_rng(0), se.Compare(se.ROCAUC(), ["old", "new"])
    tracemalloc.start()
    for _ in range(100):
        race.update(**two_models(rng, LARGE))
    race.winner()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return [size(peak), peak < 100e6]


def tables():
    steps = ["One row", "32 rows", "100,000 rows", "1M rows", "get", "merge", "Save and load"]
    rows = {name: partial(life, *feature) for name, feature in FEATURES.items()}
    note = "The last four are of a state with 100,000 rows."
    yield Figures("A whole life", ["Accumulator", *steps, "Pickle's size"], rows, note)
    yield Table(
        "An interval for 1M rows",
        [
            Case(
                f"Jackknife({metric.__name__})",
                with_interval(se.Jackknife, metric),
                {"our Bootstrap": with_interval(se.Bootstrap, metric)},
                target=30,
                repeats=2,
            )
            for metric in (se.RMSE, se.LogLoss, se.ROCAUC)
        ],
    )
    compared = {"Compare(ROCAUC), 10M rows": comparing_memory}
    yield Figures("Memory of a comparison", ["Work", "Peak", "Holds"], compared)
