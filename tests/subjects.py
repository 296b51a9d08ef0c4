"""What the laws run over: every public metric in every form it takes, suites, and wrappers.

Nothing here names a metric but the few that stand for the rest inside nests. A new class in
`se.METRICS` is picked up as soon as it has its line in `references.py`.
"""

import warnings
from dataclasses import dataclass, field, replace

import numpy as np
import pytest
from scipy import special

import streameval as se
from tests import tables
from tests.references import REFERENCES
from tests.rows import FORMS, START, Form, Rows

AVERAGES = ["binary", "macro", "weighted", "micro", None]


@dataclass(frozen=True)
class Single:
    """One metric, with options, and a form of input that it takes."""

    cls: type
    form: Form
    own: dict = field(default_factory=dict)

    @property
    def name(self):
        options = "".join(f"-{key}={value}" for key, value in self.own.items())
        return f"{self.cls.__name__}{options}-{self.form.name}"

    @property
    def counts_rows(self):
        """Whether a weight of k differs from k copies of the row."""
        return self.cls in (se.AdjustedR2, se.PSI, se.JensenShannon)

    def make(self, **options):
        return self.cls(**{**self.own, **self.form.options, **options})

    def rows(self, n, seed=0):
        return self.form.rows(n, seed)

    def expected(self, rows):
        y, p, options = rows.y_true, rows.y_pred, {**self.own, **self.form.options}
        if options.pop("from_logits", False):
            p = special.expit(p) if p.ndim == 1 else special.softmax(p, axis=1)
        options |= {keyword: getattr(rows, keyword) for keyword in self.form.keywords}
        labels = None
        if "threshold" in self.make().options:  # a label metric
            p = _predicted_labels(p, options, self.form.gives)
        elif "pos_label" in options:
            y = (y == options.pop("pos_label")).astype(int)
        elif labels := options.pop("labels", None):
            y = np.array([labels.index(label) for label in y])
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # scikit-learn's, about classes not yet seen
            value = REFERENCES[self.cls].function(y, p, rows.weights(), **options)
        if labels and isinstance(value, dict):
            return dict(sorted((labels[column], v) for column, v in value.items()))
        return value


class OfTables(Single):
    """A metric of tags or of soft targets."""

    def expected(self, rows):
        options = {**self.own, **self.form.options}
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            if options.pop("multilabel", False):
                return tables.of_tags(self.cls, rows, **options)
        if self.cls is se.KLDivergence:
            return tables.divergence(rows, self.form.options.get("from_logits"))
        hard = {name: value for name, value in self.form.options.items() if name != "soft"}
        single = Single(self.cls, replace(self.form, options=hard), self.own)
        return single.expected(tables.split(rows, hard))


def _predicted_labels(p, options, gives):
    if gives == "score":
        pair = ("ham", "spam") if "pos_label" in options else (1, 0)
        return np.where(p >= options.pop("threshold"), *pair)
    if gives == "class_scores":
        return np.array(options.get("labels", range(p.shape[1])))[p.argmax(axis=1)]
    return p


def singles_of(cls):
    for variant in REFERENCES[cls].variants:
        accepted = cls(**variant).options
        for average in AVERAGES if "average" in accepted else ["binary"]:
            own = variant if average == "binary" else {**variant, "average": average}
            takes = cls(**own).takes or {None}
            two_only = accepted.get("average") == average or cls is se.NormalizedEntropy
            for form in FORMS.values():
                if form.keywords != cls(**own).keywords or form.options.keys() - cls.INPUTS.keys():
                    continue
                if cls is se.KLDivergence and form.name not in ("scores", "logits"):
                    continue
                if average != "binary" and form.classes <= 2:
                    continue
                if form.gives == "score" and "threshold" in accepted:
                    yield Single(cls, form, {**own, "threshold": 0.4})
                elif form.gives in takes and not (two_only and form.classes > 2):
                    yield Single(cls, form, own)


@dataclass(frozen=True)
class Several:
    """A suite."""

    name: str
    build: object
    form: Form
    counts_rows = False

    def make(self, **options):
        return self.build(**self.form.options, **options)

    def rows(self, n, seed=0):
        return self.form.rows(n, seed)


@dataclass(frozen=True)
class Wrapped:
    """Another subject inside one wrapper."""

    kind: str
    inner: object

    @property
    def name(self):
        return f"{self.kind}({self.inner.name})"

    @property
    def form(self):
        return self.inner.form

    @property
    def counts_rows(self):
        return self.kind in ("Rolling", "DecayedRows") or self.inner.counts_rows

    def make(self, **options):
        return WRAPPERS[self.kind](self.inner.make(**options))

    def rows(self, n, seed=0):
        rows, rng = self.inner.rows(n, seed), np.random.default_rng([seed, len(self.name)])
        if self.kind == "GroupBy":
            return rows.but(by=rng.choice(["fr", "de", "uk"], n, p=[0.5, 0.3, 0.2]))
        if self.kind in ("TimeWindow", "Decayed", "DelayedLabels"):
            # Out of order, and longer than the window.
            return rows.but(t=START + np.linspace(0, 80, n) + rng.uniform(0, 30, n))
        if self.kind == "Jackknife":
            return rows.but(unit=rng.integers(0, 9, n))
        if self.kind == "Compare":
            return rows.but(rival=np.roll(rows.y_pred, 1, axis=0))
        if self.kind == "PerColumn":
            other = self.inner.rows(n, seed + 1000)
            return _side_by_side(rows, other)
        return rows


def _side_by_side(rows: Rows, other: Rows):
    names = [name for name in ("y_true", "y_pred", "rival") if name in rows.columns()]
    return rows.but(**{k: np.stack([getattr(rows, k), getattr(other, k)], 1) for k in names})


WRAPPERS = {
    "PerColumn": se.PerColumn,
    "GroupBy": se.GroupBy,
    "Rolling": lambda m: se.Rolling(m, rows=17),
    "TimeWindow": lambda m: se.TimeWindow(m, period=60, step=10),
    "Decayed": lambda m: se.Decayed(m, half_life=25),
    "DecayedRows": lambda m: se.Decayed(m, half_life_rows=12),
    "Bootstrap": lambda m: se.Bootstrap(m, replicates=3, seed=5),
    "Jackknife": lambda m: se.Jackknife(m, buckets=4),
    "Compare": lambda m: se.Compare(m, ["old", "new"], buckets=4),
    "DelayedLabels": lambda m: se.DelayedLabels(m, ttl=30),
}


def fits(kind, subject):
    if kind == "PerColumn":
        return subject.form.gives in (None, "number", "label", "score")
    if kind in ("Jackknife", "Compare"):
        smooth = [metric.SMOOTH for metric in subject.make()._metrics().values()]
        return all(smooth) if kind == "Jackknife" else smooth[0] and bool(subject.make().takes)
    if kind == "DelayedLabels":
        return bool(subject.make().takes)
    if kind.startswith("Decayed") and isinstance(subject, Single):
        never_recovers = subject.cls is se.MAPE and not subject.own["skip_zeros"]
        return subject.cls is not se.MaxError and not never_recovers
    return True


def nest(kinds, subject):
    for kind in reversed(kinds.split()):
        if not fits(kind, subject):
            return None
        subject = Wrapped(kind, subject)
    return subject


def _regression_mix(**options):
    members = se.MAE(), se.RMSE(), se.R2(), se.PearsonR(), se.MedianAE(), se.Huber(0.5)
    return se.Suite(*members, **options)


def _binary_mix(**options):
    members = se.ROCAUC(), se.AveragePrecision(), se.LogLoss(), se.CalibrationError()
    return se.Suite(*members, low=se.F1(threshold=0.3), high=se.F1(threshold=0.7), **options)


# A metric with no reference is reported by a test of its own, not by an error at collection.
BY_CLASS = {cls: list(singles_of(cls)) for cls in se.METRICS.values() if cls in REFERENCES}
SINGLES = [single for singles in BY_CLASS.values() for single in singles]
# The metrics that need nothing but a truth and a model's usual output: no lists and no scales.
ORDINARY = {
    single.cls
    for single in SINGLES
    if single.form.gives in ("number", "label", "score", "class_scores")
    and not single.form.keywords
}
# Each metric once, with the forms rotating from one metric to the next.
ONE_EACH = [singles[i % len(singles)] for i, singles in enumerate(BY_CLASS.values())]

TABLES = [OfTables(cls, tables.FORMS[form], own) for cls, form, own in tables.CASES]

MIXES = [
    Several("regression_mix", _regression_mix, FORMS["numbers"]),
    Several("binary_mix", _binary_mix, FORMS["scores_text"]),
]
SUITES = [
    *MIXES,
    Several("Suite.regression", se.Suite.regression, FORMS["numbers"]),
    Several("Suite.binary", se.Suite.binary, FORMS["logits"]),
    Several("Suite.ranking", lambda **o: se.Suite.ranking(3, **o), FORMS["ranked_lists"]),
    Several("Suite.multiclass", se.Suite.multiclass, FORMS["class_logits"]),
    Several("Suite.binary", lambda **o: se.Suite.binary(scores=False, **o), FORMS["binary"]),
    Several("Suite.multiclass", lambda **o: se.Suite.multiclass(scores=False, **o), FORMS["text"]),
]

_TEMPLATES = [
    *MIXES,
    Single(se.ConfusionMatrix, FORMS["text"]),
    Single(se.F1, FORMS["classes"], {"average": "macro"}),
    Single(se.ROCAUC, FORMS["class_scores"], {"average": "weighted"}),
    Single(se.Mean, FORMS["values"]),
    Single(se.PSI, FORMS["values"], {"reference": range(-5, 15)}),
]
_NESTS = [
    "GroupBy TimeWindow",
    "TimeWindow GroupBy",
    "GroupBy Rolling",
    "Rolling GroupBy",
    "GroupBy Decayed",
    "Decayed GroupBy",
    "GroupBy PerColumn",
    "PerColumn GroupBy",
    "PerColumn Rolling",
    "TimeWindow PerColumn",
    "GroupBy Bootstrap",
    "Bootstrap GroupBy",
    "Bootstrap PerColumn",
    "TimeWindow Bootstrap",
    "GroupBy TimeWindow PerColumn Bootstrap",
    "DelayedLabels GroupBy TimeWindow",
    "DelayedLabels PerColumn",
]
WRAPPED = [nest(kind, template) for kind in WRAPPERS for template in _TEMPLATES]
WRAPPED += [nest(kinds, _TEMPLATES[(i + j) % 4]) for i, kinds in enumerate(_NESTS) for j in (0, 2)]
_BUCKETED = [
    ("GroupBy TimeWindow Jackknife", SUITES[3]),
    ("Rolling PerColumn Jackknife", SUITES[2]),
    ("DelayedLabels Decayed Jackknife", _TEMPLATES[3]),
    ("GroupBy TimeWindow Compare", _TEMPLATES[3]),
    ("Rolling GroupBy Compare", _TEMPLATES[4]),
    ("Decayed PerColumn Compare", MIXES[1]),
    ("DelayedLabels GroupBy Compare", _TEMPLATES[4]),
]
WRAPPED += [nest(kinds, template) for kinds, template in _BUCKETED]
_TABLE_SUITES = [Several(name, build, tables.FORMS[form]) for name, build, form in tables.SUITES]
TABLE_NESTS = [nest(kind, suite) for kind in WRAPPERS for suite in _TABLE_SUITES]
TABLE_NESTS = [subject for subject in TABLE_NESTS if subject]
WRAPPED = [subject for subject in WRAPPED if subject] + TABLE_NESTS

# Each kind of input once, in each of its forms.
EACH_KIND = [*{(s.form.name, s.make()._schema.wide): s for s in [*SINGLES, *TABLES]}.values()]

SUBJECTS = [*SINGLES, *TABLES, *_TABLE_SUITES, *SUITES, *WRAPPED]
ORDERED = [subject for subject in WRAPPED if "Rolling" in subject.name or "Rows" in subject.name]
MERGEABLE = [subject for subject in SUBJECTS if subject not in ORDERED]


def for_each(subjects):
    return pytest.mark.parametrize("subject", subjects, ids=lambda subject: subject.name)
