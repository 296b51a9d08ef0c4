"""The short way for one ordinary prediction or label, as a service sends them.

Each function returns False, having taken nothing, for all else: batches, new keys, bad values and
a full table. `Annex` then deals with them.
"""

from __future__ import annotations

import math
from datetime import date
from typing import Any

import numpy as np

from streameval.compose.join.annex import FIRST_DATE, LAST_DATE
from streameval.compose.join.halves import IDS, PLAIN, plain_value
from streameval.compose.join.waiting import NEVER, READY
from streameval.core.state import State
from streameval.rows import scalars
from streameval.rows.schema import LARGEST

SCALARS = (bool, np.generic)
TIMES = (int, date, np.generic)


def _seconds(t: Any) -> float:
    return scalars.seconds(t) if isinstance(t, TIMES) else math.nan


def predict_one(state: State, id: Any, y_pred: Any, w: Any, t: Any, by: Any) -> bool:
    join = state.join
    waiting = join.waiting
    if type(id) not in IDS or len(waiting.predictions) + len(waiting.labels) >= waiting.limit:
        return False
    if type(y_pred) not in PLAIN:
        if not (type(y_pred) is dict or isinstance(y_pred, SCALARS)):
            return False
        y_pred = plain_value(y_pred)
    if w is not None and not (isinstance(w, int | float) and 0 < w <= LARGEST):
        return False
    names = waiting.names
    if by is ... and not waiting.schema.max_groups:
        by = None
    elif names and type(by) is dict and len(by) == len(names):
        by = tuple([by.get(name, ...) for name in names])
        if not (PLAIN.issuperset(map(type, by)) and by in join.keys):
            return False
    elif not (names == () and type(by) in PLAIN and by in join.keys):
        return False
    if t is not None:
        t = t if type(t) is float else _seconds(t)
        if not FIRST_DATE <= t <= LAST_DATE:
            return False
    wall, y_true = waiting.wall(), waiting.default
    if id in waiting.labels:
        if y_true is not None or (t is not None and t > wall):
            return False
        y_true = waiting.labels[id][4]
    if not join.checker.passes(y_true, y_pred):
        return False
    if waiting.now == NEVER:
        waiting.age()
    waiting.predict(wall, id, t, y_pred, 1.0 if w is None else float(w), by)
    if waiting.overdue or len(waiting.ready) >= READY:
        waiting.flush(state)
    return True


def label_one(state: State, id: Any, y_true: Any, t: Any) -> bool:
    join = state.join
    waiting = join.waiting
    if type(y_true) not in PLAIN and isinstance(y_true, SCALARS):
        y_true = plain_value(y_true)
    if type(id) not in IDS or type(y_true) not in PLAIN:
        return False
    if t is not None:
        t = t if type(t) is float else _seconds(t)
        if waiting.clock.flaw(t) is not None:
            return False
    prediction = waiting.predictions.get(id)
    if prediction is None:
        if waiting.pending >= waiting.limit or not join.checker.knows(y_true):
            return False
        waiting.age()
    elif prediction[3] > waiting.now or not join.checker.passes(y_true, prediction[4]):
        return False
    waiting.label(waiting.wall(), id, t, y_true)
    if len(waiting.ready) >= READY:
        waiting.flush(state)
    return True
