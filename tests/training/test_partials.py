"""A long batch that reaches the host as a partial state counts as its rows would."""

import gc
import weakref

import numpy as np
import pytest
from scipy import special

import streameval as se
from streameval.device import partials
from streameval.device import queue as queues
from tests.checks import assert_close, assert_same, fed
from tests.subjects import SUBJECTS, for_each
from tests.training.devices import attach, numbers_on_device, on_device, queued

pytestmark = [
    pytest.mark.usefixtures("always_partial"),
    pytest.mark.filterwarnings("ignore::RuntimeWarning:streameval.(device|intake.reduction)"),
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


def probabilities():
    y_true, logits = scores()
    return y_true, special.softmax(logits, 1)


def binary():
    y_true, logits = scores(2)
    return y_true.astype(np.float32), special.expit(logits[:, 0])


def binary_logits():
    y_true, logits = scores(2)
    return 2 * y_true - 1, logits[:, 0]


def weighted(draw):
    return lambda: [*draw(), np.arange(ROWS) % 4 / 2 + (np.arange(ROWS) % 1700 == 0)]


def suite(*members, **options):
    return lambda **more: se.Suite(*members, **options, **more)


def sizes():
    """Zeros among them, which percentages treat apart."""
    return list(np.abs(np.array(numbers(), float)).round(1))


STATED = se.LogLoss(), se.Brier(), se.CalibrationError()
OF_SIZES = se.MAPE(skip_zeros=True), se.SMAPE(), se.MSLE(), se.MaxError(), se.PearsonR(), se.Huber()
CUT = se.F1(threshold=0.3), se.NormalizedEntropy(), *STATED

# Each is an accumulator and its arguments.
WORK = {
    "matrix": (se.ConfusionMatrix, scores),
    "accuracy": (se.Accuracy, scores),
    "logits": (lambda **o: se.Suite.multiclass(from_logits=True, **o), scores),
    "many logits": (suite(se.TopKAccuracy(2), *STATED, from_logits=True), lambda: scores(99)),
    "probabilities": (suite(se.Accuracy(), *STATED), probabilities),
    "numbered columns": (lambda **o: se.Jaccard(average=None, labels=range(6), **o), scores),
    "two columns": (lambda **o: se.Jaccard(labels=[0, 1], **o), lambda: scores(2)),
    "labels": (lambda **o: se.Suite.multiclass(scores=False, labels=range(6), **o), labels),
    "two labels": (lambda **o: se.F1(labels=[0, 1], **o), lambda: labels(2)),
    "binary scores": (suite(*CUT), binary),
    "binary logits": (suite(*CUT, from_logits=True, labels=[-1, 1]), binary_logits),
    "logits as labels": (lambda **o: se.MCC(from_logits=True, labels=[-1, 1], **o), binary_logits),
    "regression": (se.Suite.regression, numbers),
    "other losses": (suite(*OF_SIZES, se.Pinball(0.9), se.ExplainedVariance()), sizes),
    "mean": (se.Mean, lambda: numbers()[:1]),
}
each_work = pytest.mark.parametrize(("make", "draw"), WORK.values(), ids=WORK)


def spoil(column, rows):
    column[rows] = np.nan if column.dtype.kind == "f" else 111


def assert_as_on_the_host(make, batch, small=True, tolerance=1e-12):
    m, expected = make(), make()
    transport = attach(m)
    for _ in range(2):
        m.update(*map(on_device, batch))
        expected.update(*batch)
    assert transport.waits == 0
    assert_same(m, expected, tolerance)
    assert all(copy.values.shape[-1] != batch[0].size for copy in transport.copies) == small
    assert (m.counted, m.skipped) == (expected.counted, expected.skipped)
    assert_same(se.from_state_dict(m.state_dict()), expected, tolerance)
    return m


@for_each(SUBJECTS)
@pytest.mark.parametrize("weights", [False, True])
def test_every_metric_and_wrapper_gives_the_result_of_the_host(subject, weights):
    rows = subject.rows(60).weighted() if weights else subject.rows(60)
    m, expected = queued(subject.make()), subject.make()
    for batch in (rows[:35], rows[35:]):
        batch.into(m, numbers_on_device)
        batch.into(expected)
    assert_same(m, expected)


@each_work
def test_only_a_partial_state_leaves_the_device(make, draw):
    assert assert_as_on_the_host(make, draw()).n == 2 * ROWS


@each_work
def test_weights_stay_on_the_device_too(make, draw):
    batch = weighted(draw)()
    spoil(
        batch[0], np.flatnonzero(batch[-1] == 0)
    )  # a row of weight 0 is absent, whatever it holds
    assert_as_on_the_host(make, batch)
    batch[-1][[5, 6, 7]] = -1, np.nan, 1e101
    assert assert_as_on_the_host(lambda: make(on_invalid="skip"), batch).skipped == 6


@pytest.mark.parametrize("w", [2.5, 1, on_device(0.5), on_device([1, 0, 3]), np.arange(3)], ids=str)
def test_one_weight_for_the_batch_or_for_each_image(w):
    m, expected = (se.Jaccard(average="macro", class_axis=1) for _ in range(2))
    logits = np.random.default_rng(0).normal(size=(3, 4, 20, 50))
    masks = (logits[:, 0] > 0).astype(np.uint8)
    queued(m).update(on_device(masks), on_device(logits), w)
    assert m.state_dict() == fed(expected, masks, logits, np.asarray(w)).state_dict()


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
    assert assert_as_on_the_host(lambda: make(on_invalid="skip"), batch, step > 1).skipped > 0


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
    batch = y_true.astype(dtype), y_pred
    assert_as_on_the_host(lambda: make(ignore_label=[ignored, 1]), batch, step > 1)


def test_a_number_may_be_ignored():
    assert_as_on_the_host(lambda: se.MAE(ignore_label=[0.1, 1, 2]), sizes())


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


def test_a_constant_has_no_spread_whatever_its_weights():
    w = np.random.default_rng(0).random(ROWS)
    assert np.isnan(assert_as_on_the_host(se.R2, [np.full(ROWS, 0.1), w, w]).get())


def test_a_float64_that_is_finite_may_still_be_too_large():
    batch = sizes()
    batch[1][40] = 1e101
    with pytest.raises(se.InvalidRow, match="y_pred at row 40"):
        fed(queued(se.MAE()), *map(on_device, batch)).get()


def test_the_table_of_pairs_grows_to_hold_the_labels_that_have_come():
    m, expected = se.ConfusionMatrix(), se.ConfusionMatrix()
    transport, small = attach(m), []
    for low, classes in [(0, 6), (-1, 30), (-5, 70), (-5, 70), (-5, 70), (0, 6)]:
        batch, transport.copies[:] = [each + low for each in labels(classes)], []
        transport.deliver()
        assert_same(fed(m, *map(on_device, batch)), fed(expected, *batch))
        small.append(all(copy.values.size != ROWS for copy in transport.copies))
    assert small == [True, True, False, False, True, True]


def test_a_batch_keeps_its_place_while_its_rows_are_fetched_and_update_does_not_wait():
    transport = attach(m := se.Accuracy())
    for scale in (1000, 1, 1):
        m.update(*(on_device(scale * each) for each in labels()))
        assert (m._state.context.counted, transport.waits) == (0, 0)
        transport.deliver(2)
    assert_same(m, fed(se.Accuracy(), *np.tile(labels(), 3)))


def test_the_copy_on_the_device_lives_until_its_rows_have_arrived():
    transport = attach(m := se.Accuracy())
    m.update(*(on_device(1000 * each) for each in labels()))
    alive = weakref.ref(m._state.queue.batches[0].arguments.given["y"])
    transport.deliver()
    m.update([0], [0])
    gc.collect()
    assert alive() is not None and m.n == ROWS + 1
    assert alive() is None


def test_attempts_that_keep_failing_become_rare():
    y_true, y_pred = labels()
    y_true[0] = 7  # between two of the labels, so only the host can tell that it is not one
    m, attempts = queued(se.Accuracy(labels=[*range(6), 9], on_invalid="skip")), 0
    for _ in range(30):
        m.update(on_device(y_true), on_device(y_pred))
        attempts += isinstance(m._state.queue.batches[0].arguments, partials.Partial)
        m.get()
    assert (attempts, m.skipped, m.n) == (4, 30, 30 * (ROWS - 1))


def test_the_copies_on_the_device_count_towards_the_bound_of_the_queue(monkeypatch):
    monkeypatch.setattr(queues, "MAX_BYTES", 20 * ROWS)
    attach(m := se.MAE())
    for _ in range(5):
        m.update(*map(on_device, numbers()))
    assert len(m._state.queue.batches) == 2


REFUSED = {
    "a third label": (se.F1, labels),
    "a third label beside scores": (se.LogLoss, lambda: (labels()[0], binary()[1])),
    "a third label beside two columns": (se.F1, lambda: (labels()[0], scores(2)[1])),
    "fractions as labels": (se.Accuracy, binary),
    "labels as logits": (lambda **o: se.F1(from_logits=True, **o), lambda: labels(2)),
    "six columns for two classes": (se.F1, scores),
}


@pytest.mark.parametrize(("make", "draw"), REFUSED.values(), ids=REFUSED)
def test_a_mistake_of_set_up_is_refused_as_on_the_host_and_never_skipped(make, draw):
    with pytest.raises(se.InputError) as at_once:
        make(on_invalid="skip").update(*draw())
    m = fed(queued(make(on_invalid="skip")), *map(on_device, draw()))
    with pytest.raises(se.InputError) as late:
        m.get()
    assert str(late.value).startswith(str(at_once.value))
    assert m.state_dict() == make(on_invalid="skip").state_dict()


def test_rows_that_stand_for_many_do_not_count_as_weighted():
    attach(m := se.Accuracy())
    m.update(*map(on_device, scores()))
    assert_close(m.interval(), fed(se.Accuracy(), *scores()).interval())
    assert m.state_dict() == fed(se.Accuracy(), *scores()).state_dict()


def test_a_partial_state_joins_classes_that_came_in_another_order():
    assert_as_on_the_host(lambda: fed(se.ConfusionMatrix(), [9, 4], [2, 9]), scores())


def test_numbers_do_not_join_labels_that_are_text():
    attach(m := fed(se.Accuracy(), ["cat"], ["dog"]))
    for batch in (scores(), labels()):
        m.update(*map(on_device, batch))
        with pytest.raises(se.InputError, match=r"text and numbers.*left out whole"):
            m.get()
    assert m.n == 1


NEED_ROWS = {
    "columns in another order": (lambda: se.Accuracy(labels=[1, 0, 2, 3, 4, 5]), scores),
    "a window": (lambda: se.Rolling(se.MAE(), 100), numbers),
    "a bootstrap": (lambda: se.Bootstrap(se.Accuracy(), seed=0), scores),
    "every score": (lambda: se.ROCAUC(max_bins=None), binary),
    "a weighted histogram": (se.ROCAUC, weighted(binary)),
}


@pytest.mark.parametrize(("make", "draw"), NEED_ROWS.values(), ids=NEED_ROWS)
def test_what_a_partial_state_cannot_serve_still_gets_its_rows(make, draw):
    assert_as_on_the_host(make, draw(), small=False)


@each_work
def test_the_queue_keeps_none_of_the_callers_arrays_alive(make, draw):
    batch = [on_device(column) for column in draw()]
    alive = [weakref.ref(column.base) for column in batch]
    attach(m := make())
    m.update(*batch)
    del batch
    gc.collect()
    assert [each() for each in alive] == [None] * len(alive)
    assert m.n == ROWS
