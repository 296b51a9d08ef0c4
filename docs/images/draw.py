"""Draw the manual's pictures from river's Phishing, ChickWeights and WaterFlow data sets.

    python docs/images/draw.py

Needs river and matplotlib.
"""

import itertools
from pathlib import Path

import matplotlib.pyplot as plt
from river import datasets, linear_model, preprocessing

import streameval as se


def draw_plots() -> None:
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


def draw_alert() -> None:
    daily = se.TimeWindow(se.MAE(), period="42d", step="1d", tz="Europe/Rome")
    for (_, previous), (reading, flow) in itertools.pairwise(datasets.WaterFlow()):
        daily.update(flow, previous, t=reading["Time"])
    figure, ax = plt.subplots(figsize=(9, 3.2), layout="constrained")
    daily.plot(ax, reference="2022-04-25")
    figure.savefig(Path(__file__).with_name("alert.png"), dpi=90)


if __name__ == "__main__":
    draw_plots()
    draw_alert()
