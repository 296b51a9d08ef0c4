"""Class labels and group keys.

Each value is converted on its own, never by what else its column holds, so every split of the
rows into files and batches gives the same labels.
"""

import re
import unicodedata
from collections.abc import Sequence
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streameval.cli.errors import Refusal, quoted
from streameval.cli.reading.batch import Cells, as_text
from streameval.cli.values.numbers import NUMBER, plain

Label = int | float | str

MISSING = frozenset({"na", "n/a", "#n/a", "<na>", "nan", "null", "\\n"})
MAPPING = re.compile(r"\{.*:.*\}$")  # scores by class, which must not pass for a predicted label
_BOOLEANS = {"true": 1, "false": 0}
_SPACES = str.maketrans("\0\u00a0\u202f", "   ")  # padding and no-break spaces
_DECIMAL_COMMA = re.compile(r"[+-]?[0-9]+,(?![0-9]{3}$)[0-9]+$")
_NUMBER = re.compile(NUMBER)


def key(value: object) -> str | None:
    """A group's name: the text as written, so that `007` is not `7`, and `NA` is Namibia."""
    text = unicodedata.normalize("NFC", as_text(value) or "").translate(_SPACES).strip()
    return text.lower() if text.lower() in _BOOLEANS else text or None


def label(value: object, text_only: bool = False) -> Label | None:
    """`1`, `1.0` and `TRUE` are the label 1. None is a missing label."""
    text = key(value)
    if text is None or text_only:
        return text
    if text.lower() in MISSING or MAPPING.match(text):
        return None
    if _DECIMAL_COMMA.match(text):
        text = text.replace(",", ".")
    if not _NUMBER.match(text):
        return _BOOLEANS.get(text, text)
    if not abs(float(text)) < 2**63:
        return text
    number = Decimal(text) if float(text) else Decimal(0)
    return int(number) if number == number.to_integral_value() else float(number)


def labels(values: pa.Array, text_only: bool) -> object:
    values = plain(values)
    if pa.types.is_nested(values.type):
        return pa.nulls(len(values), pa.int64())
    is_number = pa.types.is_integer(values.type) or pa.types.is_floating(values.type)
    if not text_only and (is_number or pa.types.is_boolean(values.type)):
        return values
    codes, distinct = _distinct(values)
    found = [label(value, text_only) for value in distinct]
    kinds = {type(value) for value in found}
    if kinds <= {str, type(None)}:
        return _text_column(codes, found)
    if kinds == {int}:
        return np.array(found, np.int64)[codes.to_numpy()]
    if kinds == {int, type(None)}:
        return pa.array(found, pa.int64()).take(codes)
    return np.array(found, object)[codes.to_numpy()]


def keys(cells: Cells) -> pa.Array:
    values = plain(cells.values)
    if pa.types.is_nested(values.type):
        raise Refusal(f"--by cannot group by {quoted(cells.column.name)}, a {values.type}")
    codes, distinct = _distinct(values)
    return _text_column(codes, [key(value) for value in distinct])


def _distinct(values: pa.Array) -> tuple[pa.Array, list[object]]:
    encoded = pc.dictionary_encode(values, null_encoding="encode")
    distinct = encoded.dictionary
    if pa.types.is_temporal(distinct.type):
        distinct = distinct.cast(pa.string())
    return encoded.indices, distinct.to_pylist()


def _text_column(codes: pa.Array, texts: Sequence[object]) -> pa.Array:
    # Encoded again, since ` cat` and `cat` have become one.
    return pc.dictionary_encode(pa.array(texts, pa.string())).take(codes)
