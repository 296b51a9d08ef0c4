"""Eight writers and a reader lose no row, and the reader never sees half a call."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import streameval as se
from tests.monitoring.brute import Wall
from tests.monitoring.test_delayed import tallies

WRITERS, CALLS = 8, 150


@pytest.fixture(autouse=True)
def frequent_switches():
    before = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(before)


def race(write, read):
    done, start = threading.Event(), threading.Barrier(WRITERS + 1)

    def reader():
        start.wait()
        while not done.is_set():
            read()
        read()

    def writer(index):
        start.wait()
        for call in range(CALLS):
            write(index, call)

    with ThreadPoolExecutor(WRITERS + 1) as pool:
        reading = pool.submit(reader)
        try:
            list(pool.map(writer, range(WRITERS)))
        finally:
            done.set()
        reading.result()


def is_balanced(snapshot):
    """Each call has a row above its prediction in one group, and one below in the other."""
    records = snapshot.records()
    if records:
        assert [record["mean_error"] for record in records] == pytest.approx([1, -1])
        assert records[0]["n"] == records[1]["n"]


@pytest.mark.parametrize(
    "wrap",
    [
        se.GroupBy,
        lambda m: se.GroupBy(se.Rolling(m, 101)),
        lambda m: se.Rolling(se.GroupBy(m), 100),
        lambda m: se.GroupBy(se.TimeWindow(m, 60, clock=Wall())),
        lambda m: se.Decayed(se.GroupBy(m), 60, clock=Wall()),
    ],
)
def test_writers_of_batches(wrap):
    m = wrap(se.MeanError())
    y, p = np.array([1.0, -1.0] * 3), np.zeros(6)
    race(lambda *_: m.update(y, p, by=["a", "b"] * 3), lambda: is_balanced(m.snapshot()))
    assert m.counted == 6 * WRITERS * CALLS


def test_writers_of_single_rows_with_labels_and_keys_of_their_own():
    m = se.GroupBy(se.TimeWindow(se.ConfusionMatrix(), 60, clock=Wall()))
    race(lambda i, call: m.update(i, call % 3, by=str(i)), lambda: m.copy().get())
    assert m.get() == {str(i): {i: dict.fromkeys(range(3), CALLS / 3)} for i in range(WRITERS)}


def test_halves_sent_by_different_threads_all_join():
    m = se.DelayedLabels(se.GroupBy(se.MeanError()), 60, clock=Wall())

    def write(index, call):
        ids = [f"{index // 2} {call} {key}" for key in "ab"]
        if index % 2:
            m.predict(ids, [0.0, 0.0], by=["a", "b"])
        else:
            m.label(ids, [1.0, -1.0])

    race(write, lambda: is_balanced(m.snapshot()))
    assert tallies(m) == {"counted": WRITERS * CALLS}


def test_the_same_halves_from_every_thread_count_once():
    m = se.DelayedLabels(se.MAE(), 60, clock=Wall())

    def write(index, call):
        m.predict(call, 1.0) if index % 2 else m.label(call, 3.0)

    race(write, lambda: m.merge(m.fresh()))
    assert (m.get(), tallies(m)) == (2, {"counted": CALLS, "duplicates": (WRITERS - 2) * CALLS})
