"""Training loops: tensors on the CPU, and `all_reduce` across processes."""

import multiprocessing
import os
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import torch
import torch.distributed as dist
import torchmetrics.classification as tc

import streameval as se
from benchmarks import data, races
from benchmarks.harness import OURS, Figures, Table, agree, duration
from benchmarks.peers import SPECS
from streameval.integrations.torch import all_reduce

RANKS, RANK_ROWS = 2, 1_000_000


def cpu_table():
    names = ("MSE", "F1", "ROCAUC", "Accuracy, 10 class scores")
    cases = [
        races.in_batches(name, SPECS[name], 5, 256, 400, container="tensor", form="float32")
        for name in names
    ]
    return Table("CPU tensors, batches of 256", cases, "Time a batch, with one read at the end.")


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
    yield Figures(
        "torch.distributed",
        ["Work", OURS, "torchmetrics, exact", "Ratio", "Target", "Holds"],
        {f"all_reduce and read of AUC, {RANK_ROWS:,} rows a rank": reducing},
        f"{RANKS} processes over gloo on loopback.",
    )
