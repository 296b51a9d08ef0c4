"""Tags: containers, names, undefined rates, advice, and published values."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn import metrics as sk

import streameval as se
from tests.checks import assert_close, assert_same, fed, refused
from tests.tables import FORMS

REFERENCE = Path(__file__).resolve().parents[3] / "shared" / "reference"
Y = np.array([[1, 0, 0, 0], [0, 1, 1, 0], [0, 0, 0, 0], [1, 1, 0, 0]])
P = np.array([[1, 0, 1, 0], [0, 1, 0, 0], [0, 0, 0, 0], [0, 0, 0, 0]])


def by_tag(**options):
    return se.Recall(None, multilabel=True, **options)


@pytest.mark.skipif(not (REFERENCE / "multilabel_emotions").is_dir(), reason="needs ../shared")
def test_the_emotions_data_gives_the_published_values():
    folder = REFERENCE / "multilabel_emotions"
    [known] = json.loads((folder / "expected.json").read_text()).values()
    rows, cut = pd.read_csv(folder / "rows.csv"), {"threshold": 0.55}
    members = {
        "subset_accuracy": se.Accuracy(**cut),
        "hamming": se.HammingLoss(**cut),
        **{
            f"f1_{a}": se.F1(a, multilabel=True, **cut)
            for a in ("micro", "macro", "weighted", "samples")
        },
        "jaccard_samples": se.Jaccard("samples", multilabel=True, **cut),
        "lrap": se.AveragePrecision("samples", multilabel=True),
        "auc_macro": se.ROCAUC("macro", multilabel=True),
        "ap_macro": se.AveragePrecision("macro", multilabel=True),
    }
    suite = fed(se.Suite(members, multilabel=True), rows.filter(like="y"), rows.filter(like="p"))
    assert_close(suite.get(), {name: known[name] for name in members})


@pytest.mark.parametrize(
    "hold",
    [
        sparse.csr_matrix,
        sparse.coo_array,
        sparse.csc_array,
        lambda table: sparse.csr_array(table.astype(bool)),
        lambda table: table.astype(bool),
        np.asfortranarray,
        lambda table: pd.Series(list(table)),
        lambda table: pl.Series(table.tolist()),
        lambda table: pa.array(table.tolist()),
        lambda table: [dict(enumerate(row)) for row in table.tolist()],
    ],
    ids=[
        "csr",
        "coo",
        "csc",
        "sparse_bool",
        "bool",
        "fortran",
        "pandas",
        "polars",
        "arrow",
        "dicts",
    ],
)
@pytest.mark.parametrize("n", [9, 9000])
def test_any_container_gives_what_arrays_give(hold, n):
    rows = FORMS["tags"].rows(n).weighted()
    expected = rows.into(se.Suite.multilabel(scores=False))
    for y, p in (hold(rows.y_true), hold(rows.y_pred)), (hold(rows.y_true), rows.y_pred):
        assert_same(fed(expected.fresh(), y, p, rows.w), expected)


def test_a_bad_cell_of_a_large_sparse_matrix_is_named_by_its_row():
    y = sparse.eye_array(300, format="lil")
    y[250, 3] = 2
    m = by_tag()
    with refused(m, error=se.InvalidRow) as caught:
        m.update(y, sparse.eye_array(300))
    assert (caught.value.row, caught.value.value[3]) == (250, 2)


@pytest.mark.parametrize("zero_division", [0, 1, np.nan])
@pytest.mark.parametrize("average", ["micro", "macro", "weighted", "samples"])
def test_empty_rows_and_tags_count_as_in_scikit_learn(average, zero_division):
    options = {"average": average, "zero_division": zero_division}
    for cls, function in (se.F1, sk.f1_score), (se.Precision, sk.precision_score):
        assert_close(fed(cls(multilabel=True, **options), Y, P).get(), function(Y, P, **options))


def test_class_counts_are_the_multilabel_confusion_matrix():
    m = fed(se.F1("macro", multilabel=True), Y, P)
    expected = [(tp, fp, fn, tn) for (tn, fp), (fn, tp) in sk.multilabel_confusion_matrix(Y, P)]
    assert list(m.class_counts().values()) == expected
    assert "Accuracy" not in str(m.report())


def test_named_tags_pair_by_name_across_arguments_batches_and_shards():
    y, p = (pd.DataFrame(table[:, :3], columns=list("cab")) for table in (Y, P))
    expected = {"a": 0.5, "b": 0.0, "c": 0.5}
    first = fed(by_tag(), y[:2], p[:2][list("abc")])
    second = fed(by_tag(), y[2:][list("bca")], p[2:][list("bca")].to_numpy())
    assert se.merge([first, second]).get() == expected
    for truth, prediction in zip(y[2:].to_dict("records"), p[2:].to_dict("records"), strict=True):
        first.update(truth, dict(reversed(prediction.items())))
    assert first.get() == expected
    other = y.set_axis(list("xyz"), axis=1)
    with refused(first, "by name"):
        first.update(other, other)
    with refused(first, "columns"):
        first.merge(fed(by_tag(), other, other))
    with refused(first, "numbers of columns"):
        first.update(Y, P)


def test_a_row_that_never_gets_its_tags_can_default_to_none_of_them():
    m = se.DelayedLabels(se.HammingLoss(multilabel=True), ttl=10, default_label=0)
    m.predict([1, 2], [[1, 0], [1, 0]], t=0)
    m.label(1, [1, 0], t=1)
    assert m.get(now=20) == 0.25


def test_the_advice_on_tables_leads_to_the_right_number():
    y, p = [[1, 0, 0, 0], [0, 1, 0, 0]], np.zeros((2, 4), int)
    with pytest.raises(se.InputError, match=r"multilabel=True.*soft=True"):
        se.F1("micro").update(y, p)
    assert fed(se.F1("micro", multilabel=True), y, p).get() == 0
    with pytest.raises(se.InvalidRow, match=r"threshold=.*from_logits=True"):
        by_tag().update([[1, 0]], [[0.3, -2.0]])
    assert fed(by_tag(from_logits=True), [[1, 1]], [[0.3, -2.0]]).get() == {0: 1, 1: 0}
    with pytest.raises(se.InvalidRow, match=r"PerColumn.*ignore_label="):
        by_tag(ignore_label=-1).update([[1, -1]], [[1, 0]])
    with pytest.raises(se.InputError, match="MultiLabelBinarizer"):
        by_tag().update([["a"], ["a", "b"]], [["a"], ["b"]])


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: se.F1(multilabel=True), "needs an average"),
        (lambda: se.ROCAUC("samples"), "multilabel=True"),
        (lambda: se.MCC(multilabel=True), "PerColumn"),
        (lambda: se.ConfusionMatrix(multilabel=True), "PerColumn"),
        (lambda: se.PerColumn(se.Accuracy(multilabel=True)), "average=None"),
        (lambda: se.LogLoss(multilabel=True, soft=True), "PerColumn"),
        (lambda: se.Accuracy(multilabel=True, ignore_label=0), "ordinary truth"),
        (lambda: se.Suite(se.Accuracy(multilabel=True), se.MAE()), "cannot share"),
        (lambda: se.ROCAUC("samples", multilabel=True).roc_curve(), "no curve"),
    ],
)
def test_what_makes_no_sense_for_tags_is_refused(make, words):
    with pytest.raises(ValueError, match=words):
        make()


def test_a_tag_whose_number_is_the_padding_stays_in_the_average():
    rng = np.random.default_rng(0)
    y, p = rng.integers(0, 2, (40, 4)), rng.random((40, 4))
    padded = fed(se.Suite.multilabel(ignore_label=2), y, p)
    assert_same(padded, fed(se.Suite.multilabel(), y, p))


def test_thresholds_of_tag_logits_are_those_of_each_column_alone():
    rows = FORMS["tag_logits"].rows(60)
    together = rows.into(se.ROCAUC(None, multilabel=True, from_logits=True))
    alone = fed(se.ROCAUC(from_logits=True), rows.y_true[:, 1], rows.y_pred[:, 1])
    assert together.best_threshold(label=1) == alone.best_threshold()
