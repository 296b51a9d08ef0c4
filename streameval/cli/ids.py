"""Finding rows by id. Arrow's own look-up would hash all the known ids again for every batch."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Rows = NDArray[np.intp]


class IdIndex:
    """The sorted hashes of some text ids. A null is no id, and equals nothing."""

    def __init__(self, pieces: list[pa.Array]) -> None:
        self.ids = pa.concat_arrays(pieces)
        hashes = np.concatenate([_hashes(piece) for piece in pieces])
        self._rows = np.argsort(hashes, kind="stable")
        self._hashes = hashes[self._rows]

    def find(self, ids: pa.Array) -> Rows:
        """The first row that has each id, or -1."""
        hashes, found = _hashes(ids), np.full(len(ids), -1, np.intp)
        asked = np.argsort(hashes)  # searching in order is several times as fast
        asked = asked[ids.is_valid().to_numpy(zero_copy_only=False)[asked]]
        places = np.searchsorted(self._hashes, hashes[asked])
        # Two ids may share a hash, so each candidate is compared, and then the next if it differs.
        while len(asked):
            is_candidate = self._hashes.take(places, mode="clip") == hashes[asked]
            is_candidate &= places < len(self._hashes)
            asked, places = asked[is_candidate], places[is_candidate]
            equal = pc.equal(ids.take(asked), self.ids.take(self._rows[places]))
            is_same = equal.fill_null(False).to_numpy(zero_copy_only=False)
            found[asked[is_same]] = self._rows[places[is_same]]
            asked, places = asked[~is_same], places[~is_same] + 1
        return found

    def repeats(self) -> Rows:
        """The rows whose id an earlier row has."""
        suspects: Rows = np.sort(self._rows[1:][self._hashes[1:] == self._hashes[:-1]])
        firsts = self.find(self.ids.take(suspects))
        return suspects.compress((firsts >= 0) & (firsts != suspects))


def _hashes(ids: pa.Array) -> NDArray[np.int64]:
    return np.fromiter(map(hash, ids.to_numpy(zero_copy_only=False)), np.int64, len(ids))
