"""Published values for ranked lists and forecasts: trec_eval's, the M4 competition's and fpp3's."""

import json

import numpy as np
import polars as pl
import pytest
from scipy.stats import norm

import streameval as se
from tests.checks import fed
from tests.metrics.test_published import FOLDER

TREC = {
    "map": se.MAP(),
    "recip_rank": se.MRR(),
    "P_10": se.PrecisionAtK(10),
    "recall_100": se.RecallAtK(100),
    "ndcg": se.NDCG(),
    "ndcg_cut_10": se.NDCG(10),
    "map_cut_10": se.MAP(10),
    "success_1": se.HitRate(1),
    "success_10": se.HitRate(10),
}


def expected(name, source):
    values = json.loads((FOLDER / name / "expected.json").read_text())
    return next(value for key, value in values.items() if key.startswith(source))


def close(value, within=1e-9):
    return pytest.approx(value, abs=within, rel=1e-12)


def test_trec_eval():
    # trec_eval breaks ties by name, and so does a score made of the place in that order.
    rows = pl.read_csv(FOLDER / "trec_binary/rows.csv").sort("score", "doc").with_row_index()
    rows = rows.with_columns(untied=pl.col("score") * 0 + pl.col("index")).fill_null(-np.inf)
    lists = rows.group_by("query").agg("relevance", "score", "untied")
    m = fed(se.GroupBy(se.Suite(TREC)), lists["relevance"], lists["untied"], by=lists["query"])
    for query, values in m.get().items():
        exact = expected("trec_binary", "pytrec_eval")[str(query)]
        assert values == close({name: exact[name] for name in TREC})
    published = expected("trec_binary", "published")["all"]
    tied = se.Suite(TREC).score(lists["relevance"], lists["score"])
    assert tied == close({name: published[name] for name in TREC}, 5e-5)


def test_m4_weekly():
    rows = pl.read_csv(FOLDER / "m4_weekly/test.csv")
    rows = rows.join(pl.read_csv(FOLDER / "m4_weekly/series.csv"), "unique_id")
    y, naive, scale = (rows[name].to_numpy() for name in ("y", "naive", "scale_abs"))
    spread = (rows["sigma"] * rows["h"].sqrt()).to_numpy()
    bounds = norm.ppf([0.025, 0.975], naive[:, None], spread[:, None])
    assert {
        "naive_mase": se.MASE().score(y, naive, scale=scale),
        "naive_smape": se.SMAPE().score(y, naive),
        "naive_msis": se.IntervalScore(0.95).score(y / scale, bounds / scale[:, None]),
        "naive_acd": abs(se.Coverage().score(y, bounds) - 0.95),
    } == close(expected("m4_weekly", "published"), 5e-4)
    score = expected("m4_weekly", "scoringrules")["interval_score"]
    assert se.IntervalScore(0.95).score(y, bounds) == close(score)
    each = se.GroupBy(se.RMSSE()).score(
        y, naive, by=rows["unique_id"], squared_scale=rows["scale_sq"]
    )
    assert np.mean([*each.values()]) == close(expected("m4_weekly", "utils")["rmsse"]["naive"])
    deciles = np.arange(1, 10) / 10
    loss = se.WeightedQuantileLoss(deciles).score(
        y, norm.ppf(deciles, naive[:, None], spread[:, None])
    )
    assert loss == close(expected("m4_weekly", "gluonts")["mean_wql_deciles"])


def test_fpp3_google():
    rows = pl.read_csv(FOLDER / "fpp3_google/forecast.csv")
    values, members = expected("fpp3_google", "scoringrules"), rows.drop("y", "mean", "sd")
    assert se.CRPS().score(rows["y"], members) == close(values["crps_ensemble_nrg"])
    assert se.CRPS(fair=True).score(rows["y"], members) == close(values["crps_ensemble_fair"])
    y, mean, sd, *_ = rows.row(0)
    bounds = norm.ppf([0.1, 0.9], mean, sd)
    assert se.IntervalScore(0.8).score(y, bounds) == close(values["winkler_80"])
    assert 2 * se.Pinball([0.1]).score(y, bounds[:1]) == close(values["quantile_score_0.1"])


def test_fpp3_beer():
    beer = pl.read_csv(FOLDER / "fpp3_beer/beer.csv")["beer"].to_numpy()
    train, test = beer[:64], beer[64:]
    scale = np.abs(train[4:] - train[:-4]).mean()
    mase = se.MASE().score(test, np.resize(train[-4:], 10), scale=scale)
    assert mase == close(expected("fpp3_beer", "forecast")["snaive"]["MASE"])
