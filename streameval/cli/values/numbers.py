"""Numbers, as programs write them and as spreadsheets show them."""

from contextlib import suppress
from typing import Any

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
_GROUPED = r"^[+-]?[1-9][0-9]{{0,2}}([{group}][0-9]{{3}})+([{mark}][0-9]*)?(e-2)?$"
_THOUSANDS = _GROUPED.format(group=",", mark=".")
# 1,234.5 and 1,234,567 can be read in one way only, unlike 1,234.
_SURELY_GROUPED = (
    r"^[+-]?[1-9][0-9]{{0,2}}[{group}][0-9]{{3}}"
    r"(([{group}][0-9]{{3}})+|([{group}][0-9]{{3}})*[{mark}][0-9]+)(e-2)?$"
)
_SPACE = r"[\s\pZ]*"
_AMOUNT = r"[0-9.,]*[0-9]"
_CURRENCY = r"(?P<sign>\p{Sc})"
# The ways in which a spreadsheet formats a number, each with its plain form, in the order in which
# they are applied.
_DRESS = [
    ("\u2212", "-"),
    (r"([0-9])[\pZ'\x{2019}]([0-9]{3})\b", r"\1\2"),
    (r"([0-9])[\pZ'\x{2019}]([0-9]{3})\b", r"\1\2"),  # again, since matches cannot overlap
    (rf"^([-+(]?){_SPACE}\p{{Sc}}{_SPACE}|{_SPACE}\p{{Sc}}(\)?)$", r"\1\2"),
    (rf"^\(({_AMOUNT}%?)\)$|^({_AMOUNT})-$", r"-\1\2"),
    (rf"^([-+]?{_AMOUNT}){_SPACE}%$", r"\1e-2"),
]


def is_text(values: pa.Array) -> bool:
    return values.type in (pa.string(), pa.large_string())


def plain(values: pa.Array) -> pa.Array:
    """The same values, without the encodings that Parquet files bring."""
    if pa.types.is_dictionary(values.type):
        values = plain(values.dictionary).take(values.indices)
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
    result: Floats = to_numpy(numbers)
    return result


def to_numpy(values: pa.Array) -> Any:
    """A column of numbers, with NaN for null."""
    if values.null_count or values.type == pa.bool_() or not len(values):
        return values.to_numpy(zero_copy_only=False)
    # `to_numpy` would import pandas, which takes longer than scoring millions of rows.
    return np.from_dlpack(values)


def from_numpy(numbers: Any) -> pa.Array:
    """As `pa.array`, which like `to_numpy` would import pandas."""
    data = pa.py_buffer(np.ascontiguousarray(numbers))
    return pa.Array.from_buffers(pa.from_numpy_dtype(numbers.dtype), len(numbers), [None, data])


class NumberReader:
    """Reads the number columns of one file, which has one decimal mark and one currency."""

    def __init__(self, decimal: str | None, is_json: bool = False) -> None:
        self._is_json = is_json
        self._is_settled = decimal == "." if is_json else decimal is not None
        self._is_stated = self._is_settled
        self._mark = "." if is_json else decimal
        self._currency: str | None = None
        self.roles_in_percent: set[str] = set()

    def read(self, batch: Batch, columns: list[Cells]) -> list[Floats]:
        """Each column as floats. They are read together, since they share one decimal mark."""
        columns = [cells._replace(values=plain(cells.values)) for cells in columns]
        texts = [cells for cells in columns if is_text(cells.values)]
        if self._mark != ",":
            with suppress(pa.ArrowInvalid):
                numbers = [_plain_floats(cells.values) for cells in columns]
                if self._mark is None and any(holds(cells.values, ".") for cells in texts):
                    self._mark = "."
                return numbers
        columns = [self._undressed(batch, c) if is_text(c.values) else c for c in columns]
        if not self._is_stated:
            self._check_marks(batch, [cells for cells in columns if is_text(cells.values)])
        arrays = (cells.values for cells in columns)
        return [floats(self._with_point(a) if is_text(a) else a) for a in arrays]

    def _undressed(self, batch: Batch, cells: Cells) -> Cells:
        """`$950.25`, `99%`, `1 234` and `(5)` as plain numbers, whatever their decimal mark."""
        text = pc.utf8_trim_whitespace(cells.values)
        if pc.match_substring_regex(text, r"[^-+.,0-9A-Za-z/]|-$").true_count:
            # Only cells of ASCII and full-width characters are normalised, since NFKC would also
            # turn 10² into 102.
            is_wide = pc.match_substring_regex(text, r"^[ -~\x{ff01}-\x{ff5e}]*$")
            text = pc.if_else(is_wide, pc.utf8_normalize(text, "NFKC"), text)
            signs = pc.struct_field(pc.extract_regex(text, _CURRENCY), "sign")
            for sign in signs.drop_null().unique().to_pylist():
                self._currency = self._currency or sign
                if sign != self._currency:
                    raise Refusal(
                        f"{batch.describe(cells, pc.index(signs, sign).as_py())} is in another "
                        f"currency than the amounts in {self._currency}. Convert them to one"
                    )
            if holds(text, "%"):
                self.roles_in_percent.add(cells.column.wanted.role)
            for pattern, replacement in _DRESS:
                text = pc.replace_substring_regex(text, pattern, replacement)
        return cells._replace(values=text)

    def _with_point(self, text: pa.Array) -> pa.Array:
        mark, group = (",", ".") if self._mark == "," else (".", ",")
        if holds(text, group):
            grouped = pc.match_substring_regex(text, _GROUPED.format(group=group, mark=mark))
            others = pc.if_else(pc.match_substring(text, group), None, text)
            text = pc.if_else(grouped, pc.replace_substring(text, group, ""), others)
        return pc.replace_substring(text, ",", ".") if mark == "," else text

    def _check_marks(self, batch: Batch, columns: list[Cells]) -> None:
        """Work out the decimal mark from numbers that can be read in only one way, or refuse."""
        for mark, group in (".,", ",."):
            proof = _SURELY_GROUPED.format(group=group, mark=mark)
            if self._mark in (None, mark) and _first(columns, group, proof):
                self._mark, self._is_settled = mark, True
        if self._mark is None and _first(columns, ",", _DECIMAL_COMMA, _THOUSANDS):
            self._mark = ","
        elif self._mark is None and _first(columns, ".", _WITH_POINT):
            self._mark = "."

        mark, group = (",", ".") if self._mark == "," else (".", ",")
        grouped = _GROUPED.format(group=group, mark=mark) if self._is_settled else None
        if mark == ".":
            odd = _first(columns, ",", _WITH_COMMA, grouped)
        else:
            readable = f"{_DECIMAL_COMMA}|{grouped}" if grouped else _DECIMAL_COMMA
            odd = _first(columns, ".", _WITH_POINT, grouped)
            odd = odd or _first(columns, ",", _WITH_COMMA, readable)
        if odd and self._is_json:
            raise Refusal(
                f"{batch.describe(*odd)} has a comma, and numbers in JSON Lines have a decimal "
                "point. If the comma separates thousands, give --decimal point"
            )
        if odd:
            raise Refusal(
                f"{batch.describe(*odd)} leaves it open whether this file's decimal mark is a "
                "comma or a point. Say which with --decimal comma or --decimal point"
            )


def _plain_floats(values: pa.Array) -> Floats:
    """As `floats`, but text that is anything other than a plain number raises ArrowInvalid."""
    if is_text(values):
        values[:1].cast(pa.float64())  # A failing cast is slow, so try one cell first.
        values = values.cast(pa.float64())
    return floats(values)


def holds(text: pa.Array, character: str) -> bool:
    """Whether the character may occur in the column, judging by a quick search of its raw bytes."""
    data = text.buffers()[2]
    return data is not None and character.encode() in data.to_pybytes()


def _first(
    columns: list[Cells], character: str, pattern: str, but_not: str | None = None
) -> tuple[Cells, int] | None:
    for cells in columns:
        if holds(cells.values, character):
            found = pc.match_substring_regex(cells.values, pattern)
            if but_not:
                found = pc.and_not(found, pc.match_substring_regex(cells.values, but_not))
            if (row := pc.index(found, True).as_py()) >= 0:
                return cells, row
    return None
