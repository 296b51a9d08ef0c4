"""Choosing metrics, and their values."""

import json
from pathlib import Path

import numpy as np
import pytest
import sklearn.metrics as sk

import streameval as se
from tests.subjects import ORDINARY

REFERENCE = Path(__file__).parents[3] / "shared" / "reference"
NEEDED = {
    "adjusted_r2": ":n_features=1",
    "error_quantile": ":q=0.9",
    "fbeta": ":beta=2",
    "mape": ":skip_zeros=true",
    "top_k_accuracy": ":k=2",
}


def test_binary_values_are_scikit_learns(cli):
    random = np.random.default_rng(0)
    p, w = random.random((2, 500))
    y = random.random(500) < p
    content = "y,p,w\n" + "".join(f"{a},{b},{c}\n" for a, b, c in zip(y, p, w, strict=True))
    metrics = cli.score(content, "--task binary --weight w --threshold 0.3")["metrics"]
    expected = {
        "roc_auc": sk.roc_auc_score(y, p, sample_weight=w),
        "log_loss": sk.log_loss(y, p, sample_weight=w),
        "f1": sk.f1_score(y, p >= 0.3, sample_weight=w),
    }
    assert {name: metrics[name] for name in expected} == pytest.approx(expected, rel=1e-12)


@pytest.mark.skipif(not REFERENCE.is_dir(), reason="needs the reference data")
def test_the_published_auc_of_a_real_model(cli):
    file = "yardstick_two_class_example.csv"
    entries = json.loads((REFERENCE / "expected.json").read_text("utf-8"))
    expected = next(entry for entry in entries if entry["file"] == file)["expected"]
    published = [e for e in expected if e["metric"] == "roc_auc" and not e["options"]]
    arguments = "--y-true truth --y-pred Class1 --pos-label Class1 --task binary"
    auc = cli.json("score", [str(REFERENCE / file)], arguments)["metrics"]["roc_auc"]
    assert published
    assert all(abs(auc - e["value"]) <= e.get("abs_tolerance", 1e-12) for e in published)


@pytest.mark.parametrize("name", [name for name, kind in se.METRICS.items() if kind in ORDINARY])
def test_every_metric_is_listed_and_reachable(cli, name):
    assert f"\n{name} " in cli.text("metrics")
    columns = "a,b,c --labels 0,1,2" if name == "top_k_accuracy" else "p"
    content = "y,p,a,b,c\n1,1,.2,.3,.5\n0,1,.2,.3,.5\n0,0,.2,.3,.5\n1,1,.2,.3,.5\n"
    result = cli.score(content, "--y-pred", columns, "--metrics", name + NEEDED.get(name, ""))
    assert result["n"] == 4
    assert result["metrics"]
    assert None not in result["metrics"].values()


@pytest.mark.parametrize(
    "spec",
    [
        "--metrics fbeta:beta=2:average=macro,accuracy",
        "--metrics FBeta:beta=2,average=macro --metrics accuracy",
    ],
)
def test_options_of_metrics(cli, spec):
    y, p = list("aabbc"), list("abbcc")
    content = "y,p\n" + "".join(f"{a},{b}\n" for a, b in zip(y, p, strict=True))
    expected = [sk.fbeta_score(y, p, beta=2, average="macro"), 0.6]
    assert list(cli.score(content, spec)["metrics"].values()) == pytest.approx(expected)


def test_values_by_class_have_flat_names(cli):
    metrics = cli.score("y,p\na,a\nb,a\n", "--metrics recall:average=none")["metrics"]
    assert metrics == {"recall/a": 1, "recall/b": 0}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--metrics rmes", "Did you mean rmse"),
        ("--metrics adjusted_r2", "adjusted_r2:n_features="),
        ("--metrics huber:gamma=1", "delta"),
        ("--metrics huber:delta=wide", "huber"),
        ("--metrics huber:delta=-1", "delta"),
        ("--metrics huber:2", "name=value"),
        ("--metrics mae,mae", "mae"),
        ("--metrics ,", "no metric"),
        ("--metrics mae --task binary", "not allowed"),
        ("--task regression --threshold 0.5", "--threshold"),
        ("--task regression --pos-label 1", "--pos-label"),
        ("--metrics roc_auc --threshold 0.5", "--threshold"),
        ("--metrics roc_auc --predicted-labels", "--predicted-labels"),
        ("--task binary --threshold nan", "threshold"),
    ],
)
def test_bad_choices_are_refused(cli, arguments, message):
    assert message in cli.refuses("y,p\n1,1\n", arguments)
