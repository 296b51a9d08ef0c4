"""A row that the library refused, in terms of the file and the command's options."""

import math
from argparse import Namespace

import numpy as np

import streameval as se
from streameval.cli.errors import SKIP, listed, with_flags
from streameval.cli.model import Model
from streameval.cli.reading.batch import Batch, Cells
from streameval.cli.values import labels, numbers


def explain(
    error: se.InvalidRow, batch: Batch, predictions: list[Cells], model: Model, options: Namespace
) -> str:
    """`predictions` are the columns of the model that refused the row."""
    columns = predictions if error.argument == "y_pred" else batch.role(error.argument)
    value, classes, width = error.value, model.classes, model.width
    reason = with_flags(error)
    if isinstance(value, list) and len(columns) > 1:
        scores = np.array(value, float)
        odd = ~(scores < np.inf if options.from_logits else (scores >= 0) & (scores <= 1))
        if not odd.any():
            names = listed([cells.column.name for cells in columns], 10)
            return f"{batch.place(error.row)}, columns {names}: {reason}"
        columns, value = [columns[odd.argmax()]], scores[odd.argmax()]

    cell = numbers.plain(columns[0].values.slice(error.row, 1))
    text = (labels.key(cell[0].as_py()) or "") if numbers.is_text(cell) else ""
    unread = bool(text) and isinstance(value, float) and math.isnan(value)
    is_prediction = error.argument == "y_pred"
    if is_prediction and width:
        reason += f". Each list needs {width} scores"
    elif is_prediction and labels.MAPPING.match(text):
        reason = "class scores must be a list, or several columns"
    elif unread and error.code != "not_a_time":
        reason = f"it is not a plain number. {SKIP}"
        if is_prediction and options.task == "binary" and text.lower() not in labels.MISSING:
            reason += ". If the column holds labels, add --predicted-labels"
    elif error.code == "missing" and text:
        reason += ". If that is a class, add --text-labels"
    elif width and not options.labels and error.argument == "y_true" and isinstance(value, str):
        reason = f"the classes of a list are 0 to {width - 1}. Give their names with --labels"
    elif classes and not options.labels and error.argument == "y_true" and value is not None:
        reason += f". Without --labels, the columns name the classes: {listed(classes, 10)}"
    return f"{batch.describe(columns[0], error.row)} is invalid: {reason}"
