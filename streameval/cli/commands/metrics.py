"""`streameval metrics`: what `--metrics` can name."""

import inspect
from argparse import Namespace

from streameval.cli.catalogue import METRICS, VECTORS, metric, options_of
from streameval.display.table import Table

_BETTER = {True: "higher", False: "lower", None: "-"}
_SAMPLES = {"level": 0.5, "quantiles": [0.5]}
_TAKES = ("number", "label", "score", "class_scores", "ranking", *VECTORS)


def run(options: Namespace) -> None:
    rows = []
    for name, kind in METRICS.items():
        own = options_of(name)
        needed = {k: _SAMPLES.get(k, 1) for k in own if own[k] is inspect.Parameter.empty}
        takes = metric(name, needed).takes
        reads = next(word for word in _TAKES if word in takes)
        better = _BETTER[kind.BIGGER_IS_BETTER] if kind.IDEAL is None else f"near {kind.IDEAL:g}"
        shown = [f"{key}={'?' if key in needed else str(own[key]).lower()}" for key in own]
        rows.append([name, reads, better, ":".join(shown) or "-"])
    rows.sort(key=lambda row: (_TAKES.index(row[1]), row[0]))
    notes = [
        "Options follow the name, as in fbeta:beta=2:average=macro. Those shown with ? are needed.",
        "A list is written with slashes, as in pinball:quantile=0.1/0.5/0.9.",
        "Metrics of labels and of scores also take class scores.",
    ]
    print(Table("Metrics", ["name", "y_pred", "better", "options"], rows, 4, (), notes).text(None))
