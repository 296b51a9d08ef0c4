"""Training: tensors on the CPU, the adapters of frameworks, and `all_reduce` across processes."""

import logging
import multiprocessing
import os
import sys
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import lightning
import numpy as np
import torch
import torch.distributed as dist
import torchmetrics.classification as tc
from scipy import special
from sklearn import metrics as sk
from sklearn.linear_model import LogisticRegression
from torchmetrics import MeanMetric, MetricCollection

import streameval as se
from benchmarks import data, races
from benchmarks.harness import OURS, Case, Figures, Table, agree, duration
from benchmarks.peers import SPECS
from streameval.integrations.lightgbm import feval
from streameval.integrations.lightning import LightningMetric
from streameval.integrations.sklearn import scorer
from streameval.integrations.torch import all_reduce
from streameval.integrations.transformers import compute_metrics
from streameval.integrations.xgboost import custom_metric

RANKS, RANK_ROWS = 2, 1_000_000


def cpu_table():
    names = ("MSE", "F1", "ROCAUC", "Accuracy, 10 class scores")
    cases = [
        races.in_batches(name, SPECS[name], 5, 256, 400, container="tensor", form="float32")
        for name in names
    ]
    return Table("CPU tensors, batches of 256", cases, "Time a batch, with one read at the end.")


def adapter_cases(rows):
    """Each adapter beside the glue that people write with scikit-learn's functions."""
    rng = np.random.default_rng(0)
    y_true, features = rng.integers(10, size=rows), rng.normal(size=(rows, 10))
    features[np.arange(rows), y_true] += 1
    is_zero, p = (y_true == 0) * 1.0, special.expit(features[:, 0] - 1)
    model = LogisticRegression().fit(features[:1000], y_true[:1000])
    names = ["accuracy", "f1_macro", "precision_macro", "recall_macro", "matthews_corrcoef"]
    scorers = scorer(se.Suite.multiclass()), sk.check_scoring(scoring=[*names, "neg_log_loss"])
    lightgbm, xgboost = feval(se.MCC()), custom_metric(se.LogLoss())
    trainer = compute_metrics(se.Suite(se.Accuracy(), se.F1("macro")))
    prediction = SimpleNamespace(label_ids=y_true, predictions=features)

    def trainer_glue():
        labels = features.argmax(axis=1)
        return sk.accuracy_score(y_true, labels), sk.f1_score(y_true, labels, average="macro")

    def in_order(scores):
        return [scores[name] for name in (*names, "neg_log_loss")]

    works = {
        "scorer(Suite.multiclass()), with the model's own time": (
            lambda: scorers[0](model, features, y_true),
            lambda: in_order(scorers[1](model, features, y_true)),
        ),
        "feval(MCC())": (
            lambda: lightgbm(is_zero, p)[0][1],
            lambda: sk.matthews_corrcoef(is_zero, p > 0.5),
        ),
        "custom_metric(LogLoss())": (lambda: xgboost(is_zero, p), lambda: sk.log_loss(is_zero, p)),
        "compute_metrics of accuracy and F1": (lambda: trainer(prediction), trainer_glue),
    }
    for name, (ours, theirs) in works.items():
        peers = {"scikit-learn": lambda work=theirs: work}
        yield Case(f"{name}, {rows:,} rows", lambda work=ours: work, peers, target=2)


class Validating(lightning.LightningModule):
    """Logs a suite at each step. Its batches hold the logits, so there is no model to run."""

    def __init__(self, contender, classes):
        super().__init__()
        self.contender = contender
        if contender == OURS:
            self.metrics = LightningMetric(se.Suite.multiclass(from_logits=True))
        elif contender == "torchmetrics":
            # It has no log loss, so that is the mean of PyTorch's cross-entropy.
            self.loss = MeanMetric()
            self.metrics = MetricCollection(
                {
                    "accuracy": tc.MulticlassAccuracy(classes, average="micro"),
                    "f1_macro": tc.MulticlassF1Score(classes),
                    "precision_macro": tc.MulticlassPrecision(classes),
                    "recall_macro": tc.MulticlassRecall(classes),
                    "mcc": tc.MulticlassMatthewsCorrCoef(classes),
                }
            )

    def validation_step(self, batch, _):
        y_true, logits = batch
        if self.contender == OURS:
            self.metrics.update(y_true, logits)
            self.log_dict(self.metrics)
        elif self.contender == "torchmetrics":
            self.metrics.update(logits, y_true)
            self.loss.update(torch.nn.functional.cross_entropy(logits, y_true), len(y_true))
            self.log_dict(self.metrics)
            self.log("log_loss", self.loss)


def validating(size, classes, steps=100):
    """The time that the metrics add to a step of a validation epoch."""
    generator = torch.Generator().manual_seed(0)
    logits = torch.randn(steps * size, classes, generator=generator)
    y_true = (logits + torch.randn(logits.shape, generator=generator)).argmax(1)
    batches = list(zip(y_true.split(size), logits.split(size), strict=True))
    logging.getLogger("lightning.pytorch").setLevel(logging.ERROR)
    best, values = {}, {}
    for contender in [None, OURS, "torchmetrics"] * 5:
        trainer = lightning.Trainer(accelerator="cpu", logger=False, enable_progress_bar=False)
        model, loader = Validating(contender, classes), torch.utils.data.DataLoader(batches, None)
        start = time.perf_counter()
        with warnings.catch_warnings(action="ignore"):
            (values[contender],) = trainer.validate(model, loader, verbose=False)
        best[contender] = min(best.get(contender, np.inf), time.perf_counter() - start)
    for name, value in values[OURS].items():
        assert agree(value, values["torchmetrics"][name], 1e-4), values
    ours, theirs = ((best[name] - best[None]) / steps for name in (OURS, "torchmetrics"))
    return [duration(ours), duration(theirs), f"{theirs / ours:.3g}x", "3x", theirs / ours >= 3]


def one_rank(store, rank):
    """Each contender's best time from a barrier to the value, and that value."""
    os.environ["GLOO_SOCKET_IFNAME"] = "lo0" if sys.platform == "darwin" else "lo"
    torch.set_num_threads(max(1, os.cpu_count() // RANKS))
    dist.init_process_group("gloo", store, rank=rank, world_size=RANKS)
    y_true, y_pred = data.scores(np.random.default_rng(rank), RANK_ROWS, 2)
    batches = torch.tensor(y_true).split(8192), torch.tensor(y_pred).float().split(8192)

    def ours():
        m = se.ROCAUC()
        for truth, scores in zip(*batches, strict=True):
            m.update(truth, scores)
        return lambda: all_reduce(m).get()

    def theirs():
        m = tc.BinaryAUROC()
        for truth, scores in zip(*batches, strict=True):
            m.update(scores, truth)
        return lambda: m.compute().item()

    results = {OURS: [], "torchmetrics": []}
    for _ in range(5):
        for name, setup in zip(results, (ours, theirs), strict=True):
            work = setup()
            dist.barrier()
            start = time.perf_counter()
            value = work()
            results[name].append((time.perf_counter() - start, value))
    dist.barrier()
    dist.destroy_process_group()
    return results


def reducing():
    spawn = multiprocessing.get_context("spawn")
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(RANKS, spawn) as pool:
        ranks = list(pool.map(partial(one_rank, Path(folder, "store").as_uri()), range(RANKS)))
    # A repeat lasts until its slowest rank has the value.
    (ours, value), (theirs, exact) = (
        min(map(max, zip(*(rank[name] for rank in ranks), strict=True))) for name in ranks[0]
    )
    assert agree(value, exact, 1e-5), (value, exact)
    return [duration(ours), duration(theirs), f"{theirs / ours:.3g}x", "20x", theirs / ours >= 20]


def tables():
    yield cpu_table()
    yield Table("Adapters", (case for rows in (1000, 1_000_000) for case in adapter_cases(rows)))
    yield Figures(
        "Lightning",
        ["Work", OURS, "torchmetrics", "Ratio", "Target", "Holds"],
        {
            f"Suite.multiclass(), batches of {size} with {classes:,} classes": partial(
                validating, size, classes
            )
            for size, classes in [(32, 10), (256, 10), (256, 1000)]
        },
        "What `update` and `log_dict` add to each step of a validation epoch, on the CPU.",
    )
    yield Figures(
        "torch.distributed",
        ["Work", OURS, "torchmetrics, exact", "Ratio", "Target", "Holds"],
        {f"all_reduce and read of AUC, {RANK_ROWS:,} rows a rank": reducing},
        f"{RANKS} processes over gloo on loopback.",
    )
