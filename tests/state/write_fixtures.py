"""Saves a state and a pickle of each kind of accumulator in today's format, as `format<N>.jsonl`.

Run `python -m tests.state.write_fixtures` for a release. Lines already in a file are never
rewritten: they stand for the files that users hold, which every later version must load.
"""

import base64
import datetime
import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd

import streameval as se
from streameval.core.migration import FORMAT
from tests.checks import fed
from tests.rows import FORMS, START
from tests.subjects import EACH_KIND, ONE_EACH, SUITES, TABLE_NESTS, TABLES, WRAPPERS, Single, nest

AUC_BY_CLASS = Single(se.ROCAUC, FORMS["class_logits"], {"average": None})
SUBJECTS = [
    *ONE_EACH,
    *SUITES[:2],
    AUC_BY_CLASS,
    Single(se.Accuracy, FORMS["text"]),
    Single(se.CohenKappa, FORMS["text"], {"weights": "linear"}),
    Single(se.ConfusionMatrix, FORMS["classes"]),
    Single(se.CalibrationError, FORMS["scores"], {"bins": 3}),
    Single(se.CalibrationError, FORMS["scores"], {"bins": 3, "strategy": "quantile"}),
    *(nest(kind, Single(se.MAE, FORMS["numbers"])) for kind in WRAPPERS),
    nest("Rolling", AUC_BY_CLASS),
    nest("Rolling GroupBy PerColumn", Single(se.F1, FORMS["binary"])),
    nest("GroupBy TimeWindow", Single(se.F1, FORMS["text"], {"average": "macro"})),
    *EACH_KIND,
    *TABLES,
    *TABLE_NESTS,
]


class Cubic(se.MeanLoss):
    def loss(self, y_true, y_pred):
        return abs(y_true - y_pred) ** 3


def accumulators():
    for subject in SUBJECTS:
        rows = subject.rows(8).weighted().spoiled(2)
        yield subject.name, rows.into(subject.make(on_invalid="skip"))
    yield "empty", se.TimeWindow(se.Suite.binary(), period=60)
    yield "full histogram", FORMS["logits"].rows(300).into(se.ROCAUC(max_bins=16))
    yield "infinite total", fed(se.LogLoss(from_logits=True), 0, [-float("inf"), 0.0])
    yield "own loss", fed(Cubic(), [1, 5], [2, 3])
    keys = {"day": [datetime.date(2024, 2, 29), None], "size": [1.5, "large"]}
    yield "several keys", fed(se.GroupBy(se.MAE()), [1, 5], [2, 3], by=keys)
    delayed = se.DelayedLabels(se.MAE(), ttl=100)
    delayed.predict(["a", "b"], [1.0, 2.0], t=START)
    delayed.label(["a", "c"], [4.0, 9.0], t=START + 1)
    yield "DelayedLabels", delayed
    yield from long_ones()


def long_ones():
    """States that take their shape only with more rows, or with options that few rows ignore."""
    rng = np.random.default_rng(0)
    y, p, keys = rng.random(600) < 0.4, rng.random(600).round(2), np.arange(600) // 9 % 70 // 20
    times = START + 7200.0 * np.arange(600)
    yield "Compare", fed(se.Compare(se.ROCAUC(), ["a", "b"], 4), y, {"a": p, "b": 1 - p}, unit=keys)
    yield "groups as summaries", fed(se.GroupBy(se.Suite.binary()), y, p, by=keys)
    yield "groups as cells", fed(se.GroupBy(se.Suite.regression()), y, p, by=keys * 2**40)
    months = se.TimeWindow(se.Jackknife(se.Brier(), 4), None, "1mo", tz="Europe/Paris")
    yield "calendar", fed(months, y, p, t=times)
    sizes = pd.Series(pd.Categorical.from_codes(keys, ["S", "M", "L", "XL"], ordered=True))
    yield "ordered keys", fed(se.GroupBy(se.MAE()), y, p, by=sizes)
    yield "ordered labels", fed(se.CohenKappa("quadratic"), sizes, sizes.values[::-1])
    late = se.DelayedLabels(se.GroupBy(se.LogLoss()), ttl=9000, default_label=0)
    late.predict(np.arange(20), p[:20], t=times[:20], by=keys[:20])
    yield "default label", late


def reading(accumulator):
    """Values are text, since JSON has no NaN or infinity."""
    values = {name: repr(value) for name, value in accumulator.flat().items()}
    return {"values": values, "n": accumulator.n, "skipped": accumulator.skipped}


def path_of(version):
    return Path(__file__).with_name(f"format{version}.jsonl")


def fixtures(version=1):
    path = path_of(version)
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def main():
    known = {fixture["name"] for fixture in fixtures(FORMAT)}
    with path_of(FORMAT).open("a") as file:
        for name, accumulator in accumulators():
            if name not in known:
                known.add(name)
                pickled = base64.b64encode(pickle.dumps(accumulator)).decode()
                saved = {"state": accumulator.state_dict(), "pickle": pickled}
                print(json.dumps({"name": name, **reading(accumulator), **saved}), file=file)


if __name__ == "__main__":
    # Through the package, so that `Cubic` is saved under the name it has in the tests.
    from tests.state import write_fixtures

    write_fixtures.main()
