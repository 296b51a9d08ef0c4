"""The adapter inside river's own evaluation, selection and ensembles."""

import copy
import math
import pickle

import numpy as np
import pytest
from river import (
    anomaly,
    bandit,
    compose,
    datasets,
    ensemble,
    evaluate,
    forest,
    linear_model,
    metrics,
    model_selection,
    multioutput,
    naive_bayes,
    optim,
    preprocessing,
    time_series,
    tree,
)
from sklearn import metrics as sk

import streameval as se
from streameval.integrations.river import RiverMetric
from tests.subjects import ORDINARY

BINARY = list(datasets.Phishing().take(200))
CLASSES = list(datasets.ImageSegments().take(120))
NUMBERS = list(datasets.TrumpApproval().take(150))


def logistic(rate=0.01):
    return preprocessing.StandardScaler() | linear_model.LogisticRegression(optim.SGD(rate))


def linear(rate=0.01):
    return preprocessing.StandardScaler() | linear_model.LinearRegression(intercept_lr=rate)


def validated(rows, model, metric, **options):
    return evaluate.progressive_val_score(rows, model, RiverMetric(metric), **options)


def replay(rows, model, method="predict_one"):
    """The truths, and what the model said before learning each, where it said anything."""
    pairs = []
    for x, y in rows:
        if (y_pred := getattr(model, method)(x)) not in (None, {}):
            pairs.append((y, y_pred))
        model.learn_one(x, y)
    return [list(column) for column in zip(*pairs, strict=True)]


@pytest.mark.parametrize(
    "rows, model, ours, theirs",
    [
        (NUMBERS, linear, se.MAE(), metrics.MAE()),
        (NUMBERS, linear, se.R2(), metrics.R2()),
        (BINARY, logistic, se.F1(), metrics.F1()),
        (BINARY, logistic, se.LogLoss(), metrics.LogLoss()),
        (CLASSES, naive_bayes.GaussianNB, se.Accuracy(), metrics.Accuracy()),
        (CLASSES, naive_bayes.GaussianNB, se.F1(average="macro"), metrics.MacroF1()),
    ],
)
@pytest.mark.parametrize("delay", [None, 10])
def test_progressive_validation_gives_rivers_own_value(rows, model, ours, theirs, delay):
    expected = evaluate.progressive_val_score(rows, model(), theirs.clone(), delay=delay).get()
    assert validated(rows, model(), ours.fresh(), delay=delay).get() == pytest.approx(expected)


@pytest.mark.parametrize(
    "metric, reference",
    [
        (se.ROCAUC(), sk.roc_auc_score),
        (se.AveragePrecision(), sk.average_precision_score),
        (se.Brier(), sk.brier_score_loss),
        (se.Recall(threshold=0.2), lambda y, p: sk.recall_score(y, p >= 0.2)),
        (se.Rolling(se.ROCAUC(), rows=50), lambda y, p: sk.roc_auc_score(y[-50:], p[-50:])),
    ],
)
def test_score_metrics_get_probabilities_even_if_a_class_is_lacking(metric, reference):
    y, answers = replay(BINARY, naive_bayes.GaussianNB(), "predict_proba_one")
    assert len(answers[0]) == 1
    expected = reference(y, np.array([answer.get(True, 0.0) for answer in answers]))
    assert validated(BINARY, naive_bayes.GaussianNB(), metric).get() == pytest.approx(expected)


def test_classes_that_appear_late_had_probability_zero_before():
    y, answers = replay(CLASSES, naive_bayes.GaussianNB(), "predict_proba_one")
    labels = sorted(set(y))
    p = np.array([[answer.get(label, 0.0) for label in labels] for answer in answers])
    suite = se.Suite(loss=se.LogLoss(), auc=se.ROCAUC(average="macro"), accuracy=se.Accuracy())
    validated(CLASSES, naive_bayes.GaussianNB(), suite)
    assert suite.get() == pytest.approx(
        {
            "loss": sk.log_loss(y, p),
            "auc": sk.roc_auc_score(y, p, multi_class="ovr"),
            "accuracy": sk.accuracy_score(y, [max(a, key=a.get) for a in answers]),
        }
    )


def test_a_binary_suite_equals_one_fed_the_positive_probabilities():
    y, answers = replay(BINARY, logistic(), "predict_proba_one")
    expected = se.Suite.binary()
    expected.update(y, [answer[True] for answer in answers])
    adapter = validated(BINARY, logistic(), se.Suite.binary())
    assert adapter.metric.flat() == pytest.approx(expected.flat())
    assert adapter.get() == pytest.approx(expected[expected.names[0]].get())


@pytest.mark.parametrize("name", sorted(kind.KEY for kind in ORDINARY))
def test_every_metric_scores_a_model(name):
    required = {"adjusted_r2": [6], "error_quantile": [0.9], "fbeta": [2], "top_k_accuracy": [1]}
    metric = se.METRICS[name](*required.get(name, []))
    rows, model = (NUMBERS, linear(0.1)) if "number" in metric.takes else (BINARY, logistic())
    validated(rows[:40], model, metric)
    assert metric.n == 40
    assert all(math.isfinite(value) for value in metric.flat().values())


@pytest.mark.parametrize("blank", [None, {}, {False: 0.0, True: 0.0}])
@pytest.mark.parametrize("metric", [se.Accuracy(), se.LogLoss()])
def test_a_row_without_a_prediction_is_left_out_and_tallied(metric, blank):
    adapter = RiverMetric(metric.fresh())
    adapter.update(y_true=True, y_pred=blank)
    assert (adapter.metric.n, adapter.unanswered) == (0, 1)


def test_predictions_of_zero_and_false_are_predictions():
    columns = se.PerColumn(se.MAE(), names=["a"])
    for metric, y in [(se.MAE(), 0.0), (se.Accuracy(), False), (columns, {"a": 0})]:
        RiverMetric(metric).update(y, y)
        assert metric.n == 1


def test_an_undefined_value_is_zero_for_river_but_never_the_best():
    empty, filled = RiverMetric(se.MAE()), RiverMetric(se.MAE())
    filled.update(0, 5)
    assert empty.get() == 0.0
    assert math.isnan(empty.metric.get())
    assert filled > empty
    assert not empty > filled

    one_class = RiverMetric(se.ROCAUC())
    one_class.update(True, {True: 0.9, False: 0.1})
    assert one_class.get() == 0.0


def test_it_compares_with_rivers_metrics():
    ours, theirs = RiverMetric(se.MAE()), metrics.MAE()
    ours.update(0, 1)
    theirs.update(0, 2)
    assert ours.is_better_than(theirs)
    assert not theirs.is_better_than(ours)


@pytest.mark.parametrize(
    "make",
    [
        lambda m: forest.ARFRegressor(
            3, metric=m, disable_weighted_vote=False, aggregation_method="mean", seed=1
        ),
        lambda m: forest.OXTRegressor(3, track_metric=m, disable_weighted_vote=False, seed=1),
        lambda m: ensemble.SRPRegressor(n_models=3, metric=m, disable_weighted_vote=False, seed=1),
        lambda m: model_selection.GreedyRegressor([linear(0.001), linear(0.1)], m),
        lambda m: model_selection.SuccessiveHalvingRegressor(
            [linear(rate) for rate in (0.001, 0.01, 0.1, 0.3)], m, budget=200
        ),
        lambda m: model_selection.BanditRegressor(
            [linear(0.001), linear(0.1)], m, bandit.EpsilonGreedy(0.2, burn_in=5, seed=1)
        ),
    ],
)
def test_ensembles_and_selectors_predict_as_with_rivers_metric(make):
    _, expected = replay(NUMBERS, make(metrics.MAE()))
    _, found = replay(NUMBERS, make(RiverMetric(se.MAE())))
    assert found == pytest.approx(expected)


@pytest.mark.parametrize(
    "metric",
    [se.Accuracy(), se.MCC(), se.ROCAUC(), se.Suite.binary(), se.Rolling(se.F1(), rows=30)],
)
def test_a_forest_votes_with_finite_weights(metric):
    model = forest.ARFClassifier(3, metric=RiverMetric(metric), seed=1)
    y, answers = replay(BINARY, model, "predict_proba_one")
    p = [answer.get(True, 0.0) for answer in answers]
    assert np.isfinite(p).all()
    assert sk.roc_auc_score(y, p) > 0.8
    assert metric.n == 0


def test_selection_by_auc_finds_the_model_that_learns():
    models = [logistic(0.0), logistic(0.1)]
    race = model_selection.SuccessiveHalvingClassifier(models, RiverMetric(se.ROCAUC()), budget=200)
    replay(BINARY, race)
    assert race.best_model is models[1]


def test_an_anomaly_detector_is_scored_by_its_scores():
    rng = np.random.default_rng(0)
    rows = [({"x": rng.normal(0.5 + 0.4 * y, 0.05)}, y) for y in (rng.random(300) < 0.1).tolist()]
    detector = anomaly.HalfSpaceTrees(n_trees=3, height=4, window_size=50, seed=1)
    twin, scores = detector.clone(), []
    for x, _ in rows:
        scores.append(twin.score_one(x))
        twin.learn_one(x)
    expected = sk.roc_auc_score([y for _, y in rows], scores)
    assert validated(rows, detector, se.ROCAUC()).get() == pytest.approx(expected)


@pytest.mark.parametrize("wrap", [lambda m: m, lambda m: se.Rolling(se.Bootstrap(m, 2), 1000)])
def test_several_targets_are_scored_by_column(wrap):
    rows = [(x, {"up": y, "down": -2 * y}) for x, y in NUMBERS]
    model = multioutput.RegressorChain(linear(0.1))
    y, y_pred = replay(rows, model.clone())
    errors = {c: np.mean([abs(a[c] - b[c]) for a, b in zip(y, y_pred, strict=True)]) for c in y[0]}
    adapter = validated(rows, model, wrap(se.PerColumn(se.MAE(), names=["up", "down"])))
    assert adapter.metric.get() == pytest.approx(errors)
    assert adapter.get() == pytest.approx(np.mean(list(errors.values())))


def test_a_forecast_is_scored_at_each_horizon():
    def horizons(metric):
        model = time_series.HoltWinters(alpha=0.3)
        return evaluate.evaluate(datasets.AirlinePassengers(), model, metric, horizon=3).get()

    assert horizons(RiverMetric(se.RMSE())) == pytest.approx(horizons(metrics.RMSE()))


def test_it_joins_rivers_metrics_and_keeps_its_own_name_in_reports():
    joined = metrics.Accuracy() + RiverMetric(se.ROCAUC()) + RiverMetric(se.F1())
    *_, report = evaluate.iter_progressive_val_score(BINARY, logistic(), joined, step=100)
    for metric in se.ROCAUC(), se.F1():
        assert report[metric.name].get() == validated(BINARY, logistic(), metric).get()


@pytest.mark.parametrize(
    "metric, model",
    [
        (se.MAE(), logistic()),
        (se.ROCAUC(), linear()),
        (se.Accuracy(), anomaly.HalfSpaceTrees()),
        (se.PerColumn(se.MAE()), linear()),
        (se.MAE(), tree.HoeffdingTreeClassifier()),
    ],
)
def test_river_refuses_a_model_of_the_wrong_kind(metric, model):
    with pytest.raises(ValueError, match="not compatible"):
        validated(BINARY, model, metric)


@pytest.mark.parametrize(
    "step, takers",
    [
        (linear_model.LinearRegression(), {"mae"}),
        (linear_model.LogisticRegression(), {"accuracy", "roc_auc"}),
        (anomaly.HalfSpaceTrees(), {"roc_auc"}),
        (anomaly.QuantileFilter(anomaly.HalfSpaceTrees(), q=0.9), {"accuracy", "roc_auc"}),
        (multioutput.RegressorChain(linear()), {"columns"}),
        (preprocessing.MinMaxScaler(), set()),
    ],
)
def test_a_pipeline_is_of_the_kind_of_its_last_step(step, takers):
    offered = {m.name: m for m in (se.MAE(), se.Accuracy(), se.ROCAUC())}
    offered["columns"] = se.PerColumn(se.MAE())
    piped = preprocessing.StandardScaler() | step
    for model in step, piped, compose.Pipeline(preprocessing.MaxAbsScaler(), piped):
        assert {name for name, m in offered.items() if RiverMetric(m).works_with(model)} == takers


def test_clones_are_empty_and_copies_are_independent():
    adapter = RiverMetric(se.Rolling(se.Accuracy(), rows=2))
    adapter.update(1, 1, w=3)
    adapter.update(1, 0)
    adapter.update(1, None)
    assert adapter.clone().metric.n == 0
    for twin in (
        copy.deepcopy(adapter),
        pickle.loads(pickle.dumps(adapter)),
        adapter.clone(include_attributes=True),
    ):
        assert isinstance(twin, RiverMetric)
        assert isinstance(twin, metrics.base.ClassificationMetric)
        assert (twin.get(), twin.unanswered) == (0.75, 1)
        twin.update(1, 0)
        assert (twin.get(), adapter.get()) == (0.0, 0.75)


def test_a_forest_resumes_from_a_pickle():
    model = forest.ARFClassifier(3, metric=RiverMetric(se.ROCAUC()), seed=1)
    replay(BINARY[:100], model)
    resumed = pickle.loads(pickle.dumps(model))
    method = "predict_proba_one"
    assert replay(BINARY[100:], resumed, method) == replay(BINARY[100:], model, method)


def test_what_river_cannot_drive_is_refused_with_the_remedy():
    with pytest.raises(TypeError, match=r"such as se\.RMSE\(\)"):
        RiverMetric(metrics.MAE())
    with pytest.raises(ValueError, match="no by="):
        RiverMetric(se.GroupBy(se.MAE()))
    with pytest.raises(ValueError, match="takes no prediction"):
        RiverMetric(se.Mean())
    with pytest.raises(NotImplementedError, match=r"se\.Rolling"):
        RiverMetric(se.MAE()).revert(1, 1)
    with pytest.raises(NotImplementedError, match="cannot rank"):
        _ = RiverMetric(se.MeanError()).bigger_is_better
