"""Class labels and group keys.

Each value is converted on its own, never by what else its column holds, so every split of the
rows into files and batches gives the same labels.
"""

import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from decimal import Decimal
from functools import lru_cache, partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streameval.cli.errors import Refusal, quoted
from streameval.cli.reading.batch import Batch, Cells, as_text
from streameval.cli.reading.columns import FLAGS
from streameval.cli.spelling import likeness
from streameval.cli.values.numbers import NUMBER, is_text, plain, to_numpy

Label = int | float | str

MISSING = frozenset({"na", "n/a", "#n/a", "<na>", "nan", "null", "\\n"})
MAPPING = re.compile(r"\{.*:.*\}$")  # scores by class, which must not pass for a predicted label
_BOOLEANS = {"true": 1, "false": 0}
_SPACES = str.maketrans("\0\u00a0\u202f", "   ")  # padding and no-break spaces
_DECIMAL_COMMA = re.compile(r"[+-]?[0-9]+,(?![0-9]{3}$)[0-9]+$")
_NUMBER = re.compile(NUMBER)
# A midnight or a zero fraction in a timestamp's text. They are dropped, since the digits depend on
# the file's unit of time.
_IDLE_ZEROS = r" 00:00:00(\.0+)?$|\.0+($|[Z+-])"
_UNTIDY = r"^$|^ | $|[^ -~]|^(?i:true|false)$"


def key(value: object) -> str | None:
    """A group's name: the text as written, so that `007` is not `7`, and `NA` is Namibia."""
    text = as_text(value) or ""
    if not (text.isascii() and text.isprintable()):
        text = unicodedata.normalize("NFC", text).translate(_SPACES)
    text = text.strip()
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


class LabelReader:
    """Reads the label columns of a run, and refuses two spellings of what looks like one class."""

    def __init__(self, text_only: bool) -> None:
        self._text_only = text_only
        self._known: set[Label | None] = {None}
        self._spellings: dict[str, Label] = {}
        # Cached, since every batch names the same classes again.
        self.label = lru_cache(1 << 16)(partial(label, text_only=text_only))

    def declare(self, classes: Iterable[Label | None]) -> None:
        """Classes that the user has named are distinct, however alike they look."""
        for each in classes:
            if each is not None and each not in self._known:
                self._known.add(each)
                self._spellings.setdefault(likeness(str(each)), each)

    def distinct(self, values: pa.Array) -> set[Label | None]:
        values = plain(values)
        is_nested = pa.types.is_nested(values.type)
        return set() if is_nested else set(map(self.label, _distinct(values)[1]))

    def read(self, batch: Batch, cells: Cells) -> Any:
        values = plain(cells.values)
        if pa.types.is_nested(values.type):
            return pa.nulls(len(values), pa.int64())
        is_number = pa.types.is_integer(values.type) or pa.types.is_floating(values.type)
        if not self._text_only and (is_number or pa.types.is_boolean(values.type)):
            return values if values.null_count or not is_number else to_numpy(values)
        codes, distinct = _distinct(values)
        found = list(map(self.label, distinct))
        for code, each in enumerate(() if self._text_only else found):
            if each not in self._known:
                if (other := self._spellings.get(likeness(str(each)))) is not None:
                    raise Refusal(
                        f"{batch.describe(cells, pc.index(codes, code).as_py())} looks like the "
                        f"class {quoted(other)}, but is spelled differently. Spell them alike, or "
                        "add --text-labels if they are two classes"
                    )
                self.declare([each])
        kinds = {type(value) for value in found}
        if kinds <= {str, type(None)}:
            texts = pa.array(found, pa.string())
            if getattr(cells.values.type, "ordered", False):
                return self._in_order(texts, cells.values.dictionary).take(codes)
            return _text_column(codes, texts)
        if kinds == {int}:
            return np.array(found, np.int64).take(to_numpy(codes))
        if kinds == {int, type(None)}:
            return pa.array(found, pa.int64()).take(codes)
        return np.array(found, object)[to_numpy(codes)]

    def _in_order(self, texts: pa.Array, categories: pa.Array) -> pa.Array:
        """Labels as an ordered categorical, as they were in the file. Weighted kappa needs that."""
        listed = dict.fromkeys(map(self.label, categories.to_pylist()))
        scale = pa.array([each for each in listed if isinstance(each, str)], pa.string())
        return pa.DictionaryArray.from_arrays(pc.index_in(texts, scale), scale, ordered=True)


def names(cells: Cells) -> pa.Array:
    """Each row's `key`, as an Arrow array. Only untidy texts go through Python, which is slow."""
    values = flat(cells)
    if pa.types.is_floating(values.type):
        with suppress(pa.ArrowException):
            values = values.cast(pa.int64())
    if pa.types.is_integer(values.type):
        return values.cast(pa.string())
    if not is_text(values):
        return pa.array(map(key, _python(values)), pa.string())
    odd = pc.match_substring_regex(values, _UNTIDY)
    if not odd.true_count:
        return values
    tidied = pa.array(map(key, values.filter(odd).to_pylist()), values.type)
    return pc.replace_with_mask(values, odd, tidied)


def flat(cells: Cells) -> pa.Array:
    values = plain(cells.values)
    if pa.types.is_nested(values.type):
        flag = FLAGS[cells.column.wanted.role]
        raise Refusal(f"{flag} cannot use {quoted(cells.column.name)}, a {values.type}")
    return values


def _distinct(values: pa.Array) -> tuple[pa.Array, list[object]]:
    encoded = pc.dictionary_encode(values, null_encoding="encode")
    return encoded.indices, _python(encoded.dictionary)


def _python(values: pa.Array) -> list[object]:
    if pa.types.is_temporal(values.type) and not pa.types.is_duration(values.type):
        values = pc.replace_substring_regex(values.cast(pa.string()), _IDLE_ZEROS, r"\2")
    elif values.type in (pa.float32(), pa.float16()):
        # Go through the shortest text, or a float32 of 0.1 would become 0.10000000149011612.
        return [float(str(value)) for value in values.to_numpy(zero_copy_only=False)]
    return list(values.to_pylist())


def _text_column(codes: pa.Array, texts: pa.Array) -> pa.Array:
    # Encoded again, since ` cat` and `cat` have become one.
    return pc.dictionary_encode(texts).take(codes)
