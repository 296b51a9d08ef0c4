"""Tables that turn labels and group keys into small integer codes."""

from __future__ import annotations

from typing import Any

import numpy as np

from streameval import native
from streameval.intake.mask import RowMask
from streameval.intake.source import Source
from streameval.rows import scalars
from streameval.rows.block import Column
from streameval.rows.errors import InvalidRow, Refused, TooManyGroups
from streameval.rows.intmap import IntMap
from streameval.rows.schema import MAX_CLASSES


def small_number(value: Any) -> int:
    """The value if it is a whole number below 16, as most labels are, and otherwise -1."""
    number = scalars.plain_number(value)
    if not 0.0 <= number < 16.0:
        return -1
    small = int(number)
    return small if small == number else -1


class Codebook:
    """Labels in order of arrival. A code, once given, stands until `truncate` takes it back."""

    def __init__(self) -> None:
        self.labels: list[Any] = []
        self.codes: dict[Any, int] = {}
        self.identity = 0  # the labels 0 .. identity - 1 are their own codes
        self.fills_gaps = False
        self.small_codes = [-1] * 16
        self.allowed: frozenset[Any] | None = None
        self.by_value: IntMap | None = None
        self.by_bits: IntMap | None = None
        self.sorted_codes: Any = None

    def normal(self, value: Any) -> Any:
        return scalars.label(value)

    def flaw(self, label: Any) -> str | None:
        """Why a row with this new label is invalid, if it is. Raises what may not be skipped."""
        if label is None:
            return "the label is missing"
        if self.labels and isinstance(label, str) != isinstance(self.labels[0], str):
            known = self.labels[len(self.labels) - 1]  # earlier ones may only fill gaps
            raise Refused(
                f"text and numbers cannot be mixed as labels, and {known!r} is one of "
                "them. Convert y_true and y_pred to the same type, or name the columns of class "
                "scores with labels="
            )
        if self.allowed is not None and label not in self.allowed:
            return "it is not one of labels="
        return None

    def new_code(self, label: Any) -> int:
        if len(self.labels) >= MAX_CLASSES:
            raise Refused(f"there can be at most {MAX_CLASSES:,} classes; is this a class label?")
        return len(self.labels)

    def find(self, value: Any) -> int:
        """The code of a value, or -1."""
        if type(value) is not str:
            small = small_number(value)
            if small >= 0:
                return self.small_codes[small]
        try:
            code = self.codes.get(value)
        except TypeError:
            return -1
        return -1 if code is None else code

    def find_plain(self, value: Any) -> int:
        """As `find`, but -1 for anything that is not a plain scalar, such as a batch."""
        if value is True or value is False:
            return self.small_codes[value is True]
        if type(value) is int and 0 <= value < 16:
            small = value
            return self.small_codes[small]
        return self.find(value) if scalars.is_plain(value) else -1

    def admit(self, value: Any) -> int:
        """The code of a value, given now if it is new. Raises `Refused` if it cannot have one."""
        code = self.find(value)
        if code >= 0:
            return code
        label = self.normal(value)
        code = self.find(label)
        if code >= 0:
            return code
        flaw = self.flaw(label)
        if flaw is not None:
            raise Refused(flaw)
        return self._add(label)

    def _add(self, label: Any) -> int:
        code = self.new_code(label)
        self.labels.append(label)
        self.codes[label] = code
        self._note_small(label, code)
        self.sorted_codes = None
        if code == self.identity and label == code:
            self.identity += 1
        return code

    def count_to(self, size: int) -> None:
        """Admit the labels below `size` at once, to a table whose labels are all their codes."""
        first = self.identity
        if first < size:
            new = list(range(first, size))
            self.labels.extend(new)
            self.codes.update(zip(new, new, strict=True))
            for small in range(first, min(size, 16)):
                self.small_codes[small] = small
            self.identity, self.sorted_codes = size, np.arange(size, dtype=np.int64)

    def _note_small(self, label: Any, code: int) -> None:
        small = small_number(label)
        if small >= 0:
            self.small_codes[small] = code

    def truncate(self, size: int) -> None:
        """Forget all but the first `size` labels."""
        if len(self.labels) > size:
            for label in self.labels[size:]:
                code = self.codes.pop(label)
                self._note_small(label, -1)
                self.identity = min(self.identity, code)
            del self.labels[size:]
            self.by_value = self.by_bits = self.sorted_codes = None

    def adopt(self, other: Codebook) -> None:
        """Become a copy of a table of the same kind."""
        self.labels, self.codes = other.labels.copy(), other.codes.copy()
        self.identity, self.sorted_codes = other.identity, other.sorted_codes
        self.by_value = self.by_bits = None
        for small in range(16):
            self.small_codes[small] = other.small_codes[small]

    def order(self) -> native.Array:
        """The codes, sorted by their labels."""
        if self.sorted_codes is None:
            codes = sorted(range(len(self.labels)), key=self.labels.__getitem__)
            self.sorted_codes = np.array(codes, np.int64)
        order: native.Array = self.sorted_codes
        return order

    def _memo(self, source: Source) -> IntMap | None:
        """Where the codes of this source's tokens are kept, if it has tokens."""
        if source.categories is not None:
            if source.memos is None:
                source.memos = {}
            if self not in source.memos:
                source.memos[self] = IntMap()
            memo: IntMap = source.memos[self]
            return memo
        if source.is_whole:
            if self.by_value is None:
                self.by_value = IntMap()
            return self.by_value
        if source.is_real:
            if self.by_bits is None:
                self.by_bits = IntMap()
            return self.by_bits
        return None

    def look_up(self, source: Source, start: int, column: Column, n: int) -> bool:
        """Write each row's code, or -1 where it takes more thought. Says whether all have one."""
        memo = self._memo(source)
        if memo is None:
            column.own()
            items = source.items(start, n)
            signs = 0
            for i in range(n):
                column.i64[i] = self.find(items[i])
                signs |= column.i64[i]
            return signs >= 0
        source.tokens(column, start, n)
        tokens = column.i64
        if memo is self.by_value and self.are_codes(tokens, tokens, n):
            return True
        column.own()
        if memo.size or memo is not self.by_value or self.identity == 0:
            return memo.translate(tokens, column.i64, n)
        codes, identity = column.i64, self.identity
        for i in range(n):
            codes[i] = tokens[i] if 0 <= tokens[i] < identity else -1
        return False

    def are_codes(self, values: native.I64, others: native.I64, n: int) -> bool:
        """Whether the whole numbers in two columns are known labels, and their own codes."""
        last = self.identity - 1
        signs = 0
        for i in range(n if last >= 0 else 0):
            signs |= (values[i] | (last - values[i])) | (others[i] | (last - others[i]))
        return signs >= 0 and last >= 0

    def resolve(
        self, source: Source, start: int, column: Column, tokens: Column, mask: RowMask, add: bool
    ) -> None:
        """Deal with the rows that `look_up` left without a code and that are still in.

        The invalid are blamed. New labels get their codes if `add`, and otherwise stay at -1.
        """
        codes, n = column.i64, mask.n
        memo = self._memo(source)
        items: list[Any] = source.items(start, n) if memo is None else []
        if memo is not None:
            source.tokens(tokens, start, n)
            if add and memo is self.by_value:
                self._number_in_order(source, start, tokens, mask)
        harmless = None if add or memo is None else IntMap()
        tried = 0
        for i in range(n):
            if tried < self.identity and tried < 2 and memo is self.by_value and memo is not None:
                tried = self.identity  # the labels admitted so far are often all there are
                if self.are_codes(tokens.i64, tokens.i64, n):
                    source.tokens(column, start, n)
                    break
            if codes[i] >= 0 or (mask.marked and mask.is_out(i)):
                continue
            if memo is not None:
                token = tokens.i64[i]
                own = memo is self.by_value and 0 <= token < self.identity
                codes[i] = token if own else memo.get(token)
                if codes[i] >= 0 or (harmless is not None and harmless.get(token) >= 0):
                    continue
            value = items[i] if memo is None else source.item(start + i)
            codes[i] = self.find(value)
            if codes[i] < 0:
                codes[i] = self._consider(source, start + i, value, mask, i, add)
            if memo is not None and codes[i] >= 0:
                memo.put(tokens.i64[i], codes[i])
            elif harmless is not None and not mask.is_out(i):
                harmless.put(tokens.i64[i], 0)
        tokens.own()

    def _consider(
        self, source: Source, row: int, value: Any, mask: RowMask, i: int, add: bool
    ) -> int:
        try:
            label = self.normal(value)
            code = self.find(label)
            flaw = None if code >= 0 else self.flaw(label)
            if flaw is not None:
                mask.reject(i, source, flaw)
            return self._add(label) if add and code < 0 and flaw is None else code
        except TooManyGroups:
            raise
        except Refused as refusal:
            raise InvalidRow(source.name, row, value, str(refusal)) from None

    def _number_in_order(self, source: Source, start: int, values: Column, mask: RowMask) -> None:
        """Admit 0, 1, 2... in that order, so that such labels need no translating.

        With `fills_gaps` that goes for the absent ones in between too, if they are not many.
        """
        if self.identity < len(self.labels) or self.allowed is not None:
            return
        first, n = self.identity, mask.n
        seen = Column(n + 1)
        highest = -1
        for i in range(n):
            if not (mask.marked and mask.is_out(i)):
                highest = max(highest, values.i64[i])
                if first <= values.i64[i] < first + n:
                    seen.i64[values.i64[i] - first] = i + 1
        if self.fills_gaps and highest < min(first + 16 * n, MAX_CLASSES):
            self.count_to(highest + 1)
            return
        while seen.i64[self.identity - first] and self.identity < MAX_CLASSES:
            self._add(self.normal(source.item(start + seen.i64[self.identity - first] - 1)))


class Sides(Codebook):
    """The two labels of a binary task: code 1 for the positive one, 0 for the other."""

    def __init__(self, pos_label: Any) -> None:
        Codebook.__init__(self)
        self.pos_label = pos_label
        if pos_label is not None:
            self.admit(pos_label)

    def new_code(self, label: Any) -> int:
        if label == (1 if self.pos_label is None else self.pos_label):
            return 1
        other = self.negative()
        if other is None and (self.pos_label is not None or label in (0, -1)):
            return 0
        if self.pos_label is None:
            raise Refused(
                "a binary metric takes the labels 0 and 1, -1 and 1, or booleans. Name the "
                'positive one with pos_label=, or use average="macro" for more than two classes'
            )
        raise Refused(
            f"this is a third label, after pos_label={self.pos_label!r} and {other!r}. Check "
            'pos_label=, or use average="macro" for more than two classes'
        )

    def negative(self) -> Any:
        """The negative label, or None if no row has shown it yet."""
        for label, code in self.codes.items():
            if code == 0:
                return label
        return None

    def names(self) -> list[Any]:
        """The two labels by code, with a stand-in for a negative one not yet seen."""
        positive = 1 if self.pos_label is None else self.pos_label
        negative = self.negative()
        if negative is None and self.allowed is not None and len(self.allowed) == 2:
            negative = min(self.allowed - {positive})
        if negative is None:
            negative = 1 - positive if positive in (0, 1) else f"not {positive}"
        return [negative, positive]

    def _add(self, label: Any) -> int:
        code = Codebook._add(self, label)
        if self.find(0) == 0 and self.find(1) == 1:
            self.identity = 2
        return code

    def _number_in_order(self, source: Source, start: int, values: Column, mask: RowMask) -> None:
        """The codes of sides do not depend on the order of arrival."""


class Keys(Codebook):
    """Group keys: any mix of types, with None for a missing one."""

    def __init__(self, limit: int) -> None:
        Codebook.__init__(self)
        self.limit = limit

    def normal(self, value: Any) -> Any:
        return scalars.key(value)

    def flaw(self, label: Any) -> str | None:
        return None

    def new_code(self, label: Any) -> int:
        if len(self.labels) >= self.limit:
            raise TooManyGroups(
                f"the key {label!r} would make more than max_groups={self.limit:,} groups, so "
                "nothing of this call was counted. Raise max_groups, or group by a coarser key"
            )
        return len(self.labels)
