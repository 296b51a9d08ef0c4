"""Tags, soft targets and cluster agreement, in batches and row by row."""

from functools import cache

import numpy as np
import river.metrics
import torch
from scipy import sparse, special
from sklearn import metrics as sk
from torchmetrics import classification, clustering, regression

import streameval as se
from benchmarks.harness import Case, Table

ROWS = 1000  # fed one at a time
AGREEMENTS = {
    se.Rand: sk.rand_score,
    se.FowlkesMallows: sk.fowlkes_mallows_score,
    se.MutualInfo: sk.mutual_info_score,
    se.AdjustedMutualInfo: sk.adjusted_mutual_info_score,
    se.Homogeneity: sk.homogeneity_score,
    se.Completeness: sk.completeness_score,
    se.VMeasure: sk.v_measure_score,
}
TIMED = {se.AdjustedRand, se.NormalizedMutualInfo, se.KLDivergence, *AGREEMENTS}


@cache
def tags(n, k, share=0.3):
    """True tags, their scores, and the tags that those predict."""
    rng = np.random.default_rng(0)
    y = (rng.random((n, k)) < share).astype(np.int64)
    scores = special.expit(rng.normal(4 * y - 2 + np.log(share))).astype(np.float32)
    return y, scores, (scores >= 0.5).astype(np.int64)


@cache
def clusters(n, k):
    rng = np.random.default_rng(0)
    y = rng.integers(0, k, n)
    return y, np.where(rng.random(n) < 0.7, (y + 3) % k, rng.integers(0, k, n))


@cache
def distributions(n, k):
    logits = np.random.default_rng(0).normal(size=(2, n, k)).astype(np.float32)
    return tuple(special.softmax(logits, axis=2))


def ours(make, data):
    def setup():
        m, (y, p) = make(), data()
        return lambda: (m.update(y, p), m.get())[1]

    return setup


def function(score, data, **options):
    def setup():
        y, p = data()
        return lambda: score(y, p, **options)

    return setup


def in_torch(make, data, truth_first=False):
    def setup():
        m, tensors = make(), [torch.from_numpy(each) for each in data()]
        tensors = tensors if truth_first else tensors[::-1]
        return lambda: (m.update(*tensors), m.compute().item())[1]

    return setup


def singly(make, data):
    def setup():
        m, rows = make(), list(zip(*data(), strict=True))

        def work():
            for y, p in rows:
                m.update(y, p)
            return m.get()

        return work

    return setup


def tag_f1(n, k, threshold=None):
    def data():
        y, scores, predicted = tags(n, k)
        return y, predicted if threshold is None else scores

    peers = {
        "torchmetrics": in_torch(
            lambda: classification.MultilabelF1Score(k, validate_args=False), data
        )
    }
    if threshold is None:
        peers["scikit-learn"] = function(sk.f1_score, data, average="macro")
    name = f"Macro F1, ({n:,}, {k:,}) {'tags' if threshold is None else 'float32 scores'}"
    return Case(
        name,
        ours(lambda: se.F1("macro", threshold=threshold, multilabel=True), data),
        peers,
        target=2,
    )


def sparse_f1():
    @cache
    def data():
        return [sparse.csr_array(each) for each in tags(1000, 1000, 0.005)[::2]]

    peers = {"scikit-learn": function(sk.f1_score, data, average="micro")}
    return Case(
        "Micro F1, sparse (1,000, 1,000)",
        ours(lambda: se.F1("micro", multilabel=True), data),
        peers,
    )


def agreement(cls, score, peer, k, target=None):
    def data():
        return clusters(1_000_000, k)

    peers = {"scikit-learn": function(score, data)}
    if peer is not None:
        peers["torchmetrics"] = in_torch(peer, data)
    return Case(f"{cls.__name__}, 1M rows in {k:,} clusters", ours(cls, data), peers, target=target)


def batches():
    yield from (tag_f1(10_000, 100), tag_f1(10_000, 100, 0.5), tag_f1(100_000, 10), tag_f1(64, 20))
    yield sparse_f1()
    yield agreement(se.AdjustedRand, sk.adjusted_rand_score, None, 10, target=10)
    yield agreement(se.AdjustedRand, sk.adjusted_rand_score, None, 100, target=10)
    yield agreement(
        se.NormalizedMutualInfo,
        sk.normalized_mutual_info_score,
        clustering.NormalizedMutualInfoScore,
        10,
    )
    yield from (agreement(cls, score, None, 10) for cls, score in AGREEMENTS.items())

    def data():
        return distributions(10_000, 100)

    peers = {"torchmetrics": in_torch(regression.KLDivergence, data, truth_first=True)}
    yield Case("KLDivergence, (10,000, 100) float32", ours(se.KLDivergence, data), peers)


def rows():
    def dicts():
        names = [f"tag {i}" for i in range(10)]
        return [
            [dict(zip(names, row, strict=True)) for row in (each == 1).tolist()]
            for each in tags(ROWS, 10)[::2]
        ]

    def pairs():
        return [each.tolist() for each in clusters(20 * ROWS, 10)]

    multioutput = river.metrics.multioutput
    for name, make, peer, data, per in [
        (
            "Macro F1, a dict of 10 tags",
            lambda: se.F1("macro", multilabel=True),
            lambda: multioutput.MacroAverage(river.metrics.F1()),
            dicts,
            ROWS,
        ),
        (
            "Exact match, a dict of 10 tags",
            lambda: se.Accuracy(multilabel=True),
            multioutput.ExactMatch,
            dicts,
            ROWS,
        ),
        ("AdjustedRand", se.AdjustedRand, river.metrics.AdjustedRand, pairs, 20 * ROWS),
    ]:
        yield Case(name, singly(make, data), {"river": singly(peer, data)}, target=2.5, per=per)


def tables():
    yield Table("Tags, soft targets and clusters, in one batch", batches())
    yield Table("Tags and clusters, row by row", rows())
