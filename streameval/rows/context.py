"""What all the summaries of one accumulator share: codebooks, counters and the clock."""

from __future__ import annotations

import random
import sys
from typing import Any

import numpy as np

from streameval.rows import names as naming
from streameval.rows import recode as recoding
from streameval.rows.clock import Clock
from streameval.rows.codebook import Codebook
from streameval.rows.errors import InputError
from streameval.rows.keys import Keys
from streameval.rows.recode import Recode
from streameval.rows.schema import Schema
from streameval.rows.sides import Sides

NOTHING: dict[Any, Any] = {}
REDUCTION = "reduction"
"""The name of the fact that identifies the `all_reduce` whose result a state holds.

When states with different values of it merge, the first value is kept.
"""
UNITS = "units"
"""The name of the fact that rows have come with `unit=`.

Each unit belongs to a fixed jackknife bucket, so a merge must not rotate the buckets.
"""


class Context:
    """The part of a state that is not its summaries.

    A call never changes it directly. It works on a draft, which is a second context with the same
    codebooks, and `commit` then takes the draft over. The dicts here are replaced, never changed.

    Attributes:
        facts: What the first rows settled and all later ones must agree with, by name.
        width, column_names: The columns of a `PerColumn`, once they are known.
        key_names: The names of a `GroupBy`'s keys, or () for one key that has none.
        stream, drawn: Where a `Bootstrap`'s random stream starts, and how much of it is used.
        streams: The other random streams in this state, and how much of each is used.
    """

    def __init__(self, schema: Schema, original: Context | None = None) -> None:
        self.schema = schema
        self.codebooks: dict[str, Codebook] = (
            _new_codebooks(schema) if original is None else original.codebooks
        )
        books: Any = self.codebooks
        self.classes: Codebook = books.get("classes")
        self.sides: Sides = books.get("sides")
        self.keys: Keys = books.get("keys")
        none: Any = None
        self.clock: Clock = Clock(schema) if schema.timed else none
        self.draft: Context = none
        self.named = schema.labels is not None
        self.counted = self.skipped = self.late = 0
        self.facts: dict[str, Any] = NOTHING
        self.column_names = schema.column_names
        self.width = 0 if self.column_names is None else len(self.column_names)
        self.key_names: tuple[str, ...] | None = None
        self.shard: int | None = None
        self.stream, self.drawn = -1, 0
        self.streams: dict[int, int] = NOTHING

    def _take(self, other: Context) -> None:
        self.counted, self.skipped, self.late = other.counted, other.skipped, other.late
        self.width, self.stream, self.drawn = other.width, other.stream, other.drawn
        # These seldom change, and to compare them is quicker than to assign them.
        if self.facts is not other.facts or self.streams is not other.streams:
            self.facts, self.streams = other.facts, other.streams
        if self.key_names is not other.key_names or self.column_names is not other.column_names:
            self.key_names, self.column_names = other.key_names, other.column_names
        if self.shard is not other.shard:
            self.shard = other.shard
        if self.clock is not None and other.clock is not None:
            self.clock.adopt(other.clock)

    def begin(self) -> Context:
        """A draft that equals this context. Any earlier draft is forgotten."""
        if self.draft is None:
            self.draft = Context(self.schema, self)
        for codebook in self.codebooks.values():
            codebook.discard()
        self.draft._take(self)
        if self.clock is not None:
            self.draft.clock.wall = self.clock.wall
        return self.draft

    def commit(self) -> None:
        for codebook in self.codebooks.values():
            codebook.commit()
        self._take(self.draft)

    def adopt(self, other: Context) -> None:
        """As a new context, become a copy of the parts of `other` that our schema has."""
        self._take(other)
        for name, codebook in self.codebooks.items():
            codebook.adopt(other.codebooks[name])
        if self.keys is None:
            self.key_names = None
        if self.clock is None:
            self.late = 0
        if not self.schema.buckets and UNITS in self.facts:
            self.facts = {fact: value for fact, value in self.facts.items() if fact != UNITS}
        if not self.schema.resampled:
            self.stream, self.drawn, self.streams = -1, 0, NOTHING
        if self.width and not self.schema.per_column:
            self.width, self.column_names = 0, None

    def settle(self, fact: str, value: Any) -> None:
        """Record a fact, such as the number of tags, or refuse one that contradicts the record."""
        held = self.facts.get(fact)
        if held is None:
            self.facts = {**self.facts, fact: value}
        elif held != value:
            problem = f"{fact} cannot be mixed in one accumulator: it has {held}, and got {value}"
            raise InputError("mixed_forms", problem)

    def settle_width(self, width: int) -> None:
        if self.width and width != self.width:
            raise InputError(
                "shape", f"PerColumn has {self.width} columns, and cannot take {width}"
            )
        self.width = width

    def settle_key_names(self, names: tuple[str, ...]) -> None:
        if self.key_names is not None and names != self.key_names:
            held, given = list(self.key_names) or "one key", list(names) or "one key"
            raise InputError(
                "key_names", f"the groups are by {held}, and cannot also be by {given}"
            )
        self.key_names = names

    def next_seed(self) -> int:
        """The next position in this accumulator's random stream."""
        if self.stream < 0:
            self._open_stream()
        self.drawn += 1
        return self.stream + self.drawn

    def _open_stream(self) -> None:
        shard = self.shard
        distributed = sys.modules.get("torch.distributed")
        ranked = distributed is not None and distributed.is_available()
        if shard is None and ranked and distributed is not None and distributed.is_initialized():
            shard = distributed.get_rank()  # ranks run the same script, so they share the seed
        seed = self.schema.seed
        self.stream = random.Random(None if seed is None else f"{seed}/{shard}").getrandbits(52)
        self.streams = self.streams.copy()
        self.drawn = self.streams.pop(self.stream, 0)

    def all_streams(self) -> dict[int, int]:
        return {**self.streams, self.stream: self.drawn} if self.stream >= 0 else self.streams

    def absorb(self, other: Context) -> Recode:
        """Merge another context into this draft, or raise. Returns how its codes map to ours."""
        arrays = self.learn(other)
        theirs = other.all_streams()
        if theirs:
            if not theirs.keys().isdisjoint(self.all_streams()):
                raise InputError(
                    "same_random_stream",
                    "both bootstraps drew the same random stream, which would distort the interval",
                    "Leave seed= out, or start each shard from fresh(shard=i)",
                )
            self.streams = {**self.streams, **theirs}
        if self.clock is not None:
            self.clock.latest = max(self.clock.latest, other.clock.latest)
            self.clock.earliest = min(self.clock.earliest, other.clock.earliest)
            self.clock.follows_wall |= other.clock.follows_wall
        if self.schema.buckets and self.counted and UNITS not in other.facts:
            # Every shard deals its first rows to the same jackknife buckets. Rotate the other
            # shard's buckets, so that many small shards still fill them evenly.
            buckets = self.schema.buckets
            turn = int(self.counted * 0.6180339887498949 % 1.0 * buckets)
            arrays["buckets"] = (np.arange(buckets, dtype=np.int64) + turn) % buckets
        self.counted += other.counted
        self.skipped += other.skipped
        self.late += other.late
        return Recode(arrays) if arrays else recoding.SAME

    def learn(self, other: Context) -> dict[str, Any]:
        """Add another context's labels, names and facts to this draft, but not its counters.

        Returns the arrays that map its codes to ours, as `Recode` takes them.
        """
        arrays = {}
        for fact, value in other.facts.items():
            if fact != REDUCTION or fact not in self.facts:
                self.settle(fact, value)
        if other.width:
            self.settle_width(other.width)
            self.column_names = self.column_names or other.column_names
            if other.column_names not in (None, self.column_names):
                order = naming.order_of(self.column_names, other.column_names)
                if order is None:
                    raise naming.mismatch(other.column_names or (), self.column_names or ())
                arrays["columns"] = np.array(order, np.int64)
        if other.key_names is not None:
            self.settle_key_names(other.key_names)
        for name, codebook in self.codebooks.items():
            theirs: Codebook = other.codebooks[name]
            codes = codebook.admit_all(theirs.labels)
            if codes is not None and codebook is not self.sides:
                arrays[name] = codes
        return arrays

    def keep_keys(self, live: set[int]) -> Recode:
        """Keep only the group keys whose codes are in `live`, and map their old codes to new ones.

        This replaces the codebook at once, so it is only for a copy that no reader can see yet.
        """
        old = self.keys
        self.keys = self.codebooks["keys"] = Keys(max(old.limit, len(live)))
        codes = np.zeros(len(old.labels), np.int64)
        for code in sorted(live):
            codes[code] = self.keys.stage(old.labels[code])
        self.keys.commit()
        self.keys.limit = old.limit
        return Recode({"keys": codes})


def _new_codebooks(schema: Schema) -> dict[str, Codebook]:
    codebooks: dict[str, Codebook] = {}
    for name in sorted(schema.codebooks) if schema.codebooks else []:
        codebook = codebooks[name] = Sides(schema.pos_label) if name == "sides" else Codebook()
        if schema.labels is not None and name in ("classes", "sides"):
            if name == "classes":
                codebook.admit_all(schema.labels)
                codebook.commit()
            codebook.allowed = frozenset(schema.labels)
    if schema.grouped:
        codebooks["keys"] = Keys(schema.max_groups)
    return codebooks
