"""Each refusal's advice, followed as it is written, leads to the right number."""

import re
from datetime import time
from math import inf, log, nan

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from sklearn.preprocessing import MultiLabelBinarizer

import streameval as se
from tests.cli.conftest import cli  # noqa: F401

P = np.array([[0.7, 0.2, 0.1], [0.1, 0.6, 0.3], [0.5, 0.1, 0.4]])
LOSS, HOT = -np.log(P.diagonal()).mean(), np.eye(3)
HALF = [0.5, 0.5]
TAGS = MultiLabelBinarizer().fit([["a", "b", "c"]]).transform
AB, BA = pd.Series([1, 5], ["a", "b"]), pd.Series([6, 1], ["b", "a"])
FRAME = pd.DataFrame({"a": [1], "b": [5]})
DAYS = pd.to_datetime(["2024-01-01 23:30", "2024-01-02 00:30"])
PARIS = se.TimeWindow(se.MAE(), "1d", step="1d", tz="Europe/Paris")
DAY = se.TimeWindow(se.MAE(), "1d")


def call(metric, *rows, **more):
    return lambda: metric.score(*rows, **more)


# The refused call, the words of its advice, the call that follows them, and the right number.
# fmt: off
LIBRARY = [
    (call(se.MAE(), [1, nan], [3, 0]), 'on_invalid="skip"',
     call(se.MAE(on_invalid="skip"), [1, nan], [3, 0]), 2),
    (call(se.MSLE(), [1], [-3]), "Clip a prediction", call(se.MSLE(), [1], [0]), log(2) ** 2),
    (call(se.MAE(), AB, BA), "y_pred.reindex(y_true.index)",
     call(se.MAE(), AB, BA.reindex(AB.index)), 0.5),
    (call(se.MAE(), FRAME, FRAME[["b", "a"]].rename(columns={"a": "x"})), "the same names",
     call(se.MAE(), FRAME, FRAME[["b", "a"]]), 0),
    (call(se.R2(), HOT, HOT), "PerColumn(metric)",
     call(se.PerColumn(se.R2()), HOT, HOT), {0: 1, 1: 1, 2: 1}),
    # Labels
    (call(se.Accuracy(), ["a", "b"], [0, 1]), "class numbers into their names",
     call(se.Accuracy(), ["a", "b"], np.array(["a", "b"])[[0, 1]]), 1),
    (call(se.Accuracy(), ["1", "0"], [1.0, 0.0]), "digits into numbers",
     call(se.Accuracy(), [1, 0], [1.0, 0.0]), 1),
    (call(se.ROCAUC(), [1, 2], [0.1, 0.9]), "pos_label=; a high score must stand for that one",
     call(se.ROCAUC(pos_label=2), [1, 2], [0.1, 0.9]), 1),
    (call(se.ROCAUC(), [-1, 1], [[0.9, 0.1], HALF]), "unless labels= names them",
     call(se.ROCAUC(labels=[-1, 1]), [-1, 1], [[0.9, 0.1], HALF]), 1),
    (call(se.Recall(), [0, 1, 2], [0, 1, 1]), 'average="macro"',
     call(se.Recall("macro"), [0, 1, 2], [0, 1, 1]), 2 / 3),
    (call(se.Suite.binary(), [0, 1, 2], P), "Suite.multiclass()",
     lambda: se.Suite.multiclass().score([0, 1, 2], P)["log_loss"], LOSS),
    (call(se.ROCAUC(), [0, 1, 2], P), "y_true == that class",
     call(se.ROCAUC(), np.arange(3) == 2, P[:, 2]), 1),
    (call(se.Recall("micro", labels=["a"]), ["a", "a"], ["a", "no"]), "exclude=",
     call(se.Recall("micro", labels=["a", "no"], exclude=["no"]), ["a", "a"], ["a", "no"]), 0.5),
    (call(se.Accuracy(labels=["a", "b"]), "a", {"a": 0.2, "c": 0.8}), "Add it to labels=",
     call(se.Accuracy(labels=["a", "b", "c"]), "a", {"a": 0.2, "c": 0.8}), 0),
    (call(se.Accuracy(), [1, 0], [0.9, 0.2]), "threshold=",
     call(se.Accuracy(threshold=0.5), [1, 0], [0.9, 0.2]), 1),
    (call(se.Accuracy(), [1, 0], [0.2, -0.2]), "from_logits=True",
     call(se.Accuracy(from_logits=True), [1, 0], [0.2, -0.2]), 1),
    (call(se.Accuracy(), [1, 3], [1.2, 2.6]), "Round",
     call(se.Accuracy(), [1, 3], np.round([1.2, 2.6])), 1),
    (call(se.Accuracy(from_logits=True), [1, 0], [1, 0]), "Leave from_logits= out",
     call(se.Accuracy(), [1, 0], [1, 0]), 1),
    (call(se.F1("macro", from_logits=True), [1, 2], [-1.0, 1.0]), "threshold=0.5, with pos_label=",
     call(se.F1("macro", from_logits=True, threshold=0.5, pos_label=2), [1, 2], [-1.0, 1.0]), 1),
    # Probabilities and class scores
    (call(se.LogLoss(), 1, 2.0), "from_logits=True",
     call(se.LogLoss(from_logits=True), 1, 2.0), -log(expit(2))),
    (call(se.LogLoss(), 1, 90), "percentages by 100", call(se.LogLoss(), 1, 90 / 100), -log(0.9)),
    (call(se.LogLoss(), 1, -0.1), "exp of log", call(se.LogLoss(), 1, np.exp(-0.1)), 0.1),
    (call(se.LogLoss(), 1, [5, 5]), "votes by their sum", call(se.LogLoss(), 1, HALF), log(2)),
    (call(se.LogLoss(), list("cab"), P), "class scores with labels=",
     call(se.LogLoss(labels=list("cab")), list("cab"), P), LOSS),
    (call(se.LogLoss(), [1, 2, 3], P), "unless labels= names them",
     call(se.LogLoss(labels=[1, 2, 3]), [1, 2, 3], P), LOSS),
    (call(se.Accuracy(), [0, 1, -100], P), "ignore_label=",
     call(se.Accuracy(ignore_label=-100), [0, 1, -100], P), 1),
    (call(se.LogLoss(), [[0, 1, 2]], [P]), "class_axis=",
     call(se.LogLoss(class_axis=-1), [[0, 1, 2]], [P]), LOSS),
    (call(se.LogLoss(), P, [0, 1, 2]), "truth comes first", call(se.LogLoss(), [0, 1, 2], P), LOSS),
    (call(se.LogLoss(), HOT, P), "soft=True", call(se.LogLoss(soft=True), HOT, P), LOSS),
    (call(se.Recall(), HOT, HOT[[0, 1, 1]]), "flatten=True",
     call(se.Recall(flatten=True), HOT, HOT[[0, 1, 1]]), 2 / 3),
    # Soft targets and tags
    (call(se.LogLoss(), 0.3, 0.5), "soft=True", call(se.LogLoss(soft=True), 0.3, 0.5), log(2)),
    (call(se.LogLoss(soft=True), [0, 1, 2], P), "one-hot",
     call(se.LogLoss(soft=True), HOT, P), LOSS),
    (call(se.KLDivergence(soft=True), 2.0, expit(2)), "sigmoid",
     call(se.KLDivergence(soft=True), expit(2), expit(2)), 0),
    (call(se.KLDivergence(soft=True), [[2.0, 2.0]], [HALF]), "softmax",
     call(se.KLDivergence(soft=True), [softmax([2.0, 2.0])], [HALF]), 0),
    (call(se.F1("micro"), HOT, 0 * HOT), "multilabel=True",
     call(se.F1("micro", multilabel=True), HOT, 0 * HOT), 0),
    (call(se.F1("micro", multilabel=True), [{"a", "b"}, {"c"}], [{"b"}, {"c"}]), "Binarizer",
     call(se.F1("micro", multilabel=True), TAGS(["ab", "c"]), TAGS(["b", "c"])), 0.8),
    (call(se.F1("micro", multilabel=True), HOT, P), "threshold=",
     call(se.F1("micro", multilabel=True, threshold=0.5), HOT, P), 2 / 3),
    (call(se.Accuracy(multilabel=True), [[1, -1], [1, 0]], [[1, 1], [0, 0]]), "ignore_label=",
     call(se.PerColumn(se.Accuracy(ignore_label=-1)), [[1, -1], [1, 0]], [[1, 1], [0, 0]]),
     {0: 0.5, 1: 1}),
    # Ranked lists and forecasts
    (call(se.MRR(), [0, -1], [[2], [2]]), "score of -inf",
     call(se.MRR(), [0, 1], [[2], [2, -inf]]), 0.5),
    (call(se.RecallAtK(2), [1, 1], [2, nan]), "score of -inf",
     call(se.RecallAtK(2), [1, 1], [2, -inf]), 0.5),
    (call(se.MRR(), [nan, 1], [2, 1]), "0 for an item", call(se.MRR(), [0, 1], [2, 1]), 0.5),
    (call(se.MRR(), [[1], [1]], [[2, 1], [2, 1]]), "one number a query",
     call(se.MRR(), [1, 1], [[2, 1], [2, 1]]), 0.5),
    (call(se.GroupBy(se.MRR()), [0, 1, 1], [3, 2, 1], by=list("aab")), "Group the table",
     call(se.GroupBy(se.MRR()), [[0, 1], [1]], [[3, 2], [1]], by=list("ab")), {"a": 0.5, "b": 1}),
    (call(se.Coverage(), [1, 2, 3], ([0] * 3, [2] * 3)), "column_stack",
     call(se.Coverage(), [1, 2, 3], np.column_stack(([0] * 3, [2] * 3))), 2 / 3),
    (call(se.Coverage(), 1, [2, 0]), "Swap", call(se.Coverage(), 1, [0, 2]), 1),
    (call(se.MASE(), 1, 5), "scale=", call(se.MASE(), 1, 5, scale=2), 2),
    # Wrappers
    (call(se.PSI(FRAME), [1, 5]), "PerColumn",
     call(se.PerColumn(se.PSI(FRAME)), FRAME), {"a": 0, "b": 0}),
    (call(se.Compare(se.MAE(), ["a", "b"]), [0], [[1, 5]]), "a data frame",
     call(se.Compare(se.MAE(), ["a", "b"]), [0], FRAME), {"a": 1, "b": 5}),
    (call(se.GroupBy(se.MAE()), 0, 1, by=time(1)), "str()",
     call(se.GroupBy(se.MAE()), 0, 1, by=str(time(1))), {"01:00:00": 1}),
    (call(se.GroupBy(se.MAE()), [0], [1], by=[("a", "b")]), "keys go in a dict",
     call(se.GroupBy(se.MAE()), [0], [1], by={"x": ["a"], "y": ["b"]}), {("a", "b"): 1}),
    (call(PARIS, [0, 0], [1, 3], t=DAYS), "tz_localize",
     call(PARIS, [0, 0], [1, 3], t=DAYS.tz_localize("Europe/Paris")), 3),
    (call(DAY, 0, 1, t=1.7e12), "not milliseconds", call(DAY, 0, 1, t=1.7e9), 1),
]

# The refused file and options, the words of the advice, then the file and the further options that
# follow them, and the first metric's value. A bar ends a line, and None keeps the file as it is.
COMMAND = [
    ("y,p|a,.1|b,.9", "--task binary", "--pos-label", None, "--pos-label b", 1),
    ("y,p|1,7|0,-1", "--task binary", "--from-logits", None, "--from-logits", 1),
    ("y,p|1,90", "--metrics brier", "percentages by 100", "y,p|1,.9", "", 0.01),
    ("y,p|a,a|b,c", "--metrics f1 --pos-label a", "average=macro",
     None, "--metrics f1:average=macro", 1 / 3),
    ("y,p|1,.7", "--metrics accuracy", "--threshold", None, "--threshold .5", 1),
    ("y,p|2,1.7", "--metrics accuracy", "Round", "y,p|2,2", "", 1),
    ("y,p|cat,0", "--metrics accuracy", "spell them alike", "y,p|cat,cat", "", 1),
    ("y,p|1,1|3+,3+", "--metrics accuracy", "--text-labels", None, "--text-labels", 1),
    ("y,p|NA,NA|a,b", "--metrics accuracy", "--text-labels", None, "--text-labels", 0.5),
    ("y,p|a,A", "--metrics accuracy", "--text-labels", None, "--text-labels", 0),
    ("y,p|a,b|a,a", "--metrics accuracy --labels a", "--labels",
     None, "--metrics accuracy --labels a,b", 0.5),
    ("y,p|a,a|b,a", "--task binary --pos-label a", "--predicted-labels",
     None, "--predicted-labels", 2 / 3),
    ('y,p|b,"[.1, .9]"', "--task multiclass", "--labels", None, "--labels a,b", 1),
    ('y,p|2,"[.1, .9]"', "--task multiclass", "--labels", None, "--labels 1,2", 1),
    ("y,p|1,.5", "--metrics top_k_accuracy:k=1", "a list column", 'y,p|1,"[.1, .9]"', "", 1),
    ("y,p|1,1|,1", "--metrics accuracy", "--skip-invalid", None, "--skip-invalid", 1),
    ("y,p|1,3|inf,1", "--metrics mae", "--skip-invalid", None, "--skip-invalid", 2),
    ("y,p|0,-5", "--metrics msle", "Clip", "y,p|0,0", "", 0),
    ("y,p|1,234.5,3", "--metrics mae", "Quote the values", 'y,p|"1,234.5",3', "", 1231.5),
    ('y,p|"1,234",1', "--metrics mae", "--decimal point", None, "--decimal point", 1233),
    ("y,p,p|1,2,4", "--metrics mae", "p#2", None, "--y-pred p#2", 3),
    ("n,y,p|a,1,2|b,2,2|Total,3,4", "--metrics mae", "Remove it", "y,p|1,2|2,2", "", 0.5),
    ("y,p,t|1,2,1700000000000", "--metrics mae --time t --every 1d", "--time-format ms",
     None, "--time-format ms", 1),
    ("y,p,t|1,2,13/02/2024", "--metrics mae --time t --every 1d", "--time-format, such as %d/%m/%Y",
     None, "--time-format %d/%m/%Y", 1),
    ('[|{"y": 1, "p": 5},|{"y": 1, "p": 1}|]', "--metrics mae --format jsonl --skip-invalid", "jq",
     '{"y": 1, "p": 5}|{"y": 1, "p": 1}', "", 2),
    ("q,y,p|a,1,2|a,1,1|Total,2,3", "--metrics mrr --query q", "Remove it", "q,y,p|a,1,2", "", 1),
    ("y,p,s|1,5,2", "--metrics mase", "--scale", None, "--scale s", 2),
    ("y,a,b|1,2,0", "--metrics coverage --y-pred a,b", "Swap",
     None, "--metrics coverage --y-pred b,a", 1),
    ("q,y,p|a,0,2|a,1,1", "--metrics mrr", "--query", None, "--query q", 0.5),
    ("q,y,p|a,1,|b,1,1", "--metrics mrr --query q", "-inf", "q,y,p|a,1,-inf|b,1,1", "", 0.5),
    ("q,y,p|a,,2|a,1,1", "--metrics mrr --query q", "0 for an item", "q,y,p|a,0,2|a,1,1", "", 0.5),
    ("q,y,p|a,0,2|b,1,1|a,1,1", "--metrics mrr --query q", "Sort the rows",
     "q,y,p|a,0,2|a,1,1|b,1,1", "", 0.75),
]
# fmt: on


@pytest.mark.parametrize(("refused", "advice", "followed", "right"), LIBRARY)
def test_the_advice_of_the_library(refused, advice, followed, right):
    with pytest.raises((se.InputError, TypeError), match=re.escape(advice)):
        refused()
    assert followed() == pytest.approx(right)


@pytest.mark.parametrize(("rows", "job", "advice", "mended", "more", "right"), COMMAND)
def test_the_advice_of_the_command(cli, rows, job, advice, mended, more, right):  # noqa: F811
    message = cli.refuses(rows.replace("|", "\n"), job)
    assert advice in message
    assert not re.search(r"on_invalid|from_logits|pos_label|(labels|threshold)=", message)
    job = more if "--metrics" in more else f"{job} {more}"
    values = cli.score((mended or rows).replace("|", "\n"), job)["metrics"]
    assert next(iter(values.values())) == pytest.approx(right)
