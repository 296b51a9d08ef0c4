"""Real signals, forks, racing threads and a lack of memory leave each call whole or undone."""

import itertools
import os
import random
import signal
import subprocess
import sys
import threading

import numpy as np
import pytest

import streameval as se
from tests.fuzzing import SCALE

pytestmark = [
    pytest.mark.large,
    pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's signals and limits"),
    pytest.mark.skipif(not se.compiled, reason="interpreted code can be interrupted at any line"),
]
ROWS = 300
RNG = np.random.default_rng(0)
CLASSES, SCORES = RNG.integers(0, 60, ROWS), RNG.dirichlet(np.ones(60), ROWS)
ONES = np.ones(ROWS)


@pytest.fixture
def soon(no_collector):
    """Calls a handler from a real signal, at a random moment within a millisecond."""
    previous, chance = signal.getsignal(signal.SIGALRM), random.Random(0)

    def arm(handler):
        signal.signal(signal.SIGALRM, handler)
        signal.setitimer(signal.ITIMER_REAL, chance.uniform(1e-5, 1e-3))

    yield arm
    signal.setitimer(signal.ITIMER_REAL, 0)
    signal.signal(signal.SIGALRM, previous)


def from_another_thread(call):
    thread = threading.Thread(target=call, daemon=True)
    thread.start()
    thread.join(20)
    assert not thread.is_alive(), "the accumulator is locked"


def update_read_and_reset(m, turn):
    m.update(CLASSES, SCORES, by=CLASSES % 5 + turn % 7)
    m.get(), m.n, m.records()
    if turn % 3 == 0:
        m.merge(m.copy()).reset()


def predict_and_label(m, turn):
    ids = np.arange(ROWS) + turn * ROWS
    m.predict(ids, ONES, t=turn, by=CLASSES)
    m.label(ids, ONES, t=turn)
    m.get()


LOOPS = {
    "update": (lambda: se.GroupBy(se.Suite.multiclass()), update_read_and_reset),
    "join": (lambda: se.DelayedLabels(se.GroupBy(se.MAE()), 3), predict_and_label),
    "default": (lambda: se.DelayedLabels(se.GroupBy(se.MAE()), 3, 0), predict_and_label),
}
each_loop = pytest.mark.parametrize(("make", "loop"), LOOPS.values(), ids=LOOPS)


def assert_whole(m):
    for each in m, se.from_state_dict(m.state_dict()):
        counts = [
            getattr(each, name, 0) for name in ("counted", "pending", "expired", "duplicates")
        ]
        assert each.n == each.counted and [count % ROWS for count in counts] == [0] * 4


@each_loop
@pytest.mark.parametrize("error", [KeyboardInterrupt, SystemExit])
def test_an_exception_from_a_handler_leaves_it_usable_and_whole(make, loop, error, soon):
    def handler(number, frame):
        raise error

    m, turns = make(), itertools.count()
    for trial in range(round(150 * SCALE)):
        with pytest.raises(error):
            soon(handler)
            for turn in itertools.islice(turns, 100_000):
                loop(m, turn)
        from_another_thread(m.copy)
        if trial % 10 == 0:
            assert_whole(m)
    assert_whole(m)


@each_loop
def test_a_handler_saves_the_last_committed_state(make, loop, soon, tmp_path):
    m, turns, path, saved = make(), itertools.count(), tmp_path / "state.json", []

    def handler(number, frame):
        m.save(path)
        saved.append((m.counted, repr(m)))

    for _ in range(round(40 * SCALE)):
        saved.clear()
        soon(handler)
        while not saved:
            loop(m, next(turns))
        assert_whole(loaded := se.load(path))
        assert loaded.counted == saved[0][0]
    assert_whole(m)


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("rows", [ROWS, 200 * ROWS])
def test_a_child_forked_while_another_thread_updates_has_a_whole_state(rows):
    m, stop = se.Suite(se.ROCAUC(max_bins=64), se.LogLoss()), threading.Event()
    y, p = np.arange(rows) % 2, RNG.random(rows)

    def write():
        while not stop.is_set():
            m.update(y, p)

    (writer := threading.Thread(target=write)).start()
    try:
        for _ in range(15):
            if not (child := os.fork()):
                try:
                    signal.signal(signal.SIGALRM, signal.SIG_DFL)
                    signal.alarm(20)
                    assert_whole(m)
                    m.reset()
                    m.update(y, p)
                    os._exit(m.n != rows)
                finally:
                    os._exit(2)
            assert os.waitpid(child, 0)[1] == 0
    finally:
        stop.set()
        writer.join()


def run(script, *arguments):
    command = [sys.executable, "-c", script, *arguments]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout


RACE = """
import sys, threading
import numpy as np
import streameval as se
sys.setswitchinterval(1e-5)
n, rng = 20_000, np.random.default_rng(0)
classes, scores = rng.integers(0, 60, n), rng.dirichlet(np.ones(60), n)
y, p, w, by = classes.copy(), classes.copy(), np.ones(n), classes.copy()
def refill():
    while True:
        for array, junk in (y, -10**9), (p, 10**12), (by, -10**9), (w, np.nan), (w, np.inf):
            array[:] = junk
            array[:] = classes + (array is w)
threading.Thread(target=refill, daemon=True).start()
options = {"ignore_label": -10**9, "on_invalid": "skip"}
for _ in range(int(sys.argv[1])):
    for m, y_pred, keywords in [
        (se.Suite(se.LogLoss(), se.F1("macro"), **options), scores, {}),
        (se.Suite(se.ROCAUC("macro", max_bins=8), se.TopKAccuracy(2), **options), scores, {"w": w}),
        (se.Suite(se.ConfusionMatrix(), se.MCC(), **options), p, {"w": w}),
        (se.GroupBy(se.Suite(se.R2(), se.MedianAE(8), **options)), p, {"w": w, "by": by}),
        (se.GroupBy(se.F1("macro", **options)), p, {"by": by}),
    ]:
        sound = {name: classes + 1 for name in keywords}
        m.update(classes, scores if y_pred is scores else classes, **sound)
        try:
            m.update(y, y_pred, **keywords)
            m.get()
        except ValueError:
            pass
"""


def test_a_buffer_that_another_thread_refills_corrupts_no_memory():
    """`make sanitize` runs this under AddressSanitizer."""
    run(RACE, str(min(60, round(6 * SCALE))))


RUN_OUT_OF_MEMORY = """
import resource, sys
import numpy as np
import streameval as se
m, n, merging = eval(sys.argv[1]), int(sys.argv[2]), sys.argv[3] == "merge"
rng, hard = np.random.default_rng(0), resource.getrlimit(resource.RLIMIT_AS)[1]
y, p, calls, failures = rng.integers(0, 2, n), rng.random(n), 0, 0
for turn in range(8):
    keywords = {"by": rng.integers(0, n // 8 * (turn + 1), n), "t": np.full(n, turn)}
    keywords = {name: keywords[name] for name in m.keywords}
    other = m.fresh()
    other.update(y, p, **keywords)
    size = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (size + turn % 4 * 2**18, hard))
    try:
        m.merge(other) if merging else m.update(y, p, **keywords)
        calls += 1
    except MemoryError:
        failures += 1
    finally:
        resource.setrlimit(resource.RLIMIT_AS, (hard, hard))
    assert m.n == m.counted == calls * n, (turn, m.n, m.counted, calls)
    if turn % 4 == 0:
        m.update(y, p, **keywords)
        calls += 1
assert se.from_state_dict(m.state_dict()).n == calls * n
print(failures)
"""


@pytest.mark.skipif("asan" in os.environ.get("LD_PRELOAD", ""), reason="needs all address space")
@pytest.mark.parametrize(
    ("rows", "call"), [(20_000, "update"), (40_000, "update"), (20_000, "merge")]
)
@pytest.mark.parametrize(
    "nest",
    ["se.GroupBy(se.Suite.binary())", "se.GroupBy(se.TimeWindow(se.Suite.regression(), 60))"],
)
def test_a_grouped_batch_that_runs_out_of_memory_counts_whole_or_not_at_all(nest, rows, call):
    assert int(run(RUN_OUT_OF_MEMORY, nest, str(rows), call)) > 0
