"""The search for the slowest path: every way in, every size, awkward rows, every operation."""

from collections import defaultdict
from dataclasses import replace
from functools import partial

import river.metrics
import river.stats
import sklearn.metrics as sk
import torcheval.metrics.functional as te
import torchmetrics.functional as tm

import streameval as se
from benchmarks import data, lifecycle
from benchmarks.growth import GROUP_MEMORY, GROWTH
from benchmarks.harness import Case, Table
from benchmarks.monitoring import rolling
from benchmarks.peers import SPECS, Peer, multiclass, number, score, spec
from benchmarks.races import at_once, in_batches, looping, per_row, reading_each

CONTAINERS = ("list", "NumPy", "pandas", "Polars", "Arrow", "tensor")
FAMILIES = {name: SPECS[name] for name in ("MSE", "F1", "ROCAUC")}
QUICK = {"seconds": 0.08}


def ways_in():
    for name, metric in FAMILIES.items():
        yield per_row(f"{name}, NumPy scalars", metric, 2, 5000, "NumPy scalars", **QUICK)
        for container in CONTAINERS:
            label = f"{name}, {container}"
            for size in (1, 32):
                yield in_batches(f"{label}, {size}", metric, 2, size, 200, container, **QUICK)
            yield at_once(f"{label}, 10,000", metric, 2, 10_000, container, **QUICK)
        yield in_batches(f"{name}, weighted, 32", metric, 2, 32, 200, weighted=True, **QUICK)
    for name in ("MSE", "F1"):
        # scikit-learn and torchmetrics take seconds here; the core section shows that they lose.
        peers = [p for p in SPECS[name].peers if p.library in ("rapidstats", "torcheval")]
        metric = replace(SPECS[name], peers=peers)
        for container in CONTAINERS[2:]:
            yield at_once(f"{name}, {container}, 10M", metric, 2, 10**7, container, **QUICK)


def awkward():
    macro = multiclass(10)["F1 macro"]
    for name, form in [
        ("ROCAUC", "sorted"),
        ("ROCAUC", "ties"),
        ("AveragePrecision", "sorted"),
        ("AveragePrecision", "ties"),
        ("MSE", "strided"),
        ("F1", "strided"),
    ]:
        yield at_once(f"{name}, {form}, 1M", SPECS[name], 2, 10**6, form=form)
    for form in ("sorted", "ties"):
        yield per_row(f"ROCAUC, {form}, per row", SPECS["ROCAUC"], 2, 50_000, form=form)
    for container in CONTAINERS[:-1]:
        name = f"F1 macro, long strings, {container}, 30,000"
        yield at_once(name, macro, 2, 30_000, container, form="long strings")
    yield per_row("F1 macro, long strings, per row", macro, 2, form="long strings")
    yield at_once("F1 macro, sparse ids, 1M", macro, 2, 10**6, form="sparse ids")
    for name in ("Accuracy", "F1 macro"):
        # torchmetrics would allocate 50,000 x 50,000 counts.
        many = multiclass(50_000)[name]
        many.peers = [peer for peer in many.peers if peer.library != "torchmetrics"]
        yield at_once(f"{name}, 50,000 classes, 1M", many, 2, 10**6)
        yield in_batches(f"{name}, 50,000 classes, batches of 256", many, 2, 256, 200)
    yield per_row("Accuracy, 50,000 classes, per row", multiclass(50_000)["Accuracy"], 2, 100_000)


class Absolute(se.MeanLoss):
    def loss(self, y_true, y_pred):
        return abs(y_true - y_pred)


def columns_of(draw):
    return lambda rng, n, classes: [c.reshape(n, 10) for c in draw(rng, 10 * n, classes)]


def by_hand(name, make, loop, their_make, their_loop):
    """A wrapper a row at a time, beside the few lines over river that do its job."""
    rows = SPECS["MAE"].rows(20_000)
    peers = {"river, by hand": looping(their_make, rows, loop=their_loop)}
    return Case(name, looping(make, rows, loop=loop), peers, 2, rows.n, seconds=0.1)


def our_groups(m, truths, predictions):
    for i, y_true in enumerate(truths):
        m.update(y_true, predictions[i], by=i % 100)
    return m.get()


def their_groups(groups, truths, predictions):
    for i, y_true in enumerate(truths):
        groups[i % 100].update(y_true, predictions[i])
    return [m.get() for m in groups.values()]


def our_decay(m, truths, predictions):
    for y_true, y_pred in zip(truths, predictions, strict=True):
        m.update(y_true, y_pred)
    return m.get()


def their_decay(mean, truths, predictions):
    for y_true, y_pred in zip(truths, predictions, strict=True):
        mean.update(abs(y_true - y_pred))
    return mean.get()


def our_join(m, truths, predictions):
    for i, y_pred in enumerate(predictions):
        m.predict(i, y_pred)
    for i, y_true in enumerate(truths):
        m.label(i, y_true)
    return m.get()


def wrappers():
    raw = {"multioutput": "raw_values"}
    yield at_once(
        "PerColumn(MSE), (100,000, 10)",
        spec(
            columns_of(data.numbers),
            lambda: se.PerColumn(se.MSE()),
            None,
            Peer(sk.mean_squared_error, **raw),
            Peer(te.mean_squared_error, **raw),
            Peer(tm.mean_squared_error, num_outputs=10),
        ),
        2,
        100_000,
    )
    yield at_once(
        "PerColumn(F1), (100,000, 10)",
        spec(
            columns_of(data.labels),
            lambda: se.PerColumn(se.F1()),
            None,
            Peer(sk.f1_score, average=None),
            Peer(tm.classification.multilabel_f1_score, num_labels=10, average=None),
        ),
        2,
        100_000,
    )
    yield by_hand(
        "GroupBy(MAE), per row",
        lambda: se.GroupBy(se.MAE()),
        our_groups,
        lambda: defaultdict(river.metrics.MAE),
        their_groups,
    )
    yield by_hand(
        "Decayed(MAE), per row",
        lambda: se.Decayed(se.MAE(), half_life_rows=100),
        our_decay,
        lambda: river.stats.EWMean(1 - 0.5 ** (1 / 100)),
        their_decay,
    )
    for name in ("R2", "Accuracy", "F1"):
        metric = replace(rolling(name), draw=SPECS[name].draw)
        yield per_row(f"Rolling({name}), per row", metric, 2)
        yield per_row(f"Rolling({name}), per row, get", metric, 2, loop=reading_each)
    yield in_batches("Rolling(MAE), batches of 32", rolling("MAE"), 2, 32, 300)
    yield per_row("MeanLoss subclass, per row", number(Absolute, river.metrics.MAE), 2)
    delayed = number(lambda: se.DelayedLabels(se.MAE(), ttl=600), None)
    yield per_row("DelayedLabels(MAE), per row", delayed, None, loop=our_join)
    for name, metric in {
        "Suite.regression()": number(se.Suite.regression, None),
        "Suite.binary()": score(se.Suite.binary, None),
        "Suite.multiclass()": spec(data.probabilities, se.Suite.multiclass, None, classes=10),
        "Bootstrap(MAE)": number(lambda: se.Bootstrap(se.MAE()), None),
        "Rolling(MAE)": number(lambda: se.Rolling(se.MAE(), 1000), None),
        "Decayed(MAE, 60)": number(lambda: se.Decayed(se.MAE(), 60), None),
        "TimeWindow(Suite.binary())": score(lambda: se.TimeWindow(se.Suite.binary(), 3600), None),
    }.items():
        yield per_row(f"{name}, per row", metric, None, 5000, **QUICK)
        yield at_once(f"{name}, 100,000", metric, None, 100_000, **QUICK)


def every(make, **options):
    return [make(name, metric, **options) for name, metric in SPECS.items()]


def tables():
    yield Table(
        "Ways in",
        ways_in(),
        "Up to 32 rows: time a batch, in a stream. From 10,000: construction, `update` and `get`. "
        "Peers get their native container, but everyone converts a long list, and river a batch.",
    )
    yield Table("Batches of 32", every(partial(in_batches, target=2, size=32, calls=100, **QUICK)))
    medium = partial(at_once, target=2, n=10_000, **QUICK)
    yield Table("10,000 rows", every(medium))
    weighable = {name: metric for name, metric in SPECS.items() if metric.draw is not data.values}
    yield Table("10,000 weighted rows", [medium(*row, weighted=True) for row in weighable.items()])
    yield Table("Awkward rows", awkward())
    yield Table("Wrappers and suites", wrappers())
    yield Table(
        "Update then get, per row",
        [
            per_row(name, metric, 2, 1000, loop=reading_each, **QUICK)
            for name, metric in SPECS.items()
            if metric.river and metric.draw is not data.values
        ],
    )
    holding = f"Each metric holds {lifecycle.ROWS:,} rows."
    yield Table("Construction", every(lifecycle.construction))
    yield Table("Get", every(lifecycle.reading), holding)
    yield Table("Merge", every(lifecycle.merging), f"Time a shard, one `get` included. {holding}")
    yield Table("Pickle and unpickle", every(lifecycle.pickling), holding)
    yield Table(
        "Save and load",
        [lifecycle.saving(name, metric, 50_000) for name, metric in FAMILIES.items()],
        "A file of the state of 50,000 rows. Peers write a pickle, and not atomically. The floor "
        "is to write our file's bytes atomically and durably, and to read them.",
    )
    yield GROWTH
    yield GROUP_MEMORY
