"""What all the summaries of one accumulator share: labels, keys, counters and the clock."""

from __future__ import annotations

import random
import sys
from typing import Any

import numpy as np

from streameval import native
from streameval.rows import codec
from streameval.rows.clock import Clock
from streameval.rows.codebook import Codebook, Keys, Sides
from streameval.rows.errors import Refused, TooManyGroups
from streameval.rows.schema import Schema

UNDECIDED, ONE_SCORE, CLASS_SCORES = 0, 1, 2
MIXED_FORMS = "one score a row and a score for each class cannot be mixed in one accumulator"
CLASS_COLUMNS = frozenset({"truth", "guess", "chance", "rank"})
SCORE_COLUMNS = frozenset({"chance", "rank", "matrix"})
SIDE_COLUMNS = frozenset({"side", "chance"})


class Recode:
    """Maps another accumulator's codes to ours. Without an array, codes stay as they are."""

    def __init__(self, classes: Any = None, keys: Any = None) -> None:
        self.classes: native.Array | None = classes
        self.keys: native.Array | None = keys

    def label(self, code: int) -> int:
        return code if self.classes is None else native.i64(self.classes, 0)[code]

    def key(self, code: int) -> int:
        return code if self.keys is None else native.i64(self.keys, 0)[code]


SAME = Recode()


def admit_all(table: Codebook | None, labels: list[Any]) -> native.Array | None:
    """Admit labels, and return their codes unless those are just 0, 1, 2..."""
    if table is None or table.labels[: len(labels)] == labels:
        return None
    codes = []
    for label in labels:
        try:
            codes.append(table.admit(label))
        except TooManyGroups:
            raise
        except Refused as refusal:
            raise Refused(f"cannot take the label {label!r}: {refusal}") from None
    return None if codes == list(range(len(codes))) else np.array(codes, np.int64)


class Context:
    """Changes made between `begin` and `undo` leave no trace."""

    def __init__(self, schema: Schema) -> None:
        self.schema = schema
        needs = schema.needs
        none: Any = None
        self.classes: Codebook = none if needs.isdisjoint(CLASS_COLUMNS) else Codebook()
        self.sides: Sides = none if needs.isdisjoint(SIDE_COLUMNS) else Sides(schema.pos_label)
        self.keys: Keys = Keys(schema.max_groups) if "key" in needs else none
        self.clock: Clock = Clock(schema) if "t" in needs else none
        if self.classes is not None:  # where scores are read, a label stands for a column
            self.classes.fills_gaps = needs.isdisjoint(SCORE_COLUMNS)
        self.named = schema.labels is not None
        if self.named:
            allowed = frozenset(schema.labels)
            if self.classes is not None:
                admit_all(self.classes, schema.labels)
                self.classes.allowed = allowed
            if self.sides is not None:
                self.sides.allowed = allowed
        self.counted = self.skipped = self.late = 0
        self.form = UNDECIDED
        self.width = 0 if schema.column_names is None else len(schema.column_names)
        self.key_names: tuple[str, ...] | None = None  # () for a key that is one plain column
        self.shard: int | None = None
        self.stream = -1
        self.drawn = 0
        self.streams: dict[int, int] = {}  # the other random streams in this state, and their use
        self.saved = [0] * 10
        self.saved_time = 0.0
        self.saved_wall = False
        self.saved_names: tuple[str, ...] | None = None
        self.saved_streams = self.streams

    def begin(self) -> None:
        saved = self.saved
        saved[0], saved[1], saved[2] = self.counted, self.skipped, self.late
        saved[3], saved[4], saved[5], saved[6] = self.form, self.width, self.stream, self.drawn
        saved[7] = 0 if self.classes is None else len(self.classes.labels)
        saved[8] = 0 if self.sides is None else len(self.sides.labels)
        saved[9] = 0 if self.keys is None else len(self.keys.labels)
        self.saved_names, self.saved_streams = self.key_names, self.streams
        if self.clock is not None:
            self.saved_time, self.saved_wall = self.clock.latest, self.clock.follows_wall

    def undo(self) -> None:
        self.counted, self.skipped, self.late = self.saved[0], self.saved[1], self.saved[2]
        self.forget_if_unused()

    def forget_if_unused(self) -> None:
        """If no row has been counted since `begin`, keep nothing but the counters."""
        saved = self.saved
        if self.counted != saved[0]:
            return
        self.form, self.width, self.stream, self.drawn = saved[3], saved[4], saved[5], saved[6]
        self.key_names, self.streams = self.saved_names, self.saved_streams
        if self.classes is not None:
            self.classes.truncate(saved[7])
        if self.sides is not None:
            self.sides.truncate(saved[8])
        if self.keys is not None:
            self.keys.truncate(saved[9])
        if self.clock is not None:
            self.clock.rewind(self.saved_time, self.saved_wall)

    def set_form(self, form: int) -> None:
        if self.form != UNDECIDED and form != self.form:
            raise ValueError(MIXED_FORMS)
        self.form = form

    def has_two_classes(self) -> bool:
        return self.form == ONE_SCORE or len(self.classes.labels) <= 2

    def set_width(self, width: int) -> None:
        if self.width and width != self.width:
            raise ValueError(f"PerColumn has {self.width} columns, and cannot take {width}")
        self.width = width

    def set_key_names(self, names: tuple[str, ...]) -> None:
        if self.key_names is not None and names != self.key_names:
            held, given = list(self.key_names) or "one key", list(names) or "one key"
            raise ValueError(f"the groups are by {held}, and cannot also be by {given}")
        self.key_names = names

    def ticket(self) -> int:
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

    def _all_streams(self) -> dict[int, int]:
        return {**self.streams, self.stream: self.drawn} if self.stream >= 0 else self.streams

    def adopt(self, other: Context) -> None:
        """As a new context, become a copy of the parts of `other` that our rules have."""
        if self.classes is not None:
            self.classes.adopt(other.classes)
        if self.sides is not None:
            self.sides.adopt(other.sides)
        if self.keys is not None:
            self.keys.adopt(other.keys)
            self.key_names = other.key_names
        if self.clock is not None:
            self.clock.rewind(other.clock.latest, other.clock.follows_wall)
            self.late = other.late
        if "ticket" in self.schema.needs:
            self.stream, self.drawn, self.streams = other.stream, other.drawn, other.streams
        if "absent" in self.schema.needs:
            self.width = other.width
        if "chance" in self.schema.needs:
            self.form = other.form
        self.counted, self.skipped, self.shard = other.counted, other.skipped, other.shard

    def absorb(self, other: Context) -> Recode:
        """Take in another context, or raise. Returns the mapping of its codes."""
        if other.form != UNDECIDED:
            self.set_form(other.form)
        if other.width:
            self.set_width(other.width)
        if other.key_names is not None:
            self.set_key_names(other.key_names)
        theirs = other._all_streams()
        if theirs:
            if not theirs.keys().isdisjoint(self._all_streams()):
                raise ValueError(
                    "both bootstraps drew the same random stream, which would distort the "
                    "interval. Leave seed= out, or start each shard from fresh(shard=i)"
                )
            self.streams = {**self.streams, **theirs}
        if self.sides is not None:
            admit_all(self.sides, other.sides.labels)
        classes = None if self.classes is None else admit_all(self.classes, other.classes.labels)
        keys = None if self.keys is None else admit_all(self.keys, other.keys.labels)
        if self.clock is not None:
            latest = max(self.clock.latest, other.clock.latest)
            self.clock.rewind(latest, self.clock.follows_wall or other.clock.follows_wall)
        self.counted += other.counted
        self.skipped += other.skipped
        self.late += other.late
        return SAME if classes is None and keys is None else Recode(classes, keys)

    def keep_keys(self, live: set[int]) -> Recode:
        """Forget all other group keys, and return the new codes of these."""
        old, self.keys = self.keys, Keys(self.schema.max_groups)
        codes = np.zeros(len(old.labels), np.int64)
        for code in sorted(live):
            codes[code] = self.keys.admit(old.labels[code])
        return Recode(None, codes)

    def dump(self) -> dict[str, Any]:
        data: dict[str, Any] = {"counted": self.counted, "skipped": self.skipped}
        if self.classes is not None:
            data["classes"] = self.classes.labels.copy()
        if self.sides is not None:
            data["sides"] = self.sides.labels.copy()
        if self.keys is not None:
            data["keys"] = [codec.write_key(key) for key in self.keys.labels]
            data["key_names"] = None if self.key_names is None else list(self.key_names)
        if self.clock is not None:
            data["latest"] = codec.write_real(self.clock.latest)
            data["follows_wall"], data["late"] = self.clock.follows_wall, self.late
        if "chance" in self.schema.needs:
            data["form"] = self.form
        if "absent" in self.schema.needs:
            data["width"] = self.width
        if "ticket" in self.schema.needs:
            streams = self._all_streams()
            data["streams"] = [{"start": start, "drawn": streams[start]} for start in streams]
            data["stream"], data["shard"] = None if self.stream < 0 else self.stream, self.shard
        return data

    def load(self, data: Any) -> None:
        """As a new context, take what `dump` wrote."""
        self.counted = codec.field(data, "counted", int)
        self.skipped = codec.field(data, "skipped", int)
        self._load_table(self.classes, data, "classes")
        self._load_table(self.sides, data, "sides")
        self._load_table(self.keys, data, "keys")
        if self.keys is not None:
            self._load_key_names(data)
        if self.clock is not None:
            latest = codec.field(data, "latest", float)
            codec.require(abs(latest) <= 1e15 or (latest < 0 and not self.counted), "bad clock")
            self.clock.rewind(latest, codec.field(data, "follows_wall", bool))
            self.late = codec.field(data, "late", int)
        if "chance" in self.schema.needs:
            self.form = codec.field(data, "form", int)
            codec.require(self.form <= CLASS_SCORES, "the form of the scores is unknown")
        if "absent" in self.schema.needs:
            self.set_width(codec.field(data, "width", int))
            codec.require(self.width <= 1_000_000, "there are too many columns")
        if "ticket" in self.schema.needs:
            self._load_streams(data)

    def _load_table(self, table: Codebook | None, data: Any, name: str) -> None:
        if table is not None:
            labels = codec.field(data, name, list)
            if table is self.keys:
                labels = [codec.read_key(key) for key in labels]
            try:
                admit_all(table, labels)
            except Refused as refusal:
                raise codec.Damaged(str(refusal)) from None
            codec.require(table.labels == labels, f"{name!r} repeats or lacks a label")

    def _load_key_names(self, data: Any) -> None:
        if data.get("key_names") is None:
            codec.require(not self.keys.labels, "the keys have no names")
            return
        self.key_names = names = tuple(codec.field(data, "key_names", list))
        codec.require({str}.issuperset(map(type, names)), "a key's name is not text")
        for key in self.keys.labels:
            size = len(key) if isinstance(key, tuple) else 0
            codec.require(not names or size == len(names), "a key does not fit its names")

    def _load_streams(self, data: Any) -> None:
        for entry in codec.field(data, "streams", list):
            start, drawn = codec.field(entry, "start", int), codec.field(entry, "drawn", int)
            codec.require(start < 2**52, "a random stream is out of range")
            self.streams[start] = drawn
        if data.get("stream") is not None:
            self.stream = codec.field(data, "stream", int)
            codec.require(self.stream in self.streams, "the random stream is not listed")
            self.drawn = self.streams.pop(self.stream)
        self.shard = None if data.get("shard") is None else codec.field(data, "shard", int)
