"""A hash index from an id to its newest half."""

from __future__ import annotations

import numpy as np

from streameval import native
from streameval.join import _row


class Index:
    """Open addressing. A cell has the top bits of an id's hash, and below them a slot plus 1.

    Most of a join's time goes to fetching these cells from memory, so each is a single word. Only
    the newest entry may be emptied again.
    """

    def __init__(self) -> None:
        self.size = 0
        self._hold(np.zeros(16, np.int64), 4)

    def _hold(self, array: native.Array, bits: int) -> None:
        self.array, self.cells = array, native.i64(array, 0)
        self.shift = _row.TAG_BITS - bits  # from a tag to its first place
        self.last: int = array.shape[0] - 1

    def reserve(self, n: int) -> None:
        """Make room for n more ids."""
        bits, places = _row.TAG_BITS - self.shift, self.last + 1
        while 2 * (self.size + n) >= places:
            bits, places = bits + 1, 2 * places
        if places == self.last + 1:
            return
        kept, old, count = self.array, self.cells, self.last + 1
        self._hold(np.zeros(places, np.int64), bits)
        cells, shift, last = self.cells, _row.SLOT_BITS + self.shift, self.last
        for place in range(count):
            if old[place]:
                new = old[place] >> shift
                while cells[new]:
                    new = (new + 1) & last
                cells[new] = old[place]
        del kept  # the old cells had to live until here
