"""How far each library's streaming AUC is from the exact one, and how large its state is."""

import pickle
import tempfile
from functools import cache, partial
from pathlib import Path

import numpy as np
import river.metrics
import torch
from scipy.special import expit
from sklearn.metrics import roc_auc_score
from torchmetrics.classification import BinaryAUROC

import streameval as se
from benchmarks.harness import Case, Figures, Table, size

ROWS, BATCH, SHARDS, THRESHOLDS = 500_000, 10_000, 20, 1000
READS = 20_000


def cluster(rng, margin):
    spread = rng.random(len(margin)) < 0.05
    return np.where(spread, expit(2 * margin), 0.3 + 1e-5 * np.tanh(margin / 2))


DISTRIBUTIONS = {  # the share of positives, and how a normal margin becomes a score
    "balanced": (0.5, lambda rng, margin: expit(margin)),
    "rare event": (0.001, lambda rng, margin: expit(margin - 9)),
    "saturated": (0.5, lambda rng, margin: expit(12 * margin)),
    "tied": (0.5, lambda rng, margin: expit(margin).round(2)),
    "logits": (0.5, lambda rng, margin: 4 * margin),
    "tight cluster": (0.5, cluster),
}


@cache
def sample(distribution):
    """Truths, scores and their exact AUC."""
    rng = np.random.default_rng(0)
    share, to_score = DISTRIBUTIONS[distribution]
    y_true = (rng.random(ROWS) < share).astype(np.int64)
    scores = to_score(rng, rng.normal(1.5 * y_true - 0.75))
    return y_true, scores, roc_auc_score(y_true, scores)


def streamed(y_true, scores):
    m = se.ROCAUC()
    for i in range(0, len(y_true), BATCH):
        m.update(y_true[i : i + BATCH], scores[i : i + BATCH])
    return m


def in_order(y_true, scores):
    order = np.argsort(scores)
    return streamed(y_true[order], scores[order])


def sharded(y_true, scores):
    return se.merge([streamed(y_true[i::SHARDS], scores[i::SHARDS]) for i in range(SHARDS)])


ARRIVALS = {"shuffled": streamed, "sorted": in_order, f"{SHARDS} shards": sharded}


def ours(distribution, arrival):
    y_true, scores, exact = sample(distribution)
    m = ARRIVALS[arrival](y_true, scores)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "auc.json")
        m.save(path)
        saved = path.stat().st_size
    error, (low, high) = abs(m.get() - exact), m.bounds()
    inside = low - 1e-12 <= exact <= high + 1e-12
    allowed = 1e-6 if distribution == "rare event" else 1e-5
    holds = inside and error <= allowed and high - low <= 3e-4 and saved < 1e6
    return [f"{error:.1e}", f"{high - low:.1e}", size(saved), bool(holds)]


def theirs(distribution):
    y_true, scores, exact = sample(distribution)
    river_auc = river.metrics.ROCAUC()
    for row in zip(y_true.tolist(), scores.tolist(), strict=True):
        river_auc.update(*row)
    results = [(river_auc.get(), river_auc)]
    if distribution == "logits":  # torchmetrics' thresholds lie in [0, 1]
        scores = expit(scores)
    for thresholds in (THRESHOLDS, None):
        m = BinaryAUROC(thresholds=thresholds)
        m.update(torch.from_numpy(scores), torch.from_numpy(y_true))
        results.append((m.compute().item(), m.metric_state))
    return [f"{abs(auc - exact):.1e}, {size(len(pickle.dumps(state)))}" for auc, state in results]


def reading(held):
    """A row arrives before each `get`, so that no stored result can answer it.

    Nothing is read before the clock starts, so the time includes preparing for frequent reads.
    """
    rows = list(
        zip(*(column[: held + READS].tolist() for column in sample("balanced")[:2]), strict=True)
    )

    def setup(make):
        m = make()
        for row in rows[:held]:
            m.update(*row)
        return lambda: [m.update(*row) or m.get() for row in rows[held:]][-1]

    peers = {"river": partial(setup, river.metrics.ROCAUC)}
    return Case(f"after {held:,} rows", partial(setup, se.ROCAUC), peers, 1.5, READS)


def tables():
    yield Figures(
        "streameval's AUC",
        ["Scores", "Error", "Width of bounds", "Saved state", "Holds"],
        {f"{d}, {a}": partial(ours, d, a) for d in DISTRIBUTIONS for a in ARRIVALS},
        f"{ROWS:,} rows in batches of {BATCH:,}. The target is an error of at most 1e-5 (1e-6 for "
        "rare events), inside bounds at most 3e-4 apart, in a state under 1 MB.",
    )
    yield Figures(
        "Peers' AUC",
        ["Scores", "river", f"torchmetrics, {THRESHOLDS} thresholds", "torchmetrics, every row"],
        {distribution: partial(theirs, distribution) for distribution in DISTRIBUTIONS},
        "Error and pickled state on the same rows. Neither depends on the order of arrival.",
    )
    yield Table("One row of AUC: update, get", map(reading, (1000, 10_000, 100_000)))
