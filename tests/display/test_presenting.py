import math
from datetime import UTC, datetime
from xml.etree import ElementTree

import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib import dates
from sklearn import metrics as sk
from sklearn.calibration import calibration_curve

import streameval as se

RNG = np.random.default_rng(0)
P = RNG.random(300).round(2)
Y = (RNG.random(300) < P).astype(int)
SCORES = RNG.dirichlet(np.ones(12), 600)
CLASSES = np.array([RNG.choice(12, p=row) for row in SCORES])

WRAPPERS = {
    "group": se.GroupBy,
    "column": se.PerColumn,
    "rolling": lambda m: se.Rolling(m, rows=4),
    "window": lambda m: se.TimeWindow(m, period=60),
    "decay": lambda m: se.Decayed(m, half_life=10),
    "bootstrap": lambda m: se.Bootstrap(m, replicates=5, seed=0),
}
NESTS = [(outer, inner) for outer in WRAPPERS for inner in WRAPPERS if outer != inner]


def filled(m, *rows, **keywords):
    m.update(*rows, **keywords)
    return m


def words(m):
    return [line.split() for line in str(m).splitlines()]


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def bars(ax):
    pairs = zip(ax.get_yticklabels(), ax.patches, strict=True)
    return {text.get_text(): bar.get_width() for text, bar in pairs}


def test_a_suite_prints_as_a_table_that_counts_skipped_rows():
    suite = filled(se.Suite(se.MAE(), fit=se.R2(), on_invalid="skip"), [0, 2, None], [1, 2, 0])
    assert str(suite).splitlines() == [
        "Suite (n=2, skipped=1)",
        "metric   value",
        "------  ------",
        "mae     0.5000",
        "fit     0.5000",
    ]


def test_one_number_prints_as_its_repr():
    for m in (se.MAE(), se.Rolling(se.MAE()), se.Suite(se.MAE())["mae"]):
        assert str(m) == repr(m)


def test_a_long_list_by_class_hides_no_single_number():
    suite = se.Suite(se.F1(None), se.Accuracy(), se.Recall(None))
    assert ["accuracy", "1.0000"] in words(filled(suite, range(500), range(500)))


def test_groups_print_what_their_window_now_covers():
    m = se.GroupBy(se.TimeWindow(se.MAE(), period=10))
    by = {"shop": ["a", "a", "a", None], "day": 1}
    m.update([9, 1, 3, 5], [0] * 4, t=[0, 100, 101, 101], by=by)
    assert words(m)[1] == ["shop", "day", "n", "mae"]
    assert words(m)[3:] == [["a", "1", "2", "2.0000"], ["None", "1", "1", "5.0000"]]


def test_columns_print_a_row_each():
    m = se.PerColumn(se.Suite(se.MAE(), se.MSE()), names=["x", "y"])
    m.update([[1, 2], [3, 4]], np.zeros((2, 2)))
    assert m.table().header == ["column", "mae", "mse"]
    assert m.table().rows == [["x", 2, 5], ["y", 3, 10]]


def test_a_bootstrap_prints_its_intervals():
    m = filled(se.Bootstrap(se.Suite(se.F1(None), se.MCC()), seed=0), Y, P > 0.5)
    rows, intervals = m.table().rows, m.interval()
    assert rows[1] == ["f1/1", m.get()["f1"][1], *intervals["f1"][1]]
    assert rows[2] == ["mcc", m.get()["mcc"], *intervals["mcc"]]


def test_pending_rows_are_in_the_title():
    m = se.DelayedLabels(se.Suite(se.MAE()), ttl=60)
    m.predict("id", 1.0, t=0)
    assert "(n=0, pending=1)" in m.table().title


def test_labels_keys_and_names_are_escaped_in_html():
    text = "<img src=x onerror=alert(1)>"
    matrix = filled(se.ConfusionMatrix(pos_label=text), text, text)
    groups = filled(se.GroupBy(se.Suite({text: se.MAE()})), 1, 1, by={text: text})
    for shown in (matrix, matrix.report(), groups):
        page = ElementTree.fromstring(shown._repr_html_())
        assert page.find(".//img") is None
        assert text in page.itertext()


@pytest.mark.parametrize("kind", [se.ConfusionMatrix, se.MCC, se.Suite.multiclass])
def test_the_report_equals_scikit_learns(kind):
    w, guess = np.linspace(0.5, 2, 600), SCORES.argmax(1)
    report = filled(kind(), CLASSES, SCORES, w).report()
    theirs = sk.classification_report(CLASSES, guess, sample_weight=w, output_dict=True)
    accuracy = theirs.pop("accuracy")
    ours = [row[1:] for row in (*report.rows, *report.footer)]
    np.testing.assert_allclose(ours, [list(row.values()) for row in theirs.values()])
    support = np.bincount(CLASSES, w)
    assert report.notes == [
        f"Accuracy is {accuracy:.4f}. Always answering {support.argmax()}, the majority class, "
        f"would get {support.max() / w.sum():.4f}."
    ]


def test_an_undefined_rate_is_nan_in_its_row_and_zero_in_the_average():
    report = filled(se.Suite.binary(0.9), [0, 0, 0, 1], [0.1] * 4).report()
    assert "threshold 0.9" in report.title
    assert math.isnan(report.rows[1][1])
    assert report.footer[0][1] == 0.375


def test_the_reports_averages_are_the_metrics_when_a_named_class_never_occurs():
    kinds = [se.Precision, se.Recall, se.F1]
    members = [kind(average) for average in ("macro", "weighted") for kind in kinds]
    suite = filled(se.Suite(*members, labels=list("abcd")), list("aaab"), list("aacb"))
    macro, weighted = suite.report().footer
    assert [*macro[1:4], *weighted[1:4]] == pytest.approx(list(suite.get().values()))


def test_a_report_pools_groups_and_follows_the_window():
    m = se.GroupBy(se.Bootstrap(se.Rolling(se.F1("macro"), rows=1), replicates=2))
    m.update(["old", "x", "y"], ["old", "x", "x"], by=[1, 1, 2])
    assert [(row[0], row[-1]) for row in m.report().rows] == [("x", 1), ("y", 1)]


def test_a_report_of_no_rows_is_empty():
    assert se.F1(labels=[0, 1]).report().rows == []


@pytest.mark.parametrize("m", [se.MAE(), se.Accuracy(), se.Suite(se.ROCAUC())])
def test_a_report_without_class_counts_says_what_to_use(m):
    with pytest.raises(ValueError, match="ConfusionMatrix"):
        m.report()


def test_a_report_of_columns_asks_for_one():
    with pytest.raises(ValueError, match=r"m\[column\]"):
        se.PerColumn(se.F1()).report()


def test_a_suite_draws_its_first_curve_on_new_axes():
    plt.switch_backend("agg")
    ax = filled(se.Suite.binary(), Y, P).plot()
    plt.close(ax.figure)
    fpr, tpr, _ = sk.roc_curve(Y, P, drop_intermediate=False)
    np.testing.assert_allclose(ax.lines[-1].get_data(), [fpr, tpr])
    assert legend(ax) == [f"roc_auc = {sk.roc_auc_score(Y, P):.4f}"]


def test_the_area_under_the_drawn_steps_is_the_average_precision(ax):
    filled(se.Suite.binary(), Y, P).plot(ax, "average_precision")
    chance, curve = ax.lines
    x, y = curve.get_path().vertices.T
    assert -(np.diff(x) * y[1:]).sum() == pytest.approx(sk.average_precision_score(Y, P))
    assert chance.get_ydata()[0] == pytest.approx(Y.mean())


@pytest.mark.parametrize("kind", [se.ROCAUC, se.AveragePrecision])
def test_one_against_rest_draws_the_commonest_classes(kind, ax):
    m = filled(kind(average=None), CLASSES, SCORES)
    m.plot(ax)
    commonest = sorted(np.argsort(-np.bincount(CLASSES), kind="stable")[:10])
    assert legend(ax) == [f"{key}: {m.get()[key]:.4f}" for key in commonest]
    assert "Of 12, the 10" in ax.get_title()


def test_a_micro_average_is_one_curve(ax):
    filled(se.ROCAUC("micro"), CLASSES, SCORES).plot(ax)
    x, y = ax.lines[-1].get_data()
    assert np.trapezoid(y, x) == pytest.approx(
        sk.roc_auc_score(np.eye(12)[CLASSES], SCORES, average="micro")
    )


def test_calibration_draws_the_reliability_curve(ax):
    filled(se.CalibrationError(bins=4), Y, P).plot(ax)
    np.testing.assert_allclose(ax.lines[-1].get_data(), calibration_curve(Y, P, n_bins=4)[::-1])


def test_a_rolling_median_draws_the_errors_it_covers(ax):
    filled(se.Rolling(se.MedianAE(), rows=2), [99, 1, -3], [0, 0, 0]).plot(ax)
    assert ax.lines[0].get_xydata().tolist() == [[0, 0], [1, 0.5], [3, 1]]
    assert legend(ax) == ["median_ae = 2.0000"]


def test_a_confusion_matrix_has_the_truth_in_rows(ax):
    filled(se.ConfusionMatrix(), ["a", "a", "b"], ["a", "b", "b"]).plot(ax)
    assert ax.images[0].get_array().tolist() == [[0.5, 0.5], [0, 1]]


def test_a_rate_by_class_draws_bars_with_their_support(ax):
    filled(se.Recall(None), ["a", "a", "b"], ["a", "b", "b"]).plot(ax)
    assert bars(ax) == {"a (n=2)": 0.5, "b (n=1)": 1}


@pytest.mark.parametrize("name", ["mse", "n", "time", "column", "group"])
def test_groups_draw_the_named_member_whatever_it_is_called(name, ax):
    m = se.GroupBy(se.Suite(se.MAE(), {name: se.MSE()}))
    filled(m, [1, 3, 4], [0, 0, 0], by=["a", "a", "b"]).plot(ax, name)
    assert bars(ax) == {"a (n=2)": 5, "b (n=1)": 16}


def test_columns_draw_a_bar_each(ax):
    filled(se.PerColumn(se.Suite.regression(), names=["x", "y"]), [[1, 2]], [[0, 0]]).plot(ax)
    assert bars(ax) == {"x": 1, "y": 2}
    assert ax.get_title() == "rmse by column"


@pytest.mark.parametrize("nest", [("group", "window"), ("window", "group")])
def test_a_window_of_groups_draws_a_line_for_each(nest, ax):
    m = WRAPPERS[nest[0]](WRAPPERS[nest[1]](se.MAE()))
    filled(m, [1, 2, 3, 4], [0] * 4, t=[10, 11, 15, 11], by=["a", "a", "a", "b"]).plot(ax)
    assert legend(ax) == ["a", "b"]
    np.testing.assert_equal(ax.lines[0].get_ydata(), [1, 2, math.nan, 3])
    assert dates.num2date(ax.lines[1].get_xdata()[0]) == datetime.fromtimestamp(11, UTC)


@pytest.mark.parametrize(("outer", "inner"), NESTS)
def test_every_nest_prints_and_draws(outer, inner, ax):
    m = WRAPPERS[outer](WRAPPERS[inner](se.Suite(se.MedianAE(), se.MAE())))
    assert "n=0" in str(m)
    with pytest.raises(ValueError, match="no rows"):
        m.plot(ax)
    shape = (3, 2) if "column" in (outer, inner) else 3
    keywords = {"t": [1, 2, 3], "by": ["a", "b", "a"]}
    m.update(np.full(shape, 7), np.zeros(shape), **{word: keywords[word] for word in m.keywords})
    assert "7.0000" in str(m)
    assert "7.0000" in m._repr_html_()
    m.plot(ax)
    drawn = [bar.get_width() for bar in ax.patches] + [line.get_xydata() for line in ax.lines]
    assert any(np.isclose(part, 7).any() for part in drawn)


@pytest.mark.parametrize(
    ("m", "name", "message"),
    [
        (se.MAE(), None, "mae has nothing to draw"),
        (se.Suite.binary(), "f1", "f1 has nothing to draw"),
        (se.Suite.binary(), "auc", "choose from roc_auc, average_precision"),
        (se.PerColumn(se.MAE()), "rmse", "choose from mae/0"),
        (se.ROCAUC(), None, "both classes"),
    ],
)
def test_a_refused_plot_says_why_and_opens_no_figure(m, name, message):
    before = plt.get_fignums()
    with pytest.raises(ValueError, match=message):
        filled(m, [1, 1], [0.2, 0.4]).plot(name=name)
    assert plt.get_fignums() == before
