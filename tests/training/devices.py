"""A stand-in for a GPU, made of NumPy, that delivers its copies on command."""

import numpy as np
import pytest

from streameval.device.queue import Queue


class OnDevice(np.ndarray):
    """An array that `Simulated` takes to be on its device."""


def on_device(values):
    return np.array(values).view(OnDevice)


class Mark:
    def __init__(self, transport):
        self.transport, self.position = transport, len(transport.copies)

    def query(self):
        return self.transport.delivered >= self.position

    def synchronize(self):
        if not self.query():
            self.transport.wait()
            self.transport.deliver(self.position)


class InFlight:
    """A copy on its way to the host, which must not be looked at before it has arrived."""

    def __init__(self, transport, values):
        self.values, self.released = values, False
        transport.copies.append(self)
        self.arrival = Mark(transport)

    def __array__(self, dtype=None, copy=None):
        if not self.arrival.query():
            pytest.fail("a copy was read before it arrived")
        if self.released:
            pytest.fail("a copy was read after it was given back")
        return self.values


class Simulated:
    """A transport whose copies arrive in order, when they are delivered or waited for."""

    xp = np

    def __init__(self):
        self.copies = []
        self.delivered = self.waits = 0

    def untraced(self, function, *arguments):
        function(*arguments)

    def holds(self, data):
        return isinstance(data, OnDevice)

    def borrow(self, array):
        return array.view(np.ndarray)

    def cast(self, array, dtype):
        return array.astype(dtype)

    def flat_copy(self, array):
        return array.flatten()

    def add_at(self, table, cells, amounts):
        assert (cells >= 0).all()
        np.add.at(table, cells, amounts)

    def sort(self, array):
        return np.sort(array), np.argsort(array)

    def has_kernels(self, array):
        return False

    def fused(self, name, *arguments):
        return None

    def fetch(self, array):
        return InFlight(self, array.copy())

    def release(self, fetched):
        """Overwrites them, as the next batch would."""
        for copy in fetched:
            assert copy.arrival.query() and not copy.released
            copy.released = True
            copy.values[...] = 7

    def send(self, values, device):
        return values.copy()

    def mark(self, devices):
        return [Mark(self) for _ in devices]

    def wait(self):
        self.waits += 1

    def deliver(self, position=None):
        self.delivered = len(self.copies) if position is None else position

    @property
    def bytes_fetched(self):
        return sum(copy.values.nbytes for copy in self.copies)


def attach(accumulator, transport=None):
    """Give the accumulator the queue that its first CUDA tensor would, over another transport."""
    transport = transport or Simulated()
    accumulator._state.queue = Queue(accumulator._schema, accumulator._template, transport)
    return transport


def queued(accumulator):
    attach(accumulator)
    return accumulator


def numbers_on_device(column):
    """Text cannot be on a device, so it stays beside the rest on the host."""
    return on_device(column) if column.dtype.kind in "biuf" else column
