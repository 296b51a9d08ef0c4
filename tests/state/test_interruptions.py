"""Ctrl-C in an update, and death in a save, lose nothing."""

import gc
import itertools
import signal
import subprocess
import sys

import numpy as np
import pytest

import streameval as se
from tests.checks import fed, refused, state_of
from tests.subjects import SUITES, WRAPPED, for_each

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
def ctrl_c_soon(no_collector):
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


# In a new process nothing is cached yet, so a first update calls code that later ones do not.
INTERRUPT_A_FIRST_UPDATE = """
import itertools, os, sys
import random  # Bootstrap imports it late, and Python can swallow a Ctrl-C during an import
import numpy as np
import streameval as se
m = se.GroupBy(se.Decayed(se.Bootstrap(se.Suite.binary(), replicates=2), half_life=50))
rows = np.arange(3000)
y, p, by = rows % 2, rows / 3000, rows % 7
for at in itertools.count():
    if not os.fork():
        calls = itertools.count()
        def hook(frame, event, argument):
            if event == "call" and next(calls) == at:
                raise KeyboardInterrupt
        try:
            sys.setprofile(hook)
            m.update(y, p, t=rows, by=by)
            sys.setprofile(None)
        except KeyboardInterrupt:
            print(m.counted, m.n, flush=True)
            os._exit(0)
        os._exit(1)
    if os.wait()[1]:
        break
"""


@pytest.mark.large
@pytest.mark.skipif(not se.compiled, reason="interpreted code can be interrupted at any line")
def test_ctrl_c_at_any_moment_of_a_first_update_counts_all_rows_or_none():
    command = [sys.executable, "-c", INTERRUPT_A_FIRST_UPDATE]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60, check=True)
    assert "Traceback" not in done.stderr
    assert set(done.stdout.splitlines()) <= {"0 0", "3000 3000"}


def interrupted(action, accumulator, at):
    """Runs the action, with Ctrl-C as it enters its `at`-th function written in Python."""
    calls = itertools.count()

    def hook(frame, event, argument):
        if event == "call" and next(calls) == at:
            raise KeyboardInterrupt

    gc.disable()  # its callbacks are Python functions too
    try:
        sys.setprofile(hook)
        action(accumulator)
    except KeyboardInterrupt:
        return True
    finally:
        sys.setprofile(None)
        gc.enable()
    return False


@pytest.mark.large
@pytest.mark.skipif(not se.compiled, reason="interpreted code can be interrupted at any line")
@for_each([*SUITES, *WRAPPED])
def test_ctrl_c_at_any_moment_leaves_a_call_undone_or_done(subject):
    # Compiled code hears a signal only where it asks, or where it calls Python code.
    start, rows = subject.rows(5, seed=1).into(subject.make()), subject.rows(3000).weighted()
    actions = [rows.into, rows[:1].singly_into]
    if start.mergeable:
        other = rows[:50].into(start.fresh(shard=1))
        actions.append(lambda accumulator: accumulator.merge(other))
    for action in actions:
        states = {state_of(start)}
        for at in itertools.count():
            stopped = interrupted(action, accumulator := start.copy(), at)
            if not stopped:
                break
            states.add(state_of(accumulator))
        assert states <= {state_of(start), state_of(accumulator)}
