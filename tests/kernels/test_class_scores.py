"""Rows of class scores are reduced in tiles or one by one, by their length and their number."""

import numpy as np
import pytest
from scipy.special import log_softmax

import streameval as se

CLASSES = [2, 3, 4, 5, 7, 31, 32, 33, 63, 64, 65, 100, 129, 2049]
ROWS = 70  # two tiles, and some rows left over


def tied(classes, dtype):
    rng = np.random.default_rng(classes)
    scores = rng.integers(-classes // 4 - 1, 1, (ROWS, classes)).astype(dtype)
    scores[:, 1:][rng.random((ROWS, classes - 1)) < 0.1] = -np.inf
    return scores


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("classes", CLASSES)
def test_the_first_of_the_highest_scores_wins(classes, dtype):
    scores = tied(classes, dtype)
    best = scores.argmax(1)
    assert se.Accuracy().score(best, scores) == 1.0
    expected = -log_softmax(scores.astype(float), 1)[np.arange(ROWS), best].mean()
    assert se.LogLoss(from_logits=True).score(best, scores) == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("classes", CLASSES[:-1])
def test_a_nan_in_any_column_spoils_its_own_row_alone(classes, dtype):
    for column in range(classes):
        scores = tied(classes, dtype)
        best = scores.argmax(1)
        scores[[column % 64, ROWS - 1], column] = np.nan
        metric = se.Accuracy(on_invalid="skip")
        metric.update(best, scores)
        assert (metric.get(), metric.n) == (1.0, ROWS - 2)
