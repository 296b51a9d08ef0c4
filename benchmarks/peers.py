"""Every metric, with its counterpart in each peer library."""

import inspect
import logging
import math
from dataclasses import dataclass
from functools import cache, partial
from operator import attrgetter

import rapidstats.metrics as rs
import river.metrics as rv
import river.stats
import sklearn.metrics as sk
import torcheval.metrics
import torcheval.metrics.functional as te
import torchmetrics
import torchmetrics.functional as tm
import torchmetrics.functional.classification as tc

import streameval as se
from benchmarks import data

logging.disable(logging.WARNING)  # torcheval logs every class that has no rows

LIBRARIES = {  # package: its name and its native container
    "sklearn": ("scikit-learn", "NumPy"),
    "rapidstats": ("rapidstats", "Polars"),
    "torchmetrics": ("torchmetrics", "tensor"),
    "torcheval": ("torcheval", "tensor"),
}
STREAMING = {  # a function's streaming class has the same name in another case
    (module.__name__.split(".")[0], name.lower()): value
    for module in (torchmetrics, torchmetrics.classification, torchmetrics.text, torcheval.metrics)
    for name, value in vars(module).items()
    if inspect.isclass(value)
}


class Peer:
    """A peer's function with its options.

    `before` reshapes the columns as the function wants them and `then` converts its result to our
    convention. Both are on the clock, as they would be for a user. `most` is the number of
    rows past which the function cannot be run.
    """

    def __init__(self, function, before=None, then=lambda value: value, most=math.inf, **options):
        self.most = most
        self.function, self.before, self.then, self.options = function, before, then, options
        package = function.__module__.split(".")[0]
        self.library, self.container = LIBRARIES[package]
        self.streaming = STREAMING.get((package, function.__name__.replace("_", "")))

    def arguments(self, function, columns):
        """How `function` takes these columns: positional and keyword arguments."""
        columns, weights = columns[:2], columns[2:]
        if self.before:
            columns = self.before(*columns)
        keywords = {weight_keyword(function): weights[0]} if weights else {}
        return columns[::-1] if self.container == "tensor" else columns, keywords


@cache
def weight_keyword(function):
    parameters = inspect.signature(function).parameters
    return next((name for name in ("sample_weight", "weight") if name in parameters), None)


@dataclass
class Spec:
    """A metric: how we make it, the rows it takes, and who else has it."""

    ours: object
    draw: object
    classes: int
    river: object
    peers: list[Peer]
    rtol: float = 1e-4

    def rows(self, n, **options):
        return data.Rows(self.draw, n, self.classes, **options)


def spec(draw, ours, river, *peers, classes=2, rtol=1e-4):
    peers = [peer if isinstance(peer, Peer) else Peer(peer) for peer in peers]
    return Spec(ours, draw, classes, river, peers, rtol)


class RiverConfusionMatrix(rv.ConfusionMatrix):
    """river's has no `get`."""

    def get(self):
        return [[row[label] for label in sorted(row)] for _, row in sorted(self.data.items())]


def percent(function):
    return Peer(function, then=lambda fraction: 100 * fraction)


def rate(name, **options):
    return Peer(rs.confusion_matrix, then=attrgetter(name), **options)


def argmax(y_true, y_pred):
    return y_true, y_pred.argmax(axis=1)


def one_sequence(y_true, y_pred):
    return y_true[None], y_pred[None]


number, label, score = (partial(spec, draw) for draw in (data.numbers, data.labels, data.scores))
P = partial

# fmt: off
REGRESSION = {
    "MAE": number(se.MAE, rv.MAE, sk.mean_absolute_error, tm.mean_absolute_error),
    "MSE": number(se.MSE, rv.MSE, sk.mean_squared_error, rs.mean_squared_error,
        tm.mean_squared_error, te.mean_squared_error),
    "RMSE": number(se.RMSE, rv.RMSE, sk.root_mean_squared_error, rs.root_mean_squared_error,
        Peer(tm.mean_squared_error, squared=False),
        Peer(te.mean_squared_error, then=lambda mse: mse**0.5)),
    "MAPE": number(se.MAPE, rv.MAPE, percent(sk.mean_absolute_percentage_error),
        percent(tm.mean_absolute_percentage_error)),
    "MeanError": number(se.MeanError, None),
    "R2": number(se.R2, rv.R2, sk.r2_score, rs.r2, tm.r2_score, te.r2_score),
    "AdjustedR2": number(P(se.AdjustedR2, 5), None, Peer(tm.r2_score, adjusted=5),
        Peer(te.r2_score, num_regressors=5)),
    "SMAPE": number(se.SMAPE, rv.SMAPE, percent(tm.symmetric_mean_absolute_percentage_error)),
    "WAPE": number(se.WAPE, None, percent(tm.weighted_mean_absolute_percentage_error)),
    "MSLE": number(se.MSLE, None, sk.mean_squared_log_error, tm.mean_squared_log_error),
    "RMSLE": number(se.RMSLE, rv.RMSLE, sk.root_mean_squared_log_error,
        Peer(tm.mean_squared_log_error, then=lambda msle: msle**0.5)),
    "MaxError": number(se.MaxError, None, sk.max_error),
    "ResidualStd": number(se.ResidualStd, None),
    "ExplainedVariance": number(se.ExplainedVariance, None, sk.explained_variance_score,
        tm.explained_variance),
    "PearsonR": number(se.PearsonR, None, tm.pearson_corrcoef),
    "Concordance": number(se.Concordance, None, tm.concordance_corrcoef),
    "Huber": number(se.Huber, None),
    "Pinball": number(P(se.Pinball, 0.9), None, Peer(sk.mean_pinball_loss, alpha=0.9)),
    "TweedieDeviance": number(P(se.TweedieDeviance, 1.5), None,
        Peer(sk.mean_tweedie_deviance, power=1.5), Peer(tm.tweedie_deviance_score, power=1.5)),
    "MedianAE": number(se.MedianAE, None, sk.median_absolute_error, rtol=1e-3),
    "ErrorQuantile": number(P(se.ErrorQuantile, 0.99), None),
    "CalibrationRatio": number(se.CalibrationRatio, None, te.weighted_calibration),
    "Mean": spec(data.values, se.Mean, river.stats.Mean, rs.mean, te.mean),
}

BINARY = {
    "ConfusionMatrix": label(se.ConfusionMatrix, RiverConfusionMatrix, sk.confusion_matrix,
        Peer(rs.confusion_matrix, then=attrgetter("tn", "fp", "fn", "tp")),
        tc.binary_confusion_matrix, te.binary_confusion_matrix),
    "Accuracy": label(se.Accuracy, rv.Accuracy, sk.accuracy_score, rate("acc"),
        tc.binary_accuracy, te.binary_accuracy),
    "Precision": label(se.Precision, rv.Precision, sk.precision_score, rate("precision"),
        tc.binary_precision, te.binary_precision),
    "Recall": label(se.Recall, rv.Recall, sk.recall_score, rate("tpr"), tc.binary_recall,
        te.binary_recall),
    "Specificity": label(se.Specificity, None, Peer(sk.recall_score, pos_label=0), rate("tnr"),
        tc.binary_specificity),
    "F1": label(se.F1, rv.F1, sk.f1_score, rate("fbeta"), tc.binary_f1_score, te.binary_f1_score),
    "FBeta": label(P(se.FBeta, 2.0), P(rv.FBeta, 2.0), Peer(sk.fbeta_score, beta=2.0),
        rate("fbeta", beta=2.0), Peer(tc.binary_fbeta_score, beta=2.0)),
    "BalancedAccuracy": label(se.BalancedAccuracy, rv.BalancedAccuracy,
        sk.balanced_accuracy_score, rate("balanced_accuracy")),
    "Jaccard": label(se.Jaccard, rv.Jaccard, sk.jaccard_score, rate("threat_score"),
        tc.binary_jaccard_index),
    "NPV": label(se.NPV, None, rate("npv"), tc.binary_negative_predictive_value),
    "FalsePositiveRate": label(se.FalsePositiveRate, None, rate("fpr")),
    "FalseNegativeRate": label(se.FalseNegativeRate, None, rate("fnr")),
    "SelectionRate": label(se.SelectionRate, None, rate("ppr")),
    "HammingLoss": label(se.HammingLoss, None, sk.hamming_loss, tc.binary_hamming_distance),
    "MCC": label(se.MCC, rv.MCC, sk.matthews_corrcoef, rate("mcc"), tc.binary_matthews_corrcoef),
    "CohenKappa": label(se.CohenKappa, rv.CohenKappa, sk.cohen_kappa_score, tc.binary_cohen_kappa),
    "GeometricMean": label(se.GeometricMean, rv.GeometricMean,
        Peer(rs.confusion_matrix, then=lambda counts: (counts.tpr * counts.tnr) ** 0.5)),
    "ROCAUC": score(se.ROCAUC, rv.ROCAUC, sk.roc_auc_score, rs.roc_auc, tc.binary_auroc,
        te.binary_auroc),
    "AveragePrecision": score(se.AveragePrecision, None, sk.average_precision_score,
        rs.average_precision, tc.binary_average_precision, te.binary_auprc),
    "KolmogorovSmirnov": score(se.KolmogorovSmirnov, None, rs.max_ks, rtol=1e-3),
    "EqualErrorRate": score(se.EqualErrorRate, None, tc.binary_eer, rtol=1e-2),
    "ROCAUC partial": score(P(se.ROCAUC, max_fpr=0.1), None, Peer(sk.roc_auc_score, max_fpr=0.1),
        Peer(tc.binary_auroc, max_fpr=0.1)),
    "LogLoss": score(se.LogLoss, rv.LogLoss, sk.log_loss),
    "HingeLoss": score(se.HingeLoss, None, sk.hinge_loss),
    "Brier": score(se.Brier, None, sk.brier_score_loss, rs.brier_loss),
    "CalibrationError": score(se.CalibrationError, None,
        Peer(tc.binary_calibration_error, n_bins=10)),
    "CalibrationError quantile": score(P(se.CalibrationError, strategy="quantile"), None),
    "NormalizedEntropy": score(se.NormalizedEntropy, None,
        Peer(te.binary_normalized_entropy, before=lambda y, p: (y.to(p.dtype), p))),
}


def multiclass(k):
    """Metrics of predicted labels among `k` classes."""
    of, n = P(label, classes=k), {"num_classes": k}
    macro = {"average": "macro"}
    return {
        "Accuracy": of(se.Accuracy, rv.Accuracy, sk.accuracy_score, te.multiclass_accuracy,
            Peer(tc.multiclass_accuracy, average="micro", **n)),
        "F1 macro": of(P(se.F1, **macro), rv.MacroF1, Peer(sk.f1_score, **macro),
            Peer(tc.multiclass_f1_score, **macro, **n), Peer(te.multiclass_f1_score, **macro, **n)),
        "MCC": of(se.MCC, None, sk.matthews_corrcoef, Peer(tc.multiclass_matthews_corrcoef, **n)),
        "CohenKappa quadratic": of(P(se.CohenKappa, weights="quadratic"), None,
            Peer(sk.cohen_kappa_score, weights="quadratic"),
            Peer(tc.multiclass_cohen_kappa, weights="quadratic", **n)),
        "ConfusionMatrix": of(se.ConfusionMatrix, RiverConfusionMatrix, sk.confusion_matrix,
            Peer(tc.multiclass_confusion_matrix, **n), Peer(te.multiclass_confusion_matrix, **n)),
    }


def class_scores(k):
    """Metrics of `k` scores a row."""
    of, n = P(spec, data.probabilities, classes=k), {"num_classes": k}
    macro, every = {"average": "macro"}, {"labels": range(k)}
    return {
        "Accuracy": of(se.Accuracy, None, Peer(sk.accuracy_score, before=argmax),
            Peer(tc.multiclass_accuracy, average="micro", **n), te.multiclass_accuracy),
        "TopKAccuracy": of(P(se.TopKAccuracy, 5), None, Peer(sk.top_k_accuracy_score, k=5),
            Peer(tc.multiclass_accuracy, top_k=5, average="micro", **n),
            Peer(te.multiclass_accuracy, k=5)),
        "LogLoss": of(se.LogLoss, rv.CrossEntropy, Peer(sk.log_loss, **every)),
        # torcheval's needs memory for the square of the rows.
        "Perplexity from logits": spec(data.logits, P(se.Perplexity, from_logits=True), None,
            Peer(tm.text.perplexity, before=one_sequence),
            Peer(te.perplexity, before=one_sequence, most=5000), classes=k),
        "Brier": of(se.Brier, None, Peer(sk.brier_score_loss, **every)),
        # torchmetrics adds each bin's confidences in float32.
        "CalibrationError": of(se.CalibrationError, None,
            Peer(tc.multiclass_calibration_error, n_bins=10, **n), rtol=5e-3),
        "ROCAUC macro": of(P(se.ROCAUC, **macro), None, Peer(sk.roc_auc_score, multi_class="ovr"),
            Peer(tc.multiclass_auroc, **n), Peer(te.multiclass_auroc, **n)),
        "AveragePrecision macro": of(P(se.AveragePrecision, **macro), None,
            sk.average_precision_score, Peer(tc.multiclass_average_precision, **n),
            Peer(te.multiclass_auprc, **n), rtol=1e-3),
    }
# fmt: on


SPECS = {
    **REGRESSION,
    **BINARY,
    **{f"{name}, 10 classes": spec for name, spec in multiclass(10).items()},
    **{f"{name}, 10 class scores": spec for name, spec in class_scores(10).items()},
}
