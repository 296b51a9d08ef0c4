"""Suite: many metrics over the same rows."""

import math

import pytest

import streameval as se
from tests.checks import assert_close, assert_same, fed, refused, state_of, unchanged
from tests.rows import FORMS
from tests.subjects import SINGLES, SUITES, for_each

NUMBERS = FORMS["numbers"].rows(30)


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_every_metric_of_a_form_gives_in_one_suite_what_it_gives_alone(form):
    singles = [s for s in SINGLES if s.form is form and s.cls is not se.KLDivergence]
    if form.classes == 2:  # a suite is binary or multiclass, and top-k is always the second
        singles = [s for s in singles if s.cls is not se.TopKAccuracy]
    members = {single.name: single.make() for single in singles}
    rows = form.rows(50).weighted()
    suite = rows[:30].into(se.Suite(**members))
    suite.merge(rows[30:].singly_into(suite.fresh()))
    assert_close(suite.get(), {name: rows.into(m).get() for name, m in members.items()})


@for_each(SUITES)
def test_each_member_reads_as_the_metric_would_alone(subject):
    rows = subject.rows(40).weighted()
    suite = rows.into(subject.make())
    assert list(suite.names) == list(suite.get())
    for name in suite.names:
        alone = rows.into(suite[name].fresh())
        assert_same(suite[name], alone)
        assert_same(suite[name].copy(), alone)
        assert_same(se.from_state_dict(suite[name].state_dict()), alone)
        assert_close(suite.get()[name], alone.get())


def test_ordered_classes_can_be_scored_as_labels_and_as_numbers():
    suite = fed(se.Suite(se.MAE(), se.Accuracy()), [1, 2, 5, 3], [1, 4, 5, 3])
    assert fed(suite, 4, 1).get() == {"mae": 1, "accuracy": 0.6}


def test_members_are_named_by_metric_or_by_keyword():
    suite = NUMBERS.into(se.Suite(se.MAE(), se.RMSE(), fit=se.R2()))
    assert list(suite.get()) == ["mae", "rmse", "fit"]
    assert list(suite.flat(prefix="val/")) == ["val/mae", "val/rmse", "val/fit"]
    assert_close(suite["fit"].ssr, suite.get()["rmse"] ** 2 * 30)
    with pytest.raises(KeyError, match="r2"):
        suite["r2"]


def test_a_member_cannot_be_changed_on_its_own():
    suite, other = NUMBERS.into(se.Suite(se.MAE(), se.MSE())), NUMBERS.into(se.MAE())
    for change in (
        lambda m: m.update(1.0, 2.0),
        lambda m: m.update([1.0], [2.0]),
        lambda m: m.merge(other),
        lambda m: m.reset(),
        lambda m: m.load_state_dict(other.state_dict()),
    ):
        with refused(suite, "(?i)suite", error=(TypeError, ValueError)):
            change(suite["mae"])
    with unchanged(suite):
        suite["mae"].copy().update(1.0, 2.0)


def test_equal_summaries_are_kept_once():
    rows = FORMS["scores"].rows(300)
    three = rows.into(se.Suite(se.ROCAUC(), se.AveragePrecision(), se.KolmogorovSmirnov()))
    assert len(state_of(three)) < 1.5 * len(state_of(rows.into(se.ROCAUC())))


def test_a_row_invalid_for_one_member_is_invalid_for_all():
    y, p = [1.0, -5.0, 3.0], [2.0, 100.0, 4.0]
    strict = se.Suite(se.MAE(), se.MSLE())
    with refused(strict, error=se.InvalidRow):
        strict.update(y, p)
    lenient = fed(se.Suite(se.MAE(), se.MSLE(), on_invalid="skip"), y, p)
    assert (lenient.get()["mae"], lenient.n, lenient.skipped) == (1, 2, 1)
    ranking = fed(se.Suite(se.ROCAUC(), se.Brier(), on_invalid="skip"), [0, 1, 0], [0.1, 0.9, 7])
    assert (ranking.get()["roc_auc"], ranking.skipped) == (1, 1)


def test_options_given_to_the_suite_fill_in_its_members_and_not_the_templates():
    template = se.LogLoss()
    with unchanged(template):
        suite = se.Suite(template, se.Recall(threshold=0.5), from_logits=True, pos_label="y")
        suite.update(["y", "y", "n"], [0.0, -800.0, -800.0])
    assert_close(suite.get(), {"log_loss": (math.log(2) + 800) / 3, "recall_at_0.5": 0.5})


@pytest.mark.parametrize(
    ("members", "options", "reason"),
    [
        ([], {}, "at least one"),
        ([se.MAE(), se.MAE()], {}, "mae"),
        ([se.MAE()], {"mae": se.MSE()}, "mae"),
        ([se.MAE(on_invalid="skip"), se.MSE()], {}, "on_invalid"),
        ([se.LogLoss(from_logits=True), se.Brier()], {}, "from_logits"),
        ([se.F1(pos_label=2), se.Recall(pos_label=3)], {}, "pos_label"),
        ([se.F1(pos_label=2)], {"pos_label": 3}, "pos_label"),
        ([se.Accuracy(labels=[0, 1]), se.MCC(labels=[1, 0])], {}, "labels"),
        ([se.Mean(), se.MAE()], {}, "(?i)mean"),
        ([fed(se.MAE(), 1, 2)], {}, "rows"),
    ],
)
def test_members_that_conflict_are_refused_at_construction(members, options, reason):
    with pytest.raises(ValueError, match=reason):
        se.Suite(*members, **options)


def test_suites_with_other_members_do_not_merge():
    suite = NUMBERS.into(se.Suite(se.MAE(), fit=se.Huber(1.0)))
    for other in (
        se.Suite(se.MAE()),
        se.Suite(se.MAE(), fit=se.Huber(2.0)),
        se.Suite(se.MAE(), other=se.Huber(1.0)),
        se.MAE(),
    ):
        with refused(suite):
            suite.merge(NUMBERS.into(other))


def test_a_suite_ranks_by_its_first_member():
    good, bad = (fed(se.Suite(se.MAE(), se.R2()), [1, 2], [1, p]) for p in (2.5, 9))
    assert good.is_better_than(bad)
    assert not bad.is_better_than(good)


def test_the_binary_preset_uses_its_threshold():
    rows = FORMS["scores"].rows(60)
    values = rows.into(se.Suite.binary(threshold=0.3)).get()
    [f1] = [value for name, value in values.items() if name.startswith("f1")]
    assert f1 == rows.into(se.F1(threshold=0.3)).get() != rows.into(se.F1(threshold=0.5)).get()
