"""The mutual information that two clusterings have by chance, for any number of rows."""

from __future__ import annotations

import math

import numpy as np

from streameval import native

SERIES_FROM = 1e4  # from this mean overlap on, the series is within 1e-8 of the sum
NEGLIGIBLE = 1e-20


def expected_information(rows: native.Array, columns: native.Array, n: float) -> float:
    """For groups of these sizes, which are whole numbers, shuffled among n rows."""
    rows, row_repeats = np.unique(rows, return_counts=True)
    columns, column_repeats = np.unique(columns, return_counts=True)
    row_repeats, column_repeats = row_repeats.astype(float), column_repeats.astype(float)
    a, b = native.f64(rows, 0), native.f64(columns, 0)
    times_a, times_b = native.f64(row_repeats, 0), native.f64(column_repeats, 0)
    total = 0.0
    for i in range(rows.shape[0]):
        for j in range(columns.shape[0]):
            if a[i] > 0.0 and b[j] > 0.0 and a[i] < n and b[j] < n:
                total += times_a[i] * times_b[j] * _expected_term(a[i], b[j], n)
        native.check_signals()
    return total / n


def _expected_term(a: float, b: float, n: float) -> float:
    """The mean of x log(x / mean), where x is the overlap of two groups, and so hypergeometric.

    Factorials of a billion would lose the answer in rounding. So the probabilities are built from
    the ratios of neighbours, outwards from the likeliest overlap, and then scaled to sum to 1.
    """
    mean = a / n * b
    if mean >= SERIES_FROM:  # Taylor's series about the mean, in the central moments
        spread = (1.0 - a / n) * (1.0 - b / n) * n / (n - 1.0)
        skew = (1.0 - 2.0 * a / n) * (1.0 - 2.0 * b / n) * n / (n - 2.0)
        return spread / 2.0 + spread * (spread / 4.0 - skew / 6.0) / mean
    rest = (n - a) - b
    likeliest = max(math.floor((a + 1.0) / (n + 2.0) * (b + 1.0)), -rest)
    mass, total = 1.0, _term(likeliest, mean)
    for step in range(-1, 2, 2):
        x, chance = likeliest, 1.0
        while chance > NEGLIGIBLE * min(mean, 1.0):
            if step > 0:
                chance *= (a - x) / (x + 1.0) * ((b - x) / (rest + x + 1.0))
            else:
                chance *= x / (a - x + 1.0) * ((rest + x) / (b - x + 1.0))
            x += step
            mass, total = mass + chance, total + chance * _term(x, mean)
    return total / mass


def _term(x: float, mean: float) -> float:
    """Adding mean - x changes no average, and makes each term positive, so that none cancel."""
    return (x * math.log(x / mean) if x > 0.0 else 0.0) + (mean - x)
