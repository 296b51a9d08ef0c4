"""The headline figures: a row at a time, small batches, ten million rows, and import time."""

import subprocess
import sys
from functools import partial

import numpy as np
import river.metrics
import torch
import torchmetrics.functional as tm
from threadpoolctl import threadpool_limits

import streameval as se
from benchmarks.harness import OURS, Case, Figures, Table, best_time, duration, race
from benchmarks.peers import SPECS, class_scores, number
from benchmarks.races import at_once, in_batches, per_row, reading_each

BASIC = ("MAE", "R2", "Accuracy", "F1")
FIVE = [SPECS[name] for name in ("MAE", "MSE", "RMSE", "MAPE", "R2")]
SUITE = number(
    lambda: se.Suite(*(spec.ours() for spec in FIVE)),
    lambda: river.metrics.base.Metrics([spec.river() for spec in FIVE]),
)
LARGE = 10_000_000


def floor(name):
    """A dot product reads both arrays once and does almost nothing else."""
    arrays = SPECS["MSE"].rows(LARGE).columns()
    contenders = {
        OURS: at_once(name, SPECS[name], None, LARGE).ours,
        "floor": lambda: partial(np.dot, *arrays),
    }
    with threadpool_limits(1):
        best, _ = race(contenders)
    return [duration(best[OURS]), duration(best["floor"]), f"{best[OURS] / best['floor']:.2f}x"]


def wide_logits(make, of_perplexity, dtype):
    """Tensors for everyone, since NumPy has no bfloat16. The peer rounds its result to `dtype`."""
    rows = class_scores(1000)["Perplexity from logits"].rows(10_000)

    def columns():
        y_true, y_pred = rows.columns("tensor")
        return y_true, y_pred.to(dtype)

    def ours():
        m, given = make(from_logits=True), columns()
        return lambda: m.update(*given) or m.get()

    def theirs():
        y_true, y_pred = columns()
        return lambda: of_perplexity(tm.text.perplexity(y_pred[None], y_true[None]).float())

    name = f"{make.__name__}, {str(dtype).removeprefix('torch.')}"
    rtol = 1e-4 if dtype is torch.float32 else 5e-2
    return Case(name, ours, {"torchmetrics": theirs}, 1.3, rtol=rtol)


def by_threads(case):
    se.set_num_threads(1)
    try:
        alone = best_time(case.ours)
    finally:
        se.set_num_threads(None)
    shared = best_time(case.ours)
    return [duration(alone), duration(shared), f"{alone / shared:.2f}x"]


def import_time():
    """Timed inside a new interpreter, so that its start-up does not flatter the ratio."""
    script = "from time import perf_counter as now; t = now(); import {}; print(now() - t)"

    def once(module):
        return float(subprocess.check_output([sys.executable, "-c", script.format(module)]))

    ours, numpy = np.min([(once("streameval"), once("numpy")) for _ in range(9)], axis=0)
    return [duration(ours), duration(numpy), f"{ours / numpy:.2f}x", bool(ours <= 1.5 * numpy)]


def tables():
    row = partial(per_row, n=50_000, seconds=0.6)
    yield Table(
        "One row",
        [
            *(row(f"{name} update", SPECS[name], 3) for name in BASIC),
            *(row(f"{name} update, get", SPECS[name], 2.5, loop=reading_each) for name in BASIC),
            row("ROCAUC update", SPECS["ROCAUC"], 8, n=200_000),
            row("Suite of five regression metrics update", SUITE, 25),
        ],
        "Time a row, from Python scalars, the loop included. river's ROCAUC keeps every distinct "
        "score; the auc section shows what that costs it.",
    )
    yield Table(
        "Batches of 256",
        [in_batches(name, SPECS[name], 15, 256, 1000, seconds=0.6) for name in ("MSE", "R2", "F1")],
        "Time a batch. streameval is given NumPy arrays and the peers tensors.",
    )
    targets = {"MAE": 2, "MSE": 2, "R2": 2, "F1": 8, "ROCAUC": 5}
    large = [at_once(name, SPECS[name], goal, LARGE, seconds=1) for name, goal in targets.items()]
    large += [
        at_once(f"{name}, float32", SPECS[name], 2, LARGE, form="float32")
        for name in ("MAE", "MSE")
    ]
    yield Table(
        "10M rows",
        large,
        "float64 and int64 unless named, in each library's own container. All may use every core.",
    )
    logits = [
        wide_logits(make, of_perplexity, dtype)
        for make, of_perplexity in ((se.Perplexity, float), (se.LogLoss, torch.log))
        for dtype in (torch.float32, torch.bfloat16)
    ]
    yield Table("Logits (10,000, 1000)", logits)
    yield Figures(
        "Threads",
        ["Work", "One thread", f"{se.get_num_threads()} threads", "Gain"],
        {case.name: partial(by_threads, case) for case in large + logits if case.name != "ROCAUC"},
    )
    yield Figures(
        "The floor",
        ["10M rows", OURS, "One thread reading both arrays", "Times the floor"],
        {name: partial(floor, name) for name in ("MSE", "R2", "F1")},
    )
    yield Figures(
        "Import",
        ["Work", OURS, "NumPy alone", "Times NumPy's", "At most 1.5x"],
        {"import": import_time},
    )
