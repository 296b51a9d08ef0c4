"""The values that each metric is defined on."""

import math
import pickle

import numpy as np
import pytest

import streameval as se
from tests.checks import fed, refused
from tests.intake.carriers import each_size

# A metric, a valid row, and a row just outside its domain in one argument.
OUTSIDE = [
    (se.MAE, (1e100, -1e100), "y_true", 1.0001e100),
    (se.R2, (1e100, -1e100), "y_pred", -1.0001e100),
    (se.MSLE, (0, -0.999), "y_pred", -1),
    (se.RMSLE, (-0.999, 0), "y_true", -1),
    (lambda **o: se.TweedieDeviance(-1, **o), (-5, 1e-9), "y_pred", 0),
    (lambda **o: se.TweedieDeviance(1, **o), (0, 1), "y_true", -1e-9),
    (lambda **o: se.TweedieDeviance(1.5, **o), (0, 1), "y_pred", 0),
    (lambda **o: se.TweedieDeviance(2, **o), (1e-9, 1), "y_true", 0),
    (se.LogLoss, (1, 1.0), "y_pred", 1.0002),
    (se.Brier, (1, 0.0), "y_pred", -0.0002),
    (se.CalibrationError, (0, 1.0), "y_pred", 1.5),
    (se.NormalizedEntropy, (0, -0.0), "y_pred", -0.5),
    (se.MAE, (1, 2), "w", -5e-324),
    (se.Accuracy, (1, 1), "w", math.inf),
]


@each_size
@pytest.mark.parametrize(("make", "valid", "argument", "value"), OUTSIDE)
def test_a_value_outside_the_domain_is_named_with_its_row(make, valid, argument, value, n):
    columns = {"y_true": np.full(n, valid[0], float), "y_pred": np.full(n, valid[1], float)}
    columns["w"] = np.ones(n)
    metric = fed(fed(make(), *valid), **columns)
    columns[argument][[n - 5, n - 1]] = value
    with refused(metric, error=se.InvalidRow) as caught:
        metric.update(**columns)
    error = caught.value
    assert (error.argument, error.row, error.value) == (argument, n - 5, value)
    assert all(part in str(error) for part in (argument, str(n - 5), error.reason))
    with refused(metric, argument, se.InvalidRow):
        metric.update(**{name: column[-1].item() for name, column in columns.items()})
    lenient = fed(make(on_invalid="skip"), **columns)
    assert (lenient.n, lenient.skipped) == (n - 2, 2)


def test_the_first_bad_row_is_the_one_reported():
    with pytest.raises(se.InvalidRow) as caught:
        se.MAE().update([1, 2, math.nan], [1, math.nan, 3], [1, 1, -1])
    assert (caught.value.argument, caught.value.row) == ("y_pred", 1)


def test_the_error_can_cross_a_process_boundary():
    with pytest.raises(se.InvalidRow) as caught:
        se.MAE().update([1, 2], [1, math.inf])
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.row, error.value, str(error)) == (1, math.inf, str(caught.value))


PROBABILITY_METRICS = [
    se.LogLoss,
    se.Brier,
    se.CalibrationError,
    lambda: se.ROCAUC(average="macro"),
    lambda: se.AveragePrecision(average="macro"),
]


@pytest.mark.parametrize("make", PROBABILITY_METRICS)
@pytest.mark.parametrize("row", [[0.3, 0.3, 0.3], [0.5, 0.5, 0.1], [1.2, -0.2, 0], [2, 1, -3]])
def test_class_probabilities_must_be_a_distribution(make, row):
    with refused(metric := make(), "from_logits", se.InvalidRow) as caught:
        metric.update([0, 1], [[0.2, 0.3, 0.5], row])
    assert (caught.value.argument, caught.value.row) == ("y_pred", 1)
    with refused(metric, error=se.InvalidRow):
        metric.update(0, dict(enumerate(row)))


@pytest.mark.parametrize("classes", [2, 3, 40])
def test_probabilities_rounded_to_bfloat16_still_sum_to_one(classes):
    bfloat16 = pytest.importorskip("ml_dtypes").bfloat16
    p = np.random.default_rng(0).dirichlet(np.ones(classes), 200).astype(bfloat16).astype(float)
    assert fed(se.LogLoss(), np.zeros(200, int), p).n == 200


def test_label_metrics_take_any_class_scores():
    for metric in se.Accuracy(), se.TopKAccuracy(1):
        assert fed(metric, [0, 1], [[-3, -9, -4], [50, 700, 1]]).get() == 1
