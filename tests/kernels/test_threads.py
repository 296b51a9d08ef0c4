import multiprocessing
import os
import signal
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import streameval as se
from tests.kernels import samples

N = 600_001


@pytest.fixture(autouse=True)
def default_threads():
    yield
    se.set_num_threads(None)


def error_of_ones(_=None):
    m = se.MAE()
    m.update(np.ones(N), np.zeros(N))
    return m.get(), m.n


@pytest.mark.large
def test_the_number_of_threads_changes_no_bit():
    se.set_num_threads(1)
    alone = samples.states(N)
    for count in (2, 5):
        se.set_num_threads(count)
        assert samples.states(N) == alone
        assert any(thread.name == "streameval" for thread in threading.enumerate())


@pytest.mark.skipif(not hasattr(os, "sched_getaffinity"), reason="needs CPU affinity")
@pytest.mark.parametrize(
    ("limit", "expected"), [("", 6), ("1", 1), ("4,2", 4), ("64", 6), ("0", 6), ("many", 6)]
)
def test_the_default_follows_affinity_and_omp_num_threads(limit, expected, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: set(range(6)))
    monkeypatch.setenv("OMP_NUM_THREADS", limit)
    assert se.get_num_threads() == expected
    se.set_num_threads(3)
    assert se.get_num_threads() == 3


@pytest.mark.parametrize(("count", "error"), [(0, ValueError), (-1, ValueError), (1.5, TypeError)])
def test_an_impossible_number_of_threads_changes_nothing(count, error):
    se.set_num_threads(2)
    with pytest.raises(error):
        se.set_num_threads(count)
    assert se.get_num_threads() == 2


@pytest.mark.large
@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*")
def test_a_forked_child_starts_threads_of_its_own():
    def child():
        right = error_of_ones() == (1.0, N)
        os._exit(0 if right and threading.active_count() == 2 else 1)

    se.set_num_threads(2)
    error_of_ones()
    process = multiprocessing.get_context("fork").Process(target=child)
    process.start()
    process.join()
    assert process.exitcode == 0


@pytest.mark.large
def test_callers_on_several_threads_share_the_helpers():
    se.set_num_threads(3)
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(error_of_ones, range(24))) == {(1.0, N)}


@pytest.mark.large
def test_no_helper_keeps_the_callers_array():
    se.set_num_threads(4)
    values = np.ones(N)
    watched = weakref.ref(values)
    se.Mean().update(values)
    del values
    assert watched() is None


@pytest.mark.large
@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer signal")
def test_an_interrupt_counts_a_batch_whole_or_not_at_all(no_collector):
    se.set_num_threads(3)
    m, y, p = se.MAE(), np.ones(N), np.zeros(N)
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        for attempt in range(60):
            with pytest.raises(KeyboardInterrupt):
                signal.setitimer(signal.ITIMER_REAL, 2e-5 * (attempt + 1))
                while True:
                    m.update(y, p)
    finally:
        signal.signal(signal.SIGALRM, before)
    m.update(y, p)
    assert (m.get(), m.n % N) == (1.0, 0)
