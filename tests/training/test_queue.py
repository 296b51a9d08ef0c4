"""The queue of batches that are on their way from a device."""

import copy
import pickle
import signal
import threading
from _thread import interrupt_main
from functools import partial
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import streameval as se
from streameval.device import queue as queues
from tests.checks import assert_same
from tests.subjects import SUBJECTS, for_each
from tests.training.devices import Simulated, attach, numbers_on_device, on_device, queued

NAN = float("nan")


def errors(accumulator, *values, **keywords):
    accumulator.update(on_device(values), on_device(np.zeros(len(values))), **keywords)


@for_each(SUBJECTS)
def test_rows_from_a_device_give_the_result_of_rows_on_the_host(subject, always_reduce):
    rows = subject.rows(60).weighted()
    m, expected = queued(subject.make()), subject.make()
    rows[:25].into(m, numbers_on_device)
    rows[25:30].into(m)
    rows[30:].into(m, numbers_on_device)
    assert_same(m, rows[30:].into(rows[25:30].into(rows[:25].into(expected))))


def test_update_does_not_wait_and_counts_what_has_arrived():
    m = se.MAE()
    transport = attach(m)
    errors(m, 1, 1)
    errors(m, 2)
    assert m._state.context.counted == 0
    transport.deliver(2)
    errors(m, 4)
    assert (m._state.context.counted, transport.waits) == (2, 0)
    assert m.get() == 2


READS = {
    "get": lambda m: m.get(),
    "total_weight": lambda m: m.total_weight,
    "n": lambda m: m.n,
    "flat": lambda m: m.flat()["mae"],
    "records": lambda m: m.records()[0]["mae"],
    "copy": lambda m: copy.deepcopy(m).get(),
    "snapshot": lambda m: m.snapshot().get(),
    "pickle": lambda m: pickle.loads(pickle.dumps(m)).get(),
    "state_dict": lambda m: se.from_state_dict(m.state_dict()).get(),
    "merge": lambda m: se.MAE().merge(m).get(),
    "repr": lambda m: 2 * ("2 (n=2)" in repr(m)),
}


@pytest.mark.parametrize("read", READS.values(), ids=READS)
def test_every_read_drains_the_queue(read):
    m = queued(se.MAE())
    errors(m, 1, 3)
    assert read(m) == 2


def test_reading_a_member_drains_its_suite():
    suite = se.Suite(se.MAE(), se.MSE())
    member = suite["mse"]
    errors(queued(suite), 1, 3)
    assert member.get() == 5


@pytest.mark.parametrize(
    "forget", [se.MAE.reset, lambda m: m.load_state_dict(se.MAE().state_dict())]
)
def test_replacing_the_rows_also_drops_those_on_their_way(forget):
    m = queued(se.MAE())
    errors(m, 1)
    errors(m, NAN)
    forget(m)
    assert m.n == 0


def test_update_waits_only_for_the_oldest_batch_of_a_full_queue(monkeypatch):
    monkeypatch.setattr(queues, "MAX_BATCHES", 3)
    m = se.MAE()
    transport = attach(m)
    for done in range(1, 7):
        errors(m, 1)
        assert transport.waits == m._state.context.counted == max(0, done - 3)


def test_the_queue_is_bounded_in_bytes_but_has_room_for_any_one_batch(monkeypatch):
    monkeypatch.setattr(queues, "MAX_BYTES", 1000)
    m = se.MAE()
    transport = attach(m)
    errors(m, *[1.0] * 500)
    assert transport.waits == 0
    for waits in (1, 1, 1, 2):
        errors(m, *[1.0] * 20)  # 320 bytes
        assert transport.waits == waits
    assert m.n == 580


def test_host_rows_keep_their_place_behind_queued_ones():
    m = queued(se.Rolling(se.MAE(), rows=2))
    errors(m, 100, 100)
    m.update(1.0, 0.0)
    m.update([3.0], [0.0])
    assert m.get() == 2


def test_host_rows_are_refused_at_once_when_nothing_is_queued():
    m = queued(se.MAE())
    errors(m, 1)
    m.get()
    with pytest.raises(se.InvalidRow) as refusal:
        m.update(NAN, 0.0)
    assert "This was update" not in str(refusal.value)


def overwrite(column):
    column[0] = column[1]


HOST_COLUMNS = {
    "list": lambda values: (held := values.tolist(), partial(overwrite, held)),
    "array": lambda values: (values, partial(overwrite, values)),
    "objects": lambda values: (held := values.astype(object), partial(overwrite, held)),
    "nested": lambda values: (held := [[v] for v in values], partial(held[0].__setitem__, 0, 3)),
    "rows": lambda values: (list(values[:, None]), partial(overwrite, values)),
    "masked": lambda values: (np.ma.array(values), partial(overwrite, values)),
    "masked rows": lambda values: (list(np.ma.array(values[:, None])), partial(overwrite, values)),
    "pandas": lambda values: (pd.Series(values, copy=False), partial(overwrite, values)),
    "Polars": lambda values: (pl.Series(values), partial(overwrite, values)),
    "Arrow": lambda values: (pa.array(values), partial(overwrite, values)),
}


@pytest.mark.parametrize("argument", ["y_true", "y_pred", "w", "t", "by"])
@pytest.mark.parametrize("container", HOST_COLUMNS.values(), ids=HOST_COLUMNS)
def test_host_arguments_beside_device_ones_may_be_overwritten_at_once(container, argument):
    m, expected = (se.GroupBy(se.Decayed(se.MAE(), half_life=1)) for _ in range(2))
    columns = {"y_true": [9, 5], "y_pred": [1, 2], "w": [1, 3], "t": [1, 2], "by": [1, 3]}
    expected.update(**columns)
    held, change = container(np.array(columns[argument]))
    queued(m).update(**{name: on_device(c) for name, c in columns.items()} | {argument: held})
    change()
    assert m.records() == expected.records()


def test_a_dict_of_keys_may_mix_device_and_host_columns():
    m = queued(se.GroupBy(se.MAE()))
    by = {"shop": on_device([7, 8]), "country": ["fr", "de"]}
    errors(m, 1, 3, by=by)
    by["country"][0], by["shop"] = "uk", None
    assert m.get() == {(7, "fr"): 1, (8, "de"): 3}


def test_a_batch_without_times_counts_at_the_time_of_its_update():
    now = [1000.0]
    m = queued(se.TimeWindow(se.MAE(), period=60, step=10, clock=lambda: now[0]))
    errors(m, 9)
    now[0] += 40
    errors(m, 1)
    now[0] += 40
    assert (m.get(), m.counted, m.late) == (1, 2, 0)
    now[0] += 40
    assert m.n == 0  # the window goes on ageing by the wall clock


def test_a_queued_batch_decays_from_the_time_of_its_update():
    now = [1000.0]
    m = queued(se.Decayed(se.MAE(), half_life=10, clock=lambda: now[0]))
    errors(m, 1)
    now[0] += 10
    assert m.total_weight == pytest.approx(0.5)


def test_a_time_ahead_of_the_clock_at_its_update_stays_invalid():
    now = [1000.0]
    m = queued(se.TimeWindow(se.MAE(), period=6000, step=10, clock=lambda: now[0]))
    errors(m, 1, t=2000.0)
    now[0] += 1000
    with pytest.raises(se.InvalidRow, match="ahead of the wall clock"):
        m.get()


def test_a_later_update_reports_an_invalid_batch_and_is_itself_kept():
    m = se.MAE()
    transport = attach(m)
    errors(m, 1)
    errors(m, 100, NAN)
    errors(m, 2)
    transport.deliver()
    with pytest.raises(se.InvalidRow, match=r"y_true at row 1 is nan.* update 2 of") as refusal:
        errors(m, 6)
    assert (refusal.value.argument, refusal.value.row) == ("y_true", 1)
    assert str(pickle.loads(pickle.dumps(refusal.value))) == str(refusal.value)
    assert (m.get(), m.n) == (3, 3)


def test_a_host_update_that_reports_an_invalid_batch_is_kept():
    m = se.MAE()
    transport = attach(m)
    errors(m, NAN)
    transport.deliver()
    with pytest.raises(se.InvalidRow, match="update 1 of"):
        m.update(4.0, 0.0)
    assert m.get() == 4


def test_one_read_reports_every_invalid_batch_and_the_next_succeeds():
    m = queued(se.MAE())
    for value in (NAN, 1, NAN, 3, NAN):
        errors(m, value)
    with pytest.raises(se.InvalidRow, match=r"update 1 of.*left out: update 3, 5"):
        m.get()
    assert m.get() == 2


def test_skipped_rows_raise_nothing():
    m = queued(se.MAE(on_invalid="skip"))
    errors(m, NAN, 2)
    assert (m.get(), m.skipped) == (2, 1)


def test_wrong_shapes_are_refused_by_their_own_update():
    m = queued(se.MAE())
    errors(m, 1)
    with pytest.raises(ValueError, match="same number of rows"):
        m.update(on_device([1, 2]), on_device([1, 2, 3]))
    assert m.get() == 1


def test_any_failure_of_a_batch_names_its_update():
    class Fussy(se.MeanLoss):
        def loss(self, y_true, y_pred):
            return np.array([1 / value for value in y_true.tolist()])

    m = queued(Fussy())
    errors(m, 0)
    errors(m, 4)
    with pytest.raises(ValueError, match=r"division by zero.*update 1 of") as failure:
        m.get()
    assert isinstance(failure.value.__cause__, ZeroDivisionError)
    errors(m, 1, by="fr")
    with pytest.raises(TypeError, match=r"GroupBy.*update 3 of"):
        m.get()
    assert m.get() == 0.25


def test_ctrl_c_while_waiting_loses_no_batch_and_no_report():
    class Interrupted(Simulated):
        def wait(self):
            super().wait()
            if self.waits == 3:
                raise KeyboardInterrupt

    m = se.MAE()
    attach(m, Interrupted())
    for value in (1, NAN, 2, 6):
        errors(m, value)
    with pytest.raises(KeyboardInterrupt):
        m.get()
    with pytest.raises(se.InvalidRow, match="update 2 of"):
        m.get()
    assert (m.get(), m.n) == (3, 3)


def test_ctrl_c_while_a_batch_is_checked_keeps_it():
    interrupts = [KeyboardInterrupt]

    class Slow(se.MeanLoss):
        def loss(self, y_true, y_pred):
            if interrupts:
                raise interrupts.pop()
            return y_true

    m = queued(Slow())
    errors(m, 1, 3)
    with pytest.raises(KeyboardInterrupt):
        m.get()
    assert (m.get(), m.n) == (2, 2)


@pytest.fixture
def ctrl_c():
    """A job started in the background inherits a SIGINT that is ignored."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield interrupt_main
    signal.signal(signal.SIGINT, previous)


def test_ctrl_c_just_as_a_batch_is_counted_does_not_count_it_twice(ctrl_c):
    queue = queues.Queue(se.MAE()._schema, se.MAE()._template, Simulated())
    queue.submit(
        SimpleNamespace(count=pytest.fail, context=None),
        1,
        [on_device([1.0]), [0.0], None, None, ..., None],
    )
    queue.batches[0].arguments.clear()
    with pytest.raises(KeyboardInterrupt):
        # Like the compiled `count` it runs no bytecode, so Python sees the signal on its return.
        queue.drain(SimpleNamespace(count=ctrl_c))
    queue.drain(
        SimpleNamespace(count=lambda *arguments: pytest.fail("the batch was counted again"))
    )


def test_threads_that_update_and_read_lose_nothing():
    m = queued(se.MAE())

    def work():
        for step in range(200):
            errors(m, 1, 3)
            if step % 50 == 0:
                m.get()

    threads = [threading.Thread(target=work) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert (m.get(), m.n) == (2, 1600)
