"""Random input is either counted or refused cleanly, and the same whichever way it goes in."""

import datetime
import math

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from scipy import sparse

import streameval as se
from tests.checks import assert_same, state_of
from tests.fuzzing import rounds, showing
from tests.intake.carriers import LAYOUTS, NULLABLE
from tests.rows import with_models
from tests.subjects import EACH_KIND, ONE_EACH, SUITES, WRAPPED, for_each, nest

SAMPLE = [*{s.name: s for s in [*ONE_EACH, *EACH_KIND, *SUITES, *WRAPPED]}.values()]
LATE = [nest(f"DelayedLabels {kind}", s) for s in EACH_KIND for kind in ("", "GroupBy Compare")]
NUMBERS = [0, 1, -1, 2, 3, 0.5, -0.0, 1.5, 5e-324, 1e100, 1e308, -1e308, 2**63, -(2**63), 10**400]
NUMBERS += [math.nan, math.inf, -math.inf, None, True]
ODD = ["", "a", "owl", "\0", "\ud800", b"a", 1j, (), [[]], {}, {0: 1.0}, {"a": None}, {None: 1}]
ODD += [pd.NA, pd.NaT, datetime.date(2024, 1, 1), np.datetime64("NaT", "s"), np.float16(1)]
ODD += [object]
DTYPES = ["?", "i1", "u8", ">i4", "f2", ">f8", "g", "c8", "U2", "S2", "O", "M8[s]", "m8[s]", "V3"]


def poked(column, rng, values):
    column = column.astype(object)
    for _ in range(rng.choice([1, 1, 3])):
        column[tuple(rng.randrange(size) for size in column.shape)] = rng.choice(values)
    return column


def as_table(column, rng):
    """Rows of several values as lists of any length, as dicts, or in a frame or sparse matrix."""
    names = rng.sample([0, 1, 2, 3, 4, "owl", "ant", "zebra", "chamois", 0.1], column.shape[1])
    lists = [(2 * row)[: rng.choice([0, 1, len(row), len(row), 7])] for row in column.tolist()]
    return rng.choice(
        [
            lambda: rng.choice([list, pd.Series, pa.array, pl.Series])([*lists[1:], None]),
            lambda: rng.choice([list, pd.Series, pa.array, pl.Series])(lists),
            lambda: [dict(zip(names, row, strict=False)) for row in lists],
            lambda: pd.DataFrame(column, columns=names),
            lambda: sparse.csr_array(column),
        ]
    )()


def disturbed(column, rng):
    if column.ndim == 2 and column.dtype.kind in "if" and rng.random() < 0.3:
        return as_table(column, rng)
    roll = rng.random()
    if roll < 0.1:
        return rng.choice(NUMBERS + ODD)
    if roll < 0.3:
        shape = [rng.choice([0, 1, 2, 4, len(column)]) for _ in range(rng.randrange(4))]
        return np.zeros(shape, rng.choice(DTYPES))
    if roll < 0.4:
        return rng.choice([column[1:], column.T, column[None], column.ravel(), column[..., :0]])
    if roll < 0.5:
        return rng.choice(list(LAYOUTS.values()))(column)
    if roll < 0.7:  # only as Python objects: pyarrow itself crashes on some mixes of them
        column = poked(column, rng, ODD)
        return rng.choice([column, column.tolist()])
    column = poked(column, rng, NUMBERS)
    try:
        return rng.choice([list, np.array, *NULLABLE.values()])(column.tolist())
    except Exception:  # the container itself cannot hold these values
        return column


@for_each(SAMPLE)
def test_fuzzed_arguments_are_counted_or_refused_cleanly(subject):
    good = subject.rows(6).weighted()
    for rng in rounds(subject.name, 20):
        accumulator = good.into(subject.make(on_invalid=rng.choice(["raise", "skip"])))
        before = state_of(accumulator)
        columns = good.columns()
        names = rng.sample(sorted(columns), rng.choice([1, 1, 2]))
        changes = {name: disturbed(columns[name], rng) for name in names}
        if changes.get("t", 0) is None:
            continue  # the wall clock, by which no two readings are the same
        with showing(changes):
            arguments = with_models({**columns, **changes})
            values = [arguments.pop(name) for name in ("y_true", "y_pred") if name in arguments]
            try:
                accumulator.update(*values, **arguments)
            except (ValueError, TypeError):
                assert state_of(accumulator) == before
            assert_same(se.from_state_dict(accumulator.state_dict()), accumulator, 1e-9)


@for_each([subject for subject in LATE if subject])
def test_fuzzed_halves_are_taken_or_refused_cleanly(subject):
    good = {"id": np.arange(6), **subject.rows(6).weighted().columns()}
    for rng in rounds(subject.name, 10):
        accumulator = subject.make(on_invalid=rng.choice(["raise", "skip"]))
        name = rng.choice(sorted(good.keys() - {"t"}))
        change = {name: disturbed(good[name], rng)}
        given = with_models({**good, **change})
        label = {"id": given["id"], "y_true": given.pop("y_true"), "t": given["t"]}
        calls = [(accumulator.predict, given), (accumulator.label, label)]
        with showing(change):
            for half, arguments in rng.sample(calls, 2):
                before = state_of(accumulator)
                try:
                    half(**arguments)
                except (ValueError, TypeError):
                    assert state_of(accumulator) == before
                assert_same(se.from_state_dict(accumulator.state_dict()), accumulator, 1e-9)


@for_each(SAMPLE)
def test_fuzzed_rows_are_skipped_alike_in_a_batch_and_singly(subject):
    good = subject.rows(8).weighted()
    for rng in rounds(subject.name, 5):
        name = rng.choice([name for name in ("y_true", "y_pred", "w") if name in good.columns()])
        values = [0, 1, -1, 2, 0.5, -0.0, math.nan, math.inf, -math.inf]
        values += [] if name == "w" else [None]  # for one row, w=None is no weight at all
        rows = good.but(**{name: poked(getattr(good, name), rng, values)})
        with showing(rows):
            batched, singly = (subject.make(on_invalid="skip") for _ in range(2))
            try:
                rows.into(batched, np.ndarray.tolist)
            except ValueError:  # labels that no metric can skip, such as numbers among text
                continue
            assert_same(rows.singly_into(singly), batched, 1e-9)
            assert singly.skipped == batched.skipped
