"""A long batch in groups takes a quicker way than short ones, and must give what they give."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import streameval as se

pytestmark = pytest.mark.large
N = 150_000


def suite(**inputs):
    members = (se.RMSE, se.R2, se.MaxError, se.MAPE, se.MeanError, se.ExplainedVariance)
    return se.Suite(*(member(**inputs) for member in members))


def drawn(groups, n=N):
    rng = np.random.default_rng(0)
    y, p = 1e6 + rng.normal(size=(2, n))
    return y, p, rng.choice([0.25, 1.0, 3.0], n), (groups * rng.random(n) ** 3).astype(np.int64)


def in_pieces(m, y, p, w, by):
    for at in (slice(start, start + 30_000) for start in range(0, len(y), 30_000)):
        m.update(y[at], p[at], None if w is None else w[at], by=by[at])
    return m


def assert_alike(one, other):
    ours, theirs = one.columns(), other.columns()
    assert (one.n, one.skipped, list(ours)) == (other.n, other.skipped, list(theirs))
    for name, column in ours.items():
        if column.dtype == float:
            np.testing.assert_allclose(column, theirs[name], rtol=1e-11, atol=1e-13)
        else:
            assert column.tolist() == theirs[name].tolist()


KEYS = {
    "whole": lambda keys: keys,
    "with gaps": lambda keys: 2 * keys + 5,
    "narrow": lambda keys: keys.astype(np.int16),
    "negative": lambda keys: keys - 3,
    "sparse": lambda keys: (keys - 9) * 7_000_000_000_001,
    "high bits alone": lambda keys: keys << 45,
    "one far off": lambda keys: np.where(np.arange(len(keys)) == 77_777, 10**15, keys),
    "the lowest integer": lambda keys: np.where(keys == 2, -(2**63), keys),
    "sorted": np.sort,
    "many that come once": lambda keys: np.where(keys % 3, 0, np.arange(len(keys)) + 10**12),
    "booleans": lambda keys: keys > 5,
    "text": lambda keys: pl.Series([None if key == 2 else f"k{key}" for key in keys.tolist()]),
    "categories with a gap": lambda keys: pd.Categorical(np.where(keys == 2, np.nan, keys)),
}


@pytest.mark.parametrize("carry", KEYS.values(), ids=KEYS)
@pytest.mark.parametrize("groups", [20, 15_000])
@pytest.mark.parametrize("weighted", [False, True])
def test_one_long_batch_gives_what_its_pieces_give(carry, groups, weighted):
    y, p, w, keys = drawn(groups)
    w, by, whole = w if weighted else None, carry(keys), se.GroupBy(suite())
    pieces = in_pieces(se.GroupBy(suite()), y, p, w, by)
    whole.update(y, p, w, by=by)
    assert_alike(whole, pieces)
    whole.update(p, y, w, by=by[::-1])
    assert_alike(whole.copy(), in_pieces(pieces, p, y, w, by[::-1]))


def test_a_batch_of_several_attempts_may_end_in_unusual_rows():
    y, p, _, keys = drawn(50, 4_400_000)
    y[-1], keys[3_000_000] = np.nan, 77
    whole = se.GroupBy(suite(on_invalid="skip"))
    whole.update(y, p, by=keys)
    assert_alike(whole, in_pieces(whole.fresh(), y, p, None, keys))


@pytest.mark.parametrize("groups", [100, 60_000])
@pytest.mark.parametrize("spacing", [1, 2**40 + 1])
@pytest.mark.parametrize("weighted", [False, True])
def test_the_number_of_threads_changes_no_bit(groups, spacing, weighted):
    y, p, w, keys = drawn(groups, 600_000)
    y[::1000], p[::777] = 1e-3, 1e99
    states = []
    try:
        for threads in (1, 2, 5):
            se.set_num_threads(threads)
            m = se.GroupBy(se.Suite(*suite().members.values(), se.MSLE(), se.TweedieDeviance(1.3)))
            m.update(y, p, w if weighted else None, by=keys * spacing)
            states.append(m.state_dict())
    finally:
        se.set_num_threads(None)
    assert states[0] == states[1] == states[2]


@pytest.mark.parametrize("first", [1e9, 1e9 + 1e6])
def test_a_spread_keeps_its_digits_at_an_offset_and_after_an_outlier(first):
    keys = np.arange(N) % 2500
    y = 1e9 + np.random.default_rng(0).normal(size=N)
    y[:2500], y[keys == 7] = first, 0.1
    m = se.GroupBy(se.ResidualStd())
    m.update(y, np.zeros(N), by=keys)
    for key in range(10):
        one = se.ResidualStd()
        one.update(y[keys == key], np.zeros(N // 2500))
        assert m.get()[key] == pytest.approx(one.get(), rel=1e-13, abs=0)


@pytest.mark.parametrize("kind", [np.float32, np.float64])
def test_columns_may_be_narrow_or_strided(kind):
    y, p, w, keys = drawn(15_000)
    columns = np.stack([y - 1e6, p - 1e6, w], 1).astype(kind).T
    for rows in (columns, columns.copy()):
        whole = se.GroupBy(suite())
        whole.update(*rows, by=keys)
        assert_alike(whole, in_pieces(whole.fresh(), *rows, keys))


@pytest.mark.parametrize("groups", [20, 15_000])
@pytest.mark.parametrize("column", range(3))
def test_an_invalid_row_is_named_and_nothing_is_counted(column, groups):
    *rows, keys = drawn(groups)
    rows[column][N - 7] = np.inf
    m = se.GroupBy(se.MAE())
    with pytest.raises(se.InvalidRow) as refusal:
        m.update(*rows, by=keys)
    m.update(1.0, 2.0, by=3)
    assert (refusal.value.row, m.get()) == (N - 7, {3: 1.0})


def test_a_long_batch_finds_the_groups_that_single_rows_began():
    y, p, _, keys = drawn(20)
    keys = np.where(keys == 5, 2**50, keys)
    whole, pieces = se.GroupBy(se.MAE()), se.GroupBy(se.MAE())
    for m in (whole, pieces):
        for key in (2**50, True, "text", 7.0, None):
            m.update(1.0, 2.0, by=key)
    whole.update(y, p, by=keys)
    assert_alike(whole, in_pieces(pieces, y, p, None, keys))


def test_a_row_of_weight_zero_brings_in_no_key():
    y, p, w, keys = drawn(20)
    w[keys == 4] = 0.0
    m = se.GroupBy(se.MAE(), max_groups=19)
    m.update(y, p, w, by=keys)
    assert list(m.get()) == [key for key in range(20) if key != 4]


@pytest.mark.parametrize("spacing", [1, 2**40 + 1])
@pytest.mark.parametrize("limit", [5, 15])
def test_too_many_groups_are_refused_whole(limit, spacing):
    y, p, _, keys = drawn(20)
    m = se.GroupBy(se.MAE(), max_groups=limit)
    with pytest.raises(se.InputError, match="max_groups"):
        m.update(y, p, by=(2 * keys[::-1] // 3 + keys % 3 * 2) * spacing)
    m.update([1.0, 1.0], [2.0, 4.0], by=np.array([9, 0]))
    assert m.get() == {0: 3.0, 9: 1.0}


def test_a_batch_with_few_rows_for_each_group_is_still_refused_whole():
    y, p, _, _ = drawn(1)
    keys, m = np.arange(N) % 20_000, se.GroupBy(se.MAE())
    m.update(y, p, by=keys)
    before, y[-1] = m.state_dict(), np.nan
    with pytest.raises(se.InvalidRow):
        m.update(y, p, by=keys + 1)
    assert m.state_dict() == before
