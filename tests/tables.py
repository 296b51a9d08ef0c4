"""Tags and soft targets: their forms of input, the metrics to try them with, and references."""

import math

import numpy as np
from scipy import special
from sklearn import metrics as sk

import streameval as se
from tests import rows as drawn
from tests.references import REFERENCES
from tests.rows import LOGITS, NAMES, Form, Rows


def tag_logits(rng, n):
    # Rare enough that some rows have no tag, and that the first rows lack some tags altogether.
    y = (rng.random((n, 4)) < [0.5, 0.3, 0.15, 0.4]).astype(int)
    return Rows(y, np.round(rng.normal(2 * y - 1.2, 1.2) * 4) / 4 + 0.125)


def tag_scores(rng, n):
    rows = tag_logits(rng, n)
    return rows.but(y_pred=special.expit(rows.y_pred))


def tags(rng, n):
    rows = tag_logits(rng, n)
    return rows.but(y_pred=(rows.y_pred > 0).astype(int))


def softened(draw):
    """`draw` with about two thirds of its truths mixed with another, as mixup does."""

    def draw_soft(rng, n):
        rows = draw(rng, n)
        y, share = rows.y_true, np.minimum(rng.uniform(0.5, 1.25, n), 1)
        if rows.y_pred.ndim == 1:
            return rows.but(y_true=np.where(y, share, 1 - share))
        hot, other = np.eye(rows.y_pred.shape[1])[y], rng.dirichlet([1] * rows.y_pred.shape[1], n)
        return rows.but(y_true=share[:, None] * hot + (1 - share[:, None]) * other)

    return draw_soft


TAGS, SOFT = {"multilabel": True}, {"soft": True}
FORMS = {
    form.name: form
    for form in [
        Form("tags", "tags", tags, 4, TAGS),
        Form("tag_scores", "tags", tag_scores, 4, TAGS),
        Form("tag_logits", "tags", tag_logits, 4, {"labels": NAMES, **TAGS, **LOGITS}),
        Form("soft_labels", "label", softened(drawn.binary_labels), 2, SOFT),
        Form("soft_scores", "score", softened(drawn.scores), 2, SOFT),
        Form("soft_logits", "score", softened(drawn.logits), 2, SOFT | LOGITS),
        Form(
            "soft_classes",
            "class_scores",
            softened(drawn.class_scores),
            4,
            {"labels": [0, 1, 2, 3], **SOFT},
        ),
        Form(
            "soft_class_logits",
            "class_scores",
            softened(drawn.class_logits),
            4,
            {"labels": NAMES, **SOFT, **LOGITS},
        ),
    ]
}
AVERAGES = ["micro", "macro", "weighted", "samples", None]
STATED = [se.LogLoss, se.Brier, se.CalibrationError]
CASES = [
    *((se.F1, "tags", {"average": average}) for average in AVERAGES),
    *((se.ROCAUC, "tag_scores", {"average": average}) for average in AVERAGES),
    (se.Precision, "tag_scores", {"average": "samples", "threshold": 0.4}),
    (se.Recall, "tag_logits", {"average": None}),
    (se.Jaccard, "tags", {"average": "samples"}),
    (se.FBeta, "tag_logits", {"average": "macro", "beta": 2.0}),
    (se.Specificity, "tags", {"average": "macro"}),
    (se.AveragePrecision, "tag_logits", {"average": "samples"}),
    (se.AveragePrecision, "tag_logits", {"average": "macro"}),
    (se.KolmogorovSmirnov, "tag_scores", {"average": "samples"}),
    (se.Accuracy, "tags", {}),
    (se.HammingLoss, "tag_scores", {"threshold": 0.4}),
    *((cls, "tag_scores", {}) for cls in [*STATED, se.NormalizedEntropy]),
    (se.LogLoss, "tag_logits", {}),
    *((cls, "soft_labels", {}) for cls in (se.F1, se.Accuracy, se.MCC, se.ConfusionMatrix)),
    (se.Precision, "soft_scores", {"threshold": 0.4}),
    *((cls, "soft_scores", {}) for cls in [*STATED, se.ROCAUC, se.NormalizedEntropy]),
    *((cls, "soft_logits", {}) for cls in (se.KLDivergence, se.AveragePrecision)),
    *((cls, "soft_classes", {}) for cls in [*STATED, se.KLDivergence, se.Accuracy]),
    *((cls, "soft_class_logits", {}) for cls in [*STATED, se.KLDivergence]),
    (se.TopKAccuracy, "soft_classes", {"k": 2}),
    (se.F1, "soft_class_logits", {"average": None}),
    (se.ROCAUC, "soft_classes", {"average": "weighted"}),
]


def _soft_classes(**options):
    members = se.KLDivergence(), se.F1("macro"), se.ROCAUC("macro"), se.CalibrationError()
    return se.Suite(*members, **options)


SUITES = [
    ("Suite.multilabel", se.Suite.multilabel, "tag_logits"),
    ("Suite.binary-soft", se.Suite.binary, "soft_scores"),
    ("soft_class_mix", _soft_classes, "soft_class_logits"),
]


def split(rows, options):
    """Soft targets as hard rows: one for each class, with that class's share of the weight."""
    y = rows.y_true
    shares = np.column_stack([1 - y, y]) if y.ndim == 1 else y
    row, column = np.nonzero(shares)
    labels = np.array(options.get("labels", range(shares.shape[1])))
    return Rows(labels[column], rows.y_pred[row], rows.weights()[row] * shares[row, column])


def divergence(rows, from_logits):
    y, p = rows.y_true, rows.y_pred
    if from_logits:
        p = special.expit(p) if p.ndim == 1 else special.softmax(p, axis=1)
    if y.ndim == 1:
        y, p = np.column_stack([1 - y, y]), np.column_stack([1 - p, p])
    return np.average(special.rel_entr(y, p).sum(1), weights=rows.weights())


SCIKIT_LEARN = {
    se.F1: sk.f1_score,
    se.FBeta: sk.fbeta_score,
    se.Precision: sk.precision_score,
    se.Recall: sk.recall_score,
    se.Jaccard: sk.jaccard_score,
}


def of_tags(cls, rows, average="micro", labels=None, from_logits=False, threshold=0.5, **options):
    """scikit-learn's value of the whole table, or else the binary reference, averaged."""
    y, p, w = rows.y_true, rows.y_pred, rows.weights()
    p = special.expit(p) if from_logits else p
    of_labels = "threshold" in cls(**options).options
    p = (p >= threshold).astype(int) if of_labels else p
    if cls in (se.Accuracy, se.HammingLoss):
        return (sk.accuracy_score if cls is se.Accuracy else sk.hamming_loss)(y, p, sample_weight=w)
    if cls in SCIKIT_LEARN and average is not None:
        value = SCIKIT_LEARN[cls](
            y, p, average=average, sample_weight=w, zero_division=0, **options
        )
        return math.nan if average == "micro" and not (y.any() or p.any()) else value
    binary = REFERENCES[cls].function
    if average == "micro":
        return binary(y.ravel(), p.ravel(), np.repeat(w, y.shape[1]), **options)
    if average == "samples":
        values, weights = [binary(a, b, np.ones(len(a))) for a, b in zip(y, p, strict=True)], w
    else:
        values = [binary(a, b, w, **options) for a, b in zip(y.T, p.T, strict=True)]
        weights = w @ y if average == "weighted" else np.ones(len(values))
    if average is None:
        return dict(sorted(zip(labels or range(len(values)), values, strict=True)))
    values = np.nan_to_num(values) if of_labels else np.array(values)
    defined = ~np.isnan(values)
    return np.average(values[defined], weights=weights[defined]) if defined.any() else math.nan
