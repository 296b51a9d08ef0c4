"""Numbers, and lists of them."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from streameval.cli.errors import Refusal
from streameval.cli.reading.batch import Batch, Cells

Floats = NDArray[np.float64]

NUMBER = r"^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?$"
_INFINITY = r"^[+-]?(?i:inf|infinity)$"  # the logit of a masked class
_WITH_COMMA = r"^[+-]?[0-9.,]*,[0-9.,]*[0-9]([eE][+-]?[0-9]+)?$"
_DECIMAL_COMMA = r"^[+-]?[0-9]*,[0-9]+([eE][+-]?[0-9]+)?$"
_WITH_POINT = r"^[+-]?[0-9.]*\.[0-9]"
_GROUPED = r"^[+-]?[1-9][0-9]{{0,2}}([{group}][0-9]{{3}})+([{mark}][0-9]*)?$"
_THOUSANDS = _GROUPED.format(group=",", mark=".")


def is_text(values: pa.Array) -> bool:
    return values.type in (pa.string(), pa.large_string())


def plain(values: pa.Array) -> pa.Array:
    """The same values, without the encodings that Parquet files bring."""
    if pa.types.is_dictionary(values.type):
        values = values.dictionary_decode()
    if str(values.type) == "extension<arrow.uuid>":
        return pa.array([value and str(value) for value in values.to_pylist()], pa.string())
    if isinstance(values, pa.ExtensionArray):
        values = values.storage
    if values.type in (pa.string_view(), pa.binary(), pa.large_binary(), pa.binary_view()):
        return values.cast(pa.string())
    return values


def floats(values: pa.Array) -> Floats:
    """Numbers, or text with a decimal point, as float64. Anything else becomes NaN."""
    if pa.types.is_decimal(values.type):
        values = values.cast(pa.string())  # the direct cast is not correctly rounded
    try:
        numbers = values.cast(pa.float64(), safe=False)
    except pa.ArrowNotImplementedError:
        return np.full(len(values), np.nan)
    except pa.ArrowInvalid:
        text = pc.utf8_trim_whitespace(values)
        text = pc.replace_substring_regex(text, "^(?i)true$", "1")
        text = pc.replace_substring_regex(text, "^(?i)false$", "0")
        numbers = pc.if_else(pc.match_substring_regex(text, f"{NUMBER}|{_INFINITY}"), text, None)
        numbers = numbers.cast(pa.float64())
    result: Floats = numbers.to_numpy(zero_copy_only=False)
    return result


class NumberReader:
    """Reads the number columns of one file, which has one decimal mark throughout."""

    def __init__(self, decimal: str | None, is_json: bool = False) -> None:
        self._is_json = is_json
        self._stated = decimal == "." if is_json else decimal is not None
        self._mark = "." if is_json else decimal

    def read(self, batch: Batch, columns: list[Cells]) -> list[Floats]:
        arrays = [plain(cells.values) for cells in columns]
        if not self._stated:
            pairs = zip(columns, arrays, strict=True)
            self._check_marks(batch, [Cells(c.column, a) for c, a in pairs if is_text(a)])
        return [floats(self._with_point(a) if is_text(a) else a) for a in arrays]

    def _with_point(self, text: pa.Array) -> pa.Array:
        mark, group = (",", ".") if self._mark == "," else (".", ",")
        if mark == "." and not holds(text, ","):
            return text
        text = pc.utf8_trim_whitespace(text)
        if holds(text, group):
            grouped = pc.match_substring_regex(text, _GROUPED.format(group=group, mark=mark))
            others = pc.if_else(pc.match_substring(text, group), None, text)
            text = pc.if_else(grouped, pc.replace_substring(text, group, ""), others)
        return pc.replace_substring(text, ",", ".")

    def _check_marks(self, batch: Batch, columns: list[Cells]) -> None:
        """Take a comma as the decimal mark only where it cannot be separating thousands."""
        commas = _first(columns, ",", _WITH_COMMA)
        if self._mark == "." and not commas:
            return
        if self._is_json and commas:
            raise Refusal(
                f"{batch.describe(*commas)} has a comma, and numbers in JSON Lines have a decimal "
                "point. If the comma separates thousands, give --decimal point"
            )
        points = _first(columns, ".", _WITH_POINT)
        if self._mark is None and _first(columns, ",", _DECIMAL_COMMA, _THOUSANDS):
            self._mark = ","
        elif self._mark is None and points:
            self._mark = "."
        odd = commas
        if self._mark == ",":
            odd = points or _first(columns, ",", _WITH_COMMA, _DECIMAL_COMMA)
        if odd:
            raise Refusal(
                f"{batch.describe(*odd)} leaves it open whether this file's decimal mark is a "
                "comma or a point. Say which with --decimal comma or --decimal point"
            )


def holds(text: pa.Array, character: str) -> bool:
    """A quick look at the raw bytes, which spares most batches a regular expression."""
    data = text.buffers()[2]
    return data is not None and character.encode() in data.to_pybytes()


def _first(
    columns: list[Cells], character: str, pattern: str, but_not: str | None = None
) -> tuple[Cells, int] | None:
    for cells in columns:
        if holds(cells.values, character):
            text = pc.utf8_trim_whitespace(cells.values)
            found = pc.match_substring_regex(text, pattern)
            if but_not:
                found = pc.and_not(found, pc.match_substring_regex(text, but_not))
            if (row := pc.index(found, True).as_py()) >= 0:
                return cells, row
    return None
