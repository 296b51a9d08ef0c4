"""Times streameval beside its peers and checks that they computed the same value.

A section is a module of this package with a function ``tables()`` that yields `Table` and `Figures`
objects. Data is made inside a `Setup`, so that ``--only`` pays for its own rows alone.

    def tables():
        yield Table("10M rows", [Case("MSE", ours, {"scikit-learn": theirs}, target=2)])
"""

import gc
import math
import time
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

Work = Callable[[], Any]
"""What is timed. It returns the value it computed, or None if there is none to compare."""

Setup = Callable[[], Work]
"""Called off the clock before every repeat: makes the inputs and a new accumulator."""

OURS = "streameval"
MAX_REPEATS = 25
NEAR_FLOOR = 1.3
"""A row that takes at most this many times its floor has nothing left to gain."""
TURN = 0.012
"""A contender repeats its work for this many seconds before the next has its turn.

After each call, PyTorch's threads spin on the other cores for some milliseconds. In a shorter
turn, the next contender would have only one core, and PyTorch would wake its threads on the clock.
"""
SLOW = 2.0
"""Work that overruns its time by this many seconds varies little, and two repeats will do."""


@dataclass
class Case:
    """One piece of work, done by streameval and by each peer."""

    name: str
    ours: Setup
    peers: Mapping[str, Setup] = field(default_factory=dict)
    target: float | None = None
    """The least ratio, of the fastest peer's time to ours, that we aim for."""
    per: int = 1
    """Times are divided by this: the number of calls that one `Work` makes."""
    rtol: float = 1e-4
    """How closely values must agree; the default allows for peers that add in float32."""
    differs: Collection[str] = ()
    """Peers that define the value differently, so that theirs is not compared."""
    seconds: float = 0.4
    """Repeating stops once this much time is spent and `repeats` are done."""
    repeats: int = 3
    floors: Sequence[Setup] = ()
    """Ways to do only what no library can avoid. The fastest of them is the floor."""


@dataclass
class Table:
    """Timed cases under one heading."""

    title: str
    cases: Iterable[Case]
    note: str = ""


@dataclass
class Figures:
    """Measurements that are not a race. Each row is a name and a function that gives its cells.

    A cell that is a bool says whether a target holds.
    """

    title: str
    columns: Sequence[str]
    rows: Mapping[str, Callable[[], Sequence[object]]]
    note: str = ""


@dataclass
class Result:
    """The best time of every contender in a case, in seconds a call."""

    case: Case
    times: dict[str, float]
    disagreements: list[str]
    over_floor: float | None = None
    """Our time over the floor's. It is measured only where the target is missed."""

    @property
    def fastest_peer(self) -> str | None:
        return min(self.case.peers, key=self.times.__getitem__, default=None)

    @property
    def ratio(self) -> float | None:
        peer = self.fastest_peer
        return None if peer is None else self.times[peer] / self.times[OURS]

    @property
    def has_target(self) -> bool:
        return bool(self.case.target and self.case.peers)

    @property
    def reaches_target(self) -> bool:
        return self.ratio >= self.case.target

    @property
    def is_met(self) -> bool:
        at_floor = self.over_floor is not None and self.over_floor <= NEAR_FLOOR
        return self.reaches_target or at_floor


class Empty:
    """Has a metric's methods, which do nothing: the floor for work that is one call."""

    def update(self, y_true, y_pred=None, w=None):
        pass

    def get(self):
        pass


def timed(setup: Setup) -> tuple[float, Any]:
    """The seconds that one repeat takes, and its value."""
    work = setup()
    # As in timeit: a collection would bill one contender for the garbage of all.
    gc.disable()
    try:
        start = time.perf_counter()
        value = work()
        return time.perf_counter() - start, value
    finally:
        gc.enable()


def take_turn(setup: Setup) -> tuple[float, Any]:
    """The best time of the repeats that begin within one `TURN`, and their value."""
    end = time.perf_counter() + TURN
    best, value = timed(setup)
    while time.perf_counter() < end:
        best = min(best, timed(setup)[0])
    return best, value


def race(
    contenders: Mapping[str, Setup], seconds: float = 0.4, repeats: int = 3
) -> tuple[dict[str, float], dict[str, Any]]:
    """Each contender's best time and its value. They take turns, so that noise falls on all."""
    best = dict.fromkeys(contenders, math.inf)
    values = {}
    running = list(contenders)
    deadline = math.inf
    for done in range(1, MAX_REPEATS + 1):
        for name in running:
            elapsed, values[name] = take_turn(contenders[name])
            best[name] = min(best[name], elapsed)
        if done == 1:  # The first round also pays for making the data.
            deadline = time.perf_counter() + seconds - sum(best.values())
        overdue = time.perf_counter() - deadline
        if (done >= repeats and overdue > 0) or (done >= 2 and overdue > SLOW):
            break
        lead = min((best[name] for name in running if name != OURS), default=math.inf)
        # Early calls may include one-off set-up or a stall, so then only a wide gap drops a peer.
        limit = {1: 2.5 * lead + 0.1, 2: 1.5 * lead + 0.02}.get(done, 1.5 * lead)
        running = [name for name in running if name == OURS or best[name] <= limit]
    return best, values


def best_time(setup: Setup, seconds: float = 0.2, repeats: int = 3) -> float:
    """The best time of one contender on its own."""
    return race({OURS: setup}, seconds, repeats)[0][OURS]


def measure(case: Case) -> Result:
    """Race a case and compare every peer's value with ours."""
    best, values = race({OURS: case.ours, **case.peers}, case.seconds, case.repeats)
    disagreements = [
        f"{peer} gives {values[peer]!r:.80}, streameval {values[OURS]!r:.80}"
        for peer in case.peers
        if peer not in case.differs and not agree(values[OURS], values[peer], case.rtol)
    ]
    result = Result(case, {name: t / case.per for name, t in best.items()}, disagreements)
    if case.floors and result.has_target and not result.reaches_target:
        floors = {f"floor {i}": floor for i, floor in enumerate(case.floors)}
        best, _ = race({OURS: case.ours, **floors}, case.seconds, case.repeats)
        result.over_floor = best[OURS] / min(best[name] for name in floors)
    return result


def agree(ours: Any, theirs: Any, rtol: float) -> bool:
    """Whether two results hold the same numbers. Dicts are read in their own order."""
    if ours is None or theirs is None:
        return ours is theirs
    a, b = np.array(numbers(ours)), np.array(numbers(theirs))
    return a.shape == b.shape and bool(np.allclose(a, b, rtol=rtol, atol=0, equal_nan=True))


def numbers(value: Any) -> list[float]:
    """The numbers in a result, however it is nested."""
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return [number for item in value for number in numbers(item)]
    return list(np.asarray(value, dtype=float).ravel())


def duration(seconds: float) -> str:
    """Three significant digits and a unit."""
    for unit, size in (("ns", 1e-9), ("µs", 1e-6), ("ms", 1e-3)):
        if seconds < 999.5 * size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds:.3g} s"


def size(count: float) -> str:
    """Bytes, to three significant digits."""
    for unit, scale in (("B", 1), ("kB", 1e3), ("MB", 1e6)):
        if count < 999.5 * scale:
            return f"{count / scale:.3g} {unit}"
    return f"{count / 1e9:.3g} GB"
