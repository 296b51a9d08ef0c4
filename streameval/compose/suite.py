"""Several metrics over the same rows."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, Self, Unpack

from streameval.core import options as checks
from streameval.core import saving
from streameval.core.accumulator import Accumulator
from streameval.core.formula import Named
from streameval.core.metric import Metric, summary_set
from streameval.core.options import LabelInputs, NumberInputs
from streameval.intake.numbers import loss_field
from streameval.metrics import agreement, fit, probability, ranking, rates, regression, retrieval
from streameval.rows.fields import Y
from streameval.rows.schema import Schema
from streameval.summaries.summary import Summary
from streameval.summaries.totals import FieldTotal

if TYPE_CHECKING:
    from streameval.display.table import Table

RATES = (rates.F1, rates.Precision, rates.Recall)


def template(accumulator: Any, owner: str) -> Any:
    """A private empty copy of what a suite or wrapper was given."""
    if not isinstance(accumulator, Accumulator):
        hint = "; did you leave out the ()?" if isinstance(accumulator, type) else ""
        raise TypeError(f"{owner} takes a metric, not {accumulator!r}{hint}")
    if accumulator.counted or any(accumulator._uncounted().values()):
        raise ValueError(
            f"{owner} takes an empty metric as its template, and this {accumulator.name} already "
            "holds rows, which would be lost. Pass its fresh()"
        )
    return accumulator.fresh()


def part(accumulator: Any, owner: str) -> Any:
    """As `template`, but it refuses a user's own `update` or `get`, which would never be called."""
    empty = template(accumulator, owner)
    for kind in type(empty).__mro__:
        for method in () if saving.is_built_in(kind) else vars(kind).keys() & {"update", "get"}:
            raise TypeError(
                f"{owner} would ignore {kind.__name__}'s own {method}(). For a metric of your own, "
                "subclass MeanLoss and define loss(); or change the rows before you pass them in"
            )
    return empty


def _named(metrics: tuple[Any, ...], named: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for item in (*metrics, named):
        if isinstance(item, Suite):
            yield from part(item, "Suite")._members.items()
        elif isinstance(item, Mapping):
            yield from item.items()
        elif isinstance(item, list | tuple):
            yield from _named(tuple(item), {})
        else:
            yield template(item, "Suite").name, item


def _filled(name: Any, metric: Any, shared: dict[str, Any]) -> Metric:
    """The member, with the suite's input options where it has none of its own."""
    member = part(metric, "Suite")
    if not isinstance(member, Metric):
        raise TypeError(
            f"a suite holds single metrics; put {type(member).__name__} around the suite"
        )
    if not isinstance(name, str):
        raise TypeError(f"a member's name must be text, not {name!r}")
    given = {option: shared[option] for option in shared if option in member.INPUTS}
    for option, value in given.items():
        if member._options.get(option, value) != value:
            raise ValueError(
                f"{name} has {option}={member._options[option]!r} and the suite {value!r}"
            )
    return member._from_options({**member._options, **given}) if given else member


def _joint_schema(members: dict[str, Metric]) -> Schema:
    agreed: dict[str, Any] = {}
    for option, default in checks.LABEL_INPUTS.items():
        values = {
            name: member._options.get(option, default)
            for name, member in members.items()
            if option in member.INPUTS
            and (option != "pos_label" or "sides" in member._schema.codebooks)
        }
        first = next(iter(values), "")
        for name, value in values.items():
            if value != values[first]:
                raise ValueError(
                    f"{first} has {option}={values[first]!r} and {name} has {value!r}, but members "
                    f"read the same input. Give {option}= once, to the suite"
                )
        agreed[option] = values.get(first, default)
    for option in "multilabel", "soft":
        for name, member in members.items():
            if agreed[option] and option not in member.INPUTS:
                raise ValueError(
                    f"{name} cannot share a suite with metrics that have {option}=True"
                )
    each = [member._schema for member in members.values()]
    schema = each[0]
    for other in each[1:]:
        schema = schema.joined(other)
    if len({other.unary for other in each}) > 1:
        alone = next(type(m).__name__ for m in members.values() if m._schema.unary)
        raise ValueError(f"{alone} takes values and no predictions, so it cannot share this suite")
    if Y in schema.fields and agreed["from_logits"]:
        raise ValueError("regression metrics cannot share a suite with logits")
    if not schema.flat and schema.wide is None:
        forms = {name: " or ".join(sorted(member.takes)) for name, member in members.items()}
        raise ValueError(f"the members take no form of prediction in common: {forms}")
    if schema.binary and not schema.flat:
        raise ValueError(
            'binary and multiclass score metrics conflict; use average="macro" for all'
        )
    return schema.having(*map(loss_field, range(len(schema.losses))), **agreed)


class Suite(Accumulator):
    """Several metrics that see the same rows, checked once. Equal summaries are shared.

    `get()` is a dict by name, and `suite[name]` a member that can be read. A suite is ranked, in
    `is_better_than`, by its first member.

    Args:
        *metrics: Empty metrics, which go by their own names; or other suites, or dicts of them.
        **named: More metrics by name, and input options for all the members.

    >>> suite = se.Suite(se.MAE(), fit=se.R2())
    >>> suite.update([0.0, 1.0, 2.0, 3.0], [0.5, 1.5, 2.5, 3.5])
    >>> suite.get(), suite["fit"].ssr
    ({'mae': 0.5, 'fit': 0.8}, 1.0)
    """

    def __init__(self, *metrics: Metric | Suite | Mapping[str, Metric], **named: Any) -> None:
        misplaced = (n for n in checks.TORCHMETRICS_OPTIONS if not isinstance(named.get(n), Metric))
        given = {n: named.pop(n) for n in (*checks.LABEL_INPUTS, *misplaced) if n in named}
        shared = checks.inputs("Suite", given, checks.LABEL_INPUTS)
        self._members: dict[str, Metric] = {}
        for name, metric in _named(metrics, named):
            if name in self._members:
                raise ValueError(f"two members are named {name!r}; name one: Suite(other=metric)")
            self._members[name] = _filled(name, metric, shared)
        if not self._members:
            raise ValueError("a suite needs at least one metric")
        for option in shared:
            if not any(option in member.INPUTS for member in self._members.values()):
                raise TypeError(f"no member of this suite has the option {option!r}")

        slots: dict[Any, int] = {}
        summaries: list[Summary] = []
        self._formulas = {}
        losses = 0
        for name, member in self._members.items():
            wanted = member._own_formula.summaries
            if member._schema.losses:
                wanted, losses = (FieldTotal(loss_field(losses)),), losses + 1
            for summary in wanted:
                if slots.setdefault((type(summary), summary.args), len(slots)) == len(summaries):
                    summaries.append(summary.fresh())
            places = tuple(slots[type(summary), summary.args] for summary in wanted)
            self._formulas[name] = member._own_formula.placed(places)
        options = {"members": [[name, member] for name, member in self._members.items()]}
        schema = _joint_schema(self._members)
        super().__init__(options, schema, summary_set(schema, summaries), Named(self._formulas))

    @classmethod
    def _from_options(cls, options: dict[str, Any]) -> Self:
        return cls(*({name: member} for name, member in options["members"]))

    @classmethod
    def regression(cls, **inputs: Unpack[NumberInputs]) -> Self:
        """RMSE, MAE, R2, the bias and WAPE."""
        members = (regression.RMSE(), regression.MAE(), fit.R2(), regression.MeanError())
        return cls(*members, regression.WAPE(), **inputs)

    @classmethod
    def binary(
        cls,
        threshold: float = 0.5,
        *,
        scores: bool = True,
        zero_division: float | None = None,
        **inputs: Unpack[LabelInputs],
    ) -> Self:
        """ROC AUC, average precision, log loss and Brier; then F1, precision, recall and accuracy.

        Args:
            threshold: Where probabilities are cut for the label metrics.
            scores: False if predictions are labels; that leaves only the label metrics.
            zero_division: What an undefined F1, precision or recall gives.
        """
        ranked = (ranking.ROCAUC(), ranking.AveragePrecision())
        stated = (probability.LogLoss(), probability.Brier())
        cut = threshold if scores else None
        labelled: dict[str, Metric] = {
            kind.KEY: kind(threshold=cut, zero_division=zero_division) for kind in RATES
        }
        labelled["accuracy"] = agreement.Accuracy(threshold=cut)
        return cls(*((*ranked, *stated) if scores else ()), labelled, **inputs)

    @classmethod
    def multiclass(
        cls,
        *,
        scores: bool = True,
        zero_division: float | None = None,
        **inputs: Unpack[LabelInputs],
    ) -> Self:
        """Accuracy, macro F1, precision and recall, MCC and log loss.

        Args:
            scores: False if predictions are labels; that leaves out log loss.
            zero_division: What a class's undefined F1, precision or recall counts as. NaN leaves
                the class out of that average.
        """
        macro = (kind("macro", zero_division=zero_division) for kind in RATES)
        stated = (probability.LogLoss(),) if scores else ()
        return cls(agreement.Accuracy(), *macro, agreement.MCC(), *stated, **inputs)

    @classmethod
    def ranking(
        cls, k: int, *, empty: retrieval.Empty = "skip", **inputs: Unpack[NumberInputs]
    ) -> Self:
        """NDCG, MAP, MRR, precision, recall and hit rate, over the first `k` ranks of each query.

        Args:
            empty: `"skip"` leaves out a query with nothing relevant, and `"zero"` scores it 0.
        """
        kinds = (retrieval.NDCG, retrieval.MAP, retrieval.MRR)
        cut = (retrieval.PrecisionAtK, retrieval.RecallAtK, retrieval.HitRate)
        return cls(*(kind(k, empty=empty) for kind in (*kinds, *cut)), **inputs)

    @classmethod
    def multilabel(
        cls,
        threshold: float = 0.5,
        *,
        scores: bool = True,
        zero_division: float | None = None,
        **inputs: Unpack[LabelInputs],
    ) -> Self:
        """Micro, macro and per-row F1, micro precision and recall, exact match and Hamming loss.

        With scores, it also has macro ROC AUC and average precision, and log loss.

        Args:
            threshold: Where probabilities are cut for the label metrics.
            scores: False if predictions are 0 and 1; that leaves only the label metrics.
            zero_division: What an undefined F1, precision or recall counts as.
        """
        tags: dict[str, Any] = {"multilabel": True}
        cut = {"threshold": threshold if scores else None, **tags}
        averages: list[Any] = [(rates.F1, each) for each in ("micro", "macro", "samples")]
        averages += [(rates.Precision, "micro"), (rates.Recall, "micro")]
        labelled: dict[str, Metric] = {
            f"{kind.KEY}_{average}": kind(average, zero_division=zero_division, **cut)
            for kind, average in averages
        }
        labelled["accuracy"] = agreement.Accuracy(**cut)
        labelled["hamming_loss"] = agreement.HammingLoss(**cut)
        ranked = (ranking.ROCAUC("macro", **tags), ranking.AveragePrecision("macro", **tags))
        scored = (*ranked, probability.LogLoss(**tags)) if scores else ()
        return cls(labelled, *scored, **inputs)

    @property
    def name(self) -> str:
        return "suite"

    @property
    def names(self) -> list[str]:
        """The members' names."""
        return list(self._members)

    @property
    def members(self) -> dict[str, Any]:
        """The members by name. They follow the suite, and cannot be updated on their own."""
        return {name: self[name] for name in self._members}

    def __getitem__(self, name: str) -> Any:
        if name not in self._members:
            raise KeyError(f"{name!r} is not in the suite, which has {self.names}")
        member = self._members[name]._with(self._state)
        member._identity = self._identity
        member._wire(self._state, self._formulas[name], True)
        return member

    def __iter__(self) -> Iterator[str]:
        return iter(self._members)

    @property
    def bigger_is_better(self) -> bool | None:
        return self._members[self.names[0]].bigger_is_better

    def _shortfall(self, value: Any) -> float:
        first = self.names[0]
        return self._members[first]._shortfall(value[first] if isinstance(value, dict) else value)

    def _leaves(self, value: Any) -> Iterator[tuple[str, tuple[Any, ...], float]]:
        for name, member in self._members.items():
            for _, path, number in member._leaves(value[name]):
                yield name, path, number

    def _in_a_mean(self) -> Self:
        members = [[name, member._in_a_mean()] for name, member in self._members.items()]
        return self._from_options({"members": members})

    def _call(self) -> str:
        return "Suite"

    def _metrics(self) -> dict[str, Any]:
        return self.members

    def _table(self, title: str) -> Table:
        from streameval.display.table import Table

        # Single numbers go first, so that a long list by class cannot push them out of sight.
        values = sorted(self.flat().items(), key=lambda item: item[0] not in self._members)
        return Table(title, ["metric", "value"], values)

    def _report(self, rows: str) -> Table | None:
        return next(filter(None, (member._report(rows) for member in self.members.values())), None)
