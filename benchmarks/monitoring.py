"""Windows and groups."""

from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import river.metrics
import river.utils
import sklearn.metrics

import streameval as se
from benchmarks.harness import Case, Figures, Table, best_time, duration
from benchmarks.peers import SPECS, number
from benchmarks.races import per_row, reading_each

START = 1_700_002_800  # on the hour, so that our panes and river's window end together
ROWS_A_SECOND = 16


def rolling(name):
    return number(
        lambda: se.Rolling(SPECS[name].ours(), 1000),
        lambda: river.utils.Rolling(SPECS[name].river, 1000),
    )


def reading_every_hundred(m, truths, predictions):
    for i in range(0, len(truths), 100):
        for y_true, y_pred in zip(truths[i : i + 100], predictions[i : i + 100], strict=True):
            m.update(y_true, y_pred)
        value = m.get()
    return value


def time_window(name, period, datetimes=False):
    """river takes only datetimes; we take those or seconds."""
    rows = SPECS["MAE"].rows(20_000)

    def setup(make, datetimes):
        times = START + np.arange(rows.n) / ROWS_A_SECOND
        times = ((times * 1e6).astype("datetime64[us]") if datetimes else times).tolist()
        m, columns = make(), rows.columns("list")

        def work():
            for y_true, y_pred, t in zip(*columns, times, strict=True):
                m.update(y_true, y_pred, t=t)
            return m.get()

        return work

    ours = partial(setup, lambda: se.TimeWindow(se.MAE(), period), datetimes)
    return Case(name, ours, {"river": partial(setup, river_window(period), True)}, 3, rows.n)


def river_window(period):
    return partial(river.utils.TimeRolling, river.metrics.MAE, timedelta(seconds=period))


def on_the_wall_clock():
    def stamping(m, truths, predictions):
        for y_true, y_pred in zip(truths, predictions, strict=True):
            m.update(y_true, y_pred, t=datetime.now())
        return m.get()

    spec = number(lambda: se.TimeWindow(se.MAE(), 3600), river_window(3600))
    case = per_row("TimeWindow(MAE), wall clock", spec, 3)
    case.peers = per_row("", spec, 3, loop=stamping).peers
    return case


def grouped(name, metric, peers, target, groups=1000, text=False):
    """A million rows in groups. Each peer is a function from a dict of columns to its work."""
    rows = SPECS[metric].rows(1_000_000)

    def columns():
        keys = np.random.default_rng(1).integers(groups, size=rows.n)
        if text:
            keys = pl.Series([f"region {i}" for i in range(groups)]).gather(keys)
        return dict(zip(("y", "p", "key"), (*rows.columns(), keys), strict=True))

    def ours():
        m, (y_true, y_pred, keys) = se.GroupBy(SPECS[metric].ours()), columns().values()
        return lambda: m.update(y_true, y_pred, by=keys) or m.get()

    setups = {peer: lambda make=make: make(columns()) for peer, make in peers.items()}
    return Case(name, ours, setups, target)


def polars_rmse(columns, lazy):
    frame = pl.DataFrame(columns).lazy() if lazy else pl.DataFrame(columns)
    rmse = ((pl.col("y") - pl.col("p")) ** 2).mean().sqrt()

    def work():
        result = frame.group_by("key").agg(rmse).sort("key")
        return (result.collect() if lazy else result)["y"]

    return work


def pandas_auc(columns):
    frame = pd.DataFrame(columns)
    return lambda: [
        sklearn.metrics.roc_auc_score(group["y"].to_numpy(), group["p"].to_numpy())
        for _, group in frame.groupby("key")
    ]


POLARS_RMSE = {
    "Polars": partial(polars_rmse, lazy=False),
    "Polars (lazy)": partial(polars_rmse, lazy=True),
}


def rolling_get(name):
    """A row arrives before each `get`, so that no stored result can answer it."""
    spec, times = SPECS[name], []
    columns = spec.rows(5000).columns("list")
    for window in (1000, 1_000_000):
        m = se.Rolling(spec.ours(), window)
        m.update(*spec.rows(window * 3 // 2).columns())
        times.append(best_time(lambda m=m: partial(reading_each, m, *columns)) / 5000)
    return [*map(duration, times), f"{times[1] / times[0]:.2f}x", times[1] < 2 * times[0]]


def tables():
    auc = replace(rolling("ROCAUC"), draw=SPECS["ROCAUC"].draw)
    yield Table(
        "Windows",
        [
            per_row("Rolling(MAE, 1000)", rolling("MAE"), 3),
            per_row("Rolling(MAE, 1000), get each row", rolling("MAE"), 3, loop=reading_each),
            time_window("TimeWindow(MAE), a minute", 60),
            time_window("TimeWindow(MAE), a minute, datetimes", 60, datetimes=True),
            time_window("TimeWindow(MAE), an hour", 3600),
            on_the_wall_clock(),
            per_row("Rolling(ROCAUC, 1000), get each 100", auc, 1, loop=reading_every_hundred),
        ],
        f"Time a row. Dated rows come {ROWS_A_SECOND} a second, and none leaves the hour's window, "
        "which is river's best case.",
    )
    yield Table(
        "1M rows in 1,000 groups",
        [
            grouped("GroupBy(RMSE)", "RMSE", POLARS_RMSE, 1),
            grouped("GroupBy(ROCAUC)", "ROCAUC", {"pandas with scikit-learn": pandas_auc}, 20),
        ],
    )
    yield Figures(
        "Rolling get by window size",
        ["update, get", "1,000 rows", "1,000,000 rows", "Growth", "Under 2x"],
        {name: partial(rolling_get, name) for name in ("MAE", "R2", "F1", "F1 macro, 10 classes")},
    )
