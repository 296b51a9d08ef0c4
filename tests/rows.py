"""Seeded rows in each form that a metric may take."""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy import special

# More rows than one block holds, so that `update` takes its path for large batches.
LARGE = 40_000
QUANTILES = [0.1, 0.5, 0.75]
START = 1_700_000_000.0
# Neither sorted nor of one length, so that a mix-up of column, code and rank shows.
NAMES = ["owl", "ant", "zebra", "chamois"]


@dataclass(frozen=True)
class Rows:
    y_true: np.ndarray
    y_pred: np.ndarray | None = None
    w: np.ndarray | None = None
    t: np.ndarray | None = None
    by: np.ndarray | None = None
    scale: np.ndarray | None = None
    squared_scale: np.ndarray | None = None
    unit: np.ndarray | None = None
    rival: np.ndarray | None = None  # for `Compare`, the predictions of a second model

    def __len__(self):
        return len(self.y_true)

    def __getitem__(self, index):
        return Rows(**{name: column[index] for name, column in self.columns().items()})

    def columns(self):
        return {name: column for name, column in vars(self).items() if column is not None}

    def but(self, **columns):
        return replace(self, **columns)

    def weights(self):
        return np.ones(len(self)) if self.w is None else self.w

    def weighted(self, seed=0):
        return self.but(w=np.random.default_rng(seed).uniform(0.1, 3, len(self)))

    def spoiled(self, index):
        """These rows with the prediction missing at `index`."""
        name = "y_true" if self.y_pred is None else "y_pred"
        column = getattr(self, name)
        text = column.dtype.kind in "UO"
        column = column.astype(object if text or self.y_pred is None else float)
        # A value alone may be missing, since a measure of drift counts those, but cannot be text.
        column[index] = "n/a" if self.y_pred is None else None if text else np.nan
        return self.but(**{name: column})

    def into(self, accumulator, convert=lambda column: column):
        _update(accumulator, {name: convert(column) for name, column in self.columns().items()})
        return accumulator

    def singly_into(self, accumulator):
        """One row a call, as Python values."""
        columns = self.columns()
        for row in zip(*(column.tolist() for column in columns.values()), strict=True):
            _update(accumulator, dict(zip(columns, row, strict=True)))
        return accumulator


def with_models(arguments):
    """The arguments as `Compare` takes them, if there is a rival."""
    if "rival" in arguments:
        arguments["y_pred"] = {"old": arguments.pop("rival"), "new": arguments["y_pred"]}
    return arguments


def _update(accumulator, arguments):
    arguments = with_models(arguments)
    values = [arguments.pop(name) for name in ("y_true", "y_pred") if name in arguments]
    accumulator.update(*values, **arguments)


def numbers(rng, n):
    # Positive, to be in every domain; drifting, so that shards have different means.
    y = rng.gamma(3, 0.5, n) + np.linspace(0.2, 4, n)
    return Rows(y, y * rng.lognormal(0.05, 0.3, n))


def values(rng, n):
    return Rows(numbers(rng, n).y_true - 2)


def logits(rng, n):
    y = (rng.random(n) < np.linspace(0.2, 0.7, n)).astype(int)
    z = rng.normal(1.5 * y - 0.8, 1.2)
    z[::3] = np.round(z[::3]) + 0.125  # ties, within and across the classes
    return Rows(y, z)


def scores(rng, n):
    rows = logits(rng, n)
    return rows.but(y_pred=special.expit(rows.y_pred))


def two_columns(rng, n):
    rows = scores(rng, n)
    return rows.but(y_pred=np.column_stack([1 - rows.y_pred, rows.y_pred]))


def binary_labels(rng, n):
    rows = logits(rng, n)
    return rows.but(y_pred=(rows.y_pred > 0).astype(int))


def class_logits(rng, n):
    y = rng.choice(4, n, p=[0.35, 0.25, 0.2, 0.2])
    # Each row has its own offset: softmax ignores it, a ranking of raw columns would not.
    return Rows(y, rng.normal(1.5 * np.eye(4)[y]) + rng.normal(0, 3, (n, 1)))


def class_scores(rng, n):
    rows = class_logits(rng, n)
    return rows.but(y_pred=special.softmax(rows.y_pred, axis=1))


def class_labels(rng, n):
    rows = class_logits(rng, n)
    return rows.but(y_pred=rows.y_pred.argmax(axis=1))


def ranked_lists(rng, n):
    y = rng.choice(4, (n, 5), p=[0.65, 0.15, 0.1, 0.1])
    z = np.round(rng.normal(0.5 * y - 1) * 3) / 3  # ties, and scores below 0
    return Rows(y, np.where(rng.random((n, 5)) < 0.1, -np.inf, z))


def ranked_index(rng, n):
    rows = ranked_lists(rng, n)
    return rows.but(y_true=rows.y_true.argmax(axis=1))


def scaled(keyword):
    return lambda rng, n: numbers(rng, n).but(**{keyword: rng.uniform(0.2, 5, n)})


def ensembles(rng, n, members=5):
    rows = numbers(rng, n)
    return rows.but(y_pred=rng.normal(rows.y_pred[:, None], 0.7, (n, members)))


def quantiles(rng, n):
    return ensembles(rng, n, len(QUANTILES))  # in no order, so that they cross


def intervals(rng, n):
    rows = ensembles(rng, n, 2)
    return rows.but(y_pred=np.sort(rows.y_pred))


def named(draw, names):
    """`draw` with its class numbers replaced by `names`."""

    def draw_named(rng, n):
        columns = draw(rng, n).columns()
        lookup = np.array(names)
        return Rows(**{k: lookup[c] if c.dtype.kind == "i" else c for k, c in columns.items()})

    return draw_named


@dataclass(frozen=True)
class Form:
    """A form of input: what `y_pred` is, and the options that tell a metric so."""

    name: str
    gives: str | None
    draw: object
    classes: int = 0
    options: dict = field(default_factory=dict)
    keywords: frozenset = frozenset()

    def rows(self, n, seed=0):
        rng = np.random.default_rng(seed)
        # Few enough distinct rows that every histogram stays exact.
        pool = self.draw(rng, min(n, 2000))
        return pool if n <= 2000 else pool[np.sort(rng.integers(0, 2000, n))]


SPAM = {"pos_label": "ham"}  # the label that sorts first, so that no default can pass for it
LOGITS = {"from_logits": True}
FORMS = {
    form.name: form
    for form in [
        Form("values", None, values),
        Form("numbers", "number", numbers),
        Form("scaled", "number", scaled("scale"), keywords=frozenset({"scale"})),
        Form("squared", "number", scaled("squared_scale"), keywords=frozenset({"squared_scale"})),
        Form("intervals", "interval", intervals),
        Form("quantiles", "quantiles", quantiles),
        Form("ensembles", "ensemble", ensembles),
        Form("ranked_lists", "ranking", ranked_lists),
        Form("ranked_index", "ranking", ranked_index),
        Form("binary", "label", binary_labels, 2),
        Form("binary_text", "label", named(binary_labels, ["spam", "ham"]), 2, SPAM),
        Form("classes", "label", named(class_labels, [7, -3, 10**12, 2]), 4),
        Form("text", "label", named(class_labels, NAMES), 4),
        Form("scores", "score", scores, 2),
        Form("scores_text", "score", named(scores, ["spam", "ham"]), 2, SPAM),
        Form("logits", "score", logits, 2, LOGITS),
        Form("two_columns", "class_scores", two_columns, 2),
        Form("class_scores", "class_scores", class_scores, 4),
        Form(
            "class_logits",
            "class_scores",
            named(class_logits, NAMES),
            4,
            {"labels": NAMES, **LOGITS},
        ),
    ]
}
