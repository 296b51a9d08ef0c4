"""The population stability index, from both samples to the value."""

from functools import partial

import numpy as np
import polars as pl
import rapidstats.drift

import streameval as se
from benchmarks.harness import Case, Table

TIMED = {se.PSI, se.JensenShannon}


def samples(n, categories):
    rng = np.random.default_rng(0)
    reference, current = rng.normal(size=n), rng.normal(0.5, 1, n)
    if not categories:
        return pl.Series(reference), pl.Series(current)
    return (pl.Series(x.clip(-2, 2).round()).cast(pl.String) for x in (reference, current))


def psi(n, categories=False, fitted=False):
    """rapidstats reads the reference at every call. With `fitted`, we have read it before."""
    reference, current = samples(n, categories)

    def ours():
        empty = se.PSI(reference)
        return lambda: (empty if fitted else se.PSI(reference)).score(current)

    def peer():
        deciles = None if categories else np.quantile(reference, np.linspace(0, 1, 11))
        if deciles is not None:
            deciles[[0, -1]] = -1e9, 1e9
        options = {} if categories else {"bins": deciles.tolist()}
        return partial(rapidstats.drift.psi, reference, current, **options)

    name = f"PSI, {n:,} {'strings' if categories else 'numbers'}{', bins kept' * fitted}"
    # We add half a row to each bin, which moves the value by some parts in n / 100.
    return Case(name, ours, {"rapidstats": peer}, 2, rtol=100 / n)


def tables():
    yield Table(
        "Drift",
        [
            psi(n, categories, fitted)
            for categories in (False, True)
            for n in (1000, 1_000_000)
            for fitted in (False, True)
        ],
        "Both samples have that many rows. rapidstats is given the deciles, and we find them.",
    )
