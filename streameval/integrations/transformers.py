"""Use a streameval metric or suite as the `compute_metrics` of Hugging Face's `Trainer`."""

from __future__ import annotations

from typing import Any

from accelerate.state import GradientState

from streameval import Accumulator
from streameval.core import options as checks
from streameval.integrations import monitors

__all__ = ["compute_metrics"]

_PADDING = -100


class ComputeMetrics:
    """What `compute_metrics` returns."""

    def __init__(self, metric: Accumulator, shift: bool) -> None:
        self._shift = checks.flag("shift", shift)
        self._template = monitors.checked(metric, "compute_metrics")
        if "number" not in metric.takes:
            tokens = {"flatten": True} if shift else {}
            self._template = monitors.with_defaults(
                self._template, ignore_label=_PADDING, class_axis=-1, **tokens
            )
        self._unfinished: tuple[Any, Accumulator] | None = None

    def __call__(self, prediction: Any, compute_result: bool = True) -> dict[str, float]:
        # An interrupted evaluation leaves rows behind. The next one has a loader of its own.
        loader = GradientState().active_dataloader
        unfinished, self._unfinished = self._unfinished, None
        metric = unfinished[1] if unfinished and unfinished[0] is loader else self._template.fresh()

        labels, outputs = prediction.label_ids, prediction.predictions
        if not isinstance(labels, list):  # It is a list under eval_do_concat_batches=False.
            labels, outputs = [labels], [outputs]
        for y_true, output in zip(labels, outputs, strict=True):
            metric.update(*self._rows(y_true, output))
        if not compute_result:
            self._unfinished = loader, metric
            return {}
        # Trainer has gathered the rows of every process, so there is nothing to reduce.
        return monitors.finite_values(metric, monitors.singles(metric))

    def _rows(self, y_true: Any, output: Any) -> tuple[Any, Any]:
        if isinstance(y_true, tuple):
            raise ValueError(
                f"this model has {len(y_true)} kinds of label, and a metric takes one truth; "
                "write a compute_metrics that calls score() for each"
            )
        y_pred = output[0] if isinstance(output, tuple) else output  # Hidden states may follow.
        if not self._shift:
            return y_true, y_pred
        if y_true.ndim != 2:
            raise ValueError(
                f"shift=True needs labels of shape (batch, tokens), not {tuple(y_true.shape)}"
            )
        return y_true[:, 1:], y_pred[:, :-1]


def compute_metrics(metric: Accumulator, shift: bool = False) -> ComputeMetrics:
    """A function for `Trainer(compute_metrics=...)`, with or without `batch_eval_metrics`.

    Labels of -100 are padding and classes lie along the last axis, unless the metric has an
    `ignore_label` or a `class_axis` of its own. An undefined value is reported as the worst.

    Args:
        metric: An empty metric or suite, which is left as it is. Models give logits, so a metric
            of probabilities needs `from_logits=True`.
        shift: True for a causal language model, whose output at each position predicts the label
            at the next.

    >>> from transformers import EvalPrediction
    >>> logits = np.array([[[0, 9, 0], [0, 0, 9], [9, 0, 0]]])
    >>> compute_metrics(se.Accuracy(), shift=True)(EvalPrediction(logits, np.array([[0, 1, 2]])))
    {'accuracy': 1.0}
    """
    return ComputeMetrics(metric, shift)
