"""Brings the saved states and pickles of earlier formats up to date."""

from __future__ import annotations

import sys
import types
from collections.abc import Callable
from typing import Any

import numpy as np

from streameval.intake.scores import CLASS_SCORES, FORM, ONE_SCORE
from streameval.rows import codec

FORMAT = 2

# Format 1's names for the fields of the rows that a `Rolling` keeps.
FIELDS = {
    "truth": "true_code",
    "guess": "pred_code",
    "side": "is_positive",
    "called": "pred_positive",
    "chance": "p_true",
    "square": "brier_term",
    "matrix": "class_scores",
    "ticket": "row_seed",
}


def _renamed(summary: Any) -> Any:
    if isinstance(summary, dict) and isinstance(summary.get("rows"), dict):
        return {**summary, "rows": {FIELDS.get(k, k): v for k, v in summary["rows"].items()}}
    if isinstance(summary, dict) and isinstance(summary.get("parts"), list):
        return {**summary, "parts": list(map(_renamed, summary["parts"]))}
    return summary


def _rename_fields(state: dict[str, Any]) -> dict[str, Any]:
    return {**state, "state": _renamed(state.get("state"))}


def _name_the_form(state: dict[str, Any]) -> dict[str, Any]:
    """Turn format 1's `form` (1: one score a row, 2: one score a class) into a fact."""
    context = codec.field(state, "context", dict)
    form = codec.field(context, "form", int) if "form" in context else 0
    codec.require(form <= 2, "the form of the scores is unknown")
    facts = {"facts": {FORM: (ONE_SCORE, CLASS_SCORES)[form - 1]}} if form else {}
    return {**state, "context": {**context, **facts}}


def _tabulate_halves(state: dict[str, Any]) -> dict[str, Any]:
    """Turn the lists that format 1 kept for `DelayedLabels` into format 2's table of waiting rows.

    They held waiting predictions, waiting labels, `answers` (labels held until their prediction was
    old enough), and `joined` (the ids of counted rows, with when each could be forgotten).
    """
    if "waiting" not in state:
        return state
    old = codec.field(state, "waiting", dict)
    ttl = codec.field(codec.field(state, "options", dict), "ttl", float)
    prediction, label, listed, named, is_open = 1, 2, 4, 16, 32  # the flags of format 2
    try:
        answers = {id: [id, t, value] for id, t, value in old["answers"]}
        labels = [answers.pop(half[0]) for half in old["predictions"] if half[0] in answers]
        answered, alone, joined = {half[0] for half in labels}, old["labels"], old["joined"]
        codec.require(not answers, "a label is held for no prediction")
        sides = [prediction | label * (half[0] in answered) for half in old["predictions"]]
        flags = [is_open | has | has * listed for has in sides + [label] * len(alone)]
        flags += [prediction | label * labelled for _, _, labelled in joined]
        counted_at = [(until - ttl, labelled) for _, until, labelled in joined]
        arrays: dict[str, Any] = {
            "flags": np.array(flags, np.int64) | named,
            "ids": np.zeros(len(flags), np.int64),
            "prediction_times": [half[1] for half in old["predictions"]]
            + [t for t, _ in counted_at],
            "label_times": [half[1] for half in labels + alone]
            + [t for t, has in counted_at if has],
            "weights": [half[3] for half in old["predictions"]],
            "predictions": [],
            "labels": [],
        }
        table = {
            **{
                name: codec.write_array(
                    np.array(array, np.float64) if type(array) is list else array
                )
                for name, array in arrays.items()
            },
            "other_ids": [half[0] for half in old["predictions"] + alone + joined],
            "other_predictions": [half[2] for half in old["predictions"]],
            "other_labels": [half[2] for half in labels + alone],
            "keys": [half[4] for half in old["predictions"]],
        }
    except (LookupError, TypeError, ValueError, OverflowError):
        raise codec.Damaged("a waiting row is not valid") from None
    waiting = {
        **table,
        "key_names": old.get("key_names"),
        "reached": [None, None],
        # Format 1 did not count expired labels apart from expired predictions.
        "expired": [0, 0, old.get("expired")],
        "duplicates": old.get("duplicates"),
    }
    return {**state, "waiting": waiting}


# Each step takes a whole state of format 1, with its "type" and "options", and returns it with one
# part in the form that format 2 has. It must leave its argument as it is.
FROM_FORMAT_1 = (_rename_fields, _name_the_form, _tabulate_halves)


def upgrade(state: Any) -> dict[str, Any]:
    """The state in today's format. Every way of loading goes through here."""
    if not isinstance(state, dict) or "streameval" not in state:
        raise ValueError("this is not a streameval state: it has no format version")
    version = codec.field(state, "streameval", int)
    if version > FORMAT:
        raise ValueError(
            f"the state has format version {version}, and this streameval reads up to {FORMAT}; "
            "upgrade streameval"
        )
    codec.require(version >= 1, "its format version is unknown")
    for step in FROM_FORMAT_1 if version == 1 else ():
        state = step(state)
    return {**state, "streameval": FORMAT}


def answer_to_old_name(unpickle: Callable[..., Any]) -> None:
    """Register `unpickle` under the module name at which pickles of format 1 look for it."""
    module = types.ModuleType("streameval.metrics.accumulator")
    vars(module)["_unpickle"] = unpickle
    sys.modules[module.__name__] = module
