"""`scorer` inside scikit-learn's own cross-validation, searches and early stopping."""

import math
import pickle

import numpy as np
import pytest
import sklearn
from sklearn import datasets, metrics
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    TunedThresholdClassifierCV,
    cross_val_score,
    cross_validate,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import LinearSVC

import streameval as se
from streameval.integrations.sklearn import scorer
from tests.checks import assert_close

X, TWO = datasets.make_classification(150, 6, n_informative=4, flip_y=0.2, random_state=0)
THREE = (X[:, 0] > 0).astype(int) + TWO
NUMBERS = X @ np.arange(6.0) + 3 * TWO
WEIGHTS = np.random.default_rng(0).uniform(0.1, 3, 150)
WORDS = np.array(["spam", "ham", "eggs"])

CASES = {
    "accuracy": (se.Accuracy(), LogisticRegression(), WORDS[THREE]),
    "f1": (se.F1(), LinearSVC(), TWO),
    "f1_macro": (se.F1("macro"), GaussianNB(), THREE * 10 + 5),
    "roc_auc": (se.ROCAUC(), LinearSVC(), WORDS[TWO]),
    "roc_auc_ovr": (se.ROCAUC(average="macro"), LogisticRegression(), WORDS[THREE]),
    "average_precision": (se.AveragePrecision(), GaussianNB(), TWO * 2 - 1),
    "neg_log_loss": (se.LogLoss(), LogisticRegression(), WORDS[THREE]),
    "neg_brier_score": (se.Brier(), LogisticRegression(), TWO == 1),
    "top_k_accuracy": (se.TopKAccuracy(2), LinearSVC(), THREE + 1),
    "neg_root_mean_squared_error": (se.RMSE(), Ridge(), NUMBERS),
    "r2": (se.R2(), Ridge(), NUMBERS),
}


@pytest.mark.parametrize("name", CASES)
def test_folds_score_as_under_scikit_learns_own_scorer(name):
    metric, model, y = CASES[name]
    ours, theirs = (cross_val_score(model, X, y, scoring=s, cv=3) for s in (scorer(metric), name))
    assert_close(ours, theirs, 1e-9)
    model = sklearn.clone(model).fit(X, y)
    weighted = metrics.get_scorer(name)(model, X, y, sample_weight=WEIGHTS)
    assert_close(scorer(metric)(model, X, y, sample_weight=WEIGHTS), weighted, 1e-9)
    assert metric.n == 0


@pytest.mark.parametrize("model", [LinearSVC(), GaussianNB()], ids=["margins", "probabilities"])
@pytest.mark.parametrize("positive", [1, 2])
def test_the_scores_are_those_of_the_positive_label(model, positive):
    model = model.fit(X, TWO + 1)
    theirs = metrics.make_scorer(
        metrics.average_precision_score,
        response_method=("decision_function", "predict_proba"),
        pos_label=positive,
    )
    ours = scorer(se.AveragePrecision(pos_label=positive))
    assert_close(ours(model, X, TWO + 1), theirs(model, X, TWO + 1))


@pytest.mark.parametrize(
    "metric", [se.AveragePrecision(), se.F1(), se.ROCAUC(pos_label=7)], ids=str
)
def test_a_positive_label_that_matters_is_not_guessed(metric):
    with pytest.raises(ValueError, match="pos_label"):
        scorer(metric)(GaussianNB().fit(X, TWO + 1), X, TWO + 1)


def test_labels_in_another_order_and_a_class_that_training_lacked():
    model = LogisticRegression().fit(X, WORDS[THREE])
    expected = -metrics.log_loss(WORDS[THREE], model.predict_proba(X))
    metric = se.LogLoss(labels=["spam", "toast", "eggs", "ham"])
    assert_close(scorer(metric)(model, X, WORDS[THREE]), expected)
    with pytest.raises(ValueError, match="lacks some of the estimator's classes"):
        scorer(se.LogLoss(labels=["spam", "ham"]))(model, X, WORDS[THREE])


@pytest.mark.parametrize("model", [LogisticRegression(), GaussianNB()], ids=["margins", "none"])
@pytest.mark.parametrize("y", [TWO, THREE], ids=["binary", "multiclass"])
def test_from_logits_does_not_change_the_value(model, y):
    model = model.fit(X, y)
    plain, logits = (se.Suite(se.LogLoss(), se.Accuracy(), from_logits=f) for f in (False, True))
    assert_close(scorer(logits)(model, X, y), scorer(plain)(model, X, y), 1e-9)


@pytest.mark.parametrize("metric", [se.LogLoss(on_invalid="skip"), se.F1(threshold=0.5)], ids=str)
def test_margins_are_not_taken_for_probabilities(metric):
    with pytest.raises(ValueError, match="LinearSVC has no predict_proba"):
        scorer(metric)(LinearSVC().fit(X, TWO), X, TWO)


def test_a_suite_gives_each_member_what_it_takes():
    model = FixedThresholdClassifier(LogisticRegression(), threshold=0.8)
    suite = se.Suite(se.Recall(), se.LogLoss(), se.ROCAUC())
    names = {"recall": "recall", "neg_log_loss": "neg_log_loss", "roc_auc": "roc_auc"}
    ours, theirs = (cross_validate(model, X, TWO, scoring=s) for s in (scorer(suite), names))
    for name in names:
        assert_close(ours[f"test_{name}"], theirs[f"test_{name}"], 1e-9)


def test_a_search_refits_by_a_member_and_its_scorer_pickles():
    scoring = pickle.loads(pickle.dumps(scorer(se.Suite.regression())))
    search = GridSearchCV(Ridge(), {"alpha": [1e4, 1, 300]}, scoring=scoring, refit="neg_rmse")
    assert search.fit(X, NUMBERS).best_params_ == {"alpha": 1}
    assert (search.cv_results_["mean_test_neg_mean_error_distance"] < 0).all()


def test_worker_processes_give_the_same_scores():
    scoring = scorer(se.F1("macro"))
    alone, shared = (
        cross_val_score(GaussianNB(), X, THREE, scoring=scoring, n_jobs=jobs) for jobs in (1, 2)
    )
    assert_close(shared, alone)


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("in_a_dict", [False, True])
def test_a_search_passes_its_weights_on(routing, in_a_dict):
    def best(scoring):
        model = Ridge()
        if routing:
            model.set_fit_request(sample_weight=True)
        scoring = {"it": scoring} if in_a_dict else scoring
        search = GridSearchCV(model, {"alpha": [1]}, scoring=scoring, refit="it")
        return search.fit(X, NUMBERS, sample_weight=WEIGHTS).best_score_

    with sklearn.config_context(enable_metadata_routing=routing):
        theirs = metrics.get_scorer("neg_mean_absolute_error")
        theirs = theirs.set_score_request(sample_weight=True) if routing else theirs
        assert_close(best(scorer(se.MAE())), best(theirs))
        if routing:
            ours = scorer(se.MAE()).set_score_request(sample_weight=False)
            assert_close(best(ours), best(theirs.set_score_request(sample_weight=False)))


def test_several_outputs_are_scored_by_column():
    y = np.column_stack([TWO, X[:, 0] > 0])
    model = RandomForestClassifier(5, max_depth=2, random_state=0).fit(X, y)
    each = [metrics.roc_auc_score(y[:, i], p[:, 1]) for i, p in enumerate(model.predict_proba(X))]
    expected = {"roc_auc/0": each[0], "roc_auc/1": each[1]}
    assert_close(scorer(se.PerColumn(se.ROCAUC()))(model, X, y), expected)


def test_permutation_importance_takes_a_suite():
    model = Ridge().fit(X, NUMBERS)
    ours, theirs = (
        permutation_importance(model, X, NUMBERS, scoring=scoring, random_state=0)["r2"]
        for scoring in (scorer(se.Suite(se.R2(), se.MAE())), ["r2"])
    )
    assert_close(ours.importances, theirs.importances)


@pytest.mark.parametrize(
    ("metric", "theirs"),
    [
        (se.MCC(), "matthews_corrcoef"),
        (se.F1(pos_label="ham"), metrics.make_scorer(metrics.f1_score, pos_label="ham")),
    ],
    ids=["mcc", "f1"],
)
def test_a_threshold_is_tuned_as_by_scikit_learns_own_scorer(metric, theirs):
    ours, expected = (
        TunedThresholdClassifierCV(GaussianNB(), scoring=s, thresholds=9, cv=2).fit(X, WORDS[TWO])
        for s in (scorer(metric), theirs)
    )
    assert_close(ours.best_score_, expected.best_score_)
    assert ours.best_threshold_ == expected.best_threshold_


def test_a_value_is_the_worst_if_the_model_leaves_it_undefined_and_nan_if_the_truth_does():
    model = DummyClassifier(strategy="constant", constant=0).fit(X, TWO)
    assert scorer(se.Suite(se.MCC(), se.Precision()))(model, X, TWO) == {"mcc": -1, "precision": 0}
    for metric in (se.MCC(), se.ROCAUC()):
        assert math.isnan(scorer(metric)(model, X, TWO * 0))


def test_early_stopping_goes_on_past_a_first_model_that_predicts_one_class():
    options = {"early_stopping": True, "validation_fraction": None, "n_iter_no_change": 3}
    model = HistGradientBoostingClassifier(max_iter=8, scoring=scorer(se.MCC()), **options)
    assert model.fit(X, TWO).n_iter_ > 3


@pytest.mark.parametrize(
    ("metric", "message"),
    [
        (se.Mean(), "takes no prediction"),
        (se.GroupBy(se.MAE()), "by="),
        (se.ConfusionMatrix(), "cannot rank models"),
    ],
)
def test_what_cannot_rank_models_is_refused_at_once(metric, message):
    with pytest.raises(ValueError, match=message):
        scorer(metric)
