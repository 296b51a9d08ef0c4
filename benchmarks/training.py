"""Training loops: tensors on the CPU and on CUDA, and `all_reduce` across processes."""

import multiprocessing
import os
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
import torch
import torch.distributed as dist
import torchmetrics as tm
import torchmetrics.classification as tc

import streameval as se
from benchmarks import data, races
from benchmarks.harness import OURS, Case, Figures, Table, agree, duration
from benchmarks.peers import SPECS
from streameval.integrations.torch import all_reduce

RANKS, RANK_ROWS = 2, 1_000_000
VOCABULARY = 50_000


def cpu_table():
    names = ("MSE", "F1", "ROCAUC", "Accuracy, 10 class scores")
    cases = [
        races.in_batches(name, SPECS[name], 5, 256, 400, container="tensor", form="float32")
        for name in names
    ]
    return Table("CPU tensors, batches of 256", cases, "Time a batch, with one read at the end.")


def on_device(name, ours, theirs, draw, target, calls, device, then=lambda value: value):
    """`calls` updates and a read. On CUDA, any wait for the device in our updates is an error."""

    def ready():
        batch = draw(device)
        if device == "cuda":
            torch.cuda.synchronize()
        return batch

    def forbid_waiting(mode):
        if device == "cuda":
            torch.cuda.set_sync_debug_mode(mode)

    def with_ours():
        m, (y_true, y_pred) = ours(), ready()

        def work():
            forbid_waiting("error")
            try:
                for _ in range(calls):
                    m.update(y_true, y_pred)
            finally:
                forbid_waiting("default")
            return then(m.get())

        return work

    def with_torchmetrics():
        m, (y_true, y_pred) = theirs().to(device), ready()

        def work():
            for _ in range(calls):
                m.update(y_pred, y_true)
            value = m.compute()
            if isinstance(value, dict):
                return {name: value[name].item() for name in sorted(value)}
            return value.item()

        return work

    return Case(name, with_ours, {"torchmetrics": with_torchmetrics}, target, calls)


def suite_case(name, ours, members, draw, size, device):
    """torchmetrics has no class for some members, so we compute more than it does."""

    def theirs():
        return tm.MetricCollection({name: make() for name, make in members.items()})

    def batch(device):
        return [c.to(device) for c in data.Rows(draw, size, form="float32").columns("tensor")]

    def shared(values):
        return {k: values[k] / 100 if k == "wape" else values[k] for k in sorted(members)}

    return on_device(f"{name}, batches of {size:,}", ours, theirs, batch, 5, 200, device, shared)


REGRESSION = {
    "rmse": partial(tm.MeanSquaredError, squared=False),
    "mae": tm.MeanAbsoluteError,
    "r2": tm.R2Score,
    "wape": tm.WeightedMeanAbsolutePercentageError,
}
BINARY = {
    "roc_auc": tc.BinaryAUROC,
    "average_precision": tc.BinaryAveragePrecision,
    "brier": tm.MeanSquaredError,
    "f1": tc.BinaryF1Score,
    "precision": tc.BinaryPrecision,
    "recall": tc.BinaryRecall,
    "accuracy": tc.BinaryAccuracy,
}


@lru_cache(maxsize=1)
def class_scores(shape, axis, device):
    """Logits, with a truth that is the best class half of the time."""
    torch.manual_seed(0)
    scores = torch.randn(shape, device=device)
    best = scores.argmax(axis)
    right = torch.rand(best.shape, device=device) < 0.5
    return torch.where(right, best, torch.randint_like(best, shape[axis])), scores


def device_cases(device="cuda", tokens=8192, images=8):
    for size in (256, 8192):
        yield suite_case(
            "Suite.regression()", se.Suite.regression, REGRESSION, data.numbers, size, device
        )
        yield suite_case("Suite.binary()", se.Suite.binary, BINARY, data.scores, size, device)
    logits = f"({tokens}, {VOCABULARY}) logits"
    yield on_device(
        f"Accuracy, {logits}",
        se.Accuracy,
        partial(tc.MulticlassAccuracy, VOCABULARY, average="micro"),
        partial(class_scores, (tokens, VOCABULARY), 1),
        *(2, 10, device),
    )
    yield on_device(
        f"Perplexity, {logits}",
        partial(se.Perplexity, from_logits=True, class_axis=-1),
        tm.text.Perplexity,
        partial(class_scores, (1, tokens, VOCABULARY), 2),
        *(2, 10, device),
    )
    yield on_device(
        f"Jaccard, ({images}, 19, 512, 1024) scores",
        partial(se.Jaccard, average="macro", class_axis=1),
        partial(tc.MulticlassJaccardIndex, 19),
        partial(class_scores, (images, 19, 512, 1024), 1),
        *(None, 10, device),
    )


def cuda_table():
    if not torch.cuda.is_available():
        return Figures("CUDA tensors", ["Work", "Result"], {"all": lambda: ["not run: no GPU"]})
    note = f"On {torch.cuda.get_device_name()}. Time a batch, with one read at the end."
    return Table("CUDA tensors", list(device_cases()), note)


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
    yield cuda_table()
    yield Figures(
        "torch.distributed",
        ["Work", OURS, "torchmetrics, exact", "Ratio", "Target", "Holds"],
        {f"all_reduce and read of AUC, {RANK_ROWS:,} rows a rank": reducing},
        f"{RANKS} processes over gloo on loopback.",
    )
