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
    """Format 1 had a number for whether probabilities came as one score a row, or one a class."""
    context = codec.field(state, "context", dict)
    form = codec.field(context, "form", int) if "form" in context else 0
    codec.require(form <= 2, "the form of the scores is unknown")
    facts = {"facts": {FORM: (ONE_SCORE, CLASS_SCORES)[form - 1]}} if form else {}
    return {**state, "context": {**context, **facts}}


def _tabulate_halves(state: dict[str, Any]) -> dict[str, Any]:
    """Format 1 listed waiting predictions, waiting labels, answers that were held until their
    prediction was old enough, and the ids of counted rows with when they could be forgotten."""
    if "waiting" not in state:
        return state
    old = codec.field(state, "waiting", dict)
    ttl = codec.field(codec.field(state, "options", dict), "ttl", float)
    is_label, is_open, objects = 1, 2, 64 | 128
    try:
        # Each half is [flags, partner, id, t, value, weight, key].
        halves = [[is_open, -1, *half] for half in old["predictions"]]
        places = {half[2]: place for place, half in enumerate(halves)}
        for id, t, value in old["answers"]:
            halves[places[id]][1] = len(halves)
            halves.append([is_label, places[id], id, t, value, 1.0, None])
        halves += [[is_label | is_open, -1, *half, 1.0, None] for half in old["labels"]]
        for id, until, labelled in old["joined"]:
            halves += [[side, -1, id, until - ttl, 0, 1.0, None] for side in range(1 + labelled)]
        flags, partners, ids, times, values, weights, keys = (
            [list(column) for column in zip(*halves, strict=True)] if halves else [[]] * 7
        )
        columns = {
            "flags": np.array(flags, np.int64) | objects,
            "partners": np.array(partners, np.int64),
            "ids": np.zeros(len(ids), np.int64),
            "times": np.array(times, np.float64),
            "values": np.zeros(len(ids)),
            "weights": np.array(weights, np.float64),
        }
    except (KeyError, TypeError, ValueError, OverflowError):
        raise codec.Damaged("a waiting row is not valid") from None
    waiting = {
        **{name: codec.write_array(column) for name, column in columns.items()},
        "other_ids": ids,
        "other_values": values,
        "keys": keys,
        "key_names": old.get("key_names"),
        "reached": [None, None],
        "expired": [0, 0, old.get("expired")],  # it did not say how many of them were labels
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
    """Pickles of format 1 look for the function that rebuilds them in another module."""
    module = types.ModuleType("streameval.metrics.accumulator")
    vars(module)["_unpickle"] = unpickle
    sys.modules[module.__name__] = module
