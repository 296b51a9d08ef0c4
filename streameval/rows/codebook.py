"""The codebook, which turns labels into small integer codes. `Sides` and `Keys` build on it."""

from __future__ import annotations

from operator import itemgetter
from typing import Any

import numpy as np

from streameval import native
from streameval.rows import intmap, scalars
from streameval.rows.errors import ADD_TO_LABELS, Flaw, InputError
from streameval.rows.intmap import IntMap
from streameval.rows.schema import MAX_CLASSES

LOWEST, HIGHEST = -(2**63), 2**63 - 1
NO_NUMBERS = np.empty(0, np.int64)
MISSING = Flaw("missing", "the label is missing")
UNLISTED = Flaw("unlisted_label", "it is not one of labels=", ADD_TO_LABELS)


def whole_number(value: Any) -> int:
    """The value if it is a whole number that could be a code, and otherwise -1."""
    whole = native.small_int(value)
    if whole >= 0:
        return whole
    number = scalars.plain_number(value)
    if not 0.0 <= number < 2e9:
        return -1
    whole = int(number)
    return whole if whole == number else -1


def as_int64(value: Any) -> int:
    """The value if it is a whole number that fits in 64 bits, and otherwise `intmap.EMPTY`."""
    if type(value) is str or type(value) is tuple:
        return intmap.EMPTY
    if type(value) is not int:
        if not abs(scalars.plain_number(value)) < 1e19 or value != int(value):
            return intmap.EMPTY
        value = int(value)
    return value if LOWEST < value <= HIGHEST else intmap.EMPTY


def ascends(numbers: native.Array) -> bool:
    items = native.i64(numbers, 0)
    i = 1
    while i < numbers.shape[0] and items[i - 1] < items[i]:
        i += 1
    return bool(i >= numbers.shape[0])


class Codebook:
    """Labels in order of arrival. The labels 0, 1, 2... below `identity` are their own codes.

    `admit` only stages a new label: `look_up` then knows it, but `labels` and `find` do not until
    `commit`. So a call that is refused leaves nothing that a reader could see.

    Whole numbers can be very many, so they are kept in `numbers`, and become Python objects only
    when `labels` is read.
    """

    def __init__(self) -> None:
        none: Any = None
        # `count` is the number of committed labels, and `staged_count` includes the staged ones.
        self.count = self.staged_count = 0
        self.identity = self.staged_identity = 0
        self.listed: list[Any] = []  # the labels, as of the last time that they were read
        # Labels that are not integers and not yet in `listed`, by their order of arrival.
        self.unlisted: dict[int, Any] = {}
        self.codes: dict[Any, int] = {}  # The codes of the labels that are not whole numbers.
        self.staged_codes: dict[Any, int] = {}
        self.wholes: IntMap = none  # the codes of the whole labels that are not their own codes
        # The labels that are in `wholes`, indexed by their codes.
        self.numbers: native.Array = NO_NUMBERS
        self.small_codes = [-1] * 16
        self.allowed: frozenset[Any] | None = None
        self.sorted_codes: Any = None
        # Caches from an integer, or a float's bits, to its code. They may hold staged codes.
        self.by_value: IntMap = none
        self.by_bits: IntMap = none

    @property
    def labels(self) -> list[Any]:
        return self.listed if len(self.listed) == self.count else self._list()

    def _list(self) -> list[Any]:
        for place in range(len(self.listed), self.count):
            self.listed.append(self.label(place))
        if self.staged_count == self.count:
            self.unlisted.clear()
        return self.listed

    @property
    def staged(self) -> list[Any]:
        return [self.label(place) for place in range(self.count, self.staged_count)]

    def _number(self, code: int) -> int:
        """The label of a code, which must be a whole number."""
        return code if code < self.staged_identity else native.i64(self.numbers, 0)[code]

    def label(self, place: int) -> Any:
        """The label at this place in the order of arrival. Except in `Sides`, that is its code."""
        if place < len(self.listed):
            return self.listed[place]
        if self.unlisted and place in self.unlisted:
            return self.unlisted[place]
        return self._number(place)

    def size(self) -> int:
        return self.staged_count

    def normal(self, value: Any) -> Any:
        return scalars.label(value)

    def flaw(self, label: Any) -> Flaw | None:
        """Why a row with this new label is invalid, or None if it is valid.

        Mixing text with numbers raises instead, since `on_invalid="skip"` must not hide it.
        """
        if label is None:
            return MISSING
        if self.size() and isinstance(label, str) != isinstance(self.label(0), str):
            raise InputError(
                "mixed_labels",
                "text and numbers cannot be mixed as labels, and "
                f"{self.label(self.size() - 1)!r} is one of them",
                "Spell the classes alike in y_true and y_pred, by turning class numbers into their "
                "names or digits into numbers. Name the columns of class scores with labels=",
            )
        return UNLISTED if self.allowed is not None and label not in self.allowed else None

    def room(self) -> int:
        """How many more whole labels `admit_whole` can take with no check of each."""
        has_text = self.size() and isinstance(self.label(0), str)
        return 0 if has_text or self.allowed is not None else MAX_CLASSES - self.size()

    def new_code(self, label: Any) -> int:
        if self.size() >= MAX_CLASSES:
            problem = f"there can be at most {MAX_CLASSES:,} classes; is this a class label?"
            raise InputError("too_many_classes", problem)
        return self.size()

    def find(self, value: Any) -> int:
        """The code of a value, or -1."""
        return self._find(value)

    def _find(self, value: Any) -> int:
        if type(value) is not str and type(value) is not tuple:
            whole = whole_number(value)
            if 0 <= whole < 16:
                return self.small_codes[whole]
            if 0 <= whole < self.identity:
                return whole
            if self.wholes is not None:
                code = self.wholes.get(whole if whole >= 0 else as_int64(value))
                if code >= 0:
                    return code if code < self.count else -1
        try:
            found = self.codes.get(value)
        except TypeError:
            return -1
        return -1 if found is None else found

    def find_plain(self, value: Any) -> int:
        """As `find`, but -1 for anything that is not a plain scalar, such as a batch."""
        if value is True or value is False:
            return self.small_codes[value is True]
        small = native.small_int(value)
        if 0 <= small < 16:
            return self.small_codes[small]
        if type(value) is str:
            return self.codes.get(value, -1)
        return self._find(value) if small >= 0 or scalars.is_plain(value) else -1

    def look_up(self, value: Any) -> int:
        """As `find`, with the staged labels too."""
        code = self._find(value)
        if code >= 0 or self.staged_count == self.count:
            return code
        if type(value) is not str and type(value) is not tuple:
            whole = whole_number(value)
            if 0 <= whole < self.staged_identity:
                return whole
            code = -1 if self.wholes is None else self.wholes.get(as_int64(value))
            if code >= 0:
                return code
        try:
            staged = self.staged_codes.get(value)
        except TypeError:
            return -1
        return -1 if staged is None else staged

    def admit(self, value: Any) -> int:
        """The code of a value, staged now if it is new. Raises if it cannot have one."""
        code = self.look_up(value)
        if code >= 0:
            return code
        label = self.normal(value)
        code = -1 if label is value else self.look_up(label)
        if code >= 0:
            return code
        flaw = self.flaw(label)
        if flaw is not None:
            raise InputError(*flaw)
        return self.stage(label)

    def admit_all(self, labels: list[Any]) -> native.Array | None:
        """Admit labels, and return their codes unless those are just 0, 1, 2..."""
        if self.labels[: len(labels)] == labels:
            return None
        codes, in_place = np.empty(len(labels), np.int64), True
        out = native.i64(codes, 0)
        for i in range(len(labels)):
            try:
                out[i] = self.admit(labels[i])
            except InputError as error:
                problem = f"cannot take the label {labels[i]!r}: {error.problem}"
                raise InputError(error.code, problem, error.remedy) from None
            in_place &= out[i] == i
        return None if in_place else codes

    def stage(self, label: Any) -> int:
        """Give a code to a new label, which has been through `normal` and has passed `flaw`."""
        code = self.new_code(label)
        whole = as_int64(label)
        if whole == intmap.EMPTY:
            return self.stage_object(label, code)
        self._stage_whole(whole)
        if type(label) is not int:  # a key that is a boolean stays one
            self.unlisted[code] = label
        return code

    def stage_object(self, label: Any, code: int) -> int:
        self.unlisted[self.staged_count] = label
        self.staged_count += 1
        self.staged_codes[label] = code
        return code

    def admit_whole(self, whole: int) -> int:
        """As `admit`, for an integer other than `intmap.EMPTY`. The caller has checked `room`."""
        if 0 <= whole < self.staged_identity:
            return whole
        code = -1 if self.wholes is None else self.wholes.get(whole)
        return code if code >= 0 else self._stage_whole(whole)

    def _stage_whole(self, whole: int) -> int:
        code = self.staged_count
        if whole == code == self.staged_identity:
            self.count_to(code + 1)
            return code
        if code >= self.numbers.shape[0]:
            self._make_room(2 * code + 16)
        native.i64(self.numbers, 0)[code] = whole
        self.wholes.put(whole, code)
        self.staged_count += 1
        return code

    def stage_wholes(self, wholes: native.Array) -> None:
        """Stage new integers, which ascend strictly. The caller has checked `room`."""
        first, stop = self.staged_count, self.staged_count + len(wholes)
        if first == self.staged_identity == wholes[0] and wholes[stop - first - 1] == stop - 1:
            self.count_to(stop)
            return
        if stop > len(self.numbers):
            self._make_room(max(stop, 2 * first))
        self.numbers[first:stop] = wholes
        self.wholes.put_all(wholes, np.arange(first, stop, dtype=np.int64))
        self.staged_count = stop

    def _make_room(self, size: int) -> None:
        if self.wholes is None:
            self.wholes = self.by_value = IntMap()
        larger = np.empty(size, np.int64)
        numbers, out = native.i64(self.numbers, 0), native.i64(larger, 0)
        for code in range(self.numbers.shape[0]):
            out[code] = numbers[code]
        self.numbers = larger

    def count_to(self, size: int) -> None:
        """Stage the labels below `size` at once, in a codebook whose labels are all their codes."""
        self.staged_count = self.staged_identity = max(self.staged_identity, size)

    def commit(self) -> None:
        if self.staged_count == self.count:
            return
        self.codes.update(self.staged_codes)
        self.count, self.identity, self.sorted_codes = self.staged_count, self.staged_identity, None
        for small in range(16):
            if small < self.identity:
                self.small_codes[small] = small
            elif self.wholes is not None:
                self.small_codes[small] = self.wholes.get(small)
            else:  # `Sides` keeps even whole labels in `codes`
                self.small_codes[small] = self.codes.get(small, -1)
        self.staged_codes.clear()

    def discard(self) -> None:
        """Forget what is staged."""
        if self.staged_count > self.count:
            self.forget_staged()

    def forget_staged(self) -> None:
        none: Any = None
        self._unlearn(self)
        self.by_value, self.by_bits = self.wholes, none
        self.staged_count, self.staged_identity = self.count, self.identity
        self.staged_codes.clear()

    def _unlearn(self, book: Codebook) -> None:
        """Remove the staged labels from `book`, which is this codebook or a copy of it."""
        for place in range(self.count, self.staged_count):
            if book.wholes is not None:
                book.wholes.remove(as_int64(self.label(place)))
            book.unlisted.pop(place, None)

    def adopt(self, other: Codebook) -> None:
        """As a new codebook, become a copy of one of the same kind."""
        self.listed, self.codes = other.listed.copy(), other.codes.copy()
        self.unlisted = other.unlisted.copy()
        self.count = self.staged_count = other.count
        self.identity = self.staged_identity = other.identity
        self.sorted_codes = other.sorted_codes
        for small in range(16):
            self.small_codes[small] = other.small_codes[small]
        self.wholes = self.by_value = other.wholes if other.wholes is None else other.wholes.copy()
        self.numbers = NO_NUMBERS if other.wholes is None else other.numbers.copy()
        other._unlearn(self)

    def order(self) -> native.Array:
        """The codes, sorted by their labels."""
        if self.sorted_codes is None:
            codes = np.arange(self.count, dtype=np.int64)
            self.sorted_codes = codes if self.identity == self.count else self._sorted(codes)
        order: native.Array = self.sorted_codes
        return order

    def in_order(self, codes: native.Array) -> native.Array:
        """Distinct codes, sorted by their labels."""
        return self.order() if codes.shape[0] == self.count else self._sorted(codes)

    def integers(self, codes: native.Array) -> native.Array | None:
        """These codes' labels as an array, if every label is a whole number."""
        if self.codes:
            return None
        labels = np.empty(codes.shape[0], np.int64)
        given, out = native.i64(codes, 0), native.i64(labels, 0)
        for i in range(codes.shape[0]):
            out[i] = self._number(given[i])
        return labels

    def _sorted(self, codes: native.Array) -> native.Array:
        integers = self.integers(codes)
        if integers is not None:
            return codes if ascends(integers) else codes[integers.argsort()]
        labels = list(map(self.labels.__getitem__, codes.tolist()))
        if set(map(type, labels)) == {tuple} and set(map(len, labels)) == {1}:
            # Bare keys sort twice as fast as tuples of one key.
            labels = list(map(itemgetter(0), labels))
        try:
            order = sorted(range(len(labels)), key=labels.__getitem__)
        except TypeError:
            order = sorted(range(len(labels)), key=list(map(scalars.key_order, labels)).__getitem__)
        return codes[np.array(order, np.int64)]
