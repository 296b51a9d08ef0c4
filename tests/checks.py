"""Comparisons of results and states."""

import json
import math
from contextlib import contextmanager

import numpy as np
import pytest


def assert_close(actual, expected, tolerance=1e-12, path="result"):
    """Equal within `tolerance * max(1, |expected|)`, through dicts and sequences; NaN is NaN."""
    __tracebackhide__ = True
    if isinstance(expected, dict):
        assert isinstance(actual, dict), f"{path}: {actual!r} is not a dict"
        assert list(actual) == list(expected), f"{path}: keys {list(actual)} != {list(expected)}"
        for key, value in expected.items():
            assert_close(actual[key], value, tolerance, f"{path}[{key!r}]")
    elif isinstance(expected, list | tuple | np.ndarray):
        assert len(actual) == len(expected), f"{path}: length {len(actual)} != {len(expected)}"
        for index, value in enumerate(expected):
            assert_close(actual[index], value, tolerance, f"{path}[{index}]")
    elif math.isnan(expected):
        assert math.isnan(actual), f"{path}: {actual!r} is not NaN"
    else:
        allowed = tolerance * max(1, abs(expected)) if math.isfinite(expected) else 0
        close = actual == expected or abs(actual - expected) <= allowed
        assert close, f"{path}: {actual!r} != {expected!r}"


def relative(expected, tolerance=1e-12):
    """`pytest.approx` without its absolute tolerance, under which all tiny values are equal."""
    return pytest.approx(float(expected), rel=tolerance, abs=0)


def reading(accumulator):
    return {"value": accumulator.get(), "n": accumulator.n, "weight": accumulator.total_weight}


def assert_same(actual, expected, tolerance=1e-12):
    __tracebackhide__ = True
    assert_close(reading(actual), reading(expected), tolerance)


def state_of(accumulator):
    return json.dumps(accumulator.state_dict(), allow_nan=False)


@contextmanager
def unchanged(*accumulators):
    __tracebackhide__ = True
    before = [state_of(accumulator) for accumulator in accumulators]
    yield
    assert [state_of(accumulator) for accumulator in accumulators] == before


@contextmanager
def refused(accumulator, match=None, error=ValueError):
    """The block raises, and leaves no trace in the accumulator."""
    __tracebackhide__ = True
    with unchanged(accumulator), pytest.raises(error, match=match) as caught:
        yield caught


def fed(accumulator, *arguments, **keywords):
    accumulator.update(*arguments, **keywords)
    return accumulator
