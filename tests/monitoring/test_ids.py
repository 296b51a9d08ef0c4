"""Which ids of predictions and labels are the same, and what happens when the two sides differ."""

import json
import uuid

import numpy as np
import pandas as pd
import pytest

import streameval as se
from tests.checks import state_of

TOKEN = uuid.UUID("f47ac10b-58cc-4372-a567-0e02b2c3d479")
SPELLINGS = [TOKEN, str(TOKEN), str(TOKEN).upper(), TOKEN.hex, TOKEN.bytes, TOKEN.hex.encode()]
SAME = [
    *[(7, other) for other in (7.0, np.int8(7), np.float32(7), np.uint64(7))],
    *[(TOKEN, other) for other in SPELLINGS],
    (TOKEN.bytes, str(TOKEN)),
    (TOKEN.hex.upper(), str(TOKEN)),
    ("7", b"7"),
    ("sixteen-letters!", b"sixteen-letters!"),
    ("quinze lettrés!", "quinze lettrés!".encode()),
    (2**70, 2**70),
    (str(b"\x80twelve-bytes"),) * 2,  # text that looks like escaped bytes
]
TWINS = [
    *[(7, other) for other in ("7", "007", "7.0", " 7\n", b"7")],
    *[(number, str(number)) for number in (0, -7, 2**63 - 1, -(2**63), 2**63, TOKEN.int)],
    (7.0, "7"),
    ("7", "007"),
]
WAYS = pytest.mark.parametrize("way", ["singly", "batches", "saved", "labels first"])


def joiner():
    """It has counted a pair of its own, so that single rows take their quickest path."""
    m = se.DelayedLabels(se.MAE(), ttl=60, default_label=0)
    m.predict("first", 1.0, t=0)
    m.label("first", 1.0, t=0)
    return m


def send(m, is_label, id, way):
    call, value = (m.label, 5.0) if is_label else (m.predict, 4.0)
    call(*(([id], [value]) if way == "batches" else (id, value)), t=1)


def with_one_half(id, way):
    m = joiner()
    send(m, way == "labels first", id, way)
    return se.from_state_dict(json.loads(state_of(m))) if way == "saved" else m


@WAYS
@pytest.mark.parametrize(("one", "other"), SAME + [pair[::-1] for pair in SAME], ids=repr)
def test_one_id_in_two_forms_joins(one, other, way):
    m = with_one_half(one, way)
    send(m, way != "labels first", other, way)
    assert (m.get(now=99), m.duplicates) == (0.5, 0)


@WAYS
@pytest.mark.parametrize(("one", "other"), TWINS + [pair[::-1] for pair in TWINS], ids=repr)
def test_a_number_and_its_text_are_refused_and_the_advice_joins_them(one, other, way):
    m = with_one_half(one, way)
    before, waiting = state_of(m), one.decode() if type(one) is bytes else one
    with pytest.raises(se.InputError) as refusal:
        send(m, way != "labels first", other, way)
    assert refusal.value.code == "mixed_ids" and state_of(m) == before
    assert f"here {int(one) if type(one) is float else waiting!r}." in refusal.value.remedy
    send(m, way != "labels first", waiting, way)
    assert m.get(now=99) == 0.5


def test_mixed_ids_are_refused_in_a_column_under_skip_and_in_a_merge():
    m = se.DelayedLabels(se.MAE(on_invalid="skip"), ttl=60, default_label=0)
    labels = m.fresh()
    m.predict(np.arange(100), np.ones(100), t=0)
    with pytest.raises(se.InputError, match="would never join"):
        m.label(pd.Series(range(100)).astype(str), np.ones(100), t=0)
    labels.label("42", 1.0, t=0)
    with pytest.raises(se.InputError, match="would never join"):
        m.merge(labels)
    assert (m.pending, m.skipped) == (100, 0)


def test_a_number_and_its_text_are_two_rows_if_both_are_predicted():
    m = se.DelayedLabels(se.MAE(), ttl=60)
    m.predict([1, "1", "01"], [10.0, 20.0, 30.0])
    for id, truth in ("1", 21.0), (1, 11.0), ("01", 31.0):
        m.label(id, truth)
    assert (m.get(), m.counted, m.duplicates) == (1.0, 3, 0)


@pytest.mark.parametrize(
    ("one", "other"),
    [("x" * 32, "X" * 32), ("7", "7.5"), ("7", "7a"), (0, "-"), (0, ""), (12, "1 2"), (7, "-7")],
)
def test_ids_that_only_look_alike_stay_apart(one, other):
    m = with_one_half(one, "singly")
    send(m, True, other, "singly")
    assert (m.get(now=99), m.pending) == (2.0, 3)


@pytest.mark.parametrize("id", [2.0**53, np.float32(2**24), np.array([2**24], np.float32)])
def test_a_float_that_may_be_a_rounded_id_is_refused(id):
    with pytest.raises(se.InvalidRow, match="an id must be an integer"):
        joiner().predict(id, np.ones(np.shape(id))[()], t=1)


@pytest.mark.parametrize("id", [TOKEN.bytes, uuid.UUID(int=5).bytes], ids=["random", "counted"])
def test_the_bytes_of_a_uuid_still_join_in_a_state_of_release_0_2(id):
    state = json.loads(state_of(with_one_half(id, "singly")))
    state["waiting"]["other_ids"][-1] = id.decode("utf-8", "backslashreplace")
    del state["waiting"]["uuids"]
    m = se.from_state_dict(state)
    send(m, True, id, "singly")
    assert m.get(now=99) == 0.5


def test_a_uuid_that_ends_in_zeros_joins_from_a_numpy_array_of_bytes():
    tokens = [uuid.UUID(int=TOKEN.int >> bits << bits) for bits in (0, 8, 16)]
    m = se.DelayedLabels(se.MAE(), ttl=60)
    m.predict(tokens, [1.0, 2.0, 3.0])
    m.label(np.array([token.bytes for token in tokens]), [0.0, 0.0, 0.0])
    assert (m.get(), m.pending) == (2.0, 0)
