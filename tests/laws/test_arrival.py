"""The number is the same however the rows arrived."""

import itertools

import numpy as np
import pytest

import streameval as se
from tests.checks import assert_close, assert_same, refused, unchanged
from tests.rows import LARGE
from tests.subjects import MERGEABLE, ONE_EACH, ORDERED, SUBJECTS, SUITES, WRAPPED, for_each


def pieces(rows, cuts):
    return [rows[a:b] for a, b in itertools.pairwise([0, *cuts, len(rows)])]


def shards_of(template, parts):
    return [part.into(template.fresh(shard=i)) for i, part in enumerate(parts)]


@for_each(SUBJECTS)
def test_single_rows_and_uneven_batches_equal_one_batch(subject):
    for rows in subject.rows(40), subject.rows(40, seed=1).weighted():
        whole = rows.into(subject.make())
        assert_same(rows.singly_into(subject.make()), whole)
        batched = subject.make()
        for part in pieces(rows, [1, 3, 3, 12, 31]):
            part.into(batched)
        assert_same(batched, whole)


@for_each(MERGEABLE)
def test_any_order_split_and_merge_tree_agree(subject):
    rng = np.random.default_rng(2)
    rows = subject.rows(48).weighted()
    whole = rows.into(subject.make())
    for ordered in rows, rows[rng.permutation(len(rows))]:
        shards = shards_of(subject.make(), pieces(ordered, [1, 4, 4, 13, 30]))
        assert_same(se.merge(reversed(shards)), whole)
        while len(shards) > 1:
            taken = shards.pop(rng.integers(len(shards)))
            shards[rng.integers(len(shards))].merge(taken)
        assert_same(shards[0], whole)


@for_each(MERGEABLE)
def test_a_merge_leaves_its_sources_alone_and_shares_nothing_with_them(subject):
    rows = subject.rows(40)
    first, second, later = pieces(rows, [9, 28])
    a, b = shards_of(subject.make(), [first, second])
    target = subject.make().fresh(shard=2)
    with unchanged(a, b):
        assert target.merge(a, b) is target
        later.into(target)
    with unchanged(target):
        later.into(a)
        b.reset()
    assert_same(target, rows.into(subject.make()))


@for_each(MERGEABLE)
def test_the_empty_state_is_neutral_on_either_side(subject):
    full = subject.rows(20).weighted().into(subject.make())
    assert full.mergeable
    assert_same(full.copy().merge(subject.make()), full)
    assert_same(subject.make().merge(full), full)
    assert_same(subject.make().merge(subject.make()), subject.make())


@for_each(ORDERED)
def test_what_depends_on_the_order_of_rows_merges_only_through_a_snapshot(subject):
    a, b = (subject.rows(30, seed).into(subject.make()) for seed in (0, 1))
    assert not a.mergeable
    with refused(a, "snapshot"):
        a.merge(b)
    merged = se.merge([a.snapshot(), b.snapshot()])
    assert_close([merged.n, merged.total_weight], [a.n + b.n, a.total_weight + b.total_weight])


@for_each(SUBJECTS)
def test_reading_changes_no_later_result(subject):
    watched, left_alone = subject.make(), subject.make()
    for part in pieces(subject.rows(24), [1, 10]):
        part.into(watched).get()
        watched.flat(), repr(watched), watched.state_dict()
        part.into(left_alone)
    assert_same(watched, left_alone, tolerance=0)


@for_each(SUBJECTS)
def test_the_callers_arrays_are_neither_changed_nor_kept(subject):
    rows = subject.rows(20).weighted()
    lent = rows[np.arange(20)]
    accumulator = lent.into(subject.make())
    for name, column in lent.columns().items():
        assert np.array_equal(column, rows.columns()[name])
        column[:] = column[0]
    assert_same(accumulator, rows.into(subject.make()), tolerance=0)


@pytest.mark.large
@for_each([*ONE_EACH, *SUITES, *WRAPPED])
def test_a_large_batch_equals_small_ones(subject):
    earlier, rows = subject.rows(30, seed=1), subject.rows(LARGE).weighted()
    whole, batched = earlier.into(subject.make()), earlier.into(subject.make())
    rows.into(whole)
    for part in pieces(rows, [255, 512, 5000, 20_001]):
        part.into(batched)
    assert_same(whole, batched)


@pytest.mark.large
@for_each([*SUITES, *WRAPPED[::3]])
def test_batches_that_end_at_the_edge_of_a_block_are_like_any_other(subject):
    sizes = [7, 8, 9, 255, 256, 257, 1023, 1024, 1025, 4095, 4097, 32767, 32768, 32769]
    rows = subject.rows(sum(sizes))
    if rows.y_pred is not None and rows.y_pred.dtype == float:
        rows = rows.but(y_pred=rows.y_pred.astype("f4"))
    batched = subject.make()
    for part in pieces(rows, np.cumsum(sizes)[:-1]):
        part.into(batched)
    assert_same(batched, rows.but(w=np.ones(len(rows))).into(subject.make()))
