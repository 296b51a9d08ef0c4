"""Evaluate a model in merged shards, compare it with another, and watch a third for bad days.

    python examples/demo.py

Needs river, which comes with the Phishing data (1,250 web pages) and with the WaterFlow data
(hourly readings from a pipeline, given by Tecnojest).
"""

import itertools
import math
import sys
import tempfile
from pathlib import Path

from river import base, datasets, linear_model, naive_bayes, preprocessing

import streameval as se

# The shards differ in size and one is empty, to show that neither matters.
SHARDS = [slice(0, 7), slice(7, 400), slice(400, 400), slice(400, None)]


def scores_of(model: base.Classifier) -> list[float]:
    """Each page's probability of being phishing, predicted before the model learns from it."""
    scores = []
    for page, is_phishing in datasets.Phishing():
        scores.append(model.predict_proba_one(page).get(True, 0.5))
        model.learn_one(page, is_phishing)
    return scores


def evaluate(truths: list[bool], scores: list[float]) -> bool:
    row_by_row = se.Suite.binary()
    for truth, score in zip(truths, scores, strict=True):
        row_by_row.update(truth, score)

    # Each shard is one batch and travels through a file, as it would from another machine.
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"shard{number}.json") for number in range(len(SHARDS))]
        for rows, path in zip(SHARDS, paths, strict=True):
            shard = se.Suite.binary()
            shard.update(truths[rows], scores[rows])
            shard.save(path)
        merged = se.merge([se.load(path) for path in reversed(paths)])

    print(f"1. How well does a logistic regression spot phishing pages? ({merged.n:,} rows)\n")
    print(f"{'':20}{'row by row':>16}{f'{len(SHARDS)} merged shards':>18}")
    one, other = row_by_row.flat(), merged.flat()
    for name in one:
        print(f"{name:20}{one[name]:16.12f}{other[name]:18.12f}")
    agree = merged.n == row_by_row.n and all(
        math.isclose(one[name], other[name], rel_tol=0, abs_tol=1e-12) for name in one
    )
    print("The two agree to 1e-12." if agree else "The two DISAGREE.")
    return agree


def compare(truths: list[bool], scores: dict[str, list[float]]) -> None:
    race = se.Compare(se.Suite(se.ROCAUC(), se.LogLoss()), list(scores))
    race.update(truths, scores)
    print(f"\n2. Is it better than naive Bayes?\n\n{race}")


def monitor() -> None:
    daily = se.TimeWindow(se.MAE(), period="42d", step="1d", tz="Europe/Rome")
    for (_, previous), (reading, flow) in itertools.pairwise(datasets.WaterFlow()):
        daily.update(flow, previous, t=reading["Time"])
    print("\n3. Has a forecast of water flow got worse since 25 April?\n")
    for alert in daily.alerts("2022-04-25"):
        print(
            "Alert: {metric} was {value:.2f} from {since:%d %B} until {until:%d %B}, "
            "where {expected:.2f} was expected.".format(**alert)
        )


def main() -> int:
    if not se.compiled:
        print("streameval is NOT compiled, and so is slow. Is there a C compiler?\n")
    truths = [is_phishing for _, is_phishing in datasets.Phishing()]
    logistic = scores_of(preprocessing.StandardScaler() | linear_model.LogisticRegression())
    agree = evaluate(truths, logistic)
    compare(truths, {"bayes": scores_of(naive_bayes.BernoulliNB()), "logistic": logistic})
    monitor()
    return 0 if agree else 1


if __name__ == "__main__":
    sys.exit(main())
