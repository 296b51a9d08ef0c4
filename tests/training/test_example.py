"""`examples/train.py`, alone and under torchrun."""

import re
import subprocess
import sys

import pytest

from tests.training.conftest import LOOPBACK, ROOT, TORCHRUN


@pytest.mark.engine
@pytest.mark.parametrize("launcher", [[], TORCHRUN], ids=["alone", "torchrun"])
def test_a_run_resumed_within_an_epoch_prints_what_an_unbroken_one_does(launcher, tmp_path):
    def run(*options):
        command = [sys.executable, *launcher, ROOT / "examples/train.py", "--epochs=2", *options]
        environment = {**LOOPBACK, "CUDA_VISIBLE_DEVICES": ""}
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=300
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    unbroken = run()
    assert unbroken.count("rows=1400+397") == 2  # two ranks pad the validation rows to 398
    assert float(re.findall(r"val/accuracy=(\S+)", unbroken)[-1]) > 0.85
    before = run("--checkpoint=digits.pt", "--stop-at-step=33")
    assert "epoch 2" not in before
    assert before + run("--checkpoint=digits.pt") == unbroken
