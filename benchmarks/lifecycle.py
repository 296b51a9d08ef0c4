"""What a metric costs besides `update`: construction, `get`, `merge`, saving and loading."""

import copy
import os
import pickle
import tempfile
from functools import partial
from pathlib import Path

import streameval as se
from benchmarks import data
from benchmarks.harness import OURS, Case, Empty
from benchmarks.races import looping, repeated, streaming_peers

ROWS = 2000
SHARDS = 10


def makers(spec):
    """A constructor for each library that has this metric as an object."""
    makers = {OURS: spec.ours, **({"river": spec.river} if spec.river else {})}
    for peer in streaming_peers(spec, spec.rows(ROWS)):
        makers[peer.library] = partial(peer.streaming, **peer.options)
    return makers


def filled(spec, library, n):
    """A library's metric with `n` rows in it, and a function that reads such a metric."""
    m, rows = makers(spec)[library](), spec.rows(n)
    if library == OURS:
        m.update(*rows.columns())
    elif library == "river":
        looping(lambda: m, rows, "dicts" if spec.draw is data.probabilities else "list")()()
    else:
        peer = next(peer for peer in spec.peers if peer.library == library)
        m.update(*peer.arguments(m.update, rows.columns("tensor"))[0])
        m.compute_with_cache = False  # or torchmetrics would compute only once
        return m, lambda m: peer.then(m.compute())
    return m, type(m).get


def case(name, spec, setup, calls, libraries=None, target=2, floors=()):
    setups = {library: partial(setup, library) for library in libraries or makers(spec)}
    ours = setups.pop(OURS)
    return Case(name, ours, setups, target, calls, spec.rtol, seconds=0.03, floors=floors)


def construction(name, spec):
    def setup(library):
        make = makers(spec)[library]
        return lambda: repeated(100, make) and None

    return case(name, spec, setup, 100, target=1 if spec.river else 2)


def reading(name, spec):
    def setup(library):
        m, read = filled(spec, library, ROWS)
        return partial(repeated, 30, read, m)

    return case(name, spec, setup, 30, floors=[lambda: partial(repeated, 30, Empty.get, Empty())])


def merging(name, spec):
    """The closing `get` counts, since peers that keep their rows put all the work off till then."""

    def setup(library):
        m, read = filled(spec, library, ROWS)
        shards = [copy.deepcopy(m) for _ in range(SHARDS)]

        def work():
            if library == OURS:
                m.merge(*shards)
            elif library == "torcheval":
                m.merge_state(shards)
            else:
                for shard in shards:
                    m.merge_state(shard)
            return read(m)

        return work

    # river cannot merge, nor can a torchmetrics class whose update needs its full state.
    libraries = [
        library
        for library, make in makers(spec).items()
        if library != "river" and not getattr(getattr(make, "func", make), "full_state_update", 0)
    ]
    return case(name, spec, setup, SHARDS, libraries)


def saving(name, spec, n=ROWS):
    """Peers have no file format, so they pickle. They do not wait for the disk, as `save` does."""

    def setup(library):
        m, _ = filled(spec, library, n)
        folder = tempfile.TemporaryDirectory()

        def work():
            path = Path(folder.name, "state")
            if library == OURS:
                m.save(path)
                se.load(path)
            else:
                path.write_bytes(pickle.dumps(m))
                pickle.loads(path.read_bytes())

        return work

    def only_the_disk():
        """Write the same bytes, sync them, rename the file, sync its folder, and read it back."""
        with tempfile.TemporaryDirectory() as other:
            filled(spec, OURS, n)[0].save(Path(other, "state"))
            content = Path(other, "state").read_bytes()
        folder = tempfile.TemporaryDirectory()

        def work():
            with open(Path(folder.name, "draft"), "wb", buffering=0) as file:
                file.write(content)
                os.fsync(file.fileno())
            os.replace(file.name, Path(folder.name, "state"))
            descriptor = os.open(folder.name, os.O_RDONLY)
            os.fsync(descriptor)
            os.close(descriptor)
            Path(folder.name, "state").read_bytes()

        return work

    return case(name, spec, setup, 1, floors=[only_the_disk])


def pickling(name, spec):
    def setup(library):
        m, _ = filled(spec, library, ROWS)
        return lambda: repeated(5, lambda: pickle.loads(pickle.dumps(m))) and None

    return case(name, spec, setup, 5, target=1 if spec.river else 2)
