"""Every metric equals its reference implementation, which is scikit-learn wherever it can be."""

import numpy as np
import pytest
from scipy import special

import streameval as se
from tests.checks import assert_close
from tests.references import REFERENCES
from tests.rows import LARGE, Rows
from tests.subjects import BY_CLASS, SINGLES, TABLES, for_each


def test_every_public_metric_has_a_reference_and_a_form_of_input():
    exported = [getattr(se, name) for name in se.__all__]
    metrics = {cls for cls in exported if isinstance(cls, type) and issubclass(cls, se.Metric)}
    assert metrics - {se.Metric, se.MeanLoss} == set(se.METRICS.values()) == set(REFERENCES)
    assert all(BY_CLASS.values())


@for_each([*SINGLES, *TABLES])
def test_the_value_equals_the_reference(subject):
    for rows in subject.rows(150), subject.rows(150, seed=1).weighted():
        accumulator = rows.into(subject.make())
        assert_close(accumulator.get(), subject.expected(rows))
        assert accumulator.n == len(rows)
        assert_close(accumulator.total_weight, rows.weights().sum())


@for_each([*SINGLES, *TABLES])
def test_the_value_equals_the_reference_at_every_prefix(subject):
    # The first rows are where classes are missing and results undefined.
    rows, accumulator = subject.rows(9, seed=2), subject.make()
    for n in range(1, len(rows) + 1):
        rows[n - 1 : n].singly_into(accumulator)
        assert_close(accumulator.get(), subject.expected(rows[:n]), path=f"after {n} rows")


@pytest.mark.large
@for_each([singles[i] for singles in BY_CLASS.values() for i in {0, len(singles) - 1}])
def test_the_value_of_a_large_batch_equals_the_reference(subject):
    rows = subject.rows(LARGE)
    assert_close(rows.into(subject.make()).get(), subject.expected(rows))


def one_each(form):
    """For each metric that takes the form, its last variant that gives one number."""
    fitting = [s for s in SINGLES if s.form.name == form and s.own.get("average", "") is not None]
    return list({single.cls: single for single in fitting}.values())


# Kernels change with the number of classes, the dtype, and the rows left over after whole blocks.
@pytest.mark.large
@pytest.mark.parametrize(
    ("classes", "n", "dtype"),
    [(3, 4097, "f4"), (9, 1025, "f8"), (17, 513, "f4"), (48, 257, "f8"), (49, 1400, "f4")],
)
@for_each(one_each("class_scores"))
def test_any_number_of_classes_equals_the_reference(subject, classes, n, dtype):
    rng = np.random.default_rng(classes)
    y = rng.permutation(np.arange(n) % classes)
    z = rng.normal(2 * np.eye(classes)[y]).astype(dtype)
    rows = Rows(y, special.softmax(z.astype(float), axis=1))
    if classes % 3 == 0:
        rows = rows.weighted()
    expected = subject.expected(rows)
    assert_close(rows.into(subject.make()).get(), expected)
    if "from_logits" in subject.cls.INPUTS:
        # From 16 classes, the softmax of float32 logits is promised only to within 1e-6.
        for logits in z, z.astype(float):
            tolerance = 1e-6 if classes >= 16 and logits.dtype == np.float32 else 1e-12
            metric = rows.but(y_pred=logits).into(subject.make(from_logits=True))
            assert_close(metric.get(), expected, tolerance)
