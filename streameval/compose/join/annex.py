"""Checks a call's halves, and only then hands them to the waiting rows."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from streameval.compose.join import halves, saved
from streameval.compose.join.checker import Checker
from streameval.compose.join.halves import IDS, NOT_AN_ID, PLAIN
from streameval.compose.join.waiting import ID, KEY, NEVER, READY, TIME, VALUE, Half, Waiting
from streameval.core.state import State
from streameval.rows import codec, scalars
from streameval.rows.errors import SKIP_HINT, InvalidRow, TooManyGroups
from streameval.rows.schema import WEIGHT

T = TypeVar("T")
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

    def catch_up(self, state: State) -> None:
        try:
            self.waiting.age()
            self.waiting.flush(state)
        except KeyboardInterrupt:
            self.waiting.mend()
            raise

    def _flaw(self, name: str, value: Any, reason: str) -> bool:
        if self.waiting.schema.on_invalid == "skip":
            return False
        raise InvalidRow(name, 0, value, f"{reason}. {SKIP_HINT}")

    def _check_pair(self, checker: Checker, y_true: Any, y_pred: Any, t: float | None) -> bool:
        flaw = None if t is None else self.waiting.clock.flaw(t)
        if flaw is not None:
            return self._flaw("t", t, f"this is the time of the row's prediction, and {flaw}")
        return checker.pair(y_true, y_pred)

    def _check_prediction(self, checker: Checker, y_pred: Any) -> bool:
        default = self.waiting.default
        if not checker.prediction(y_pred):
            return False
        return default is None or checker.pair(
            (default,) * len(y_pred) if checker.columns else default, y_pred
        )

    def _prediction(
        self, checker: Checker, given: Any, t: Any, y_pred: Any, w: Any, key: Any
    ) -> Arrival | bool:
        """One checked prediction; True if it is absent, and False if it is to be skipped."""
        weight = scalars.number(w)
        if weight == 0.0:
            return True
        if not WEIGHT.low <= weight <= WEIGHT.high:
            return self._flaw("w", w, WEIGHT.text)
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
        if not self._check_prediction(checker, y_pred):
            return False
        label = self.waiting.labels.get(id)
        if label is not None and not self._check_pair(checker, label[VALUE], y_pred, moment):
            return False
        return id, moment, y_pred, weight, key

    def _label(self, checker: Checker, given: Any, t: Any, y_true: Any) -> Arrival | bool:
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

    def _are_ordinary(self, ids: list[Any], times: list[Any], last: float) -> bool:
        if not (ids and IDS.issuperset(map(type, ids))):
            return False
        return times[0] is ... or _all_within(times, FIRST_DATE, last)

    def take_predictions(
        self, state: State, columns: list[list[Any]], names: tuple[str, ...] | None
    ) -> None:
        """Take a call's ids, times, predictions, weights and keys: all of them, or none."""
        ids, times, y_pred, weights, keys = columns
        waiting, checker = self.waiting, self.checker.copy()
        waiting.age()
        truths = None if waiting.default is None else [waiting.default] * len(ids)
        if (
            self._are_ordinary(ids, times, LAST_DATE)
            and _all_within(weights, 5e-324, WEIGHT.high)
            and waiting.labels.keys().isdisjoint(ids)
            and checker.all_pass(truths, y_pred)
        ):
            rows = zip(ids, _moments(times), y_pred, map(float, weights), keys, strict=True)
            arrivals, skipped = list(rows), 0
        else:
            checker, arrivals, skipped = self._checked(state, self._prediction, columns)
        if names is not None:
            self.reserve(state, {arrival[-1] for arrival in arrivals})
        self._commit(state, checker, arrivals, skipped, names, False)

    def take_labels(self, state: State, columns: list[list[Any]]) -> None:
        """Take a call's ids, times and labels: all of them, or none."""
        ids, times, y_true = columns
        waiting, checker = self.waiting, self.checker.copy()
        waiting.age()
        present = max(waiting.now, waiting.wall())
        if self._are_ordinary(ids, times, present) and self._labels_pass(checker, ids, y_true):
            arrivals, skipped = list(zip(ids, _moments(times), y_true, strict=True)), 0
        else:
            checker, arrivals, skipped = self._checked(state, self._label, columns)
        self._commit(state, checker, arrivals, skipped, None, True)

    def _labels_pass(self, checker: Checker, ids: list[Any], y_true: list[Any]) -> bool:
        if not PLAIN.issuperset(map(type, y_true)):
            return False
        found = list(map(self.waiting.predictions.get, ids))
        met = [half for half in found if half]
        truths = [y for y, half in zip(y_true, found, strict=True) if half]
        if met and max([half[TIME] for half in met]) > self.waiting.now:
            return False
        if met and not checker.all_pass(truths, [half[VALUE] for half in met]):
            return False
        return all(
            map(checker.knows, {y for y, half in zip(y_true, found, strict=True) if not half})
        )

    def _checked(
        self, state: State, check: Callable[..., Arrival | bool], columns: list[list[Any]]
    ) -> tuple[Checker, list[Arrival], int]:
        """Row by row, which is slower but says which row is at fault."""

        def each(checker: Checker) -> tuple[Checker, list[Arrival], int]:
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

        return self.trying(state, each)

    def _commit(
        self,
        state: State,
        checker: Checker,
        arrivals: list[Arrival],
        skipped: int,
        names: tuple[str, ...] | None,
        are_labels: bool,
    ) -> None:
        waiting, wall = self.waiting, self.waiting.wall()
        if arrivals and waiting.pending + len(arrivals) > waiting.limit:
            after = waiting.pending_after(wall, arrivals, are_labels)
            if after > max(waiting.limit, waiting.pending):
                raise ValueError(
                    f"this call would leave more than max_pending={waiting.limit:,} rows waiting, "
                    "so nothing of it was taken. Raise max_pending, shorten ttl, or sample by id"
                )
        state.context.skipped += skipped * max(1, checker.width)
        if not arrivals:
            return
        self.checker = checker
        waiting.names = waiting.names if names is None else names
        waiting.take(wall, arrivals, are_labels)
        if len(waiting.ready) + len(waiting.overdue) >= READY:
            waiting.flush(state)

    def trying(self, state: State, check: Callable[[Checker], T]) -> T:
        """Check on a copy of the checker. Labels that only expired halves had do not refuse."""
        try:
            return check(self.checker.copy())
        except ValueError as error:
            if SKIP_HINT in str(error):
                raise
            self.waiting.flush(state)
            if not self.checker.is_ahead_of(state):
                raise
        self.checker = self._checker_for(state, [self.waiting])
        return check(self.checker.copy())

    def reserve(self, state: State, keys: set[Any]) -> None:
        """Make sure that these keys will have a group when their rows are counted."""
        new = keys - self.keys
        if new and len(self.keys) + len(new) > self.most_keys:
            limit = self.waiting.schema.max_groups
            self.waiting.flush(state)
            state.absorb([])  # drops the groups that have aged out
            live = {half[KEY] for half in self.waiting.predictions.values()}
            live.update(state.context.keys.labels)
            if len(live | keys) > limit:
                raise TooManyGroups(
                    f"the key {next(iter(keys - live), None)!r} would make more than max_groups="
                    f"{limit:,} groups, so nothing of this call was taken. Raise max_groups, or "
                    "group by a coarser key"
                )
            self.keys = live
            self.most_keys = min(limit, 2 * len(live) + self.waiting.pending + 64)
        self.keys |= keys

    def _checker_for(self, state: State, rooms: list[Waiting]) -> Checker:
        """A checker that has seen just the counted rows and these halves. Raises if they clash."""
        checker = Checker(self.waiting.schema, state)
        default = self.waiting.default
        sound = default is None or checker.columns or checker.label(default)
        for room in rooms:
            for id, half in room.predictions.items():
                y_pred = checker.in_order("y_pred", half[VALUE]) if checker.columns else half[VALUE]
                sound &= self._check_prediction(checker, y_pred)
                if id in room.answers:
                    sound &= checker.pair(room.answers[id][VALUE], y_pred)
            for half in room.labels.values():
                y_true = checker.in_order("y_true", half[VALUE]) if checker.columns else half[VALUE]
                sound &= checker.label(y_true)
        if not sound:
            raise ValueError("a waiting row is invalid")
        return checker

    def absorb(self, state: State, others: list[Waiting]) -> None:
        """On a private ledger that has absorbed the others' counted rows, join all the halves."""
        old, clock = self.waiting, state.context.clock
        rooms, end, live = [old, *others], clock.latest, clock.follows_wall
        try:
            self.checker = self._checker_for(state, rooms)
        except InvalidRow as error:
            raise ValueError(f"cannot merge a waiting {error.value!r}: {error.reason}") from None
        self._hold(state, rooms)
        # The halves meet before the clock moves on, so that a shard that lags loses no row.
        start = min((room.now for room in rooms if room.now > NEVER), default=NEVER)
        self.waiting = new = Waiting(old.schema, old.ttl, old.default, old.limit)
        new.now, new.flushed, new.follows_wall = start, start, live
        for room in rooms:
            if room.now < start and not live:
                room.tick(start)
            new.names = halves.agreed(new.names, room.names)
            new.expired += room.expired
            new.duplicates += room.duplicates
        marks = sorted((item for room in rooms for item in room.joined.items()), key=lambda x: x[1])
        new.joined.update(marks[-new.limit :])
        for half in _by_time(room.predictions for room in rooms):
            new.add_prediction(*half[ID:])
        for half in _by_time(room.labels | room.answers for room in rooms):
            found = new.predictions.get(half[ID])
            if found is None or self._can_join(half[VALUE], found):
                new.add_label(*half[ID:])
            else:
                state.context.skipped += max(1, self.checker.width)
        new.ready.sort(key=lambda row: row[1][TIME])
        if max(end, new.newest) > new.now:
            new.tick(max(end, new.newest))
        new.flush(state)

    def _hold(self, state: State, rooms: list[Waiting]) -> None:
        """Raises unless there is a group for each waiting prediction."""
        self.keys, self.most_keys = set(), 0
        if state.context.keys is not None:
            keys = {half[KEY] for room in rooms for half in room.predictions.values()}
            limit = self.waiting.schema.max_groups
            if len(keys.union(state.context.keys.labels)) > limit:
                raise TooManyGroups(f"the rows would make more than max_groups={limit:,} groups")

    def _can_join(self, y_true: Any, prediction: Half) -> bool:
        try:
            return self._check_pair(self.checker, y_true, prediction[VALUE], prediction[TIME])
        except ValueError:
            return False

    def dump(self) -> dict[str, Any]:
        return saved.dump(self.waiting)

    def load(self, data: Any, state: State) -> None:
        """As a new annex, take what `dump` wrote."""
        try:
            saved.load(self.waiting, data, state.context)
            self.checker = self._checker_for(state, [self.waiting])
            self._hold(state, [self.waiting])
        except codec.Damaged:
            raise
        except (ValueError, TypeError, RecursionError) as error:
            raise codec.Damaged(f"a waiting row is not valid ({error})") from None


def _all_within(values: list[Any], low: float, high: float) -> bool:
    if not {int, float}.issuperset(map(type, values)):
        return False
    return all([low <= value <= high for value in values])


def _moments(times: list[Any]) -> Iterable[float | None]:
    return [None] * len(times) if times[0] is ... else map(float, times)


def _by_time(tables: Iterable[dict[Any, Half]]) -> list[Half]:
    return sorted((half for table in tables for half in table.values()), key=lambda h: h[TIME])
