"""`feval` inside LightGBM and `custom_metric` inside XGBoost, through both their interfaces."""

import pickle

import numpy as np
import pytest
from sklearn import metrics

import streameval as se
from streameval.integrations.lightgbm import feval
from streameval.integrations.xgboost import custom_metric
from tests.checks import assert_close

pytestmark = pytest.mark.engine

RNG = np.random.default_rng(0)
X = RNG.normal(size=(1200, 4))
SIGNAL = X[:, 0] + X[:, 1] * X[:, 2] + RNG.normal(size=1200) * 0.5
W = RNG.integers(1, 9, 1200) / 4
Y = {
    "binary": (SIGNAL > 1) * 1,
    "multiclass": np.digitize(SIGNAL, [-0.5, 0.5]),
    "regression": SIGNAL.astype(np.float32),
}
FIT, HELD = slice(0, 800), slice(800, None)
LIGHTGBM = {"verbose": -1, "num_threads": 1, "metric": "None", "num_leaves": 8}
XGBOOST = {"nthread": 1, "max_depth": 3, "disable_default_eval_metric": True}


def lightgbm_native(metric, task, w, rounds=8, patience=None, **params):
    import lightgbm

    params = {"objective": task, "num_class": 3 if task == "multiclass" else 1, **params}
    log = {}
    stopping = [lightgbm.early_stopping(patience, True, False)] if patience else []
    model = lightgbm.train(
        LIGHTGBM | params,
        lightgbm.Dataset(X[FIT], Y[task][FIT]),
        rounds,
        [lightgbm.Dataset(X[HELD], Y[task][HELD], weight=w)],
        feval=feval(metric),
        callbacks=[lightgbm.record_evaluation(log), *stopping],
    )
    return next(iter(log["valid_0"].values())), model.best_iteration - 1, model.predict(X[HELD])


def lightgbm_estimator(metric, task, w, rounds=8, patience=None, **params):
    import lightgbm

    kind = lightgbm.LGBMRegressor if task == "regression" else lightgbm.LGBMClassifier
    model = kind(n_estimators=rounds, **LIGHTGBM, **params).fit(
        X[FIT],
        Y[task][FIT],
        eval_X=X[HELD],
        eval_y=Y[task][HELD],
        eval_sample_weight=[w],
        eval_metric=feval(metric),
        callbacks=[lightgbm.early_stopping(patience, True, False)] if patience else [],
    )
    history = next(iter(model.evals_result_["valid_0"].values()))
    return history, model.best_iteration_ - 1, model.booster_.predict(X[HELD])


def xgboost_native(metric, task, w, rounds=8, patience=None, obj=None, **params):
    import xgboost

    objective = {
        "binary": {"objective": "binary:logistic"},
        "multiclass": {"objective": "multi:softprob", "num_class": 3},
        "regression": {},
    }[task]
    held, log = xgboost.DMatrix(X[HELD], Y[task][HELD], weight=w), {}
    model = xgboost.train(
        XGBOOST | objective | params,
        xgboost.DMatrix(X[FIT], Y[task][FIT]),
        rounds,
        evals=[(held, "held")],
        obj=obj,
        custom_metric=custom_metric(metric),
        early_stopping_rounds=patience,
        evals_result=log,
        verbose_eval=False,
    )
    return list(log["held"].values())[-1], patience and model.best_iteration, model.predict(held)


def xgboost_estimator(metric, task, w, rounds=8, patience=None, **params):
    import xgboost

    kind = xgboost.XGBRegressor if task == "regression" else xgboost.XGBClassifier
    options = {"n_estimators": rounds, "early_stopping_rounds": patience, **XGBOOST, **params}
    model = kind(eval_metric=custom_metric(metric), **options).fit(
        X[FIT],
        Y[task][FIT],
        eval_set=[(X[HELD], Y[task][HELD])],
        sample_weight_eval_set=[w],
        verbose=False,
    )
    model = pickle.loads(pickle.dumps(model))
    (history,) = model.evals_result()["validation_0"].values()
    output = model.get_booster().predict(xgboost.DMatrix(X[HELD]))
    return history, patience and model.best_iteration, output


each_interface = pytest.mark.parametrize(
    "train", [lightgbm_native, lightgbm_estimator, xgboost_native, xgboost_estimator]
)
CASES = {
    "log loss": (se.LogLoss(), "binary", metrics.log_loss),
    "auc": (se.ROCAUC(), "binary", metrics.roc_auc_score),
    "macro auc": (se.ROCAUC(average="macro"), "binary", metrics.roc_auc_score),
    "f1": (se.F1(), "binary", lambda y, p, **w: metrics.f1_score(y, p > 0.5, **w)),
    "threshold": (
        se.Recall(threshold=0.25),
        "binary",
        lambda y, p, **w: metrics.recall_score(y, p >= 0.25, **w),
    ),
    "class 0 positive": (
        se.AveragePrecision(pos_label=0),
        "binary",
        lambda y, p, **w: metrics.average_precision_score(y, -p, pos_label=0, **w),
    ),
    "class log loss": (se.LogLoss(), "multiclass", metrics.log_loss),
    "macro f1": (
        se.F1("macro"),
        "multiclass",
        lambda y, p, **w: metrics.f1_score(y, p.argmax(1), average="macro", **w),
    ),
    "r2": (se.R2(), "regression", metrics.r2_score),
    "bias": (
        se.MeanError(),
        "regression",
        lambda y, p, sample_weight: abs(np.average(y - p, weights=sample_weight)),
    ),
}


@each_interface
@pytest.mark.parametrize("w", [None, W[HELD]], ids=["unweighted", "weighted"])
@pytest.mark.parametrize("case", CASES)
def test_the_last_round_is_logged_with_the_value_of_the_final_model(train, w, case):
    metric, task, reference = CASES[case]
    history, _, output = train(metric, task, w, learning_rate=0.3)
    expected = reference(Y[task][HELD], output, sample_weight=w)
    assert_close(history[-1], expected, 1e-6)  # XGBoost logs six decimals.


@each_interface
@pytest.mark.parametrize(
    ("metric", "task", "best"),
    [
        (se.ROCAUC(), "binary", np.argmax),
        (se.R2(), "regression", np.argmax),
        (se.LogLoss(), "multiclass", np.argmin),
        (se.Suite({"prediction error": se.MAE()}), "regression", np.argmin),
        (se.Suite(se.Accuracy(), se.LogLoss()), "multiclass", np.argmax),
    ],
    ids=["auc", "r2", "log loss", "a loss with a misleading name", "a suite"],
)
def test_early_stopping_picks_the_best_round(train, metric, task, best):
    history, picked, _ = train(metric, task, None, rounds=200, patience=5, learning_rate=0.4)
    assert 0 < picked == best(history) == len(history) - 6


@each_interface
@pytest.mark.parametrize(("metric", "worst"), [(se.MCC(), -1), (se.Precision(), 0)], ids=str)
def test_rounds_that_predict_one_class_are_the_worst_and_training_goes_on(train, metric, worst):
    history, picked, _ = train(metric, "binary", None, rounds=40, patience=30, learning_rate=0.05)
    assert history[0] == worst
    assert history[picked] == max(history) > 0.4


def logistic(margins, rows):
    p = 1 / (1 + np.exp(-margins))
    return p - rows.get_label(), p * (1 - p)


@pytest.mark.parametrize("name", ["log loss", "f1", "macro auc", "class 0 positive"])
def test_a_custom_objective_gives_logits(name):
    metric, task, reference = CASES[name]
    metric = type(metric)(**{**metric.options, "from_logits": True})
    history, _, margins = lightgbm_native(metric, task, None, objective=logistic)
    assert_close(history[-1], reference(Y[task][HELD], 1 / (1 + np.exp(-margins))), 1e-6)
    history, _, output = xgboost_native(metric, task, None, obj=logistic)
    assert_close(history[-1], reference(Y[task][HELD], output), 1e-6)


@pytest.mark.parametrize("metric", [se.F1(), se.LogLoss()], ids=str)
def test_logits_are_not_taken_for_probabilities(metric):
    with pytest.raises(ValueError, match="from_logits=True"):
        lightgbm_native(metric, "binary", None, objective=logistic)


def test_an_objective_that_gives_classes():
    history, _, classes = xgboost_native(se.MCC(), "multiclass", None, objective="multi:softmax")
    assert_close(history[-1], metrics.matthews_corrcoef(Y["multiclass"][HELD], classes), 1e-6)


def test_cross_validation_logs_every_member():
    import lightgbm
    import xgboost

    suite, y = se.Suite(se.R2(), se.MAE()), Y["regression"]
    log = lightgbm.cv(LIGHTGBM, lightgbm.Dataset(X, y), 3, stratified=False, feval=feval(suite))
    assert [name for name in log if "mean" in name] == ["valid r2-mean", "valid mae-mean"]
    log = xgboost.cv(XGBOOST, xgboost.DMatrix(X, y), 3, custom_metric=custom_metric(suite))
    assert {"test-mae-mean", "test-prefer_high_r2-mean"} <= set(log)


def test_an_estimator_of_xgboost_refuses_a_value_for_each_class():
    with pytest.raises(ValueError, match="several values"):
        xgboost_estimator(se.F1(average=None), "multiclass", None)
