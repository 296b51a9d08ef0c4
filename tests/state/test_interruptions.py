"""Ctrl-C in an update, and death in a save, lose nothing."""

import signal
import subprocess
import sys

import numpy as np
import pytest

import streameval as se
from tests.checks import fed, refused, state_of

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")

# The kernel stops the write at 4 kB: it kills the process, or with the signal ignored, fails the
# write as a full disk would. Either way the save is cut off at a known point, with no race.
SAVE_PAST_A_SIZE_LIMIT = """
import resource, signal, sys
import streameval as se
metric = se.ROCAUC()
metric.update([0, 1] * 1000, [i / 7 for i in range(2000)])
metric.state_dict()
signal.signal(signal.SIGXFSZ, getattr(signal, sys.argv[2]))
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))
metric.save(sys.argv[1])
"""


def save_cut_short(path, disposition):
    old = fed(se.ROCAUC(), [0, 1], [0.25, 0.75])
    old.save(path)
    command = [sys.executable, "-B", "-c", SAVE_PAST_A_SIZE_LIMIT, path, disposition]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert state_of(se.load(path)) == state_of(old)
    return done


def test_a_process_killed_during_save_leaves_the_old_file_whole(tmp_path):
    path = tmp_path / "state.json"
    assert save_cut_short(path, "SIG_DFL").returncode == -signal.SIGXFSZ
    fed(se.MAE(), 3, 1).save(path)
    assert se.load(path).get() == 2


def test_a_save_that_fails_raises_and_leaves_only_the_old_file(tmp_path):
    path = tmp_path / "state.json"
    assert "OSError" in save_cut_short(path, "SIG_IGN").stderr
    assert list(tmp_path.iterdir()) == [path]


@pytest.fixture
def ctrl_c_soon():
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    yield lambda: signal.setitimer(signal.ITIMER_REAL, 0.05)
    signal.setitimer(signal.ITIMER_REAL, 0)
    signal.signal(signal.SIGALRM, previous)


@pytest.mark.parametrize(
    ("accumulator", "keywords"),
    [
        (se.MSE(), {}),
        (se.F1(average="macro"), {}),
        (se.Suite.binary(), {}),
        (se.GroupBy(se.R2()), {"by": "new"}),
        (se.TimeWindow(se.MAE(), period=60), {"t": 1000.0}),
        (se.Decayed(se.MAE(), half_life_rows=100), {}),
        (se.Rolling(se.MAE(), rows=10), {}),
        (se.Bootstrap(se.MAE(), replicates=5, seed=0), {}),
    ],
    ids=lambda value: type(value).__name__ if isinstance(value, se.Accumulator) else "",
)
def test_ctrl_c_in_a_long_update_leaves_the_state_as_it_was(accumulator, keywords, ctrl_c_soon):
    earlier = {key: {"by": "old", "t": 0.0}[key] for key in keywords}
    accumulator = fed(accumulator.fresh(), 0, 0, **earlier)
    # Many seconds of rows, in no memory. An update deaf to signals would count them all.
    endless = np.broadcast_to(np.int64(1), 2**33)
    with refused(accumulator, error=KeyboardInterrupt):
        ctrl_c_soon()
        accumulator.update(endless, endless, **keywords)
    assert fed(accumulator, 0, 1, **earlier).n == 2
