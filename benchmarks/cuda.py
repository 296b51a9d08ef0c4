"""Training loops on a GPU. Of the peers, this section needs only torchmetrics."""

from functools import lru_cache, partial

import torch
import torchmetrics as tm
import torchmetrics.classification as tc

import streameval as se
from benchmarks import data
from benchmarks.harness import Case, Figures, Table

TOKENS, VOCABULARY = 8192, 50_000
PIXELS = (8, 19, 512, 1024)
REGRESSION = {
    "rmse": partial(tm.MeanSquaredError, squared=False),
    "mae": tm.MeanAbsoluteError,
    "r2": tm.R2Score,
    "wape": tm.WeightedMeanAbsolutePercentageError,
}
BINARY = {
    "roc_auc": tc.BinaryAUROC,
    "average_precision": tc.BinaryAveragePrecision,
    "brier": tm.MeanSquaredError,
    "f1": tc.BinaryF1Score,
    "precision": tc.BinaryPrecision,
    "recall": tc.BinaryRecall,
    "accuracy": tc.BinaryAccuracy,
}


def on_device(name, ours, theirs, draw, target, calls, then=lambda value: value, **options):
    """`calls` updates and a read. Any call in our updates that waits for the device is an error."""

    def ready():
        batch = draw()
        torch.cuda.synchronize()
        return batch

    def with_ours():
        m, (y_true, y_pred) = ours(), ready()

        def work():
            torch.cuda.set_sync_debug_mode("error")
            try:
                for _ in range(calls):
                    m.update(y_true, y_pred)
            finally:
                torch.cuda.set_sync_debug_mode("default")
            return then(m.get())

        return work

    def with_torchmetrics():
        m, (y_true, y_pred) = theirs().cuda(), ready()

        def work():
            for _ in range(calls):
                m.update(y_pred, y_true)
            value = m.compute()
            if isinstance(value, dict):
                return {name: value[name].item() for name in sorted(value)}
            return value.item()

        return work

    return Case(name, with_ours, {"torchmetrics": with_torchmetrics}, target, calls, **options)


def suite_case(name, ours, members, draw, size, target, calls):
    """torchmetrics has no class for some members, so we compute more than it does."""

    def theirs():
        return tm.MetricCollection({name: make() for name, make in members.items()})

    def batch():
        return [c.cuda() for c in data.Rows(draw, size, form="float32").columns("tensor")]

    def shared(values):
        return {k: values[k] / 100 if k == "wape" else values[k] for k in sorted(members)}

    return on_device(f"{name}, batches of {size:,}", ours, theirs, batch, target, calls, shared)


@lru_cache(maxsize=1)
def class_scores(shape, axis, dtype=torch.float32):
    """Logits, with a truth that is the best class half of the time."""
    torch.manual_seed(0)
    scores = torch.randn(shape, dtype=dtype, device="cuda")
    best = scores.argmax(axis)
    right = torch.rand(best.shape, device="cuda") < 0.5
    return torch.where(right, best, torch.randint_like(best, shape[axis])), scores


def one_pass(draw, calls):
    """The floor for large logits: reading each of them once."""
    scores = draw()[1]
    return lambda: [scores.amax() for _ in range(calls)][-1].item()


def logit_cases(rows, classes, dtype, calls, accuracy_target):
    logits = f"({rows}, {classes}) {str(dtype).removeprefix('torch.')} logits"
    yield on_device(
        f"Accuracy, {logits}",
        se.Accuracy,
        partial(tc.MulticlassAccuracy, classes, average="micro"),
        partial(class_scores, (rows, classes), 1, dtype),
        *(accuracy_target, calls),
        floors=[partial(one_pass, partial(class_scores, (rows, classes), 1, dtype), calls)],
    )
    yield on_device(
        f"Perplexity, {logits}",
        partial(se.Perplexity, from_logits=True, class_axis=-1),
        tm.text.Perplexity,
        partial(class_scores, (1, rows, classes), 2, dtype),
        *(2, calls),
        # torchmetrics takes the softmax, the logarithm and the sum in the logits' own precision.
        differs=["torchmetrics"] if dtype is torch.bfloat16 else [],
    )


def predicted_labels():
    masks, scores = class_scores(PIXELS, 1)
    return masks, scores.argmax(1)


def cases():
    for size, *race in [(256, 5, 200), (8192, 5, 200), (1_000_000, 2, 10)]:
        regression = se.Suite.regression, REGRESSION, data.numbers
        yield suite_case("Suite.regression()", *regression, size, *race)
        yield suite_case("Suite.binary()", se.Suite.binary, BINARY, data.scores, size, *race)
    yield from logit_cases(256, 1000, torch.float32, 200, 2)
    # On large logits, accuracy is one pass over the memory for both libraries.
    yield from logit_cases(TOKENS, VOCABULARY, torch.float32, 10, 1)
    yield from logit_cases(TOKENS, VOCABULARY, torch.bfloat16, 10, 1)
    yield from logit_cases(TOKENS, 50_257, torch.bfloat16, 10, 1)  # rows off 16-byte boundaries
    yield on_device(
        f"Jaccard, {PIXELS} scores",
        partial(se.Jaccard, average="macro", class_axis=1),
        partial(tc.MulticlassJaccardIndex, 19),
        partial(class_scores, PIXELS, 1),
        *(1.5, 10),
    )
    yield on_device(
        "Jaccard, the same pixels' predicted labels",
        partial(se.Jaccard, average="macro", labels=range(19), flatten=True),
        partial(tc.MulticlassJaccardIndex, 19),
        predicted_labels,
        *(1.5, 10),
    )


def tables():
    if torch.cuda.is_available():
        note = f"On {torch.cuda.get_device_name()}. Time a batch, with one read at the end."
        yield Table("CUDA tensors", cases(), note)
    else:
        yield Figures("CUDA tensors", ["Work", "Result"], {"all": lambda: ["not run: no GPU"]})
