"""A batch needs no memory in proportion to its size, and is not kept."""

import tracemalloc
import weakref

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import streameval as se
from tests.checks import fed
from tests.intake.carriers import LAYOUTS, each_size
from tests.rows import FORMS, Rows


@pytest.fixture(autouse=True)
def one_thread():
    """A helper thread may hold one block while the next is read, which moves the peak by chance."""
    se.set_num_threads(1)
    yield
    se.set_num_threads(None)


def peak_bytes(action):
    tracemalloc.start()
    try:
        action()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def assert_flat(make, rows, carry):
    """Past every fixed buffer, more rows take under a quarter of a byte more each."""
    peaks = []
    for copies in 400, 1300:
        columns = {k: carry(np.concatenate([c] * copies)) for k, c in rows.columns().items()}
        peaks.append(peak_bytes(lambda columns=columns: Rows(**columns).into(make())))
    assert peaks[1] - peaks[0] < 900 * len(rows) / 4


CARRIERS = {
    "plain": np.asarray,
    "float16": lambda column: column.astype("f2"),
    "float32": lambda column: column.astype("f4"),
    "masked": lambda column: np.ma.array(column, mask=np.zeros(column.shape, bool)),
    "pandas": pd.Series,
    "polars": pl.Series,
    "arrow": pa.array,
    **{name: LAYOUTS[name] for name in ("strided", "byte-swapped", "unaligned", "column")},
}


@pytest.mark.large
@pytest.mark.parametrize("carrier", CARRIERS)
def test_extra_memory_does_not_grow_with_the_batch(carrier):
    assert_flat(se.R2, FORMS["numbers"].rows(1000).weighted(), CARRIERS[carrier])
    assert_flat(se.F1, FORMS["binary"].rows(1000), CARRIERS[carrier])


@pytest.mark.large
@pytest.mark.parametrize(
    ("make", "form"),
    [
        (se.Suite.regression, "numbers"),
        (se.Suite.binary, "scores"),
        (lambda: se.Suite(se.LogLoss(), se.Accuracy()), "class_scores"),
        (lambda: se.Rolling(se.MAE()), "numbers"),
        (lambda: se.Bootstrap(se.MAE(), replicates=3), "numbers"),
    ],
)
def test_suites_and_wrappers_need_no_more(make, form):
    assert_flat(make, FORMS[form].rows(1000), np.asarray)


@pytest.mark.large
def test_tables_that_cannot_be_flattened_in_place_are_not_copied():
    rng = np.random.default_rng(0)
    images = Rows(rng.integers(0, 3, (10, 10, 10)), rng.normal(size=(10, 3, 10, 10)))
    for make, rows, carry in [
        (lambda: se.Accuracy(class_axis=1), images, np.asarray),
        (se.MAE, Rows(*rng.random((2, 250, 4))), np.asfortranarray),
    ]:
        peaks = []
        for copies in 100, 1000:
            y, p = (carry(np.concatenate([c] * copies)) for c in (rows.y_true, rows.y_pred))
            peaks.append(peak_bytes(lambda y=y, p=p, make=make: make().update(y, p)))
        assert peaks[1] - peaks[0] < 900_000 / 4


@pytest.mark.large
@pytest.mark.parametrize(
    "make", [se.ConfusionMatrix, se.MCC, lambda: se.CohenKappa("quadratic"), se.BalancedAccuracy]
)
def test_fifty_thousand_classes_are_cheap(make):
    y = np.arange(50_000)
    metric = make()
    assert peak_bytes(lambda: fed(metric, y, np.roll(y, 1)).get()) < 1000 * len(y)


@each_size
@pytest.mark.parametrize("make", [se.Suite.binary, lambda: se.Rolling(se.ROCAUC(), rows=5)])
def test_the_callers_array_is_let_go(make, n):
    metric, scores = make(), np.full(n, 0.5)
    alive = weakref.ref(scores)
    metric.update(np.ones(n), scores)
    del scores
    assert alive() is None
