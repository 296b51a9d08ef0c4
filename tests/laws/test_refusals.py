"""What is refused leaves no trace, and what is skipped is counted."""

import numpy as np
import pytest

import streameval as se
from tests.checks import assert_same, refused, unchanged
from tests.rows import LARGE
from tests.subjects import BY_CLASS, ONE_EACH, SUBJECTS, SUITES, WRAPPED, for_each

SAMPLE = [*ONE_EACH, *SUITES, *WRAPPED]


def check_refusal(subject, n):
    # The accumulator has seen one row, so the refused batch brings new labels, groups and times.
    rows = subject.rows(n)
    accumulator = rows[:1].into(subject.make())
    with refused(accumulator, error=se.InvalidRow) as caught:
        rows.spoiled(n - 2).into(accumulator)
    assert caught.value.row == n - 2
    with refused(accumulator, error=se.InvalidRow) as caught:
        rows.but(w=np.r_[np.ones(n - 1), -1]).into(accumulator)
    assert (caught.value.argument, caught.value.row, caught.value.value) == ("w", n - 1, -1)
    with refused(accumulator, error=se.InvalidRow):
        rows.spoiled(n - 1)[n - 1 :].singly_into(accumulator)
    assert_same(rows[1:12].into(accumulator), rows[:12].into(subject.make()))


def check_skipping(subject, n):
    rows, bad = subject.rows(n).weighted(), [0, 5, 6, n - 1]
    accumulator = rows.spoiled(bad).into(subject.make(on_invalid="skip"))
    assert_same(accumulator, rows[np.delete(np.arange(n), bad)].into(subject.make()))
    columns = rows.y_true[0].size if "PerColumn" in subject.name else 1  # each is skipped apart
    assert accumulator.skipped == len(bad) * columns
    return rows.spoiled(bad), accumulator


@for_each(SUBJECTS)
def test_a_refused_update_changes_nothing(subject):
    check_refusal(subject, 20)


@pytest.mark.large
@for_each(SAMPLE)
def test_a_refused_large_update_changes_nothing(subject):
    check_refusal(subject, LARGE)


@for_each(SUBJECTS)
def test_skipped_rows_are_left_out_and_counted(subject):
    rows, batched = check_skipping(subject, 24)
    singly = rows.singly_into(subject.make(on_invalid="skip"))
    assert_same(singly, batched)
    assert singly.skipped == batched.skipped
    if singly.mergeable:
        other = rows.into(singly.fresh(shard=1))
        assert singly.merge(other).skipped == 2 * batched.skipped


@pytest.mark.large
@for_each(SAMPLE)
def test_skipped_rows_of_a_large_batch_are_left_out_and_counted(subject):
    check_skipping(subject, LARGE)


@for_each(SAMPLE)
def test_an_empty_batch_changes_nothing(subject):
    rows = subject.rows(10)
    for accumulator in subject.make(), rows.into(subject.make()):
        with unchanged(accumulator):
            rows[:0].into(accumulator)
            rows[:0].into(accumulator, np.ndarray.tolist)


@for_each(ONE_EACH)
def test_merging_another_type_is_refused_by_name(subject):
    rows = subject.rows(10)
    accumulator, good = rows.into(subject.make()), rows.into(subject.make())
    for other in ONE_EACH:
        if other.cls is not subject.cls:
            with pytest.raises(ValueError, match=other.cls.__name__):
                accumulator.merge(good, other.make())
    assert_same(accumulator, good, tolerance=0)


@pytest.mark.parametrize("cls", BY_CLASS, ids=lambda cls: cls.__name__)
def test_merging_other_options_is_refused_by_name(cls):
    first, *others = BY_CLASS[cls]
    accumulator = first.rows(10).into(first.make())
    for other in [*(subject.make() for subject in others), first.make(ignore_label=-100)]:
        differing = [k for k, v in other.options.items() if accumulator.options.get(k) != v]
        if differing:
            with refused(accumulator, "|".join(differing)):
                accumulator.merge(other)


@for_each(ONE_EACH)
def test_a_keyword_that_no_layer_uses_is_a_type_error(subject):
    rows, accumulator = subject.rows(3), subject.make()
    for extra in {"t": np.zeros(3)}, {"by": np.zeros(3, int)}:
        with refused(accumulator, error=TypeError):
            rows.but(**extra).into(accumulator)
        with refused(accumulator, error=TypeError):
            rows.but(**extra).singly_into(accumulator)
