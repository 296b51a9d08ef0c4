"""Faults that users of other metric libraries have met, each with its right value."""

import math

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import streameval as se
from tests.checks import fed, refused, relative
from tests.rows import Rows


@pytest.fixture(params=["batch", "singly"])
def value(request):
    """The value of a metric over some rows, which come as one batch or one by one."""

    def value_of(metric, y_true, y_pred, w=None):
        if request.param == "batch":
            return fed(metric, y_true, y_pred, w).get()
        for i, row in enumerate(zip(y_true, y_pred, strict=True)):
            metric.update(*row, None if w is None else w[i])
        return metric.get()

    return value_of


def test_scores_crowded_near_zero_keep_their_order(value):
    assert value(se.ROCAUC(), [0, 0, 1, 1], [0.001, 0.002, 0.003, 0.004]) == 1


def test_scores_outside_the_unit_interval_are_not_guessed_to_be_logits(value):
    assert value(se.ROCAUC(), [0, 0, 1, 1], [-2, 0.9, 1.1, 2]) == 1


def test_auc_of_one_class_is_undefined(value):
    assert math.isnan(value(se.ROCAUC(), [1, 1, 1], [0.1, 0.5, 0.9]))


def test_nan_scores_are_refused(value):
    with pytest.raises(ValueError, match="y_pred"):
        value(se.ROCAUC(), [0, 1], [math.nan, math.nan])


def test_tied_scores_are_worth_chance(value):
    y, scores = [1] + [0] * 9, [0.7] * 10
    assert value(se.AveragePrecision(), y, scores) == relative(0.1)
    assert value(se.ROCAUC(), y, scores) == 0.5


@pytest.mark.parametrize("w", [None, [0.25] * 4])
def test_r2_survives_a_large_offset_and_small_weights(value, w):
    y = np.float32(1e5) + np.arange(4, dtype=np.float32)
    assert value(se.R2(), y, y + np.float32(0.5), w) == relative(0.8)


def test_a_first_row_of_weight_zero_is_absent(value):
    y = np.array([-1e9, 1e5, 1e5 + 1, 1e5 + 2, 1e5 + 3])
    metric = se.R2()
    assert value(metric, y, y + 0.5, [0, 1, 1, 1, 1]) == relative(0.8)
    assert metric.n == 4


def test_r2_survives_small_units(value):
    y = np.array([0.001, 0.002, 0.003, 0.004])
    assert value(se.R2(), y, y + 0.001) == relative(0.2)


def test_r2_of_a_constant_target_is_undefined(value):
    assert math.isnan(value(se.R2(), [0.1] * 3, [0.2] * 3))


def test_unsigned_input_does_not_wrap(value):
    assert value(se.MAE(), np.uint8([30, 10]), np.uint8([10, 30])) == 20


def test_half_precision_does_not_overflow(value):
    assert value(se.MSE(), np.float16([300, 300]), np.float16([0, 0])) == 90000


@pytest.mark.large
def test_counts_do_not_stall_in_a_long_stream():
    ones = np.ones(2**24, np.uint8)
    metric = fed(se.Accuracy(), ones, ones)
    for _ in range(1000):
        metric.update(1, 0)
    assert metric.get() == 2**24 / (2**24 + 1000)
    assert metric.n == 2**24 + 1000


def test_a_column_against_a_vector_is_not_broadcast(value):
    assert value(se.MSE(), [1, 2, 3], [[1], [2], [3]]) == 0


def test_mape_of_a_zero_truth_is_infinite_unless_skipped(value):
    assert value(se.MAPE(), [0, 2], [1, 1]) == math.inf
    assert value(se.MAPE(skip_zeros=True), [0, 2], [1, 1]) == 50


def test_a_probability_of_one_is_in_the_top_calibration_bin(value):
    assert value(se.CalibrationError(bins=10), [1, 0], [0.92, 1]) == relative(0.46)


def test_a_spike_leaves_no_trace_in_a_window(value):
    assert value(se.Rolling(se.MSE(), rows=2), [1e9, 1, 1], [0, 0, 0]) == 1


def test_a_window_counts_rows_and_not_calls():
    window = fed(se.Rolling(se.MSE(), rows=2), [3, 3, 3, 3], [0, 0, 0, 0])
    assert fed(window, [0, 0], [0, 0]).get() == 0


def test_a_row_older_than_the_window_is_late():
    window = fed(se.TimeWindow(se.MAE(), period=10), 1, 0, t=100)
    window.update(9, 0, t=0)
    assert (window.get(), window.late) == (1, 1)


def test_numbers_against_text_are_refused(value):
    metric = se.Accuracy()
    with refused(metric):
        value(metric, [1, 0, 1], ["1", "0", "1"])


def test_zero_can_be_the_positive_label(value):
    assert value(se.ROCAUC(pos_label=0), [0, 0, 1, 1], [0.9, 0.8, 0.2, 0.1]) == 1


def test_shards_of_unequal_size_need_no_padding():
    assert se.merge([fed(se.MAE(), [3, 0], [0, 0]), fed(se.MAE(), [0], [0])]).get() == 1


def test_a_shard_with_no_rows_does_not_spoil_a_merge():
    shards = [fed(se.ROCAUC(), [0, 1], [0.25, 0.75]), se.ROCAUC()]
    assert se.merge(shards).get() == se.merge(shards[::-1]).get() == 1


def test_a_read_is_not_cached_across_a_merge():
    metric = fed(se.MAE(), 1, 0)
    assert metric.get() == 1
    assert metric.merge(fed(se.MAE(), 3, 0)).get() == 2


def test_suite_members_share_only_equal_summaries(value):
    suite = se.Suite(low=se.Recall(threshold=0.3), high=se.Recall(threshold=0.7))
    assert value(suite, [1, 1], [0.9, 0.5]) == {"low": 1, "high": 0.5}


def test_a_checkpoint_keeps_the_rows(tmp_path):
    fed(se.MAE(), 3, 0).save(tmp_path / "mae.json")
    assert fed(se.load(tmp_path / "mae.json"), 1, 0).get() == 2


def test_a_reused_buffer_does_not_change_the_value():
    buffer = np.array([0.2, 0.8])
    metric = fed(se.ROCAUC(), [0, 1], buffer)
    buffer[:] = 0.8, 0.2
    assert metric.get() == 1


def test_a_class_missing_from_a_dict_has_probability_zero(value):
    loss = value(se.LogLoss(), ["c"], [{"a": 0.5, "b": 0.5}])
    assert loss == relative(-math.log(np.finfo(float).eps))


def test_labels_one_and_two_need_a_positive_label(value):
    y, scores = [1, 1, 2, 2], [0.1, 0.2, 0.8, 0.9]
    with pytest.raises(ValueError, match="pos_label"):
        value(se.ROCAUC(), y, scores)
    assert value(se.ROCAUC(pos_label=2), y, scores) == 1


def test_one_hot_truth_is_refused():
    metric, hot = se.Accuracy(), np.eye(10)
    with refused(metric, "argmax"):
        metric.update(hot, np.roll(hot, 1, axis=1))


@pytest.mark.large
def test_a_tight_cluster_among_spread_scores_is_resolved():
    rng = np.random.default_rng(0)
    position = rng.random(500_000)
    y = rng.random(500_000) < position
    scores = np.where(rng.random(500_000) < 0.95, 0.3 + 2e-5 * (position - 0.5), position)
    assert abs(Rows(y, scores).into(se.ROCAUC()).get() - roc_auc_score(y, scores)) < 1e-5
