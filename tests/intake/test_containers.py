"""The same rows give the same number in whatever container and dtype they come."""

import array
import subprocess
import sys
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import streameval as se
from tests.checks import assert_same, fed, refused
from tests.intake.carriers import LAYOUTS, NULLABLE, each_size
from tests.rows import FORMS, NAMES, Rows

INTEGERS = ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8"]
FLOATS = ["f2", "f4", "f8", "g"]


def workloads(n):
    """Metrics and rows that between them use every kind of column."""
    yield lambda **o: se.Suite(se.MAE(), se.R2(), **o), FORMS["numbers"].rows(n).weighted()
    yield se.ConfusionMatrix, FORMS["text"].rows(n)
    yield se.ConfusionMatrix, FORMS["classes"].rows(n)
    rows = FORMS["scores"].rows(n)
    yield se.ROCAUC, rows.but(y_true=rows.y_true == 1, w=np.arange(n) % 3 + 1)


@each_size
@pytest.mark.parametrize("carrier", NULLABLE)
def test_any_container_gives_what_numpy_gives(carrier, n):
    for make, rows in workloads(n):
        carried = rows.into(make(), lambda column: NULLABLE[carrier](column.tolist()))
        assert_same(carried, rows.into(make()))


@pytest.mark.parametrize("n", [12, pytest.param(33_000, marks=pytest.mark.large)])
@pytest.mark.parametrize("carrier", NULLABLE)
def test_a_missing_value_in_any_container_is_an_invalid_row(carrier, n):
    for make, rows in workloads(n):
        without = rows[np.arange(n) != n - 3].into(make())
        for argument, column in rows.columns().items():
            values = column.tolist()
            values[n - 3] = None
            holed = rows.but(**{argument: NULLABLE[carrier](values)})
            with refused(strict := make(), error=se.InvalidRow) as caught:
                holed.into(strict)
            assert (caught.value.argument, caught.value.row) == (argument, n - 3)
            lenient = holed.into(make(on_invalid="skip"))
            assert_same(lenient, without)
            assert lenient.skipped == 1


@each_size
@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_memory_layout_gives_the_same(layout, n):
    wide = (lambda: se.Suite(se.LogLoss(), se.Accuracy())), FORMS["class_scores"].rows(n)
    for make, rows in *workloads(n), wide:
        assert_same(rows.into(make(), LAYOUTS[layout]), rows.into(make()))


def extremes(dtype, n):
    if dtype == "?":
        return np.resize([True, False, False], n)
    info = np.finfo("f4" if dtype in ("f8", "g") else dtype) if dtype in FLOATS else np.iinfo(dtype)
    return np.resize(np.array([info.max, info.min, 0, 1, info.max // 3], dtype), n)


@each_size
@pytest.mark.parametrize("dtype", ["?", *INTEGERS, *FLOATS])
def test_numbers_are_widened_before_any_arithmetic(dtype, n):
    y = extremes(dtype, n)
    narrow = Rows(y, np.roll(y, 1), np.maximum(np.roll(y, 2), y.dtype.type(1)))
    make = se.Suite(se.MAE(), se.MSE(), se.R2()).fresh
    expected = narrow.into(make(), lambda column: column.astype(float))
    assert_same(narrow.into(make()), expected)
    assert_same(narrow.into(make(), LAYOUTS["byte-swapped"]), expected)
    scalars = make()
    for i in range(10):
        scalars.update(narrow.y_true[i], narrow.y_pred[i], narrow.w[i])
    assert_same(scalars, narrow[:10].into(make()))


@each_size
@pytest.mark.parametrize("dtype", ["f2", "f4", "bfloat16"])
def test_narrow_scores_give_the_float64_answer(dtype, n):
    if dtype == "bfloat16":
        dtype = pytest.importorskip("ml_dtypes").bfloat16
    for form, make in [
        ("logits", se.Suite.binary),
        ("scores", se.Suite.binary),
        ("class_logits", se.Suite.multiclass),
        ("class_scores", se.Suite.multiclass),
    ]:
        rows, options = FORMS[form].rows(n), FORMS[form].options
        narrow = rows.y_pred.astype(dtype)
        expected = rows.but(y_pred=narrow.astype(float)).into(make(**options))
        assert_same(rows.but(y_pred=narrow).into(make(**options)), expected)


def test_a_float32_score_is_widened_before_it_meets_the_threshold():
    assert float(np.float32(0.7)) < 0.7
    for score in np.float32(0.7), np.float32([0.7]):
        assert fed(se.Recall(threshold=0.7), np.ones_like(score, int), score).get() == 0


@each_size
@pytest.mark.parametrize("dtype", ["?", *INTEGERS, *FLOATS, object])
def test_labels_of_any_numeric_dtype_are_the_same_labels(dtype, n):
    rows = FORMS["binary"].rows(n)
    matrix = rows.but(y_true=rows.y_true.astype(dtype)).into(se.ConfusionMatrix())
    assert_same(matrix, rows.into(se.ConfusionMatrix()))
    assert [type(label) for label in matrix.labels] == [int, int]


@each_size
@pytest.mark.parametrize("dtype", INTEGERS)
def test_the_extreme_integers_of_a_dtype_are_distinct_labels(dtype, n):
    top = min(np.iinfo(dtype).max, 2**63 - 1)
    labels = [np.iinfo(dtype).min, top - 1, top]
    y = np.resize(np.array(labels, dtype), n)
    matrix = fed(se.ConfusionMatrix(), y, np.roll(y, 1))
    assert list(matrix.labels) == labels
    assert fed(se.Accuracy(), y[1], y[2]).get() == 0


@pytest.mark.parametrize("carrier", sorted(set(NULLABLE) - {"pandas", "pandas index"}))
def test_large_integer_labels_beside_a_missing_one_are_not_rounded(carrier):
    # Plain pandas columns are left out: they round such values before we see them.
    y = [2**53 + 1, None, 2**53, 2**53 + 1, 2**53, 2**53]
    matrix = fed(se.ConfusionMatrix(on_invalid="skip"), NULLABLE[carrier](y), [2**53] * 6)
    assert matrix.get() == {2**53: {2**53: 3}, 2**53 + 1: {2**53: 2}}


TEXTS = ["", " ", "a", "a ", "A", "nan", "None", "1", "é", "猫", "🐈", "x" * 300, "x" * 299 + "y"]


@each_size
@pytest.mark.parametrize(
    "carry",
    [
        list,
        np.array,
        lambda values: np.array(values, np.dtypes.StringDType()),
        pd.Series,
        lambda values: pl.Series(values, dtype=pl.Enum(TEXTS)),
        pl.Series,
        lambda values: pa.array(values, pa.large_string()),
        lambda values: pa.array(values, pa.string_view()),
    ],
)
def test_any_text_is_a_label_of_its_own(carry, n):
    y = (TEXTS * n)[: max(n, len(TEXTS))]
    matrix = fed(se.ConfusionMatrix(), carry(y), y)
    assert matrix.get() == {text: {text: y.count(text)} for text in TEXTS}
    assert [type(label) for label in matrix.labels] == [str] * len(TEXTS)
    assert_same(se.from_state_dict(matrix.state_dict()), matrix)


@pytest.mark.parametrize(
    "three",
    [
        *[3, 3.0, np.int8(3), np.uint64(3), np.float16(3), np.longdouble(3), np.array(3)],
        *[Decimal(3), Fraction(3), pa.scalar(3), [3], [[3]], range(3, 4), array.array("i", [3])],
        *[[Decimal(3)], pa.array([Decimal(3)]), pl.Series([Decimal(3)])],
    ],
    ids=lambda value: type(value).__name__,
)
def test_one_number_may_come_in_any_form(three):
    assert fed(se.MAE(), three, 1).get() == fed(se.MAE(), 1, three).get() == 2
    assert fed(se.MAE(), 1, 2, three).total_weight == 3


@pytest.mark.parametrize(
    "missing",
    [None, np.nan, np.float32("nan"), np.inf, -np.inf, pd.NA, np.ma.masked, pa.scalar(None, "i8")],
    ids=repr,
)
@pytest.mark.parametrize("cls", [se.MAE, se.Accuracy, se.ROCAUC])
def test_a_missing_scalar_is_an_invalid_row(cls, missing):
    rows = [(missing, 1), ([missing], [1]), (1, missing), ([1], [missing])]
    is_a_score = cls is se.ROCAUC and str(missing).endswith("inf")
    for row in rows[:2] if is_a_score else rows:
        with refused(metric := cls(), error=se.InvalidRow):
            metric.update(*row)
        lenient = fed(cls(on_invalid="skip"), *row)
        assert (lenient.n, lenient.skipped) == (0, 1)


@pytest.mark.parametrize(
    "junk",
    [
        *["1.5", ["1.5", "2"], np.array(["1", "2"]), pd.Series(["1", "2"]), pl.Series(["1", "2"])],
        *[b"12", 1j, [1j, 2], np.array([1j, 2]), {1, 2}, object(), [[1], [1, 2]], 10**400],
        *[np.array([1, 2], "M8[s]"), np.array([1, 2], "m8[s]"), np.zeros(2, "i4,i4")],
    ],
    ids=lambda junk: type(junk).__name__,
)
def test_what_is_not_a_number_is_not_read_as_one(junk):
    metric = fed(se.MAE(), 1, 2)
    for other in 1.0, [1.0, 2.0]:
        with refused(metric, "y_pred", error=(TypeError, ValueError)):
            metric.update(other, junk)


@each_size
@pytest.mark.parametrize(
    "carry",
    [
        np.ndarray.tolist,
        pd.DataFrame,
        pl.DataFrame,
        lambda p: pd.DataFrame(p).convert_dtypes(),
        lambda p: pd.Series(list(p)),
        lambda p: pl.Series(p.tolist()),
        pl.Series,
        lambda p: pa.array(p.tolist()),
        lambda p: pa.FixedSizeListArray.from_arrays(p.ravel(), p.shape[1]),
        lambda p: [dict(enumerate(row)) for row in p.tolist()],
    ],
)
def test_class_scores_may_come_in_any_table(carry, n):
    rows, make = FORMS["class_scores"].rows(n), se.Suite(se.LogLoss(), se.Accuracy()).fresh
    assert_same(rows.but(y_pred=carry(rows.y_pred)).into(make()), rows.into(make()))


def test_one_masked_or_missing_class_score_makes_its_row_invalid():
    p = np.ma.array([[0.5, 0.5], [0.25, 0.75]], mask=[[0, 0], [0, 1]])
    for holed in p, list(p), p.tolist(), pa.array(p.tolist()), pl.Series(p.tolist()):
        metric = fed(se.LogLoss(on_invalid="skip"), [0, 1], holed)
        assert (metric.n, metric.skipped) == (1, 1), type(holed)


def test_dicts_of_scores_equal_columns_whatever_the_order_of_their_keys():
    rows, rng = FORMS["class_scores"].rows(40), np.random.default_rng(0)
    rows = rows.but(y_true=np.array(NAMES)[rows.y_true])
    dicts = [{NAMES[c]: row[c] for c in rng.permutation(4)} for row in rows.y_pred.tolist()]
    as_dicts = rows.but(y_pred=np.array(dicts))
    expected = rows.into(se.Suite.multiclass(labels=NAMES))
    for options in {}, {"labels": NAMES}:
        assert_same(as_dicts.singly_into(se.Suite.multiclass(**options)), expected)
        assert_same(as_dicts.into(se.Suite.multiclass(**options), np.ndarray.tolist), expected)


def test_scores_named_by_label_are_matched_by_name_and_not_by_position():
    frame = pd.DataFrame({"b": [0.75], "a": [0.25]})
    for y, p in (["a"], frame), (["a"], pl.from_pandas(frame)), ("a", frame.iloc[0]):
        assert fed(se.Brier(labels=["a", "b"]), y, p).get() == 0.75**2


def test_a_tie_in_a_dict_is_broken_as_in_the_columns_of_labels():
    for scores in {"a": 0.5, "b": 0.5}, {"b": 0.5, "a": 0.5}, [0.5, 0.5]:
        assert fed(se.Accuracy(labels=["a", "b"]), "a", scores).get() == 1
        assert fed(se.TopKAccuracy(1, labels=["a", "b"]), "b", scores).get() == 1


def test_a_dict_with_a_key_outside_labels_is_an_invalid_row():
    metric = se.LogLoss(labels=["a", "b"], on_invalid="skip")
    metric.update(["a", "a"], [{"a": 0.5, "z": 0.5}, {"a": 1.0}])
    assert (metric.n, metric.skipped) == (1, 1)


def test_no_other_library_is_imported_to_read_its_containers():
    code = (
        "import sys, streameval as se; se.Suite.binary().update([0, 1], [0.2, 0.7]);"
        "print(*{'pandas', 'polars', 'pyarrow', 'torch', 'scipy', 'sklearn'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert done.stdout.strip() == ""


@pytest.mark.parametrize("rows", [[], [None], [None, None]])
@pytest.mark.parametrize("make", [se.LogLoss, se.NDCG, se.CRPS])
def test_a_column_of_lists_may_be_empty_or_all_null(make, rows):
    for column in pa.array(rows, pa.list_(pa.float64())), pl.Series(rows, dtype=pl.List(float)):
        m = make(on_invalid="skip")
        m.update([1] * len(rows), column)
        assert (m.n, m.skipped) == (0, len(rows))
