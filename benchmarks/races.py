"""The three ways to feed a metric, as cases: a row at a time, in batches, and all at once."""

import types
from collections import deque
from functools import partial
from operator import methodcaller

import numpy as np
import torch

from benchmarks import data
from benchmarks.harness import Case, Empty
from benchmarks.peers import weight_keyword

NOT_CLASS_NUMBERS = ("strings", "long strings", "sparse ids")
TO_LIST = {"list": "__iter__", "Polars": "to_list", "Arrow": "to_pylist"}


def one_column(m, values):
    for value in values:
        m.update(value)
    return m.get()


def two_columns(m, truths, predictions):
    for y_true, y_pred in zip(truths, predictions, strict=True):
        m.update(y_true, y_pred)
    return m.get()


def three_columns(m, truths, predictions, weights):
    for y_true, y_pred, w in zip(truths, predictions, weights, strict=True):
        m.update(y_true, y_pred, w)
    return m.get()


def reading_each(m, truths, predictions):
    for y_true, y_pred in zip(truths, predictions, strict=True):
        m.update(y_true, y_pred)
        value = m.get()
    return value


LOOPS = {1: one_column, 2: two_columns, 3: three_columns}


def looping(make, rows, container="list", loop=None):
    """A setup that passes a new metric and the columns of `rows` to `loop`."""

    def setup():
        columns = rows.columns(container)
        shared = loop or LOOPS[len(columns)]
        # CPython tunes bytecode to the types it meets, so each contender gets its own copy.
        own = types.FunctionType(
            shared.__code__.replace(), shared.__globals__, closure=shared.__closure__
        )
        return partial(own, make(), *columns)

    return setup


def per_row(name, spec, target, n=20_000, container="list", loop=None, seconds=0.2, **form):
    """One `update` a row, beside river. The closing `get` makes buffered rows count."""
    rows = spec.rows(n, **form)
    if spec.draw in (data.probabilities, data.logits):
        container = "dicts"
    peers = {"river": looping(spec.river, rows, container, loop)} if spec.river else {}
    ours = looping(spec.ours, rows, container, loop)
    floors = [looping(Empty, rows, container, loop)]
    return Case(name, ours, peers, target, n, spec.rtol, seconds=seconds, floors=floors)


def repeated(calls, action, *arguments):
    for _ in range(calls):
        value = action(*arguments)
    return value


def able(peer, function, rows):
    """Whether a peer can do this work at all."""
    if rows.form in NOT_CLASS_NUMBERS and peer.library != "scikit-learn":
        return False
    return rows.n <= peer.most and (not rows.weighted or weight_keyword(function) is not None)


def streaming_peers(spec, rows):
    return [p for p in spec.peers if p.streaming and able(p, p.streaming.update, rows)]


def in_batches(name, spec, target, size, calls, container="NumPy", seconds=0.2, **form):
    """An `update` for each batch and one `get`, beside the peers that stream."""
    rows = spec.rows(size * calls, **form)

    def ours():
        m, batches = spec.ours(), rows.batches(size, container)

        def work():
            for batch in batches:
                m.update(*batch)
            return m.get()

        return work

    def theirs(peer):
        m = peer.streaming(**peer.options)
        batches = [peer.arguments(m.update, batch) for batch in rows.batches(size, "tensor")]

        def work():
            for columns, keywords in batches:
                m.update(*columns, **keywords)
            return peer.then(m.compute())

        return work

    def looping_over_river():
        m, batches = spec.river(), rows.batches(size, container)
        unpack = methodcaller(TO_LIST.get(container, "tolist"))

        def work():
            for batch in batches:
                deque(map(m.update, *map(unpack, batch)), maxlen=0)
            return m.get()

        return work

    peers = {peer.library: partial(theirs, peer) for peer in streaming_peers(spec, rows)}
    if spec.river and size <= 32 and spec.draw is not data.probabilities:
        peers["river"] = looping_over_river  # on so few rows it may beat both
    return Case(name, ours, peers, target, calls, spec.rtol, seconds=seconds)


def reading_memory(rows, calls):
    """Setups that only read the rows' bytes, on one thread and on all of them."""

    def setup(view, read):
        raw = [np.ascontiguousarray(column).reshape(-1).view(np.uint8) for column in rows.columns()]
        words = [view(column[: len(column) // 8 * 8].view(np.int64)) for column in raw]
        return partial(repeated, calls, lambda: [read(column) for column in words])

    if rows.form in ("strings", "long strings"):
        return []
    return [
        partial(setup, np.asarray, np.bitwise_or.reduce),
        partial(setup, torch.from_numpy, torch.sum),
    ]


def at_once(name, spec, target, n, container="NumPy", seconds=0.2, **form):
    """Construct, `update` and `get`, beside each peer's plain function.

    Peers get their native container ready made, unless the rows are lists: then converting them is
    most of the work, and everyone does it on the clock.
    """
    rows = spec.rows(n, **form)
    calls = 5 if n * spec.classes <= 20_000 else 1  # one short call would mostly time a cold cache

    def ours():
        columns = rows.columns(container)

        def work():
            m = spec.ours()
            m.update(*columns)
            return m.get()

        return partial(repeated, calls, work)

    def theirs(peer):
        columns = rows.columns("list" if container == "list" else peer.container)
        convert = container == "list" and peer.container == "tensor"

        def work():
            given = [torch.tensor(column) for column in columns] if convert else columns
            positional, keywords = peer.arguments(peer.function, given)
            return peer.then(peer.function(*positional, **keywords, **peer.options))

        return partial(repeated, calls, work)

    peers = {p.library: partial(theirs, p) for p in spec.peers if able(p, p.function, rows)}
    floors = reading_memory(rows, calls)
    return Case(name, ours, peers, target, calls, spec.rtol, seconds=seconds, floors=floors)
