"""Use a streameval metric or suite wherever Lightning takes one of torchmetrics."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from typing import Any, Self

import torch
import torchmetrics

from streameval import Accumulator
from streameval.compose.suite import template
from streameval.core import accumulator, saving
from streameval.integrations import lightning_trainer, monitors, padding
from streameval.integrations.lightning_trainer import Step
from streameval.integrations.torch import all_reduce

__all__ = ["LightningMetric"]

_SAVED = "rows_of_this_epoch"
_UNFED = {"_update_count": 0, "_source": None, "_epoch": None, "_run": None}
_OPT_OUT = "LightningMetric(metric, drop_padding=False) counts the repeated rows too"


class _Logged(torchmetrics.Metric):
    """What `self.log` needs of a metric, without the caching and syncing of torchmetrics."""

    _forward_cache: Any

    def __init__(self, metric: Accumulator) -> None:
        super().__init__()
        vars(self)["higher_is_better"] = metric.bigger_is_better
        self.distributed_available_fn = None  # The default cannot go into a checkpoint.

    def _wrap_update(self, update: Callable[..., Any]) -> Callable[..., Any]:
        return update

    def _wrap_compute(self, compute: Callable[..., Any]) -> Callable[..., Any]:
        return compute

    def to(self, *arguments: Any, **options: Any) -> Self:
        # Each self.log moves the metric to the device that it is already on, which is slow.
        return self if arguments == (self.device,) else super().to(*arguments, **options)

    def _tensor(self, number: float) -> torch.Tensor:
        dtype = torch.float32 if self.device.type == "mps" else torch.float64
        return torch.tensor(number, dtype=dtype, device=self.device)


class LightningMetric(_Logged):
    """A `torchmetrics.Metric` that feeds a streameval metric or suite. The truth comes first.

    Give a metric to `self.log` and a suite to `self.log_dict`. The value of an epoch covers the
    rows of all ranks, without those that the sampler repeats. A checkpoint written within an
    epoch keeps its training rows. An undefined value is logged as the metric's worst.

    Args:
        metric: An empty metric, suite or mergeable wrapper, which is left as it is.
        prefix: Put before each name that `log_dict` logs, such as `"val_"`.
        drop_padding: False counts every row that `update` is given, repeated or not.

    Attributes:
        metric: The accumulator with this rank's rows.

    >>> errors = LightningMetric(se.Suite(se.MAE(), se.MaxError()), prefix="val_")
    >>> errors.update(torch.tensor([3.0, 0.0]), torch.tensor([0.0, 1.0]))
    >>> {name: value.item() for name, value in errors.compute().items()}
    {'val_mae': 2.0, 'val_max_error': 3.0}
    """

    def __init__(self, metric: Accumulator, prefix: str = "", drop_padding: bool = True) -> None:
        own: Accumulator = template(metric, "LightningMetric")
        if not own.mergeable:
            raise ValueError(
                "ranks have no common order, so Rolling and half_life_rows= cannot span them: "
                "update such an accumulator yourself, and log its get()"
            )
        super().__init__(own)
        self.metric, self.prefix, self.drop_padding = own, prefix, drop_padding
        self._singles = {name: single.fresh() for name, single in monitors.singles(own).items()}
        self._names = list(own.layers[-1].members)
        self._members = torch.nn.ModuleList(_Member(self, name) for name in self._names)
        self._source: str | None = None  # the stage and loader that the rows came from
        self._epoch: int | None = None  # the epoch of the last rows, if they are training rows
        self._run: Any = None  # the state of the trainer that gave them, unless a checkpoint did

    @torch.compiler.disable  # type: ignore[untyped-decorator]
    def update(self, *rows: Any, **named: Any) -> None:
        """Count a batch. The arguments are the accumulator's: `y_true, y_pred, w=None`."""
        self._count(rows, named)

    @torch.compiler.disable  # type: ignore[untyped-decorator]
    def forward(self, *rows: Any, **named: Any) -> Any:
        """Count a batch and return its own value, which is what `on_step=True` logs."""
        rows, named = self._count(rows, named)
        batch = self.metric.fresh()
        batch.update(*rows, **named)
        values = self._values(batch)
        for name, member in zip(self._names, self._members, strict=True):
            vars(member)["_forward_cache"] = values.get(name)
        value = vars(self)["_forward_cache"] = self._shaped(values)
        return value

    def result(self) -> Any:
        """A new accumulator with the rows of all ranks, each of which must call this."""
        return all_reduce(self.metric, self.process_group)

    def compute(self) -> Any:
        """The value over all ranks: a tensor, or for several values a dict of tensors."""
        return self._shaped(self._values(self.result()))

    def reset(self) -> None:
        """Forget every row. Lightning does so after each epoch in which the metric was logged."""
        for each in (self, *self._members):
            vars(each)["_forward_cache"] = None
        self.metric.reset()
        vars(self).update(_UNFED)

    def clone(self, prefix: str | None = None) -> Self:
        """A copy, with another prefix if one is given."""
        other: Any = super().clone()
        other.prefix = self.prefix if prefix is None else prefix
        return other  # type: ignore[no-any-return]

    @torch.compiler.disable  # type: ignore[untyped-decorator]
    def items(self) -> list[tuple[str, Any]]:
        """What `log_dict` logs: each member of a suite, or the single metric, with its name."""
        named = dict(zip(self._names, self._members, strict=True)) or {self.metric.name: self}
        logged = lightning_trainer.already_logged()
        pairs = ((self.prefix + name, metric) for name, metric in named.items())
        return [(name, metric) for name, metric in pairs if (name, id(metric)) not in logged]

    def __getitem__(self, name: Any) -> Any:
        """One member of a suite, for `self.log`."""
        if name not in self._names:
            raise KeyError(f"{name!r} is not among the members, {self._names}")
        return self._members[self._names.index(name)]

    def _values(self, metric: Accumulator) -> dict[str, torch.Tensor]:
        values = monitors.finite_values(metric, self._singles)
        return {name: self._tensor(number) for name, number in values.items()}

    def _shaped(self, values: dict[str, torch.Tensor]) -> Any:
        if not self._names and self.metric.name in values:
            return values[self.metric.name]
        return {self.prefix + name: value for name, value in values.items()}

    def _count(self, rows: Any, named: Any) -> tuple[Any, Any]:
        """Count the rows that are not repeats, and return those."""
        step = lightning_trainer.current_step()
        if step is not None:
            self._follow(step)
            is_batch_mean = not self.metric.takes and rows and _length(rows[0]) is None
            if self.drop_padding and step.trainer.world_size > 1 and not is_batch_mean:
                rows, named = self._without_padding(step, rows, named)
        self.metric.update(*rows, **named)
        vars(self)["_update_count"] += 1
        return rows, named

    def _follow(self, step: Step) -> None:
        """Note where the rows come from, and keep those of different stages or loaders apart."""
        epoch = step.trainer.current_epoch if step.source == "training" else None
        if self._run is not None and self._run.status == "interrupted":
            self.reset()  # The interrupted trainer never got to reset this metric.
        if self._run is None and self._epoch not in (None, epoch):
            self.reset()  # The checkpoint was written after its epoch's last batch.
        if self._source not in (None, step.source):
            raise ValueError(
                f"this metric holds rows of {self._source}, and was given rows of {step.source}. "
                "Keep a LightningMetric for each stage and loader, or reset() it between them"
            )
        vars(self).update(_source=step.source, _epoch=epoch, _run=step.trainer.state)

    def _without_padding(self, step: Step, rows: Any, named: Any) -> tuple[Any, Any]:
        if not any(map(padding.may_repeat, step.loaders)):
            return rows, named
        loader, *others = step.loaders
        layout = None if others else padding.layout(loader)
        if layout is None:
            raise ValueError(
                "the sampler repeats rows to give all ranks as many, and with this loader they "
                f"cannot be told from the rest. Use one DataLoader with a batch_size. {_OPT_OUT}"
            )
        size, real = layout.rows(step.number)
        given = _length(rows[0] if rows else named.get("y_true", named.get("value")))
        if given != size:
            raise ValueError(
                f"the batch has {size} examples and y_true has {given or 1} along its first axis, "
                "so the examples that the sampler repeats cannot be left out. Pass the batch "
                "whole: class_axis= and flatten=True make each token or pixel a row, and "
                f"ignore_label= or w= leaves some out. {_OPT_OUT}"
            )
        if real == size:
            return rows, named
        return [_head(each, real) for each in rows], _head(named, real)

    def _save_to_state_dict(self, destination: Any, prefix: str, keep_vars: bool) -> None:
        # Only Trainer.save_checkpoint is sure to run on all ranks, and only it serves to resume.
        trainer = lightning_trainer.saving()
        if trainer is None:
            return
        unfinished = self.metric if self._epoch == trainer.current_epoch else self.metric.fresh()
        merged = all_reduce(unfinished, self.process_group)
        if merged.counted:
            text = json.dumps([trainer.current_epoch, merged.state_dict()])
            destination[prefix + _SAVED] = torch.frombuffer(
                bytearray(text, "utf-8"), dtype=torch.uint8
            )

    def _load_from_state_dict(self, state: Any, prefix: str, *_: Any) -> None:
        saved, trainer = state.pop(prefix + _SAVED, None), lightning_trainer.resuming()
        if trainer is None:
            return
        self.reset()
        if saved is not None:
            self._epoch, rows = json.loads(saved.cpu().numpy().tobytes())
            group = self.process_group
            # These are the rows of all ranks, so only one takes them back.
            if trainer.is_global_zero if group is None else group.rank() == 0:
                self.metric.load_state_dict(rows)

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        if lightning_trainer.saving() is None:
            return state
        # As a hyperparameter it must build a model whose metric is empty.
        return {**state, **_UNFED, "metric": self.metric.fresh()}

    def __repr__(self) -> str:
        return f"LightningMetric({self.metric!r})"


class _Member(_Logged):
    """One member of a suite, since `self.log` takes one number at a time."""

    _suite: LightningMetric

    def __init__(self, suite: LightningMetric, name: str) -> None:
        super().__init__(suite._singles[name])
        self._name = name
        vars(self)["_suite"] = suite  # Assigning it would make the suite a child of its member.

    def update(self, *rows: Any, **named: Any) -> None:
        raise TypeError("this is a member of a suite and can only be logged; update the suite")

    def compute(self) -> Any:
        values = self._suite._values(self._suite.result())
        if self._name not in values:
            raise ValueError(
                f"{self._name} has several values, and self.log takes one. At the end of the "
                "epoch, call self.log_dict(metric.compute()) and then metric.reset()"
            )
        return values[self._name]

    def reset(self) -> None:
        self._suite.reset()


def _length(value: Any) -> int | None:
    """The length of an argument's first axis, or None if it is one value for all the rows."""
    is_single = isinstance(value, str | bytes) or getattr(value, "ndim", 1) == 0
    return None if is_single or not hasattr(value, "__len__") else len(value)


def _head(value: Any, rows: int) -> Any:
    if isinstance(value, Mapping):
        return {name: _head(each, rows) for name, each in value.items()}
    return value if _length(value) is None else value[:rows]


# save_hyperparameters pickles a metric into the checkpoint, which is loaded with weights_only=True.
# An empty array is pickled as a call of `bytes`.
torch.serialization.add_safe_globals(
    [LightningMetric, _Member, torch.nn.ModuleList, accumulator._unpickle, bytes]
)
torch.serialization.add_safe_globals(list(saving._subclasses(Accumulator)))
