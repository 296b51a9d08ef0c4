"""Score a model's prediction files from the command line, as a nightly job would.

It reads a folder, takes the truth from another file, puts two models side by side, checks a
condition, and shows that merged shards agree with the whole.

    python examples/score_file.py [REPORT.html]

Needs the `cli` extra, and river, whose TrumpApproval data (FiveThirtyEight's polls) comes with it.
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
JOB = ["--y-true", "approval", "--y-pred", "model", "--metrics", "mae,rmse"]
TRUTH = ["--truth", "approval.csv", "--on", "day"]


def write(path: Path, header: tuple[str, ...], rows: list[tuple]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path, "w", newline="") as file:
        csv.writer(file).writerows([header, *rows])


def write_files(folder: Path) -> None:
    """A folder of forecasts for each year, and one file with what then happened."""
    model = preprocessing.StandardScaler() | linear_model.LinearRegression(intercept_lr=0.1)
    years: dict[int, list[tuple]] = {}
    truth = []
    for seen, (polls, approval) in enumerate(datasets.TrumpApproval()):
        day = date.fromordinal(polls["ordinal_date"])
        if seen >= WARM_UP:
            years.setdefault(day.year, []).append((day, model.predict_one(polls), polls["gallup"]))
            truth.append((day, f"{day:%Y-%m}", approval))
        model.learn_one(polls, approval)
    for year, rows in years.items():
        write(folder / "forecasts" / f"year={year}" / "part.csv", ("day", "model", "gallup"), rows)
    write(folder / "approval.csv", ("day", "month", "approval"), truth)


def main() -> int:
    report = ["--report", str(Path(sys.argv[1]).resolve())] if sys.argv[1:] else []
    with tempfile.TemporaryDirectory() as folder:

        def streameval(*arguments: str) -> str:
            print("$ streameval", shlex.join(arguments), flush=True)
            command = [sys.executable, "-m", "streameval", *arguments]
            return subprocess.check_output(command, cwd=folder, text=True)

        write_files(Path(folder))
        print(
            "\nFrom the command line: does a model track an approval rating better than a poll?\n"
        )
        # Neighbouring days have similar errors, so the intervals take a month as one unit.
        rival = ["--y-pred", "gallup", "--unit", "month"]
        slices = ["--by", "year", "--sort", "mae", "--require", "mae<2"]
        print(streameval("score", "forecasts", *TRUTH, *JOB, *rival, *slices, *report))

        whole = json.loads(streameval("score", "forecasts", *TRUTH, *JOB, "--json"))
        for year in sorted(Path(folder, "forecasts").iterdir()):
            # The truth also has the other years, whose rows find no partner here.
            shard = ["--allow-unmatched", "--save", f"{year.name}.json"]
            streameval("score", f"forecasts/{year.name}", *TRUTH, *JOB, *shard)
        merged = json.loads(streameval("merge", "*.json", "--json"))

    agree = whole["n"] == merged["n"] and all(
        math.isclose(value, merged["metrics"][name], rel_tol=1e-12)
        for name, value in whole["metrics"].items()
    )
    print(f"\nThe merged shards {'agree' if agree else 'DISAGREE'} with the whole.")
    return 0 if agree else 1


if __name__ == "__main__":
    sys.exit(main())
