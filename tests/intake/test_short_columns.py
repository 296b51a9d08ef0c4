"""Short columns take quick ways in once an accumulator has rows, and must give the same result."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import streameval as se
from tests.checks import assert_same, fed, refused

COLUMNS = {
    "list": np.ndarray.tolist,
    "pandas": pd.Series,
    "Polars": pl.Series,
    "Arrow": pa.array,
    "tensor": pytest.param(
        lambda values: pytest.importorskip("torch").tensor(values), marks=pytest.mark.engine
    ),
}
NULLABLE = {"list": list, "pandas": pd.Series, "Polars": pl.Series, "Arrow": pa.array}
RNG = np.random.default_rng(0)
LABELS, SCORES = RNG.integers(2, size=(2, 900)), RNG.random((2, 900))
WORK = {
    "numbers": (se.R2, *SCORES),
    "float32": (se.MAE, *SCORES.astype(np.float32)),
    "whole numbers": (se.MAE, *LABELS),
    "labels": (se.ConfusionMatrix, LABELS[0], 2 * LABELS[1]),
    "booleans": (se.F1, *LABELS.astype(bool)),
    "scores": (se.LogLoss, LABELS[0], SCORES[0]),
    "rolling": (lambda: se.Rolling(se.ROCAUC(), 7), LABELS[0], SCORES[0]),
}


@pytest.mark.parametrize("column", COLUMNS.values(), ids=COLUMNS)
@pytest.mark.parametrize("work", WORK)
@pytest.mark.parametrize("size", [1, 3, 300])
def test_a_stream_of_short_columns_equals_one_array(column, work, size):
    make, y_true, y_pred = WORK[work]
    n, metric = min(900, 30 * size), make()
    for i in range(0, n, size):
        metric.update(column(y_true[i : i + size]), column(y_pred[i : i + size]))
    assert_same(metric, fed(make(), y_true[:n], y_pred[:n]))


@pytest.mark.parametrize("column", NULLABLE.values(), ids=NULLABLE)
@pytest.mark.parametrize("rows", [1, 3])
@pytest.mark.parametrize("one", [1, 1.0])
def test_a_null_is_never_read_as_the_value_behind_it(column, rows, one):
    metric = fed(se.Accuracy(), [0, 1], [0, 1])
    with refused(metric, "missing"):
        metric.update(column([one, one, None])[-rows:], column([one] * rows))


@pytest.mark.parametrize("column", COLUMNS.values(), ids=COLUMNS)
def test_a_column_of_one_is_not_spread_over_a_longer_one(column):
    metric = fed(se.MAE(), [0.0], [1.0])
    for sizes in (1, 2), (2, 1):
        with refused(metric):
            metric.update(*(column(np.ones(size)) for size in sizes))


def test_shuffled_indexes_are_refused_in_a_later_batch_too():
    metric, y_true = fed(se.MAE(), [0.0], [1.0]), pd.Series([1.0, 2.0], ["a", "b"])
    with refused(metric, "different orders"):
        metric.update(y_true, y_true[::-1].copy())


@pytest.mark.parametrize("odd", [2**70, 2.0, True])
@pytest.mark.parametrize("n", [3, 300])
def test_a_list_of_ints_may_hold_other_labels(odd, n):
    metric = fed(se.ConfusionMatrix(), [0, 1, 2], [0, 1, 2])
    metric.update([0] * n + [odd], [0] * (n + 1))
    assert (metric[0, 0], metric[int(odd), 0]) == (n + 1, 1)


@pytest.mark.engine
def test_a_tensor_of_one_row_is_read_under_functionalize():
    torch = pytest.importorskip("torch")
    metric = fed(se.MAE(), [0.0], [0.0])

    def step(x):
        y = x.clone()
        last = y[1:]
        y.add_(1.0)
        metric.update(last, x[:1])
        return y

    torch.func.functionalize(step)(torch.tensor([1.0, 6.0]))
    assert metric.get() == 3.0


def test_tensors_of_one_value_count_as_that_row_with_its_weight():
    torch = pytest.importorskip("torch")
    loss, error = se.Mean(), se.MAE()
    for value, size in (1.0, 1), (2.0, 3), (4.0, 4), (9.0, 0):
        loss.update(torch.tensor(value, requires_grad=True), size)
        error.update(torch.tensor([value]), torch.tensor(0.0), size)
    assert (loss.get(), loss.n) == (error.get(), error.n) == (23 / 8, 3)
    with pytest.raises(ValueError, match="same number of rows"):
        error.update(torch.ones(2), torch.ones(1))
    with pytest.raises(se.InvalidRow):
        loss.update(torch.tensor(float("nan")))
