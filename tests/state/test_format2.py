"""States and pickles that 0.2.0 saved open, with the values they had, in every later version."""

import pytest

import streameval as se
from tests.checks import assert_close, assert_same
from tests.state.test_format1 import OPENERS
from tests.state.write_fixtures import fixtures

FIXTURES = {fixture["name"]: fixture for fixture in fixtures(2)}


def test_every_metric_has_a_fixture():
    saved = {fixture["state"]["type"] for fixture in FIXTURES.values()}
    assert {kind.__name__ for kind in se.METRICS.values()} <= saved


@pytest.mark.parametrize("form", OPENERS)
@pytest.mark.parametrize("name", FIXTURES)
def test_a_released_state_opens_with_its_value(name, form):
    fixture = FIXTURES[name]
    assert fixture["state"]["streameval"] == 2
    opened = OPENERS[form](fixture)
    assert_close(opened.flat(), {key: float(value) for key, value in fixture["values"].items()})
    assert (opened.n, opened.skipped) == (fixture["n"], fixture["skipped"])
    if opened.mergeable:
        assert_same(opened.fresh().merge(opened), opened)


@pytest.mark.parametrize("form", OPENERS)
def test_a_saved_prediction_still_finds_its_label(form):
    delayed = OPENERS[form](FIXTURES["DelayedLabels"])
    delayed.label("b", 3.0, t=1_700_000_002)
    delayed.predict("c", 1.0, t=1_700_000_003)
    assert (delayed.get(), delayed.n, delayed.pending) == (4, 3, 0)
