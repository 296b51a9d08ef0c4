"""The base of a `GroupBy`'s two kinds of state, in `group_table` and `group_objects`."""

from __future__ import annotations

from typing import Any

import numpy as np

from streameval import native
from streameval.rows import codec
from streameval.rows.context import Context
from streameval.rows.recode import Recode
from streameval.summaries.keyed import Keyed
from streameval.summaries.summary import Summary

FADED = 1e-270  # a group goes once decay leaves it a weight too small for a float to hold well


def read_codes(data: Any, context: Context) -> native.Array:
    codes = codec.read_array(data, "codes", np.int64)
    known = ((codes >= 0) & (codes < context.keys.count)).all()
    codec.require(known and (codes[1:] > codes[:-1]).all(), "a group has an unknown key")
    return codes


class Groups(Keyed):
    """A summary for each group, by the code of its key.

    `args` are the inner summary, the fields of a row, and one that depends on the subclass.
    """

    def codes(self) -> native.Array:
        """The codes of the groups that are held, in no particular order."""
        raise NotImplementedError

    def group(self, code: int, reuse: Summary | None) -> Summary | None:
        """A group's summary, only to be read. It may overwrite `reuse`, an earlier result."""
        raise NotImplementedError

    def put(self, code: int, part: Summary) -> None:
        """Make `part` the summary of a group that has no rows yet."""
        raise NotImplementedError

    def recoded(self, key: int, recode: Recode) -> int:
        return recode.key(key)

    def key_range(self, context: Context) -> range:
        return range(context.keys.count)
