"""The two phases of `predict`, `label`, `merge` and `load` around the waiting rows."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from typing import Any

from streameval.compose import halves
from streameval.compose.halves import NOT_AN_ID, Checker
from streameval.compose.waiting import ID, KEY, NEVER, READY, TIME, VALUE, WEIGHT, Half, Waiting
from streameval.intake import plain, scalars
from streameval.intake.clock import NOT_A_TIME
from streameval.intake.errors import SKIP_HINT, InvalidRow, TooManyGroups
from streameval.metrics.ledger import Ledger

FIRST_DATE = -62135596800.0
LAST_DATE = 253402300800.0  # the year 10000: later than any forecast, earlier than epoch ms

Arrival = tuple[Any, ...]
"""A checked half: (id, t or None, value), and for a prediction also its weight and key."""


class Annex:
    """What a ledger holds for `DelayedLabels`. The caller holds that ledger's lock."""

    def __init__(self, waiting: Waiting, checker: Checker) -> None:
        self.waiting, self.checker = waiting, checker
        self.keys: set[Any] = set()  # of every group and every waiting prediction, or more
        self.most_keys = 0

    def copy(self) -> Annex:
        return Annex(self.waiting.copy(), self.checker.copy())

    def catch_up(self, ledger: Ledger) -> None:
        self.waiting.age()
        self.waiting.flush(ledger)

    def _flaw(self, name: str, value: Any, reason: str) -> bool:
        if self.waiting.rules.on_invalid == "skip":
            return False
        raise InvalidRow(name, 0, value, f"{reason}. {SKIP_HINT}")

    def _check_pair(self, checker: Checker, y_true: Any, y_pred: Any, t: float | None) -> bool:
        flaw = None if t is None else self.waiting.clock.flaw(t)
        if flaw is not None:
            return self._flaw("t", t, f"this is the time of the row's prediction, and {flaw}")
        return checker.pair(y_true, y_pred)

    def _check_prediction(self, checker: Checker, y_pred: Any, w: Any) -> bool:
        default = self.waiting.default
        if not checker.prediction(y_pred, w):
            return False
        return default is None or checker.pair(
            (default,) * len(y_pred) if checker.columns else default, y_pred
        )

    def prediction(
        self, checker: Checker, given: Any, t: Any, y_pred: Any, w: Any, key: Any
    ) -> Arrival | bool:
        """One checked prediction; True if it is absent, and False if it is to be skipped."""
        weight = scalars.number(w)
        if weight == 0.0:
            return True
        id = halves.plain_id(given)
        if id is None:
            return self._flaw("id", given, NOT_AN_ID)
        moment = None if t is ... else scalars.seconds(t)
        if moment is not None and not FIRST_DATE <= moment <= LAST_DATE:
            flaw = self.waiting.clock.flaw(moment)
            if flaw is not None:
                return self._flaw("t", t, flaw)
        if checker.columns:
            y_pred = checker.in_order("y_pred", y_pred)
        if not self._check_prediction(checker, y_pred, w if weight == weight else [w]):
            return False
        label = self.waiting.labels.get(id)
        if label is not None and not self._check_pair(checker, label[VALUE], y_pred, moment):
            return False
        return id, moment, y_pred, weight, key

    def label(self, checker: Checker, given: Any, t: Any, y_true: Any) -> Arrival | bool:
        id = halves.plain_id(given)
        if id is None:
            return self._flaw("id", given, NOT_AN_ID)
        moment = None if t is ... else scalars.seconds(t)
        flaw = None if moment is None else self.waiting.clock.flaw(moment)
        if flaw is not None:
            return self._flaw("t", t, flaw)
        if checker.columns:
            y_true = checker.in_order("y_true", y_true)
        found = self.waiting.predictions.get(id)
        if not checker.label(y_true):
            return False
        if found is not None and not self._check_pair(checker, y_true, found[VALUE], found[TIME]):
            return False
        return id, moment, y_true

    def take(
        self,
        ledger: Ledger,
        check: Callable[..., Arrival | bool],
        columns: list[list[Any]],
        names: tuple[str, ...] | None = None,
    ) -> None:
        """Take a call's predictions or labels: all of them, or none."""
        waiting = self.waiting
        waiting.age()
        checker, arrivals, skipped = self.trying(ledger, lambda c: _checked(c, check, columns))
        if names is not None:
            self.reserve(ledger, {arrival[-1] for arrival in arrivals})
        if waiting.pending + len(arrivals) > waiting.limit:
            self._require_room(arrivals)
        self.checker = checker
        ledger.context.skipped += skipped * max(1, checker.width)
        if not arrivals:
            return
        if names is not None:
            waiting.names = names
        waiting.follows_wall |= arrivals[0][1] is None and len(arrivals[0]) > 3
        wall = waiting.wall()
        if waiting.follows_wall and wall > waiting.now:
            waiting.tick(wall)
        for id, t, *rest in arrivals:
            reach = NEVER if t is None else waiting.reach(t) if len(rest) > 1 else t
            if reach > waiting.now:
                waiting.tick(reach)
            if len(rest) > 1:
                waiting.add_prediction(id, wall if t is None else t, *rest)
            else:
                present = wall if waiting.now == NEVER else waiting.now
                waiting.add_label(id, present if t is None else t, rest[0])
        if len(waiting.ready) + len(waiting.overdue) >= READY:
            waiting.flush(ledger)

    def trying(self, ledger: Ledger, check: Callable[[Checker], Any]) -> Any:
        """Check on a copy of the checker. Labels that only expired halves had do not refuse."""
        try:
            return check(self.checker.copy())
        except ValueError as error:
            if SKIP_HINT in str(error):
                raise
            self.waiting.flush(ledger)
            if not self.checker.is_ahead_of(ledger):
                raise
        self.checker = self._checker_for(ledger, [self.waiting])
        return check(self.checker.copy())

    def reserve(self, ledger: Ledger, keys: set[Any]) -> None:
        """Make sure that these keys will have a group when their rows are counted."""
        new = keys - self.keys
        if new and len(self.keys) + len(new) > self.most_keys:
            limit = self.waiting.rules.max_groups
            self.waiting.flush(ledger)
            ledger.absorb([])  # drops the groups that have aged out
            live = {half[KEY] for half in self.waiting.predictions.values()}
            live.update(ledger.context.keys.labels)
            if len(live | keys) > limit:
                raise TooManyGroups(
                    f"the key {next(iter(keys - live), None)!r} would make more than max_groups="
                    f"{limit:,} groups, so nothing of this call was taken. Raise max_groups, or "
                    "group by a coarser key"
                )
            self.keys = live
            self.most_keys = min(limit, 2 * len(live) + self.waiting.pending + 64)
        self.keys |= keys

    def _require_room(self, arrivals: list[Arrival]) -> None:
        """Refuse a call that would leave too many halves waiting, after all that it closes."""
        waiting = self.waiting
        is_prediction, wall = len(arrivals[0]) > 3, waiting.wall()
        live = waiting.follows_wall or (is_prediction and arrivals[0][1] is None)
        times = [t for _, t, *_ in arrivals if t is not None]
        times = list(map(waiting.reach, times)) if is_prediction else times
        end = max([waiting.now, wall if live else NEVER, *times])
        due = waiting.due_by(end) if waiting.now > NEVER or live else set()
        others = waiting.labels if is_prediction else waiting.predictions
        added, joined = set(), set()
        for id, t, *_ in arrivals:
            if id in due or not (id in waiting.predictions or id in waiting.labels):
                repeat = id in waiting.joined and waiting.joined[id][0] > end
                if not repeat and (t is None or t + waiting.ttl > end):
                    added.add(id)
            elif id in others and waiting.default is None:
                joined.add(id)
        after = waiting.pending - len(due) - len(joined) + len(added)
        if after > max(waiting.limit, waiting.pending):
            raise ValueError(
                f"this call would leave more than max_pending={waiting.limit:,} rows waiting, so "
                "nothing of it was taken. Raise max_pending, shorten ttl, or sample by id"
            )

    def _checker_for(self, ledger: Ledger, rooms: list[Waiting]) -> Checker:
        """A checker that has seen just the counted rows and these halves. Raises if they clash."""
        checker = Checker(self.waiting.rules, ledger)
        default = self.waiting.default
        sound = default is None or checker.columns or checker.label(default)
        for room in rooms:
            for id, half in room.predictions.items():
                y_pred = checker.in_order("y_pred", half[VALUE]) if checker.columns else half[VALUE]
                sound &= self._check_prediction(checker, y_pred, half[WEIGHT])
                if id in room.answers:
                    sound &= checker.pair(room.answers[id][VALUE], y_pred)
            for half in room.labels.values():
                y_true = checker.in_order("y_true", half[VALUE]) if checker.columns else half[VALUE]
                sound &= checker.label(y_true)
        if not sound:
            raise ValueError("a waiting row is invalid")
        return checker

    def absorb(self, ledger: Ledger, rooms: list[Waiting]) -> None:
        """On a private ledger that has absorbed the others' counted rows, join all the halves."""
        old = self.waiting
        rooms, clock = [old, *rooms], ledger.context.clock
        end, live = clock.latest, clock.follows_wall
        try:
            self.checker = self._checker_for(ledger, rooms)
        except InvalidRow as error:
            raise ValueError(
                f"cannot merge a waiting row, {error.value!r}: {error.reason}"
            ) from None
        self.waiting = new = Waiting(old.rules, old.ttl, old.default, old.limit)
        new.names = ledger.context.key_names
        for room in rooms:
            if room.now == NEVER < end and not live:
                room.tick(min(room.now for room in rooms if room.now > NEVER))
            new.names = halves.agreed(new.names, room.names)
            new.expired += room.expired
            new.duplicates += room.duplicates
        self._hold(ledger, rooms)
        # The halves meet before the clock moves on, so that a shard that lags loses no row.
        new.follows_wall = True
        new.now = new.flushed = min((room.now for room in rooms if room.now > NEVER), default=NEVER)
        remembered = [item for room in rooms for item in room.joined.items()]
        for id, mark in sorted(remembered, key=lambda item: item[1])[-new.limit :]:
            new.joined.pop(id, None)
            new.joined[id] = mark
        labels = _by_time(
            h for room in rooms for h in (*room.labels.values(), *room.answers.values())
        )
        for half in _by_time(h for room in rooms for h in room.predictions.values()):
            new.add_prediction(*half[ID:])
        start = new.now
        for half in labels:
            found = new.predictions.get(half[ID])
            if found is None or self._can_join(half[VALUE], found):
                new.add_label(*half[ID:])
                new.now = start
            else:
                ledger.context.skipped += max(1, self.checker.width)
        new.ready.sort(key=lambda row: row[1][TIME])
        if end > new.now:
            new.tick(end)
        new.follows_wall = live
        new.flush(ledger)

    def _hold(self, ledger: Ledger, rooms: list[Waiting]) -> None:
        """Raises unless there is a group for each waiting prediction."""
        self.keys, self.most_keys = set(), 0
        if ledger.context.keys is not None:
            keys = {half[KEY] for room in rooms for half in room.predictions.values()}
            limit = self.waiting.rules.max_groups
            if len(keys.union(ledger.context.keys.labels)) > limit:
                raise TooManyGroups(f"the rows would make more than max_groups={limit:,} groups")

    def _can_join(self, y_true: Any, prediction: Half) -> bool:
        try:
            return self._check_pair(self.checker, y_true, prediction[VALUE], prediction[TIME])
        except ValueError:
            return False

    def dump(self) -> dict[str, Any]:
        waiting = self.waiting
        return {
            "expired": waiting.expired,
            "duplicates": waiting.duplicates,
            "key_names": None if waiting.names is None else list(waiting.names),
            "predictions": [_written(half) for half in waiting.predictions.values()],
            "labels": [_written(half) for half in waiting.labels.values()],
            "answers": [_written(half) for half in waiting.answers.values()],
            "joined": [[id, *mark] for id, mark in waiting.joined.items()],
        }

    def load(self, data: Any, ledger: Ledger) -> None:
        """As a new annex, take what `dump` wrote."""
        try:
            self._load(data, ledger)
        except plain.Damaged:
            raise
        except (ValueError, TypeError, RecursionError) as error:
            raise plain.Damaged(f"a waiting row is not valid ({error})") from None

    def _load(self, data: Any, ledger: Ledger) -> None:
        waiting, context = self.waiting, ledger.context
        waiting.now = waiting.flushed = context.clock.latest
        waiting.follows_wall = context.clock.follows_wall
        waiting.expired = plain.field(data, "expired", int)
        waiting.duplicates = plain.field(data, "duplicates", int)
        if data.get("key_names") is not None:
            waiting.names = tuple(plain.field(data, "key_names", list))
            named = context.keys is not None and {str}.issuperset(map(type, waiting.names))
            plain.require(named and len(set(waiting.names)) == len(waiting.names), "bad key names")
        waiting.names = halves.agreed(context.key_names, waiting.names)
        for name in ("predictions", "labels", "answers"):
            table = getattr(waiting, name)
            for saved in plain.field(data, name, list):
                half = self._read(saved, name == "predictions", context.keys is not None)
                paired = name != "predictions" and half[ID] in waiting.predictions
                held = name == "answers" and waiting.default is not None
                plain.require(half[ID] not in table, "an id is repeated")
                plain.require(paired == held == (name == "answers"), "a label is out of place")
                plain.require(held or half[0] > waiting.now, "a waiting row is older than ttl")
                table[half[ID]] = half
        waiting.rebuild_heap()
        for saved in plain.field(data, "joined", list):
            id, until, labelled = saved
            known = id in waiting.joined or id in waiting.predictions or id in waiting.labels
            sound = type(id) in (int, str) and type(labelled) is bool and not known
            plain.require(
                sound and abs(plain.read_real(until)) < math.inf, "a joined id is not valid"
            )
            waiting.joined[id] = (float(until), labelled)
        plain.require(len(waiting.joined) <= waiting.limit, "there are too many joined ids")
        self.checker = self._checker_for(ledger, [waiting])
        self._hold(ledger, [waiting])

    def _read(self, saved: Any, is_prediction: bool, keyed: bool) -> Half:
        waiting = self.waiting
        plain.require(type(saved) is list and len(saved) == 3 + 2 * is_prediction, "bad half")
        id, t = saved[0], plain.read_real(saved[1])
        plain.require(type(id) in (int, str), NOT_AN_ID)
        plain.require(abs(t) <= 1e15, NOT_A_TIME)
        waiting.serial += 1
        half = (t + waiting.ttl, waiting.serial, id, t, _read_value(saved[2]))
        if not is_prediction:
            return half
        w, key, names = (
            plain.read_real(saved[3]),
            scalars.key(plain.read_key(saved[4])),
            waiting.names,
        )
        fits = not names or (isinstance(key, tuple) and len(key) == len(names))
        plain.require(fits and (names is not None if keyed else key is None), "bad group key")
        plain.require(w > 0.0, "a waiting row has no weight")
        return (*half, w, key)


def _checked(
    checker: Checker, check: Callable[..., Arrival | bool], columns: list[list[Any]]
) -> tuple[Checker, list[Arrival], int]:
    arrivals, skipped = [], 0
    for row, values in enumerate(zip(*columns, strict=True)):
        try:
            arrival = check(checker, *values)
        except InvalidRow as error:
            raise InvalidRow(error.argument, row, error.value, error.reason) from None
        if isinstance(arrival, tuple):
            arrivals.append(arrival)
        else:
            skipped += not arrival
    return checker, arrivals, skipped


def _by_time(unsorted: Iterable[Half]) -> list[Half]:
    return sorted(unsorted, key=lambda half: half[TIME])


def _written(half: Half) -> list[Any]:
    rest = [half[WEIGHT], plain.write_key(half[KEY])] if len(half) > WEIGHT else []
    return [half[ID], half[TIME], _write_value(half[VALUE]), *rest]


def _write_value(value: Any) -> Any:
    if type(value) is tuple:
        return list(map(_write_value, value))
    if type(value) is dict:
        return {"scores": [[label, _write_value(score)] for label, score in value.items()]}
    return None if value != value else plain.write_key(value)


def _read_value(saved: Any) -> Any:
    if type(saved) is list:
        return tuple(map(_read_value, saved))
    if type(saved) is dict and "scores" in saved:
        return {label: _read_value(score) for label, score in saved["scores"]}
    return plain.field(saved, "float", float) if type(saved) is dict else saved
