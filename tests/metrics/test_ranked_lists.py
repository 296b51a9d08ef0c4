"""Ranked lists: ties, unretrieved items, empty queries, and every way to hold ragged rows."""

import math

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn import metrics as sk

import streameval as se
from tests.checks import assert_close, assert_same, fed, refused
from tests.references import REFERENCES

INF = math.inf
HOLDERS = {
    "lists": list,
    "tuples": lambda rows: tuple(row and tuple(row) for row in rows),
    "arrays": lambda rows: [None if row is None else np.array(row) for row in rows],
    "arrow": pa.array,
    "arrow slice": lambda rows: pa.array([rows[-1], *rows])[1:],
    "arrow chunks": lambda rows: pa.chunked_array([pa.array(rows)[:2], pa.array(rows)[2:]]),
    "polars": pl.Series,
    "polars slice": lambda rows: pl.Series([rows[-1], *rows])[1:],
    "pandas": pd.Series,
    "pandas arrays": lambda rows: pa.array(rows).to_pandas(),
    "pandas arrow": lambda rows: pa.array(rows).to_pandas(types_mapper=pd.ArrowDtype),
}
each_holder = pytest.mark.parametrize("hold", HOLDERS.values(), ids=HOLDERS)


def ragged(n, seed=0):
    rng = np.random.default_rng(seed)
    lengths = [3, *rng.integers(0, 7, n - 1)]
    relevance = [rng.choice(3, length, p=[0.5, 0.3, 0.2]).tolist() for length in lengths]
    return relevance, [rng.choice([-INF, -1, 0, 2, INF], length).tolist() for length in lengths]


@pytest.mark.parametrize("k", [1, 2, 4, 9])
def test_heavy_ties_give_the_mean_over_all_their_orders(k):
    y, p = ragged(120, k)
    for member in fed(se.Suite.ranking(k), y, p).members.values():
        assert_close(member.get(), REFERENCES[type(member)].function(y, p, np.ones(120), k))


@pytest.mark.parametrize("k", [1, 10, None])
@pytest.mark.parametrize("shape", [(300, 40), (2, 40_000)])
def test_ndcg_equals_scikit_learn_on_ties_and_on_lists_longer_than_a_block(shape, k):
    rng = np.random.default_rng(0)
    y, w = rng.poisson(0.1, shape), rng.random(shape[0])
    p = np.round(rng.normal(y), 1)
    expected = sk.ndcg_score(y, p, k=k, sample_weight=w)
    assert_close(se.NDCG(k, empty="zero").score(y, p, w), expected)
    expected = sk.ndcg_score(2**y - 1, p, k=k)
    assert_close(se.NDCG(k, gain="exponential", empty="zero").score(y, p), expected)


@each_holder
def test_every_holder_of_ragged_lists_gives_what_single_queries_give(hold):
    y, p = ragged(30)
    expected = se.Suite.ranking(2)
    for truth, scores in zip(y, p, strict=True):
        expected.update([truth], [scores])
    assert_same(fed(se.Suite.ranking(2), hold(y), hold(p)), expected)
    late = se.DelayedLabels(se.Suite.ranking(2), ttl=60)
    late.predict(range(30), hold(p))
    late = se.from_state_dict(late.state_dict())
    late.label(range(30), hold(y))
    assert_same(late, expected)


@each_holder
def test_a_missing_list_or_item_makes_just_its_query_invalid(hold):
    y = [[1, 0], None, [0, 1, 0], [1, None], [1], [1, 0], [0, 1]]
    p = [[0.9, 0.1], [0.5], None, [0.1, 0.2], [0.3, 0.4], [0.5, None], [0.9, 0.1]]
    m = fed(se.MRR(on_invalid="skip"), hold(y), hold(p))
    assert (m.get(), m.n, m.skipped) == (0.75, 2, 5)
    with refused(m := se.MRR(), "y_true at row 1 is None", se.InvalidRow):
        m.update(hold(y), hold(p))


def test_one_long_list_among_short_ones_changes_nothing():
    y, p = ragged(9000)
    y[4000], p[4000] = [1] + [0] * 50_000, list(range(50_001))
    parts = [fed(se.MAP(), y[a:b], p[a:b]) for a, b in [(0, 4000), (4000, 4001), (4001, 9000)]]
    assert_same(fed(se.MAP(), pa.array(y), p), se.merge(parts))


def test_a_perfect_ranking_with_negative_scores_is_perfect():
    assert set(se.Suite.ranking(1).score([1, 0, 0], [-1.0, -2.0, -3.0]).values()) == {1.0}


def test_padding_changes_nothing():
    y, p = ragged(40)
    y, p = [[*row, 0] for row in y], [[*row, 0.5] for row in p]
    expected = fed(se.Suite.ranking(9), y, p)
    for truth, score, options in (0, -INF, {}), (-100, np.nan, {"ignore_label": -100}):
        rows = [
            np.array([r + [pad] * (8 - len(r)) for r in x]) for x, pad in [(y, truth), (p, score)]
        ]
        assert_same(fed(se.Suite.ranking(9, **options), *rows), expected)
        assert np.array_equal(rows[1][0, 7], score, equal_nan=True)


def test_a_list_of_one_relevance_is_not_an_index_when_it_comes_late():
    m = se.DelayedLabels(se.MRR(), ttl=60)
    m.predict([1, 2], [[0.3], [0.4]])
    m.label([1, 2], [[1], [0]])
    m.predict(3, [0.1, 0.2])
    m.label(3, 0)
    assert (m.get(), m.snapshot().left_out) == (0.75, 1)


def test_queries_with_nothing_relevant_are_left_out_and_counted():
    m = fed(se.MAP(), [[0, 0], []], [[0.1, 0.2], []])
    assert math.isnan(m.get())
    m.update([0, 1], [0.1, 0.2])
    assert (m.get(), m.n, m.left_out) == (1, 3, 2)
    assert "2 with nothing relevant" in repr(m)


@pytest.mark.parametrize(
    ("y", "p", "message"),
    [
        ([3], [[0.1, 0.2, 0.3]], "position of an item"),
        ([0.5], [[0.1, 0.2]], "position of an item"),
        ([[1], [0]], [[0.1, 0.2], [0.3, 0.4]], "one number a query"),
        ([[1, -1]], [[0.1, 0.2]], "unjudged"),
        ([[1, 0], [0, 1]], [[0.1, 0.2]], "2 queries"),
        ([[1, 0], [0, 1]], [0.1, 0.2], "list of numbers"),
        ([[1, 0]], [["a", "b"]], "number"),
        (np.ones((2, 2, 2)), np.ones((2, 2, 2)), "queries, items"),
    ],
)
def test_bad_input_is_refused_by_its_cause(y, p, message):
    with refused(m := fed(se.NDCG(), [1, 0], [0.2, 0.1]), message):
        m.update(y, p)


def test_what_cannot_take_lists_says_so():
    with pytest.raises(ValueError, match="a list a row"):
        se.PerColumn(se.NDCG())
    with pytest.raises(ValueError, match="no form of prediction in common"):
        se.Suite(se.NDCG(), se.Accuracy())
    with pytest.raises(ValueError, match="list of zeros"):
        se.DelayedLabels(se.NDCG(), ttl=60, default_label=0)


def test_the_items_of_one_query_in_two_orders_are_not_paired_by_position():
    with refused(m := se.MRR(), "different orders"):
        m.update(pd.Series({"a": 1, "b": 0}), pd.Series({"b": 0.1, "a": 0.9}))
