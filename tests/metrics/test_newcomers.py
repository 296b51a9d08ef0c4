"""One-off scores, and what people who come from torchmetrics try first."""

import numpy as np
import pytest

import streameval as se
from tests.checks import assert_close, fed, refused, unchanged
from tests.subjects import SINGLES


@pytest.mark.parametrize("subject", SINGLES, ids=lambda subject: subject.name)
def test_score_gives_the_value_of_its_rows_alone_and_counts_nothing(subject):
    m, rows = subject.rows(20, seed=1).into(subject.make()), subject.rows(30).weighted()
    given = [each for each in (rows.y_true, rows.y_pred) if each is not None]
    extras = {keyword: getattr(rows, keyword) for keyword in m.keywords}
    with unchanged(m):
        assert_close(m.score(*given, w=rows.w, **extras), rows.into(subject.make()).get())


def test_suites_members_and_wrappers_score_too():
    suite = fed(se.Suite(se.MAE(), se.MaxError()), 9, 0)
    assert suite.score([1, 3], [0, 0]) == {"mae": 2, "max_error": 3}
    assert suite["mae"].score([1, 3], [0, 0], [3, 1]) == 1.5
    assert se.GroupBy(se.MAE()).score([1, 3], [0, 0], by=["a", "b"]) == {"a": 1, "b": 3}
    assert se.DelayedLabels(se.MAE(), ttl=60).score(4, 0, t=0) == 4
    assert se.Mean().score([1, 3], [3, 1]) == se.Rolling(se.Mean()).score([1, 3], w=[3, 1]) == 1.5


@pytest.mark.parametrize(
    ("scores", "truth"),
    [
        ((4, 3), (4,)),
        ((4, 3), (4, 1)),
        ((2, 3, 5, 5), (2, 5, 5)),
        ((2, 5, 3), (2, 5)),
        ((4,), (4,)),
    ],
)
@pytest.mark.parametrize("make", [se.Accuracy, se.LogLoss, se.Suite.binary])
def test_scores_in_the_place_of_the_truth_look_swapped(make, scores, truth):
    m = make()
    with refused(m, "swapped"):
        m.update(np.full(scores, 1 / 3), np.ones(truth, int))


def test_compute_and_calling_name_our_way():
    m = se.Accuracy()
    with pytest.raises(AttributeError, match=r"get\(\) gives the value"):
        m.compute()
    with refused(m, r"update\(y_true, y_pred\).*score\(y_true, y_pred\)", TypeError):
        m([1], [1])


@pytest.mark.parametrize("make", [se.F1, se.Suite.multiclass, lambda **o: se.Suite(se.F1(), **o)])
@pytest.mark.parametrize(
    ("option", "advice"),
    [("ignore_index", "ignore_label="), ("num_classes", "labels="), ("task", "average=")],
)
def test_the_options_of_torchmetrics_name_ours(make, option, advice):
    with pytest.raises(TypeError, match=f"no option '{option}'.*{advice}"):
        make(**{option: 3})
