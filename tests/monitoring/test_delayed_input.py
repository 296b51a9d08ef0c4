"""`predict` and `label` take what `update` takes, and refuse the rest as soon as it comes."""

import copy
import json
import math
from base64 import b64decode, b64encode
from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import streameval as se
from tests.checks import assert_close, assert_same, fed, refused, state_of, unchanged
from tests.monitoring.brute import Wall
from tests.monitoring.test_delayed import tallies

NAN = math.nan
SCORES = [[0.7, 0.2, 0.1], [0.1, 0.3, 0.6], [0.25, 0.5, 0.25]]
PETS = ["cat", "dog", "emu"]
DICTS = [dict(zip(PETS, row, strict=True)) for row in SCORES]


class Ratio(se.MeanLoss):
    def loss(self, y_true, y_pred):
        with np.errstate(all="ignore"):
            return y_pred / (y_true - 1)


def delayed(metric, **options):
    return se.DelayedLabels(metric, ttl=60, clock=Wall(), **options)


def reloaded(m):
    other = m.fresh()
    other.load_state_dict(json.loads(state_of(m)))
    return other


ROWS = {
    "numbers": (se.Suite.regression(), [1.0, 2.5, 7], [0.5, Decimal(3), np.float32(4)]),
    "own loss": (Ratio(), [2.0, 3.0, 5.0], [0.0, 1.0, 2.0]),
    "one score": (se.Suite.binary(), [True, False, True], [0.9, 0.4, 0.3]),
    "signs": (se.Suite.binary(scores=False), [-1, 1, 1], [-1, -1, 1]),
    "named sides": (se.ROCAUC(pos_label="y"), ["n", "y", "n"], [-3.0, 8.0, 9.0]),
    "one probability": (se.LogLoss(), [0, 1, 1], [0.2, 0.6, 0.9]),
    "text": (se.F1(average=None), ["cat", "dog", "cat"], ["emu", "dog", "cat"]),
    "long labels": (se.ConfusionMatrix(), [2**60, 2**60 + 1, 3], [2**60 + 1] * 3),
    "class scores": (se.Suite.multiclass(), [0, 2, 2], SCORES),
    "named columns": (se.Suite.multiclass(labels=PETS), ["dog", "emu", "dog"], SCORES),
    "padding is 0": (se.LogLoss(ignore_label=0), [0, 1, 2], SCORES),
    "dicts": (se.Suite.multiclass(), ["dog", "emu", "cat"], DICTS),
    "two columns": (se.ROCAUC(), [0, 1, 1], [[0.6, 0.4], [0.3, 0.7], [0.8, 0.2]]),
    "masked logits": (
        se.LogLoss(from_logits=True),
        [0, 1, 1],
        [[1.0, -math.inf], [2.0, 3.0], [0.0, 1.0]],
    ),
    "by column": (se.PerColumn(se.MAE()), SCORES, SCORES[::-1]),
    "gaps by column": (
        se.PerColumn(se.MAE(on_invalid="skip")),
        [[1, NAN], [2, 3], [4, 5]],
        [[0, 0], [None, 0], [0, 0]],
    ),
    "labels by column": (se.PerColumn(se.F1()), [[0, 1], [1, 1], [1, 0]], [[1, 1], [1, 0], [1, 0]]),
}


@pytest.mark.parametrize("way", ["batch", "rows", "labels first", "merged", "saved"])
@pytest.mark.parametrize("name", ROWS)
def test_joined_rows_give_what_update_gives(name, way):
    template, y_true, y_pred = ROWS[name]
    weights, m = [1, 2.0, 0.5], delayed(template)
    labelled = m.fresh() if way == "merged" else m
    if way == "labels first":
        for id, y in enumerate(y_true):
            m.label(id, y)
    if way in ("rows", "labels first"):
        for id, (p, w) in enumerate(zip(y_pred, weights, strict=True)):
            m.predict(id, p, w)
    else:
        m.predict([0, 1, 2], y_pred, weights)
    if way == "saved":
        m = labelled = reloaded(m)
    if way == "rows":
        for id, y in enumerate(y_true):
            m.label(id, y)
    elif way != "labels first":
        labelled.label([0, 1, 2], y_true)
    if way == "merged":
        m.merge(reloaded(labelled))
    expected = fed(template.fresh(), y_true, y_pred, weights)
    assert_same(m, expected)
    assert tallies(m) == {k: v for k in ("counted", "skipped") if (v := getattr(expected, k))}


@pytest.mark.parametrize(
    "hold",
    [tuple, np.array, lambda x: np.array(x)[:, None], pd.Series, pl.Series, pa.array, pd.DataFrame],
)
@pytest.mark.parametrize("ids", [[7, 8, 9], ["a", "b", "c"]])
def test_any_container_carries_a_batch(hold, ids):
    m = delayed(se.GroupBy(se.MAE()))
    times, keys = hold([990, 991, 992]), hold(["x", "y", "x"])
    m.predict(hold(ids), hold([1.0, 2.0, 3.0]), hold([1, 1, 3]), t=times, by=keys)
    m.label(hold(ids[::-1]), hold([4, 4, 6]), t=times)
    assert m.get() == {"x": 2, "y": 2}


@pytest.mark.parametrize(
    ("options", "y_pred"),
    [
        ({}, pd.DataFrame(SCORES, columns=PETS)[PETS[::-1]]),
        ({}, pl.Series(SCORES)),
        ({}, pa.array(SCORES)),
        ({}, pd.Series(list(np.array(SCORES)))),
        ({}, [DICTS[0], SCORES[1], DICTS[2]]),
        ({"class_axis": 0}, np.array(SCORES).T),
        ({"class_axis": 1}, np.array(SCORES)),
    ],
)
def test_class_scores_come_in_any_layout(options, y_pred):
    m = delayed(se.LogLoss(labels=PETS, **options))
    m.predict([0, 1, 2], y_pred)
    m.label([0, 1, 2], ["cat", "dog", "dog"])
    assert_close(m.get(), -np.log([0.7, 0.3, 0.5]).mean())


def test_columns_are_matched_by_name():
    m = delayed(se.PerColumn(se.MAE(), names=["lat", "lon"]))
    m.predict([0], pd.DataFrame({"lon": [10.0], "lat": [1.0]}))
    m.label(0, {"lon": 13.0, "lat": 2.0})
    assert m.get() == {"lat": 1, "lon": 3}


def test_a_default_label_fills_every_column():
    m = delayed(se.PerColumn(se.MAE()), default_label=0)
    m.predict("a", [1.0, 2.0], t=0)
    assert m.get(now=60) == {0: 1, 1: 2}


def test_keys_of_several_columns_keep_their_names_and_types():
    m, day = delayed(se.GroupBy(se.MAE())), date(2024, 2, 29)
    m.predict([0, 1], [1.0, 1.0], by={"day": day, "paid": [True, None]})
    m.predict(2, 1.0, by={"paid": True, "day": day})
    m = reloaded(m)
    m.label([0, 1, 2], [2.0, 4.0, 6.0])
    assert m.records() == [
        {"day": day, "paid": True, "n": 2, "mae": 3},
        {"day": day, "paid": None, "n": 1, "mae": 3},
    ]


def test_the_callers_arrays_and_dicts_are_not_kept():
    m, array, scores = delayed(se.LogLoss()), np.array([[0.5, 0.5]]), {0: 0.5, 1: 0.5}
    m.predict([0], array)
    m.predict(1, scores)
    array[:], scores[0] = 7, 7
    m.label([0, 1], [0, 0])
    assert_close(m.get(), math.log(2))


def test_an_empty_batch_changes_nothing():
    m = delayed(se.GroupBy(se.MAE()))
    with unchanged(m):
        m.predict([], [], by={"country": []})
        m.label(np.array([]), np.array([]), t=[])


INVALID = [
    (se.MAE, "y_pred", NAN),
    (se.MAE, "y_pred", None),
    (se.MAE, "y_pred", "3"),
    (se.MAE, "y_pred", 10**400),
    (se.MAE, "y_true", math.inf),
    (se.MAE, "y_true", None),
    (se.MAE, "y_true", "3"),
    (se.MSLE, "y_true", -2),
    (se.MSLE, "y_pred", -2.0),
    (se.LogLoss, "y_pred", 1.5),
    (se.LogLoss, "y_true", None),
    (se.ROCAUC, "y_true", NAN),
    (se.Accuracy, "y_pred", pd.NA),
    (lambda **options: se.Accuracy(labels=[0, 1], **options), "y_pred", 2),
    (lambda **options: se.Accuracy(labels=[0, 1], **options), "y_true", 2),
    (se.MAE, "w", -1),
    (se.MAE, "w", NAN),
    (se.MAE, "w", -(10**400)),
    (se.MAE, "t", NAN),
    (se.MAE, "t", "noon"),
    (se.MAE, "t", 1.7e12),
    (se.MAE, "id", None),
    (se.MAE, "id", 0.5),
    (se.MAE, "id", 2.0**60),
    (se.MAE, "id", date(2024, 1, 1)),
]


def send(m, argument, bad, batch):
    """A label or a prediction with one bad argument, alone or as the second of two."""
    second = {"id": "b", "y_true" if argument == "y_true" else "y_pred": 1, "t": 990, argument: bad}
    first = {"id": "a", "y_true": 1, "y_pred": 1, "t": 990, "w": 1}
    arguments = {name: [first[name], x] if batch else x for name, x in second.items()}
    (m.label if argument == "y_true" else m.predict)(**arguments)


@pytest.mark.parametrize("batch", [False, True])
@pytest.mark.parametrize(("make", "argument", "bad"), INVALID, ids=lambda x: repr(x)[:12])
def test_an_invalid_half_is_refused_or_skipped_at_once(make, argument, bad, batch):
    m = delayed(make())
    with refused(m, "on_invalid", se.InvalidRow) as caught:
        send(m, argument, bad, batch)
    assert (caught.value.argument, caught.value.row) == (argument, batch)
    m = delayed(make(on_invalid="skip"))
    send(m, argument, bad, batch)
    assert tallies(m) == {"skipped": 1} | ({"pending": 1} if batch else {})


@pytest.mark.parametrize(
    ("metric", "first", "second", "match"),
    [
        (se.Accuracy, ("predict", "cat"), ("label", 1), "text and numbers"),
        (se.Accuracy, ("label", 1), ("predict", "cat"), "text and numbers"),
        (se.Accuracy, ("label", 1), ("predict", 0.5), "threshold="),
        (se.F1, ("label", 0), ("label", -1), "binary"),
        (se.F1, ("predict", -1), ("label", 0), "binary"),
        (se.ROCAUC, ("predict", 0.5), ("label", 2), "binary"),
        (se.LogLoss, ("predict", 0.5), ("predict", [0.5, 0.5]), "cannot be mixed"),
        (
            lambda: se.PerColumn(se.MAE()),
            ("label", [1, 2]),
            ("predict", [1, 2, 3]),
            "PerColumn has",
        ),
    ],
)
def test_a_half_that_clashes_with_a_waiting_one_is_refused(metric, first, second, match):
    m, other = delayed(metric()), delayed(metric())
    getattr(m, first[0])("a", first[1])
    for each in m, reloaded(m), m.copy():
        with refused(each, match):
            getattr(each, second[0])("b", second[1])
    if match != "threshold=" and second != ("label", 2):
        getattr(other, second[0])("b", second[1])
        with refused(m, match):
            m.merge(other)


def test_whole_rows_that_clash_with_a_waiting_half_are_refused():
    m = delayed(se.GroupBy(se.F1()))
    m.predict("a", -1, by={"country": "fr"})
    with refused(m, "binary"):
        m.update(0, 0, by={"country": "fr"})
    with refused(m, "groups are by"):
        m.update(1, 1, by="fr")


def test_the_labels_of_a_refused_call_or_an_expired_half_do_not_linger():
    m = delayed(se.F1())
    with refused(m):
        m.label(["a", "b"], [-1, None], t=0)
    m.label("a", 0, t=0)
    m.label("b", 1, t=60)
    m.predict("b", -1, t=60)
    assert (m.get(), tallies(m)) == (0, {"counted": 1, "expired": 1})


@pytest.mark.parametrize("default", [None, 0])
@pytest.mark.parametrize(("make", "y_pred", "bad"), [(se.LogLoss, [0.5, 0.5], 2), (Ratio, 0.0, 1)])
def test_a_label_that_does_not_fit_its_prediction_leaves_it_waiting(make, y_pred, bad, default):
    m, other = delayed(make(), default_label=default), delayed(make(), default_label=default)
    m.predict("a", y_pred, t=0)
    with refused(m, error=se.InvalidRow):
        m.label("a", bad)
    other.label("a", bad, t=0)
    with refused(other, error=se.InvalidRow):
        other.predict("a", y_pred, t=0)
    assert tallies(m.merge(other)) == {"pending": 1, "skipped": 1}
    m.label("a", 0)
    assert_close(m.get(now=60), fed(make(), 0, y_pred).get())


def test_a_prediction_that_does_not_fit_the_default_label_is_refused():
    m = delayed(se.LogLoss(), default_label=2)
    with refused(m, "no column"):
        m.predict("a", [0.5, 0.5])


def test_a_bad_weight_skips_a_whole_row_of_columns():
    m = delayed(se.PerColumn(se.MAE(on_invalid="skip")))
    m.predict([0, 1], [[1, 2], [3, 4]], w=[1, NAN])
    assert tallies(reloaded(m)) == {"pending": 1, "skipped": 2}


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda m: m.predict([0, 1], [1.0], by="a"), ValueError),
        (lambda m: m.predict([0, 1], 1.0, by="a"), ValueError),
        (lambda m: m.predict(0, [1.0, 2.0], by="a"), ValueError),
        (lambda m: m.predict([[0, 1], [2, 3]], [1.0] * 4, by="a"), ValueError),
        (lambda m: m.predict([0, 1], [1.0, 2.0], w=[1, 2, 3], by="a"), ValueError),
        (lambda m: m.predict([0, 1], [1.0, 2.0], by=["a"]), ValueError),
        (lambda m: m.predict(0, 1.0, by=object()), se.InvalidRow),
        (lambda m: m.predict(0, 1.0, by={}), ValueError),
        (lambda m: m.predict(0, 1.0, by={"country": "a"}), ValueError),
        (lambda m: m.predict(0, 1.0), TypeError),
        (lambda m: m.label("first", [1.0, 2.0]), ValueError),
        (lambda m: m.label("first", {1: 1.0}), ValueError),
        (lambda m: m.label(["first", 1], 1.0), ValueError),
        (lambda m: m.label("first", 1.0, t=[1, 2]), ValueError),
        (lambda m: m.label("first", 1.0, t=1e6), se.InvalidRow),
    ],
)
def test_arguments_that_do_not_line_up_are_refused(call, error):
    m = delayed(se.GroupBy(se.MAE(on_invalid="raise")))
    m.predict("first", 1.0, by="a")
    with refused(m, error=error):
        call(m)


def test_by_without_groups_is_refused():
    m = delayed(se.MAE())
    with refused(m, "GroupBy", TypeError):
        m.predict(0, 1.0, by="a")


def full_state():
    m = delayed(se.GroupBy(se.TimeWindow(se.Suite.multiclass(), 600)), default_label=0)
    m.predict([0, 1, 2], SCORES, t=[0, 70, 80], by={"day": date(2024, 2, 29), "n": 1})
    m.predict("d", {0: 0.5, 1: 0.5}, 2, t=80, by={"day": None, "n": 2})
    m.label([1, "e"], [2, 1], t=90)
    return json.loads(state_of(m))


def places(data, path=()):
    yield path
    if isinstance(data, dict | list):
        for key in data if isinstance(data, dict) else range(len(data)):
            yield from places(data[key], (*path, key))


def test_a_damaged_state_is_refused_or_else_harmless():
    sound, refusals = full_state(), 0
    for *path, last in places(sound["waiting"], ("waiting",)):
        for junk in None, -1, 1e300, "x", [], {}, [[1]], True, 2:
            state = holder = copy.deepcopy(sound)
            for key in path:
                holder = holder[key]
            holder[last] = junk
            try:
                m = se.from_state_dict(state)
            except ValueError as error:
                assert "damaged" in str(error)
                refusals += 1
                continue
            waiting = m.pending
            m.label("last", 0, t=500)
            assert m.skipped == 0, (path, last, junk)
            assert m.counted + m.late + m.expired >= 1 + waiting, (path, last, junk)
            state_of(m.merge(m.fresh()))
    assert refusals > 400


@pytest.mark.parametrize(
    ("column", "place", "value"),
    [
        ("flags", 0, 64),
        ("flags", 0, 0),
        ("flags", 1, 99),
        ("flags", 4, 2),
        ("label_times", 0, 2e15),
    ],
)
def test_waiting_rows_that_contradict_each_other_do_not_load(column, place, value):
    state = full_state()
    cells = np.frombuffer(
        b64decode(state["waiting"][column]), "<f8" if column == "label_times" else "<i8"
    )
    cells = cells.copy()
    cells[place] = value
    state["waiting"][column] = b64encode(cells.tobytes()).decode()
    with pytest.raises(ValueError, match="damaged"):
        se.from_state_dict(state)


def test_waiting_rows_whose_keys_have_other_names_than_the_groups_do_not_load():
    m = delayed(se.GroupBy(se.MAE()))
    m.update(1.0, 1.0, by={"day": 1})
    m.predict("a", 1.0, by={"day": 2})
    state = m.state_dict()
    state["waiting"]["key_names"] = ["other"]
    with pytest.raises(ValueError, match="damaged"):
        se.from_state_dict(state)
