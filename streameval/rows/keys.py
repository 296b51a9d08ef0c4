"""The codebook of a `GroupBy`."""

from __future__ import annotations

from typing import Any

from streameval.rows import scalars
from streameval.rows.codebook import Codebook
from streameval.rows.errors import Flaw, InputError
from streameval.rows.intmap import IntMap


class Keys(Codebook):
    """Group keys: any mix of types, with None for a missing one.

    A call may stage more keys than `limit` allows, since its own times may age older groups
    out. The state holds the total to the limit before it commits.
    """

    def __init__(self, limit: int) -> None:
        Codebook.__init__(self)
        self.limit = limit
        self.categories: list[Any] | None = None

    def by_place(self, categories: list[Any]) -> IntMap:
        """The cache from positions in `categories` to codes. Passing another list resets it.

        Such a list may grow between calls, but its keys must stay in their places.
        """
        if categories is not self.categories:
            self.places = IntMap()
            self.categories = categories
        return self.places

    def find_single(self, value: Any) -> int:
        """The code of one row's key. It is -1 for a new key, and for anything but a scalar."""
        if type(value) is str:
            code = self.codes.get(value)
            return -1 if code is None else code
        if type(value) is int and 0 <= value < 2**30:
            small = value
            return small if small < self.identity else self._find(value)
        return self._find(value) if value is None or scalars.is_plain(value) else -1

    def normal(self, value: Any) -> Any:
        if type(value) is tuple:
            for part in value:
                if type(part) is not str and type(part) is not int:
                    break
            else:
                return value
        return scalars.key(value)

    def flaw(self, label: Any) -> Flaw | None:
        return None

    def room(self) -> int:
        return 2 * self.limit - (self.staged_count - self.count)

    def new_code(self, label: Any) -> int:
        if self.room() <= 0:
            raise self._too_many(label)
        return self.size()

    def is_crowded(self) -> bool:
        """Whether the staged keys would make more groups than the limit allows."""
        return self.staged_count > max(self.limit, self.count)

    def require_room(self) -> None:
        if self.is_crowded():
            raise self._too_many(self.label(self.staged_count - 1))

    def _too_many(self, key: Any) -> InputError:
        return InputError(
            "too_many_groups",
            f"the key {key!r} would make more than max_groups={self.limit:,} groups, so nothing "
            "of this call was counted",
            "Raise max_groups, or group by a coarser key",
        )

    def forget_staged(self) -> None:
        self.categories = None
        Codebook.forget_staged(self)
