"""How often the intervals hold the true value, and how often a winner is falsely named.

Run it as `python -m benchmarks.error_bars [RUNS]`. Every figure follows from the seeds. The tests
run the same simulations with fewer runs.
"""

import sys

import numpy as np

import streameval as se

MODELS = ["old", "new", "third", "fourth"]
SHARDS = 4
METRICS = {
    "roc_auc": se.ROCAUC,
    "f1": lambda: se.F1(threshold=0.5),
    "log_loss": se.LogLoss,
    "rmse": se.RMSE,
}


def suite():
    return se.Suite({name: make() for name, make in METRICS.items()})


def draw(rng, n, clustered, noises):
    """Truths, each model's probabilities, and the users, if they return ten times on average.

    A user has a risk of their own, and each model has an error of its own for that user. Without
    returning users the same effects are drawn for each row, so the true values are the same.
    """
    users = rng.integers(0, n // 10, n) if clustered else np.arange(n)

    def effect():
        return 0.7 * rng.normal(size=users.max() + 1)[users] + 0.7 * rng.normal(size=n)

    risk = 1.5 * effect() - 0.5
    y = (rng.logistic(size=n) < risk).astype(np.int64)
    scores = [1 / (1 + np.exp(-risk - noise * effect())) for noise in noises]
    # A user's id is arbitrary, so each run has other users who share a bucket.
    unit = users + rng.integers(2**40) if clustered else None
    return y, dict(zip(MODELS, scores, strict=False)), unit


def sharded(template, y, y_pred, unit, rows):
    """Some of the rows, counted by several workers and merged."""
    shards = []
    for shard in range(SHARDS):
        part = slice(rows.start + shard, rows.stop, SHARDS)
        given = {m: p[part] for m, p in y_pred.items()} if type(y_pred) is dict else y_pred[part]
        shards.append(template.fresh())
        shards[-1].update(y[part], given, unit=None if unit is None else unit[part])
    return se.merge(shards)


def coverage(runs, clustered, n=4000, population=4_000_000):
    """For each metric, the share of 95% intervals that hold the true value and difference."""
    rng, noises = np.random.default_rng([1, clustered]), (1.0, 0.7)
    y, y_pred, _ = draw(rng, population, False, noises)
    old, new = (suite().score(y, p) for p in y_pred.values())
    single, race = se.Jackknife(suite()), se.Compare(suite(), MODELS[:2])
    held = np.zeros((len(METRICS), 2))
    for _ in range(runs):
        y, y_pred, unit = draw(rng, n, clustered, noises)
        values = sharded(single, y, y_pred["old"], unit, slice(0, n)).interval()
        differences = sharded(race, y, y_pred, unit, slice(0, n)).interval()["new"]
        for row, name in enumerate(METRICS):
            held[row, 0] += values[name][0] <= old[name] <= values[name][1]
            held[row, 1] += differences[name][0] <= new[name] - old[name] <= differences[name][1]
    return dict(zip(METRICS, (held / runs).tolist(), strict=True))


def false_winners(runs, name, clustered, models=2, n=20_000, looks=100, tell_units=True):
    """The share of runs in which one of several equally good models is ever named the winner."""
    rng = np.random.default_rng([2, clustered, models, list(METRICS).index(name)])
    template, named = se.Compare(METRICS[name](), MODELS[:models]), 0
    for _ in range(runs):
        y, y_pred, unit = draw(rng, n, clustered, [1.0] * models)
        race, step = template.fresh(), n // looks
        for start in range(0, n, step):
            rows = slice(start, start + step)
            race.merge(sharded(template, y, y_pred, unit if tell_units else None, rows))
            if race.winner() is not None:
                named += 1
                break
    return named / runs


def main(runs=1000):
    for clustered in False, True:
        kind = "returning users" if clustered else "independent rows"
        for name, (value, difference) in coverage(2 * runs, clustered).items():
            print(f"{kind}, {name}: value held {value:.1%}, difference held {difference:.1%}")
        for name in METRICS:
            # Each look at an AUC sorts the scores again, for every bucket.
            count = runs // 2 if name == "roc_auc" else runs
            share = false_winners(count, name, clustered)
            print(f"{kind}, {name}: false winner in {share:.1%} of {count} runs", flush=True)
    print(f"four models: false winner in {false_winners(runs, 'log_loss', True, 4):.1%}")
    share = false_winners(runs, "log_loss", True, tell_units=False)
    print(f"returning users without unit=: false winner in {share:.1%}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
