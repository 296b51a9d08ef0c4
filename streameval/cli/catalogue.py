"""From `--task` or `--metrics` to a suite."""

import difflib
import inspect
from argparse import Namespace
from contextlib import suppress
from typing import Any

import streameval as se
from streameval.cli.errors import Refusal, about, quoted
from streameval.core.engine import UnaryEngine

# Mean and PSI take one column, not a truth and a prediction.
METRICS = {name: kind for name, kind in se.METRICS.items() if not issubclass(kind, UnaryEngine)}
VECTORS = {
    "interval": "a lower and an upper bound",
    "quantiles": "a forecast of each quantile",
    "ensemble": "the members of an ensemble",
    "tags": "a value for each tag",
}
NUMERIC = ("number", "interval", "quantiles", "ensemble")  # the truth of these is a number
PICTURED = ("regression", "binary", "multiclass")
RANKS = 10
THRESHOLD = 0.5
_FORMS = {"quantiles": "0.1/0.5/0.9"}
_WORDS = {"true": True, "false": False, "none": None}


def options_of(name: str) -> dict[str, Any]:
    """A metric's own options and their defaults, `inspect.Parameter.empty` where it has none."""
    parameters = list(inspect.signature(METRICS[name].__init__).parameters.values())[1:]
    return {p.name: p.default for p in parameters if p.kind is not p.VAR_KEYWORD}


def reads(options: Namespace) -> str:
    """What a prediction is: one of `VECTORS`, a "ranking", a "number", or else a "class"."""
    members = _task(options, False) if options.task else _listed(options, False)
    takes = {form for member in members.values() for form in member.takes}
    return next((form for form in (*VECTORS, "ranking", "number") if form in takes), "class")


def needs_scores(member: se.Metric) -> bool:
    """Whether the metric judges probabilities or scores of classes, and cannot take labels."""
    scores = member.takes & {"score", "class_scores", "tags"}
    return bool(scores) and "label" not in member.takes and "threshold" not in member.options


def build(options: Namespace, inputs: dict[str, Any], class_scores: bool) -> se.Suite:
    """The suite that the options ask for, with `inputs` as its input options.

    `class_scores` says that y_pred has a score for each class.
    """
    members = _task(options, class_scores) if options.task else _listed(options, class_scores)
    takes = [member.takes for member in members.values()]
    if options.threshold is not None and not any(
        member.options.get("threshold") == options.threshold for member in members.values()
    ):
        raise Refusal("--threshold applies to none of these metrics")
    if options.predicted_labels and not all({"label", "tags"} & kinds for kinds in takes):
        raise Refusal("--predicted-labels leaves these metrics without the numbers they need")
    for name in inputs:
        if not any(name in member.INPUTS for member in members.values()):
            raise Refusal(f"--{name.replace('_', '-')} applies to none of these metrics")
    if options.query and not all("ranking" in kinds for kinds in takes):
        raise Refusal("--query applies to metrics of ranked lists; for other metrics, use --by")
    for name in "scale", "squared_scale":
        flag = f"--{name.replace('_', '-')}"
        needing = [title for title, member in members.items() if name in member.keywords]
        if needing and getattr(options, name) is None:
            raise Refusal(
                f"{needing[0]} needs {flag} COL, the naive forecast's error on each series"
            )
        if getattr(options, name) is not None and not needing:
            raise Refusal(f"{flag} applies to none of these metrics")
    with about("--task" if options.task else "--metrics"):
        return se.Suite(members, **inputs)


def for_pictures(options: Namespace, suite: se.Suite, inputs: dict[str, Any]) -> se.Suite:
    """A task's suite, with the metrics whose pictures a report of that task should show."""
    if options.task == "regression":
        return se.Suite(suite, se.MedianAE(), **inputs)
    matrix = se.ConfusionMatrix(threshold=suite["accuracy"].options["threshold"])
    calibration = [se.CalibrationError()] if "log_loss" in suite.names else []
    return se.Suite(suite, *calibration, matrix, **inputs)


def _task(options: Namespace, class_scores: bool) -> dict[str, se.Metric]:
    if options.task == "regression":
        suite = se.Suite.regression()
    elif options.task == "multiclass":
        suite = se.Suite.multiclass(scores=class_scores)
    elif options.task == "ranking":
        with about("--k"):
            suite = se.Suite.ranking(options.k or RANKS)
    else:
        make = se.Suite.binary if options.task == "binary" else se.Suite.multilabel
        with about("--threshold"):
            suite = make(_threshold(options), scores=not options.predicted_labels)
    return {name: member.fresh() for name, member in suite.members.items()}


def _threshold(options: Namespace) -> float:
    return THRESHOLD if options.threshold is None else float(options.threshold)


def _listed(options: Namespace, class_scores: bool) -> dict[str, se.Metric]:
    chosen = [(name, given, metric(name, given)) for name, given in _parse(options.metrics)]
    # If any metric takes one score a row, the label metrics get those scores too, and so need a
    # threshold.
    scored = not class_scores and any("score" in member.takes for *_, member in chosen)
    members: dict[str, se.Metric] = {}
    for name, given, member in chosen:
        cut = scored or options.threshold is not None
        if cut and "threshold" in options_of(name) and "threshold" not in given:
            member = metric(name, {**given, "threshold": _threshold(options)})
            # The name leaves out the threshold, as it does under --task binary.
            title = metric(name, given).name
        else:
            title = member.name
        # The same metric may come twice with other options, so spell those out in its name.
        if title in members:
            title = ":".join([name, *(f"{key}={value}" for key, value in given.items())])
        if title in members:
            raise Refusal(f"--metrics names {title} twice")
        members[title] = member
    return members


def _parse(lists: list[str]) -> list[tuple[str, dict[str, Any]]]:
    """Options follow their metric, each after a colon or a comma."""
    chosen: list[tuple[str, dict[str, Any]]] = []
    for item in ",".join(lists).split(","):
        words = [word.strip() for word in item.split(":")]
        if words[0] and not (chosen and "=" in words[0]):
            chosen.append((_known(words.pop(0)), {}))
        for word in filter(None, words):
            key, equals, value = word.partition("=")
            if not (equals and chosen):
                raise Refusal(f"--metrics: write {quoted(word)} as metric:name=value")
            chosen[-1][1][key.strip()] = _value(value.strip())
    if not chosen:
        raise Refusal("--metrics names no metric")
    return chosen


def _known(name: str) -> str:
    squeezed = name.lower().replace("_", "").replace("-", "")
    for known in METRICS:
        if known.replace("_", "") == squeezed:
            return known
    if name.lower() in se.METRICS:
        raise Refusal(f"the command cannot compute {name}; use streameval from Python for it")
    close = difflib.get_close_matches(name.lower(), METRICS, 3, 0.5)
    guess = f" Did you mean {' or '.join(close)}?" if close else ""
    raise Refusal(f"there is no metric {quoted(name)}.{guess} `streameval metrics` lists them all")


def _value(text: str) -> object:
    if "/" in text:  # a list, since a comma would start the next metric
        return [_value(part) for part in text.split("/")]
    for kind in (int, float):
        with suppress(ValueError):
            return kind(text)
    return _WORDS.get(text.lower(), text)


def metric(name: str, given: dict[str, Any]) -> se.Metric:
    known, kind = options_of(name), METRICS[name]
    for key in given:
        if key not in known:
            have = f"its options are {', '.join(known)}" if known else "it has none"
            raise Refusal(f"{name} has no option {quoted(key)}; {have}")
    for key, default in known.items():
        if default is inspect.Parameter.empty and key not in given:
            raise Refusal(f"{name} needs {key}: write {name}:{key}={_FORMS.get(key, 'VALUE')}")
    with about(name):
        return kind(**given)
