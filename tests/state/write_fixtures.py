"""Saves a state of each kind of accumulator in today's format, as `format<N>.jsonl`.

Run `python -m tests.state.write_fixtures` for a release. Lines already in a file are never
rewritten: they stand for the files that users hold, which every later version must load.
"""

import datetime
import json
from pathlib import Path

import streameval as se
from streameval.core.migration import FORMAT
from tests.checks import fed
from tests.rows import FORMS, START
from tests.subjects import ONE_EACH, SUITES, WRAPPERS, Single, nest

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
                state = accumulator.state_dict()
                print(json.dumps({"name": name, **reading(accumulator), "state": state}), file=file)


if __name__ == "__main__":
    # Through the package, so that `Cubic` is saved under the name it has in the tests.
    from tests.state import write_fixtures

    write_fixtures.main()
