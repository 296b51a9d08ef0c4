"""Codebooks, which turn labels and group keys into small integer codes."""

from __future__ import annotations

from typing import Any

import numpy as np

from streameval import native
from streameval.rows import intmap, scalars
from streameval.rows.errors import Flaw, InputError
from streameval.rows.intmap import IntMap
from streameval.rows.schema import MAX_CLASSES

LOWEST, HIGHEST = -(2**63), 2**63 - 1
MISSING = Flaw("missing", "the label is missing")
UNLISTED = Flaw(
    "unlisted_label",
    "it is not one of labels=",
    "Add it to labels=; a rate can then leave its class out with exclude=. Only if the whole row "
    'is void, pass on_invalid="skip"',
)


def whole_number(value: Any) -> int:
    """The value if it is a whole number that could be a code, and otherwise -1."""
    number = scalars.plain_number(value)
    if not 0.0 <= number < 2e9:
        return -1
    whole = int(number)
    return whole if whole == number else -1


def as_int64(value: Any) -> int:
    """The value if it is a whole number that fits in 64 bits, and otherwise `intmap.EMPTY`."""
    if type(value) is not int:
        if not abs(scalars.plain_number(value)) < 1e19 or value != int(value):
            return intmap.EMPTY
        value = int(value)
    return value if LOWEST < value <= HIGHEST else intmap.EMPTY


def too_many_groups(limit: int, key: Any) -> InputError:
    return InputError(
        "too_many_groups",
        f"the key {key!r} would make more than max_groups={limit:,} groups, so nothing of this "
        "call was counted",
        "Raise max_groups, or group by a coarser key",
    )


class Codebook:
    """Labels in order of arrival. The labels 0, 1, 2... below `identity` are their own codes.

    `admit` only stages a new label: `look_up` then knows it, but `labels` and `find` do not until
    `commit`. So a call that is refused leaves nothing that a reader could see.
    """

    def __init__(self) -> None:
        self.labels: list[Any] = []
        self.codes: dict[Any, int] = {}  # of the labels that are not their own codes
        self.identity = 0
        self.small_codes = [-1] * 16
        self.allowed: frozenset[Any] | None = None
        self.sorted_codes: Any = None
        self.staged: list[Any] = []
        self.staged_codes: dict[Any, int] = {}
        self.staged_identity = 0
        # Caches from an integer, or a float's bits, to its code. They may hold staged codes.
        self.by_value: IntMap | None = None
        self.by_bits: IntMap | None = None
        # Group keys can be many, so those that are whole numbers are listed here and in no dict.
        self.wholes: IntMap | None = None

    def size(self) -> int:
        return len(self.labels) + len(self.staged)

    def normal(self, value: Any) -> Any:
        return scalars.label(value)

    def flaw(self, label: Any) -> Flaw | None:
        """Why a row with this new label is invalid, if it is. Raises what may not be skipped."""
        if label is None:
            return MISSING
        known = self.staged or self.labels
        if known and isinstance(label, str) != isinstance(known[0], str):
            raise InputError(
                "mixed_labels",
                "text and numbers cannot be mixed as labels, and "
                f"{known[len(known) - 1]!r} is one of them",
                "Convert y_true and y_pred to the same type, or name the columns of class scores "
                "with labels=",
            )
        return UNLISTED if self.allowed is not None and label not in self.allowed else None

    def new_code(self, label: Any) -> int:
        if self.size() >= MAX_CLASSES:
            problem = f"there can be at most {MAX_CLASSES:,} classes; is this a class label?"
            raise InputError("too_many_classes", problem)
        return self.size()

    def find(self, value: Any) -> int:
        """The code of a value, or -1."""
        return self._find(value)

    def _find(self, value: Any) -> int:
        if type(value) is not str:
            whole = whole_number(value)
            if 0 <= whole < 16:
                return self.small_codes[whole]
            if 0 <= whole < self.identity:
                return whole
            if self.wholes is not None:
                code = self.wholes.get(whole if whole >= 0 else as_int64(value))
                if code >= 0:
                    return code if code < len(self.labels) else -1
        try:
            found = self.codes.get(value)
        except TypeError:
            return -1
        return -1 if found is None else found

    def find_plain(self, value: Any) -> int:
        """As `find`, but -1 for anything that is not a plain scalar, such as a batch."""
        if value is True or value is False:
            return self.small_codes[value is True]
        if type(value) is int and 0 <= value < 16:
            small = value
            return self.small_codes[small]
        return self._find(value) if scalars.is_plain(value) else -1

    def look_up(self, value: Any) -> int:
        """As `find`, with the staged labels too."""
        code = self._find(value)
        if code >= 0 or not self.staged:
            return code
        whole = -1 if type(value) is str else whole_number(value)
        if 0 <= whole < self.staged_identity:
            return whole
        if self.wholes is not None and type(value) is not str:
            code = self.wholes.get(as_int64(value))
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
        code = self.look_up(label)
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
        """Give a code to a label that is new, normal and without a flaw."""
        code = self.new_code(label)
        self.staged.append(label)
        if code == self.staged_identity and label == code:
            self.staged_identity += 1
        else:
            self.staged_codes[label] = code
        return code

    def count_to(self, size: int) -> None:
        """Stage the labels below `size` at once, in a codebook whose labels are all their codes."""
        self.staged.extend(range(self.staged_identity, size))
        self.staged_identity = max(self.staged_identity, size)

    def commit(self) -> None:
        if not self.staged:
            return
        size = len(self.labels)
        self.labels.extend(self.staged)
        try:
            self.codes.update(self.staged_codes)
        except MemoryError:
            del self.labels[size:]
            raise
        for small in range(16):
            self.small_codes[small] = self.look_up(small)
        self.identity, self.sorted_codes = self.staged_identity, None
        self.staged.clear()
        self.staged_codes.clear()

    def discard(self) -> None:
        """Forget what is staged."""
        if self.staged:
            self.forget_staged()
            self.staged_identity = self.identity
            self.staged_codes.clear()
            self.staged.clear()

    def forget_staged(self) -> None:
        self.by_value = self.by_bits = None

    def adopt(self, other: Codebook) -> None:
        """As a new codebook, become a copy of one of the same kind."""
        self.labels, self.codes = other.labels.copy(), other.codes.copy()
        self.identity = self.staged_identity = other.identity
        self.sorted_codes = other.sorted_codes
        for small in range(16):
            self.small_codes[small] = other.small_codes[small]

    def order(self) -> native.Array:
        """The codes, sorted by their labels."""
        if self.sorted_codes is None and self.identity == len(self.labels):
            self.sorted_codes = np.arange(self.identity, dtype=np.int64)
        elif self.sorted_codes is None:
            codes = sorted(range(len(self.labels)), key=self.labels.__getitem__)
            self.sorted_codes = np.array(codes, np.int64)
        order: native.Array = self.sorted_codes
        return order


class Sides(Codebook):
    """The two labels of a binary task: code 1 for the positive one, 0 for the other."""

    def __init__(self, pos_label: Any) -> None:
        Codebook.__init__(self)
        self.pos_label = pos_label
        if pos_label is not None:
            self.admit(pos_label)
            self.commit()

    def new_code(self, label: Any) -> int:
        if label == (1 if self.pos_label is None else self.pos_label):
            return 1
        other = self._negative(self.labels + self.staged)
        if other is None and (self.pos_label is not None or label in (0, -1)):
            return 0
        more = 'use average="macro" for more than two classes'
        if self.pos_label is None:
            problem = "a binary metric takes the labels 0 and 1, -1 and 1, or booleans"
            remedy = f"Name the positive one with pos_label=, or {more}"
        else:
            problem = f"this is a third label, after pos_label={self.pos_label!r} and {other!r}"
            remedy = f"Check pos_label=, or {more}"
        raise InputError("not_binary", problem, remedy)

    def stage(self, label: Any) -> int:
        code = Codebook.stage(self, label)
        if self.look_up(0) == 0 and self.look_up(1) == 1:
            self.staged_identity = 2
        return code

    def _negative(self, labels: list[Any]) -> Any:
        for label in labels:
            if self.look_up(label) == 0:
                return label
        return None

    def names(self) -> list[Any]:
        """The two labels by code, with a stand-in for a negative one not yet seen."""
        positive = 1 if self.pos_label is None else self.pos_label
        negative = self._negative(self.labels)
        if negative is None and self.allowed is not None and len(self.allowed) == 2:
            negative = min(self.allowed - {positive})
        if negative is None:
            negative = 1 - positive if positive in (0, 1) else f"not {positive}"
        return [negative, positive]


class Keys(Codebook):
    """Group keys: any mix of types, with None for a missing one.

    A call may stage more keys than `limit` allows, since its own times may age older groups
    out. The state holds the total to the limit before it commits.
    """

    def __init__(self, limit: int) -> None:
        Codebook.__init__(self)
        self.limit = limit
        self.by_value: IntMap = IntMap()
        self.wholes = self.by_value

    def normal(self, value: Any) -> Any:
        return scalars.key(value)

    def flaw(self, label: Any) -> Flaw | None:
        return None

    def new_code(self, label: Any) -> int:
        if len(self.staged) >= 2 * self.limit:
            raise too_many_groups(self.limit, label)
        return self.size()

    def stage(self, label: Any) -> int:
        whole = intmap.EMPTY if type(label) is str else as_int64(label)
        return (
            Codebook.stage(self, label) if whole == intmap.EMPTY else self.stage_whole(label, whole)
        )

    def stage_whole(self, label: Any, whole: int) -> int:
        code = self.new_code(label)
        self.staged.append(label)
        if whole == code == self.staged_identity:
            self.staged_identity += 1
        self.by_value.put(whole, code)
        return code

    def forget_staged(self) -> None:
        for label in self.staged:
            self.by_value.remove(as_int64(label))
        self.by_bits = None

    def adopt(self, other: Codebook) -> None:
        Codebook.adopt(self, other)
        theirs: Any = other.wholes
        self.wholes = self.by_value = theirs.copy()
        for label in other.staged:
            self.by_value.remove(as_int64(label))

    def order(self) -> native.Array:
        if self.sorted_codes is None:
            self.sorted_codes = self._sorted(np.arange(len(self.labels), dtype=np.int64))
        order: native.Array = self.sorted_codes
        return order

    def in_order(self, codes: native.Array) -> native.Array:
        """Distinct codes, sorted by their keys."""
        return self.order() if len(codes) == len(self.labels) else self._sorted(codes)

    def integers(self, codes: native.Array) -> native.Array | None:
        """These codes' keys as an array, if every key is a whole number."""
        if self.codes:
            return None
        keys = np.empty(codes.shape[0], np.int64)
        given, out = native.i64(codes, 0), native.i64(keys, 0)
        for i in range(codes.shape[0]):
            out[i] = self.labels[given[i]]
        return keys

    def _sorted(self, codes: native.Array) -> native.Array:
        if self.identity == len(self.labels):
            return np.sort(codes)
        integers = self.integers(codes)
        if integers is not None:
            return codes[np.argsort(integers)]
        keys = [self.labels[code] for code in codes.tolist()]
        try:
            order = sorted(range(len(keys)), key=keys.__getitem__)
        except TypeError:
            order = sorted(range(len(keys)), key=list(map(scalars.key_order, keys)).__getitem__)
        return codes[np.array(order, np.int64)]
