"""Batches that reach every kernel. As a script, prints their states and the instruction set."""

import json
from functools import partial

import ml_dtypes
import numpy as np

import streameval as se
from streameval import kernels


def numeric():
    return se.Suite(
        *(se.MAE(), se.R2(), se.MAPE(), se.SMAPE(), se.WAPE(), se.MSLE(), se.MaxError()),
        *(se.PearsonR(), se.ResidualStd(), se.Huber(), se.Pinball(0.9), se.CalibrationRatio()),
        se.TweedieDeviance(1.5),
    )


def scored(**options):
    metrics = (se.Accuracy(), se.TopKAccuracy(2), se.LogLoss(), se.Brier(), se.CalibrationError())
    return se.Suite(*metrics, **options)


def batches(n):
    """By name, how to make an accumulator and the arguments of one update of about n items."""
    rng = np.random.default_rng(0)
    y, p, w = rng.random((3, n)) + 0.5
    sides, classes = rng.integers(2, size=(2, n)), rng.integers(7, size=(2, n))
    found = {
        "doubles": (numeric, y, p),
        "singles": (numeric, y.astype("f4"), p.astype("f4")),
        "mixed and weighted": (numeric, y, p.astype("f4"), w.astype("f4")),
        "values": (se.Mean, y),
        "columns": (lambda: se.PerColumn(se.MAPE()), *(x[n % 7 :].reshape(-1, 7) for x in (y, p))),
        "sides": (se.F1, *sides),
        "booleans": (se.MCC, *sides.astype(bool)),
        "classes": (se.ConfusionMatrix, *classes),
        "one logit": (partial(se.LogLoss, from_logits=True), sides[0], 40 * (y - 1)),
    }
    for width in (3, 77, 2500):
        logits = 20 * (y[n % width :].reshape(-1, width) - 1)
        truth = rng.integers(width, size=len(logits))
        for dtype in (np.float64, np.float32, ml_dtypes.bfloat16):
            name = f"{width} logits of {np.dtype(dtype).name}"
            found[name] = (partial(scored, from_logits=True), truth, logits.astype(dtype))
        shares = p[n % width :].reshape(-1, width)
        found[f"{width} probabilities"] = (scored, truth, shares / shares.sum(1, keepdims=True))
    return found


def states(n):
    found = {}
    for name, (make, *arguments) in batches(n).items():
        m = make()
        m.update(*arguments)
        found[name] = repr(m._state.summary.dump())
    return found


if __name__ == "__main__":
    from streameval.kernels import sums

    print(json.dumps([kernels.instruction_set, sums.__file__, states(100_003)]))
