"""The unchanging part of an accumulator, which is worked out once for each set of options."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from streameval import native
from streameval.core.formula import Formula
from streameval.core.state import State
from streameval.rows.schema import Schema
from streameval.summaries.summary import Summary

MOST_PLANS = 1024
# Options with more items than this, such as a long list of labels, get no cached plan.
LONGEST_KEY = 1024
TWICE = (
    "cannot merge: the same accumulator comes twice, so its rows would count twice. a.merge(b) "
    "keeps a's own rows, so give it each other shard once"
)

_plans: dict[tuple[Any, ...], Plan] = {}


class Plan:
    """What `__init__` works out. Every accumulator with the same options may share it.

    A plan in the cache also has the `attributes` that `__init__` set on the accumulator.
    """

    def __init__(
        self, options: dict[str, Any], schema: Schema, template: Summary, formula: Formula
    ) -> None:
        self.options, self.schema, self.template, self.formula = options, schema, template, formula
        self.is_unary = schema.unary
        self.attributes: dict[str, Any] | None = None


class Planned:
    """A plan, and a state that is made when it is first needed."""

    def _follow(self, plan: Plan) -> None:
        none: Any = None
        self._plan, self._formula, self._is_member = plan, plan.formula, False
        self._held: State = none
        self._token: list[object] = none

    def _wire(self, state: State, formula: Formula, is_member: bool) -> None:
        self._held, self._formula, self._is_member = state, formula, is_member

    def _new_state(self) -> State:
        return State(self._plan.schema, self._plan.template)

    def _begin(self) -> State:
        """Make the state. If another thread does so at the same time, both get the same one."""
        if getattr(self, "_plan", None) is None:
            raise TypeError("__init__ was not called")
        state = self._new_state()
        native.lock()
        if self._held is None:
            self._held = state
        native.unlock()
        return self._held

    @property
    def _state(self) -> State:
        return self._begin() if self._held is None else self._held

    @property
    def _is_untouched(self) -> bool:
        return self._held is None

    def _tokens(self) -> list[object]:
        if self._token is None:
            self._token = [object()]
        return self._token

    @property
    def _identity(self) -> list[object]:
        """A token by which `merge` notices the same rows coming twice.

        `reset` and loading renew it, and the members of a suite share the suite's.
        """
        return self._tokens()

    @_identity.setter
    def _identity(self, token: list[object]) -> None:
        self._token = token

    def _require_mergeable(self, other: Any) -> None:
        """Raise unless `other` can be merged into this one, although its type or plan differs."""
        raise NotImplementedError

    def _states_of(self, others: tuple[Any, ...]) -> list[State]:
        """The states of the accumulators to merge, leaving out any that is a member of a suite.

        Raises if one of them cannot be merged, comes twice, or is this accumulator.
        """
        seen, states = {self._tokens()[0]}, []
        for given in others:
            if type(given) is not type(self) or given._plan is not self._plan:
                self._require_mergeable(given)
            other: Planned = given
            seen.add(other._tokens()[0])
            if not other._is_member:
                states.append(other._begin() if other._held is None else other._held)
        if len(seen) <= len(others):
            raise ValueError(TWICE)
        return states

    @property
    def _options(self) -> dict[str, Any]:
        return self._plan.options

    @property
    def _schema(self) -> Schema:
        return self._plan.schema

    @property
    def _template(self) -> Summary:
        return self._plan.template

    @property
    def _own_formula(self) -> Formula:
        """The formula for this accumulator's own template.

        For a member of a suite it differs from `_formula`, which reads the suite's state.
        """
        return self._plan.formula


def _add_to_key(key: list[Any], value: Any) -> bool:
    """Append a value and its types to a cache key, so that 1, 1.0 and True differ.

    Returns False if the value is too long, or of a type that cannot be part of a key.
    """
    kind = type(value)
    key.append(kind)
    if kind is str or kind is int or kind is bool or value is None:
        key.append(value)
    elif kind is float:
        # NaN does not equal itself, and 0.0 equals -0.0, so these go in as text.
        key.append(value if value and value == value else repr(value))
    elif kind is tuple or kind is list or kind is dict:
        key.append(len(value))
        for item in value.items() if kind is dict else value:
            if len(key) > LONGEST_KEY or not _add_to_key(key, item):
                return False
    elif isinstance(value, Planned):
        inner: Planned = value
        key.append(inner._plan)
        as_built = inner._plan is not None and value.__dict__ == inner._plan.attributes
        return as_built and inner._held is None
    else:
        return False
    return True


class Planner:
    """Wraps one class's `__init__`, and runs it only for options that have no cached plan."""

    def __init__(self, kind: type, init: Callable[..., None]) -> None:
        self.kind, self.init = kind, init
        self.bare: Plan | None = None  # the plan for no arguments, which needs no key

    def start(self, target: Planned, args: tuple[Any, ...], keywords: dict[str, Any]) -> None:
        if type(target) is not self.kind:  # a subclass's own __init__ is calling
            self.init(target, *args, **keywords)
            return
        plan = None if args or keywords else self.bare
        if plan is None:
            parts: list[Any] = [self.kind]
            plain = _add_to_key(parts, args) and _add_to_key(parts, keywords)
            key = tuple(parts) if plain else None
            plan = None if key is None else _plans.get(key)
            if plan is None:
                self.init(target, *args, **keywords)
                if key is not None and target._held is None:
                    self.keep(key, target, not (args or keywords))
                return
        Planned._follow(target, plan)
        # The attributes are set one by one, since `__dict__.update` would make every later method
        # lookup on the object slower.
        if plan.attributes:
            for name, value in plan.attributes.items():
                setattr(target, name, value)

    def keep(self, key: tuple[Any, ...], target: Planned, is_default: bool) -> None:
        if len(_plans) >= MOST_PLANS:
            _plans.clear()
        target._plan.attributes = target.__dict__.copy()
        if not target.__dict__:
            del target.__dict__
        _plans[key] = target._plan
        if is_default:
            self.bare = target._plan


def cache_plans(kind: Any) -> None:
    """Give a class an `__init__` that looks like its own, and reuses the plans that it has made.

    What that `__init__` does must depend on its arguments alone, and the attributes that it sets
    must never change.
    """
    init = vars(kind).get("__init__") or getattr(kind.__init__, "__wrapped__", kind.__init__)
    planner = Planner(kind, init)

    def start(self: Planned, /, *args: Any, **keywords: Any) -> None:
        planner.start(self, args, keywords)

    kind.__init__ = functools.update_wrapper(start, init)
