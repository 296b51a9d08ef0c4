"""Where river defines a metric as we do, the two agree all along a stream."""

from importlib.metadata import version

import pytest

import streameval as se
from tests.checks import assert_close
from tests.rows import FORMS

river = pytest.importorskip("river.metrics")

PAIRS = [
    *[(name, name, {}, "numbers") for name in ("MAE", "MSE", "RMSE", "RMSLE", "MAPE", "SMAPE")],
    ("R2", "R2", {}, "numbers"),
    *[(name, name, {}, "binary") for name in ("Precision", "Recall", "F1", "Jaccard", "MCC")],
    *[(n, n, {}, "text") for n in ("Accuracy", "BalancedAccuracy", "CohenKappa", "GeometricMean")],
    *[
        (name, average.title() + name, {"average": average}, "text")
        for name in ("Precision", "Recall", "F1", "Jaccard")
        for average in ("macro", "micro", "weighted")
    ],
    ("LogLoss", "LogLoss", {}, "scores"),
]


@pytest.mark.parametrize(("name", "theirs", "options", "form"), PAIRS, ids=[p[1] for p in PAIRS])
def test_agrees_with_river_at_every_prefix(name, theirs, options, form):
    ours, theirs = getattr(se, name)(**options), getattr(river, theirs)()
    rows = FORMS[form].rows(80)
    for n, row in enumerate(zip(rows.y_true.tolist(), rows.y_pred.tolist(), strict=True)):
        ours.update(*row)
        theirs.update(*row)
        if n >= 25:  # before every class has been seen, river gives 0 for what is undefined
            assert_close(ours.get(), theirs.get())


@pytest.mark.skipif(version("river").startswith("0.27."), reason="river 0.27 only approximates it")
def test_roc_auc_is_rivers_with_ties_and_weights():
    ours, theirs = se.ROCAUC(), river.ROCAUC()
    rows = FORMS["scores"].rows(80)
    for n, (y, score) in enumerate(zip(rows.y_true.tolist(), rows.y_pred.tolist(), strict=True)):
        row = y, round(score, 1), 1 + n % 3
        ours.update(*row)
        theirs.update(*row)
        if n >= 25:
            assert_close(ours.get(), theirs.get())


def test_log_loss_of_probability_dicts_is_rivers_cross_entropy():
    ours, theirs = se.LogLoss(), river.CrossEntropy()
    rows = FORMS["class_scores"].rows(40)
    for y, p in zip(rows.y_true.tolist(), rows.y_pred.tolist(), strict=True):
        row = "abcd"[y], dict(zip("abcd", p, strict=True))
        ours.update(*row)
        theirs.update(*row)
        assert_close(ours.get(), theirs.get())
