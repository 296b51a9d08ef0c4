"""Evaluate a real model row by row and in merged shards, and check that the numbers agree.

    python examples/demo.py

Needs river, whose Phishing data set (1,250 web pages) comes with it.
"""

import math
import sys
import tempfile
from pathlib import Path

from river import datasets, linear_model, preprocessing

import streameval as se

# Unequal on purpose, and one of them empty: neither may matter.
SHARDS = [slice(0, 7), slice(7, 400), slice(400, 400), slice(400, None)]


def main() -> int:
    build = "compiled" if se.compiled else "NOT compiled (no C compiler at install time?)"
    print(f"streameval is {build}\n")

    model = preprocessing.StandardScaler() | linear_model.LogisticRegression()
    row_by_row = se.Suite.binary()
    truths, scores = [], []
    for page, is_phishing in datasets.Phishing():
        # Each page is scored before the model learns from it.
        score = model.predict_proba_one(page)[True]
        model.learn_one(page, is_phishing)
        row_by_row.update(is_phishing, score)
        truths.append(is_phishing)
        scores.append(score)

    # Each shard is one batch and travels through a file, as it would from another machine.
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"shard{number}.json") for number in range(len(SHARDS))]
        for rows, path in zip(SHARDS, paths, strict=True):
            shard = se.Suite.binary()
            shard.update(truths[rows], scores[rows])
            shard.save(path)
        merged = se.merge([se.load(path) for path in reversed(paths)])

    print(f"Online logistic regression on river's Phishing data, {row_by_row.n:,} rows\n")
    print(f"{'':20}{'row by row':>16}{f'{len(SHARDS)} merged shards':>18}")
    one, other = row_by_row.flat(), merged.flat()
    for name in one:
        print(f"{name:20}{one[name]:16.12f}{other[name]:18.12f}")
    agree = merged.n == row_by_row.n and all(
        math.isclose(one[name], other[name], rel_tol=0, abs_tol=1e-12) for name in one
    )
    print("\nThe two agree to 1e-12.\n" if agree else "\nThe two DISAGREE.\n")

    low, high = merged["roc_auc"].interval()
    print(f"95% interval of the ROC AUC: {low:.4f} to {high:.4f}\n")
    print(merged.report())
    return 0 if agree else 1


if __name__ == "__main__":
    sys.exit(main())
