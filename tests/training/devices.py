"""A stand-in for a GPU, made of NumPy, that delivers its copies on command."""

import numpy as np

from streameval.intake.device import Queue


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


class Simulated:
    """A transport whose copies hold rubbish until they are delivered, in order."""

    xp = np

    def __init__(self):
        self.copies = []
        self.delivered = self.waits = 0

    def holds(self, data):
        return isinstance(data, OnDevice)

    def borrow(self, array):
        return array.view(np.ndarray)

    def fetch(self, array):
        host = np.full(array.shape, 77, array.dtype)
        self.copies.append((host, array.copy()))
        return host

    def send(self, values, device):
        return values.copy()

    def mark(self, devices):
        return [Mark(self) for _ in devices]

    def wait(self):
        self.waits += 1

    def deliver(self, position=None):
        position = len(self.copies) if position is None else position
        for host, values in self.copies[self.delivered : position]:
            host[...] = values
        self.delivered = position

    @property
    def bytes_fetched(self):
        return sum(host.nbytes for host, _ in self.copies)


def attach(accumulator, transport=None):
    """Give the accumulator the queue that its first CUDA tensor would, over another transport."""
    transport = transport or Simulated()
    accumulator._ledger.queue = Queue(accumulator._rules, transport)
    return transport


def queued(accumulator):
    attach(accumulator)
    return accumulator


def numbers_on_device(column):
    """Text cannot be on a device, so it stays beside the rest on the host."""
    return on_device(column) if column.dtype.kind in "biuf" else column
