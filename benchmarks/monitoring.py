"""Windows and groups."""

import gc
import tempfile
import threading
import time
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import river.metrics
import river.utils
import sklearn.metrics

import streameval as se
from benchmarks.harness import Case, Figures, Table, best_time, duration, size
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


def grouped(name, metric, peers, target, groups=1000, ids="dense", read=se.GroupBy.get):
    """A million rows in groups. Each peer is a function from a dict of columns to its work."""
    rows = SPECS[metric].rows(1_000_000)

    def columns():
        keys = np.random.default_rng(1).integers(groups, size=rows.n)
        if ids == "text":
            keys = pl.Series([f"region {i}" for i in range(groups)]).gather(keys)
        elif ids == "sparse":
            keys = np.random.default_rng(2).integers(2**60, size=groups)[keys]
        return dict(zip(("y", "p", "key"), (*rows.columns(), keys), strict=True))

    def ours():
        m, (y_true, y_pred, keys) = se.GroupBy(SPECS[metric].ours()), columns().values()
        return lambda: m.update(y_true, y_pred, by=keys) or read(m)

    setups = {peer: lambda make=make: make(columns()) for peer, make in peers.items()}
    return Case(name, ours, setups, target)


def polars_groups(value, columns, lazy):
    frame = pl.DataFrame(columns).lazy() if lazy else pl.DataFrame(columns)

    def work():
        result = frame.group_by("key").agg(value=value).sort("key")
        return (result.collect() if lazy else result)["value"]

    return work


def by_polars(value):
    return {
        "Polars": partial(polars_groups, value, lazy=False),
        "Polars (lazy)": partial(polars_groups, value, lazy=True),
    }


def pandas_auc(columns):
    frame = pd.DataFrame(columns)
    return lambda: [
        sklearn.metrics.roc_auc_score(group["y"].to_numpy(), group["p"].to_numpy())
        for _, group in frame.groupby("key")
    ]


Y, P = pl.col("y"), pl.col("p")
POLARS_RMSE = by_polars(((Y - P) ** 2).mean().sqrt())
POLARS_R2 = by_polars(1 - ((Y - P) ** 2).mean() / Y.var(ddof=0))
POLARS_F1 = by_polars(2 * (Y * P).sum() / (Y.sum() + P.sum()))


def rmse_column(m):
    return m.columns()["rmse"]


def longest_update(m, busy):
    """The longest that an update takes while another thread calls `busy`."""
    thread, longest = threading.Thread(target=busy), 0.0
    gc.collect()  # or a full collection of all the peers' modules may fall within the measurement
    began = time.perf_counter()
    thread.start()
    while thread.is_alive():
        m.update(1, 0.5, t=59.0, by=0)
        now = time.perf_counter()
        longest, began = max(longest, now - began), now
    return longest


def saving(groups=10_000, rows=60):
    """Each of a group's rows lies in a pane of its own."""
    m = se.GroupBy(se.TimeWindow(se.Suite.binary(), period=rows))
    times, keys = np.divmod(np.arange(groups * rows), groups)
    m.update(*SPECS["ROCAUC"].rows(groups * rows).columns(), t=times, by=keys)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "state.json")
        save = best_time(lambda: partial(m.save, path))
        load = best_time(lambda: partial(se.load, path))
        length, stall = path.stat().st_size, longest_update(m, partial(m.save, path))
    holds = max(save, load) < 1 and stall < 0.1 and length < 100e6
    return [duration(save), duration(load), duration(stall), size(length), bool(holds)]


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
            grouped("GroupBy(RMSE)", "RMSE", POLARS_RMSE, 2),
            grouped("GroupBy(R2)", "R2", POLARS_R2, 2),
            grouped("GroupBy(F1)", "F1", POLARS_F1, 2),
            grouped("GroupBy(RMSE), text keys", "RMSE", POLARS_RMSE, 1, ids="text"),
            grouped("GroupBy(ROCAUC)", "ROCAUC", {"pandas with scikit-learn": pandas_auc}, 20),
        ],
    )
    many = partial(grouped, metric="RMSE", peers=POLARS_RMSE, target=1.5, groups=100_000)
    yield Table(
        "1M rows in 100,000 groups",
        [
            many("GroupBy(RMSE), get"),
            many("GroupBy(RMSE), get, sparse ids", ids="sparse"),
            many("GroupBy(RMSE), columns", read=rmse_column),
            many("GroupBy(RMSE), columns, sparse ids", ids="sparse", read=rmse_column),
        ],
    )
    yield Figures(
        "Saving a large monitor",
        ["10,000 groups of 60 rows", "save", "load", "Longest update", "File", "Holds"],
        {"GroupBy(TimeWindow(Suite.binary()))": saving},
        "It holds if saving and loading take under 1 s each, an update during a save under 100 ms, "
        "and the file under 100 MB.",
    )
    yield Figures(
        "Rolling get by window size",
        ["update, get", "1,000 rows", "1,000,000 rows", "Growth", "Under 2x"],
        {name: partial(rolling_get, name) for name in ("MAE", "R2", "F1", "F1 macro, 10 classes")},
    )
