"""A long batch of plain arrays takes a way of its own, and must give what short batches give."""

import functools
import math

import numpy as np
import pytest

import streameval as se
from tests.kernels import samples

N = 40_003
batches = functools.cache(samples.batches)


@pytest.mark.parametrize("name", batches(N))
def test_one_long_batch_gives_what_short_batches_of_doubles_give(name):
    make, *arguments = batches(N)[name]
    whole, pieces = make(), make()
    whole.update(*arguments)
    for at in range(0, len(arguments[0]), 999):
        rows = [x[at : at + 999] for x in arguments]
        pieces.update(*(x if x.dtype.kind in "ib" else x.astype(float) for x in rows))
    assert (whole.n, whole.counted) == (pieces.n, pieces.counted)
    if name == "classes":
        assert np.array_equal(whole.get(), pieces.get())
    else:
        rough = name.endswith(("32", "16"))
        assert whole.get() == pytest.approx(pieces.get(), rel=1e-6 if rough else 1e-11)
    assert se.from_state_dict(whole.state_dict()).n == whole.n


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("make", [se.MSE, se.MaxError, se.MSLE, se.CalibrationRatio])
def test_a_bad_row_far_into_a_batch_is_named_or_skipped(make, bad, dtype):
    y, p = np.ones(N, dtype), np.ones(N, dtype)
    p[N - 2] = bad
    strict, lenient = make(), make(on_invalid="skip")
    with pytest.raises(ValueError, match=str(N - 2)):
        strict.update(y, p)
    lenient.update(y, p)
    assert (strict.n, lenient.n, lenient.skipped) == (0, N - 1, 1)


def test_huge_values_are_refused_even_where_their_error_is_zero():
    y = np.ones(N)
    y[-1] = 1e200
    with pytest.raises(ValueError, match="1e100"):
        se.MAE().update(y, y)


def test_a_weight_of_zero_leaves_its_row_out_and_a_negative_one_is_refused():
    m, y, w = se.MaxError(), np.ones(N), np.ones(N)
    y[-1], w[-1] = 9.0, 0.0
    m.update(y, np.zeros(N), w)
    assert (m.get(), m.n) == (1.0, N - 1)
    w[-1] = -1.0
    with pytest.raises(ValueError, match="weight"):
        m.update(y, np.zeros(N), w)


@pytest.mark.parametrize("dtype", ["i1", "i8"])
@pytest.mark.parametrize("late", [3, 100, -1])
def test_a_label_that_first_comes_far_into_a_batch_is_counted(late, dtype):
    y = (np.arange(N) % 3).astype(dtype)
    y[-1] = late
    m = se.Recall(average=None)
    m.update(y, np.zeros(N, dtype))
    assert m.get() == {0: 1.0, 1: 0.0, 2: 0.0, late: 0.0}


def test_logarithms_and_exponentials_are_right_to_the_last_digits():
    def value(make, *row):
        m = make()
        m.update(*row)
        return m.get()

    for x in np.geomspace(1e-140, 1e99, 500).tolist():
        assert value(se.MSLE, x, 0.0) == pytest.approx(math.log1p(x) ** 2, rel=1e-15, abs=0)
    for x in np.geomspace(1e-15, 0.99, 300).tolist():
        assert value(se.LogLoss, 1, x) == pytest.approx(-math.log(x), rel=5e-16, abs=0)
    for x in np.geomspace(1e-9, 700, 500).tolist():
        loss = value(functools.partial(se.LogLoss, from_logits=True), 1, x)
        assert loss == pytest.approx(math.log1p(math.exp(-x)), rel=1e-15, abs=0)


@pytest.mark.parametrize("late", [150, 10**6, -1])
def test_accuracy_takes_in_a_class_that_comes_after_the_first_block(late):
    y = np.arange(100_000) % 100
    p = y.copy()
    y[70_000:70_002], p[70_001] = late, late
    m = se.Accuracy()
    m.update(y, p)
    assert m.get() == 0.99999
    assert late in m.state_dict()["context"]["classes"]
    listed = se.Accuracy(labels=range(100))
    with pytest.raises(se.InvalidRow, match="row 70000"):
        listed.update(y, p)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("columns", [2, 3])
def test_columns_of_one_matrix_give_what_their_copies_give(columns, dtype):
    table = np.random.default_rng(0).normal(size=(N, columns)).astype(dtype)
    y, p = table[:, 0], table[:, -1]
    assert se.MAE().score(y, p) == pytest.approx(se.MAE().score(y.copy(), p.copy()), rel=1e-14)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("odd", [3.0, -0.0, -1.0, 11.0, 2.0**31, 2.0**40])
def test_labels_that_are_floats_count_as_their_integers(odd, dtype):
    y, p = np.random.default_rng(0).integers(10, size=(2, N)).astype(dtype)
    y[N - 9] = odd
    expected = se.ConfusionMatrix().score(y.astype(np.int64), p.astype(np.int64))
    assert se.ConfusionMatrix().score(y, p) == expected
    for bad, problem in (2.5, "fraction"), (np.nan, "missing"), (np.inf, "missing"):
        p[N - 5] = bad
        with pytest.raises(ValueError, match=problem):
            se.ConfusionMatrix().update(y, p)
