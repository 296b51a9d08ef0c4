"""Score a model's prediction files from the command line: whole, and as merged shards.

    python examples/score_file.py [REPORT.html]

Needs the `cli` extra, and river, whose TrumpApproval data set (1,001 days of polls) comes with it.
"""

import csv
import json
import math
import shlex
import subprocess
import sys
import tempfile
from datetime import date
from pathlib import Path

from river import datasets, linear_model, preprocessing

WARM_UP = 100  # days that the model only learns from
COLUMNS = ["--y-true", "approval", "--y-pred", "forecast", "--by", "year"]
METRICS = ["--metrics", "mae,rmse,mean_error,r2"]


def write_forecasts(folder: Path) -> None:
    """One file for each year, as a yearly batch job would leave them."""
    model = preprocessing.StandardScaler() | linear_model.LinearRegression(intercept_lr=0.1)
    years: dict[int, list[tuple]] = {}
    for seen, (polls, approval) in enumerate(datasets.TrumpApproval()):
        day = date.fromordinal(polls["ordinal_date"])
        if seen >= WARM_UP:
            forecast = model.predict_one(polls)
            years.setdefault(day.year, []).append((day, day.year, approval, forecast))
        model.learn_one(polls, approval)
    for year, rows in years.items():
        with open(folder / f"{year}.csv", "w", newline="") as file:
            csv.writer(file).writerows([("day", "year", "approval", "forecast"), *rows])


def main() -> int:
    report = ["--report", str(Path(sys.argv[1]).resolve())] if sys.argv[1:] else []
    with tempfile.TemporaryDirectory() as folder:

        def streameval(*arguments: str) -> str:
            print("$ streameval", shlex.join(arguments), flush=True)
            command = [sys.executable, "-m", "streameval", *arguments]
            return subprocess.check_output(command, cwd=folder, text=True)

        write_forecasts(Path(folder))
        print(streameval("score", "*.csv", *COLUMNS, *METRICS, *report))
        whole = json.loads(streameval("score", "*.csv", *COLUMNS, *METRICS, "--json"))
        for file in sorted(Path(folder).glob("*.csv")):
            streameval("score", file.name, *COLUMNS, *METRICS, "--save", f"{file.stem}.json")
        merged = json.loads(streameval("merge", "*.json", "--json"))

    agree = whole["n"] == merged["n"] and all(
        math.isclose(value, merged["metrics"][name], rel_tol=1e-12)
        for name, value in whole["metrics"].items()
    )
    print(f"\nThe merged shards {'agree' if agree else 'DISAGREE'} with the whole:")
    print(json.dumps(merged["metrics"]))
    return 0 if agree else 1


if __name__ == "__main__":
    sys.exit(main())
