"""States saved in format 1 load, with the values they had, in every later version."""

import json

import pytest

import streameval as se
from tests.checks import assert_close, assert_same
from tests.state.write_fixtures import fixtures

FIXTURES = {fixture["name"]: fixture for fixture in fixtures()}


def test_every_public_type_has_a_fixture():
    exported = [getattr(se, name) for name in se.__all__]
    types = {cls for cls in exported if isinstance(cls, type) and issubclass(cls, se.Accumulator)}
    wanted = {cls.__name__ for cls in types - {se.Accumulator, se.Metric, se.MeanLoss}}
    missing = wanted - {fixture["state"]["type"] for fixture in FIXTURES.values()}
    assert not missing, "run python -m tests.state.write_fixtures"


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
