"""The command line beside the scripts it replaces. Each runs as a process, imports included."""

import json
import subprocess
import sys
import tempfile
from functools import cache, partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from benchmarks.harness import Case, Figures, Table, size

ROWS = 20_000_000
PIECE = 1_000_000
MEMORY = 500e6
SLACK = 1.1  # the peaks of two runs on one file differ by a few percent

PANDAS = """
import json, sys
import pandas as pd
from sklearn import metrics

path, columns = sys.argv[1], ["y", "p"]
is_csv = path.endswith("csv")
frame = pd.read_csv(path, usecols=columns) if is_csv else pd.read_parquet(path, columns=columns)
y, p = frame.y.to_numpy(), frame.p.to_numpy()
tn, fp, fn, tp = metrics.confusion_matrix(y, p >= 0.5).ravel().tolist()
print(json.dumps([
    metrics.roc_auc_score(y, p), metrics.average_precision_score(y, p),
    metrics.log_loss(y, p), metrics.brier_score_loss(y, p),
    2 * tp / (2 * tp + fp + fn), tp / (tp + fp), tp / (tp + fn), (tp + tn) / len(y),
]))
"""

# rapidstats has no log loss, so Polars computes it.
POLARS = """
import json, sys
import polars as pl
from rapidstats import metrics

path = sys.argv[1]
frame = (pl.read_csv if path.endswith("csv") else pl.read_parquet)(path, columns=["y", "p"])
y, p = frame["y"], frame["p"]
chance = pl.when(pl.col("y") == 1).then(pl.col("p")).otherwise(1 - pl.col("p"))
counts = metrics.confusion_matrix(y, p >= 0.5)
print(json.dumps([
    metrics.roc_auc(y, p), metrics.average_precision(y, p),
    frame.select(-chance.log().mean()).item(), metrics.brier_loss(y, p),
    counts.fbeta, counts.precision, counts.tpr, counts.acc,
]))
"""

# A child starts with its parent's peak, so a small process stands in between.
PEAK = """
import resource, subprocess, sys

subprocess.run(sys.argv[1:], check=True)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(peak * (1 if sys.platform == "darwin" else 1024))
"""


def write(sink, kind, rows):
    """Ids, truths and full-precision scores, written a piece at a time."""
    schema = pa.schema({"id": pa.int64(), "y": pa.int64(), "p": pa.float64()})
    writer = pyarrow.csv.CSVWriter if kind == "csv" else pyarrow.parquet.ParquetWriter
    random = np.random.default_rng(0)
    with writer(sink, schema) as out:
        for start in range(0, rows, PIECE):
            y = (random.random(PIECE) < 0.3).astype(np.int64)
            p = 1 / (1 + np.exp(1.2 - 1.5 * y - random.normal(size=PIECE)))
            out.write_table(pa.table([np.arange(start, start + PIECE), y, p], schema=schema))


def command(path):
    options = ["--y-true", "y", "--y-pred", "p", "--task", "binary", "--json"]
    return [sys.executable, "-m", "streameval", "score", str(path), *options]


def script(code, path):
    return [sys.executable, "-c", code, str(path)]


def values(arguments):
    result = json.loads(subprocess.check_output(arguments))
    return result["metrics"] if isinstance(result, dict) else result


def peak(arguments):
    *_, last = subprocess.check_output([sys.executable, "-c", PEAK, *arguments]).splitlines()
    return int(last)


def tables():
    with tempfile.TemporaryDirectory() as folder:

        @cache
        def file(kind, rows=ROWS):
            path = Path(folder, f"{rows}.{kind}")
            write(str(path), kind, rows)
            return path

        def setup(make, kind):
            return partial(values, make(file(kind)))

        def memory(kind):
            small, large = (peak(command(file(kind, rows))) for rows in (ROWS, 10 * ROWS))
            file(kind, 10 * ROWS).unlink()
            theirs = peak(script(POLARS, file(kind)))
            holds = max(small, large) < MEMORY and large <= SLACK * small
            return [size(small), size(large), size(theirs), holds]

        kinds = {"CSV": "csv", "Parquet": "parquet"}
        peers = [("pandas + scikit-learn", PANDAS, 3), ("Polars + rapidstats", POLARS, 1)]
        yield Table(
            "streameval score --task binary, 20M rows",
            [
                Case(
                    f"{name}, beside {peer}",
                    partial(setup, command, kind),
                    {peer: partial(setup, partial(script, code), kind)},
                    target,
                    repeats=2,
                )
                for name, kind in kinds.items()
                for peer, code, target in peers
            ],
            "The same eight metrics from the same file, start-up included.",
        )
        yield Figures(
            "Peak memory of streameval score",
            ["File", "20M rows", "200M rows", "Polars + rapidstats, 20M rows", "Holds"],
            {name: partial(memory, kind) for name, kind in kinds.items()},
            "The target is under 500 MB, and within 10% at ten times the rows. Needs 8 GB of disk.",
        )
