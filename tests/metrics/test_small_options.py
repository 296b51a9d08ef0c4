"""Several values of `ignore_label`, normalised confusion matrices, and small cases by hand."""

import numpy as np
import pytest
from sklearn import metrics as sk

import streameval as se
from tests.checks import assert_close, assert_same, fed
from tests.rows import Rows


@pytest.mark.parametrize(
    "given",
    [[255, -100], (-100, 255), {255, -100}, np.array([255, -100])],
    ids=lambda given: type(given).__name__,
)
def test_each_of_several_ignored_labels_is_absent_and_no_class(given):
    rows = Rows(np.array([1, 2, 255, -100, 1, 2]), np.array([1, 2, 0, 1, 255, 2]))
    m = rows.into(se.Jaccard("macro", ignore_label=given))
    assert (m.get(), m.n, m.options["ignore_label"]) == (0.75, 4, [-100, 255])
    assert_same(rows.singly_into(m.fresh()), m)
    assert_same(se.from_state_dict(m.state_dict()), m)


def test_ignored_text_and_ignored_columns_of_scores():
    assert fed(se.Accuracy(ignore_label=["-", "?"]), list("a-?b"), list("aaaa")).get() == 0.5
    m = fed(se.ROCAUC(None, ignore_label=[0, 1]), [0, 1, 2, 3], np.eye(4))
    assert m.get() == {2: 1, 3: 1}
    assert se.MAE(ignore_label=[7]).options == se.MAE(ignore_label=7).options
    assert se.MAE(ignore_label=[]).options == se.MAE().options


@pytest.mark.parametrize("labels", [None, [2, 0, 9]], ids=str)
@pytest.mark.parametrize("normalize", ["true", "pred", "all"])
def test_a_normalised_matrix_equals_scikit_learns(normalize, labels):
    y, p = [0, 0, 1, 2, 2, 2], [0, 2, 3, 2, 2, 0]
    got = fed(se.ConfusionMatrix(), y, p).to_array(labels, normalize=normalize)
    np.testing.assert_allclose(got, sk.confusion_matrix(y, p, labels=labels, normalize=normalize))


def test_concordance_keeps_its_digits_at_a_large_offset():
    y = 1e9 + np.arange(4.0)
    assert_close(fed(se.Concordance(), y, y + 0.5).get(), 2.5 / 2.75)


def test_hinge_loss_takes_raw_decision_values():
    y, values = [0, 2, 1], np.array([[1.5, -3.0, 1.0], [4.0, 0.0, -2.0], [-7.0, 9.0, 0.0]])
    assert_close(fed(se.HingeLoss(), y, values).get(), sk.hinge_loss(y, values))
    suite = fed(se.Suite(se.HingeLoss(), se.ROCAUC()), [-1, 1], [-0.5, 3.0])
    assert suite.get() == {"hinge_loss": 0.25, "roc_auc": 1.0}


def test_a_selection_rate_cannot_be_ranked():
    m = fed(se.SelectionRate(threshold=0.5), [0, 0, 1, 1], [0.9, 0.1, 0.2, 0.3])
    assert (m.get(), m.bigger_is_better) == (0.25, None)
    with pytest.raises(TypeError, match="neither"):
        m.is_better_than(0.5)
