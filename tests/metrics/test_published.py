"""Published values for public data sets: NIST's, pROC's and yardstick's, and scikit-learn's."""

import json
import math
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from pyarrow import csv

import streameval as se
from tests.checks import assert_close, fed

FOLDER = Path(__file__).resolve().parents[3] / "shared" / "reference"
if not FOLDER.is_dir():
    pytest.skip("the reference data sets are not here", allow_module_level=True)


def get(metric):
    return metric.get()


def residual_sd(metric):
    return math.sqrt(metric.ssr / (metric.n - metric.options["n_features"] - 1))


# The name in expected.json: our metric, and how to read the listed value from it.
ON_PREDICTIONS = {
    "mae": (se.MAE, get),
    "mse": (se.MSE, get),
    "rmse": (se.RMSE, get),
    "mape": (se.MAPE, lambda m: m.get() / 100),
    "r2": (se.R2, get),
    "adjusted_r2": (se.AdjustedR2, get),
    "residual_sd": (se.AdjustedR2, residual_sd),
    "sse": (se.R2, lambda m: m.ssr),
    "y_true_sd": (se.R2, lambda m: math.sqrt(m.sst / (m.n - 1))),
    "y_true_mean": (se.Mean, get),
    "pearson_r_squared": (se.PearsonR, lambda m: m.get() ** 2),
    "accuracy": (se.Accuracy, get),
    "balanced_accuracy": (se.BalancedAccuracy, get),
    "kappa": (se.CohenKappa, get),
    "mcc": (se.MCC, get),
    "precision": (se.Precision, get),
    "recall": (se.Recall, get),
    "specificity": (se.Specificity, get),
    "npv": (se.NPV, get),
    "f1": (se.F1, get),
    "fbeta": (se.FBeta, get),
    "tp": (se.ConfusionMatrix, lambda m: m.tp),
    "fp": (se.ConfusionMatrix, lambda m: m.fp),
    "fn": (se.ConfusionMatrix, lambda m: m.fn),
    "tn": (se.ConfusionMatrix, lambda m: m.tn),
    "confusion_matrix": (
        se.ConfusionMatrix,
        lambda m: [[m[a, b] for b in m.options["labels"]] for a in m.options["labels"]],
    ),
}
ON_SCORES = {
    "roc_auc": (se.ROCAUC, get),
    "average_precision": (se.AveragePrecision, get),
    "log_loss": (se.LogLoss, get),
    "brier": (se.Brier, get),
    "delong_variance": (se.ROCAUC, lambda m: m.variance()),
    "delong_lower": (se.ROCAUC, lambda m, level: m.interval(level)[0]),
    "delong_upper": (se.ROCAUC, lambda m, level: m.interval(level)[1]),
}
EXPECTED = [
    pytest.param(dataset, entry, id=f"{dataset['file'][:-4]}-{entry['metric']}-{index}")
    for dataset in json.loads((FOLDER / "expected.json").read_text())
    for index, entry in enumerate(dataset["expected"])
    if entry["options"].get("multi_class") != "ovo"  # one-against-one AUC is not offered
]


@cache
def table(name):
    return csv.read_csv(FOLDER / name).to_pandas()  # Arrow rounds every number correctly


@pytest.mark.parametrize(("dataset", "entry"), EXPECTED)
def test_merged_shards_reproduce_the_listed_value(dataset, entry):
    name, options, rows = entry["metric"], dict(entry["options"]), table(dataset["file"])
    roles = {**dataset["roles"], **options.pop("roles", {})}
    for key, keep in ("where", True), ("where_not", False):
        for column, wanted in options.pop(key, {}).items():
            rows = rows[rows[column].isin(np.atleast_1d(wanted)) == keep]
    weight, halved = options.pop("weight", None), options.pop("scale_by_half", False)
    level = [options.pop("level")] if "level" in options else []
    options.pop("multi_class", None)
    if "kappa_weights" in options:
        options["weights"] = options.pop("kappa_weights")
    if dataset["positive_label"] is not None:
        options["pos_label"] = dataset["positive_label"]
    if "classes" in roles:
        options["labels"] = roles["classes"]

    cls, read = {**ON_PREDICTIONS, **ON_SCORES}[name]
    columns = [roles["y_true"], roles["score" if name in ON_SCORES else "y_pred"]]
    shards = [
        fed(cls(**options), *(part[c] for c in columns[: 1 if cls is se.Mean else 2]), w=w)
        for part in (rows[:1], rows[1:20], rows[20:])
        for w in [part[weight] if weight else None]
    ]
    value = read(se.merge(shards), *level)
    if "abs_tolerance" in entry:
        assert abs((value / 2 if halved else value) - entry["value"]) <= entry["abs_tolerance"]
    else:
        assert_close(value, entry["value"])
        assert np.allclose(value, entry["value"], rtol=1e-11, atol=0) or entry["value"] == 0
