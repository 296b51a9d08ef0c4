"""Class scores that are reduced on their device count as they would on the host."""

from collections import Counter

import numpy as np
import pytest
from scipy import special

import streameval as se
from streameval.device import staging
from tests.checks import assert_same
from tests.training.devices import attach, on_device, queued

pytestmark = [
    pytest.mark.usefixtures("always_reduce"),
    pytest.mark.filterwarnings("ignore:invalid value:RuntimeWarning"),  # the device's NumPy
]


def suite(**options):
    members = se.Accuracy(), se.TopKAccuracy(2), se.LogLoss(), se.Brier(), se.CalibrationError()
    return se.Suite(*members, se.F1(average="macro"), **options)


def logits(*shape, axis=-1):
    rng = np.random.default_rng(0)
    scores = rng.normal(size=shape).round(1)
    return rng.integers(shape[axis], size=scores.sum(axis).shape), scores


def assert_as_on_the_host(make, y_true, y_pred, w=None, place=on_device):
    m, expected = queued(make()), make()
    m.update(place(y_true), on_device(y_pred), w)
    expected.update(y_true, y_pred, w)
    assert_same(m, expected)
    assert m.skipped == expected.skipped
    return m


@pytest.mark.parametrize("place", [on_device, np.array, np.ndarray.tolist])
@pytest.mark.parametrize(
    ("shape", "axis"),
    [((60,), -1), ((40, 6), -1), ((6, 40), 0), ((3, 1, 6), -1), ((3, 11, 6), 2), ((2, 6, 5, 4), 1)],
)
@pytest.mark.parametrize("from_logits", [True, False])
def test_any_layout_of_scores_with_the_truth_anywhere(shape, axis, from_logits, place):
    y_true, scores = logits(*shape, axis=axis)
    y_true = np.asarray(y_true)
    scores = scores if from_logits else special.softmax(scores, axis)
    w = np.arange(len(y_true)) % 3 if y_true.ndim else None
    m = assert_as_on_the_host(
        lambda: suite(from_logits=from_logits, class_axis=axis), y_true, scores, w, place
    )
    assert m.n > 0


def test_a_trailing_axis_of_one_is_dropped():
    y_true, scores = logits(9, 6)
    assert_as_on_the_host(lambda: suite(from_logits=True), y_true[:, None], scores, np.arange(9))
    assert_as_on_the_host(lambda: suite(from_logits=True), y_true, scores[..., None])


@pytest.mark.parametrize("place", [on_device, np.array])
@pytest.mark.parametrize(
    "labels", [None, [5, 4, 3, 2, 1, 0], [70, -3, 2, 10**12, 0, 4], [*"abcdef"]]
)
@pytest.mark.parametrize("dtype", [np.int64, np.float64])
def test_truth_without_a_column_is_never_used_as_an_index(labels, dtype, place):
    y_true = np.array([-100, -3, -1, 0, 1, 2, 3, 4, 5, 6, 70, 255, 10**12, 10**15], dtype)
    if dtype is np.float64:
        y_true = np.append(y_true, [np.nan, np.inf, -np.inf])
    options = {"labels": labels, "ignore_label": -100, "on_invalid": "skip", "from_logits": True}
    scores = logits(len(y_true), 6)[1]
    if labels and isinstance(labels[0], str):
        m = queued(suite(**options))
        m.update(place(y_true), on_device(scores))
        with pytest.raises(se.InvalidRow, match="text and numbers"):
            m.get()
    else:
        assert assert_as_on_the_host(lambda: suite(**options), y_true, scores, None, place).n == 6


def test_text_truth_on_the_host_names_columns_on_the_device():
    y_true, scores = logits(30, 4)
    names = ["owl", "ant", "zebra", "chamois"]
    y_true = [*np.array(names)[y_true[:-2]].tolist(), None, "yak"]
    options = {"labels": names, "from_logits": True, "on_invalid": "skip"}
    assert assert_as_on_the_host(lambda: suite(**options), y_true, scores, None, list).n == 28


def test_classes_first_met_as_predicted_labels_keep_their_columns():
    def make():
        m = se.ConfusionMatrix()
        m.update([9, 4], [2, 9])
        return m

    assert_as_on_the_host(make, *logits(30, 6))


@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("make", [se.Accuracy, lambda: se.LogLoss(from_logits=True)])
def test_an_invalid_score_is_reported_with_its_row(make, bad):
    y_true, scores = logits(30, 6)
    scores[17, 3] = bad
    m = queued(make())
    m.update(on_device(y_true), on_device(scores))
    with pytest.raises(se.InvalidRow, match=r"y_pred at row 17 .*update 1 of"):
        m.get()
    assert m.n == 0


def test_padding_and_masked_classes_are_not_faults():
    y_true, scores = logits(30, 6)
    y_true[:5], scores[:5], scores[5:, 2] = -100, np.nan, -np.inf
    y_true[y_true == 2] = 1
    m = assert_as_on_the_host(lambda: suite(from_logits=True, ignore_label=-100), y_true, scores)
    assert m.n == 25


@pytest.mark.parametrize(
    ("metric", "bytes_a_row"), [(se.Accuracy(), 24), (se.Perplexity(from_logits=True), 40)]
)
def test_only_a_few_numbers_a_row_leave_the_device(metric, bytes_a_row):
    m = metric.fresh()
    transport = attach(m)
    m.update(*map(on_device, logits(20, 1000)))
    assert transport.bytes_fetched == 20 * bytes_a_row


@pytest.mark.parametrize("make", [se.ConfusionMatrix, lambda **o: suite(from_logits=True, **o)])
@pytest.mark.parametrize("classes", [6, 19, 32, 33])
@pytest.mark.large
def test_a_batch_of_several_blocks_with_ignored_and_invalid_rows(make, classes, monkeypatch):
    monkeypatch.setattr(staging, "PIECE_ITEMS", 100_000)
    y_true, scores = logits(40_000, classes)
    y_true[::11], scores[5::700, 1] = 255, np.nan
    m = assert_as_on_the_host(lambda: make(ignore_label=255, on_invalid="skip"), y_true, scores)
    kept = (y_true != 255) & ~np.isnan(scores[:, 1])
    assert m.n == kept.sum()
    if make is se.ConfusionMatrix:
        pairs = Counter(zip(y_true[kept].tolist(), scores[kept].argmax(1).tolist(), strict=True))
        assert {pair: m[pair] for pair in pairs} == pairs


def test_each_model_of_a_comparison_is_reduced_and_named_in_an_error():
    m = se.Compare(se.Accuracy(), ["old", "new"])
    transport = attach(m)
    y_true, scores = logits(20, 1000)
    m.update(y_true, {"old": on_device(scores), "new": on_device(-scores)})
    assert (transport.bytes_fetched, transport.waits) == (2 * 20 * 16, 0)
    spoilt = on_device(scores)
    spoilt[17, 3] = np.nan
    m.update(y_true, {"old": on_device(scores), "new": spoilt})
    with pytest.raises(se.InvalidRow, match=r"y_pred\['new'\] at row 17 .*update 2 of"):
        m.get()
    assert m.n == 20


def test_an_empty_batch_changes_nothing():
    m = queued(suite(from_logits=True))
    m.update(on_device(np.zeros(0, int)), on_device(np.zeros((0, 6))))
    assert m.state_dict() == suite(from_logits=True).state_dict()


@pytest.mark.parametrize("shape", [(100, 7), (3, 80), (4, 3, 7), (2, 30, 7), (2, 2, 9, 7)])
def test_pieces_are_bounded_and_hold_every_row_in_order(shape):
    column, scores = logits(*shape)
    pieces, columns = zip(*staging.pieces(scores, column, 50), strict=True)
    assert all(piece.size <= 50 or len(piece) == 1 for piece in pieces)
    assert (np.concatenate(pieces) == scores.reshape(-1, shape[-1])).all()
    assert (np.concatenate(columns) == column.ravel()).all()
