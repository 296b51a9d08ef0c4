"""The command line beside the scripts it replaces. Each runs as a process, imports included."""

import json
import subprocess
import sys
import tempfile
from functools import cache, partial
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from benchmarks.harness import Case, Figures, Table, size

ROWS = 20_000_000
PIECE = 1_000_000
FILES = 1000
KEYED = {  # how many keys a file has, and whether they are text
    "keyed.parquet": (100_000, False),
    "named.parquet": (100_000, True),
    "few.parquet": (1000, False),
}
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
if path.endswith("jsonl"):
    frame = pl.scan_ndjson(path).select("y", "p").collect()
else:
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

POLARS_BY_KEY = """
import json, sys
import polars as pl

y, error = pl.col("y"), pl.col("y") - pl.col("p")
metrics = dict(
    rmse=(error**2).mean().sqrt(), mae=error.abs().mean(), r2=1 - (error**2).mean() / y.var(ddof=0),
    mean_error=error.mean(), wape=100 * error.abs().sum() / y.abs().sum(),
)
rows = pl.scan_parquet(sys.argv[1])
overall, groups = pl.collect_all(
    [rows.select(**metrics), rows.group_by("key").agg(n=pl.len(), **metrics).sort("key")]
)
groups = groups.select(group=pl.struct("key"), n="n", metrics=pl.struct(*metrics)).write_json()
print(f'{{"metrics": {json.dumps(overall.row(0, named=True))}, "groups": {groups}}}')
"""

# A child starts with its parent's peak, so a small process stands in between.
PEAK = """
import resource, subprocess, sys

subprocess.run(sys.argv[1:], check=True)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(peak * (1 if sys.platform == "darwin" else 1024))
"""


def pieces(rows, keys=0, text=False):
    """Ids, truths and full-precision scores, and a column with this many keys if any."""
    random = np.random.default_rng(0)
    names = pa.array([f"user-{i * 7919 % 1000003:07}" for i in range(keys * text)], pa.string())
    for start in range(0, rows, PIECE):
        y = (random.random(PIECE) < 0.3).astype(np.int64)
        p = 1 / (1 + np.exp(1.2 - 1.5 * y - random.normal(size=PIECE)))
        key = {"key": random.integers(keys, size=PIECE)} if keys else {}
        key = {"key": names.take(key["key"])} if text else key
        yield pa.table({"id": np.arange(start, start + PIECE), "y": y, "p": p, **key})


def write(path, kind, rows):
    if kind == "folder":
        path.mkdir()
        parts = (part for piece in pieces(rows) for part in piece.to_batches(rows // FILES))
        for index, part in enumerate(parts):
            pyarrow.parquet.write_table(pa.table(part), path / f"part-{index:05}.parquet")
    elif kind == "jsonl":
        with open(path, "wb") as file:
            for piece in pieces(rows):
                pl.from_arrow(piece).write_ndjson(file)
    else:
        keys = KEYED.get(kind, ())
        writer = pyarrow.csv.CSVWriter if kind == "csv" else pyarrow.parquet.ParquetWriter
        with writer(str(path), next(pieces(1, *keys)).schema) as out:
            for piece in pieces(rows, *keys):
                out.write_table(piece)


def command(path, job="--task binary"):
    options = ["--y-true", "y", "--y-pred", "p", *job.split(), "--json"]
    return [sys.executable, "-m", "streameval", "score", str(path), *options]


def script(code, path):
    return [sys.executable, "-c", code, str(path)]


def values(arguments):
    result = json.loads(subprocess.check_output(arguments))
    if not isinstance(result, dict):
        return result
    return [result["metrics"], *(group["metrics"] for group in result.get("groups", [])[::1000])]


def peak(arguments):
    *_, last = subprocess.check_output([sys.executable, "-c", PEAK, *arguments]).splitlines()
    return int(last)


def tables():
    with tempfile.TemporaryDirectory() as folder:

        @cache
        def file(kind, rows=ROWS):
            path = Path(folder, f"{rows}.{kind}")
            write(path, kind, rows)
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
        by_key = partial(command, job="--task regression --by key")
        pandas, polars = ("pandas + scikit-learn", PANDAS), ("Polars + rapidstats", POLARS)

        def case(name, kind, peer, target, ours=command):
            theirs = {peer[0]: partial(setup, partial(script, peer[1]), kind)}
            return Case(
                f"{name}, beside {peer[0]}", partial(setup, ours, kind), theirs, target, repeats=2
            )

        yield Table(
            "streameval score --task binary, 20M rows",
            [
                case("CSV", "csv", pandas, 3),
                case("CSV", "csv", polars, 2),
                case("Parquet", "parquet", pandas, 3),
                case("Parquet", "parquet", polars, 4),
                case("A folder of 1,000 Parquet files", "folder", polars, 1),
                case("JSON Lines", "jsonl", polars, 1),
            ],
            "The same eight metrics from the same file, start-up included.",
        )
        yield Table(
            "streameval score --task regression --by key, 20M rows",
            [
                case(
                    f"Parquet, {keys:,} {'text ' * text}keys",
                    kind,
                    ("Polars", POLARS_BY_KEY),
                    1,
                    by_key,
                )
                for kind, (keys, text) in KEYED.items()
            ],
            "The same five metrics, in all and for each key, printed as JSON.",
        )
        yield Figures(
            "Peak memory of streameval score",
            ["File", "20M rows", "200M rows", "Polars + rapidstats, 20M rows", "Holds"],
            {name: partial(memory, kind) for name, kind in kinds.items()},
            "The target is under 500 MB, and within 10% at ten times the rows. Needs 8 GB of disk.",
        )
