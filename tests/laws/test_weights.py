"""A weight is a number of copies."""

import numpy as np
import pytest

import streameval as se
from tests.checks import assert_close, assert_same
from tests.subjects import SINGLES, SUBJECTS, for_each

# A confusion matrix holds the weights themselves, and the others count pairs of copies of a row.
COUNTS = {se.ConfusionMatrix, se.Rand, se.AdjustedRand, se.FowlkesMallows, se.AdjustedMutualInfo}


@for_each([subject for subject in SUBJECTS if not subject.counts_rows])
def test_a_weight_of_k_equals_k_copies(subject):
    rows = subject.rows(24)
    k = np.random.default_rng(3).integers(1, 4, len(rows))
    weighted = rows.but(w=k).into(subject.make())
    copied = rows[np.repeat(np.arange(len(rows)), k)].into(subject.make())
    assert_close([weighted.get(), weighted.total_weight], [copied.get(), copied.total_weight])


@for_each(SUBJECTS)
def test_a_row_of_weight_zero_is_absent_and_unchecked(subject):
    rows = subject.rows(30).weighted()
    absent = np.isin(np.arange(30), [0, 7, 8, 29])
    padded = rows.but(w=np.where(absent, 0, rows.w)).spoiled([0, 8])
    expected = rows[~absent].into(subject.make())
    for accumulator in padded.into(subject.make()), padded.singly_into(subject.make()):
        assert_same(accumulator, expected)
        assert accumulator.skipped == 0


@pytest.mark.parametrize("unit", [2.0**-200, 2.0**200], ids=["tiny", "huge"])
@for_each([subject for subject in SINGLES if subject.cls not in COUNTS][::2])
def test_the_unit_of_the_weights_does_not_matter(subject, unit):
    rows = subject.rows(24).weighted()
    scaled = rows.but(w=rows.w * unit).into(subject.make())
    assert_close(scaled.get(), rows.into(subject.make()).get())


@for_each(SUBJECTS)
def test_a_row_whose_truth_is_ignore_label_is_absent_and_unchecked(subject):
    rows = subject.rows(20)
    pad = "-" if rows.y_true.dtype.kind == "U" else -100
    absent = np.isin(np.arange(20), [0, 7, 19])
    padded = rows[np.arange(20)] if rows.y_pred is None else rows.spoiled([0, 7])
    padded = padded.but(y_true=padded.y_true.copy())
    padded.y_true[absent] = pad
    expected = rows[~absent].into(subject.make())
    assert_same(padded.into(subject.make(ignore_label=pad)), expected)
    assert_same(padded.singly_into(subject.make(ignore_label=pad)), expected)
