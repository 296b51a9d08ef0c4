"""Windows and decay that are fed, and read, one row at a time."""

import numpy as np
import pytest

import streameval as se
from tests.checks import assert_close, state_of

ERRORS = np.random.default_rng(0).random(700)


@pytest.mark.parametrize("half_life", [0.05, 0.7, 3, 100, 1e12])
def test_decay_by_rows_is_exact_and_goes_on_alike_from_a_copy(half_life):
    m = se.Decayed(se.MAE(), half_life_rows=half_life)
    copy = m.copy()
    for row, error in enumerate(ERRORS.tolist()):
        copy = copy.copy() if row % 7 == 0 else copy
        m.update(error, 0.0)
        copy.update(error, 0.0)
    weights = 0.5 ** (np.arange(len(ERRORS))[::-1] / half_life)
    assert_close(m.get(), np.average(ERRORS, weights=weights), 1e-13)
    assert state_of(copy) == state_of(m)


@pytest.mark.parametrize("rows", [1, 15, 16, 17, 48, 100])
@pytest.mark.parametrize("every", [1, 5, 37])
def test_a_rolling_window_keeps_its_rows_in_order_however_often_it_is_read(rows, every):
    plain = se.Rolling(se.MAE(), rows)
    decayed = se.Rolling(se.Decayed(se.MAE(), half_life_rows=9), rows)
    for row, error in enumerate(ERRORS[:300].tolist()):
        plain.update(error, 0.0)
        decayed.update(error, 0.0)
        if row % every == 0:
            held = ERRORS[: row + 1][-rows:]
            assert_close(plain.get(), held.mean())
            weights = 2 ** (np.arange(len(held)) / 9)
            assert_close(decayed.get(), np.average(held, weights=weights))
            assert plain.copy().get() == plain.get()


@pytest.mark.parametrize("metric", [se.ROCAUC, se.MedianAE, se.CalibrationError])
@pytest.mark.parametrize("outer", ["half_life", "half_life_rows"])
@pytest.mark.parametrize("size", [1, 70])
def test_two_decays_multiply_whether_rows_come_singly_or_in_batches(metric, outer, size):
    y, t = (ERRORS[::-1] < ERRORS).astype(int), np.arange(700.0)
    m = se.Decayed(se.Decayed(metric(), half_life=50), **{outer: 30})
    for i in range(0, 700, size):
        m.update(y[i : i + size], ERRORS[i : i + size], t=t[i : i + size])
    plain = metric()
    plain.update(y, ERRORS, 2 ** ((t - 699) / 50 + (t - 699) / 30))
    assert_close(se.from_state_dict(m.state_dict()).get(), plain.get(), 1e-9)
