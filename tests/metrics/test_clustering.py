"""Cluster agreement: published values, degenerate tables, and a billion rows."""

import json
import math
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sk

import streameval as se
from streameval.metrics.chance import expected_information
from tests.checks import assert_close, fed
from tests.references import REFERENCES

REFERENCE = Path(__file__).resolve().parents[3] / "shared" / "reference"
NINE = {
    "rand": se.Rand,
    "ari": se.AdjustedRand,
    "mi": se.MutualInfo,
    "nmi": se.NormalizedMutualInfo,
    "ami": se.AdjustedMutualInfo,
    "homogeneity": se.Homogeneity,
    "completeness": se.Completeness,
    "v": se.VMeasure,
    "fowlkes_mallows": se.FowlkesMallows,
}


def all_nine():
    return se.Suite({name: cls() for name, cls in NINE.items()})


@pytest.mark.skipif(not (REFERENCE / "clustering_hpc").is_dir(), reason="needs ../shared")
def test_text_classes_and_numbered_clusters_give_the_published_values():
    [known] = json.loads((REFERENCE / "clustering_hpc/expected.json").read_text()).values()
    known |= zip(
        ("homogeneity", "completeness", "v"), known["homogeneity_completeness_v"], strict=True
    )
    rows = pd.read_csv(REFERENCE / "yardstick_hpc_cv.csv")
    clusters = 7 - 5 * rows.pred.factorize()[0]
    shards = [fed(all_nine(), rows.obs[i::3][::-1], clusters[i::3][::-1]) for i in range(3)]
    assert_close(se.merge(shards).get(), {name: known[name] for name in NINE})


@pytest.mark.parametrize("y", [[0] * 4, [0, 0, 1, 1], [0, 1, 2, 3]], ids=str)
@pytest.mark.parametrize("p", [[5] * 4, [1, 0, 1, 0], [3, 2, 1, 0]], ids=str)
def test_degenerate_clusterings_follow_scikit_learn(y, p):
    for cls in NINE.values():
        expected = REFERENCES[cls].function(np.array(y), np.array(p), np.ones(4))
        assert fed(cls(), y, p).get() == pytest.approx(expected, abs=1e-12), cls


def test_a_weight_is_a_count_even_at_a_billion_rows():
    table = [[600_000_001, 3], [150_000_000, 250_000_007], [11, 2]]
    rows, columns = np.indices((3, 2)).reshape(2, -1)
    got = fed(all_nine(), rows, columns, np.ravel(table)).get()

    def pairs(sizes):
        return sum(math.comb(int(size), 2) for size in np.ravel(sizes))

    both, a, b, n = map(pairs, (table, np.sum(table, 1), np.sum(table, 0), np.sum(table)))
    chance = Fraction(a * b, n)
    assert_close(got["ari"], float((both - chance) / (Fraction(a + b, 2) - chance)), 1e-14)
    assert_close(got["rand"], 1 - (a + b - 2 * both) / n, 1e-14)
    assert_close(got["fowlkes_mallows"], both / math.sqrt(a * b), 1e-14)
    assert_close(got["mi"], sk.mutual_info_score(None, None, contingency=np.array(table)))
    assert 0 < got["nmi"] - got["ami"] < 1e-8


def test_chance_information_at_a_billion_rows_is_that_of_chi_squared():
    rows, columns = np.array([5e8, 3e8, 2e8]), np.array([1e8, 2e8, 3e8, 4e8])
    assert 2e9 * expected_information(rows, columns, 1e9) == pytest.approx(2 * 3, rel=1e-7)


def test_the_series_and_the_sum_agree_where_one_takes_over_from_the_other():
    n, b = 1e9, 1e8
    a = 1e4 * n / b  # the mean overlap at which the series begins
    below, above = (expected_information(np.array([x]), np.array([b]), n) for x in (a - 1, a + 1))
    assert below == pytest.approx(above, rel=1e-8, abs=0)


def test_weights_below_one_are_light_rows_whatever_their_unit():
    rng = np.random.default_rng(0)
    y, p, w = rng.integers(0, 3, 60), rng.integers(0, 4, 60), rng.random(60)
    assert_close(fed(all_nine(), y, p, w / 1e9).get(), fed(all_nine(), y, p, w).get())
    assert_close(fed(all_nine(), y, p, 1 / 60).get(), fed(all_nine(), y, p).get())


@pytest.mark.parametrize("kind", [se.Homogeneity, se.Completeness, se.NormalizedMutualInfo])
def test_a_cluster_of_almost_no_weight_changes_nothing(kind):
    y, p = [0, 0, 1, 1, 1], [0, 1, 1, 1, 1]
    light = kind().score([*y, 2], [*p, 2], w=[1.0] * 5 + [5e-324])
    assert light == pytest.approx(kind().score(y, p), abs=1e-12)
