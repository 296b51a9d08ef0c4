"""A row that the library refused, in terms of the file and the command's options."""

import math
from argparse import Namespace

import numpy as np

import streameval as se
from streameval.cli.errors import SKIP, listed, with_flags
from streameval.cli.model import Model
from streameval.cli.reading.batch import Batch
from streameval.cli.values import labels, lists, numbers


def explain(error: se.InvalidRow, batch: Batch, inputs: list[Model], options: Namespace) -> str:
    """The message for an invalid row, with its place in the file and what to do about it.

    `inputs` are the models, preceded by the truth if that has lists or several columns too.
    """
    named = [m for m in inputs if error.argument in (m.role, f"{m.role}[{m.name!r}]")]
    # If no input is named, a true class may have been refused since it has no score. So prefer a
    # model that has class scores.
    model = named[0] if named else max(inputs, key=lambda each: each.is_vector)
    columns = model.columns if named else batch.role(error.argument)
    value, classes, width = error.value, model.classes, model.width
    reason = with_flags(error)
    if len(columns) > 1:
        scores = np.array(value if isinstance(value, list) else [], float)
        odd = ~(scores < np.inf)
        if model.reads == "class" and not options.from_logits:
            odd = ~((scores >= 0) & (scores <= 1))
        if not odd.any():
            names = listed([cells.column.name for cells in columns], 10)
            return f"{batch.place(error.row)}, columns {names}: {reason}"
        columns, value = [columns[odd.argmax()]], scores[odd.argmax()]

    cell = numbers.plain(columns[0].values.slice(error.row, 1))
    text = (labels.key(cell[0].as_py()) or "") if numbers.is_text(cell) else ""
    unread = bool(text) and isinstance(value, float) and math.isnan(value)
    is_prediction = error.argument.startswith("y_pred")
    if named and model.reads == "ranking":
        if lists.of_any_length(cell).null_count:
            reason = "it is not a list. If each row is one item of a query, add --query COL"
        elif error.code == "shape":
            reason = error.problem
    elif named and width:
        reason += f". Each list needs {width} {'scores' if model.reads == 'class' else 'numbers'}"
    elif is_prediction and labels.MAPPING.match(text):
        reason = "class scores must be a list, or several columns"
    elif unread and error.code != "not_a_time":
        reason = f"it is not a plain number. {SKIP}"
        if is_prediction and options.task == "binary" and text.lower() not in labels.MISSING:
            reason += ". If the column holds labels, add --predicted-labels"
    elif model.reads != "class":
        pass
    elif error.code == "missing" and text:
        reason += ". If that is a class, add --text-labels"
    elif width and not options.labels and error.argument == "y_true" and isinstance(value, str):
        reason = f"the classes of a list are 0 to {width - 1}. Give their names with --labels"
    elif classes and not options.labels and error.argument == "y_true" and value is not None:
        reason += f". Without --labels, the columns name the classes: {listed(classes, 10)}"
    return f"{batch.describe(columns[0], error.row)} is invalid: {reason}"
