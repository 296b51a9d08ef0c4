import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from streameval import kernels
from tests.kernels import samples

pytestmark = pytest.mark.large


def run_with(name):
    return subprocess.run(
        [sys.executable, "-m", samples.__name__],
        env={**os.environ, kernels.VARIABLE: name},
        cwd=Path(__file__).parents[2],
        capture_output=True,
        text=True,
    )


@pytest.mark.parametrize("name", ["baseline", *kernels.FEATURES])
def test_each_instruction_set_gives_the_same_bits(name):
    if name not in kernels.instruction_sets():
        pytest.skip(f"this machine cannot run {name}")
    chosen, loaded, states = json.loads(run_with(name).stdout)
    assert chosen == name
    assert Path(loaded).parent.name == ("kernels" if name == "baseline" else name)
    assert states == samples.states(100_003)


def test_a_set_that_cannot_run_is_refused_with_those_that_can():
    errors = run_with("avx1024").stderr
    assert "ImportError: STREAMEVAL_INSTRUCTION_SET is 'avx1024'" in errors
    assert "'baseline'" in errors
