"""Every metric a row at a time and on a million rows, in the forms that rows come in."""

from functools import partial

import rapidstats
import torch
from torchmetrics.wrappers import BootStrapper

import streameval as se
from benchmarks import drift, lists, tags
from benchmarks.harness import Case, Table
from benchmarks.peers import BINARY, REGRESSION, SPECS, class_scores, multiclass
from benchmarks.races import at_once, per_row

MILLION = 1_000_000
REPLICATES = 200
SAMPLE = ("MAE", "MSE", "R2", "Accuracy", "F1", "ROCAUC", "AveragePrecision", "LogLoss", "Brier")


def bootstrap(name):
    spec = SPECS[name]
    rows = spec.rows(100_000)
    peers = {peer.library: peer for peer in spec.peers}

    def ours():
        m, columns = se.Bootstrap(spec.ours(), REPLICATES, seed=0), rows.columns()
        return lambda: m.update(*columns) or m.interval()

    def with_rapidstats(sampling):
        resampler = rapidstats.Bootstrap(REPLICATES, sampling_method=sampling, seed=0)
        interval = getattr(resampler, peers["rapidstats"].function.__name__)
        columns = rows.columns("Polars")
        return lambda: interval(*columns)[::2]

    def with_torchmetrics():
        peer, (y_true, y_pred) = peers["torchmetrics"], rows.columns("tensor")
        m = BootStrapper(peer.streaming(**peer.options), REPLICATES, raw=True)

        def work():
            m.update(y_pred, y_true)
            return m.compute()["raw"].float().quantile(torch.tensor([0.025, 0.975]))

        torch.manual_seed(0)
        return work

    others = {f"rapidstats ({s})": partial(with_rapidstats, s) for s in ("poisson", "multinomial")}
    # Each library draws its own replicates, so intervals agree only up to sampling noise: two
    # libraries' ends differ with a standard deviation of about 0.14% (RMSE), and this allows four.
    return Case(name, ours, {**others, "torchmetrics": with_torchmetrics}, 2, rtol=5.6e-3)


def large(specs, n=MILLION, suffix="", **options):
    return [at_once(name + suffix, spec, 2, n, **options) for name, spec in specs.items()]


def pick(specs, *names):
    return {name: specs[name] for name in names}


def tables():
    timed = {type(spec.ours()) for spec in SPECS.values()} | lists.TIMED | drift.TIMED | tags.TIMED
    if missing := set(se.METRICS.values()) - timed:
        raise LookupError(f"benchmarks/peers.py has no line for {missing}")
    text = pick(multiclass(10), "Accuracy", "F1 macro", "ConfusionMatrix")
    yield Table(
        "Per row",
        [
            *(per_row(name, spec, 2.5) for name, spec in SPECS.items()),
            *(per_row(f"{name}, strings", s, 2.5, form="strings") for name, s in text.items()),
            *(
                per_row(f"{name}, weighted", SPECS[name], 2.5, weighted=True)
                for name in ("MAE", "R2", "F1", "ROCAUC", "LogLoss")
            ),
        ],
        "Time a row, from Python scalars; class scores come as a dict.",
    )
    yield Table("1M rows", large(REGRESSION | BINARY), "Construction, `update` and `get`.")
    yield Table("1M labels of 10 classes", large(multiclass(10)))
    yield Table("1M weighted rows", large(pick(SPECS, *SAMPLE), weighted=True))
    floats = [name for name in SAMPLE if name not in ("Accuracy", "F1")]
    yield Table("1M float32 rows", large(pick(SPECS, *floats), form="float32"))
    yield Table("1M boolean labels", large(pick(SPECS, "Accuracy", "F1"), form="booleans"))
    yield Table(
        "String labels",
        large(text, 100_000, ", 100,000 rows", form="strings"),
        "Object arrays. Only scikit-learn takes text, and it is too slow to give a million rows.",
    )
    yield Table("Class scores (1M, 10)", large(class_scores(10), form="float32"), "float32.")
    yield Table(
        "Class scores (10,000, 1000)", large(class_scores(1000), 10_000, form="float32"), "float32."
    )
    yield Table(
        "Bootstrap",
        [bootstrap("ROCAUC"), bootstrap("RMSE")],
        f"A 95% interval from {REPLICATES} replicates of 100,000 rows.",
    )
