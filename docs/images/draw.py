"""Draw the README's picture from river's Phishing and ChickWeights data sets.

    python docs/images/draw.py

Needs river and matplotlib.
"""

from pathlib import Path

import matplotlib.pyplot as plt
from river import datasets, linear_model, preprocessing

import streameval as se


def main() -> None:
    phishing = se.Suite(
        se.ROCAUC(), se.AveragePrecision(), se.CalibrationError(), se.ConfusionMatrix(threshold=0.5)
    )
    classifier = preprocessing.StandardScaler() | linear_model.LogisticRegression()
    for page, is_phishing in datasets.Phishing():
        phishing.update(is_phishing, classifier.predict_proba_one(page)[True])
        classifier.learn_one(page, is_phishing)

    by_diet = se.GroupBy(se.MedianAE())
    regressor = preprocessing.StandardScaler() | linear_model.LinearRegression()
    for chick, grams in datasets.ChickWeights():
        by_diet.update(grams, regressor.predict_one(chick), by={"diet": chick["diet"]})
        regressor.learn_one(chick, grams)

    figure, axes = plt.subplots(2, 3, figsize=(12, 7), layout="constrained")
    drawn = [*phishing.members.values(), by_diet.total(), by_diet]
    for metric, ax in zip(drawn, axes.flat, strict=True):
        metric.plot(ax)
    figure.savefig(Path(__file__).with_name("plots.png"), dpi=90)


if __name__ == "__main__":
    main()
