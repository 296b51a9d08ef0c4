"""States saved in format 1 load, with the values they had, in every later version."""

import base64
import json
import pickle
from pathlib import Path

import pytest

import streameval as se
from streameval.core import migration
from tests.checks import assert_close, assert_same
from tests.state.write_fixtures import fixtures

FIXTURES = {fixture["name"]: fixture for fixture in fixtures()}


@pytest.mark.parametrize("name", FIXTURES)
def test_a_saved_state_loads_with_its_value(name, tmp_path):
    fixture, path = FIXTURES[name], tmp_path / "state.json"
    assert fixture["state"]["streameval"] == 1
    path.write_text(json.dumps(fixture["state"]))
    loaded = se.load(path)
    assert_close(loaded.flat(), {key: float(value) for key, value in fixture["values"].items()})
    assert (loaded.n, loaded.skipped) == (fixture["n"], fixture["skipped"])
    if loaded.mergeable:
        assert_same(loaded.fresh().merge(loaded), loaded)


def test_a_saved_prediction_still_finds_its_label():
    delayed = se.from_state_dict(FIXTURES["DelayedLabels"]["state"])
    delayed.label("b", 3.0, t=1_700_000_002)
    delayed.predict("c", 1.0, t=1_700_000_003)
    assert (delayed.get(), delayed.n, delayed.pending) == (4, 3, 0)


# Written by streameval 0.1.0, and never to be written again: each accumulator as a state and as a
# pickle, with its values, and for some the values after a few more calls.
RELEASED = list(
    map(json.loads, Path(__file__).with_name("format1_nests.jsonl").read_text().splitlines())
)
OPENERS = {
    "state": lambda fixture: se.from_state_dict(fixture["state"]),
    "pickle": lambda fixture: pickle.loads(base64.b64decode(fixture["pickle"])),
}


def assert_reads(accumulator, expected):
    values = {key: float(value) for key, value in expected["values"].items()}
    assert_close(accumulator.flat(), values)
    assert {name: getattr(accumulator, name) for name in expected["counters"]} == expected[
        "counters"
    ]


@pytest.mark.parametrize("form", OPENERS)
@pytest.mark.parametrize("fixture", RELEASED, ids=lambda fixture: fixture["name"])
def test_a_released_nest_opens_whole_and_carries_on(fixture, form):
    opened = OPENERS[form](fixture)
    for each in opened.copy(), se.from_state_dict(opened.state_dict()), opened:
        assert_reads(each, fixture)
        if "then" in fixture:
            for method, arguments, keywords in fixture["then"]["calls"]:
                getattr(each, method)(*arguments, **keywords)
            assert_reads(each, fixture["then"])


def test_every_way_of_loading_takes_the_upgrade_steps(monkeypatch, tmp_path):
    fixture, path = RELEASED[0], tmp_path / "state.json"
    path.write_text(json.dumps(fixture["state"]))
    target = se.load(path)

    def step(state):
        assert {"type", "options"} <= state.keys()
        return {**state, "context": {**state["context"], "skipped": 77}}

    monkeypatch.setattr(migration, "FROM_FORMAT_1", (*migration.FROM_FORMAT_1, step))
    assert pickle.loads(pickle.dumps(target)).skipped != 77
    assert se.from_state_dict(target.state_dict()).skipped != 77
    target.load_state_dict(fixture["state"])
    for opened in target, se.load(path), *(opener(fixture) for opener in OPENERS.values()):
        assert opened.skipped == 77
