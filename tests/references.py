"""The table of reference implementations: one line for each public metric.

A reference takes all the rows at once, as `(y, p, w, **options)`. Regression and label references
get the values themselves. Score references get a 0/1 truth with one probability a row, or column
numbers with a row of probabilities. scikit-learn does the work wherever it has the metric, and the
code around it states where we differ on purpose: NaN for an undefined result, and percentages.
"""

import math
from collections import defaultdict

import numpy as np
from scipy import special, stats
from sklearn import metrics as sk

import streameval as se
from tests import drift, orders
from tests.orders import over_queries
from tests.rows import QUANTILES

NAN = math.nan


def ratio(top, bottom):
    return top / bottom if bottom else NAN


def constant(values):
    return len(np.unique(values)) < 2


def mean_of(loss):
    return lambda y, p, w, **options: np.average(loss(y, p, **options), weights=w)


def sklearn(function, undefined=lambda y, p: False, **renamed):
    def reference(y, p, w, **options):
        options = {renamed.get(key, key): value for key, value in options.items()}
        return NAN if undefined(y, p) else function(y, p, sample_weight=w, **options)

    return reference


r2 = sklearn(sk.r2_score, lambda y, p: constant(y))


def adjusted_r2(y, p, w, n_features):
    freedom = len(y) - n_features - 1
    return 1 - (1 - r2(y, p, w)) * (len(y) - 1) / freedom if freedom > 0 else NAN


def mape(y, p, w, skip_zeros=False):
    zero = y == 0
    if not skip_zeros and np.any(p[zero] != 0):
        return math.inf
    errors = np.abs((y - p)[~zero] / y[~zero])
    return 100 * ratio(errors @ w[~zero], w[~zero].sum() if skip_zeros else w.sum())


def pearson_r(y, p, w):
    if constant(y) or constant(p):
        return NAN
    covariance = np.cov(y, p, aweights=w, ddof=0)
    return covariance[0, 1] / math.sqrt(covariance[0, 0] * covariance[1, 1])


def error_quantile(y, p, w, q=0.5):
    errors = np.abs(y - p)
    if np.all(w == np.round(w)):
        return np.quantile(np.repeat(errors, w.astype(int)), q, method="averaged_inverted_cdf")
    # Random real weights never add up to exactly q of the total, so there is nothing to average.
    return float(np.quantile(errors, q, weights=w, method="inverted_cdf"))


def confusion_matrix(y, p, w, **_):
    table = defaultdict(lambda: defaultdict(float))
    for true, predicted, weight in zip(y.tolist(), p.tolist(), w.tolist(), strict=True):
        table[true][predicted] += weight
    return {true: dict(sorted(row.items())) for true, row in sorted(table.items())}


def rate(formula):
    """A rate from `formula(tp, fp, fn, tn) -> (top, bottom)`, averaged by scikit-learn's rules."""

    def reference(y, p, w, average="binary", pos_label=1, labels=None, **options):
        # A class that `labels=` names and no row shows is listed, but stays out of averages.
        classes = sorted({*y.tolist(), *p.tolist(), *(labels or () if average is None else ())})
        if average == "binary":
            classes = [pos_label]
        cells = [(1, 1), (0, 1), (1, 0), (0, 0)]
        counts = np.array(
            [[w[((y == c) == a) & ((p == c) == b)].sum() for a, b in cells] for c in classes]
        )
        if average in ("binary", "micro"):
            return ratio(*formula(*counts.sum(axis=0), **options))
        values = [ratio(*formula(*row, **options)) for row in counts]
        if average is None:
            return dict(zip(classes, values, strict=True))
        support = counts[:, 0] + counts[:, 2] if average == "weighted" else None
        return np.average(np.nan_to_num(values), weights=support)

    return reference


def sklearn_rate(function, formula):
    """scikit-learn's value wherever the rate is defined; it has no way to say "undefined"."""

    def reference(y, p, w, average="binary", **options):
        ours = rate(formula)(y, p, w, average=average, **options)
        if average is None or math.isnan(ours):
            return ours
        options.pop("labels", None)
        return function(y, p, sample_weight=w, average=average, zero_division=0, **options)

    return reference


def f_beta(tp, fp, fn, tn, beta=1.0):
    return (1 + beta**2) * tp, (1 + beta**2) * tp + beta**2 * fn + fp


def any_labels(reference):
    """For metrics to which the positive label and the list of labels make no difference."""
    return lambda y, p, w, pos_label=None, labels=None: reference(y, p, w)


def recalls(y, p, w):
    return [np.average(p[y == c] == c, weights=w[y == c]) for c in np.unique(y)]


def cohen_kappa(y, p, w, pos_label=None, **options):
    if constant(np.concatenate([y, p])):
        return NAN
    return sk.cohen_kappa_score(y, p, sample_weight=w, **options)


def top_k_accuracy(y, p, w, k):
    if k >= p.shape[1]:
        return 1.0
    if p.shape[1] == 2:  # scikit-learn wants one score for two classes; ties go to the last column
        return np.average((p[:, 1] >= p[:, 0]) == y, weights=w)
    return sk.top_k_accuracy_score(y, p, k=k, sample_weight=w, labels=range(p.shape[1]))


def one_against_rest(binary):
    def reference(y, p, w, average="binary"):
        if average == "binary":
            return binary(y, p if p.ndim == 1 else p[:, 1], w)
        hot = np.eye(p.shape[1], dtype=int)[y]
        if average == "micro":
            return binary(hot.ravel(), p.ravel(), np.repeat(w, p.shape[1]))
        values = np.array([binary(hot[:, c], p[:, c], w) for c in range(p.shape[1])])
        if average is None:
            return dict(enumerate(values))
        weights = w @ hot if average == "weighted" else np.ones(len(values))
        defined = ~np.isnan(values)
        return np.average(values[defined], weights=weights[defined]) if defined.any() else NAN

    return reference


def kolmogorov_smirnov(y, p, w):
    if constant(y):
        return NAN
    if np.all(w == 1):
        return stats.ks_2samp(p[y == 1], p[y == 0], method="asymp").statistic
    fpr, tpr, _ = sk.roc_curve(y, p, sample_weight=w)
    return np.abs(tpr - fpr).max()


def equal_error_rate(y, p, w):
    if constant(y):
        return NAN
    fpr, tpr, _ = sk.roc_curve(y, p, sample_weight=w)
    after = np.argmax(fpr >= 1 - tpr)
    (x0, x1), (y0, y1) = fpr[after - 1 : after + 1], 1 - tpr[after - 1 : after + 1]
    return x0 + (x1 - x0) * (y0 - x0) / (x1 - x0 + y0 - y1)


def columns(p):
    return range(2 if p.ndim == 1 else p.shape[1])


def log_loss(y, p, w):
    return sk.log_loss(y, p, sample_weight=w, labels=columns(p))


def brier(y, p, w):
    return sk.brier_score_loss(y, p, sample_weight=w, labels=columns(p))


def normalized_entropy(y, p, w):
    base_rate = np.average(y, weights=w)
    return NAN if constant(y) else log_loss(y, p, w) / stats.entropy([base_rate, 1 - base_rate])


def reliability_curve(y, p, w, bins=10, strategy="uniform"):
    if p.ndim == 2:
        y, p = p.argmax(axis=1) == y, p.max(axis=1)
    edges = np.linspace(0, 1, bins + 1)
    if strategy == "quantile":
        edges = np.quantile(p, edges, weights=w, method="inverted_cdf")
    index = np.searchsorted(edges[1:-1], p)
    weight = np.bincount(index, w)
    used = weight > 0
    predicted, observed = (np.bincount(index, w * x)[used] / weight[used] for x in (p, y))
    return predicted, observed, weight[used]


def calibration_error(y, p, w, **options):
    predicted, observed, weight = reliability_curve(y, p, w, **options)
    return np.average(np.abs(predicted - observed), weights=weight)


def pinball(y, p, w, quantile):
    pairs = zip(p.T, quantile, strict=True) if p.ndim == 2 else [(p, quantile)]
    return np.mean([sk.mean_pinball_loss(y, each, sample_weight=w, alpha=q) for each, q in pairs])


def weighted_quantile_loss(y, p, w, quantiles):
    losses = 2 * np.abs((p.T - y) * ((y <= p.T) - np.c_[quantiles])) @ w
    return np.mean(losses / (np.abs(y) @ w))


def interval_score(y, p, level):
    outside = np.maximum(p[:, 0] - y, 0) + np.maximum(y - p[:, 1], 0)
    return p[:, 1] - p[:, 0] + 2 / (1 - level) * outside


def crps(y, p, fair):
    spread, m = np.abs(p[:, None] - p[:, :, None]).sum(axis=(1, 2)), p.shape[1]
    return np.abs(p.T - y).mean(axis=0) - spread / (2 * m * (m - fair))


def rmsse(y, p, w, squared_scale):
    return math.sqrt(np.average((y - p) ** 2 / squared_scale, weights=w))


def copies(y, p, w):
    """The table of classes against clusters, with weights scaled up if most are below 1."""
    rows, columns = (np.unique(labels, return_inverse=True)[1] for labels in (y, p))
    table = np.zeros((rows.max() + 1, columns.max() + 1))
    np.add.at(table, (rows, columns), w / min(1, (w @ w) / w.sum()))
    return table


def of_clusters(function, of_table):
    """scikit-learn's value, or where there are weights, which it does not take, the textbook's."""

    def reference(y, p, w, **options):
        return function(y, p, **options) if np.all(w == 1) else of_table(copies(y, p, w), **options)

    return reference


def of_pairs(formula):
    """From the pairs of rows that share both, a class, and a cluster, and all the pairs."""
    return lambda t: formula(*((x * (x - 1)).sum() for x in (t, t.sum(1), t.sum(0), t.sum())))


def entropies(table):
    """The entropies of the classes and of the clusters, and their mutual information."""
    classes, clusters = stats.entropy(table.sum(1)), stats.entropy(table.sum(0))
    return classes, clusters, classes + clusters - stats.entropy(table.ravel())


def normalized_information(table, average_method="arithmetic", chance=0.0):
    *both, shared = entropies(table)
    mean = {"arithmetic": np.mean, "geometric": stats.gmean, "min": min, "max": max}[average_method]
    return (shared - chance) / (mean(both) - chance)


def adjusted_information(table, **options):
    n, chance = round(table.sum()), 0.0
    for a in table.sum(1).round():
        for b in table.sum(0).round():
            x = np.arange(1, min(a, b) + 1)
            chance += stats.hypergeom.pmf(x, n, a, b) @ (x / n * np.log(n * x / (a * b)))
    return normalized_information(table, chance=chance, **options)


def v_measure(table, beta=1.0):
    classes, clusters, shared = entropies(table)
    return (1 + beta) * shared / (beta * clusters + classes)


def concordance(y, p, w):
    gap = np.average(y - p, weights=w)
    covariance = np.cov(y, p, aweights=w, ddof=0)
    return ratio(2 * covariance[0, 1], covariance.trace() + gap**2)


def hinge_loss(y, p, w):
    if p.ndim == 2 and p.shape[1] > 2:
        return sk.hinge_loss(y, p, sample_weight=w, labels=columns(p))
    lead = p if p.ndim == 1 else p[:, 1] - p[:, 0]
    return np.average(np.maximum(0, 1 - (2 * y - 1) * lead), weights=w)


def each(name, *values):
    return [{name: value} for value in values]


class Reference:
    """A reference function, and the sets of the metric's own options to try it with."""

    def __init__(self, function, variants=({},)):
        self.function = function
        self.variants = variants


R = Reference
REFERENCES = {
    se.Mean: R(mean_of(lambda y, p: y)),
    se.PSI: R(drift.psi, [{"reference": range(-5, 15)}]),
    se.JensenShannon: R(drift.jensen_shannon, [{"reference": range(-5, 15)}]),
    se.MAE: R(sklearn(sk.mean_absolute_error)),
    se.MSE: R(sklearn(sk.mean_squared_error)),
    se.RMSE: R(sklearn(sk.root_mean_squared_error)),
    se.MAPE: R(mape, each("skip_zeros", True, False)),
    se.SMAPE: R(mean_of(lambda y, p: 200 * np.abs(y - p) / (np.abs(y) + np.abs(p)))),
    se.WAPE: R(lambda y, p, w: 100 * ratio(np.abs(y - p) @ w, np.abs(y) @ w)),
    se.MSLE: R(sklearn(sk.mean_squared_log_error)),
    se.RMSLE: R(sklearn(sk.root_mean_squared_log_error)),
    se.MeanError: R(mean_of(lambda y, p: y - p)),
    se.MaxError: R(lambda y, p, w: sk.max_error(y, p)),
    se.ResidualStd: R(lambda y, p, w: math.sqrt(np.cov(y - p, aweights=w, ddof=0))),
    se.R2: R(r2),
    se.AdjustedR2: R(adjusted_r2, each("n_features", 3, 0)),
    se.ExplainedVariance: R(sklearn(sk.explained_variance_score, lambda y, p: constant(y))),
    se.PearsonR: R(pearson_r),
    se.Huber: R(mean_of(lambda y, p, delta: special.huber(delta, y - p)), each("delta", 0.3, 1)),
    se.Pinball: R(pinball, each("quantile", 0.9, 0.5, QUANTILES)),
    se.TweedieDeviance: R(sklearn(sk.mean_tweedie_deviance), each("power", 1.5, -1, 0, 1, 2, 3)),
    se.MedianAE: R(error_quantile),
    se.ErrorQuantile: R(error_quantile, each("q", 0.9, 0.25)),
    se.CalibrationRatio: R(lambda y, p, w: ratio(p @ w, y @ w)),
    se.ConfusionMatrix: R(confusion_matrix),
    se.Accuracy: R(any_labels(sklearn(sk.accuracy_score))),
    se.BalancedAccuracy: R(any_labels(sklearn(sk.balanced_accuracy_score))),
    se.GeometricMean: R(any_labels(lambda y, p, w: stats.gmean(recalls(y, p, w)))),
    se.MCC: R(any_labels(sklearn(sk.matthews_corrcoef, lambda y, p: constant(y) or constant(p)))),
    se.CohenKappa: R(cohen_kappa, each("weights", None, "linear", "quadratic")),
    se.Precision: R(sklearn_rate(sk.precision_score, lambda tp, fp, fn, tn: (tp, tp + fp))),
    se.Recall: R(sklearn_rate(sk.recall_score, lambda tp, fp, fn, tn: (tp, tp + fn))),
    se.F1: R(sklearn_rate(sk.f1_score, f_beta)),
    se.FBeta: R(sklearn_rate(sk.fbeta_score, f_beta), each("beta", 2.0)),
    se.Jaccard: R(sklearn_rate(sk.jaccard_score, lambda tp, fp, fn, tn: (tp, tp + fp + fn))),
    se.Specificity: R(rate(lambda tp, fp, fn, tn: (tn, tn + fp))),
    se.NPV: R(rate(lambda tp, fp, fn, tn: (tn, tn + fn))),
    se.FalsePositiveRate: R(rate(lambda tp, fp, fn, tn: (fp, fp + tn))),
    se.FalseNegativeRate: R(rate(lambda tp, fp, fn, tn: (fn, fn + tp))),
    se.TopKAccuracy: R(top_k_accuracy, each("k", 2, 1)),
    se.ROCAUC: R(one_against_rest(sklearn(sk.roc_auc_score, lambda y, p: constant(y)))),
    se.AveragePrecision: R(
        one_against_rest(sklearn(sk.average_precision_score, lambda y, p: not y.any()))
    ),
    se.EqualErrorRate: R(one_against_rest(equal_error_rate)),
    se.KolmogorovSmirnov: R(one_against_rest(kolmogorov_smirnov)),
    se.SelectionRate: R(rate(lambda tp, fp, fn, tn: (tp + fp, tp + fp + fn + tn))),
    se.HammingLoss: R(any_labels(sklearn(sk.hamming_loss))),
    se.Concordance: R(concordance),
    se.HingeLoss: R(hinge_loss),
    se.KLDivergence: R(log_loss),  # for hard labels; tables.py has the soft case
    se.Rand: R(of_clusters(sk.rand_score, of_pairs(lambda x, a, b, n: 1 - (a + b - 2 * x) / n))),
    se.AdjustedRand: R(
        of_clusters(
            sk.adjusted_rand_score,
            of_pairs(lambda x, a, b, n: (x - a * b / n) / ((a + b) / 2 - a * b / n)),
        )
    ),
    se.FowlkesMallows: R(
        of_clusters(sk.fowlkes_mallows_score, of_pairs(lambda x, a, b, n: x / math.sqrt(a * b)))
    ),
    se.MutualInfo: R(of_clusters(sk.mutual_info_score, lambda t: entropies(t)[2])),
    se.NormalizedMutualInfo: R(
        of_clusters(sk.normalized_mutual_info_score, normalized_information),
        each("average_method", "arithmetic", "geometric", "min"),
    ),
    se.AdjustedMutualInfo: R(
        of_clusters(sk.adjusted_mutual_info_score, adjusted_information),
        each("average_method", "arithmetic", "max"),
    ),
    se.Homogeneity: R(
        of_clusters(sk.homogeneity_score, lambda t: entropies(t)[2] / entropies(t)[0])
    ),
    se.Completeness: R(
        of_clusters(sk.completeness_score, lambda t: entropies(t)[2] / entropies(t)[1])
    ),
    se.VMeasure: R(of_clusters(sk.v_measure_score, v_measure), each("beta", 1.0, 2.0)),
    se.LogLoss: R(log_loss),
    se.Perplexity: R(lambda y, p, w: math.exp(log_loss(y, p, w))),
    se.Brier: R(brier),
    se.NormalizedEntropy: R(normalized_entropy),
    se.CalibrationError: R(calibration_error, [{}, {"bins": 4, "strategy": "quantile"}]),
    se.NDCG: R(over_queries(orders.ndcg), [{"k": 3}, {"gain": "exponential"}]),
    se.MAP: R(over_queries(orders.average_precision), [{}, {"k": 2, "empty": "zero"}]),
    se.MRR: R(over_queries(orders.reciprocal_rank), each("k", None, 2)),
    se.PrecisionAtK: R(over_queries(orders.precision), each("k", 2, 7)),
    se.RecallAtK: R(over_queries(orders.recall), each("k", 2)),
    se.HitRate: R(over_queries(orders.hit), each("k", 1)),
    se.MASE: R(mean_of(lambda y, p, scale: np.abs(y - p) / scale)),
    se.RMSSE: R(rmsse),
    se.Coverage: R(mean_of(lambda y, p: (p[:, 0] <= y) & (y <= p[:, 1]))),
    se.IntervalWidth: R(mean_of(lambda y, p: p[:, 1] - p[:, 0])),
    se.IntervalScore: R(mean_of(interval_score), each("level", 0.8)),
    se.WeightedQuantileLoss: R(weighted_quantile_loss, each("quantiles", QUANTILES)),
    se.CRPS: R(mean_of(crps), each("fair", False, True)),
}
