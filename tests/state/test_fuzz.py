"""A state changed at random either loads and works, or is refused with a ValueError."""

import json
import math
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest

import streameval as se
from tests.checks import state_of
from tests.fuzzing import rounds, showing
from tests.rows import FORMS, NAMES, START, Rows
from tests.state.write_fixtures import fixtures
from tests.subjects import EACH_KIND, ONE_EACH, SUITES, WRAPPED, for_each, nest

JUNK = [None, True, "", "a", "nan", "inf", "-inf", "AAAA", [], [[]], [0], [None], {}, {"a": 1}]
NUMBERS = [0, 1, -1, 2, 7, 0.5, -0.5, 5e-324, 1e308, -1e308, math.nan, math.inf]
NUMBERS += [1000, 10**7, 2**31, 2**32 + 1, 2**63 - 1, 2**63, -(2**63), 10**30, 10**400]


def places(node, path=()):
    """Every (container, key, path) in a state, with few of them from any one long list."""
    keys = list(node) if isinstance(node, dict) else range(len(node))
    for key in keys if isinstance(node, dict) or len(keys) < 6 else [0, 1, len(keys) - 1]:
        yield node, key, (*path, key)
        if isinstance(node[key], dict | list):
            yield from places(node[key], (*path, key))


def changed(value, rng, others):
    roll = rng.random()
    if roll < 0.2:
        return rng.choice(JUNK + NUMBERS)
    if roll < 0.35:
        return rng.choice(others)
    if isinstance(value, list) and value:
        return rng.choice([value[1:], value[:-1], value[::-1], value * 2, [value[0]] * len(value)])
    if isinstance(value, str) and value:
        i = rng.randrange(len(value))
        return rng.choice([value[:i], value * 2, value[:i] + rng.choice("A/f9") + value[i + 1 :]])
    if isinstance(value, int | float) and abs(value) < 1e300:
        return rng.choice([value + 1, value - 1, -value, value * 2, *NUMBERS])
    return rng.choice(JUNK + NUMBERS)


def mutate(state, rng):
    spots = list(places(state))
    container, key, path = rng.choice(spots)
    if rng.random() < 0.1:
        del container[key]
        return path, "deleted"
    value = changed(container[key], rng, [c[k] for c, k, _ in spots])
    container[key] = json.loads(json.dumps(value))
    return path, value


def exercise(accumulator, rows, healthy):
    accumulator.get(), accumulator.flat(), repr(accumulator), accumulator.copy()
    # Options may have changed, and with them the rows and the states that are welcome.
    with suppress(ValueError, TypeError):
        rows[:2].singly_into(accumulator)
        rows.into(accumulator)
    with suppress(ValueError):
        accumulator.merge(healthy)
    with suppress(ValueError):
        healthy.copy().merge(accumulator).get()
    accumulator.get(), state_of(accumulator)


def fuzz(healthy, rows, generators):
    text = state_of(healthy)
    for rng in generators:
        state = json.loads(text)
        with showing([mutate(state, rng) for _ in range(rng.choice([1, 1, 2]))]):
            target = healthy.copy()
            try:
                target.load_state_dict(state)
            except ValueError:
                assert state_of(target) == text
            try:
                loaded = se.from_state_dict(state)
            except ValueError:
                continue
            exercise(loaded, rows, healthy)


KEEPING_ROWS = [nest(kind, subject) for subject in EACH_KIND for kind in ("Rolling", "GroupBy")]


@for_each(
    [*{s.name: s for s in [*ONE_EACH, *EACH_KIND, *KEEPING_ROWS, *SUITES, *WRAPPED]}.values()]
)
def test_fuzzed_states_load_or_are_refused(subject):
    rows = subject.rows(12).weighted()
    fuzz(rows.into(subject.make()), rows, rounds(subject.name, 15))


@for_each([late for subject in EACH_KIND if (late := nest("DelayedLabels", subject))])
def test_fuzzed_states_with_waiting_halves_load_or_are_refused(subject):
    rows, healthy = subject.rows(12).weighted(), subject.make()
    predictions = rows[4:].columns()
    del predictions["y_true"]
    healthy.predict(np.arange(4, 12), **predictions)
    healthy.label(np.arange(8), rows.y_true[:8], t=rows.t[:8])
    fuzz(healthy, rows, rounds(subject.name, 15))


TEXT, MANY = FORMS["text"].rows(12), FORMS["numbers"].rows(300)
GRADES = pd.Categorical(TEXT.y_true, NAMES, ordered=True)
OTHER_STATES = {
    "order of classes": (se.GroupBy(se.CohenKappa("linear")), TEXT.but(y_true=GRADES, by=GRADES)),
    "categories": (se.PSI(NAMES[1:]), Rows(TEXT.y_true)),
    "many groups": (se.GroupBy(se.Suite(se.MAE(), se.R2())), MANY.but(by=np.arange(300) // 2 * 7)),
    "calendar": (
        se.TimeWindow(se.MAE(), "3mo", step="1mo", tz="Europe/Paris", origin="2020-01-01"),
        MANY.but(t=START + 40_000 * np.arange(300)),
    ),
}


@pytest.mark.parametrize("name", OTHER_STATES)
def test_fuzzed_states_of_other_options_load_or_are_refused(name):
    template, rows = OTHER_STATES[name]
    fuzz(rows.into(template.fresh()), rows, rounds(name, 100))


@pytest.mark.parametrize(
    ("name", "rows"),
    [
        ("full histogram", FORMS["logits"].rows(40)),
        ("several keys", FORMS["numbers"].rows(12).but(by=np.array([{"day": 1, "size": 2}] * 12))),
        ("DelayedLabels", FORMS["numbers"].rows(12).but(t=np.full(12, START + 500))),
    ],
)
def test_fuzzed_states_of_rarer_shapes_load_or_are_refused(name, rows):
    [state] = [fixture["state"] for fixture in fixtures() if fixture["name"] == name]
    fuzz(se.from_state_dict(state), rows, rounds(name, 100))
