"""Any run of rows, waits, merges, saves and refusals reads as recomputing from every row would.

Set STREAMEVAL_FUZZ for a longer search.
"""

import json

import numpy as np
import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    precondition,
    rule,
    run_state_machine_as_test,
)

import streameval as se
from tests.checks import assert_close, refused, state_of, unchanged
from tests.fuzzing import SCALE
from tests.monitoring import brute
from tests.monitoring.brute import TASKS, Decay, DecayByRows, Group, Last, Row, Wall, Window

SETTINGS = settings(
    max_examples=max(1, round(8 * SCALE)),
    stateful_step_count=30,
    deadline=None,
    derandomize=True,
    database=None,
    phases=[Phase.generate],  # shrinking a failure takes many minutes
    suppress_health_check=list(HealthCheck),
)
TOLERANCE = 1e-10

NESTS = [
    [Last(5)],
    [Last(70)],
    [Window(20, 5)],
    [Window(10, None, 4)],
    [Window(12, 4, 6, 1)],
    [Window(None, 8, 3)],
    [Decay(7)],
    [DecayByRows(30)],
    [Group()],
    [Group(), Last(3)],
    [Last(40), Group()],
    [Group(), Window(20, 5, 5)],
    [Window(20, 5), Group()],
    [Group(), Decay(7)],
    [Decay(7), Group()],
    [Group(), DecayByRows(20)],
    [DecayByRows(20), Group()],
    [Window(20, 5), Decay(7)],
    [Decay(7), Group(), Window(20, 5, 2)],
    [Last(6), Window(20, 5)],
    [Window(20, 5), Last(2)],
    [Group(), Last(4), Window(20, 5)],
    [Last(40), Decay(7)],
    [Decay(7), Last(6)],
    [Last(40), DecayByRows(9)],
    [DecayByRows(30), Last(6)],
    [Group(), DecayByRows(30), Window(20, 5)],
    [Last(40), Group(), Last(3)],
    [Decay(7), Decay(11)],
]

index = st.integers(0, 11)
sides = st.sampled_from([0, 0, 1])
ages = st.one_of(st.integers(0, 8), st.integers(0, 70)).map(lambda halves: halves / 2)
draws = st.tuples(
    index, index, st.sampled_from([1.0, 1.0, 0.5, 3.0]), ages, st.sampled_from(["b", "a", None])
)
batches = st.lists(draws, min_size=1, max_size=5)
forms = st.sampled_from(["rows", "lists", "arrays"])
mostly = st.sampled_from([True, True, True, False])


def give(method, form, columns, keywords):
    """Call `method` once with the columns, or once for each row."""
    if form == "rows":
        for i in range(len(columns[0])):
            method(*[x[i] for x in columns], **{name: x[i] for name, x in keywords.items()})
        return
    hold = as_array if form == "arrays" else list
    method(*map(hold, columns), **{name: hold(x) for name, x in keywords.items()})


def as_array(values):
    return np.array(values, None if len(set(map(type, values))) == 1 else object)


class Nest(RuleBasedStateMachine):
    """Two shards of one nest, each beside its model."""

    TALLIES = ("counted", "skipped", "late")

    def __init__(self, layers):
        super().__init__()
        self.layers, self.wall = layers, Wall()

    def wrap(self, metric):
        for layer in reversed(self.layers):
            metric = layer.wrap(metric, self.wall)
        return metric

    def model(self):
        return brute.Shard(self.layers, self.wall)

    @initialize(task=st.sampled_from(list(TASKS)), skips=st.booleans(), replay=st.booleans())
    def start(self, task, skips, replay):
        self.task, self.skips, self.replay = TASKS[task], skips, replay
        self.template = self.wrap(self.task.make(on_invalid="skip" if skips else "raise"))
        self.real = [self.template.fresh(), self.template.fresh()]
        self.models = [self.model(), self.model()]

    def rows(self, batch, dated):
        truths, predictions = self.task.truths, self.task.predictions
        dated = (dated or self.replay) and "t" in self.template.keywords
        return [
            Row(
                truths[y % len(truths)],
                predictions[p % len(predictions)],
                w,
                self.wall.time - age if dated else None,
                key,
            )
            for y, p, w, age, key in batch
        ]

    def keywords(self, rows):
        keywords = {"w": [row.w for row in rows]}
        if rows[0].t is not None:
            keywords["t"] = [row.t for row in rows]
        if "by" in self.template.keywords:
            keywords["by"] = [row.key for row in rows]
        return keywords

    def send(self, side, rows, form):
        columns = [[row.y for row in rows], [row.p for row in rows]]
        give(self.real[side].update, form, columns, self.keywords(rows))

    @rule(side=sides, batch=batches, times=st.sampled_from([1, 1, 15]), dated=mostly, form=forms)
    def update(self, side, batch, times, dated, form):
        rows = self.rows(batch * times, dated)
        self.send(side, rows, form)
        for call in [[row] for row in rows] if form == "rows" else [rows]:
            self.models[side].update(call)

    @rule(side=sides, batch=batches, bad=st.sampled_from(["y", "p", "w", "t"]), at=index)
    def update_with_a_bad_row(self, side, batch, bad, at):
        rows = self.rows(batch, True)
        bad = "w" if bad == "t" and rows[0].t is None else bad
        flawed = rows[0]._replace(key="new", **{bad: {"w": -1.0, "t": 1.7e12}.get(bad)})
        mixed = [*rows[:at], flawed, *rows[at:]]
        if not self.skips:
            with refused(self.real[side], error=se.InvalidRow):
                self.send(side, mixed, "lists")
            return
        self.send(side, mixed, "lists")
        self.models[side].tallies["skipped"] += 1
        self.models[side].update(rows)

    @rule(seconds=st.sampled_from([0.5, 1, 2.5, 4, 8, 27]))
    def wait(self, seconds):
        self.wall.time += seconds

    @rule(side=sides, how=st.sampled_from(["copy", "save"]))
    def replace(self, side, how):
        old = self.real[side]
        self.real[side] = old.copy() if how == "copy" else old.fresh()
        if how == "save":
            self.real[side].load_state_dict(json.loads(state_of(old)))
        old.reset()

    @precondition(lambda self: self.template.mergeable)
    @rule(side=sides)
    def merge(self, side):
        with unchanged(self.real[1 - side]):
            self.real[side].merge(self.real[1 - side])
        self.models[side].merge(self.models[1 - side])
        self.real[1 - side].reset()
        self.models[1 - side] = self.model()

    @precondition(lambda self: "t" in self.template.keywords)
    @rule(side=sides, ahead=ages)
    def read_ahead(self, side, ahead):
        now, real = self.wall.time + ahead, self.real[side]
        rows = self.models[side].covered(now)
        expected = brute.value(self.task, self.layers, rows)
        with unchanged(real):
            assert_close(real.get(now=now), expected, TOLERANCE)
            assert_close(real.snapshot(now=now).get(), expected, TOLERANCE)
            assert sum(record["n"] for record in real.records(now=now)) == len(rows)

    @rule(side=sides)
    def read(self, side):
        """A step and not an invariant, so that some runs go long without being read."""
        real, model = self.real[side], self.models[side]
        rows = model.covered()
        expected = brute.value(self.task, self.layers, rows)
        for read in real, real.snapshot():
            assert_close(read.get(), expected, TOLERANCE)
            assert read.n == len(rows)
            assert read.total_weight == pytest.approx(sum(row.w for row in rows), rel=1e-10)
        assert sum(record["n"] for record in real.records()) == len(rows)
        if "by" in real.keywords:
            assert_close(real.snapshot().total().get(), self.task.value(rows), TOLERANCE)
            for key in expected:
                assert_close(real[key].get(), expected[key], TOLERANCE)
        tallies = {name: getattr(real, name) for name in self.TALLIES}
        assert tallies == {name: model.tallies[name] for name in self.TALLIES}

    def teardown(self):
        for side in range(len(getattr(self, "real", ()))):
            self.read(side)


def name_of(layers):
    return ".".join(map(repr, layers)).replace(" ", "") or "plain"


@pytest.mark.parametrize("layers", NESTS, ids=name_of)
def test_a_nest_agrees_with_recomputation(layers):
    run_state_machine_as_test(lambda: Nest(layers), settings=SETTINGS)
