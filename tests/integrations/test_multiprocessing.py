"""The example with a pool of processes, run as a user would run it."""

import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import streameval as se

EXAMPLE = Path(__file__).parents[2] / "examples" / "multiprocessing_shards.py"


def test_the_pool_gives_the_auc_of_all_rows():
    output = subprocess.run(
        [sys.executable, EXAMPLE, "--shards", "3", "--rows", "2000"],
        env={**os.environ, "PYTHONPATH": str(Path(se.__file__).parents[1])},
        capture_output=True,
        text=True,
        check=True,
        timeout=120,
    ).stdout
    read = runpy.run_path(str(EXAMPLE))["read"]
    y, p = np.hstack([batch for shard in range(3) for batch in read(shard, 2000)])
    assert "6,000 rows" in output
    bounds = re.search(r"between (\S+) and (\S+)", output).groups()
    assert [float(bound) for bound in bounds] == pytest.approx([roc_auc_score(y, p)] * 2, abs=1e-6)
