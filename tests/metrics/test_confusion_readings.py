"""A confusion matrix reuses the layout of its last reading, which must never show."""

from collections import Counter

import numpy as np

import streameval as se
from tests.checks import assert_close, fed


def test_each_reading_is_sorted_and_up_to_date():
    matrix, counts = se.ConfusionMatrix(), Counter()
    for truth, guess in np.random.default_rng(0).choice(list("dcba"), (200, 2)).tolist():
        matrix.update(truth, guess)
        counts[truth, guess] += 1
        expected = {}
        for (row, column), count in sorted(counts.items()):
            expected.setdefault(row, {})[column] = count
        assert_close(matrix.get(), expected)


def test_changing_a_reading_changes_no_later_one():
    matrix = fed(se.ConfusionMatrix(), [0, 1], [1, 1])
    reading = matrix.get()
    reading[0][1] = 7.0
    del reading[1]
    assert matrix.get() == {0: {1: 1.0}, 1: {1: 1.0}}
