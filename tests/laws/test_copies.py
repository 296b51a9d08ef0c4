"""A copy, however it was made, goes on exactly as the original would."""

import copy
import json
import math
import pickle

import streameval as se
from tests.checks import assert_close, assert_same, refused, state_of, unchanged
from tests.subjects import ONE_EACH, SUBJECTS, SUITES, WRAPPED, for_each

SAMPLE = [*ONE_EACH, *SUITES, *WRAPPED]


def loaded_over_other_rows(subject, state):
    accumulator = subject.rows(5, seed=9).into(subject.make())
    accumulator.load_state_dict(state)
    return accumulator


@for_each(SUBJECTS)
def test_a_copy_or_a_loaded_state_goes_on_as_the_original(subject):
    rows = subject.rows(36).weighted()
    original = rows[:22].into(subject.make())
    copies = [
        original.copy(),
        pickle.loads(pickle.dumps(original)),
        se.from_state_dict(json.loads(state_of(original))),
        loaded_over_other_rows(subject, original.state_dict()),
    ]
    with unchanged(original):
        for twin in copies:
            assert type(twin) is type(original)
            assert_same(twin, original)
            rows[22:].into(twin)
    rows[22:].into(original)
    for twin in copies:
        assert_same(twin, original)


@for_each(SAMPLE)
def test_save_and_load_change_nothing(subject, tmp_path):
    path = tmp_path / "state.json"
    for accumulator in subject.make(), subject.rows(25).weighted().into(subject.make()):
        with unchanged(accumulator):
            accumulator.save(path)
        loaded = se.load(str(path))
        assert state_of(loaded) == state_of(accumulator)
        assert_same(loaded, accumulator)
    assert list(tmp_path.iterdir()) == [path]


@for_each(SAMPLE)
def test_the_copy_module_and_state_dicts_share_nothing_with_the_original(subject):
    rows = subject.rows(12)
    original = rows.into(subject.make())
    state = original.state_dict()
    text = json.dumps(state)
    assert json.loads(text) == state  # no tuples, and no keys that JSON would turn into text
    with unchanged(original):
        for twin in copy.copy(original), copy.deepcopy(original), se.from_state_dict(state):
            rows.into(twin)
    rows.into(original)
    assert json.dumps(state) == text


@for_each(SAMPLE)
def test_reset_and_fresh_forget_everything_but_the_options(subject):
    used = subject.rows(20, seed=1).spoiled(3).into(subject.make(on_invalid="skip"))
    with unchanged(used):
        fresh = used.fresh()
    used.reset()
    rows = subject.rows(8)
    for accumulator in used, fresh:
        assert (accumulator.n, accumulator.total_weight, accumulator.skipped) == (0, 0, 0)
        assert accumulator.options.keys() == subject.make(on_invalid="skip").options.keys()
        assert_same(rows.into(accumulator), rows.into(subject.make()))


@for_each(ONE_EACH)
def test_a_state_of_another_type_or_other_options_is_not_loaded(subject):
    accumulator = subject.rows(10).into(subject.make())
    for other in se.Suite(se.MAE(), se.MSE()), subject.make(ignore_label=-100):
        with refused(accumulator):
            accumulator.load_state_dict(other.state_dict())


def leaves(value):
    if isinstance(value, dict):
        return [leaf for inner in value.values() for leaf in leaves(inner)]
    return [value]


@for_each(SUBJECTS)
def test_flat_holds_every_value_as_a_float_under_a_name_of_its_own(subject):
    accumulator = subject.rows(40).into(subject.make())
    flat = accumulator.flat(prefix="val/")
    assert all(key.startswith("val/") and type(value) is float for key, value in flat.items())
    assert {type(leaf) for leaf in leaves(accumulator.get())} == {float}
    assert_close(list(flat.values()), leaves(accumulator.get()), tolerance=0)


@for_each(SAMPLE)
def test_with_no_rows_the_value_is_undefined(subject):
    accumulator = subject.make()
    assert all(math.isnan(leaf) for leaf in leaves(accumulator.get()))
    assert accumulator  # river tests metrics for truth
    assert repr(accumulator)
