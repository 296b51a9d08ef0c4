"""Uses one extra where nothing else is installed: `python tests/extras.py NAME`."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import streameval as se

X, Y = np.arange(40.0)[:, None], np.arange(40) // 20


def plot():
    auc = se.ROCAUC()
    auc.update(Y, X)
    auc.plot().figure.savefig("auc.png")
    assert Path("auc.png").stat().st_size


def cli():
    import pyarrow as pa
    from pyarrow import parquet

    Path("rows.csv").write_text("y,p\n1.5,3.5\n")
    parquet.write_table(pa.table({"y": [2.5], "p": [0.5]}), "rows.parquet")
    command = [Path(sys.executable).with_name("streameval"), "score", "rows.csv", "rows.parquet"]
    options = ["--y-true=y", "--y-pred=p", "--task=regression", "--report=report.html"]
    assert "rmse" in subprocess.check_output([*command, *options], text=True)
    assert "<html" in Path("report.html").read_text("utf-8")


def river():
    from river import dummy, evaluate, stats

    from streameval.integrations.river import RiverMetric

    rows, model = [({}, 2.0), ({}, 2.0)], dummy.StatisticRegressor(stats.Mean())
    assert evaluate.progressive_val_score(rows, model, RiverMetric(se.MAE())).get() == 1


def prometheus():
    from prometheus_client import CollectorRegistry, generate_latest

    from streameval.integrations.prometheus import Collector

    page = CollectorRegistry()
    page.register(Collector(lambda: se.MAE(), "eta"))
    assert b"eta_mae NaN" in generate_latest(page.restricted_registry(["eta_mae"]))


def dask():
    import dask.dataframe as dd

    from streameval.integrations.dask import evaluate

    assert evaluate(se.MAE(), dd.from_dict({"y": [1, 2], "yhat": [3, 0]}, 2)).get() == 2


def spark():
    from pyspark.ml.linalg import Vectors
    from pyspark.sql import SparkSession

    from streameval.integrations.spark import evaluate

    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    settings = {"spark.driver.host": "127.0.0.1", "spark.ui.enabled": "false"}
    with SparkSession.builder.master("local[1]").config(map=settings).getOrCreate() as session:
        frame = session.createDataFrame([(1, Vectors.dense(0.5, 0.5))], ["y", "yhat"])
        assert evaluate(se.Brier(), frame).get() == 0.25


def sklearn():
    from sklearn.linear_model import LogisticRegression

    from streameval.integrations.sklearn import scorer

    assert scorer(se.ROCAUC())(LogisticRegression().fit(X, Y), X, Y) == 1


def lightgbm():
    import lightgbm

    from streameval.integrations.lightgbm import feval

    rows, params = lightgbm.Dataset(X, Y), {"objective": "binary", "min_data_in_bin": 1}
    model = lightgbm.train(params, rows, 2, [rows], feval=feval(se.F1()))
    assert model.best_score["training"]["f1"] == 1


def xgboost():
    import xgboost

    from streameval.integrations.xgboost import custom_metric

    rows, params = xgboost.DMatrix(X, Y), {"objective": "binary:logistic"}
    options = {"custom_metric": custom_metric(se.F1()), "early_stopping_rounds": 1}
    assert xgboost.train(params, rows, evals=[(rows, "rows")], **options).best_score == 1


def lightning():
    import lightning

    from streameval.integrations.lightning import LightningMetric

    class Model(lightning.LightningModule):
        def validation_step(self, batch, _):
            self.errors.update(*batch)
            self.log("mae", self.errors)

    model = Model()
    model.errors = LightningMetric(se.MAE())
    trainer = lightning.Trainer(accelerator="cpu", logger=False)
    assert trainer.validate(model, iter([(3.0, 1.0)])) == [{"mae": 2}]


def transformers():
    import torch
    import transformers

    from streameval.integrations.transformers import compute_metrics

    config = transformers.GPT2Config(vocab_size=4, n_embd=4, n_layer=1, n_head=1)
    trainer = transformers.Trainer(
        transformers.GPT2LMHeadModel(config),
        transformers.TrainingArguments(use_cpu=True),
        compute_metrics=compute_metrics(se.LogLoss(from_logits=True), shift=True),
    )
    values = trainer.evaluate([{"input_ids": [1, 2, 3], "labels": [1, 2, 3]}])
    tokens = torch.tensor([[1, 2, 3]])
    assert abs(values["eval_log_loss"] - trainer.model(tokens, labels=tokens).loss) < 1e-5


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        globals()[sys.argv[1]]()
