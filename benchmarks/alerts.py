"""How often alerts are false in a quiet year, and how soon they find a real change.

    python -m benchmarks.alerts [runs]

Each run has 28 reference days of 200 to 3,000 rows, shared among its groups, and then a year. The
model's errors vary with the weekday and from day to day, as real ones do. The runs are seeded.
"""

import sys

import numpy as np

import streameval as se

DAY, REFERENCE, YEAR = 86400.0, 28, 365
METRICS = {
    "mae": se.MAE,
    "rmse": se.RMSE,
    "log_loss": se.LogLoss,
    "f1": lambda: se.F1(threshold=0.5),
    "roc_auc": se.ROCAUC,
    "suite": se.Suite.binary,
}


def year(name, seed, groups=1, rows=(200, 3000), days=YEAR, worse=1.0):
    """A window of daily panes. After the reference, the errors are `worse` times as large."""
    rng, days = np.random.default_rng(seed), REFERENCE + days
    day = np.repeat(np.arange(days), rng.integers(*rows, days))
    group = rng.integers(groups, size=len(day))
    noise = np.exp(rng.normal(0, 0.03, (days, groups)))
    noise[np.arange(days) % 7 >= 5] *= 1.05
    noise[REFERENCE:] *= worse
    errors = rng.standard_normal(len(day)) * noise[day, group]
    if name in ("mae", "rmse"):
        y_true, y_pred = errors, np.zeros(len(day))
    else:
        y_true = rng.random(len(day)) < 0.3
        y_pred = 1 / (1 + np.exp(1.5 - 2.0 * y_true - 1.5 * errors))
    window = se.TimeWindow(se.GroupBy(METRICS[name]()), None, "1d")
    window.update(y_true, y_pred, t=day * DAY, by=group)
    return window.alerts(REFERENCE * DAY, now=days * DAY)


def false_alerts(name, runs, **options):
    """The share of quiet years that have any alert."""
    return np.mean([bool(year(name, seed, **options)) for seed in range(runs)])


def days_to_detect(name, runs, worse, **options):
    """The median number of days until the first alert."""
    found = [year(name, seed, days=60, worse=worse, **options) for seed in range(runs)]
    days = [each[0]["detected"].timestamp() / DAY - REFERENCE if each else np.inf for each in found]
    return np.median(days)


def main(runs=200):
    print(f"Of {runs} runs: quiet years with an alert; days to detect errors 15% and 30% larger")
    cases = [*((name, 1) for name in METRICS), ("mae", 10), ("mae", 50), ("f1", 10)]
    for name, groups in cases:
        share = false_alerts(name, runs, groups=groups)
        delays = [days_to_detect(name, runs // 5, worse, groups=groups) for worse in (1.15, 1.3)]
        print(f"{name:9} {groups:3} groups {share:6.1%} {delays[0]:5g} {delays[1]:5g}", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
