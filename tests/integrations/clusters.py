"""What `evaluate` must do on any engine. The Dask and Spark tests each inherit all of it."""

import os
from datetime import timedelta

import numpy as np
import pyarrow as pa
import pytest
from sklearn import metrics as sk

import streameval as se

N = 600


def make_table():
    """Rows whose mean, classes and groups change along the table, so that partitions differ."""
    rng = np.random.default_rng(0)
    y = np.linspace(1e5, 1e5 + 50, N) + rng.normal(size=N)
    clicked = rng.random(N) < np.linspace(0, 0.8, N)
    kind = np.sort(rng.integers(0, 3, N))
    scores = rng.dirichlet([1, 1, 1], N)
    animals = np.array(["cat", "dog", "émeu"])
    gaps = rng.random((3, N)) < 0.1
    return pa.table(
        {
            "y": y,
            "yhat": y + rng.normal(size=N),
            "weight": rng.integers(0, 4, N) / 2,
            "clicked": clicked,
            "p": np.clip(0.2 * clicked + 0.8 * rng.random(N), 0, 1),
            "kind": kind,
            "animal": animals[kind],
            "guess": animals[scores.argmax(axis=1)],
            "scores": scores.tolist(),
            **{f"p{i}": scores[:, i] for i in range(3)},
            "relevance": [(row[: 1 + i % 3] > 0.3).tolist() for i, row in enumerate(scores)],
            "ranked": [(row[: 1 + i % 3] % 0.1).tolist() for i, row in enumerate(scores)],
            "tags": (np.eye(3)[kind] + scores > 0.4).tolist(),
            "smoothed": (0.9 * np.eye(3)[kind] + 0.1 / 3).tolist(),
            "country": np.sort(rng.choice(["FR", "NO", "PE"], N)),
            "at": pa.array(1_700_000_000 + 60 * np.arange(N), pa.timestamp("s", "UTC")).cast(
                pa.timestamp("us", "UTC")
            ),
            "some y": pa.array(y, mask=gaps[0]),
            "some.kind": pa.array(kind, mask=gaps[0]),
            "some `scores`": pa.array(scores.tolist(), mask=gaps[1]),
            "some country": pa.array(rng.choice(["FR", "NO"], N), mask=gaps[2]),
            # Neighbours that float64 cannot tell apart, as a reader that fills nulls with NaN has.
            "some id": pa.array(2**60 + kind, mask=gaps[2]),
        }
    )


TABLE = make_table()
COLUMN = {name: TABLE[name].to_pylist() for name in TABLE.column_names}
CUTS = [0, 0, 1, 150, 150, 420, N, N]
"""Partitions of unequal size, with an empty one first, inside and last."""

HOUR = timedelta(hours=1)
CLICKS = {"y_true": "clicked", "y_pred": "p"}
CASES = {
    "ranked lists": (se.Suite.ranking(2), {"y_true": "relevance", "y_pred": "ranked"}),
    "ranked index": (se.MRR(), {"y_true": "kind", "y_pred": "scores", "w": "weight"}),
    "scaled": (se.Suite(se.MASE(), se.RMSSE()), {"scale": "p0", "squared_scale": "p1"}),
    "ensemble": (se.CRPS(on_invalid="skip"), {"y_true": "p", "y_pred": "some `scores`"}),
    "tags": (
        se.Suite.multilabel(on_invalid="skip"),
        {"y_true": "tags", "y_pred": "some `scores`", "w": "weight"},
    ),
    "soft classes": (se.Suite.multiclass(soft=True), {"y_true": "smoothed", "y_pred": "scores"}),
    "soft sides": (se.Suite.binary(soft=True), {"y_true": "p0", "y_pred": "p"}),
    "clusters": (se.AdjustedMutualInfo(), {"y_true": "guess", "y_pred": "kind"}),
    "regression": (se.Suite.regression(), {"w": "weight"}),
    "binary": (se.Suite.binary(), CLICKS),
    "text labels": (se.ConfusionMatrix(), {"y_true": "animal", "y_pred": "guess"}),
    "a list column": (se.Suite.multiclass(), {"y_true": "kind", "y_pred": "scores"}),
    "groups": (se.GroupBy(se.ROCAUC()), {**CLICKS, "by": "country"}),
    "window": (se.GroupBy(se.TimeWindow(se.R2(), 5 * HOUR, HOUR)), {"by": "country", "t": "at"}),
    "decay": (se.Decayed(se.RMSE(), half_life=HOUR), {"t": "at"}),
    "null numbers": (se.R2(on_invalid="skip"), {"y_true": "some y"}),
    "null labels and lists": (
        se.LogLoss(on_invalid="skip"),
        {"y_true": "some.kind", "y_pred": "some `scores`"},
    ),
    "null text keys": (se.GroupBy(se.MAE()), {"by": "some country"}),
    "null integer keys": (se.GroupBy(se.MAE()), {"by": "some id"}),
    "one column twice": (
        se.GroupBy(se.Accuracy()),
        dict.fromkeys(["y_true", "y_pred", "by"], "kind"),
    ),
}


def in_one_process(metric, y_true="y", y_pred="yhat", **keywords):
    expected = metric.fresh()
    expected.update(TABLE[y_true], TABLE[y_pred], **{k: TABLE[c] for k, c in keywords.items()})
    return expected


def assert_same(found, expected):
    assert type(found) is type(expected)
    assert (found.n, found.skipped) == (expected.n, expected.skipped)
    assert found.n > 0
    assert found.flat() == pytest.approx(expected.flat(), rel=1e-12, abs=1e-12, nan_ok=True)


class EvaluateLaws:
    """Needs the fixtures `evaluate`, and `split(table, cuts)`, which gives the engine's frame."""

    @pytest.fixture(scope="class")
    @classmethod
    def frame(cls, split):
        return split(TABLE, CUTS)

    @pytest.mark.parametrize("case", CASES)
    def test_equals_one_process(self, evaluate, frame, case):
        metric, columns = CASES[case]
        assert_same(evaluate(metric, frame, **columns), in_one_process(metric, **columns))
        assert metric.n == 0

    def test_class_scores_in_several_columns(self, evaluate, frame):
        expected = sk.log_loss(COLUMN["kind"], COLUMN["scores"])
        in_order = evaluate(se.LogLoss(), frame, "kind", ["p0", "p1", "p2"])
        named = se.LogLoss(labels=["émeu", "cat", "dog"])
        by_label = evaluate(named, frame, "animal", ["p2", "p0", "p1"])
        assert (in_order.get(), by_label.get()) == pytest.approx((expected, expected), rel=1e-12)

    def test_several_outputs_are_matched_to_their_names(self, evaluate, frame):
        found = evaluate(
            se.PerColumn(se.MAE(), names=["p0", "y"]), frame, ["y", "p0"], ["yhat", "p1"]
        )
        assert found.get() == pytest.approx(
            {
                "y": sk.mean_absolute_error(COLUMN["y"], COLUMN["yhat"]),
                "p0": sk.mean_absolute_error(COLUMN["p0"], COLUMN["p1"]),
            }
        )

    def test_a_flat_table_is_not_taken_for_one_query_a_partition(self, evaluate, frame):
        with pytest.raises(ValueError, match="group by the query"):
            evaluate(se.NDCG(), frame, "clicked", "p")

    def test_a_scale_is_asked_for_before_any_work(self, evaluate, frame):
        with pytest.raises(TypeError, match="needs scale="):
            evaluate(se.MASE(), frame)
        with pytest.raises(TypeError, match="scale= is not used"):
            evaluate(se.MAE(), frame, scale="p")

    def test_models_are_compared_with_units_that_span_partitions(self, evaluate, frame):
        race = se.Compare(se.Brier(), ["p0", "p"])
        found = evaluate(race, frame, "clicked", unit="weight")
        renamed = evaluate(race, frame, "clicked", {"p0": "p", "p": "p0"}, unit="weight")
        race.update(COLUMN["clicked"], COLUMN, unit=COLUMN["weight"])
        assert found.interval()["p"] == pytest.approx(race.interval()["p"])
        assert renamed.difference()["p"] == pytest.approx(-race.difference()["p"])
        with pytest.raises(se.InvalidRow, match="in column 'y'"):
            evaluate(race.fresh(), frame, "clicked", {"p0": "p0", "p": "y"})
        with pytest.raises(TypeError, match="the column of each"):
            evaluate(race.fresh(), frame, "clicked", "p")

    def test_several_keys(self, evaluate, frame):
        keys = ["country", "some id"]
        expected = se.GroupBy(se.MAE())
        expected.update(COLUMN["y"], COLUMN["yhat"], by={key: COLUMN[key] for key in keys})
        found = evaluate(se.GroupBy(se.MAE()), frame, by=keys)
        assert_same(found, expected)
        assert found.records()[0].keys() == expected.records()[0].keys()

    def test_a_mean_needs_no_prediction(self, evaluate, split):
        frame = split(TABLE.select(["p", "weight"]), [0, 100, N])
        found = evaluate(se.Mean(), frame, "p", w="weight")
        assert found.get() == pytest.approx(np.average(COLUMN["p"], weights=COLUMN["weight"]))

    def test_a_loss_defined_on_the_spot_travels(self, evaluate, frame):
        class Overshoot(se.MeanLoss):
            def loss(self, y_true, y_pred):
                return np.maximum(y_pred - y_true, 0)

        assert_same(evaluate(Overshoot(), frame), in_one_process(Overshoot()))

    def test_no_rows_give_an_empty_accumulator_that_takes_more(self, evaluate, split):
        found = evaluate(se.MAE(), split(TABLE, [0, 0, 0]))
        assert found.n == 0
        found.update(0, 2)
        assert found.get() == 2

    def test_more_partitions_than_one_merge_takes(self, evaluate, split):
        frame = split(TABLE.select(["y", "yhat"]), [*range(0, N, 9), N])
        assert_same(evaluate(se.R2(), frame), in_one_process(se.R2()))

    def test_each_partition_has_its_own_bootstrap_stream(self, evaluate, split):
        # With one stream, ten copies of the same rows would give the interval of one copy.
        part = TABLE.select(["y", "yhat"]).slice(0, 100)
        frame = split(pa.concat_tables([part] * 10), range(0, 1001, 100))
        metric = se.Bootstrap(se.MAE(), replicates=400, seed=7)
        low, high = evaluate(metric, frame).interval()
        errors = np.abs(part["y"].to_numpy() - part["yhat"].to_numpy())
        assert high - low == pytest.approx(2 * 1.96 * errors.std() / np.sqrt(1000), rel=0.2)
        assert evaluate(metric, frame).interval() == (low, high)

    def test_a_task_that_dies_halfway_is_counted_once(self, evaluate, frame, tmp_path):
        marker = str(tmp_path / "died")
        last = COLUMN["y"][CUTS[-3] - 1]

        class DiesOnce(se.MeanLoss):
            def loss(self, y_true, y_pred):
                if last in y_true and not os.path.exists(marker):
                    os.mkdir(marker)
                    os._exit(1)
                return np.abs(y_true - y_pred)

        found = evaluate(DiesOnce(), frame)
        assert os.path.exists(marker)
        assert found.n == N
        assert found.get() == pytest.approx(in_one_process(se.MAE()).get(), rel=1e-12)

    def test_an_invalid_row_is_named(self, evaluate, split):
        truths = [1.0] * N
        truths[400] = None
        frame = split(pa.table({"price": truths, "yhat": COLUMN["yhat"]}), CUTS)
        with pytest.raises(se.InvalidRow, match=r"column 'price' of partition 4") as caught:
            evaluate(se.MAE(), frame, "price")
        assert (caught.value.argument, caught.value.row) == ("y_true", 400 - CUTS[4])
        assert 'on_invalid="skip"' in caught.value.reason

    def test_labels_that_clash_only_across_partitions_are_refused(self, evaluate, split):
        frame = split(pa.table({"y": ["a", "b"], "yhat": ["yes", "yes"]}), [0, 1, 2])
        with pytest.raises(ValueError, match="average="):
            evaluate(se.F1(pos_label="yes"), frame)

    def test_a_wrong_name_lists_the_columns(self, evaluate, frame):
        with pytest.raises(ValueError, match=r"y_pred='score' is not a column.*'yhat'"):
            evaluate(se.MAE(), frame, y_pred="score")

    def test_a_frame_of_another_library_is_refused(self, evaluate):
        with pytest.raises(TypeError, match=r"call metric\.update"):
            evaluate(se.MAE(), TABLE.to_pandas())
