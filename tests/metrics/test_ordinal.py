"""Weighted kappa takes the order of its classes from a column that declares one."""

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.metrics import cohen_kappa_score

import streameval as se

ORDER = ["none", "low", "mid", "high"]
TRUTH = ["low", "mid", "high", "high", "low", "high", "none"]
GUESS = ["high", "mid", "mid", "high", "low", "low", "mid"]


def expected(stop=None, weights="quadratic"):
    value = cohen_kappa_score(TRUTH[:stop], GUESS[:stop], labels=ORDER, weights=weights)
    return pytest.approx(value)


def in_pandas(labels, order=ORDER):
    return pd.Series(pd.Categorical(labels, order, ordered=True))


def in_arrow(labels):
    return pa.array(in_pandas(labels))


COLUMNS = {
    "pandas": in_pandas,
    "polars": lambda labels: pl.Series(labels, dtype=pl.Enum(ORDER)),
    "arrow": in_arrow,
    "chunks": lambda labels: pa.chunked_array([in_arrow(labels[:1]), in_arrow(labels[1:])]),
    "pandas on arrow": lambda labels: pd.Series(pd.arrays.ArrowExtensionArray(in_arrow(labels))),
}


@pytest.fixture(params=COLUMNS)
def column(request):
    return COLUMNS[request.param]


@pytest.mark.parametrize("weights", ["linear", "quadratic"])
@pytest.mark.parametrize("stop", [6, 7])
def test_either_argument_may_declare_the_order(column, weights, stop):
    y, p = TRUTH[:stop], GUESS[:stop]
    for arguments in (column(y), column(p)), (column(y), p), (y, column(p)):
        assert se.CohenKappa(weights).score(*arguments) == expected(stop, weights)


def test_the_order_survives_saving_and_merging(column):
    plain, declared = se.CohenKappa("quadratic"), se.CohenKappa("quadratic")
    plain.update(TRUTH[:4], GUESS[:4])
    declared.update(column(TRUTH[4:]), GUESS[4:])
    declared = se.from_state_dict(declared.state_dict())
    assert se.merge([plain, declared]).get() == expected()
    assert se.merge([declared, plain]).get() == expected()


def test_the_order_holds_inside_wrappers(column):
    kappa, y = se.CohenKappa("quadratic"), column(TRUTH)
    groups = se.GroupBy(se.Rolling(se.Suite(se.Accuracy(), kappa), 100))
    groups.update(y, GUESS, by="a")
    assert groups["a"].snapshot()[kappa.name].get() == expected()
    assert se.Compare(kappa, ["a", "b"]).score(y, {"a": TRUTH, "b": GUESS})["b"] == expected()
    late = se.DelayedLabels(kappa, ttl=60)
    late.label(range(7), y)
    late = se.from_state_dict(late.state_dict())
    late.predict(range(7), GUESS)
    assert late.get() == expected()


def test_the_order_holds_for_the_columns_of_a_frame():
    y = pd.DataFrame({"style": in_pandas(TRUTH), "grammar": in_pandas(TRUTH)})
    p = pd.DataFrame({"style": GUESS, "grammar": TRUTH})
    assert se.PerColumn(se.CohenKappa("quadratic")).score(y, p) == {
        "style": expected(),
        "grammar": 1,
    }


def test_numbers_may_be_in_an_order_of_their_own():
    number = dict(zip(ORDER, [9, 1, 2, 3], strict=True))
    y = in_pandas([number[label] for label in TRUTH], [9, 1, 2, 3])
    assert se.CohenKappa("quadratic").score(y, [number[label] for label in GUESS]) == expected()


def test_two_orders_are_refused_only_where_the_order_matters():
    y, p = in_pandas(TRUTH), in_pandas(GUESS, sorted(ORDER))
    with pytest.raises(se.InputError, match="labels="):
        se.CohenKappa("quadratic").update(y, p)
    assert se.CohenKappa("quadratic", labels=ORDER).score(y, p) == expected()
    assert se.CohenKappa().score(y, p) == expected(weights=None)
    one, other = se.CohenKappa("linear"), se.CohenKappa("linear")
    one.update(y, y)
    other.update(p, p)
    with pytest.raises(se.InputError, match="orders of the classes"):
        one.merge(other)


def test_a_class_outside_the_order_has_no_distance():
    assert pd.isna(se.CohenKappa("linear").score(in_pandas(TRUTH), [*GUESS[:6], "huge"]))
