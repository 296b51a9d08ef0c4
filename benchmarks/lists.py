"""Ranked lists and forecasts, on about a million items each."""

from functools import cache, partial

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import scoringrules
import torch
from sklearn import metrics as sk
from torchmetrics import regression, retrieval
from utilsforecast import losses

import streameval as se
from benchmarks.harness import Case, Table

MILLION, K = 1_000_000, 10
DECILES = np.arange(1, 10) / 10
RANKING = {
    se.MAP: None,  # torchmetrics divides by the hits within k, and not by all the relevant items
    se.MRR: retrieval.RetrievalMRR,
    se.PrecisionAtK: retrieval.RetrievalPrecision,
    se.RecallAtK: retrieval.RetrievalRecall,
    se.HitRate: retrieval.RetrievalHitRate,
}
FORECASTS = (se.MASE, se.RMSSE, se.Coverage, se.IntervalWidth, se.IntervalScore, se.CRPS)
TIMED = {se.NDCG, *RANKING, *FORECASTS, se.WeightedQuantileLoss}


def ours(make, data, *arguments):
    def setup():
        *rows, keywords = data(*arguments)
        return lambda: make().score(*rows, **keywords)

    return setup


def peer(function, data, *arguments):
    def setup():
        *rows, _ = data(*arguments)
        return lambda: float(np.mean(function(*rows)))

    return setup


@cache
def queries(n, items):
    """Graded relevance, with something relevant in every query, and positive scores."""
    rng = np.random.default_rng(0)
    relevance = rng.choice(4, (n, items), p=[0.7, 0.15, 0.1, 0.05])
    relevance[:, 0] = np.maximum(relevance[:, 0], 1)
    return relevance, np.exp(rng.normal(0.3 * relevance)), {}


@cache
def ragged(container):
    relevance, scores, _ = queries(10_000, 200)
    lengths = np.random.default_rng(1).integers(1, 200, 10_000)
    kept, offsets = np.arange(200) < lengths[:, None], np.r_[0, lengths.cumsum()]
    hold = {"Arrow": pa.array, "Polars": pl.Series, "pandas": pa.Array.to_pandas}
    convert = hold.get(container, pa.Array.to_pylist)
    columns = (pa.LargeListArray.from_arrays(offsets, each[kept]) for each in (relevance, scores))
    return *map(convert, columns), {}


def ndcg(n, items, k, target):
    fast = partial(sk.ndcg_score, k=k, ignore_ties=True)
    name = f"NDCG{f'@{k}' if k else ''}, {n:,} queries of {items:,}"
    peers = {"scikit-learn": peer(fast, queries, n, items)}
    return Case(name, ours(partial(se.NDCG, k), queries, n, items), peers, target)


def with_torchmetrics(kind):
    relevance, scores, _ = queries(1000, 100)
    index = torch.arange(1000).repeat_interleave(100)
    rows = torch.from_numpy(scores).ravel(), torch.from_numpy(relevance > 0).ravel(), index

    def work():
        m = kind(top_k=K)
        m.update(*rows)
        return float(m.compute())

    return work


@cache
def forecasts(n, width):
    rng = np.random.default_rng(0)
    y = rng.gamma(3, 10, n)
    members = rng.normal(y[:, None], 5, (n, width))
    return y, np.sort(members) if width in (2, len(DECILES)) else members, {}


@cache
def series(keyword):
    """Series with 10 points of history and 20 of forecast, as arrays and as utilsforecast's."""
    rng, n = np.random.default_rng(0), MILLION // 20
    history, y = rng.gamma(3, 10, (n, 10)), rng.gamma(3, 10, MILLION)
    steps = np.abs(np.diff(history)) ** (1 if keyword == "scale" else 2)
    test = {"unique_id": np.arange(n).repeat(20), "y": y, "model": y + rng.normal(size=MILLION)}
    train = {"unique_id": np.arange(n).repeat(10), "y": history.ravel()}
    return test, train, steps.mean(axis=1).repeat(20)


def scaled(keyword):
    test, _, scales = series(keyword)
    return test["y"], test["model"], {keyword: scales}


def with_utilsforecast(frame):
    test, train, _ = series("scale")
    test, train = frame(test), frame({**train, "ds": np.tile(np.arange(10), MILLION // 20)})
    return lambda: losses.mase(test, ["model"], 1, train)["model"].mean()


def mase_with_scales():
    """The same work as utilsforecast does, which finds the scales from the history too."""
    test, train, _ = series("scale")
    y, p, history = (
        each.reshape(MILLION // 20, -1) for each in (test["y"], test["model"], train["y"])
    )
    return lambda: se.MASE().score(y, p, scale=np.abs(np.diff(history)).mean(axis=1))


def crps(n, members):
    def with_tensors(y, p):
        m = regression.ContinuousRankedProbabilityScore()
        m.update(torch.from_numpy(p), torch.from_numpy(y))
        return m.compute().item()

    peers = {"scoringrules": scoringrules.crps_ensemble, "torchmetrics": with_tensors}
    peers = {name: peer(function, forecasts, n, members) for name, function in peers.items()}
    return Case(f"CRPS, {n:,} of {members}", ours(se.CRPS, forecasts, n, members), peers, 2)


def beside_scoringrules(name, make, width, function):
    shape = MILLION // width, width
    peers = {} if function is None else {"scoringrules": peer(function, forecasts, *shape)}
    return Case(name, ours(make, forecasts, *shape), peers)


def tables():
    yield Table(
        "Ranked lists",
        [
            ndcg(10_000, 100, K, 4),
            ndcg(1000, 1000, K, 4),
            ndcg(50_000, 20, K, 4),
            ndcg(10_000, 100, None, 2),
            ndcg(32, 100, K, 4),
            *(
                Case(
                    f"{kind.__name__}@{K}, 1,000 queries of 100",
                    ours(partial(kind, K), queries, 1000, 100),
                    {"torchmetrics": partial(with_torchmetrics, theirs)} if theirs else {},
                )
                for kind, theirs in RANKING.items()
            ),
            *(
                Case(f"NDCG@{K}, 1M ragged items, {held}", ours(partial(se.NDCG, K), ragged, held))
                for held in ("Arrow", "Polars", "pandas", "lists")
            ),
        ],
        "scikit-learn is given `ignore_ties=True`, its quick way. We always average over ties.",
    )
    frames = {"utilsforecast (pandas)": pd.DataFrame, "utilsforecast (Polars)": pl.DataFrame}
    theirs = {name: partial(with_utilsforecast, frame) for name, frame in frames.items()}
    yield Table(
        "Forecasts",
        [
            Case("MASE, with its scales", mase_with_scales, theirs, 2),
            Case("MASE, scales given", ours(se.MASE, scaled, "scale")),
            Case("RMSSE, scales given", ours(se.RMSSE, scaled, "squared_scale")),
            crps(20_000, 50),
            crps(100_000, 10),
            crps(32, 50),
            beside_scoringrules("Coverage", se.Coverage, 2, None),
            beside_scoringrules("IntervalWidth", se.IntervalWidth, 2, None),
            beside_scoringrules(
                "IntervalScore",
                partial(se.IntervalScore, 0.9),
                2,
                lambda y, p: scoringrules.interval_score(y, p[:, 0], p[:, 1], 0.1),
            ),
            beside_scoringrules(
                "Pinball of deciles",
                partial(se.Pinball, DECILES),
                9,
                lambda y, p: scoringrules.quantile_score(y[:, None], p, DECILES),
            ),
            beside_scoringrules(
                "WeightedQuantileLoss", partial(se.WeightedQuantileLoss, DECILES), 9, None
            ),
        ],
        "A million forecast values, unless the row says otherwise.",
    )
