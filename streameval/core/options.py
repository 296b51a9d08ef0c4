"""Checks on the options that metrics and wrappers are built with."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping, Sequence
from typing import Any, Literal, TypedDict

import numpy as np

from streameval.rows import scalars
from streameval.rows.errors import InputError
from streameval.rows.schema import MAX_CLASSES


class NumberInputs(TypedDict, total=False):
    """How any metric reads its input.

    Attributes:
        on_invalid: `"raise"` refuses a call with an invalid row. `"skip"` drops such rows and
            counts them in `.skipped`.
        ignore_label: Rows with this truth, or any of a list, are absent, as padding is.
        flatten: Whether each element of a truth and a prediction of equal shapes is a row, as
            tokens, pixels or the steps of a forecast are.
    """

    on_invalid: Literal["raise", "skip"]
    ignore_label: float | str | Collection[float | str] | None
    flatten: bool


class LabelInputs(NumberInputs, total=False):
    """How label, score and probability metrics read their input.

    Attributes:
        labels: All the classes, in the order of the columns of class scores.
        class_axis: The axis of `y_pred` that holds class scores, if it has more than two.
        from_logits: Whether scores are logits, not probabilities.
        pos_label: The positive label of a binary task, unless that is 1 or True.
        multilabel: Whether each row has a 0 or a 1 for each of several tags.
        soft: Whether the truth is the positive class's probability, or one for each class.
    """

    labels: Sequence[int | str] | None
    class_axis: int | None
    from_logits: bool
    pos_label: int | str | None
    multilabel: bool
    soft: bool


NUMBER_INPUTS: dict[str, Any] = {"on_invalid": "raise", "ignore_label": None, "flatten": False}
LABEL_INPUTS: dict[str, Any] = {
    **NUMBER_INPUTS,
    "labels": None,
    "class_axis": None,
    "from_logits": False,
    "pos_label": None,
    "multilabel": False,
    "soft": False,
}
TORCHMETRICS_OPTIONS = {
    "ignore_index": "use ignore_label=",
    "num_classes": "leave it out, since classes are found as they come, or name them with labels=",
    "num_labels": "for several tags a row, use multilabel=True, which counts them itself",
    "num_outputs": "for several outputs, use PerColumn(metric), which counts them itself",
    "task": 'leave it out, and for more than two classes give a rate its average=, such as "macro"',
}


def real(name: str, value: Any, low: float = -math.inf, high: float = math.inf) -> float:
    number = math.nan if isinstance(value, bool) else scalars.number(value)
    if not (low <= number <= high and math.isfinite(number)):
        limits = "" if low == -math.inf else f" from {low:g}"
        limits += "" if high == math.inf else f" to {high:g}"
        raise ValueError(f"{name} must be a finite number{limits}, not {value!r}")
    return number


def whole(name: str, value: Any, low: int, high: int) -> int:
    if (
        isinstance(value, bool)
        or not isinstance(value, int | np.integer)
        or not low <= value <= high
    ):
        raise ValueError(f"{name} must be a whole number from {low:,} to {high:,}, not {value!r}")
    return int(value)


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def choice(name: str, value: Any, *choices: Any) -> Any:
    if not (value is None or isinstance(value, str)) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")
    return value


def max_bins(value: Any) -> int | None:
    return None if value is None else whole("max_bins", value, 2, 2**30)


def label(name: str, value: Any) -> int | str:
    try:
        normal = scalars.label(value)
    except InputError:
        normal = None
    if normal is None:
        raise ValueError(f"{name} must be an integer, a boolean or a string, not {value!r}")
    return normal


def labels(name: str, values: Any) -> list[int | str]:
    if isinstance(values, str | set | frozenset) or not hasattr(values, "__len__"):
        raise ValueError(f"{name} must be a list, not {values!r}")
    if not 1 <= len(values) <= MAX_CLASSES:
        raise ValueError(f"{name} must have 1 to {MAX_CLASSES:,} items")
    normal = [label(f"each of {name}", value) for value in values]
    if len(set(normal)) < len(normal) or len(set(map(type, normal))) > 1:
        raise ValueError(f"{name} must be distinct, and all text or all numbers")
    return normal


def ignorable(value: Any) -> Any:
    """`ignore_label` as it is kept: None, one value, or a sorted list of several."""
    several = isinstance(value, list | tuple | set | frozenset | range) or np.ndim(value) == 1
    values = {
        real("ignore_label", each)
        if isinstance(each, float) and not each.is_integer()
        else label("ignore_label", each)
        for each in (value if several else [] if value is None else [value])
    }
    if len(values) > 1:
        return sorted(values, key=lambda each: (isinstance(each, str), each))
    return values.pop() if values else None


def _require_one_form(checked: Mapping[str, Any]) -> None:
    """Refuse options that make no sense together with `multilabel=True` or `soft=True`."""
    if "multilabel" in checked and "soft" in checked:
        raise ValueError(
            "for a probability for each tag, leave out multilabel= and use PerColumn(metric) "
            "around a metric with soft=True"
        )
    if "multilabel" in checked:
        for other in sorted(checked.keys() & {"pos_label", "class_axis", "flatten"}):
            raise ValueError(f"{other}= does not apply to tags, which are (rows, tags) of 0 and 1")
    ignored = checked.get("ignore_label")
    for value in ignored if isinstance(ignored, list) else [ignored]:
        ordinary = isinstance(value, int | float) and 0 <= value <= 1
        if ordinary and checked.keys() & {"multilabel", "soft"}:
            raise ValueError(
                f"ignore_label={value} is an ordinary truth for tags and soft targets. Pad "
                "with another value, such as -100, or leave a class out with exclude="
            )


def inputs(owner: str, given: Mapping[str, Any], defaults: Mapping[str, Any]) -> dict[str, Any]:
    """The input options that differ from their defaults, checked."""
    checked: dict[str, Any] = {}
    for name, value in given.items():
        if name not in defaults:
            advice = f": {TORCHMETRICS_OPTIONS[name]}" if name in TORCHMETRICS_OPTIONS else ""
            raise TypeError(f"{owner} has no option {name!r}{advice}")
        if value is defaults[name]:
            continue
        if name == "on_invalid":
            value = choice(name, value, "raise", "skip")
        elif name in ("from_logits", "flatten", "multilabel", "soft"):
            value = flag(name, value)
        elif name == "class_axis":
            value = whole(name, value, -64, 64)
        elif name == "labels":
            value = labels(name, value)
        elif name == "ignore_label":
            value = ignorable(value)
        else:
            value = label(name, value)
        if value != defaults[name]:
            checked[name] = value
    if "pos_label" in checked and checked["pos_label"] not in checked.get(
        "labels", [checked["pos_label"]]
    ):
        raise ValueError(f"pos_label={checked['pos_label']!r} is not one of labels=")
    _require_one_form(checked)
    return checked
