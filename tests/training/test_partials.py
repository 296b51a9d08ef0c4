"""A long batch that reaches the host as a partial state counts as its rows would."""

import gc
import weakref

import numpy as np
import pytest

import streameval as se
from tests.checks import assert_close, assert_same, fed
from tests.training.devices import attach, on_device

pytestmark = [
    pytest.mark.usefixtures("always_partial"),
    pytest.mark.filterwarnings("ignore:invalid value:RuntimeWarning"),  # the device's NumPy
]
ROWS = 3000


def scores(classes=6):
    rng = np.random.default_rng(0)
    return rng.integers(classes, size=ROWS), rng.normal(size=(ROWS, classes)).round(1)


def labels(classes=6):
    y_true, logits = scores(classes)
    return y_true, logits.argmax(1)


def numbers():
    return list(np.random.default_rng(0).normal(size=(2, ROWS)).astype(np.float32))


def spreads(**options):
    return se.Suite(se.MSE(), se.ExplainedVariance(), **options)


# Each is an accumulator and its arguments.
WORK = {
    "matrix": (se.ConfusionMatrix, scores),
    "accuracy": (se.Accuracy, scores),
    "logits": (lambda **o: se.Suite.multiclass(from_logits=True, **o), scores),
    "perplexity": (lambda **o: se.Perplexity(from_logits=True, **o), scores),
    "numbered columns": (lambda **o: se.Jaccard(average=None, labels=range(6), **o), scores),
    "labels": (lambda **o: se.Suite.multiclass(scores=False, labels=range(6), **o), labels),
    "two labels": (lambda **o: se.F1(labels=[0, 1], **o), lambda: labels(2)),
    "regression": (se.Suite.regression, numbers),
    "spreads": (spreads, numbers),
    "mean": (se.Mean, lambda: numbers()[:1]),
}
each_work = pytest.mark.parametrize(("make", "draw"), WORK.values(), ids=WORK)


def spoil(column, rows):
    column[rows] = np.nan if column.dtype.kind == "f" else 77


def assert_as_on_the_host(make, batch, small=True):
    m, expected = make(), make()
    transport = attach(m)
    for _ in range(2):
        m.update(*map(on_device, batch))
        expected.update(*batch)
    assert transport.waits == 0
    assert (transport.bytes_fetched < 1000) == small
    assert_same(m, expected)
    assert (m.counted, m.skipped) == (expected.counted, expected.skipped)
    assert_same(se.from_state_dict(m.state_dict()), expected)
    return m


@each_work
def test_only_a_partial_state_leaves_the_device(make, draw):
    assert assert_as_on_the_host(make, draw()).n == 2 * ROWS


@each_work
@pytest.mark.parametrize("argument", [0, -1])
@pytest.mark.parametrize("first", [0, 1700, ROWS - 1])
def test_the_first_invalid_row_is_named_and_its_batch_left_out(make, draw, argument, first):
    batch, m = draw(), make()
    spoil(batch[argument], [first, ROWS - 1])
    with pytest.raises(se.InvalidRow) as at_once:
        make().update(*batch)
    attach(m)
    m.update(*map(on_device, batch))
    m.update(*map(on_device, draw()))
    with pytest.raises(se.InvalidRow, match="update 1 of") as late:
        m.get()
    for fact in ("argument", "row", "code", "problem"):
        assert getattr(late.value, fact) == getattr(at_once.value, fact)
    assert_same(m, fed(make(), *draw()))


@each_work
@pytest.mark.parametrize("step", [1, 7])
def test_invalid_rows_are_skipped_and_counted(make, draw, step):
    batch = draw()
    spoil(batch[0], slice(None, None, step))
    spoil(batch[-1], slice(3, None, 50))
    assert assert_as_on_the_host(lambda: make(on_invalid="skip"), batch).skipped > 0


@pytest.mark.parametrize(
    ("name", "ignored", "dtype"),
    [("matrix", 0, np.int8), ("logits", -100, np.int64), ("labels", 255, np.uint8)],
)
@pytest.mark.parametrize("step", [1, 3])
def test_an_ignored_row_is_absent_whatever_its_prediction(name, ignored, dtype, step):
    make, draw = WORK[name]
    y_true, y_pred = draw()
    y_true[::step] = ignored
    spoil(y_pred, slice(None, None, step))
    assert_as_on_the_host(lambda: make(ignore_label=ignored), [y_true.astype(dtype), y_pred])


def test_the_class_axis_of_segmentation_and_a_row_among_its_pixels():
    def make():
        return se.Jaccard(average="macro", class_axis=1)

    logits = np.random.default_rng(0).normal(size=(3, 2, 20, 50))
    masks = (logits[:, 0] > 0).astype(np.uint8)
    assert_as_on_the_host(make, [masks, logits])
    logits[2, 1, 3, 4] = np.inf
    attach(m := make())
    m.update(on_device(masks), on_device(logits))
    with pytest.raises(se.InvalidRow, match=r"y_pred at row 2154 .*inf"):
        m.get()


def test_a_true_class_that_was_masked_out_has_an_infinite_loss():
    y_true, logits = scores()
    logits[5, y_true[5]] = -np.inf
    m = assert_as_on_the_host(lambda: se.LogLoss(from_logits=True), [y_true, logits])
    assert m.get() == np.inf


@pytest.mark.parametrize("noise", [0, 1])
def test_a_spread_keeps_its_digits_far_from_zero(noise):
    y_true, y_pred = numbers()
    batch = [noise * y_true + np.float32(1e6 + 0.1), y_pred + np.float32(1e6)]
    assert_as_on_the_host(se.R2, batch)


def test_rows_that_stand_for_many_do_not_count_as_weighted():
    attach(m := se.Accuracy())
    m.update(*map(on_device, scores()))
    assert_close(m.interval(), fed(se.Accuracy(), *scores()).interval())
    assert m.state_dict() == fed(se.Accuracy(), *scores()).state_dict()


def test_a_partial_state_joins_classes_that_came_in_another_order():
    assert_as_on_the_host(lambda: fed(se.ConfusionMatrix(), [9, 4], [2, 9]), scores())


def test_a_refusal_of_every_row_names_none():
    attach(m := fed(se.Accuracy(), ["cat"], ["dog"]))
    m.update(*map(on_device, scores()))
    with pytest.raises(se.InputError, match=r"text and numbers.*update 2 of") as refusal:
        m.get()
    assert not isinstance(refusal.value, se.InvalidRow)
    assert m.n == 1


NEED_ROWS = {
    "labels of unknown number": (se.Accuracy, labels),
    "columns in another order": (lambda: se.Accuracy(labels=[1, 0, 2, 3, 4, 5]), scores),
    "ranks": (lambda: se.TopKAccuracy(2), scores),
    "a window": (lambda: se.Rolling(se.MAE(), 100), numbers),
    "a bootstrap": (lambda: se.Bootstrap(se.Accuracy(), seed=0), scores),
    "quantiles": (lambda: se.Suite(se.MAE(), se.MedianAE()), numbers),
    "weights": (se.MAE, lambda: [*numbers(), np.arange(ROWS) % 3]),
    "float64, which may be too large": (se.MAE, lambda: np.array(numbers(), float)),
}


@pytest.mark.parametrize(("make", "draw"), NEED_ROWS.values(), ids=NEED_ROWS)
def test_what_a_partial_state_cannot_serve_still_gets_its_rows(make, draw):
    assert_as_on_the_host(make, draw(), small=False)


@each_work
def test_the_queue_keeps_nothing_alive_on_the_device(make, draw):
    batch = [on_device(column) for column in draw()]
    alive = [weakref.ref(column.base) for column in batch]
    attach(m := make())
    m.update(*batch)
    del batch
    gc.collect()
    assert [each() for each in alive] == [None] * len(alive)
    assert m.n == ROWS
