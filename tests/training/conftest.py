import contextlib
import os
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from streameval.device import partials, staging

ROOT = Path(__file__).resolve().parents[2]
LOOPBACK = {
    **os.environ,
    "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
    "OMP_NUM_THREADS": "1",
}
TORCHRUN = [
    *("-m", "torch.distributed.run", "--nproc-per-node=2", "--rdzv-backend=c10d"),
    *("--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"),
]


@pytest.fixture
def torch():
    import torch

    torch.manual_seed(0)
    return torch


@pytest.fixture
def models():
    """Imported only when asked for, so that collecting the tests needs no framework."""
    from tests.training import models

    return models


@pytest.fixture
def cuda(torch):
    if not torch.cuda.is_available():
        pytest.skip("needs a CUDA device")

    @contextlib.contextmanager
    def without_waiting():
        torch.cuda.set_sync_debug_mode("error")
        try:
            yield
        finally:
            torch.cuda.set_sync_debug_mode("default")

    # There the softmax is taken in float32.
    return SimpleNamespace(
        put=lambda tensor: tensor.cuda(), without_waiting=without_waiting, tolerance=1e-6
    )


@pytest.fixture
def always_reduce(monkeypatch):
    """Let a few rows take the path of a large batch: reduced on the device, in several pieces."""
    monkeypatch.setattr(staging, "REDUCE_FROM", 1)
    monkeypatch.setattr(staging, "NARROWEST", 3)
    monkeypatch.setattr(staging, "PIECE_ITEMS", 50)


@pytest.fixture
def always_partial(monkeypatch):
    """Let a few rows take the path of a long batch, of which only a partial state is sent."""
    monkeypatch.setattr(partials, "LONG", 1)
    monkeypatch.setattr(partials, "ROWS_A_CELL", 1e-3)
