"""What Lightning's `Trainer` is doing at this moment.

Lightning tells a metric nothing of its trainer, and has no hook that would. So the trainer is found
among the callers, which works however the metric is nested, copied or sent to another process,
and for both `lightning` and `pytorch_lightning`.
"""

from __future__ import annotations

import inspect
from typing import Any, NamedTuple

_PACKAGES = ("lightning.pytorch.", "pytorch_lightning.")


def _caller(*functions: str) -> dict[str, Any] | None:
    """The local variables of the nearest caller that is one of these methods of Lightning."""
    frame = inspect.currentframe()
    while frame is not None:
        if frame.f_code.co_qualname in functions and frame.f_globals["__name__"].startswith(
            _PACKAGES
        ):
            return frame.f_locals
        frame = frame.f_back
    return None


class Step(NamedTuple):
    """One batch of a training, validation or test loop."""

    trainer: Any
    loaders: list[Any]  # more than one if the batch combines theirs
    number: int  # the batch's position in its loader
    source: str  # the stage and the loader, in words


def current_step() -> Step | None:
    """The step that is running, if one is."""
    found = _caller("_TrainingEpochLoop.advance", "_EvaluationLoop._evaluation_step")
    if found is None or "batch_idx" not in found:
        return None
    loop = found["self"]
    trainer = loop.trainer
    if "dataloader_idx" not in found:
        combined, number = trainer.fit_loop._combined_loader, found["batch_idx"]
        if not hasattr(combined.flattened[0], "load_state_dict"):
            # In a resumed epoch such a loader starts again, while Lightning's own count goes on.
            number = getattr(combined._iterator.iterators[0], "_num_yielded", number + 1) - 1
        return Step(trainer, combined.flattened, number, "training")
    loaders, index = loop._combined_loader.flattened, found["dataloader_idx"]
    source = f"{'test' if trainer.testing else 'validation'} loader {index}"
    own = [loaders[index]] if loop._is_sequential else loaders
    return Step(trainer, own, found["batch_idx"], source)


def already_logged() -> set[tuple[str, int]]:
    """The name and `id` of each metric that the calling `log_dict` would log to no effect.

    Once a hook has logged a metric, Lightning holds it and reads it at the end of the epoch. To log
    it again matters only for a value of the step, and takes longer than to count a batch.
    """
    found = _caller("LightningModule.log_dict")
    trainer = None if found is None else found["self"]._trainer
    if found is None or trainer is None or trainer._results is None:
        return set()
    return {
        (entry.meta.name, id(entry.value))
        for _, entry in trainer._results.valid_items()
        if entry.meta.fx.partition(".")[0] == found["self"]._current_fx_name
        and not entry.meta.on_step
        and entry._computed is None
    }


def saving() -> Any:
    """The trainer that is writing a checkpoint, which all its ranks do together, or None."""
    found = _caller("Trainer.save_checkpoint")
    return None if found is None else found["self"]


def resuming() -> Any:
    """The trainer that is loading a checkpoint to go on fitting from, or None."""
    found = _caller("_CheckpointConnector.restore_model")
    trainer = None if found is None else found["self"].trainer
    return trainer if trainer is not None and trainer.state.fn == "fit" else None
