"""Seeded rows for the benchmark, in each container that a library may take them in."""

from dataclasses import dataclass
from functools import lru_cache
from importlib import import_module

import numpy as np
import pandas as pd
import pyarrow as pa
import torch
from scipy.special import expit, softmax

CONTAINERS = {
    "NumPy": lambda column: column,
    "list": np.ndarray.tolist,
    "NumPy scalars": list,
    "pandas": pd.Series,
    "Polars": lambda column: import_module("polars").Series(column),
    "Arrow": pa.array,
    "tensor": torch.from_numpy,
}


def numbers(rng, n, classes):
    """Positive, so that every regression metric is defined."""
    y_true = rng.lognormal(2, 0.5, n)
    return y_true, y_true * rng.lognormal(0.02, 0.2, n)


def values(rng, n, classes):
    return (rng.lognormal(0, 0.5, n),)


def labels(rng, n, classes):
    y_true = rng.integers(classes, size=n)
    return y_true, np.where(rng.random(n) < 0.7, y_true, rng.integers(classes, size=n))


def scores(rng, n, classes):
    y_true = (rng.random(n) < 0.3).astype(np.int64)
    return y_true, expit(rng.normal(1.5 * y_true - 1))


def logits(rng, n, classes):
    y_true = rng.permutation(n) % classes  # scikit-learn wants every class present
    y_pred = rng.normal(size=(n, classes))
    y_pred[np.arange(n), y_true] += 2
    return y_true, y_pred


def probabilities(rng, n, classes):
    y_true, y_pred = logits(rng, n, classes)
    return y_true, softmax(y_pred, axis=1)


def named(pattern):
    def rename(*columns):
        names = [pattern.format(i) for i in range(max(c.max() for c in columns) + 1)]
        return [np.array(names, dtype=object)[column] for column in columns]

    return rename


def by_score(y_true, y_pred):
    order = np.argsort(y_pred)
    return y_true[order], y_pred[order]


FORMS = {
    "": lambda *columns: columns,
    "float32": lambda *columns: [c.astype("f4") if c.dtype.kind == "f" else c for c in columns],
    "booleans": lambda *columns: [c.astype(bool) if c.dtype.kind == "i" else c for c in columns],
    "strings": named("class {}"),
    "long strings": named("catalogue/home-and-garden/kitchen/" * 3 + "{}"),
    "sparse ids": lambda *columns: [c * 1_000_003_019 + 7 for c in columns],
    "sorted": by_score,
    "ties": lambda y_true, y_pred: (y_true, y_pred.round(2)),
    "strided": lambda *columns: np.stack(columns, axis=1).T,
}


@dataclass(frozen=True)
class Rows:
    """A description of some rows. Nothing is made until `columns` is called."""

    draw: object
    n: int
    classes: int = 2
    form: str = ""
    weighted: bool = False

    def columns(self, container="NumPy"):
        """y_true, y_pred and, if weighted, w."""
        return _columns(self, container)

    def batches(self, size, container="NumPy"):
        return _batches(self, size, container)


@lru_cache(maxsize=8)
def _columns(rows, container):
    if container == "dicts":
        y_true, y_pred, *w = rows.columns("list")
        return [y_true, [dict(enumerate(row)) for row in y_pred], *w]
    if container != "NumPy":
        return [CONTAINERS[container](column) for column in rows.columns()]
    rng = np.random.default_rng(0)
    columns = list(FORMS[rows.form](*rows.draw(rng, rows.n, rows.classes)))
    return [*columns, rng.uniform(0.5, 2, rows.n)] if rows.weighted else columns


@lru_cache(maxsize=8)
def _batches(rows, size, container):
    convert, columns = CONTAINERS[container], rows.columns()
    return [[convert(c[i : i + size]) for c in columns] for i in range(0, rows.n, size)]
