"""The interface that every metric, suite and wrapper shares."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any, NoReturn, Self, TypeVar

from streameval.core import files, migration, saving, tabular
from streameval.core import options as checks
from streameval.core.engine import MEMBER
from streameval.core.formula import Formula
from streameval.core.plan import Plan, cache_plans
from streameval.core.readable import Readable
from streameval.core.state import State
from streameval.native import Array
from streameval.rows import codec
from streameval.rows.context import Context
from streameval.rows.schema import Schema
from streameval.summaries.summary import Summary

A = TypeVar("A", bound="Accumulator")


class Accumulator(Readable):
    """Takes rows with `update`, is read with `get`, and merges with others of its kind.

    Every operation is safe from several threads, and one that raises changes nothing.
    """

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        if saving.is_built_in(cls):  # a user's own __init__ may do anything, so it always runs
            cache_plans(cls)

    def __init__(
        self, options: dict[str, Any], schema: Schema, template: Summary, formula: Formula
    ):
        self._follow(Plan(options, schema, template, formula))

    @classmethod
    def _from_options(cls, options: dict[str, Any]) -> Self:
        return cls(**options)

    def _empty(self) -> Self:
        other = type(self).__new__(type(self))
        for name, value in self.__dict__.items():  # as in `Planner.start`, to keep methods quick
            setattr(other, name, value)
        other._follow(self._plan)
        return other

    def _with(self, state: State) -> Self:
        """An accumulator with these options around another state."""
        other = self._empty()
        other._wire(state, other._formula, False)
        return other

    def _replace(self, state: State) -> None:
        if self._is_member:
            raise TypeError(MEMBER)
        self._state.replace(state)
        self._identity[0] = object()

    @property
    def options(self) -> dict[str, Any]:
        """The options it was built with. Input options left at their default are not listed."""
        return {name: _unshared(value) for name, value in self._options.items()}

    @property
    def bigger_is_better(self) -> bool | None:
        """The direction of improvement, or None if neither is."""
        raise NotImplementedError

    @property
    def inner(self) -> Accumulator | None:
        """For a wrapper, an empty copy of what it wraps."""
        return None

    @property
    def layers(self) -> list[Accumulator]:
        """This accumulator, then the templates it wraps, down to the metric or suite."""
        inner = self.inner
        return [self] if inner is None else [self, *inner.layers]

    @property
    def members(self) -> dict[str, Any]:
        """For a suite, its metrics by name."""
        return {}

    @property
    def mergeable(self) -> bool:
        """False if it depends on the order of rows, which shards do not share."""
        return not self._schema.ordered

    @property
    def keywords(self) -> frozenset[str]:
        """Which further keywords, such as `"t"` and `"by"`, its `update` takes."""
        schema = self._schema
        return schema.extras.union(["t"] * schema.timed, ["by"] * schema.grouped)

    @property
    def takes(self) -> frozenset[str]:
        """What `y_pred` may be: `"number"`, `"label"`, `"score"` or `"class_scores"`.

        A vector may also be a `"ranking"`, an `"interval"`, `"quantiles"` or an `"ensemble"`.
        """
        return self._schema.takes

    def score(self, y_true: Any, y_pred: Any = ..., w: Any = None, **keywords: Any) -> Any:
        """The value of these rows alone, as an empty copy would give it. This one stays as it is.

        The arguments are those of `update`.

        >>> se.MAE().score([3.0, 0.0], [1.0, 1.0])
        1.5
        """
        alone = self.fresh()
        rows = (y_true,) if y_pred is ... else (y_true, y_pred)
        alone.update(*rows, **(keywords if w is None else {"w": w, **keywords}))
        return alone.get()

    # `compute` and `__call__` exist only to tell users of torchmetrics what to write instead.
    @property
    def compute(self) -> NoReturn:
        raise AttributeError(f"{type(self).__name__} has no compute(): get() gives the value")

    def __call__(self, *arguments: Any, **keywords: Any) -> NoReturn:
        raise TypeError(
            f"{type(self).__name__} cannot be called. With the truth first, update(y_true, y_pred) "
            "counts rows, and score(y_true, y_pred) gives the value of those rows alone. To hand "
            "it to a framework, use its adapter in streameval.integrations"
        )

    def _copied_state(self) -> State:
        if not self._is_member:
            return self._state.copy()
        with self._state as state:
            return state.select(self._schema, self._template, self._formula.slots)

    def copy(self) -> Self:
        """An accumulator with the same options and rows, which shares nothing that changes."""
        return self._with(self._copied_state())

    def fresh(self, shard: int | None = None) -> Self:
        """An accumulator with the same options and no rows.

        Args:
            shard: A number that gives a seeded `Bootstrap` a random stream of its own.
        """
        other = self._empty()
        if shard is not None:
            other._state.context.shard = checks.whole("shard", shard, 0, 2**62)
        return other

    def reset(self) -> None:
        """Forget every row."""
        self._replace(self.fresh(self._state.context.shard)._state)

    def merge(self, *others: Accumulator) -> Self:
        """Take in the rows of other accumulators, which stay as they are, and return this one.

        Raises:
            ValueError: Their types or options differ, their labels cannot go together, or one of
                them is this accumulator or comes twice.
        """
        if self._is_member:
            raise TypeError(MEMBER)
        if self._schema.ordered:
            raise ValueError(
                "cannot merge: the last N rows depend on an order that shards do not share. "
                "Merge the snapshot() of each instead"
            )
        states = self._states_of(others)
        if len(states) < len(others) or not self._state.merge(states, False):
            self._state.merge([other._copied_state() for other in others], True)
        return self

    def _require_mergeable(self, other: Any) -> None:
        if not isinstance(other, Accumulator):
            raise TypeError(
                f"merge() takes accumulators, not a {type(other).__name__}; "
                "for a list of shards use merge(*shards) or streameval.merge(shards)"
            )
        if type(other) is not type(self) or other._options != self._options:
            self._require_same("merge", saving.describe(other))

    def _require_same(self, action: str, description: Any) -> None:
        found = saving.difference(saving.describe(self), description)
        if found:
            raise ValueError(f"cannot {action}: {found}")

    def _unwindowed(self) -> Accumulator:
        """The template without its windows."""
        return self

    def _annotated(self) -> Accumulator:
        """The template that reads the same state with intervals beside its numbers, if any."""
        return self

    def _in_a_mean(self) -> Self:
        """A template that reads the same state, for use as one term of a macro average."""
        return self

    def snapshot(self, now: Any = None) -> Any:
        """A copy without windows, decay or pending rows, that holds what they now cover."""
        unwindowed = self._unwindowed()
        if unwindowed is self and now is None:
            return self.copy()
        with self._state as state:
            copy = state.extract(unwindowed._schema, unwindowed._template, [state.covered(now)])
            copy.context.counted = state.context.counted
        return unwindowed._with(copy)

    def _shortfall(self, value: Any) -> float:
        """How bad a value of this accumulator is, on a scale where less is better."""
        raise NotImplementedError

    def is_better_than(self, best: Any) -> bool:
        """Whether the value beats `best`: a number, an accumulator or None. NaN is the worst."""
        mine = self._shortfall(self.get())
        best = best.get() if isinstance(best, Accumulator) else best
        theirs = math.nan if best is None else self._shortfall(best)
        return mine < theirs or (math.isnan(theirs) and not math.isnan(mine))

    @property
    def key_names(self) -> tuple[str, ...]:
        """The columns of `records()` that hold group keys."""
        if not self._schema.grouped:
            return ()
        with self._state as state:
            return key_columns(state.context)

    def _pieces(
        self, summary: Summary, context: Context, now: float
    ) -> Iterator[tuple[dict[str, Any], Accumulator, Summary]]:
        """Yield each pane of each group as its key and time columns, a template, and a summary.

        The template is the metric or suite whose formula reads that summary.
        """
        yield {}, self, summary

    def records(self, now: Any = None) -> list[dict[str, Any]]:
        """One flat dict for each group and pane, as `pandas` and `polars.DataFrame` accept."""
        if self._is_member:
            return self.copy().records(now)
        with self._state as state:
            records = []
            for columns, leaf, summary in self._annotated()._pieces(
                state.summary, state.context, state.now(now)
            ):
                record = {**columns, "n": summary.rows()}
                values = leaf._flat(leaf._own_formula.value(summary, state.context), "")
                record.update((k + "_" * (k in record), v) for k, v in values.items())
                records.append(record)
        blanks = {name: math.nan for record in records for name in record}
        return [record if len(record) == len(blanks) else blanks | record for record in records]

    def columns(self, now: Any = None) -> dict[str, Array]:
        """The `records()` as a dict of arrays, which is far quicker for many groups.

        Times are in UTC, and text is in arrays of objects.
        """
        return tabular.as_columns(self.records(now))

    def _dump(self) -> dict[str, Any]:
        return (self._copied_state() if self._is_member else self._state).dump()

    def _heading(self) -> dict[str, Any]:
        return {"streameval": migration.FORMAT, **saving.describe(self, True)}

    def state_dict(self) -> dict[str, Any]:
        """The options and the state as plain, strict-JSON data."""
        return {**self._heading(), **codec.as_json(self._dump())}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Replace the rows by those of a `state_dict()` with the same type and options.

        Its `max_groups` and `max_pending` may differ, and this accumulator keeps its own.
        """
        state = migration.upgrade(state)
        saved = saving.build(state)
        self._require_same("load this state", saving.describe(saved))
        loaded = self._new_state()
        try:
            loaded.load(state)
        except codec.Damaged:
            # Load it again under the saved limits. A state that is really damaged raises here;
            # otherwise this accumulator's own limits were too low.
            saved._state.load(state)
            limits = " and ".join(f"{name}={limit}" for name, limit in saved._limits().items())
            raise ValueError(f"cannot load this state: it needs more room. Give {limits}") from None
        self._replace(loaded)

    def _limits(self) -> dict[str, int]:
        """The options that bound memory, such as `max_groups`, in this and all that it wraps."""
        return {}

    def save(self, path: files.Path) -> None:
        """Write the state as JSON, with a checksum. The file is replaced whole, or not at all."""
        saving.write(path, {**self._heading(), **self._dump()})

    def __reduce__(self) -> tuple[Any, ...]:
        # An exported class goes by its name, which is much quicker to pickle than the class.
        kind = saving.EXPORTED.get(type(self)) or saving.pickled_type(self)
        data = None if self._is_untouched and type(kind) is str else self._dump()
        return _unpickle, (migration.FORMAT, kind, self._options, data)

    def __copy__(self) -> Self:
        return self.copy()

    def __deepcopy__(self, memo: Any) -> Self:
        return self.copy()


def _unshared(option: Any) -> Any:
    """A copy of an option to hand out, since other accumulators share the plan that holds it."""
    if type(option) is list:
        return [_unshared(item) for item in option]
    if type(option) is dict:
        return {key: _unshared(item) for key, item in option.items()}
    return option.fresh() if isinstance(option, Accumulator) else option


def key_columns(context: Context) -> tuple[str, ...]:
    """The column names of the group keys, with "_" added to any that a record already uses."""
    names = context.key_names or ("group",)
    return tuple(name + "_" * (name in ("n", "time", "column")) for name in names)


def _unpickle(version: int, kind: Any, options: dict[str, Any], data: Any) -> Any:
    if version > migration.FORMAT:
        # Raise the error about a newer format now, before its unknown options cause a vaguer one.
        migration.upgrade({"streameval": version})
    accumulator = (saving.type_named(kind) if type(kind) is str else kind)._from_options(options)
    if version != migration.FORMAT:
        data = migration.upgrade({"streameval": version, **saving.describe(accumulator), **data})
    if data is not None:
        accumulator._state.load(data)
    return accumulator


# Pickles refer to this function as `streameval._unpickle`. That is quicker to look up, and stays
# valid if this module moves.
_unpickle.__module__ = "streameval"
migration.answer_to_old_name(_unpickle)
