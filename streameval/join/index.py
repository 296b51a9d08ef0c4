"""A hash index from an id to its newest half."""

from __future__ import annotations

import numpy as np

from streameval import native
from streameval.join import _row


class Index:
    """A hash table with open addressing, from an id to a slot in the join's table.

    A cell holds a tag, which is the top bits of the id's hash, and below it the slot plus 1.

    Most of a join's time goes to fetching these cells from memory, so each is a single word. Cells
    must be emptied newest first, or a lookup would stop short of an id that had collided.
    """

    def __init__(self) -> None:
        self.size = 0
        self._hold(np.zeros(16, np.int64), 4)

    def _hold(self, array: native.Array, bits: int) -> None:
        self.array, self.cells = array, native.i64(array, 0)
        # A tag shifted right by this much is the first cell to try.
        self.shift = _row.TAG_BITS - bits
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
        del kept  # `kept` kept the memory behind `old` alive until here.
